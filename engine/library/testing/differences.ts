// Holds a link's rows to those that a case expects.
import { parseDataType, STRING } from '../../../config/data-type.ts';
import { jobError, showCount, suggest } from '../../../config/diagnostics.ts';
import { repeatedName, sameName } from '../../../config/schema.ts';
import { withScope } from '../../../partitions/kernels/heap.ts';
import { isInvalid } from '../../../partitions/values/exact.ts';
import { formatString, formatterFor, parserFor, parseString } from '../../../partitions/values/value-text.ts';
import { type Cell, parseRows } from '../develop/csv.ts';
import { drawTable, visible } from '../develop/table.ts';
import type { LinkColumn, LinkRows } from '../develop/types.ts';

/** Beyond it, rows are not paired, since each would have to be held to every other. */
export const PAIRED_ROWS_MAX = 300;
export const SHOWN_ROWS_MAX = 20;

export interface Differences {
  link: string;
  columns: string[];
  /** Expected rows, each beside the row that came out most like it. Either is unset where the other has no like. */
  rows: { expected?: Cell[]; actual?: Cell[] }[];
}

/** Gives what spells a value as the engine does, so that 1.5 equals 1.50. */
export function spellingFor({
  type: name,
  nullable,
}: Pick<LinkColumn, 'type' | 'nullable'>): (cell: Cell) => Cell {
  const type = name === 'untyped' ? STRING : parseDataType(name);
  if (type.kind === 'text' || type.kind === 'raw') return (cell) => (cell === null && !nullable ? '' : cell);
  return (cell) =>
    !cell
      ? null
      : withScope(() => {
          const value = parseString(parserFor(type, { spellings: 'text' }), cell);
          return isInvalid(value) ? cell : formatString(formatterFor(type), value);
        });
}

/** The link's rows in the columns that a header names, or in all if there is none. */
export function inColumnsOf(
  header: Cell[] | undefined,
  actual: LinkRows,
): Pick<LinkRows, 'columns' | 'rows'> {
  if (!header) return actual;
  const names = header.map((name) => name?.trim() ?? '');
  const twice = repeatedName(names);
  if (twice) throw jobError(`${twice} is named twice`);
  // With no rows, a first load may not know its columns.
  if (actual.columns.length === 0)
    return { columns: names.map((name) => ({ name, type: 'string', nullable: true })), rows: [] };
  const indexes = names.map((name) => {
    const index = actual.columns.findIndex((column) => sameName(column.name, name));
    if (index >= 0) return index;
    throw jobError(`there is no column ${name} in ${actual.link}`, {
      hint: suggest(
        name,
        actual.columns.map((column) => column.name),
      ),
    });
  });
  return {
    columns: indexes.map((index) => actual.columns[index]),
    rows: actual.rows.map((row) => indexes.map((index) => row[index])),
  };
}

/** Takes from each list the rows that the other has too. */
function withoutEqual(expected: Cell[][], actual: Cell[][]): [missing: Cell[][], surplus: Cell[][]] {
  const less = (rows: Cell[][], others: Cell[][]): Cell[][] => {
    const counts = new Map<string, number>();
    for (const key of others.map((row) => JSON.stringify(row))) counts.set(key, (counts.get(key) ?? 0) + 1);
    return rows.filter((row) => {
      const key = JSON.stringify(row);
      const left = counts.get(key) ?? 0;
      if (left > 0) counts.set(key, left - 1);
      return left === 0;
    });
  };
  return [less(expected, actual), less(actual, expected)];
}

/** Two rows are a pair if they agree in their first cell, which is mostly a key, or in over half of their cells. */
export function paired(missing: Cell[][], surplus: Cell[][]): Differences['rows'] {
  const likeness = (a: Cell[], b: Cell[]): number =>
    a.filter((cell, index) => cell === b[index]).length + (a[0] === b[0] ? a.length / 2 : 0);
  const candidates =
    Math.max(missing.length, surplus.length) > PAIRED_ROWS_MAX
      ? []
      : missing.flatMap((expected) =>
          surplus.map((actual) => ({ expected, actual, score: likeness(expected, actual) })),
        );
  const [pairs, left] = [new Map<Cell[], Cell[]>(), new Set(surplus)];
  for (const { expected, actual, score } of candidates.sort((a, b) => b.score - a.score))
    if (score > expected.length / 2 && !pairs.has(expected) && left.delete(actual))
      pairs.set(expected, actual);
  return [
    ...missing.map((expected) => ({ expected, actual: pairs.get(expected) })),
    ...[...left].map((actual) => ({ actual })),
  ];
}

/** Undefined where there are none. */
export function differencesOf(text: string, isOrdered: boolean, link: LinkRows): Differences | undefined {
  const [header, ...lines] = parseRows(text);
  const { columns, rows: actual } = inColumnsOf(header, link);
  const spellings = columns.map(spellingFor);
  const expected = lines
    .filter((cells) => columns.length === 1 || cells.length > 1 || cells[0] !== null)
    .map((cells, row) => {
      if (cells.length === columns.length) return cells.map((cell, index) => spellings[index](cell));
      throw jobError(
        `its row ${row + 1} has ${showCount(cells.length, 'field')}, and its header has ${columns.length}`,
      );
    });
  const inTurn = Array.from({ length: Math.max(expected.length, actual.length) }, (_, row) => ({
    expected: expected[row],
    actual: actual[row],
  }));
  const rows = isOrdered
    ? inTurn.filter((pair) => JSON.stringify(pair.expected) !== JSON.stringify(pair.actual))
    : paired(...withoutEqual(expected, actual));
  return rows.length > 0 ? { link: link.link, columns: columns.map(({ name }) => name), rows } : undefined;
}

/** A line for each cell that differs, and for each row that has no like. */
export function showDifferences({ link, columns, rows }: Differences): string {
  const whole = (cells?: Cell[]): string => cells?.map(visible).join(', ') ?? '‹no row›';
  const lines = rows.slice(0, SHOWN_ROWS_MAX).flatMap(({ expected, actual }) => {
    const label = visible((expected ?? actual)![0]);
    if (!expected || !actual) return [[label, '', whole(expected), whole(actual)]];
    return columns.flatMap((name, index) =>
      expected[index] === actual[index]
        ? []
        : [[label, visible(name), visible(expected[index]), visible(actual[index])]],
    );
  });
  const table = drawTable(
    [[visible(columns[0]), 'column', 'expected', 'got'], ...lines].map((line) =>
      line.map((text) => ({ text })),
    ),
    1,
  );
  const more = rows.length > SHOWN_ROWS_MAX ? `and ${showCount(rows.length - SHOWN_ROWS_MAX)} more\n` : '';
  return `${link} differs in ${showCount(rows.length, 'row')}:\n${table}${more}`.trimEnd();
}
