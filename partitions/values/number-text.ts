import { heapBuffer, u8 } from '../kernels/heap.ts';
import { add, exact, type Exact, multiply, negate, powerOfTen, rescale, type Rounding } from './exact.ts';

/** Reads the text between two addresses. Gives NaN where it is not a value. */
export type Parser = (start: number, end: number) => Exact;

export interface Formatter {
  bytesMax: number;
  /** Returns the address after the text. */
  write(value: Exact, at: number): number;
}

export const SPACE = 32;
export const ZERO = 48;
export const PLUS = 43;
export const MINUS = 45;
/** A double keeps any number of this many digits. */
export const SAFE_DIGITS = 15;
const NUMBER_BYTES_MAX = 400;

/** Reads digits with a sign and a point, as a decimal of the given scale. Without a rounding no digit may be lost. */
export function readDecimal(
  start: number,
  end: number,
  scale: number,
  point: number,
  rounding?: Rounding,
): Exact {
  while (start < end && u8[start] === SPACE) start++;
  while (start < end && u8[end - 1] === SPACE) end--;
  if (start === end || end - start > NUMBER_BYTES_MAX) return NaN;
  const negative = u8[start] === MINUS;
  if (negative || u8[start] === PLUS) start++;
  let high: Exact = 0;
  let low = 0;
  let lowDigits = 0;
  let pointAt = -1;
  for (let at = start; at < end; at++) {
    const digit = u8[at] - ZERO;
    if (digit >>> 0 > 9) {
      if (u8[at] !== point || pointAt >= 0) return NaN;
      pointAt = at;
      continue;
    }
    if (lowDigits === SAFE_DIGITS) {
      high = add(multiply(high, powerOfTen(SAFE_DIGITS)), low);
      low = lowDigits = 0;
    }
    low = low * 10 + digit;
    lowDigits++;
  }
  if (lowDigits === 0) return NaN;
  const digits = high === 0 ? low : add(multiply(high, powerOfTen(lowDigits)), low);
  const missing = pointAt < 0 ? scale : scale - (end - pointAt - 1);
  const value = negative ? negate(digits) : digits;
  return missing === 0 ? value : rescale(value, missing, rounding);
}

const FLOAT = /^ *[-+]?(\d+(\.\d*)?|\.\d+)(e[-+]?\d+)? *$/i;

export function readFloat(start: number, end: number, point: number): number {
  // A quotient of two exact doubles is correctly rounded, which covers the usual short numbers.
  if (end - start <= SAFE_DIGITS) {
    let pointAt = start;
    while (pointAt < end && u8[pointAt] !== point) pointAt++;
    const scale = Math.max(end - pointAt - 1, 0);
    const digits = readDecimal(start, end, scale, point) as number;
    if (!Number.isNaN(digits)) return digits / (powerOfTen(scale) as number);
  }
  if (end - start > NUMBER_BYTES_MAX) return NaN;
  const written = heapBuffer.toString('latin1', start, end);
  const text = point === 46 ? written : written.replace('.', '!').replace(String.fromCharCode(point), '.');
  return FLOAT.test(text) && Number.isFinite(Number(text)) ? Number(text) + 0 : NaN;
}

/** Writes a number below 2^31 with at least `width` digits. */
export function writeDigits(value: number, width: number, at: number): number {
  let rest = value | 0;
  let size = 1;
  for (let bound = 10; size < 10 && rest >= bound; bound *= 10) size++;
  const end = at + (size < width ? width : size);
  for (let place = end - 1; place >= at; place--) {
    const next = (rest / 10) | 0;
    u8[place] = ZERO + rest - next * 10;
    rest = next;
  }
  return end;
}

/** Writes a decimal plainly, with at least `wholeDigits` before its point. */
export function writeDecimal(
  value: Exact,
  scale: number,
  point: number,
  at: number,
  wholeDigits = 1,
): number {
  if (value < 0) {
    u8[at++] = MINUS;
    value = negate(value);
  }
  const width = scale + wholeDigits;
  let end: number;
  if (typeof value === 'bigint')
    end = at + heapBuffer.write(value.toString().padStart(width, '0'), at, 'latin1');
  else if (value < 1e9) end = writeDigits(value, width, at);
  else {
    const low = value % 1e9;
    end = writeDigits(low, 9, writeDigits((value - low) / 1e9, width - 9, at));
  }
  if (scale === 0) return end;
  for (let place = end; place > end - scale; place--) u8[place] = u8[place - 1];
  u8[end - scale] = point;
  return end + 1;
}

/** The shortest text that reads back as the same value. */
export function floatText(value: number, single: boolean): string {
  for (let digits = 1; single && digits <= 9; digits++) {
    const short = Number(value.toPrecision(digits));
    if (Math.fround(short) === value) return String(short);
  }
  return String(value);
}

const NUMBER = /^ *([-+]?)(?=\.?\d)(\d*)(?:\.(\d*))?(?:e([-+]?\d{1,3}))? *$/i;

/** As readDecimal, for a JavaScript string, which may have an exponent. */
export function textToDecimal(text: string, scale: number, rounding?: Rounding): Exact {
  const match = text.length <= NUMBER_BYTES_MAX ? NUMBER.exec(text) : null;
  if (!match) return NaN;
  const [, sign, whole, fraction = '', exponent = '0'] = match;
  const digits = sign + whole + fraction;
  const value = digits.length <= SAFE_DIGITS ? Number(digits) + 0 : exact(BigInt(digits));
  return rescale(value, scale - fraction.length + Number(exponent), rounding);
}

/** Respells `7.25-`, `(7.25)` and `−7.25`. Digits alone in brackets may be a note or a code. */
export function withMinusFirst(text: string): string {
  const [, ...forms] =
    /^ *(?:(\d|\d.*\d)-|\((\d.*[.,]\d+)\)|−(\d.*?)) *$/.exec(text.length > NUMBER_BYTES_MAX ? '' : text) ??
    [];
  const digits = forms.find(Boolean);
  return digits ? `-${digits}` : text;
}

/** A spreadsheet shows 12 digits or more in this form, and saves only those that it shows. */
export function mayLackDigits(text: string): boolean {
  const [, fraction = '', exponent] = /^ *-?[1-9](?:[.,](\d+))?E\+(\d\d) *$/.exec(text) ?? [];
  return Number(exponent) > Math.max(10, fraction.length);
}

/** The decimal that a float's shortest text spells, so that 0.29 is 0.29 and not a little less. */
export function floatToDecimal(value: number, single: boolean, scale: number, rounding?: Rounding): Exact {
  return textToDecimal(floatText(value, single), scale, rounding);
}

export function decimalToFloat(value: Exact, scale: number): number {
  if (typeof value === 'number' && scale <= SAFE_DIGITS) return value / (powerOfTen(scale) as number);
  return Number(`${value}e-${scale}`);
}
