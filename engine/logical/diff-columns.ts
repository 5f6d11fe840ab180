// Works out how the columns of a compare's two sides correspond.
import { jobError, runError, showPath } from '../../config/diagnostics.ts';
import {
  allColumns,
  eitherMask,
  indexOfColumn,
  namesOf,
  sameName,
  type Schema,
  VALUE_KEPT,
} from '../../config/schema.ts';
import { columnsNamed, requireDistinctNames, typeInCommon } from './columns.ts';
import type { DiffOptions } from './diff-options.ts';
import type { Link } from './link.ts';
import type { Planner } from './planner.ts';
import type { Alignment } from './rules.ts';

export const FLAG_COLUMN = 'ETL_FLAG';

function refuseDrift(before: Link, after: Link, options: DiffOptions): void {
  const lacking = (from: Link, other: Link): string[] =>
    namesOf(from.schema).filter(
      (name) =>
        indexOfColumn(other.schema, name) < 0 && !options.ignore?.some((ignored) => sameName(ignored, name)),
    );
  const [added, gone] = [lacking(after, before), lacking(before, after)];
  const losesKey = [...added, ...gone].some((name) => options.key.some((key) => sameName(key, name)));
  if (added.length + gone.length === 0 || (options.drift !== 'fail' && !losesKey)) return;
  const faults = [
    added.length > 0 && `has ${added.join(', ')}`,
    gone.length > 0 && `lacks ${gone.join(', ')}`,
  ];
  throw runError(
    `its columns are not those of ${before.file ? showPath(before.file) : (options.before ?? 'the baseline')}: it ${faults.filter(Boolean).join(' and ')}`,
    {
      at: after.file ? { file: after.file, line: 1 } : undefined,
      hint: losesKey
        ? 'The key must be on both sides.'
        : `To compare the columns that both have, set drift: common${gone.length > 0 ? '' : '. To send the new values too, set drift: changed'}`,
    },
  );
}

export function alignColumns(planner: Planner, options: DiffOptions, before: Link, after: Link): Alignment {
  refuseDrift(before, after, options);
  const sources = after.schema
    .map(({ name }) => indexOfColumn(before.schema, name))
    .map((index) => (index < 0 ? undefined : index));
  const schema = after.schema.map((field, index): Schema[number] => {
    const earlier = before.schema[sources[index] ?? -1];
    if (!earlier) return { ...field, nullable: true };
    return {
      name: field.name,
      type: typeInCommon(field, earlier),
      nullable: field.nullable || earlier.nullable,
      mask: eitherMask(field, earlier),
    };
  });
  const ignoring = options.ignore?.filter(
    (name) => indexOfColumn(schema, name) >= 0 || indexOfColumn(before.schema, name) < 0,
  );
  const settings = Object.entries({
    key: options.key,
    ignore: ignoring,
    keep: options.keep,
    previous: options.previous,
  });
  const [key, ignore, keep, previous] = planner.each(settings, ([setting, list = []]) =>
    columnsNamed(planner, [setting], list, schema, options.after),
  );
  const ignoredKey = key.find((index) => ignore.includes(index));
  if (ignoredKey !== undefined)
    throw jobError(`${schema[ignoredKey].name} is in the key, so it cannot be ignored`, {
      at: planner.position(['ignore']),
    });

  const values = allColumns(schema).filter((index) => !key.includes(index) && !ignore.includes(index));
  const compared = values.filter((index) => sources[index] !== undefined);
  const masked = compared.filter((index) => !keep.includes(index));
  const output: Schema = [
    ...schema.map((field, index) => ({
      ...field,
      mask: masked.includes(index) ? VALUE_KEPT : undefined,
    })),
    ...previous.map((index) => ({
      name: `${schema[index].name}${options.previousSuffix ?? '_OLD'}`,
      type: schema[index].type,
      nullable: true,
    })),
    { name: FLAG_COLUMN, type: { kind: 'text', name: 'string' }, nullable: false },
  ];
  requireDistinctNames(output, 'Rename or drop it before this stage.');
  const added = options.drift === 'changed' ? values.filter((index) => sources[index] === undefined) : [];
  return { schema, sources, key, compared, masked, added, previous, output };
}
