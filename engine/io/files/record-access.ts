import { accessSync, constants, mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { DEFAULT_POOL } from '../../../config/apt.ts';
import { errorCode } from '../../../config/diagnostics.ts';
import { foldersIn, requireFolder } from '../../../config/nodes.ts';
import type { Schema } from '../../../config/schema.ts';
import type { Key } from '../../../partitions/batch/key-encoder.ts';
import { PRIVATE } from '../../../partitions/disk/disk.ts';
import { namesIn } from '../../../partitions/disk/files.ts';
import {
  CACHE_FOLDER,
  DIGEST_VERSION,
  type DigestIndex,
  trimCache,
} from '../../../partitions/exchange/digest-cache.ts';
import { type Picks, rowsIn } from '../../../partitions/exchange/digests.ts';
import { bytesOf } from '../../../partitions/exchange/run-file.ts';
import { checksumOf } from '../../../partitions/kernels/checksum.ts';
import type { Split } from '../../contract/operator.ts';
import { showColumns } from '../../logical/columns.ts';
import type { DigestRequest, RecordAccess } from '../../operators/scan.ts';
import type { Step } from '../../operators/step.ts';
import type { Io } from '../io.ts';
import type { InputFile, PlacedFile } from './input-file.ts';
import type { PickedRecords } from './picked-records.ts';
import type { DigestSplit } from './record-digests.ts';
import type { FileRange } from './splits.ts';

/** Smaller files are digested again in less time than the cache takes. */
const CACHED_BYTES_MIN = 256 * 1024;
/** Reading and parsing a few scattered records costs as much as digesting this many times their bytes. */
const SPARSE_READ_COST = 8;

/** A file changed within one tick of its disk's clock could change again and keep its identity. */
function isSettled(identity: string): boolean {
  const changedNs = BigInt(identity.split(':').at(-1)!);
  return Date.now() - Number(changedNs / 1_000_000n) > (changedNs % 1_000_000_000n === 0n ? 2500 : 25);
}

/** What a format knows of its records. */
export interface Digestible<Range extends FileRange<PlacedFile>> extends Required<
  Pick<RecordAccess, 'meaningOf' | 'layoutOf'>
> {
  schema: Schema;
  inputs: InputFile[];
  splits(): Split<Range>[];
  /** Its operator is one that `cachingDigests` has made. */
  digesting(key: Key): Pick<Step<never, never, DigestIndex[]>, 'operator'> & Pick<Step, 'config' | 'resplit'>;
  piecesOf(file: Range['file'], request: DigestRequest): number[];
  /** All else that a range's digests depend on. */
  factsOf(file: Range['file'], key: Key): unknown[];
}

/** Lets a compare digest the records of a read's files, and then read only those that it picks. */
export class FileRecords<Range extends FileRange<PlacedFile>> implements RecordAccess {
  readonly meaningOf: RecordAccess['meaningOf'];
  readonly layoutOf: RecordAccess['layoutOf'];
  readonly #io: Io;
  readonly #format: Digestible<Range>;
  #digested: DigestSplit<Range>[] = [];
  #indexes: DigestIndex[] = [];

  constructor(io: Io, format: Digestible<Range>) {
    this.#io = io;
    this.#format = format;
    this.meaningOf = format.meaningOf;
    this.layoutOf = format.layoutOf;
  }

  digest(request: DigestRequest): Step {
    return {
      ...(this.#format.digesting(request.key) as Pick<Step, 'operator' | 'config'>),
      role: 'action',
      label: `digest the records by ${showColumns(this.#format.schema, request.key.columns)}`,
      splits: () => this.#digestSplits(request),
      finish: (results) => void (this.#indexes = (results as DigestIndex[][]).flat()),
    };
  }

  picked(picks: Picks): { splits: Split<PickedRecords<Range['file']>>[]; bytes: number } {
    const pages = this.#indexes.flatMap(({ pages: own, bases }, split) =>
      own.map((page, at) => ({
        file: this.#digested[split].file,
        page,
        base: bases[at],
        whole: bases[at + 1] - bases[at],
      })),
    );
    const picked = pages
      .map(({ whole, ...page }, at) => ({
        data: { ...page, picks: picks[at] },
        whole,
        bytes: (whole * bytesOf(picks[at])) / 4 / rowsIn(page.page),
      }))
      .filter(({ bytes }) => bytes > 0);
    return {
      splits: picked.map(({ data, whole, bytes }) => ({
        data,
        bytes: Math.min(whole, SPARSE_READ_COST * bytes),
      })),
      bytes: picked.reduce((sum, { bytes }) => sum + bytes, 0),
    };
  }

  /** The disks that can hold a cache. */
  #cacheFolders(): string[] {
    const { configuration } = this.#io.job;
    const disks = new Set(this.#io.nodes.flatMap((node) => foldersIn(node.disks, DEFAULT_POOL)));
    return [...disks].flatMap((folder) => {
      requireFolder(configuration, folder);
      try {
        mkdirSync(join(folder, CACHE_FOLDER), { recursive: true, mode: PRIVATE });
        for (const needed of [folder, join(folder, CACHE_FOLDER)]) accessSync(needed, constants.W_OK);
        return folder;
      } catch (error) {
        if (!errorCode(error)) throw error;
        return [];
      }
    });
  }

  async #digestSplits(request: DigestRequest): Promise<Split<DigestSplit<Range>>[]> {
    const [io, { key }] = [this.#io, request];
    const splits = this.#format.splits();
    const inputs = new Map(this.#format.inputs.map((input) => [input.name, input]));
    const isCached = !io.job.look && splits.some(({ data }) => data.file.size >= CACHED_BYTES_MIN);
    const disks = isCached ? this.#cacheFolders() : [];
    const found = new Map(
      disks.flatMap((disk) => namesIn(join(disk, CACHE_FOLDER)).map((name) => [name, disk] as const)),
    );
    const result: Split<DigestSplit<Range>>[] = [];
    for (const [index, { data, bytes }] of splits.entries()) {
      const { file, start, end } = data;
      const pieces = this.#format.piecesOf(file, request);
      const { source, isPipe, encoding, identity: own } = inputs.get(file.name)!;
      const identity = source.knownAs ?? own;
      const facts = JSON.stringify([
        DIGEST_VERSION,
        identity,
        encoding,
        start,
        end,
        pieces,
        this.#format.factsOf(file, key),
      ]);
      const name = checksumOf(facts) + checksumOf(`${facts}.`);
      const disk =
        isPipe || source.isPassing || file.size < CACHED_BYTES_MIN || !isSettled(identity)
          ? undefined
          : (found.get(name) ?? disks[index % disks.length]);
      const folder = disk ? await io.job.folders.under(disk) : await io.scratchFolder();
      result.push({
        data: {
          ...data,
          pieces,
          folder,
          cached: disk && join(disk, CACHE_FOLDER, name),
        },
        bytes: found.has(name) ? bytes / 10 : bytes,
      });
    }
    this.#digested = result.map(({ data }) => data);
    const inUse = new Set(this.#digested.flatMap(({ cached }) => cached ?? []));
    io.onEnd(() => disks.forEach((disk) => trimCache(join(disk, CACHE_FOLDER), inUse)));
    return result;
  }
}
