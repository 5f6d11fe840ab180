// What an elementary item's picture and usage say of its bytes and its type.
import { type DataType, decimal, DFLOAT, type IntegerName } from '../data-type.ts';
import { jobError } from '../diagnostics.ts';
import { formatBytes, limits } from '../limits.ts';
import type { Item, Sign } from './entries.ts';

export interface Storage {
  form: 'text' | 'national' | 'graphic' | 'zoned' | 'packed' | 'binary' | 'native' | 'float' | 'edited';
  type: DataType;
  bytes: number;
  /** With SYNC, its offset is a multiple of this. */
  alignment?: number;
  isJustified?: boolean;
  /** For a number: how many digits are stored, unless its bytes alone bound it, and how many zeros follow them unstored. */
  digits?: number;
  zeros?: number;
  isSigned?: boolean;
  sign?: Sign;
  /** For an edited number: its symbols, with no counts, and with a point for the decimal mark. */
  picture?: string;
  isBlankWhenZero?: boolean;
}

/** No number has more, so a longer picture need not be written out. */
const NUMBER_SYMBOLS_MAX = 100;
const SYMBOL = /(CR|DB|[^()])(?:\((\d+)\))?/gy;
const NUMBER = /^S?(?:9+(?:V9*)?|V9+|9+P+V?|V?P+9+)$/;
const EDITED = /^S?[-+$9Z*,B0/]*[.V]?[-+$9Z*,B0/]*(?:CR|DB)?$/;

function symbolsOf(picture: string): [symbol: string, count: number][] {
  const matches = [...picture.toUpperCase().matchAll(SYMBOL)];
  const symbols = matches.map(([, symbol, count = '1']): [string, number] => [symbol, Number(count)]);
  if (
    matches.map(([all]) => all).join('').length === picture.length &&
    symbols.every(([, count]) => count > 0)
  )
    return symbols;
  throw jobError(`${picture} is not a picture`);
}

/** Of a run of signs or currency signs, all but the first stand for digits. */
export function digitPlaces(picture: string): boolean[] {
  return [...picture].map(
    (symbol, at) => '9Z*'.includes(symbol) || ('+-$'.includes(symbol) && picture.indexOf(symbol) < at),
  );
}

function decimalOf(precision: number, scale: number): DataType {
  if (precision <= limits.decimalDigitsMax) return decimal(precision, scale);
  throw jobError(`a number may have at most ${limits.decimalDigitsMax} digits`);
}

function editedStorage(picture: string, { isBlankWhenZero }: Item): Storage {
  const places = digitPlaces(picture);
  const [digits, point] = [places.filter(Boolean).length, picture.search(/[.V]/)];
  const type = decimalOf(digits, point < 0 ? 0 : places.slice(point).filter(Boolean).length);
  const bytes = picture.replace(/[SV]/g, '').length;
  return {
    form: 'edited',
    type,
    bytes,
    digits,
    isSigned: /[-+S]|CR|DB/.test(picture),
    picture,
    isBlankWhenZero,
  };
}

function numberStorage(picture: string, { usage = 'display', sign }: Item): Storage {
  const count = (symbol: string, text = picture): number => text.split(symbol).length - 1;
  const [digits, isFraction] = [count('9'), /P9/.test(picture)];
  const isSigned = picture.startsWith('S') || (usage === 'display' && sign !== undefined);
  const zeros = isFraction ? 0 : count('P');
  const precision = digits + count('P');
  const scale = isFraction ? precision : count('9', picture.split('V')[1] ?? '');
  const number = { type: decimalOf(precision, scale), digits, zeros, isSigned };
  if (usage === 'packed') return { ...number, form: 'packed', bytes: (digits >> 1) + 1 };
  if (usage === 'display')
    return { ...number, form: 'zoned', bytes: digits + Number(sign?.isSeparate ?? false), sign };
  if (usage !== 'binary' && usage !== 'native')
    throw jobError('numbers in characters of two bytes are not supported');
  const bytes =
    digits <= 4 ? 2 : digits <= 9 ? 4 : digits <= 18 ? 8 : Math.ceil((digits * Math.log2(10) + 1) / 8);
  const binary = {
    ...number,
    form: usage,
    digits: usage === 'native' ? undefined : digits,
    bytes,
    alignment: Math.min(bytes, 4),
  };
  // Compilers let a binary item hold all that its bytes can.
  if (precision === digits && scale === 0 && bytes <= 8)
    return {
      ...binary,
      type: { kind: 'integer', name: `${isSigned ? '' : 'u'}int${8 * bytes}` as IntegerName },
    };
  if (usage === 'binary' || bytes > 8) return binary;
  return { ...binary, type: decimalOf(Math.max(scale, String(256n ** BigInt(bytes)).length + zeros), scale) };
}

const WITHOUT_PICTURE: Record<string, Storage | undefined> = {
  single: { form: 'float', type: { kind: 'float', name: 'sfloat' }, bytes: 4, alignment: 4 },
  double: { form: 'float', type: DFLOAT, bytes: 8, alignment: 8 },
  pointer: { form: 'binary', type: { kind: 'integer', name: 'uint32' }, bytes: 4, alignment: 4 },
};

/** The item has what it inherits from its groups. With `hasDecimalComma`, a picture's commas and points change places. */
export function storageOf(item: Item, hasDecimalComma: boolean): Storage {
  const { picture, usage = 'display', isJustified, isBlankWhenZero } = item;
  if (WITHOUT_PICTURE[usage]) return WITHOUT_PICTURE[usage];
  if (picture === undefined) throw jobError(`${item.name ?? 'FILLER'} has no picture, and no items under it`);
  const symbols = symbolsOf(picture);
  const [length, kinds] = [
    symbols.reduce((sum, [, count]) => sum + count, 0),
    symbols.map(([symbol]) => symbol).join(''),
  ];
  if (length > limits.recordBytesMax)
    throw jobError(`a record may have at most ${formatBytes(limits.recordBytesMax)}`);
  const text = { type: { kind: 'text', name: 'string', length, fixed: false } as const, isJustified };
  if (/^[NG]+$/.test(kinds))
    return {
      ...text,
      form: usage === 'graphic' || kinds[0] === 'G' ? 'graphic' : 'national',
      bytes: 2 * length,
    };
  if (/^[XA9B0/]+$/.test(kinds) && /[XA]/.test(kinds)) {
    if (usage === 'display') return { ...text, form: 'text', bytes: length };
    throw jobError(`${picture} is text, so its usage must be DISPLAY`);
  }
  const spelt =
    length > NUMBER_SYMBOLS_MAX ? '' : symbols.map(([symbol, count]) => symbol.repeat(count)).join('');
  const plain = hasDecimalComma ? spelt.replace(/[.,]/g, (mark) => (mark === '.' ? ',' : '.')) : spelt;
  if (NUMBER.test(plain) && !(isBlankWhenZero && EDITED.test(plain))) return numberStorage(plain, item);
  if (EDITED.test(plain) && digitPlaces(plain).includes(true) && usage === 'display')
    return editedStorage(plain, item);
  throw jobError(`the picture ${picture} is not supported${usage === 'display' ? '' : ' in this usage'}`, {
    hint: /\..*\./.test(picture) ? 'If its decimal mark is a comma, set decimalSeparator: ","' : undefined,
  });
}
