// One job in a night: whether it must run, what its stages may ask, and what the ledger keeps of it.
import { resolve } from 'node:path';
import { runError } from '../../../config/diagnostics.ts';
import type { Command } from '../../../partitions/disk/command.ts';
import { sumOf } from '../../../partitions/disk/content.ts';
import { identityOf } from '../../../partitions/disk/files.ts';
import type { JobReport } from '../../contract/events.ts';
import {
  type Allowance,
  type Former,
  type Night,
  type Notes,
  refusal,
  type UnknownLoad,
} from '../../contract/night.ts';
import type { JobPlan } from '../../plan/job-plan.ts';
import type { Bound } from '../bound.ts';
import type { Session } from '../session.ts';
import { Account } from './account.ts';
import { filesNamedBy, noteGone, unchanged } from './file-states.ts';
import { FormerRuns } from './format-1.ts';
import {
  asDate,
  dateOfSlot,
  digestOfDefinition,
  identityOfJob,
  ownDate,
  slotOf,
  usesTime,
  valuesOf,
} from './identity.ts';
import { hashOf, type Ledger } from './ledger.ts';
import type { NightRun, Position } from './night-run.ts';
import { claimBaseline } from './owner.ts';
import type { FileStates, WorkRecord } from './records.ts';
import { review } from './review.ts';

/** A date's runs are apart by their times where the schedule has several; or else for a job that has no date of its own. */
function slotFor({ record, runsOften }: NightRun, bound: Bound): string | undefined {
  if (record.slot === undefined) return undefined;
  const own = ownDate(bound);
  const hasDate = own !== undefined || [...bound.parameters.values()].some((value) => asDate(value));
  const isTimed =
    record.slot !== dateOfSlot(record.slot) && (runsOften || usesTime(bound.definition) || !hasDate);
  return slotOf(own ?? dateOfSlot(record.slot), isTimed ? record.atMs : undefined);
}

export class JobEntry implements Night {
  readonly id: string;
  readonly job: string;
  readonly work: string;
  readonly series: string;
  readonly slot?: string;
  readonly tick: number;
  readonly isStep: boolean;
  isLoad = false;
  sameAs?: Night['sameAs'];
  former?: Former;
  /** What an earlier run did, and then what this one has. */
  record?: WorkRecord;
  readonly #night: NightRun;
  readonly #ledger: Ledger;
  readonly #bound: Bound;
  readonly #position: Position;
  readonly #formerRuns: FormerRuns;
  readonly #notes: [kind: keyof Notes, write: () => void][] = [];
  readonly #baselines = new Map<string, string>();
  #account?: Account;
  #named: FileStates = {};
  #hasPublished = false;
  #isSaved = true;

  constructor(night: NightRun, bound: Bound, position: Position) {
    const { all, lasting } = valuesOf(bound, night.secrets);
    this.#night = night;
    this.#ledger = night.ledger;
    this.#bound = bound;
    this.#position = position;
    this.id = night.record.id;
    this.job = identityOfJob(bound.definition);
    this.slot = slotFor(night, bound);
    this.series = hashOf(this.job, lasting);
    this.isStep = position.place.length > 0 || night.member !== undefined;
    const work = hashOf(this.job, this.slot ?? this.id, all);
    this.work = night.isGuest ? work : night.works.claim(work, hashOf(position.place));
    this.tick = night.ledger.nextTick();
    this.#formerRuns = new FormerRuns(night, bound, this.slot);
  }

  /** What this run has published. */
  get counts(): Partial<Pick<JobReport, 'links' | 'stages'>> {
    const { links, stages } = this.#hasPublished ? this.record!.report : ({} as Partial<JobReport>);
    return { links, stages };
  }

  get earlierAdvice(): string | undefined {
    return this.#night.order?.earlierAdvice;
  }

  get isReplay(): boolean {
    return this.#night.order?.isReplay ?? false;
  }

  /** A dated work may be reached from several nights at once. */
  async hold(): Promise<void> {
    if (this.slot !== undefined && !(await this.#night.hold(this.work)))
      throw runError(`${this.#bound.definition.name} is running now for ${dateOfSlot(this.slot)}`, {
        hint: 'Try again when it ends.',
      });
  }

  release(): Promise<void> {
    return this.#night.letGo(this.work);
  }

  /** Whether its outputs stand as an earlier run left them. `tell` gets the reason why they do not. */
  async stands(session: Session, signal: AbortSignal, tell: (message: string) => void): Promise<boolean> {
    const [night, { place, follows }] = [this.#night, this.#position];
    const record = (this.record =
      this.#ledger.work(this.work) ??
      this.#formerRuns.asWork(this.job, place, digestOfDefinition(this.#bound, night.secrets)));
    if (!record) return false;
    const { cause, lost, isPartial } = await review(night, this.#bound, record, session, signal);
    const isOvertaken = follows > record.tick;
    if (!cause && !((isOvertaken || this.isReplay) && (isPartial || record.hasState)))
      this.sameAs = { tick: record.sinceTick, isUnfinished: record.state === 'committing' };
    const isAsked =
      night.forces(this.#position) ||
      record.tick < night.record.freshTick ||
      (night.allows('again') && record.outputs.some(({ effect }) => effect === 'append')) ||
      (place.length === 0 &&
        ((night.isLoaded && record.printsRows) || (night.isGuest && this.slot === undefined)));
    if (record.state === 'committing' || isAsked) return false;
    const reason = cause ?? lost ?? (isOvertaken ? 'a step before it has run again' : undefined);
    if (reason) tell(`${this.#bound.definition.name} runs again, because ${reason}`);
    if (reason) return false;
    for (const { place: own, effect, identity } of record.outputs)
      if (effect === 'append' && identity && !identityOf(this.#ledger.pathOf(own)!))
        tell(
          `${this.#ledger.pathOf(own)} is gone. To append this night's rows again, run with --allow again`,
        );
    this.#watchCommands();
    night.own = [this.work, record];
    const known = this.#ledger.step(this.id, hashOf(place));
    if (!night.isGuest && !(known && 'work' in known && known.work === this.work))
      this.#ledger.history.store.transact(() => this.#save(true));
    return true;
  }

  /** The files that its `before` command names count among its inputs. */
  beforeCommand(command: Command): void {
    this.#named = filesNamedBy(this.#night, command);
  }

  allows(word: Allowance): boolean {
    return this.#night.allows(word);
  }

  placeOf(path: string): string {
    return this.#ledger.placeOf(path);
  }

  digestOf(path: string): string {
    const { content } = this.#account!.stateOf(path);
    return content ? sumOf(content) : '';
  }

  recall<Kind extends keyof Notes>(kind: Kind, name: string): Notes[Kind] | undefined {
    return this.#ledger.recall(kind, name);
  }

  note<Kind extends keyof Notes>(kind: Kind, name: string, update: (old?: Notes[Kind]) => Notes[Kind]): void {
    this.#notes.push([kind, () => this.#ledger.note(kind, name, update(this.recall(kind, name)))]);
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

  discover(slots: string[], place: string, last: [name: string, UnknownLoad]): void {
    const { order, options } = this.#night;
    if (!order || this.allows('gap')) return;
    this.#ledger.history.store.transact(() => {
      order.markStale(slots);
      this.#ledger.note('unknown', ...last);
    });
    if (slots[0] < this.slot!)
      throw order.gapError(
        slots[0],
        'the table has had that night, but the state is older and knows nothing of it',
        place,
      );
    if (slots.at(-1)! > this.slot! && !this.#night.mayGoBack && !options.isBackfill)
      throw order.earlierError(slots.at(-1)!, place);
  }

  onLoaded(work: () => void | Promise<void>): void {
    this.#night.cleanUps.push(work);
  }

  /** Throws if the planned job may not run. */
  admit(plan: JobPlan): void {
    const { definition } = this.#bound;
    const account = (this.#account = new Account(
      this.#night,
      this,
      plan,
      definition.functions.map(({ file }) => resolve(file)),
    ));
    const isKept = plan.targets.some(
      ({ remote, isState, effect }) => remote || isState || effect !== 'replace',
    );
    this.isLoad = this.slot !== undefined || isKept;
    plan.contents.isWanted = this.isLoad || this.isStep || definition.settings.after !== undefined;
    this.former = this.#formerRuns.of(plan, this.record);
    if (this.#night.isLoaded && account.isOrdered && !this.#position.isAlarm) this.#night.requireTurn();
    account.requireOrder(this.#formerRuns.latestSlot(plan));
    const fedBack = this.record?.state !== 'committing' && this.record && account.fedBack();
    if (fedBack && !this.allows('again'))
      throw refusal(
        'this night has replaced the file that it reads, so another run would count its rows twice',
        {
          at: { file: fedBack },
          hint: 'Put back the file of the night before, and run with --allow again.',
        },
      );
  }

  get keepsState(): boolean {
    return this.#account!.keepsState;
  }

  /** Just before any output changes. */
  committing(report: JobReport): void {
    const [account, earlier, night] = [this.#account!, this.record, this.#night];
    const record: WorkRecord = {
      ...{ job: this.job, tick: this.tick, state: 'committing', report },
      sinceTick: this.sameAs?.tick ?? this.tick,
      firstTick: earlier?.firstTick ?? this.tick,
      definition: digestOfDefinition(this.#bound, night.secrets),
      ...account.describe(report, unchanged(this.#ledger, this.#named)),
    };
    this.#ledger.history.store.transact(() => {
      account.requireOrder();
      for (const [kind, write] of this.#notes)
        if (account.keepsState || (kind !== 'rejected' && kind !== 'owner')) write();
      account.noteWrites(record);
      this.record = record;
      this.#save(true);
      if (!this.#position.isAlarm) night.reopen();
    });
    this.#watchCommands();
  }

  /** These two are written by `save`. */
  published(report: JobReport): void {
    Object.assign(this.record!, { state: 'published', report });
    this.#noteOutputs();
    this.#formerRuns.removeJournals();
    this.#hasPublished = true;
    this.#isSaved = false;
  }

  done(report: JobReport): void {
    Object.assign(this.record!, { state: 'done', report });
    if (this.#bound.definition.settings.after) this.#noteMoves();
    this.#night.own = [this.work, this.record!];
    this.#hasPublished = true;
    this.#isSaved = false;
  }

  /** Must be called in a transaction. */
  save(): void {
    if (this.#isSaved) return;
    this.#account?.notePublished();
    this.#save(false);
    this.#isSaved = true;
  }

  #save(isNew: boolean): void {
    const { record, isGuest, options, secrets } = this.#night;
    if (options.call) return;
    const { report } = this.record!;
    const hide = (text: string): string => secrets.hide(text);
    const hidden = {
      ...report,
      warnings: report.warnings.map(hide),
      userStatus: report.userStatus && hide(report.userStatus),
    };
    this.#ledger.setWork(this.work, { ...this.record!, report: hidden });
    if (!isNew || isGuest) return;
    this.#ledger.setStep(this.id, hashOf(this.#position.place), { work: this.work });
    this.#night.noteMember(this.#bound);
    if (!record.jobs.includes(this.#bound.definition.name)) record.jobs.push(this.#bound.definition.name);
  }

  #noteOutputs(): void {
    for (const output of this.record!.outputs)
      if (output.identity !== undefined)
        output.identity = identityOf(this.#ledger.pathOf(output.place)!) ?? null;
  }

  /** What the run's own commands do to a job's files is no reason to run it again. */
  #noteMoves(): void {
    for (const { files = {} } of this.record!.inputs) noteGone(this.#ledger, files);
    this.#noteOutputs();
  }

  #watchCommands(): void {
    this.#night.afterCommands.push(() => {
      if (this.record!.state === 'committing' || this.#ledger.work(this.work)?.tick !== this.record!.tick)
        return;
      this.#noteMoves();
      this.#save(false);
    });
  }
}
