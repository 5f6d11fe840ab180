// Recognises a header among the rows, such as joining files leaves there.
import { allocateBytes, allocateZeroed, u8, withScope } from '../../../../partitions/kernels/heap.ts';
import { kernels } from '../../../../partitions/kernels/kernels.ts';
import { NAME_TABLE_BYTES } from '../../../../partitions/kernels/layout.ts';
import type { Dialect } from './dialect.ts';
import { isWeakName, nameOfUnnamed } from './names.ts';

export class NameTable {
  /** For the kernel `findNamed`, which clears most records. */
  readonly address = allocateZeroed(NAME_TABLE_BYTES + 256);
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
    const cased = names.flatMap((name) => [name, name.toLowerCase(), name.toUpperCase()]);
    const starts = [...cased, quote, delimiter, ' ', '\t', '\uFEFF'];
    for (const start of starts.filter(Boolean))
      u8[this.address + NAME_TABLE_BYTES + Buffer.from(start)[0]] = 1;
    const quoteCode = quote ? quote.charCodeAt(0) : -1;
    withScope(() => {
      for (const spelling of spellings) {
        const start = allocateBytes(Buffer.from(spelling));
        kernels.addName(this.address, start, start + Buffer.byteLength(spelling), quoteCode);
      }
    });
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
