// Starts runs, each in a process that outlives the server.
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { JobFile, jobNameOf } from '../../engine/index.ts';
import { Detached } from '../detached.ts';
import { type Call, CALL_INVOCATION } from './call.ts';
import { safeParameters } from './parameter-guard.ts';
import { Refusal } from './refusal.ts';
import type { RunAnswer, RunOrder } from './run-process.ts';
import type { Runs } from './runs.ts';

type Options = Omit<RunOrder['options'], 'params' | 'env'> & { params?: Record<string, string> };

/** After a call, a process is kept ready this long for the next, whose time would mostly go to starting one. */
const SPARE_MS = 60_000;

export class Starter {
  readonly #runs: Runs;
  readonly #command: string;
  readonly #runsMax: number;
  /** The requests that wait for their process to answer. */
  readonly #waiting = new Set<RunOrder>();
  #spare?: { process: Detached; timer: NodeJS.Timeout };
  readonly #asked = new Set<Detached>();
  #isClosed = false;

  constructor(runs: Runs, command: string, runsMax: number) {
    this.#runs = runs;
    this.#command = command;
    this.#runsMax = runsMax;
  }

  /** Resolves to the batch number, once the run has begun. */
  async start(file: string, options: Options): Promise<number> {
    return ((await this.#admit(file, options)) as { batch: number }).batch;
  }

  async call(file: string, options: Options, call: Omit<Call, 'folder'>): Promise<string> {
    const folder = mkdtempSync(join(tmpdir(), 'restage-call-'));
    try {
      const outcome = await this.#admit(
        file,
        { ...options, invocation: CALL_INVOCATION },
        { ...call, folder },
      );
      return (outcome as { json: string }).json;
    } finally {
      if (!this.#isClosed) rmSync(folder, { recursive: true, force: true });
    }
  }

  /** The limit holds back no scheduled run. */
  startScheduled(file: string, at: Date): Promise<RunAnswer> {
    return this.#ask({ file, options: { env: this.#runs.history.project.env }, atMs: at.getTime() });
  }

  /** Waits for no more answers. The runs go on. */
  close(): void {
    this.#isClosed = true;
    this.#takeSpare()?.release();
    for (const own of this.#asked) own.release();
  }

  async #admit(file: string, given: Options, call?: Call): Promise<RunAnswer> {
    const { index, history } = this.#runs;
    const options = { ...given, env: history.project.env };
    const params = safeParameters(new JobFile(file, options.env), given.params ?? {}, given.bizdate);
    const order = { file, options: { ...options, params }, call };
    const earlier = [...this.#waiting];
    await index.refresh();
    // One that has answered meanwhile may have begun too late for the index.
    const waiting = [...new Set([...earlier, ...this.#waiting])];
    if (options.restart && waiting.some((own) => own.file === file && own.options.batch === options.batch))
      throw new Refusal(409, `${jobNameOf(file)} is being resumed already`);
    // A call waits while it runs, and so is in the history too.
    const callsWaiting = waiting.filter((own) => own.call).length;
    const callsRunning = index.running.filter(
      ({ job, instance }) => instance === `${job}.${CALL_INVOCATION}`,
    ).length;
    if (index.running.length + waiting.length - Math.min(callsWaiting, callsRunning) >= this.#runsMax)
      throw new Refusal(
        429,
        `the limit of runs at once, ${this.#runsMax}, is reached; try again when one ends`,
      );
    this.#waiting.add(order);
    try {
      return await this.#ask(order);
    } finally {
      this.#waiting.delete(order);
    }
  }

  #fork(title: string): Detached {
    return new Detached([this.#command, '--', title], this.#runs.history.project.folder);
  }

  #takeSpare(): Detached | undefined {
    const { process, timer } = this.#spare ?? {};
    clearTimeout(timer);
    this.#spare = undefined;
    return process?.isConnected ? process : undefined;
  }

  #processForCall(): Detached {
    const ready = this.#takeSpare() ?? this.#fork(CALL_INVOCATION);
    const timer = setTimeout(() => this.#takeSpare()?.release(), SPARE_MS);
    this.#spare = { process: this.#fork(CALL_INVOCATION), timer };
    return ready;
  }

  async #ask(order: RunOrder): Promise<RunAnswer> {
    if (this.#isClosed) throw new Refusal(503, 'the server is stopping');
    const own = order.call ? this.#processForCall() : this.#fork(jobNameOf(order.file));
    this.#asked.add(own);
    const outcome = await own.ask<RunAnswer>(order).finally(() => this.#asked.delete(own));
    if (!outcome) throw new Refusal(500, "the run's process ended without an answer");
    if ('kind' in outcome)
      throw new Refusal(outcome.kind === 'job' ? 400 : order.call ? 422 : 409, outcome.message);
    return outcome;
  }
}
