// UtilityHashLookup(FILE, KEY, FIELD) in a Transformer, as a lookup in front of it.
import { columnName, textConstant } from '../../converted.ts';
import { constantOf, replaceCalls } from '../basic/calls.ts';
import { keyOf, named } from '../columns.ts';
import type { Resolve } from '../conversion.ts';
import type { Stage } from '../design.ts';
import type { Flow, Rows } from '../flow.ts';
import { numberedName } from '../repository.ts';
import { readByName } from './hashed.ts';
import { asText } from './values.ts';

const NOT_FOUND = textConstant('**RECORD NOT FOUND**');

function rewriteExpressions({ record, outputs }: Stage, rewrite: (text: string) => string): void {
  for (const { values } of record.lists.StageVars ?? []) values.Expression &&= rewrite(values.Expression);
  for (const { start, columns } of outputs) {
    start.values.Constraint &&= rewrite(start.values.Constraint);
    for (const column of columns) column.derivation = rewrite(column.derivation);
  }
}

/** Each call becomes a name, which joins `names`. One whose file or field is not known stays, and is a gap. */
export function addHashLookups(
  stage: Stage,
  flow: Flow,
  given: Rows,
  names: Map<string, string>,
  resolve: Resolve,
): Rows {
  let rows = given;
  const standIns = new Map<string, string>();
  const newColumn = (stem: string): string => {
    const name = numberedName(stem, (own) => named(rows.columns, own) !== undefined);
    rows = { ...rows, columns: [...rows.columns, asText({ name })] };
    return name;
  };
  const lookUp = ([file, key, position]: string[]): string | undefined => {
    const [place, field] = [constantOf(file), Number(constantOf(position ?? ''))];
    if (!place || !Number.isInteger(field) || field < 1 || /@OUTROWNUM/i.test(key)) return undefined;
    const reference = readByName(flow, place);
    if (!reference) return undefined;
    const { link, layout } = reference;
    const source = layout.filter(({ isKey }) => !isKey)[field - 1];
    const expr = flow.expression(key, resolve, (name) => Boolean(named(rows.columns, name)));
    const [own, found] = ['key', 'found'].map((part) => newColumn(`${link}_${part}`));
    const add = source ? { [newColumn(`${link}_value`)]: source.name } : {};
    rows = flow.setColumns(rows, `${link}_keys`, { [own]: { expr, type: 'nullable string' } });
    const on = { [own]: keyOf(layout)[0].name };
    rows = flow.pipe(rows, `${link}_lookup`, 'lookup', { in: link, on, found, missing: 'continue' });
    // An empty `add` stays, for none at all would add every column.
    flow.stages[rows.link].add = add;
    const value = source ? columnName(Object.keys(add)[0]) : "''";
    const standIn = `UtilityHashLookup.${names.size}`;
    names.set(standIn, `(If ${columnName(found)} Then ${value} Else ${NOT_FOUND})`);
    return standIn;
  };
  rewriteExpressions(stage, (text) =>
    replaceCalls(text, /^UtilityHashLookup$/i, (args) => {
      const standIn = standIns.get(String(args)) ?? lookUp(args);
      if (standIn) standIns.set(String(args), standIn);
      return standIn;
    }),
  );
  return rows;
}
