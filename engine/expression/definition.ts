import {
  DATE,
  type DataType,
  DFLOAT,
  INT32,
  INT64,
  STRING,
  TIME,
  TIMESTAMP,
} from '../../config/data-type.ts';
import { BOOLEAN, type Expression } from './expression.ts';

/**
 * How a value reaches a function, or leaves it.
 *   bytes   text as two addresses; a function returns its start through `slice` or `written`
 *   binary  the same, but a raw value comes as it is and not in hexadecimal
 *   string  text as a JavaScript string, which is slower
 *   const   text that must be known when the job is checked; it goes to `bind`, not to the function
 *   format  as const, but it may differ between rows: then `bind` is called for each. A function has one at most
 *   int     a whole number; long is one that may be a bigint
 *   exact   an integer or decimal, without its point; number may be a float too
 *   test    true or false
 */
export type Passing =
  | 'bytes'
  | 'binary'
  | 'string'
  | 'const'
  | 'format'
  | 'int'
  | 'long'
  | 'exact'
  | 'number'
  | 'float'
  | 'date'
  | 'time'
  | 'timestamp'
  | 'test'
  | 'any';

export type Implementation = (...args: never[]) => unknown;

export interface CallSite {
  args: Expression[];
  /** The values of the `const` and `format` arguments. */
  constants: (string | undefined)[];
  /** The type that the result is about to be given, where one is declared. */
  target?: DataType;
}

export interface Expander {
  call(name: string, ...args: Expression[]): Expression;
  /** When the job started, as a timestamp. */
  now: number;
  /** Has every thread load this before it runs a task. */
  load(name: string): void;
  /** Whether a parameter with this value would be shown in the history. */
  isShown(value: string): boolean;
}

interface Behaviour {
  summary: string;
  /** Calls and their results. The tests run them, and the reference shows them. */
  examples: Record<string, string | null>;
  /** The result's type, where the signature does not settle it. */
  type?(site: CallSite): DataType;
  /** A null argument gives null without a call. One of these four does the work. */
  run?: Implementation;
  bind?(site: CallSite, result: DataType): Implementation;
  code?(...args: string[]): string;
  expand?(site: CallSite, expander: Expander): Expression;
  /** Set where no argument can make it fail, so that a result which nothing reads need not be computed. */
  safe?: boolean;
  /** Set where the result may be NaN or beyond its type, which makes the row bad. */
  checked?: boolean;
  /** Set where it may return null. */
  givesNull?: boolean;
  /** What a thread must load before it calls the function: see `loadFunctions`. */
  loads?: string;
}

export interface FunctionDefinition extends Behaviour {
  name: string;
  /** An argument is converted to its parameter's `type`, where there is one. */
  params: { name: string; passing: Passing; optional: boolean; type?: DataType }[];
  returns: Passing;
}

export const RESULT_TYPES: Partial<Record<Passing, DataType>> = {
  bytes: STRING,
  string: STRING,
  int: INT32,
  long: INT64,
  float: DFLOAT,
  date: DATE,
  time: TIME,
  timestamp: TIMESTAMP,
  test: BOOLEAN,
};

/** `signature` reads like `Left(s: bytes, n: int): bytes`, with `?` after an optional argument's name. */
export function define(signature: string, behaviour: Behaviour): FunctionDefinition {
  const [, name, params, returns] = /^(.+?)\((.*)\): (\w+)$/.exec(signature)!;
  return {
    ...behaviour,
    name,
    params: [...params.matchAll(/(\w+)(\??): (\w+)/g)].map(([, param, optional, passing]) => ({
      name: param,
      passing: passing as Passing,
      optional: optional === '?',
    })),
    returns: returns as Passing,
  };
}

/** A function that the reference does not list. Where its name starts with a dot, only the engine can call it. */
export function internal(signature: string, behaviour: Partial<FunctionDefinition>): FunctionDefinition {
  return define(signature, { summary: '', examples: {}, ...behaviour });
}
