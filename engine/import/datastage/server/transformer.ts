// The Transformer of server jobs. Each reference link becomes a lookup in front of it.
import { sameName } from '../../../../config/schema.ts';
import { columnName, COMMENT, compact } from '../../converted.ts';
import { checkNextKeys, takesKeys } from '../basic/next-keys.ts';
import { type Column, keyOf, named } from '../columns.ts';
import { connectorFor } from '../connectors/index.ts';
import type { Resolve } from '../conversion.ts';
import type { Link, Stage } from '../design.ts';
import type { Converter, Flow, Rows } from '../flow.ts';
import { columnOf } from '../mapping.ts';
import { plainName } from '../repository.ts';
import { addTransformer, columnsOfLink } from '../transformer.ts';
import { addHashLookups } from './hash-lookups.ts';
import { isWrittenBack } from './hashed.ts';
import { asText, isOn } from './values.ts';

const NAME = /'[^']*'|"[^"]*"|[\p{L}_][\p{L}\p{N}_$.]*/gu;

function expressionsOf({ record, inputs, outputs }: Stage): string[] {
  return [
    ...(record.lists.StageVars ?? []).map(({ values }) => values.Expression),
    ...inputs.flatMap(({ columns }) => columns.map((own) => own.record.values.KeyExpression)),
    ...outputs.flatMap(({ start, columns }) => [
      start.values.Constraint,
      ...columns.map((own) => own.record.values.Derivation),
    ]),
  ].filter((text) => text !== undefined);
}

/** Spells out LINK.REJECTED, and REJECTED for all the links before, as the constraints of those links. */
function spellOutRejected(stage: Stage, flow: Flow): void {
  const isTaken = (link: Link): string => {
    if (connectorFor(link.target.type))
      flow.gap('expression', 'REJECTED', `it asks whether the database refused a row of ${link.name}`);
    const own = link.start.values.Constraint?.trim() || '@TRUE';
    if (/@OUTROWNUM/i.test(own))
      flow.gap(
        'expression',
        'REJECTED',
        `it asks whether ${link.name}, which counts its own rows, took a row`,
      );
    return isOn(link.start, 'Reject') ? `(${noneOf(before(link))} And (${own}))` : `(${own})`;
  };
  const before = (link: Link): Link[] => stage.outputs.slice(0, stage.outputs.indexOf(link));
  const noneOf = (links: Link[]): string =>
    `(If ${links.map(isTaken).join(' Or ') || '@FALSE'} Then 0 Else 1)`;
  for (const link of stage.outputs) {
    const spell = (text: string): string =>
      text.replace(NAME, (name) => {
        const other = before(link).find((own) => sameName(name, `${own.name}.REJECTED`));
        return other ? noneOf([other]) : name === 'REJECTED' ? noneOf(before(link)) : name;
      });
    link.start.values.Constraint &&= spell(link.start.values.Constraint);
    for (const column of link.columns) column.derivation = spell(column.derivation);
    const table = before(link).find(({ target }) => connectorFor(target.type));
    if (table && isOn(link.start, 'Reject'))
      flow.note(`rows that the database refuses on ${table.name} do not go to ${link.name}`);
  }
}

function checkKeys(stage: Stage, flow: Flow): void {
  const isKnown = (name: string): boolean => name === 'DSJobName' || flow.hasParameter(name);
  for (const text of expressionsOf(stage)) checkNextKeys(flow, text, isKnown);
  for (const { values } of stage.record.lists.StageVars ?? [])
    if (takesKeys(values.InitialValue ?? '', flow.repository))
      flow.gap(
        'routine',
        'KeyMgtGetNextValue',
        `${values.Name} starts with a new key: have a sequence take that, and pass it as a parameter`,
      );
}

function freeName(columns: Column[], wanted: string): string {
  return named(columns, wanted) ? freeName(columns, `${wanted}_`) : wanted;
}

/** In DataStage a later row would find what an earlier one wrote. Here it would not, so such rows fail the run. */
function refuseRepeats(flow: Flow, reference: string, from: string, key: string[]): void {
  const comment = `The lookup in ${reference} does not see this run's own writes, so no key may come twice.`;
  const once = flow.add(`${reference}_once`, { type: 'dedupe', from, key, [COMMENT]: comment });
  flow.limit(flow.add(`${reference}_repeated`, { type: 'peek', from: `${once}.losers`, columns: key }), 0);
}

/** Adds the lookup of one reference. What it finds joins `names`, under the names that expressions have for it. */
function addLookup(
  flow: Flow,
  link: Link,
  rows: Rows,
  used: string[],
  names: Map<string, string>,
  resolve: Resolve,
): Rows {
  const [reference, own] = [flow.rows(link), link.end.values.Name ?? link.name];
  const columns = [...rows.columns];
  const newColumn = (suffix: string, like: Omit<Column, 'name'>): string => {
    const name = freeName(columns, plainName(`${own}_${suffix}`));
    columns.push({ ...like, name });
    return name;
  };
  const [on, set, add] = [{}, {}, {}] as Record<string, unknown>[];
  for (const { name, record } of keyOf(link.columns)) {
    const raw = record.values.KeyExpression?.trim();
    if (!raw) {
      flow.gap('expression', 'KeyExpression', `the key ${own}.${name} has no expression`);
      continue;
    }
    const expr = flow.expression(raw, resolve, (other) => Boolean(named(rows.columns, other)));
    const source = rows.columns.find((column) => columnName(column.name) === expr);
    const isPlain = source?.type === 'string' && !Object.hasOwn(on, source.name);
    const key = isPlain ? source.name : newColumn(`${name}_key`, asText({ name }));
    if (!isPlain) set[key] = { expr, type: 'nullable string' };
    on[key] = name;
  }
  if (keyOf(link.columns).length === 0) flow.gap('stage', 'a lookup with no key', `${own} has no key`);
  let found: string | undefined;
  for (const name of used.filter((other) => other.startsWith(`${own}.`))) {
    const member = name.slice(own.length + 1);
    if (sameName(member, 'NOTFOUND')) {
      found ??= newColumn('found', { type: 'int8', nullable: false });
      names.set(name, `Not(${found})`);
      continue;
    }
    const source = columnOf(flow, reference, member);
    names.set(name, newColumn(member, { type: source.type, nullable: true }));
    add[names.get(name)!] = source.name;
  }
  const from = flow.setColumns(rows, `${own}_keys`, set).link;
  if (isWrittenBack(flow, link)) refuseRepeats(flow, own, from, Object.keys(on));
  const multiple = isOn(link.end, 'MultiRow') || undefined;
  const name = flow.add(`${own}_lookup`, { type: 'lookup', from, in: reference.link, on });
  // An empty `add` stays, for none at all would add every column.
  Object.assign(flow.stages[name], { add }, compact({ found, multiple, missing: 'continue' }));
  return { ...rows, link: name, columns };
}

export const transformer: Converter = (stage, flow) => {
  const input = stage.inputs.find(({ role }) => role !== 'reference');
  let rows = flow.rows(input);
  const [names, inInput] = [new Map<string, string>(), columnsOfLink(flow, input!, rows)];
  const resolve: Resolve = (name) => names.get(name) ?? inInput(name);
  const used = new Set(expressionsOf(stage).flatMap((text) => text.match(NAME) ?? []));
  for (const link of stage.inputs)
    if (link !== input) rows = addLookup(flow, link, rows, [...used], names, resolve);
  rows = addHashLookups(stage, flow, rows, names, resolve);
  checkKeys(stage, flow);
  spellOutRejected(stage, flow);
  addTransformer(stage, flow, rows, resolve);
  // A computed value has whatever type its expression gives it.
  for (const link of stage.outputs) {
    const typeOf = ({ name }: Column): string | undefined => {
      const derivation = named(link.columns, name)?.derivation ?? '';
      if (/^('[^']*'|"[^"]*")$/.test(derivation)) return 'string';
      const own = /^[\p{L}\p{N}_$.]+$/u.test(derivation) && resolve(derivation);
      return rows.columns.find((column) => columnName(column.name) === own)?.type;
    };
    const sent = flow.rows(link);
    flow.send(link, {
      ...sent,
      columns: sent.columns.map((column) => ({ ...column, type: typeOf(column) })),
    });
  }
};
