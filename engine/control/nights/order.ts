// Nights that change the same targets must be loaded in the order of their dates. Where an earlier one is loaded all
// the same, the later ones are stale until they have been loaded again.
import { momentAt } from '../../../config/clock.ts';
import { showPath } from '../../../config/diagnostics.ts';
import { refusal } from '../../contract/night.ts';
import { dateOfSlot } from './identity.ts';
import type { Ledger, Series } from './ledger.ts';
import { hasEnded, type NightRecord } from './records.ts';

/** A series, and the file and the options with which an operator runs it. */
export interface Line extends Series {
  file?: string;
  options: string[];
}

export const todayIn = (zone?: string): string => momentAt(Date.now(), zone).toFormat('yyyyMMdd');

const quoted = (word: string): string =>
  /^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;

export function commandFor({ name, file, options }: Line, verb: string, ...more: string[]): string {
  return ['restage', verb, ...[file ? showPath(file) : name, ...options, ...more].map(quoted)].join(' ');
}

/** One that failed before any of its jobs had written has nothing to load again. */
const hasLeftItsMark = ({ given, state, jobs, isOrdered }: NightRecord): boolean =>
  given !== undefined && (hasEnded(state) || state === 'stale' || jobs.length > 0 || isOrdered === true);

export class Order {
  readonly #ledger: Ledger;
  /** The first is the one that an operator should run. A job that is run by hand has its sequence's and its own. */
  readonly #lines: Line[];
  readonly #slot: string;
  readonly #atMs: number;
  readonly later: NightRecord[];
  /** Whether it is to be loaded though later nights have been: it is stale, or their dates have not ended. */
  readonly isReplay: boolean;

  constructor(
    ledger: Ledger,
    lines: Line[],
    slot: string,
    { atMs, zone }: Pick<NightRecord, 'atMs' | 'zone'>,
  ) {
    this.#ledger = ledger;
    this.#lines = lines;
    this.#slot = slot;
    this.#atMs = atMs;
    this.later = this.#findLater();
    const areEarly =
      this.later.length > 0 && this.later.every((night) => dateOfSlot(night.slot!) >= todayIn(zone));
    this.isReplay = (areEarly && dateOfSlot(slot) < todayIn(zone)) || this.isStale;
  }

  get isStale(): boolean {
    return this.stale().some(([slot]) => slot === this.#slot);
  }

  stale(): [slot: string, atMs: number][] {
    return this.#lines
      .flatMap((line) => this.#ledger.staleSlots(line))
      .sort(([a], [b]) => a.localeCompare(b));
  }

  /** The command that loads the stale nights from this slot on. */
  replayCommand(slot: string, ...more: string[]): string {
    const date = dateOfSlot(slot);
    const [line] = this.#lines;
    const { given = {}, dateOptions = [] } = this.#ledger.startedAt(line, slot) ?? {};
    const dates = dateOptions.flatMap((name) => ['-p', `${name}=${given[name]}`]);
    return commandFor(line, 'backfill', ...dates, '--from', date, '--to', date, ...more);
  }

  get earlierAdvice(): string {
    return `To load this night, and then those after it again, run: ${this.replayCommand(this.#slot, '--allow', 'earlier')}`;
  }

  earlierError(later: string, place?: string): Error {
    return refusal(`${dateOfSlot(later)} has been loaded, and ${dateOfSlot(this.#slot)} would take it back`, {
      at: place ? { file: place } : undefined,
      hint: this.earlierAdvice,
    });
  }

  gapError(slot: string, cause: string, place?: string): Error {
    return refusal(`${dateOfSlot(slot)} must be loaded again first: ${cause}`, {
      at: place ? { file: place } : undefined,
      hint: `To load that night and those after it, run: ${this.replayCommand(slot)}\n  To go on without them, run with --allow gap.`,
    });
  }

  /** The three below must be called in a transaction. */
  markLaterStale(): void {
    const later = this.#findLater().filter(hasLeftItsMark);
    for (const night of later) {
      this.#ledger.putNight({ ...night, state: 'stale' });
      this.#ledger.setStale(night.isFormer ? this.#lines[0] : night, night.slot!, night.atMs);
    }
    if (later.length > 0) this.#ledger.setStale(this.#lines[0], this.#slot, this.#atMs);
  }

  markStale(slots: string[]): void {
    for (const slot of slots)
      this.#ledger.setStale(this.#lines[0], slot, 1000 * Number(slot.split('-')[1] ?? 0));
  }

  clearStale(isChosen: (slot: string) => boolean): void {
    for (const line of this.#lines)
      for (const [slot] of this.#ledger.staleSlots(line))
        if (isChosen(slot)) this.#ledger.setStale(line, slot, undefined);
  }

  #findLater(): NightRecord[] {
    return this.#lines.flatMap(({ name, series }) =>
      [...this.#ledger.nightsFrom(name, `${this.#slot}~`)].filter(
        (night) => night.series === series || night.isFormer,
      ),
    );
  }
}
