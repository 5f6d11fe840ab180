// Makes one row of the rows of each key: first within each task, as far as that pays, and then after an exchange.
import { newBatch, setPlace } from '../../../partitions/batch/batch.ts';
import { KeyFinder } from '../../../partitions/batch/codes.ts';
import { type Key, requireValues } from '../../../partitions/batch/key-encoder.ts';
import { RowUnpacker } from '../../../partitions/exchange/packed-rows.ts';
import { defineOperator } from '../../contract/operator.ts';
import { columnSet, showColumns } from '../../logical/columns.ts';
import type { NodeKinds } from '../../logical/nodes.ts';
import { type Bucket, bucketReader, bucketsOf, type InputConfig } from '../buckets.ts';
import { defineStep, SCATTERED, type StepFor, type Stream } from '../step.ts';
import { columnsUsed } from './combiners.ts';
import { Groups, type GroupsConfig } from './groups.ts';

/** A task combines at least so many rows before it judges whether that pays. */
const TRIAL_ROWS = 16 * 1024;
const DISTINCT_SHARE_MAX = 0.85;
/** A table of more groups misses the processor's cache so often that an exchange costs no more. */
const GROUPS_WORTH_KEEPING = 500_000;

/**
 * Whether combining a task's rows is worth its cost: they often share a key, or soon will. Among `n` rows of `k` evenly
 * spread keys, about n² / 2k repeat one.
 */
const isPaying = (rows: number, groups: number): boolean =>
  rows < TRIAL_ROWS ||
  groups < DISTINCT_SHARE_MAX * rows ||
  2 * GROUPS_WORTH_KEEPING * (rows - groups) > rows ** 2;

const partialAggregate = defineOperator<GroupsConfig & { key: Key }>(
  'partial aggregate',
  (config, task, [output]) => {
    // Where nothing needs ordinals, any row's place will do for its group.
    const groups = new Groups({ ...config, isOrdered: config.isOrdered || !output.needsOrdinals });
    const finder = new KeyFinder(config.schema, config.key, (keys, count) => groups.number(keys, count));
    let [rows, drained, pays] = [0, 0, true];
    return {
      push(batch) {
        requireValues(batch, config.schema, config.columns);
        if (!pays) return output.push(batch);
        groups.add(batch, finder.numbersOf(batch));
        rows += batch.count;
        pays = isPaying(rows, drained + groups.size);
        if (pays && groups.bytes < task.memoryBytes / 4) return;
        drained += groups.size;
        groups.drain(output.push);
        finder.forget();
      },
      end: () => groups.drain(output.push),
    };
  },
);

const finalAggregate = defineOperator<GroupsConfig & { inputs: InputConfig[]; givesTotal: boolean }, Bucket>(
  'final aggregate',
  (config, task, [output]) => {
    const unpacker = new RowUnpacker(config.inputs[0].shape);
    const groups = new Groups(config);
    let isEmpty = true;
    return {
      read: bucketReader(task, config.inputs, { inputs: [0] }, ([rows]) => {
        rows.read((addresses, count) => {
          const batch = unpacker.unpack(addresses, count);
          requireValues(batch, config.schema, config.columns);
          groups.add(batch, groups.number(unpacker.keysOf(addresses, count), count));
        });
        isEmpty &&= groups.size === 0;
        groups.drain(output.push);
      }),
      end() {
        if (!isEmpty || !config.givesTotal) return;
        const nulls = newBatch(config.schema.length, []);
        setPlace(nulls.places, 0, 0, 0, -1);
        output.push({ ...nulls, count: 1 });
      },
    };
  },
);

type Aggregate = NodeKinds['aggregate'];

/** `projection` says which of the key's columns are to be kept. */
function groupsFor(
  { key, combinations }: Aggregate,
  { schema, branched, ordered }: Stream,
  projection: number[],
): GroupsConfig {
  const all = [
    { kind: 'any' as const, columns: key.columns.filter((index) => projection.includes(index)) },
    ...combinations.map((own) =>
      'branch' in own && branched ? { ...own, by: [...own.by, own.branch!] } : own,
    ),
  ].filter((combination) => columnsUsed(combination).length > 0);
  return { schema, combinations: all, columns: columnSet(...all.map(columnsUsed)), isOrdered: ordered };
}

const labelOf = ({ key }: Aggregate, { schema }: Stream): string =>
  key.columns.length > 0 ? `aggregate by ${showColumns(schema, key.columns)}` : 'aggregate';

export const partialAggregateStep: StepFor<Aggregate> = (node, [input]) =>
  defineStep({
    role: 'operator',
    operator: partialAggregate,
    label: `${labelOf(node, input)} within each task`,
    reads: () => [groupsFor(node, input, node.key.columns).columns],
    ignoresOrdinals: true,
    gainsFromLongTasks: true,
    gives: SCATTERED,
    config: () => ({ ...groupsFor(node, input, node.key.columns), key: node.key }),
  });

export const aggregateStep: StepFor<Aggregate> = (node, inputs, run) => {
  const [[input], { key, givesTotal, outputs }] = [inputs, node];
  const buckets = bucketsOf(run, inputs, [key]);
  return defineStep({
    role: 'source',
    operator: finalAggregate,
    label: labelOf(node, input),
    needs: [{ byKey: key }],
    reads: ([projection = []]) => [groupsFor(node, input, projection).columns],
    ignoresOrdinals: true,
    gives: { ...SCATTERED, span: input.span || 1 },
    config: () => ({
      ...groupsFor(node, input, outputs[0].projection!),
      isOrdered: false,
      inputs: buckets.inputs(),
      givesTotal,
    }),
    splits: buckets.splits,
  });
};
