// Join, Merge and Funnel.
import { jobError } from '../../../../config/diagnostics.ts';
import { columnName } from '../../converted.ts';
import { type Column, hasName, named } from '../columns.ts';
import type { Link, Stage } from '../design.ts';
import type { Converter, Flow, Rows } from '../flow.ts';
import { deliver, deliverAll, propagates, sourceName } from '../mapping.ts';
import { makeAlike } from './alike.ts';
import { columnOfKey, inKeyOrder, matchKeys, sortKeys } from './sorts.ts';

const KINDS: Record<string, string | undefined> = {
  innerjoin: undefined,
  leftouterjoin: 'left',
  rightouterjoin: 'right',
  fullouterjoin: 'full',
};
const FIRST_MOMENTS: Record<string, string> = {
  date: '0001-01-01',
  time: '00:00:00',
  timestamp: '0001-01-01 00:00:00',
};

/** A link's columns, each as nullable as the link says. */
export function declaredColumns(flow: Flow, link: Link): Column[] {
  return flow
    .rows(link)
    .columns.map((own) => ({ ...own, nullable: (named(link.columns, own.name) ?? own).nullable }));
}

/** Where a row has no match, DataStage leaves no null in a column that cannot hold one. */
export function withFill(flow: Flow, stage: Stage, rows: Rows, unmatched: Column[]): Rows {
  const fill = ({ name, type = 'string' }: Column): [string, unknown] => {
    const [own, moment] = [columnName(name), FIRST_MOMENTS[type.replace(/\[.*/, '')]];
    if (moment) return [name, `NullToValue(${own}, '${moment}')`];
    const expr = /^(string|raw)/.test(type) ? `NullToEmpty(${own})` : `NullToZero(${own})`;
    // The column keeps its type, and its length.
    return [name, type === 'string' ? expr : { expr, type }];
  };
  const set = unmatched.filter(({ nullable }) => !nullable).map(fill);
  return flow.setColumns(rows, `${stage.name}_filled`, Object.fromEntries(set));
}

/** Those of the columns that the stage passes on. */
const usedBy = ({ outputs }: Stage, columns: Column[]): Column[] =>
  columns.filter(({ name }) =>
    outputs.some((link) => propagates(link) || hasName(link.columns.map(sourceName), name)),
  );

const added = (columns: Column[], to: Column[]): Column[] => columns.filter(({ name }) => !named(to, name));

function inputsOf(stage: Stage, flow: Flow, key: string[]): Rows[] {
  if (stage.inputs.length < 2) throw jobError('it needs two input links');
  makeAlike(stage, flow, key);
  return stage.inputs.map((link) => ({ ...flow.rows(link), columns: declaredColumns(flow, link) }));
}

/** A full join gives each side's key under a name of its own. */
function withSideKeys(flow: Flow, link: Link, rows: Rows, keys: Column[], side: string): Rows {
  const set = Object.fromEntries(keys.map(({ name }) => [side + name, columnName(name)]));
  const columns = keys.map((key) => ({ ...(named(rows.columns, key.name) ?? key), name: side + key.name }));
  return flow.pipe({ ...rows, columns: [...rows.columns, ...columns] }, `${link.name}_keyed`, 'transform', {
    set,
  });
}

export const join: Converter = (stage, flow) => {
  const properties = flow.properties(stage.record);
  const kind = KINDS[properties.choice('operator', Object.keys(KINDS)) ?? ''];
  const key = matchKeys(flow, properties);
  const keys = key.map((own) => ({ name: columnOfKey(own), nullable: true }));
  const inputs = inputsOf(stage, flow, key).map((rows, index) =>
    kind === 'full'
      ? withSideKeys(flow, stage.inputs[index], rows, keys, index === 0 ? 'leftRec_' : 'rightRec_')
      : rows,
  );
  const unmatched = new Set<Column>();
  const rows = inputs.reduce((left, right) => {
    const [others, isOpen] = [added(right.columns, left.columns), left.isOpen || right.isOpen];
    const clash = isOpen || others.length < added(right.columns, keys).length ? 'left' : undefined;
    if (kind === 'left' || kind === 'full') added(others, keys).forEach((own) => unmatched.add(own));
    if (kind === 'right' || kind === 'full') added(left.columns, keys).forEach((own) => unmatched.add(own));
    const link = flow.add(stage, { type: 'join', left: left.link, right: right.link, key, kind, clash });
    return { link, columns: [...left.columns, ...others], isOpen };
  });
  const ordered = inKeyOrder(flow, stage, rows, key);
  deliverAll(flow, stage, withFill(flow, stage, ordered, usedBy(stage, [...unmatched])));
};

export const merge: Converter = (stage, flow) => {
  const properties = flow.properties(stage.record);
  const key = matchKeys(flow, properties);
  if (key.some((own) => own !== columnOfKey(own)))
    flow.gap('property', 'comparing without case', 'it ignores the case of a key');
  const [master, ...updates] = inputsOf(stage, flow, key);
  const drops = properties.get('dropBadMasters\\keepBadMasters') === 'dropBadMasters';
  const links = updates.map(({ link }) => link);
  const name = flow.add(stage, {
    type: 'merge',
    master: master.link,
    updates: links,
    key,
    unmatched: drops ? 'drop' : undefined,
    duplicates: 'unmatched',
  });
  const columns = updates.reduce((all, own) => [...all, ...added(own.columns, all)], master.columns);
  const isOpen = [master, ...updates].some((input) => input.isOpen);
  const rows = inKeyOrder(flow, stage, { link: name, columns, isOpen }, key);
  const unmatched = drops && updates.length === 1 ? [] : added(columns, master.columns);
  deliverAll(flow, stage, withFill(flow, stage, rows, usedBy(stage, unmatched)));
  stage.outputs
    .filter(({ role }) => role === 'reject')
    .slice(0, updates.length)
    .forEach((link, index) =>
      deliver(flow, link, { ...updates[index], link: `${name}.unused.${links[index]}` }),
    );
};

export const funnel: Converter = (stage, flow) => {
  const properties = flow.properties(stage.record);
  makeAlike(stage, flow);
  const [keys, inputs] = [sortKeys(flow, properties), stage.inputs.map((link) => flow.rows(link))];
  const by =
    properties.choice('operator', ['funnel', 'sequence', 'sortfunnel']) === 'sortfunnel' ? keys : undefined;
  const link = flow.add(stage, { type: 'funnel', from: inputs.map((rows) => rows.link), by });
  const columns = flow.rows(stage.inputs[0]).columns.map(({ name, type }) => {
    const all = inputs.map((rows) => named(rows.columns, name));
    return {
      name,
      type: all.every((own) => own?.type === type) ? type : undefined,
      nullable: all.some((own) => own?.nullable ?? true),
    };
  });
  deliverAll(flow, stage, { link, columns, isOpen: inputs.some(({ isOpen }) => isOpen) });
};
