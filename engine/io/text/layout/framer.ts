// Finds the records of a laid-out file, a block at a time.
import { runError } from '../../../../config/diagnostics.ts';
import { formatBytes, limits } from '../../../../config/limits.ts';
import { type Column, newColumn, newPlaces, setPlace } from '../../../../partitions/batch/batch.ts';
import { setSpan } from '../../../../partitions/batch/cells.ts';
import type { OpenFile } from '../../../../partitions/disk/disk.ts';
import { readInto } from '../../../../partitions/disk/files.ts';
import { Arena } from '../../../../partitions/kernels/arena.ts';
import { type Address, heapView, u8 } from '../../../../partitions/kernels/heap.ts';
import { kernels } from '../../../../partitions/kernels/kernels.ts';
import { Region } from '../../../../partitions/kernels/region.ts';
import type { PlacedFile } from '../../files/input-file.ts';
import { LF } from '../../files/lines.ts';
import { type Picked, PickedBlocks } from '../../files/picked-records.ts';
import type { FileRange } from '../../files/splits.ts';
import { CR } from '../delimited/dialect.ts';
import { isAt } from './field-bytes.ts';
import { type Layout, lineMarkOf } from './layout.ts';
import { RecordCutter, TOO_SHORT } from './record-cutter.ts';
import { blockBytesAt, type RdwForm, recordBytesAt, WORD_BYTES } from './size-words.ts';

const BLOCK_BYTES = 256 * 1024;
const [EBCDIC_LF, EBCDIC_SPACE, DOS_END] = [0x25, '\x40', 0x1a];
/** What `#frame` returns for a record that is not all there yet. */
const INCOMPLETE = -1;

export interface LaidOutFile extends PlacedFile {
  rdw?: RdwForm;
  /** The numbers of the first record to read, and of the first that is not. */
  window?: [first: number, end: number];
}

/** Where records are not lines, rows are known by their records' numbers. */
export interface Start {
  record: number;
  /** What is left of the block that it is in. */
  blockBytes: number;
}

export type RecordRange = FileRange<LaidOutFile> & Start;

export class Framer implements Start {
  readonly spans: Column = newColumn();
  readonly places = newPlaces();
  /** Of what follows the latest batch. */
  offset = 0;
  record = 0;
  blockBytes = 0;
  blankLines = 0;
  readonly #layout: Layout;
  readonly #batchRows: number;
  readonly #buffer = new Region(BLOCK_BYTES);
  readonly #mark?: number;
  readonly #cutter?: RecordCutter;
  readonly #arena = new Arena();
  #picked?: PickedBlocks;
  #file!: LaidOutFile;
  /** Of the latest record. The start is 0 for what is no record. */
  #start = 0;
  #end = 0;

  constructor(layout: Layout, batchRows: number) {
    this.#layout = layout;
    this.#batchRows = batchRows;
    this.#mark = lineMarkOf(layout);
    if (layout.framing === 'open')
      this.#cutter = new RecordCutter(
        layout.fields,
        Array(layout.fields.length).fill(newColumn()),
        this.#arena,
      );
  }

  /** Gives the size of each batch. */
  *range(open: OpenFile, { file, start, end, record, blockBytes }: RecordRange): Generator<number> {
    const [{ spans, places }, [first, last]] = [this, file.window ?? [0, Infinity]];
    Object.assign(this, { offset: start, record, blockBytes });
    this.#file = file;
    // Records that lie end to end need not be looked for.
    const length = this.#layout.framing === 'fixed' && this.#layout.terminator === '' && this.#layout.length;
    for (let wanted = BLOCK_BYTES; this.offset < end;) {
      const [position, bytes] = [this.offset, Math.min(wanted, end - this.offset)];
      const buffer = this.#buffer.reserve(bytes);
      readInto(open, buffer, bytes, position);
      this.#arena.reset();
      let count = 0;
      let at = buffer;
      while (length && (count = Math.min(this.#batchRows, Math.floor((buffer + bytes - at) / length))) > 0) {
        const { record: place } = this;
        kernels.spanFixed(
          at,
          length,
          count,
          spans,
          file.ordinalBase + place,
          file.originBase + place,
          places,
        );
        at += count * length;
        this.offset += count * length;
        this.record += count;
        yield count;
      }
      while (at < buffer + bytes) {
        const next = this.#frame(at, buffer + bytes, position + bytes === end);
        if (next === INCOMPLETE) break;
        if (this.#start !== 0) {
          const place = this.#mark === undefined ? this.record : this.offset;
          if (this.record >= first && this.record < last) {
            setSpan(spans, count, this.#start, this.#end);
            setPlace(places, count++, file.ordinalBase + place, 0, file.originBase + place);
          }
          this.record++;
        }
        this.offset += next - at;
        at = next;
        if (count < this.#batchRows) continue;
        yield count;
        count = 0;
      }
      if (count > 0) yield count;
      if (this.offset === position && wanted >= limits.recordBytesMax)
        throw this.#error(`a record may have at most ${formatBytes(limits.recordBytesMax)}`);
      wanted = this.offset === position ? 4 * wanted : BLOCK_BYTES;
    }
    if (this.blockBytes > 0 && end === file.size) throw this.#error('the file ends inside a block');
  }

  /** For fixed records. */
  *picked(open: OpenFile, file: LaidOutFile, picked: Picked): Generator<number> {
    const { length, terminator } = this.#layout;
    const stride = length! + terminator.length;
    for (const { address, first, end } of (this.#picked ??= new PickedBlocks(this.#buffer)).blocks(
      open,
      picked,
    )) {
      for (let at = first; at < end; at += this.#batchRows) {
        const count = Math.min(this.#batchRows, end - at);
        for (let row = 0; row < count; row++) {
          const [start, record] = [
            address + stride * (at + row - first),
            Math.floor((picked.base + picked.starts[at + row]) / stride),
          ];
          setSpan(this.spans, row, start, start + length!);
          setPlace(this.places, row, file.ordinalBase + record, 0, file.originBase + record);
        }
        yield count;
      }
    }
  }

  /** Returns where the next record starts. */
  #frame(start: Address, limit: Address, isLast: boolean): Address {
    const { framing } = this.#layout;
    if (framing === 'lines') return this.#line(start, limit, isLast);
    const next =
      framing === 'fixed' || framing === 'open'
        ? this.#unsized(start, limit, isLast)
        : this.#sized(start, limit);
    if (next !== INCOMPLETE || !isLast) return next;
    throw this.#error('the file ends inside this record');
  }

  #line(start: Address, limit: Address, isLast: boolean): Address {
    const lineEnd = kernels.findByte(start, limit, this.#mark!);
    if (lineEnd === limit && !isLast) return INCOMPLETE;
    const isLineFeed = this.#mark === (this.#layout.space === EBCDIC_SPACE ? EBCDIC_LF : LF);
    this.#end = lineEnd - Number(isLineFeed && lineEnd > start && u8[lineEnd - 1] === CR);
    const isBlank =
      this.#end === start || (this.#end === limit && limit === start + 1 && u8[start] === DOS_END);
    this.#start = isBlank ? 0 : start;
    this.blankLines += Number(isBlank);
    return Math.min(lineEnd + 1, limit);
  }

  /** With no line end to go by, nothing after a misshapen record can be trusted. */
  #unsized(start: Address, limit: Address, isLast: boolean): Address {
    const { terminator, length } = this.#layout;
    const bad = this.#cutter?.cut(start, limit, 0);
    const end = length ? start + length : this.#cutter!.end;
    if (bad === TOO_SHORT || end > limit || (!isLast && end + terminator.length > limit)) return INCOMPLETE;
    if (bad || !(end === limit || isAt(end, limit, terminator)))
      throw this.#error(bad?.reason ?? 'the record does not end where its fields do');
    this.#start = start;
    this.#end = end;
    return Math.min(end + terminator.length, limit);
  }

  #sized(start: Address, limit: Address): Address {
    if (start + WORD_BYTES > limit) return INCOMPLETE;
    const isBlock = this.#layout.framing === 'blocked' && this.blockBytes === 0;
    const word = heapView.getUint32(start);
    const bytes = isBlock ? blockBytesAt(word) : recordBytesAt(word, this.#file.rdw!);
    if (!(bytes >= 0) || (!isBlock && this.blockBytes > 0 && WORD_BYTES + bytes > this.blockBytes)) {
      const shown = word.toString(16).padStart(2 * WORD_BYTES, '0');
      throw this.#error(
        `the bytes ${shown} are not the size of a ${isBlock ? 'block' : this.blockBytes > 0 ? 'record in this block' : 'record'}`,
        'Check the setting records. A transfer must be binary, and keep the RDWs. Spanned records cannot be read.',
      );
    }
    this.#start = isBlock ? 0 : start + WORD_BYTES;
    this.#end = start + WORD_BYTES + (isBlock ? 0 : bytes);
    if (this.#end > limit) return INCOMPLETE;
    this.blockBytes = isBlock ? bytes : Math.max(0, this.blockBytes - WORD_BYTES - bytes);
    return this.#end;
  }

  #error(message: string, hint?: string): Error {
    const advice = this.#layout.shape
      ? "Check that the copybook is this file's, and the setting records."
      : 'Check the widths, which count bytes, and the record_delim of the schema.';
    return runError(message, {
      origins: [this.#file.originBase + (this.#mark === undefined ? this.record : this.offset)],
      hint: hint ?? advice,
    });
  }
}
