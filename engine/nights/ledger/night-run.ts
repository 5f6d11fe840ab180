// One run of a night: it holds the night, keeps its record, and ends it in the transaction that ends the run.
import type { Secrets } from '../../../config/secrets.ts';
import type { Allowance } from '../../contract/night.ts';
import type { Bound } from '../../jobs/bound.ts';
import type { Step, StepLevel } from '../../jobs/steps/steps.ts';
import { hasSucceeded, type RunRecord } from '../history/records.ts';
import type { Prepared } from '../prepare.ts';
import { isScheduled, type RunOptions } from '../run-options.ts';
import { asDate, dateOfSlot, showSlot } from './dates.ts';
import { identityOfJob } from './identity.ts';
import { hashOf, type Ledger } from './ledger.ts';
import type { LegacyCheckpoints } from './legacy/checkpoints.ts';
import { legacyRecordsOf } from './legacy/nights.ts';
import type { NightLocks } from './locks.ts';
import { type Member, useOf } from './membership.ts';
import type { Order, SeriesCommand } from './order.ts';
import { hasEnded, type NightRecord, type NightState, type WorkRecord } from './records.ts';
import { Works } from './works.ts';

/** Where a step is in its night, and what has happened before it. */
export interface StepPosition {
  /** The names of the steps and of the loops' items that lead to it. None for a job that is run alone. */
  path: string[];
  /** The latest tick at which a step that it depends on has run. */
  follows: number;
  /** Set where it has `checkpoint: false`, or is within a step that has. */
  isRepeated?: boolean;
  /** Set for a handler, a step that waits for a failure, and the steps after those. */
  isAlarm?: boolean;
  /** The time that its expressions take for the present. */
  clock?: number;
}

/** The state in which a run finds its night. */
export interface NightStart {
  record: NightRecord;
  commands: SeriesCommand[];
  order?: Order;
  runsOften: boolean;
  /** Set for a sequence's job that is run by hand. With `isManualStep`, the record is the sequence's. */
  member?: Member;
  isManualStep: boolean;
  /** False for a run that is no night: a call, or one that cannot start on a date that has its night. */
  isStored: boolean;
  isLoaded: boolean;
  /** Whether an earlier run has left it unfinished; and whether that one died, and so could not note what had moved. */
  isResuming: boolean;
  wasCutShort: boolean;
  /** Set where it is undated, and so old that a plain run may well be meant as the next night. */
  isOverdue: boolean;
  /** For a night that had ended: the state that it keeps until this run changes something. */
  standing?: Pick<NightRecord, 'state' | 'reason' | 'freshTick' | 'isEarly'>;
  legacy?: LegacyCheckpoints;
}

/** A step that has not succeeded, in a sequence that has. */
export interface Omission {
  level: StepLevel;
  step: Step;
  hasFailed: boolean;
  /** The change logs of the steps before it. */
  logs: string[];
  /** The places of the steps whose results decide whether it runs. */
  gates: string[];
}

/** What a run's success does to its night. */
export interface Conclusion {
  warnings: string[];
  /** Whether no run will resume it. */
  isOver: boolean;
  /** Must be called in a transaction. */
  write(): void;
}

export class NightRun {
  readonly ledger: Ledger;
  readonly secrets: Secrets;
  readonly root: Prepared;
  readonly options: RunOptions;
  readonly locks: NightLocks;
  readonly start: NightStart;
  readonly record: NightRecord;
  readonly works: Works;
  readonly startMs = Date.now();
  /** Below the tick of every step that runs in this run. */
  readonly firstTick: number;
  /** True until a run of a loaded night finds something to do. */
  isLoaded: boolean;
  readonly omissions: Omission[] = [];
  /** Called in the run's last transaction, if any command has run. */
  readonly afterCommands: (() => void)[] = [];
  /** Called after the run, if the night is then over. */
  readonly cleanUps: (() => void | Promise<void>)[] = [];
  /** Whether any command is a part of the night, and whether any has run in this run. */
  hasCommands = false;
  hasRunCommands = false;
  hasRunSql = false;
  /** A step of the outermost sequence whose failure a handler has forgiven. */
  forgiven?: string;
  /** The change logs whose baselines belong to a sequence that is not running. */
  readonly sequenceOf = new Map<string, { file: string; isSure: boolean }>();
  /** For a job that is run alone: its work, which is saved only as the run ends. */
  own?: [work: string, WorkRecord];
  /** Set once the run has succeeded. */
  conclusion?: Conclusion;
  #standing: NightStart['standing'];
  /** What the ledger said of the night when this run last read or wrote it. */
  #storedState: NightState;
  /** Set once an earlier night has been loaded during this run. */
  #isOvertaken = false;

  constructor(ledger: Ledger, root: Prepared, options: RunOptions, locks: NightLocks, start: NightStart) {
    this.ledger = ledger;
    this.secrets = ledger.secrets;
    this.root = root;
    this.options = options;
    this.locks = locks;
    this.start = start;
    this.record = start.record;
    this.works = new Works(ledger, start.record.id);
    this.firstTick = ledger.nextTick();
    this.isLoaded = start.isLoaded;
    this.#standing = start.standing;
    this.#storedState = start.record.state;
  }

  get order(): Order | undefined {
    return this.start.order;
  }

  get isUntouched(): boolean {
    return this.#standing !== undefined;
  }

  get title(): string {
    return this.record.slot ? showSlot(this.record.slot, this.record.zone) : 'the night';
  }

  /** Whether a step must run, whatever an earlier run did. */
  forces({ isRepeated = false }: StepPosition): boolean {
    return this.options.startAt !== undefined || (isRepeated && !this.isLoaded);
  }

  /** The time that a step's expressions saw in an earlier run. They see it again, or the step would count as changed. */
  clockOf(position: StepPosition): number | undefined {
    const isNew = position.isRepeated || position.isAlarm || this.options.fresh;
    return isNew ? undefined : this.ledger.step(this.record.id, hashOf(position.path))?.clock;
  }

  /** The work that the ledger has for a step that runs a job. */
  workAt({ path }: StepPosition): string | undefined {
    const step = this.ledger.step(this.record.id, hashOf(path));
    return step && 'work' in step ? step.work : undefined;
  }

  get hasLaterNight(): boolean {
    return Boolean(this.order?.later.length);
  }

  get mayGoBack(): boolean {
    return this.allows('earlier') || Boolean(this.order?.isReplay);
  }

  allows(word: Allowance): boolean {
    return this.options.allow?.includes(word) ?? false;
  }

  /** Throws if the night may not be loaded now. Call it before anything is done for it. */
  requireTurn(): void {
    const { order, record } = this;
    if (!order) return;
    const [gap] = order.stale().find(([slot]) => slot < record.slot!) ?? [];
    if (gap && !this.allows('gap'))
      throw order.gapError(
        gap,
        'an earlier night has been loaded since, or the state or the warehouse was restored',
      );
    const latest = order.later.findLast(({ isOrdered }) => isOrdered);
    if (latest && !this.mayGoBack) throw order.earlierError(latest.slot!);
    if (!gap && !latest) return;
    this.ledger.transact(() => {
      order.clearStale((slot) => slot < record.slot!);
      if (latest) order.markLaterStale();
    });
  }

  /** Must be called in a transaction, before a step changes anything. */
  reopen(): void {
    this.isLoaded = false;
    this.#standing = undefined;
    if (!this.start.isManualStep) this.record.state = 'running';
    else if (hasEnded(this.record.state) || this.record.state === 'stale')
      Object.assign(this.record, {
        state: 'incomplete',
        reason: `${this.root.definition.name} was run by hand`,
      });
    this.#save();
  }

  /** Must be called in a transaction. */
  noteMember(job: Bound): void {
    const { definition, parameters } = job;
    const { name, series, slot } = this.record;
    const sequence = this.root.definition;
    if (sequence.kind !== 'sequence' || !sequence.file || !definition.file) return;
    const [dateParameter] =
      [...parameters].find(([, value]) => slot && asDate(value) === dateOfSlot(slot)) ?? [];
    const isTimed = slot !== undefined && slot !== dateOfSlot(slot);
    const member = { name, file: identityOfJob(sequence), series, isTimed, dateParameter };
    for (const key of [identityOfJob(definition), useOf(job, this.secrets)])
      this.ledger.setMember(key, member);
  }

  /** In the transaction that begins the run. */
  begun(run: RunRecord): void {
    const { record, ledger, options } = this;
    Object.assign(run, { given: this.root.given, isScheduled: isScheduled(options) });
    record.allowed.push(...(options.allow ?? []).map((word) => ({ word, user: run.user, batch: run.batch })));
    if (this.start.isStored) {
      Object.assign(record, {
        batch: run.batch,
        status: 'running',
        runs: record.runs + 1,
        wasFixedByHand: undefined,
      });
      if (!this.isLoaded) Object.assign(record, { state: 'running', reason: undefined });
      if (record.slot === undefined) ledger.setOpenNight(record.key, record.id);
      if (options.byScheduler) ledger.setScheduled(record, run.atMs);
      for (const job of this.root.jobs) this.noteMember(job);
      if (record.legacyBatch) for (const own of legacyRecordsOf(ledger, record)) ledger.removeNight(own);
      ledger.forgetOld();
    }
    if (this.start.isStored || this.start.isManualStep)
      run.night = [record.name, record.slot ?? '', record.id];
    this.#save();
  }

  currentWorks(): [work: string, WorkRecord][] {
    return this.root.definition.kind === 'job' && this.own ? [this.own] : this.works.current();
  }

  /** In the transaction that ends the run. */
  ended({ status, error }: RunRecord): void {
    const { record } = this;
    // A first load that was refused is not how the night was started.
    if (error?.includes('--allow first')) record.firstLoad = undefined;
    if (this.hasRunCommands) for (const work of this.afterCommands) work();
    if (this.start.isManualStep) record.wasFixedByHand ||= hasSucceeded(status) && !this.isLoaded;
    else {
      record.status = status;
      record.wasInterrupted =
        status === 'stopped' && this.options.byScheduler && this.options.signal?.aborted;
      if (!hasSucceeded(status) && !this.isLoaded) record.state = status === 'stopped' ? 'stopped' : 'failed';
    }
    if (hasSucceeded(status)) {
      this.#standing = undefined;
      this.conclusion?.write();
    }
    this.#save();
  }

  async close(hasSucceeded: boolean): Promise<void> {
    const isOver = hasSucceeded && this.conclusion?.isOver;
    // A clean-up that fails only leaves files behind, so it does not fail the run.
    for (const work of isOver ? this.cleanUps : []) await (async () => work())().catch(() => undefined);
    await this.locks.releaseAll();
  }

  #save(): void {
    if (!this.start.isStored && !this.start.isManualStep) return;
    const { name, slot, id } = this.record;
    this.#isOvertaken ||=
      this.#storedState !== 'stale' && this.ledger.night(name, slot, id)?.state === 'stale';
    const record = { ...this.record, ...this.#standing };
    if (this.#isOvertaken) record.state = 'stale';
    this.#storedState = record.state;
    this.ledger.putNight(record);
  }
}
