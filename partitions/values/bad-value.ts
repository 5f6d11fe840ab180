/** Thrown where one value makes its row a bad row. It is no Error, since a stack trace costs more than the row. */
export class BadValue {
  readonly reason: string;
  readonly #hint?: string | (() => string | undefined);

  /** A hint that takes work is a function, since only the row that fails a run shows its hint. */
  constructor(reason: string, hint?: string | (() => string | undefined)) {
    this.reason = reason;
    this.#hint = hint;
  }

  get hint(): string | undefined {
    return typeof this.#hint === 'function' ? this.#hint() : this.#hint;
  }
}
