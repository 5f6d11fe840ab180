// The text in which fetched rows wait on a scratch disk.
import { UTF8 } from '../../files/encoding.ts';
import type { Dialect } from '../../text/delimited/dialect.ts';

/** Empty text is quoted, so null can be an empty field, unless that would make a blank line. */
export const nullMarkOf = (columns: unknown[]): string => (columns.length > 1 ? '' : '\\N');

export const fetchedDialect = (columns: unknown[]): Dialect => ({
  delimiter: ',',
  quote: '"',
  finalDelimiter: '',
  lineEnd: '\n',
  encoding: UTF8,
  hasReasons: true,
  nulls: columns.map(() => nullMarkOf(columns)),
});
