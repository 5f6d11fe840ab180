import { type DataType, DFLOAT, INT64, scaleOf } from '../../../config/data-type.ts';
import { jobError, showValue } from '../../../config/diagnostics.ts';
import { BadValue } from '../../../partitions/values/bad-value.ts';
import { casterFor, commonType, decimalWith, wholeDigitsOf } from '../../../partitions/values/cast.ts';
import {
  divide,
  exact,
  type Exact,
  magnitude,
  negate,
  remainder,
  type Rounding,
} from '../../../partitions/values/exact.ts';
import { cast } from '../coercion.ts';
import { type CallSite, define, type FunctionDefinition, internal } from '../definition.ts';
import { aligned, quotient } from './operators.ts';

function signedType({ args: [{ type }] }: CallSite): DataType {
  if (type.kind !== 'integer') return type;
  return type.name === 'uint64' ? decimalWith(20, 0) : INT64;
}

function wholeType({ args: [{ type }] }: CallSite): DataType {
  return type.kind === 'decimal' && wholeDigitsOf(type) >= 18
    ? decimalWith(wholeDigitsOf(type) + 1, 0)
    : INT64;
}

const rounding = (mode: Rounding) => (site: CallSite, result: DataType) =>
  casterFor(site.args[0].type, result, mode)!;

function extreme(name: string, operator: string, examples: Record<string, string>): FunctionDefinition[] {
  return [
    define(`${name}(a: number, b: number): number`, {
      summary: `The ${operator === '>' ? 'greater' : 'lesser'} of two numbers.`,
      examples,
      expand: ({ args: [a, b] }, expander) =>
        expander.call(`.${name}`, ...[a, b].map((side) => cast(side, commonType(a.type, b.type)!))),
    }),
    internal(`.${name}(a: number, b: number): number`, {
      safe: true,
      type: ({ args }) => args[0].type,
      code: (a, b) => `${a} ${operator} ${b} ? ${a} : ${b}`,
    }),
  ];
}

const FLOAT_FUNCTIONS: [string, string, (x: number) => number, string, string][] = [
  ['Sqrt', 'The square root.', Math.sqrt, '2.25', '1.5'],
  ['Exp', 'e to the power x.', Math.exp, '0', '1'],
  ['Ln', 'The natural logarithm.', Math.log, '1', '0'],
  ['Log10', 'The logarithm to base 10.', Math.log10, '1000', '3'],
  ['Sin', 'The sine of x radians.', Math.sin, '0', '0'],
  ['Cos', 'The cosine of x radians.', Math.cos, '0', '1'],
  ['Tan', 'The tangent of x radians.', Math.tan, '0', '0'],
  ['Asin', 'The arc sine, in radians.', Math.asin, '1', '1.5707963267948966'],
  ['Acos', 'The arc cosine, in radians.', Math.acos, '1', '0'],
  ['Atan', 'The arc tangent, in radians.', Math.atan, '1', '0.7853981633974483'],
];

const BIT_FUNCTIONS: [string, string, (a: bigint, b: bigint) => bigint, string][] = [
  ['BitAnd', 'both have', (a, b) => a & b, '256'],
  ['BitOr', 'either has', (a, b) => a | b, '496'],
  ['BitXOr', 'only one has', (a, b) => a ^ b, '240'],
];

export const numberFunctions = [
  define('Neg(x: number): number', {
    summary: 'Also written `-x`. It binds tighter than `^`.',
    examples: { 'Neg(1.50)': '-1.50', '-2 ^ 2': '4' },
    checked: true,
    type: signedType,
    run: negate,
  }),
  define('Abs(x: number): number', {
    summary: 'Without its sign.',
    examples: { 'Abs(-1.5)': '1.5' },
    checked: true,
    type: signedType,
    run: magnitude,
  }),
  define('Ceil(x: number): exact', {
    summary: 'The least whole number that is not below x.',
    examples: { 'Ceil(2.01)': '3', 'Ceil(-1.5)': '-1' },
    type: wholeType,
    bind: rounding('ceil'),
  }),
  define('Floor(x: number): exact', {
    summary: 'The greatest whole number that is not above x.',
    examples: { 'Floor(2.99)': '2', 'Floor(-1.5)': '-2' },
    type: wholeType,
    bind: rounding('floor'),
  }),
  define('AsInteger(x: number): exact', {
    summary: 'The whole part.',
    examples: { 'AsInteger(-2.9)': '-2', "AsInteger('12')": '12' },
    type: () => INT64,
    bind: rounding('trunc_zero'),
  }),
  define('AsDouble(x: float): float', {
    summary: 'As a float.',
    examples: { 'AsDouble(4.50)': '4.5' },
    expand: ({ args }) => cast(args[0], DFLOAT),
  }),
  define('DecimalToDFloat(x: float, option?: const): float', {
    summary: "As a float. The option 'fix_zero' changes nothing.",
    examples: { 'DecimalToDFloat(4.50)': '4.5', "DecimalToDFloat(0.00, 'fix_zero')": '0' },
    expand({ args, constants: [option = 'fix_zero'] }) {
      if (option.toLowerCase() !== 'fix_zero') throw jobError(`DecimalToDFloat has no option ${option}`);
      return cast(args[0], DFLOAT);
    },
  }),
  define('AsFloat(x: float): float', {
    summary: 'As a float of single precision.',
    examples: { 'AsFloat(16777217)': '16777216' },
    expand: ({ args }) => cast(args[0], { kind: 'float', name: 'sfloat' }),
  }),
  ...BIT_FUNCTIONS.map(([name, which, combine, result]) =>
    define(`${name}(a: long, b: long): long`, {
      summary: `The bits that ${which}.`,
      examples: { [`${name}(352, 400)`]: result },
      checked: true,
      run: (a: Exact, b: Exact) => exact(combine(BigInt(a), BigInt(b))),
    }),
  ),
  define('Div(a: number, b: number): number', {
    summary: 'The whole part of the quotient.',
    examples: { 'Div(7, 2)': '3', 'Div(-7.5, 2)': '-3' },
    expand: ({ args }, expander) => expander.call('.Div', ...aligned(args, expander)),
  }),
  internal('.Div(a: exact, b: exact): exact', {
    checked: true,
    type: (site) => (site.args[0].type.kind === 'integer' ? signedType(site) : decimalWith(38, 0)),
    run: (a: Exact, b: Exact) => divide(a, b, 'trunc_zero'),
  }),
  internal('.Div(a: float, b: float): float', {
    checked: true,
    run: (a: number, b: number) => Math.trunc(quotient(a, b)) + 0,
  }),
  define('Mod(a: number, b: number): number', {
    summary: 'The remainder, with the sign of a.',
    examples: { 'Mod(7, 2)': '1', 'Mod(-7.5, 2)': '-1.5' },
    expand: ({ args }, expander) => expander.call('.Mod', ...aligned(args, expander)),
  }),
  internal('.Mod(a: number, b: number): number', {
    checked: true,
    type: ({ args: [{ type }] }) =>
      type.kind === 'decimal' ? decimalWith(wholeDigitsOf(type), scaleOf(type)) : type,
    run: remainder,
  }),
  ...extreme('Max', '>', { 'Max(6, 101)': '101' }),
  ...extreme('Min', '<', { 'Min(6, 1.5)': '1.5' }),
  define('Pwr(x: float, y: float): float', {
    summary: 'x to the power y; also written `x ^ y` and `x ** y`.',
    examples: { '2 ** 10': '1024' },
    checked: true,
    run: Math.pow,
  }),
  ...FLOAT_FUNCTIONS.map(([name, summary, run, argument, result]) =>
    define(`${name}(x: float): float`, {
      summary,
      examples: { [`${name}(${argument})`]: result },
      checked: true,
      run,
    }),
  ),
  define('Dtx(n: long): string', {
    summary: 'In hexadecimal.',
    examples: { 'Dtx(12)': 'C' },
    safe: true,
    run: (value: Exact) => value.toString(16).toUpperCase(),
  }),
  define('Xtd(s: string): long', {
    summary: 'From hexadecimal.',
    examples: { "Xtd('C')": '12' },
    checked: true,
    run(text: string) {
      if (!/^[\da-f]{1,32}$/i.test(text)) throw new BadValue(`${showValue(text)} is not hexadecimal`);
      return exact(BigInt(`0x${text}`));
    },
  }),
];
