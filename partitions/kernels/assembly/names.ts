// Sifts records for those that may be a header. Nearly all are cleared by the first two bytes or the last of their first field.
import { NAME_TABLE_BYTES } from '../layout';
import { headWord, isBlank } from './bytes';
import { setWord, wordAt } from './cells';
import { Dialect, RecordIndex } from './dialect';

const BOM: u32 = 0xbfbbef;

/** A field's bit in the table, whatever its quotes, its blanks and the case of its ASCII letters. */
// @inline
function bitOf(start: usize, end: usize, quote: i32): usize {
  while (start < end && (isBlank(load<u8>(start)) || <i32>load<u8>(start) == quote)) start++;
  while (start < end && (isBlank(load<u8>(end - 1)) || <i32>load<u8>(end - 1) == quote)) end--;
  const word = (headWord(start, end - start) | 0x2020202020202020) + u64(end - start);
  return (<usize>((word * 0x9e3779b97f4a7c15) >> 48)) & (NAME_TABLE_BYTES * 8 - 1);
}

export function addName(table: usize, start: usize, end: usize, quote: i32): void {
  const bit = bitOf(start, end, quote);
  const at = table + (bit >> 3);
  store<u8>(at, i32(load<u8>(at)) | (1 << i32(bit & 7)));
}

/** Lists those of the first `count` good records whose fields are all in the table, and returns their number. */
export function findNamed(table: usize, count: i32, dialect: Dialect, index: RecordIndex, out: usize): i32 {
  const quote = dialect.quote;
  let found = 0;
  for (let row = 0; row < count; row++) {
    const record = <i32>wordAt(index.good, row);
    let start = wordAt(index.starts, record);
    const edge = <usize>(<i32>load<u8>(start) == quote);
    const lead = <usize>load<u16>(start + edge);
    const seconds = load<u8>(table + ((lead & 0xff) << 5) + (lead >> 11), NAME_TABLE_BYTES);
    if (!(((<usize>seconds) >> ((lead >> 8) & 7)) & 1)) continue;
    const ends = index.fieldEnds + (wordAt(index.firstFields, record) << 2);
    const end = wordAt(ends, 0);
    if (end > start + edge && !load<u8>(table + <usize>load<u8>(end - 1 - edge), 2 * NAME_TABLE_BYTES))
      continue;
    if ((load<u32>(start) & 0xffffff) == BOM) start += 3;
    for (let field = 0; ;) {
      const bit = bitOf(start, wordAt(ends, field), quote);
      if (!(((<usize>load<u8>(table + (bit >> 3))) >> (bit & 7)) & 1)) break;
      start = wordAt(ends, field) + dialect.delimiterSize;
      if (++field < dialect.fields) continue;
      setWord(out, found++, record);
      break;
    }
  }
  return found;
}
