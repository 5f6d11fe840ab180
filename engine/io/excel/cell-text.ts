// A number in a cell, as the text that was typed for it.
import { DATE, TIME, TIMESTAMP } from '../../../config/data-type.ts';
import { FIRST_DATE, LAST_DATE, timestampFrom } from '../../../partitions/values/calendar.ts';
import { formatString, formatterFor } from '../../../partitions/values/value-text.ts';
import type { SheetReadOptions } from './options.ts';
import { dateOfSerial, DAY_MS, DIGITS_MAX } from './serials.ts';
import type { Style } from './workbook.ts';

const PLAIN = new Intl.NumberFormat('en', { useGrouping: false, maximumSignificantDigits: DIGITS_MAX });

/** Excel stores 1.1 as 1.1000000000000001. Other programs may store a whole number with more digits than it would keep. */
function typedNumber(stored: string): string {
  if (/^-?\d+$/.test(stored) || (stored.length <= DIGITS_MAX && /^-?\d+\.\d*[1-9]$/.test(stored)))
    return stored;
  return Number.isFinite(Number(stored)) ? PLAIN.format(Number(stored) + 0) : stored;
}

const two = (number: number): string => String(Math.floor(number)).padStart(2, '0');

/** The text is spelt as the read's settings say that text is, so that it reads back as the same value. */
export function numberSpeller(
  options: SheetReadOptions,
  isFrom1904: boolean,
): (stored: string, style: Style) => string {
  const { dateFormat, timeFormat, timestampFormat, decimalSeparator = '.' } = options;
  const [date, time, timestamp] = [
    formatterFor(DATE, { pattern: dateFormat }),
    formatterFor(TIME, { pattern: timeFormat }),
    formatterFor(TIMESTAMP, { pattern: timestampFormat }),
  ];
  const number = (stored: string): string =>
    decimalSeparator === '.' ? typedNumber(stored) : typedNumber(stored).replace('.', decimalSeparator);
  return (stored, style) => {
    if (style === 'number') return number(stored);
    if (typeof style === 'number') return /^\d+$/.test(stored) ? stored.padStart(style, '0') : number(stored);
    const ms = Math.round(Number(stored) * DAY_MS);
    if (!(ms >= 0)) return number(stored);
    const [days, micros] = [Math.floor(ms / DAY_MS), 1000 * (ms % DAY_MS)];
    if (days === 0 && style !== 'date' && !(isFrom1904 && style === 'timestamp'))
      return formatString(time, micros);
    if (style === 'duration')
      return `${two(ms / 3_600_000)}:${two((ms / 60_000) % 60)}:${two((ms / 1000) % 60)}`;
    const day = dateOfSerial(days, isFrom1904);
    if (!(day >= FIRST_DATE && day <= LAST_DATE)) return number(stored);
    return style === 'date' && micros === 0
      ? formatString(date, day)
      : formatString(timestamp, timestampFrom(day, micros));
  };
}
