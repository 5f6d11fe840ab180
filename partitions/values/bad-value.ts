/** Thrown where one value makes its row a bad row. It is no Error, since a stack trace costs more than the row. */
export class BadValue {
  readonly reason: string;
  readonly hint?: string;

  constructor(reason: string, hint?: string) {
    this.reason = reason;
    this.hint = hint;
  }
}
