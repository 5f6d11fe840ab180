// A broadcast join gives the right side whole to every thread, and the left streams past it. Otherwise both are
// exchanged by key.
import { KeyFinder } from '../../../partitions/batch/codes.ts';
import { WordList } from '../../../partitions/batch/word-list.ts';
import { chunksOf } from '../../../partitions/exchange/buckets.ts';
import { RowUnpacker } from '../../../partitions/exchange/packed-rows.ts';
import { chunkInput, type RowInput } from '../../../partitions/exchange/pieces.ts';
import type { Chunk } from '../../../partitions/exchange/run-file.ts';
import { Sorter } from '../../../partitions/exchange/sorter.ts';
import { defineOperator, type Task } from '../../contract/operator.ts';
import { columnSet, showColumns } from '../../logical/columns.ts';
import type { NodeKinds } from '../../logical/nodes.ts';
import { type Bucket, bucketReader, bucketsOf, type InputConfig } from '../buckets.ts';
import { blocksOf } from '../exchange.ts';
import { rejectReads } from '../rejects.ts';
import { carriedBy, defineStep, type Projections, SCATTERED, type StageRun, type StepFor } from '../step.ts';
import { type JoinConfig, Matcher } from './matcher.ts';
import { RangeIndex } from './range-index.ts';
import { RowIndex } from './row-index.ts';

const newIndex = ({ right, range }: JoinConfig): RowIndex =>
  new RowIndex(range && new RangeIndex(right, range));

function countDuplicates(
  { isMultiple, mayRepeat, range, rightName }: JoinConfig,
  task: Task,
  index: RowIndex,
): void {
  if (!isMultiple && !mayRepeat && !range)
    task.count(`duplicates in ${rightName}`, index.count - index.table.size);
}

/** Where the sides are swapped, a task's result has the indexed rows that it has not met, as bits in base64. */
const broadcastJoin = defineOperator<JoinConfig & { chunks: Chunk[] }, never, string | undefined>(
  'broadcast join',
  (config, task, outputs) => {
    const index = task.lasting(`index of ${JSON.stringify([config.chunks[0], config.range])}`, () => {
      const built = newIndex(config);
      built.load(chunkInput(task, config.chunks));
      built.seal();
      return built;
    });
    if (task.index === 0) countDuplicates(config, task, index);
    const finder = new KeyFinder(config.leftSchema, config.leftKey, (keys, count) =>
      index.table.find(keys, count),
    );
    const matcher = new Matcher(config, task, outputs);
    const matched = config.isSwapped ? new Uint8Array(index.table.size) : undefined;
    return {
      push: (batch) => matcher.probe(batch, finder.numbersOf(batch), index, matched),
      end: () => matched && index.unmatchedRows(matched).toString('base64'),
    };
  },
);

function pieceJoiner(
  config: JoinConfig & { inputs: InputConfig[] },
  task: Task,
  matcher: Matcher,
): (inputs: RowInput[]) => void {
  const unpacker = new RowUnpacker(config.inputs[0].shape);
  const index = newIndex(config);
  const matches = new WordList();
  const passOver = (left: RowInput, isLast?: boolean): void => {
    index.seal();
    countDuplicates(config, task, index);
    const matched = config.keepsUnmatchedRight ? new Uint8Array(index.table.size) : undefined;
    let seen = 0;
    left.read((addresses, count) => {
      if (isLast !== undefined) matches.growTo(seen + count);
      const pass = isLast === undefined ? undefined : { matches: matches.base + seen, isLast };
      const batch = unpacker.unpack(addresses, count);
      matcher.probe(batch, index.table.find(unpacker.keysOf(addresses, count), count), index, matched, pass);
      seen += count;
    });
    if (matched) matcher.sendUnmatchedRight(index, matched);
    index.clear();
  };
  return ([left, right]) => {
    if (right.bytes <= task.memoryBytes / 2) {
      index.load(right);
      return passOver(left);
    }
    // One key has more rows than fit. They are taken in order, a memory's worth at a time.
    const sorter = new Sorter(task);
    right.read((addresses, count) => sorter.addPacked(addresses, count));
    matches.length = 0;
    sorter.drain((addresses, count) => {
      if (index.bytes > task.memoryBytes / 2) passOver(left, false);
      index.add(addresses, count);
    });
    passOver(left, true);
  };
}

const partitionedJoin = defineOperator<JoinConfig & { inputs: InputConfig[] }, Bucket>(
  'partitioned join',
  (config, task, outputs) => {
    const joinPiece = pieceJoiner(config, task, new Matcher(config, task, outputs));
    return { read: bucketReader(task, config.inputs, { inputs: [1], hasKeyTable: true }, joinPiece) };
  },
);

/** Counts as filtered the rows that no task of any phase has met. */
function countUnmatched(run: StageRun, node: number, results: (string | undefined)[]): void {
  const known = run.shared(`unmatched in ${node}`, (): { bits?: Buffer; rows: number } => ({ rows: 0 }));
  for (const result of results) {
    const bits = Buffer.from(result!, 'base64');
    known.bits?.forEach((byte, at) => (bits[at] &= byte));
    known.bits = bits;
  }
  let rows = 0;
  for (let byte of known.bits!) for (; byte !== 0; byte &= byte - 1) rows++;
  if (rows !== known.rows) run.count('filtered', rows - known.rows);
  known.rows = rows;
}

type Join = NodeKinds['join'] & { isBroadcast?: boolean; isSwapped?: boolean };

export const joinStep: StepFor<Join> = (node, inputs, run) => {
  const [{ keys, rules, isSwapped }, [left, right]] = [node, inputs];
  const { columns, policy, isMultiple, keepsUnmatchedRight, range, rightName } = rules;
  const boundsOf = (side: 'left' | 'right'): number[] => range?.[side].flatMap((key) => key.columns) ?? [];
  const readsOn = (side: 'left' | 'right', projection: number[] = []): number[] =>
    columnSet(
      boundsOf(side),
      projection.flatMap((index) => columns[index][side] ?? []),
    );
  const config = (): JoinConfig => ({
    ...rules,
    leftSchema: left.schema,
    leftKey: keys[0],
    right: carriedBy(right),
    rightShift: left.span,
    isSwapped,
  });
  const by = showColumns(left.schema, columnSet(keys[0].columns, boundsOf('left')));
  const label = `join ${by} with ${isSwapped ? 'the left side' : rightName}`;
  const rows = {
    branched: left.branched || right.branched || isMultiple,
    // Nothing bounds a join but the product of its sides, so nothing downstream may count on it being small.
    ...(isMultiple && { bytes: () => 2 * (left.bytes() + right.bytes()) }),
  };
  // After an exchange the key is at hand already, and its columns serve only for nulls, masks and messages.
  const isKeyEnough =
    !node.isBroadcast &&
    !rules.gate &&
    ['keep', 'drop'].includes(rules.unmatchedLeft) &&
    keys[0].columns.every((index) => !left.schema[index].nullable && !left.schema[index].mask);
  const keyReads = isKeyEnough ? [] : keys[0].columns;
  const common = {
    ignoresOrdinals: true,
    reads: ([projection, rejected]: Projections) => [
      columnSet(keyReads, rules.named, readsOn('left', projection), rejectReads(policy, rejected)),
      readsOn('right', projection),
    ],
    finish() {
      if (run.counted(`duplicates in ${rightName}`) > 0)
        run.warn(`${rightName} has keys more than once; the first row of each is used`);
    },
  };
  if (node.isBroadcast)
    return defineStep({
      ...common,
      role: 'operator',
      operator: broadcastJoin,
      label: `${label}, broadcast`,
      needs: [{}, { exchange: { method: 'single', key: keys[1], count: 1 } }],
      gives: [isSwapped ? { ...rows, ...SCATTERED, span: right.span } : rows],
      ...(isSwapped && {
        finish: (results: (string | undefined)[]) => countUnmatched(run, node.id, results),
      }),
      config: () => ({ ...config(), chunks: chunksOf(blocksOf(right), 0) }),
    });
  const buckets = bucketsOf(run, inputs, keys);
  const scattered = { ...SCATTERED, span: left.span + (keepsUnmatchedRight ? right.span : 0) };
  return defineStep({
    ...common,
    role: 'source',
    operator: partitionedJoin,
    label,
    needs: keys.map((byKey) => ({ byKey })),
    gives: [{ ...rows, ...scattered }, scattered],
    config: () => ({ ...config(), inputs: buckets.inputs() }),
    splits: buckets.splits,
  });
};
