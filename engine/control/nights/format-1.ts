// Format 1 of the history has runs and checkpoints, and no ledger. A night that it left unfinished takes those up.
//   former, done, JOB, DATE, BATCH   a job's run that succeeded
//   former, unfinished, JOB          true where its latest run did not
//   resumable, KEY                   when a sequence's checkpoints were last written
//   checkpoint, KEY, PLACE           what one of its steps left
import { existsSync } from 'node:fs';
import { isAbsolute, join, relative, resolve } from 'node:path';
import type { Secrets } from '../../../config/secrets.ts';
import { realPathOf } from '../../../partitions/disk/commit.ts';
import { disk } from '../../../partitions/disk/disk.ts';
import { identityOf, removeIfEmpty } from '../../../partitions/disk/files.ts';
import { commitsAt, recover, sideFile, sideFolderOf } from '../../../partitions/disk/journal.ts';
import type { JobReport } from '../../contract/events.ts';
import { type Former, refusal } from '../../contract/night.ts';
import type { JobPlan } from '../../plan/job-plan.ts';
import type { Bound } from '../bound.ts';
import type { History } from '../history/history.ts';
import { instanceOf, type RecordedFile, type RunProgress, type RunRecord } from '../history/records.ts';
import type { Prepared } from '../prepare.ts';
import { isScheduled, type RunOptions } from '../run-options.ts';
import type { Outcome } from '../sequence/actions.ts';
import { changedMsIn } from './file-states.ts';
import { dateOfSlot, slotOf, withoutDates } from './identity.ts';
import { hashOf, type Ledger } from './ledger.ts';
import type { NightRun } from './night-run.ts';
import type { NightRecord, WorkRecord } from './records.ts';

/** Below every tick of the ledger's own. */
export const FORMER_TICK = 1;

type Done = Pick<RunRecord, 'params' | 'atMs' | 'startMs'>;

/** The id of an undated night that format 1 left unfinished. It sorts before all others. */
export const formerId = ({
  name,
  invocation,
  given = {},
}: Pick<NightRecord, 'name' | 'invocation' | 'given'>): string =>
  `0-${hashOf(name, invocation, Object.entries(given).sort())}`;

/** The records that format 1 has of a night. */
export function formerSelves(ledger: Ledger, night: NightRecord): NightRecord[] {
  const { name, slot, atMs, invocation, params } = night;
  const isSelf = (other: NightRecord): boolean =>
    other.isFormer === true &&
    other.invocation === invocation &&
    (other.slot === slot || other.atMs === atMs) &&
    Object.entries(other.params).every(([own, value]) => String(params[own] ?? value) === String(value));
  const undated = ledger.night(name, undefined, formerId(night));
  return [
    ...(undated ? [undated] : []),
    ...(slot ? ledger.nightsOf(name, dateOfSlot(slot)).filter(isSelf) : []),
  ];
}

/** A night's first record. It is loaded already if its latest run in format 1 loaded it. */
export function takenOver(ledger: Ledger, night: NightRecord): NightRecord {
  const selves = night.slot && night.given ? formerSelves(ledger, night) : [];
  const [former] = selves.sort((a, b) => b.batch - a.batch);
  if (former?.state !== 'loaded') return night;
  const { state, jobs, changes, runs, batch } = former;
  return { ...night, state, jobs, changes, runs, formerBatch: batch };
}

/** Of a step in such a night. What a command printed was not kept, so nothing is taken up where that may be read. */
export function formerOutcome({ ledger, record, root }: NightRun, place: string[]): Outcome | undefined {
  const { steps } =
    (record.formerBatch && ledger.history.store.get<RunRecord>(['run', record.formerBatch])) || {};
  const status = steps?.[place.join('.')] ?? steps?.[place[0]];
  if (
    !['ok', 'warning', 'skipped'].includes(status!) ||
    JSON.stringify(root.definition.members).includes('$CommandOutput')
  )
    return undefined;
  return { report: { status: 'ok' }, results: { $ReturnValue: '0' } };
}

/** Forgets the checkpoints whose keys start so. Must be called in a transaction. */
export function forgetCheckpoints({ store }: History, start: string): void {
  for (const [[, key]] of [...store.list(['resumable'])]) {
    if (!String(key).startsWith(start)) continue;
    for (const [own] of [...store.list(['checkpoint', key])]) store.remove(own);
    store.remove(['resumable', key]);
  }
}

interface JobCheckpoint {
  report: JobReport;
  files: Record<string, string>;
  outputs: string[];
  baselines: string[];
  isComplete: boolean;
}

/** What the steps of an unfinished sequence left. */
export class FormerCheckpoints {
  readonly #history: History;
  readonly #key: string;
  readonly #steps: RunProgress['nodes'];

  private constructor(history: History, key: string, instance: string) {
    const { store } = history;
    this.#history = history;
    this.#key = key;
    const last = [...store.list<true>(['of', instance], { backward: true })]
      .map(([own]) => store.get<RunRecord>(['run', own[2]]))
      .find((run) => run?.given && !run.night);
    this.#steps = store.get<RunProgress>(['progress', last?.batch ?? 0])?.nodes;
  }

  static find(
    ledger: Ledger,
    { definition, given, parameters }: Prepared,
    options: RunOptions,
    secrets: Secrets,
  ): FormerCheckpoints | undefined {
    if (definition.kind !== 'sequence') return undefined;
    const { invocation, rowsMax } = options;
    const values = Object.entries({ ...given, ...secrets.hideAll(parameters) }).sort();
    const key = `${hashOf(definition.file ?? definition.members, invocation)}-${hashOf(values, isScheduled(options) && definition.clock.atMs, rowsMax)}`;
    const isThere = ledger.history.store.get(['resumable', key]) !== undefined;
    return isThere
      ? new FormerCheckpoints(ledger.history, key, instanceOf({ job: definition.name }))
      : undefined;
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

/** What one job did before there was a ledger. */
export class FormerRuns {
  readonly #night: NightRun;
  readonly #bound: Bound;
  readonly #slot?: string;
  readonly #params: Done['params'];
  #journals: string[] = [];

  constructor(night: NightRun, bound: Bound, slot: string | undefined) {
    this.#night = night;
    this.#bound = bound;
    this.#slot = slot;
    this.#params = night.secrets.hideAll(bound.parameters);
  }

  /** From its checkpoint; or from its run, where the files that the history knows of have not been touched since. */
  asWork(job: string, place: string[], definition: string): WorkRecord | undefined {
    const checkpoint =
      this.#night.former?.job(place, [this.#bound.definition.file, this.#params]) ?? this.#fromRun();
    if (!checkpoint) return undefined;
    const { ledger, secrets } = this.#night;
    const { report, files, outputs, baselines, isComplete } = checkpoint;
    const { stateFolder } = ledger.history.project;
    const placeOf = (path: string): string => ledger.placeOf(secrets.unmask(path));
    const isData = (path: string): boolean => isAbsolute(path) && !path.startsWith(`${stateFolder}/`);
    const logs = baselines
      .filter((folder) => identityOf(join(folder, 'manifest')) === files[join(folder, 'manifest')])
      .map((folder) => relative(stateFolder, folder));
    if (logs.length < baselines.length) return undefined;
    const read = Object.keys(files).filter(
      (path) => isData(path) && !outputs.includes(path) && files[path].includes(':'),
    );
    return {
      ...{ job, tick: FORMER_TICK, sinceTick: FORMER_TICK, firstTick: FORMER_TICK, definition, report },
      state: isComplete ? 'done' : 'published',
      inputs: read.map((path) => ({
        place: placeOf(path),
        files: { [placeOf(path)]: { identity: files[path] } },
        isClosed: true,
      })),
      outputs: outputs
        .filter(isData)
        .map((path) => ({ place: placeOf(path), effect: 'append', identity: files[path], rows: 1 })),
      logs: logs.map((name) => ({ name, isOrdered: true })),
      carriers: logs.flatMap((log) =>
        outputs.filter(isData).map((path): [string, string] => [placeOf(path), log]),
      ),
      ...{ hasState: logs.length > 0, printsRows: false },
    };
  }

  /** `record` is the ledger's own, or the one that `asWork` gave. */
  of(plan: JobPlan, record: WorkRecord | undefined): Former | undefined {
    const { definition } = this.#bound;
    const { store } = this.#night.ledger.history;
    if (record && record.firstTick !== FORMER_TICK) return undefined;
    const isDone = record?.tick === FORMER_TICK || (!record && this.#done() !== undefined);
    const hasLog = plan.targets.some(({ log }) => log?.startsWith('baselines/'));
    if (isDone && hasLog && !this.#night.former && !this.#night.allows('again') && !this.#night.mayGoBack)
      throw refusal('version 0.2.0 loaded this night, and kept no snapshot of the night before', {
        hint: 'To send just what differs from that load, run with --allow again.',
      });
    if (!store.get(['former', 'unfinished', definition.name])) return { isDone };
    const inputs = plan.inputs.map(({ identity }) => ({
      identity: typeof identity === 'string' ? identity : identity(),
    }));
    const mark = hashOf(JSON.stringify([definition.file, definition.members, this.#params]), inputs);
    const proxy = join(definition.project.stateFolder, 'commits', mark);
    if (existsSync(sideFolderOf(proxy))) recover(realPathOf(proxy));
    this.#journals = [proxy, ...plan.targets.map(({ path }) => path).filter(isAbsolute)]
      .map((path) => realPathOf(path))
      .flatMap((path) =>
        commitsAt(path, 'journal')
          .filter((id) => id.endsWith(`.${mark}`))
          .map((id) => sideFile(path, 'journal', id)),
      );
    return { isDone, mark, isCommitted: this.#journals.length > 0 };
  }

  /** The latest date that the job loaded, if the plan changes what every date changes. */
  latestSlot({ targets }: JobPlan): string | undefined {
    const isShared = targets.some(
      ({ log, table, effect }) =>
        log?.startsWith('baselines/') || (table && !table.partition && effect !== 'append'),
    );
    const own = JSON.stringify(withoutDates(this.#params));
    const all = isShared
      ? this.#night.ledger.history.store.list<Done>(['former', 'done', this.#bound.definition.name], {
          backward: true,
        })
      : [];
    for (const [key, { params }] of all)
      if (JSON.stringify(withoutDates(params)) === own) return String(key[3]);
    return undefined;
  }

  removeJournals(): void {
    for (const journal of this.#journals) {
      disk.remove(journal);
      removeIfEmpty(resolve(journal, '..'));
    }
  }

  #done(): [batch: number, Done] | undefined {
    const slot = this.#slot;
    if (slot === undefined) return undefined;
    const { store } = this.#night.ledger.history;
    const runs = [
      ...store.list<Done>(['former', 'done', this.#bound.definition.name, dateOfSlot(slot)], {
        backward: true,
      }),
    ];
    const isOwn = ({ params, atMs }: Done): boolean =>
      JSON.stringify(params) === JSON.stringify(this.#params) &&
      [dateOfSlot(slot), slotOf(dateOfSlot(slot), atMs)].includes(slot);
    const [key, done] = runs.find(([, run]) => isOwn(run)) ?? [];
    return key && [key[4] as number, done!];
  }

  #fromRun(): JobCheckpoint | undefined {
    const [batch, done] = this.#done() ?? [];
    if (!batch) return undefined;
    const [{ file, project }, { store }] = [this.#bound.definition, this.#night.ledger.history];
    const [run, used] = [
      store.get<RunRecord>(['run', batch]),
      store.get<RecordedFile[]>(['files', batch]) ?? [],
    ];
    const pathsOf = (own: RecordedFile[], wanted: string): string[] =>
      own.filter(({ role }) => role === wanted).map(({ path }) => resolve(project.folder, path));
    // Later nights have written over what the steps before it wrote.
    const first = run?.parent ?? batch;
    const before = Array.from(
      { length: batch - first + 1 },
      (_, index) => store.get<RecordedFile[]>(['files', first + index]) ?? [],
    );
    const [inputs, made] = [pathsOf(used, 'input'), pathsOf(before.flat(), 'output')];
    const paths = inputs.filter((path) => !made.includes(path));
    const files = Object.fromEntries(
      [file!, ...paths].flatMap((path) => (path && identityOf(path) ? [[path, identityOf(path)!]] : [])),
    );
    if (
      !run ||
      inputs.length === 0 ||
      Object.values<string>(files).some((identity) => changedMsIn(identity) > done!.startMs)
    )
      return undefined;
    const counts = {
      bytesRead: 0,
      spilledBytes: 0,
      busySeconds: 0,
      threads: 0,
      partitions: {},
      links: run.links ?? {},
      stages: run.stages ?? {},
    };
    const report: JobReport = {
      job: run.job,
      status: 'ok',
      seconds: 0,
      warnings: [],
      userStatus: run.userStatus,
      ...counts,
    };
    return { report, files, outputs: [], baselines: [], isComplete: true };
  }
}
