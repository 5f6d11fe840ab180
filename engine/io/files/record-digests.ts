// The tasks that digest ranges of a file's records, or find their digests in the cache.
import { linkSync, utimesSync } from 'node:fs';
import { join } from 'node:path';
import { errorCode } from '../../../config/diagnostics.ts';
import { disk, type OpenFile } from '../../../partitions/disk/disk.ts';
import { withFile } from '../../../partitions/disk/files.ts';
import { uniqueId } from '../../../partitions/disk/unique-id.ts';
import {
  type DigestIndex,
  readDigestIndex,
  writeDigestIndex,
} from '../../../partitions/exchange/digest-cache.ts';
import { DigestWriter, PAGE_ROWS } from '../../../partitions/exchange/digests.ts';
import { type Address, withScope } from '../../../partitions/kernels/heap.ts';
import type { Operator, Task } from '../../contract/operator.ts';
import { type PlacedFile, requireUnchanged } from './input-file.ts';
import type { FileRange } from './splits.ts';

/** Offsets within a page must fit 31 bits. */
const PAGE_SPAN_BYTES_MAX = 2 ** 30;

export type DigestSplit<Range> = Range & {
  /** Two numbers for each piece of a record that is digested. */
  pieces: number[];
  /** Where the digests go, and their name in the cache. The two are on one disk. */
  folder: string;
  cached?: string;
};

export class DigestPages {
  readonly writer: DigestWriter;
  readonly index: DigestIndex;

  constructor(out: OpenFile, start: number) {
    this.writer = new DigestWriter(out);
    this.index = { pages: this.writer.pages, bases: [start], passedOver: 0 };
  }

  /** For the records from a position on: the first one's number and offset in its page, and the list to put each one's offset in. */
  addRecords(position: number, count: number): { first: number; offset: number; offsets: Address } {
    const [{ offsets }, { bases }] = [this.writer, this.index];
    if (offsets.length >= PAGE_ROWS || position - bases.at(-1)! > PAGE_SPAN_BYTES_MAX) this.endPage(position);
    return { first: offsets.length, offset: position - bases.at(-1)!, offsets: offsets.extend(count) };
  }

  endPage(position: number): void {
    this.writer.offsets.push(position - this.index.bases.at(-1)!);
    this.writer.endPage();
    this.index.bases.push(position);
  }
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

/** Gives `defineOperator` its second argument. */
export const cachingDigests =
  <Config, Range extends FileRange<PlacedFile>>(
    digest: (config: Config, task: Task, split: DigestSplit<Range>, pages: DigestPages) => void,
  ): Operator<Config, DigestSplit<Range>, DigestIndex[]>['start'] =>
  (config, task) => {
    const indexes: DigestIndex[] = [];
    const digestInto = (out: OpenFile, split: DigestSplit<Range>): DigestIndex => {
      const pages = new DigestPages(out, split.start);
      digest(config, task, split, pages);
      pages.endPage(split.end);
      requireUnchanged(task.open(split.file.path), split.file);
      writeDigestIndex(out, pages.index, pages.writer.position);
      return pages.index;
    };
    return {
      read(split) {
        const [path, { cached }] = [join(split.folder, uniqueId()), split];
        // The run's own link keeps the digests on disk, whatever another run evicts.
        let index = cached && tryLink(cached, path) ? readDigestIndex(path, cached) : undefined;
        task.count(index ? 'bytesFromCache' : 'bytesDigested', split.end - split.start);
        if (!index) {
          disk.remove(path);
          index = withScope(() => withFile(disk.create(path), (out) => digestInto(out, split)));
          if (cached) tryLink(path, cached);
        }
        task.count('passedOver', index.passedOver);
        indexes.push(index);
      },
      end: () => indexes,
    };
  };
