// On a normal night nearly every row is as it was. The filter finds those by digests alone, so that only the rest
// are parsed, exchanged and compared. Whole keys pass or are dropped together, on both sides, so a row that passes
// needlessly costs only time.
import type { Schema } from '../../../config/schema.ts';
import { ALL_ROWS, Gatherer, newColumn, newRowList } from '../../../partitions/batch/batch.ts';
import { type Key, KeyEncoder, requireValues } from '../../../partitions/batch/key-encoder.ts';
import {
  type DigestPage,
  DigestWriter,
  PAGE_ROWS,
  readWords,
  rowsIn,
} from '../../../partitions/exchange/digests.ts';
import { bytesOf, type Chunk } from '../../../partitions/exchange/run-file.ts';
import { u8 } from '../../../partitions/kernels/heap.ts';
import { kernels } from '../../../partitions/kernels/kernels.ts';
import { Region } from '../../../partitions/kernels/region.ts';
import { holdsBytes } from '../../../config/data-type.ts';
import type { Digests, Link } from '../../contract/link.ts';
import { definePart } from '../../contract/part.ts';
import type { Planner, Step } from '../../contract/planner.ts';
import { showColumns, union } from '../../flow/columns.ts';
import type { KeyedInput } from '../../flow/exchange.ts';
import type { Alignment } from './columns.ts';
import { HashFilter, NEEDLESS_SHARE } from './hash-filter.ts';
import { planMatch } from './match.ts';

/** Below this, reading the rows twice costs more than the filter saves. */
const VALUE_FILTER_BYTES_MIN = 8 * 1024 * 1024;

const valueDigests = definePart<{ schema: Schema; key: Key; columns: number[] }, never, DigestPage[]>(
  'digest values',
  ({ schema, key, columns }, task) => {
    const encoder = new KeyEncoder(schema, key);
    const writer = new DigestWriter(task.createScratch());
    const digests = newColumn();
    return {
      push(batch) {
        requireValues(batch, schema, columns);
        u8.fill(0, digests, digests + 8 * batch.count);
        for (const index of columns)
          kernels.digestCells(batch.columns[index], holdsBytes(schema[index].type), batch.count, digests);
        writer.add(encoder.encode(batch), digests, ALL_ROWS, 0, batch.count);
        if (writer.rows >= PAGE_ROWS) writer.endPage();
      },
      end() {
        if (writer.rows > 0) writer.endPage();
        return writer.pages;
      },
    };
  },
);

const keepPicked = definePart<{ schema: Schema; key: Key; picks: Chunk[] }>(
  'keep picked keys',
  ({ schema, key, picks }, task, [output]) => {
    const picked = task.lasting('picked keys', () => {
      const [set, words] = [new HashFilter(bytesOf(picks) / 4, task.memoryBytes / 4), new Region()];
      for (const chunk of picks) set.add(readWords(task, [chunk], words));
      words.release();
      return set;
    });
    const [encoder, gatherer, rows] = [new KeyEncoder(schema, key), new Gatherer(), newRowList()];
    return {
      push(batch) {
        const keys = encoder.encode(batch);
        kernels.hashKeys(keys, batch.count, 0, 0, rows);
        output.push(gatherer.select(batch, rows, picked.choose(rows, keys, batch.count)));
      },
    };
  },
);

function digestValues(planner: Planner, input: Link, key: Key, columns: number[]): Digests {
  const step = planner.sink({
    part: valueDigests,
    label: `digest the values by ${showColumns(input.schema, key.columns)}`,
    input,
    reads: () => union(key.columns, columns),
    config: () => ({ schema: input.schema, key, columns }),
  });
  return { step, pages: () => step.receipts.flat() };
}

function narrowed(
  planner: Planner,
  input: Link,
  key: Key,
  match: Step,
  picks: () => Chunk[],
  share: () => number,
): Link {
  const [link] = planner.operator({
    part: keepPicked,
    label: 'keep the rows that may differ',
    isTappable: true,
    input,
    after: [match],
    outputs: [{ ...input, bytes: () => input.bytes() * share() }],
    reads: ([wanted]) => union(wanted, key.columns),
    config: () => ({ schema: input.schema, key, picks: picks() }),
  }).links;
  return link;
}

/** A side as its stage gave it, and with the compare's columns. */
interface Side {
  raw: Link;
  arranged: Link;
}

export interface Filtered {
  before: Link;
  after: Link;
  /** How many rows each side had before the filter, if there was one. */
  rows(): { before: number; after: number } | undefined;
}

export function filterUnchanged(
  planner: Planner,
  { key, compared, sources, added }: Alignment,
  needsAll: boolean,
  sides: { before: Side; after: Side; redo?: KeyedInput },
): Filtered {
  const { before, after, redo } = sides;
  const unfiltered = { before: before.arranged, after: after.arranged, rows: () => undefined };
  const { digestFilter } = planner.job.tuning;
  if (
    needsAll ||
    digestFilter === false ||
    added.length > 0 ||
    before.raw.feeds.length === 0 ||
    after.raw.feeds.length === 0
  )
    return unfiltered;

  const columns = [...key, ...compared];
  const [keyBefore, columnsBefore] = [key, columns].map((list) => list.map((index) => sources[index]!));
  const [earlier, later] = [before.raw.records, after.raw.records];
  const byRecords = earlier && later && earlier.meaningOf(columnsBefore) === later.meaningOf(columns);
  if (!byRecords && !digestFilter && after.raw.bytes() + before.raw.bytes() < VALUE_FILTER_BYTES_MIN)
    return unfiltered;

  const inPieces = Boolean(
    byRecords && later.layoutOf(columns) && earlier.layoutOf(columnsBefore) === later.layoutOf(columns),
  );
  const digests = byRecords
    ? [
        earlier.digest({ columns: keyBefore }, columnsBefore, inPieces),
        later.digest({ columns: key }, columns, inPieces),
      ]
    : [before, after].map(({ arranged }) => digestValues(planner, arranged, { columns: key }, columns));
  const match = planMatch(
    planner,
    [...digests, ...(redo ? [digestValues(planner, redo.link, redo.key, [])] : [])],
    byRecords ? 'records' : 'keys',
  );
  const rowsOf = (side: number): number => digests[side].pages().reduce((sum, page) => sum + rowsIn(page), 0);
  const rows = () => ({ before: rowsOf(0), after: rowsOf(1) });
  if (byRecords) {
    [earlier, later].forEach((records, side) => records.keepOnly(match.step, () => match.picksOf(side)));
    return { ...unfiltered, rows };
  }
  const picks = (): Chunk[] => match.allPicks();
  const share = (side: number) => (): number =>
    match.step.receipts.length === 0
      ? 1
      : Math.min(1, bytesOf(match.picksOf(side).flat()) / 4 / rowsOf(side) + NEEDLESS_SHARE) || 0;
  const [first, second] = [before, after].map(({ arranged }, side) =>
    narrowed(planner, arranged, { columns: key }, match.step, picks, share(side)),
  );
  return { before: first, after: second, rows };
}
