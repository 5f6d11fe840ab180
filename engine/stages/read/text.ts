import { join, relative } from 'node:path';
import { INT8, STRING } from '../../../config/data-type.ts';
import { runError, showPath } from '../../../config/diagnostics.ts';
import { namesOf, type Schema } from '../../../config/schema.ts';
import type { SchemaFile } from '../../../config/schema-file.ts';
import { uniqueId } from '../../../partitions/disk/unique-id.ts';
import { emptyLink, type Link, UNKNOWN_SPAN } from '../../contract/link.ts';
import type { Planner } from '../../contract/planner.ts';
import type { Outputs } from '../../contract/stage.ts';
import { rejectPolicy } from '../../flow/rejects.ts';
import { type Head, matchHeader, readHead } from '../../formats/delimited/header.ts';
import { InputFile } from '../../formats/input-file.ts';
import { plainSchema, type TextFormat, textFormat } from '../../formats/text-format.ts';
import { BAD_RECORD_SCHEMA } from './bad-records.ts';
import { withoutRows } from './files.ts';
import type { ReadOptions } from './index.ts';
import { TextFiles } from './text-files.ts';
import { RecordFilter } from './text-filter.ts';
import { textSource, type TextSourceConfig } from './text-source.ts';

/** A cautious guess at how much larger text is than its gzip file. */
const COMPRESSION_RATIO = 12;

async function openInputs(planner: Planner, paths: string[], encoding: string): Promise<InputFile[]> {
  const inputs = paths.map((path) => new InputFile(path, encoding, true));
  planner.job.expectWork(inputs.reduce((sum, { storedBytes }) => sum + storedBytes, 0));
  const spool = async (input: InputFile): Promise<void> =>
    input.spool(join(await planner.scratchFolder(), uniqueId()), planner.job.signal);
  for (const input of inputs) {
    planner.dependsOn(input.isPipe ? uniqueId() : input.identity, () => input.verify());
    // A pipe gives its bytes once, so even its header has to wait for the spool.
    if (input.isPipe) await spool(input);
  }
  planner.onStart(async () => {
    for (const input of inputs) if (!input.seekable) await spool(input);
  });
  return inputs;
}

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

function sourceConfig(planner: Planner, schema: Schema, format: TextFormat, most?: number): TextSourceConfig {
  const formats = schema.map((field) => {
    const own = format.of(field);
    // Where text may not be null, an empty field is empty text.
    return own.nulls === '' && !field.nullable ? { ...own, nulls: undefined } : own;
  });
  return { schema, formats, policy: rejectPolicy(planner, most) };
}

export async function planTextRead(
  planner: Planner,
  options: ReadOptions,
  declared: SchemaFile | undefined,
  paths: string[],
): Promise<Outputs> {
  const format = textFormat(planner, options, declared, true);
  const hasHeader = options.header ?? !declared;
  const inputs = await openInputs(planner, paths, format.encoding);
  const heads: Head[] = [];
  for (const input of inputs) {
    const expected = declared && namesOf(declared.fields);
    heads.push(
      await readHead(input, { ...format, header: hasHeader, skipHead: options.skipHead ?? 0, expected }),
    );
  }
  const schema = schemaFrom(declared, heads, options);
  if (!schema) {
    const refusal = runError('the file is empty, so nothing names its columns', {
      at: { file: paths[0] },
      hint: 'If that is in order, give a schema.',
    });
    return withoutRows({ ...emptyLink([], { refusal }), file: paths[0] });
  }

  const config = sourceConfig(planner, schema, format, options.maxRejects);
  const files = new TextFiles(
    planner,
    options.skipFoot ?? 0,
    inputs.map((input, index) => {
      const { names = namesOf(schema), line, dialect, dataStart, titles } = heads[index];
      const against = declared ? 'the schema' : showPath(paths[heads.findIndex((head) => head.names)]);
      const fields = hasHeader
        ? matchHeader(names, namesOf(schema), { file: input.name, line }, against)
        : [...schema.keys()];
      const nulls = fields.map((_, field) => config.formats[fields.indexOf(field)].nulls);
      planner.count('passedOver', titles);
      const shownName = relative(planner.path('.'), input.name);
      return {
        input,
        shownName,
        fields,
        hasHeader,
        dataStart,
        dialect: { ...dialect, nulls, unchanged: format.unchanged },
      };
    }),
  );

  const size = inputs.reduce(
    (sum, input) => sum + (input.seekable?.size ?? COMPRESSION_RATIO * input.storedBytes),
    0,
  );
  const span = inputs.every((input) => input.seekable) ? size + inputs.length : UNKNOWN_SPAN;
  const shape = { ordered: true, branched: false, span, losses: [] };
  const salvagedSchema = [
    ...schema.map(({ name, type }) => ({ name, type, nullable: true })),
    { name: 'doubt', type: INT8, nullable: true },
  ];
  const filter: RecordFilter = new RecordFilter(planner, files, config, () => step);
  const step = planner.source({
    part: textSource,
    get label() {
      return filter.isInUse ? 'read the records that differ' : 'read the text';
    },
    outputs: [
      { ...shape, schema, bytes: () => filter.pickedBytes() ?? size },
      { ...shape, schema: BAD_RECORD_SCHEMA, bytes: () => size },
      { ...shape, schema: salvagedSchema, bytes: () => 0 },
    ],
    config: () => config,
    splits: () => (filter.isInUse ? filter.splits() : files.splits()),
    resplit: () => files.resplit(),
  });
  const [rows, reject, salvaged] = step.links;
  const main: Link = {
    ...rows,
    file: paths.length === 1 ? paths[0] : planner.path(options.path),
    losses: config.policy.isWired
      ? [{ link: salvaged, columns: [...schema.keys()], doubt: schema.length }]
      : [],
    records: planner.readersOf('') === 1 ? filter : undefined,
    rows: (flowed) => (filter.isInUse ? filter.records() - planner.counted('rejected') : flowed),
  };
  return { '': main, reject };
}
