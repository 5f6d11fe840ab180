// A file to be read by position. Whatever cannot be (gzip, a pipe, UTF-16) is first spooled to a scratch disk.
import { createReadStream, readFileSync, statSync } from 'node:fs';
import { pipeline } from 'node:stream';
import { setImmediate as breathe } from 'node:timers/promises';
import { createGunzip, gunzipSync } from 'node:zlib';
import { asRestageError, errorCode, runError, stoppedError } from '../../../config/diagnostics.ts';
import { formatBytes, limits } from '../../../config/limits.ts';
import { disk, type OpenFile } from '../../../partitions/disk/disk.ts';
import { closeFile, identityOf, openFile, readBytes, withFile } from '../../../partitions/disk/files.ts';
import type { Task } from '../../contract/operator.ts';
import type { Shorten } from '../excerpt.ts';
import { decodedBytes, extendsAscii, iconv, isEbcdic, UTF8 } from './encoding.ts';
import { refuseKnownKind } from './file-kind.ts';

const STREAM_BYTES = 256 * 1024;
/** Setting up streams would cost more than reading a file of this size whole. */
const WHOLE_BYTES_MAX = 64 * 1024;

/** An input as tasks see it. */
export interface Seekable {
  /** What the user calls it. */
  name: string;
  path: string;
  identity: string;
  size: number;
}

export function changedError(file: string): Error {
  return runError('the file changed while it was being read', {
    at: { file },
    hint: 'Run again once it is complete.',
  });
}

/** Each host has its own numbers for a device, and may have for a file. The conductor checks those at the end. */
const sizeAndTimes = (identity: string): string => identity.replace(/^\d+:\d+:/, '');

export function requireUnchanged(file: OpenFile, { name, identity }: Seekable): OpenFile {
  if (sizeAndTimes(identityOf(file)!) !== sizeAndTimes(identity)) throw changedError(name);
  return file;
}

/** Opens one of the job's inputs in a task, and checks that it has not changed. */
export function openInput(task: Task, file: Seekable): OpenFile {
  return task.asInput(requireUnchanged(task.open(file.path), file));
}

export interface InputSource {
  path: string;
  /** For messages. Unset: the path. */
  name?: string;
  /** The identity of a file that is known to have, or to give, the same bytes. */
  knownAs?: string;
  /** Set where the file lasts only for this run. */
  isPassing?: boolean;
  /** Set where it holds a server's rows, which have no identity but their text. */
  isFetched?: boolean;
  /** Set where a check has fetched only some of the read's bytes. */
  isExcerpt?: boolean;
  /** Unset: whether the path ends in .gz. */
  isCompressed?: boolean;
}

export class InputFile {
  readonly name: string;
  readonly source: InputSource;
  readonly identity: string;
  /** As it lies on disk. */
  readonly storedBytes: number;
  readonly isPipe: boolean;
  readonly isCompressed: boolean;
  /** The encoding of what tasks read. */
  readonly encoding: string;
  /** Set from the start for a plain file, and otherwise by `spool`. */
  seekable?: Seekable;
  readonly #decodedFrom?: string;

  /** `isText` allows decoding the whole file ahead of its parser. */
  constructor(source: InputSource, encoding: string, isText: boolean) {
    const { path, name = path } = (this.source = source);
    const stats = statSync(path);
    if (stats.isDirectory()) throw runError('this is a folder, not a file', { at: { file: name } });
    this.name = name;
    this.identity = identityOf(path)!;
    this.storedBytes = stats.size;
    this.isPipe = !stats.isFile();
    this.isCompressed = source.isCompressed ?? /\.gz$/i.test(path);
    this.#decodedFrom = isText && !extendsAscii(encoding) ? encoding : undefined;
    this.encoding = this.#decodedFrom ? UTF8 : encoding;
    if (!this.isPipe && !this.isCompressed && !this.#decodedFrom) {
      this.seekable = { name, path, identity: this.identity, size: stats.size };
    }
  }

  /** The first bytes of what tasks will read; all of it if there are fewer than asked for. */
  async head(bytes: number): Promise<Buffer> {
    if (this.seekable) {
      const { path, size } = this.seekable;
      return withFile(openFile(path), (file) => readBytes(file, Math.min(bytes, size), 0));
    }
    const chunks: Buffer[] = [];
    let size = 0;
    for await (const chunk of this.chunks()) {
      chunks.push(chunk);
      if ((size += chunk.length) >= bytes) break;
    }
    return Buffer.concat(chunks, Math.min(size, bytes));
  }

  async spool(path: string, signal: AbortSignal, shorten: Shorten = (all) => all): Promise<void> {
    const file = disk.create(path);
    let size = 0;
    try {
      for await (const chunk of shorten(this.chunks(signal))) {
        disk.write(file, chunk, size);
        size += chunk.length;
      }
    } finally {
      closeFile(file);
    }
    this.seekable = { name: this.name, path, identity: identityOf(path)!, size };
  }

  verify(): void {
    if (!this.isPipe && identityOf(this.source.path) !== this.identity) throw changedError(this.name);
  }

  async *#unpacked(signal?: AbortSignal): AsyncGenerator<Buffer> {
    if (!this.isPipe && this.storedBytes <= WHOLE_BYTES_MAX) {
      await breathe(undefined, { signal });
      const whole = readFileSync(this.source.path);
      return yield this.isCompressed ? gunzipSync(whole) : whole;
    }
    const stored = createReadStream(this.source.path, { highWaterMark: STREAM_BYTES, signal });
    const stream = this.isCompressed
      ? pipeline(stored, createGunzip({ chunkSize: STREAM_BYTES }), () => undefined)
      : stored;
    let size = 0;
    for await (const chunk of stream as AsyncIterable<Buffer>) {
      size += chunk.length;
      if (size > Math.max(limits.gzipUncheckedBytes, stored.bytesRead * limits.gzipExpansionMax))
        throw runError(
          `beyond ${formatBytes(limits.gzipUncheckedBytes)}, a gzip file may unpack to at most ${limits.gzipExpansionMax} times its size`,
          { at: { file: this.name }, hint: 'If you trust this one, unpack it first.' },
        );
      yield chunk;
    }
  }

  /** All that tasks would read. */
  async *chunks(signal?: AbortSignal): AsyncGenerator<Buffer> {
    const decoder = this.#decodedFrom ? iconv().getDecoder(this.#decodedFrom as 'utf8') : undefined;
    // z/OS ends its lines in NL. A file's first line end shows whether it does.
    let lineEnd = decoder && isEbcdic(this.#decodedFrom!) ? undefined : '\n';
    const decoded = (text: string): Buffer =>
      decodedBytes(
        (lineEnd ??= /[\n\x85]/.exec(text)?.[0]) === '\x85' ? text.replaceAll('\x85', '\n') : text,
      );
    let isUnchecked = decoder && isEbcdic(this.#decodedFrom!);
    try {
      for await (const chunk of this.#unpacked(signal)) {
        if (isUnchecked) refuseKnownKind(chunk, this, 'EBCDIC', { texts: ['ascii'] });
        isUnchecked = false;
        yield decoder ? decoded(decoder.write(chunk)) : chunk;
      }
      if (decoder) yield decodedBytes(decoder.end() ?? '');
    } catch (error) {
      if (signal?.aborted) throw stoppedError();
      if (!errorCode(error)?.startsWith('Z_')) throw asRestageError(error, this.name);
      throw runError(`this is not a whole gzip file: ${(error as Error).message}`, {
        at: { file: this.name },
      });
    }
  }
}

/** A file with the ordinal and the origin of its start. `shownName` is its name from the job's folder. */
export type PlacedFile = Seekable & { shownName: string; ordinalBase: number; originBase: number };
