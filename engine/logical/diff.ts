import { showType } from '../../config/data-type.ts';
import { allColumns, indexOfColumn } from '../../config/schema.ts';
import { isHeldAlike } from '../../partitions/values/cast.ts';
import { callerFor } from '../expression/checker.ts';
import { cast, castMayFail } from '../expression/coercion.ts';
import { constant } from '../expression/expression.ts';
import { derive, fitToSchema, valuesOf } from './derive.ts';
import { alignColumns } from './diff-columns.ts';
import type { DiffOptions } from './diff-options.ts';
import { carriedLosses, emptyLink, type Link, NO_ROWS } from './link.ts';
import type { NodeKinds, ColumnSources } from './nodes.ts';
import type { Planner } from './planner.ts';
import { project, unionAll } from './project.ts';
import { NO_REJECTS, rejectPolicy, rejectShape, withLoss } from './rejects.ts';
import { type Alignment, type DiffRole, KEYLESS } from './rules.ts';

type KeyedInput = { link: Link } & NodeKinds['diff']['keyed'][number];

/** The keys of the rows that one side lost on its way here. */
function lostKeys(role: DiffRole, { losses }: Link, { key, schema }: Alignment): KeyedInput[] {
  const types = key.map((index) => schema[index].type);
  return losses.flatMap(({ link, columns, doubt }) => {
    const own = key.flatMap((index) => columns[index] ?? []);
    return own.length < key.length
      ? []
      : { role, link, key: { columns: own, types }, columns: doubt === undefined ? [] : [doubt] };
  });
}

/** A lost row whose key nothing tells could be any row that seems to be gone. */
function requireLostKeys(planner: Planner, { losses }: Link, { key }: Alignment): Link[] {
  return losses.map(({ link, columns }) => {
    const own = key.flatMap((index) => columns[index] ?? []);
    const whereNull = own.length < key.length ? undefined : own;
    return planner.add({ kind: 'refuse', ...KEYLESS, whereNull }, [link], NO_ROWS);
  });
}

/** Keys that went through a text file come back as text, so they are given the key's own types. */
function redoKeys(planner: Planner, links: Link[], { key, schema }: Alignment): KeyedInput {
  const fields = key.map((index) => ({ ...schema[index], nullable: true }));
  const rows = unionAll(
    planner,
    links.map((link) => fitToSchema(planner, link, fields, ['redo'], NO_REJECTS).rows),
  );
  return { role: 'redo', link: rows, key: { columns: allColumns(fields) }, columns: [] };
}

/** Rows that were sent on an earlier night may lack a column that has come since, or not fit its new type. */
function inColumnsOf(planner: Planner, link: Link, { schema, key }: Alignment): Link {
  const call = callerFor(planner);
  const columns = schema.map(({ name, type }, index) => {
    const value = valuesOf(link)[indexOfColumn(link.schema, name)] ?? constant(null, type);
    const converted = cast(value, type);
    if (key.includes(index) || !castMayFail(value.type, type)) return { name, expression: converted };
    const isValid = call('IsValid', constant(showType(type)), value);
    return { name, expression: call('If', isValid, converted, constant(null, type)) };
  });
  return derive(planner, link, columns);
}

/** `spared` has the earlier rows that are not deleted only because their later ones were rejected. */
export function addDiff(
  planner: Planner,
  options: DiffOptions,
  links: { before: Link; after: Link; redo?: Link; toResend?: Link },
  isCounted = true,
): Record<'' | 'reject' | 'spared', Link> {
  const alignment = alignColumns(planner, options, links.before, links.after);
  const { schema, key, output } = alignment;
  const arranged = (link: Link, sources: ColumnSources): Link =>
    link.schema.length === schema.length &&
    sources.every(
      (source, index) => source === index && isHeldAlike(link.schema[index].type, schema[index].type),
    )
      ? { ...link, schema }
      : project(planner, link, schema, sources);
  const toResend = links.toResend && inColumnsOf(planner, links.toResend, alignment);
  const redone = [links.redo, toResend].filter((link) => link !== undefined);
  const redo = redone.length > 0 ? [redoKeys(planner, redone, alignment)] : [];
  const [before, after] = [
    arranged(links.before, alignment.sources),
    arranged(links.after, allColumns(schema)),
  ];
  const whole = (role: DiffRole, link: Link): KeyedInput => ({
    role,
    link,
    key: { columns: key },
    columns: allColumns(schema),
  });
  const inputs = [
    whole('before', before),
    whole('after', after),
    ...redo,
    ...(toResend ? [whole('toResend', toResend)] : []),
    ...lostKeys('lost before', before, alignment),
    ...lostKeys('lost after', after, alignment),
  ];
  const { duplicates, deletes, copies, maxDeletes } = options;
  const policy = rejectPolicy(planner, schema);
  const { file } = links.after;
  const rules = { alignment, duplicates, deletes, copies, maxDeletes, policy, isCounted, file };
  const sources = output.map((_, index) => (index < schema.length ? index : undefined));
  const [changes, reject, spared] = planner.addFork(
    { kind: 'diff', rules, keyed: inputs.map(({ link, ...keyed }) => keyed) },
    [...inputs.map(({ link }) => link), ...(deletes ? requireLostKeys(planner, after, alignment) : [])],
    [
      { schema: output, sources, losses: carriedLosses(after, sources) },
      rejectShape(emptyLink(schema), policy),
      { schema },
    ],
  );
  return { '': withLoss(changes, reject, policy, sources), reject, spared };
}
