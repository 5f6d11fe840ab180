import { type Dialect, outsideQuotes } from './dialect.ts';

/** Lines may end in CR alone, with LF only inside quotes; or in CR CR LF, as Python writes them on Windows. */
export function lineEndsOf(
  head: Buffer,
  isAll: boolean,
  { lineEnd, finalDelimiter, quote, escape }: Omit<Dialect, 'delimiter'>,
): Pick<Dialect, 'lineEnd' | 'finalDelimiter'> {
  const text = head.toString('latin1');
  if (!lineEnd.endsWith('\n') || !(isAll ? /\r(?!\n)/ : /\r[^\n]/).test(text))
    return { lineEnd, finalDelimiter };
  const unquoted = outsideQuotes(escape ? text.replaceAll(escape + quote, '') : text, quote);
  if (!text.includes('\n') || (unquoted.includes('\r') && !unquoted.includes('\n')))
    return { lineEnd: '\r', finalDelimiter };
  const isDoubled =
    unquoted.includes('\n') && !/(?<!\r\r)\n/.test(unquoted) && !finalDelimiter.endsWith('\r');
  return { lineEnd, finalDelimiter: isDoubled ? `${finalDelimiter}\r` : finalDelimiter };
}
