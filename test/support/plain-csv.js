// Delimited text the slow and obvious way, to hold the kernels to.

/**
 * Each record is a list of { text, quoted }. A record with text after a closing quote has `isBroken`. With `trims`,
 * blanks around a field are left out.
 */
export function parseRecords(source, delimiter = ',', quote = '"', { escape, trims } = {}) {
  const records = [];
  const special = [escape, quote, delimiter[0], '\n', '\r'];
  const unescaped = (pair) => (special.includes(pair[1]) ? pair[1] : pair);
  for (let at = 0; at < source.length;) {
    const record = Object.assign([], { start: at });
    for (let isLast = false; !isLast;) {
      while (trims && source[at] === ' ') at++;
      const field = { text: '', quoted: quote !== '' && source[at] === quote };
      if (field.quoted) {
        for (at++; source[at] !== quote || source[at + 1] === quote; at++) {
          if (at >= source.length) return Object.assign(records, { isUnclosed: true });
          if (source[at] === quote) at++;
          field.text += source[at] === escape ? unescaped(source.slice(at++, at + 1)) : source[at];
        }
        at++;
      }
      const start = at;
      while (at < source.length && source[at] !== '\n' && !source.startsWith(delimiter, at))
        at += source[at] === escape ? 2 : 1;
      if (escape && at >= source.length) return Object.assign(records, { isUnclosed: true });
      isLast = at >= source.length || source[at] === '\n';
      let rest = isLast ? source.slice(start, at).replace(/\r$/, '') : source.slice(start, at);
      if (trims) rest = rest.replace(/ +$/, '');
      if (field.quoted && rest !== '') record.isBroken = true;
      field.text += escape ? rest.replace(new RegExp(`\\${escape}[^]`, 'g'), unescaped) : rest;
      at += isLast ? 1 : delimiter.length;
      record.push(field);
    }
    records.push(record);
  }
  return records;
}

/** Rows of text, with null for the unquoted marker. */
export function parseRows(source, nulls = '\\N', delimiter = ',') {
  return parseRecords(source, delimiter).map((record) =>
    record.map(({ text, quoted }) => (!quoted && text === nulls ? null : text)),
  );
}

export function formatRows(rows, { delimiter = ',', lineEnd = '\n', quotesAll = false } = {}) {
  const cell = (value) => {
    if (value === null) return '\\N';
    const text = String(value);
    const isPlain =
      !quotesAll &&
      /^[^"\r\n\\]+$/.test(text) &&
      text.trim() !== '' &&
      ![...delimiter].some((character) => text.includes(character));
    return isPlain ? text : `"${text.replaceAll('"', '""')}"`;
  };
  return rows.map((row) => row.map(cell).join(delimiter) + lineEnd).join('');
}

export const sortedRows = (rows) => rows.map((row) => JSON.stringify(row)).sort();
