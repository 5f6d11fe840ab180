// Makes what is known of each row's place into columns, so that a combination can choose rows by it.
import { DFLOAT, STRING } from '../../config/data-type.ts';
import type { Schema } from '../../config/schema.ts';
import { BRANCH, newColumn, NULLS, ORDINAL, placeAt } from '../../partitions/batch/batch.ts';
import { type Key, KeyEncoder } from '../../partitions/batch/key-encoder.ts';
import { f64, u8 } from '../../partitions/kernels/heap.ts';
import { FLAGS_AT } from '../../partitions/kernels/layout.ts';
import { type Link, widenedShape } from '../contract/link.ts';
import { definePart } from '../contract/part.ts';
import type { Planner, Step } from '../contract/planner.ts';
import { union } from './columns.ts';

/** The receipt lists the task's pieces. */
const placeOperator = definePart<{ schema: Schema; ranking?: Key }, never, number[]>(
  'show places',
  ({ schema, ranking }, _, [output]) => {
    const encoder = ranking && new KeyEncoder(schema, ranking);
    const [ordinals, branches, pieceNumbers, numbers] = [newColumn(), newColumn(), newColumn(), newColumn()];
    const pieces: number[] = [];
    let seen = 0;
    return {
      begin(piece) {
        pieces.push(piece);
        f64.fill(piece, pieceNumbers >> 3, (pieceNumbers + FLAGS_AT) >> 3);
        seen = 0;
      },
      push(batch) {
        for (let row = 0; row < batch.count; row++) {
          f64[(ordinals >> 3) + row] = f64[placeAt(batch.places, row) + ORDINAL];
          f64[(branches >> 3) + row] = f64[placeAt(batch.places, row) + BRANCH];
          f64[(numbers >> 3) + row] = seen++;
        }
        const ranks = encoder?.encode(batch) ?? NULLS;
        if (encoder) u8.fill(0, ranks + FLAGS_AT, ranks + FLAGS_AT + batch.count);
        output.push({
          ...batch,
          columns: [...batch.columns, ranks, ordinals, branches, pieceNumbers, numbers],
        });
      },
      end: () => pieces,
    };
  },
);

export interface Places {
  link: Link;
  /** The columns that give the rows' order, after that of the ranking if there is one. */
  order: number[];
  /** The columns of a row's piece, and of its number there. */
  piece: number;
  number: number;
  step: Step<number[]>;
}

export function withPlaces(planner: Planner, input: Link, ranking?: Key): Places {
  const width = input.schema.length;
  const [rank, ordinal, branch, piece, number] = [0, 1, 2, 3, 4].map((index) => width + index);
  const added = ['rank', 'ordinal', 'branch', 'piece', 'number'].map((name) => ({
    name: `@${name}`,
    type: name === 'rank' ? STRING : DFLOAT,
    nullable: false,
  }));
  const step = planner.operator({
    part: placeOperator,
    label: "note each row's place",
    input,
    outputs: [widenedShape(input, added)],
    reads: ([wanted]) => union(wanted?.filter((index) => index < width) ?? [], ranking?.columns ?? []),
    config: () => ({ schema: input.schema, ranking }),
  });
  const order = [...(ranking ? [rank] : []), ordinal, ...(input.branched ? [branch] : [])];
  return { link: step.links[0], order, piece, number, step };
}
