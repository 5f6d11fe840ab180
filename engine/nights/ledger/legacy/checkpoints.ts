// A sequence that format 1 of the history left unfinished takes up its checkpoints.
//   resumable, KEY           when they were last written
//   checkpoint, KEY, PLACE   what one of its steps left
import type { JobReport } from '../../../contract/events.ts';
import type { History } from '../../history/history.ts';
import type { RunProgress, RunRecord } from '../../history/records.ts';
import type { Prepared } from '../../prepare.ts';
import { isScheduled, type RunOptions } from '../../run-options.ts';
import { hashOf, type Ledger } from '../ledger.ts';
import type { Outcome } from '../records.ts';

/** Forgets the checkpoints whose keys start so. Must be called in a transaction. */
export function forgetCheckpoints({ store }: History, start: string): void {
  for (const [[, key]] of [...store.list(['resumable'])]) {
    if (!String(key).startsWith(start)) continue;
    for (const [own] of [...store.list(['checkpoint', key])]) store.remove(own);
    store.remove(['resumable', key]);
  }
}

export interface JobCheckpoint {
  report: JobReport;
  files: Record<string, string>;
  outputs: string[];
  baselines: string[];
  isComplete: boolean;
}

/** What the steps of an unfinished sequence left. */
export class LegacyCheckpoints {
  readonly #history: History;
  readonly #key: string;
  readonly #steps: RunProgress['nodes'];

  private constructor(history: History, key: string, job: string) {
    const { store } = history;
    this.#history = history;
    this.#key = key;
    const last = [...store.list<true>(['of', job], { backward: true })]
      .map(([own]) => store.get<RunRecord>(['run', own[2]]))
      .find((run) => run?.given && !run.night);
    this.#steps = store.get<RunProgress>(['progress', last?.batch ?? 0])?.nodes;
  }

  static find(
    { history, secrets }: Ledger,
    root: Prepared,
    options: RunOptions,
  ): LegacyCheckpoints | undefined {
    const { definition, given, parameters } = root;
    if (definition.kind !== 'sequence') return undefined;
    const { invocation, rowsMax } = options;
    const values = Object.entries({ ...given, ...secrets.hideAll(parameters) }).sort();
    const key = `${hashOf(definition.file ?? definition.members, invocation)}-${hashOf(values, isScheduled(options) && definition.clock.atMs, rowsMax)}`;
    if (history.store.get(['resumable', key]) === undefined) return undefined;
    return new LegacyCheckpoints(history, key, definition.name);
  }

  /** One that the latest run did not come to may be from before a job ran again. */
  action(place: string[]): Outcome | undefined {
    const isReached = !['waiting', 'not run'].includes(this.#steps?.[place[0]] ?? '');
    const { report, results, variables } = (isReached && this.#read<Outcome>(place)?.value) || {};
    return report && { report, results, variables };
  }

  job(place: string[], settings: unknown[]): JobCheckpoint | undefined {
    const saved = this.#read<JobCheckpoint>(place);
    return saved?.settings === hashOf(...settings) ? saved.value : undefined;
  }

  /** Must be called in a transaction. */
  forget(): void {
    forgetCheckpoints(this.#history, this.#key);
  }

  #read<Value>(place: string[]): { settings: string; value: Value } | undefined {
    return this.#history.store.get(['checkpoint', this.#key, hashOf(...place)]);
  }
}
