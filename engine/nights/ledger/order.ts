// Nights that change the same targets must be loaded in the order of their dates. Where an earlier one is loaded all
// the same, the later ones are stale until they have been loaded again.
import { showPath } from '../../../config/diagnostics.ts';
import { refusal } from '../../contract/night.ts';
import { dateOfSlot, showSlot, timeOfSlot, todayIn } from './dates.ts';
import type { Ledger, Series } from './ledger.ts';
import { hasEnded, type NightRecord } from './records.ts';

/** A series, and the file and the options with which an operator runs it. */
export interface SeriesCommand extends Series {
  file?: string;
  options: string[];
}

export const quoted = (word: string): string =>
  /^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;

export function commandFor(
  { name, file, options }: Omit<SeriesCommand, 'series'>,
  verb: string,
  ...more: string[]
): string {
  return ['restage', verb, ...[file ? showPath(file) : name, ...options, ...more].map(quoted)].join(' ');
}

export const takesBackError = (later: string, own: string, file: string | undefined, hint: string): Error =>
  refusal(`${later} has been loaded, and ${own} would take it back`, {
    at: file ? { file } : undefined,
    hint,
  });

/** One that failed before any of its jobs had written has nothing to load again. */
const hasChangedAnything = ({ given, state, jobs, isOrdered }: NightRecord): boolean =>
  given !== undefined && (hasEnded(state) || state === 'stale' || jobs.length > 0 || isOrdered === true);

export class Order {
  readonly #ledger: Ledger;
  /** The first is the one that an operator should run. A job that is run by hand has its sequence's and its own. */
  readonly #commands: SeriesCommand[];
  readonly #slot: string;
  readonly #atMs: number;
  readonly #zone?: string;
  readonly #isFresh: boolean;
  readonly later: NightRecord[];
  /** Whether it is to be loaded though later nights have been: it is stale, or their dates have not ended. */
  readonly isReplay: boolean;

  constructor(
    ledger: Ledger,
    commands: SeriesCommand[],
    slot: string,
    { atMs, zone }: Pick<NightRecord, 'atMs' | 'zone'>,
    isFresh = false,
  ) {
    this.#ledger = ledger;
    this.#commands = commands;
    this.#slot = slot;
    this.#atMs = atMs;
    this.#zone = zone;
    this.#isFresh = isFresh;
    this.later = this.#findLater();
    const areEarly =
      this.later.length > 0 && this.later.every((night) => dateOfSlot(night.slot!) >= todayIn(zone));
    this.isReplay = (areEarly && dateOfSlot(slot) < todayIn(zone)) || this.isStale;
  }

  get isStale(): boolean {
    return this.stale().some(([slot]) => slot === this.#slot);
  }

  stale(): [slot: string, atMs: number][] {
    return this.#commands
      .flatMap((series) => this.#ledger.staleSlots(series))
      .sort(([a], [b]) => Number(a > b) - Number(a < b));
  }

  /** The command that loads the stale nights from this slot on. */
  replayCommand(slot: string, ...more: string[]): string {
    const date = dateOfSlot(slot);
    const [series] = this.#commands;
    const { given = {}, dateOptions = [] } = this.#ledger.latestIn(series, slot) ?? {};
    const dates = dateOptions.flatMap((name) => ['-p', `${name}=${given[name]}`]);
    return commandFor(series, 'backfill', ...dates, '--from', date, '--to', date, ...more);
  }

  get earlierAdvice(): string {
    return `To load this night, and then those after it again, run: ${this.replayCommand(this.#slot, '--allow', 'earlier', ...(this.#isFresh ? ['--fresh'] : []))}`;
  }

  earlierError(later: string, place?: string): Error {
    const [loaded, own] = [later, this.#slot].map((slot) => showSlot(slot, this.#zone));
    return takesBackError(loaded, own, place, this.earlierAdvice);
  }

  gapError(slot: string, cause: string, place?: string): Error {
    return refusal(`${showSlot(slot, this.#zone)} must be loaded again first: ${cause}`, {
      at: place ? { file: place } : undefined,
      hint: `To load that night and those after it, run: ${this.replayCommand(slot)}\n  To go on without them, run with --allow gap.`,
    });
  }

  /** Must be called in a transaction. */
  markLaterStale(baselines: string[] = []): void {
    const [own] = this.#commands;
    const later = this.#findLater(baselines).filter(hasChangedAnything);
    for (const night of later) {
      const isOwn = this.#commands.some(({ series }) => series === night.series);
      if (night.state !== 'stale')
        this.#ledger.putNight({ ...night, state: 'stale', staleIn: isOwn ? undefined : own.series });
      this.#ledger.setStale(isOwn ? night : own, night.slot!, night.atMs);
    }
    if (later.length > 0) this.#ledger.setStale(this.#commands[0], this.#slot, this.#atMs);
  }

  /** Must be called in a transaction. */
  markStale(slots: string[]): void {
    for (const slot of slots) this.#ledger.setStale(this.#commands[0], slot, timeOfSlot(slot) ?? 0);
  }

  /** Must be called in a transaction. */
  clearStale(isChosen: (slot: string) => boolean): void {
    for (const series of this.#commands)
      for (const [slot] of this.#ledger.staleSlots(series))
        if (isChosen(slot)) this.#ledger.setStale(series, slot, undefined);
  }

  /** Nights that share a baseline follow each other, whatever their parameters are. */
  #findLater(baselines: string[] = []): NightRecord[] {
    return this.#commands.flatMap(({ name, series }) =>
      [...this.#ledger.nightsFrom(name, `${this.#slot}~`)].filter(
        (night) =>
          night.series === series ||
          night.isLegacy ||
          night.baselines?.some((own) => baselines.includes(own)),
      ),
    );
  }
}
