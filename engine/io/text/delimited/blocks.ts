// Reads a delimited file a block at a time, straight into the heap.
import { runError } from '../../../../config/diagnostics.ts';
import { formatBytes, limits } from '../../../../config/limits.ts';
import type { OpenFile } from '../../../../partitions/disk/disk.ts';
import { readInto } from '../../../../partitions/disk/files.ts';
import { heapBuffer, textAt, u8 } from '../../../../partitions/kernels/heap.ts';
import { kernels } from '../../../../partitions/kernels/kernels.ts';
import { Region } from '../../../../partitions/kernels/region.ts';
import { WrongSplit } from '../../../contract/operator.ts';
import type { PlacedFile } from '../../files/input-file.ts';
import { BLOCK_BYTES, type Picked, PickedBlocks } from '../../files/picked-records.ts';
import { type Dialect, terminatorOf } from './dialect.ts';
import { quoteHint } from './faults.ts';
import { RecordScanner, type Starts } from './scanner.ts';

/** A delimited file whose header has been parsed. */
export interface DelimitedFile extends PlacedFile {
  dialect: Dialect;
  /** The field that holds each column. */
  fields: number[];
  fieldCount: number;
  hasHeader: boolean;
  /** Where its records lie. */
  dataStart: number;
  dataEnd: number;
}

export class BlockReader {
  readonly scanner: RecordScanner;
  readonly #source: DelimitedFile;
  readonly #file: OpenFile;
  readonly #terminator: number;
  readonly #buffer = new Region(BLOCK_BYTES + 1);
  readonly #picked = new PickedBlocks(this.#buffer);

  /** With `checksQuotes`, the scanner can tell whether a block is quoted as a writer would. */
  constructor(source: DelimitedFile, file: OpenFile, checksQuotes = false) {
    this.#source = source;
    this.#file = file;
    this.#terminator = terminatorOf(source.dialect);
    this.scanner = new RecordScanner(
      { ...source.dialect, checksQuotes },
      source.fieldCount,
      source.hasHeader,
    );
  }

  /** Scans the records from one offset to another, and yields the offset of each block. */
  *range(start: number, end: number): Generator<number> {
    for (let position = start, wanted = BLOCK_BYTES; position < end;) {
      const bytes = Math.min(wanted, end - position);
      // Growing by steps would cut the heap up, and leave no room for the index of a long record.
      const buffer = this.#buffer.reserve(bytes > BLOCK_BYTES ? limits.recordBytesMax : bytes + 1);
      readInto(this.#file, buffer, bytes, position);
      const reachesEnd = position + bytes === end;
      const linesEnd = reachesEnd
        ? this.#endLine(buffer + bytes)
        : buffer + heapBuffer.subarray(buffer, buffer + bytes).lastIndexOf(this.#terminator) + 1;
      const consumed = this.scanner.scan(buffer, linesEnd);
      if (consumed > 0) {
        this.#refuseRunawayQuotes(position);
        yield position;
        position += consumed;
        wanted = BLOCK_BYTES;
      } else if (reachesEnd) {
        if (end < this.#source.dataEnd) throw new WrongSplit();
        const orEscaped = this.#source.dialect.escape ? ', or its line end is escaped' : '';
        const message = `a quote in this record is never closed${orEscaped}`;
        throw this.#error(position, message, this.#quoteHint(buffer, linesEnd));
      } else if (wanted >= limits.recordBytesMax - 64) {
        const size = formatBytes(limits.recordBytesMax);
        const [message, hint] =
          linesEnd > buffer
            ? [`a quote in this record is not closed within ${size}`, this.#quoteHint(buffer, linesEnd)]
            : [`a record may have at most ${size}`, 'If lines end in some other way, set lineEnd: TEXT'];
        throw this.#error(position, message, hint);
      } else wanted = 4 * (wanted + 64) - 64;
    }
  }

  /** Scans only some records. */
  *picked(picked: Picked): Generator<Starts> {
    for (const { address, bytes, first } of this.#picked.blocks(this.#file, picked)) {
      this.scanner.scan(address, this.#endLine(address + bytes));
      yield { list: picked.starts.byteOffset + 4 * first, base: picked.base };
    }
  }

  /** The last line of a file need not have an end. */
  #endLine(end: number): number {
    if (u8[end - 1] === this.#terminator) return end;
    u8[end] = this.#terminator;
    return end + 1;
  }

  /** A broken quote that spans lines has swallowed other records, so it cannot be set aside as one bad row. */
  #refuseRunawayQuotes(position: number): void {
    const { scanner } = this;
    for (const { record, kind, bad } of scanner.flaws) {
      if (kind !== 'quote' || !scanner.textOf(record).includes(String.fromCharCode(this.#terminator)))
        continue;
      throw this.#error(
        position + scanner.offsetOf(record),
        'a quote in this record is not closed where it should be',
        bad.hint,
      );
    }
  }

  /** Goes by a record's first line, since the rest may be other records. */
  #quoteHint(start: number, end: number): string | undefined {
    const { dialect } = this.#source;
    const line = textAt(start, kernels.findByte(start, end, this.#terminator));
    return dialect.quote && line.includes(dialect.quote) ? quoteHint(line, dialect) : undefined;
  }

  #error(offset: number, message: string, hint?: string): Error {
    return runError(message, { origins: [this.#source.originBase + offset], hint });
  }
}
