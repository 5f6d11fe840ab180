// Takes a few rows out of a job as text, for people to look at.
import { limits } from '../../../config/limits.ts';
import { allColumns, type Schema } from '../../../config/schema.ts';
import type { Batch } from '../../../partitions/batch/batch.ts';
import { cellText, flagsAt } from '../../../partitions/batch/cells.ts';
import { UNCHANGED } from '../../../partitions/kernels/layout.ts';
import { defineOperator } from '../../contract/operator.ts';
import type { Io } from '../../io/io.ts';
import type { Link } from '../../logical/link.ts';
import { slice } from '../../logical/order.ts';

export interface ShownRow {
  cells: (string | null)[];
  /** The places of the cells that are marked as unchanged. */
  unchanged: number[];
}

export interface Shown {
  schema: Schema;
  rows: ShownRow[];
}

function clipped(text: string | null): string | null {
  if (text === null || text.length <= limits.shownCharactersMax) return text;
  // Joined anew, since a slice would keep the whole text in memory.
  const start = [...text.slice(0, limits.shownCharactersMax)].join('').replace(/[\ud800-\udbff]$/, '');
  return `${start}… (cut short)`;
}

export function shownRow({ columns }: Batch, row: number, schema: Schema): ShownRow {
  return {
    cells: schema.map(({ type }, index) => clipped(cellText(columns[index], row, type))),
    unchanged: allColumns(schema).filter((index) => flagsAt(columns[index], row) & UNCHANGED),
  };
}

const showSink = defineOperator<{ schema: Schema }, never, ShownRow[]>('rows as text', ({ schema }) => {
  const rows: ShownRow[] = [];
  return {
    push(batch) {
      for (let row = 0; row < batch.count; row++) rows.push(shownRow(batch, row, schema));
    },
    end: () => rows,
  };
});

/** The rows are there once the job has run. */
export function planShow(io: Io, link: Link, first: number, end: number): Shown {
  const { schema } = link;
  const shown: Shown = { schema, rows: [] };
  if (!link.blank)
    io.custom([slice(io, link, { first, end, every: 1 })], {
      role: 'sink',
      operator: showSink,
      label: 'show the rows',
      uses: allColumns(schema),
      config: () => ({ schema }),
      finish: (results) => void (shown.rows = shown.rows.concat(...results)),
    });
  return shown;
}
