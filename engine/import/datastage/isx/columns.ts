// A link's columns, which an archive has as elements, or packed into three attributes, or partly in each form.
import { type Block, blockOf } from '../block.ts';
import { childOf, childrenOf, type Element, flagOf, textOf, unescaped } from './element.ts';

const [ITEM_MARK, PAIR_MARK] = ['\x1d', '\x1e'];

const SQL_TYPES = new Map(
  Object.entries({
    ...{ char: 1, varchar: 12, longvarchar: -1, wchar: -8, wvarchar: -9, wlongvarchar: -10, unknown: 0 },
    ...{ bit: -7, tinyint: -6, smallint: 5, integer: 4, bigint: -5, numeric: 2, decimal: 3 },
    ...{ float: 6, real: 7, double: 8, date: 9, time: 10, timestamp: 11 },
    ...{ binary: -2, varbinary: -3, longvarbinary: -4 },
  }),
);

/** For each fact of a column: its key in the packed form, its attribute, and the child that has that attribute. */
const FACTS = {
  type: ['o', 'oDBCType'],
  length: ['x', 'maximumLength'],
  scale: ['f', 'fractionDigits'],
  isNullable: ['i', 'isNullable'],
  isKey: ['K', 'isKey'],
  isUnicode: ['U', 'isUString'],
  isSigned: ['s', 'isSigned'],
  timeScale: ['.S', 'scale', 'has_DSDataItemProps'],
  layout: ['E', 'aPTFieldProperties'],
  level: ['l', 'levelNumber'],
  occurs: [',N', 'occurs'],
  derivation: ['>e', 'expression', 'hasValue_Derivation'],
  keyExpression: ['<e', 'expression', 'hasLookup_Derivation'],
};

type Facts = Partial<Record<keyof typeof FACTS | 'name' | 'source', string>>;

const factsFrom = (valueOf: (where: string[]) => string | undefined): Facts =>
  Object.fromEntries(Object.entries(FACTS).map(([fact, where]) => [fact, valueOf(where)]));

function columnFrom({ type = 'char', ...facts }: Facts): Block {
  const word = type.toLowerCase();
  const isTime = word.startsWith('time');
  const isExtended = isTime
    ? facts.timeScale === '6'
    : /int/.test(word)
      ? facts.isSigned === 'false'
      : facts.isUnicode === 'true';
  return blockOf({
    Name: facts.name,
    SqlType: String(SQL_TYPES.get(word) ?? 0),
    Precision: facts.length,
    Scale: isTime ? undefined : facts.scale,
    Nullable: flagOf(facts.isNullable),
    KeyPosition: flagOf(facts.isKey),
    ExtendedPrecision: String(Number(isExtended)),
    APTFieldProp: facts.layout,
    LevelNo: facts.level,
    Occurs: facts.occurs,
    Derivation: facts.derivation ?? facts.source,
    KeyExpression: facts.keyExpression,
  });
}

/** A column, or a Transformer's variable. */
export function columnOf(element: Element): Block {
  const facts = factsFrom(([, attribute, tag]) => textOf(tag ? childOf(element, tag) : element, attribute));
  return columnFrom({ ...facts, name: textOf(element, 'name'), source: textOf(element, 'sourceColumnID') });
}

function packedColumns({ attributes }: Element): Block[] {
  const [names, sources, properties] = ['Names', 'SourceColumnIDs', 'Props'].map(
    (list) => attributes[`dSFlowVar${list}`]?.split(ITEM_MARK).slice(1, -1) ?? [],
  );
  return names.map((name, at) => {
    const pairs = (properties[at] ?? '').split(PAIR_MARK).map((pair) => pair.split(/=(.*)/s));
    const byKey = new Map(pairs.map(([key, value]) => [key, value && unescaped(value)]));
    const source = unescaped(sources[at]?.replace(/^;|;$/g, '') ?? '') || undefined;
    return columnFrom({ ...factsFrom(([key]) => byKey.get(key)), name: unescaped(name), source });
  });
}

/** The two forms interleave in a way that only a pin's cached schema tells, and that may be stale. */
export function columnsOf(link: Element, schemas: string[]): { columns: Block[]; isInOrder: boolean } {
  const forms = [childrenOf(link, 'contains_FlowVariable').map(columnOf), packedColumns(link)];
  const columns = forms.flat();
  if (forms.some((form) => form.length === 0)) return { columns, isInOrder: true };
  const byName = new Map(columns.map((column) => [column.values.Name, column]));
  for (const schema of schemas) {
    const named = [...schema.matchAll(/^[ \t]*([^\s:]+):/gm)].map(([, name]) => byName.get(name));
    if (new Set(named).size === columns.length && named.length === columns.length && named.every(Boolean))
      return { columns: named as Block[], isInOrder: true };
  }
  return { columns, isInOrder: false };
}
