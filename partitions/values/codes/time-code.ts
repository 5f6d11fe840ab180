// The MT codes, between times and seconds since midnight.
import { DAY, SECOND, timeFrom } from '../calendar.ts';
import { isInvalid, remainder } from '../exact.ts';
import { textToDecimal } from '../number-text.ts';
import type { Code, Converted } from './code.ts';

const CODE = /^MT(H?)(S?)([^A-Z\d]?)$/i;
const TIME = /^(\d\d?)(?:[^a-z\d](\d\d?)(?:[^a-z\d](\d\d?))?)? ?(?:([ap])m?)?$/i;
const DAY_SECONDS = DAY / SECOND;

function readTime(text: string): Converted {
  const [, hours, minutes = 0, seconds = 0, half] = TIME.exec(text.trim()) ?? [];
  if (hours === undefined || (half && Number(hours) > 12)) return undefined;
  const hour = half ? (Number(hours) % 12) + (/p/i.test(half) ? 12 : 0) : Number(hours);
  const time = timeFrom(hour, Number(minutes), Number(seconds), 0);
  return isInvalid(time) ? undefined : String(time / SECOND);
}

const pair = (value: number): string => String(Math.floor(value)).padStart(2, '0');

export function timeCode(code: string): Code | undefined {
  const match = CODE.exec(code);
  if (!match) return undefined;
  const [, byHalfDay, withSeconds] = match;
  const separator = match[3] || ':';
  return {
    input: readTime,
    output(text) {
      const value = textToDecimal(text, 0, 'floor');
      if (isInvalid(value)) return undefined;
      const seconds = (Number(remainder(value, DAY_SECONDS)) + DAY_SECONDS) % DAY_SECONDS;
      const hour = Math.floor(seconds / 3600);
      return (
        pair(byHalfDay ? hour % 12 || 12 : hour) +
        separator +
        pair((seconds / 60) % 60) +
        (withSeconds ? separator + pair(seconds % 60) : '') +
        (byHalfDay ? (hour < 12 ? 'am' : 'pm') : '')
      );
    },
  };
}
