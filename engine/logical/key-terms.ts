// Reads lists of key columns, in which words may follow a column's name: `[A ci, B desc nulls first]`.
import { jobError } from '../../config/diagnostics.ts';
import type { Path } from '../../config/document.ts';
import { indexOfColumn, type Schema } from '../../config/schema.ts';
import type { Key } from '../../partitions/batch/key-encoder.ts';
import { columnsNamed } from './columns.ts';
import type { Planner } from './planner.ts';

const OF_ORDERS = /^(.+?)\s+(asc|desc|ci|nulls\s+first|nulls\s+last)$/i;
const OF_GROUPS = /^(.+?)\s+(ci)$/i;
const OPPOSITES = [
  ['asc', 'desc'],
  ['nulls first', 'nulls last'],
];

/** Takes words off the end of a term until a column's name is left. */
function parseTerm(term: string, lastWord: RegExp, schema: Schema): { name: string; words: string[] } {
  const match = indexOfColumn(schema, term) < 0 && lastWord.exec(term);
  if (!match) return { name: term, words: [] };
  const { name, words } = parseTerm(match[1], lastWord, schema);
  words.push(match[2].toLowerCase().replace(/\s+/, ' '));
  const both = OPPOSITES.find((pair) => pair.every((word) => words.includes(word)));
  if (both) throw jobError(`${name} cannot be both ${both.join(' and ')}`);
  return { name, words };
}

const keyReader =
  (lastWord: RegExp) =>
  (
    planner: Planner,
    setting: Path,
    terms: string[],
    schema: Schema,
    link?: string,
  ): Required<Pick<Key, 'columns' | 'descending' | 'caseless' | 'nullsHigh'>> => {
    const parsed = planner.at(setting, () => terms.map((term) => parseTerm(term, lastWord, schema)));
    const names = parsed.map(({ name }) => name);
    const columns = columnsNamed(planner, setting, names, schema, link);
    return {
      columns,
      descending: parsed.map(({ words }) => words.includes('desc')),
      caseless: parsed.map(
        ({ words }, at) => words.includes('ci') && schema[columns[at]].type.kind === 'text',
      ),
      nullsHigh: parsed.map(({ words }) =>
        words.includes(words.includes('desc') ? 'nulls first' : 'nulls last'),
      ),
    };
  };

export const orderingKey = keyReader(OF_ORDERS);

/** For a key that only tells which rows belong together. */
export const groupingKey = keyReader(OF_GROUPS);
