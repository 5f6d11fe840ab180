import { isUtf8 } from 'node:buffer';
import { type Column, newColumn } from '../../../../partitions/batch/batch.ts';
import { endAt, setSpan, startAt } from '../../../../partitions/batch/cells.ts';
import {
  allocate,
  currentScope,
  heapBuffer,
  i32,
  inScope,
  textAt,
  u8,
} from '../../../../partitions/kernels/heap.ts';
import { kernels } from '../../../../partitions/kernels/kernels.ts';
import {
  RESULT_COUNT,
  RESULT_SEEN,
  SEEN_ESCAPES,
  SEEN_LOOSE_QUOTES,
  SEEN_NON_ASCII,
  SEEN_QUOTES,
} from '../../../../partitions/kernels/layout.ts';
import { Region } from '../../../../partitions/kernels/region.ts';
import type { BadValue } from '../../../../partitions/values/bad-value.ts';
import { Recoder, UTF8 } from '../../files/encoding.ts';
import { CR, type Dialect, dialectInHeap, piecesOf, terminatorOf } from './dialect.ts';
import { brokenQuote, misshapen, notEncoded, REPEATED_HEADER } from './faults.ts';
import { NameTable } from './name-table.ts';

/** The words of assembly/dialect.ts's RecordIndex. */
const [FIELD_ENDS, FIRST_FIELDS, STARTS, FAULTS, GOOD, ODD, MIRROR_OFFSET] = Array(7).keys();
const LISTS = 6;

/** A spreadsheet's whole width. Taking millions of delimiters out of a line would fill Node's heap. */
export const BLANK_FIELDS_MAX = 16_384;

/** A record that cannot be split into the right fields, or is no row. */
export interface Flaw {
  record: number;
  bad: BadValue;
  kind: 'count' | 'quote' | 'encoding' | 'header';
}

/** A record starts at `base` plus its word in the list. */
export interface Starts {
  list: number;
  base: number;
}

export const startOf = ({ list, base }: Starts, record: number): number => base + i32[(list >> 2) + record];

/** Finds and checks the records of a block of text. What it found is valid until the next block. */
export class RecordScanner {
  /** Whole records in the block, those of them with nothing wrong, and those that are blank. */
  records = 0;
  goodCount = 0;
  blankCount = 0;
  flaws: Flaw[] = [];
  readonly dialect: Dialect;
  readonly dialectAddress: number;
  readonly index = allocate(4 * (LISTS + 1));
  readonly #fields: number;
  readonly #emptyBytes: number;
  readonly #recoder?: Recoder;
  readonly #names?: NameTable;
  readonly #lists = new Region();
  readonly #offsets = new Region();
  readonly #scope = currentScope();
  #cell?: { list: number; column: Column };
  #start = 0;
  #seen = 0;
  #returns = 0;
  #isAsWritten?: boolean;

  /** With `passesEmptyRows`, a record of nothing but delimiters counts as blank. */
  constructor(dialect: Dialect, fields: number, passesEmptyRows: boolean) {
    this.dialect = dialect;
    this.dialectAddress = dialectInHeap(dialect, fields);
    this.#fields = fields;
    this.#emptyBytes = passesEmptyRows ? (fields - 1) * Buffer.byteLength(dialect.delimiter) : 0;
    if (dialect.encoding !== UTF8) this.#recoder = new Recoder(dialect.encoding);
    if (dialect.names) this.#names = new NameTable(dialect.names, dialect);
  }

  /** The list of the good records' numbers. */
  get good(): number {
    return this.#list(GOOD);
  }

  /**
   * Scans whole lines, as the file has them. Returns how many bytes of them are whole records. With `sampleSize`, only
   * that many records are looked at, and they may have any number of fields.
   */
  scan(rawStart: number, rawEnd: number, sampleSize?: number): number {
    this.#recoder?.decode(rawStart, rawEnd);
    const { start, end } = this.#recoder ?? { start: rawStart, end: rawEnd };
    const { dialectAddress, index } = this;
    this.#layOut(start, end);
    this.records = Math.min(sampleSize ?? Infinity, kernels.scanRecords(start, end, dialectAddress, index));
    const faults = i32[RESULT_COUNT];
    this.#seen = i32[RESULT_SEEN];
    if (this.dialect.lastTakesRest && sampleSize === undefined) this.#joinSurplusFields();
    this.goodCount = kernels.shapeRecords(start, this.records, this.#emptyBytes, dialectAddress, index);
    this.#returns = i32[RESULT_COUNT];
    this.#isAsWritten = undefined;
    this.#findFlaws(
      faults,
      sampleSize === undefined && !this.dialect.isMixed ? this.records - this.goodCount : 0,
    );
    if (this.#recoder) {
      const offsets = this.#offsets.reserve(4 * (this.records + 1));
      const [starts, terminator] = [this.#list(STARTS), terminatorOf(this.dialect)];
      const multiline = (this.#seen & (SEEN_QUOTES | SEEN_ESCAPES)) !== 0;
      kernels.mapLineStarts(starts, this.records + 1, rawStart, rawEnd, terminator, multiline, offsets);
    }
    return this.offsetOf(this.records);
  }

  /** Where the records start, as the file has them, if the block starts at `position`. */
  startsFrom(position: number): Starts {
    return this.#recoder
      ? { list: this.#offsets.address, base: position }
      : { list: this.#list(STARTS), base: position - this.#start };
  }

  /** How far into the block a record starts. */
  offsetOf(record: number): number {
    return startOf(this.startsFrom(0), record);
  }

  /** Lists every record's offset, if the block starts at `position`. */
  listOffsets(position: number, out: number): void {
    const [{ list, base }, { records }] = [this.startsFrom(position), this];
    for (let record = 0; record < records; record++)
      i32[(out >> 2) + record] = i32[(list >> 2) + record] + base;
  }

  /** Points a column at one field of the listed records. */
  cut(records: number, count: number, field: number, column: Column): void {
    const areAllGood = count > 0 && this.goodCount === this.records;
    const { dialectAddress, index } = this;
    kernels.cutFields(records, count, field, this.#seen, areAllGood, dialectAddress, index, column);
  }

  /** As `cut`, for records of a type that has its own dialect in the heap. */
  cutAs(dialect: number, records: number, count: number, field: number, column: Column): void {
    kernels.cutFields(records, count, field, this.#seen, false, dialect, this.index, column);
  }

  /** Points a cell at a record, and returns true, unless that is blank or has only delimiters. */
  spanOf(record: number, column: Column, row: number): boolean {
    const start = this.#word(STARTS, record);
    setSpan(column, row, start, this.#word(FIELD_ENDS, this.#word(FIRST_FIELDS, record + 1) - 1));
    if (u8[start] > 32 && u8[start] !== this.dialect.delimiter.charCodeAt(0)) return true;
    return (
      this.piecesIn(record) > BLANK_FIELDS_MAX ||
      !/^[\s\x1a]*$/.test(this.textOf(record).replaceAll(this.dialect.delimiter, ''))
    );
  }

  /** Whether the block has just the quotes that a writer would give it. */
  isAsWritten(): boolean {
    return (this.#isAsWritten ??=
      Boolean(this.dialect.checksQuotes) &&
      !(this.#seen & SEEN_LOOSE_QUOTES) &&
      kernels.countByte(this.#start, this.#word(STARTS, this.records), CR) === this.#returns);
  }

  /** Points a column at the text of some adjacent fields, in a block whose records are all good. */
  span(records: number, count: number, first: number, last: number, column: Column): void {
    kernels.spanFields(i32[records >> 2], count, first, last, this.dialectAddress, this.index, column);
  }

  /** One field as trimmed text, for the slow paths. */
  cellOf(record: number, field: number): string {
    const { list, column } = (this.#cell ??= inScope(this.#scope, () => ({
      list: allocate(4),
      column: newColumn(),
    })));
    i32[list >> 2] = record;
    this.cut(list, 1, field, column);
    return textAt(startAt(column, 0), endAt(column, 0)).trim();
  }

  piecesIn(record: number): number {
    return this.#word(FIRST_FIELDS, record + 1) - this.#word(FIRST_FIELDS, record);
  }

  /** Without its line end. */
  textOf(record: number): string {
    return textAt(this.#word(STARTS, record), this.#word(STARTS, record + 1) - 1).replace(/\r$/, '');
  }

  #list(list: number): number {
    return i32[(this.index >> 2) + list];
  }

  #word(list: number, item: number): number {
    return i32[(this.#list(list) >> 2) + item];
  }

  /** Each list has room for an entry per byte. Only the pages that are written to take memory. */
  #layOut(start: number, end: number): void {
    const listBytes = 4 * (2 ** Math.ceil(Math.log2(end - start + 1)) + 64);
    const lists = this.#lists.reserve(LISTS * listBytes + listBytes / 4);
    for (let list = 0; list < LISTS; list++) i32[(this.index >> 2) + list] = lists + list * listBytes;
    i32[(this.index >> 2) + MIRROR_OFFSET] = lists + LISTS * listBytes - start;
    this.#start = start;
  }

  /**
   * Takes the ends of surplus fields off their list. What follows a quoted last field is no part of it, and stays a flaw.
   * So does a line end in the surplus, where a quote after a delimiter has drawn in the next records.
   */
  #joinSurplusFields(): void {
    const [firsts, ends, fields] = [this.#list(FIRST_FIELDS) >> 2, this.#list(FIELD_ENDS) >> 2, this.#fields];
    const [quote, delimiterBytes] = [
      this.dialect.quote.charCodeAt(0),
      Buffer.byteLength(this.dialect.delimiter),
    ];
    const terminator = terminatorOf(this.dialect);
    let [from, to, start] = [i32[firsts], i32[firsts], this.#start];
    for (let record = 0; record < this.records; record++) {
      const next = i32[firsts + record + 1];
      const end = i32[ends + next - 1];
      let isJoined = next - from > fields;
      if (isJoined) {
        const last = fields === 1 ? start : i32[ends + from + fields - 2] + delimiterBytes;
        isJoined = u8[last] !== quote && kernels.findByte(last, end, terminator) >= end;
      }
      const kept = isJoined ? fields : next - from;
      if (to < from) i32.copyWithin(ends + to, ends + from, ends + from + kept);
      to += kept;
      i32[ends + to - 1] = end;
      i32[firsts + record + 1] = to;
      from = next;
      start = end + 1;
    }
  }

  #findFlaws(faults: number, odds: number): void {
    const flaws = new Map<number, Flaw>();
    const isText = (from: number, to: number): boolean =>
      isUtf8(u8.subarray(this.#word(STARTS, from), this.#word(STARTS, to)));
    if (this.#seen & SEEN_NON_ASCII && !isText(0, this.records)) {
      const bad = notEncoded(this.dialect);
      for (let record = 0; record < this.records; record++) {
        if (!isText(record, record + 1)) flaws.set(record, { record, bad, kind: 'encoding' });
      }
    }
    for (let fault = 0, record = 0; fault < faults; fault++) {
      while (record < this.records && this.#word(STARTS, record + 1) <= this.#word(FAULTS, fault)) record++;
      if (record < this.records && flaws.get(record)?.kind !== 'quote')
        flaws.set(record, { record, bad: brokenQuote(this.textOf(record), this.dialect), kind: 'quote' });
    }
    for (const record of this.#repeatedHeaders())
      flaws.set(record, { record, bad: REPEATED_HEADER, kind: 'header' });
    const flawedGood = flaws.size > 0;
    this.blankCount = 0;
    for (let odd = 0; odd < odds; odd++) {
      const record = this.#word(ODD, odd);
      if (flaws.has(record)) continue;
      if (this.#isBlank(record)) this.blankCount++;
      else flaws.set(record, this.#misshapen(record));
    }
    this.flaws = [...flaws.values()].sort((a, b) => a.record - b.record);
    if (!flawedGood) return;
    const good = i32
      .subarray(this.good >> 2, (this.good >> 2) + this.goodCount)
      .filter((record) => !flaws.has(record));
    i32.set(good, this.good >> 2);
    this.goodCount = good.length;
  }

  #isBlank(record: number): boolean {
    const start = this.#word(STARTS, record);
    const end = this.#word(FIELD_ENDS, this.#word(FIRST_FIELDS, record + 1) - 1);
    if (start === end) return true;
    if (this.piecesIn(record) > BLANK_FIELDS_MAX) return false;
    const text = heapBuffer.toString('utf8', start, end);
    const rest = this.#emptyBytes > 0 ? text.replaceAll(this.dialect.delimiter, '') : text;
    // Some old programs end a file with the character 26.
    return (rest.trim() === '' && (this.#emptyBytes > 0 || this.piecesIn(record) === 1)) || rest === '\x1a';
  }

  #misshapen(record: number): Flaw {
    const found = this.piecesIn(record) - piecesOf(this.dialect, this.#fields) + this.#fields;
    if (this.#isHeader(record)) return { record, bad: REPEATED_HEADER, kind: 'header' };
    const bad = misshapen(this.textOf(record), found, this.#fields, this.dialect, this.goodCount === 0);
    return { record, bad, kind: 'count' };
  }

  /** The list of faults has been read by now, so its room is used again. */
  #repeatedHeaders(): number[] {
    if (!this.#names) return [];
    const [out, names] = [this.#list(FAULTS), this.#names.address];
    const count = kernels.findNamed(names, this.goodCount, this.dialectAddress, this.index, out);
    return [...i32.subarray(out >> 2, (out >> 2) + count)].filter((record) => this.#isHeader(record));
  }

  #isHeader(record: number): boolean {
    const pieces = this.piecesIn(record);
    return this.#names?.isHeader(pieces, (field) => this.cellOf(record, field)) ?? false;
  }
}
