import type { Schema } from '../../../config/schema.ts';
import {
  type Batch,
  type Column,
  Gatherer,
  newBatch,
  newColumn,
  newRowList,
  setPlace,
} from '../../../partitions/batch/batch.ts';
import { setFlags } from '../../../partitions/batch/cells.ts';
import { type ColumnParser, columnParser, type Refuse } from '../../../partitions/batch/column-text.ts';
import { openFile, withFile } from '../../../partitions/disk/files.ts';
import { Arena } from '../../../partitions/kernels/arena.ts';
import { i32, inScope, lendScope, type Scope } from '../../../partitions/kernels/heap.ts';
import { kernels } from '../../../partitions/kernels/kernels.ts';
import { NULL } from '../../../partitions/kernels/layout.ts';
import { BadValue } from '../../../partitions/values/bad-value.ts';
import { definePart, type Output, type Task } from '../../contract/part.ts';
import type { RejectPolicy } from '../../flow/rejects.ts';
import { BlockReader, type DelimitedFile } from '../../formats/delimited/blocks.ts';
import { terminatorOf } from '../../formats/delimited/dialect.ts';
import { type Flaw, type RecordScanner, startOf, type Starts } from '../../formats/delimited/scanner.ts';
import { requireUnchanged } from '../../formats/input-file.ts';
import { LineCounter } from '../../formats/lines.ts';
import type { FieldFormat } from '../../formats/text-format.ts';
import { BadRecords } from './bad-records.ts';
import type { TextRange } from './text-files.ts';
import { type PickedRecords, pickedSpans } from './text-digests.ts';

export interface TextSourceConfig {
  schema: Schema;
  formats: FieldFormat[];
  policy: RejectPolicy;
}

interface Refusal {
  record: number;
  column: string;
  bad: BadValue;
  flaw?: Flaw['kind'];
}

/** Turns some fields of scanned records into columns of values. */
export class FieldCutter {
  readonly #batch: Batch;
  readonly #columns: number[];
  readonly #parsers: ColumnParser[];
  readonly #arena = new Arena();

  constructor({ schema, formats }: TextSourceConfig, columns: number[]) {
    this.#batch = newBatch(schema.length, columns);
    this.#columns = columns;
    this.#parsers = columns.map((column) => columnParser(schema[column], formats[column]));
  }

  cut(
    scanner: RecordScanner,
    file: DelimitedFile,
    records: number,
    count: number,
    refuse: (column: number) => Refuse,
  ): Batch {
    this.#arena.reset();
    this.#columns.forEach((index, at) => {
      const column = this.#batch.columns[index];
      const longest = scanner.cut(records, count, file.fields[index], column);
      this.#parsers[at](column, count, longest, this.#arena, refuse(index));
    });
    return { ...this.#batch, count };
  }
}

/** Whether a column's text can make its row bad, so that it must be read even where nothing wants it. */
function isChecked({ type, nullable }: Schema[number], { nulls }: FieldFormat): boolean {
  return type.kind !== 'text' || type.length !== undefined || (!nullable && nulls !== undefined);
}

class TextReader {
  readonly #config: TextSourceConfig;
  readonly #task: Task;
  readonly #outputs: Output[];
  readonly #cutter: FieldCutter;
  readonly #gatherer = new Gatherer();
  readonly #badRecords: BadRecords;
  #salvager?: { cutter: FieldCutter; records: number; doubt: Column };

  constructor(config: TextSourceConfig, task: Task, outputs: Output[]) {
    const { schema, formats, policy } = config;
    const wanted = new Set(outputs[0].wanted);
    this.#config = config;
    this.#task = task;
    this.#outputs = outputs;
    this.#cutter = new FieldCutter(
      config,
      [...schema.keys()].filter((index) => wanted.has(index) || isChecked(schema[index], formats[index])),
    );
    this.#badRecords = new BadRecords(policy, task, outputs[1]);
  }

  read(split: TextRange | PickedRecords): void {
    const { file } = split;
    lendScope((scope) =>
      withFile(openFile(file.path), (open) => {
        const reader = inScope(
          scope,
          () => new BlockReader(file, this.#task.asInput(requireUnchanged(open, file))),
        );
        this.#readSplit(reader, split, scope);
      }),
    );
  }

  #readSplit(reader: BlockReader, split: TextRange | PickedRecords, scope: Scope): void {
    const { file } = split;
    const { scanner } = reader;
    if ('page' in split) {
      const spans = inScope(scope, () => pickedSpans(this.#task, split));
      for (const starts of reader.picked(split.base, ...spans)) this.#block(scanner, file, starts);
    } else {
      for (const position of reader.range(split.start, split.end)) {
        this.#task.count('passedOver', scanner.blankCount);
        this.#block(scanner, file, scanner.startsFrom(position));
      }
    }
  }

  #block(scanner: RecordScanner, file: DelimitedFile, starts: Starts): void {
    const { batchRows } = this.#task;
    this.#task.checkStop();
    const flaws = scanner.flaws.map(({ record, bad, kind }): Refusal => ({
      record,
      bad,
      column: '',
      flaw: kind,
    }));
    for (let first = 0; first < scanner.goodCount; first += batchRows) {
      const [records, count] = [scanner.good + 4 * first, Math.min(batchRows, scanner.goodCount - first)];
      const refused = new Map<number, Refusal>();
      const batch = this.#cutter.cut(scanner, file, records, count, (column) => (row, bad) => {
        const { name } = this.#config.schema[column];
        const isName = bad.reason.toLowerCase().startsWith(`"${name.toLowerCase()}"`);
        const explained = isName
          ? new BadValue(bad.reason, 'If this line is a header, set header: true')
          : bad;
        if (!refused.has(row))
          refused.set(row, { record: i32[(records >> 2) + row], column: name, bad: explained });
      });
      const { list, base } = starts;
      kernels.placeRecords(
        records,
        count,
        list,
        file.ordinalBase + base,
        file.originBase + base,
        batch.places,
      );
      const later = flaws.findIndex(({ record }) => record > i32[(records >> 2) + count - 1]);
      this.#refuse(scanner, file, starts, [
        ...flaws.splice(0, later < 0 ? flaws.length : later),
        ...refused.values(),
      ]);
      this.#outputs[0].push(
        refused.size === 0 ? batch : this.#gatherer.filter(batch, (row) => !refused.has(row)),
      );
    }
    this.#refuse(scanner, file, starts, flaws);
  }

  #refuse(scanner: RecordScanner, file: DelimitedFile, starts: Starts, refusals: Refusal[]): void {
    const task = this.#task;
    refusals.sort((a, b) => a.record - b.record);
    while (refusals.length > 0) {
      const some = refusals.splice(0, task.batchRows);
      const lines = task.lasting(`lines of ${file.path}`, () => new LineCounter(terminatorOf(file.dialect)));
      const records = some.map(({ record, column, bad }) => ({
        ordinal: file.ordinalBase + startOf(starts, record),
        origin: file.originBase + startOf(starts, record),
        column,
        bad,
        line: () => lines.lineAt(task.open(file.path), startOf(starts, record)),
        text: () => scanner.textOf(record),
      }));
      this.#badRecords.push(file.shownName, records);
      // A header is no row, so no key is lost with it.
      const isRow = (_: unknown, index: number): boolean => some[index].flaw !== 'header';
      if (!this.#outputs[2].isRead || !some.some(isRow)) continue;
      const salvaged = this.#salvage(scanner, file, some.filter(isRow));
      records
        .filter(isRow)
        .forEach(({ ordinal, origin }, row) => setPlace(salvaged.places, row, ordinal, 0, origin));
      this.#outputs[2].push(salvaged);
    }
  }

  /** What can be read of bad records: each cell that is there and is a value. The last column tells of doubt. */
  #salvage(scanner: RecordScanner, file: DelimitedFile, refusals: Refusal[]): Batch {
    const width = this.#config.schema.length;
    const wanted = this.#outputs[2].wanted.filter((column) => column < width);
    const { cutter, records, doubt } = (this.#salvager ??= {
      cutter: new FieldCutter(this.#config, wanted),
      records: newRowList(),
      doubt: newColumn(),
    });
    const lastField = Math.max(...wanted.map((column) => file.fields[column]));
    i32.set(
      refusals.map(({ record }) => record),
      records >> 2,
    );
    const batch = cutter.cut(scanner, file, records, refusals.length, () => () => undefined);
    refusals.forEach(({ record, flaw }, row) => {
      // The leading fields of a record are right however many follow them.
      const isSure =
        !flaw ||
        (flaw === 'count' && lastField === wanted.length - 1 && scanner.piecesIn(record) > wanted.length);
      setFlags(doubt, row, isSure ? NULL : 0);
    });
    return { ...batch, columns: [...batch.columns, doubt] };
  }
}

/** Its outputs are the rows, the reject link, and what can be salvaged of the rejected records. */
export const textSource = definePart<TextSourceConfig, TextRange | PickedRecords>(
  'read text',
  (config, task, outputs) => {
    const reader = new TextReader(config, task, outputs);
    return { read: (split) => reader.read(split) };
  },
);
