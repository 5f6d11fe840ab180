// One run of a night: it holds the night, keeps its record, and ends it in the transaction that ends the run.
import { runError } from '../../../config/diagnostics.ts';
import type { Secrets } from '../../../config/secrets.ts';
import { Lock } from '../../../partitions/disk/lock.ts';
import { uniqueId } from '../../../partitions/disk/unique-id.ts';
import type { Allowance } from '../../contract/night.ts';
import type { Bound } from '../bound.ts';
import { hasSucceeded, type RunRecord } from '../history/records.ts';
import type { Prepared } from '../prepare.ts';
import { isScheduled, type RunOptions } from '../run-options.ts';
import { type Conclusion, conclusionOf } from './conclusion.ts';
import type { Omission } from './consumers.ts';
import { FormerCheckpoints, formerSelves, takenOver } from './format-1.ts';
import { asDate, dateOfSlot, identityOfJob, mayOverlap } from './identity.ts';
import type { Ledger } from './ledger.ts';
import { locate, type Located, nightAround } from './locate.ts';
import type { Member } from './membership.ts';
import { type Line, Order, todayIn } from './order.ts';
import { hasEnded, type NightRecord, type WorkRecord } from './records.ts';
import { Works } from './works.ts';

/** Sorts by the time. */
const undatedId = (): string => `${Date.now().toString(36).padStart(9, '0')}${uniqueId().slice(0, 7)}`;

/** Where a step is in its night, and what has happened before it. */
export interface Position {
  /** The names of the steps and of the loops' items that lead to it. None for a job that is run alone. */
  place: string[];
  /** The latest tick at which a step that it depends on has run. */
  follows: number;
  /** Set where it has `checkpoint: false`, or is within a step that has. */
  isRepeated?: boolean;
  /** Set where it is there only to tell of a failure. */
  isAlarm?: boolean;
}

export class NightRun {
  readonly ledger: Ledger;
  readonly secrets: Secrets;
  readonly root: Prepared;
  readonly options: RunOptions;
  readonly record: NightRecord;
  readonly works: Works;
  readonly lines: Line[];
  readonly order?: Order;
  readonly runsOften: boolean;
  /** Set for a sequence's job that is run by hand. With `isGuest`, the record is the sequence's. */
  readonly member?: Member;
  readonly isGuest: boolean;
  /** Whether its last run died, and so could not note what its commands had moved. */
  readonly wasCutShort: boolean;
  /** Whether an earlier run has left it unfinished. */
  readonly isResuming: boolean;
  readonly former?: FormerCheckpoints;
  readonly startMs = Date.now();
  /** True until a run of a loaded night finds something to do. */
  isLoaded: boolean;
  readonly omissions: Omission[] = [];
  /** Work for the run's last transaction, if any command has run; and for after it, if the night is then over. */
  readonly afterCommands: (() => void)[] = [];
  readonly cleanUps: (() => void | Promise<void>)[] = [];
  hasRunCommands = false;
  /** A step of the outermost sequence whose failure a handler has forgiven. */
  forgiven?: string;
  /** The change logs whose baselines belong to a sequence that is not running. */
  readonly sequenceOf = new Map<string, { file: string; isSure: boolean }>();
  /** For a job that is run alone: its work, which is saved only as the run ends. */
  own?: [work: string, WorkRecord];
  /** What the ledger goes on saying of a night that had ended, until this run changes anything. */
  #standing?: Pick<NightRecord, 'state' | 'reason' | 'freshTick' | 'isEarly'>;
  #conclusion?: Conclusion;
  readonly #locks: Map<string, Lock>;
  readonly #isStored: boolean;

  private constructor(ledger: Ledger, secrets: Secrets, root: Prepared, options: RunOptions, found: Found) {
    const { located, stored, host, member, locks } = found;
    const { night } = located;
    this.ledger = ledger;
    this.secrets = secrets;
    this.root = root;
    this.options = options;
    this.member = member;
    this.isGuest = host !== undefined;
    this.lines = located.lines;
    this.runsOften = located.runsOften;
    this.#locks = locks;
    const record = (this.record =
      host ?? stored ?? takenOver(ledger, { ...night, id: night.id ?? undatedId() }));
    const { state, reason, freshTick, isEarly: wasEarly } = record;
    if (hasEnded(state) && !host) this.#standing = { state, reason, freshTick, isEarly: wasEarly };
    const { slot, zone } = record;
    this.wasCutShort = (host ?? stored)?.status === 'running';
    this.works = new Works(ledger, record.id);
    this.order = slot === undefined ? undefined : new Order(ledger, this.lines, slot, record);
    this.former = host || options.fresh ? undefined : FormerCheckpoints.find(ledger, root, options, secrets);
    this.isResuming =
      !options.fresh && (this.former !== undefined || (stored !== undefined && !hasEnded(stored.state)));
    const isEarly =
      slot !== undefined &&
      (dateOfSlot(slot) >= todayIn(zone) || (this.runsOften && night.atMs > Date.now()));
    const isVoid =
      record.state === 'stale' ||
      (record.isEarly && !isEarly) ||
      (this.order?.isStale && hasEnded(record.state));
    if (options.fresh || isVoid) record.freshTick = ledger.nextTick();
    this.isLoaded = record.state === 'loaded' && !options.fresh && !isVoid && options.startAt === undefined;
    const isAlone = (): boolean =>
      slot !== undefined &&
      (options.byScheduler || ledger.nightsOf(record.name, dateOfSlot(slot)).length === 0);
    this.#isStored = !this.isGuest && !options.call && (root.given !== undefined || isAlone());
    if (this.isGuest) return;
    Object.assign(record, {
      given: night.given ?? record.given,
      isEarly: isEarly || undefined,
      isStep: member && true,
    });
    record.firstLoad ||= options.firstLoad;
  }

  /** It is refused, and leaves no trace, if the night is running already. */
  static async open(
    ledger: Ledger,
    secrets: Secrets,
    root: Prepared,
    options: RunOptions,
    member?: Member,
  ): Promise<NightRun> {
    const located = locate(root, options, secrets, member);
    const { name, slot, id } = located.night;
    const around =
      member && !options.call && !options.byScheduler && !options.rowsMax && !options.resumes
        ? nightAround(ledger, member, slot)
        : undefined;
    const locks = new Map<string, Lock>();
    let key = around?.key ?? located.key;
    const isTaken = !options.call && !(await take(ledger, locks, key));
    if (isTaken && slot === undefined && !member && mayOverlap(root.definition)) {
      key = located.night.key = undatedId();
      await take(ledger, locks, key);
    } else if (isTaken)
      throw runError(
        `${around?.name ?? name} is running now ${slot ? `for ${dateOfSlot(slot)}` : 'with the same parameters'}`,
        {
          hint: 'Try again when it ends.',
          isRefusal: true,
        },
      );
    try {
      const storedId = id ?? (options.fresh || options.call ? undefined : ledger.openNight(key));
      const stored = storedId === undefined ? undefined : ledger.night(name, slot, storedId);
      const host = around && ledger.night(around.name, around.slot, around.id);
      return new NightRun(ledger, secrets, root, options, { located, stored, host, member, locks });
    } catch (error) {
      await locks.get(key)?.release();
      throw error;
    }
  }

  get isUntouched(): boolean {
    return this.#standing !== undefined;
  }

  get title(): string {
    return this.record.slot ? dateOfSlot(this.record.slot) : 'the night';
  }

  /** Whether a step must run, whatever an earlier run did. */
  forces({ isRepeated = false }: Position): boolean {
    return this.options.startAt !== undefined || (isRepeated && !this.isLoaded);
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

  /** Says whether this run has the lock of that name. It keeps it until it ends, or lets it go. */
  hold(name: string): Promise<boolean> {
    return take(this.ledger, this.#locks, name);
  }

  async letGo(name: string): Promise<void> {
    await this.#locks.get(name)?.release();
    this.#locks.delete(name);
  }

  /** Throws if the night may not be loaded now. Call it before anything is done for it. */
  requireTurn(): void {
    const { order, record } = this;
    if (!order) return;
    const [gap] = order.stale().find(([slot]) => slot < record.slot!) ?? [];
    if (gap && !this.allows('gap'))
      throw order.gapError(
        gap,
        'an earlier night has been loaded since, or the state is older than the warehouse',
      );
    const latest = order.later.findLast(({ isOrdered }) => isOrdered);
    if (latest && !this.mayGoBack) throw order.earlierError(latest.slot!);
    if (!gap && !latest) return;
    this.ledger.history.store.transact(() => {
      order.clearStale((slot) => slot < record.slot!);
      if (latest) order.markLaterStale();
    });
  }

  /** Must be called in a transaction, before a step changes anything. */
  reopen(): void {
    this.isLoaded = false;
    this.#standing = undefined;
    if (!this.isGuest) this.record.state = 'running';
    else if (hasEnded(this.record.state) || this.record.state === 'stale')
      Object.assign(this.record, {
        state: 'incomplete',
        reason: `${this.root.definition.name} was run by hand`,
      });
    this.#save();
  }

  /** Must be called in a transaction. */
  noteMember({ definition, parameters }: Bound): void {
    const { name, series, slot } = this.record;
    const sequence = this.root.definition;
    if (sequence.kind !== 'sequence' || !sequence.file || !definition.file) return;
    const [dateParameter] =
      [...parameters].find(([, value]) => slot && asDate(value) === dateOfSlot(slot)) ?? [];
    const isTimed = slot !== undefined && slot !== dateOfSlot(slot);
    this.ledger.setMember(identityOfJob(definition), {
      name,
      file: identityOfJob(sequence),
      series,
      isTimed,
      dateParameter,
    });
  }

  /** In the transaction that begins the run. */
  begun(run: RunRecord): void {
    const { record, ledger, options } = this;
    Object.assign(run, { given: this.root.given, isScheduled: isScheduled(options) });
    record.allowed.push(...(options.allow ?? []).map((word) => ({ word, user: run.user, batch: run.batch })));
    if (this.#isStored) {
      Object.assign(record, {
        batch: run.batch,
        status: 'running',
        runs: record.runs + 1,
        isMended: undefined,
      });
      if (!this.isLoaded) Object.assign(record, { state: 'running', reason: undefined });
      if (record.slot === undefined) ledger.setOpenNight(record.key, record.id);
      if (options.byScheduler) ledger.setScheduled(record, run.atMs);
      for (const job of this.root.jobs) this.noteMember(job);
      if (record.formerBatch) for (const own of formerSelves(ledger, record)) ledger.removeNight(own);
      ledger.forgetOld();
    }
    if (this.#isStored || this.isGuest) run.night = [record.name, record.slot ?? '', record.id];
    this.#save();
  }

  currentWorks(): [work: string, WorkRecord][] {
    return this.root.definition.kind === 'job' && this.own ? [this.own] : this.works.current(this.record.id);
  }

  /** Decides what the run's success does to the night. It gives what the operator should be told. */
  conclude(): string[] {
    this.#conclusion = conclusionOf(this);
    return this.#conclusion.warnings;
  }

  /** In the transaction that ends the run. */
  ended({ status }: RunRecord): void {
    const { record } = this;
    if (this.hasRunCommands) for (const work of this.afterCommands) work();
    if (this.isGuest) record.isMended ||= hasSucceeded(status) && !this.isLoaded;
    else {
      record.status = status;
      record.wasInterrupted =
        status === 'stopped' && this.options.byScheduler && this.options.signal?.aborted;
      if (!hasSucceeded(status) && !this.isLoaded) record.state = status === 'stopped' ? 'stopped' : 'failed';
    }
    if (hasSucceeded(status)) {
      this.#standing = undefined;
      this.#conclusion?.write();
    }
    this.#save();
  }

  async close(hasSucceeded: boolean): Promise<void> {
    const isOver = hasSucceeded && this.#conclusion?.isOver;
    // What a clean-up leaves behind is in nobody's way.
    for (const work of isOver ? this.cleanUps : []) await (async () => work())().catch(() => undefined);
    for (const lock of this.#locks.values()) await lock.release();
  }

  #save(): void {
    if (!this.#isStored && !this.isGuest) return;
    const { name, slot, id, freshTick } = this.record;
    // An earlier night may have been loaded meanwhile.
    const isOvertaken = this.ledger.night(name, slot, id)?.state === 'stale' && freshTick < this.startMs;
    this.ledger.putNight({ ...this.record, ...this.#standing, ...(isOvertaken && { state: 'stale' }) });
  }
}

interface Found {
  located: Located;
  stored?: NightRecord;
  host?: NightRecord;
  member?: Member;
  locks: Map<string, Lock>;
}

async function take(ledger: Ledger, locks: Map<string, Lock>, name: string): Promise<boolean> {
  if (locks.has(name)) return true;
  const lock = new Lock(ledger.history.liveFolder(name));
  if (await lock.take(0)) return false;
  locks.set(name, lock);
  return true;
}
