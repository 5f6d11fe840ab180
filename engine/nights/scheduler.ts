// Runs each scheduled time of some jobs once. All that it knows is in the ledger, so it can be stopped at any moment.
import { setTimeout as sleep } from 'node:timers/promises';
import { momentAt, showMoment } from '../../config/clock.ts';
import { asRestageError, jobError, runError, showPath } from '../../config/diagnostics.ts';
import type { Project } from '../../config/project.ts';
import { Lock } from '../../partitions/disk/lock.ts';
import { timetableOf } from '../jobs/cron.ts';
import type { Definition } from '../jobs/definition.ts';
import { History } from './history/history.ts';
import { hasSucceeded } from './history/records.ts';
import { launch } from './launch.ts';
import { clockDate } from './ledger/dates.ts';
import { hashOf, type Ledger } from './ledger/ledger.ts';
import { withLedger } from './ledger/open-ledger.ts';
import { hasEnded, type NightRecord } from './ledger/records.ts';
import { type Watch, withMetrics } from './metrics/publishing.ts';
import { keepLooking } from './notify/lookout.ts';
import { definitionAt } from './prepare.ts';
import type { RunOptions } from './run-options.ts';

/** How often it looks at the clock, the job's file and the history. */
const POLL_MS = 1000;

export interface ScheduleOptions extends Omit<
  RunOptions,
  'at' | 'bizdate' | 'startAt' | 'endAt' | 'fresh' | 'restart' | 'invocation' | 'firstLoad' | 'allow'
> {
  /** Gives up on the instance of each job that stands failed as the scheduler starts. */
  skipFailed?: boolean;
  signal: AbortSignal;
  /** @internal Starts a run in another process, and resolves once the history has it. */
  startElsewhere?(file: string, at: Date): Promise<unknown>;
}

class JobScheduler {
  readonly #ledger: Ledger;
  readonly #options: ScheduleOptions;
  readonly #watch: Watch;
  #definition: Definition;
  #said = '';
  #startedMs?: number;

  constructor(ledger: Ledger, definition: Definition, options: ScheduleOptions, watch: Watch) {
    this.#ledger = ledger;
    this.#definition = definition;
    this.#options = options;
    this.#watch = watch;
  }

  async run(): Promise<void> {
    // A run that hangs must be told of too, so the lookout does not wait for it.
    const current = (): [Project, Definition[]] => [this.#definition.project, [this.#definition]];
    const ended = new AbortController();
    const looking = keepLooking(this.#ledger, current, { ...this.#options, signal: ended.signal });
    await this.#runTimes().finally(() => (ended.abort(), looking));
  }

  async #runTimes(): Promise<void> {
    const { signal } = this.#options;
    const { name, settings, clock } = this.#definition;
    let doneMs = this.#ledger.cursor(name);
    const advance = (toMs: number): void =>
      this.#ledger.transact(() => this.#ledger.setCursor(name, (doneMs = toMs)));
    if (doneMs === undefined)
      advance(
        settings.schedule!.start === 'immediate'
          ? Date.now()
          : momentAt(Date.now(), clock.zone).endOf('day').toMillis(),
      );
    for (let isStarting = true; !signal.aborted; isStarting = false) {
      let isDone = false;
      try {
        this.#definition = definitionAt(this.#definition.file!, this.#options);
        const atMs = timetableOf(this.#definition)?.after(doneMs!);
        isDone = atMs !== undefined && (await this.#runIfDue(atMs, isStarting));
        if (isDone) advance(atMs!);
        else if (atMs === undefined) this.#say('warning', 'it has no more scheduled times');
      } catch (error) {
        this.#say('warning', asRestageError(error).message);
      }
      if (!isDone)
        await sleep(POLL_MS - (Date.now() % POLL_MS), undefined, { signal }).catch(() => undefined);
    }
  }

  #say(type: 'note' | 'warning', message: string): void {
    if (message !== this.#said) this.#options.onEvent?.({ type, job: this.#definition.name, message });
    this.#said = message;
  }

  /** The night that it has run for a time; or else one for that time that an operator is running, or has stopped. */
  async #nightAt(atMs: number): Promise<NightRecord | undefined> {
    const [ledger, { name, clock }] = [this.#ledger, this.#definition];
    const [slot, id] = ledger.scheduled(name, atMs) ?? [];
    const own = id && ledger.night(name, slot, id);
    if (own) return ledger.current(own);
    const others = ledger
      .nightsOf(name, clockDate({ ...clock, atMs }))
      .filter((night) => night.atMs === atMs && night.invocation === undefined);
    const current = await Promise.all(others.map((night) => ledger.current(night)));
    return current.find(
      ({ status, isEarly, state }) => status === 'running' || (!isEarly && state === 'stopped'),
    );
  }

  /** Whether an operator has since loaded its date in another way, or a later date that it can no longer precede. */
  #isOvertaken({ name, slot, series, batch }: NightRecord): boolean {
    const counts = (night: NightRecord): boolean =>
      hasEnded(night.state) && night.invocation === undefined && !night.isEarly;
    const [undated] = this.#ledger.nightsBackward(name, '');
    if (undated && counts(undated) && undated.batch > batch && undated.series === series) return true;
    const dated = [...this.#ledger.nightsFrom(name, slot!)].filter(counts);
    return dated.some((night) =>
      night.slot === slot ? night.batch > batch : night.isOrdered && night.series === series,
    );
  }

  /** Runs the job for a scheduled time, if that is due. Says whether the scheduler may go on to the next. */
  async #runIfDue(atMs: number, isStarting: boolean): Promise<boolean> {
    const { file, clock, settings, project } = this.#definition;
    const { signal, skipFailed } = this.#options;
    const when = showMoment(atMs, clock.zone);
    if (atMs > Date.now()) {
      this.#say('note', `next at ${when}`);
      return false;
    }
    let night = await this.#nightAt(atMs);
    if (night && night.status !== 'running' && isStarting && skipFailed) return true;
    const wasCutShort = isStarting && (night?.status === 'crashed' || night?.wasInterrupted);
    if (
      !night ||
      (night.status !== 'running' && (wasCutShort || night.wasFixedByHand) && !this.#isOvertaken(night))
    ) {
      if (this.#startedMs !== atMs) this.#say('note', `running for ${when}`);
      this.#startedMs = atMs;
      const options = { ...this.#options, at: new Date(atMs), byScheduler: true };
      const started =
        options.startElsewhere?.(file!, options.at) ??
        launch(definitionAt(file!, options), this.#watch(this.#definition, options));
      await started.catch((error: unknown) => this.#say('warning', asRestageError(error).message));
      night = await this.#nightAt(atMs);
    }
    if (!night || night.status === 'running') return false;
    if (hasEnded(night.state) || (night.state === 'stale' && hasSucceeded(night.status))) return true;
    if (signal.aborted) return false;
    if (settings.schedule!.independent) return true;
    if (this.#isOvertaken(night)) {
      this.#say(
        'note',
        `its run for ${when} failed, but it has been loaded by hand since, so the schedule goes on`,
      );
      return true;
    }
    this.#say(
      'warning',
      `its run for ${when} stands failed, and later ones wait. To go on, with the scheduler's parameters: restage run ${showPath(file!)}${project.env ? ` --env ${project.env}` : ''} --at '${when}'`,
    );
    return false;
  }
}

/** Runs until the signal aborts. */
export async function schedule(files: string[], options: ScheduleOptions): Promise<void> {
  const locks: Lock[] = [];
  try {
    const definitions = files.map((file) => definitionAt(file, options));
    for (const { name, file, settings, project } of definitions) {
      if (!settings.schedule)
        throw jobError('it has no schedule', {
          at: { file: file! },
          hint: 'Add one, as in schedule: {cron: "00 05 00 * * ?"}',
        });
      const lock = await History.use(
        project,
        'write',
        (history) => new Lock(history.liveFolder(hashOf(name, 'schedule'))),
      );
      locks.push(lock);
      if (await lock.take(0))
        throw runError('a job of this name is already being scheduled', { at: { file: file! } });
    }
    await withMetrics(definitions, options, (watch) =>
      Promise.all(
        definitions.map((definition) =>
          withLedger(definition.project, 'write', (ledger) =>
            new JobScheduler(ledger, definition, options, watch).run(),
          ),
        ),
      ),
    );
  } finally {
    for (const lock of locks) await lock.release();
  }
}
