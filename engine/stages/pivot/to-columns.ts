import { INT64 } from '../../../config/data-type.ts';
import type { Link } from '../../contract/link.ts';
import type { Planner } from '../../contract/planner.ts';
import { callerFor } from '../../expression/checker.ts';
import { constant } from '../../expression/expression.ts';
import { ranked } from '../../flow/ranked.ts';
import { NO_REJECTS } from '../../flow/rejects.ts';
import { Grouping } from '../aggregate/grouping.ts';
import { derive, valuesOf } from '../transform/composing.ts';
import { passedThrough } from '../transform/derivations.ts';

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
  const numbered = ranked(planner, input, { columns: by });
  const rank = valuesOf(numbered)[width];
  const rows = derive(planner, numbered, [
    ...passedThrough(input.schema),
    { name: '@line', expression: call('Div', rank, size) },
    { name: '@slot', expression: call('Mod', rank, size) },
  ]);
  const columns = passedThrough(rows.schema);
  const grouping = new Grouping(planner, rows, [...by, width]);
  const spread = lists.flatMap(([source, names]) =>
    names.map((name, slot) => {
      const isHere = call('=', columns[width + 1].expression, constant(String(slot), INT64));
      return {
        name,
        expression: grouping.extreme('least', call('If', isHere, columns[source].expression, constant(null))),
      };
    }),
  );
  return grouping.plan([...by.map((index) => columns[index]), ...spread], NO_REJECTS).rows;
}
