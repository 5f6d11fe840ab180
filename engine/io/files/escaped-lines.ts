// Lines in which a backslash escapes what is special: JSON, and the tab-separated text that databases load.
import { isNumeric } from '../../../config/data-type.ts';
import type { Field, Schema } from '../../../config/schema.ts';
import { type Column, ColumnList } from '../../../partitions/batch/batch.ts';
import { allocateBytes, allocateWords, i32 } from '../../../partitions/kernels/heap.ts';
import { kernels } from '../../../partitions/kernels/kernels.ts';
import { RESULT_END } from '../../../partitions/kernels/layout.ts';
import { Region } from '../../../partitions/kernels/region.ts';
import { BUFFER_BYTES } from '../text/delimited/emitter.ts';
import type { TakeBytes } from './lines.ts';

/** What is written around a field's value, and what stands for all three where it is null. */
export interface Frame {
  before: string;
  after: string;
  whenNull: string;
}

interface LineForm {
  frames: Frame[];
  escapes: keyof typeof ESCAPES;
}

const COPY_ESCAPES: Record<string, string> = { '\\': '\\\\', '\t': '\\t', '\n': '\\n', '\r': '\\r' };
const COPY_MEANINGS: Record<string, string> = { t: '\t', n: '\n', r: '\r' };
const COPY_NULL = '\\N';

const ESCAPES = {
  json: (character: string): string => JSON.stringify(character).slice(1, -1),
  copy: (character: string): string => COPY_ESCAPES[character] ?? character,
};

export function frameOf(start: string, end: string, quote: string, nullText: string): Frame {
  return { before: start + quote, after: quote + end, whenNull: start + nullText + end };
}

/** A JSON object, and then `end`. */
export function objectFrames(schema: Schema, end: string): Frame[] {
  return schema.map(({ name, type }: Field, index) =>
    frameOf(
      `${index === 0 ? '{' : ','}${JSON.stringify(name)}:`,
      index === schema.length - 1 ? `}${end}` : '',
      isNumeric(type) ? '' : '"',
      'null',
    ),
  );
}

/** The text of PostgreSQL's COPY and MySQL's LOAD DATA. Each field's value follows its prefix. */
export function copyForm(prefixes: string[]): LineForm {
  const frames = prefixes.map((prefix, index) => ({
    ...frameOf('', index === prefixes.length - 1 ? '\n' : '\t', '', COPY_NULL),
    before: prefix.replace(/[^]/g, ESCAPES.copy),
  }));
  return { frames, escapes: 'copy' };
}

export function copyLine(values: (string | null)[]): string {
  return `${values.map((value) => value?.replace(/[\\\t\n\r]/g, ESCAPES.copy) ?? COPY_NULL).join('\t')}\n`;
}

export function copyValues(line: string): (string | null)[] {
  const fields = line.split('\t');
  if (!line.includes('\\')) return fields;
  return fields.map((field) =>
    field === COPY_NULL
      ? null
      : field.replace(/\\(.)/g, (_, letter: string) => COPY_MEANINGS[letter] ?? letter),
  );
}

/** See assembly/escape.ts. */
function escapesInHeap(escape: (character: string) => string): number {
  const table = Buffer.alloc(8 * 256);
  for (let byte = 0; byte < 256; byte++)
    table[8 * byte + 7] = table.write(escape(String.fromCharCode(byte)), 8 * byte, 'latin1');
  return allocateBytes(table);
}

/** Writes text columns as lines, and hands on the bytes a block at a time. */
export class LineEmitter {
  readonly #list: ColumnList;
  readonly #frames: number;
  readonly #escapes: number;
  readonly #take: TakeBytes;
  readonly #buffer: Region;
  #buffered = 0;

  constructor({ frames, escapes }: LineForm, take: TakeBytes, bufferBytes = BUFFER_BYTES) {
    this.#buffer = new Region(bufferBytes);
    const span = (text: string): number[] => [allocateBytes(Buffer.from(text)), Buffer.byteLength(text)];
    this.#list = new ColumnList([...frames.keys()]);
    this.#frames = allocateWords(
      frames.flatMap(({ before, after, whenNull }) => [before, after, whenNull].flatMap(span)),
    );
    this.#escapes = escapesInHeap(ESCAPES[escapes]);
    this.#take = take;
  }

  push({ columns, count }: { columns: Column[]; count: number }): void {
    const [buffer, list, width] = [this.#buffer, this.#list.addressFor(columns), this.#list.indexes.length];
    for (let row = 0; row < count;) {
      const [start, limit] = [buffer.address + this.#buffered, buffer.address + buffer.capacity];
      row = kernels.emitEscaped(list, this.#frames, width, row, count, this.#escapes, start, limit);
      this.#buffered = i32[RESULT_END] - buffer.address;
      if (this.#buffered === 0) buffer.reserve(2 * buffer.capacity);
      else if (row < count) this.flush();
    }
  }

  flush(): void {
    if (this.#buffered > 0) this.#take(this.#buffer.address, this.#buffer.address + this.#buffered);
    this.#buffered = 0;
  }
}
