// What a planned job reads and writes, in the ledger's terms.
import { isAbsolute } from 'node:path';
import { namesOf } from '../../../config/schema.ts';
import { identityOf, modifiedIn, sizeIn } from '../../../partitions/disk/files.ts';
import type { JobReport } from '../../contract/events.ts';
import { type Night, WATERMARKS } from '../../contract/night.ts';
import { digestOfDeliveries, emptyDelivery } from '../../contract/provenance.ts';
import type { JobPlan } from '../../runtime/job-plan.ts';
import { statesOf } from './file-states.ts';
import { InputStates } from './input-states.ts';
import type { NightRun } from './night-run.ts';
import type { FileStates, OutputRecord, WorkRecord } from './records.ts';
import { tablePlace } from './works.ts';

type PlannedTarget = JobPlan['targets'][number];
export type PlacedTarget = PlannedTarget & { place: string };

const isDevice = ({ isShared, remote }: PlannedTarget): boolean => Boolean(isShared && !remote);

export class JobLineage {
  /** The user's outputs and the change logs. */
  readonly targets: PlacedTarget[];
  readonly sourcePlaces: string[];
  readonly inputs: InputStates;
  /** False for a call whose changes reach nothing but its answer. */
  readonly keepsState: boolean;
  readonly #night: NightRun;
  readonly #job: Night;
  readonly #plan: JobPlan;
  /** Containers, schema files and the like, as they were when the job was planned. */
  readonly #settings: FileStates;

  constructor(night: NightRun, job: Night, plan: JobPlan, modules: string[]) {
    const { ledger, secrets } = night;
    const { call } = night.options;
    this.#night = night;
    this.#job = job;
    this.#plan = plan;
    this.inputs = new InputStates(night, plan);
    const others = plan.targets.filter(({ isState, path }) => !isState && path !== call?.answer);
    const hasLog = plan.targets.some(({ log }) => log);
    this.keepsState =
      !call?.skipsWrite || others.some(({ provenance }) => !hasLog || provenance.changes.length > 0);
    const logs = plan.targets.filter(({ log }) => log && this.keepsState);
    this.targets = [...others.filter((target) => !isDevice(target)), ...logs].map((target) => {
      const partition = target.table?.partition ? `\n${JSON.stringify(target.table.partition)}` : '';
      return { ...target, place: ledger.placeOf(target.log ?? target.path) + secrets.mask(partition) };
    });
    const sources = plan.sources.flatMap(({ place, files = [place] }) => files);
    this.sourcePlaces = sources.map((path) => ledger.placeOf(path));
    const data = new Set([
      ...plan.targets.map(({ path }) => path),
      ...plan.sources.map(({ place }) => place),
      ...sources,
    ]);
    this.#settings = statesOf(
      ledger,
      [...plan.paths, ...modules].filter((path) => !data.has(path)),
    );
  }

  /** A file that it reads, and that its own rows have replaced, with no stage that goes by key to make that safe to repeat. */
  fedBack(): string | undefined {
    const { ledger } = this.#night;
    const { sources, stages } = this.#plan;
    if (sources.length < 2 || [...stages.values()].some(({ isIdempotent }) => isIdempotent)) return undefined;
    const replaced = new Set(
      this.targets.flatMap(({ place, effect }) => (effect === 'replace' ? place : [])),
    );
    const isOwnOutput = (place: string): boolean => {
      const copied = ledger.recall('copied', place);
      return copied?.night === this.#job.id && copied.from.some((other) => replaced.has(other));
    };
    const place = this.sourcePlaces.find(
      (own) => !own.startsWith('@') && (replaced.has(own) || isOwnOutput(own)),
    );
    return place && ledger.pathOf(place);
  }

  /** `named` are further files that it depends on. */
  describe(
    { links }: JobReport,
    named: FileStates,
  ): Pick<WorkRecord, 'inputs' | 'outputs' | 'logs' | 'carriers' | 'hasState' | 'printsRows'> {
    const { sources, targets, contents } = this.#plan;
    const { ledger, secrets } = this.#night;
    const { call } = this.#night.options;
    const outputs = this.targets.map(({ place, effect, table, path, log, stage }): OutputRecord => ({
      place,
      effect,
      table: table && { connection: table.connection, name: secrets.mask(table.name) },
      rows: links[stage.name] ?? 0,
      identity: isAbsolute(path) && !log ? null : undefined,
    }));
    const settings = Object.entries({ ...named, ...this.#settings }).map(([place, state]) => ({
      place,
      files: { [place]: state },
      isClosed: true,
      isSetting: true,
    }));
    const carrying = targets.filter(({ path, isState, effect, stage }) =>
      call ? path === call.answer : !isState && effect !== 'merge' && links[stage.name] !== 0,
    );
    return {
      inputs:
        contents.isWanted && !call
          ? [...sources.map((source) => this.inputs.recordOf(source, this.#job.slot)), ...settings]
          : [],
      outputs,
      logs: this.targets.flatMap(({ log, effect }) =>
        log ? { name: log, isOrdered: effect === 'merge' } : [],
      ),
      carriers: carrying.flatMap(({ path, provenance }) =>
        provenance.changes.map(({ log }): [string, string] => [ledger.placeOf(path), log]),
      ),
      hasState: targets.some(({ isState }) => isState),
      printsRows:
        targets.some((target) => isDevice(target) && target.path !== '/dev/null') || outputs.length === 0,
    };
  }

  /** Must be called in a transaction. */
  noteCommitting(record: WorkRecord): void {
    const { ledger } = this.#night;
    const { slot, tick, job, series, id } = this.#job;
    this.targets.forEach(({ place, provenance, effect, remote, table, planned }, index) => {
      const { rows } = record.outputs[index];
      const { changes, isDiff, isIncrement, rangeTick, ids } = provenance;
      const isReplacing = effect === 'replace';
      const content = {
        // What is merged by key is whole again.
        ...(effect === 'merge' ? { changes: [] } : { changes, isIncrement, rangeTick }),
        isDiff: isDiff && isReplacing,
        ids,
        columns: planned.hasHeader || Object.keys(ids).length === 0 ? undefined : namesOf(planned.schema),
        delivered: slot === undefined ? '' : digestOfDeliveries(provenance),
        isEmptied: isReplacing && rows === 0 && emptyDelivery(provenance) !== undefined,
      };
      for (const own of new Set([place, tablePlace(place)])) {
        const { firstNight, replacedTick, replacingTick } = ledger.recall('written', own) ?? {};
        ledger.note('written', own, {
          tick,
          night: id,
          job,
          series,
          slot,
          firstNight,
          replacedTick,
          replacingTick: isReplacing ? tick : replacingTick,
          ...content,
        });
      }
      // A topic is left out, since its readers must cope with repeated messages anyway.
      if (effect === 'append' && rows > 0 && (table || !remote))
        for (const { log } of changes) {
          ledger.note('appended', log, { night: id, place });
          if (log.startsWith(WATERMARKS)) ledger.note('lastAppended', log, id);
        }
    });
    this.inputs.note(record);
  }

  /** Must be called in a transaction. */
  notePublished(): void {
    const { ledger } = this.#night;
    for (const { place, effect, path } of this.targets) {
      const written = ledger.recall('written', place)!;
      written.firstNight ??= this.#job.id;
      const identity = effect === 'replace' && isAbsolute(path) ? identityOf(path) : undefined;
      if (effect === 'replace')
        Object.assign(written, {
          replacedTick: this.#job.tick,
          size: identity && sizeIn(identity),
          modified: identity && modifiedIn(identity),
        });
      ledger.note('written', place, written);
    }
  }
}
