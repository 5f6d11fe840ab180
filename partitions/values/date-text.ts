import { TIMESTAMP } from '../../config/data-type.ts';
import { heapBuffer, u8 } from '../kernels/heap.ts';
import { kernels } from '../kernels/kernels.ts';
import { MOMENT_SLOT_BYTES } from '../kernels/layout.ts';
import {
  dateFrom,
  dateOf,
  firstDayOfYear,
  isoWeekOf,
  partsOf,
  SECOND,
  timeFrom,
  timeOf,
  timestampFrom,
  weekdayOf,
  yearDayOf,
} from './calendar.ts';
import { compileDatePattern, Part, type PatternStep } from './date-pattern.ts';
import { type Exact, isInvalid, subtract } from './exact.ts';
import { fixedLayoutOf, type MomentKind } from './fixed-moment.ts';
import { type Formatter, MINUS, type Parser, PLUS, SPACE, writeDigits, ZERO } from './number-text.ts';
import { rangeTest } from './range.ts';

const POINT = 46;
const COLON = 58;
const LETTER_Z = 90;
const OFFSET_SECONDS_MAX = 16 * 3600;
const UTC = /^(UTC|GMT)$/;
const isTimestamp = rangeTest(TIMESTAMP);
const parts = new Int32Array(Part.literal);

/** Reads `+01`, `+0100`, `+01:00` or `+1:00` from its sign on. Old local times have seconds too. */
function readSignedOffset(start: number, end: number): number {
  let at = readDigits(Part.offset, u8[start + 2] === COLON ? 1 : 2, 2, start + 1, end);
  let seconds = 3600 * parts[Part.offset];
  for (let unit = 60; at >= 0 && at < end && unit >= 1; unit /= 60) {
    const after = readDigits(Part.offset, 2, 2, u8[at] === COLON ? at + 1 : at, end);
    if (after < 0 || parts[Part.offset] > 59) break;
    seconds += unit * parts[Part.offset];
    at = after;
  }
  parts[Part.offset] = u8[start] === MINUS ? -seconds : seconds;
  return seconds > OFFSET_SECONDS_MAX ? -1 : at;
}

/** Reads an offset or a name of UTC, if one is there. */
function readOffset(start: number, end: number): number {
  const at = u8[start] === SPACE ? start + 1 : start;
  parts[Part.offset] = 0;
  if (at >= end) return start;
  if (u8[at] === PLUS || u8[at] === MINUS) return readSignedOffset(at, end);
  if (u8[at] === LETTER_Z) return at + 1;
  return UTC.test(heapBuffer.toString('latin1', at, Math.min(end, at + 3))) ? at + 3 : start;
}

/** Reads one step that is more than plain digits, and returns the address after it or -1. */
function readStyled(
  { part, least, most, style, names, firstYear }: PatternStep,
  at: number,
  end: number,
): number {
  if (style === 'names') {
    const text = heapBuffer.toString('latin1', at, Math.min(end, at + 9)).toLowerCase();
    const index = names.findIndex((name) => text.startsWith(name.toLowerCase()));
    parts[part] = index + 1;
    return index < 0 ? -1 : at + names[index].length;
  }
  if (style === 'offset') return readOffset(at, end);
  if (style === 'optional fraction') {
    if (at === end || u8[at] !== POINT) return at;
    at++;
  }
  if (style === 'spaced' && u8[at] === SPACE && at < end) return readDigits(part, 1, most - 1, at + 1, end);
  const after = readDigits(part, least, most, at, end);
  if (after < 0 || style === 'spaced') return after;
  if (style === 'century') parts[part] = firstYear + ((parts[part] - (firstYear % 100) + 100) % 100);
  else {
    const microseconds = (parts[part] * SECOND) / 10 ** (after - at);
    if (!Number.isInteger(microseconds)) return -1;
    parts[part] = microseconds;
  }
  return after;
}

function readDigits(part: number, least: number, most: number, start: number, end: number): number {
  const stop = start + most < end ? start + most : end;
  let value = 0;
  let at = start;
  for (; at < stop; at++) {
    const digit = u8[at] - ZERO;
    if (digit >>> 0 > 9) break;
    value = (value * 10 + digit) | 0;
  }
  parts[part] = value;
  return at - start < least ? -1 : at;
}

function readSteps(steps: PatternStep[], at: number, end: number): boolean {
  while (at < end && u8[at] === SPACE) at++;
  parts[Part.month] = parts[Part.day] = 1;
  parts[Part.hour] = parts[Part.minute] = parts[Part.second] = parts[Part.microsecond] = 0;
  for (let index = 0; index < steps.length; index++) {
    const step = steps[index];
    if (step.part === Part.literal) at = at < end && u8[at] === step.least ? at + 1 : -1;
    else if (step.style === 'digits') at = readDigits(step.part, step.least, step.most, at, end);
    else at = readStyled(step, at, end);
    if (at < 0) return false;
  }
  while (at < end && u8[at] === SPACE) at++;
  return at === end;
}

export function momentParser(kind: MomentKind, pattern: string): Parser {
  const steps = compileDatePattern(pattern);
  const has = (part: number): boolean => steps.some((step) => step.part === part);
  const [byYearDay, byClock, byHalfDay] = [has(Part.yearDay), has(Part.clockHour), has(Part.afternoon)];
  const layout = fixedLayoutOf(kind, pattern);
  const parse: Parser = (start, end) => {
    if (!readSteps(steps, start, end)) return NaN;
    let date = 0;
    if (kind !== 'time') {
      const year = parts[Part.year];
      date = byYearDay
        ? dateFrom(year, 1, 1) + parts[Part.yearDay] - 1
        : dateFrom(year, parts[Part.month], parts[Part.day]);
      if (byYearDay && (parts[Part.yearDay] < 1 || date >= firstDayOfYear(year + 1))) return NaN;
    }
    let hour = parts[byClock ? Part.clockHour : Part.hour];
    if (byHalfDay) hour = hour > 12 ? -1 : (hour % 12) + 12 * (parts[Part.afternoon] - 1);
    if (kind === 'date' && (hour | parts[Part.minute] | parts[Part.second]) === 0) return date;
    const time = timeFrom(hour, parts[Part.minute], parts[Part.second], parts[Part.microsecond]);
    if (kind === 'date') return time >= 0 ? date : NaN;
    return kind === 'time' ? time : timestampFrom(date, time);
  };
  if (layout)
    return (start, end) => {
      const value = kernels.readMoment(start, end, layout);
      return isInvalid(value) ? parse(start, end) : value;
    };
  if (!has(Part.offset)) return parse;
  return (start, end) => {
    const local = parse(start, end);
    if (isInvalid(local) || parts[Part.offset] === 0) return local;
    const inUtc = subtract(local, parts[Part.offset] * SECOND);
    return isTimestamp(inUtc) ? inUtc : NaN;
  };
}

function splitMoment(kind: MomentKind, value: Exact, withRareParts: boolean): void {
  if (kind !== 'time') {
    const date = kind === 'date' ? (value as number) : dateOf(value);
    if (withRareParts) {
      parts[Part.yearDay] = yearDayOf(date);
      parts[Part.week] = isoWeekOf(date);
      parts[Part.weekdayFromSunday] = weekdayOf(date) + 1;
      parts[Part.weekdayFromMonday] = weekdayOf(date) || 7;
    }
    const { year, month, day } = partsOf(date);
    parts[Part.year] = year;
    parts[Part.month] = month;
    parts[Part.day] = day;
  }
  if (kind !== 'date') {
    const time = kind === 'time' ? (value as number) : timeOf(value);
    const seconds = (time / SECOND) | 0;
    const hour = (seconds / 3600) | 0;
    parts[Part.hour] = hour;
    parts[Part.clockHour] = hour % 12 || 12;
    parts[Part.afternoon] = hour < 12 ? 1 : 2;
    parts[Part.minute] = ((seconds / 60) | 0) % 60;
    parts[Part.second] = seconds % 60;
    parts[Part.microsecond] = time - seconds * SECOND;
  }
}

function writeStyled({ part, most, style, names }: PatternStep, at: number): number {
  const value = parts[part];
  if (style === 'names') return at + heapBuffer.write(names[value - 1], at, 'latin1');
  if (style === 'offset') return at + heapBuffer.write('+00:00', at, 'latin1');
  if (style === 'century') return writeDigits(value % 100, 2, at);
  if (style === 'fraction') return writeDigits(Math.floor((value * 10 ** most) / SECOND), most, at);
  if (style === 'spaced') return at + heapBuffer.write(String(value).padStart(most), at, 'latin1');
  if (value === 0) return at;
  u8[at] = POINT;
  return writeDigits(value, 6, at + 1);
}

export function momentFormatter(kind: MomentKind, pattern: string): Formatter {
  const steps = compileDatePattern(pattern);
  const withRareParts = steps.some(
    ({ part }) => part === Part.yearDay || (part >= Part.weekdayFromSunday && part <= Part.week),
  );
  const layout = fixedLayoutOf(kind, pattern);
  return {
    bytesMax: layout ? MOMENT_SLOT_BYTES : 10 * steps.length,
    write(value, at) {
      if (layout && typeof value === 'number') return kernels.writeMoment(value, layout, at);
      splitMoment(kind, value, withRareParts);
      for (let index = 0; index < steps.length; index++) {
        const step = steps[index];
        if (step.part === Part.literal) u8[at++] = step.least;
        else if (step.style === 'digits') at = writeDigits(parts[step.part], step.least, at);
        else at = writeStyled(step, at);
      }
      return at;
    },
  };
}
