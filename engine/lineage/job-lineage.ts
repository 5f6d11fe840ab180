// What one job's targets are made of. The job is planned with stand-ins for its sources and targets, and never run.
import { tmpdir } from 'node:os';
import { asRestageError } from '../../config/diagnostics.ts';
import { nodesInAllPools } from '../../config/nodes.ts';
import { plainField, sameName, type Schema } from '../../config/schema.ts';
import type { Secrets } from '../../config/secrets.ts';
import type { JobContext } from '../contract/job.ts';
import { BAD_RECORD_SCHEMA } from '../io/files/bad-records.ts';
import type { WriteOptions } from '../io/files/options.ts';
import { isLaidOut } from '../io/files/properties.ts';
import { loadSchema } from '../io/files/text-format.ts';
import type { Io } from '../io/io.ts';
import { formatOf } from '../io/kinds.ts';
import { writesHeader } from '../io/text/read-back.ts';
import { writtenRows } from '../io/written-rows.ts';
import type { Bound } from '../jobs/bound.ts';
import { planJob } from '../jobs/plan-job.ts';
import type { ReadColumns } from '../jobs/read-columns.ts';
import { type Stage, STAGE_TYPES, type StageList } from '../jobs/stage-list.ts';
import { edgeKey, emptyLink, type Link, type Outputs } from '../logical/link.ts';
import type { JobPlan } from '../runtime/job-plan.ts';
import { compare, planCompare } from '../stages/compare/index.ts';
import { read } from '../stages/read.ts';
import { replanned, type StageDefinition } from '../stages/stage.ts';
import { write } from '../stages/write.ts';
import { type Influence, influenceIn, type Use, type Uses } from '../logical/influence.ts';
import { isSource, isTarget, type Place, placeOf } from './places.ts';
import { filtersOf, withOwnNames } from './read-settings.ts';

interface End {
  stage: Stage;
  place: Place;
  /** Set for a text file. A laid-out one is known as such once its job is traced. */
  text?: 'delimited' | 'laid out';
  /** False for a text file with no header, whose columns go by position. Unset where the read decides that in the run. */
  hasNames?: boolean;
}

export interface Source extends End {
  /** Those of all its outputs. Unset where they cannot be known, for the `reason`. */
  columns?: Schema;
  reason?: string;
}

export interface Input {
  source: Source;
  column: string;
  use: Use;
}

export interface Target extends End {
  /** The sources from which any link leads to it. */
  sources: Source[];
  /** Unset where its part of the job could not be planned. */
  columns?: (Schema[number] & { inputs: Input[] })[];
  /** The columns that decide which rows it gets, or their order. */
  rowInputs: Input[];
}

export interface JobLineage {
  sources: Source[];
  targets: Target[];
  /** Set where the job could not be planned. */
  mistake?: string;
}

function endOf(stage: Stage, secrets: Secrets): End {
  const [place, { options }] = [placeOf(stage, secrets), stage];
  const isFile = stage.type.type !== 'hashfile' && place.kind === 'file';
  if (!isFile || formatOf(place.name, options.format as string).name !== 'text')
    return { stage, place, hasNames: true };
  const hasNames = isSource(stage)
    ? ((options.header as boolean | undefined) ?? (options.schema === undefined || undefined))
    : Boolean(writesHeader(options as never, options.schema as never));
  return { stage, place, text: 'delimited', hasNames };
}

/** Its sources and targets, with nothing known of their columns. */
export function outlineLineage(list: StageList, secrets: Secrets): JobLineage {
  const stages = [...list.stages.values()];
  const sources = stages.filter(isSource).map((stage) => endOf(stage, secrets));
  const targets = stages.filter(isTarget).map((stage): Target => {
    const earlier = list.leadingTo(stage.name);
    const own = sources.filter((source) => earlier.includes(source.stage));
    return { ...endOf(stage, secrets), rowInputs: [], sources: own };
  });
  return { sources, targets };
}

function noteLayout(end: End, io: Io): void {
  const options = end.stage.options as Partial<WriteOptions>;
  const declared =
    end.text && loadSchema(io, options.schema, { ...options, isForWriting: isTarget(end.stage) });
  if (declared && isLaidOut(declared)) end.text = 'laid out';
}

class Tracer {
  readonly #lineage: JobLineage;
  readonly #columnsOf: (source: Source, io: Io) => Promise<ReadColumns>;
  /** An influence knows each by its index. */
  readonly #columns: Omit<Input, 'use'>[] = [];
  readonly #numbers = new Map<string, number>();
  readonly #roots = new Map<string, Influence>();
  readonly #written = new Map<string, Link>();
  /** The reads that stand for a first load's absent input, by their links' `blank`. */
  readonly #absent = new Map<Link['blank'], Source>();

  constructor(lineage: JobLineage, columnsOf: (source: Source, io: Io) => Promise<ReadColumns>) {
    this.#lineage = lineage;
    this.#columnsOf = columnsOf;
  }

  get stageTypes(): StageDefinition[] {
    return [
      replanned(read, { plan: (_options, _planner, io) => this.#planRead(io) }),
      replanned(write, {
        plan: async (options, _planner, io) => {
          const { rows, reject } = await writtenRows(io, options);
          this.#written.set(io.name, rows);
          noteLayout(
            this.#lineage.targets.find(({ stage }) => stage.name === io.name)!,
            io,
          );
          io.reportRows(rows);
          return { reject };
        },
      }),
      // An earlier snapshot that is not at hand has the later one's columns.
      replanned(compare, {
        plan: (options, planner, io) => {
          const [before, after] = [options.before && io.input(options.before), io.input(options.after)];
          if (after.blank || (before && !before.blank)) return planCompare(options, planner, io);
          const source = before ? this.#absent.get(before.blank) : undefined;
          if (source) source.columns = after.schema;
          return planCompare(options, planner, io, this.#standIn(io, after.schema, source));
        },
      }),
      ...STAGE_TYPES,
    ];
  }

  fill({ logical, links }: JobPlan): void {
    const influenceOf = influenceIn(logical.nodes, this.#roots);
    const inputsOf = (uses: Uses = new Map()): Input[] =>
      [...uses].map(([index, use]) => ({ ...this.#columns[index], use }));
    for (const target of this.#lineage.targets) {
      const link = this.#written.get(target.stage.name) ?? links.get(target.stage.name);
      if (!link || link.blank) continue;
      const { columns, rows } = influenceOf(link);
      target.columns = link.schema.map((field, index) => ({
        ...plainField(field),
        inputs: inputsOf(columns[index]),
      }));
      target.rowInputs = inputsOf(rows);
      const { mode, key = [] } = target.stage.options as { mode?: string; key?: string[] };
      // The flag is no column of the table.
      const flag = mode === 'apply' ? target.columns.splice(-1) : [];
      const keys = target.columns.filter(({ name }) => key.some((part) => sameName(part, name)));
      for (const { inputs } of [...keys, ...flag])
        target.rowInputs.push(...inputs.map((input): Input => ({ ...input, use: 'match' })));
    }
  }

  #standIn(
    io: Io,
    schema: Schema,
    source?: Source,
    influence = source && this.#influenceOf(source, schema),
  ): Link {
    const [link] = io.addFork({ kind: 'scan', label: io.name }, [], [{ schema }]);
    if (influence) this.#roots.set(edgeKey(link), influence);
    return link;
  }

  /** `schemas` are those of all the read's outputs, where it has several. */
  #influenceOf(source: Source, schema: Schema, schemas: Record<string, Schema> = { '': schema }): Influence {
    const numberOf = (column: string): number => this.#numberOf(source, column);
    return {
      columns: withOwnNames(source.stage, schema).map(({ name }) => new Map([[numberOf(name), 'copy']])),
      rows: new Map(filtersOf(source.stage, schemas).map((name) => [numberOf(name), 'filter'])),
    };
  }

  #numberOf(source: Source, column: string): number {
    const key = JSON.stringify([source.stage.name, column]);
    if (!this.#numbers.has(key)) this.#numbers.set(key, this.#columns.push({ source, column }) - 1);
    return this.#numbers.get(key)!;
  }

  async #planRead(io: Io): Promise<Outputs> {
    const source = this.#lineage.sources.find(({ stage }) => stage.name === io.name)!;
    const { schemas, reason } = await this.#columnsOf(source, io);
    const fields = withOwnNames(source.stage, Object.values(schemas ?? {}).flat());
    const distinct = [...new Map(fields.map((field) => [field.name, field])).values()];
    Object.assign(source, { columns: schemas && distinct, reason });
    noteLayout(source, io);
    const outputs = Object.entries(schemas ?? {}).map(([name, schema]) => [
      name,
      this.#standIn(io, schema, source, this.#influenceOf(source, schema, schemas)),
    ]);
    const all: Uses = new Map(distinct.map(({ name }) => [this.#numberOf(source, name), 'compute']));
    const columns = BAD_RECORD_SCHEMA.map(({ name }) =>
      ['record', 'reason'].includes(name) ? all : new Map(),
    );
    const reject = this.#standIn(io, BAD_RECORD_SCHEMA, source, { columns, rows: new Map() });
    if (schemas) return { ...Object.fromEntries(outputs), reject };
    const blank = { isUnchecked: !io.mayBeAbsent() };
    this.#absent.set(blank, source);
    return { '': emptyLink([], blank), reject };
  }
}

/** Fills in the columns of an outline. */
export async function traceJob(
  { definition, parameters }: Bound,
  list: StageList,
  lineage: JobLineage,
  context: JobContext,
  columnsOf: (source: Source, io: Io) => Promise<ReadColumns>,
): Promise<void> {
  const tracer = new Tracer(lineage, columnsOf);
  const configuration = nodesInAllPools(1, list.pools, [tmpdir(), tmpdir()]);
  const dry = {
    ...context,
    configuration,
    isDryRun: true,
    isEarlyCheck: true,
    night: undefined,
    isOnlyLogical: true,
  };
  try {
    const plan = await planJob(definition, parameters, dry, tracer.stageTypes);
    tracer.fill(plan);
    await plan.close();
  } catch (thrown) {
    const error = asRestageError(thrown);
    if (error.kind === 'stopped') throw error;
    lineage.mistake = error.message.split('\n')[0];
  } finally {
    await context.folders.remove();
  }
}
