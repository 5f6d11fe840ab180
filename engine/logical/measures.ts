// An aggregate function is a value taken from each row, a way of combining such values, and a last step.
import {
  type DataType,
  decimal,
  DFLOAT,
  INT64,
  isNumeric,
  scaleOf,
  showType,
} from '../../config/data-type.ts';
import { jobError } from '../../config/diagnostics.ts';
import { limits } from '../../config/limits.ts';
import type { Call } from '../expression/checker.ts';
import { asNumber, cast } from '../expression/coercion.ts';
import { constant, type Expression } from '../expression/expression.ts';
import type { DerivationOption } from './derivations.ts';

export type Way = 'sum' | 'terms' | 'least' | 'greatest' | 'first' | 'last' | 'distinct';

/** Some rows whose values are combined: a group, or a window's frame. */
export interface States {
  /** Gives the combined value, which is null where there is none. */
  state(way: Way, value: Expression): Expression;
}

export interface Measure {
  summary: string;
  /** Set where it may be called with no argument. */
  takesNothing?: boolean;
  /** Set where its argument must be a number, or text that spells one. */
  takesNumber?: boolean;
  plan(value: Expression, states: States, call: Call): Expression;
}

export const ONE = constant('1', INT64);

function sumType({ type }: Expression): DataType {
  const isSmall = type.kind === 'integer' && !type.name.endsWith('64');
  return isSmall ? INT64 : decimal(limits.decimalDigitsMax, scaleOf(type));
}

const count: Measure['plan'] = (value, states, call) =>
  call('NullToZero', states.state('sum', value.nullable ? cast(call('IsNotNull', value), INT64) : ONE));

const sum: Measure['plan'] = (given, states, call) => {
  const value = asNumber(given);
  if (value.type.kind === 'float') return call('.sum', states.state('terms', call('.terms', value)));
  return states.state('sum', cast(value, sumType(value)));
};

const mean: Measure['plan'] = (value, states, call) => {
  const total = sum(value, states, call);
  return call('/', value.type.kind === 'integer' ? cast(total, DFLOAT) : total, count(value, states, call));
};

const variance: Measure['plan'] = (value, states, call) => {
  const rows = count(value, states, call);
  const sums = ['.terms', '.squareTerms'].map((name) => states.state('terms', call(name, value)));
  return call('If', call('>', rows, ONE), call('.variance', rows, ...sums), constant(null));
};

export const MEASURES: Record<string, Measure> = {
  count: {
    summary: 'The rows; or, with an argument, those in which it is not null.',
    takesNothing: true,
    plan: count,
  },
  count_distinct: {
    summary: 'The distinct values that are not null. Also written `count(distinct x)`.',
    plan: (value, states, call) => call('NullToZero', { ...states.state('distinct', value), type: INT64 }),
  },
  sum: {
    summary: 'Exact, with the same scale. Floats are summed exactly too, and rounded once.',
    takesNumber: true,
    plan: sum,
  },
  min: { summary: 'The least value.', plan: (value, states) => states.state('least', value) },
  max: { summary: 'The greatest value.', plan: (value, states) => states.state('greatest', value) },
  mean: { summary: 'The sum divided by the count, as `/` does it.', takesNumber: true, plan: mean },
  variance: {
    summary: 'The variance of a sample, as a float. Null for fewer than two values.',
    takesNumber: true,
    plan: variance,
  },
  deviation: {
    summary: 'The square root of the variance.',
    takesNumber: true,
    plan: (value, states, call) => call('Sqrt', variance(value, states, call)),
  },
  first: {
    summary: "The value in the group's first row, null or not.",
    plan: (value, states) => states.state('first', value),
  },
  last: {
    summary: "The value in the group's last row, null or not.",
    plan: (value, states) => states.state('last', value),
  },
};

const OTHER_NAMES: Record<string, string> = { avg: 'mean', stddev: 'deviation' };

/** The aggregate function of this name, if there is one that takes so many arguments. */
export function measureNamed(
  spelling: string,
  arity: number,
  states: States,
  call: Call,
): ((args: Expression[]) => Expression) | undefined {
  const lower = spelling.toLowerCase();
  const name = Object.hasOwn(OTHER_NAMES, lower) ? OTHER_NAMES[lower] : lower;
  if (!Object.hasOwn(MEASURES, name) || arity > 1) return undefined;
  return ([value]) => {
    if (!value && !MEASURES[name].takesNothing) throw jobError(`${spelling} needs an argument`);
    if (MEASURES[name].takesNumber && !isNumeric(value.type) && value.type.kind !== 'text')
      throw jobError(`${spelling} takes a number, but this is a ${showType(value.type)}`);
    return MEASURES[name].plan(value ?? ONE, states, call);
  };
}

/** Rewrites SQL's spellings, which are not expressions. */
export function respelt(option: DerivationOption): DerivationOption {
  const rewrite = (text: string): string =>
    text.replace(
      /'[^']*'|"[^"]*"|\bcount\(\s*(\*(?=\s*\))|distinct\s+(?=[^\s)]))/gi,
      (whole, word?: string) =>
        word ? (word === '*' ? 'count(' : 'count_distinct(').padEnd(whole.length) : whole,
    );
  return typeof option === 'string' ? rewrite(option) : { ...option, expr: rewrite(option.expr) };
}
