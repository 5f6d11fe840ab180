import { allocateBytes, allocateWords } from '../../../../partitions/kernels/heap.ts';

export const CR = 13;

/** Those that a header can show. The last is Hive's. */
export const USUAL_DELIMITERS = [',', ';', '\t', '|', '\x01'];

/** How a delimited file is written. */
export interface Dialect {
  delimiter: string;
  /** '' where fields are never quoted. */
  quote: string;
  /** What follows the last field. */
  finalDelimiter: string;
  /** `\n`, `\r\n`, or one other character. A reader takes the first two alike. */
  lineEnd: string;
  /** For each field, the text that means null. */
  nulls?: (string | undefined)[];
  unchanged?: string;
  encoding: string;
  /** Whether delimiters in the last field are a part of it. */
  lastTakesRest?: boolean;
  /** For reading: whether spaces and tabs around a field are no part of it. */
  trims?: boolean;
  /** For reading: whether they may stand outside its quotes too. */
  padsQuotes?: boolean;
  /** For reading: the character that makes text of a quote, a delimiter, a line end or itself. */
  escape?: string;
  /** For reading: a record of just these names, in any order, is a header among the rows. */
  names?: string[];
  /** For reading fetched rows: one with a field too many is bad, and its first field says why. */
  hasReasons?: boolean;
  /** For reading: whether the text was made of a workbook's sheet, so that its user has no delimiter to set. */
  isSheet?: boolean;
  /** For reading: whether records may have any number of fields, as those of several types do. */
  isMixed?: boolean;
  /** For reading: whether the scanner tells of quotes that a writer would not have put there. */
  checksQuotes?: boolean;
  /** For writing: how many fields a record has, where a column may hold several. */
  wholeFields?: number;
}

export function terminatorOf({ lineEnd }: Pick<Dialect, 'lineEnd'>): number {
  return lineEnd.charCodeAt(lineEnd.length - 1);
}

/** Text without what stands in quotes, for a look at it before its delimiter is known. */
export function outsideQuotes(text: string, quote: string): string {
  if (quote === '') return text;
  return text
    .split(quote)
    .filter((_, piece) => piece % 2 === 0)
    .join(quote);
}

/** How many fields the scanner finds in a good record: a final delimiter may add some. */
export function piecesOf({ delimiter, finalDelimiter }: Dialect, fields: number): number {
  return fields + finalDelimiter.split(delimiter).length - 1;
}

/** Lays a dialect out for the kernels: see assembly/dialect.ts. */
export function dialectInHeap(dialect: Dialect, fields: number): number {
  const addresses = new Map<string, number>();
  const span = (text: string | undefined): [number, number] => {
    if (text === undefined) return [0, -1];
    if (!addresses.has(text)) addresses.set(text, allocateBytes(Buffer.from(text)));
    return [addresses.get(text)!, Buffer.byteLength(text)];
  };
  return allocateWords([
    ...span(dialect.delimiter),
    dialect.quote === '' ? -1 : dialect.quote.charCodeAt(0),
    terminatorOf(dialect),
    ...span(dialect.finalDelimiter),
    piecesOf(dialect, fields),
    fields,
    allocateWords(Array.from({ length: fields }, (_, field) => span(dialect.nulls?.[field])).flat()),
    ...span(dialect.unchanged),
    ...span(dialect.finalDelimiter + dialect.lineEnd),
    Number(dialect.trims ?? false),
    Number(dialect.padsQuotes ?? false),
    dialect.escape?.charCodeAt(0) ?? -1,
    dialect.wholeFields ?? fields,
    Number(dialect.checksQuotes ?? false),
  ]);
}
