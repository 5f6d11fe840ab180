// Job and sequence files, read as far as they can be without their parameters.
import { basename, dirname, resolve } from 'node:path';
import * as z from 'zod';
import { type Document, objectDocument, readDocument } from '../../config/document.ts';
import { parseOptions, text } from '../../config/options.ts';
import { type Declaration, parameterDefaults } from '../../config/parameters.ts';
import {
  declaredFunctions,
  declaredParameters,
  declaredRoutines,
  findProject,
  type FunctionModule,
  modulePaths,
  type Project,
  type RoutineText,
  routineTexts,
} from '../../config/project.ts';

const common = { description: text().optional(), params: parameterDefaults().nullish() };
const settings = z.record(z.string(), z.unknown());

export const jobOptions = z.strictObject({
  ...common,
  routines: routineTexts().nullish(),
  functions: modulePaths().nullish(),
  stages: settings,
});
const sequenceOptions = z.strictObject({ ...common, steps: settings });

export interface Definition {
  kind: 'job' | 'sequence';
  name: string;
  /** Absent for one that was given as an object. */
  file?: string;
  /** Where its relative paths start. */
  folder: string;
  project: Project;
  document: Document;
  /** The project's, and then its own. */
  parameters: Declaration[];
  routines: RoutineText[];
  functions: FunctionModule[];
  /** Set where its settings are to be taken as they are, with no parameters put in. */
  isLiteral?: boolean;
  /** Its stages or steps, unchecked. */
  members: Record<string, unknown>;
}

function define(document: Document, name: string, folder: string, file?: string): Definition {
  const project = findProject(folder);
  const isSequence = typeof document.value === 'object' && 'steps' in (document.value ?? {});
  const options = parseOptions(isSequence ? sequenceOptions : jobOptions, document.value, document.position);
  return {
    kind: isSequence ? 'sequence' : 'job',
    name,
    file,
    folder,
    project,
    document,
    parameters: [...project.parameters, ...declaredParameters(document, options.params ?? {})],
    routines: [
      ...project.routines,
      ...declaredRoutines(document, ('routines' in options && options.routines) || {}),
    ],
    functions: [
      ...project.functions,
      ...declaredFunctions(document, folder, 'functions' in options ? options.functions : null),
    ],
    members: 'steps' in options ? options.steps : options.stages,
  };
}

export function loadDefinition(job: string | object, folder = process.cwd()): Definition {
  if (typeof job !== 'string') return define(objectDocument(job), 'job', folder);
  const file = resolve(folder, job);
  return define(readDocument(file, 'job file'), basename(file).replace(/\.ya?ml$/i, ''), dirname(file), file);
}
