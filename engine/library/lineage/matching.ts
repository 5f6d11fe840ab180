// Which of a project's places are one, or may be.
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

/** Stands in a pattern for any text. */
const GAP = '???';
const MONTHS = /(?<!\d)(19|20)\d\d[-/_]?(0[1-9]|1[0-2])(?!\d)/g;

const hasParameters = ({ written }: Place): boolean => referencesIn(written).length > 0;

/** The same for each night's file or table of one name. */
export function lastingKey(place: Place): string {
  const key = keyOfPlace(place);
  return hasParameters(place) ? withoutDates(showUnknowns(key), undefined).replaceAll(GAP, '') : key;
}

const isAllParameters = ({ written }: Place): boolean =>
  /^(\.\w*)*$/.test(replaceReferences(written, () => '').replaceAll('/', ''));

/** Whether only a run can tell anything of its name. */
export const isNameless = (place: Place): boolean => quotesUnknown(place.name) && isAllParameters(place);

/** Its key, with a gap for each parameter in a file's own name or a table's. */
function shapeOf(place: Place): string | undefined {
  const { kind, written } = place;
  const own = kind === 'file' ? basename(written) : written.slice(written.indexOf('.') + 1);
  const name = replaceReferences(own, () => GAP);
  if (name === own) return undefined;
  return kind === 'file' ? join(dirname(lastingKey(place)), name) : keyOfPlace({ ...place, name });
}

/** Whether some text fits both. Each is given as the pieces between its gaps. */
function couldMeet(pattern: string[], other: string[]): boolean {
  const [start, end, otherStart, otherEnd] = [pattern[0], pattern.at(-1)!, other[0], other.at(-1)!];
  if (other.length === 1)
    return (
      otherStart.startsWith(start) &&
      otherEnd.endsWith(end) &&
      pattern.every((piece) => otherStart.includes(piece))
    );
  return (
    (start.startsWith(otherStart) || otherStart.startsWith(start)) &&
    (end.endsWith(otherEnd) || otherEnd.endsWith(end))
  );
}

/** A place, with all that is needed to compare it with many others. */
export class Spelling {
  readonly place: Place;
  /** Set where no sequence gives its job its parameters, so that an operator may give it others. */
  readonly #isAlone: boolean;
  readonly #hasParameters: boolean;
  readonly #key: string;
  readonly #undated: string;
  readonly #shape?: string;
  /** Its key, cut at the values that only a run can tell. */
  readonly #pieces: string[];
  /** The same, cut at the parameters that an operator may change, unless they are dates. */
  readonly #openPieces?: string[];
  readonly #table: string;
  readonly #folder: string;
  readonly #isMatch?: (path: string) => boolean;

  constructor(place: Place, isAlone = false) {
    const key = keyOfPlace(place);
    this.place = place;
    this.#isAlone = isAlone;
    this.#hasParameters = hasParameters(place);
    this.#key = lastingKey(place);
    this.#undated = withoutDates(key, undefined).replace(MONTHS, '');
    this.#shape = shapeOf(place);
    this.#pieces = isNameless(place) ? [key] : showUnknowns(key).split(GAP);
    if (isAlone && !isAllParameters(place) && this.#undated === key)
      this.#openPieces = this.#shape?.split(GAP);
    this.#table = place.name.replaceAll('"', '').toLowerCase().split('.').at(-1)!;
    this.#folder = `${place.name}/`;
    if (place.kind === 'file' && GLOB.test(place.name)) this.#isMatch = picomatch(place.name);
  }

  /** True where the two surely share rows, false where they only may, and undefined where they do not. */
  overlap(other: Spelling): boolean | undefined {
    if (this.place.server !== other.place.server) return undefined;
    if (this.#queries(other) || other.#queries(this)) return false;
    if (this.place.kind !== other.place.kind) return undefined;
    if (this.#key === other.#key || this.#holds(other) || other.#holds(this)) return true;
    return this.#couldBe(other) || other.#couldBe(this) ? false : undefined;
  }

  #queries({ place }: Spelling): boolean {
    return (
      this.place.kind === 'query' &&
      place.kind === 'table' &&
      mentions(this.place.name, place.name.replaceAll('"', '').split('.').at(-1)!)
    );
  }

  /** Whether it is the other, or a glob or a folder that has the other in it. */
  #holds({ place: { kind, name } }: Spelling): boolean {
    if (name === this.place.name) return true;
    return kind === 'file' && (name.startsWith(this.#folder) || Boolean(this.#isMatch?.(name)));
  }

  #couldBe(other: Spelling): boolean {
    const { kind, name } = this.place;
    return (
      // It leaves the table's schema to the database.
      (kind === 'table' && !name.includes('.') && this.#table === other.#table) ||
      (this.#hasParameters && this.#undated === other.#undated) ||
      (this.#isAlone && this.#shape !== undefined && this.#shape === other.#shape) ||
      (this.#pieces.length > 1 && couldMeet(this.#pieces, other.#pieces)) ||
      (this.#openPieces !== undefined && couldMeet(this.#openPieces, [other.#key]))
    );
  }
}

export class Places {
  readonly #spellings = new Map<Source | Target, Spelling>();
  readonly #targets: [Target, Spelling][];
  readonly #writers = new Map<Source, Writer[]>();

  constructor(jobs: (JobLineage & { isAlone: boolean })[]) {
    for (const { sources, targets, isAlone } of jobs)
      for (const end of [...sources, ...targets]) this.#spellings.set(end, new Spelling(end.place, isAlone));
    this.#targets = jobs
      .flatMap(({ targets }) => targets)
      .filter(({ place }) => !isNameless(place) && !place.name.startsWith('/dev/'))
      .map((target) => [target, this.spellingOf(target)]);
  }

  /** A test asks about sources of its own too. */
  spellingOf(end: Source | Target): Spelling {
    return this.#spellings.get(end) ?? new Spelling(end.place);
  }

  writersOf(source: Source): Writer[] {
    if (!this.#writers.has(source)) this.#writers.set(source, this.#find(this.spellingOf(source)));
    return this.#writers.get(source)!;
  }

  #find(source: Spelling): Writer[] {
    const writers: Writer[] = [];
    for (const [target, spelling] of this.#targets) {
      const isSure = source.overlap(spelling);
      if (isSure !== undefined) writers.push([target, isSure]);
    }
    return writers;
  }
}
