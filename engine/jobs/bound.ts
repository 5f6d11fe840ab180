// Gives a job's parameters their values, and puts those into its settings.
import type * as z from 'zod';
import { type Connection, resolveConnection } from '../../config/connections.ts';
import type { Path } from '../../config/document.ts';
import { parseOptions } from '../../config/options.ts';
import {
  bindParameters,
  type BoundValue,
  type Declaration,
  mergeDeclarations,
  type Parameters,
  type ParameterValue,
  referencesIn,
  substitute,
  type Substitution,
  valueNamed,
} from '../../config/parameters.ts';
import type { Secrets } from '../../config/secrets.ts';
import { isUnknown, Unknown } from '../../config/unknown.ts';
import type { Command } from '../../partitions/disk/command.ts';
import type { Definition } from './definition.ts';

/** A job or a sequence with its parameters bound. */
export interface Bound {
  definition: Definition;
  parameters: Parameters;
  /** What a sequence hands its steps: the values that it was given, and those of the parameters that it declares itself. */
  passed: Parameters;
}

export function addSecretsOf(declarations: Declaration[], parameters: Parameters, secrets: Secrets): void {
  for (const { name, secret } of declarations) {
    const value = parameters.get(name);
    if (secret && value !== undefined && !isUnknown(value))
      for (const item of [value].flat()) secrets.add(String(item));
  }
}

export function bind(definition: Definition, given: Parameters, secrets: Secrets): Bound {
  const { clock, onUnknown } = definition;
  const parameters = bindParameters(definition.parameters, given, clock, onUnknown?.(definition));
  const declared = mergeDeclarations(definition.parameters);
  addSecretsOf(definition.parameters, parameters, secrets);
  const own = [...parameters].filter(([name]) => !declared.get(name)!.shared);
  return { definition, parameters, passed: new Map([...given, ...own]) };
}

/** A file, and the parameters that hold at some place in it. */
export type ParameterScope = Pick<Bound, 'definition' | 'parameters'>;

const positionsUnder =
  ({ definition }: ParameterScope, path: Path) =>
  (inner: Path) =>
    definition.document.position([...path, ...inner]);

/** Puts the parameters into the settings that are written at `path` in a job, a sequence or a container. */
export function applyParameters(
  scope: ParameterScope,
  path: Path,
  settings: unknown,
  how?: Substitution,
): unknown {
  return scope.definition.isLiteral
    ? settings
    : substitute(settings, scope.parameters, positionsUnder(scope, path), how);
}

/** Applies the parameters, and then checks the settings against their schema. */
export function parseSettings<Schema extends z.ZodType>(
  schema: Schema,
  scope: ParameterScope,
  path: Path,
  settings: unknown,
  how?: Substitution,
): z.output<Schema> {
  return parseOptions(schema, applyParameters(scope, path, settings, how), positionsUnder(scope, path));
}

export const refersToUnknown = ({ parameters }: ParameterScope, settings: unknown): boolean =>
  referencesIn(settings).some((name) => isUnknown(valueNamed(parameters, name)));

/** A value that a step or a container's `params` pass on. It stays unknown, if it was `written` with one that is. */
export function passedOn(scope: ParameterScope, value: ParameterValue, written: unknown): BoundValue {
  if (!refersToUnknown(scope, written)) return value;
  return Array.isArray(value) ? value.map((item) => new Unknown(item)) : new Unknown(value);
}

export function commandOf(bound: Bound, which: 'before' | 'after'): Command | undefined {
  const { settings, folder } = bound.definition;
  const args = applyParameters(bound, [which], settings[which]) as string[] | undefined;
  return args && { args, folder };
}

export const connectionOf = (scope: ParameterScope, name: string, secrets: Secrets): Connection =>
  resolveConnection(name, scope.definition.connections, scope.parameters, (value) => secrets.add(value));
