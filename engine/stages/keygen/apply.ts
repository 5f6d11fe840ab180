import type { Schema } from '../../../config/schema.ts';
import {
  type Column,
  Gatherer,
  newColumn,
  NULLS,
  ORDINAL,
  placeAt,
} from '../../../partitions/batch/batch.ts';
import { numberAt, setNull, setNumber } from '../../../partitions/batch/cells.ts';
import { type BucketBlock, chunksOf } from '../../../partitions/exchange/buckets.ts';
import { RowUnpacker } from '../../../partitions/exchange/packed-rows.ts';
import { readRows } from '../../../partitions/exchange/run-file.ts';
import { Arena } from '../../../partitions/kernels/arena.ts';
import { f64 } from '../../../partitions/kernels/heap.ts';
import { Region } from '../../../partitions/kernels/region.ts';
import { BadValue } from '../../../partitions/values/bad-value.ts';
import { definePart, type Task } from '../../contract/part.ts';
import { mayFail } from '../../expression/calls.ts';
import { type RejectPolicy, Rejects } from '../../flow/rejects.ts';
import { ANSWER_SHAPE } from './answer.ts';
import { type KeyRequest, NaturalKeys } from './natural-keys.ts';

export interface AnsweredKey {
  request: KeyRequest;
  /** The output column that it fills. */
  column: number;
  pieces: number[];
  blocks: BucketBlock[];
}

/** In place of an id: a row that has no natural key, a key that the domain lacks, and an id that is kept apart. */
const [NO_KEY, UNKNOWN, WIDE_ID] = [-1, 0, -2];

/** The ids of one key for the rows of one piece. */
class Ids {
  readonly column: Column = newColumn();
  readonly #task: Task;
  readonly #key: AnsweredKey;
  readonly #unpacker = new RowUnpacker(ANSWER_SHAPE);
  readonly #ids = new Region();
  readonly #wide = new Map<number, bigint>();
  readonly #arena = new Arena();
  #count = 0;

  constructor(task: Task, key: AnsweredKey) {
    this.#task = task;
    this.#key = key;
  }

  load(piece: number): void {
    this.#count = 0;
    this.#wide.clear();
    readRows(this.#task, chunksOf(this.#key.blocks, this.#key.pieces.indexOf(piece)), (addresses, count) => {
      const { columns, places } = this.#unpacker.unpack(addresses, count);
      for (let index = 0; index < count; index++) {
        const row = f64[placeAt(places, index) + ORDINAL];
        if (row >= this.#count) this.#growTo(row + 1 + (row >> 3));
        const id = numberAt(columns[0], index);
        if (typeof id === 'bigint') this.#wide.set(row, id);
        f64[(this.#ids.address >> 3) + row] = typeof id === 'bigint' ? WIDE_ID : id;
      }
    });
  }

  #growTo(count: number): void {
    const base = this.#ids.reserve(8 * count, 8 * this.#count) >> 3;
    f64.fill(NO_KEY, base + this.#count, base + count);
    this.#count = count;
  }

  fill(first: number, count: number, rejects: Rejects): void {
    const { name, domain, missing } = this.#key.request;
    this.#arena.reset();
    for (let row = 0; row < count; row++) {
      const id = first + row < this.#count ? f64[(this.#ids.address >> 3) + first + row] : NO_KEY;
      if (id > 0 || id === WIDE_ID)
        setNumber(this.column, row, id > 0 ? id : this.#wide.get(first + row)!, this.#arena);
      else setNull(this.column, row);
      if (id === UNKNOWN && missing === 'reject')
        rejects.add(row, name, new BadValue(`the domain ${domain} does not have this key`));
    }
  }
}

export const applyOperator = definePart<{ schema: Schema; keys: AnsweredKey[]; policy: RejectPolicy }>(
  'apply keys',
  ({ schema, keys, policy }, task, [output, reject]) => {
    const rejects = new Rejects(policy, task, reject);
    const checks = keys
      .filter(({ request }) => request.parts.some(mayFail))
      .map(({ request }) => ({ name: request.name, parts: new NaturalKeys(task, schema, request) }));
    const ids = keys.map((key) =>
      output.wanted.includes(key.column) || key.request.missing === 'reject' ? new Ids(task, key) : undefined,
    );
    const gatherer = new Gatherer();
    let seen = 0;
    return {
      begin(piece) {
        for (const own of ids) own?.load(piece);
        seen = 0;
      },
      push(batch) {
        for (const { name, parts } of checks)
          parts.evaluate(batch, (row, bad) => rejects.add(row, name, bad));
        const columns = [...batch.columns];
        keys.forEach(({ column }, index) => {
          ids[index]?.fill(seen, batch.count, rejects);
          columns[column] = ids[index]?.column ?? NULLS;
        });
        seen += batch.count;
        const keyed =
          rejects.size === 0
            ? { ...batch, columns }
            : gatherer.filter({ ...batch, columns }, (row) => !rejects.has(row));
        rejects.flush(batch);
        output.push(keyed);
      },
    };
  },
);
