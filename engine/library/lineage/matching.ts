// Which targets of a project are which of its sources.
import { basename, dirname, join } from 'node:path';
import picomatch from 'picomatch';
import { referencesIn, replaceReferences } from '../../../config/parameters.ts';
import { quotesUnknown, showUnknowns } from '../../../config/unknown.ts';
import { GLOB } from '../../io/files/find.ts';
import type { JobLineage, Source, Target } from '../../lineage/job-lineage.ts';
import { keyOfPlace, mentions, type Place } from '../../lineage/places.ts';
import { withoutDates } from '../../nights/ledger/dates.ts';

/** A target, and whether it surely is the source, or only may be. */
export type Writer = [target: Target, isSure: boolean];

/** The same for each night's file or table of one name. */
export function lastingKey(place: Place): string {
  const key = keyOfPlace(place);
  return referencesIn(place.written).length > 0
    ? withoutDates(showUnknowns(key), undefined).replaceAll('???', '')
    : key;
}

/** Whether only a run can tell anything of its name. */
export const isNameless = ({ name, written }: Place): boolean =>
  quotesUnknown(name) && /^(\.\w*)*$/.test(replaceReferences(written, () => '').replaceAll('/', ''));

/** The same for two paths that other values of their parameters could make equal. */
function shapeOf(place: Place): string | undefined {
  const name = replaceReferences(basename(place.written), () => '*');
  return place.kind === 'file' && name.includes('*') ? join(dirname(lastingKey(place)), name) : undefined;
}

const tableOf = ({ name }: Place): string => name.replaceAll('"', '').toLowerCase().split('.').at(-1)!;

/** Whether a read of a pattern or a folder takes a file, or a read of a file takes part of a table's folder. */
export function takesIn(reader: Place): (path: string) => boolean {
  const isMatch = GLOB.test(reader.name) ? picomatch(reader.name) : () => false;
  return (path) => isMatch(path) || path.startsWith(`${reader.name}/`) || reader.name.startsWith(`${path}/`);
}

/** Whether one of them has a part that only a run can tell, and could be the other. */
function couldBe(open: Place, other: Place): boolean {
  if (!quotesUnknown(open.name) || isNameless(open)) return false;
  const pieces = showUnknowns(keyOfPlace(open)).split('???');
  const spelt = keyOfPlace(other);
  return (
    spelt.startsWith(pieces[0]) &&
    spelt.endsWith(pieces.at(-1)!) &&
    pieces.every((piece) => spelt.includes(piece))
  );
}

export class Places {
  readonly #targets: { target: Target; key: string; shape?: string; isAlone: boolean }[];
  readonly #alone: Set<Source>;
  readonly #writers = new Map<Source, Writer[]>();

  constructor(jobs: (JobLineage & { isAlone: boolean })[]) {
    this.#targets = jobs.flatMap(({ targets, isAlone }) =>
      targets
        .filter(({ place }) => !isNameless(place) && !place.name.startsWith('/dev/'))
        .map((target) => ({ target, key: lastingKey(target.place), shape: shapeOf(target.place), isAlone })),
    );
    this.#alone = new Set(jobs.flatMap(({ sources, isAlone }) => (isAlone ? sources : [])));
  }

  writersOf(source: Source): Writer[] {
    if (!this.#writers.has(source)) this.#writers.set(source, this.#find(source));
    return this.#writers.get(source)!;
  }

  #find(source: Source): Writer[] {
    const { place: own } = source;
    const [ownKey, ownShape, takes] = [lastingKey(own), shapeOf(own), takesIn(own)];
    const writers: Writer[] = [];
    for (const { target, key, shape, isAlone } of this.#targets) {
      const { place } = target;
      if (place.server !== own.server) continue;
      const isOfOneKind = place.kind === own.kind;
      if (
        isOfOneKind &&
        (key === ownKey || place.name === own.name || (own.kind === 'file' && takes(place.name)))
      )
        writers.push([target, true]);
      else if (
        (own.kind === 'query' && mentions(own.name, tableOf(place))) ||
        // One of them leaves the table's schema to the database.
        (own.kind === 'table' &&
          place.name.includes('.') !== own.name.includes('.') &&
          tableOf(place) === tableOf(own)) ||
        (shape !== undefined && shape === ownShape && (isAlone || this.#alone.has(source))) ||
        (isOfOneKind && (couldBe(own, place) || couldBe(place, own)))
      )
        writers.push([target, false]);
    }
    return writers;
  }
}
