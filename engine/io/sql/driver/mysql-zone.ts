// A MySQL server without zone tables knows only offsets. Its session then has the offset of the job's scheduled time,
// and a time in users' SQL that lies beyond a change of the clocks is respelt for that offset.
import { parseMoment } from '../../../../config/clock.ts';
import { runError } from '../../../../config/diagnostics.ts';
import { type Database, literal, type SqlColumn } from './database.ts';
import { isMeaningful, joined, type Token, tokensOf } from './sql-text.ts';

/** After a separator, a part may have one digit. */
const PART = String.raw`(\d\d|(?<=\D)\d)`;
const TIME = new RegExp(
  String.raw`^['"]?(\d{4})[-/]?${PART}[-/]?${PART}(?:[ T]?${PART}(?::?${PART})?(?::?${PART})?(\.\d+)?)?['"]?$`,
);
const BETWEEN_TESTS =
  /^(and|or|not|where|on|having|select|from|set|case|when|then|else|end|group|order|limit|union)$/i;
/** In the shape of a test, c is a column that holds an instant, and t a time. */
const COMPARISON = /^\(*(c[<>=!]+t|t[<>=!]+c|cbt&t|ci\(t(,t)*\))\)*$/;
/** A column, and the name that a list gives it. */
const ALIAS = /([\p{L}\p{N}_$]+)`?\s+(?:as\s+)?`?([\p{L}\p{N}_$]+)`?(?=\s*,|\s+from\b)/giu;
const SHAPES: Record<string, string> = { between: 'b', and: '&', in: 'i', timestamp: '' };

const nameIn = ({ text }: Token): string => text.replaceAll('`', '').split('.').at(-1)!.toLowerCase();

/** The same instant at the session's offset, where that is not the zone's. */
function respelt({ text }: Token, zone: string, offsetMinutes: number): string | undefined {
  const [, year, month, day, hour = '0', minute = '0', second = '0', fraction = ''] = TIME.exec(text) ?? [];
  const local = `${year}-${month}-${day}T${hour}:${minute}:${second}`.replace(/(?<!\d)\d(?!\d)/g, '0$&');
  // No TIMESTAMP lies outside these years, so a bound there needs no care.
  if (!(year > '1970' && year < '2107')) return undefined;
  if (!new Date(`${local}Z`).toJSON()?.startsWith(local)) return undefined;
  const moment = parseMoment(local, zone);
  if (moment.offset === offsetMinutes) return undefined;
  return `'${moment.toUTC(offsetMinutes).toFormat('yyyy-MM-dd HH:mm:ss')}${fraction}'`;
}

/** The stretches of some SQL that may each be one test. */
function testsOf(tokens: Token[]): Token[][] {
  const tests: Token[][] = [[]];
  let isInBetween = false;
  for (const token of tokens.filter(isMeaningful)) {
    if (BETWEEN_TESTS.test(token.text) && !isInBetween) tests.push([]);
    else tests.at(-1)!.push(token);
    if (/^(between|and)$/i.test(token.text)) isInBetween = token.text.length > 3;
  }
  return tests;
}

/** `known` are columns that the SQL may name, beside those of the tables that it names. */
export async function withTimesAtOffset(
  database: Database,
  sql: string,
  known: SqlColumn[],
  zone: string,
  offsetMinutes: number,
): Promise<string> {
  const { dialect } = database;
  const tokens = tokensOf(sql, dialect);
  const moved = new Map(tokens.map((token) => [token, respelt(token, zone, offsetMinutes)]));
  if (![...moved.values()].some(Boolean)) return sql;
  const words = tokens.filter(({ kind, text }) => kind === 'word' || text.startsWith('`'));
  const parts = words.flatMap(({ text }) => text.replaceAll('`', '').toLowerCase().split('.'));
  const names = [...new Set(['', ...parts])].map((name) => literal(dialect, name));
  const found =
    await database.query(`SELECT column_name, data_type = 'timestamp' FROM information_schema.columns
    WHERE (table_schema = DATABASE() OR LOWER(table_schema) IN (${names})) AND LOWER(table_name) IN (${names})`);
  const columns = [...known, ...found.map(([name, is]) => ({ name: name!, isInstant: is === '1' }))];
  const kindsOf = (token: Token): boolean[] =>
    columns
      .filter(({ name }) => words.includes(token) && name.toLowerCase() === nameIn(token))
      .map(({ isInstant = false }) => isInstant);
  for (const [, own, alias] of joined(tokens).matchAll(ALIAS))
    for (const column of columns.filter(({ name }) => name.toLowerCase() === own.toLowerCase()))
      if (column.isInstant && alias.toLowerCase() !== own.toLowerCase())
        columns.push({ name: alias, isInstant: true });
  const shapeOf = (token: Token): string => {
    if (TIME.test(token.text)) return 't';
    if (kindsOf(token).length > 0) return kindsOf(token).includes(false) ? '?' : 'c';
    // A table's name may stand before a column's.
    if (token.text.endsWith('.')) return '';
    return token.kind === 'mark' ? token.text : (SHAPES[token.text.toLowerCase()] ?? '?');
  };
  for (const test of testsOf(tokens)) {
    const times = test.filter((own) => moved.get(own));
    const column = test.find((own) => kindsOf(own).includes(true));
    if (times.length === 0 || !column) continue;
    if (!COMPARISON.test(test.map(shapeOf).join('').replaceAll('?.', '')))
      throw runError(
        `the server does not know the zone ${zone}, whose clocks change between ${times[0].text} and the scheduled time`,
        {
          hint: `Compare ${nameIn(column)} itself with the time, as in ${nameIn(column)} >= ${times[0].text}, or have the server's zone tables loaded with mysql_tzinfo_to_sql.`,
        },
      );
    for (const time of times) time.text = moved.get(time)!;
  }
  return joined(tokens);
}
