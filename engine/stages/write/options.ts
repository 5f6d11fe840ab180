import * as z from 'zod';
import { flag, names, someNames, text } from '../../../config/options.ts';
import { link, maxRejects } from '../../contract/stage.ts';
import { formatOption } from '../../formats/format.ts';
import { schemaOption, textOptions } from '../../formats/text-format.ts';

const statements = () =>
  z.union([text(), z.array(text())], { error: 'expected SQL, or a list of statements' }).optional();

/** The settings that only a write of delimited text has. */
export const delimitedOptions = {
  quoteAll: flag()
    .optional()
    .describe("Quotes every value, numbers too, and the header's names. Nulls stay bare."),
  unquoted: names().optional().describe('With quoteAll: columns whose values are quoted only where needed.'),
  padDecimals: flag()
    .optional()
    .describe(
      'Writes decimals as DataStage does: a space or a minus, zeros up to the precision, and always a point.',
    ),
};

export const writeOptions = z.strictObject({
  from: link(),
  path: text()
    .optional()
    .describe('The file. Missing folders are created; .gz compresses text. It may start with s3://.'),
  format: formatOption.unwrap().exclude(['hashfile']).optional().describe(formatOption.description!),
  mode: z
    .enum(['replace', 'append', 'create', 'upsert', 'apply'])
    .optional()
    .describe(
      'A file takes the first three, and replace if unset; create fails if it exists. A table must have one, and not create.',
    ),
  schema: schemaOption.describe(
    'The columns to write, by name, with their types and format. A value that does not fit is a bad row.',
  ),
  tablePartition: z
    .record(
      z.string(),
      text().refine((value) => value !== '', { error: 'a partition needs a value' }),
    )
    .optional()
    .describe('NAME: VALUE for each level. The write touches only that partition.'),
  ...textOptions,
  ...delimitedOptions,
  compression: z
    .enum(['snappy', 'zstd', 'gzip', 'none'])
    .optional()
    .describe('Of Parquet: snappy if unset. Text takes gzip or none.'),
  diskPool: text().optional().describe("The pool of disks that a dataset's files go to."),
  connection: text()
    .optional()
    .describe('The database, Kafka cluster or object store, by its name in the project.'),
  table: text().optional().describe('A table, with its schema and a dot before it if need be.'),
  key: someNames()
    .optional()
    .describe("The columns that identify a row, or that key a message. Unset: the table's primary key."),
  columns: someNames()
    .optional()
    .describe("Names for the link's columns, by position; * is all of a table's. Unset: their own."),
  create: flag().optional().describe('Creates the table if there is none.'),
  before: statements().describe('SQL to run first, in the same transaction.'),
  after: statements().describe('SQL to run last, in the same transaction.'),
  inWords: flag()
    .optional()
    .describe(
      "Loads the text true and false into a table's numbers as 1 and 0, and turns text and bytes into each other by UTF-8.",
    ),
  suspendConstraints: flag().optional().describe('Checks foreign keys only once all the rows are in.'),
  exceptions: text()
    .optional()
    .describe('A table for the rows that break a constraint. It is created if need be.'),
  topic: text().optional().describe('A Kafka topic. Each row is a message of JSON.'),
  tombstones: flag().optional().describe('Sends a change whose ETL_FLAG is D as a key with no value.'),
  allowEmpty: flag()
    .optional()
    .describe('Whether a delivery with no rows may empty the table or the partition.'),
  maxRejects: maxRejects(),
});

export type WriteOptions = z.output<typeof writeOptions>;
export type FileWriteOptions = WriteOptions & { path: string; mode: 'replace' | 'append' | 'create' };
