// What one job's stages know of its night, and the notes that they leave for the ledger.
import { identityOf, sizeIn } from '../../../partitions/disk/files.ts';
import {
  type Allowance,
  type LegacyRun,
  type Night,
  type Notes,
  refusal,
  type SourcePlace,
  type UnknownLoad,
  type Written,
} from '../../contract/night.ts';
import type { Bound } from '../../jobs/bound.ts';
import { asDate, dateOfSlot, ownDate, slotOf, timeOfSlot, usesTime, withoutDates } from './dates.ts';
import { identityOfJob, identityOfValues, seriesOf, valuesOf } from './identity.ts';
import type { InputStates } from './input-states.ts';
import { hashOf } from './ledger.ts';
import type { NightRun, StepPosition } from './night-run.ts';
import { claimBaseline, claimWatermark } from './owner.ts';
import type { WorkRecord } from './records.ts';
import { queryReads } from './works.ts';

/** The slot has a time where the schedule has several a day, the job uses the time, or the job has no date of its own. */
function slotFor({ record: { slot }, start, options }: NightRun, bound: Bound): string | undefined {
  const own = options.call || options.rowsMax ? undefined : ownDate(bound);
  if (slot === undefined) return own;
  const hasDate = own !== undefined || [...bound.parameters.values()].some((value) => asDate(value));
  const isTimed = start.runsOften || usesTime(bound.definition) || !hasDate;
  return slotOf(own ?? dateOfSlot(slot), isTimed ? timeOfSlot(slot) : undefined);
}

/** A job that reads nothing, and runs at each try or each failure, writes a log: each of its runs is a new work. */
function isLogEntry(
  { definition: { members, settings } }: Bound,
  { isRepeated, isAlarm }: StepPosition,
): boolean {
  const reads = Object.values(members).some((stage) => ['read', 'container'].includes(Object(stage).type));
  return Boolean((isRepeated && !settings.sql) || isAlarm) && !reads;
}

/** A step that has appended this night's delivery stays the same work, though a value such as a batch number is new. */
function hasAppendedDelivery(work: WorkRecord | undefined, job: string, slot: string): boolean {
  return (
    work?.job === job &&
    work.slot === slot &&
    work.inputs.some(({ isDated, isSetting }) => isDated && !isSetting) &&
    work.outputs.some(({ effect }) => effect === 'append')
  );
}

export class JobNight implements Night {
  readonly id: string;
  readonly job: string;
  readonly work: string;
  readonly series: string;
  readonly slot?: string;
  readonly tick: number;
  readonly isStep: boolean;
  /** The rest is set as the job is reviewed and planned. */
  isLoad = false;
  sameAs?: Night['sameAs'];
  legacy?: LegacyRun;
  inputs?: InputStates;
  readonly #night: NightRun;
  readonly #bound: Bound;
  readonly #notes: [kind: keyof Notes, write: () => void][] = [];
  readonly #baselines = new Map<string, string>();

  constructor(night: NightRun, bound: Bound, position: StepPosition) {
    const { path } = position;
    this.#night = night;
    this.#bound = bound;
    this.id = night.record.id;
    this.job = identityOfJob(bound.definition);
    this.slot = slotFor(night, bound);
    const values = identityOfValues(bound, valuesOf(bound, night.secrets), this.slot);
    this.series = seriesOf(bound, night.secrets, this.slot);
    this.tick = night.ledger.nextTick();
    const own = night.works.claim(hashOf(this.job, this.slot ?? this.id, values.night), hashOf(path));
    const earlier = night.workAt(position);
    const keepsWork =
      earlier !== undefined &&
      this.slot !== undefined &&
      !night.start.isManualStep &&
      hasAppendedDelivery(night.ledger.work(earlier), this.job, this.slot);
    const logged = (night.isLoaded ? earlier : undefined) ?? hashOf(own, this.tick);
    this.work = isLogEntry(bound, position) ? logged : keepsWork ? earlier : own;
    this.isStep = path.length > 0 || night.start.member !== undefined;
  }

  get earlierAdvice(): string | undefined {
    return this.#night.order?.earlierAdvice;
  }

  get isReplay(): boolean {
    return this.#night.order?.isReplay ?? false;
  }

  get freshTick(): number {
    return this.#night.record.freshTick;
  }

  get mayGoBack(): boolean {
    return this.#night.mayGoBack;
  }

  get followsCommand(): boolean {
    return this.#night.hasRunCommands || this.#night.hasRunSql;
  }

  get historyDays(): number {
    return this.#night.ledger.history.project.historyDays;
  }

  allows(word: Allowance): boolean {
    return this.#night.allows(word);
  }

  placeOf(path: string): string {
    return this.#night.ledger.placeOf(path);
  }

  lastingPlaceOf(path: string): string {
    return withoutDates(this.placeOf(path), this.slot);
  }

  digestOf(path: string): string {
    return this.inputs!.digestOf(path);
  }

  writesOf({ place: source, files = [source], query }: SourcePlace): (Written | undefined)[] {
    const { ledger, works } = this.#night;
    if (query !== undefined) {
      const tables = works.writtenPlaces.filter((place) => queryReads(query, ledger.placeOf(source), place));
      return tables.map((place) => ledger.recall('written', place));
    }
    return files.map((path) => {
      const written = ledger.recall('written', ledger.placeOf(path));
      // Another program may have put a file of its own there.
      return written?.size === undefined || written.size === sizeIn(identityOf(path) ?? '')
        ? written
        : undefined;
    });
  }

  readsMore(): void {
    this.sameAs = undefined;
  }

  appendedTo(): string[] {
    const { ledger, works } = this.#night;
    const records = [...works.current().map(([, record]) => record), ledger.work(this.work)];
    const appends = records
      .flatMap((record) => record?.outputs ?? [])
      .filter(({ effect, rows }) => effect === 'append' && rows > 0);
    return [...new Set(appends.map(({ place }) => ledger.show(place)))];
  }

  recall<Kind extends keyof Notes>(kind: Kind, name: string): Notes[Kind] | undefined {
    return this.#night.ledger.recall(kind, name);
  }

  note<Kind extends keyof Notes>(kind: Kind, name: string, update: (old?: Notes[Kind]) => Notes[Kind]): void {
    this.#notes.push([kind, () => this.#night.ledger.note(kind, name, update(this.recall(kind, name)))]);
  }

  /** Must be called in a transaction. */
  writeNotes(keepsState: boolean): void {
    for (const [kind, write] of this.#notes)
      if (keepsState || (kind !== 'rejected' && kind !== 'owner')) write();
  }

  async claimBaseline(name: string, stage: string): Promise<void> {
    const other = this.#baselines.get(name);
    if (other)
      throw refusal(`the baseline ${name} belongs to the stage ${other}`, {
        hint: 'Give this one another name.',
      });
    this.#baselines.set(name, stage);
    const owner = await claimBaseline(this.#night, this.#bound.definition, name, stage);
    this.note('owner', name, () => owner);
  }

  claimWatermark(log: string): Promise<void> {
    return claimWatermark(this.#night, this.#bound.definition, log);
  }

  discover(slots: string[], cause: string, place: string, last: [name: string, UnknownLoad]): void {
    const { ledger, order, options, record } = this.#night;
    if (!order || this.allows('gap')) return;
    ledger.transact(() => {
      order.markStale(slots);
      ledger.note('unknown', ...last);
    });
    if (slots[0] < record.slot!) throw order.gapError(slots[0], cause, place);
    if (slots.at(-1)! > record.slot! && !this.mayGoBack && !options.isBackfill)
      throw order.earlierError(slots.at(-1)!, place);
  }

  onLoaded(work: () => void | Promise<void>): void {
    this.#night.cleanUps.push(work);
  }
}
