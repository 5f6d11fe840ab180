import * as z from 'zod';
import { type Diagnostic, jobError, type Position, RestageError, suggest } from './diagnostics.ts';
import type { Path } from './document.ts';
import { text } from './options.ts';
import { readSettingsFile } from './settings-file.ts';

export type ParameterValue = string | string[];
export type Parameters = ReadonlyMap<string, ParameterValue>;

export const parameterValue = () =>
  z.union([text(), z.array(text())], { error: 'expected a value or a list' });
export const parameterDefaults = () => z.record(z.string(), parameterValue().nullable());

export interface Declaration {
  name: string;
  /** Null where the parameter must be given. */
  value: ParameterValue | null;
  at?: Position;
  /** A project's parameter needs a value only in the jobs that use it. */
  shared?: boolean;
}

const NAME = String.raw`\$?[\p{L}_][\p{L}\p{N}_.]*`;
const REFERENCE = new RegExp(String.raw`#(${NAME})#|\$\{(${NAME})\}`, 'gu');

/**
 * Gives each declared parameter its value: the one given, or for a $NAME the environment's, or the default,
 * which may refer to other parameters. Later declarations override earlier ones.
 */
export function bindParameters(declarations: Declaration[], given: Parameters): Parameters {
  const declared = new Map<string, Declaration>();
  for (const declaration of declarations) {
    const value = declaration.value ?? declared.get(declaration.name)?.value ?? null;
    declared.set(declaration.name, { ...declaration, value });
  }
  const values = new Map<string, ParameterValue>();
  const binding = new Set<string>();
  const bind = (name: string): ParameterValue | undefined => {
    const declaration = declared.get(name);
    if (!declaration || values.has(name)) return values.get(name);
    if (binding.has(name)) throw jobError(`the default of ${name} refers to itself`, { at: declaration.at });
    binding.add(name);
    const fromEnvironment = name.startsWith('$')
      ? (given.get(name.slice(1)) ?? process.env[name.slice(1)])
      : undefined;
    const fill = (value: string): ParameterValue => fillIn(value, bind, declared.keys(), declaration.at);
    const { value: fallback } = declaration;
    const value =
      given.get(name) ??
      fromEnvironment ??
      (Array.isArray(fallback) ? fallback.flatMap(fill) : fallback && fill(fallback));
    if (value !== null) values.set(name, value);
    binding.delete(name);
    return values.get(name);
  };
  const unset: Diagnostic[] = [...declared.values()]
    .filter(({ name, shared }) => bind(name) === undefined && !shared)
    .map(({ name, at }) => ({
      message: `the parameter ${name} has no value`,
      at,
      hint: `Give it: -p '${name}=VALUE'`,
    }));
  if (unset.length > 0) throw new RestageError('job', unset);
  return values;
}

/** Refuses values for parameters that nothing declares: they are nearly always misspelt. */
export function refuseUndeclared(given: Iterable<string>, declared: string[], at?: Position): void {
  for (const name of given) {
    if (declared.includes(name) || declared.includes(`$${name}`)) continue;
    throw jobError(`there is no parameter ${name}`, {
      at,
      hint: suggest(name, declared) ?? 'Declare it under params.',
    });
  }
}

function fillIn(
  value: string,
  find: (name: string) => ParameterValue | undefined,
  known: Iterable<string>,
  at?: Position,
): ParameterValue {
  let list: string[] | undefined;
  const filled = value.replace(REFERENCE, (whole, hashed: string | undefined, braced: string) => {
    const name = hashed ?? braced;
    const found = find(name) ?? find(`$${name}`);
    if (found === undefined) {
      throw jobError(`the parameter ${name} is unknown or has no value`, { at, hint: suggest(name, known) });
    }
    if (Array.isArray(found) && whole === value) list = found;
    return String(found);
  });
  return list ?? filled;
}

/**
 * Puts parameters into settings. Under the keys in `verbatim`, which hold expressions, only a list is put in:
 * a value pasted into an expression could change its meaning.
 */
export function substitute(
  value: unknown,
  parameters: Parameters,
  position: (path: Path) => Position | undefined,
  verbatim: string[] = [],
): unknown {
  const visit = (node: unknown, path: Path, isCode: boolean): unknown => {
    if (typeof node === 'string') {
      if (!isCode) return fillIn(node, (name) => parameters.get(name), parameters.keys(), position(path));
      const list = parameters.get(/^(?:#(.+)#|\$\{(.+)\})$/.exec(node)?.slice(1).join('') ?? '');
      return Array.isArray(list) ? list : node;
    }
    if (Array.isArray(node)) return node.flatMap((item, index) => visit(item, [...path, index], isCode));
    if (typeof node !== 'object' || node === null) return node;
    return Object.fromEntries(
      Object.entries(node).map(([key, item]) => [
        key,
        visit(item, [...path, key], isCode || verbatim.includes(key)),
      ]),
    );
  };
  return visit(value, [], false);
}

/** Puts declared parameters into a text constant of an expression. Anything else that looks like one stays. */
export function fillInKnown(value: string, parameters: Parameters): string {
  return value.replace(REFERENCE, (whole, hashed: string | undefined, braced: string) =>
    String(parameters.get(hashed ?? braced) ?? whole),
  );
}

export function parseAssignment(assignment: string, at?: Position): [string, string] {
  const equals = assignment.indexOf('=');
  if (equals < 1) throw jobError(`expected NAME=VALUE, but found ${assignment}`, { at });
  return [assignment.slice(0, equals).trim(), assignment.slice(equals + 1)];
}

/** NAME=VALUE on each line. Blank lines and lines that start with # are passed over. */
export function readParameterFile(file: string): Map<string, string> {
  const lines = readSettingsFile(file, 'parameter file').split(/\r\n?|\n/);
  return new Map(
    lines.flatMap((line, index) =>
      /^\s*(#|$)/.test(line)
        ? []
        : [parseAssignment(line.replace(/\s+=\s*/, '='), { file, line: index + 1 })],
    ),
  );
}
