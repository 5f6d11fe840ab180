// The text of PostgreSQL's intervals, understood just far enough to tell whether a column keeps all of one.
const SECOND = 1_000_000n;
const DAY = 86_400n * SECOND;
const MONTH = 30n * DAY;
const YEAR = 12n * MONTH;
/** How a unit's names start, and its microseconds. The first that matches counts. */
const UNITS = Object.entries({
  ...{ us: 1n, mic: 1n, ms: 1000n, millis: 1000n, mil: 1000n * YEAR, mon: MONTH, m: 60n * SECOND, s: SECOND },
  ...{ h: 3600n * SECOND, dec: 10n * YEAR, d: DAY, w: 7n * DAY, y: YEAR, c: 100n * YEAR },
});

/** It stands for `amount / divisor` units. */
interface Part {
  amount: bigint;
  divisor: bigint;
  unit: bigint;
}

/** `usual` is the unit of a number that has none. */
function partsOf(text: string, usual: bigint): Part[] {
  const spelt = text
    .toLowerCase()
    .replace(/^\s*p[^t]*/, (date) => date.replace('m', 'mon'))
    .replace(/(?<!\d)(\d+)-(\d+)(?:-(\d+))?/, '$1y $2mon 0$3d')
    .replace(/(?<=\d)\s+(?=[-+]?\d+:)/, 'd ')
    .replace(/(?<![\d:])(\d+):(\d+\.\d*)/, '$1m $2s')
    .replace(/(?<!\d)(\d+):(\d+)(?::([\d.]+))?/, '$1h $2m 0$3s');
  return Array.from(spelt.matchAll(/(?=\.?\d)(\d*)\.?(\d*)\s*([a-z]*)/g), ([, whole, fraction, name]) => ({
    amount: BigInt(whole + fraction),
    divisor: 10n ** BigInt(fraction.length),
    unit: UNITS.find(([start]) => name.startsWith(start))?.[1] ?? usual,
  }));
}

/** Months, days and the time are stored apart: 24 hours are no day. A part of a year becomes whole months. */
const fieldOf = (unit: bigint): number => Number(unit >= DAY) + Number(unit >= MONTH);

/** The step, such as `1 day` or `0.001 seconds`, to which an interval would be rounded in a column that has a step. */
export function stepMissedBy(text: string, step: string): string | undefined {
  const [{ unit: field, divisor: fineness }] = partsOf(step, SECOND);
  const parts = partsOf(text, field).filter(({ amount }) => amount > 0n);
  const misses = ({ amount, divisor, unit }: Part, least: bigint): boolean =>
    fieldOf(unit) < fieldOf(least) || (amount * unit) % (divisor * least) !== 0n;
  if (parts.some((part) => misses(part, field / fineness))) return step;
  return parts.some((part) => part.unit >= YEAR && misses(part, MONTH)) ? '1 month' : undefined;
}
