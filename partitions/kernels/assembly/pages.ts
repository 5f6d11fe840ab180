// An entry of a key store's page is a 16-bit size, a key of that size, and a 64-bit id.
import { RESULT_COUNT } from '../layout';
import { compareBytes } from './bytes';
import { setWord } from './cells';

/** The first entry whose key is not below the given one, or `end`. RESULT_COUNT is 1 if the keys are equal. */
export function seekEntry(entry: usize, end: usize, key: usize, keyEnd: usize): usize {
  let order = -1;
  for (; entry < end; entry += 10 + <usize>load<u16>(entry)) {
    order = compareBytes(entry + 2, entry + 2 + <usize>load<u16>(entry), key, keyEnd);
    if (order >= 0) break;
  }
  setWord(0, RESULT_COUNT, <usize>(order == 0));
  return entry;
}
