// Digests a range of a text file without parsing more than its keys, and finds the records that a compare picks.
import { linkSync, utimesSync } from 'node:fs';
import { join } from 'node:path';
import { errorCode } from '../../../../config/diagnostics.ts';
import { orUndefined } from '../../../../config/or-undefined.ts';
import { type Column, newColumn, newRowList, NULLS } from '../../../../partitions/batch/batch.ts';
import { startAt } from '../../../../partitions/batch/cells.ts';
import { type Key, KeyEncoder } from '../../../../partitions/batch/key-encoder.ts';
import { disk, type OpenFile } from '../../../../partitions/disk/disk.ts';
import { openFile, withFile } from '../../../../partitions/disk/files.ts';
import { uniqueId } from '../../../../partitions/disk/unique-id.ts';
import {
  type DigestIndex,
  readDigestIndex,
  writeDigestIndex,
} from '../../../../partitions/exchange/digest-cache.ts';
import { DigestWriter, PAGE_ROWS } from '../../../../partitions/exchange/digests.ts';
import { type Address, allocateWords, i32, withScope } from '../../../../partitions/kernels/heap.ts';
import { kernels } from '../../../../partitions/kernels/kernels.ts';
import { BATCH_ROWS } from '../../../../partitions/kernels/layout.ts';
import { defineOperator, type Task } from '../../../contract/operator.ts';
import type { DigestSample } from '../../../operators/diff/bypass.ts';
import { openInput, requireUnchanged } from '../../files/input-file.ts';
import { BlockReader } from './blocks.ts';
import { FieldCutter, type TextSourceConfig } from './field-cutter.ts';
import type { RecordScanner } from './scanner.ts';
import type { TextRange } from './splits.ts';

/** Offsets within a page must fit 31 bits. */
const PAGE_SPAN_BYTES_MAX = 2 ** 30;
/** The most that a sample reads of one split. */
const SAMPLED_BYTES_MAX = 4 * 1024 * 1024;

export interface DigestSplit extends TextRange {
  /** The first and last field of each piece of a record that is digested. */
  pieces: number[];
  /** Where the digests go, and their name in the cache. The two are on one disk. */
  folder: string;
  cached?: string;
}

type DigestConfig = TextSourceConfig & { key: Key };
type TakeDigests = (keys: Column, digests: Column, records: Address, count: number) => void;

/** Returns a function that digests the good records of the scanner's latest block. */
function blockDigester(
  config: DigestConfig,
  { file, pieces }: Pick<DigestSplit, 'file' | 'pieces'>,
  scanner: RecordScanner,
): (take: TakeDigests) => void {
  const { dialectAddress, index } = scanner;
  const cutter = new FieldCutter(config, config.key.columns);
  const encoder = new KeyEncoder(config.schema, { ...config.key, mayBeMissing: true });
  const [ranges, digests] = [allocateWords(pieces), newColumn()];
  return (take) => {
    for (let first = 0; first < scanner.goodCount; first += BATCH_ROWS) {
      const [records, count] = [scanner.good + 4 * first, Math.min(BATCH_ROWS, scanner.goodCount - first)];
      const keys = encoder.encode(cutter.cut(scanner, file, records, count));
      kernels.digestRecords(records, count, ranges, pieces.length / 2, dialectAddress, index, digests);
      take(keys, digests, records, count);
    }
  };
}

/** Adds the digests of a split's first records to a sample, until it has so many. Returns how many bytes they came from. */
export function sampleDigests(
  config: DigestConfig,
  split: TextRange & { pieces: number[] },
  sample: DigestSample,
  size: number,
): number {
  const { file, start, end } = split;
  let bytes = 0;
  const read = (open: OpenFile): void => {
    const [reader, hashes] = [new BlockReader(file, open), newRowList()];
    const digestBlock = blockDigester(config, split, reader.scanner);
    for (const position of reader.range(start, end)) {
      digestBlock((keys, digests, _, count) => {
        kernels.hashKeys(keys, count, 0, 0, hashes);
        for (let row = 0; row < count; row++) sample.set(i32[(hashes >> 2) + row], startAt(digests, row));
      });
      bytes = position + reader.scanner.offsetOf(reader.scanner.records) - start;
      if (sample.size >= size || bytes >= SAMPLED_BYTES_MAX) return;
    }
  };
  // The task that reads this split will meet the same fault, after any earlier ones.
  orUndefined(() => withScope(() => withFile(openFile(file.path), read)));
  return bytes;
}

function digestRange(config: DigestConfig, task: Task, split: DigestSplit, out: OpenFile): DigestIndex {
  const { file, start, end } = split;
  const reader = new BlockReader(file, openInput(task, file));
  const { scanner } = reader;
  const digestBlock = blockDigester(config, split, scanner);
  const [writer, flawed] = [new DigestWriter(out), newRowList()];
  const index: DigestIndex = { pages: writer.pages, bases: [start], passedOver: 0 };
  const endPage = (offset: number): void => {
    writer.offsets.push(offset - index.bases.at(-1)!);
    writer.endPage();
    index.bases.push(offset);
  };

  for (const position of reader.range(start, end)) {
    task.checkStop();
    if (writer.offsets.length >= PAGE_ROWS || position - index.bases.at(-1)! > PAGE_SPAN_BYTES_MAX)
      endPage(position);
    const base = writer.offsets.length;
    scanner.listOffsets(position - index.bases.at(-1)!, writer.offsets.extend(scanner.records));
    index.passedOver += scanner.blankCount;
    digestBlock((keys, digests, records, count) => writer.add(keys, digests, records, base, count));
    for (const { record } of scanner.flaws) {
      i32[flawed >> 2] = record;
      writer.add(NULLS, NULLS, flawed, base, 1);
    }
  }
  endPage(end);
  requireUnchanged(task.open(file.path), file);
  writeDigestIndex(out, index, writer.position);
  return index;
}

/** The cache only saves time, so a disk that refuses a link costs nothing else. */
function tryLink(from: string, to: string): boolean {
  try {
    linkSync(from, to);
    utimesSync(to, new Date(), new Date());
    return true;
  } catch (error) {
    if (!errorCode(error)) throw error;
    return false;
  }
}

export const textDigests = defineOperator<DigestConfig, DigestSplit, DigestIndex[]>(
  'digest text',
  (config, task) => {
    const indexes: DigestIndex[] = [];
    return {
      read(split) {
        const [path, { cached }] = [join(split.folder, uniqueId()), split];
        // The run's own link keeps the digests on disk, whatever another run evicts.
        let index = cached && tryLink(cached, path) ? readDigestIndex(path, cached) : undefined;
        task.count(index ? 'bytesFromCache' : 'bytesDigested', split.end - split.start);
        if (!index) {
          disk.remove(path);
          index = withScope(() =>
            withFile(disk.create(path), (out) => digestRange(config, task, split, out)),
          );
          if (cached) tryLink(path, cached);
        }
        task.count('passedOver', index.passedOver);
        indexes.push(index);
      },
      end: () => indexes,
    };
  },
);
