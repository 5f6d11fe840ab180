import { runError } from '../../../../config/diagnostics.ts';
import { formatBytes, limits } from '../../../../config/limits.ts';
import { type Batch, Gatherer, newBatch, NULLS, setPlace } from '../../../../partitions/batch/batch.ts';
import { setNull, setSpan } from '../../../../partitions/batch/cells.ts';
import { readInto } from '../../../../partitions/disk/files.ts';
import { Arena } from '../../../../partitions/kernels/arena.ts';
import { heapBuffer, u8 } from '../../../../partitions/kernels/heap.ts';
import { kernels } from '../../../../partitions/kernels/kernels.ts';
import { Region } from '../../../../partitions/kernels/region.ts';
import { BadValue } from '../../../../partitions/values/bad-value.ts';
import { defineOperator, type Output, type Task } from '../../../contract/operator.ts';
import type { RejectPolicy } from '../../../logical/rules.ts';
import { BadRecords } from '../../files/bad-records.ts';
import { iconv } from '../../files/encoding.ts';
import { requireUnchanged, type Seekable } from '../../files/input-file.ts';
import { LF, LineCounter } from '../../files/lines.ts';
import { CR } from '../delimited/dialect.ts';
import { fieldDecoder, type FieldDecoder, isAt } from './field-codec.ts';
import type { Layout } from './layout.ts';
import { RecordCutter, TOO_SHORT } from './record-cutter.ts';

const BLOCK_BYTES = 256 * 1024;

export interface LaidOutSplit {
  file: Seekable & { shownName: string; ordinalBase: number; originBase: number };
  start: number;
  end: number;
  /** Where records are not lines, rows are known by their numbers: this is the first's. */
  firstRecord: number;
}

interface Pending {
  start: number;
  end: number;
  /** Its offset, or its number. */
  position: number;
  fault?: { column: string; bad: BadValue };
}

class LaidOutReader {
  readonly #layout: Layout;
  readonly #task: Task;
  readonly #outputs: Output[];
  readonly #badRecords: BadRecords;
  readonly #batch: Batch;
  readonly #decoders: (FieldDecoder | undefined)[];
  readonly #arena = new Arena();
  readonly #cutter: RecordCutter;
  readonly #buffer = new Region();
  readonly #gatherer = new Gatherer();
  #pending: Pending[] = [];

  constructor({ layout, policy }: { layout: Layout; policy: RejectPolicy }, task: Task, outputs: Output[]) {
    this.#layout = layout;
    this.#task = task;
    this.#outputs = outputs;
    this.#badRecords = new BadRecords(policy, task, outputs[1]);
    this.#batch = newBatch(layout.fields.length + (layout.intact ? 1 : 0));
    this.#decoders = layout.fields.map((field) => (field.isDropped ? undefined : fieldDecoder(field)));
    this.#cutter = new RecordCutter(layout.fields, this.#batch.columns, this.#arena);
  }

  read(split: LaidOutSplit): void {
    const { file } = split;
    let record = split.firstRecord;
    for (let position = split.start, wanted = BLOCK_BYTES; position < split.end;) {
      const bytes = Math.min(wanted, split.end - position);
      const buffer = this.#buffer.reserve(bytes);
      readInto(
        this.#task.asInput(requireUnchanged(this.#task.open(file.path), file)),
        buffer,
        bytes,
        position,
      );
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
      const fault = bad
        ? this.#faultOf(bad)
        : end - start === expected
          ? undefined
          : {
              column: '',
              bad: new BadValue(
                `the record has ${end - start} bytes, and its fields take ${expected}`,
                TOO_SHORT.hint,
              ),
            };
      this.#add({ start, end, position, fault });
    }
    return Math.min(lineEnd + 1, limit);
  }

  /** With no line end to go by, nothing after a misshapen record can be trusted. */
  #takeRecord(
    start: number,
    limit: number,
    isLast: boolean,
    position: number,
    file: LaidOutSplit['file'],
  ): number {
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
    this.#add({ start, end, position, fault: bad && this.#faultOf(bad) });
    return Math.min(end + terminator.length, limit);
  }

  #faultOf(bad: BadValue): Pending['fault'] {
    return { column: this.#layout.fields[this.#cutter.field].name, bad };
  }

  #add(record: Pending): void {
    const { columns } = this.#batch;
    if (record.fault) for (const column of columns) setNull(column, this.#pending.length);
    else if (this.#layout.intact) setSpan(columns.at(-1)!, this.#pending.length, record.start, record.end);
    this.#pending.push(record);
  }

  #flush(file: LaidOutSplit['file']): void {
    const [pending, { fields, isLines, terminator }, task] = [this.#pending, this.#layout, this.#task];
    const { columns, places } = this.#batch;
    this.#decoders.forEach((decode, index) =>
      decode?.(
        columns[index],
        pending.length,
        this.#arena,
        (row, bad) => (pending[row].fault ??= { column: fields[index].name, bad }),
      ),
    );
    pending.forEach(({ position }, row) =>
      setPlace(places, row, file.ordinalBase + position, 0, file.originBase + position),
    );
    const batch = {
      count: pending.length,
      places,
      columns: columns.filter((_, index) => !fields[index]?.isDropped),
    };

    const bad = pending.filter(({ fault }) => fault);
    if (bad.length > 0) {
      const lines = task.lasting(
        `lines of ${file.path}`,
        () => new LineCounter(terminator.charCodeAt(terminator.length - 1)),
      );
      const records = bad.map(({ start, end, position, fault }) => ({
        ...fault!,
        ordinal: file.ordinalBase + position,
        origin: file.originBase + position,
        line: () => (isLines ? lines.lineAt(task.open(file.path), position) : position + 1),
        text: () =>
          isLines
            ? iconv().decode(heapBuffer.subarray(start, end), fields[0].encoding)
            : heapBuffer.toString('hex', start, end),
      }));
      this.#badRecords.push(file.shownName, records);
      this.#outputs[2].push(
        this.#gatherer.filter({ ...batch, columns: [...batch.columns, NULLS] }, (row) =>
          Boolean(pending[row].fault),
        ),
      );
    }
    this.#outputs[0].push(
      bad.length === 0 ? batch : this.#gatherer.filter(batch, (row) => !pending[row].fault),
    );
    this.#pending = [];
    this.#arena.reset();
  }
}

/** Its outputs are those of the delimited source. */
export const laidOutSource = defineOperator<{ layout: Layout; policy: RejectPolicy }, LaidOutSplit>(
  'read laid-out records',
  (config, task, outputs) => {
    const reader = new LaidOutReader(config, task, outputs);
    return { read: (split) => reader.read(split) };
  },
);
