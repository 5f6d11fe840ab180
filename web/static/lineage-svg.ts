// The way of a column through a project's jobs, as a drawing.
import {
  jobError,
  type Lineage,
  type LineageEnd,
  limits,
  type OutlineEdge,
  type OutlineNode,
  showCount,
} from '../../engine/index.ts';
import { laidOut } from '../graph/layout.ts';
import { graphSvg } from './graph-svg.tsx';

/** A box for each column. A dashed line is a use that is no value's, or one that is not sure. */
export function lineageSvg({ steps }: Lineage, title: string): string {
  const idOf = ({ place, column }: LineageEnd): string =>
    column === undefined ? place : `${place}:${column}`;
  const [members, joins] = [new Map<string, OutlineNode>(), new Map<string, OutlineEdge>()];
  const decided = new Set(steps.flatMap(({ use, to }) => (use && to.column === undefined ? to.place : [])));
  for (const { from, to, job, use, isSure } of steps) {
    // That one place has another's rows is drawn only where some column has decided those.
    if (use === undefined && isSure && to.column === undefined && !decided.has(from.place)) continue;
    for (const end of [from, to])
      members.set(idOf(end), { id: idOf(end), label: end.column ?? 'rows', type: end.place });
    const isValue = isSure && to.column !== undefined;
    const label = [job, !isSure ? 'perhaps' : isValue ? undefined : use].filter(Boolean).join(': ');
    joins.set(`${idOf(from)} ${idOf(to)}`, { from: idOf(from), to: idOf(to), label, isDashed: !isValue });
  }
  if (members.size > limits.drawnColumnsMax)
    throw jobError(
      `a drawing may have at most ${showCount(limits.drawnColumnsMax, 'column')}, and this would have ${showCount(members.size)}`,
      {
        hint: 'Ask about one column, or use --json.',
      },
    );
  return graphSvg(
    laidOut({ members: [...members.values()], joins: [...joins.values()] }, () => true),
    title,
  );
}
