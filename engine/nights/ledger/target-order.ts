// Which night has last changed each of a job's targets, so that an earlier one does not take that back.
import { type Night, type Notes, refusal } from '../../contract/night.ts';
import { hasDate, showSlot } from './dates.ts';
import type { JobLineage, PlacedTarget } from './lineage.ts';
import type { NightRun } from './night-run.ts';
import { takesBackError } from './order.ts';
import { tablePlace } from './works.ts';

const isBaseline = (place: string): boolean => place.startsWith('@baselines/');

export class TargetOrder {
  /** Whether the job runs users' SQL that could take back what a later night has done. */
  readonly hasOrderedSql: boolean;
  readonly #night: NightRun;
  readonly #job: Night;
  readonly #lineage: JobLineage;
  /** The targets whose content depends on the order of the nights. */
  readonly #targets: PlacedTarget[];

  constructor(night: NightRun, job: Night, lineage: JobLineage, isSqlOrdered: boolean) {
    this.hasOrderedSql = isSqlOrdered || lineage.targets.some(({ isOrdered }) => isOrdered);
    this.#night = night;
    this.#job = job;
    this.#lineage = lineage;
    this.#targets = lineage.targets.filter(({ effect, log }) =>
      log ? effect === 'merge' : effect !== 'append',
    );
  }

  /** Whether it changes, or builds on, anything of another date's. */
  get matters(): boolean {
    const isShared = (target: PlacedTarget): boolean =>
      (this.#latest(target)?.slot ?? this.#slotFor(target)) !== this.#slotFor(target);
    return (
      this.hasOrderedSql ||
      this.#targets.some((target) => target.effect === 'merge' || isShared(target)) ||
      this.#carriedOver().length > 0
    );
  }

  /** Throws if a later night has changed what this one is to change. `legacySlot` is one that only format 1 knows of. */
  require(legacySlot = ''): void {
    for (const target of this.#night.mayGoBack ? [] : this.#targets) {
      const [slot, latest] = [this.#slotFor(target), this.#latest(target)];
      const later = latest?.work === this.#job.work ? '' : (latest?.slot ?? legacySlot);
      if (slot !== undefined && later > slot)
        throw this.#earlierError(later, slot, target.log ? undefined : target.path);
    }
  }

  /** Throws if it would read another run's rows in a file or a table that an earlier step of this night wrote. */
  requireOwnInputs(): void {
    const { ledger, works, record } = this.#night;
    for (const place of this.#lineage.sourcePlaces) {
      const [tick, written] = [works.tickOfWrite(place), ledger.recall('written', place)];
      if (
        tick === undefined ||
        !written ||
        (written.replacingTick ?? 0) <= tick ||
        written.night === record.id
      )
        continue;
      if (record.slot && written.slot && written.slot > record.slot)
        throw this.#earlierError(written.slot, record.slot, ledger.show(place));
      throw refusal('another run has replaced it since this night wrote it', {
        at: { file: ledger.show(place) },
        hint: 'Run the night again once that run has ended.',
      });
    }
  }

  /** Must be called in a transaction. */
  noteCommitting(): void {
    const { ledger, record, order } = this.#night;
    const { tick, work, slot: own } = this.#job;
    if (this.matters) record.isOrdered = true;
    if (this.hasOrderedSql) ledger.note('latestSql', this.#job.series, work);
    const isBehind = (target: PlacedTarget): boolean =>
      (this.#latest(target)?.slot ?? '') > (this.#slotFor(target) ?? '~');
    const baselines = this.#targets.map(({ place }) => place).filter(isBaseline);
    if (baselines.length > 0) record.baselines = [...new Set([...(record.baselines ?? []), ...baselines])];
    if (this.#targets.some(isBehind)) order?.markLaterStale(baselines);
    for (const target of this.#targets)
      this.#note(target, { slot: this.#slotFor(target) ?? this.#latest(target)?.slot, tick, work });
    for (const target of this.#appendedRanges()) this.#noteLoad(target, { slot: own, tick, work });
    for (const name of this.#carriedOver()) {
      const latest = ledger.recall('latest', name);
      if ((latest?.slot ?? '') < own!) ledger.note('latest', name, { slot: own, tick });
    }
  }

  /** Must be called in a transaction. */
  notePublished(): void {
    for (const target of this.#targets.filter(({ table }) => table))
      this.#note(target, { ...this.#latest(target)!, isPublished: true });
    const { slot, tick, work } = this.#job;
    for (const target of this.#appendedRanges())
      this.#noteLoad(target, { slot, tick, work, isPublished: true });
  }

  /** Tables that get rows past a watermark. Their order is the watermark's concern, but an older state must be noticed. */
  #appendedRanges(): PlacedTarget[] {
    return this.#lineage.targets.filter(
      ({ table, effect, provenance }) => table && effect === 'append' && provenance.rangeTick,
    );
  }

  #earlierError(later: string, slot: string, file: string | undefined): Error {
    const hint = 'To load it all the same, run with --allow earlier. Then load the later dates again.';
    const { order } = this.#night;
    return order?.earlierError(later, file) ?? takesBackError(showSlot(later), showSlot(slot), file, hint);
  }

  /** A night may load older dates again, as one does that takes the last three days. */
  #slotFor({ place }: PlacedTarget): string | undefined {
    return isBaseline(place) ? this.#job.slot : (this.#night.record.slot ?? this.#job.slot);
  }

  /** The names of the notes of what earlier nights have written for it to read, such as yesterday's dimension. */
  #carriedOver(): string[] {
    const { slot } = this.#job;
    return this.#lineage.sourcePlaces.flatMap((place) => {
      const written =
        slot === undefined || this.#night.works.tickOfWrite(place)
          ? undefined
          : this.#night.ledger.recall('written', place);
      return written?.slot && written.slot < slot! && hasDate(place, slot)
        ? `${written.series} ${place}`
        : [];
    });
  }

  /** A baseline, and a table that a job on its own replaces whole, is the same whatever the parameters are. */
  #nameOf({ place, table, effect }: PlacedTarget): string {
    if (isBaseline(place)) return place;
    return `${table && !table.partition && effect === 'replace' && !this.#job.isStep ? this.#job.job : this.#job.series} ${place}`;
  }

  #latest(target: PlacedTarget): Notes['latest'] | undefined {
    return this.#night.ledger.recall('latest', this.#nameOf(target));
  }

  /** What is noted of a whole table or a baseline outlasts the history. */
  #note(target: PlacedTarget, latest: Notes['latest']): void {
    const { ledger } = this.#night;
    const { place, table } = target;
    const isLasting = isBaseline(place) || (table !== undefined && !table.partition);
    ledger.note('latest', this.#nameOf(target), latest, isLasting);
    if (table) this.#noteLoad(target, latest);
  }

  #noteLoad({ place }: PlacedTarget, latest: Notes['latest']): void {
    this.#night.ledger.note('loadOfTable', `${this.#job.series} ${tablePlace(place)}`, latest);
  }
}
