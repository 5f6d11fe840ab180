// Turns a column that points at a field's bytes in the file into its values.
import { isUtf8 } from 'node:buffer';
import { isNumeric, STRING } from '../../../../config/data-type.ts';
import { type Column, copyColumn, newColumn } from '../../../../partitions/batch/batch.ts';
import { endAt, flagsAt, isNullAt, setNull, setSpan, startAt } from '../../../../partitions/batch/cells.ts';
import { columnParser, notNullable, type Refuse } from '../../../../partitions/batch/column-text.ts';
import type { Arena } from '../../../../partitions/kernels/arena.ts';
import {
  type Address,
  allocateBytes,
  heapBuffer,
  i32,
  sharedInScope,
  u8,
} from '../../../../partitions/kernels/heap.ts';
import { kernels } from '../../../../partitions/kernels/kernels.ts';
import { RESULT_END, SLACK_BYTES } from '../../../../partitions/kernels/layout.ts';
import { BadValue } from '../../../../partitions/values/bad-value.ts';
import { tooLong } from '../../../../partitions/values/value-text.ts';
import { decodedBytes, encoded, extendsAscii, iconv, isEbcdic, UTF8 } from '../../files/encoding.ts';
import { SHIFT_IN, SHIFT_OUT } from '../../files/host-code-pages.ts';
import { isAt, recodeCells, unpadded } from './field-bytes.ts';
import type { FieldLayout } from './layout.ts';
import { numberDecoder } from './number-decoder.ts';

export type FieldDecoder = (column: Column, count: number, arena: Arena, refuse: Refuse) => void;

/** What UTF-8 may take for one byte of a code page. */
const GROWTH = 3;

function markNulls(
  { nulls, pad, space, width, form, type }: FieldLayout,
  column: Column,
  count: number,
): void {
  // A number's padding could be its digits or its bytes, as in a zero.
  const mayBeValue =
    form === 'binary' || form === 'float' || (isNumeric(type) && nulls === '' && pad !== '\0');
  const fillers = [space, nulls || space, ...(mayBeValue ? [] : [pad])];
  for (let row = 0; row < count; row++) {
    const [start, end] = [startAt(column, row), endAt(column, row)];
    if (isNullAt(column, row) || !isAt(start, end, nulls!)) continue;
    const rest = start + nulls!.length;
    const isPadded = width !== undefined && fillers.some((filler) => unpadded(rest, end, filler) === rest);
    if (rest === end || isPadded) setNull(column, row);
  }
}

/**
 * For `translateCells`. First come the ASCII marks of the bytes from 0x40 to 0x7f. Above those, letters and digits stand in runs:
 * each high half byte has a base to add the low one to, and two more vectors have a bit in common for a byte of a run.
 * Last comes a word for each byte, with its UTF-8 and in the top byte the size of that.
 */
function byteTable(encoding: string): Address {
  const [marks, bases, lowBits, highBits, words] = [64, 16, 16, 16, 4 * 256].map((size) =>
    Buffer.alloc(size),
  );
  const characters = Array.from({ length: 256 }, (_, byte) =>
    Buffer.from(iconv().decode(Buffer.of(byte), encoding).replace('\uFFFD', '')),
  );
  characters.forEach((character, byte) => {
    const [high, low] = [byte >> 4, byte & 15];
    words[4 * byte + 3] = character.copy(words, 4 * byte);
    if (character.length !== 1 || high < 4) return;
    if (high < 8) marks[byte - 64] = character[0];
    else if (character[0] - low === characters[16 * high + 2][0] - 2) {
      bases[high] = character[0] - low;
      lowBits[low] |= highBits[high] = 1 << (high - 8);
    }
  });
  return allocateBytes(Buffer.concat([marks, bases, lowBits, highBits, words]));
}

const fillOf = ({ type, pad, space }: FieldLayout): string => (type.kind === 'text' ? pad : space);

/** Returns a function that takes the padding off a column's cells. It returns true only if what is left is all ASCII's bytes. */
function unpadder(field: FieldLayout): (column: Column, count: number) => boolean {
  const { width, space, storage } = field;
  const [fill, zero] = [fillOf(field), '\0'.repeat(space.length)];
  if (width !== undefined && fill.length === 1 && !storage?.isJustified)
    return (column, count) => kernels.unpadCells(column, count, fill.charCodeAt(0)) === 1;
  return (column, count) => {
    for (let row = 0; width !== undefined && row < count; row++) {
      let start = startAt(column, row);
      const end = unpadded(start, unpadded(start, endAt(column, row), zero), fill);
      while (storage?.isJustified && isAt(start, end, fill)) start += fill.length;
      setSpan(column, row, start, end, flagsAt(column, row));
    }
    return false;
  };
}

/** A graphic item has no shift bytes of its own. */
function addShifts(column: Column, count: number, arena: Arena): void {
  for (let row = 0; row < count; row++) {
    const [start, size] = [startAt(column, row), endAt(column, row) - startAt(column, row)];
    const copy = arena.take(size + 2);
    u8.copyWithin(copy + 1, start, start + size);
    [u8[copy], u8[copy + 1 + size]] = [SHIFT_OUT, SHIFT_IN];
    setSpan(column, row, copy, arena.next, flagsAt(column, row));
  }
}

function textDecoder(field: FieldLayout): FieldDecoder {
  const { encoding, width, storage } = field;
  const alwaysFits = field.type.kind === 'text' && field.type.length! >= width!;
  const parse = columnParser(alwaysFits ? { ...field, type: STRING } : field, field.format);
  const unpad = unpadder(field);
  const [keepsAscii, lineEnd] = [extendsAscii(encoding), encoded('\n', encoding)!.toString('latin1')];
  const table =
    width !== undefined &&
    isEbcdic(encoding) &&
    fillOf(field).length === 1 &&
    sharedInScope(`bytes of ${encoding}`, () => byteTable(encoding));
  const translated = sharedInScope('translated cells', newColumn);
  const decode = (start: number, end: number): Buffer =>
    decodedBytes(iconv().decode(heapBuffer.subarray(start, end), encoding, { stripBOM: false }));
  const invalid = new BadValue(
    `the text is not valid ${encoding}`,
    `Widths count bytes. If the encoding is another, set it, as in encoding: ${storage ? 'IBM037' : 'GBK'}`,
  );
  const translate = (column: Column, count: number, arena: Arena): boolean => {
    if (!table || storage?.form === 'graphic') return false;
    if (storage?.isJustified) unpad(column, count);
    const out = arena.reserve(GROWTH * width * count + SLACK_BYTES);
    if (!kernels.translateCells(column, count, fillOf(field).charCodeAt(0), table, out, translated))
      return false;
    arena.next = i32[RESULT_END];
    copyColumn(translated, column, count);
    return true;
  };
  return (column, count, arena, refuse) => {
    if (!translate(column, count, arena) && !(unpad(column, count) && keepsAscii)) {
      if (storage?.form === 'graphic' && !keepsAscii) addShifts(column, count, arena);
      if (encoding !== UTF8) recodeCells(column, count, arena, [lineEnd, '\n'], decode, () => undefined);
      for (let row = 0; row < count; row++) {
        if (isUtf8(u8.subarray(startAt(column, row), endAt(column, row)))) continue;
        refuse(row, invalid);
        setNull(column, row);
      }
    }
    parse(column, count, arena, refuse);
  };
}

function bytesDecoder(field: FieldLayout): FieldDecoder {
  return (column, count, _arena, refuse) => {
    for (let row = 0; row < count; row++) {
      const bad = isNullAt(column, row)
        ? !field.nullable && notNullable(field)
        : tooLong(startAt(column, row), endAt(column, row), field.type);
      if (!bad) continue;
      refuse(row, bad);
      setNull(column, row);
    }
  };
}

export function fieldDecoder(field: FieldLayout): FieldDecoder {
  const { form, nulls, nullable } = field;
  const decode =
    form === 'text' ? textDecoder(field) : form === 'bytes' ? bytesDecoder(field) : numberDecoder(field);
  if (nulls === undefined || (nulls === '' && !nullable)) return decode;
  return (column, count, arena, refuse) => {
    markNulls(field, column, count);
    decode(column, count, arena, refuse);
  };
}

/** Whether some bytes can make the field's row bad, so that it must be read even where nothing wants it. */
export function mayBeBad({ type, nullable, nulls, encoding, width }: FieldLayout): boolean {
  if (
    type.kind !== 'text' ||
    width === undefined ||
    (type.length ?? width) < width ||
    (nulls !== undefined && !nullable)
  )
    return true;
  const all = encoding === UTF8 ? '' : iconv().decode(Buffer.from([...Array(256).keys()]), encoding);
  return all.length !== 256 || all.includes('\uFFFD');
}
