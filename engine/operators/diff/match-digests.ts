// Matches the digests of the two sides, one bucket at a time so that each table fits the cache, and picks every
// row whose key is not once on each side with the same digest.
import { type KeptFile, openKept } from '../../../partitions/dataset/kept-files.ts';
import { readInto, writeFrom } from '../../../partitions/disk/files.ts';
import { type DigestPage, type Picks, rowsIn } from '../../../partitions/exchange/digests.ts';
import type { Chunk } from '../../../partitions/exchange/run-file.ts';
import { allocate, allocateWords, i32, withScope } from '../../../partitions/kernels/heap.ts';
import { kernels } from '../../../partitions/kernels/kernels.ts';
import { DIGEST_BUCKETS, DIGEST_BYTES } from '../../../partitions/kernels/layout.ts';
import { Region } from '../../../partitions/kernels/region.ts';
import { defineOperator, type Split, type Task } from '../../contract/operator.ts';
import { defineStep, resultsOf, type StepFor, type Stream } from '../step.ts';

const GROUP_BYTES = 8 * 1024 * 1024;
/** Each slice reads its whole bucket. */
const SLICES_MAX = 16;
/** Where in a digest the word lies that names a picked row. */
const WORD_AT = { keys: 8, records: 12 };

/** One that lies in a dataset's file comes with that, since a writer may remove it. */
type Page = Pick<DigestPage, 'path' | 'start' | 'ends'> & { kept?: KeptFile };

interface Group {
  /** False for rows that are all picked unseen: those with no key, and those of a bucket of too many slices. */
  isMatched: boolean;
  /** A bucket too large for memory is matched in slices, by its keys' hashes. */
  slice: number;
  slices: number;
  /** Each page's digests of some adjacent buckets, and where each bucket's start and the last one's end. */
  pages: (Omit<Page, 'ends'> & { side: number; bounds: number[] })[];
}

interface PickFile {
  path: string;
  /** Where each page's picks start, and the last one's end. */
  bounds: number[];
}

const digestBytesOf = ({ bounds }: Group['pages'][number]): number =>
  DIGEST_BYTES * (bounds.at(-1)! - bounds[0]);

/** Reads a page's digests of the group, and returns how many bytes they take. */
function load(task: Task, { slice, slices }: Group, page: Group['pages'][number], address: number): number {
  const bytes = digestBytesOf(page);
  if (bytes === 0) return 0;
  const kept = page.kept && !task.isRemote ? openKept(page.kept) : undefined;
  try {
    readInto(kept ?? task.open(page.path), address, bytes, page.start + DIGEST_BYTES * page.bounds[0]);
  } finally {
    kept?.close();
  }
  return slices === 1 ? bytes : kernels.keepSlice(address, address + bytes, slice, slices) - address;
}

type Take = (start: number, end: number) => void;

/** Returns false, with nothing taken, if the digests do not fit: then most of them have one key. */
function matchGroup(task: Task, group: Group, wordAt: number, take: Take): boolean {
  const { pages, slices } = group;
  const bucketCount = pages[0].bounds.length - 1;
  const sizes = pages.map(digestBytesOf);
  const room = Math.min(
    sizes.reduce((sum, size) => sum + size),
    Math.ceil(task.memoryBytes / 3),
  );
  const first = allocate(room + sizes.reduce((most, size) => Math.max(most, size)));
  // A page's picks take a word for each digest at most, and the kernel writes one word beyond the last.
  let picks = allocate(room / 4 + 4 * pages.length);
  let counts = allocate(4 * bucketCount * pages.length);
  let digests = first;
  const cursors: number[] = [];
  for (const page of pages) {
    const bytes = load(task, group, page, digests);
    cursors.push(page.side, digests, counts, picks);
    for (let bucket = 0; bucket < bucketCount; bucket++, counts += 4)
      i32[counts >> 2] = slices > 1 ? bytes / DIGEST_BYTES : page.bounds[bucket + 1] - page.bounds[bucket];
    digests += bytes;
    picks += bytes / 4 + 4;
    if (digests - first > room) return false;
  }
  const [address, slots] = [allocateWords(cursors), allocate(1.125 * room + DIGEST_BYTES)];
  for (let bucket = 0; bucket < bucketCount; bucket++)
    kernels.matchBucket(address, pages.length, wordAt, slots);
  pages.forEach((_, page) => take(cursors[4 * page + 3], i32[(address >> 2) + 4 * page + 3]));
  return true;
}

function pickAll(task: Task, group: Group, wordAt: number, take: Take): void {
  const region = new Region();
  for (const page of group.pages) {
    const start = region.reserve(digestBytesOf(page));
    const count = load(task, group, page, start) / DIGEST_BYTES;
    for (let row = 0; row < count; row++)
      i32[(start >> 2) + row] = i32[(start + DIGEST_BYTES * row + wordAt) >> 2];
    take(start, start + 4 * count);
  }
}

const matchDigests = defineOperator<{ wordAt: number }, Group, PickFile[]>(
  'match digests',
  ({ wordAt }, task) => {
    const file = task.createScratch();
    const files: PickFile[] = [];
    let position = 0;
    return {
      read(group) {
        const bounds = [position];
        const take: Take = (start, end) => {
          writeFrom(file, start, end, position);
          bounds.push((position += end - start));
        };
        if (!group.isMatched || !withScope(() => matchGroup(task, group, wordAt, take)))
          withScope(() => pickAll(task, group, wordAt, take));
        files.push({ path: file.path, bounds });
      },
      end: () => files,
    };
  },
);

function groupsOf(sides: Page[][], memoryBytes: number): Split<Group>[] {
  const pages = sides.flatMap((own, side) =>
    own.map(({ path, kept, start, ends }) => ({ path, kept, start, side, bounds: [0, ...ends] })),
  );
  const bytesIn = (first: number, end: number): number =>
    pages.reduce((sum, { bounds }) => sum + DIGEST_BYTES * (bounds[end] - bounds[first]), 0);
  const groups: Split<Group>[] = [];
  for (let first = 0, end = 1; first <= DIGEST_BUCKETS; first = end++) {
    while (end < DIGEST_BUCKETS && bytesIn(first, end + 1) <= Math.min(GROUP_BYTES, memoryBytes / 4)) end++;
    const bytes = bytesIn(first, end);
    const needed = Math.ceil(bytes / (memoryBytes / 4));
    const isMatched = first < DIGEST_BUCKETS && needed <= SLICES_MAX;
    const slices = isMatched ? needed : Math.min(needed, 1);
    const own = pages.map((page) => ({ ...page, bounds: page.bounds.slice(first, end + 1) }));
    for (let slice = 0; slice < slices; slice++)
      groups.push({ data: { isMatched, slice, slices, pages: own }, bytes });
  }
  return groups;
}

/** The result of a task that digests rows. */
export type Digested = { pages: Page[] }[];

const pagesOf = (digests: Stream): Page[] =>
  resultsOf<Digested>(digests)
    .flat()
    .flatMap(({ pages }) => pages);

/** Its inputs digest before, after, and any keys to be sent again. Picks are the rows' numbers in their pages, or their keys' hashes. */
export const matchDigestsStep: StepFor<{ naming: keyof typeof WORD_AT }> = ({ naming }, sides, { job }) =>
  defineStep({
    role: 'action',
    operator: matchDigests,
    label: 'match the digests',
    config: () => ({ wordAt: WORD_AT[naming] }),
    splits: () => groupsOf(sides.map(pagesOf), job.memoryBytes),
  });

const sidesOf = (match: Stream): Page[][] => match.producer!.inputs.map(pagesOf);

/** Those of the pages from `first` up to `end`, of all the sides in turn. */
const picksIn = (files: PickFile[], first: number, end: number): Chunk[] =>
  files
    .map(({ path, bounds }) => ({ path, start: bounds[first], end: bounds[end] }))
    .filter((chunk) => chunk.end > chunk.start);

const pickFilesOf = (match: Stream): PickFile[] => resultsOf<PickFile[]>(match).flat();

export function picksOf(match: Stream, side: number): Picks {
  const [sides, files] = [sidesOf(match), pickFilesOf(match)];
  const first = sides.slice(0, side).flat().length;
  return sides[side].map((_, page) => picksIn(files, first + page, first + page + 1));
}

export const allPicks = (match: Stream): Chunk[] =>
  picksIn(pickFilesOf(match), 0, sidesOf(match).slice(0, 2).flat().length);

export const digestedRows = (match: Stream, side: number): number =>
  sidesOf(match)[side].reduce((sum, page) => sum + rowsIn(page), 0);
