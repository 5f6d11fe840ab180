// Which messages of a partition belong to a window, and whether all of them are there.
import { showCount } from '../../../config/diagnostics.ts';
import type { Notes } from '../../contract/night.ts';

export type Milestones = Notes['milestones'];

/** Each start is in it, and no end is. */
export interface Window {
  sinceMs?: number;
  untilMs?: number;
  fromOffset?: number;
  toOffset?: number;
  partitions?: number[];
  /** What earlier reads have found. */
  milestones: Milestones;
  /** Is told why the window may lack messages. Unless it throws, the read takes those that are there. */
  doubt(reason: string): void;
}

export interface Bounds {
  lowOffset: number;
  highOffset: number;
}

/** A window's offsets in one partition. Producers set the times, so it is read to its end, and filtered. */
export class PartitionWindow {
  readonly partition: number;
  readonly end: number;
  next: number;
  readonly #window: Window;
  /** Those that no message has expired past. */
  readonly #known: Milestones[number];
  /** For each of the window's times: the first message that is not earlier. */
  readonly #found: Milestones[number];
  #isInDoubt: boolean;

  /** `start` is the first offset that may have a time in the window. */
  constructor(window: Window, partition: number, { lowOffset, highOffset }: Bounds, start: number) {
    const { sinceMs, untilMs, fromOffset, toOffset = highOffset } = window;
    if (fromOffset! < lowOffset)
      window.doubt(
        `partition ${partition} now starts at the offset ${showCount(lowOffset)}; the messages before it are gone`,
      );
    if (toOffset > highOffset)
      window.doubt(
        `the window has not ended: partition ${partition} ends at the offset ${showCount(highOffset)}`,
      );
    this.partition = partition;
    this.end = Math.min(toOffset, highOffset);
    this.next = Math.max(start, fromOffset ?? 0);
    this.#window = window;
    this.#known = (window.milestones[partition] ?? []).filter(
      ({ offset }) => offset >= lowOffset && offset <= highOffset,
    );
    const times = fromOffset === undefined ? [sinceMs, untilMs].filter((ms) => ms !== undefined) : [];
    this.#found = times.map((ms) => ({ ms, offset: this.end }));
    const isAfterLoss = sinceMs !== undefined && fromOffset === undefined && start === lowOffset && start > 0;
    this.#isInDoubt = isAfterLoss && !this.#known.some(({ ms }) => ms <= sinceMs);
  }

  /** Is asked of each message, in order. */
  admits(offset: number, ms: number): boolean {
    const { sinceMs = -Infinity, untilMs = Infinity } = this.#window;
    if (ms < sinceMs) this.#isInDoubt = false;
    this.#settleDoubt(ms);
    this.next = offset + 1;
    for (const milestone of this.#found)
      if (ms >= milestone.ms && offset < milestone.offset) milestone.offset = offset;
    return offset < this.end && !(ms < sinceMs || ms >= untilMs);
  }

  /** The milestones to keep: the earliest vouches for reruns, and the latest for the next window. */
  finish(): Milestones[number] {
    this.#settleDoubt(Date.now());
    const all = [...this.#known, ...this.#found].sort((a, b) => a.ms - b.ms);
    return all.filter((_, index) => index === 0 || index === all.length - 1);
  }

  /** `lostMs` is the latest time that an expired message may have had. No milestone may vouch for a window up to there. */
  #settleDoubt(lostMs: number): void {
    if (!this.#isInDoubt) return;
    this.#isInDoubt = false;
    for (const milestone of this.#found) milestone.ms = Math.max(milestone.ms, lostMs + 1);
    this.#window.doubt(
      `partition ${this.partition} has no message left from before the window, so some of the window's may have expired`,
    );
  }
}
