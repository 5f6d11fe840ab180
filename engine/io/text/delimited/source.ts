import {
  type Batch,
  type Column,
  Gatherer,
  newColumn,
  newRowList,
  setPlace,
} from '../../../../partitions/batch/batch.ts';
import { setFlags } from '../../../../partitions/batch/cells.ts';
import type { OpenFile } from '../../../../partitions/disk/disk.ts';
import { openFile, withFile } from '../../../../partitions/disk/files.ts';
import { i32, inScope, lendScope, type Scope } from '../../../../partitions/kernels/heap.ts';
import { kernels } from '../../../../partitions/kernels/kernels.ts';
import { NULL } from '../../../../partitions/kernels/layout.ts';
import { BadValue } from '../../../../partitions/values/bad-value.ts';
import { defineOperator, FilterNeeded, type Output, type Task } from '../../../contract/operator.ts';
import { BadRecords } from '../../files/bad-records.ts';
import { requireUnchanged } from '../../files/input-file.ts';
import { lineNumberAt } from '../../files/lines.ts';
import { pickedIn, type PickedRecords } from '../../files/picked-records.ts';
import { BlockReader, type DelimitedFile } from './blocks.ts';
import { terminatorOf } from './dialect.ts';
import { checkedColumns, FieldCutter, type TextSourceConfig } from './field-cutter.ts';
import { type Flaw, type RecordScanner, startOf, type Starts } from './scanner.ts';
import { isDelimitedAlike } from './segments.ts';
import type { TextRange } from './splits.ts';

type TextSplit = TextRange | PickedRecords<DelimitedFile>;

/** A record with a flaw, or with a bad value in one column. */
type Refusal = Omit<Flaw, 'kind'> & { kind?: Flaw['kind']; column?: string };

class TextReader {
  readonly #config: TextSourceConfig;
  readonly #task: Task;
  readonly #outputs: Output[];
  readonly #cutter: FieldCutter;
  readonly #gatherer = new Gatherer();
  readonly #badRecords: BadRecords;
  #splitsRead = 0;
  #salvager?: { cutter: FieldCutter; records: number; doubt: Column };

  constructor(config: TextSourceConfig, task: Task, outputs: Output[]) {
    this.#config = config;
    this.#task = task;
    this.#outputs = outputs;
    this.#cutter = new FieldCutter(config, outputs[0].projection, checkedColumns(config));
    this.#badRecords = new BadRecords(config.policy, task, outputs[1]);
  }

  read(split: TextSplit): void {
    lendScope((scope) => withFile(openFile(split.file.path), (open) => this.#readSplit(open, split, scope)));
    this.#splitsRead++;
  }

  end(): number {
    return this.#splitsRead;
  }

  #readSplit(open: OpenFile, split: TextSplit, scope: Scope): void {
    const { file } = split;
    const reader = inScope(
      scope,
      () => new BlockReader(file, this.#task.asInput(requireUnchanged(open, file)), this.#checksQuotes(file)),
    );
    const { scanner } = reader;
    if ('page' in split) {
      const picked = inScope(scope, () => pickedIn(this.#task, split));
      for (const starts of reader.picked(picked)) this.#block(scanner, file, starts);
    } else {
      for (const position of reader.range(split.start, split.end)) {
        this.#task.count('passedOver', scanner.blankCount);
        this.#block(scanner, file, scanner.startsFrom(position));
      }
    }
  }

  #checksQuotes({ dialect }: DelimitedFile): boolean {
    return (this.#config.segments ?? []).some(({ spelling }) => isDelimitedAlike(dialect, spelling));
  }

  #block(scanner: RecordScanner, file: DelimitedFile, starts: Starts): void {
    const { batchRows } = this.#task;
    this.#task.checkStop();
    const flaws: Refusal[] = [...scanner.flaws];
    for (let first = 0; first < scanner.goodCount; first += batchRows) {
      const [records, count] = [scanner.good + 4 * first, Math.min(batchRows, scanner.goodCount - first)];
      const refused = new Map<number, Refusal>();
      const batch = this.#cutter.cut(scanner, file, records, count, (column) => (row, bad) => {
        if (this.#config.isOnTrial) throw new FilterNeeded();
        const { name } = this.#config.schema[column];
        const isName = bad.reason.toLowerCase().startsWith(`"${name.toLowerCase()}"`);
        const explained = isName
          ? new BadValue(bad.reason, 'If this line is a header, set header: true')
          : bad;
        if (!refused.has(row))
          refused.set(row, { record: i32[(records >> 2) + row], column: name, bad: explained });
      });
      const [ordinal, origin] = [file.ordinalBase + starts.base, file.originBase + starts.base];
      kernels.placeRecords(records, count, starts.list, ordinal, origin, batch.places);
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
      const records = some.map(({ record, column = '', bad }) => ({
        ordinal: file.ordinalBase + startOf(starts, record),
        origin: file.originBase + startOf(starts, record),
        column,
        bad,
        line: () => lineNumberAt(task, file.path, startOf(starts, record), terminatorOf(file.dialect)),
        text: () => scanner.textOf(record),
      }));
      this.#badRecords.push(file.shownName, records);
      // A header is no row, so no key is lost with it.
      const isRow = (_: unknown, index: number): boolean => some[index].kind !== 'header';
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
    const wanted = this.#outputs[2].projection.filter((column) => column < width);
    const { cutter, records, doubt } = (this.#salvager ??= {
      cutter: new FieldCutter({ ...this.#config, segments: [] }, wanted),
      records: newRowList(),
      doubt: newColumn(),
    });
    const lastField = Math.max(...wanted.map((column) => file.fields[column]));
    i32.set(
      refusals.map(({ record }) => record),
      records >> 2,
    );
    const batch = cutter.cut(scanner, file, records, refusals.length);
    refusals.forEach(({ record, kind }, row) => {
      // The leading fields of a record are right however many follow them.
      const isSure =
        !kind ||
        (kind === 'count' && lastField === wanted.length - 1 && scanner.piecesIn(record) > wanted.length);
      setFlags(doubt, row, isSure ? NULL : 0);
    });
    return { ...batch, columns: [...batch.columns, doubt] };
  }
}

/** Its outputs are the rows, the reject link, and what can be salvaged of the rejected records. */
export const textSource = defineOperator<TextSourceConfig, TextSplit, number>(
  'read text',
  (config, task, outputs) => new TextReader(config, task, outputs),
);
