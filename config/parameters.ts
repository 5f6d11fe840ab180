import * as z from 'zod';
import type { Clock } from './clock.ts';
import {
  type Diagnostic,
  jobError,
  likelyMeant,
  type Position,
  RestageError,
  suggest,
} from './diagnostics.ts';
import type { Path } from './document.ts';
import { flag, text } from './options.ts';
import { SCHEDULE_EXPRESSION, scheduleValue } from './schedule-parameters.ts';
import { readSettingsFile, requireWithin } from './settings-file.ts';
import { isUnknown, mayComeLater, Unknown, withPlaceholders } from './unknown.ts';
import { usersVariables } from './variables.ts';

export type ParameterValue = string | string[];
/** Only a check of a job has unknown values. */
export type BoundValue = string | Unknown | (string | Unknown)[];
export type Parameters = ReadonlyMap<string, BoundValue>;

export const parameterValue = () =>
  z.union([text(), z.array(text())], { error: 'expected a value or a list' });
export const parameterDefaults = () =>
  z.record(
    z.string(),
    z
      .union(
        [
          parameterValue(),
          z.strictObject({
            default: parameterValue().optional(),
            secret: flag().optional(),
            help: text().optional(),
          }),
        ],
        { error: 'expected a value, a list, or {default, secret, help}' },
      )
      .nullable(),
  );

export interface Declaration {
  name: string;
  /** Null where the parameter must be given. */
  value: ParameterValue | null;
  at?: Position;
  /** A project's parameter needs a value only in the jobs that use it. */
  shared?: boolean;
  secret?: boolean;
  help?: string;
  /** For a parameter set: its named lists of values. The parameter's own value chooses one. */
  choices?: Record<string, Record<string, ParameterValue>>;
}

const NAME = String.raw`\$?[\p{L}_](?:[\p{L}\p{N}_]|\.\$?)*`;
export const REFERENCE = new RegExp(String.raw`#(${NAME})#|\$\{(${NAME})\}`, 'gu');
const REFERENCE_OR_DATE = new RegExp(`${REFERENCE.source}|${SCHEDULE_EXPRESSION.source}`, 'gu');

/** One declaration for each name. Later ones override earlier ones. */
export function mergeDeclarations(declarations: Declaration[]): Map<string, Declaration> {
  const declared = new Map<string, Declaration>();
  for (const own of declarations) {
    const earlier = declared.get(own.name);
    declared.set(
      own.name,
      earlier
        ? {
            ...own,
            value: own.value ?? earlier.value,
            shared: own.shared && earlier.shared,
            secret: own.secret || earlier.secret,
            help: own.help ?? earlier.help,
            choices: own.choices ?? earlier.choices,
          }
        : own,
    );
  }
  return declared;
}

/**
 * Gives each declared parameter its value: the one given, or for a $NAME the environment's, or its set's, or the default,
 * which may hold other parameters and schedule expressions. With `onUnknown`, one whose value may come later is Unknown.
 */
export function bindParameters(
  declarations: Declaration[],
  given: Parameters,
  clock: Clock,
  onUnknown?: (declaration: Declaration) => void,
): Parameters {
  const declared = mergeDeclarations(declarations);
  const values = new Map<string, BoundValue>();
  const binding = new Set<string>();
  let [characters, items] = [0, 0];
  const chosen = (name: string): ParameterValue | undefined => {
    const [set, member] = name.split('.');
    const { choices, at } = declared.get(set) ?? {};
    const choice = choices && member && String(bind(set));
    if (!choice) return undefined;
    if (Object.hasOwn(choices, choice)) return choices[choice][member];
    throw jobError(`the parameter set ${set} has no values named ${choice}`, {
      at,
      hint: suggest(choice, Object.keys(choices)),
    });
  };
  const bind = (name: string): BoundValue | undefined => {
    const declaration = declared.get(name);
    if (!declaration || values.has(name)) return values.get(name);
    if (binding.has(name)) throw jobError(`the default of ${name} refers to itself`, { at: declaration.at });
    requireWithin('depth', binding.add(name).size, () => declaration.at);
    const fromEnvironment = name.startsWith('$')
      ? (given.get(name.slice(1)) ?? usersVariables()[name.slice(1)])
      : undefined;
    const fill = (value: string): BoundValue => {
      const filled = fillIn(value, bind, declared.keys(), declaration.at, clock);
      requireWithin('characters', (characters += String(filled).length), () => declaration.at);
      if (Array.isArray(filled)) requireWithin('values', (items += filled.length), () => declaration.at);
      return filled;
    };
    const fallback = chosen(name) ?? declaration.value;
    const value =
      given.get(name) ??
      fromEnvironment ??
      (Array.isArray(fallback) ? fallback.flatMap(fill) : fallback && fill(fallback));
    if (value !== null) values.set(name, value);
    else if (onUnknown && mayComeLater(declaration)) {
      values.set(name, new Unknown());
      onUnknown(declaration);
    }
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

/** NAME also finds the parameter $NAME. */
export const valueNamed = (parameters: Parameters, name: string): BoundValue | undefined =>
  parameters.get(name) ?? parameters.get(`$${name}`);

/** Replaces each #NAME# and ${NAME} in some text. `at` is where it starts. */
export function replaceReferences(
  text: string,
  replace: (name: string, written: string, at: number) => string,
): string {
  return text.replace(REFERENCE, (written, hashed: string | undefined, braced: string, at: number) =>
    replace(hashed ?? braced, written, at),
  );
}

/** The names of the parameters in some settings. */
export function referencesIn(settings: unknown): string[] {
  return [...JSON.stringify(settings ?? null).matchAll(REFERENCE)].map(
    ([, hashed, braced]) => hashed ?? braced,
  );
}

export class UndeclaredParameter extends RestageError {
  readonly parameter: string;

  constructor(parameter: string, declared: string[], at?: Position) {
    super('job', [
      {
        message: `there is no parameter ${parameter}`,
        at,
        hint: suggest(parameter, declared) ?? 'Declare it under params.',
      },
    ]);
    this.parameter = parameter;
  }
}

export const isDeclared = (name: string, declared: ReadonlySet<string>): boolean =>
  declared.has(name) || declared.has(`$${name}`);

/** Refuses values for parameters that nothing declares: they are nearly always misspelt. */
export function refuseUndeclared(given: Iterable<string>, declared: string[], at?: Position): void {
  const known = new Set(declared);
  for (const name of given) if (!isDeclared(name, known)) throw new UndeclaredParameter(name, declared, at);
}

function fillIn(
  value: string,
  find: (name: string) => BoundValue | undefined,
  known: Iterable<string>,
  at?: Position,
  clock?: Clock,
): BoundValue {
  let list: BoundValue | undefined;
  let [characters, hasUnknown] = [0, false];
  const filled = value.replace(
    clock ? REFERENCE_OR_DATE : REFERENCE,
    (whole, hashed?: string, braced?: string) => {
      const name = hashed ?? braced;
      const bound = name === undefined ? undefined : (find(name) ?? find(`$${name}`));
      const found = bound ?? (clock && !hashed ? scheduleValue(whole, clock, at) : undefined);
      if (name === undefined) return String(found ?? whole);
      if (found === undefined) {
        throw jobError(`the parameter ${name} is unknown or has no value`, {
          at,
          hint: suggest(name, known),
        });
      }
      if (Array.isArray(found) && whole === value) list = found;
      hasUnknown ||= isUnknown(found);
      const inserted = String(found);
      requireWithin('characters', (characters += inserted.length), () => at);
      return inserted;
    },
  );
  return list ?? (hasUnknown ? new Unknown(filled) : filled);
}

export interface Substitution {
  /** The keys that hold expressions. Only a list is put in there: a value pasted into an expression could change its meaning. */
  verbatim?: string[];
  /** With a clock, schedule expressions are put in too. */
  clock?: Clock;
  /** Is told of each setting that gets an unknown value. */
  onUnknown?(path: Path): void;
}

/** Puts parameters into settings. For those of a job file, call `applyParameters`. */
export function substitute(
  value: unknown,
  parameters: Parameters,
  position: (path: Path) => Position | undefined,
  { verbatim = [], clock, onUnknown }: Substitution = {},
): unknown {
  const visit = (node: unknown, path: Path, isCode: boolean): unknown => {
    if (typeof node === 'string') {
      if (!isCode)
        return fillIn(node, (name) => parameters.get(name), parameters.keys(), position(path), clock);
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
  return withPlaceholders(visit(value, [], false), onUnknown);
}

/** Puts parameters into a text constant of an expression. What only looks like one, as #NULL# does, stays with a warning. */
export function fillInConstant(
  value: string,
  parameters: Parameters,
  warn: (message: string) => void,
): string {
  return replaceReferences(value, (name, whole) => {
    const found = valueNamed(parameters, name);
    if (found !== undefined) return String(found);
    const asText = `split it, as in '${whole[0]}' : '${whole.slice(1)}'`;
    // Any short name is near to any other.
    const meant = name.length > 2 ? likelyMeant(name, [...parameters.keys()]) : undefined;
    if (meant !== undefined)
      throw jobError(`there is no parameter ${name}`, {
        hint: `Did you mean ${meant}? If it is plain text, ${asText}`,
      });
    warn(`${whole} stays as it is, since no parameter ${name} has a value. If it is plain text, ${asText}`);
    return whole;
  });
}

export function parseAssignment(assignment: string, at?: Position): [string, string] {
  const equals = assignment.indexOf('=');
  if (equals < 1) throw jobError(`expected NAME=VALUE${at ? '' : `, but found ${assignment}`}`, { at });
  return [assignment.slice(0, equals).trim(), assignment.slice(equals + 1)];
}

/** NAME=VALUE on each line. Blank lines and lines that start with # are passed over. */
export function readParameterFile(file: string, warn?: Clock['warn']): Map<string, string> {
  const values = new Map<string, string>();
  for (const [index, line] of readSettingsFile(file, 'parameter file')
    .split(/\r\n?|\n/)
    .entries()) {
    if (/^\s*(#|$)/.test(line)) continue;
    const at = { file, line: index + 1 };
    const [name, value] = parseAssignment(line.replace(/^([^=]*\s=)\s+/, '$1'), at);
    if (/\S\s+$/.test(value)) warn?.(`the value of ${name} ends in a blank, which is part of it`, at);
    values.set(name, value);
  }
  return values;
}
