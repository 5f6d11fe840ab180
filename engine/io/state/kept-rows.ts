// Datasets that restage keeps for itself, in the project's state.
import { callerFor } from '../../expression/checker.ts';
import { passedThrough } from '../../logical/derivations.ts';
import { derive, unmasked } from '../../logical/derive.ts';
import type { Link } from '../../logical/link.ts';
import { planDatasetRead } from '../dataset/read.ts';
import { planDatasetWrite } from '../dataset/write.ts';
import type { Io } from '../io.ts';

export async function readKept(io: Io, path: string): Promise<Link> {
  return (await planDatasetRead(io, undefined, [path], false))[''];
}

/** Keeps the first `width` columns, without their masks. */
export function keepRows(io: Io, link: Link, path: string, width = link.schema.length): void {
  const call = callerFor(io);
  const columns = passedThrough(link.schema.slice(0, width)).map(({ name, expression }) => ({
    name,
    expression: unmasked(expression, call),
  }));
  planDatasetWrite(io, derive(io, link, columns), { from: '', path, mode: 'replace' }, true);
}

export const hasNoRows = (io: Io, kept: Link): boolean => io.sourceOf(kept)?.outputs[0].bytes!() === 0;
