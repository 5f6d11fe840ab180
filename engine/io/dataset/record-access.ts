// Lets a compare match the digests that two datasets have stored, and then read only the rows that it picks.
import { showType } from '../../../config/data-type.ts';
import type { Schema } from '../../../config/schema.ts';
import type { StoredDigests } from '../../../partitions/dataset/descriptor.ts';
import { checkDigests, pageBytesOf } from '../../../partitions/dataset/stored-digests.ts';
import { bytesOf } from '../../../partitions/exchange/run-file.ts';
import { Region } from '../../../partitions/kernels/region.ts';
import { defineOperator, type Split } from '../../contract/operator.ts';
import type { Digested } from '../../operators/diff/match-digests.ts';
import type { RecordAccess } from '../../operators/scan.ts';
import { defineStep } from '../../operators/step.ts';
import { type DatasetSplit, withDataFile } from './source.ts';

/** The blocks that one page of digests is of. */
export type PagedSplit = Split<DatasetSplit> & { page: StoredDigests; plainBytes: number };

type Pages = Pick<DatasetSplit, 'file' | 'data'> & { pages: StoredDigests[] };

const TASK_BYTES = 8 * 1024 * 1024;

const checkPages = defineOperator<null, Pages, Digested>('check digests', (_, task) => {
  const digested: Digested = [];
  const region = task.lasting('page of digests', () => new Region());
  return {
    read: (split) =>
      withDataFile(task, split, (source) => {
        const pages = split.pages.map((page) => ({
          path: split.file.path,
          kept: split.file,
          start: page.start,
          ends: checkDigests(source, page, region),
        }));
        digested.push({ pages });
      }),
    end: () => digested,
  };
});

function pagesToCheck(paged: PagedSplit[]): Split<Pages>[] {
  const splits: Split<Pages>[] = [];
  for (const { data: own, page } of paged) {
    if (splits.at(-1)?.data.data !== own.data || splits.at(-1)!.bytes >= TASK_BYTES)
      splits.push({ data: { file: own.file, data: own.data, pages: [] }, bytes: 0 });
    splits.at(-1)!.data.pages.push(page);
    splits.at(-1)!.bytes += pageBytesOf(page.rows);
  }
  return splits;
}

/** The digests are by this key, and of all the columns. */
export const storedRecords = (schema: Schema, digestKey: number[], paged: PagedSplit[]): RecordAccess => ({
  meaningOf: ({ key, columns }) =>
    String(key.columns) === String(digestKey) && columns.length === schema.length
      ? JSON.stringify(['stored', columns, schema.map(({ type }) => showType(type))])
      : undefined,
  digest: () =>
    defineStep({
      role: 'action',
      operator: checkPages,
      label: 'check the stored digests',
      config: () => null,
      splits: () => pagesToCheck(paged),
    }),
  picked(picks) {
    const shareOf = (at: number): number => bytesOf(picks[at]) / 4 / paged[at].page.rows;
    return {
      splits: paged.flatMap(({ data, bytes, partition }, at) =>
        shareOf(at) > 0 ? { data: { ...data, picks: picks[at] }, bytes, partition } : [],
      ),
      bytes: paged.reduce((sum, { plainBytes }, at) => sum + plainBytes * shareOf(at), 0),
    };
  },
});
