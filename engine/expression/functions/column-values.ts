// The conversions that a write to a table needs for some types of column: see io/sql/load/conversions.ts.
import { isUtf8 } from 'node:buffer';
import { parseDataType } from '../../../config/data-type.ts';
import { showCount, showValue } from '../../../config/diagnostics.ts';
import { textAt, u8 } from '../../../partitions/kernels/heap.ts';
import { BadValue } from '../../../partitions/values/bad-value.ts';
import { internal } from '../definition.ts';
import { slice, stored } from '../text-space.ts';

const [SMALL_E, SMALL] = [101, 32];
const TRUTHS = new Map([
  ['true', '1'],
  ['false', '0'],
]);

function bitsOf(number: string, length: number): string {
  const [, whole] = /^(\d+)(?:\.0*)?$/.exec(number) ?? [];
  const bits = whole && BigInt(whole).toString(2);
  if (bits && bits.length <= (length || Infinity)) return bits.padStart(length, '0');
  throw new BadValue(`${number} does not fit ${length ? showCount(length, 'bit') : 'a bit string'}`);
}

export const columnValueFunctions = [
  internal('.bitsOfNumber(number: string, length: int): string', { run: bitsOf }),
  internal('.numberOfBits(bits: string): string', {
    run(bits: string) {
      if (/^[01]*$/.test(bits)) return bits && String(BigInt(`0b${bits}`));
      throw new BadValue(`${showValue(bits)} is not a bit string`);
    },
  }),
  internal('.digitOfTruth(text: bytes): bytes', {
    safe: true,
    run(start: number, end: number) {
      const digit = (u8[end - 1] | SMALL) === SMALL_E && TRUTHS.get(textAt(start, end).toLowerCase());
      return digit ? stored(digit) : slice(start, end);
    },
  }),
  internal('.textOfBytes(bytes: binary): bytes', {
    run(start: number, end: number) {
      if (isUtf8(u8.subarray(start, end))) return slice(start, end);
      throw new BadValue('its bytes are not UTF-8 text');
    },
  }),
  internal('.bytesOfText(text: bytes): bytes', { safe: true, type: () => parseDataType('raw'), run: slice }),
];
