// What the history keeps of a file, so that its rows can be shown later.
import { showType } from '../../config/data-type.ts';
import { namesOf, type Schema } from '../../config/schema.ts';
import type { SchemaFile } from '../../config/schema-file.ts';
import type { FileUse, Planner } from '../contract/planner.ts';
import { isLaidOut } from '../formats/properties.ts';
import { SPELLINGS, textFormat, textOptions } from '../formats/text-format.ts';
import type { ReadOptions } from './read/options.ts';

type Options = Omit<ReadOptions, 'compression'> & { format: string; compression?: string };

function settingsOf(
  planner: Planner,
  role: FileUse['role'],
  options: Options,
  declared: SchemaFile | undefined,
  schema: Schema,
): FileUse['settings'] {
  const isRead = role === 'input';
  const pick = (names: string[]) =>
    Object.fromEntries(Object.entries(options).filter(([name]) => names.includes(name)));
  const asText = (fields: Schema) =>
    Object.fromEntries(namesOf(fields).map((name) => [name, 'nullable string']));
  if (options.format === 'jsonl') return { ...pick(['compression']), schema: asText(schema) };
  if (options.format !== 'text') return {};
  const framing = pick(['compression', 'skipHead', 'skipFoot', 'trim', 'escape']);
  if (declared && isLaidOut(declared))
    return {
      ...framing,
      ...pick([...Object.keys(textOptions), ...SPELLINGS]),
      header: options.header || undefined,
      schema: typeof options.schema === 'string' ? planner.path(options.schema) : options.schema,
    };
  // Every column is taken as text, so that a value that its type refused can be seen.
  const { of, delimiter, quote, finalDelimiter, ...format } = textFormat(planner, options, declared, isRead);
  // With a schema, a read sees for itself whether the first line has its names.
  const header = options.header ?? (isRead && declared ? undefined : isRead);
  return {
    ...{ ...framing, ...format, header, quote: quote || 'none', finalDelimiter: finalDelimiter || undefined },
    delimiter: delimiter ?? (isRead ? undefined : ','),
    nulls: options.nulls ?? declared?.properties.get('null_field')?.value,
    schema: header && !declared ? undefined : asText(declared?.fields ?? schema),
  };
}

export function fileUse(
  planner: Planner,
  role: FileUse['role'],
  options: Options,
  declared: SchemaFile | undefined,
  schema: Schema,
): Omit<FileUse, 'path'> {
  return {
    role,
    format: options.format,
    settings: settingsOf(planner, role, options, declared, schema),
    columns: schema.map(({ name, type, mask }) => ({ name, type: showType(type), isMasked: mask && true })),
  };
}
