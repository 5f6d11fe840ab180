// A hash that two keys share if a database might take them for one: it ignores blanks, letter case and accents.
import { textAt, u8 } from '../kernels/heap.ts';
import type { Column } from './batch.ts';
import { endAt, isNullAt, startAt } from './cells.ts';

const [SPACE, ZERO, SMALL_A, SMALL_Z] = Buffer.from(' 0az');
const LOOSE_KEY_BITS = 44;

/** Chinese characters have no case and no accents. */
const needsFolding = (byte: number): boolean => byte >= 0xc2 && (byte < 0xe4 || byte > 0xe9);

/** `columns` hold text. */
export function looseKeyAt(columns: Column[], row: number): number {
  let [high, low] = [0x811c9dc5, 0x01000193];
  const add = (byte: number): void => {
    high = Math.imul(high ^ byte, 0x01000193);
    low = Math.imul(low ^ byte, 0x5bd1e995) ^ (low >>> 15);
  };
  for (const column of columns) {
    let [bytes, at, end] = [u8, startAt(column, row), isNullAt(column, row) ? 0 : endAt(column, row)];
    let isPlain = true;
    for (let next = at; next < end; next++) isPlain &&= !needsFolding(u8[next]);
    if (!isPlain) {
      bytes = Buffer.from(textAt(at, end).normalize('NFKD').replace(/\p{M}/gu, '').toUpperCase());
      [at, end] = [0, bytes.length];
    }
    while (at < end && (bytes[at] === SPACE || bytes[at] === ZERO)) at++;
    for (; at < end; at++)
      if (bytes[at] !== SPACE) add(bytes[at] >= SMALL_A && bytes[at] <= SMALL_Z ? bytes[at] - 32 : bytes[at]);
    add(256);
  }
  return (high >>> 0) * 2 ** (LOOSE_KEY_BITS - 32) + (low >>> (64 - LOOSE_KEY_BITS));
}
