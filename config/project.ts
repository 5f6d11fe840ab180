import { existsSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import * as z from 'zod';
import type { Position } from './diagnostics.ts';
import { type Document, objectDocument, readDocument } from './document.ts';
import { parseOptions, text } from './options.ts';
import { type Declaration, parameterDefaults, type ParameterValue } from './parameters.ts';

const PROJECT_FILE = 'restage.yaml';

/** A named expression: `Name(a, b)` and its body. */
export interface RoutineText {
  head: string;
  body: string;
  position(offset?: number): Position | undefined;
}

/** A JavaScript module of the user's own functions, and the setting that names it. */
export interface FunctionModule {
  file: string;
  at?: Position;
}

export interface Project {
  folder: string;
  /** Absent where the folder merely holds a job. */
  file?: string;
  stateFolder: string;
  parameters: Declaration[];
  routines: RoutineText[];
  functions: FunctionModule[];
}

export const routineTexts = () => z.record(z.string(), text());

export const modulePaths = () =>
  z
    .union([text(), z.array(text())], { error: 'expected the path of a module, or a list of them' })
    .describe('JavaScript modules that export functions for expressions.');

const projectOptions = z.strictObject({
  params: parameterDefaults().default({}),
  routines: routineTexts().default({}),
  functions: modulePaths().nullish(),
  state: text().default('state'),
});

export function declaredParameters(
  document: Document,
  params: Record<string, ParameterValue | null>,
): Declaration[] {
  return Object.entries(params).map(([name, value]) => ({
    name,
    value,
    at: document.position(['params', name]),
  }));
}

export function declaredRoutines(document: Document, routines: Record<string, string>): RoutineText[] {
  return Object.entries(routines).map(([head, body]) => ({
    head,
    body,
    position: (offset) => document.position(['routines', head], offset),
  }));
}

export function declaredFunctions(
  document: Document,
  folder: string,
  paths?: string | string[] | null,
): FunctionModule[] {
  return [paths ?? []].flat().map((path, index) => ({
    file: resolve(folder, path),
    at: document.position(['functions', index]),
  }));
}

function nearestProjectFile(folder: string): string | undefined {
  if (existsSync(join(folder, PROJECT_FILE))) return join(folder, PROJECT_FILE);
  return dirname(folder) === folder ? undefined : nearestProjectFile(dirname(folder));
}

/** The nearest folder upward that holds restage.yaml, or else this folder. */
export function findProject(start: string): Project {
  const file = nearestProjectFile(resolve(start));
  const folder = file ? dirname(file) : resolve(start);
  const document = file ? readDocument(file, 'project file') : objectDocument({});
  const options = parseOptions(projectOptions, document.value ?? {}, document.position);
  return {
    folder,
    file,
    stateFolder: resolve(folder, options.state),
    parameters: declaredParameters(document, options.params).map((shared) => ({ ...shared, shared: true })),
    routines: declaredRoutines(document, options.routines),
    functions: declaredFunctions(document, folder, options.functions),
  };
}
