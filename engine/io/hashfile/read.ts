import type { SchemaFile } from '../../../config/schema-file.ts';
import { identityOf } from '../../../partitions/disk/files.ts';
import { readHashedLabel, verifyHashedFile } from '../../../partitions/stores/hashed-file.ts';
import type { Link } from '../../logical/link.ts';
import { schemaOfBoth } from '../dataset/read.ts';
import { plainSchema } from '../files/text-format.ts';
import type { Io } from '../io.ts';
import { hashedSource, requireSameFile } from './source.ts';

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
