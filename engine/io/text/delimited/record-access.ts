import { accessSync, constants, mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { DEFAULT_POOL } from '../../../../config/apt.ts';
import { errorCode } from '../../../../config/diagnostics.ts';
import { foldersIn, requireFolder } from '../../../../config/nodes.ts';
import { PRIVATE } from '../../../../partitions/disk/disk.ts';
import { namesIn } from '../../../../partitions/disk/files.ts';
import {
  CACHE_FOLDER,
  DIGEST_VERSION,
  type DigestIndex,
  trimCache,
} from '../../../../partitions/exchange/digest-cache.ts';
import { type Picks, rowsIn } from '../../../../partitions/exchange/digests.ts';
import { bytesOf } from '../../../../partitions/exchange/run-file.ts';
import { checksumOf } from '../../../../partitions/kernels/checksum.ts';
import type { Split } from '../../../contract/operator.ts';
import { showColumns } from '../../../logical/columns.ts';
import { type DigestSample, PAIRS_WANTED } from '../../../operators/diff/bypass.ts';
import type { DigestRequest, RecordAccess } from '../../../operators/scan.ts';
import { defineStep, type Step } from '../../../operators/step.ts';
import type { Io } from '../../io.ts';
import type { DelimitedFile } from './blocks.ts';
import { type DigestSplit, sampleDigests, textDigests } from './digests.ts';
import type { TextSourceConfig } from './field-cutter.ts';
import type { PickedRecords, TextFiles } from './splits.ts';

/** Smaller files are digested again in less time than the cache takes. */
const CACHED_BYTES_MIN = 256 * 1024;
/** Reading and parsing a few scattered records costs as much as digesting this many times their bytes. */
const SPARSE_READ_COST = 8;
const SAMPLED_STRETCHES = 4;

/** Adjacent fields as ranges: first, last, first, last. */
function rangesOf(fields: number[]): number[] {
  const present = new Set(fields);
  return [...present]
    .sort((a, b) => a - b)
    .flatMap((field) => [
      ...(present.has(field - 1) ? [] : [field]),
      ...(present.has(field + 1) ? [] : [field]),
    ]);
}

function digestedPieces(file: DelimitedFile, { columns, inRanges }: DigestRequest): number[] {
  const fields = columns.map((column) => file.fields[column]);
  return inRanges ? rangesOf(fields) : fields.flatMap((field) => [field, field]);
}

/** A file changed within one tick of its disk's clock could change again and keep its identity. */
function isSettled(identity: string): boolean {
  const changedNs = BigInt(identity.split(':').at(-1)!);
  return Date.now() - Number(changedNs / 1_000_000n) > (changedNs % 1_000_000_000n === 0n ? 2500 : 25);
}

/** Lets a compare digest a text read's records, and then read only those that it picks. */
export class TextRecords implements RecordAccess {
  readonly #io: Io;
  readonly #files: TextFiles;
  readonly #config: TextSourceConfig;
  #digested: DigestSplit[] = [];
  #indexes: DigestIndex[] = [];

  constructor(io: Io, files: TextFiles, config: TextSourceConfig) {
    this.#io = io;
    this.#files = files;
    this.#config = config;
  }

  meaningOf({ columns }: Pick<DigestRequest, 'columns'>): string {
    const { schema, formats } = this.#config;
    const { quote, unchanged, escape, delimiter } = this.#files.inputs[0].dialect;
    return JSON.stringify([
      quote,
      unchanged,
      escape && escape + delimiter,
      columns.map((index) => [schema[index].type, formats[index]]),
    ]);
  }

  layoutOf({ columns }: Pick<DigestRequest, 'columns'>): string | undefined {
    const layouts = this.#files.inputs.map(({ dialect, fields }) =>
      JSON.stringify([dialect.delimiter, columns.map((index) => fields[index])]),
    );
    return new Set(layouts).size === 1 ? layouts[0] : undefined;
  }

  digest(request: DigestRequest): Step {
    const { key } = request;
    return defineStep({
      role: 'action',
      operator: textDigests,
      label: `digest the records by ${showColumns(this.#config.schema, key.columns)}`,
      config: () => ({ ...this.#config, key }),
      splits: () => this.#digestSplits(request),
      resplit: (wrong) => this.#files.resplit(wrong),
      finish: (results) => {
        this.#indexes = results.flat();
      },
    });
  }

  sample(request: DigestRequest): DigestSample {
    const [splits, sample] = [this.#files.splits(), new Map() as DigestSample];
    const total = splits.reduce((sum, { bytes }) => sum + bytes, 0);
    const config = { ...this.#config, key: request.key };
    const stretches = Math.min(SAMPLED_STRETCHES, splits.length);
    for (let at = 0, bytes = 0; at < stretches; at++) {
      const { data } = splits[Math.floor((at * splits.length) / stretches)];
      const wanted = Math.sqrt((PAIRS_WANTED * total * sample.size) / (bytes || 1));
      const split = { ...data, pieces: digestedPieces(data.file, request) };
      bytes += sampleDigests(config, split, sample, (wanted * (at + 1)) / stretches);
    }
    return sample;
  }

  onTrial(config: TextSourceConfig): TextSourceConfig {
    return { ...config, isOnTrial: true };
  }

  picked(picks: Picks): { splits: Split<PickedRecords>[]; bytes: number } {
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

  async #digestSplits(request: DigestRequest): Promise<Split<DigestSplit>[]> {
    const [io, { key }] = [this.#io, request];
    const splits = this.#files.splits();
    const inputs = new Map(this.#files.inputs.map(({ input }) => [input.name, input]));
    const disks = splits.some(({ data }) => data.file.size >= CACHED_BYTES_MIN) ? this.#cacheFolders() : [];
    const found = new Map(
      disks.flatMap((disk) => namesIn(join(disk, CACHE_FOLDER)).map((name) => [name, disk] as const)),
    );
    const result: Split<DigestSplit>[] = [];
    for (const [index, { data, bytes }] of splits.entries()) {
      const { file, start, end } = data;
      const pieces = digestedPieces(file, request);
      const { source, isPipe, encoding, identity: own } = inputs.get(file.name)!;
      const identity = source.knownAs ?? own;
      const keyFields = key.columns.map((column) => [
        file.fields[column],
        this.#config.schema[column].nullable,
      ]);
      const facts = JSON.stringify([
        DIGEST_VERSION,
        identity,
        encoding,
        start,
        end,
        file.dialect,
        file.hasHeader,
        file.fieldCount,
        pieces,
        keyFields,
        this.meaningOf(key),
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
