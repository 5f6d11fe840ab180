// Numbers as mainframes and C programs store them. Each is a parser and a formatter of a fixed size.
import type { DataType } from '../../config/data-type.ts';
import { heapBuffer, heapView, u8 } from '../kernels/heap.ts';
import { add, exact, type Exact, magnitude, multiply, negate } from './exact.ts';
import type { Formatter, Parser } from './number-text.ts';

export type Codec = Formatter & { read: Parser };

const [PLUS, MINUS, UNSIGNED] = [0xc, 0xd, 0xf];

function signed(value: Exact, sign: number): Exact {
  return sign < 0xa ? NaN : sign === MINUS || sign === 0xb ? negate(value) : value;
}

function appendDigit(value: Exact, digit: number): Exact {
  return digit > 9 || Number.isNaN(value) ? NaN : add(multiply(value, 10), digit);
}

/** Two digits to a byte, and the sign in the last half byte. `takesZeros` reads bytes of all zeros as 0. */
export function packedCodec(bytes: number, takesZeros: boolean): Codec {
  return {
    bytesMax: bytes,
    read(start, end) {
      let value: Exact = 0;
      for (let at = start; at < end - 1; at++)
        value = appendDigit(appendDigit(value, u8[at] >> 4), u8[at] & 15);
      value = appendDigit(value, u8[end - 1] >> 4);
      return takesZeros && value === 0 ? 0 : signed(value, u8[end - 1] & 15);
    },
    write(value, at) {
      const nibbles =
        String(magnitude(value)).padStart(2 * bytes - 1, '0') + (value < 0 ? MINUS : PLUS).toString(16);
      return at + heapBuffer.write(nibbles, at, 'hex');
    },
  };
}

/** What EBCDIC's signed last digits become when a file is converted as text: +0 to +9, and then -0 to -9. */
const OVERPUNCHED = Buffer.from('{ABCDEFGHI}JKLMNOPQR');
const [ASCII_ZONE, ASCII_MINUS] = [0x3, 0x7];

/** A digit to a byte, and the sign in the upper half of the last. */
export function zonedCodec(bytes: number, isEbcdic: boolean): Codec {
  const zone = isEbcdic ? UNSIGNED : ASCII_ZONE;
  return {
    bytesMax: bytes,
    read(start, end) {
      let value: Exact = 0;
      for (let at = start; at < end - 1; at++)
        value = u8[at] >> 4 === zone ? appendDigit(value, u8[at] & 15) : NaN;
      const last = u8[end - 1];
      if (isEbcdic) return signed(appendDigit(value, last & 15), last >> 4);
      const punched = OVERPUNCHED.indexOf(last);
      if (punched >= 0) return signed(appendDigit(value, punched % 10), punched < 10 ? PLUS : MINUS);
      return signed(
        appendDigit(value, last & 15),
        last >> 4 === ASCII_ZONE ? PLUS : last >> 4 === ASCII_MINUS ? MINUS : 0,
      );
    },
    write(value, at) {
      const digits = String(magnitude(value)).padStart(bytes, '0');
      const sign = isEbcdic ? (value < 0 ? MINUS : PLUS) : value < 0 ? ASCII_MINUS : ASCII_ZONE;
      for (let place = 0; place < bytes; place++)
        u8[at + place] = ((place === bytes - 1 ? sign : zone) << 4) | Number(digits[place]);
      return at + bytes;
    },
  };
}

/** Two's complement integers and IEEE floats. */
export function machineCodec(type: DataType, bytes: number, isLittleEndian: boolean): Codec {
  const kind =
    type.kind === 'float'
      ? 'Float'
      : `${bytes === 8 ? 'Big' : ''}${type.name.startsWith('u') ? 'Uint' : 'Int'}`;
  const get = heapView[`get${kind}${8 * bytes}` as 'getBigInt64'].bind(heapView);
  const set = heapView[`set${kind}${8 * bytes}` as 'setBigInt64'].bind(heapView);
  const isBig = kind.startsWith('Big');
  return {
    bytesMax: bytes,
    read: (start) => (isBig ? exact(get(start, isLittleEndian)) : get(start, isLittleEndian)),
    write(value, at) {
      set(at, isBig ? BigInt(value) : (value as bigint), isLittleEndian);
      return at + bytes;
    },
  };
}
