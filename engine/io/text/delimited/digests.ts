// Digests a range of a text file without parsing more than its keys.
import { orUndefined } from '../../../../config/or-undefined.ts';
import { type Column, newColumn, newRowList, NULLS } from '../../../../partitions/batch/batch.ts';
import { startAt } from '../../../../partitions/batch/cells.ts';
import { type Key, KeyEncoder } from '../../../../partitions/batch/key-encoder.ts';
import type { OpenFile } from '../../../../partitions/disk/disk.ts';
import { openFile, withFile } from '../../../../partitions/disk/files.ts';
import { type Address, allocateWords, i32, withScope } from '../../../../partitions/kernels/heap.ts';
import { kernels } from '../../../../partitions/kernels/kernels.ts';
import { BATCH_ROWS } from '../../../../partitions/kernels/layout.ts';
import { defineOperator } from '../../../contract/operator.ts';
import type { DigestSample } from '../../../operators/diff/bypass.ts';
import { openInput } from '../../files/input-file.ts';
import { cachingDigests } from '../../files/record-digests.ts';
import { BlockReader } from './blocks.ts';
import { FieldCutter, type TextSourceConfig } from './field-cutter.ts';
import type { RecordScanner } from './scanner.ts';
import type { TextRange } from './splits.ts';

/** The most that a sample reads of one split. */
const SAMPLED_BYTES_MAX = 4 * 1024 * 1024;

type DigestConfig = TextSourceConfig & { key: Key };
type TakeDigests = (keys: Column, digests: Column, records: Address, count: number) => void;

/** Returns a function that digests the good records of the scanner's latest block. */
function blockDigester(
  config: DigestConfig,
  { file, pieces }: Pick<TextRange, 'file'> & { pieces: number[] },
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

export const textDigests = defineOperator(
  'digest text',
  cachingDigests<DigestConfig, TextRange>((config, task, split, pages) => {
    const reader = new BlockReader(split.file, openInput(task, split.file));
    const [{ scanner }, { writer }, flawed] = [reader, pages, newRowList()];
    const digestBlock = blockDigester(config, split, scanner);
    for (const position of reader.range(split.start, split.end)) {
      task.checkStop();
      const { first, offset, offsets } = pages.addRecords(position, scanner.records);
      scanner.listOffsets(offset, offsets);
      pages.index.passedOver += scanner.blankCount;
      digestBlock((keys, digests, records, count) => writer.add(keys, digests, records, first, count));
      for (const { record } of scanner.flaws) {
        i32[flawed >> 2] = record;
        writer.add(NULLS, NULLS, flawed, first, 1);
      }
    }
  }),
);
