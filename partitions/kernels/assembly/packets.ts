// The rows of MySQL's text protocol: https://dev.mysql.com/doc/dev/mysql-server/latest/page_protocol_com_query_response_text_resultset_row.html
import { NULL, RESULT_END } from '../layout';
import { lowBytes } from './bytes';
import { setFlags, setSpan, setWord, wordAt } from './cells';

const HEAD_BYTES: usize = 4;
/** A size below this is its own first byte. The three above it say that the size has 2, 3 or 8 more. */
const NULL_MARK: usize = 251;

/**
 * Points columns at the values of up to `most` packets that lie end to end. Returns how many, or -1 if a value leads beyond
 * `end`. RESULT_END is the address after them.
 */
export function cutPackets(at: usize, end: usize, columns: usize, width: i32, most: i32): i32 {
  let row = 0;
  for (; row < most && at < end; row++) {
    at += HEAD_BYTES;
    for (let field = 0; field < width; field++) {
      const first = <usize>load<u8>(at++);
      let size = first < NULL_MARK ? first : 0;
      if (first > NULL_MARK) {
        size = <usize>lowBytes(at, first - NULL_MARK + 1);
        at += first - NULL_MARK < 3 ? first - NULL_MARK + 1 : 8;
      }
      if (<u64>at + size > end) return -1;
      setFlags(wordAt(columns, field), row, first == NULL_MARK ? NULL : 0);
      setSpan(wordAt(columns, field), row, at, (at += size));
    }
  }
  setWord(0, RESULT_END, at);
  return row;
}
