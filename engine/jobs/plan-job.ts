// Checks a job and plans it: each stage after those that it reads. All the mistakes are reported together.
import { isAbsolute } from 'node:path';
import { resolveConnection } from '../../config/connections.ts';
import { asRestageError, jobError, RestageError, suggest, together } from '../../config/diagnostics.ts';
import type { Path } from '../../config/document.ts';
import { limits } from '../../config/limits.ts';
import { nodesIn } from '../../config/nodes.ts';
import type { Parameters } from '../../config/parameters.ts';
import { realPathOf } from '../../partitions/disk/commit.ts';
import type { JobContext } from '../contract/job.ts';
import { noProvenance, type Provenance } from '../contract/provenance.ts';
import type { Io } from '../io/io.ts';
import { openDomain } from '../io/state/domain-guard.ts';
import { planKeptRejects } from '../io/state/kept-rejects.ts';
import { watchRejects } from '../io/state/rejected-changes.ts';
import { emptyLink, isEmptyLink, type Link, type Outputs } from '../logical/link.ts';
import { repartition } from '../logical/partitioning.ts';
import { JobPlan } from '../runtime/job-plan.ts';
import type { StageDefinition } from '../stages/stage.ts';
import type { Definition } from './definition.ts';
import { addChecks, checkedLinks, linkChecksOf } from './link-checks.ts';
import { inheritedProvenance, outputProvenance } from './provenance.ts';
import { stageIo } from './stage-io.ts';
import { type End, linkName, type Stage, StageList } from './stage-list.ts';

/** One stage's reading of another's output. `link` is how it spells that. */
interface Use {
  reader: Stage;
  link: string;
  end: End;
}

function pathTo(value: unknown, wanted: string): Path | undefined {
  if (typeof value !== 'object' || value === null) return value === wanted ? [] : undefined;
  for (const [key, item] of Object.entries(value)) {
    const rest = pathTo(item, wanted);
    if (rest) return [Array.isArray(value) ? Number(key) : key, ...rest];
  }
  return undefined;
}

const placeOf = (stage: Stage, link: string) => stage.position(pathTo(stage.options, link) ?? []);

class JobChecker {
  /** For each stage that has been planned. */
  readonly ios = new Map<string, Io>();
  readonly #plan: JobPlan;
  readonly #list: StageList;
  /** By the stage that reads, and by the stage that is read. */
  readonly #inputs = new Map<string, Use[]>();
  readonly #uses = new Map<string, Use[]>();
  /** Undefined for a stage that has a mistake, or reads one that has. */
  readonly #outputs = new Map<string, Outputs | undefined>();
  readonly #planning = new Set<string>();
  /** The longest chain of stages that ends in each. */
  readonly #chains = new Map<string, number>();
  /** The links that the job's checks name, and the stages of those. */
  readonly #checked: Set<string>;
  readonly #counted = new Set<string>();
  /** The stages that a check cannot plan, because their columns are not known yet. */
  readonly #unchecked = new Set<string>();
  readonly #keepsRejects: boolean;

  constructor(plan: JobPlan, list: StageList, checked: Set<string>) {
    const { night, warningsMax } = plan.context;
    const hasControl = [...list.stages.values()].some(({ options }) => options.control ?? options.rules);
    this.#checked = checked;
    this.#keepsRejects = night !== undefined && (checked.size > 0 || hasControl || Boolean(warningsMax));
    this.#plan = plan;
    this.#list = list;
    for (const name of list.stages.keys()) this.#uses.set(name, []);
    for (const stage of list.stages.values()) this.#connect(stage);
  }

  async planAll(): Promise<void> {
    const { stages } = this.#list;
    const { isFetchingOnly, look } = this.#plan.context;
    const isWanted = ({ name, type, options }: Stage): boolean | undefined =>
      look ? name === look.stage : !isFetchingOnly || type.fetches?.(options);
    for (const stage of stages.values()) if (isWanted(stage)) await this.#planned(stage);
    for (const { name, type, position } of stages.values()) {
      const hasOutput = Object.keys(this.#outputs.get(name) ?? {}).some((output) => output !== 'reject');
      if (hasOutput && !type.standsAlone && !this.#counted.has(name) && this.#uses.get(name)!.length === 0)
        this.#plan.warn(`nothing reads ${name}, so it does not run`, position([]));
    }
    const owners = new Map<string, string>();
    for (const { path, stage, isShared } of this.#plan.targets) {
      if (isShared) continue;
      const real = isAbsolute(path) ? realPathOf(path) : path;
      const other = owners.get(real);
      const hint = 'Bring their rows together first, with a funnel.';
      if (other) this.#fail(stages.get(stage.name)!, jobError(`${other} writes this file too`, { hint }));
      owners.set(real, stage.name);
    }
  }

  isUnchecked(link: string): boolean {
    return this.#unchecked.has(link.split('.')[0]);
  }

  #fail({ name, level, position }: Stage, thrown: unknown): undefined {
    this.#list.fail(name, level, position([]), thrown);
    this.#outputs.set(name, undefined);
  }

  #connect(reader: Stage): void {
    const uses: Use[] = [];
    this.#inputs.set(reader.name, uses);
    try {
      for (const link of reader.inputs) {
        const end = reader.type.isProbe
          ? this.#list.endOfPath(link)
          : this.#list.endOf(reader.level, link, placeOf(reader, link));
        if (!end) this.#outputs.set(reader.name, undefined);
        else for (const list of [uses, this.#uses.get(end[0])!]) list.push({ reader, link, end });
      }
    } catch (error) {
      this.#fail(reader, error);
    }
  }

  #readerCount(name: string, output: string): number {
    return this.#uses.get(name)!.filter(({ end }) => end[1] === output).length;
  }

  /** The stages that rows reach from an output, without being rejected on their way. */
  #reachedFrom(name: string, isTaken: (output: string) => boolean): Set<string> {
    const readersOf = (stage: string, takes: typeof isTaken): string[] =>
      this.#uses.get(stage)!.flatMap(({ end, reader }) => (takes(end[1]) ? reader.name : []));
    const reached = new Set(readersOf(name, isTaken));
    for (const stage of reached)
      for (const next of readersOf(stage, (output) => output !== 'reject')) reached.add(next);
    return reached;
  }

  /** Whether the rows that a stage rejects come back among its others, so that they are not lost. */
  #rejoins(name: string): boolean {
    const others = this.#reachedFrom(name, (output) => output !== 'reject');
    return [...this.#reachedFrom(name, (output) => output === 'reject')].some((stage) => others.has(stage));
  }

  #addsColumns(name: string): boolean {
    const later = [...this.#reachedFrom(name, () => true)].map((own) => this.#list.stages.get(own)!);
    return [...this.#list.leadingTo(name), ...later].some(
      ({ options, partOf }) => !partOf && options.drift === 'add',
    );
  }

  #mayBeAbsent(name: string, seen: string[] = []): boolean {
    if (seen.length > limits.stageChainMax) return false;
    const uses = this.#uses
      .get(name)!
      .filter(({ end, reader }) => end[1] !== 'reject' && !reader.type.isProbe);
    const tolerates = ({ reader, link }: Use): boolean =>
      reader.type.optionalInputs?.(reader.options).includes(link) ??
      (reader.inputs.length === 1 && this.#mayBeAbsent(reader.name, [...seen, name]));
    return uses.length > 0 && !seen.includes(name) && uses.every(tolerates);
  }

  async #resolve({ reader, link, end: [name, output] }: Use): Promise<Link | undefined> {
    if (this.#planning.has(name)) {
      const planning = [...this.#planning];
      const circle = [...planning.slice(planning.indexOf(name)), name];
      throw jobError(`the stages read each other in a circle: ${circle.join(' reads ')}`, {
        at: placeOf(reader, link),
      });
    }
    const source = this.#list.stages.get(name)!;
    const outputs = await this.#planned(source);
    if (!outputs || Object.hasOwn(outputs, output)) return outputs?.[output];
    const known = [...Object.keys(outputs), ...(source.type.moreOutputs?.(source.options) ?? [])];
    const wanted = linkName([name, output]);
    throw jobError(`there is no link ${wanted}`, {
      at: placeOf(reader, link),
      hint: suggest(wanted, new Set(known.map((other) => linkName([name, other])))),
    });
  }

  async #planned(stage: Stage): Promise<Outputs | undefined> {
    if (this.#outputs.has(stage.name)) return this.#outputs.get(stage.name);
    this.#planning.add(stage.name);
    try {
      // This also gives a long chain of stages a fresh stack.
      await Promise.resolve();
      const inputs = new Map<string, Link | undefined>();
      for (const use of this.#inputs.get(stage.name)!) inputs.set(use.link, await this.#resolve(use));
      let outputs: Outputs | undefined;
      if ([...inputs.values()].every(Boolean)) {
        this.#extendChain(stage.name);
        outputs = await this.#planStage(stage, inputs as Map<string, Link>);
      }
      this.#outputs.set(stage.name, outputs);
      return outputs;
    } catch (error) {
      return this.#fail(stage, error);
    } finally {
      this.#planning.delete(stage.name);
    }
  }

  #extendChain(name: string): void {
    const above = this.#inputs
      .get(name)!
      .reduce((most, { end }) => Math.max(most, this.#chains.get(end[0])!), 0);
    if (above >= limits.stageChainMax)
      throw jobError(`rows may pass through at most ${limits.stageChainMax} stages`, {
        hint: 'Split the job at a dataset.',
      });
    this.#chains.set(name, above + 1);
  }

  async #planStage(stage: Stage, inputs: Map<string, Link>): Promise<Outputs> {
    const { name, type, options, level, position } = stage;
    const plan = this.#plan;
    const given = [...inputs.values()];
    const blank = given.find((link) => link.blank)?.blank;
    const isUnchecked = given.some((link) => link.blank?.isUnchecked);
    if (blank && (isUnchecked || !type.takesBlanks)) {
      if (blank.refusal && !type.takesBlanks) throw blank.refusal;
      this.#unchecked.add(name);
      return Object.fromEntries(
        this.#uses.get(name)!.map(({ end }) => [end[1], emptyLink([], { isUnchecked })]),
      );
    }
    const { configuration } = plan.context;
    const preferred = configuration.nodes.some(({ pools }) => pools.includes(type.preferredPool!))
      ? type.preferredPool
      : undefined;
    const info = {
      name,
      at: position([]),
      nodes: nodesIn(configuration, options.pool ?? preferred),
      isIdempotent: type.isIdempotent,
      maxRejects: options.maxRejects as number | undefined,
    };
    plan.stages.set(name, info);
    const main = type.mainInputs?.(options).map((link) => inputs.get(link)!);
    const provenance = inheritedProvenance(given, main ?? given);
    const incoming = { ...provenance };
    for (const aspect of type.forgets ?? []) provenance[aspect] = [];
    if (type.forgets?.includes('changes')) provenance.isDiff = false;
    const isChecked = (output: string): boolean => this.#checked.has(linkName([name, output]));
    const io = stageIo(plan, level, info, {
      input: (link) => inputs.get(link)!,
      provenance,
      readersOf: (output) =>
        this.#readerCount(name, output) || Number(output !== 'reject' && isChecked(output)),
      mayBeAbsent: () => this.#mayBeAbsent(name),
      addsColumns: () => this.#addsColumns(name),
      position,
    });
    this.ios.set(name, io);
    if (!type.ignoresPartitioning)
      inputs.forEach((link, spelling) => inputs.set(spelling, repartition(io, link, options.partitioning)));
    const known = plan.logical.nodes.length;
    const outputs = await type.plan(options, io, io);
    const requests = plan.logical.nodes
      .slice(known)
      .flatMap((node) => (node.kind === 'assignKeys' ? node.requests : []));
    io.each(requests, ({ domain }) => openDomain(io, domain));
    if (type.type === 'write')
      plan.writes.set(name, { takesRejects: this.#inputs.get(name)![0].end[1] === 'reject' });
    const isRejectRead = this.#readerCount(name, 'reject') > 0;
    const isRejoining = isRejectRead && this.#rejoins(name);
    if ((isRejectRead || type.alwaysRejects) && !isRejoining)
      this.#watchRejects(io, outputs, given.length > 0 ? incoming : provenance);
    const provenanceOf = (output: string, link: Link): Provenance => {
      if (output === 'reject') return isRejoining ? incoming : noProvenance();
      const isOwn = link.provenance && !given.some((input) => input.provenance === link.provenance);
      return outputProvenance(isOwn ? link.provenance! : provenance, options, link.schema);
    };
    const links = Object.entries(outputs).map(([output, own]): [string, Link] => {
      const link = { ...own, provenance: provenanceOf(output, own) };
      if (output !== 'reject' || isRejectRead || isChecked(output))
        plan.links.set(linkName([name, output]), link);
      if (isChecked(output)) {
        this.#counted.add(name);
        io.drain(link);
      }
      return [output, link];
    });
    return Object.fromEntries(links);
  }

  #watchRejects(io: Io, { reject, ...rows }: Outputs, { changes }: Provenance): void {
    if (!reject || isEmptyLink(reject)) return;
    const inner = io.inner('rejects');
    // A read's reject link has whole records, but what it salvages of them has their keys.
    const losses = Object.values(rows).flatMap((link) => link.losses);
    const isRead = this.#inputs.get(io.name)!.length === 0 && losses.length > 0;
    watchRejects(inner, isRead ? losses.map(({ link }) => link) : [reject], changes);
    if (this.#keepsRejects) this.#plan.rejectFiles.set(io.name, planKeptRejects(inner, reject));
  }
}

/** The errors that are certain. Those that an unknown value may have caused become warnings. */
function certainErrors(list: StageList, plan: JobPlan): RestageError[] {
  return list.errors.flatMap(({ kind, diagnostics }) => {
    for (const { stage, at } of diagnostics.filter((own) => list.isUnsure(own)))
      plan.warn(
        `${stage?.name ?? 'this'} needs a value that is unknown until the run; so it was not checked, nor what reads it`,
        stage?.at ?? at,
      );
    const certain = diagnostics.filter((own) => !list.isUnsure(own));
    return certain.length > 0 ? new RestageError(kind, certain) : [];
  });
}

/** The plan must be closed when it has served. */
export async function planJob(
  definition: Definition,
  parameters: Parameters,
  context: JobContext,
  types: readonly StageDefinition[],
): Promise<JobPlan> {
  const list = new StageList(definition, parameters, types);
  if (
    !context.isDryRun &&
    !context.isFetchingOnly &&
    [...list.stages.values()].some(({ type, options }) => type.fetches?.(options))
  ) {
    await planJob(definition, parameters, { ...context, isDryRun: true, night: undefined }, types).then(
      (trial) => trial.close(),
      (error: unknown) => (asRestageError(error).kind === 'run' ? undefined : Promise.reject(error)),
    );
  }
  const plan = new JobPlan(context, (name) => ({
    ...resolveConnection(name, definition.connections, parameters, context.addSecret),
    clock: context.clock,
  }));
  const collecting = (work: () => void): void => {
    try {
      work();
    } catch (error) {
      list.errors.push(asRestageError(error));
    }
  };
  let checks = {};
  if (!context.look) collecting(() => (checks = linkChecksOf({ definition, parameters })));
  const checker = new JobChecker(plan, list, checkedLinks(checks));
  await checker.planAll();
  for (const file of list.files.keys()) plan.paths.add(file);
  if (list.errors.length === 0 && !context.isFetchingOnly)
    collecting(() => addChecks(plan, checks, definition, checker));
  if (list.errors.length === 0 && !context.isOnlyLogical) collecting(() => plan.optimize());
  const errors = definition.onUnknown ? certainErrors(list, plan) : list.errors;
  if (errors.length === 0) return plan;
  await plan.close();
  throw together(errors.sort((a, b) => (a.diagnostics[0].at?.line ?? 0) - (b.diagnostics[0].at?.line ?? 0)));
}
