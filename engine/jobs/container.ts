// A container is some stages with named inputs and outputs: in a file that jobs share, or in the job itself.
import { dirname, resolve } from 'node:path';
import * as z from 'zod';
import { jobError, type Position, showPath, suggest } from '../../config/diagnostics.ts';
import { type Document, type Path, readDocument, settingsIn } from '../../config/document.ts';
import { limits } from '../../config/limits.ts';
import { names, parseOptions, text } from '../../config/options.ts';
import {
  bindParameters,
  type Declaration,
  type Parameters,
  parameterValue,
  refuseUndeclared,
} from '../../config/parameters.ts';
import { declaredParameters, declaredRoutines } from '../../config/project.ts';
import { mayComeLater } from '../../config/unknown.ts';
import { applyParameters, passedOn } from './bound.ts';
import { type Definition, jobOptions } from './definition.ts';
import { refuseMissing } from './missing.ts';
import { withRejectWrites } from './reject-files.ts';

export const CONTAINER = 'container';

/** The job, or one use of a container. */
export interface StageLevel {
  /** Its file, folder and routines. */
  definition: Definition;
  parameters: Parameters;
  /** For a shared container: the parameters that it may name. */
  declarations?: Declaration[];
  members: Record<string, unknown>;
  /** Where it is in its file. */
  path: Path;
  /** What its stages' names start with. */
  prefix: string;
  /** The outer level's link for each input, and its own for each output. */
  inputs: Record<string, string>;
  outputs: Record<string, string>;
  /** The shared containers that the job has read, by path. */
  files: Map<string, Shared>;
  outer?: StageLevel;
  /** Where the outer level uses it. */
  usePath?: Path;
  at?: Position;
}

const links = () => z.record(z.string(), text());

export const containerOptions = z.strictObject({
  use: text().optional().describe('The file of a shared container. Required, unless there are `stages`.'),
  stages: z
    .record(z.string(), z.unknown())
    .optional()
    .describe('In place of `use`: the stages of a local container.'),
  inputs: links().default({}).describe('NAME: LINK. The stages inside read the link by that name.'),
  outputs: links()
    .optional()
    .describe('For a local container, NAME: LINK. Other stages read it as CONTAINER.NAME.'),
  params: z
    .record(z.string(), parameterValue())
    .default({})
    .describe("Values for the container's parameters, over the job's."),
});

export const sharedContainerOptions = jobOptions
  .pick({
    description: true,
    dialect: true,
    missing: true,
    params: true,
    routines: true,
    rejects: true,
    stages: true,
  })
  .extend({ inputs: names().default([]), outputs: links().default({}) });

type Shared = { document: Document; options: z.output<typeof sharedContainerOptions> };

function readShared(file: string, isDraft = false): Shared {
  const document = readDocument(file, 'container');
  if (!isDraft) refuseMissing(document, dirname(file));
  return { document, options: parseOptions(sharedContainerOptions, document.value, document.position) };
}

function openShared(
  outer: StageLevel,
  { use, inputs, params }: z.output<typeof containerOptions>,
  given: Parameters,
  prefix: string,
  position: (path: Path) => Position | undefined,
) {
  const { folder, project, clock, onUnknown, isDraft } = outer.definition;
  const file = resolve(folder, use!);
  for (let level: StageLevel | undefined = outer; level; level = level.outer) {
    if (level.definition.file === file)
      throw jobError(`the container ${showPath(file)} is inside itself`, { at: position(['use']) });
  }
  if (!outer.files.has(file)) outer.files.set(file, readShared(file, isDraft));
  const { document: written, options } = outer.files.get(file)!;
  const { document, members } = withRejectWrites(written, options, prefix);
  const unknown = Object.keys(inputs).find((name) => !options.inputs.includes(name));
  if (unknown)
    throw jobError(`the container has no input ${unknown}`, {
      at: position(['inputs', unknown]),
      hint: suggest(unknown, options.inputs),
    });
  const lacking = options.inputs.find((name) => !Object.hasOwn(inputs, name));
  if (lacking) throw jobError(`the container's input ${lacking} must be given`, { at: position(['inputs']) });

  const own = declaredParameters(document, options.params ?? {});
  const declarations = [...project.parameters, ...own, ...project.overrides];
  refuseUndeclared(
    Object.keys(params),
    declarations.map(({ name }) => name),
    position(['params']),
  );
  const unset = own.find(
    ({ name, value, secret }) =>
      value === null &&
      !(onUnknown && mayComeLater({ name, secret })) &&
      !name.startsWith('$') &&
      !Object.hasOwn(params, name) &&
      !outer.parameters.has(name),
  );
  if (unset)
    throw jobError(`the container's parameter ${unset.name} has no value`, {
      at: position([]),
      hint: `Give it: params: {${unset.name}: VALUE}`,
    });
  const { dialect } = options;
  const routines = [
    ...outer.definition.routines,
    ...declaredRoutines(document, options.routines ?? {}, dialect),
  ];
  return {
    definition: { ...outer.definition, file, folder: dirname(file), document, dialect, routines },
    parameters: bindParameters(declarations, given, clock, onUnknown?.({ ...outer.definition, document })),
    declarations,
    members,
    outputs: options.outputs,
    path: [],
  };
}

export function openContainer(
  outer: StageLevel,
  name: string,
  { stages, ...settings }: Record<string, unknown>,
): StageLevel {
  const usePath = [...outer.path, 'stages', name];
  const position = (path: Path) => outer.definition.document.position([...usePath, ...path]);
  const options = parseOptions(
    containerOptions,
    { stages, ...(applyParameters(outer, usePath, settings) as object) },
    position,
  );
  if (!options.use === !options.stages) throw jobError('give either use or stages');
  if (options.use && options.outputs)
    throw jobError("a shared container's outputs are named in its file", { at: position(['outputs']) });
  const prefix = `${outer.prefix}${name}/`;
  if (prefix.split('/').length > limits.containerDepthMax + 1)
    throw jobError(`containers may be at most ${limits.containerDepthMax} deep`);
  const passed = Object.entries(options.params).map(
    ([own, value]) => [own, passedOn(outer, value, settingsIn(settings.params)[own])] as const,
  );
  const given = new Map([...outer.parameters, ...passed]);
  const inside = options.stages
    ? {
        definition: outer.definition,
        parameters: given,
        members: options.stages,
        outputs: options.outputs ?? {},
        path: usePath,
      }
    : openShared(outer, options, given, prefix, position);
  const both = Object.keys(options.inputs).find((input) => Object.hasOwn(inside.members, input));
  if (both)
    throw jobError(`${both} names both an input and a stage of the container`, {
      at: position(['inputs', both]),
    });
  return { ...inside, prefix, inputs: options.inputs, files: outer.files, outer, usePath, at: position([]) };
}
