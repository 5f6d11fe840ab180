// The stages of a job, with its containers written out. A stage in a container is named CONTAINER/STAGE.
import {
  amended,
  asRestageError,
  type Diagnostic,
  jobError,
  type Position,
  type RestageError,
  suggest,
} from '../../config/diagnostics.ts';
import { type Path, settingsIn } from '../../config/document.ts';
import { limits } from '../../config/limits.ts';
import { orUndefined } from '../../config/or-undefined.ts';
import type { Parameters } from '../../config/parameters.ts';
import { isUnknown, quotesUnknown } from '../../config/unknown.ts';
import { stages } from '../stages/index.ts';
import { commonOptions, type CommonOptions, type StageDefinition } from '../stages/stage.ts';
import { applyParameters, parseSettings } from './bound.ts';
import { CONTAINER, openContainer, type StageLevel } from './container.ts';
import type { Definition } from './definition.ts';

export interface Stage {
  name: string;
  level: StageLevel;
  type: StageDefinition;
  options: Record<string, unknown> & CommonOptions;
  /** As it spells them. */
  inputs: string[];
  /** The stage that it reads or writes for. */
  partOf?: string;
  position(setting: Path, offset?: number): Position | undefined;
}

/** An output of a stage. '' is its main one. */
export type End = [stage: string, output: string];

export const linkName = ([stage, output]: End): string => (output === '' ? stage : `${stage}.${output}`);

export const STAGE_TYPES = stages as readonly unknown[] as readonly StageDefinition[];

export class StageList {
  readonly errors: RestageError[] = [];
  /** Without those that have mistakes. */
  readonly stages = new Map<string, Stage>();
  /** The shared containers that it uses, by path. */
  readonly files: StageLevel['files'] = new Map();
  readonly containers = new Map<string, StageLevel>();
  readonly #root: StageLevel;
  readonly #types: readonly StageDefinition[];
  readonly #standIn?: StageDefinition;
  readonly #schemas = new Map<StageDefinition, StageDefinition['options']>();
  /** The places of the settings that hold an unknown value. */
  readonly #unsure = new Set<string>();
  #hasUnknowns = false;
  #count = 0;

  /** `standIn` takes the place of any type that is not among `types`. */
  constructor(
    definition: Definition,
    parameters: Parameters,
    types = STAGE_TYPES,
    standIn?: StageDefinition,
  ) {
    this.#types = types;
    this.#standIn = standIn;
    this.#root = {
      definition,
      parameters,
      members: definition.members,
      path: [],
      prefix: '',
      inputs: {},
      outputs: {},
      files: this.files,
    };
    this.#add(this.#root);
  }

  fail(name: string, level: StageLevel, at: Position | undefined, thrown: unknown): void {
    const isHere = (file?: string): boolean =>
      !level.outer && (file === undefined || file === level.definition.file);
    const place = level.outer ? level.at : at;
    this.errors.push(
      amended(asRestageError(thrown), (own) => ({
        at: own.at ?? at,
        stage: { name, at: isHere(own.at?.file) ? undefined : place },
      })),
    );
  }

  /** Whether a value that is unknown until the run may be the cause. */
  isUnsure({ message, at }: Diagnostic): boolean {
    return (
      (this.#hasUnknowns && quotesUnknown(`${message} ${at?.file}`)) || this.#unsure.has(JSON.stringify(at))
    );
  }

  /** What a link of a level means. Undefined where it leads into a container that has a mistake. */
  endOf(level: StageLevel, link: string, at: Position | undefined): End | undefined {
    const position = (owner: StageLevel, path: Path) => owner.definition.document.position(path);
    let [here, text] = [level, link];
    for (let hops = 0; hops <= limits.stagesMax; hops++) {
      if (Object.hasOwn(here.inputs, text)) {
        at = position(here.outer!, [...here.usePath!, 'inputs', text]);
        [here, text] = [here.outer!, here.inputs[text]];
        continue;
      }
      const [name, ...rest] = text.split('.');
      if (!Object.hasOwn(here.members, name) && !this.stages.get(here.prefix + name)?.partOf)
        throw jobError(`there is no stage ${name}`, {
          at,
          hint: suggest(name, [...Object.keys(here.members), ...Object.keys(here.inputs)]),
        });
      const inner = this.containers.get(here.prefix + name);
      if (!inner)
        return this.stages.has(here.prefix + name) ? [here.prefix + name, rest.join('.')] : undefined;
      const outputs = Object.keys(inner.outputs);
      const output = rest.length === 0 && outputs.length === 1 ? outputs[0] : rest.join('.');
      if (!outputs.includes(output))
        throw jobError(`there is no link ${text}`, {
          at,
          hint: suggest(
            text,
            outputs.map((known) => `${name}.${known}`),
          ),
        });
      at = position(inner, [...inner.path, 'outputs', output]);
      [here, text] = [inner, inner.outputs[output]];
    }
    throw jobError('containers hand this link to each other in a circle', { at });
  }

  /** What a link means that is spelt as reports spell it: one in a container as CONTAINER/LINK. */
  endOfPath(link: string): End | undefined {
    const [stage, ...output] = link.split('.');
    if (this.stages.get(stage)?.partOf) return [stage, output.join('.')];
    const [, container, own] = /^(?:(.*)\/)?(.*)$/s.exec(link)!;
    const level = container === undefined ? this.#root : this.containers.get(container);
    if (level) return this.endOf(level, own, undefined);
    throw jobError(`there is no container ${container}`, {
      hint: suggest(container, this.containers.keys()),
    });
  }

  /** The node pools that its stages name. */
  get pools(): string[] {
    return [...new Set([...this.stages.values()].flatMap(({ options }) => options.pool ?? []))];
  }

  /** The outputs that a stage reads. It throws at a link that leads nowhere. */
  endsReadBy({ level, inputs }: Stage): End[] {
    return inputs.map((link) => this.endOf(level, link, undefined)).filter((end) => end !== undefined);
  }

  /** A stage and all that its rows come from, each after those that it reads. */
  leadingTo(name: string): Stage[] {
    const [seen, found] = [new Set<string>(), [] as Stage[]];
    const visit = (stage?: Stage): void => {
      if (!stage || seen.size === seen.add(stage.name).size) return;
      for (const [from] of orUndefined(() => this.endsReadBy(stage)) ?? []) visit(this.stages.get(from));
      found.push(stage);
    };
    visit(this.stages.get(name));
    return found;
  }

  #add(level: StageLevel): void {
    this.#hasUnknowns ||= [...level.parameters.values()].some(isUnknown);
    for (const [own, settings] of Object.entries(level.members)) {
      const [name, path] = [level.prefix + own, [...level.path, 'stages', own]];
      const position: Stage['position'] = (setting, offset) =>
        level.definition.document.position([...path, ...setting], offset);
      if (++this.#count > limits.stagesMax)
        throw jobError(`with its containers written out, a job may have at most ${limits.stagesMax} stages`, {
          at: position([]),
        });
      let inner: StageLevel | undefined;
      try {
        if (/[./]/.test(own))
          throw jobError(
            "a stage's name cannot have a dot or a slash, which come before an output's or an inner stage's",
          );
        const { type: given, ...rest } = settingsIn(settings);
        const type = applyParameters(level, [...path, 'type'], given);
        if (type === CONTAINER) inner = openContainer(level, own, rest);
        else this.#addStage(this.#parse({ name, level, position }, path, type, rest), own);
      } catch (error) {
        this.fail(name, level, position([]), error);
      }
      if (!inner) continue;
      this.containers.set(name, inner);
      this.#add(inner);
    }
  }

  #addStage(stage: Omit<Stage, 'inputs'>, spelling: string): void {
    const { own, parts = {} } = stage.type.parts?.(stage.options, spelling) ?? {};
    const completed = (type: StageDefinition, options: Stage['options']) => ({
      ...stage,
      type,
      options,
      inputs: type.inputs(options).filter((link) => link !== undefined),
    });
    this.stages.set(stage.name, completed(stage.type, { ...stage.options, ...own }));
    for (const [part, { type: typeName, ...settings }] of Object.entries(parts)) {
      const [name, type] = [`${stage.name}/${part}`, this.#types.find((known) => known.type === typeName)!];
      this.stages.set(name, { ...completed(type, type.options.parse(settings)), name, partOf: stage.name });
    }
  }

  #parse(
    stage: Pick<Stage, 'name' | 'level' | 'position'>,
    path: Path,
    typeName: unknown,
    settings: object,
  ): Omit<Stage, 'inputs'> {
    const { level, position } = stage;
    const type = this.#types.find((known) => known.type === typeName) ?? this.#standIn;
    if (!type) {
      const shown = typeof typeName === 'string' ? typeName : JSON.stringify(typeName ?? '?');
      throw jobError(typeName ? `there is no type of stage ${shown}` : 'a stage needs a type', {
        at: position(['type']),
        hint: suggest(shown, [...this.#types.map((known) => known.type), CONTAINER]),
      });
    }
    if (!this.#schemas.has(type)) this.#schemas.set(type, type.options.extend(commonOptions.shape));
    const options = parseSettings(this.#schemas.get(type)!, level, path, settings, {
      verbatim: type.expressions,
      onUnknown: (setting) => this.#unsure.add(JSON.stringify(position(setting) ?? null)),
    });
    return { ...stage, type, options };
  }
}
