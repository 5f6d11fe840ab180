// Rows as a table for a terminal.
import stringWidth from 'string-width';
import type { LinkRows } from './types.ts';

export interface TableCell {
  text: string;
  isRight?: boolean;
  /** An SGR code. */
  style?: number;
}

export interface Terminal {
  /** In columns. A wider table goes on below itself. */
  width?: number;
  hasColors?: boolean;
}

export const [BOLD, DIM] = [1, 2];
const [GAP, CELL_WIDTH_MAX] = ['  ', 48];
const ESCAPES: Record<string, string> = { '\t': '\\t', '\n': '\\n', '\r': '\\r' };

/** Shows what could not be seen otherwise, and leaves nothing for a terminal to act on. */
export function visible(value: string | null): string {
  if (value === null) return '‹null›';
  if (value === '') return '‹empty›';
  return value
    .replace(/^ +| +$| {2,}/g, (blanks) => '·'.repeat(blanks.length))
    .replace(/[\p{C}\p{Z}]/gu, (own) =>
      own === ' ' ? own : (ESCAPES[own] ?? `\\u{${own.codePointAt(0)!.toString(16)}}`),
    );
}

function cutTo(text: string, width: number): string {
  const characters = [...text.slice(0, 4 * width)];
  if (characters.length < 2 * width && stringWidth(text) <= width) return text;
  let [kept, used] = ['', 1];
  for (const character of characters) {
    if ((used += stringWidth(character)) > width) break;
    kept += character;
  }
  return `${kept}…`;
}

/** A rule stands under the first `headLines`. */
export function drawTable(
  lines: TableCell[][],
  headLines: number,
  { width = Infinity, hasColors }: Terminal = {},
): string {
  const widthMax = Math.min(width, width === Infinity || lines[0].length === 1 ? Infinity : CELL_WIDTH_MAX);
  const cells = lines.map((line) =>
    line.map((cell) => {
      const text = widthMax === Infinity ? cell.text : cutTo(cell.text, widthMax);
      return { ...cell, text, width: stringWidth(text) };
    }),
  );
  const widths = cells[0].map((_, index) =>
    cells.reduce((most, line) => Math.max(most, line[index].width), 0),
  );
  cells.splice(
    headLines,
    0,
    widths.map((own) => ({ text: '─'.repeat(own), width: own, style: DIM })),
  );
  const blocks: number[][] = [];
  let used = 0;
  widths.forEach((own, index) => {
    used += GAP.length + own;
    if (index === 0 || used > width) {
      blocks.push([]);
      used = own;
    }
    blocks.at(-1)!.push(index);
  });
  const drawn = ({ text, width: own, isRight, style }: (typeof cells)[0][0], room: number): string => {
    const [styled, padding] = [
      hasColors && style ? `\x1b[${style}m${text}\x1b[0m` : text,
      ' '.repeat(room - own),
    ];
    return isRight ? padding + styled : styled + padding;
  };
  return blocks
    .map((block) =>
      cells
        .map(
          (line) =>
            `${block
              .map((index) => drawn(line[index], widths[index]))
              .join(GAP)
              .trimEnd()}\n`,
        )
        .join(''),
    )
    .join('\n');
}

/** Under each name stands its type, with a ? where it may be null. Unchanged cells are dim. */
export function asTable({ columns, rows, unchanged }: LinkRows, terminal?: Terminal): string {
  if (columns.length === 0) return '';
  const areRight = columns.map(({ type }) => /^(u?int|decimal|[sd]float)/.test(type));
  const lines: TableCell[][] = [
    columns.map(({ name }) => ({ text: visible(name), style: BOLD })),
    columns.map(({ type, nullable }) => ({ text: nullable ? `${type}?` : type, style: DIM })),
    ...rows.map((cells, row) =>
      cells.map((cell, index) => ({
        text: visible(cell),
        style: !cell || unchanged[row].includes(index) ? DIM : undefined,
      })),
    ),
  ];
  return drawTable(
    lines.map((line) => line.map((cell, index) => ({ ...cell, isRight: areRight[index] }))),
    2,
    terminal,
  );
}
