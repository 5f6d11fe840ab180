// Shows the lines in which two files differ: for lines that are alike, only the fields that are not.
import { showCount } from '../../../config/diagnostics.ts';
import type { Cell } from '../develop/csv.ts';
import { drawTable, visible } from '../develop/table.ts';
import { paired, SHOWN_ROWS_MAX } from '../testing/differences.ts';
import type { Compared, Line } from './lines.ts';
import type { RecordForm } from './record-form.ts';

const SHOWN_CHARACTERS_MAX = 60;
/** How much of a long text is shown before its first difference. */
const LEAD_CHARACTERS = 20;

type Pair = [expected?: Line, actual?: Line];

const areAlike = (one: Cell[], other: Cell[]): boolean =>
  2 * one.filter((cell, index) => cell === other[index]).length >= one.length;

/** Lines that are like no other are paired if they have the same number. */
function pairsOf(missing: Line[], surplus: Line[], form: RecordForm): Pair[] {
  const lineOf = new Map<Cell[] | undefined, Line>();
  const [expected, actual] = [missing, surplus].map((lines) =>
    lines.map((line) => {
      const cells = form.cellsOf(line[1]);
      lineOf.set(cells, line);
      return cells;
    }),
  );
  const pairs = paired(expected, actual)
    .flatMap((own) =>
      own.expected && own.actual && !areAlike(own.expected, own.actual)
        ? [{ expected: own.expected }, { actual: own.actual }]
        : own,
    )
    .map((own): Pair => [lineOf.get(own.expected), lineOf.get(own.actual)]);
  const alone = new Map(pairs.filter(([own]) => !own).map(([, own]) => [own![0], own!]));
  const joined = pairs.flatMap(([own, like]): Pair[] => {
    const twin = own && !like ? alone.get(own[0]) : undefined;
    if (twin) alone.delete(twin[0]);
    return own ? [[own, like ?? twin]] : [];
  });
  const numberOf = ([one, other]: Pair): number => (one ?? other)![0];
  return [...joined, ...[...alone.values()].map((own): Pair => [undefined, own])].sort(
    (a, b) => numberOf(a) - numberOf(b),
  );
}

/** The stretch of two texts around their first difference. */
function excerpts([one, other]: (string | undefined)[], absent: string): string[] {
  let same = 0;
  while (one && other && same < one.length && one[same] === other[same]) same++;
  const start = same < SHOWN_CHARACTERS_MAX ? 0 : same - LEAD_CHARACTERS;
  const end = start + SHOWN_CHARACTERS_MAX;
  return [one, other].map((text) =>
    text === undefined
      ? absent
      : `${start > 0 ? '…' : ''}${visible(text.slice(start, end))}${text.length > end ? '…' : ''}`,
  );
}

function rowsOf(pair: Pair, form: RecordForm, hide: (text: string) => string): string[][] {
  const numbers = pair.map((line) => String(line?.[0] ?? ''));
  const row = (column: string, shown: string[]): string[] => [
    column,
    numbers[0],
    shown[0],
    numbers[1],
    shown[1],
  ];
  const whole = pair.map((line) => line && hide(form.textOf(line[1])));
  if (whole[0] === whole[1]) return [row('', ['‹the line ends differ›', ''])];
  const [one, other] = pair.map((line) => line && form.cellsOf(line[1]).map(hide));
  const differing = [...form.columns.keys()].filter((index) => one?.[index] !== other?.[index]);
  if (!one || !other || differing.length === 0 || !areAlike(one, other))
    return [row('', excerpts(whole, '‹no line›'))];
  return differing.map((index) =>
    row(visible(form.columns[index]), excerpts([one[index], other[index]], '‹no field›')),
  );
}

export function lineTable(
  [missing, surplus]: Compared['unmatched'],
  form: RecordForm,
  hide: (text: string) => string,
): string {
  const pairs = pairsOf(missing.first, surplus.first, form);
  const rows = pairs.flatMap((pair) => rowsOf(pair, form, hide));
  const lines = [['column', 'line', 'expected', 'line', 'got'], ...rows.slice(0, SHOWN_ROWS_MAX)];
  const table = drawTable(
    lines.map((line) => line.map((text) => ({ text }))),
    1,
  );
  if (rows.length <= SHOWN_ROWS_MAX) return table.trimEnd();
  const columns = rows.map(([column]) => column || 'whole lines');
  const summary = [...new Set(columns)]
    .map((column) => `${column} ${showCount(columns.filter((own) => own === column).length)}`)
    .join(', ');
  const isAll = [missing, surplus].every(({ count, first }) => count === first.length);
  return `${table}and more. Differences by column${isAll ? '' : ', in the first of these lines'}: ${summary}`;
}
