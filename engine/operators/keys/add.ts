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
import { Arena } from '../../../partitions/kernels/arena.ts';
import { f64 } from '../../../partitions/kernels/heap.ts';
import { Region } from '../../../partitions/kernels/region.ts';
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

/** In place of an id: a row that has no natural key, a key that the domain lacks, and an id that is kept apart. */
const [NO_KEY, UNKNOWN, WIDE_ID] = [-1, 0, -2];

/** The ids of one key for the rows of one split. */
class Ids {
  readonly column: Column = newColumn();
  readonly #request: KeyRequest;
  readonly #read: ReturnType<typeof answerReader>;
  readonly #ids = new Region();
  readonly #wide = new Map<number, bigint>();
  readonly #arena = new Arena();
  #count = 0;

  constructor(task: Task, { request, answers }: AnsweredKey) {
    this.#request = request;
    this.#read = answerReader(task, answers);
  }

  load(split: number): void {
    this.#count = 0;
    this.#wide.clear();
    this.#read(split, ({ columns, places, count }) => {
      for (let index = 0; index < count; index++) {
        const row = f64[placeAt(places, index) + ORDINAL];
        if (row >= this.#count) this.#growTo(row + 1 + (row >> 3));
        const id = numberAt(columns[ID], index);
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
    const { name, domain, missing } = this.#request;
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
export const addKeysStep: StepFor<NodeKinds['assignKeys'] & { asked: Edge[] }> = (
  { requests, policy, asked, outputs: [{ sources }] },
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
        answers: answersIn(answers[at], run.streamOf(asked[at])),
      })),
    }),
  });
};
