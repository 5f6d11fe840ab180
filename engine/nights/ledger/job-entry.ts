// One job's entry in the ledger, from the review of what an earlier run did to the end of this run.
import { resolve } from 'node:path';
import type { Command } from '../../../partitions/disk/command.ts';
import type { JobReport } from '../../contract/events.ts';
import { refusal } from '../../contract/night.ts';
import type { Bound } from '../../jobs/bound.ts';
import { isSqlOrdered } from '../../jobs/job-sql.ts';
import type { JobPlan } from '../../runtime/job-plan.ts';
import type { Session } from '../session.ts';
import { CommandFiles } from './command-files.ts';
import { dateOfSlot } from './dates.ts';
import { decide } from './decision.ts';
import { noteGone } from './file-states.ts';
import { digestOfAfter, digestOfDefinition } from './identity.ts';
import { JobNight } from './job-night.ts';
import { hashOf, type Ledger } from './ledger.ts';
import { LegacyRuns } from './legacy/runs.ts';
import { JobLineage } from './lineage.ts';
import type { NightRun, StepPosition } from './night-run.ts';
import type { WorkRecord } from './records.ts';
import { review } from './review.ts';
import { TargetOrder } from './target-order.ts';

export class JobEntry {
  /** What its stages are given. */
  readonly view: JobNight;
  /** What an earlier run did, and then what this one has. */
  record?: WorkRecord;
  readonly #night: NightRun;
  readonly #ledger: Ledger;
  readonly #bound: Bound;
  readonly #position: StepPosition;
  readonly #legacy: LegacyRuns;
  readonly #commands: Partial<Record<'before' | 'after', CommandFiles>> = {};
  #planned?: { lineage: JobLineage; order: TargetOrder };
  #hasPublished = false;
  #isSaved = true;

  constructor(night: NightRun, bound: Bound, position: StepPosition) {
    this.view = new JobNight(night, bound, position);
    this.#night = night;
    this.#ledger = night.ledger;
    this.#bound = bound;
    this.#position = position;
    this.#legacy = new LegacyRuns(night, bound, this.view.slot);
  }

  /** The counters of the stages with rules, where a check has failed. */
  breaches?: JobReport['stages'];

  /** What this run has published, or else the breaches that it found. */
  get counts(): Partial<Pick<JobReport, 'links' | 'stages'>> {
    const { links, stages } = this.#hasPublished
      ? this.record!.report
      : { links: undefined, stages: this.breaches };
    return { links, stages };
  }

  get keepsState(): boolean {
    return this.#planned!.lineage.keepsState;
  }

  /**
   * Takes up what an earlier run did, and says whether that is up to date. It holds the work from then on, since a dated
   * one may be reached from several nights at once.
   */
  async resume(session: Session, signal: AbortSignal, tell: (message: string) => void): Promise<boolean> {
    const [night, ledger, { name }] = [this.#night, this.#ledger, this.#bound.definition];
    const { job, work, slot } = this.view;
    const waits = this.#position.path.length > 0 ? signal : undefined;
    if (slot !== undefined)
      await night.locks.take(work, `${name} is running now for ${dateOfSlot(slot)}`, waits);
    const record = (this.record =
      ledger.work(work) ??
      this.#legacy.asWork(job, this.#position.path, digestOfDefinition(this.#bound, night.secrets)));
    if (night.start.isManualStep)
      for (const [, other] of night.works.current())
        if (other.firstTick < (record?.firstTick ?? Infinity)) night.works.pass(other);
    if (!record) return false;
    const sql = ledger.recall('sql', work);
    // A later run has had its SQL run, which may have undone what this record tells of.
    if (sql && sql.tick > record.tick) return false;
    const found = await review(night, this.#bound, record, session, signal);
    const { mustRun, reason, isSame } = decide(night, this.#position, record, {
      ...found,
      isTakenBack:
        record.hasOrderedSql && this.view.isReplay && ledger.recall('latestSql', this.view.series) !== work,
    });
    if (isSame) this.view.sameAs = { tick: record.sinceTick, isUnfinished: record.state === 'committing' };
    // Its stages cannot be run apart from SQL that must not be repeated.
    const isKept = night.allows('keep') && record.state !== 'committing' && sql?.once !== undefined;
    if (reason && !isKept) tell(`${name} runs again, because ${reason}`);
    if (mustRun && !isKept) return false;
    for (const { place, effect, identity } of record.outputs)
      if (effect === 'append' && identity && !ledger.identityAt(place))
        tell(`${ledger.show(place)} is gone. To append this night's rows again, run with --allow again`);
    this.#pass();
    night.own = [work, record];
    const isKnown = night.start.isManualStep || night.workAt(this.#position) === work;
    if (!isKnown) ledger.transact(() => this.#write(true));
    return true;
  }

  release(): Promise<void> {
    return this.#night.locks.release(this.view.work);
  }

  /** The files that its `before` command names count among its inputs. */
  starting(which: 'before' | 'after', command: Command): void {
    this.#commands[which] = new CommandFiles(this.#night, command);
    this.#night.hasCommands = true;
  }

  /** Throws what `admit` would, for a plan that is only a trial. */
  foresee(plan: JobPlan): void {
    const lineage = new JobLineage(this.#night, this.view, plan, []);
    this.#guard(plan, lineage, new TargetOrder(this.#night, this.view, lineage, false));
  }

  /** Throws if the planned job may not run. */
  admit(plan: JobPlan): void {
    const [night, view, { settings, functions }] = [this.#night, this.view, this.#bound.definition];
    const modules = functions.map(({ file }) => resolve(file));
    const lineage = new JobLineage(night, view, plan, modules);
    const order = new TargetOrder(night, view, lineage, isSqlOrdered(this.#bound));
    this.#planned = { lineage, order };
    view.inputs = lineage.inputs;
    view.isLoad =
      view.slot !== undefined ||
      plan.targets.some(({ remote, isState, effect }) => remote || isState || effect !== 'replace');
    view.legacy = this.#legacy.of(plan, this.record);
    plan.contents.isWanted = view.isLoad || view.isStep || (settings.after ?? settings.sql) !== undefined;
    if (night.isLoaded && order.matters && !this.#position.isAlarm) night.requireTurn();
    this.#guard(plan, lineage, order);
    const isCorrected = this.#isRerun && view.slot !== undefined && !view.sameAs && !view.isReplay;
    for (const { path, effect, table, provenance } of isCorrected ? lineage.targets : [])
      if (table && effect === 'merge' && provenance.changes.length === 0)
        plan.context.tell(`${path} keeps any keys that only this night's earlier run had`);
  }

  /** Just before any output changes. */
  committing(report: JobReport): void {
    const [{ lineage, order }, night] = [this.#planned!, this.#night];
    const { job, slot, tick, sameAs } = this.view;
    const record: WorkRecord = {
      job,
      slot,
      tick,
      sinceTick: sameAs?.tick ?? tick,
      firstTick: this.record?.firstTick ?? tick,
      state: 'committing',
      hasOrderedSql: order.hasOrderedSql || undefined,
      report,
      ledger: this.#ledger.identity,
      definition: digestOfDefinition(this.#bound, night.secrets),
      ...lineage.describe(report, this.#commands.before?.inputs() ?? {}),
    };
    record.printsRows &&= !this.#bound.definition.settings.sql;
    this.#ledger.transact(() => {
      order.require();
      this.view.writeNotes(lineage.keepsState);
      order.noteCommitting();
      lineage.noteCommitting(record);
      this.record = record;
      this.#write(true);
      if (!this.#position.isAlarm) night.reopen();
    });
    this.#pass();
  }

  published(report: JobReport): void {
    this.#advance('published', report);
    this.#noteOutputs();
    this.#legacy.removeJournals();
  }

  done(report: JobReport): void {
    this.#advance('done', report);
    this.record!.after = digestOfAfter(this.#bound);
    if (this.#commands.after) this.#noteMoves();
    this.#night.own = [this.view.work, this.record!];
  }

  /** Writes how far it has come. Must be called in a transaction. */
  save(): void {
    if (this.#isSaved) return;
    if (!this.#commands.after) {
      this.#planned?.lineage.notePublished();
      this.#planned?.order.notePublished();
    }
    this.#commands.after?.noteCopies(this.#ledger.nextTick());
    this.#write(false);
    this.#isSaved = true;
  }

  get #isRerun(): boolean {
    return this.record !== undefined && this.record.state !== 'committing';
  }

  #guard(plan: JobPlan, lineage: JobLineage, order: TargetOrder): void {
    order.require(this.#legacy.latestSlot(plan));
    order.requireOwnInputs();
    const fedBack = this.#isRerun && !this.#night.allows('again') ? lineage.fedBack() : undefined;
    if (fedBack)
      throw refusal(
        'this night has replaced the file that it reads, so another run would count its rows twice',
        {
          at: { file: fedBack },
          hint: 'Put back the file of the night before, and run with --allow again.',
        },
      );
  }

  #advance(state: WorkRecord['state'], report: JobReport): void {
    Object.assign(this.record!, { state, report });
    this.#hasPublished = true;
    this.#isSaved = false;
  }

  #write(isNew: boolean): void {
    const { record: night, start, options, secrets } = this.#night;
    if (options.call) return;
    const [{ work }, { name }, { report }] = [this.view, this.#bound.definition, this.record!];
    const hide = (text: string): string => secrets.hide(text);
    const hidden = {
      ...report,
      warnings: report.warnings.map(hide),
      userStatus: report.userStatus && hide(report.userStatus),
    };
    this.#ledger.setWork(work, { ...this.record!, report: hidden });
    if (!isNew || start.isManualStep) return;
    this.#ledger.setStep(night.id, hashOf(this.#position.path), { work, clock: this.#position.clock });
    this.#night.noteMember(this.#bound);
    if (!night.jobs.includes(name)) night.jobs.push(name);
  }

  #noteOutputs(): void {
    for (const output of this.record!.outputs)
      if (output.identity !== undefined) output.identity = this.#ledger.identityAt(output.place) ?? null;
  }

  /** What the run's own commands do to a job's files is no reason to run it again. */
  #noteMoves(): void {
    for (const { files = {} } of this.record!.inputs) noteGone(this.#ledger, files);
    this.#noteOutputs();
  }

  /** The later steps of this run may read its outputs, and move its files. */
  #pass(): void {
    this.#night.works.pass(this.record!);
    this.#night.afterCommands.push(() => {
      const { state, tick } = this.record!;
      if (state === 'committing' || this.#ledger.work(this.view.work)?.tick !== tick) return;
      this.#noteMoves();
      this.#write(false);
    });
  }
}
