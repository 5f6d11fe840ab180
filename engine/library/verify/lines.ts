// Finds the lines that one file has and another lacks, whatever their order and the files' sizes.
import { appendFileSync, createReadStream, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pipeline, type Readable } from 'node:stream';
import { crc32, createGunzip } from 'node:zlib';
import { asRestageError, stoppedError } from '../../../config/diagnostics.ts';
import type { Bytes } from '../../io/text/layout/layout.ts';
import { PAIRED_ROWS_MAX } from '../testing/differences.ts';
import type { RecordForm } from './record-form.ts';

/** Larger files are parted by their lines' hashes, and compared a part at a time. */
const PART_BYTES = 32 * 1024 * 1024;
/** What a line takes in memory beside its bytes. */
const LINE_BYTES = 64;
const CHUNK_BYTES = 1024 * 1024;

/** With its line end. */
export type Line = [number: number, bytes: Bytes];

/** One file's lines that the other lacks. */
export interface Unmatched {
  count: number;
  first: Line[];
}

export interface Compared {
  /** How many each file has. */
  lines: [number, number];
  /** The first line at which the files differ. Unset where they are the same byte for byte. */
  parting?: number;
  unmatched: [Unmatched, Unmatched];
}

type Framing = Pick<RecordForm, 'end' | 'isGzipped' | 'quote'>;
type Batches = () => AsyncGenerator<Line[]>;

function batchesOf(path: string, { end, isGzipped }: Framing, signal?: AbortSignal): Batches {
  const endAfter = (text: Bytes, start: number): number => {
    if (typeof end === 'number') return start + end <= text.length ? start + end : -1;
    const at = text.indexOf(end, start);
    return at < 0 ? at : at + end.length;
  };
  return async function* () {
    const file = createReadStream(path, { highWaterMark: CHUNK_BYTES });
    const chunks: Readable = isGzipped ? pipeline(file, createGunzip(), () => undefined) : file;
    let [rest, number] = ['', 0];
    try {
      for await (const chunk of chunks as AsyncIterable<Buffer>) {
        if (signal?.aborted) throw stoppedError();
        const [text, lines] = [rest + chunk.toString('latin1'), [] as Line[]];
        let start = 0;
        for (let next; (next = endAfter(text, start)) >= 0; start = next)
          lines.push([++number, text.slice(start, next)]);
        rest = text.slice(start);
        if (lines.length > 0) yield lines;
      }
    } catch (error) {
      throw asRestageError(error, path);
    }
    if (rest !== '') yield [[number + 1, rest]];
  };
}

function hasOddCount(text: Bytes, mark: Bytes): boolean {
  let isOdd = false;
  for (let at = text.indexOf(mark); at >= 0; at = text.indexOf(mark, at + mark.length)) isOdd = !isOdd;
  return isOdd;
}

async function hasBreakInQuotes(batches: Batches, quote: Bytes): Promise<boolean> {
  for await (const lines of batches()) if (lines.some(([, own]) => hasOddCount(own, quote))) return true;
  return false;
}

/** A line that ends inside quotes goes on with the next. */
function asRecords(batches: Batches, quote: Bytes): Batches {
  return async function* () {
    let open: Line | undefined;
    for await (const lines of batches()) {
      const records: Line[] = [];
      for (const [number, bytes] of lines) {
        const record: Line = open ? [open[0], open[1] + bytes] : [number, bytes];
        open = hasOddCount(bytes, quote) === Boolean(open) ? undefined : record;
        if (!open) records.push(record);
      }
      if (records.length > 0) yield records;
    }
    if (open) yield [open];
  };
}

/** Reads both files side by side. */
async function inTurn(files: Batches[]): Promise<Omit<Compared, 'unmatched'> & { bytes: number }> {
  const [readers, held] = [files.map((batches) => batches()), [[], []] as Line[][]];
  const lines: Compared['lines'] = [0, 0];
  let [parting, bytes] = [undefined as number | undefined, 0];
  for (;;) {
    for (const side of [0, 1]) {
      if (held[side].length > 0) continue;
      held[side] = ((await readers[side].next()).value as Line[] | undefined) ?? [];
      lines[side] += held[side].length;
      for (const [, own] of held[side]) bytes += own.length + LINE_BYTES;
    }
    const count = Math.min(...held.map(({ length }) => length || Infinity));
    if (count === Infinity) return { lines, parting, bytes };
    const [one, other] = held.map((own) => own.splice(0, count));
    for (let at = 0; at < count && parting === undefined; at++)
      if (one[at]?.[1] !== other[at]?.[1]) parting = (one[at] ?? other[at])[0];
  }
}

/** Each line of a part's file is a batch. */
async function parted(batches: Batches, parts: number, stem: string): Promise<Batches[]> {
  const paths = Array.from({ length: parts }, (_, part) => `${stem}-${part}`);
  for (const path of paths) appendFileSync(path, '');
  for await (const lines of batches()) {
    const shares = paths.map((): Line[] => []);
    for (const line of lines) shares[crc32(line[1]) % parts].push(line);
    shares.forEach((own, part) => appendFileSync(paths[part], `${JSON.stringify(own)}\n`, 'latin1'));
  }
  return paths.map(
    (path) =>
      async function* () {
        for await (const lines of batchesOf(path, { end: '\n', isGzipped: false })())
          yield lines.flatMap(([, json]) => JSON.parse(json) as Line[]);
      },
  );
}

/** Adds those of some lines that the others lack. Of equal lines, the last are the surplus. */
async function addUnmatched(own: Batches, others: Batches, unmatched: Unmatched): Promise<void> {
  const [counts, first] = [new Map<Bytes, number>(), [] as Line[]];
  for await (const lines of others())
    for (const [, bytes] of lines) counts.set(bytes, (counts.get(bytes) ?? 0) + 1);
  for await (const lines of own())
    for (const line of lines) {
      const left = counts.get(line[1]);
      if (left) counts.set(line[1], left - 1);
      else {
        unmatched.count++;
        if (first.length < PAIRED_ROWS_MAX) first.push(line);
      }
    }
  unmatched.first = [...unmatched.first, ...first].sort(([a], [b]) => a - b).slice(0, PAIRED_ROWS_MAX);
}

async function compare(files: Batches[], partBytes: number, signal?: AbortSignal): Promise<Compared> {
  const { bytes, ...compared } = await inTurn(files);
  const unmatched: Compared['unmatched'] = [
    { count: 0, first: [] },
    { count: 0, first: [] },
  ];
  if (compared.parting === undefined) return { ...compared, unmatched };
  const [parts, folder] = [Math.ceil(bytes / 2 / partBytes), mkdtempSync(join(tmpdir(), 'restage-verify-'))];
  try {
    const sides: Batches[][] = [];
    for (const file of files)
      sides.push(parts > 1 ? await parted(file, parts, join(folder, String(sides.length))) : [file]);
    for (let part = 0; part < parts; part++)
      for (const side of [0, 1]) {
        if (signal?.aborted) throw stoppedError();
        await addUnmatched(sides[side][part], sides[1 - side][part], unmatched[side]);
      }
    return { ...compared, unmatched };
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}

/** Quotes count only once the lines have matched, since the other system's may be unbalanced. */
export async function compareLines(
  paths: [string, string],
  framing: Framing,
  signal?: AbortSignal,
  partBytes = PART_BYTES,
): Promise<Compared> {
  const [files, { quote }] = [paths.map((path) => batchesOf(path, framing, signal)), framing];
  const compared = await compare(files, partBytes, signal);
  const isReordered = compared.parting !== undefined && compared.unmatched.every(({ count }) => count === 0);
  if (!isReordered || !quote || !(await hasBreakInQuotes(files[1], quote))) return compared;
  const records = files.map((file) => asRecords(file, quote));
  return compare(records, partBytes, signal);
}
