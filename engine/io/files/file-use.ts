// What the history keeps of a file, so that its rows can be shown later.
import { showType } from '../../../config/data-type.ts';
import { namesOf, type Schema } from '../../../config/schema.ts';
import type { FileUse } from '../../contract/job.ts';
import type { Io } from '../io.ts';
import type { FileFormat, UsedFile } from '../kind.ts';

/** A `schema` setting under which a value that its type refused can be seen. */
export const allAsText = (schema: Schema): Record<string, string> =>
  Object.fromEntries(namesOf(schema).map((name) => [name, 'nullable string']));

export function fileUse(
  io: Io,
  format: FileFormat,
  use: UsedFile,
  options: Record<string, unknown>,
): Omit<FileUse, 'path'> {
  return {
    role: use.role,
    format: format.name,
    settings: format.readBack?.(io, use, options) ?? {},
    columns: use.schema.map(({ name, type, mask }) => ({
      name,
      type: showType(type),
      isMasked: mask && true,
    })),
  };
}
