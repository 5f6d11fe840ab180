// Datasets that restage keeps for itself, in the project's state.
import type { Link } from '../logical/link.ts';
import type { Planner } from '../contract/job.ts';
import { callerFor } from '../expression/checker.ts';
import { planDatasetRead } from './read/dataset.ts';
import { derive, unmasked } from '../logical/derive.ts';
import { passedThrough } from '../logical/derivations.ts';
import { planDatasetWrite } from './write/dataset.ts';

export async function readKept(planner: Planner, path: string): Promise<Link> {
  return (await planDatasetRead(planner, undefined, [path], false))[''];
}

/** Keeps the first `width` columns, without their masks. */
export function keepRows(planner: Planner, link: Link, path: string, width = link.schema.length): void {
  const call = callerFor(planner);
  const columns = passedThrough(link.schema.slice(0, width)).map(({ name, expression }) => ({
    name,
    expression: unmasked(expression, call),
  }));
  planDatasetWrite(planner, derive(planner, link, columns), { from: '', path, mode: 'replace' }, true);
}
