// Numbers as mainframes and C programs store them. Each is a parser and a formatter of a fixed size.
import type { Sign } from '../../config/copybook/entries.ts';
import { heapBuffer, heapView, u8 } from '../kernels/heap.ts';
import { NEGATIVE_DIGIT } from '../kernels/layout.ts';
import { add, exact, type Exact, magnitude, multiply, negate } from './exact.ts';
import type { Formatter, Parser } from './number-text.ts';

export type Codec = Formatter & { read: Parser };

const [PLUS, MINUS, UNSIGNED] = [0xc, 0xd, 0xf];
const isMinus = (sign: number): boolean => sign === MINUS || sign === 0xb;

function appendDigit(value: Exact, digit: number): Exact {
  return !(digit >= 0 && digit <= 9) || Number.isNaN(value) ? NaN : add(multiply(value, 10), digit);
}

/** Places beyond its end read as zeros, and no number has that many digits. */
const digits = new Uint8Array(64);

/** Puts so many of a number's digits into `digits`, the last one first. Eight at a time fit the processor's integers. */
function listDigits(value: Exact, count: number): void {
  for (let place = 0, rest = magnitude(value); place < count;) {
    const higher = typeof rest === 'number' ? Math.floor(rest / 1e8) : rest / 100_000_000n;
    let eight =
      typeof rest === 'number' ? (rest - (higher as number) * 1e8) | 0 : Number(rest % 100_000_000n);
    for (const end = place + 8; place < end; eight = (eight / 10) | 0) digits[place++] = eight % 10;
    rest = higher;
  }
}

/** Two digits to a byte, and the sign in the last half byte. `takesZeros` reads bytes of all zeros as 0. */
export function packedCodec(bytes: number, isUnsigned: boolean, takesZeros: boolean): Codec {
  return {
    bytesMax: bytes,
    read(start, end) {
      let value: Exact = 0;
      for (let at = start; at < end - 1; at++)
        value = appendDigit(appendDigit(value, u8[at] >> 4), u8[at] & 15);
      value = appendDigit(value, u8[end - 1] >> 4);
      const sign = u8[end - 1] & 15;
      return takesZeros && value === 0 ? 0 : sign < 0xa ? NaN : isMinus(sign) ? negate(value) : value;
    },
    write(value, at) {
      listDigits(value, 2 * bytes - 1);
      u8[at + bytes - 1] = (digits[0] << 4) | (value < 0 ? MINUS : isUnsigned ? UNSIGNED : PLUS);
      for (let nth = 1; nth < bytes; nth++)
        u8[at + bytes - 1 - nth] = (digits[2 * nth] << 4) | digits[2 * nth - 1];
      return at + bytes;
    },
  };
}

/** What EBCDIC's signed digits become when a file is converted as text: +0 to +9, and then -0 to -9. */
export const OVERPUNCHED = '{ABCDEFGHI}JKLMNOPQR';
const NO_SIGN = 255;
const ASCII = { zero: 0x30, space: 0x20, plus: 0x2b, minus: 0x2d, positive: 0x30, negative: 0x70 };
const EBCDIC = {
  zero: 0xf0,
  space: 0x40,
  plus: 0x4e,
  minus: 0x60,
  positive: PLUS << 4,
  negative: MINUS << 4,
};

/** For each byte that may stand in the sign's place: its digit, with NEGATIVE_DIGIT for a minus. */
function signTable(isEbcdic: boolean, isSeparate: boolean, isUnsigned: boolean): Uint8Array {
  const [table, { plus, minus, zero, negative }] = [
    new Uint8Array(256).fill(NO_SIGN),
    isEbcdic ? EBCDIC : ASCII,
  ];
  if (isSeparate) return Object.assign(table, { [plus]: 0, [minus]: NEGATIVE_DIGIT });
  for (let digit = 0; digit < 10; digit++) {
    const [positives, negatives] = isEbcdic
      ? [
          (isUnsigned ? [0xc0, 0xf0] : [0xa0, 0xc0, 0xe0, 0xf0]).map((zone) => zone + digit),
          [0xb0 + digit, negative + digit],
        ]
      : [
          [zero + digit, OVERPUNCHED.charCodeAt(digit)],
          [negative + digit, OVERPUNCHED.charCodeAt(10 + digit)],
        ];
    for (const byte of positives) table[byte] = digit;
    for (const byte of negatives) table[byte] = digit | NEGATIVE_DIGIT;
  }
  return table;
}

export interface ZonedCodec extends Codec {
  zero: number;
  signs: Uint8Array;
}

/** A digit to a byte. The sign is a byte of its own, or the upper half of the first or the last. */
export function zonedCodec(bytes: number, isEbcdic: boolean, isUnsigned: boolean, sign?: Sign): ZonedCodec {
  const { isLeading = false, isSeparate = false } = sign ?? {};
  const { zero, space, plus, minus, positive, negative } = isEbcdic ? EBCDIC : ASCII;
  const [signs, signAt] = [signTable(isEbcdic, isSeparate, isUnsigned), isLeading ? 0 : bytes - 1];
  return {
    bytesMax: bytes,
    zero,
    signs,
    read(start, end) {
      const own = signs[u8[start + signAt]];
      let [value, at]: [Exact, number] = [own === NO_SIGN ? NaN : 0, start];
      while (at < start + signAt && u8[at] === space) at++;
      for (; at < end; at++)
        if (at !== start + signAt) value = appendDigit(value, u8[at] - zero);
        else if (!isSeparate) value = appendDigit(value, own & 15);
      return own & NEGATIVE_DIGIT ? negate(value) : value;
    },
    write(value, at) {
      const count = bytes - Number(isSeparate);
      const last = at + Number(isSeparate && isLeading) + count - 1;
      listDigits(value, count);
      for (let place = 0; place < count; place++) u8[last - place] = zero | digits[place];
      if (isSeparate) u8[at + signAt] = value < 0 ? minus : plus;
      else if (!isUnsigned) u8[at + signAt] = (value < 0 ? negative : positive) | (u8[at + signAt] & 15);
      return at + bytes;
    },
  };
}

/** Two's complement, of any size. */
export function binaryCodec(bytes: number, isUnsigned: boolean, isLittleEndian: boolean): Codec {
  const placeOf = (nth: number): number => (isLittleEndian ? nth : bytes - 1 - nth);
  return {
    bytesMax: bytes,
    read(start) {
      let value = 0n;
      for (let nth = bytes - 1; nth >= 0; nth--) value = (value << 8n) | BigInt(u8[start + placeOf(nth)]);
      return exact(isUnsigned ? value : BigInt.asIntN(8 * bytes, value));
    },
    write(value, at) {
      for (let nth = 0; nth < bytes; nth++) {
        u8[at + placeOf(nth)] = typeof value === 'number' ? value : Number(value & 255n);
        value = typeof value === 'number' ? Math.floor(value / 256) : value >> 8n;
      }
      return at + bytes;
    },
  };
}

export function floatCodec(bytes: number, isLittleEndian: boolean): Codec {
  const [get, set] =
    bytes === 4 ? (['getFloat32', 'setFloat32'] as const) : (['getFloat64', 'setFloat64'] as const);
  return {
    bytesMax: bytes,
    read: (start) => heapView[get](start, isLittleEndian),
    write: (value, at) => (heapView[set](at, value as number, isLittleEndian), at + bytes),
  };
}

/** The largest that has an exponent of IBM's. */
export const HEX_FLOAT_MAX = 7.2e75;

/** IBM's floats: a sign, an exponent of 16 plus 64, and a fraction. */
export function hexFloatCodec(bytes: number): Codec {
  const fractionBits = 8 * (bytes - 1);
  return {
    bytesMax: bytes,
    read(start) {
      const high = heapView.getUint32(start);
      const fraction =
        (high & 0xffffff) / 2 ** 24 + (bytes > 4 ? heapView.getUint32(start + 4) / 2 ** 56 : 0);
      const value = (high >>> 31 ? 0 - fraction : fraction) * 16 ** (((high >>> 24) & 127) - 64);
      // Its exponent reaches further than an sfloat's.
      return bytes > 4 || Math.fround(value) === value ? value : NaN;
    },
    write(value, at) {
      const size = Math.abs(value as number);
      const fractionAt = (exponent: number): number =>
        Math.round((size / 16 ** exponent) * 2 ** fractionBits);
      let exponent = Math.max(-64, Math.floor(Math.log2(size) / 4));
      while (fractionAt(exponent) >= 2 ** fractionBits) exponent++;
      heapBuffer.write(
        BigInt(fractionAt(exponent))
          .toString(16)
          .padStart(2 * bytes, '0'),
        at,
        'hex',
      );
      u8[at] = (value < 0 ? 128 : 0) | (exponent + 64);
      return at + bytes;
    },
  };
}
