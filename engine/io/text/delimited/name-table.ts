// Recognises a header among the rows, such as joining files leaves there.
import { allocateBytes, allocateZeroed, u8, withScope } from '../../../../partitions/kernels/heap.ts';
import { kernels } from '../../../../partitions/kernels/kernels.ts';
import { NAME_TABLE_BYTES } from '../../../../partitions/kernels/layout.ts';
import type { Dialect } from './dialect.ts';
import { isWeakName, nameOfUnnamed } from './names.ts';

export class NameTable {
  /** For the kernel `findNamed`, which clears most records. */
  readonly address = allocateZeroed(2 * NAME_TABLE_BYTES + 256);
  readonly #names: string[];
  readonly #quote: string;

  constructor(names: string[], { quote, delimiter, escape = '' }: Dialect) {
    this.#names = names.map((name) => name.toLowerCase());
    this.#quote = quote;
    const spellings = new Set(
      [...names, ...(names.some(isWeakName) ? [''] : [])]
        .flatMap((name) => (/[^ -~]/.test(name) ? [name, name.toLowerCase(), name.toUpperCase()] : name))
        .flatMap((name) =>
          quote && name.includes(quote)
            ? ['', quote, escape].map((mark) => name.split(quote).join(mark + quote))
            : name,
        ),
    );
    for (const start of [...names, quote, delimiter, ' ', '\t', '\uFEFF']) if (start) this.#allowStart(start);
    for (const end of [...spellings, quote, ' ', '\t', '\uFEFF']) if (end) this.#allowEnd(end);
    const quoteCode = quote ? quote.charCodeAt(0) : -1;
    withScope(() => {
      for (const spelling of spellings) {
        const start = allocateBytes(Buffer.from(spelling));
        kernels.addName(this.address, start, start + Buffer.byteLength(spelling), quoteCode);
      }
    });
  }

  /** Only two ASCII letters or digits tell what the second byte is. */
  #allowStart(text: string): void {
    for (const cased of [text, text.toLowerCase(), text.toUpperCase()]) {
      const seconds = this.address + NAME_TABLE_BYTES + 32 * Buffer.from(cased)[0];
      if (!/^\w\w/.test(text)) u8.fill(0xff, seconds, seconds + 32);
      else
        for (const second of Buffer.from(text[1].toLowerCase() + text[1].toUpperCase()))
          u8[seconds + (second >> 3)] |= 1 << (second & 7);
    }
  }

  #allowEnd(text: string): void {
    for (const cased of [text, text.toLowerCase(), text.toUpperCase()])
      u8[this.address + 2 * NAME_TABLE_BYTES + Buffer.from(cased).at(-1)!] = 1;
  }

  /** Whether a record has each name once, in any order, and nothing after them. */
  isHeader(width: number, cellOf: (field: number) => string): boolean {
    const left = [...this.#names];
    for (let field = 0; field < width; field++) {
      const text = cellOf(field).toLowerCase();
      if (left.length === 0 && text === '') continue;
      const cell = text || nameOfUnnamed(field);
      // After a byte-order mark, quotes have been read as text.
      const at = left.findIndex((name) => name === cell || this.#quote + name + this.#quote === cell);
      if (at < 0) return false;
      left.splice(at, 1);
    }
    return left.length === 0;
  }
}
