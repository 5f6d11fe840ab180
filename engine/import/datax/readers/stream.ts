import { textConstant } from '../../converted.ts';
import { type JsonObject, listOf, objectOf, Refusal } from '../plugin.ts';
import { constantOf, readAll, type Reader } from './rows.ts';

const CHANNELS_MAX = 64;

/** Values that look random, and are the same in every run. */
function randomOf(column: JsonObject, at: number): unknown {
  const type = String(column.type).toLowerCase();
  const [low, high] = String(column.random)
    .split(',')
    .map((end) => end.trim());
  const seed = `'${at}' : @INROWNUM`;
  const upTo = (count: string | number): string => `Mod(Xtd(Left(MD5(${seed}), 15)), ${count})`;
  if (type === 'date' && high) {
    const [first, last] = [low, high].map((end) => `StringToTimestamp(${textConstant(end)})`);
    return `TimestampFromSecondsSince(${upTo(`AsInteger(SecondsSinceFromTimestamp(${last}, ${first})) + 1`)}, ${first})`;
  }
  if (!/^-?\d+,-?\d+$/.test(`${low},${high}`) || BigInt(low) > BigInt(high))
    throw new Refusal('column', `has the range ${String(column.random)}`);
  const between = `${low} + ${upTo(String(BigInt(high) - BigInt(low) + 1n))}`;
  if (/^bool/.test(type)) return `If ${upTo(`${low} + ${high}`)} < ${low} Then 'false' Else 'true'`;
  return /^(long|double)$/.test(type)
    ? between
    : `Left(Str(MD5(${seed}), ${Math.ceil(Number(high) / 32)}), ${between})`;
}

export const stream: Reader = (draft, plugin) => {
  plugin.refuse('mixup', 'mixupPattern');
  const values = listOf(plugin.take('column'))
    .map(objectOf)
    .map((column, at) => (typeof column.value === 'string' ? constantOf(column) : randomOf(column, at)));
  if (values.length === 0) throw new Refusal('column', 'must be given');
  const [slice, channels] = [plugin.required('sliceRecordCount'), Number(draft.channels)];
  const isKnown = /^\d+$/.test(slice);
  if (!Number.isInteger(channels) || channels < 0 || (!isKnown && channels > CHANNELS_MAX))
    throw new Refusal('sliceRecordCount', 'counts rows for each channel, so channel must be a small number');
  const columns = Object.fromEntries(values.map((value, at) => [`column${at + 1}`, value]));
  const counts = isKnown ? [Number(slice) * channels] : Array<string>(channels).fill(slice);
  const reads = counts.map((rows) => ({ type: 'generate', rows, columns }));
  return { link: readAll(draft, reads), width: values.length };
};
