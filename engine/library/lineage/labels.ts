// What an answer calls each place.
import { relative } from 'node:path';
import { showUnknowns } from '../../../config/unknown.ts';
import { isObjectPath } from '../../io/s3/object-path.ts';
import type { Place } from '../../lineage/places.ts';
import { lastingKey } from './matching.ts';

/** A place is called as its job has it, unless other places are spelt so too. */
export function labelsFor(places: Place[], projectFolder: string): (place: Place) => string {
  const meanings = new Map<string, Set<string>>();
  for (const place of places)
    meanings.set(place.written, (meanings.get(place.written) ?? new Set()).add(lastingKey(place)));
  return ({ kind, written, name, connection }) => {
    if (kind === 'query' || meanings.get(written)!.size === 1) return written;
    if (kind !== 'file') return showUnknowns(`${connection}.${name}`);
    const inside = isObjectPath(name) ? name : relative(projectFolder, name);
    return showUnknowns(inside.startsWith('../') ? name : inside);
  };
}
