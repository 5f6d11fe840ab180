import { Refusal } from './plugin.ts';

const TAGS: Record<string, string> = {
  yyyy: '%yyyy',
  yy: '%1950yy',
  MMMM: '%mmmm',
  MMM: '%mmm',
  MM: '%mm',
  M: '%m',
  dd: '%dd',
  d: '%d',
  DDD: '%ddd',
  EEEE: '%eeee',
  EEE: '%eee',
  HH: '%hh',
  H: '%h',
  hh: '%HH',
  h: '%H',
  a: '%aa',
  mm: '%nn',
  m: '%n',
  ss: '%ss',
  s: '%s',
  SSS: '%SSS',
  SSSSSS: '%SSSSSS',
};
const TWO_DIGITS = /^(MM|dd|HH|hh|mm|ss)$/;
const OF_THE_DAY = /^[HhamsS]/;

interface Pattern {
  kind: 'date' | 'time' | 'timestamp';
  text: string;
  /** Java reads a number with fewer digits too, unless another stands next to it. */
  forReading: string;
  /** For a date, which is at midnight. */
  forDates: string;
}

/** Java's pattern of a date, in restage's tags. */
export function patternOf(setting: string, java: string): Pattern {
  const pieces = [...java.matchAll(/([A-Za-z])\1*|'((?:[^']|'')*)'|[^]/g)].map(([found, letter, quoted]) => {
    const plain = quoted === undefined ? found : quoted.replaceAll("''", "'") || "'";
    if (!letter) return { text: plain.replaceAll('%', '%%') };
    if (!Object.hasOwn(TAGS, found))
      throw new Refusal(setting, `has ${found} in ${JSON.stringify(java)}, for which restage has no tag`);
    return { text: TAGS[found], letters: found };
  });
  const times = pieces.map(({ letters }) => letters && OF_THE_DAY.test(letters));
  return {
    kind: !times.includes(true) ? 'date' : times.includes(false) ? 'timestamp' : 'time',
    text: pieces.map(({ text }) => text).join(''),
    forReading: pieces
      .map(({ text, letters = '' }, at) =>
        TWO_DIGITS.test(letters) && !pieces[at - 1]?.letters && !pieces[at + 1]?.letters
          ? TAGS[letters[0]]
          : text,
      )
      .join(''),
    forDates: pieces
      .map(({ text, letters = '' }) =>
        OF_THE_DAY.test(letters) ? ({ a: 'AM', h: '12' }[letters[0]] ?? '0'.repeat(letters.length)) : text,
      )
      .join(''),
  };
}
