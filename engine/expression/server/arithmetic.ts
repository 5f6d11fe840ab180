// The operators on untyped values. In this folder a `bytes` parameter takes one as it is held.
import { UNTYPED } from '../../../config/data-type.ts';
import { u8 } from '../../../partitions/kernels/heap.ts';
import { kernels } from '../../../partitions/kernels/kernels.ts';
import {
  add,
  divide,
  type Exact,
  magnitude,
  multiply,
  negate,
  remainder,
  rescale,
  subtract,
} from '../../../partitions/values/exact.ts';
import { type FunctionDefinition, internal } from '../definition.ts';
import { slice, stored } from '../text-space.ts';
import {
  aligned,
  bounded,
  computed,
  type Decimal,
  fromFloat,
  isUnprinted,
  numberIn,
  operand,
  PLACES_KEPT,
  PLACES_TRUSTED,
  PRECISION,
  showNumber,
  toFloat,
} from './numbers.ts';

const EXACT_POWER_MAX = 400;
const type = () => UNTYPED;

function unary(name: string, compute: (x: Decimal) => Decimal, places = PLACES_KEPT): FunctionDefinition {
  return internal(`${name}(x: bytes): bytes`, {
    type,
    run: (start: number, end: number) => computed(compute(operand(start, end, places))),
  });
}

type Binary = (a: Decimal, b: Decimal) => Decimal;

function binary(name: string, compute: Binary, places = PLACES_KEPT): FunctionDefinition {
  return internal(`${name}(a: bytes, b: bytes): bytes`, {
    type,
    run: (a: number, aEnd: number, b: number, bEnd: number) =>
      computed(compute(operand(a, aEnd, places), operand(b, bEnd, places))),
  });
}

function atOneScale(compute: (a: Exact, b: Exact) => Exact): Binary {
  return (a, b) => {
    const [left, right, scale] = aligned(a, b);
    return { digits: compute(left, right), scale };
  };
}

const greater = atOneScale((a, b) => (a > b ? a : b));
const lesser = atOneScale((a, b) => (a < b ? a : b));
const product: Binary = (a, b) => ({ digits: multiply(a.digits, b.digits), scale: a.scale + b.scale });

const quotient: Binary = (a, b) => {
  const [left, right] = aligned(a, b);
  const scale = remainder(left, right) === 0 ? 0 : PLACES_KEPT;
  return { digits: divide(rescale(left, scale), right, 'round_inf'), scale };
};

const wholeQuotient: Binary = (a, b) => {
  const [left, right] = aligned(a, b);
  return { digits: divide(left, right, 'trunc_zero'), scale: 0 };
};

const power: Binary = (base, exponent) => {
  const times = toFloat(exponent);
  if (!Number.isInteger(times) || times < 0 || times > EXACT_POWER_MAX)
    return fromFloat(toFloat(base) ** times);
  let result: Decimal = { digits: 1, scale: 0 };
  for (let done = 0; done < times; done++) result = bounded(product(result, base));
  return result;
};

const wholePart = ({ digits, scale }: Decimal): Exact => rescale(digits, -scale, 'trunc_zero');

function printed(start: number, end: number): string {
  return showNumber(numberIn(start, end, PRECISION)!);
}

function bytesOf(start: number, end: number): Uint8Array {
  return isUnprinted(start, end) ? Buffer.from(printed(start, end)) : u8.subarray(start, end);
}

function order(a: number, aEnd: number, b: number, bEnd: number): number {
  const left = numberIn(a, aEnd, PLACES_TRUSTED);
  const right = left && numberIn(b, bEnd, PLACES_TRUSTED);
  if (right) return Number(atOneScale(subtract)(left, right).digits);
  if (isUnprinted(a, aEnd) || isUnprinted(b, bEnd)) return Buffer.compare(bytesOf(a, aEnd), bytesOf(b, bEnd));
  return kernels.compareBytes(a, aEnd, b, bEnd);
}

export const arithmetic = [
  binary('+', atOneScale(add)),
  binary('-', atOneScale(subtract)),
  binary('*', product),
  binary('/', quotient),
  binary('Pwr', power),
  binary('Div', wholeQuotient, PLACES_TRUSTED),
  binary('Mod', atOneScale(remainder), PLACES_TRUSTED),
  binary('Max', greater),
  binary('Min', lesser),
  unary('Neg', (x) => ({ ...x, digits: negate(x.digits) })),
  unary('Abs', (x) => ({ ...x, digits: magnitude(x.digits) })),
  unary('Int', (x) => ({ digits: wholePart(x), scale: 0 }), PLACES_TRUSTED),
  internal('Num(x: bytes): test', {
    safe: true,
    run: (start: number, end: number) => start === end || numberIn(start, end, 0) !== undefined,
  }),
  internal('.order(a: bytes, b: bytes): int', {
    safe: true,
    run: (a: number, aEnd: number, b: number, bEnd: number) => Math.sign(order(a, aEnd, b, bEnd)),
  }),
  internal('.truth(x: bytes): test', {
    safe: true,
    run: (start: number, end: number) => start < end && numberIn(start, end, PLACES_TRUSTED)?.digits !== 0,
  }),
  internal('.print(x: bytes): bytes', {
    safe: true,
    run: (start: number, end: number) =>
      isUnprinted(start, end) ? stored(printed(start, end)) : slice(start, end),
  }),
  // Text that is no number is left for the conversion that follows to judge.
  internal('.plainNumber(x: bytes, places: int): bytes', {
    safe: true,
    run(start: number, end: number, places: number) {
      const number = numberIn(start, end, places);
      return number ? stored(showNumber(number)) : slice(start, end);
    },
  }),
  internal('.operand(x: bytes, places: int): string', {
    run: (start: number, end: number, places: number) => showNumber(operand(start, end, places)),
  }),
  internal('.whole(x: bytes): long', {
    checked: true,
    run: (start: number, end: number) => wholePart(operand(start, end, PLACES_TRUSTED)),
  }),
  internal('.floatDigits(x: float): string', { run: (x: number) => showNumber(fromFloat(x)) }),
  internal('.computed(x: float): bytes', { type, run: (x: number) => computed(fromFloat(x)) }),
];
