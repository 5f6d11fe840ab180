import type { SchemaFile } from '../../../config/schema-file.ts';
import type { ValueFormat } from '../../../partitions/values/value-text.ts';
import type { Outputs } from '../../logical/link.ts';
import { UTF8 } from '../files/encoding.ts';
import { KIND_BYTES, refuseOtherKinds } from '../files/file-kind.ts';
import { declaredOnly, withoutColumns } from '../files/find.ts';
import type { InputSource } from '../files/input-file.ts';
import { openInputs } from '../files/inputs.ts';
import { scanLines } from '../files/line-scan.ts';
import type { TextOptions } from '../files/options.ts';
import { plainSchema, textFormat } from '../files/text-format.ts';
import type { Io } from '../io.ts';
import { schemaOfMembers } from './names.ts';
import { linesSource } from './source.ts';

export async function planJsonLinesRead(
  io: Io,
  options: TextOptions,
  declared: SchemaFile | undefined,
  sources: InputSource[],
): Promise<Outputs> {
  if (!declared && sources.some(({ isExcerpt }) => isExcerpt)) {
    io.warn(`${io.name} was not checked: it has no schema, and only a run fetches all the objects' members`);
    return declaredOnly();
  }
  const inputs = await openInputs(io, sources, UTF8, true, !declared);
  for (const input of inputs) refuseOtherKinds(await input.head(KIND_BYTES), input, 'save it as UTF-8');
  const schema = declared ? plainSchema(declared) : await schemaOfMembers(inputs, io.job.signal);
  if (schema.length === 0)
    return withoutColumns(inputs[0].name, 'there are no rows, so nothing names the columns');
  const { of } = textFormat(io, options, declared, true);
  const formats = schema.map((field): ValueFormat => ({ ...of(field), spellings: 'json' }));
  return scanLines(io, inputs, linesSource, { schema, formats, isClosed: !declared });
}
