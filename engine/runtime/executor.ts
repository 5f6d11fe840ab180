import { createRequire } from 'node:module';
import { Worker } from 'node:worker_threads';
import { runError } from '../../config/diagnostics.ts';
import { setCompilerPatient } from './compiler.ts';
import { forgetPhase, runTask, type TaskResult, type TaskSpec } from './task.ts';

export class Turns {
  #last: Promise<unknown> = Promise.resolve();

  take<Result>(work: () => Result | Promise<Result>): Promise<Result> {
    const result = this.#last.then(work);
    this.#last = result.catch(() => undefined);
    return result;
  }
}

/** All runs in a process share this thread's heap, so their inline tasks take turns. */
const inlineTurns = new Turns();

export function runInline(spec: TaskSpec): Promise<TaskResult> {
  return inlineTurns.take(() => runTask(spec));
}

export function endInlinePhase(): Promise<void> {
  return inlineTurns.take(() => forgetPhase());
}

/** A worker thread, which runs one task at a time. */
class Thread {
  isReady = false;
  isDead = false;
  readonly #worker = new Worker(createRequire(import.meta.url).resolve('#worker'), { execArgv: [] });
  #running?: { resolve(result: TaskResult): void; reject(error: Error): void };

  constructor(onReady: () => void) {
    const die = (reason: string): void => {
      this.isDead = true;
      this.#running?.reject(runError(`a worker thread died: ${reason}`));
    };
    this.#worker
      .on('message', (message: TaskResult | 'ready') => {
        if (message !== 'ready') return this.#running!.resolve(message);
        this.isReady = true;
        onReady();
      })
      .on('error', (error) => die(error.message))
      .on('exit', (code) => die(`it ended with status ${code}`));
  }

  run(spec: TaskSpec): Promise<TaskResult> {
    return new Promise((resolve, reject) => {
      this.#running = { resolve, reject };
      this.#worker.postMessage(spec);
    });
  }

  async close(): Promise<void> {
    await this.#worker.terminate();
  }
}

/** The threads of a run, one for each node. They start when first needed, and serve all of a sequence's jobs. */
export class ThreadPool {
  readonly size: number;
  /** Phases take turns to hand out their tasks, so that a thread is done with one phase before it meets the next. */
  readonly turns = new Turns();
  #threads: Thread[] = [];
  /** The places in `#threads` that have no task, and the tasks that wait for one. */
  readonly #free: number[];
  readonly #waiting: ((place: number) => void)[] = [];

  constructor(size: number) {
    this.size = size;
    this.#free = [...Array(size).keys()];
  }

  get isStarted(): boolean {
    return this.#threads.length > 0;
  }

  start(): void {
    if (!this.isStarted) this.#threads = Array.from({ length: this.size }, () => this.#newThread());
  }

  /** Tasks start in the order in which they are given. */
  async run(spec: TaskSpec): Promise<TaskResult> {
    this.start();
    const place = this.#free.shift() ?? (await new Promise<number>((take) => this.#waiting.push(take)));
    try {
      if (this.#threads[place].isDead) this.#threads[place] = this.#newThread();
      return await this.#threads[place].run(spec);
    } finally {
      if (this.#waiting.length > 0) this.#waiting.shift()!(place);
      else this.#free.push(place);
    }
  }

  async close(): Promise<void> {
    await Promise.all(this.#threads.splice(0).map((thread) => thread.close()));
    setCompilerPatient(false);
  }

  #newThread(): Thread {
    return new Thread(() => setCompilerPatient(this.#threads.every(({ isReady }) => isReady)));
  }
}
