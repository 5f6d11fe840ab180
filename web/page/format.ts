// Numbers and times as the page writes them. Times are in the browser's zone.
const whole = new Intl.NumberFormat('en', { maximumFractionDigits: 0 });
const compact = new Intl.NumberFormat('en', { notation: 'compact', maximumSignificantDigits: 3 });
const twoDigits = (number: number): string => String(Math.floor(number)).padStart(2, '0');

export const count = (number: number): string => whole.format(number);
export const roughly = (number: number): string => compact.format(number);
export const counted = (number: number, noun: string): string =>
  `${count(number)} ${noun}${number === 1 ? '' : 's'}`;
export const sum = (numbers: number[]): number => numbers.reduce((total, number) => total + number, 0);

export function duration(seconds: number): string {
  if (seconds < 60) return `${seconds.toFixed(seconds < 1 ? 2 : 1)} s`;
  if (seconds < 3600) return `${Math.floor(seconds / 60)} min ${twoDigits(seconds % 60)} s`;
  return `${Math.floor(seconds / 3600)} h ${twoDigits((seconds / 60) % 60)} min`;
}

export function bytes(size: number): string {
  const power = Math.min(4, Math.floor(Math.log10(Math.max(1, size)) / 3));
  return `${Number((size / 1000 ** power).toPrecision(3))} ${['B', 'kB', 'MB', 'GB', 'TB'][power]}`;
}

export function moment(ms: number): string {
  const shifted = new Date(ms - new Date(ms).getTimezoneOffset() * 60_000);
  return shifted.toISOString().slice(0, 19).replace('T', ' ');
}

export const clock = (ms: number): string => moment(ms).slice(11);

export const instanceName = ({ job, invocation }: { job: string; invocation?: string }): string =>
  invocation === undefined ? job : `${job}.${invocation}`;
