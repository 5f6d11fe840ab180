// Turns one entry of a user's module into a function of the language.
import { jobError, type Position, runError, showValue } from '../../../config/diagnostics.ts';
import { BadValue } from '../../../partitions/values/bad-value.ts';
import { type FunctionDefinition, RESULT_TYPES } from '../definition.ts';
import { crossingFor } from './crossing.ts';

const NAME = String.raw`[\p{L}_][\p{L}\p{N}_]*`;
const SIGNATURE = new RegExp(String.raw`^\s*(${NAME})\s*\((.*)\)\s*:\s*(nullable\s+)?(\S.*)$`, 'u');
const PARAMETER = new RegExp(String.raw`^\s*(${NAME})\s*:\s*(\S.*)$`, 'u');
const COMMA_OUTSIDE_BRACKETS = /,(?![\s\d]*\])/;

export function messageOf(thrown: unknown): string {
  const { message } = Object(thrown) as { message?: unknown };
  return typeof message === 'string' ? message : typeof thrown === 'string' ? thrown : describe(thrown);
}

function describe(value: unknown): string {
  if (typeof value === 'string') return `the string ${showValue(value)}`;
  if (value === null || value === undefined) return String(value);
  if (value instanceof Promise) return 'a promise';
  if (typeof value === 'function') return 'a function';
  return typeof value === 'object' ? 'an object' : `the ${typeof value} ${String(value)}`;
}

function wrongResult(name: string, wanted: string, value: unknown, at: Position): Error {
  // Left unhandled, its rejection would end the process.
  if (value instanceof Promise) value.catch(() => undefined);
  return runError(`${name} must return a ${wanted}, but returned ${describe(value)}`, {
    at,
    hint:
      value instanceof Promise
        ? 'A function cannot be async.'
        : value === null
          ? 'To let it give null, put nullable before the type of its result.'
          : undefined,
  });
}

export function declareFunction(signature: string, body: unknown, at: Position): FunctionDefinition {
  const [, name, list = '', nullable, resultType] = SIGNATURE.exec(signature) ?? [];
  const declared = list.trim() ? list.split(COMMA_OUTSIDE_BRACKETS).map((one) => PARAMETER.exec(one)) : [];
  if (!name || declared.includes(null))
    throw jobError(`a function is declared as in 'Luhn(s: string): test', not ${showValue(signature)}`);
  if (typeof body !== 'function') throw jobError(`${name} must be a function, but is ${describe(body)}`);
  const params = declared.map((param) => ({ name: param![1], ...crossingFor(param![2].trim()) }));
  const result = crossingFor(resultType.trim());
  const call = (args: unknown[]): unknown => {
    try {
      return (body as (...args: unknown[]) => unknown)(...args);
    } catch (thrown) {
      throw new BadValue(`${name}: ${messageOf(thrown)}`);
    }
  };
  return {
    name,
    summary: '',
    examples: {},
    params: params.map(({ name, passing, type }) => ({ name, passing, type, optional: false })),
    returns: result.passing,
    givesNull: Boolean(nullable),
    type: () => result.type ?? RESULT_TYPES[result.passing]!,
    run(...args: never[]) {
      const value = call(args.map((arg, index) => params[index].give(arg)));
      if (nullable && value === null) return null;
      if (typeof value !== result.javaScriptType) throw wrongResult(name, result.javaScriptType, value, at);
      try {
        return result.take(value as never);
      } catch (bad) {
        throw bad instanceof BadValue ? new BadValue(`the result of ${name}: ${bad.reason}`) : bad;
      }
    },
  };
}
