import { jobError } from '../../../../config/diagnostics.ts';
import { indexOfColumn, type Schema } from '../../../../config/schema.ts';
import { depthChange, isMeaningful, joined, splitAt, type Token, tokensOf } from './sql-text.ts';
import { sqlType } from './types.ts';

const NOT_A_COLUMN =
  /^(constraint|primary|foreign|unique|check|key|index|fulltext|spatial|exclude|like|period)$/i;
const AFTER_THE_TYPE =
  /^(not|null|default|primary|unique|check|references|constraint|collate|comment|generated|auto_increment|as)$/i;

const unquoted = (name: string): string =>
  name.replace(/^(["`])([^]*)\1$/, (_, quote, inside) => inside.replaceAll(quote + quote, quote));

const firstBracketIn = (tokens: Token[]): number => tokens.findIndex(({ text }) => text === '(');

/** The columns of the first CREATE TABLE in some SQL, or of the one for a table. */
export function definedColumns(sql: string, table?: string): Schema {
  const tokens = tokensOf(sql.replace(/\[([A-Za-z_][\w ]*)\]/g, '"$1"')).filter(isMeaningful);
  const statement = splitAt(tokens, ';').find((own) => {
    const head = own.slice(0, firstBracketIn(own)).map(({ text }) => unquoted(text).toLowerCase());
    return (
      head[0] === 'create' &&
      head.includes('table') &&
      (table === undefined || head.at(-1)!.split('.').at(-1) === table.toLowerCase())
    );
  });
  if (!statement) throw jobError(`there is no CREATE TABLE${table ? ` ${table}` : ''} here`);
  const inside = statement.slice(firstBracketIn(statement) + 1);
  let depth = 1;
  const end = inside.findIndex((token) => (depth += depthChange(token)) === 0);
  const entries = splitAt(inside.slice(0, end), ',');
  const schema = entries
    .filter(([{ text }]) => !NOT_A_COLUMN.test(text))
    .map(([name, ...rest]) => {
      const words = rest.map(({ text }) => unquoted(text));
      const typeEnd = words.findIndex((word) => AFTER_THE_TYPE.test(word));
      const { type } = sqlType(words.slice(0, typeEnd < 0 ? undefined : typeEnd).join(' '));
      const bare = rest.map(({ text, kind }) => (kind === 'word' ? text : '')).join(' ');
      return { name: unquoted(name.text), type, nullable: !/\bnot null\b|\bprimary key\b/i.test(bare) };
    });
  const keys = entries.map((entry) => /^(?:constraint.*?)?primarykey\((.*?)\)/i.exec(joined(entry))?.[1]);
  for (const name of keys.flatMap((key) => key?.split(',') ?? []))
    Object.assign(schema[indexOfColumn(schema, unquoted(name))] ?? {}, { nullable: false });
  return schema;
}
