import type { SchemaFile } from '../../../config/schema-file.ts';
import type { FileUse } from '../../contract/job.ts';
import { allAsText } from '../files/file-use.ts';
import { dialectOptions, type ReadOptions, spellingOptions, type TextOptions } from '../files/options.ts';
import { isLaidOut } from '../files/properties.ts';
import { textFormat } from '../files/text-format.ts';
import type { Io } from '../io.ts';
import type { UsedFile } from '../kind.ts';
import { copybookOptions, tableOptions, type TextWriteOptions } from './options.ts';

/** A partition's file has a header, unless a schema tells its columns. */
export function writesHeader(
  { header, tablePartition }: Partial<TextWriteOptions>,
  declared?: SchemaFile,
): boolean | undefined {
  return header ?? ((tablePartition !== undefined && !declared) || undefined);
}

export function settingsToReadBack(
  io: Io,
  { role, schema, declared }: UsedFile,
  options: TextOptions & Pick<ReadOptions, 'schema'>,
): FileUse['settings'] {
  const isRead = role === 'input';
  const pick = (names: string[]) =>
    Object.fromEntries(Object.entries(options).filter(([name]) => names.includes(name)));
  const framing = pick(['compression', 'skipHead', 'skipFoot', 'trim', 'escape']);
  if (declared && isLaidOut(declared))
    return {
      ...framing,
      ...pick(Object.keys({ ...dialectOptions, ...spellingOptions, ...copybookOptions, ...tableOptions })),
      header: options.header || undefined,
      schema: typeof options.schema === 'string' ? io.path(options.schema) : options.schema,
    };
  // Every column is taken as text, so that a value that its type refused can be seen.
  const { of, delimiter, quote, finalDelimiter, ...format } = textFormat(io, options, declared, isRead);
  // With a schema, a read sees for itself whether the first line has its names.
  const header = isRead
    ? (options.header ?? (declared ? undefined : true))
    : (writesHeader(options, declared) ?? false);
  return {
    ...{ ...framing, ...format, header, quote: quote || 'none', finalDelimiter: finalDelimiter || undefined },
    delimiter: delimiter ?? (isRead ? undefined : ','),
    nulls: options.nulls ?? declared?.properties.get('null_field')?.value,
    schema: header && !declared ? undefined : allAsText(declared?.fields ?? schema),
  };
}
