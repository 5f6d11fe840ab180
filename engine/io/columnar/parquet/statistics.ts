// The least and the greatest value of a column chunk, as a footer has them.
import type { ParquetParsers, SchemaElement, Statistics } from 'hyparquet';
import { orUndefined } from '../../../../config/or-undefined.ts';
import type { Bounds } from '../../../../partitions/batch/bounds.ts';
import { SAFE_DIGITS } from '../../../../partitions/values/number-text.ts';
import type { ChunkPlace } from './pages.ts';
import { leafTypeOf } from './types.ts';

const same = <Value>(value: Value): Value => value;

/** With these the library leaves statistics as they are stored, but for decimals, which it makes floats of. */
export const AS_STORED = {
  stringFromBytes: same,
  uuidFromBytes: same,
  dateFromDays: same,
  timestampFromMilliseconds: same,
  timestampFromMicroseconds: same,
  timestampFromNanoseconds: same,
} as Partial<ParquetParsers>;

/** Whether the library gives a chunk's statistics well enough to write them again. */
export const keepsStatistics = ({ converted_type, precision }: SchemaElement): boolean =>
  converted_type !== 'DECIMAL' || precision! < SAFE_DIGITS;

/** Others, as Polars and early versions of Arrow, have ordered the bytes of a decimal as if it had no sign. */
const ORDERS_DECIMALS = /^(restage|DuckDB|parquet-mr|parquet-cpp-arrow version ([4-9]|\d\d))/;

export const hasSoundStatistics = ({ type, converted_type }: SchemaElement, writer = ''): boolean =>
  converted_type !== 'DECIMAL' || type === 'INT32' || type === 'INT64' || ORDERS_DECIMALS.test(writer);

/** The older fields `min` and `max` are in an order that depended on the writer, and are not used. */
export function storedBounds(
  element: SchemaElement,
  { min_value, max_value }: Statistics = {},
): ChunkPlace['bounds'] {
  const { type, conversion } = orUndefined(() => leafTypeOf(element)) ?? {};
  if (type?.kind === 'text' && min_value instanceof Uint8Array && max_value instanceof Uint8Array)
    return [Buffer.from(min_value).toString('base64'), Buffer.from(max_value).toString('base64')];
  const isNumber = (value: unknown): boolean => typeof value === 'number' || typeof value === 'bigint';
  if (!type || conversion === 'INT96' || !isNumber(min_value) || !isNumber(max_value)) return undefined;
  const scale = element.converted_type === 'DECIMAL' ? 10 ** (element.scale ?? 0) : 1;
  const factor = conversion === 'MILLIS' ? 1000 : conversion === 'NANOS' ? 0.001 : scale;
  const [least, greatest] = [min_value, max_value].map((value) => Number(value) * factor);
  const isExact = (value: number): boolean =>
    factor === 1 && (type.kind === 'float' || Number.isSafeInteger(value));
  // What may have been rounded is widened by more than that.
  const slack = (value: number): number => (isExact(value) ? 0 : Math.abs(value) * 2 ** -48);
  return least <= greatest ? [String(least - slack(least)), String(greatest + slack(greatest))] : undefined;
}

export const boundsOf = ([least, greatest]: [string, string], isText: boolean): Bounds =>
  isText
    ? [Buffer.from(least, 'base64'), Buffer.from(greatest, 'base64')]
    : [Number(least), Number(greatest)];
