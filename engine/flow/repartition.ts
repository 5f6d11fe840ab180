// The partitioning that a job asks for by name.
import { INT32 } from '../../config/data-type.ts';
import { jobError } from '../../config/diagnostics.ts';
import { allColumns, type Schema } from '../../config/schema.ts';
import { newColumn } from '../../partitions/batch/batch.ts';
import { endAt, startAt } from '../../partitions/batch/cells.ts';
import { type Key, KeyEncoder } from '../../partitions/batch/key-encoder.ts';
import type { Partitioning } from '../../partitions/dataset/descriptor.ts';
import { type RowShape, RowUnpacker } from '../../partitions/exchange/packed-rows.ts';
import type { PartitionRule } from '../../partitions/exchange/partitioner.ts';
import { bytesOf, type Chunk, readRows } from '../../partitions/exchange/run-file.ts';
import { f64, heapBuffer } from '../../partitions/kernels/heap.ts';
import { type Link, widenedShape } from '../contract/link.ts';
import { definePart } from '../contract/part.ts';
import type { Planner, Step } from '../contract/planner.ts';
import type { PartitioningOption } from '../contract/stage.ts';
import { columnsNamed } from './columns.ts';
import { conform } from './conform.ts';
import { exchange } from './exchange.ts';
import { inOrder } from './order.ts';

const SAMPLES_PER_TASK = 512;

interface KeySample {
  /** In hexadecimal, which sorts as the keys do. */
  keys: string[];
  /** The rows that each stands for. */
  weight: number;
}

const sampleSink = definePart<{ schema: Schema; key: Key }, never, KeySample>(
  'sample keys',
  ({ schema, key }) => {
    const encoder = new KeyEncoder(schema, key);
    const sample: KeySample = { keys: [], weight: 1 };
    let seen = 0;
    return {
      push(batch) {
        const keys = encoder.encode(batch);
        for (let row = 0; row < batch.count; row++) {
          if (seen++ % sample.weight !== 0) continue;
          if (
            sample.keys.push(heapBuffer.toString('hex', startAt(keys, row), endAt(keys, row))) <
            SAMPLES_PER_TASK
          )
            continue;
          sample.keys = sample.keys.filter((_, index) => index % 2 === 0);
          sample.weight *= 2;
        }
      },
      end: () => sample,
    };
  },
);

function boundsFrom(samples: KeySample[], count: number): string[] {
  const keys = samples.flatMap(({ keys: own, weight }) => own.map((key) => ({ key, weight })));
  keys.sort((a, b) => Number(a.key > b.key) - Number(a.key < b.key));
  const share = keys.reduce((sum, { weight }) => sum + weight, 0) / count;
  const bounds: string[] = [];
  let rows = 0;
  for (const { key, weight } of keys) {
    if (rows >= share * (bounds.length + 1)) bounds.push(Buffer.from(key, 'hex').toString('base64'));
    rows += weight;
  }
  return bounds.slice(0, count - 1);
}

export interface Dealing {
  method: Partitioning['method'];
  key: Key;
  after: Step[];
  /** For `entire`, the rule of one copy. */
  rule(): PartitionRule;
}

/** How to deal a link's rows among `count` partitions. */
export function dealing(
  planner: Planner,
  input: Link,
  option: Exclude<PartitioningOption, 'same'>,
  count: () => number,
): Dealing {
  const [method, names] = (typeof option === 'string' ? [option, []] : Object.entries(option)[0]) as [
    Exclude<Partitioning['method'], 'auto'>,
    string | string[],
  ];
  const key = { columns: columnsNamed(planner, ['partitioning'], [names].flat(), input.schema) };
  if (method === 'modulus' && input.schema[key.columns[0]].type.kind !== 'integer') {
    throw jobError(`modulus needs an integer column, which ${String(names)} is not`, {
      at: planner.position(['partitioning']),
      hint: `Use {hash: [${String(names)}]}.`,
    });
  }
  if (method !== 'range') {
    return {
      method,
      key,
      after: [],
      rule: () => ({ method: method === 'entire' ? 'single' : method, count: count(), key }),
    };
  }
  const samples = planner.sink({
    part: sampleSink,
    label: 'sample keys for the ranges',
    input,
    reads: () => key.columns,
    config: () => ({ schema: input.schema, key }),
  });
  return {
    method,
    key,
    after: [samples],
    rule: () => ({ method, count: count(), key, bounds: boundsFrom(samples.receipts, count()) }),
  };
}

const partitionSource = definePart<{ shape: RowShape }, Chunk[]>(
  'read partition',
  ({ shape }, task, [output]) => {
    const unpacker = new RowUnpacker(shape);
    return {
      read: (chunks) =>
        readRows(task, chunks, (addresses, count) => output.push(unpacker.unpack(addresses, count))),
    };
  },
);

/** Each partition's rows are in order. */
export function repartition(planner: Planner, link: Link, option: PartitioningOption | undefined): Link {
  if (option === undefined || link.blank) return link;
  const count = planner.nodes.length;
  const had = link.partitioning;
  if (option === 'same') return had ? { ...link, partitioning: { ...had, asked: true } } : link;

  const input = inOrder(planner, link);
  const { method, key, after, rule } = dealing(planner, input, option, () => count);
  const columns = (): number[] => planner.wanted(output);
  const { step, chunks } = exchange(planner, { link: input, key, columns }, rule, after);
  const { schema, branched, span, bytes, losses, sortedBy } = input;
  const partitioning = { method, key: key.columns, count, asked: true };
  const [output]: Link[] = planner.source({
    part: partitionSource,
    label: `read ${method} partitions`,
    after: [step],
    outputs: [
      {
        schema,
        branched,
        span,
        bytes,
        losses,
        sortedBy,
        partitioning,
        ordered: method === 'single' || count === 1,
      },
    ],
    config: () => ({ shape: { schema, columns: columns() } }),
    splits: () =>
      planner.nodes.map((_, partition) => {
        const data = chunks(method === 'entire' ? 0 : partition);
        return { data, partition, bytes: bytesOf(data) };
      }),
  }).links;
  return output;
}

const partitionOperator = definePart<null>('show partitions', (_, { partition }, [output]) => {
  const column = newColumn();
  return {
    push(batch) {
      f64.fill(partition, column >> 3, (column >> 3) + batch.count);
      output.push({ ...batch, columns: [...batch.columns, column] });
    },
  };
});

/** The rows in the partitions where they are, but all in one phase, as those of a funnel are not. */
export function inWholePartitions(planner: Planner, input: Link): Link {
  if (planner.waysTo(input) <= 1) return input;
  const field = { name: '@partition', type: INT32, nullable: false };
  const [marked] = planner.operator({
    part: partitionOperator,
    label: "note each row's partition",
    input,
    grouping: 'partition',
    outputs: [widenedShape(input, [field])],
    reads: ([wanted]) => (wanted ?? []).filter((index) => index < input.schema.length),
    config: () => null,
  }).links;
  const dealt = repartition(planner, marked, { modulus: field.name });
  return conform(planner, dealt, input.schema, allColumns(input.schema));
}
