@unmanaged
export class Dialect {
  // The words that engine/io/text/delimited/dialect.ts lays out, in its order.
  delimiter: usize;
  delimiterSize: usize;
  /** -1 where fields are never quoted. */
  quote: i32;
  terminator: i32;
  /** What follows the last field, before the line's end. */
  final: usize;
  finalSize: usize;
  /** How many fields a record splits into, counting those inside `final`. */
  pieces: i32;
  fields: i32;
  /** For each field, the address and the size of the text that means null. The size is -1 where none does. */
  nulls: usize;
  unchanged: usize;
  /** -1 where there is no such marker. */
  unchangedSize: i32;
  lineEnd: usize;
  lineEndSize: usize;
  trims: i32;
  /** Whether blanks may stand around a quoted field. */
  padsQuotes: i32;
  /** -1 where there is no escape character. */
  escape: i32;
  /** For writing: how many fields a record has, where a column may hold several. */
  wholeFields: i32;
  /** For reading: whether to look for SEEN_LOOSE_QUOTES. */
  checksQuotes: i32;
}

@unmanaged
export class RecordIndex {
  // The lists that engine/io/text/delimited/scanner.ts lays out, in its order.
  /** The address after each field. */
  fieldEnds: usize;
  /** Per record, and one more: the index of its first field. */
  firstFields: usize;
  /** Per record, and one more: its address. */
  starts: usize;
  /** Addresses of text that follows a closing quote. */
  faults: usize;
  /** The records with the right fields, and the others. */
  good: usize;
  odd: usize;
  /** Where a field with doubled quotes is rewritten, as a distance from the field. */
  mirrorOffset: usize;
}
