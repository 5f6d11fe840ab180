import { runError } from '../../config/diagnostics.ts';
import type { Schema } from '../../config/schema.ts';
import { originOf } from '../../partitions/batch/batch.ts';
import { isNullAt, numberAt } from '../../partitions/batch/cells.ts';
import type { Link } from '../contract/link.ts';
import { definePart } from '../contract/part.ts';
import type { Planner } from '../contract/planner.ts';
import { showKey } from './columns.ts';
import { ranked } from './ranked.ts';

const refuseSeconds = definePart<{ schema: Schema; key: number[]; name: string }>(
  'refuse second rows',
  ({ schema, key, name }) => {
    let before = -1;
    return {
      push(batch) {
        for (let row = 0; row < batch.count; before = originOf(batch, row++)) {
          if (numberAt(batch.columns[schema.length], row) === 0) continue;
          if (key.some((index) => isNullAt(batch.columns[index], row))) continue;
          throw runError(`${name} has the key ${showKey(batch, row, schema, key)} twice`, {
            origins: [originOf(batch, row), before],
            hint: 'To choose one, put a dedupe before this stage.',
          });
        }
      },
    };
  },
);

/** Fails the run if a link has a key twice. Null keys match nothing, so they may repeat. */
export function requireUniqueKeys(planner: Planner, link: Link, key: number[], name: string): void {
  planner.sink({
    part: refuseSeconds,
    label: `check that ${name} has no key twice`,
    input: ranked(planner, link, { columns: key }),
    reads: () => [...key, link.schema.length],
    config: () => ({ schema: link.schema, key, name }),
  });
}
