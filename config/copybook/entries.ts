// Parses a copybook's entries into a tree of items.
import { jobError, type Position } from '../diagnostics.ts';
import { unquoted, type Word, Words } from './source.ts';

export type Usage =
  'display' | 'binary' | 'native' | 'packed' | 'single' | 'double' | 'pointer' | 'national' | 'graphic';

export interface Sign {
  isLeading: boolean;
  isSeparate: boolean;
}

export interface Item {
  level: number;
  /** Unset for a FILLER. */
  name?: string;
  at: Position;
  children: Item[];
  picture?: string;
  usage?: Usage;
  sign?: Sign;
  redefines?: string;
  /** `counter` has its name, and then those of groups that it is in. */
  occurs?: { most: number; counter?: string[] };
  isAligned?: boolean;
  isJustified?: boolean;
  isBlankWhenZero?: boolean;
  /** Where it is text in quotes. */
  value?: string;
}

const USAGES: Record<string, Usage> = {
  ...{ DISPLAY: 'display', BINARY: 'binary', COMP: 'binary', 'COMP-4': 'binary', 'COMP-5': 'native' },
  ...{ 'COMP-3': 'packed', 'PACKED-DECIMAL': 'packed', 'COMP-1': 'single', 'COMP-2': 'double' },
  ...{ POINTER: 'pointer', INDEX: 'pointer', NATIONAL: 'national', 'DISPLAY-1': 'graphic' },
};
const NAME = /^(?=.*\p{L})[\p{L}\p{N}_#@$:-]+$/u;
const [CONDITION, RENAMES, CONSTANT, ALONE] = [88, 66, 78, 77];

const clauseOf = (word: string): string => word.replace('COMPUTATIONAL', 'COMP');

function nameIn(words: Words): string {
  return words.expect(NAME, 'a name');
}

function occursIn(words: Words): Item['occurs'] {
  const { at } = words;
  const number = (): number => Number(words.expect(/^\d+$/, 'a number'));
  const first = number();
  const last = words.accept('TO') ? number() : undefined;
  words.accept('TIMES');
  let counter: string[] | undefined;
  if (words.accept('DEPENDING')) {
    words.accept('ON');
    for (counter = [nameIn(words)]; words.accept('OF', 'IN');) counter.push(nameIn(words));
  }
  const most = last ?? first;
  if (most === 0 || first > most) throw jobError(`OCCURS cannot go up to ${most}`, { at });
  if (last !== undefined && !counter) throw jobError('OCCURS with TO needs DEPENDING ON', { at });
  return { most, counter };
}

function signIn(words: Words, end: string): Sign {
  const isSeparate = Boolean(words.accept('SEPARATE'));
  words.accept('CHARACTER');
  return { isLeading: end === 'LEADING', isSeparate };
}

function passNames(words: Words): object {
  words.accept('KEY');
  words.accept('IS', 'BY');
  while (NAME.test(words.next) && !isClause(words.next)) words.take();
  return {};
}

function valueIn(words: Words): Partial<Item> {
  words.accept('IS', 'ARE');
  const isRepeated = words.accept('ALL');
  const literal = words.expect(/^(?!\.$)/, 'a value');
  return /^['"]/.test(literal) && !isRepeated ? { value: unquoted(literal) } : {};
}

type Clause = (words: Words) => Partial<Item>;
const nothing: Clause = () => ({});
const picture: Clause = (words) => (words.accept('IS'), { picture: words.expect(/^(?!\.$)/, 'a picture') });
const aligned: Clause = (words) => (words.accept('LEFT', 'RIGHT'), { isAligned: true });
const justified: Clause = (words) => (words.accept('RIGHT'), { isJustified: true });

const CLAUSES = new Map<string, Clause>([
  ...Object.entries(USAGES).map(([word, usage]): [string, Clause] => [word, () => ({ usage })]),
  ...Object.entries<Clause>({
    ...{
      PIC: picture,
      PICTURE: picture,
      SYNC: aligned,
      SYNCHRONIZED: aligned,
      JUST: justified,
      JUSTIFIED: justified,
    },
    ...{ USAGE: nothing, SIGN: nothing, IS: nothing, GLOBAL: nothing, EXTERNAL: nothing },
    ...{ ASCENDING: passNames, DESCENDING: passNames, INDEXED: passNames, VALUE: valueIn, VALUES: valueIn },
    REDEFINES: (words) => ({ redefines: nameIn(words) }),
    OCCURS: (words) => ({ occurs: occursIn(words) }),
    LEADING: (words) => ({ sign: signIn(words, 'LEADING') }),
    TRAILING: (words) => ({ sign: signIn(words, 'TRAILING') }),
    BLANK(words) {
      words.accept('WHEN');
      words.expect(/^ZERO(E?S)?$/, 'ZERO');
      return { isBlankWhenZero: true };
    },
  }),
]);

const isClause = (word: string): boolean => CLAUSES.has(clauseOf(word));

function itemIn(words: Words, level: number, at: Position): Item {
  const isUnnamed = words.accept('FILLER') || words.next === '.' || isClause(words.next);
  const item: Item = { level, at, children: [], name: isUnnamed ? undefined : nameIn(words) };
  while (!words.accept('.')) {
    const clause = CLAUSES.get(clauseOf(words.next));
    if (!clause) {
      const message = /^\d\d?$/.test(words.next)
        ? 'the entry before this one has no full stop'
        : `${words.next.slice(0, 60)} is no clause that restage knows`;
      throw jobError(message, { at: words.at });
    }
    words.take();
    Object.assign(item, clause(words));
  }
  return item;
}

/** Gives a group of all the items. Each level 01 after the first is another layout of the same record. */
export function parseEntries(all: Word[], file: string): Item {
  const words = new Words(all, file);
  const root: Item = { level: 0, at: { file }, children: [] };
  const open = [root];
  while (!words.isAtEnd) {
    if (words.accept('.')) continue;
    const { at } = words;
    const level = words.accept('FD', 'SD', 'EXEC')
      ? undefined
      : Number(words.expect(/^(0?[1-9]|[1-4]\d|66|77|78|88)$/, 'a level number'));
    if (level === undefined || [CONDITION, RENAMES, CONSTANT].includes(level)) {
      while (!words.accept('.')) words.take();
      continue;
    }
    const item = itemIn(words, level === ALONE ? 1 : level, at);
    while (open.at(-1)!.level >= item.level) open.pop();
    const parent = open.at(-1)!;
    if (parent.picture)
      throw jobError(`${parent.name ?? 'FILLER'} has a picture, so it can have no items under it`, { at });
    parent.children.push(item);
    open.push(item);
  }
  if (root.children.length === 0) throw jobError('the copybook has no items', { at: { file } });
  return root;
}
