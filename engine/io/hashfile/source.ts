import { runError } from '../../../config/diagnostics.ts';
import { allColumns, type Schema } from '../../../config/schema.ts';
import { setPlace } from '../../../partitions/batch/batch.ts';
import { identityOf } from '../../../partitions/disk/files.ts';
import { RowUnpacker } from '../../../partitions/exchange/packed-rows.ts';
import { type HashedPart, readHashedPart } from '../../../partitions/stores/hashed-file.ts';
import { defineOperator } from '../../contract/operator.ts';

export function requireSameFile(path: string, identity: string): void {
  if (identityOf(path) !== identity)
    throw runError('the file changed while it was being read', { at: { file: path } });
}

export const hashedSource = defineOperator<
  { path: string; identity: string; schema: Schema; originBase: number },
  HashedPart
>('read hashed file', ({ path, identity, schema, originBase }, task, [output]) => {
  const unpacker = new RowUnpacker({ schema, columns: allColumns(schema) });
  return {
    read(part) {
      requireSameFile(path, identity);
      let next = part.firstRow;
      return readHashedPart(task, path, part, (addresses, count) => {
        const batch = unpacker.unpack(addresses, count);
        for (let row = 0; row < count; row++, next++) setPlace(batch.places, row, next, 0, originBase + next);
        output.push(batch);
      });
    },
  };
});
