// How much of a value a column keeps, where the database would change the rest without a word.
import { type DataType, holdsBytes, scaleOf } from '../../../../config/data-type.ts';
import { showCount } from '../../../../config/diagnostics.ts';
import { SAFE_DIGITS } from '../../../../partitions/values/number-text.ts';
import { stepMissedBy } from './interval.ts';

export type Capacity =
  /** Digits after the point: of a number, or of a time's seconds. Below 0, a number must end in zeros. */
  | { kind: 'fraction' | 'seconds'; digits: number }
  | { kind: 'money'; digits: number; point: string }
  /** SQLite's: text that looks like a number becomes an integer or a double. With `isText`, its spelling counts. */
  | { kind: 'affinity'; isText: boolean }
  | { kind: 'date' | 'year' }
  /** SQL Server's DATETIME counts in 300ths of a second, and its SMALLDATETIME in minutes. */
  | { kind: 'ticks' | 'minutes' }
  /** MySQL's ENUM and SET take a number that is no label for a label's place. */
  | { kind: 'labels'; labels: string[] }
  /** `step` is the least that it keeps, as an interval. */
  | { kind: 'interval'; step: string }
  | { kind: 'character' | 'byte'; most: number }
  /** MySQL's TEXT refuses what is too long, but cuts the spaces at its end. */
  | { kind: 'spaces'; most: number }
  /** A bit string of just so many bits. */
  | { kind: 'bits'; length: number }
  /** PostgreSQL's arrays and ranges, and its composite types. */
  | { kind: 'list'; item: Capacity }
  | { kind: 'record'; fields: (Capacity | undefined)[] };

const NUMBER = /^\s*[-+]?(?=\.?\d)(\d*)(?:\.(\d*))?(?:e([-+]?\d+))?\s*$/i;
const QUOTED = String.raw`"(?:[^"\\]|\\.|"")*"|\\.`;
const ITEMS = new RegExp(String.raw`(?:${QUOTED}|[^{}[\](),"\\])+`, 'gs');
const FIELDS = new RegExp(String.raw`(?<=[(,])(?:${QUOTED}|[^,)"\\])*(?=[,)])`, 'gs');

/** What is left to check of values of a type. `isNumber` says that they were numbers, even if they are text now. */
export function capacityFor(
  capacity: Capacity | undefined,
  type: DataType,
  isNumber: boolean,
): Capacity | undefined {
  const unless = (isSafe: boolean): Capacity | undefined => (isSafe ? undefined : capacity);
  switch (capacity?.kind) {
    case 'fraction':
      return unless(type.kind !== 'text' && type.kind !== 'float' && scaleOf(type) <= capacity.digits);
    case 'money':
      return type.kind === 'text'
        ? capacity
        : capacityFor({ kind: 'fraction', digits: capacity.digits }, type, isNumber);
    case 'seconds':
      return unless(type.kind !== 'text' && capacity.digits >= 6);
    case 'affinity':
      if (holdsBytes(type)) return { ...capacity, isText: capacity.isText && !isNumber };
      return type.name === 'uint64' || (type.kind === 'decimal' && type.precision > SAFE_DIGITS)
        ? { ...capacity, isText: false }
        : undefined;
    case 'date':
      return unless(type.kind === 'date');
    case 'character':
      return unless(type.kind === 'text' && (type.length ?? Infinity) <= capacity.most);
    default:
      return capacity;
  }
}

/** A number's digits without the zeros around them, and the place of the last after the point. */
function figuresOf(text: string): { figures: string; place: number } | undefined {
  const [, whole, fraction = '', exponent = 0] = NUMBER.exec(text) ?? [];
  if (whole === undefined) return undefined;
  const leading = (whole + fraction).replace(/(?<!0)0+$/, '');
  return {
    figures: leading.replace(/^0+/, ''),
    place: leading === '' ? -Infinity : leading.length - whole.length - Number(exponent),
  };
}

const rounded = (kept: string): string => `would be rounded: the table keeps ${kept}`;

function lossOfDigits(given: number | undefined, kept: number): string | undefined {
  if (given === undefined || given <= kept) return undefined;
  return rounded(
    kept < 0 ? `multiples of 1${'0'.repeat(-kept)}` : `${showCount(kept, 'digit')} after the point`,
  );
}

function lossByAffinity(text: string, isText: boolean): string | undefined {
  const given = figuresOf(text);
  if (!given) return undefined;
  const double = Number(text);
  const isInt64 = (value: bigint): boolean => BigInt.asIntN(64, value) === value;
  const stored = String(
    /^[-+\s\d]+$/.test(text) && isInt64(BigInt(text))
      ? BigInt(text)
      : Number.isInteger(double) && isInt64(BigInt(double))
        ? BigInt(double)
        : Number(double.toPrecision(SAFE_DIGITS)),
  );
  if (figuresOf(stored)?.figures !== given.figures) return rounded(`${SAFE_DIGITS} digits`);
  // SQLite gives small and large numbers back with an exponent of its own spelling.
  if (!isText || (stored === text && !/^-?0\.0000|e/.test(text))) return undefined;
  return `would be stored as the number ${stored}: SQLite keeps text only where the column's type has CHAR, CLOB or TEXT in its name`;
}

function lossInside(capacity: Capacity | undefined, written: string): string | undefined {
  const text = written.replace(new RegExp(QUOTED, 'gs'), (part) =>
    part.replace(/^"(.*)"$/s, '$1').replace(/["\\](.)/gs, '$1'),
  );
  const loss = capacity && lossOf(capacity, text);
  return loss && `has ${text}, which ${loss}`;
}

/** What would become of a value, in words that follow it. Text that the database will refuse may pass. */
export function lossOf(capacity: Capacity, text: string): string | undefined {
  switch (capacity.kind) {
    case 'fraction':
      return lossOfDigits(figuresOf(text)?.place, capacity.digits);
    case 'seconds':
      return lossOfDigits(/(?::\d\d?|\d{6})\.(\d*[1-9])/.exec(text)?.[1].length, capacity.digits);
    case 'money': {
      const { point, digits } = capacity;
      const [whole, fraction = ''] = text.replace(/^\D+[.,](?!\d)/, '').split(point);
      const [, after = ''] = /^([\d.,]*[1-9])/.exec(fraction) ?? [];
      return /[.,](?=\d)(?!\d{3}(?!\d))/.test(whole) || /\D/.test(after)
        ? `would be misread: the server's money has "${point}" for its point`
        : lossOfDigits(after.length, digits);
    }
    case 'affinity':
      return lossByAffinity(text, capacity.isText);
    case 'date':
      return /[1-9]/.test(/\d\d?:[\d:.]+/.exec(text)?.[0] ?? '') ? rounded('no time of day') : undefined;
    case 'ticks':
      return /:\d\d\.(?!\d{0,2}0*$|\d\d[37]0*$)/.test(text)
        ? rounded('milliseconds that end in 0, 3 or 7')
        : undefined;
    case 'minutes':
      return /:\d\d:[\d.]*[1-9]/.test(text) ? rounded('no seconds') : undefined;
    case 'year':
      return /^[1-9]\d?$/.test(text) ? 'would be given a century: write it with four digits' : undefined;
    case 'labels':
      return /^\s*[-+]?\d+\s*$/.test(text) && !capacity.labels.includes(text.trimEnd())
        ? 'is no label of the column, and would be taken for the place of one'
        : undefined;
    case 'bits':
      return text === '' || (text.length === capacity.length && !/[^01]/.test(text))
        ? undefined
        : `is not a string of ${showCount(capacity.length, 'bit')}: if it is a number, give its column an integer type`;
    case 'interval': {
      const step = stepMissedBy(text, capacity.step);
      return step && rounded(`steps of ${step}`);
    }
    case 'spaces':
      return text.endsWith(' ') ? lossOf({ ...capacity, kind: 'byte' }, text) : undefined;
    case 'character':
    case 'byte': {
      const { kind, most } = capacity;
      const length = kind === 'byte' ? Buffer.byteLength(text) : [...text].length;
      return length > most ? `is too long: the table keeps ${showCount(most, kind)}` : undefined;
    }
    case 'list':
      // An array may start with its bounds.
      return (text.replace(/^\s*\[[-+\d:[\]\s]*=/, '').match(ITEMS) ?? [])
        .map((item) => (/^\s*null\s*$/i.test(item) ? undefined : lossInside(capacity.item, item.trim())))
        .find(Boolean);
    case 'record':
      return (text.match(FIELDS) ?? [])
        .map((field, at) => lossInside(capacity.fields[at], field))
        .find(Boolean);
  }
}
