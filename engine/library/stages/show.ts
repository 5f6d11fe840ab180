// Takes a few rows out of a job as text, for people to look at.
import { limits } from '../../../config/limits.ts';
import { allColumns, type Schema } from '../../../config/schema.ts';
import { type Batch, originOf } from '../../../partitions/batch/batch.ts';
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

export function shownRow({ columns }: Batch, row: number, schema: Schema, isWhole = false): ShownRow {
  const cells = schema.map(({ type }, index) => cellText(columns[index], row, type));
  return {
    cells: isWhole ? cells : cells.map(clipped),
    unchanged: allColumns(schema).filter((index) => flagsAt(columns[index], row) & UNCHANGED),
  };
}

/** With `origins`, only rows that have one of those are taken. */
type Choice = { isWhole?: boolean; origins?: number[]; rowsMax?: number };

type Taken = [row: ShownRow, origin: number];

const showSink = defineOperator<Choice & { schema: Schema }, never, Taken[]>(
  'rows as text',
  ({ schema, isWhole, origins, rowsMax = Infinity }) => {
    const [taken, wanted] = [[] as Taken[], origins && new Set(origins)];
    return {
      push(batch) {
        for (let row = 0; row < batch.count && taken.length < rowsMax; row++)
          if (wanted?.has(originOf(batch, row)) ?? true)
            taken.push([shownRow(batch, row, schema, isWhole), originOf(batch, row)]);
      },
      end: () => taken,
    };
  },
);

export interface Collected extends Shown {
  origins: number[];
  /** For later work to wait for. */
  links: Link[];
}

/** The rows are there once the job has run. `choose` is asked once the work of `after` has ended. */
export function planCollect(io: Io, link: Link, choose = (): Choice => ({}), after: Link[] = []): Collected {
  const { schema } = link;
  const collected: Collected = { schema, rows: [], origins: [], links: [] };
  if (link.blank) return collected;
  collected.links = io.custom([link, ...after], {
    role: 'sink',
    operator: showSink,
    label: 'show the rows',
    uses: allColumns(schema),
    config: () => ({ schema, ...choose() }),
    finish(results) {
      for (const [row, origin] of results
        .flat()
        .slice(0, (choose().rowsMax ?? Infinity) - collected.rows.length)) {
        collected.rows.push(row);
        collected.origins.push(origin);
      }
    },
  }).links;
  return collected;
}

/** Takes the rows with some numbers, from 0. */
export function planShow(io: Io, link: Link, first: number, end: number, choice: Choice = {}): Collected {
  return planCollect(io, link.blank ? link : slice(io, link, { first, end, every: 1 }), () => choice);
}
