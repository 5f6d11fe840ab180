import { statSync } from 'node:fs';
import { resolve } from 'node:path';
import { orUndefined } from '../../config/or-undefined.ts';
import { replaceReferences } from '../../config/parameters.ts';
import { filesOf, readDescriptor } from '../../partitions/dataset/descriptor.ts';
import type { Definition } from './definition.ts';

/** The size of the largest file that a job plainly names as an input. It is only a guess, for before the job is planned. */
export function likelyInputBytes(
  { members, folder, parameters }: Definition,
  given: Record<string, unknown> = {},
): number {
  const valueOf = (name: string): string =>
    String(given[name] ?? parameters.findLast((own) => own.name === name)?.value);
  const sizeOf = (named: string): number => {
    const path = resolve(folder, replaceReferences(named, valueOf));
    if (!path.endsWith('.ds')) return statSync(path).size;
    return filesOf(readDescriptor(path).segments).reduce((sum, { bytes }) => sum + bytes, 0);
  };
  return Object.values(members).reduce((most: number, member) => {
    const { type, path } = (member ?? {}) as Record<string, unknown>;
    return type === 'read' && typeof path === 'string'
      ? Math.max(most, orUndefined(() => sizeOf(path)) ?? 0)
      : most;
  }, 0);
}
