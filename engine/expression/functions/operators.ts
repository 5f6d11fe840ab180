import {
  type DataType,
  DFLOAT,
  holdsBytes,
  INT64,
  isNumeric,
  scaleOf,
  showType,
} from '../../../config/data-type.ts';
import { jobError } from '../../../config/diagnostics.ts';
import { kernels } from '../../../partitions/kernels/kernels.ts';
import { BadValue } from '../../../partitions/values/bad-value.ts';
import { commonType, decimalWith, wholeDigitsOf } from '../../../partitions/values/cast.ts';
import { divide, type Exact, rescale } from '../../../partitions/values/exact.ts';
import { asNumber, cast, INTERMEDIATE, typeOfChoice } from '../coercion.ts';
import { type CallSite, define, type Expander, type FunctionDefinition, internal } from '../definition.ts';
import { BOOLEAN, constant, type Expression, isNullConstant } from '../expression.ts';
import { reserve, slice, written } from '../text-space.ts';

/** Two numbers in one form: both floats, or both with the same digits after the point. */
export function aligned(args: Expression[], expander: Expander): Expression[] {
  const numbers = args.map(asNumber);
  if (numbers.some(({ type }) => type.kind === 'float')) return numbers.map((number) => cast(number, DFLOAT));
  const scale = Math.max(...numbers.map(({ type }) => scaleOf(type)));
  return numbers.map((number) =>
    scaleOf(number.type) === scale ? number : expander.call('.scale', number, constant(String(scale))),
  );
}

/** Text that meets a number or a date is read as one. */
function comparable([a, b]: Expression[], expander: Expander): Expression[] {
  if (isNullConstant(a) || isNullConstant(b)) return [a, b].map((side) => cast(side, typeOfChoice(a, b)));
  const [known, other] = a.type.kind === 'text' ? [b.type, a.type] : [a.type, b.type];
  if (isNumeric(known) && (isNumeric(other) || other.kind === 'text')) return aligned([a, b], expander);
  const type = commonType(known, other) ?? (other.kind === 'text' ? known : undefined);
  if (!type) throw jobError(`${showType(a.type)} cannot be compared with ${showType(b.type)}`);
  return type.kind === 'text' ? [a, b] : [cast(a, type), cast(b, type)];
}

const COMPARISONS = [
  ['=', '===', 'equal', { "'007' = '7'": '0', '1.50 = 1.5': '1', 'SetNull() = SetNull()': null }],
  ['<>', '!==', 'not equal; also # and ><', { "'a' <> 'A'": '1', '1 # 1': '0' }],
  ['<', '<', 'less', { "'B' < 'a'": '1', "2 < '10'": '1' }],
  ['>', '>', 'greater', { '9007199254740993 > 9007199254740992': '1' }],
  ['<=', '<=', 'less or equal; also =<', { '2 <= 2.0': '1' }],
  ['>=', '>=', 'greater or equal; also =>', { "StringToDate('2026-03-01') >= '2026-03-02'": '0' }],
] as const;

const comparisons = COMPARISONS.flatMap(([name, operator, meaning, examples]) => [
  define(`${name}(a: any, b: any): test`, {
    summary: `Whether a is ${meaning}.`,
    examples,
    expand({ args }, expander) {
      const sides = comparable(args, expander);
      return expander.call(holdsBytes(sides[0].type) ? `.text${name}` : `.value${name}`, ...sides);
    },
  }),
  internal(`.value${name}(a: any, b: any): test`, { safe: true, code: (a, b) => `${a} ${operator} ${b}` }),
  internal(`.text${name}(a: any, b: any): test`, {
    safe: true,
    code(a, aEnd, b, bEnd) {
      if (operator.length < 3) return `kernels.compareBytes(${a}, ${aEnd}, ${b}, ${bEnd}) ${operator} 0`;
      const isEqual = `${aEnd} - ${a} === ${bEnd} - ${b} && kernels.equalBytes(${a}, ${b}, ${aEnd} - ${a}) === 1`;
      return `(${isEqual}) ${operator} true`;
    },
  }),
]);

function exactType({ args }: CallSite, digits: (wholes: number[]) => number, scale: number): DataType {
  if (args.every(({ type }) => type.kind === 'integer' && type.name !== 'uint64')) return INT64;
  return decimalWith(digits(args.map(({ type }) => wholeDigitsOf(type))), scale);
}

function sum(
  sign: '+' | '-',
  exactly: string,
  examples: Record<string, string | null>,
): FunctionDefinition[] {
  return [
    define(`${sign}(a: number, b: number): number`, {
      summary: `${sign === '+' ? 'Adds' : 'Subtracts'} exactly, unless one side is a float.`,
      examples,
      expand: ({ args }, expander) => expander.call(`.${sign}`, ...aligned(args, expander)),
    }),
    internal(`.${sign}(a: exact, b: exact): exact`, {
      checked: true,
      type: (site) => exactType(site, (wholes) => Math.max(...wholes) + 1, scaleOf(site.args[0].type)),
      code: (a, b) => `${exactly}(${a}, ${b})`,
    }),
    internal(`.${sign}(a: float, b: float): float`, { checked: true, code: (a, b) => `${a} ${sign} ${b}` }),
  ];
}

export function quotient(a: number, b: number): number {
  if (b === 0) throw new BadValue('division by zero');
  return a / b + 0;
}

function logic(kind: 'and' | 'or'): FunctionDefinition['expand'] {
  return ({ args: [a, b] }) => ({ kind, args: [a, b], type: BOOLEAN, nullable: a.nullable || b.nullable });
}

export const operators = [
  ...comparisons,
  ...sum('+', 'add', {
    '0.1 + 0.2': '0.3',
    '9007199254740992 + 1': '9007199254740993',
    '1 + SetNull()': null,
  }),
  ...sum('-', 'subtract', { '1.5 - 2': '-0.5' }),
  internal('.scale(a: exact, scale: const): exact', {
    safe: true,
    type: ({ args, constants }) => decimalWith(wholeDigitsOf(args[0].type), Number(constants[0])),
    bind({ args }, result) {
      const by = scaleOf(result) - scaleOf(args[0].type);
      return (value: Exact) => rescale(value, by);
    },
  }),
  define('*(a: exact, b: exact): exact', {
    summary: 'Multiplies exactly, unless one side is a float.',
    examples: { '1.25 * 0.2': '0.250', '-3 * 4': '-12' },
    checked: true,
    type(site) {
      const scale = scaleOf(site.args[0].type) + scaleOf(site.args[1].type);
      const type = exactType(site, ([a, b]) => a + b, scale);
      if (scaleOf(type) === scale) return type;
      throw jobError(`this product would have ${scale} digits after the point`, {
        hint: 'Round a factor in a stage variable.',
      });
    },
    code: (a, b) => `multiply(${a}, ${b})`,
  }),
  define('*(a: float, b: float): float', {
    summary: '',
    examples: { '1e2 * 0.5': '50' },
    checked: true,
    code: (a, b) => `${a} * ${b} + 0`,
  }),
  define('/(a: exact, b: exact): exact', {
    summary:
      'Divides. Two integers give a float; decimals give at least ten places, with halves rounded away from zero.',
    examples: { '7 / 2': '3.5', '2.00 / 3': '0.6666666667' },
    expand({ args }, expander) {
      const areIntegers = args.every(({ type }) => type.kind === 'integer');
      return expander.call('./', ...args.map((arg) => (areIntegers ? cast(arg, DFLOAT) : arg)));
    },
  }),
  define('/(a: float, b: float): float', {
    summary: '',
    examples: { '1e0 / 4': '0.25' },
    checked: true,
    run: quotient,
  }),
  internal('./(a: float, b: float): float', { checked: true, run: quotient }),
  internal('./(a: exact, b: exact): exact', {
    checked: true,
    type: ({ args }) => decimalWith(38, Math.max(scaleOf(INTERMEDIATE), scaleOf(args[0].type))),
    bind({ args: [a, b] }, result) {
      const by = scaleOf(result) - scaleOf(a.type) + scaleOf(b.type);
      return (dividend: Exact, divisor: Exact) => divide(rescale(dividend, by), divisor, 'round_inf');
    },
  }),
  define(':(a: bytes, b: bytes): bytes', {
    summary: 'Joins two texts; also Cat.',
    examples: { "'A' : '2' + '2' : '3'": 'A43', "'a' : SetNull()": null },
    safe: true,
    run(a: number, aEnd: number, b: number, bEnd: number) {
      if (aEnd === b) return slice(a, bEnd);
      const start = reserve(aEnd - a + bEnd - b);
      return written(start, kernels.copyBytes(kernels.copyBytes(start, a, aEnd - a), b, bEnd - b));
    },
  }),
  define('And(a: test, b: test): test', {
    summary:
      'False if either is false; otherwise null if either is null. And and Or bind alike, from left to right.',
    examples: { 'SetNull() And 0': '0', 'SetNull() And 1': null, '1 Or 0 And 0': '0' },
    expand: logic('and'),
  }),
  define('Or(a: test, b: test): test', {
    summary: 'True if either is true; otherwise null if either is null.',
    examples: { 'SetNull() Or 1': '1', '0 Or 0': '0' },
    expand: logic('or'),
  }),
  define('Not(a: test): test', {
    summary: 'The opposite.',
    examples: { 'Not(1 = 2)': '1' },
    safe: true,
    code: (a) => `${a} === 0`,
  }),
  define('If(test: test, then: any, else: any): any', {
    summary: 'Written `If test Then a Else b`. A null test takes the Else branch.',
    examples: { "If SetNull() Then 'a' Else 'b'": 'b', 'If 1 Then 1 Else 2.5': '1.0' },
    expand({ args: [test, a, b], target }) {
      const [type, nullable] = [target ?? typeOfChoice(a, b), a.nullable || b.nullable];
      return { kind: 'if', args: [test, cast(a, type), cast(b, type)], type, nullable };
    },
  }),
  internal('.truth(text: string): test', {
    safe: true,
    run: (text: string) => text.trim() !== '' && Number(text) !== 0,
  }),
  internal('.truth(number: number): test', { safe: true, code: (number) => `${number} !== 0` }),
];
