import { Arena } from '../kernels/arena.ts';
import { type Address, allocate, i32, u8 } from '../kernels/heap.ts';
import { kernels } from '../kernels/kernels.ts';
import { BATCH_ROWS, RESULT_END } from '../kernels/layout.ts';
import { Region } from '../kernels/region.ts';
import { type Column, newRowList } from './batch.ts';

const SLOT_BYTES = 4;
const [SHORT_IMAGE_BYTES, IMAGE_BYTES_MAX] = [16, 32];
const TABLE_WORDS = 6;
/** The kernel's room for a batch's images, which every table borrows. */
const IMAGES = allocate(IMAGE_BYTES_MAX * BATCH_ROWS, new Set());

/** Numbers distinct keys from 0, in the order in which they come: see assembly/table.ts. */
export class KeyTable {
  size = 0;
  /** The first keys settle it. */
  #imageBytes = 0;
  #slotCount = 0;
  #expected = 0;
  readonly #ownBytes: number;
  readonly #slots = new Region();
  readonly #entries = new Region();
  readonly #longKeys = new Arena();
  readonly #layout = allocate(4 * TABLE_WORDS);
  readonly #numbers: Address;

  /** Each key has so many doubles for the table's owner, which are -0 at first. Tables may share the list of `numbers`. */
  constructor(doubles = 0, numbers = newRowList()) {
    this.#numbers = numbers;
    this.#ownBytes = 8 * doubles;
  }

  get bytes(): number {
    return (3 * SLOT_BYTES + 2 * this.stride) * this.size + this.#longKeys.bytes;
  }

  /** From one key's doubles to the next's. */
  get stride(): number {
    return this.#imageBytes + this.#ownBytes;
  }

  /** Where one of the first key's doubles is, until more keys are added. */
  doubleAt(nth: number): Address {
    return this.#entries.address + this.#imageBytes + 8 * nth;
  }

  /** Says that up to so many keys will come, so that the table need not grow for them. */
  expect(keys: number): void {
    this.#expected = keys;
  }

  /** Lists each key's number, giving new keys the next ones. The list is valid until the next call. */
  add(keys: Column, count: number): Address {
    const sizeFrom = (least: number): number => kernels.sizeOfLongKeys(keys, count, least);
    if (this.size === 0) {
      const middling = sizeFrom(SHORT_IMAGE_BYTES) - sizeFrom(IMAGE_BYTES_MAX);
      this.#imageBytes = middling > 2 * count ? IMAGE_BYTES_MAX : SHORT_IMAGE_BYTES;
    }
    this.#makeRoom(Math.max(this.#expected, this.size + count));
    const room = this.#longKeys.reserve(sizeFrom(this.#imageBytes));
    this.size = kernels.findKeys(keys, count, this.#layout, this.size, room, this.#numbers);
    this.#longKeys.next = i32[RESULT_END];
    return this.#numbers;
  }

  /** Lists each key's number, or -1. The list is valid until the next call. */
  find(keys: Column, count: number): Address {
    if (this.size > 0) kernels.findKeys(keys, count, this.#layout, this.size, 0, this.#numbers);
    else i32.fill(-1, this.#numbers >> 2, (this.#numbers >> 2) + count);
    return this.#numbers;
  }

  clear(): void {
    this.size = this.#expected = 0;
    this.#longKeys.reset();
    this.#clearSlots();
  }

  #clearSlots(): void {
    u8.fill(0, this.#slots.address, this.#slots.address + SLOT_BYTES * this.#slotCount);
  }

  #makeRoom(keys: number): void {
    const entries = this.#entries.reserve(this.stride * keys, this.stride * this.size);
    const mustGrow = 2 * keys >= this.#slotCount;
    if (mustGrow) this.#slotCount = 2 ** Math.ceil(Math.log2(3 * keys + 2));
    const slots = this.#slots.reserve(SLOT_BYTES * this.#slotCount);
    i32.set([slots, this.#slotCount - 1, entries, this.stride, this.#imageBytes, IMAGES], this.#layout >> 2);
    if (!mustGrow) return;
    this.#clearSlots();
    kernels.rehashKeys(this.#layout, this.size);
  }
}
