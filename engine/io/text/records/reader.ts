// Reads files whose records may be of several types. A format only finds the records, and cuts those of a type into columns.
import { allColumns, type Schema } from '../../../../config/schema.ts';
import {
  ALL_ROWS,
  type Batch,
  type Column,
  newColumn,
  newPlaces,
  newRowList,
  NULLS,
} from '../../../../partitions/batch/batch.ts';
import { endAt, setText, startAt } from '../../../../partitions/batch/cells.ts';
import { Arena } from '../../../../partitions/kernels/arena.ts';
import { type Address, allocateBytes, f64, i32 } from '../../../../partitions/kernels/heap.ts';
import { kernels } from '../../../../partitions/kernels/kernels.ts';
import { BATCH_ROWS } from '../../../../partitions/kernels/layout.ts';
import { BadValue } from '../../../../partitions/values/bad-value.ts';
import type { Instance, Output, Task } from '../../../contract/operator.ts';
import { condition, newFrame } from '../../../expression/derivation.ts';
import { columnsOf, type Expression } from '../../../expression/expression.ts';
import { space } from '../../../expression/text-space.ts';
import { columnSet } from '../../../logical/columns.ts';
import type { RejectPolicy } from '../../../logical/rules.ts';
import {
  type BadRecord,
  BadRecords,
  badRecordAt,
  OF_NO_TYPE,
  RecordOutputs,
} from '../../files/bad-records.ts';
import { Carrier } from './carrier.ts';
import type { CutRecords, FoundRecords, RecordFormat } from './format.ts';

export interface RecordType<Form> {
  name: string;
  /** Its own columns. Those that it carries follow them. */
  schema: Schema;
  /** Without one, its one column is the record's text. */
  form?: Form;
  /** A character for each byte. */
  starts?: string;
  where?: Expression;
  carried: { type: number; column: number }[];
}

export interface RecordsConfig<Form> {
  types: RecordType<Form>[];
  policy: RejectPolicy;
}

/** A source's outputs: the first type's rows, the reject link, and what is salvaged of that type; then two for each other. */
export const outputsOfType = (type: number): [rows: number, salvaged: number] =>
  type === 0 ? [0, 2] : [2 * type + 1, 2 * type + 2];

/** Where a table gives rows, each type has one more output after all those. */
export const droppedOutputOf = (type: number, types: number): number => 2 * types + 1 + type;

/** Lists at `chosen` those of the listed records that pass, and returns how many. */
type Test = (found: FoundRecords, records: Address, count: number, chosen: Address) => number;

function startTest(starts: string): Test {
  const wanted = allocateBytes(Buffer.from(starts, 'latin1'));
  return ({ spans }, records, count, chosen) => {
    let passed = 0;
    for (let at = 0; at < count; at++) {
      const record = i32[(records >> 2) + at];
      const start = startAt(spans, record);
      if (endAt(spans, record) - start >= starts.length && kernels.equalBytes(start, wanted, starts.length))
        i32[(chosen >> 2) + passed++] = record;
    }
    return passed;
  };
}

/** A record for which the condition cannot be worked out does not pass. */
function whereTest(task: Task, schema: Schema, where: Expression, cut: CutRecords): Test {
  const [choose, frame, arena, rows] = [
    condition(task, schema, where),
    newFrame(task),
    new Arena(),
    newRowList(),
  ];
  const ignore = (): void => undefined;
  return (found, records, count, chosen) => {
    let passed = 0;
    cut(found, records, count, ignore, (batch) => {
      (space.arena = arena).reset();
      passed = choose(batch, ALL_ROWS, count, rows, frame, ignore);
    });
    for (let at = 0; at < passed; at++) i32[(chosen >> 2) + at] = i32[(records >> 2) + i32[(rows >> 2) + at]];
    return passed;
  };
}

function textCutter(isWanted: boolean): CutRecords {
  const [column, places, arena] = [newColumn(), newPlaces(), new Arena()];
  return (found, records, count, _refuse, take) => {
    arena.reset();
    for (let row = 0; isWanted && row < count; row++)
      setText(column, row, found.textOf(i32[(records >> 2) + row]), arena);
    kernels.gatherPlaces(found.places, records, count, places);
    take({ count, columns: [column], places }, records);
  };
}

/** Takes some records out of a list. Both are in order. */
function without(records: Address, count: number, gone: Address, goneCount: number, out: Address): number {
  let [kept, next] = [0, 0];
  for (let at = 0; at < count; at++) {
    const record = i32[(records >> 2) + at];
    if (next < goneCount && i32[(gone >> 2) + next] === record) next++;
    else i32[(out >> 2) + kept++] = record;
  }
  return kept;
}

class TypeReader<Form> {
  /** Its records among the latest. */
  records = ALL_ROWS;
  count = 0;
  readonly #tests: Test[];
  readonly #chosen = newRowList();
  readonly #cut: CutRecords;
  readonly #outputs: RecordOutputs;
  readonly #carried: ReturnType<Carrier['reader']>[];

  constructor(
    type: RecordType<Form>,
    task: Task,
    format: RecordFormat<Form, never>,
    outputs: RecordOutputs,
    carriers: Carrier[],
  ) {
    const { schema, form, starts, where, carried } = type;
    const wanted = outputs.wanted.filter((index) => index < schema.length);
    this.#cut = form ? format.cutter(form, wanted, true) : textCutter(wanted.length > 0);
    const cutForWhere = (): CutRecords =>
      form ? format.cutter(form, columnsOf(where!), false) : textCutter(true);
    this.#tests = [
      ...(starts ? [startTest(starts)] : []),
      ...(where ? [whereTest(task, schema, where, cutForWhere())] : []),
    ];
    this.#outputs = outputs;
    this.#carried = carried.map(({ type: from, column }) => carriers[from].reader(column));
  }

  choose(found: FoundRecords, records: Address, count: number): void {
    for (const test of this.#tests) {
      count = count > 0 ? test(found, records, count, this.#chosen) : 0;
      records = this.#chosen;
    }
    if (records !== ALL_ROWS && records !== this.#chosen) kernels.copyBytes(this.#chosen, records, 4 * count);
    [this.records, this.count] = [records === ALL_ROWS ? records : this.#chosen, count];
  }

  send(found: FoundRecords): void {
    if (this.count === 0) return;
    const outputs = this.#outputs;
    const refuse = outputs.refuse.bind(outputs);
    this.#cut(found, this.records, this.count, refuse, (batch, records, dropped = []) => {
      for (const row of dropped) outputs.drop(row);
      const added = this.#carried.map((read) => read(records, batch.count, refuse));
      const own = outputs.hasRefusals ? i32.slice(records >> 2, (records >> 2) + batch.count) : [];
      const whole = { ...batch, columns: [...batch.columns, ...added] };
      outputs.push(
        whole,
        found.source,
        (row) => found.lineOf(own[row]),
        (row) => found.textOf(own[row]),
      );
    });
  }
}

export class RecordsReader<Form, Split> implements Instance<Split, void> {
  readonly #task: Task;
  readonly #format: RecordFormat<Form, Split>;
  readonly #readers: TypeReader<Form>[];
  readonly #carriers: Carrier[] = [];
  readonly #salvaged: { output: Output; columns: Column[] }[];
  readonly #badRecords: BadRecords;
  readonly #ofNoType: BadValue;
  readonly #left = newRowList();
  readonly #places = newPlaces();
  /** The types are read in turn, so their bad records wait here to be put in order. */
  #bad: BadRecord[] = [];

  constructor(
    { types, policy }: RecordsConfig<Form>,
    task: Task,
    outputs: Output[],
    format: RecordFormat<Form, Split>,
  ) {
    this.#task = task;
    this.#format = format;
    this.#badRecords = new BadRecords(policy, task, outputs[1]);
    this.#ofNoType = new BadValue(
      `the record is of none of the types ${types.map(({ name }) => name).join(', ')}`,
    );
    const carried = types.flatMap((type) => type.carried);
    for (const from of new Set(carried.map(({ type }) => type))) {
      const { name, schema, form } = types[from];
      const columns = columnSet(carried.flatMap(({ type, column }) => (type === from ? column : [])));
      this.#carriers[from] = new Carrier(
        name,
        { schema, columns },
        form ? format.cutter(form, columns, true) : textCutter(true),
      );
    }
    const waiting = { push: (_: string, records: BadRecord[]) => this.#bad.push(...records) };
    const doubts = newColumn();
    f64.fill(OF_NO_TYPE, doubts >> 3, (doubts >> 3) + BATCH_ROWS);
    const own = types.map((_, at) => outputsOfType(at).map((index) => outputs[index]));
    this.#readers = types.map(
      (type, at) =>
        new TypeReader(
          type,
          task,
          format,
          new RecordOutputs(
            policy,
            task,
            [own[at][0], outputs[1], own[at][1], outputs[droppedOutputOf(at, types.length)]],
            waiting,
          ),
          this.#carriers,
        ),
    );
    this.#salvaged = types.map(({ schema, carried: added }, at) => ({
      output: own[at][1],
      columns: [...[...allColumns(schema), ...added].map(() => NULLS), doubts],
    }));
  }

  read(split: Split): void {
    this.#carriers.forEach((carrier) => carrier.forget());
    for (const found of this.#format.find(split)) {
      this.#task.checkStop();
      let [left, count] = [ALL_ROWS, found.count];
      for (const reader of this.#readers) {
        reader.choose(found, left, count);
        count = reader.count === count ? 0 : without(left, count, reader.records, reader.count, this.#left);
        left = this.#left;
      }
      this.#carriers.forEach((carrier, from) =>
        carrier.note(found, this.#readers[from].records, this.#readers[from].count),
      );
      for (const reader of this.#readers) reader.send(found);
      if (count > 0) this.#refuseUntyped(found, count);
      const bad = this.#bad.splice(0).sort((a, b) => a.ordinal - b.ordinal);
      for (let first = 0; first < bad.length; first += BATCH_ROWS)
        this.#badRecords.push(found.source, bad.slice(first, first + BATCH_ROWS));
    }
  }

  /** Each may be a broken row of any type. */
  #refuseUntyped(found: FoundRecords, count: number): void {
    for (const record of i32.subarray(this.#left >> 2, (this.#left >> 2) + count))
      this.#bad.push(badRecordAt(found.places, record, '', this.#ofNoType, found.lineOf, found.textOf));
    kernels.gatherPlaces(found.places, this.#left, count, this.#places);
    for (const { output, columns } of this.#salvaged)
      output.push({ count, columns, places: this.#places } satisfies Batch);
  }
}
