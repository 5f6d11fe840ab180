// Checks a job and plans it: each stage after those that it reads. All the mistakes are reported together.
import {
  amended,
  asRestageError,
  jobError,
  type RestageError,
  suggest,
  together,
} from '../../config/diagnostics.ts';
import type { Path } from '../../config/document.ts';
import { nodesIn } from '../../config/nodes.ts';
import { parseOptions } from '../../config/options.ts';
import { type Parameters, substitute } from '../../config/parameters.ts';
import { realPathOf } from '../../partitions/disk/commit.ts';
import { emptyLink, type Link } from '../contract/link.ts';
import type { JobContext } from '../contract/planner.ts';
import { type CommonOptions, commonOptions, type Outputs, type StageDefinition } from '../contract/stage.ts';
import { repartition } from '../flow/repartition.ts';
import type { Definition } from './definition.ts';
import { JobPlan } from './job-plan.ts';
import { stagePlanner } from './stage-planner.ts';

interface Stage {
  name: string;
  type: StageDefinition;
  options: Record<string, unknown> & CommonOptions;
  inputs: string[];
}

function splitLink(link: string): [stage: string, output: string] {
  const [stage, ...output] = link.split('.');
  return [stage, output.join('.')];
}

function pathTo(value: unknown, wanted: string): Path | undefined {
  if (typeof value !== 'object' || value === null) return value === wanted ? [] : undefined;
  for (const [key, item] of Object.entries(value)) {
    const rest = pathTo(item, wanted);
    if (rest) return [Array.isArray(value) ? Number(key) : key, ...rest];
  }
  return undefined;
}

class JobChecker {
  readonly errors: RestageError[] = [];
  readonly #plan: JobPlan;
  readonly #definition: Definition;
  readonly #parameters: Parameters;
  readonly #stages = new Map<string, Stage>();
  /** Undefined for a stage that has a mistake, or reads one that has. */
  readonly #outputs = new Map<string, Outputs | undefined>();
  readonly #planning: string[] = [];

  constructor(
    plan: JobPlan,
    definition: Definition,
    parameters: Parameters,
    types: readonly StageDefinition[],
  ) {
    this.#plan = plan;
    this.#definition = definition;
    this.#parameters = parameters;
    for (const [name, settings] of Object.entries(definition.members)) {
      try {
        this.#stages.set(name, this.#parse(name, settings, types));
      } catch (error) {
        this.#fail(name, error);
      }
    }
  }

  async planAll(): Promise<void> {
    for (const stage of this.#stages.values()) await this.#planned(stage);
    for (const [name, outputs] of this.#outputs) {
      const names = Object.keys(outputs ?? {}).filter((output) => output !== 'reject');
      const isRead = names.some((output) => this.#readers(name, output).length > 0);
      if (names.length > 0 && !isRead && this.#readers(name, 'reject').length === 0)
        this.#plan.warn(`nothing reads ${name}, so it does not run`, this.#position(name));
    }
    const owners = new Map<string, string>();
    for (const { path, stage } of this.#plan.targets.filter((target) => !target.path.startsWith('/dev/'))) {
      const other = owners.get(realPathOf(path));
      if (other)
        this.#fail(
          stage.name,
          jobError(`${other} writes this file too`, {
            hint: 'Bring their rows together first, with a funnel.',
          }),
        );
      owners.set(realPathOf(path), stage.name);
    }
  }

  #position(stage: string, setting: Path = [], offset?: number) {
    return this.#definition.document.position(['stages', stage, ...setting], offset);
  }

  #fail(name: string, thrown: unknown): undefined {
    const at = this.#position(name);
    const isHere = (file?: string): boolean => file === undefined || file === this.#definition.file;
    this.errors.push(
      amended(asRestageError(thrown), (own) => ({
        at: own.at ?? at,
        stage: { name, at: isHere(own.at?.file) ? undefined : at },
      })),
    );
    this.#outputs.set(name, undefined);
  }

  #parse(name: string, settings: unknown, types: readonly StageDefinition[]): Stage {
    const position = (path: Path) => this.#position(name, path);
    if (name.includes('.'))
      throw jobError("a stage's name cannot have a dot, which comes before an output's");
    const { type: given, ...rest } = (typeof settings === 'object' && settings ? settings : {}) as Record<
      string,
      unknown
    >;
    const typeName = substitute(given, this.#parameters, () => position(['type']));
    const type = types.find((known) => known.type === typeName);
    if (!type) {
      const hint = suggest(
        String(typeName ?? '?'),
        types.map((known) => known.type),
      );
      throw jobError(typeName ? `there is no type of stage ${String(typeName)}` : 'a stage needs a type', {
        at: position(['type']),
        hint,
      });
    }
    const values = this.#definition.isLiteral
      ? rest
      : substitute(rest, this.#parameters, position, type.expressions);
    const options = parseOptions(type.options.extend(commonOptions.shape), values, position);
    return { name, type, options, inputs: type.inputs(options).filter((link) => link !== undefined) };
  }

  #readers(name: string, output: string): Stage[] {
    const link = output === '' ? name : `${name}.${output}`;
    return [...this.#stages.values()].flatMap((stage) =>
      stage.inputs.filter((input) => input === link).map(() => stage),
    );
  }

  #mayBeAbsent(name: string, seen: string[] = []): boolean {
    const uses = [...this.#stages.values()].flatMap((stage) =>
      stage.inputs
        .filter((link) => splitLink(link)[0] === name && splitLink(link)[1] !== 'reject')
        .map((link) => ({ stage, link })),
    );
    const tolerates = ({ stage, link }: { stage: Stage; link: string }): boolean =>
      stage.type.optionalInputs?.(stage.options).includes(link) ??
      (stage.inputs.length === 1 && this.#mayBeAbsent(stage.name, [...seen, name]));
    return uses.length > 0 && !seen.includes(name) && uses.every(tolerates);
  }

  async #resolve(stage: Stage, link: string): Promise<Link | undefined> {
    const [name, output] = splitLink(link);
    const at = this.#position(stage.name, pathTo(stage.options, link));
    if (!Object.hasOwn(this.#definition.members, name)) {
      throw jobError(`there is no stage ${name}`, {
        at,
        hint: suggest(name, Object.keys(this.#definition.members)),
      });
    }
    if (this.#planning.includes(name)) {
      throw jobError(
        `the stages read each other in a circle: ${[...this.#planning.slice(this.#planning.indexOf(name)), name].join(' reads ')}`,
        { at },
      );
    }
    const outputs = this.#stages.has(name) ? await this.#planned(this.#stages.get(name)!) : undefined;
    if (!outputs || Object.hasOwn(outputs, output)) return outputs?.[output];
    const links = Object.keys(outputs).map((known) => (known === '' ? name : `${name}.${known}`));
    throw jobError(`there is no link ${link}`, { at, hint: suggest(link, links) });
  }

  async #planned(stage: Stage): Promise<Outputs | undefined> {
    if (this.#outputs.has(stage.name)) return this.#outputs.get(stage.name);
    this.#planning.push(stage.name);
    try {
      const inputs = new Map<string, Link | undefined>();
      for (const link of stage.inputs) inputs.set(link, await this.#resolve(stage, link));
      const isSound = [...inputs.values()].every(Boolean);
      this.#outputs.set(
        stage.name,
        isSound ? await this.#planStage(stage, inputs as Map<string, Link>) : undefined,
      );
      return this.#outputs.get(stage.name);
    } catch (error) {
      return this.#fail(stage.name, error);
    } finally {
      this.#planning.pop();
    }
  }

  async #planStage({ name, type, options }: Stage, inputs: Map<string, Link>): Promise<Outputs> {
    const plan = this.#plan;
    const blank = [...inputs.values()].find((link) => link.blank)?.blank;
    if (blank && !type.takesBlanks) {
      if (blank.refusal) throw blank.refusal;
      const outputs = [...this.#stages.values()]
        .flatMap((stage) => stage.inputs.map(splitLink))
        .filter(([from]) => from === name);
      return Object.fromEntries(outputs.map(([, output]) => [output, emptyLink([], {})]));
    }
    const { configuration } = plan.context;
    const preferred = configuration.nodes.some(({ pools }) => pools.includes(type.preferredPool!))
      ? type.preferredPool
      : undefined;
    const info = { name, at: this.#position(name), nodes: nodesIn(configuration, options.pool ?? preferred) };
    plan.stages.set(name, info);
    const planner = stagePlanner(plan, this.#definition, this.#parameters, info, {
      input: (link) => inputs.get(link)!,
      readersOf: (output) => this.#readers(name, output).length,
      mayBeAbsent: () => this.#mayBeAbsent(name),
      position: (setting, offset) => this.#position(name, setting, offset),
    });
    if (!type.partitionsItself)
      inputs.forEach((link, linkName) =>
        inputs.set(linkName, repartition(planner, link, options.partitioning)),
      );
    const outputs = await type.plan(options, planner);
    for (const [output, link] of Object.entries(outputs)) {
      if (output !== 'reject' || this.#readers(name, output).length > 0)
        plan.links.set(output === '' ? name : `${name}.${output}`, link);
    }
    return outputs;
  }
}

/** The plan must be closed when it has served. */
export async function planJob(
  definition: Definition,
  parameters: Parameters,
  context: JobContext,
  types: readonly StageDefinition[],
): Promise<JobPlan> {
  const plan = new JobPlan(context);
  const checker = new JobChecker(plan, definition, parameters, types);
  await checker.planAll();
  if (checker.errors.length === 0) return plan;
  await plan.close();
  throw together(
    checker.errors.sort((a, b) => (a.diagnostics[0].at?.line ?? 0) - (b.diagnostics[0].at?.line ?? 0)),
  );
}
