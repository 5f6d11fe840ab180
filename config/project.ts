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

export interface Project {
  folder: string;
  /** Absent where the folder merely holds a job. */
  file?: string;
  stateFolder: string;
  parameters: Declaration[];
  routines: RoutineText[];
}

export const routineTexts = () => z.record(z.string(), text());

const projectOptions = z.strictObject({
  params: parameterDefaults().default({}),
  routines: routineTexts().default({}),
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
  };
}
