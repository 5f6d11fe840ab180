// Cuts JSON objects into their members. Numbers stay text, so that none passes through a double.
import { JSON_MALFORMED, JSON_NAME_TWICE, JSON_UNKNOWN_NAME, NULL, RESULT_END } from '../layout';
import { sameBytes } from './bytes';
import { endOf, flagsOf, setFlags, setSpan, setWord, startOf, wordAt } from './cells';

const QUOTE = 0x22;
const BACKSLASH = 0x5c;
/** The words null, true and fals, as they lie in memory. */
const NULL_WORD: u32 = 0x6c6c756e;
const TRUE_WORD: u32 = 0x65757274;
const FALS_WORD: u32 = 0x736c6166;

/** The text of the last string that was read, and the room for the next that has escapes. */
let textStart: usize = 0;
let textEnd: usize = 0;
let spare: usize = 0;

// @inline
function byteAt(at: usize): i32 {
  return load<u8>(at);
}

/** Zeros are no space: they are what a crash leaves in place of data. */
// @inline
function afterSpace(at: usize, end: usize): usize {
  while (<u32>(byteAt(at) - 1) < 32 && at < end) at++;
  return at;
}

/** -1 where they are not four hexadecimal digits. */
function codeUnitAt(at: usize): i32 {
  let unit = 0;
  for (const end = at + 4; at < end; at++) {
    const letter = (byteAt(at) | 32) - 0x61;
    if (<u32>(byteAt(at) - 0x30) < 10) unit = (unit << 4) | (byteAt(at) - 0x30);
    else if (<u32>letter < 6) unit = (unit << 4) | (letter + 10);
    else return -1;
  }
  return unit;
}

function putUtf8(point: i32): void {
  const more = <i32>(point >= 0x80) + <i32>(point >= 0x800) + <i32>(point >= 0x10000);
  store<u8>(spare++, (more ? 0xff80 >> more : 0) | (point >> (6 * more)));
  for (let shift = 6 * (more - 1); shift >= 0; shift -= 6) store<u8>(spare++, 0x80 | ((point >> shift) & 63));
}

/** The character that a backslash and this letter stand for, or -1. */
function meaningOf(letter: i32): i32 {
  if (letter == QUOTE || letter == BACKSLASH || letter == 0x2f) return letter;
  if (letter == 0x62) return 8;
  if (letter == 0x66) return 12;
  return letter == 0x6e ? 10 : letter == 0x72 ? 13 : letter == 0x74 ? 9 : -1;
}

function readEscapedString(at: usize, end: usize): usize {
  for (textStart = spare; at < end && byteAt(at) >= 32;) {
    const byte = byteAt(at++);
    textEnd = spare;
    if (byte == QUOTE) return at;
    if (byte != BACKSLASH) {
      store<u8>(spare++, byte);
      continue;
    }
    const isCode = byteAt(at) == 0x75;
    let point = isCode ? codeUnitAt(at + 1) : meaningOf(byteAt(at));
    at += isCode ? 5 : 1;
    if (point >> 11 == 0x1b) {
      const low = load<u16>(at) == 0x755c ? codeUnitAt(at + 2) : -1;
      if (point >= 0xdc00 || low >> 10 != 0x37) return 0;
      point = 0x10000 + ((point & 0x3ff) << 10) + (low & 0x3ff);
      at += 6;
    }
    if (point < 0) return 0;
    putUtf8(point);
  }
  return 0;
}

/** Each reader starts at a value, and returns its end, or 0 if it is malformed. This one starts after the quote. */
// @inline
function readString(start: usize, end: usize): usize {
  let at = start;
  for (; at < end; at += 16) {
    const bytes = v128.load(at);
    const marks = v128.or(
      i8x16.eq(bytes, i8x16.splat(<i8>QUOTE)),
      i8x16.eq(bytes, i8x16.splat(<i8>BACKSLASH)),
    );
    const hits = i8x16.bitmask(v128.or(marks, i8x16.lt_u(bytes, i8x16.splat(32))));
    if (hits) {
      at += <usize>ctz(hits);
      break;
    }
  }
  textStart = start;
  textEnd = at;
  return at >= end ? 0 : byteAt(at) == QUOTE ? at + 1 : readEscapedString(start, end);
}

/** 0 where there is no digit. */
function afterDigits(start: usize, end: usize): usize {
  let at = start;
  while (at < end && <u32>(byteAt(at) - 0x30) < 10) at++;
  return at > start ? at : 0;
}

function readScalar(at: usize, end: usize): usize {
  const word = load<u32>(at);
  if (word == NULL_WORD || word == TRUE_WORD) return at + 4;
  if (word == FALS_WORD) return byteAt(at + 4) == 0x65 ? at + 5 : 0;
  if (byteAt(at) == 0x2d) at++;
  at = byteAt(at) == 0x30 ? at + 1 : afterDigits(at, end);
  if (at && byteAt(at) == 0x2e) at = afterDigits(at + 1, end);
  if (!at || (byteAt(at) | 32) != 0x65) return at;
  return afterDigits(at + 1 + <usize>(byteAt(at + 1) == 0x2b || byteAt(at + 1) == 0x2d), end);
}

/** An object or an array is kept as it is written, so only its strings and its depth are looked at. */
function readNested(at: usize, end: usize): usize {
  const room = spare;
  for (let depth = 0; at && at < end;) {
    const byte = byteAt(at++);
    if (byte == QUOTE) at = readString(at, end);
    else if ((byte | 32) == 0x7b) depth++;
    else if ((byte | 32) == 0x7d && --depth == 0) {
      spare = room;
      return at;
    }
  }
  return 0;
}

// @inline
function readValue(value: usize, end: usize): usize {
  if (byteAt(value) == QUOTE) return readString(value + 1, end);
  textEnd = (byteAt(value) | 32) == 0x7b ? readNested(value, end) : readScalar(value, end);
  textStart = value;
  return textEnd;
}

/** Whether each character of a text is as in one of a name's three spellings, which lie one after another. */
function sameLetters(text: usize, name: usize, size: usize): bool {
  for (let at: usize = 0, spellings = 0; at < size; at++) {
    const byte = byteAt(text + at);
    if ((byte & 0xc0) != 0x80) spellings = 7;
    spellings &=
      (<i32>(byte == byteAt(name + at))) |
      ((<i32>(byte == byteAt(name + size + at))) << 1) |
      ((<i32>(byte == byteAt(name + 2 * size + at))) << 2);
    if (!spellings) return false;
  }
  return true;
}

/** Which name the last string is, or -1. Members mostly come in the same order, so the search starts at `likely`. */
// @inline
function nameIndex(names: usize, width: i32, likely: i32): i32 {
  const size = textEnd - textStart;
  if (likely < width && endOf(names, likely) == size && sameBytes(textStart, startOf(names, likely), size))
    return likely;
  for (let turn = likely; turn < likely + width; turn++) {
    const index = turn < width ? turn : turn - width;
    if (endOf(names, index) == size && sameLetters(textStart, startOf(names, index), size)) return index;
  }
  return -1;
}

/** Returns 0, or what is wrong with the object. */
function cutObject(at: usize, end: usize, names: usize, columns: usize, width: i32, row: i32): i32 {
  let fault = 0;
  at = afterSpace(at, end);
  if (byteAt(at) != 0x7b) return JSON_MALFORMED;
  at = afterSpace(at + 1, end);
  for (let index = -1, goesOn = byteAt(at) != 0x7d; goesOn;) {
    if (byteAt(at) != QUOTE || !(at = readString(at + 1, end))) return JSON_MALFORMED;
    index = nameIndex(names, width, index + 1);
    at = afterSpace(at, end);
    if (byteAt(at) != 0x3a) return JSON_MALFORMED;
    const value = afterSpace(at + 1, end);
    at = readValue(value, end);
    if (!at) return JSON_MALFORMED;
    if (index < 0) fault = max(fault, JSON_UNKNOWN_NAME);
    else if (!(flagsOf(wordAt(columns, index), row) & NULL)) fault = JSON_NAME_TWICE;
    else if (load<u32>(value) != NULL_WORD) {
      setSpan(wordAt(columns, index), row, textStart, textEnd);
      setFlags(wordAt(columns, index), row, 0);
    }
    at = afterSpace(at, end);
    goesOn = byteAt(at) == 0x2c;
    if (goesOn) at = afterSpace(at + 1, end);
  }
  return at < end && byteAt(at) == 0x7d && afterSpace(at + 1, end) == end ? fault : JSON_MALFORMED;
}

/**
 * Points columns, which must start as nulls, at the members of a column of objects. `names` has for each the address
 * of its spellings, and the size of one. Text with escapes is rewritten from `room` on, up to RESULT_END, and needs no more
 * than the objects have.
 * A row's byte in `faults` is raised to what is wrong with its object.
 */
export function cutMembers(
  objects: usize,
  count: i32,
  names: usize,
  columns: usize,
  width: i32,
  room: usize,
  faults: usize,
): void {
  spare = room;
  for (let row = 0; row < count; row++) {
    if (flagsOf(objects, row) & NULL) continue;
    const fault = cutObject(startOf(objects, row), endOf(objects, row), names, columns, width, row);
    store<u8>(faults + row, max(byteAt(faults + row), fault));
  }
  setWord(0, RESULT_END, spare);
}

/** Counts the members of an array, or returns -1 if the text is none. It needs room for as much text. */
export function countItems(at: usize, end: usize, room: usize): i32 {
  at = afterSpace(at, end);
  if (at == end || byteAt(at) != 0x5b) return -1;
  let count = 0;
  for (at = afterSpace(at + 1, end); at < end && (count > 0 || byteAt(at) != 0x5d); at++) {
    spare = room;
    if (!(at = readValue(afterSpace(at, end), end))) return -1;
    count++;
    if (byteAt((at = afterSpace(at, end))) != 0x2c) break;
  }
  return at < end && byteAt(at) == 0x5d && afterSpace(at + 1, end) == end ? count : -1;
}

/**
 * Points a cell at the next member of an array that has been counted, and returns where to go on. `at` is the array's start,
 * or what the last call returned. Text with escapes is rewritten from `room` on, up to RESULT_END.
 */
export function cutItem(at: usize, end: usize, column: usize, row: i32, room: usize): usize {
  const value = afterSpace(afterSpace(at, end) + 1, end);
  spare = room;
  at = readValue(value, end);
  const isNull = load<u32>(value) == NULL_WORD;
  setSpan(column, row, textStart, isNull ? textStart : textEnd);
  setFlags(column, row, isNull ? NULL : 0);
  setWord(0, RESULT_END, spare);
  return at;
}
