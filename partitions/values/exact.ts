// Integers, decimals (without their point), dates and times are exact. Each is a number whenever a double
// holds it safely and a bigint only otherwise, so equal values always have the same form.
import { BadValue } from './bad-value.ts';

export type Exact = number | bigint;

export const ROUNDINGS = ['ceil', 'floor', 'round_inf', 'trunc_zero'] as const;
export type Rounding = (typeof ROUNDINGS)[number];

export const SAFE = Number.MAX_SAFE_INTEGER;

export function exact(value: bigint): Exact {
  return value >= -SAFE && value <= SAFE ? Number(value) : value;
}

const powers: Exact[] = [];

export function powerOfTen(exponent: number): Exact {
  return (powers[exponent] ??= exact(10n ** BigInt(exponent)));
}

export function add(a: Exact, b: Exact): Exact {
  if (typeof a === 'number' && typeof b === 'number' && Math.abs(a + b) <= SAFE) return a + b;
  return exact(BigInt(a) + BigInt(b));
}

export function negate(value: Exact): Exact {
  return typeof value === 'number' ? 0 - value : -value;
}

export function subtract(a: Exact, b: Exact): Exact {
  return add(a, negate(b));
}

export function multiply(a: Exact, b: Exact): Exact {
  if (typeof a === 'number' && typeof b === 'number' && Math.abs(a * b) <= SAFE) return a * b + 0;
  return exact(BigInt(a) * BigInt(b));
}

/** Has the sign of `a`. */
export function remainder(a: Exact, b: Exact): Exact {
  if (b === 0) throw new BadValue('division by zero');
  return typeof a === 'number' && typeof b === 'number' ? (a % b) + 0 : exact(BigInt(a) % BigInt(b));
}

export function divide(a: Exact, b: Exact, rounding: Rounding): Exact {
  const left = remainder(a, b);
  const whole =
    typeof a === 'number' && typeof b === 'number'
      ? (a - (left as number)) / b + 0
      : exact(BigInt(a) / BigInt(b));
  if (left === 0 || rounding === 'trunc_zero') return whole;
  const sign = a < 0 === b < 0 ? 1 : -1;
  const awayFromZero =
    rounding === 'round_inf'
      ? multiply(magnitude(left), 2) >= magnitude(b)
      : (rounding === 'ceil') === sign > 0;
  return awayFromZero ? add(whole, sign) : whole;
}

export function magnitude(value: Exact): Exact {
  return value < 0 ? negate(value) : value;
}

/** Gives a decimal `by` more digits after its point. Without a rounding, the result is NaN if digits would be lost. */
export function rescale(value: Exact, by: number, rounding?: Rounding): Exact {
  if (by >= 0) return by === 0 ? value : multiply(value, powerOfTen(by));
  if (!rounding && remainder(value, powerOfTen(-by)) !== 0) return NaN;
  return divide(value, powerOfTen(-by), rounding ?? 'trunc_zero');
}

/** Parsers and casts give NaN for what is not a value. */
export function isInvalid(value: Exact): boolean {
  return value !== value;
}
