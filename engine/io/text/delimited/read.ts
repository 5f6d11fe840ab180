import { STRING } from '../../../../config/data-type.ts';
import { showPath, showValue } from '../../../../config/diagnostics.ts';
import { namesOf, type Schema, VALUE_MISSING } from '../../../../config/schema.ts';
import type { SchemaFile } from '../../../../config/schema-file.ts';
import type { Outputs } from '../../../logical/link.ts';
import { rejectPolicy } from '../../../logical/rejects.ts';
import type { Source } from '../../../operators/scan.ts';
import type { SegmentGiver } from '../../../operators/segments.ts';
import { type Drift, withDrift } from '../../drift.ts';
import { withoutColumns } from '../../files/find.ts';
import type { InputSource } from '../../files/input-file.ts';
import { openInputs, shownNameOf, textOutputs, textShapes } from '../../files/inputs.ts';
import { escapeNamed } from '../../files/properties.ts';
import { plainSchema, textFormat, type TextFormat } from '../../files/text-format.ts';
import type { Io } from '../../io.ts';
import { guardLineEnds } from '../../state/cut-guard.ts';
import { planControl } from '../control.ts';
import type { TextReadOptions } from '../options.ts';
import { piecesOf, terminatorOf } from './dialect.ts';
import type { TextSourceConfig } from './field-cutter.ts';
import { type Head, readHead } from './header.ts';
import { isWeakName, matchHeader } from './names.ts';
import { textAccess } from './record-access.ts';
import { isFramedAlike, isSpeltAlike, type TextSpelling } from './segments.ts';
import { textSource } from './source.ts';
import { type HeadedInput, TextFiles, type TextRange } from './splits.ts';

function schemaFrom(
  declared: SchemaFile | undefined,
  heads: Head[],
  options: TextReadOptions,
): Schema | undefined {
  const names = heads.find((head) => head.names)?.names;
  const schema = declared
    ? plainSchema(declared)
    : names?.map((name) => ({ name, type: STRING, nullable: options.nulls !== undefined }));
  return options.unchanged === undefined
    ? schema
    : schema?.map((field) => ({ ...field, mask: VALUE_MISSING }));
}

export function sourceConfig(
  io: Io,
  schema: Schema,
  format: TextFormat,
  isLoaded: boolean,
): TextSourceConfig {
  const formats = schema.map((field) => {
    const own = format.of(field);
    if (isLoaded) delete own.spellings;
    // Where text may not be null, an empty field is empty text.
    return own.nulls === '' && !field.nullable ? { ...own, nulls: undefined } : own;
  });
  return { schema, formats, policy: rejectPolicy(io) };
}

/** The settings under which a line that was taken for a header is the first row. */
function asRowHint(
  { dialect, line }: Head,
  { delimiter = ',' }: TextFormat,
  { skipHead = 0 }: TextReadOptions,
): string {
  const settings = [
    'header: false',
    dialect.delimiter !== delimiter && `delimiter: ${showValue(dialect.delimiter)}`,
    line - 1 > skipHead && `skipHead: ${line - 1}`,
  ];
  return `If this line is a row, set ${settings.filter(Boolean).join(' and ')}`;
}

function segmentsOf(
  config: TextSourceConfig,
  { dialect, fields }: HeadedInput,
): SegmentGiver<TextSourceConfig, TextSpelling> {
  return {
    likenessOf(column, spelling) {
      const field = config.schema[column];
      // Its text could hold a delimiter that the writer must quote.
      if (dialect.lastTakesRest && fields[column] === dialect.nulls!.length - 1) return 'none';
      if (!isSpeltAlike(field.type, config.formats[column], spelling.formats[0])) return 'none';
      return isFramedAlike(field, dialect, fields[column], spelling, 0) ? 'field' : 'value';
    },
    config: (segments) => ({ ...config, segments }),
  };
}

export function planDelimited(
  io: Io,
  config: TextSourceConfig,
  headed: HeadedInput[],
  skipFoot: number,
  delivery?: Source['delivery'],
): Outputs {
  const [files, inputs] = [new TextFiles(io, skipFoot, headed), headed.map(({ input }) => input)];
  const links = io.scan({
    operator: textSource,
    label: 'read the text',
    outputs: textShapes(config.schema, inputs),
    config: () => config,
    splits: () => files.splits(),
    resplit: (wrong) => files.resplit(wrong as TextRange),
    blocks: () => files.blocks(),
    records: headed[0].dialect.trims ? undefined : textAccess(io, files, config),
    segments: segmentsOf(config, headed[0]),
    delivery,
  });
  return textOutputs(links, config.policy, inputs);
}

/**
 * `loadedAs` has the columns that version 0.2.0 found in these files. They are then read as it read them, since the
 * targets hold what it made of them.
 */
export async function planTextRead(
  io: Io,
  options: TextReadOptions & { drift?: Drift; isSheet?: boolean },
  given: SchemaFile | undefined,
  sources: InputSource[],
  loadedAs?: string[],
): Promise<Outputs> {
  const format = textFormat(io, options, given, true);
  const inputs = await openInputs(io, sources, format.encoding, true);
  const heads: Head[] = [];
  const headSettings = {
    ...format,
    escape: io.at(['escape'], () => escapeNamed(options.escape, format)),
    trims: options.trim,
    padsQuotes: options.trim && !loadedAs,
    header: given ? options.header : (options.header ?? true),
    skipHead: options.skipHead,
    skipFoot: options.skipFoot,
    expected: given ? namesOf(given.fields) : options.header === false ? undefined : loadedAs,
    isLoaded: loadedAs !== undefined,
    dropsEmptyColumns: true,
    isSheet: options.isSheet,
  };
  for (const input of inputs) heads.push(await readHead(input, headSettings, heads.at(-1)));
  const inHeader = options.drift === 'add' ? schemaFrom(undefined, heads, options) : undefined;
  const declared = given && inHeader ? withDrift(given, inHeader, 'add') : given;
  const schema = schemaFrom(declared, heads, options);
  if (!schema) return withoutColumns(inputs[0].name, 'the file is empty, so nothing names its columns');

  const config = sourceConfig(io, schema, format, loadedAs !== undefined);
  const inFile = namesOf(declared?.fields ?? schema);
  const against = declared ? 'the schema' : showPath(inputs[heads.findIndex((head) => head.names)].name);
  const mayRepeat = options.header !== false && !loadedAs && !inFile.every(isWeakName);
  const layoutOf = (head: Head, file: string): Omit<HeadedInput, 'input' | 'shownName'> => {
    const { names = inFile, line, dialect, dataStart, hasHeader } = head;
    const asRow = declared && names.length === inFile.length ? asRowHint(head, format, options) : undefined;
    const leeway = { asRow, isSheet: options.isSheet, drift: options.drift };
    const all = hasHeader ? matchHeader(names, inFile, { file, line }, against, leeway) : [...inFile.keys()];
    const own = hasHeader ? names : inFile;
    const fields = schema.map(({ name }) => all[inFile.indexOf(name)]);
    const nulls = own.map((_, field) => config.formats[fields.indexOf(field)]?.nulls);
    return {
      fields,
      fieldCount: own.length,
      hasHeader,
      dataStart,
      dialect: {
        ...dialect,
        nulls,
        unchanged: format.unchanged,
        names: mayRepeat ? own : undefined,
        lastTakesRest: format.lastTakesRest && piecesOf(dialect, 1) === 1 ? true : undefined,
      },
    };
  };
  const headed: HeadedInput[] = [];
  for (const [index, input] of inputs.entries()) {
    const layout = heads[index] === heads[index - 1] ? headed[index - 1] : layoutOf(heads[index], input.name);
    headed.push({ ...layout, input, shownName: shownNameOf(io, input.name) });
    io.count('passedOver', heads[index].titles);
  }
  const {
    control,
    maxRejects,
    schema: _schema,
    ...settings
  }: TextReadOptions & Record<string, unknown> = options;
  const isKeepable = inputs.every(({ isPipe, source }) => !isPipe && !source.isPassing);
  const delivery = isKeepable ? { files: inputs, settings, schema: given } : undefined;
  const outputs = planDelimited(io, config, headed, options.skipFoot ?? 0, delivery);
  if (control) planControl(io, options, inputs, outputs);
  else
    guardLineEnds(
      io,
      inputs,
      heads.map(({ dialect }) => terminatorOf(dialect)),
    );
  return outputs;
}
