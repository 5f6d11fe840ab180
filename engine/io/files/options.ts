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
    .describe('Such as %d/%m/%yyyy. Unset: reading takes every spelling that cannot be misread.'),
  timeFormat: text().optional().describe('Such as %hh%nn%ss.'),
  timestampFormat: text().optional().describe('Such as %d/%m/%yyyy %hh:%nn:%ss.'),
};

export const spellingOptions = {
  ...momentOptions,
  decimalSeparator: z
    .enum(['.', ','])
    .optional()
    .describe('The mark before the fraction of a number. Unset: a point.'),
  thousandsSeparator: z
    .enum(THOUSANDS_SEPARATORS)
    .optional()
    .describe('The mark between the thousands of a number. Unset: there is none.'),
};

export const dialectOptions = {
  header: flag()
    .optional()
    .describe(
      'Whether the first line names the columns. Reading: true without a schema, or where that line has any of its names. Writing: true only for a workbook, or a tablePartition without one.',
    ),
  delimiter: text()
    .optional()
    .describe(
      'One or more characters. A header shows which of , ; tab | and \\x01 it is. Otherwise a comma.',
    ),
  finalDelimiter: text().optional().describe('What follows the last field of each record.'),
  lineEnd: text()
    .optional()
    .describe(
      "lf, crlf, cr, EBCDIC's nl or other text. Reading takes the first three unasked; writing uses lf.",
    ),
  quote: text()
    .optional()
    .describe('The quote character, or none. Unset: a double quote, written only where needed.'),
  encoding: text().optional().describe("Any usual name, DataStage's too. Unset: UTF-8."),
  nulls: text()
    .optional()
    .describe(
      "The unquoted text that means null. Unset: an empty field is '' in a text column and null in others.",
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
    .describe('The partitions to read. For each level a value, a list, or {from, to} with both ends.'),
};

export const placeWriteOptions = {
  connection: placeReadOptions.connection,
  tablePartition: z
    .record(
      z.string(),
      text().refine((value) => value !== '', { error: 'a partition needs a value' }),
    )
    .optional()
    .describe('NAME: VALUE for each level. The write touches only that partition.'),
  allowEmpty: flag()
    .optional()
    .describe('Whether a delivery with no rows may empty the table or the partition.'),
};

/** For a read of lines. */
export const streamOptions = {
  compression: z.enum(['gzip', 'none']).optional().describe('Unset: gzip for a name that ends in .gz.'),
  filter: commandLine()
    .optional()
    .describe(
      'A program and its arguments. It gets each file on stdin, and its stdout is read in place of the file.',
    ),
};

export const trimOption = {
  trim: flag()
    .optional()
    .describe('Takes spaces and tabs off both ends of each field. Those inside quotes stay.'),
};

export const skipOptions = {
  skipHead: count().optional().describe('Lines to pass over at the start.'),
  skipFoot: count().optional().describe('Lines to pass over at the end, not counting blank ones.'),
};

export const rowsOption = {
  rows: text()
    .optional()
    .describe(
      "What gives a row for each of its members: a copybook's table, or a JSON document's array, such as data.orders.",
    ),
};

export const compressionOption = {
  compression: z
    .enum(['snappy', 'zstd', 'gzip', 'none'])
    .optional()
    .describe('Of Parquet: snappy if unset. Text takes gzip or none.'),
};

export const keyOption = {
  key: someNames()
    .optional()
    .describe("The columns that identify a row, or that key a message. Unset: the table's primary key."),
};

/** Every read has these. */
export const readOptions = {
  schema: schemaOption.describe(
    'A schema file, a copybook, or NAME: TYPE for each column. Without one, text and JSON have columns of text, and other sources their own.',
  ),
  allowEmpty: flag()
    .optional()
    .describe('Whether a delivery with no rows may empty a table, and a window may have no messages.'),
};

/** Every write has these. */
export const writeOptions = {
  mode: z
    .enum(['replace', 'append', 'create', 'upsert', 'apply'])
    .optional()
    .describe(
      'A file takes the first three, and replace if unset; create fails if it exists. A table must have one, and not create.',
    ),
  schema: schemaOption.describe(
    'The columns to write, by name, with their types and format. A value that does not fit is a bad row.',
  ),
  columns: someNames()
    .optional()
    .describe("Names for the link's columns, by position; * is all of a table's. Unset: their own."),
};

export const fileReadOptions = {
  path: text()
    .optional()
    .describe(
      "A file, a glob whose files are read in the order of their names, or a table's folder. It may start with s3://.",
    ),
  member: text()
    .optional()
    .describe('A glob for the members of a ZIP archive to read. Unset: all, if the path ends in .zip.'),
  optional: flag().optional().describe('Whether a file that is absent counts as one with no rows.'),
};

export const fileWriteOptions = {
  path: text()
    .optional()
    .describe('The file. Missing folders are created; .gz compresses text. It may start with s3://.'),
};

export type ReadOptions = OptionsOf<typeof readOptions & typeof placeReadOptions>;
export type FileReadOptions = ReadOptions & OptionsOf<typeof fileReadOptions> & { path: string };
export type WriteOptions = OptionsOf<typeof writeOptions & typeof placeWriteOptions> & {
  from: string;
  partitioning?: PartitioningOption;
};
export type FileWriteOptions = WriteOptions &
  OptionsOf<typeof compressionOption> & { path: string; mode: 'replace' | 'append' | 'create' };
