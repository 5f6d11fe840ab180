// What one job did under format 1 of the history.
//   legacy, done, JOB, DATE, BATCH   a run of it that succeeded
//   legacy, unfinished, JOB          true where some run of it did not
import { existsSync } from 'node:fs';
import { isAbsolute, join, relative, resolve } from 'node:path';
import { realPathOf } from '../../../../partitions/disk/commit.ts';
import { disk } from '../../../../partitions/disk/disk.ts';
import { identityOf, removeIfEmpty } from '../../../../partitions/disk/files.ts';
import { commitsAt, recover, sideFile, sideFolderOf } from '../../../../partitions/disk/journal.ts';
import type { RecordKey } from '../../../../partitions/stores/record-store.ts';
import type { JobReport } from '../../../contract/events.ts';
import { type LegacyRun, refusal } from '../../../contract/night.ts';
import type { Bound } from '../../../jobs/bound.ts';
import type { JobPlan } from '../../../runtime/job-plan.ts';
import type { RecordedFile, RunRecord } from '../../history/records.ts';
import { dateOfSlot, slotOf } from '../dates.ts';
import { changedMsIn } from '../file-states.ts';
import { digestOfAfter, lastingValues } from '../identity.ts';
import { hashOf } from '../ledger.ts';
import type { NightRun } from '../night-run.ts';
import type { WorkRecord } from '../records.ts';
import type { JobCheckpoint } from './checkpoints.ts';
import { LEGACY_TICK } from './nights.ts';

type Done = Pick<RunRecord, 'params' | 'atMs' | 'startMs'>;

export class LegacyRuns {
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
      this.#night.start.legacy?.job(place, [this.#bound.definition.file, this.#params]) ?? this.#fromRun();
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
    const written = outputs.filter(isData);
    return {
      job,
      slot: this.#slot,
      tick: LEGACY_TICK,
      sinceTick: LEGACY_TICK,
      firstTick: LEGACY_TICK,
      definition,
      report,
      after: digestOfAfter(this.#bound),
      state: isComplete ? 'done' : 'published',
      inputs: read.map((path) => ({
        place: placeOf(path),
        files: { [placeOf(path)]: { identity: files[path] } },
        isClosed: true,
      })),
      outputs: written.map((path) => ({
        place: placeOf(path),
        effect: 'append',
        identity: files[path],
        rows: 1,
      })),
      logs: logs.map((name) => ({ name, isOrdered: true })),
      carriers: logs.flatMap((log) => written.map((path): [string, string] => [placeOf(path), log])),
      hasState: logs.length > 0,
      printsRows: false,
    };
  }

  /** `record` is the ledger's own, or the one that `asWork` gave. */
  of(plan: JobPlan, record: WorkRecord | undefined): LegacyRun | undefined {
    const { definition } = this.#bound;
    const { store } = this.#night.ledger.history;
    if (record && record.firstTick !== LEGACY_TICK) return undefined;
    const isDone = record?.tick === LEGACY_TICK || (!record && this.#done() !== undefined);
    const hasLog = plan.targets.some(({ log }) => log?.startsWith('baselines/'));
    if (
      isDone &&
      hasLog &&
      !this.#night.start.legacy &&
      !this.#night.allows('again') &&
      !this.#night.mayGoBack
    )
      throw refusal('version 0.2.0 loaded this night, and kept no snapshot of the night before', {
        hint: 'To send just what differs from that load, run with --allow again.',
      });
    if (!store.get(['legacy', 'unfinished', definition.name])) return { isDone };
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
    const own = JSON.stringify(lastingValues(this.#params, this.#slot));
    const all = isShared ? this.#successes() : [];
    for (const [key, { params }] of all)
      if (JSON.stringify(lastingValues(params, String(key[3]))) === own) return String(key[3]);
    return undefined;
  }

  removeJournals(): void {
    for (const journal of this.#journals) {
      disk.remove(journal);
      removeIfEmpty(resolve(journal, '..'));
    }
  }

  /** The job's runs that succeeded, of one date or of all. The latest first. */
  #successes(...date: string[]): Iterable<[RecordKey, Done]> {
    const prefix = ['legacy', 'done', this.#bound.definition.name, ...date];
    return this.#night.ledger.history.store.list<Done>(prefix, { backward: true });
  }

  #done(): [batch: number, Done] | undefined {
    const slot = this.#slot;
    if (slot === undefined) return undefined;
    const runs = [...this.#successes(dateOfSlot(slot))];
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
    const filesOf = (own: number): RecordedFile[] => store.get(['files', own]) ?? [];
    const run = store.get<RunRecord>(['run', batch]);
    const pathsOf = (own: RecordedFile[], wanted: string): string[] =>
      own.filter(({ role }) => role === wanted).map(({ path }) => resolve(project.folder, path));
    // Later nights have written over what the steps before it wrote.
    const first = run?.parent ?? batch;
    const before = Array.from({ length: batch - first + 1 }, (_, index) => filesOf(first + index));
    const [inputs, made] = [pathsOf(filesOf(batch), 'input'), pathsOf(before.flat(), 'output')];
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
    const report: JobReport = {
      job: run.job,
      status: 'ok',
      seconds: 0,
      warnings: [],
      userStatus: run.userStatus,
      bytesRead: 0,
      spilledBytes: 0,
      busySeconds: 0,
      threads: 0,
      partitions: {},
      links: run.links ?? {},
      stages: run.stages ?? {},
    };
    return { report, files, outputs: [], baselines: [], isComplete: true };
  }
}
