// Sort, Remove Duplicates, and the sorts that DataStage does on links or implicitly.
import { sameName } from '../../../../config/schema.ts';
import { metaValue } from '../block.ts';
import type { Column } from '../columns.ts';
import type { Link, Stage } from '../design.ts';
import type { Converter, Flow, Rows } from '../flow.ts';
import { deliverAll, fromColumn } from '../mapping.ts';
import type { Property } from '../properties.ts';

/** The stages that replace these need no sorted input. */
const ARRANGE_THEMSELVES = ['PxJoin', 'PxMerge', 'PxAggregator', 'PxChangeCapture', 'PxChangeApply'];
const KEEP_ORDER = ['CTransformerStage', 'PxCopy', 'PxFilter', 'PxModify', 'PxLookup', 'PxPeek'];
const TAKE_BY_ORDER = /^Px(Head|Tail|Sample|ColumnGenerator|SurrogateKeyGeneratorN?)$/;

/** Nulls come first unless the key says otherwise, whichever way it runs. */
function keyText(name: string, words: (string | undefined)[], flow: Flow): string {
  const has = (word: string): boolean => words.includes(word);
  if (has('ebcdic')) flow.gap('property', 'EBCDIC order', `it sorts ${name} in EBCDIC order`);
  const nulls = has('last') ? 'nulls last' : has('desc') && 'nulls first';
  return [flow.text(name.trim()), has('ci') && 'ci', has('desc') && 'desc', nulls].filter(Boolean).join(' ');
}

export function sortKeys(flow: Flow, properties: Property): string[] {
  properties.choice('collation_sequence', ['off']);
  return properties.all('key').map((key) => {
    key.ignore('sorted\\clustered');
    const words = ['ci\\cs', 'asc\\desc', 'nulls', 'nullspos', 'ebcdic'].map((name) => key.get(name));
    return keyText(key.value, words, flow);
  });
}

export const withoutOrder = (key: string): string => key.replace(/( desc)?( nulls \w+)?$/, '');

export const columnOfKey = (key: string): string => key.replace(/ ci$/, '');

/** Columns to match rows by, for which the order does not matter. */
export const matchKeys = (flow: Flow, properties: Property): string[] =>
  sortKeys(flow, properties).map(withoutOrder);

function needsOrder(link: Link, seen = new Set<Link>()): boolean {
  const { type, record, outputs } = link.target;
  if (seen.has(link) || metaValue(link.end, 'Sort')) return false;
  seen.add(link);
  const expressions = outputs.flatMap(({ start, columns }) => [
    start.values.Constraint,
    ...columns.map(({ derivation }) => derivation),
  ]);
  if (TAKE_BY_ORDER.test(type) || record.lists.StageVars || /ROWNUM|LastRow/i.test(String(expressions)))
    return true;
  return KEEP_ORDER.includes(type) && outputs.some((output) => needsOrder(output, seen));
}

/** DataStage's keyed stages give their rows in the key's order. This does too, where a later stage could tell. */
export function inKeyOrder(flow: Flow, stage: Stage, rows: Rows, key: string[], isAlways = false): Rows {
  if (!isAlways && !stage.outputs.some((link) => needsOrder(link))) return rows;
  const stated = sortKeys(flow, flow.properties(stage.record));
  const by = key.map((own) => stated.find((other) => withoutOrder(other) === own) ?? own);
  return flow.pipe(rows, `${stage.name}_sorted`, 'sort', { by });
}

const withoutDuplicates = (flow: Flow, rows: Rows, name: string, by: string[]): Rows =>
  flow.pipe(rows, `${name}_unique`, 'dedupe', { key: by.map(withoutOrder) });

export const sortLinks: Converter = (stage, flow) => {
  for (const link of stage.inputs) {
    const keys = (metaValue(link.end, 'Sort') ?? '').split(/\s-key\s+/).slice(1);
    const isUnique = /-unique/.test(metaValue(link.end, 'SortAdv') ?? '');
    // Further keys order the rows within each of a Join's or a Merge's keys, and that order outlasts the stage.
    const isFiner =
      /^Px(Join|Merge)$/.test(stage.type) && keys.length > flow.properties(stage.record).all('key').length;
    if (keys.length === 0 || (ARRANGE_THEMSELVES.includes(stage.type) && !isUnique && !isFiner)) continue;
    const by = keys.map((key) => key.split(/\s+-?/)).map(([name, ...words]) => keyText(name, words, flow));
    const sorted = flow.pipe(flow.rows(link), `${link.name}_sorted`, 'sort', { by });
    flow.send(link, isUnique ? withoutDuplicates(flow, sorted, link.name, by) : sorted);
  }
};

export const sort: Converter = (stage, flow) => {
  const [properties, rows] = [flow.properties(stage.record), flow.rows(stage.inputs[0])];
  const by = sortKeys(flow, properties);
  const grouped = properties.all('key').filter((key) => key.has('sorted\\clustered')).length;
  const flags: (Column & { keys?: number })[] = [
    ...(properties.has('flagKey') ? [{ name: 'keyChange' }] : []),
    ...(properties.has('flagCluster') ? [{ name: 'clusterKeyChange', keys: grouped || undefined }] : []),
  ].map((flag) => ({ ...flag, type: 'int8', nullable: false }));
  let sorted = { ...rows, columns: [...rows.columns, ...flags] };
  for (const flag of flags.length > 0 ? flags : [undefined])
    sorted = flow.pipe(sorted, stage, 'sort', { by, keyChange: flag?.name, keyChangeBy: flag?.keys });
  if (properties.has('unique')) sorted = withoutDuplicates(flow, sorted, stage.name, by);
  deliverAll(flow, stage, sorted, ({ derivation }) => {
    const flag = flags.find(({ name }) => sameName(derivation, `${name}()`));
    return flag && fromColumn(flag);
  });
};

export const removeDuplicates: Converter = (stage, flow) => {
  const [properties, rows] = [flow.properties(stage.record), flow.rows(stage.inputs[0])];
  const key = matchKeys(flow, properties);
  const keep = properties.choice('keep', ['first', 'last']) === 'last' ? 'last' : undefined;
  const unique = flow.pipe(rows, stage, 'dedupe', { key, keep });
  const isSorted = flow.stages[rows.link]?.type === 'sort' || stage.inputs[0].source.type === 'PxSort';
  deliverAll(flow, stage, isSorted ? unique : inKeyOrder(flow, stage, unique, key));
};
