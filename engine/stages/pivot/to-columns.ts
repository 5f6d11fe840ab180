import { INT64 } from '../../../config/data-type.ts';
import { callerFor } from '../../expression/checker.ts';
import { constant } from '../../expression/expression.ts';
import { Grouping } from '../../logical/aggregate.ts';
import { passedThrough } from '../../logical/derivations.ts';
import { derive, valuesOf } from '../../logical/derive.ts';
import type { Link } from '../../logical/link.ts';
import { numberRows } from '../../logical/order.ts';
import type { Planner } from '../../logical/planner.ts';
import { NO_REJECTS } from '../../logical/rejects.ts';

/** A group's nth row fills the nth of each list of new columns. Rows beyond them start another row of output. */
export function planToColumns(
  planner: Planner,
  input: Link,
  by: number[],
  lists: [source: number, names: string[]][],
): Link {
  const call = callerFor(planner);
  const width = input.schema.length;
  const size = constant(String(lists[0][1].length), INT64);
  const numbered = numberRows(planner, input, { columns: by });
  const number = valuesOf(numbered)[width];
  const rows = derive(planner, numbered, [
    ...passedThrough(input.schema),
    { name: '@line', expression: call('Div', number, size) },
    { name: '@slot', expression: call('Mod', number, size) },
  ]);
  const columns = passedThrough(rows.schema);
  const grouping = new Grouping(planner, rows, [...by, width]);
  const spread = lists.flatMap(([source, names]) =>
    names.map((name, slot) => {
      const isHere = call('=', columns[width + 1].expression, constant(String(slot), INT64));
      return {
        name,
        expression: grouping.state('least', call('If', isHere, columns[source].expression, constant(null))),
      };
    }),
  );
  return grouping.plan([...by.map((index) => columns[index]), ...spread], NO_REJECTS).rows;
}
