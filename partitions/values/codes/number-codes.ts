// The MD codes for amounts, and MX, MO and MB for other bases.
import { isUtf8 } from 'node:buffer';
import { isInvalid, magnitude } from '../exact.ts';
import { textToDecimal } from '../number-text.ts';
import type { Code, Converted } from './code.ts';

/** What stands around a negative amount. Blanks stand around the others, so that columns line up. */
const SIGNS: Record<string, [before: string, after: string]> = {
  '-': ['', '-'],
  '<': ['<', '>'],
  C: ['', 'CR'],
  D: ['', 'DB'],
};

/** Shows `decimals` digits after the point, once the point has moved `shift` places to the left. */
export function amountWriter(
  decimals: number,
  shift: number,
  options: string,
): (text: string) => string | undefined {
  const marks = SIGNS[/[-<CD]/.exec(options)?.[0] ?? ''];
  const negative = marks ?? ['-', ''];
  const positive = marks?.map((mark) => ' '.repeat(mark.length)) ?? ['', ''];
  const [isGrouped, hidesZero] = [options.includes(','), options.includes('Z')];
  const currency = options.includes('$') ? '$' : '';
  return (text) => {
    const value = textToDecimal(text, decimals - shift, 'round_inf');
    if (isInvalid(value)) return undefined;
    if (hidesZero && value === 0) return '';
    const digits = String(magnitude(value)).padStart(decimals + 1, '0');
    const point = digits.length - decimals;
    let amount = decimals > 0 ? `${digits.slice(0, point)}.${digits.slice(point)}` : digits;
    for (let at = point - 3; isGrouped && at > 0; at -= 3)
      amount = `${amount.slice(0, at)},${amount.slice(at)}`;
    const [before, after] = value < 0 ? negative : positive;
    return before + currency + amount + after;
  };
}

const AMOUNT = /^([-+<]?)\$?(-?)((?:\d{1,3}(?:,\d{3})+|\d*)(?:\.\d*)?)(-|>|CR|DB)?$/i;

function readAmount(text: string, shift: number): Converted {
  const [, before, inside, digits, after = ''] = AMOUNT.exec(text.trim()) ?? [];
  if (digits === undefined) return undefined;
  const sign = (before + inside + after).toUpperCase();
  if (!['', '+', '-', '<>', 'CR', 'DB'].includes(sign)) return undefined;
  const plain = (sign === '' || sign === '+' ? '' : '-') + digits.replaceAll(',', '');
  const value = textToDecimal(plain, shift, 'round_inf');
  return isInvalid(value) ? undefined : String(value);
}

export function amountCode(code: string): Code | undefined {
  const match = /^MD(\d?)(\d?)([-,$<CDZ]*)$/.exec(code.toUpperCase());
  if (!match) return undefined;
  const [, decimals, moved, options] = match;
  const shift = Number(moved || decimals);
  return { input: (text) => readAmount(text, shift), output: amountWriter(Number(decimals), shift, options) };
}

const BASES = {
  X: { radix: 16, prefix: '0x', byteDigits: 2, digits: /^[\da-f]+$/i },
  O: { radix: 8, prefix: '0o', byteDigits: 3, digits: /^[0-7]+$/ },
  B: { radix: 2, prefix: '0b', byteDigits: 8, digits: /^[01]+$/ },
};
const NUMBER_DIGITS_MAX = 128;

export function baseCode(code: string): Code | undefined {
  const [, letter, ofBytes] = /^M([XOB])(0C)?$/.exec(code.toUpperCase()) ?? [];
  if (!letter) return undefined;
  const { radix, prefix, byteDigits, digits } = BASES[letter as keyof typeof BASES];
  if (!ofBytes) {
    return {
      input: (text) =>
        text.length <= NUMBER_DIGITS_MAX && digits.test(text) ? String(BigInt(prefix + text)) : undefined,
      output(text) {
        const value = textToDecimal(text, 0);
        return value >= 0 ? value.toString(radix).toUpperCase() : undefined;
      },
    };
  }
  const spellings = Array.from({ length: 256 }, (_, byte) =>
    byte.toString(radix).toUpperCase().padStart(byteDigits, '0'),
  );
  return {
    input(text) {
      if (text.length % byteDigits !== 0 || !digits.test(text)) return undefined;
      const values = Array.from({ length: text.length / byteDigits }, (_, index) =>
        parseInt(text.slice(index * byteDigits, (index + 1) * byteDigits), radix),
      );
      const bytes = Buffer.from(values);
      return values.every((value) => value < 256) && isUtf8(bytes) ? bytes.toString() : undefined;
    },
    output: (text) => Array.from(Buffer.from(text), (byte) => spellings[byte]).join(''),
  };
}
