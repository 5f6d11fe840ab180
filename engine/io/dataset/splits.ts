// Cuts a dataset's files into splits, between their blocks.
import { hasImplicitOrdinals, layoutOf } from '../../../partitions/dataset/arrow-layout.ts';
import type { Bases } from '../../../partitions/dataset/arrow-reader.ts';
import type { Segment, StoredDigests } from '../../../partitions/dataset/descriptor.ts';
import type { OpenDataset } from '../../../partitions/dataset/open-dataset.ts';
import type { Split } from '../../contract/operator.ts';
import type { PagedSplit } from './record-access.ts';
import type { DatasetSplit } from './source.ts';

export type WholeFile = Split<DatasetSplit> & { digests: StoredDigests[]; plainBytes: number };

const sumOf = (numbers: number[]): number => numbers.reduce((sum, number) => sum + number, 0);

export function wholeFilesOf(
  { descriptor, files }: OpenDataset,
  segment: Segment,
  { ordinalBase, originBase }: Bases,
  isPartitioned: boolean,
): WholeFile[] {
  const stored = layoutOf(segment);
  const rowBytes =
    segment.columns &&
    sumOf(segment.columns.map(({ plainBytes }) => plainBytes)) / sumOf(segment.files.map(({ rows }) => rows));
  // Every partition of an `entire` dataset has all the rows.
  const isRead = (partition: number): boolean =>
    descriptor.partitioning.method !== 'entire' || partition === 0;
  return segment.files
    .filter(({ partition }) => isRead(partition))
    .map(({ digests = [], ...data }) => {
      const bases = { ordinalBase, originBase };
      if (hasImplicitOrdinals(segment)) ordinalBase += data.rows;
      return {
        data: { file: files.get(data.path)!, data, stored, firstBlock: 0, endBlock: data.blocks, ...bases },
        bytes: data.bytes,
        partition: isPartitioned ? data.partition : undefined,
        digests,
        plainBytes: rowBytes ? rowBytes * data.rows : data.bytes,
      };
    });
}

function partOf(
  { data, bytes, partition }: Split<DatasetSplit>,
  firstBlock: number,
  endBlock: number,
): Split<DatasetSplit> {
  const share = (endBlock - firstBlock) / (data.endBlock - data.firstBlock);
  return { data: { ...data, firstBlock, endBlock }, bytes: share * bytes, partition };
}

function cut(split: Split<DatasetSplit>, step: number): Split<DatasetSplit>[] {
  const { firstBlock, endBlock } = split.data;
  return Array.from({ length: Math.ceil((endBlock - firstBlock) / step) }, (_, index) =>
    partOf(split, firstBlock + index * step, Math.min(firstBlock + (index + 1) * step, endBlock)),
  );
}

export const splitsOf = (files: WholeFile[], splitBytes: number): Split<DatasetSplit>[] =>
  files.flatMap((file) => cut(file, Math.ceil(file.data.endBlock / Math.ceil(file.bytes / splitBytes))));

export const blocksOf = (split: Split<DatasetSplit>): Split<DatasetSplit>[] => cut(split, 1);

export const pagedSplitsOf = (files: WholeFile[]): PagedSplit[] =>
  files.flatMap((file) =>
    file.digests.map((page, at) => ({
      ...partOf(file, file.digests[at - 1]?.endBlock ?? 0, page.endBlock),
      page,
      plainBytes: (file.plainBytes * page.rows) / file.data.data.rows,
    })),
  );
