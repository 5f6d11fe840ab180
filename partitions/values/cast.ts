import {
  type DataType,
  decimal,
  DFLOAT,
  INT64,
  isBits,
  isNumeric,
  scaleOf,
  showType,
  STRING,
  TIMESTAMP,
} from '../../config/data-type.ts';
import { limits } from '../../config/limits.ts';
import { BadValue } from './bad-value.ts';
import { dateOf, timeOf, timestampFrom } from './calendar.ts';
import { type Exact, isInvalid, rescale, type Rounding } from './exact.ts';
import { decimalToFloat, floatText, floatToDecimal } from './number-text.ts';
import { rangeOf, rangeTest } from './range.ts';
import { formatString, formatterFor } from './value-text.ts';

export function wholeDigitsOf(type: DataType): number {
  return type.kind === 'decimal' ? type.precision - type.scale : String(rangeOf(type)[1]).length;
}

/** A decimal with this many digits on each side, or as many before the point as there is room for. */
export function decimalWith(wholeDigits: number, scale: number): DataType {
  const kept = Math.min(scale, limits.decimalDigitsMax);
  return decimal(Math.max(1, Math.min(wholeDigits + kept, limits.decimalDigitsMax)), kept);
}

/** Whether every value of one type is a value of another, held in the same way. */
export function isSubtype(from: DataType, to: DataType): boolean {
  if (from.kind === 'text' || from.kind === 'raw') {
    return to.kind === from.kind && (to.length ?? Infinity) >= (from.length ?? Infinity);
  }
  return isHeldAlike(from, to) && rangeOf(from).every(rangeTest(to));
}

/** Whether a value of one type has the same cell in the other. */
export function isHeldAlike(a: DataType, b: DataType): boolean {
  if (a.kind === 'float' || b.kind === 'float') return a.name === b.name;
  return isNumeric(a) && isNumeric(b) ? scaleOf(a) === scaleOf(b) : a.kind === b.kind;
}

/** The type in which values of two types can meet, if there is one. */
export function commonType(a: DataType, b: DataType): DataType | undefined {
  if ('microseconds' in b && a.kind === b.kind) return b;
  if (a.kind === b.kind && isBits(a) !== isBits(b)) return STRING;
  if (isSubtype(b, a)) return a;
  if (isSubtype(a, b)) return b;
  if (isNumeric(a) && isNumeric(b)) {
    if (a.kind === 'float' || b.kind === 'float') return DFLOAT;
    if (isSubtype(a, INT64) && isSubtype(b, INT64)) return INT64;
    return decimalWith(Math.max(wholeDigitsOf(a), wholeDigitsOf(b)), Math.max(scaleOf(a), scaleOf(b)));
  }
  if (a.kind === 'text' && b.kind === 'text') return STRING;
  const kinds = [a.kind, b.kind];
  return kinds.includes('date') && kinds.includes('timestamp') ? TIMESTAMP : undefined;
}

function converter(from: DataType, to: DataType, rounding?: Rounding): ((value: Exact) => Exact) | undefined {
  if (from.kind === 'date' && to.kind === 'timestamp') return (value) => timestampFrom(value as number, 0);
  if (from.kind === 'timestamp' && to.kind === 'date')
    return (value) => (timeOf(value) === 0 ? dateOf(value) : NaN);
  if (!isNumeric(from) || !isNumeric(to)) return undefined;
  const [fromScale, toScale, single] = [scaleOf(from), scaleOf(to), from.name === 'sfloat'];
  if (to.kind === 'float') {
    const round = to.name === 'sfloat' ? Math.fround : Number;
    if (from.kind === 'float') return (value) => round(Number(floatText(value as number, single)));
    return (value) => round(decimalToFloat(value, fromScale));
  }
  if (from.kind === 'float') return (value) => floatToDecimal(value as number, single, toScale, rounding);
  return (value) => rescale(value, toScale - fromScale, rounding);
}

/** Converts between types that hold numbers, if they can be. A value that would be cut or rounded unasked is bad. */
export function casterFor(
  from: DataType,
  to: DataType,
  rounding?: Rounding,
): ((value: Exact) => Exact) | undefined {
  const convert = converter(from, to, rounding);
  if (!convert) return undefined;
  const fits = rangeTest(to);
  return (value) => {
    const result = convert(value);
    if (fits(result)) return result;
    const reason = `${formatString(formatterFor(from), value)} does not fit ${showType(to)}`;
    if (!isInvalid(result)) throw new BadValue(reason);
    const way = to.kind === 'date' ? 'TimestampToDate(x)' : "DecimalToDecimal(x, 'round_inf')";
    throw new BadValue(`${reason} without rounding`, `To round it, say so: ${way}.`);
  };
}
