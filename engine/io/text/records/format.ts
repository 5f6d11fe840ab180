// What the reader of several types of record asks of a format.
import type { Batch, Column } from '../../../../partitions/batch/batch.ts';
import type { Address } from '../../../../partitions/kernels/heap.ts';
import type { BadValue } from '../../../../partitions/values/bad-value.ts';

/** Up to a batch of records, numbered from 0. */
export interface FoundRecords {
  count: number;
  /** Each one's bytes. */
  spans: Column;
  places: Address;
  source: string;
  lineOf: (record: number) => number;
  textOf: (record: number) => string;
}

/** `isDoubtful` says that none of the row's cells can be trusted. */
export type RefuseCell = (row: number, column: string, bad: BadValue, isDoubtful?: boolean) => void;

/**
 * Gives the rows of the listed records, in one batch or more, each with the list of its rows' records. `dropped`
 * rows stand for tables with no occurrence.
 */
export type CutRecords = (
  found: FoundRecords,
  records: Address,
  count: number,
  refuse: RefuseCell,
  take: (batch: Batch, records: Address, dropped?: number[]) => void,
) => void;

export interface RecordFormat<Form, Split> {
  find(split: Split): Iterable<FoundRecords>;
  /** Unless `isChecked`, it gives a row for each record, with those of the wanted cells that can be read. */
  cutter(form: Form, wanted: number[], isChecked: boolean): CutRecords;
}
