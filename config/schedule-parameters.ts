// DataWorks' scheduling parameters. ${...} formats the business date, and $[...] the scheduled time.
import type { DateTime } from 'luxon';
import { businessDate, type Clock, momentAt } from './clock.ts';
import { jobError, type Position } from './diagnostics.ts';

/** Each field's spelling, longest first, and Luxon's. */
const FIELDS: Record<string, string> = {
  yyyy: 'yyyy',
  hh24: 'HH',
  hh12: 'hh',
  h24: 'HH',
  yy: 'yy',
  mm: 'MM',
  dd: 'dd',
  hh: 'hh',
  mi: 'mm',
  ss: 'ss',
};
/** Four y's can be read in only one way, or a long run of them would take exponential time to refuse. */
const FIELD = Object.keys(FIELDS).join('|').replace('|yy|', '|yy(?!yy)|');
const FORMAT = `(?:${FIELD})(?:[-:/_. T]?(?:${FIELD}))*`;
const OFFSET = String.raw`[-+]\d{1,6}(?:\*\d{1,6})?(?:/24(?:/60){0,2})?`;
const SHIFTED = new RegExp(`^(${FORMAT})((?:${OFFSET})*)$`);
const MONTHS = new RegExp(String.raw`^add_months\((${FORMAT}), ?([-+]?\d{1,6})(?:\*(\d{1,3}))?\)$`);
const PREVIOUS = /^prevcyctime\((.*)\)$/;
const HAS_TIME = /h|mi|ss/;
const SECONDS_IN = [86_400, 3600, 60, 1];

export const SCHEDULE_EXPRESSION =
  /\$\{[^{}]*\}|\$\[[^[\]]*\]|\$(?:bizdate|bizmonth|cyctime|gmtdate|prevcyctime)(?![a-z])/g;

/** The schedule expressions in some text, without the references to parameters that look like them. */
export function scheduleExpressionsIn(text: string): string[] {
  return (text.match(SCHEDULE_EXPRESSION) ?? []).filter(
    (own) => own[1] !== '{' || SHIFTED.test(own.slice(2, -1)),
  );
}

export const tellsTime = (expression: string): boolean =>
  expression.endsWith('cyctime') || (/^\$[{[]/.test(expression) && /hh|h24|mi|ss/.test(expression));

function formatted(moment: DateTime, format: string): string {
  if (!moment.isValid || moment.year < 1 || moment.year > 9999)
    throw jobError('this offset goes beyond the calendar');
  return format.replace(new RegExp(FIELD, 'g'), (field) => moment.toFormat(FIELDS[field]));
}

/** Each offset as a count, and how many times it is divided: 0 for whole units, 1 for hours, and so on. */
function offsetsIn(text: string): [count: number, divisions: number][] {
  return (text.match(new RegExp(OFFSET, 'g')) ?? []).map((offset) => {
    const [product, ...divisors] = offset.split('/');
    return [product.split('*').reduce((count, factor) => count * Number(factor), 1), divisors.length];
  });
}

/** Whole days go by the calendar, and the rest by elapsed time. */
function fromTime(format: string, offsets: string, { atMs, zone }: Clock): string {
  const shifted = offsetsIn(offsets).reduce(
    (moment, [count, divisions]) =>
      moment.plus(divisions === 0 ? { days: count } : { seconds: count * SECONDS_IN[divisions] }),
    momentAt(atMs, zone),
  );
  return formatted(shifted, format);
}

/** The clock of the scheduled time before this one. */
function previous(clock: Clock, at?: Position): Clock {
  if (!clock.previousMs) throw jobError('$prevcyctime needs a schedule', { at });
  return { ...clock, atMs: clock.previousMs() };
}

function named(name: string, clock: Clock): string {
  const [time, day] = [momentAt(clock.atMs, clock.zone), businessDate(clock)];
  if (name === 'bizdate') return formatted(day, 'yyyymmdd');
  if (name === 'bizmonth')
    return formatted(day.hasSame(time, 'month') ? day.minus({ months: 1 }) : day, 'yyyymm');
  if (name === 'gmtdate') return formatted(time, 'yyyymmdd');
  return fromTime('yyyymmddhh24miss', '', name === 'cyctime' ? clock : previous(clock));
}

/** The value of one match of SCHEDULE_EXPRESSION. Undefined for braces that hold something else, such as a name. */
export function scheduleValue(expression: string, clock: Clock, at?: Position): string | undefined {
  const [bracket, inside] = [expression[1], expression.slice(2, -1)];
  if (bracket !== '{' && bracket !== '[') return named(expression.slice(1), clock);
  const months = bracket === '[' && MONTHS.exec(inside);
  if (months)
    return formatted(
      momentAt(clock.atMs, clock.zone).plus({ months: Number(months[2]) * Number(months[3] ?? 1) }),
      months[1],
    );
  if (bracket === '{' && PREVIOUS.test(inside))
    throw jobError(`${expression} is not a schedule expression`, { at, hint: `Write it as $[${inside}].` });
  const ofPrevious = SHIFTED.exec(PREVIOUS.exec(inside)?.[1] ?? '');
  if (ofPrevious) return fromTime(ofPrevious[1], ofPrevious[2], previous(clock, at));
  const [, format, offsets] = SHIFTED.exec(inside) ?? [];
  if (format === undefined) {
    if (bracket === '{' && !/^(yy|mm|dd)+(?![a-z_])/i.test(inside) && !/^yyyy/i.test(inside))
      return undefined;
    throw jobError(`${expression} is not a schedule expression`, {
      at,
      hint: 'Its fields are yyyy, yy, mm, dd, hh24, hh, mi and ss, in small letters, as in $[yyyymmddhh24miss-1/24].',
    });
  }
  const isLoose = bracket === '{' ? HAS_TIME.test(format) || offsets.includes('/') : /(?<!h)h24/.test(format);
  if (isLoose)
    clock.warn?.(
      `${expression} is taken for $[${inside.replace(/(?<!h)h24/, 'hh24')}], which is how to write it`,
      at,
    );
  if (bracket === '{' && !isLoose) {
    const unit = format.includes('dd') ? 'days' : format.includes('mm') ? 'months' : 'years';
    return formatted(
      businessDate(clock).plus({ [unit]: offsetsIn(offsets).reduce((sum, [count]) => sum + count, 0) }),
      format,
    );
  }
  if (/^[-+]\d+$/.test(offsets) && !/dd|h|mi|ss/.test(format))
    clock.warn?.(
      `the offset in ${expression} is in days; for months, write $[add_months(${format},${offsets})]`,
      at,
    );
  return fromTime(format, offsets, clock);
}

/** Puts the value of each schedule expression into some text. */
export function withScheduleValues(text: string, clock: Clock, at?: Position): string {
  return text.replace(
    SCHEDULE_EXPRESSION,
    (expression) => scheduleValue(expression, clock, at) ?? expression,
  );
}
