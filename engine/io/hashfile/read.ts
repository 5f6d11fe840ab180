import { runError } from '../../../config/diagnostics.ts';
import { allColumns, type Schema } from '../../../config/schema.ts';
import type { SchemaFile } from '../../../config/schema-file.ts';
import { setPlace } from '../../../partitions/batch/batch.ts';
import { identityOf } from '../../../partitions/disk/files.ts';
import { RowUnpacker } from '../../../partitions/exchange/packed-rows.ts';
import {
  type HashedPart,
  readHashedLabel,
  readHashedPart,
  verifyHashedFile,
} from '../../../partitions/stores/hashed-file.ts';
import { defineOperator } from '../../contract/operator.ts';
import type { Link } from '../../logical/link.ts';
import { schemaOfBoth } from '../dataset/read.ts';
import { plainSchema } from '../files/text-format.ts';
import type { Io } from '../io.ts';

function requireSameFile(path: string, identity: string): void {
  if (identityOf(path) !== identity)
    throw runError('the file changed while it was being read', { at: { file: path } });
}

const hashedSource = defineOperator<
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

/** The rows come in the order of their keys. */
export function planHashedRead(io: Io, path: string, declared?: SchemaFile): Link & { key: string[] } {
  const identity = identityOf(path)!;
  const label = readHashedLabel(path);
  const { schema, rows, storeBytes, key } = label;
  if (declared) schemaOfBoth(schema, plainSchema(declared), path, 'in the schema', 'hashed file');
  const originBase = io.addOrigin({ name: path, size: rows });
  io.dependsOn(identity, () => requireSameFile(path, identity));
  io.countBytesRead(storeBytes);
  io.onStart(async () => verifyHashedFile(path, label));
  const sortedBy = key.map((column) => ({ column, descending: false }));
  const [link] = io.scan({
    operator: hashedSource,
    isLocal: true,
    label: 'read the hashed file',
    outputs: [{ schema, span: rows, bytes: () => storeBytes, sortedBy }],
    config: () => ({ path, identity, schema, originBase }),
    splits: () => label.parts.map((data) => ({ data, bytes: data.bytes })),
  });
  return { ...link, file: path, key };
}
