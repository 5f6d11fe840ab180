// The memory layout that the kernels and the rest of the engine agree on.
// Both compilers read this file, so it holds nothing but integer constants.

export const BATCH_ROWS = 2048;

/** A column is BATCH_ROWS cells, then a flag byte per row. A cell is a double, or two addresses: start, end. */
export const CELL_BYTES = 8;
export const FLAGS_AT = BATCH_ROWS * CELL_BYTES;
export const COLUMN_BYTES = FLAGS_AT + BATCH_ROWS;

export const NULL = 1;
/** The cell is as it was in the earlier snapshot. */
export const UNCHANGED = 2;
/** Unchanged, and read from a change file that does not hold the value. NULL is set too. */
export const MISSING = 4;
/** A number that no double holds exactly: the cell points at a little-endian 128-bit integer. */
export const WIDE = 8;
export const WIDE_BYTES = 16;

/** Added to a column's address in a column list. */
export const IS_TEXT = 1;
export const IS_DESCENDING = 2;

/** The same, for a writer of delimited text: every value is to be quoted; or the text goes out as it is. */
export const ALWAYS_QUOTED = 1;
export const VERBATIM = 2;

/** A row's place is three doubles: its ordinal, its branch and its origin. */
export const PLACE_BYTES = 24;

/** A packed row: its size, its key's size, its place, its key, its fields. */
export const ROW_KEY_SIZE_AT = 4;
export const ROW_PLACE_AT = 8;
export const ROW_KEY_AT = ROW_PLACE_AT + PLACE_BYTES;

/**
 * The grades of a column of text, from the worst. In a REGULAR one a kernel can read every value. In an UNMARKED one each is
 * also spelt as it would be written, but some nulls are empty cells and not markers.
 */
export const IRREGULAR = 0;
export const REGULAR = 1;
export const UNMARKED = 2;
export const CANONICAL = 3;

/**
 * A moment's layout has, for each of 32 bytes of text: what is there, with 0 for a digit; how far it may differ from that;
 * and its lane among the digits of yyyymmddhhnnss00. Then come each lane's place in the text, and three words.
 */
export const LIMITS_AT = 32;
export const LANES_AT = 64;
export const PLACES_AT = 96;
export const SIZE_AT = 112;
/** 0 for a date, 1 for a time and 2 for a timestamp. */
export const KIND_AT = 116;
/** The number of digits of a fraction after the fixed part; or -1 for a point and digits that may be absent. */
export const FRACTION_AT = 120;

/** A node of a merge's tournament: its loser's first two words, which decide most matches, and its cursor's number. */
export const MERGE_NODE_BYTES = 24;

/** A number in a key: a tag and a double. */
export const NUMBER_PART_BYTES = 9;

/** How a sorted row's key differs from that of the row before: not at all, within its group, or in its group's parts. */
export const SAME_KEY = 0;
export const NEW_KEY = 1;
export const NEW_GROUP = 2;

/** What `formatDecimals` and `formatMoments` need for each row. */
export const DECIMAL_SLOT_BYTES = 48;
export const MOMENT_SLOT_BYTES = 48;

/** Kernels move whole vectors, so they may touch this many bytes past the end of any buffer. */
export const SLACK_BYTES = 128;

/** Kernels with more than one result leave the others in these 32-bit words at the start of the heap. */
export const RESULT_END = 0;
export const RESULT_COUNT = 1;
export const RESULT_SEEN = 2;

/**
 * The size of a table that has a bit for each hash of a header's names. The next has one for each two bytes that it may
 * start with, and the last a byte for each that a name may end with.
 */
export const NAME_TABLE_BYTES = 8192;

/** What the scanner saw in a block. Escapes are doubled quotes, or the escape character. */
export const SEEN_QUOTES = 1;
export const SEEN_ESCAPES = 2;
export const SEEN_NON_ASCII = 4;
/** A quote that a writer would not have put there. */
export const SEEN_LOOSE_QUOTES = 8;

/** A column's bounds are its least value and its greatest: each a double, or the first bytes of a text with zeros after them. */
export const BOUND_BYTES = 16;

/** The state of a reader of Parquet's runs or deltas. */
export const RUNS_BYTES = 64;

/** Added to the digit that the byte with a zoned number's sign has. */
export const NEGATIVE_DIGIT = 16;

/** In a memo of answers by dictionary code. */
export const NOT_ASKED = -3;

export const DIGEST_BUCKETS = 256;
export const DIGEST_BYTES = 16;

/** What `cutMembers` finds wrong with an object, from the mildest. */
export const JSON_UNKNOWN_NAME = 1;
export const JSON_NAME_TWICE = 2;
export const JSON_MALFORMED = 3;
