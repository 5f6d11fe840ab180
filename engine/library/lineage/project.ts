// All the jobs of a project, each with the parameters that its sequences give it, and what each reads and writes.
import { tmpdir } from 'node:os';
import { STRING } from '../../../config/data-type.ts';
import { asRestageError } from '../../../config/diagnostics.ts';
import { settingsIn } from '../../../config/document.ts';
import { limits } from '../../../config/limits.ts';
import { mergeDeclarations, type Parameters, referencesIn } from '../../../config/parameters.ts';
import type { Project } from '../../../config/project.ts';
import { indexOfColumn, type Schema } from '../../../config/schema.ts';
import { isUnknown, mayComeLater, Unknown } from '../../../config/unknown.ts';
import type { Io } from '../../io/io.ts';
import { formatOf } from '../../io/kinds.ts';
import { bind, type Bound, commandOf } from '../../jobs/bound.ts';
import type { Definition } from '../../jobs/definition.ts';
import { dataXDefinitions, projectDefinitions } from '../../jobs/job-files.ts';
import { columnsOfRead, type ReadColumns } from '../../jobs/read-columns.ts';
import { StageList } from '../../jobs/stage-list.ts';
import { SequenceWalk } from '../../jobs/steps/walk.ts';
import {
  type JobLineage,
  outlineLineage,
  type Source,
  type Target,
  traceJob,
} from '../../lineage/job-lineage.ts';
import { keyOfPlace } from '../../lineage/places.ts';
import { clockDate } from '../../nights/ledger/dates.ts';
import { Session } from '../../nights/session.ts';
import { Places } from './matching.ts';

export interface ProjectJob extends JobLineage {
  bound: Bound;
  list: StageList;
  /** Set where no sequence gives it its parameters, so that an operator may give it others. */
  isAlone: boolean;
}

export interface Command {
  /** The job or the sequence that runs it. */
  definition: Definition;
  words: string[];
}

/** The columns that a read with no schema would find in what a write has left. */
function columnsLeftBy(
  { columns, hasNames }: Target,
  { place, stage: { options } }: Source,
): Schema | undefined {
  if (!columns) return undefined;
  const fields = columns.map(({ name, type, nullable }) => ({ name, type, nullable }));
  const chosen = options.columns as string[] | undefined;
  if (chosen)
    return chosen.map(
      (name) => fields[indexOfColumn(fields, name)] ?? { name, type: STRING, nullable: true },
    );
  if (
    place.kind === 'table' ||
    (place.kind === 'file' && !formatOf(place.name, options.format as string).isUntyped)
  )
    return fields;
  if (!hasNames && options.header !== false) return undefined;
  return fields.map(({ name }, at) => ({
    name: options.header === false ? String(at + 1) : name,
    type: STRING,
    nullable: true,
  }));
}

/** A stage's `date` must be a real one, and any will do in place of one that only the run can tell. */
function withSomeDate(bound: Bound): Bound {
  const { members, clock } = bound.definition;
  const names = referencesIn(Object.values(members).map((stage) => settingsIn(stage).date));
  const dates = names
    .filter((name) => isUnknown(bound.parameters.get(name)))
    .map((name) => [name, clockDate(clock)] as const);
  return dates.length === 0 ? bound : { ...bound, parameters: new Map([...bound.parameters, ...dates]) };
}

export class ProjectLineage {
  readonly project: Project;
  readonly jobs: ProjectJob[] = [];
  readonly sequences: Definition[] = [];
  readonly commands: Command[] = [];
  /** What keeps parts of the project out of sight. */
  readonly blindSpots = new Set<string>();
  readonly session: Session;
  places!: Places;
  readonly #jobOf = new Map<Source | Target, ProjectJob>();
  readonly #traced = new Map<ProjectJob, 'tracing' | 'again' | 'done'>();
  /** By place and settings. A server that does not answer is asked once. */
  readonly #asked = new Map<string, ReadColumns>();
  readonly #silent = new Map<string, ReadColumns>();

  private constructor(project: Project, signal?: AbortSignal) {
    this.project = project;
    this.session = new Session({ nodes: 1, signal }, [tmpdir(), tmpdir()]);
  }

  /** It reads the job files, and plans none yet. */
  static async open(project: Project, signal?: AbortSignal): Promise<ProjectLineage> {
    const lineage = new ProjectLineage(project, signal);
    const onUnknown = () => () => undefined;
    const found = [await projectDefinitions(project, onUnknown), await dataXDefinitions(project, onUnknown)];
    for (const error of found.flatMap(({ errors }) => errors)) lineage.#passOver(error);
    lineage.#add(found.flatMap(({ definitions }) => definitions));
    return lineage;
  }

  get ends(): (Source | Target)[] {
    return [...this.#jobOf.keys()];
  }

  jobOf(end: Source | Target): ProjectJob {
    return this.#jobOf.get(end)!;
  }

  /** Finds the columns of a job. A job that reads its own target is planned again once that target's are known. */
  async trace(job: ProjectJob): Promise<void> {
    if (this.#traced.get(job) === 'tracing') this.#traced.set(job, 'again');
    if (this.#traced.has(job)) return;
    this.#traced.set(job, 'tracing');
    const plan = async (): Promise<void> => {
      const context = await this.session.contextFor(job.bound.definition, true);
      job.mistake = undefined;
      await traceJob(job.bound, job.list, job, context, (source, io) => this.columnsOf(source, io));
    };
    try {
      await plan();
      if (this.#traced.get(job) === 'again') await plan();
    } catch (error) {
      if (asRestageError(error).kind === 'stopped') throw error;
      job.mistake = asRestageError(error).message.split('\n')[0];
    }
    this.#traced.set(job, 'done');
  }

  /** From its schema, from the job that writes it, or from the source itself. A table may have more columns than any job writes. */
  async columnsOf(source: Source, io: Io): Promise<ReadColumns> {
    const declared = await columnsOfRead(source.stage, io, 'settings');
    if (declared.schemas) return declared;
    const ofServer = source.place.kind === 'file' ? undefined : await this.#ask(source, io);
    if (ofServer?.schemas) return ofServer;
    for (const [target, isSure] of source.stage.options.filter ? [] : this.places.writersOf(source)) {
      if (isSure) await this.trace(this.jobOf(target));
      const schema = isSure && columnsLeftBy(target, source);
      if (schema) return { schemas: { '': schema } };
    }
    return ofServer ?? this.#ask(source, io);
  }

  async #ask({ stage, place }: Source, io: Io): Promise<ReadColumns> {
    const key = JSON.stringify([keyOfPlace(place), stage.options]);
    const found =
      this.#asked.get(key) ?? this.#silent.get(place.server) ?? (await columnsOfRead(stage, io, 'source'));
    if (place.server && found.reason?.startsWith('cannot connect')) this.#silent.set(place.server, found);
    this.#asked.set(key, found);
    return found;
  }

  #passOver(error: unknown): void {
    this.blindSpots.add(`it cannot see past a mistake: ${asRestageError(error).message.split('\n')[0]}`);
  }

  /** A parameter with no default has a value that only the run will know. */
  #bind(definition: Definition, given: Parameters = new Map()): Bound[] {
    const unset = [...mergeDeclarations(definition.parameters).values()].filter(
      ({ value }) => value === null,
    );
    const unknown = unset
      .filter((own) => !mayComeLater(own))
      .map(({ name }) => [name, new Unknown()] as const);
    try {
      return [bind(definition, new Map([...unknown, ...given]), this.session.secrets)];
    } catch (error) {
      return (this.#passOver(error), []);
    }
  }

  #walk(sequence: Bound): SequenceWalk[] {
    try {
      return [new SequenceWalk(sequence, this.session.secrets, undefined, limits.tracedItemsMax)];
    } catch (error) {
      return (this.#passOver(error), []);
    }
  }

  /** A job or a sequence that gets some of its parameters only in the run is taken with those unknown. */
  #followLate(
    walk: SequenceWalk,
    above: Definition['file'][] = [],
  ): { walks: SequenceWalk[]; jobs: Bound[] } {
    const late = walk.lateSteps.flatMap(({ definition, given }) => this.#bind(definition, given));
    const inner = late
      .filter(({ definition: { kind, file } }) => kind === 'sequence' && !above.includes(file))
      .flatMap((bound) =>
        this.#walk(bound).map((own) => this.#followLate(own, [...above, bound.definition.file])),
      );
    return {
      walks: [walk, ...inner.flatMap(({ walks }) => walks)],
      jobs: [
        ...walk.jobs,
        ...late.filter(({ definition }) => definition.kind === 'job'),
        ...inner.flatMap(({ jobs }) => jobs),
      ],
    };
  }

  #add(definitions: Definition[]): void {
    this.sequences.push(...definitions.filter(({ kind }) => kind === 'sequence'));
    const all = this.sequences
      .flatMap((definition) => this.#bind(definition))
      .flatMap((bound) => this.#walk(bound))
      .map((walk) => this.#followLate(walk));
    const sequencesOf = ({ walks }: (typeof all)[number]): Definition[] =>
      walks.flatMap(({ sequences }) => sequences.map(({ definition }) => definition));
    const inner = new Set(
      all
        .map(sequencesOf)
        .flatMap(([own, ...others]) => others.flatMap(({ file }) => (file === own.file ? [] : file))),
    );
    const outer = all.filter((own) => !inner.has(sequencesOf(own)[0].file));
    for (const { sequences, commands, hidesJobs } of outer.flatMap(({ walks }) => walks)) {
      const [{ definition }] = sequences;
      this.commands.push(...commands.map((words) => ({ definition, words })));
      if (hidesJobs)
        this.blindSpots.add(
          `${definition.name} has a step whose job only a run can tell, or a loop that is empty or too long to follow`,
        );
    }
    const steps = outer.flatMap(({ jobs }) => jobs);
    const inSequences = new Set(steps.map(({ definition }) => definition.file));
    const alone = definitions.filter(({ kind, file }) => kind === 'job' && !inSequences.has(file));
    const keyOf = ({ definition, parameters }: Bound): string => `${definition.file} ${[...parameters]}`;
    for (const bound of new Map(steps.map((own) => [keyOf(own), own])).values()) this.#addJob(bound, false);
    for (const bound of alone.flatMap((definition) => this.#bind(definition))) this.#addJob(bound, true);
    this.places = new Places(this.jobs);
  }

  #addJob(given: Bound, isAlone: boolean): void {
    try {
      const bound = withSomeDate(given);
      const list = new StageList(bound.definition, bound.parameters);
      for (const error of list.errors) this.#passOver(error);
      const job = { ...outlineLineage(list, this.session.secrets), bound, list, isAlone };
      this.jobs.push(job);
      for (const end of [...job.sources, ...job.targets]) this.#jobOf.set(end, job);
      for (const which of ['before', 'after'] as const) {
        const command = commandOf(bound, which);
        if (command) this.commands.push({ definition: bound.definition, words: command.args });
      }
    } catch (error) {
      this.#passOver(error);
    }
  }
}
