// SQL Server's own spellings of names, as the standard ones, which it takes too.
import type { Item } from '../../select-list.ts';

/** A text, a name or a comment; or a name in brackets. One that is never closed matches too, so that its rest is not searched again. */
const PIECE = /'[^']*'?|"[^"]*"?|--.*|\/\*[^]*?(?:\*\/|$)|\[((?:[^\]]|\]\])*)(\]?)/g;
const ALIAS_FIRST = /^(?:([\p{L}_][\p{L}\p{N}_]*)|"([^"]+)"|'([^']+)')\s*=\s*(.+)$/su;

export const withoutBrackets = (sql: string): string =>
  sql.replace(PIECE, (piece, name: string, end?: string) =>
    end ? `"${name.replaceAll(']]', ']').replaceAll('"', '""')}"` : piece,
  );

/** `total = a + b` names a column, and compares nothing. */
export function withLeadingAlias(item: Item): Item {
  const [, bare, quoted, asText, value] = ALIAS_FIRST.exec(item.text) ?? [];
  return value === undefined ? item : { text: item.text, value, name: bare ?? quoted ?? asText };
}
