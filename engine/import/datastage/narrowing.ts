// The conversions that DataStage does implicitly when a value has more detail than its column.

/** Digits after the point. */
export const scaleOf = (type = 'dfloat'): number =>
  /float|string/.test(type) ? Infinity : Number(/^decimal\[\d+,(\d+)/.exec(type)?.[1] ?? 0);

export const isInteger = (type = ''): boolean => /^u?int/.test(type);

export const hasFraction = (type = ''): boolean => /^(decimal|[sd]float)/.test(type) && scaleOf(type) > 0;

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
