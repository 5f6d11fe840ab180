// Reads a delimited file whose records are of several types.
import { newColumn, newPlaces, newRowList } from '../../../../partitions/batch/batch.ts';
import { endAt, startAt } from '../../../../partitions/batch/cells.ts';
import { i32, inScope, releaseScope, type Scope } from '../../../../partitions/kernels/heap.ts';
import { kernels } from '../../../../partitions/kernels/kernels.ts';
import { defineOperator, type Task } from '../../../contract/operator.ts';
import { openInput } from '../../files/input-file.ts';
import { lineNumberAt } from '../../files/lines.ts';
import type { CutRecords, FoundRecords, RecordFormat } from '../records/format.ts';
import { type RecordsConfig, RecordsReader } from '../records/reader.ts';
import { BlockReader } from './blocks.ts';
import { type Dialect, dialectInHeap, piecesOf, terminatorOf } from './dialect.ts';
import { misshapen } from './faults.ts';
import { checkedColumns, FieldCutter, type TextSourceConfig } from './field-cutter.ts';
import { type RecordScanner, startOf } from './scanner.ts';
import type { TextRange } from './splits.ts';

export interface DelimitedForm extends TextSourceConfig {
  dialect: Dialect;
  /** The field that holds each column. */
  fields: number[];
  fieldCount: number;
}

class MixedRecords implements RecordFormat<DelimitedForm, TextRange> {
  readonly #task: Task;
  readonly #spans = newColumn();
  readonly #places = newPlaces();
  /** The scanner's number for each of the latest records. */
  readonly #numbers = newRowList();
  #scanner!: RecordScanner;

  constructor(task: Task) {
    this.#task = task;
  }

  *find({ file, start, end }: TextRange): Generator<FoundRecords> {
    const [task, numbers, spans, places, scope] = [
      this.#task,
      this.#numbers,
      this.#spans,
      this.#places,
      new Set() as Scope,
    ];
    const open = openInput(task, file);
    const reader = inScope(scope, () => new BlockReader(file, open));
    const scanner = (this.#scanner = reader.scanner);
    const numberOf = (record: number): number => i32[(numbers >> 2) + record];
    try {
      for (const position of reader.range(start, end)) {
        const starts = scanner.startsFrom(position);
        for (let next = 0; next < scanner.records;) {
          let count = 0;
          for (; next < scanner.records && count < task.batchRows; next++) {
            if (scanner.spanOf(next, spans, count)) i32[(numbers >> 2) + count++] = next;
            else task.count('passedOver', 1);
          }
          kernels.placeRecords(
            numbers,
            count,
            starts.list,
            file.ordinalBase + starts.base,
            file.originBase + starts.base,
            places,
          );
          yield {
            count,
            spans,
            places,
            source: file.shownName,
            lineOf: (record) =>
              lineNumberAt(task, file.path, startOf(starts, numberOf(record)), terminatorOf(file.dialect)),
            textOf: (record) => scanner.textOf(numberOf(record)),
          };
        }
      }
    } finally {
      releaseScope(scope);
    }
  }

  cutter(form: DelimitedForm, wanted: number[], isChecked: boolean): CutRecords {
    const { schema, dialect, fieldCount } = form;
    const cutter = new FieldCutter(form, wanted, isChecked ? checkedColumns(form) : []);
    const [address, pieces] = [dialectInHeap(dialect, fieldCount), piecesOf(dialect, fieldCount)];
    const [numbers, last] = [newRowList(), newColumn()];
    return (found, records, count, refuse, take) => {
      const scanner = this.#scanner;
      const cut: RecordScanner['cut'] = (...args) => scanner.cutAs(address, ...args);
      for (let row = 0; row < count; row++)
        i32[(numbers >> 2) + row] = i32[(this.#numbers >> 2) + i32[(records >> 2) + row]];
      const flaws = new Map(scanner.flaws.map(({ record, bad }) => [record, bad]));
      if (pieces > fieldCount) cut(numbers, count, fieldCount, last);
      for (let row = 0; isChecked && row < count; row++) {
        const record = i32[(numbers >> 2) + row];
        const has = scanner.piecesIn(record);
        const isShapely = has === pieces && startAt(last, row) === endAt(last, row);
        const flaw = flaws.size > 0 ? flaws.get(record) : undefined;
        if (flaw || !isShapely)
          refuse(
            row,
            '',
            flaw ?? misshapen(scanner.textOf(record), has - pieces + fieldCount, fieldCount, dialect, false),
            true,
          );
      }
      const batch = cutter.cutFields(
        { cut },
        form,
        numbers,
        count,
        (column) => (row, bad) => refuse(row, schema[column].name, bad),
      );
      kernels.gatherPlaces(found.places, records, count, batch.places);
      take(batch, records);
    };
  }
}

export const mixedSource = defineOperator<RecordsConfig<DelimitedForm>, TextRange>(
  'read text of several types',
  (config, task, outputs) => new RecordsReader(config, task, outputs, new MixedRecords(task)),
);
