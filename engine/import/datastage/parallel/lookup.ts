// The Lookup stage.
import { jobError } from '../../../../config/diagnostics.ts';
import { columnName, compact, type Settings } from '../../converted.ts';
import { metaValue } from '../block.ts';
import { type Column, keyOf, named } from '../columns.ts';
import type { Resolve } from '../conversion.ts';
import { dataLinksOf, type Link } from '../design.ts';
import type { Converter } from '../flow.ts';
import { columnOf, deliverAll, fromColumn, propagates, sendRejects, sourceName } from '../mapping.ts';
import { declaredColumns, withFill } from './joins.ts';

/** Pairs of names as a setting: a plain list where the two are always the same. */
const listOrMap = (pairs: string[][]): unknown =>
  pairs.every(([a, b]) => a === b) ? pairs.map(([name]) => name) : Object.fromEntries(pairs);

export const lookup: Converter = (stage, flow) => {
  const primary = stage.inputs.find(({ role }) => role !== 'reference');
  const references = stage.inputs.filter((link) => link !== primary);
  if (references.length === 0) throw jobError('it has no reference link');
  const input = flow.rows(primary);
  const outputs = dataLinksOf(stage);
  const [columns, unmatched] = [[...input.columns], [] as Column[]];
  /** What each reference adds: NEW_COLUMN: its own. */
  const adds = new Map(references.map((link) => [link, {} as Record<string, string>]));
  const take = (link: Link, name: string): Column => {
    const own = named(declaredColumns(flow, link), name) ?? columnOf(flow, flow.rows(link), name);
    const add = adds.get(link)!;
    const taken = Object.keys(add).find((key) => add[key] === own.name);
    if (taken) return named(columns, taken)!;
    const column = { ...own, name: named(columns, own.name) ? `${link.name}_${own.name}` : own.name };
    add[column.name] = own.name;
    columns.push(column);
    const { LookupFail, Condition, ConditionNotMet } = link.end.values;
    if (LookupFail === 'continue' || (Condition?.trim() && ConditionNotMet === 'continue'))
      unmatched.push(column);
    return column;
  };
  const find = (name: string): Column | undefined => {
    const link = stage.inputs.find(({ end }) => name.startsWith(`${end.values.Name}.`));
    const own = name.slice(name.indexOf('.') + 1);
    return link && (link === primary ? columnOf(flow, input, own) : take(link, own));
  };
  const resolve: Resolve = (name) => {
    const column = find(name);
    return column && columnName(column.name);
  };
  const computed: Settings = {};
  const keyColumn = (link: Link, name: string, given = name): string => {
    const plain = /^[^\s()'"]+$/.test(given) ? (find(given) ?? named(input.columns, given)) : undefined;
    if (plain || given === name) return plain?.name ?? name;
    computed[`${link.name}_${name}_key`] = flow.expression(given, resolve, () => true);
    return `${link.name}_${name}_key`;
  };
  const matches = references.map((link) => {
    const properties = flow.properties(link.end);
    const stated = link.columns.filter(({ record }) => record.values.KeyExpression?.trim());
    const keys = stated.length > 0 ? stated : keyOf(link.columns);
    const pairs = keys.map(({ name, record }) => [
      keyColumn(link, name, record.values.KeyExpression?.trim() || name),
      name,
    ]);
    if (keys.length === 0) flow.gap('property', 'a lookup with no key', `the link ${link.name} has no key`);
    if (new Set(pairs.map(([own]) => own)).size < pairs.length)
      flow.gap('property', 'a range lookup', `several keys of ${link.name} are matched with one column`);
    if (/\s-ci\b/.test(metaValue(link.end, 'LookupOptions') ?? ''))
      flow.gap('property', 'comparing without case', `it ignores the case of a key of ${link.name}`);
    const { LookupFail = 'fail', Condition = '', ConditionNotMet = 'fail' } = link.end.values;
    const when = flow.expression(Condition, resolve, () => true) || undefined;
    return compact({
      in: flow.rows(link).link,
      on: listOrMap(pairs),
      when,
      skipped: when && ConditionNotMet !== 'continue' ? ConditionNotMet : undefined,
      multiple: properties.has('allow_dups') || undefined,
      missing: LookupFail === 'fail' ? undefined : LookupFail,
    });
  });
  flow.properties(primary!.end).ignore('allow_dups');
  const mapped = new Map(
    outputs
      .flatMap((link) => link.columns)
      .map((column) => {
        const name = sourceName(column);
        if (/[\s()]/.test(column.derivation))
          flow.gap('expression', 'a computed Lookup column', `${column.derivation} is not a plain column`);
        const holder = named(input.columns, name)
          ? undefined
          : references.find((link) => named(flow.rows(link).columns, name));
        return [column, find(column.derivation) ?? (holder && take(holder, name))];
      }),
  );
  if (outputs.some((link) => propagates(link)))
    for (const link of references) {
      const keys = keyOf(link.columns);
      for (const { name } of flow.rows(link).columns)
        if (!named([...columns, ...keys], name)) take(link, name);
      if (flow.rows(link).isOpen)
        flow.note(`${stage.name} adds only those columns of ${link.name} that the job names`);
    }
  const [first, ...more] = references.map((link, index) => ({
    ...matches[index],
    add: listOrMap(Object.entries(adds.get(link)!)),
  }));
  const from = flow.setColumns(input, `${stage.name}_keys`, computed).link;
  const name = flow.add(stage, { type: 'lookup', from, ...first, references: more });
  // An empty list adds nothing, where none at all would add everything.
  flow.stages[name].add ??= [];
  const drop = Object.keys(computed);
  const link = drop.length > 0 ? flow.add(`${stage.name}_found`, { type: 'copy', from: name, drop }) : name;
  const rows = withFill(flow, stage, { link, columns, isOpen: input.isOpen }, unmatched);
  deliverAll(flow, stage, rows, (column) => {
    const source = mapped.get(column);
    return source && fromColumn(named(rows.columns, source.name) ?? source);
  });
  sendRejects(flow, stage, name, input, drop);
};
