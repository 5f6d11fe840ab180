// LastRow and LastRowInGroup become columns, which a node before the transform adds.
import { jobError } from '../../../config/diagnostics.ts';
import { indexOfColumn } from '../../../config/schema.ts';
import type { Key } from '../../../partitions/batch/key-encoder.ts';
import { BOOLEAN, columnOf, type Expression, rewritten } from '../../expression/expression.ts';
import { columnSet } from '../columns.ts';
import { type Link, widenedShape } from '../link.ts';
import type { Planner } from '../planner.ts';
import { type Program, withExpressions } from './program.ts';

function groupOf({ schema, sortedBy = [] }: Link, args: Expression[], width: number): Key {
  const order = sortedBy.map(({ column }) => indexOfColumn(schema, column));
  const columns = columnSet(
    ...args.map((arg) => {
      if (arg.kind !== 'column' || arg.column >= width)
        throw jobError("LastRowInGroup takes columns of the stage's input");
      return [...order.slice(0, order.indexOf(arg.column) + 1), arg.column];
    }),
  );
  return { columns, caseless: columns.map((column) => sortedBy[order.indexOf(column)]?.caseless ?? false) };
}

/** The first `width` columns of the link are the input's own. */
export function planLookAhead(
  planner: Planner,
  link: Link,
  given: Program,
  width: number,
  byPartition: boolean,
): { link: Link; program: Program } {
  const groups: Key[] = [];
  const field = { name: '', type: BOOLEAN, nullable: false };
  const program = withExpressions(given, (expression) =>
    rewritten(expression, (node) => {
      if (node.kind !== 'call' || node.module || !['LastRow', 'LastRowInGroup'].includes(node.name))
        return undefined;
      return columnOf(field, link.schema.length + groups.push(groupOf(link, node.args, width)) - 1);
    }),
  );
  if (groups.length === 0) return { link, program };
  const added = groups.map(() => field);
  const scope = byPartition ? 'partition' : 'all';
  return {
    link: planner.add({ kind: 'lookAhead', groups, scope }, [link], widenedShape(link, added)),
    program,
  };
}
