// Runs the nights of a case as real runs, in a project of their own that lasts as long as the case.
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import {
  amended,
  asRestageError,
  jobError,
  placing,
  type Position,
  type RestageError,
  showCount,
  showPath,
  suggest,
  together,
} from '../../../config/diagnostics.ts';
import type { Path } from '../../../config/document.ts';
import { limits } from '../../../config/limits.ts';
import { nodesInAllPools, ownFoldersIn } from '../../../config/nodes.ts';
import { ownEntry } from '../../../config/own-entry.ts';
import { plainField, type Schema } from '../../../config/schema.ts';
import { Secrets } from '../../../config/secrets.ts';
import { withoutRows } from '../../io/files/find.ts';
import type { Io } from '../../io/io.ts';
import { writtenRows } from '../../io/written-rows.ts';
import type { Definition } from '../../jobs/definition.ts';
import { columnsOfRead } from '../../jobs/read-columns.ts';
import { linkName, type Stage, StageList } from '../../jobs/stage-list.ts';
import { isSource, isTarget, placeOf } from '../../lineage/places.ts';
import { emptyLink, type Link, type Outputs } from '../../logical/link.ts';
import { repartition } from '../../logical/partitioning.ts';
import { unionAll } from '../../logical/project.ts';
import { launch } from '../../nights/launch.ts';
import { prepare } from '../../nights/prepare.ts';
import type { RunOptions } from '../../nights/run-options.ts';
import { compare, planCompare } from '../../stages/compare/index.ts';
import { hashfile } from '../../stages/hashfile.ts';
import { read } from '../../stages/read.ts';
import { replanned, type StageDefinition } from '../../stages/stage.ts';
import { write } from '../../stages/write.ts';
import { linkRows, probeStage, withoutProbe, withProbe } from '../develop/probe.ts';
import type { LinkRows } from '../develop/types.ts';
import type { ProjectLineage } from '../lineage/project.ts';
import { planShow, type Shown } from '../stages/show.ts';
import { planGiven, schemaGiven, textSchemaGiven } from './given-rows.ts';
import { namingFrom, StandIns } from './stand-ins.ts';
import type { Given, Night } from './test-file.ts';

export interface Trial {
  definition: Definition;
  options: RunOptions;
  given: Night['given'];
  /** The links whose rows are wanted. Unset: those of the writes. */
  links?: string[];
  /** Set where the job only stands around a container: that one's outputs. */
  outputs?: string[];
  position(path: Path): Position | undefined;
  /** Set where it runs on real inputs. A read then takes a stand-in only for a file that an earlier trial has written. */
  isReal?: boolean;
  /** Told of each write as it is planned, with the path of its stand-in. */
  onWrite?(io: Io, stage: Stage, rows: Link, path: string): void;
}

/** These guards are about real deliveries. A case may give the same rows twice, and leave dates out. */
const ALLOWED = ['reuse', 'gap', 'cut'] as const;

export class Sandbox {
  readonly warnings = new Set<string>();
  /** Set where given rows do not suit their read, which only planning shows. */
  mistake?: RestageError;
  readonly secrets = new Secrets();
  readonly #folder = mkdtempSync(join(tmpdir(), 'restage-test-'));
  readonly #standIns = new StandIns(join(this.#folder, 'targets'));
  readonly #project: () => Promise<ProjectLineage>;
  /** For messages: the link that each file of given rows stands for. */
  readonly #givenIn = new Map<string, { link: string; at?: Position }>();
  #hasLoaded = false;

  constructor(project: () => Promise<ProjectLineage>) {
    this.#project = project;
  }

  remove(): void {
    rmSync(this.#folder, { recursive: true, force: true });
  }

  /** Finds the case's mistakes, and gives what runs the night. That rejects as the run would. */
  prepare(trial: Trial, nodes: number): () => Promise<LinkRows[]> {
    const { definition: real, options } = trial;
    const stateFolder = join(this.#folder, 'state');
    const definition = withProbe({
      ...real,
      project: { ...real.project, stateFolder, openLineage: undefined, notify: undefined },
      settings: { ...real.settings, before: undefined, after: undefined, sql: undefined },
    });
    const { secrets } = this;
    const list = new StageList(real, prepare(real, options, secrets).parameters);
    if (list.errors.length > 0) throw together(list.errors);
    const stages = [...list.stages.values()];
    const links = trial.links ?? stages.filter(isTarget).map(({ name }) => name);
    for (const link of links)
      placing(
        () => trial.position(['expect', link]),
        () => list.endOfPath(link),
      );
    this.#requireGivable(trial, stages);
    for (const stage of stages.filter(isTarget)) this.#standIns.expect(stage);

    let shown: Shown[] = [];
    const probe = probeStage(links, (io) => {
      shown = links.map((link) =>
        planShow(io, io.input(link), 0, limits.previewRowsMax + 1, { isWhole: true }),
      );
    });
    return async () => {
      await launch(definition, {
        ...options,
        allow: [...ALLOWED, ...(options.allow ?? [])],
        firstLoad: options.firstLoad ?? !this.#hasLoaded,
        fresh: true,
        spark: false,
        configuration: nodesInAllPools(nodes, list.pools, ownFoldersIn(stateFolder)),
        stageTypes: [probe, ...this.#stageTypes(trial, list)],
      }).catch((error: unknown) => Promise.reject(this.#inTermsOfCase(error)));
      this.#hasLoaded = true;
      const tooLong = links.find((_, index) => shown[index].rows.length > limits.previewRowsMax);
      if (tooLong !== undefined)
        throw jobError(
          `a test can look at up to ${showCount(limits.previewRowsMax, 'row')} of a link, and ${tooLong} has more`,
        );
      return links.map((link, index) => linkRows(list, link, shown[index], (text) => secrets.hide(text)));
    };
  }

  #requireGivable({ given, position }: Trial, stages: Stage[]): void {
    const known = stages.flatMap((stage) => {
      const { baseline, recordTypes } = stage.options;
      if (recordTypes) return Object.keys(recordTypes).map((type) => `${stage.name}.${type}`);
      return isSource(stage) || baseline !== undefined ? stage.name : [];
    });
    const stray = Object.keys(given).find((name) => !known.includes(name));
    if (stray !== undefined)
      throw jobError(`rows can be given for a read, or for a compare's baseline, and ${stray} is neither`, {
        at: position(['given', stray]),
        hint: suggest(stray, known),
      });
  }

  #inTermsOfCase(error: unknown): Error {
    return amended(withoutProbe(error), ({ at, message, hint }) => {
      const { link, at: start } = this.#givenIn.get(at?.file ?? '') ?? {};
      const names = [
        ...[...this.#givenIn].map(([path, own]) => [path, `the rows of ${own.link}`]),
        ...[...this.#standIns.realFiles].map(([path, real]) => [path, showPath(real)]),
      ];
      const named = (text: string): string =>
        names.reduce(
          (rest, [path, name]) => rest.replaceAll(path, name).replaceAll(showPath(path), name),
          text,
        );
      const inFile = at?.file ? { ...at, file: this.#standIns.realFiles.get(at.file) ?? at.file } : at;
      return {
        message: named(message),
        hint: hint && named(hint),
        at: link && start ? { file: start.file, line: start.line! + (at!.line ?? 0) } : inFile,
      };
    });
  }

  #stageTypes(trial: Trial, list: StageList): StageDefinition[] {
    return [
      replanned(read, {
        fetches: undefined,
        plan: (_options, _planner, io) => this.#planRead(io, list.stages.get(io.name)!, trial),
      }),
      replanned(write, {
        standsAlone: true,
        plan: async (options, _planner, io) => {
          const { rows, reject } = await writtenRows(io, options);
          const stage = list.stages.get(io.name)!;
          await this.#standIns.planWrite(io, stage, rows);
          trial.onWrite?.(io, stage, rows, this.#standIns.expect(stage));
          return { '': rows, reject };
        },
      }),
      replanned(hashfile, {
        plan: (options, planner, io) =>
          hashfile.plan({ ...options, path: this.#standIns.expect(list.stages.get(io.name)!) }, planner, io),
      }),
      replanned(compare, {
        plan: async (options, planner, io) => {
          const given = ownEntry(trial.given, io.name);
          const schema =
            given &&
            io.input(options.after).schema.map((field) => ({ ...plainField(field), mask: undefined }));
          const earlier =
            given &&
            (await this.#planGiven(
              io.inner('given', () => 0),
              trial,
              io.name,
              () => schema!,
            ));
          return planCompare(options, planner, io, earlier?.['']);
        },
      }),
    ];
  }

  async #planGiven(
    io: Io,
    trial: Trial,
    link: string,
    schemaOf: (given: Given) => Schema | Promise<Schema>,
    settings?: Stage['options'],
  ): Promise<Outputs> {
    const [given, at] = [trial.given[link], trial.position(['given', link, 'rows'])];
    const folder = join(this.#folder, `given-${this.#givenIn.size}`);
    const path = join(folder, link);
    this.#givenIn.set(path, { link, at });
    try {
      return await planGiven(namingFrom(folder, io), given, await schemaOf(given), path, settings);
    } catch (thrown) {
      const error = amended(asRestageError(thrown), (own) => ({ at: own.at ?? at }));
      if (error.kind === 'job') this.mistake ??= error;
      throw error;
    }
  }

  /** A fault that is at no line is not the data's: the file, the table or the server is not there. */
  async #planRealRead(io: Io, { name, type, options }: Stage, { isReal }: Trial): Promise<Outputs> {
    try {
      return await type.plan(options, io, io);
    } catch (thrown) {
      const error = asRestageError(thrown);
      if (error.kind !== 'run' || isReal) throw error;
      const hint = `To do without it, give the case the rows of ${name}.`;
      throw amended(error, ({ at }) => (at?.line === undefined ? { isAbsent: true, hint } : {}));
    }
  }

  async #planRead(io: Io, stage: Stage, trial: Trial): Promise<Outputs> {
    const { name, options } = stage;
    const isGiven = (output: string): boolean => Object.hasOwn(trial.given, linkName([name, output]));
    const hasGiven = ['', ...Object.keys(options.recordTypes ?? {})].some(isGiven);
    const hasStandIn = trial.isReal ? this.#standIns.hasFile(stage) : this.#standIns.has(stage);
    if (!hasGiven && !hasStandIn) return this.#planRealRead(io, stage, trial);
    const { schemas = { '': undefined } } = await columnsOfRead(stage, io, 'settings');
    if (!hasGiven) return this.#standIns.planRead(io, stage, schemas['']);
    const [outputs, rejects] = [{} as Outputs, [] as Link[]];
    for (const [output, declared] of Object.entries(schemas)) {
      const schemaOf = (given: Given) => declared ?? this.#schemaOf(io, stage, given);
      const own = isGiven(output)
        ? await this.#planGiven(io, trial, linkName([name, output]), schemaOf, options)
        : withoutRows(emptyLink(declared!));
      outputs[output] = repartition(io, own[''], options.partitioning);
      rejects.push(own.reject);
    }
    return { ...outputs, reject: unionAll(io, rejects) };
  }

  /** For a read with no schema. One that has types of its own is asked for them, or else the job that writes it. */
  async #schemaOf(io: Io, stage: Stage, given: Given): Promise<Schema> {
    const texts = textSchemaGiven(given, stage);
    if (texts) return texts;
    if (given.schema) return schemaGiven(given, true);
    const { schemas } = await (await this.#project()).columnsOf({ stage, place: placeOf(stage) }, io);
    if (schemas) return schemas[''].map((field) => ({ ...field, mask: undefined }));
    this.warnings.add(
      `the types of ${stage.name} are not known, so its columns are taken as text. Give its rows a schema`,
    );
    return schemaGiven(given, true);
  }
}
