// Names the setting under which a refused value could be read.
import { type DataType, TIMESTAMP } from '../../config/data-type.ts';
import type { MomentKind } from './fixed-moment.ts';
import { THOUSANDS_SEPARATORS, ungrouped } from './thousands.ts';

type Settings = Partial<Record<'pattern' | 'decimalSeparator' | 'thousandsSeparator', string>>;

/** Whether the value is read under these settings, as its own type or as another. */
export type Trial = (settings: Settings, type?: DataType) => boolean;

const EXAMPLE_PATTERNS: Record<MomentKind, string> = {
  date: '"%d/%m/%yyyy"',
  time: '"%hh.%nn"',
  timestamp: '"%d/%m/%yyyy %h:%nn:%ss"',
};
/** What may follow a date. A date's own format would drop any time but midnight. */
const TIMES: Record<MomentKind, string[]> = {
  date: ['', ' 00:00:00', ' 0:00:00', ' 00:00', ' 0:00', ' 12:00:00 AM'],
  time: [],
  timestamp: [
    ...['', ' %h.%nn.%ss%f', ' %H.%nn.%ss%f %aa'],
    ...[' %h:%nn', ' %h:%nn:%ss', ' %h:%nn:%ss%f', ' %h:%nn:%ss%f%z', ' %H:%nn %aa', ' %H:%nn:%ss%f %aa'],
  ],
};

export function momentHint(text: string, kind: MomentKind, isRead: Trial): string {
  if (kind === 'date' && /^ *\d{5} *$/.test(text))
    return "If this is a spreadsheet's number of a day, give the field {days_since='1899-12-30'} in a schema file.";
  if (kind === 'date' && isRead({}, TIMESTAMP))
    return 'It has a time that is not midnight, or an offset. Read it as timestamp.';
  const [, mark, month] = /^ *\d\d?([-./])(\w)/.exec(text) ?? [];
  const orders = /\d/.test(month) ? { day: `%d${mark}%m`, month: `%m${mark}%d` } : { day: `%d${mark}%mmm` };
  const hints = Object.entries(orders).flatMap(([first, order]) => {
    const pattern = ['%yyyy', '%1950yy']
      .flatMap((year) => TIMES[kind].map((time) => order + mark + year + time))
      .find((own) => mark && isRead({ pattern: own }));
    const years = pattern?.includes('%1950yy') ? ' and the years are 1950 to 2049' : '';
    return pattern ? `If the ${first} comes first${years}, set ${kind}Format: "${pattern}"` : [];
  });
  return (
    hints.join('. ') || `If it is spelt another way, say how, as in ${kind}Format: ${EXAMPLE_PATTERNS[kind]}`
  );
}

export function numberHint(text: string, point: string, isRead: Trial): string | undefined {
  const other = point === '.' ? ',' : '.';
  const toOther = `decimalSeparator: "${other}"`;
  const hints = isRead({ decimalSeparator: other })
    ? [`If "${other}" is the decimal mark, set ${toOther}`]
    : [];
  const thousandsSeparator = THOUSANDS_SEPARATORS.find((mark) => ungrouped(text, mark) !== text);
  const decimalSeparator = [point, other].find(
    (mark) =>
      thousandsSeparator &&
      mark !== thousandsSeparator &&
      isRead({ thousandsSeparator, decimalSeparator: mark }),
  );
  if (decimalSeparator) {
    const also = decimalSeparator === other ? ` and ${toOther}` : '';
    hints.push(
      `If "${thousandsSeparator}" stands between thousands, set thousandsSeparator: "${thousandsSeparator}"${also}`,
    );
  }
  return hints.join('. ') || undefined;
}
