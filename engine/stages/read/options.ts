import * as z from 'zod';
import { commandLine, count, flag, someNames, text } from '../../../config/options.ts';
import { THOUSANDS_SEPARATORS } from '../../../partitions/values/thousands.ts';
import { maxRejects } from '../../contract/stage.ts';
import { formatOption } from '../../formats/format.ts';
import { partitionChoice } from '../../formats/partition-folders.ts';
import { schemaOption, textOptions } from '../../formats/text-format.ts';
import { controlOption } from './control.ts';

export const readOptions = z.strictObject({
  path: text()
    .optional()
    .describe(
      "A file, a glob whose files are read in the order of their names, or a table's folder. It may start with s3://.",
    ),
  format: formatOption,
  schema: schemaOption.describe(
    'A schema file, or NAME: TYPE for each column. Without one, text and JSON have columns of text, and other sources their own.',
  ),
  optional: flag().optional().describe('Whether a file that is absent counts as one with no rows.'),
  tablePartition: partitionChoice()
    .optional()
    .describe('The partitions to read. For each level a value, a list, or {from, to} with both ends.'),
  ...textOptions,
  thousandsSeparator: z
    .enum(THOUSANDS_SEPARATORS)
    .optional()
    .describe('The mark between the thousands of a number. Unset: there is none.'),
  trim: flag()
    .optional()
    .describe('Takes spaces and tabs off both ends of each field. Those inside quotes stay.'),
  escape: text()
    .optional()
    .describe(
      'backslash, or another character that makes text of a quote, a delimiter, a line end or itself. Unset: none.',
    ),
  compression: z.enum(['gzip', 'none']).optional().describe('Unset: gzip for a name that ends in .gz.'),
  skipHead: count().optional().describe('Lines to pass over at the start.'),
  skipFoot: count().optional().describe('Lines to pass over at the end, not counting blank ones.'),
  filter: commandLine()
    .optional()
    .describe(
      'A program and its arguments. It gets each file on stdin, and its stdout is read in place of the file.',
    ),
  control: controlOption,
  connection: text()
    .optional()
    .describe('The database, Kafka cluster or object store, by its name in the project.'),
  table: text().optional().describe('A table or a view, with its schema and a dot before it if need be.'),
  columns: someNames().optional().describe('Those of its columns to read. Unset: all.'),
  query: text().optional().describe('A SELECT, in place of a table.'),
  where: text().optional().describe('A condition in SQL on the rows of the table or the query.'),
  splitBy: text().optional().describe('A column by whose ranges the nodes read side by side.'),
  inWords: z
    .union([z.literal('booleans'), flag()], { error: 'expected true, false or booleans' })
    .optional()
    .describe(
      'Reads the booleans of PostgreSQL and MySQL as true or false, and their bytes as UTF-8 text. With booleans, bytes stay bytes.',
    ),
  topic: text().optional().describe('A Kafka topic.'),
  since: text().optional().describe("The time of the window's first messages, or milliseconds since 1970."),
  until: text().optional().describe('The time just after its last.'),
  zone: text().optional().describe("The time zone of since and until. Unset: the job's."),
  offsets: z
    .strictObject({
      from: count().optional(),
      to: count().optional(),
      partitions: z.array(count()).optional(),
    })
    .optional()
    .describe(
      '{from, to, partitions}: the first offset in each partition, the one after the last, and the partitions.',
    ),
  allowEmpty: flag()
    .optional()
    .describe('Whether a delivery with no rows may empty a table, and a window may have no messages.'),
  maxRejects: maxRejects(),
});

export type ReadOptions = z.output<typeof readOptions>;
export type FileReadOptions = ReadOptions & { path: string };
