// The XML of a written sheet's cells. Text is always an inline string, which no program takes for a formula.
import { type DataType, holdsBytes, scaleOf } from '../../../config/data-type.ts';
import { runError, showCount } from '../../../config/diagnostics.ts';
import { limits } from '../../../config/limits.ts';
import type { Schema } from '../../../config/schema.ts';
import { type Batch, type Column, originOf } from '../../../partitions/batch/batch.ts';
import { cellText, isNullAt, numberAt } from '../../../partitions/batch/cells.ts';
import { heapBuffer } from '../../../partitions/kernels/heap.ts';
import { Region } from '../../../partitions/kernels/region.ts';
import { dateOf, DAY, timeOf } from '../../../partitions/values/calendar.ts';
import type { Exact } from '../../../partitions/values/exact.ts';
import { formatString, formatterFor } from '../../../partitions/values/value-text.ts';
import { defineOperator } from '../../contract/operator.ts';
import { type LineSinkConfig, lineWriter } from '../files/line-output.ts';
import { DIGITS_MAX, serialOfDate } from './serials.ts';

const CELL_LENGTH_MAX = 32_767;
/** The styles after these are those of the columns. */
export const [TEXT_STYLE, HEADER_STYLE, COLUMN_STYLES] = [1, 2, 3];
const ENTITIES: Record<string, string> = {
  '&': '&amp;',
  '<': '&lt;',
  '>': '&gt;',
  '"': '&quot;',
  '\r': '&#13;',
};

export const escapedXml = (text: string): string =>
  text.replace(
    /[&<>"\0-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[\da-f]{4}_)/gi,
    (own) => ENTITIES[own] ?? `_x${own.charCodeAt(0).toString(16).padStart(4, '0')}_`,
  );

export const textCell = (text: string, style = TEXT_STYLE): string =>
  `<c s="${style}" t="inlineStr"><is><t xml:space="preserve">${escapedXml(text)}</t></is></c>`;

/** Returns a function that gives a value as a cell's number. It gives NaN where a spreadsheet would change the value. */
function numberMaker(type: DataType): (value: Exact) => number {
  const fraction = (micros: number): number => (micros % 1000 === 0 ? micros / DAY : NaN);
  if (type.kind === 'date') return (value) => serialOfDate(value as number);
  if (type.kind === 'time') return (value) => fraction(value as number);
  if (type.kind === 'timestamp') return (value) => serialOfDate(dateOf(value)) + fraction(timeOf(value));
  const formatter = formatterFor(type);
  if (type.kind === 'float') return (value) => Number(formatString(formatter, value));
  const scale = scaleOf(type);
  return (value) =>
    String(value).replace(/^-|0+$/g, '').length > DIGITS_MAX ? NaN : Number(`${value}e-${scale}`);
}

function cellMaker(
  { name, type }: Schema[number],
  index: number,
): (batch: Batch, column: Column, row: number) => string {
  const numberOf = holdsBytes(type) ? undefined : numberMaker(type);
  return (batch, column, row) => {
    if (isNullAt(column, row)) return '<c/>';
    const number = numberOf?.(numberAt(column, row)) ?? NaN;
    if (Number.isFinite(number)) return `<c s="${COLUMN_STYLES + index}"><v>${number}</v></c>`;
    const text = cellText(column, row, type)!;
    if (text.length <= CELL_LENGTH_MAX) return textCell(text);
    throw runError(`${name}: a cell holds at most ${showCount(CELL_LENGTH_MAX, 'character')}`, {
      origins: [originOf(batch, row)],
    });
  };
}

export const tooManyRows = (): Error =>
  runError(`a sheet holds at most ${showCount(limits.sheetRowsMax, 'row')}`, {
    hint: 'Write text or Parquet instead.',
  });

const rowWriter = lineWriter(({ schema }, take) => {
  const [makers, region] = [schema.map(cellMaker), new Region()];
  return {
    push(batch) {
      let xml = '';
      for (let row = 0; row < batch.count; row++) {
        xml += '<row>';
        for (let index = 0; index < makers.length; index++)
          xml += makers[index](batch, batch.columns[index], row);
        xml += '</row>';
      }
      const start = region.reserve(3 * xml.length);
      take(start, start + heapBuffer.write(xml, start, 3 * xml.length));
    },
    flush: () => undefined,
  };
});

export const sheetSink = defineOperator<LineSinkConfig, never, number>(
  'write sheet',
  (config, task, outputs) => {
    const writer = rowWriter(config, task, outputs);
    // One task's rows may be enough to refuse early. Those of all are counted at the end.
    let rows = 0;
    return {
      ...writer,
      push(batch) {
        if ((rows += batch.count) > limits.sheetRowsMax) throw tooManyRows();
        writer.push!(batch);
      },
    };
  },
);
