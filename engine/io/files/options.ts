// The settings that several formats and connectors share.
import * as z from 'zod';
import { commandLine, count, flag, someNames, text } from '../../../config/options.ts';
import { THOUSANDS_SEPARATORS } from '../../../partitions/values/thousands.ts';
import type { PartitioningOption } from '../../logical/partitioning.ts';

const schemaOption = z
  .union([text(), z.record(z.string(), text())], {
    error: "expected a schema file's path, or NAME: TYPE for each column",
  })
  .optional();

const partitionChoice = z.record(
  z.string(),
  z.union([text(), z.array(text()), z.strictObject({ from: text().optional(), to: text().optional() })], {
    error: 'expected a value, a list of values, or {from, to}',
  }),
);

export type PartitionChoice = z.output<typeof partitionChoice>;

export type OptionsOf<Shape extends z.ZodRawShape> = z.output<z.ZodObject<Shape>>;

/** How values are spelt, for any format that has them as text. */
export const momentOptions = {
  dateFormat: text()
    .optional()
    .describe(
      'Such as `%d/%m/%yyyy`. Default: any unambiguous form when reading; `%yyyy-%mm-%dd` when writing.',
    ),
  timeFormat: text().optional().describe('Such as `%hh%nn%ss`. Default: as in `08:00:00`.'),
  timestampFormat: text()
    .optional()
    .describe('Such as `%d/%m/%yyyy %hh:%nn:%ss`. Default: as in `2026-03-01 08:00:00`.'),
};

export const spellingOptions = {
  ...momentOptions,
  decimalSeparator: z.enum(['.', ',']).optional().describe('The decimal mark. Default: `.`.'),
  thousandsSeparator: z.enum(THOUSANDS_SEPARATORS).optional().describe('The mark between thousands.'),
};

export const dialectOptions = {
  header: flag()
    .optional()
    .describe(
      'Whether the first line names the columns. Default: detected when reading (`true` with no schema, or if the line has any of its names); `false` when writing, except for a workbook or a `tablePartition` with no schema.',
    ),
  delimiter: text()
    .optional()
    .describe(
      'One or more characters, or `tab`. Default: detected from the header when reading (comma, `;`, tab, `|` or `\\x01`); otherwise a comma.',
    ),
  finalDelimiter: text()
    .optional()
    .describe(
      'What follows the last field of each record. Default: detected under a header when reading; otherwise none.',
    ),
  lineEnd: text()
    .optional()
    .describe(
      "`lf`, `crlf`, `cr`, EBCDIC's `nl`, or other text. Default: detected when reading (LF, CRLF or CR); LF when writing.",
    ),
  quote: text()
    .optional()
    .describe('The quote character, or `none`. It is written only where needed. Default: `"`.'),
  encoding: text()
    .optional()
    .describe(
      "A name of iconv-lite's (`GBK`), DataStage's (`MS936`) or an EBCDIC page (`IBM037`). It is never guessed. Default: UTF-8.",
    ),
  nulls: text()
    .optional()
    .describe(
      "The unquoted text that means null. Default: an empty field, which in a text column is read as `''`.",
    ),
  unchanged: text().optional().describe('The text that stands for an unchanged cell, such as BDWNOCHG.'),
};

export type TextOptions = OptionsOf<typeof dialectOptions & typeof spellingOptions>;

/** For any read from a server, or of files that may be a table's or in a bucket. */
export const placeReadOptions = {
  connection: text()
    .optional()
    .describe('The database, Kafka cluster or object store, by its name in the project.'),
  tablePartition: partitionChoice
    .optional()
    .describe(
      'The partitions to read: for each level a value, a list, or an inclusive `{from, to}`. Default: all.',
    ),
};

export const placeWriteOptions = {
  connection: placeReadOptions.connection,
  tablePartition: z
    .record(
      z.string(),
      text().refine((value) => value !== '', { error: 'a partition needs a value' }),
    )
    .optional()
    .describe('`NAME: VALUE` for each level. The write touches only that partition.'),
  allowEmpty: flag()
    .optional()
    .describe('Whether a delivery with no rows may empty the table or the partition.'),
};

/** For a read of lines. */
export const streamOptions = {
  compression: z
    .enum(['gzip', 'none'])
    .optional()
    .describe('How text or JSON files are compressed. Default: `gzip` if the name ends in `.gz`.'),
  filter: commandLine()
    .optional()
    .describe(
      'A program and its arguments. It gets each text or JSON file on stdin, and its stdout is read in place of the file.',
    ),
};

export const trimOption = {
  trim: flag()
    .optional()
    .describe('Removes spaces and tabs from both ends of each field, except inside quotes.'),
};

export const skipOptions = {
  skipHead: count()
    .optional()
    .describe('Lines to skip at the start. Default: 0, but titles above a header are detected.'),
  skipFoot: count().optional().describe('Lines to skip at the end, not counting blank ones. Default: 0.'),
};

export const rowsOption = {
  rows: text()
    .optional()
    .describe(
      "A copybook's table, or a JSON document's array. Each of its members becomes a row. Default: a row for each record; in JSON, the top-level array, or else the top-level objects.",
    ),
};

export const compressionOption = {
  compression: z
    .enum(['snappy', 'zstd', 'gzip', 'none'])
    .optional()
    .describe(
      'Only Parquet takes the first two. Default: `snappy` for Parquet; `gzip` for text or JSON Lines whose name ends in `.gz`.',
    ),
};

export const wordsOption = {
  inWords: z
    .union([z.literal('booleans'), flag()], { error: 'expected true, false or booleans' })
    .optional()
    .describe(
      'In PostgreSQL, MySQL, Parquet and Arrow, `true` reads booleans as the text `true` or `false`, and bytes as UTF-8 text. `booleans` leaves the bytes alone.',
    ),
};

export const keyOption = {
  key: someNames()
    .optional()
    .describe(
      "The columns that identify a row, or that make a message's key. Default: a table's primary key; none for a message.",
    ),
};

export const driftOption = (description: string) =>
  z.enum(['fail', 'ignore', 'add']).optional().describe(description);

/** Every read has these. */
export const readOptions = {
  drift: driftOption(
    'What to do with a [new column](reference/schemas.md#new-columns): `fail`, `ignore` it, or `add` it to the rows. Default: `fail` for a header or a dataset that differs from the `schema`.',
  ),
  schema: schemaOption.describe(
    "A [schema file](reference/schemas.md), a copybook, or `NAME: TYPE` for each column. Default: the source's own types; text for text, JSON and Excel.",
  ),
  allowEmpty: flag()
    .optional()
    .describe('Whether a delivery with no rows may empty a table, and a Kafka window may have no messages.'),
};

/** Every write has these. */
export const writeOptions = {
  mode: z
    .enum(['replace', 'append', 'create', 'upsert', 'apply'])
    .optional()
    .describe(
      'A file takes the first three, and `create` fails if it exists. A table takes all but `create`. Default: `replace` for a file; `append` for a topic; required for a table.',
    ),
  schema: schemaOption.describe(
    'The columns to write, by name, with their types and format. A value that does not fit is a bad row. Default: all columns.',
  ),
  columns: someNames()
    .optional()
    .describe(
      "New names for the link's columns, by position. `*` stands for all of a table's. Default: their own.",
    ),
};

export const fileReadOptions = {
  path: text()
    .optional()
    .describe(
      'A file, a pipe, a folder of partitions, an `s3://` path, or a glob, whose files are read in name order. Required for files.',
    ),
  member: text()
    .optional()
    .describe('A glob that chooses members of a ZIP archive. Default: all, if the path ends in `.zip`.'),
  optional: flag().optional().describe('Whether a missing file counts as one with no rows.'),
};

export const fileWriteOptions = {
  path: text()
    .optional()
    .describe('A file, `/dev/stdout` or an `s3://` path. Missing folders are created. Required for files.'),
};

export type ReadOptions = OptionsOf<typeof readOptions & typeof placeReadOptions>;
export type FileReadOptions = ReadOptions & OptionsOf<typeof fileReadOptions> & { path: string };
export type WriteOptions = OptionsOf<typeof writeOptions & typeof placeWriteOptions> & {
  from: string;
  partitioning?: PartitioningOption;
};
export type FileWriteOptions = WriteOptions &
  OptionsOf<typeof compressionOption> & { path: string; mode: 'replace' | 'append' | 'create' };
