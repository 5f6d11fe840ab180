// The partitioning that a job asks for by name.
import * as z from 'zod';
import { jobError } from '../../config/diagnostics.ts';
import { someNames, text } from '../../config/options.ts';
import { columnsNamed } from './columns.ts';
import type { Link } from './link.ts';
import type { Distribution } from './nodes.ts';
import type { Planner } from './planner.ts';

export const partitioningOption = z.union(
  [
    z.enum(['roundrobin', 'random', 'same', 'entire', 'single']),
    z.strictObject({ hash: someNames() }),
    z.strictObject({ modulus: text() }),
    z.strictObject({ range: someNames() }),
  ],
  { error: 'expected {hash: [K]}, {modulus: K}, {range: [K]}, roundrobin, random, same, entire or single' },
);

export type PartitioningOption = z.output<typeof partitioningOption>;

export function distributionOf(
  planner: Planner,
  { schema }: Link,
  option: Exclude<PartitioningOption, 'same'>,
): Distribution {
  if (typeof option === 'string') return { method: option, key: { columns: [] } };
  const [[method, names]] = Object.entries(option) as [Distribution['method'], string | string[]][];
  const columns = columnsNamed(planner, ['partitioning'], [names].flat(), schema);
  if (method === 'modulus' && schema[columns[0]].type.kind !== 'integer') {
    throw jobError(`modulus needs an integer column, which ${String(names)} is not`, {
      at: planner.position(['partitioning']),
      hint: `Use {hash: [${String(names)}]}.`,
    });
  }
  return { method, key: { columns } };
}

/** Each partition's rows are in order. */
export function repartition(planner: Planner, link: Link, option: PartitioningOption | undefined): Link {
  if (option === undefined || link.blank) return link;
  if (option === 'same') return { ...link, keepsPartitioning: true };
  return planner.add({ kind: 'repartition', ...distributionOf(planner, link, option) }, [link]);
}
