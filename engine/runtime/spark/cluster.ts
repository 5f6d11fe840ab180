// Runs phases on Spark's executors. Spark places the tasks, retries them and notices deaths.
import { runError, showCount, stoppedError } from '../../../config/diagnostics.ts';
import { requireFolder } from '../../../config/nodes.ts';
import type { SparkSettings } from '../../../config/spark.ts';
import type { JobContext } from '../../contract/job.ts';
import { Turns } from '../executor.ts';
import type { TaskResult, TaskSpec } from '../task.ts';
import { Application } from './application.ts';
import { type Answer, packed, type Request, type SentTask, unpacked, VERSION } from './messages.ts';
import { Placer } from './placing.ts';

/** Spark spends longer on a task than many of ours take, so each of its tasks is a stretch of ours. */
const STRETCH_BYTES = 128 * 1024 * 1024;

function stretchesOf(tasks: TaskSpec[], bytes: number, slots: number): TaskSpec[][] {
  const count = Math.min(tasks.length, slots * (Math.ceil(bytes / slots / STRETCH_BYTES) || 1));
  const edge = (index: number): number => Math.floor((index * tasks.length) / count);
  return Array.from({ length: count }, (_, index) => tasks.slice(edge(index), edge(index + 1)));
}

async function runFoldersOf({ configuration, folders }: JobContext): Promise<string[]> {
  const resources = configuration.nodes.flatMap(({ disks, scratchDisks }) => [...disks, ...scratchDisks]);
  const paths = [...new Set(resources.map(({ path }) => path))];
  for (const path of paths) requireFolder(configuration, path);
  return Promise.all(paths.map((path) => folders.under(path)));
}

function unfitError({ host, unfit }: Answer): Error {
  return runError(`the Spark executor on ${host} ${unfit}`, {
    hint: "Every host needs this version of restage, and the nodes' disks at the same paths and for the same user.",
  });
}

/** One application serves all the jobs of a run, a phase at a time. */
export class Cluster {
  readonly #settings: SparkSettings;
  readonly #name: string;
  readonly #turns = new Turns();
  #application?: Application;

  constructor(settings: SparkSettings, name: string) {
    this.#settings = settings;
    this.#name = name;
  }

  /** Starts the application, unless it is running, and checks its executors. Any that come later check themselves. */
  ready(job: JobContext, tell: (message: string) => void): Promise<void> {
    return this.#turns.take(async () => {
      if (this.#application && !this.#application.hasEnded) return;
      job.announce('waiting for Spark');
      await runFoldersOf(job);
      const application = (this.#application = new Application(this.#settings, this.#name));
      // Spark deals tasks round its idle executors, so with one for each slot it leaves none out.
      try {
        for (let asked = 0; asked < application.slots;) {
          const idle = Array.from({ length: (asked = application.slots) }, () => []);
          await this.#run('check the executors', idle, job, () => undefined);
        }
      } catch (error) {
        await this.close();
        throw error;
      }
      tell(`the Spark application is ${application.id}, with ${showCount(application.slots, 'slot')}`);
    });
  }

  /** Gives `take` each task's result as it comes, at least up to the first that is no success. */
  run(
    label: string,
    tasks: TaskSpec[],
    bytes: number,
    job: JobContext,
    take: (task: TaskSpec, result: TaskResult) => void,
  ): Promise<void> {
    return this.#turns.take(() =>
      this.#run(label, stretchesOf(tasks, bytes, this.#application!.slots), job, take),
    );
  }

  async close(): Promise<void> {
    await this.#application?.close();
  }

  async #run(
    label: string,
    stretches: TaskSpec[][],
    job: JobContext,
    take: (task: TaskSpec, result: TaskResult) => void,
  ): Promise<void> {
    const folders = await runFoldersOf(job);
    const sent = ({ control: _control, shared: _shared, ...task }: TaskSpec): SentTask => ({
      ...task,
      runFolder: job.folders.name,
    });
    const requests = stretches.map((tasks, index): Request => ({
      version: VERSION,
      index,
      folders,
      tasks: packed(tasks.map(sent)),
    }));
    const [chosen, placer] = [[] as TaskResult[][], new Placer()];
    let [placed, hasFailed] = [0, false];
    const choose = async (answer: Answer): Promise<boolean> => {
      if (answer.unfit) throw unfitError(answer);
      if (chosen[answer.index]) return true;
      chosen[answer.index] = unpacked(answer.results!);
      chosen[answer.index].forEach((result, at) => take(stretches[answer.index][at], result));
      for (; chosen[placed]; placed++)
        for (const result of chosen[placed]) {
          if (!('steps' in result)) return !(hasFailed = true);
          for (const proposal of result.proposals) await placer.place(proposal);
        }
      return true;
    };
    await this.#application!.run(`${job.name}: ${label}`, requests, job.signal, choose).catch(
      (error: unknown) => Promise.reject(job.signal.aborted ? stoppedError() : error),
    );
    if (!hasFailed && placed < stretches.length) throw runError("Spark lost a task's answer");
  }
}
