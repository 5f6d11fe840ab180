// The files of a laid-out read: where their records start, and their splits.
import { setImmediate as breathe } from 'node:timers/promises';
import { runError, stoppedError } from '../../../../config/diagnostics.ts';
import { endAt, startAt } from '../../../../partitions/batch/cells.ts';
import { closeFile, openFile, readBytes, withFile } from '../../../../partitions/disk/files.ts';
import { heapBuffer, inScope, releaseScope, type Scope } from '../../../../partitions/kernels/heap.ts';
import { BATCH_ROWS } from '../../../../partitions/kernels/layout.ts';
import type { Split } from '../../../contract/operator.ts';
import { byteOrderMarkOf, iconv, isEbcdic, UTF8 } from '../../files/encoding.ts';
import { refuseKnownKind } from '../../files/file-kind.ts';
import type { InputFile, PlacedFile } from '../../files/input-file.ts';
import { placeFiles } from '../../files/inputs.ts';
import { footerStart, nextLine } from '../../files/lines.ts';
import { splitBytesFor } from '../../files/splits.ts';
import type { Io } from '../../io.ts';
import { Framer, type LaidOutFile, type RecordRange } from './framer.ts';
import { type Layout, lineMarkOf } from './layout.ts';
import { rdwFormOf, repeatsFirstWord, startsWithBlock, startsWithRecords } from './size-words.ts';

export const HEAD_BYTES = 128 * 1024;
const [EBCDIC_LF, EBCDIC_NL] = ['\x25', '\x15'];

interface Settings {
  skipHead: number;
  skipFoot: number;
  /** Whether each file is to be one split. */
  isWhole: boolean;
}

type Cut = Omit<RecordRange, 'file' | 'end'>;

/** Whether text has a line end for each record, and not at one place in each. */
function startsWithLines({ framing, terminator, length, encoding }: Layout, head: Buffer): boolean {
  if (framing !== 'fixed' || terminator !== '') return false;
  const text = head.toString('latin1');
  if (/[\0-\x04]/.test(text)) return false;
  const ends = [...text.matchAll(isEbcdic(encoding) ? /[\x15\x25]/g : /\n/g)].map(
    ({ index }) => index % length!,
  );
  return ends.length >= Math.floor(text.length / (length! + 2)) && ends.some((end) => end !== ends[0]);
}

/** z/OS ends its lines in NL, and other programs in LF. */
export async function withLineEnd(layout: Layout, input: InputFile): Promise<Layout> {
  if (layout.framing !== 'lines' || layout.terminator !== EBCDIC_LF || !isEbcdic(layout.encoding))
    return layout;
  const head = (await input.head(HEAD_BYTES)).toString('latin1');
  return head.includes(EBCDIC_NL) && !head.includes(EBCDIC_LF)
    ? { ...layout, terminator: EBCDIC_NL }
    : layout;
}

export function refuseOtherFraming(layout: Layout, head: Buffer, file: string): void {
  const { framing, shape } = layout;
  const sized = startsWithBlock(head)
    ? 'blocked'
    : startsWithRecords(head, head.length < HEAD_BYTES)
      ? 'variable'
      : undefined;
  const isPrintable = layout.fields.every(({ form }) => /text|zoned|edited/.test(form));
  const found = sized ?? (isPrintable && startsWithLines(layout, head) ? 'lines' : undefined);
  // Fixed records that start with their own size, as a binary number, would pass for variable ones.
  const mayBeFixed =
    framing === 'fixed' &&
    found === 'variable' &&
    repeatsFirstWord(head, layout.length! + layout.terminator.length);
  if (shape && found && found !== framing && !mayBeFixed)
    throw runError(`its records are ${found}`, { at: { file }, hint: `Set records: ${found}` });
}

export class LaidOutFiles {
  readonly #io: Io;
  readonly #layout: Layout;
  readonly #inputs: InputFile[];
  readonly #settings: Settings;
  readonly #heads: { start: number; rdw?: LaidOutFile['rdw'] }[] = [];
  /** Each file's first record and its last, where they are not lines. */
  readonly #ends: Buffer[][] = [];
  #splits: Split<RecordRange>[] = [];

  constructor(io: Io, layout: Layout, inputs: InputFile[], settings: Settings) {
    this.#io = io;
    this.#layout = layout;
    this.#inputs = inputs;
    this.#settings = settings;
  }

  get splits(): Split<RecordRange>[] {
    return this.#splits;
  }

  async open(): Promise<void> {
    const { fields, encoding, framing } = this.#layout;
    const mark = fields.every(({ form }) => /text|zoned|edited/.test(form))
      ? byteOrderMarkOf(encoding)
      : undefined;
    for (const input of this.#inputs) {
      const head = await input.head(HEAD_BYTES);
      refuseKnownKind(head, input, 'a file of records', {});
      if (encoding === UTF8) refuseKnownKind(head, input, 'UTF-8', { texts: ['ebcdic'] });
      if (isEbcdic(encoding)) refuseKnownKind(head, input, 'EBCDIC', { texts: ['ascii'] });
      refuseOtherFraming(this.#layout, head, input.name);
      const rdw = framing === 'variable' ? rdwFormOf(head, head.length < HEAD_BYTES) : 'ibm';
      this.#heads.push({ start: mark && head.subarray(0, mark.length).equals(mark) ? mark.length : 0, rdw });
    }
    this.#io.onStart(async () => {
      for (const [index, placed] of placeFiles(this.#io, this.#inputs, () =>
        lineMarkOf(this.#layout),
      ).entries())
        await this.#split(placed, index);
    });
  }

  /** Unset where the records are lines. */
  endRecord(index: number, end: 'header' | 'trailer'): string | undefined {
    const record = this.#ends[index]?.at(end === 'header' ? 0 : -1);
    return this.#ends[index] && iconv().decode(record ?? Buffer.of(), this.#layout.encoding);
  }

  async #split(placed: PlacedFile, index: number): Promise<void> {
    const [{ start, rdw }, { framing }] = [this.#heads[index], this.#layout];
    const file: LaidOutFile = { ...placed, rdw };
    const spacing = this.#settings.isWhole ? file.size : splitBytesFor(this.#io, file.size);
    const atOffset = (offset: number): Cut => ({ start: offset, record: 0, blockBytes: 0 });
    let cuts = [start, file.size].map(atOffset);
    if (framing === 'lines') cuts = this.#cutLines(file, start, spacing).map(atOffset);
    else if (framing === 'fixed') cuts = this.#cutFixed(file, index, start, spacing);
    else if (framing !== 'open') cuts = await this.#cutSized(file, index, spacing);
    const ranges = cuts
      .slice(1)
      .map(({ start: end }, at) => ({ data: { ...cuts[at], file, end }, bytes: end - cuts[at].start }));
    this.#splits = this.#splits.concat(ranges.filter(({ bytes }) => bytes > 0));
  }

  #cutLines({ path, size }: PlacedFile, start: number, spacing: number): number[] {
    const [{ skipHead, skipFoot }, mark] = [this.#settings, lineMarkOf(this.#layout)!];
    return withFile(openFile(path), (file) => {
      for (let line = 0; line < skipHead && start < size; line++) start = nextLine(file, start, size, mark);
      const [offsets, end] = [[start], footerStart(file, start, size, skipFoot, mark)];
      while (offsets.at(-1)! < end) offsets.push(nextLine(file, offsets.at(-1)! + spacing, end, mark));
      return offsets;
    });
  }

  #cutFixed({ path, size, originBase }: PlacedFile, index: number, start: number, spacing: number): Cut[] {
    const [{ length, terminator, shape }, { skipHead, skipFoot }] = [this.#layout, this.#settings];
    const stride = length! + terminator.length;
    const [records, odd] = [Math.ceil((size - start) / stride), (size - start) % stride];
    // With the wrong copybook, this says more than the first bad value would.
    if (shape && odd > 0 && odd < length!)
      throw runError(`the file ends inside this record: it has ${size} bytes, and a record has ${stride}`, {
        origins: [originBase + records - 1],
        hint: "Check that the copybook is this file's, and the setting records.",
      });
    this.#ends[index] = withFile(openFile(path), (file) =>
      (records > 0 ? [0, records - 1] : [])
        .map((record) => start + record * stride)
        .map((at) => readBytes(file, Math.min(length!, size - at), at)),
    );
    const [step, end] = [Math.ceil(spacing / stride), records - skipFoot];
    const numbers = Array.from(
      { length: Math.ceil((end - skipHead) / step) },
      (_, nth) => skipHead + nth * step,
    );
    return [...numbers, end].map((record) => ({
      start: Math.min(size, start + record * stride),
      record,
      blockBytes: 0,
    }));
  }

  /** Only going from size to size shows where such records start. */
  async #cutSized(file: LaidOutFile, index: number, spacing: number): Promise<Cut[]> {
    const [scope, open, cuts] = [
      new Set() as Scope,
      openFile(file.path),
      [{ start: 0, record: 0, blockBytes: 0 }],
    ];
    const framer = inScope(
      scope,
      () => new Framer(this.#layout, this.#io.job.tuning.batchRows ?? BATCH_ROWS),
    );
    const copyOf = (row: number): Buffer =>
      Buffer.from(heapBuffer.subarray(startAt(framer.spans, row), endAt(framer.spans, row)));
    const ends: Buffer[] = (this.#ends[index] = []);
    try {
      for (const count of framer.range(open, { ...cuts[0], file, end: file.size })) {
        [ends[0], ends[1]] = [ends[0] ?? copyOf(0), copyOf(count - 1)];
        if (framer.offset - cuts.at(-1)!.start < spacing) continue;
        cuts.push({ start: framer.offset, record: framer.record, blockBytes: framer.blockBytes });
        await breathe();
        if (this.#io.job.signal.aborted) throw stoppedError();
      }
    } finally {
      closeFile(open);
      releaseScope(scope);
    }
    file.window = [this.#settings.skipHead, framer.record - this.#settings.skipFoot];
    return [...cuts, { start: file.size, record: framer.record, blockBytes: 0 }];
  }
}
