// Columns that go untouched from a source to a writer need not be values on their way. The source can give some
// adjacent ones as a *segment*: the text that the writer would make of them, in the place of one of them.

export interface Segment {
  columns: number[];
  /** The column that holds the text. */
  carrier: number;
}

/** What a writer offers. A *spelling* is plain data, which only the sources of its format understand. */
export interface SegmentTaker<Config, Spelling = unknown> {
  spellingOf(columns: number[]): Spelling;
  /** Whether a column's different values are always written differently. */
  isLossless(column: number): boolean;
  /** The writer's configuration for rows that have these segments. */
  config(segments: Segment[]): Config;
}

/** Whether a column's values are likely to be spelt in a source as the writer would; and its nulls and quotes too. */
export type Likeness = 'none' | 'value' | 'field';

/** What a source offers. */
export interface SegmentGiver<Config, Spelling = unknown> {
  likenessOf(column: number, spelling: Spelling): Likeness;
  config(segments: (Segment & { spelling: Spelling })[]): Config;
}

/** A writer's columns, where a segment's carrier stands for all of its. */
export function columnsWith(segments: Segment[], width: number): number[] {
  const columns = Array.from({ length: width }, (_, index): number[] => [index]);
  for (const segment of segments)
    segment.columns.forEach((index, at) => (columns[index] = at === 0 ? [segment.carrier] : []));
  return columns.flat();
}
