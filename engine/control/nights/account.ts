// What a planned job reads and writes, in the ledger's terms.
import { isAbsolute } from 'node:path';
import { identityOf, sizeIn } from '../../../partitions/disk/files.ts';
import type { JobReport } from '../../contract/events.ts';
import type { Night } from '../../contract/night.ts';
import type { Source } from '../../contract/planner.ts';
import { digestOfDeliveries, emptyDelivery } from '../../contract/provenance.ts';
import type { JobPlan } from '../../plan/job-plan.ts';
import { changedMsIn, isFile, PIPE, statesOf, UNREAD_BYTES_MAX } from './file-states.ts';
import type { NightRun } from './night-run.ts';
import type { FileState, FileStates, InputRecord, OutputRecord, WorkRecord } from './records.ts';
import { tablePlace } from './works.ts';

/** A smaller file is read again in less time than a note of its digest takes. */
const NOTED_BYTES_MIN = 256 * 1024;

type PlannedTarget = JobPlan['targets'][number];

const isDevice = ({ isShared, remote }: PlannedTarget): boolean => Boolean(isShared && !remote);

export class Account {
  readonly #night: NightRun;
  readonly #entry: Night;
  readonly #plan: JobPlan;
  /** The user's outputs and the change logs, by their places. */
  readonly #targets: [place: string, PlannedTarget][];
  /** Containers, schema files and the like, as they were when the job was planned. */
  readonly #settings: FileStates;
  readonly #digests: [identity: string, FileState['content']][] = [];
  readonly #states = new Map<string, FileState>();
  readonly keepsState: boolean;

  constructor(night: NightRun, entry: Night, plan: JobPlan, modules: string[]) {
    this.#night = night;
    this.#entry = entry;
    this.#plan = plan;
    const { call } = night.options;
    const others = plan.targets.filter(({ isState, path }) => !isState && path !== call?.answer);
    const hasLog = plan.targets.some(({ log }) => log);
    this.keepsState =
      !call?.skipsWrite || others.some(({ provenance }) => !hasLog || provenance.changes.length > 0);
    const logs = plan.targets.filter(({ log }) => log && this.keepsState);
    this.#targets = [...others.filter((target) => !isDevice(target)), ...logs].map((target) => {
      const partition = target.table?.partition ? `\n${JSON.stringify(target.table.partition)}` : '';
      return [entry.placeOf(target.log ?? target.path) + night.secrets.mask(partition), target];
    });
    const data = new Set([
      ...plan.targets.map(({ path }) => path),
      ...plan.sources.flatMap(({ place, files = [] }) => [place, ...files]),
    ]);
    this.#settings = statesOf(
      night.ledger,
      [...plan.paths, ...modules].filter((path) => !data.has(path)),
    );
  }

  /** Whether it changes anything that the job has changed for another date. */
  get isOrdered(): boolean {
    return this.#ordered().some(
      ([place, { effect }]) =>
        effect === 'merge' || (this.#latest(place)?.slot ?? this.#entry.slot) !== this.#entry.slot,
    );
  }

  /** Throws if a later night has changed what this one is to change. `formerSlot` is one that only format 1 knows of. */
  requireOrder(formerSlot?: string): void {
    const [{ order, mayGoBack }, { slot }] = [this.#night, this.#entry];
    if (slot === undefined || !order || mayGoBack) return;
    for (const [place, { path, log }] of this.#ordered()) {
      const latest = this.#latest(place)?.slot ?? formerSlot;
      if (latest! > slot) throw order.earlierError(latest!, log ? undefined : path);
    }
  }

  /** A file that it reads and replaces, with no stage that goes by key to make that safe to repeat. */
  fedBack(): string | undefined {
    const { sources, targets, stages } = this.#plan;
    const isKeyed = [...stages.values()].some(({ isIdempotent }) => isIdempotent);
    const read = new Set(sources.flatMap(({ files = [] }) => files));
    return isKeyed || sources.length < 2
      ? undefined
      : targets.find(({ path, effect }) => effect === 'replace' && read.has(path))?.path;
  }

  /** `named` are further files that it depends on. */
  describe(
    { links }: JobReport,
    named: FileStates,
  ): Pick<WorkRecord, 'inputs' | 'outputs' | 'logs' | 'carriers' | 'hasState' | 'printsRows'> {
    const { sources, targets, contents } = this.#plan;
    const outputs = this.#targets.map(([place, { effect, table, path, log, stage }]): OutputRecord => ({
      ...{ place, effect, table, rows: links[stage.name] ?? 0 },
      identity: isAbsolute(path) && !log ? null : undefined,
    }));
    const settings = Object.entries({ ...named, ...this.#settings }).map(([place, state]) => ({
      place,
      files: { [place]: state },
      isClosed: true,
    }));
    const carrying = targets.filter(
      ({ isState, effect, stage }) => !isState && effect !== 'merge' && links[stage.name] !== 0,
    );
    const isCalled = ({ path }: PlannedTarget): boolean => path === this.#night.options.call?.answer;
    const isCall = this.#night.options.call !== undefined;
    return {
      inputs:
        contents.isWanted && !isCall ? [...sources.map((source) => this.#inputOf(source)), ...settings] : [],
      outputs,
      logs: this.#targets.flatMap(([, { log, effect }]) =>
        log ? { name: log, isOrdered: effect === 'merge' } : [],
      ),
      carriers: (isCall ? targets.filter(isCalled) : carrying).flatMap(({ path, provenance }) =>
        provenance.changes.map(({ log }): [string, string] => [this.#entry.placeOf(path), log]),
      ),
      hasState: targets.some(({ isState }) => isState),
      printsRows:
        targets.some((target) => isDevice(target) && target.path !== '/dev/null') || outputs.length === 0,
    };
  }

  /** Must be called in a transaction, as the next must. */
  noteWrites({ outputs }: WorkRecord): void {
    const { ledger, record, order } = this.#night;
    const { slot, tick, job, id } = this.#entry;
    if (this.isOrdered) record.isOrdered = true;
    if (this.#ordered().some(([place]) => (this.#latest(place)?.slot ?? '') > slot!)) order?.markLaterStale();
    for (const [place] of this.#ordered())
      ledger.note('latest', this.#latestName(place), { slot: slot ?? this.#latest(place)?.slot, tick });
    this.#targets.forEach(([place, { provenance, effect }], index) => {
      const { changes, isDiff, ids } = provenance;
      const isEmptied =
        effect === 'replace' && outputs[index].rows === 0 && emptyDelivery(provenance) !== undefined;
      const delivered = slot === undefined ? '' : digestOfDeliveries(provenance);
      for (const own of new Set([place, tablePlace(place)])) {
        const { isCommitted = false, replacedTick, replacingTick } = ledger.recall('written', own) ?? {};
        const rows = {
          changes: effect === 'merge' ? [] : changes,
          isDiff: isDiff && effect === 'replace',
          ids,
          isEmptied,
        };
        ledger.note('written', own, {
          tick,
          night: id,
          job,
          slot,
          isCommitted,
          replacedTick,
          replacingTick: effect === 'replace' ? tick : replacingTick,
          delivered,
          ...rows,
        });
      }
    });
    for (const [identity, content] of this.#digests) ledger.note('content', identity, content!);
  }

  notePublished(): void {
    const { ledger } = this.#night;
    for (const [place, { effect }] of this.#targets) {
      const written = ledger.recall('written', place)!;
      ledger.note('written', place, {
        ...written,
        isCommitted: true,
        ...(effect === 'replace' && { replacedTick: this.#entry.tick }),
      });
    }
  }

  #ordered(): [string, PlannedTarget][] {
    return this.#targets.filter(([, { effect, log }]) => (log ? effect === 'merge' : effect !== 'append'));
  }

  /** A baseline is one series' whatever the parameters are. */
  #latestName(place: string): string {
    return place.startsWith('@baselines/') ? place : `${this.#entry.series} ${place}`;
  }

  #latest(place: string) {
    return this.#night.ledger.recall('latest', this.#latestName(place));
  }

  #inputOf({ place, files, isPart, digest, query }: Source): InputRecord {
    const own = this.#entry.placeOf(place);
    if (!files) return { place: own, digest: digest!(), query: query && this.#night.secrets.hide(query) };
    const states = files.map((path): [string, FileState] => [this.#entry.placeOf(path), this.stateOf(path)]);
    return { place: own, files: Object.fromEntries(states), isClosed: isPart || undefined };
  }

  /** Of an input, once it has been read. */
  stateOf(path: string): FileState {
    if (!this.#states.has(path)) this.#states.set(path, this.#findState(path));
    return this.#states.get(path)!;
  }

  #findState(path: string): FileState {
    const { contents } = this.#plan;
    if (!isFile(path) || /^\/dev\/(std|fd\/)/.test(path)) return { identity: PIPE };
    const identity = contents.identityOf(path);
    if (identityOf(path) !== identity) return { identity };
    const isNoted = sizeIn(identity) >= NOTED_BYTES_MIN;
    const known = isNoted ? this.#entry.recall('content', identity) : undefined;
    const content = known ?? contents.of(path, /\.gz$/i.test(path) ? Infinity : UNREAD_BYTES_MAX);
    if (isNoted && content && !known) this.#digests.push([identity, content]);
    return { identity, content, isMade: changedMsIn(identity) >= this.#night.startMs || undefined };
  }
}
