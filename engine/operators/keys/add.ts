import { INT64 } from '../../../config/data-type.ts';
import type { Schema } from '../../../config/schema.ts';
import {
  type Column,
  Gatherer,
  newColumn,
  NULLS,
  ORDINAL,
  placeAt,
} from '../../../partitions/batch/batch.ts';
import { setNull } from '../../../partitions/batch/cells.ts';
import { packNumbers, plainEncoding, unpackNumbers } from '../../../partitions/dataset/encoding.ts';
import { Arena } from '../../../partitions/kernels/arena.ts';
import { f64, i32, u8 } from '../../../partitions/kernels/heap.ts';
import { FLAGS_AT } from '../../../partitions/kernels/layout.ts';
import { Region } from '../../../partitions/kernels/region.ts';
import { ID_BYTES } from '../../../partitions/stores/key-shard.ts';
import { BadValue } from '../../../partitions/values/bad-value.ts';
import { defineOperator, type Task } from '../../contract/operator.ts';
import { mayFail } from '../../expression/calls.ts';
import { columnsOf } from '../../expression/expression.ts';
import { columnSet } from '../../logical/columns.ts';
import type { Edge, NodeKinds } from '../../logical/nodes.ts';
import type { KeyRequest, RejectPolicy } from '../../logical/rules.ts';
import { rejectReads, Rejects } from '../rejects.ts';
import { answerReader, type Answers, answersIn, needAnswers } from '../replay.ts';
import { defineStep, type StepFor } from '../step.ts';
import { ID, SPLIT } from './make.ts';
import { NaturalKeys } from './natural-keys.ts';

interface AnsweredKey {
  request: NodeKinds['assignKeys']['requests'][number];
  answers: Answers;
}

const ID_ENCODING = plainEncoding(INT64);

/** The ids of one key for the rows of one split, as 64-bit numbers. A row with no natural key has -1, and an unknown key 0. */
class Ids {
  readonly column: Column = newColumn();
  readonly #request: KeyRequest;
  readonly #read: ReturnType<typeof answerReader>;
  readonly #ids = new Region();
  readonly #answered = newColumn();
  readonly #arena = new Arena();
  #count = 0;

  constructor(task: Task, { request, answers }: AnsweredKey) {
    this.#request = request;
    this.#read = answerReader(task, answers);
  }

  load(split: number): void {
    this.#count = 0;
    this.#read(split, ({ columns, places, count }) => {
      packNumbers(ID_ENCODING, columns[ID], count, this.#answered);
      for (let index = 0, from = this.#answered >> 2; index < count; index++, from += 2) {
        const row = f64[placeAt(places, index) + ORDINAL];
        if (row >= this.#count) this.#growTo(row + 1 + (row >> 3));
        const to = (this.#ids.address >> 2) + 2 * row;
        i32[to] = i32[from];
        i32[to + 1] = i32[from + 1];
      }
    });
  }

  #growTo(count: number): void {
    const start = this.#ids.reserve(ID_BYTES * count, ID_BYTES * this.#count);
    u8.fill(0xff, start + ID_BYTES * this.#count, start + ID_BYTES * count);
    this.#count = count;
  }

  fill(first: number, count: number, rejects: Rejects): void {
    const [{ name, domain, missing }, { column }] = [this.#request, this];
    if (first + count > this.#count) this.#growTo(first + count);
    const ids = this.#ids.address + ID_BYTES * first;
    this.#arena.reset();
    u8.fill(0, column + FLAGS_AT, column + FLAGS_AT + count);
    unpackNumbers(ID_ENCODING, ids, count, column, this.#arena);
    for (let row = 0, at = ids >> 2; row < count; row++, at += 2) {
      const isUnknown = (i32[at] | i32[at + 1]) === 0;
      if (isUnknown || i32[at + 1] < 0) setNull(column, row);
      if (isUnknown && missing === 'reject')
        rejects.add(row, name, new BadValue(`the domain ${domain} does not have this key`));
    }
  }
}

const addOperator = defineOperator<{ schema: Schema; keys: AnsweredKey[]; policy: RejectPolicy }>(
  'add keys',
  ({ schema, keys, policy }, task, [output, reject]) => {
    const rejects = new Rejects(policy, task, reject);
    const checks = keys
      .filter(({ request }) => request.parts.some(mayFail))
      .map(({ request }) => ({ name: request.name, parts: new NaturalKeys(task, schema, request) }));
    const ids = keys.map((key) =>
      output.projection.includes(key.request.column) || key.request.missing === 'reject'
        ? new Ids(task, key)
        : undefined,
    );
    const gatherer = new Gatherer();
    let seen = 0;
    return {
      begin(split) {
        for (const own of ids) own?.load(split);
        seen = 0;
      },
      push(batch) {
        for (const { name, parts } of checks)
          parts.evaluate(batch, (row, bad) => rejects.add(row, name, bad));
        const columns = [...batch.columns];
        keys.forEach(({ request: { column } }, index) => {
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

/** After the rows, it has an input of answers for each request. */
export const addKeysStep: StepFor<NodeKinds['assignKeys'] & { asked: Edge[]; spool?: Edge }> = (
  { requests, policy, asked, spool, outputs: [{ sources }] },
  [{ schema }, ...answers],
  run,
) => {
  const checked = requests
    .filter(({ parts }) => parts.some(mayFail))
    .flatMap(({ parts }) => parts.flatMap(columnsOf));
  return defineStep({
    role: 'operator',
    operator: addOperator,
    label: 'add the keys',
    needs: [{}, ...asked.map((edge) => needAnswers(edge, SPLIT))],
    reads: ([projection = [], rejected]) => [
      columnSet(
        projection.flatMap((index) => sources![index] ?? []),
        checked,
        rejectReads(policy, rejected),
      ),
      ...asked.map(() => [ID]),
    ],
    config: () => ({
      schema,
      policy,
      keys: requests.map((request, at) => ({
        request,
        answers: answersIn(answers[at], run.streamOf(asked[at]), spool && run.streamOf(spool)),
      })),
    }),
  });
};
