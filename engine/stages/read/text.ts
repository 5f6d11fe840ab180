import { STRING } from '../../../config/data-type.ts';
import { runError, showPath, showValue } from '../../../config/diagnostics.ts';
import { namesOf, type Schema } from '../../../config/schema.ts';
import type { SchemaFile } from '../../../config/schema-file.ts';
import { emptyLink, type Link } from '../../contract/link.ts';
import type { Planner } from '../../contract/planner.ts';
import type { Outputs } from '../../contract/stage.ts';
import { rejectPolicy } from '../../flow/rejects.ts';
import { terminatorOf } from '../../formats/delimited/dialect.ts';
import { type Head, readHead } from '../../formats/delimited/header.ts';
import { isWeakName, matchHeader } from '../../formats/delimited/names.ts';
import { escapeNamed } from '../../formats/properties.ts';
import { plainSchema, type TextFormat, textFormat } from '../../formats/text-format.ts';
import type { InputSource } from '../../formats/input-file.ts';
import { planControl } from './control.ts';
import { guardLineEnds } from './cut-guard.ts';
import { withoutRows } from './files.ts';
import type { ReadOptions } from './options.ts';
import { type HeadedInput, TextFiles } from './text-files.ts';
import { RecordFilter } from './text-filter.ts';
import { openInputs, shownNameOf, textOutputs, textShapes } from './text-inputs.ts';
import { textSource, type TextSourceConfig } from './text-source.ts';

function schemaFrom(
  declared: SchemaFile | undefined,
  heads: Head[],
  options: ReadOptions,
): Schema | undefined {
  const names = heads.find((head) => head.names)?.names;
  const schema = declared
    ? plainSchema(declared)
    : names?.map((name) => ({ name, type: STRING, nullable: options.nulls !== undefined }));
  return options.unchanged === undefined ? schema : schema?.map((field) => ({ ...field, mask: 'hollow' }));
}

function sourceConfig(
  planner: Planner,
  schema: Schema,
  format: TextFormat,
  most: number | undefined,
  isLoaded: boolean,
): TextSourceConfig {
  const formats = schema.map((field) => {
    const own = format.of(field);
    if (isLoaded) delete own.spellings;
    // Where text may not be null, an empty field is empty text.
    return own.nulls === '' && !field.nullable ? { ...own, nulls: undefined } : own;
  });
  return { schema, formats, policy: rejectPolicy(planner, most) };
}

/** The settings under which a line that was taken for a header is the first row. */
function asRowHint(
  { dialect, line }: Head,
  { delimiter = ',' }: TextFormat,
  { skipHead = 0 }: ReadOptions,
): string {
  const settings = [
    'header: false',
    dialect.delimiter !== delimiter && `delimiter: ${showValue(dialect.delimiter)}`,
    line - 1 > skipHead && `skipHead: ${line - 1}`,
  ];
  return `If this line is a row, set ${settings.filter(Boolean).join(' and ')}`;
}

export function planDelimited(
  planner: Planner,
  config: TextSourceConfig,
  headed: HeadedInput[],
  skipFoot: number,
): Outputs {
  const [files, inputs] = [new TextFiles(planner, skipFoot, headed), headed.map(({ input }) => input)];
  const [shape, ...others] = textShapes(config.schema, inputs);
  const filter: RecordFilter = new RecordFilter(planner, files, config, () => step);
  const step = planner.source({
    part: textSource,
    get label() {
      return filter.isInUse ? 'read the records that differ' : 'read the text';
    },
    outputs: [{ ...shape, bytes: () => filter.pickedBytes() ?? shape.bytes() }, ...others],
    config: () => config,
    splits: () => (filter.isInUse ? filter.splits() : files.splits()),
    resplit: () => files.resplit(),
  });
  const { '': rows, reject } = textOutputs(step.links, config.policy, inputs);
  const main: Link = {
    ...rows,
    records: planner.readersOf('') === 1 && !headed[0].dialect.trims ? filter : undefined,
    keepBlocks: planner.readersOf('') === 1 ? (isChosen) => (files.isChosen = isChosen) : undefined,
    rows: (flowed) => (filter.isInUse ? filter.records() - planner.counted('rejected') : flowed),
  };
  return { '': main, reject };
}

/**
 * `loadedAs` has the columns that version 0.2.0 found in these files. They are then read as it read them, since the
 * targets hold what it made of them.
 */
export async function planTextRead(
  planner: Planner,
  options: ReadOptions,
  declared: SchemaFile | undefined,
  sources: InputSource[],
  loadedAs?: string[],
): Promise<Outputs> {
  const format = textFormat(planner, options, declared, true);
  const inputs = await openInputs(planner, sources, format.encoding, true);
  const heads: Head[] = [];
  const sought = {
    ...format,
    escape: planner.at(['escape'], () => escapeNamed(options.escape, format)),
    trims: options.trim,
    padsQuotes: options.trim && !loadedAs,
    header: declared ? options.header : (options.header ?? true),
    skipHead: options.skipHead,
    skipFoot: options.skipFoot,
    expected: declared ? namesOf(declared.fields) : options.header === false ? undefined : loadedAs,
    isLoaded: loadedAs !== undefined,
    dropsEmptyColumns: true,
  };
  for (const input of inputs) heads.push(await readHead(input, sought, heads.at(-1)));
  const schema = schemaFrom(declared, heads, options);
  if (!schema) {
    const refusal = runError('the file is empty, so nothing names its columns', {
      at: { file: inputs[0].name },
      hint: 'If that is in order, give a schema.',
    });
    return withoutRows({ ...emptyLink([], { refusal }), file: inputs[0].name });
  }

  const config = sourceConfig(planner, schema, format, options.maxRejects, loadedAs !== undefined);
  const inFile = namesOf(declared?.fields ?? schema);
  const against = declared ? 'the schema' : showPath(inputs[heads.findIndex((head) => head.names)].name);
  const mayRepeat = options.header !== false && !loadedAs && !inFile.every(isWeakName);
  const layoutOf = (head: Head, file: string): Omit<HeadedInput, 'input' | 'shownName'> => {
    const { names = inFile, line, dialect, dataStart, hasHeader } = head;
    const asRow = declared && names.length === inFile.length ? asRowHint(head, format, options) : undefined;
    const all = hasHeader ? matchHeader(names, inFile, { file, line }, against, asRow) : [...inFile.keys()];
    const fields = schema.map(({ name }) => all[inFile.indexOf(name)]);
    const nulls = all.map((_, field) => config.formats[fields.indexOf(field)]?.nulls);
    return {
      fields,
      fieldCount: all.length,
      hasHeader,
      dataStart,
      dialect: { ...dialect, nulls, unchanged: format.unchanged, names: mayRepeat ? inFile : undefined },
    };
  };
  const headed: HeadedInput[] = [];
  for (const [index, input] of inputs.entries()) {
    const layout = heads[index] === heads[index - 1] ? headed[index - 1] : layoutOf(heads[index], input.name);
    headed.push({ ...layout, input, shownName: shownNameOf(planner, input.name) });
    planner.count('passedOver', heads[index].titles);
  }
  const { '': main, reject } = planDelimited(planner, config, headed, options.skipFoot ?? 0);
  if (options.control) planControl(planner, options.control, inputs, main);
  else
    guardLineEnds(
      planner,
      inputs,
      heads.map(({ dialect }) => terminatorOf(dialect)),
    );
  const { control, maxRejects, schema: _schema, ...settings } = options;
  const isKeepable = inputs.every(({ isPipe, source }) => !isPipe && !source.isPassing);
  return {
    '': { ...main, delivery: isKeepable ? { files: inputs, settings, schema: declared } : undefined },
    reject,
  };
}
