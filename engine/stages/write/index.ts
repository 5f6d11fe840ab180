import { jobError } from '../../../config/diagnostics.ts';
import { allColumns } from '../../../config/schema.ts';
import type { SchemaFile } from '../../../config/schema-file.ts';
import { isObjectPath } from '../../connectors/object-path.ts';
import type { Link } from '../../contract/link.ts';
import type { Planner } from '../../contract/planner.ts';
import { type CommonOptions, defineStage } from '../../contract/stage.ts';
import { conform } from '../../flow/conform.ts';
import { rejectPolicy } from '../../flow/rejects.ts';
import { repartition } from '../../flow/repartition.ts';
import { type Format, FORMAT_NAMES, formatOf } from '../../formats/format.ts';
import {
  allowOnly,
  loadSchema,
  plainSchema,
  refuseSettings,
  SPELLINGS,
  textOptions,
} from '../../formats/text-format.ts';
import { fileUse } from '../file-use.ts';
import { fitToSchema } from '../transform/fit.ts';
import { planColumnarWrite } from './columnar.ts';
import { planDatasetWrite } from './dataset.ts';
import { planJsonLinesWrite } from './json-lines.ts';
import { modeFor } from './once.ts';
import { delimitedOptions, type FileWriteOptions, type WriteOptions, writeOptions } from './options.ts';
import { withoutPartitionColumns } from './partition.ts';
import { requireNames } from './table/fit.ts';
import { planTableWrite } from './table/index.ts';
import { planTextWrite } from './text.ts';
import { planTopicWrite } from './topic.ts';

const TABLE_SETTINGS = ['tablePartition', 'connection', 'allowEmpty'];
const FORMAT_SETTINGS: Record<Exclude<Format, 'hashfile'>, string[]> = {
  text: [...TABLE_SETTINGS, 'compression', ...Object.keys({ ...textOptions, ...delimitedOptions })],
  jsonl: [...TABLE_SETTINGS, 'compression', ...SPELLINGS.filter((name) => name !== 'decimalSeparator')],
  parquet: [...TABLE_SETTINGS, 'compression'],
  arrow: TABLE_SETTINGS,
  dataset: ['diskPool'],
};

async function planFileWrite(
  planner: Planner,
  input: Link,
  given: WriteOptions & CommonOptions,
  declared?: SchemaFile,
): Promise<void> {
  const { path = '', mode = 'replace' } = given;
  const format = formatOf(path, given.format) as keyof typeof FORMAT_SETTINGS;
  allowOnly(planner, given, ['path', 'format', 'columns', ...FORMAT_SETTINGS[format]], FORMAT_NAMES[format]);
  if (!isObjectPath(path))
    refuseSettings(planner, given, ['connection'], 'a path that does not start with s3://');
  if (mode === 'upsert' || mode === 'apply')
    throw jobError(`${mode} is a mode for tables`, {
      at: planner.position(['mode']),
      hint: 'For files, see the stage apply.',
    });
  const settings: FileWriteOptions = { ...given, path, mode: modeFor(planner, mode), format };
  if (format === 'dataset') {
    if (isObjectPath(path))
      throw jobError('a dataset must be on this machine', { hint: 'Write Parquet instead.' });
    await planDatasetWrite(planner, input, settings);
    return planner.usesFiles(fileUse(planner, 'output', { format }, undefined, input.schema));
  }
  const rows = repartition(
    planner,
    withoutPartitionColumns(planner, input, given.tablePartition),
    given.partitioning,
  );
  const levels = Object.keys(given.tablePartition ?? {}).map((name) => name.toLowerCase());
  const stored = declared && {
    ...declared,
    fields: declared.fields.filter(({ name }) => !levels.includes(name.toLowerCase())),
  };
  const header = given.header ?? (given.tablePartition !== undefined && !declared);
  if (format === 'text')
    planTextWrite(planner, rows, { ...settings, header: header || given.header }, stored);
  else if (format === 'jsonl') await planJsonLinesWrite(planner, rows, settings, stored);
  else await planColumnarWrite(planner, rows, settings, format);
  planner.usesFiles(fileUse(planner, 'output', { ...given, format, header }, stored, rows.schema));
}

function renamed(planner: Planner, input: Link, { from, columns }: WriteOptions): Link {
  if (!columns || input.blank) return input;
  requireNames(planner, from, input.schema.length, columns);
  return conform(
    planner,
    input,
    input.schema.map((field, index) => ({ ...field, name: columns[index] })),
    allColumns(input.schema),
  );
}

export const write = defineStage({
  type: 'write',
  summary:
    "Writes a file, a dataset, a [table](databases.md) or a [Kafka topic](kafka.md). It appears together with the job's other outputs, or not at all.",
  options: writeOptions,
  inputs: ({ from }) => [from],
  expressions: ['before', 'after'],
  partitionsItself: true,
  takesBlanks: true,
  async plan(settings, planner) {
    const { path, table, topic, connection } = settings;
    if ([path, table, topic].filter((given) => given !== undefined).length !== 1)
      throw jobError('a write needs a path; or a connection, and a table or a topic');
    if (path === undefined && connection === undefined) throw jobError('connection must be given');
    const input = planner.input(settings.from);
    if (input.blank?.refusal) throw input.blank.refusal;
    const declared = loadSchema(planner, settings.schema);
    const policy = rejectPolicy(planner, settings.maxRejects, input.schema);
    if (table !== undefined)
      return { reject: await planTableWrite(planner, input, settings, declared, policy) };
    const schema = input.blank ? undefined : declared && plainSchema(declared);
    const { rows, reject } = fitToSchema(
      planner,
      renamed(planner, input, settings),
      schema,
      ['schema'],
      policy,
    );
    await (topic === undefined
      ? planFileWrite(planner, rows, settings, declared)
      : planTopicWrite(planner, rows, settings));
    planner.reportRows(rows);
    return { reject };
  },
});
