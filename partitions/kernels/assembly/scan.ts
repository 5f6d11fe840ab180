import {
  RESULT_COUNT,
  RESULT_SEEN,
  SEEN_ESCAPES,
  SEEN_LOOSE_QUOTES,
  SEEN_NON_ASCII,
  SEEN_QUOTES,
} from '../layout';
import { CR, isBlank, repeated, sameBytes } from './bytes';
import { setWord, wordAt } from './cells';
import { Dialect, RecordIndex } from './dialect';

// Arm has no instruction that gathers a bit from each lane. So a 64-byte chunk is dealt into four vectors, of every
// fourth byte each, whose comparisons can be merged into a bit mask by a few selections.

// @inline
function evens(a: v128, b: v128): v128 {
  return i8x16.shuffle(a, b, 0, 2, 4, 6, 8, 10, 12, 14, 16, 18, 20, 22, 24, 26, 28, 30);
}

// @inline
function odds(a: v128, b: v128): v128 {
  return i8x16.shuffle(a, b, 1, 3, 5, 7, 9, 11, 13, 15, 17, 19, 21, 23, 25, 27, 29, 31);
}

/** Each lane says, in both of its halves, which of four adjacent bytes equal `wanted`. */
// @inline
function nibbles(a: v128, b: v128, c: v128, d: v128, wanted: v128): v128 {
  const low = v128.bitselect(i8x16.eq(a, wanted), i8x16.eq(b, wanted), i8x16.splat(0x55));
  const high = v128.bitselect(i8x16.eq(c, wanted), i8x16.eq(d, wanted), i8x16.splat(0x55));
  return v128.bitselect(low, high, i8x16.splat(0x33));
}

/** Two 64-bit masks, with a bit for each byte of the chunk. */
// @inline
function masks(first: v128, second: v128): v128 {
  return v128.bitselect(evens(first, second), odds(first, second), i8x16.splat(0x0f));
}

// @inline
function maskOf(a: v128, b: v128, c: v128, d: v128, wanted: v128): u64 {
  const found = nibbles(a, b, c, d, wanted);
  return <u64>i64x2.extract_lane(masks(found, found), 0);
}

/** Each bit becomes the parity of the bits up to it, which turns quotes into the spans inside them. */
// @inline
function parity(bits: u64): u64 {
  bits ^= bits << 1;
  bits ^= bits << 2;
  bits ^= bits << 4;
  bits ^= bits << 8;
  bits ^= bits << 16;
  return bits ^ (bits << 32);
}

/** Whether only the final delimiter and a carriage return stand between here and the line's end. */
function endsLine(at: usize, dialect: Dialect): bool {
  if (sameBytes(at, dialect.final, dialect.finalSize)) at += dialect.finalSize;
  if (<i32>load<u8>(at) == dialect.terminator) return true;
  return load<u8>(at) == CR && <i32>load<u8>(at, 1) == dialect.terminator;
}

/** Whether a field may end here, after its closing quote. */
function endsField(at: usize, dialect: Dialect): bool {
  while (!endsLine(at, dialect)) {
    if (!dialect.padsQuotes || !isBlank(load<u8>(at))) return false;
    if (sameBytes(++at, dialect.delimiter, dialect.delimiterSize)) return true;
  }
  return true;
}

/** Whether only blanks lead to a byte from a field's start: one of the chunk's `starts`, or `earlier` before it. */
function followsBlanks(at: usize, chunk: usize, starts: u64, earlier: usize): bool {
  for (; at >= chunk ? !((starts >> u64(at - chunk)) & 1) : at != earlier; at--)
    if (!isBlank(load<u8>(at - 1))) return false;
  return true;
}

/** Where the field starts that follows the first `fields`. */
function startAfter(fields: i32, start: usize, dialect: Dialect, index: RecordIndex): usize {
  if (fields == 0) return start;
  const end = wordAt(index.fieldEnds, fields - 1);
  return end + (<i32>load<u8>(end) == dialect.terminator ? 1 : dialect.delimiterSize);
}

/**
 * Finds the fields and records between two addresses, and returns the number of whole records.
 * A quote opens a quoted field only at the field's start; anywhere else it is text. So is whatever is escaped.
 * RESULT_COUNT is the number of faults, and RESULT_SEEN says what else was met.
 */
export function scanRecords(start: usize, end: usize, dialect: Dialect, index: RecordIndex): i32 {
  // Each call is inlined, so the usual dialect's loop has no trace of the others.
  if (dialect.escape < 0 && !dialect.padsQuotes && dialect.delimiterSize == 1)
    return scanChunks(start, end, dialect, index, true);
  return scanChunks(start, end, dialect, index, false);
}

// @inline
function scanChunks(start: usize, end: usize, dialect: Dialect, index: RecordIndex, isUsual: bool): i32 {
  const size: usize = isUsual ? 1 : dialect.delimiterSize;
  const delimiter = v128.load8_splat(dialect.delimiter);
  const terminator = repeated(dialect.terminator);
  const quote = repeated(dialect.quote < 0 ? dialect.terminator : dialect.quote);
  const quoteBits: u64 = dialect.quote < 0 ? 0 : u64.MAX_VALUE;
  const fieldEnds = index.fieldEnds;
  const firstFields = index.firstFields;
  let fields = 0;
  let records = 0;
  let faults = 0;
  let seen = 0;
  let allBytes = i8x16.splat(0);
  let unclaimed = start;
  // What one chunk hands to the next.
  let insideCarry: u64 = 0;
  let fieldStartCarry: u64 = 1;
  let closeCarry: u64 = 0;
  let escapedCarry: u64 = 0;
  let plainCarry: u64 = 0;
  let needlessCarry: u64 = 0;
  // What any chunk has had.
  let allQuotes: u64 = 0;
  let doubled: u64 = 0;
  let loose: u64 = 0;
  const checksQuotes = dialect.checksQuotes;
  setWord(firstFields, 0, 0);

  for (let chunk = start; chunk < end; chunk += 64) {
    const frontEvens = evens(v128.load(chunk), v128.load(chunk, 16));
    const frontOdds = odds(v128.load(chunk), v128.load(chunk, 16));
    const backEvens = evens(v128.load(chunk, 32), v128.load(chunk, 48));
    const backOdds = odds(v128.load(chunk, 32), v128.load(chunk, 48));
    const a = evens(frontEvens, backEvens);
    const b = evens(frontOdds, backOdds);
    const c = odds(frontEvens, backEvens);
    const d = odds(frontOdds, backOdds);
    allBytes = v128.or(allBytes, v128.or(v128.or(a, b), v128.or(c, d)));
    const valid = end - chunk >= 64 ? u64.MAX_VALUE : (u64(1) << u64(end - chunk)) - 1;
    let bare = valid;
    if (!isUsual && dialect.escape >= 0) {
      let escapes = maskOf(a, b, c, d, i8x16.splat(<i8>dialect.escape)) & valid & ~escapedCarry;
      for (let left = escapes & (escapes << 1); left; left = escapes & (escapes << 1))
        escapes ^= left & -left;
      if (escapes) seen |= SEEN_ESCAPES;
      bare &= ~((escapes << 1) | escapedCarry);
      escapedCarry = escapes >> 63;
    }
    const separators = masks(nibbles(a, b, c, d, delimiter), nibbles(a, b, c, d, terminator));
    let delimiters = (<u64>i64x2.extract_lane(separators, 0)) & bare;
    let lineEnds = (<u64>i64x2.extract_lane(separators, 1)) & bare;

    if (!isUsual && size > 1) {
      for (let left = delimiters; left; left &= left - 1) {
        const at = chunk + <usize>ctz(left);
        if (at >= unclaimed && sameBytes(at, dialect.delimiter, size)) unclaimed = at + size;
        else delimiters ^= left & -left;
      }
    }
    let fieldStarts = (delimiters << size) | (lineEnds << 1) | fieldStartCarry;
    fieldStartCarry = (delimiters >> (64 - size)) | (lineEnds >> 63);

    let quotes = maskOf(a, b, c, d, quote) & bare & quoteBits;
    // Once there have been quotes, looking at every chunk costs less than a branch that cannot be foreseen.
    if (quotes | allQuotes) {
      if (!isUsual && dialect.padsQuotes) {
        const earlier = startAfter(fields, start, dialect, index);
        const padded =
          quotes &
          ~fieldStarts &
          (((maskOf(a, b, c, d, i8x16.splat(32)) | maskOf(a, b, c, d, i8x16.splat(9))) << 1) | 1);
        for (let left = padded; left; left &= left - 1)
          if (followsBlanks(chunk + <usize>ctz(left), chunk, fieldStarts, earlier))
            fieldStarts |= left & -left;
      }
      let inside: u64, afterClose: u64, stray: u64;
      do {
        inside = parity(quotes) ^ insideCarry;
        afterClose = ((quotes & ~inside) << 1) | closeCarry;
        stray = quotes & inside & ~(fieldStarts | afterClose);
        quotes ^= stray & -stray;
        loose |= stray;
      } while (stray);
      allQuotes |= quotes;
      doubled |= quotes & afterClose;
      for (let left = afterClose & ~(delimiters | lineEnds | quotes) & valid; left; left &= left - 1) {
        const at = chunk + <usize>ctz(left);
        if (!endsField(at, dialect)) setWord(index.faults, faults++, at);
      }
      if (checksQuotes) {
        // A bit that is added at an opening quote is carried to the closing one, unless a separator lies between.
        const plain = inside & ~(delimiters | lineEnds);
        const sum = plain + (quotes & inside & ~afterClose) + plainCarry;
        const needless = sum & quotes & ~inside;
        loose |= ((needless << 1) | needlessCarry) & ~quotes;
        plainCarry = (plain & ~sum) >> 63;
        needlessCarry = needless >> 63;
      }
      insideCarry = <u64>((<i64>inside) >> 63);
      closeCarry = (quotes & ~inside) >> 63;
      delimiters &= ~inside;
      lineEnds &= ~inside;
    }

    let ends = delimiters | lineEnds;
    // The entry after the last record's is written whether or not a line ends here.
    do {
      setWord(firstFields, records + 1, fields + <i32>popcnt(ends & (lineEnds ^ (lineEnds - 1))));
      records += <i32>(lineEnds != 0);
      lineEnds &= lineEnds - 1;
    } while (lineEnds);
    // Eight at a time, whether or not there are eight: a wasted store is cheaper than a mispredicted branch.
    const bases = (<u64>chunk) | ((<u64>chunk) << 32);
    let out = fieldEnds + ((<usize>fields) << 2);
    fields += <i32>popcnt(ends);
    ends = listFour(listFour(ends, bases, out), bases, out + 16);
    for (out += 32; ends; out += 16) ends = listFour(ends, bases, out);
  }
  if (allQuotes) seen |= SEEN_QUOTES;
  if (doubled) seen |= SEEN_ESCAPES;
  if (loose) seen |= SEEN_LOOSE_QUOTES;
  setWord(0, RESULT_COUNT, faults);
  setWord(0, RESULT_SEEN, i8x16.bitmask(allBytes) ? seen | SEEN_NON_ASCII : seen);
  return records;
}

// @inline
function listFour(bits: u64, bases: u64, out: usize): u64 {
  const second = bits & (bits - 1);
  const third = second & (second - 1);
  const fourth = third & (third - 1);
  store<u64>(out, (ctz(bits) | (ctz(second) << 32)) + bases);
  store<u64>(out + 8, (ctz(third) | (ctz(fourth) << 32)) + bases);
  return fourth & (fourth - 1);
}

/**
 * Sorts scanned records into the good and the odd, and cuts each line's ending off its last field.
 * A record with no more than `emptySize` bytes in and between its fields is odd. Returns the number of good ones.
 * RESULT_COUNT is the number of records that end in a carriage return.
 */
export function shapeRecords(
  start: usize,
  records: i32,
  emptySize: usize,
  dialect: Dialect,
  index: RecordIndex,
): i32 {
  const fieldEnds = index.fieldEnds;
  const finalSize = dialect.finalSize;
  let good = 0;
  let odd = 0;
  let returns = 0;
  for (let record = 0; record < records; record++) {
    const first = <i32>wordAt(index.firstFields, record);
    const next = <i32>wordAt(index.firstFields, record + 1);
    const lineEnd = wordAt(fieldEnds, next - 1);
    let end = lineEnd - <usize>(lineEnd > start && load<u8>(lineEnd - 1) == CR);
    returns += <i32>(lineEnd - end);
    setWord(fieldEnds, next - 1, end);
    let fits = next - first == dialect.pieces && end - start > emptySize + finalSize;
    if (fits && finalSize > 0) {
      end -= finalSize;
      const isEscaped = dialect.escape >= 0 && wordAt(fieldEnds, first + dialect.fields - 1) < end;
      fits = sameBytes(end, dialect.final, finalSize) && !isEscaped;
      if (fits) setWord(fieldEnds, first + dialect.fields - 1, end);
    }
    if (fits) setWord(index.good, good++, record);
    else setWord(index.odd, odd++, record);
    setWord(index.starts, record, start);
    start = lineEnd + 1;
  }
  setWord(index.starts, records, start);
  setWord(0, RESULT_COUNT, returns);
  return good;
}
