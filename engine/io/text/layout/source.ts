import { runError } from '../../../../config/diagnostics.ts';
import { formatBytes, limits } from '../../../../config/limits.ts';
import { type Batch, newBatch, setPlace } from '../../../../partitions/batch/batch.ts';
import { setNull, setSpan } from '../../../../partitions/batch/cells.ts';
import { readInto } from '../../../../partitions/disk/files.ts';
import { Arena } from '../../../../partitions/kernels/arena.ts';
import { heapBuffer, u8 } from '../../../../partitions/kernels/heap.ts';
import { kernels } from '../../../../partitions/kernels/kernels.ts';
import { Region } from '../../../../partitions/kernels/region.ts';
import { BadValue } from '../../../../partitions/values/bad-value.ts';
import { defineOperator, type Output, type Task } from '../../../contract/operator.ts';
import type { RejectPolicy } from '../../../logical/rules.ts';
import { RecordOutputs } from '../../files/bad-records.ts';
import { iconv } from '../../files/encoding.ts';
import { openInput, type PlacedFile } from '../../files/input-file.ts';
import { LF, lineNumberAt } from '../../files/lines.ts';
import type { FileRange } from '../../files/splits.ts';
import { CR } from '../delimited/dialect.ts';
import { fieldDecoder, type FieldDecoder, isAt } from './field-codec.ts';
import type { Layout } from './layout.ts';
import { RecordCutter, TOO_SHORT } from './record-cutter.ts';

const BLOCK_BYTES = 256 * 1024;

interface Pending {
  start: number;
  end: number;
  /** Its offset, or its number. */
  position: number;
}

type Fault = { column: string; bad: BadValue };

class LaidOutReader {
  readonly #layout: Layout;
  readonly #task: Task;
  readonly #records: RecordOutputs;
  readonly #batch: Batch;
  readonly #decoders: (FieldDecoder | undefined)[];
  readonly #arena = new Arena();
  readonly #cutter: RecordCutter;
  readonly #buffer = new Region();
  #pending: Pending[] = [];

  constructor({ layout, policy }: { layout: Layout; policy: RejectPolicy }, task: Task, outputs: Output[]) {
    this.#layout = layout;
    this.#task = task;
    this.#records = new RecordOutputs(policy, task, outputs);
    this.#batch = newBatch(layout.fields.length + (layout.intact ? 1 : 0));
    this.#decoders = layout.fields.map((field) => (field.isDropped ? undefined : fieldDecoder(field)));
    this.#cutter = new RecordCutter(layout.fields, this.#batch.columns, this.#arena);
  }

  read(split: FileRange<PlacedFile>): void {
    const { file } = split;
    const { length = Infinity, terminator } = this.#layout;
    // Where records are not lines, rows are known by their numbers.
    let record = Math.floor(split.start / (length + terminator.length));
    for (let position = split.start, wanted = BLOCK_BYTES; position < split.end;) {
      const bytes = Math.min(wanted, split.end - position);
      const buffer = this.#buffer.reserve(bytes);
      readInto(openInput(this.#task, file), buffer, bytes, position);
      const isLast = position + bytes === split.end;
      let at = buffer;
      while (at < buffer + bytes) {
        const where = this.#layout.isLines ? position + at - buffer : record;
        const next = this.#layout.isLines
          ? this.#takeLine(at, buffer + bytes, isLast, where)
          : this.#takeRecord(at, buffer + bytes, isLast, where, file);
        if (next < 0) break;
        at = next;
        record++;
        if (this.#pending.length === this.#task.batchRows) this.#flush(file);
      }
      this.#flush(file);
      if (at === buffer && wanted >= limits.recordBytesMax) {
        throw runError(`a record may have at most ${formatBytes(limits.recordBytesMax)}`, {
          origins: [file.originBase + (this.#layout.isLines ? position : record)],
        });
      }
      wanted = at === buffer ? 4 * wanted : BLOCK_BYTES;
      position += at - buffer;
    }
  }

  /** These two return where the next record starts, or -1 if this one is not all there yet. */
  #takeLine(start: number, limit: number, isLast: boolean, position: number): number {
    const { terminator, length, intact } = this.#layout;
    const mark = terminator.charCodeAt(terminator.length - 1);
    const lineEnd = kernels.findByte(start, limit, mark);
    if (lineEnd === limit && !isLast) return -1;
    const end = lineEnd - Number(mark === LF && lineEnd > start && u8[lineEnd - 1] === CR);
    if (end === start) this.#task.count('passedOver', 1);
    else {
      const bad = this.#cutter.cut(start, end, this.#pending.length);
      const expected = length ?? (intact ? end - start : this.#cutter.end - start);
      let fault = bad && this.#faultOf(bad);
      if (!bad && end - start !== expected) {
        const reason = `the record has ${end - start} bytes, and its fields take ${expected}`;
        fault = { column: '', bad: new BadValue(reason, TOO_SHORT.hint) };
      }
      this.#add({ start, end, position }, fault);
    }
    return Math.min(lineEnd + 1, limit);
  }

  /** With no line end to go by, nothing after a misshapen record can be trusted. */
  #takeRecord(start: number, limit: number, isLast: boolean, position: number, file: PlacedFile): number {
    const { terminator, length } = this.#layout;
    const bad =
      start + (length ?? 0) > limit
        ? TOO_SHORT
        : this.#cutter.cut(start, length ? start + length : limit, this.#pending.length);
    const end = length ? start + length : this.#cutter.end;
    const isCut = (bad === TOO_SHORT && !length) || end > limit;
    if (!isLast && (isCut || end + terminator.length > limit)) return -1;
    const isEnded = end === limit || isAt(end, limit, terminator);
    if (isCut || (bad && !length) || !isEnded) {
      const reason = isCut
        ? 'the file ends inside this record'
        : (bad?.reason ?? 'the record does not end where its fields do');
      throw runError(reason, {
        origins: [file.originBase + position],
        hint: 'Check the widths, which count bytes, and the record_delim of the schema.',
      });
    }
    this.#add({ start, end, position }, bad && this.#faultOf(bad));
    return Math.min(end + terminator.length, limit);
  }

  #faultOf(bad: BadValue): Fault {
    return { column: this.#layout.fields[this.#cutter.field].name, bad };
  }

  #add(record: Pending, fault?: Fault): void {
    const { columns } = this.#batch;
    if (fault) {
      this.#records.refuse(this.#pending.length, fault.column, fault.bad);
      for (const column of columns) setNull(column, this.#pending.length);
    } else if (this.#layout.intact) setSpan(columns.at(-1)!, this.#pending.length, record.start, record.end);
    this.#pending.push(record);
  }

  #flush(file: PlacedFile): void {
    const [pending, { fields, isLines, terminator }, task] = [this.#pending, this.#layout, this.#task];
    const { columns, places } = this.#batch;
    this.#decoders.forEach((decode, index) =>
      decode?.(columns[index], pending.length, this.#arena, (row, bad) =>
        this.#records.refuse(row, fields[index].name, bad),
      ),
    );
    pending.forEach(({ position }, row) =>
      setPlace(places, row, file.ordinalBase + position, 0, file.originBase + position),
    );
    const lineOf = (row: number): number =>
      isLines
        ? lineNumberAt(task, file.path, pending[row].position, terminator.charCodeAt(terminator.length - 1))
        : pending[row].position + 1;
    const textOf = (row: number): string => {
      const bytes = heapBuffer.subarray(pending[row].start, pending[row].end);
      return isLines ? iconv().decode(bytes, fields[0].encoding) : bytes.toString('hex');
    };
    const kept = columns.filter((_, index) => !fields[index]?.isDropped);
    this.#records.push({ count: pending.length, places, columns: kept }, file.shownName, lineOf, textOf);
    this.#pending = [];
    this.#arena.reset();
  }
}

/** Its outputs are those of the delimited source. */
export const laidOutSource = defineOperator<{ layout: Layout; policy: RejectPolicy }, FileRange<PlacedFile>>(
  'read laid-out records',
  (config, task, outputs) => new LaidOutReader(config, task, outputs),
);
