// A file's Arrow schema comes before its rows, so its encodings are chosen from its first rows, with room to spare.
import { holdsBytes } from '../../config/data-type.ts';
import type { Batch } from '../batch/batch.ts';
import { clearBounds, numberBoundsAt, widenBounds } from '../batch/bounds.ts';
import { DictionaryCoder, likelyDistinct } from '../batch/dictionary.ts';
import { allocate, withScope } from '../kernels/heap.ts';
import { kernels } from '../kernels/kernels.ts';
import { BOUND_BYTES } from '../kernels/layout.ts';
import type { StoredColumn } from './arrow-layout.ts';
import { DECIMAL_DIGITS, type Encoding, plainEncoding } from './encoding.ts';
import { StoredCells } from './stored-cells.ts';

/** Later values may be so many times as large, and a dictionary may have so many times the entries. */
const [NUMBER_GROWTH, DICTIONARY_GROWTH] = [4, 2];
/** A larger dictionary misses the processor's cache too often. */
const ENTRIES_MAX = 128 * 1024;
/** What a dictionary takes while it is built: the pages that it starts with, and for each entry beside its text. */
const [EMPTY_BYTES, ENTRY_BYTES] = [8 * 1024, 48];
const OFFSET_BYTES = 4;

export const CODE_WIDTHS = [1, 2, 4];
export const codesIn = (width: number): number => 2 ** (8 * width - 1);

/** From the narrowest to one that holds any value. */
export function encodingsFor({ role, type }: StoredColumn): Encoding[] {
  const plain = plainEncoding(type);
  if (role === 'place') return [{ kind: 'unsigned', width: 4 }, plain];
  const widths =
    type.kind === 'integer'
      ? [1, 2, 4, 8].filter((width) => width <= plain.width)
      : type.kind === 'decimal'
        ? [4, 8, 16].filter(
            (width) =>
              type.scale <= DECIMAL_DIGITS[width] && type.precision > (DECIMAL_DIGITS[width / 2] ?? 0),
          )
        : [plain.width];
  return widths.map((width) => ({ ...plain, width }));
}

/** The least and the greatest number that an encoding takes. */
export function capacityOf(column: StoredColumn, { kind, width }: Encoding): [number, number] {
  if (width === encodingsFor(column).at(-1)!.width) return [-Infinity, Infinity];
  if (kind === 'unsigned') return [0, 2 ** (8 * width) - 1];
  const most = column.type.kind === 'decimal' ? 10 ** DECIMAL_DIGITS[width] - 1 : 2 ** (8 * width - 1) - 1;
  return [-most, most];
}

export interface Sample {
  batches: Batch[];
  /** How many rows the file is likely to get. Unset where these are all. */
  expectedRows?: number;
  /** What its dictionaries may take together. */
  dictionaryBytes: number;
  /** The narrowest that may be chosen. */
  floors?: Encoding[];
}

function chooseForNumbers(column: StoredColumn, sample: Sample, cells: StoredCells, floor = 0): Encoding {
  const candidates = encodingsFor(column).filter(({ width }) => width >= floor);
  if (candidates.length === 1) return candidates[0];
  const bounds = allocate(2 * BOUND_BYTES);
  clearBounds(column.type, bounds);
  for (const batch of sample.batches) {
    widenBounds(column.type, cells.of(column, batch), batch.count, bounds);
    if (!cells.areWhole) return candidates.at(-1)!;
  }
  const growth = sample.expectedRows && column.role === 'values' ? NUMBER_GROWTH : 1;
  const [least, greatest] = numberBoundsAt(bounds);
  return candidates.find((encoding) => {
    const [low, high] = capacityOf(column, encoding);
    return growth * least >= low && growth * greatest <= high;
  })!;
}

/** The dictionary that a column is likely to need, if it saves a quarter of the bytes. */
function dictionaryFor({ index }: StoredColumn, { batches, expectedRows }: Sample, coder: DictionaryCoder) {
  let [rows, textBytes, distinctBytes] = [0, 0, 0];
  coder.clear();
  for (const { columns, count } of batches) {
    coder.code(columns[index], count, (texts, added) => (distinctBytes += kernels.sizeOfText(texts, added)));
    textBytes += kernels.sizeOfText(columns[index], count);
    rows += count;
  }
  const [allRows, entries] = expectedRows
    ? [Math.max(rows, expectedRows), likelyDistinct(rows, coder.size)]
    : [rows, coder.size];
  const width = CODE_WIDTHS.find((own) => codesIn(own) >= entries * (expectedRows ? DICTIONARY_GROWTH : 1));
  const entryBytes = OFFSET_BYTES + distinctBytes / coder.size;
  const saves = width! * allRows + entryBytes * entries < 0.75 * allRows * (OFFSET_BYTES + textBytes / rows);
  const bytes = EMPTY_BYTES + (ENTRY_BYTES + 2 * entryBytes) * entries;
  return saves && entries <= ENTRIES_MAX ? { width: width!, bytes } : undefined;
}

export function chooseEncodings(columns: StoredColumn[], sample: Sample): Encoding[] {
  return withScope(() => {
    const [cells, coder, { floors }] = [new StoredCells(), new DictionaryCoder(), sample];
    const encodings = columns.map((column, at) =>
      holdsBytes(column.type)
        ? plainEncoding(column.type)
        : chooseForNumbers(column, sample, cells, floors?.[at].width),
    );
    const dictionaries = columns.flatMap((column, at) => {
      const mayHaveOne = column.type.kind === 'text' && floors?.[at].kind !== 'bytes';
      const found = mayHaveOne && dictionaryFor(column, sample, coder);
      return found ? { ...found, at } : [];
    });
    let room = sample.dictionaryBytes;
    for (const { at, width, bytes } of dictionaries.sort((a, b) => a.bytes - b.bytes))
      if ((room -= bytes) >= 0)
        encodings[at] = { kind: 'dictionary', width: Math.max(width, floors?.[at].width ?? 0) };
    return encodings;
  });
}
