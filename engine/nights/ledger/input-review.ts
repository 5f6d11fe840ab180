// Whether the inputs that a job had for a night are as they were.
import { digestOf, sumOf } from '../../../partitions/disk/content.ts';
import { identityOf, sizeIn } from '../../../partitions/disk/files.ts';
import { dateOfSlot, hasDate } from './dates.ts';
import { changedMsIn, presentFilesOf, isAsItWas, PIPE } from './file-states.ts';
import { hashOf } from './ledger.ts';
import type { NightRun } from './night-run.ts';
import type { FileState, InputRecord, WorkRecord } from './records.ts';
import { queryReads } from './works.ts';

/**
 * own          the night itself has written it since, so it cannot be judged
 * archived     it is gone
 * redelivered  the night has archived it and is unfinished, and now there is more: a correction, or the next night's
 * foreign      it now holds another night's delivery
 */
export interface Verdict {
  kind: 'same' | 'changed' | 'own' | 'archived' | 'redelivered' | 'foreign';
  place: string;
  /** For `foreign`: whose it is, where that is known. */
  date?: string;
}

/** Names the note of the nights that have had this content at a place that they share. */
export const deliveryName = (job: string, place: string, digest: string): string =>
  `${job} ${place} ${digest}`;

export const digestOfInput = ({ files, digest }: Pick<InputRecord, 'files' | 'digest'>): string =>
  digest ??
  hashOf(
    Object.values(files!)
      .map(({ content, identity }) => (content ? sumOf(content) : identity))
      .sort(),
  );

export class InputReview {
  readonly #night: NightRun;
  readonly #record: WorkRecord;

  constructor(night: NightRun, record: WorkRecord) {
    this.#night = night;
    this.#record = record;
  }

  async ofFiles(input: InputRecord): Promise<Verdict> {
    const { ledger, start, isLoaded } = this.#night;
    const files = Object.entries(input.files!);
    const kinds = files.map(([place, state]) => this.#kindOf(input, place, state));
    const first = (wanted: string): string | undefined =>
      files[kinds.indexOf(wanted as Verdict['kind'])]?.[0];
    const present = await presentFilesOf(ledger, input);
    const added = present
      .map((path) => ledger.placeOf(path))
      .find((place) => !Object.hasOwn(input.files!, place) && !this.#isWritten(place));
    const isReused = added !== undefined && files.some(([, { isMade }]) => isMade) && this.#isReused(input);
    // Where only some of a pattern's files are gone, and the night has not taken them, the delivery has changed.
    const isTaken = ([, { isGone }]: [string, FileState], index: number): boolean =>
      isGone === true || (start.wasCutShort && kinds[index] === 'archived');
    const lacking = kinds.includes('same')
      ? files.find((file, index) => kinds[index] === 'archived' && !isTaken(file, index))?.[0]
      : undefined;
    const place = first('changed') ?? lacking ?? (isReused ? undefined : added);
    if (place === undefined)
      return {
        kind: first('archived') ? 'archived' : first('own') || isReused ? 'own' : 'same',
        place: input.place,
      };
    // What this run's own steps have fetched is meant for this night.
    if (present.some((path) => changedMsIn(identityOf(path) ?? '') >= this.#night.startMs))
      return { kind: 'changed', place };
    const isCorrection = first('changed') !== undefined && hasDate(place, this.#record.slot);
    if (
      !isLoaded &&
      !this.#night.order?.isReplay &&
      !isCorrection &&
      files.length > 0 &&
      files.every(isTaken)
    )
      return { kind: 'redelivered', place };
    return this.#whose(input, place, () => {
      const states = present.map((path) => ({
        identity: '',
        content: [digestOf(path, 0, sizeIn(identityOf(path)!))],
      }));
      return digestOfInput({ files: Object.fromEntries(states.entries()) });
    });
  }

  /** `fetch` gives the digest of what the server has now, or '' where its table has been emptied or dropped. */
  async ofServer(input: InputRecord, fetch: () => Promise<string>): Promise<Verdict> {
    const { place, query, digest } = input;
    const written = query === undefined ? [] : this.#night.works.allWritten(this.#record);
    if (
      this.#isWritten(place) ||
      written.some((table) => queryReads(query!, place, table) && this.#isWritten(table))
    )
      return { kind: 'own', place };
    const now = await fetch();
    if (now === digest || now === '') return { kind: now === digest ? 'same' : 'archived', place };
    return this.#whose(input, place, () => now);
  }

  #kindOf(input: InputRecord, place: string, state: FileState): Verdict['kind'] {
    const { ledger, isLoaded } = this.#night;
    if (this.#isWritten(place)) return 'own';
    if (state.identity === PIPE) return isLoaded ? 'changed' : 'own';
    const isSame = isAsItWas(ledger.pathOf(place)!, state);
    if (isSame !== false) return isSame ? 'same' : 'archived';
    return this.#isRotated(place) || (state.isMade && this.#isReused(input)) ? 'own' : 'changed';
  }

  /** Where every night reads the same path, only the content can show that it now holds another night's delivery. */
  #whose(input: InputRecord, place: string, digestNow: () => string): Verdict {
    const { ledger, order, options, hasLaterNight } = this.#night;
    const { job, slot, inputs } = this.#record;
    const nightsOf = (digest: string) => ledger.recall('delivery', deliveryName(job, input.place, digest));
    const own = nightsOf(digestOfInput(input));
    // Beside a dated input, a file that several nights have had unchanged is one to look values up in.
    const isReference = own?.first !== own?.last && inputs.some((other) => other.isDated);
    if (
      slot === undefined ||
      !own ||
      isReference ||
      !(hasLaterNight || order?.isReplay || options.precedesOthers)
    )
      return { kind: 'changed', place };
    const other = nightsOf(digestNow());
    if (other && (other.last > slot || (order!.isReplay && other.last !== slot)))
      return { kind: 'foreign', place, date: dateOfSlot(other.last) };
    return { kind: options.precedesOthers && !other ? 'foreign' : 'changed', place };
  }

  /** Whether this job or one after it writes the place; or a later night has, where a step before it does. */
  #isWritten(place: string): boolean {
    const { ledger, works, isLoaded } = this.#night;
    if (works.isWrittenSince(place, this.#record.firstTick, this.#record)) return true;
    const own = works.tickOfWrite(place);
    return isLoaded && own !== undefined && (ledger.recall('written', place)?.tick ?? 0) > own;
  }

  /** Whether a later command has put another of the job's files there, as where today's file becomes yesterday's. */
  #isRotated(place: string): boolean {
    const { ledger } = this.#night;
    const { tick, inputs, outputs } = this.#record;
    const copied = ledger.recall('copied', place);
    if (!copied || copied.tick < tick || copied.identity !== ledger.identityAt(place)) return false;
    return [...inputs.filter(({ isSetting }) => !isSetting), ...outputs].some(
      (own) => own.place !== place && copied.from.includes(own.place),
    );
  }

  /** Whether the path now holds what a later night, or a later pass of a loop, was given. */
  #isReused({ place }: InputRecord): boolean {
    const { ledger, record, works, hasLaterNight } = this.#night;
    return (
      works.isReadAfter(place, this.#record.firstTick) ||
      (hasLaterNight && ledger.recall('had', place) !== record.id)
    );
  }
}
