// Rows as people type them in a test, and as `preview` prints them. An empty field is null, and "" is empty text.
import { parse } from 'csv-parse/sync';
import { stringify } from 'csv-stringify/sync';
import { jobError } from '../../../config/diagnostics.ts';
import type { LinkRows } from './types.ts';

export type Cell = string | null;

export function parseRows(text: string, linesMax?: number): Cell[][] {
  try {
    const cast = (value: string, { quoting }: { quoting: boolean }): Cell =>
      value === '' && !quoting ? null : value;
    return parse(text, { cast, to: linesMax, relax_quotes: true, relax_column_count: true }) as Cell[][];
  } catch (error) {
    throw jobError(`these are no comma-separated rows: ${(error as Error).message}`);
  }
}

/** With a header. Empty text has its quotes only where the column could also be null, or the line would be blank. */
export function asCsv({ columns, rows }: Pick<LinkRows, 'columns' | 'rows'>): string {
  const isPlain = (index: number): boolean => !columns[index].nullable && columns.length > 1;
  const cast = {
    string: (value: string, { index }: { index: number }) => ({
      value,
      quoted_empty: value === '' && !isPlain(index),
    }),
  };
  return stringify([columns.map(({ name }) => name), ...rows], { cast, quoted_match: /\r/ });
}
