import * as z from 'zod';
import { jobError } from '../../config/diagnostics.ts';
import { someNames, text } from '../../config/options.ts';
import { indexOfColumn, VALUE_MISSING } from '../../config/schema.ts';
import { callerFor } from '../expression/checker.ts';
import { assign } from '../expression/coercion.ts';
import { constant, maskOf } from '../expression/expression.ts';
import { codesOption } from '../logical/change-codes.ts';
import { dataColumnsOf, flagColumnOf, typedChanges } from '../logical/changes.ts';
import { columnsNamed } from '../logical/columns.ts';
import { passedThrough } from '../logical/derivations.ts';
import { derive, deriveOrReject, refusal, unmasked, valuesOf } from '../logical/derive.ts';
import { type Keyed, leftJoin } from '../logical/join.ts';
import { emptyLink, type Link } from '../logical/link.ts';
import { distinct, requireUniqueKeys } from '../logical/order.ts';
import type { Planner } from '../logical/planner.ts';
import { unionAll } from '../logical/project.ts';
import { rejectPolicy } from '../logical/rejects.ts';
import type { RejectPolicy } from '../logical/rules.ts';
import { defineStage, maxRejects } from './stage.ts';

/** Before's rows as the changes leave them, and the keys of the changes that found one. */
function planUpdates(planner: Planner, before: Keyed, changes: Keyed): { rows: Link; found: Keyed } {
  const call = callerFor(planner);
  const { schema } = before.link;
  const both = leftJoin(planner, before, changes);
  const values = valuesOf(both);
  const [letter, changed] = [values.at(-1)!, values.slice(-1 - schema.length, -1)];
  const givenNames = changes.link.schema.slice(0, -1 - schema.length);
  const isChanged = call('NullToZero', call('<>', letter, constant('C')));
  const columns = schema.map(({ name, type, nullable }, index) => {
    const earlier = unmasked(values[index], call);
    const source = indexOfColumn(givenNames, name);
    if (before.key.includes(index) || source < 0) return { name, expression: earlier };
    const given = values[schema.length + source];
    const takes = maskOf(given) ? call('And', isChanged, call('Not', call('IsUnchanged', given))) : isChanged;
    return { name, expression: { ...call('If', takes, changed[index], earlier), type, nullable } };
  });
  const rows = derive(planner, both, columns, call('<>', call('NullToEmpty', letter), constant('D')));
  const keyColumns = before.key.map((index) => passedThrough(schema)[index]);
  const keys = derive(planner, both, keyColumns, call('IsNotNull', letter));
  return { rows, found: { link: keys, key: [...before.key.keys()], name: before.name } };
}

/** The changes that found no row. One that holds all its values becomes a row, whatever its flag. */
function planInserts(
  planner: Planner,
  { link: { schema } }: Keyed,
  changes: Keyed,
  found: Keyed,
  policy: RejectPolicy,
) {
  const call = callerFor(planner);
  const both = leftJoin(planner, changes, found, true);
  const values = valuesOf(both);
  const width = changes.link.schema.length;
  const columns = schema.map(({ name, type, nullable }, index) => {
    const value = values[width - 1 - schema.length + index];
    const given = values[indexOfColumn(both.schema, name)];
    if (maskOf(given) !== VALUE_MISSING)
      return { name, expression: assign(unmasked(value, call), type, nullable) };
    const lost = refusal(call, type, [`it is marked unchanged, but ${found.name} has no row with this key`]);
    return {
      name,
      expression: { ...call('If', call('IsUnchanged', given), lost, value), type, nullable },
    };
  });
  const isNew = call('And', call('IsNull', values[width]), call('<>', values[width - 1], constant('D')));
  return deriveOrReject(planner, both, policy, columns, isNew);
}

/** Leaves out the deletes of keys that another change gives a row, as it does when a key is respelt. */
function withoutOvertakenDeletes(planner: Planner, { link, key, name }: Keyed): Link {
  const call = callerFor(planner);
  const columns = passedThrough(link.schema);
  const isPut = call('<>', valuesOf(link).at(-1)!, constant('D'));
  const keyColumns = key.map((index) => columns[index]);
  const puts = derive(planner, link, keyColumns, isPut);
  const putKey = [...key.keys()];
  const { winners } = distinct(planner, puts, { key: { columns: putKey }, keep: 'first' });
  const both = leftJoin(planner, { link, key }, { link: winners, key: putKey, name });
  const isAlone = call('IsNull', valuesOf(both)[link.schema.length]);
  return derive(planner, both, columns, call('Or', isPut, isAlone));
}

export const apply = defineStage({
  type: 'apply',
  summary:
    "Applies a compare's changes to the earlier snapshot, and gives the later one. Applying them again changes nothing.",
  options: z.strictObject({
    before: text().describe('The earlier snapshot. It gives the columns and their types.'),
    changes: text().describe('A link with ETL_FLAG or change_code, and each key at most once.'),
    key: someNames().describe('Columns that identify a row.'),
    codes: codesOption.describe(
      'The numbers in `change_code`. Default: `{copy: 0, insert: 1, delete: 2, edit: 3}`.',
    ),
    maxRejects: maxRejects(),
  }),
  example: '{type: apply, before: NAMES, changes: CHANGES, key: [ID]}',
  inputs: ({ before, changes }) => [before, changes],
  optionalInputs: ({ before }) => [before],
  ignoresPartitioning: true,
  isIdempotent: true,
  takesBlanks: true,
  forgets: ['changes', 'deliveries'],
  plan(options, planner) {
    const [earlier, given] = [planner.input(options.before), planner.input(options.changes)];
    const fault = earlier.blank?.refusal ?? given.blank?.refusal;
    if (fault) throw fault;
    if (given.blank) return { '': given, reject: given };
    const flag = planner.at(['changes'], () => flagColumnOf(given, options.codes));
    const data = dataColumnsOf(given, flag);
    const link = earlier.blank ? emptyLink(data.map((field) => ({ ...field, mask: undefined }))) : earlier;
    const extra = data.find(({ name }) => indexOfColumn(link.schema, name) < 0);
    if (extra) {
      throw jobError(`the changes have the column ${extra.name}, and ${options.before} does not`, {
        hint: 'Add it to one or drop it from the other, with a transform.',
      });
    }
    const key = columnsNamed(planner, ['key'], options.key, link.schema, options.before);
    columnsNamed(planner, ['key'], options.key, given.schema, options.changes);

    const policy = rejectPolicy(planner, given.schema);
    const typed = typedChanges(planner, given, link.schema, { key, flag, codes: options.codes }, policy);
    const before = { link, key, name: options.before };
    const changes = {
      link: typed.rows,
      key: key.map((index) => given.schema.length + index),
      name: options.changes,
    };
    if (given.provenance?.isDiff) changes.link = withoutOvertakenDeletes(planner.inner('keys'), changes);
    requireUniqueKeys(planner, changes);
    const updates = planUpdates(planner, before, changes);
    const inserts = planInserts(planner, before, changes, updates.found, policy);
    return {
      '': unionAll(planner, [updates.rows, inserts.rows]),
      reject: unionAll(planner, [typed.reject, inserts.reject]),
    };
  },
});
