// Numbers in the formats of C's printf, as schema files give them in c_format.
import { type DataType, scaleOf } from '../../config/data-type.ts';
import { jobError } from '../../config/diagnostics.ts';
import { heapBuffer, textAt } from '../kernels/heap.ts';
import { exact, type Exact, magnitude, rescale } from './exact.ts';
import { decimalToFloat, floatToDecimal, type Formatter, type Parser } from './number-text.ts';

const FORMAT = /^([^%]*)%([-+ 0]*)(\d{0,3})(?:\.(\d{1,2}))?(?:ll?|h)?([diuxXofeE])([^%]*)$/;
const RADIXES: Record<string, number> = { x: 16, X: 16, o: 8 };

function parseFormat(format: string, type: DataType) {
  const [, before, flags, width, precision, style, after] = FORMAT.exec(format) ?? [];
  if (!style || (type.kind !== 'integer' && !'feE'.includes(style))) {
    throw jobError(`c_format='${format}' is not supported for ${type.name}`, {
      hint: 'It takes one of %f and %e, or for integers %d, %x and %o.',
    });
  }
  return {
    before,
    flags,
    width: Number(width),
    precision: precision === undefined ? undefined : Number(precision),
    style,
    after,
  };
}

export function cFormatter(format: string, type: DataType): Formatter {
  const { before, flags, width, precision, style, after } = parseFormat(format, type);
  const places = precision ?? 6;
  const digitsOf = (value: Exact): string => {
    if (style === 'f') {
      const scaled =
        type.kind === 'float'
          ? floatToDecimal(value as number, type.name === 'sfloat', places, 'round_inf')
          : rescale(value, places - scaleOf(type), 'round_inf');
      const digits = String(scaled).padStart(places + 1, '0');
      return places === 0 ? digits : `${digits.slice(0, -places)}.${digits.slice(-places)}`;
    }
    if (!'eE'.includes(style)) return value.toString(RADIXES[style] ?? 10).padStart(precision ?? 0, '0');
    return decimalToFloat(value, scaleOf(type))
      .toExponential(places)
      .replace(/(?<=e.)(?=\d$)/, '0');
  };
  return {
    bytesMax: Buffer.byteLength(format) + width + 420,
    write(value, at) {
      const sign = value < 0 ? '-' : (['+', ' '].find((flag) => flags.includes(flag)) ?? '');
      const digits = 'XE'.includes(style)
        ? digitsOf(magnitude(value)).toUpperCase()
        : digitsOf(magnitude(value));
      const text = flags.includes('-')
        ? (sign + digits).padEnd(width)
        : (sign + digits.padStart(flags.includes('0') ? width - sign.length : 0, '0')).padStart(width);
      return at + heapBuffer.write(before + text + after, at);
    },
  };
}

/** `plain` reads the number once the format's own text is taken off. */
export function cParser(
  format: string,
  type: DataType,
  plain: Parser,
  fits: (value: Exact) => boolean,
): Parser {
  const { before, style, after } = parseFormat(format, type);
  return (start, end) => {
    const text = textAt(start, end);
    if (!text.startsWith(before) || !text.endsWith(after) || text.length < before.length + after.length)
      return NaN;
    if (!RADIXES[style]) return plain(start + Buffer.byteLength(before), end - Buffer.byteLength(after));
    const [, sign, digits] =
      (style === 'o' ? /^ *(-?)([0-7]{1,30}) *$/ : /^ *(-?)([\da-f]{1,30}) *$/i).exec(
        text.slice(before.length, text.length - after.length),
      ) ?? [];
    const value = digits ? exact(BigInt(`0${style}${digits}`) * (sign ? -1n : 1n)) : NaN;
    return fits(value) ? value : NaN;
  };
}
