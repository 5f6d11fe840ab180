// One job or sequence file, for the programs that list, describe and operate jobs. Its heavy parts are loaded on demand.
import type { RestageError } from '../../config/diagnostics.ts';
import {
  bindParameters,
  type Declaration,
  mergeDeclarations,
  type Parameters,
  type ParameterValue,
  UndeclaredParameter,
} from '../../config/parameters.ts';
import type { Project } from '../../config/project.ts';
import { withScheduleValues } from '../../config/schedule-parameters.ts';
import { Secrets } from '../../config/secrets.ts';
import { clockFor, type Moment } from '../jobs/cron.ts';
import { type Definition, loadDefinition } from '../jobs/definition.ts';
import type { RunOptions } from '../nights/run-options.ts';
import { ParameterUses } from './parameter-uses.ts';
import type { Outline } from './views/types.ts';

export class JobFile {
  readonly path: string;
  readonly project: Project;
  readonly summary: { kind: Definition['kind']; description?: string; cron?: string };
  /** Its own, and its project's. */
  readonly parameters: Map<string, Declaration>;
  readonly #definition: Definition;

  /** It throws where the file has a mistake that shows without any parameters. A draft, which is only for its outline, may have `missing`. */
  constructor(path: string, env?: string, isDraft = false) {
    this.#definition = loadDefinition(path, undefined, { env, isDraft });
    const { file, project, kind, settings, parameters } = this.#definition;
    this.path = file!;
    this.project = project;
    this.summary = { kind, description: settings.description, cron: settings.schedule?.cron };
    this.parameters = mergeDeclarations(parameters);
  }

  parameterUses(): ParameterUses {
    return new ParameterUses(this.#definition);
  }

  /** Gives a function that puts the values of schedule expressions into text, as a run for that moment would. */
  scheduleValuesFor(moment: Moment): (text: string) => string {
    const clock = clockFor(this.#definition, moment);
    return (text) => withScheduleValues(text, clock);
  }

  /** The project's defaults of some parameters, with any others that they name put in. */
  projectDefaults(names: string[], given: Parameters): Map<string, ParameterValue> {
    const { project, parameters, clock } = this.#definition;
    const declared = mergeDeclarations([...project.parameters, ...project.overrides]);
    const wanted = names.flatMap((name) => declared.get(name) ?? []).filter(({ value }) => value !== null);
    if (wanted.length === 0) return new Map();
    // Under a name of its own, each is out of the environment's reach.
    const aliases = wanted.map((own) => ({ ...own, name: `=${own.name}` }));
    const all = [...parameters, ...wanted, ...aliases].map((own) => ({ ...own, shared: true }));
    const bound = bindParameters(all, given, clock);
    return new Map(wanted.map(({ name }) => [name, bound.get(`=${name}`) as ParameterValue]));
  }

  /** The error for a parameter that is given and that nothing declares. Any other mistake is left to the run. */
  async undeclaredParameter(options: RunOptions): Promise<UndeclaredParameter | undefined> {
    const { definitionAt, prepare } = await import('../nights/prepare.ts');
    try {
      return void prepare(definitionAt(this.path, options), options, new Secrets());
    } catch (error) {
      return error instanceof UndeclaredParameter ? error : undefined;
    }
  }

  async outline(): Promise<Outline> {
    return (await import('./views/outline.ts')).outlineOf(this.#definition);
  }

  async stages(
    values: Record<string, ParameterValue> = {},
  ): Promise<{ name: string; type: string; inputs: string[] }[]> {
    if (this.summary.kind === 'sequence') return [];
    return (await import('./views/outline.ts')).stagesWithInputs(this.#definition, values);
  }

  async reset(invocation?: string): Promise<void> {
    return (await import('../nights/recovery.ts')).reset(this.#definition, invocation);
  }

  /** Checks it, and records that in the history. Resolves to what the check found wrong. */
  async validate(options: RunOptions): Promise<RestageError | undefined> {
    const [{ validate }, { check }] = [await import('../nights/recovery.ts'), await import('./run.ts')];
    return validate(this.#definition, options.invocation, () => check(this.path, options));
  }
}
