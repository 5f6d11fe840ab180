// The conversions that DataStage does implicitly when a value has more detail than its column.
import type { Flow } from './flow.ts';

/** Digits after the point. */
export const scaleOf = (type = 'dfloat'): number =>
  /float|string/.test(type) ? Infinity : Number(/^decimal\[\d+,(\d+)/.exec(type)?.[1] ?? 0);

export const isInteger = (type = ''): boolean => /^u?int/.test(type);

export const hasFraction = (type = ''): boolean => /^(decimal|[sd]float)/.test(type) && scaleOf(type) > 0;

export const boundOf = (type: string): number => Number(/max=(\d+)/.exec(type)?.[1] ?? Infinity);

/** What no value of a type reaches, as a number. */
function ceilingOf(type: string): number {
  const [, sign, bits] = /^(u?)int(\d+)/.exec(type) ?? [];
  if (bits) return 2 ** (Number(bits) - Number(sign === ''));
  const precision = /^decimal\[(\d+)/.exec(type)?.[1];
  return 10 ** (precision ? Number(precision) - scaleOf(type) : boundOf(type));
}

/** Whether DataStage would clamp or cut some values on their way into another type. */
function mayOverflow(from: string, to: string): boolean {
  if (/^(date|time|raw)/.test(from)) return false;
  if (isInteger(to)) return ceilingOf(from) > ceilingOf(to) || (to.startsWith('u') && !from.startsWith('u'));
  return [from, to].every((own) => own.startsWith('string[')) && boundOf(from) > boundOf(to);
}

/** A value of one type that goes into a column or a variable of another. */
export type Assignment = [name: string, from: string | undefined, to: string];

export function noteOverflows(flow: Flow, assignments: Assignment[]): void {
  const tight = assignments.filter(([, from, to]) => from && mayOverflow(from, to));
  const list = [...new Set(tight.map(([name, from, to]) => `${name} (${from} into ${to})`))].join(', ');
  if (list)
    flow.note(
      `in ${flow.place}, a value that does not fit makes a bad row, where DataStage would clamp or cut it: ${list}`,
    );
}

/** For a computed value that goes into a decimal. */
export const rounded = (expr: string): string => `DecimalToDecimal(${expr}, 'round_inf')`;

export const truncated = (expr: string): string => `DecimalToDecimal(${expr}, 'trunc_zero')`;

/** A value of a known type, with the conversion spelled out where it loses detail. */
export function narrowed(expr: string, from = '', to: string): string {
  if (from.startsWith('timestamp') && to === 'date') return `TimestampToDate(${expr})`;
  if (from.startsWith('timestamp') && /^time\b/.test(to))
    return narrowed(`TimestampToTime(${expr})`, from.replace('stamp', ''), to);
  if (from === `${to}[microseconds]`) return `Left(${expr}, ${to === 'time' ? 8 : 19})`;
  const isExact = isInteger(to) || to.startsWith('decimal');
  return isExact && hasFraction(from) && scaleOf(from) > scaleOf(to) ? truncated(expr) : expr;
}
