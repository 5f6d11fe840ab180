// Streams a sheet's rows as texts.
import { runError, showCount } from '../../../config/diagnostics.ts';
import { formatBytes, limits } from '../../../config/limits.ts';
import type { Archive } from '../files/archive.ts';
import type { Speller } from './cell-text.ts';
import type { SheetReadOptions } from './options.ts';
import { serialOfIso } from './serials.ts';
import type { SharedStrings } from './shared-strings.ts';
import type { Workbook } from './workbook.ts';
import { type Attributes, parsing, RichText } from './xml.ts';

/** `cells` has a gap for each empty cell. */
export interface SheetRow {
  number: number;
  cells: (string | undefined)[];
}

function columnOf(reference: string): number {
  let column = 0;
  for (let at = 0; reference.charCodeAt(at) > 64; at++)
    column = 26 * column + (reference.charCodeAt(at) & 31);
  return column - 1;
}

/** Gives the rows after `skipHead` that have a value, some at a time. */
export async function* rowsOf(
  archive: Archive,
  { sheet, styles, isFrom1904 }: Workbook,
  strings: SharedStrings,
  spell: Speller,
  { skipHead = 0, trim }: SheetReadOptions,
): AsyncGenerator<SheetRow[]> {
  const [text, rows] = [new RichText(), [] as SheetRow[]];
  let [row, column, cell, length] = [{ number: 0, cells: [] } as SheetRow, -1, {} as Attributes, 0];
  let [isFormula, hasValue] = [false, false];
  const refusal = (message: string, hint?: string): Error =>
    runError(message, { at: { file: archive.input.name, line: row.number }, hint });

  const valueOf = (stored: string): string => {
    const { t: kind = 'n', s: style = '0', r: name = 'a cell' } = cell;
    if (row.number <= skipHead) return '';
    if (isFormula && (!hasValue || (stored === '' && kind !== 'str')))
      throw refusal(
        `${name} has a formula, but no value is stored for it`,
        'Open the workbook in a spreadsheet program, and save it.',
      );
    if (stored === '') return '';
    if (kind === 'n') return spell(stored, styles[Number(style)] ?? 'number');
    const serial = kind === 'd' ? serialOfIso(stored, isFrom1904) : NaN;
    if (serial > 0) return spell(String(serial), styles[Number(style)] === 'date' ? 'date' : 'timestamp');
    const own = kind === 's' ? strings.at(Number(stored)) : stored;
    // A long text may stand in any number of cells.
    if (kind === 's') archive.countUnpacked(own.length);
    return trim ? own.replace(/^[ \t]+|(?<![ \t])[ \t]+$/g, '') : own;
  };
  const handler = {
    open(name: string, attributes: Attributes): void {
      text.open(name);
      if (name === 'c') {
        [cell, isFormula, hasValue] = [attributes, false, false];
        column = attributes.r === undefined ? column + 1 : columnOf(attributes.r);
      } else if (name === 'v' || name === 'is') hasValue = true;
      else if (name === 'f') isFormula = true;
      else if (name === 'row') {
        const number = Number(attributes.r ?? row.number + 1);
        if (!(number > row.number)) throw new Error('its rows are out of order');
        if (number > limits.sheetRowsMax)
          throw refusal(`a sheet may have at most ${showCount(limits.sheetRowsMax, 'row')}`);
        [row, column, length] = [{ number, cells: [] }, -1, 0];
      }
    },
    text: text.add,
    close(name: string): void {
      text.close(name);
      if (name === 'row' && row.cells.length > 0) rows.push(row);
      const value = name === 'c' ? valueOf(text.take()) : '';
      if (value === '') return;
      if (!(column >= 0 && column < limits.columnsMax))
        throw refusal(`a sheet may have values in its first ${showCount(limits.columnsMax)} columns`);
      if ((length += value.length) > limits.recordBytesMax)
        throw refusal(`a record may have at most ${formatBytes(limits.recordBytesMax)}`);
      row.cells[column] = value;
    },
  };
  for await (const _chunk of parsing(archive, sheet.part, handler)) yield rows.splice(0);
}
