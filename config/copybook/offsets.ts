// Gives each item its offset and its size, in a record whose tables are all full.
import { jobError, placing } from '../diagnostics.ts';
import { formatBytes, limits } from '../limits.ts';
import { sameName } from '../schema.ts';
import type { Item } from './entries.ts';
import { type Storage, storageOf } from './storage.ts';

export interface Placed extends Item {
  /** Of its first occurrence, in the first of any table around it; and the size of one. */
  offset: number;
  bytes: number;
  alignment: number;
  storage?: Storage;
  /** Its items, in sets that share their bytes. The others of a set redefine its first. */
  overlays: Placed[][];
}

const roundedUp = (bytes: number, to: number): number => Math.ceil(bytes / to) * to;

export const endOf = ({ offset, bytes, occurs }: Placed): number => offset + bytes * (occurs?.most ?? 1);

function overlaysOf(group: Item, offset: number, hasDecimalComma: boolean): [Placed[][], end: number] {
  const overlays: Placed[][] = [];
  let end = offset;
  for (const child of group.children) {
    const { redefines, level, at } = child;
    const last = overlays.at(-1);
    const isOverlaid =
      last && (level === 1 || last.some(({ name = '' }) => sameName(name, redefines ?? ' ')));
    // A copybook that is meant to go into a program may start by redefining something there.
    if (redefines && last && !isOverlaid)
      throw jobError(`REDEFINES must name the item just before, not ${redefines}`, { at });
    // A group's SIGN is for its signed numbers alone.
    const sign = /^[^S]/i.test(child.picture ?? '') ? undefined : group.sign;
    const inherited = { usage: group.usage, sign, isAligned: group.isAligned };
    const item = placed(
      { ...inherited, ...child },
      isOverlaid ? (level === 1 ? offset : last[0].offset) : end,
      hasDecimalComma,
    );
    if (isOverlaid) last.push(item);
    else overlays.push([item]);
    end = Math.max(end, endOf(item));
    if (end > limits.recordBytesMax)
      throw jobError(`a record may have at most ${formatBytes(limits.recordBytesMax)}`, { at });
  }
  return [overlays, end];
}

/** SYNC puts slack bytes before an item, and after each occurrence of a group that has one. */
export function placed(item: Item, offset: number, hasDecimalComma: boolean): Placed {
  if (item.children.length === 0) {
    const storage = placing(
      () => item.at,
      () => storageOf(item, hasDecimalComma),
    );
    const alignment = (item.isAligned && storage.alignment) || 1;
    return {
      ...item,
      storage,
      alignment,
      offset: roundedUp(offset, alignment),
      bytes: storage.bytes,
      overlays: [],
    };
  }
  const [overlays, end] = overlaysOf(item, offset, hasDecimalComma);
  const alignment = overlays.flat().reduce((most, child) => Math.max(most, child.alignment), 1);
  return {
    ...item,
    overlays,
    alignment,
    offset,
    bytes: roundedUp(end - offset, item.occurs ? alignment : 1),
  };
}
