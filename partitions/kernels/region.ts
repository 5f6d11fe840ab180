import { type Address, allocate, currentScope, release, u8 } from './heap.ts';

/** A buffer in the heap that can grow. It moves when it does. */
export class Region {
  address: Address;
  capacity: number;
  readonly #scope = currentScope();

  constructor(capacity = 0) {
    this.address = allocate(capacity);
    this.capacity = capacity;
  }

  /** Makes room for `bytes`, keeping the first `kept` of what is there. Returns the address. */
  reserve(bytes: number, kept = 0): Address {
    if (bytes <= this.capacity) return this.address;
    const old = this.address;
    if (kept === 0) release(old);
    this.capacity = Math.max(bytes, kept === 0 ? 0 : 2 * this.capacity);
    this.address = allocate(this.capacity, this.#scope);
    if (kept === 0) return this.address;
    u8.copyWithin(this.address, old, old + kept);
    release(old);
    return this.address;
  }

  release(): void {
    release(this.address);
  }
}
