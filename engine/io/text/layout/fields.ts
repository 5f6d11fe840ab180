// Cuts laid-out records into columns of values.
import {
  BRANCH,
  branchOf,
  type Column,
  newColumn,
  newPlaces,
  newRowList,
  NULLS,
  placeAt,
} from '../../../../partitions/batch/batch.ts';
import { endAt, setNull, setSpan, startAt } from '../../../../partitions/batch/cells.ts';
import { Arena } from '../../../../partitions/kernels/arena.ts';
import { type Address, f64, i32, u8 } from '../../../../partitions/kernels/heap.ts';
import { kernels } from '../../../../partitions/kernels/kernels.ts';
import { BadValue } from '../../../../partitions/values/bad-value.ts';
import type { CutRecords, FoundRecords, RefuseCell } from '../records/format.ts';
import { unpadded } from './field-bytes.ts';
import { fieldDecoder, type FieldDecoder, mayBeBad } from './field-decoder.ts';
import { fieldsOfColumns, type Layout, positionsOf } from './layout.ts';
import { RecordCutter, TOO_SHORT } from './record-cutter.ts';
import { type Fault, hasTables, Walker } from './walker.ts';

type Take = Parameters<CutRecords>[4];

const otherSize = (bytes: number, expected: string): Fault => ({
  column: '',
  bad: new BadValue(`the record has ${bytes} bytes, and its fields take ${expected}`, TOO_SHORT.hint),
});

export class FieldsCutter {
  readonly #layout: Layout;
  readonly #batchRows: number;
  readonly #isChecked: boolean;
  /** By field. Those that are not read are NULLS. */
  readonly #columns: Column[];
  readonly #given: Column[];
  readonly #decoders = new Map<number, FieldDecoder>();
  readonly #whole: Column;
  /** For copies of records, and for what a batch makes of their fields. */
  readonly #arena = new Arena();
  readonly #values = new Arena();
  readonly #positions?: number[];
  readonly #cutter?: RecordCutter;
  readonly #walker?: Walker;
  /** For each part: each row's address, and how many of its bytes a record must have. */
  readonly #addresses: Address[];
  readonly #needed: number[];
  readonly #records = newRowList();
  readonly #branches: number[] = [];
  readonly #dropped: number[] = [];
  readonly #places = newPlaces();

  constructor(layout: Layout, wanted: number[], isChecked: boolean, batchRows: number) {
    const [{ fields, shape, intact }, own] = [layout, fieldsOfColumns(layout)];
    this.#layout = layout;
    this.#batchRows = batchRows;
    this.#isChecked = isChecked;
    own.forEach((field, column) => {
      if (wanted.includes(column) || (isChecked && mayBeBad(fields[field])))
        this.#decoders.set(field, fieldDecoder(fields[field]));
    });
    const positions = (this.#positions = positionsOf(layout));
    this.#columns = fields.map((_, field) => (this.#decoders.has(field) || !positions ? newColumn() : NULLS));
    this.#whole = intact ? newColumn() : NULLS;
    this.#given = [
      ...own.map((field, column) => (wanted.includes(column) ? this.#columns[field] : NULLS)),
      ...(intact ? [this.#whole] : []),
    ];
    if (!positions) this.#cutter = new RecordCutter(fields, this.#columns, this.#arena);
    if (isChecked && hasTables(shape)) this.#walker = new Walker(layout);
    this.#addresses = Array.from({ length: this.#walker ? shape!.parts.length : 1 }, newRowList);
    this.#needed = this.#addresses.map(() => 0);
    fields.forEach(({ part = 0, width }, field) => {
      if (positions && (isChecked || this.#decoders.has(field)))
        this.#needed[part] = Math.max(this.#needed[part], positions[field] + width!);
    });
  }

  readonly cut: CutRecords = (found, records, count, refuse, take) => {
    const { spans } = found;
    this.#arena.reset();
    if (this.#walker) return this.#walk(found, records, count, refuse, take);
    const isSure = this.#positions && this.#layout.framing === 'fixed';
    if (isSure) kernels.startsOf(spans, records, count, this.#addresses[0]);
    for (let row = 0; row < count && (!isSure || this.#whole !== NULLS); row++) {
      const record = i32[(records >> 2) + row];
      const [start, end] = [startAt(spans, record), endAt(spans, record)];
      const fault = !isSure && (this.#cutter ? this.#cutOne(start, end, row) : this.#place(start, end, row));
      if (fault) refuse(row, fault.column, fault.bad);
      if (this.#whole !== NULLS) setSpan(this.#whole, row, start, end);
    }
    this.#send(found, records, count, refuse, take);
  };

  #cutOne(start: Address, end: Address, row: number): Fault | undefined {
    const [cutter, { fields }] = [this.#cutter!, this.#layout];
    const bad = cutter.cut(start, end, row);
    const fault = bad
      ? { column: fields[cutter.field].name, bad }
      : this.#sizeFault(end - start, cutter.end - start);
    for (const column of fault ? this.#columns.slice(this.#isChecked ? 0 : cutter.field) : [])
      setNull(column, row);
    return fault;
  }

  #place(start: Address, end: Address, row: number): Fault | undefined {
    const size = end - start;
    const whole = this.#padded(start, end, this.#needed[0]);
    const { shape } = this.#layout;
    const fault =
      whole === start
        ? (this.#lacking(0, size) ??
          this.#sizeFault(size, this.#needed[0]) ??
          (shape && this.#surplus(start, start + shape.parts[0].bytes, end)))
        : undefined;
    i32[(this.#addresses[0] >> 2) + row] = fault ? 0 : whole;
    return fault;
  }

  /** The lines of a copybook's file have often lost the spaces at their ends. Returns the record, or a copy that has them. */
  #padded(start: Address, end: Address, bytes: number): Address {
    const { shape, framing, space } = this.#layout;
    if (!shape || framing !== 'lines' || end - start >= bytes) return start;
    const copy = this.#arena.take(bytes);
    u8.copyWithin(copy, start, end).fill(space.charCodeAt(0), copy + end - start, copy + bytes);
    return copy;
  }

  /** For a part of which a record has so many bytes. */
  #lacking(part: number, bytes: number): Fault | undefined {
    if (this.#needed[part] === 0 || bytes >= this.#needed[part]) return undefined;
    const isCut = ({ part: own = 0, width }: Layout['fields'][number], at: number): boolean =>
      own === part && this.#positions![at] + width! > bytes;
    return { column: this.#layout.fields.find(isCut)!.name, bad: TOO_SHORT };
  }

  #sizeFault(size: number, taken: number): Fault | undefined {
    const { shape, length, intact } = this.#layout;
    if (!this.#isChecked) return undefined;
    if (shape) return size > (length ?? shape.bytes) ? otherSize(size, `at most ${shape.bytes}`) : undefined;
    const expected = length ?? (intact ? size : taken);
    return size === expected ? undefined : otherSize(size, String(expected));
  }

  /** What a record has beyond its fields shows that it has another layout, or a wrong count. */
  #surplus(start: Address, rest: Address, end: Address): Fault | undefined {
    if (!this.#isChecked || rest >= end) return undefined;
    const isBlank = [this.#layout.space, '\0'].some((filler) => unpadded(rest, end, filler) === rest);
    return isBlank ? undefined : otherSize(end - start, String(rest - start));
  }

  #walk(found: FoundRecords, records: Address, count: number, refuse: RefuseCell, take: Take): void {
    const [walker, parts, shape] = [this.#walker!, this.#addresses.length, this.#layout.shape!];
    const most = shape.bytes;
    // Programs leave old bytes in the unused end of a record. Only what follows a varying table could be misread for them.
    const mayHaveLeftovers =
      shape.counters.length > 0 ? shape.parts.at(-1)!.bytes === 0 : this.#layout.framing === 'fixed';
    let rows = 0;
    for (let at = 0; at < count; at++) {
      const record = i32[(records >> 2) + at];
      const [own, ownEnd] = [startAt(found.spans, record), endAt(found.spans, record)];
      const start = this.#padded(own, ownEnd, most);
      const end = start === own ? ownEnd : start + most;
      let fault = walker.walk(start, end) ?? this.#sizeFault(end - start, 0);
      if (!fault && !mayHaveLeftovers) fault = this.#surplus(start, walker.end, end);
      for (let index = 0; !fault && walker.end > end && index < parts * walker.rows; index++)
        if (walker.addresses[index] !== 0)
          fault = this.#lacking(index % parts, end - walker.addresses[index]);
      for (let nth = 0, empties = 0; nth < (fault ? 1 : walker.rows); nth++) {
        if (rows === this.#batchRows) {
          this.#send(found, this.#records, rows, refuse, take);
          rows = 0;
        }
        if (fault) refuse(rows, fault.column, fault.bad);
        else if (!shape.keepsEmpty && nth === walker.emptyRows[empties]) {
          this.#dropped.push(rows);
          empties++;
        }
        for (let part = 0; part < parts; part++)
          i32[(this.#addresses[part] >> 2) + rows] = fault ? 0 : walker.addresses[parts * nth + part];
        this.#branches[rows] = walker.rows > 1 ? branchOf(0, nth) : 0;
        i32[(this.#records >> 2) + rows++] = record;
      }
    }
    if (rows > 0) this.#send(found, this.#records, rows, refuse, take);
  }

  #send(found: FoundRecords, records: Address, count: number, refuse: RefuseCell, take: Take): void {
    const { fields } = this.#layout;
    this.#values.reset();
    this.#decoders.forEach((decode, index) => {
      const [{ name, part = 0, width }, column] = [fields[index], this.#columns[index]];
      if (this.#positions)
        kernels.spanPlaced(this.#addresses[part], count, this.#positions[index], width!, column);
      decode(column, count, this.#values, (row, bad) => {
        const isAbsent = this.#walker && i32[(this.#addresses[part] >> 2) + row] === 0;
        if (!isAbsent) refuse(row, name, bad);
      });
    });
    kernels.gatherPlaces(found.places, records, count, this.#places);
    for (let row = 0; this.#walker && row < count; row++)
      f64[placeAt(this.#places, row) + BRANCH] = this.#branches[row];
    take({ count, columns: this.#given, places: this.#places }, records, this.#dropped.splice(0));
  }
}
