import { showType } from '../../../config/data-type.ts';
import { allColumns, indexOfColumn } from '../../../config/schema.ts';
import { originOf } from '../../../partitions/batch/batch.ts';
import { isNullAt } from '../../../partitions/batch/cells.ts';
import { isHeldAlike } from '../../../partitions/values/cast.ts';
import { carriedLosses, type Link, type LinkShape } from '../../contract/link.ts';
import { definePart } from '../../contract/part.ts';
import type { Planner, Step } from '../../contract/planner.ts';
import type { Outputs } from '../../contract/stage.ts';
import { callerFor } from '../../expression/checker.ts';
import { cast, castMayFail } from '../../expression/coercion.ts';
import { constant } from '../../expression/expression.ts';
import { showColumns } from '../../flow/columns.ts';
import { conform } from '../../flow/conform.ts';
import { bucketsByKey, type KeyedInput } from '../../flow/exchange.ts';
import { funnelled } from '../../flow/funnel.ts';
import { NO_REJECTS, rejectPolicy, rejectShape, withLoss } from '../../flow/rejects.ts';
import { derive, valuesOf } from '../transform/composing.ts';
import { fitToSchema } from '../transform/fit.ts';
import { type Alignment, alignColumns } from './columns.ts';
import { guardDeletes, keylessError } from './delete-guard.ts';
import { exactCompare, type Role } from './exact.ts';
import { filterUnchanged } from './filter.ts';
import type { CompareOptions } from './index.ts';

/** A key that is null here is one that nothing tells. */
const requireKeys = definePart<{ columns: (number | null)[] }>('require keys', ({ columns }) => ({
  push(batch) {
    for (let row = 0; row < batch.count; row++) {
      if (columns.some((column) => column === null || isNullAt(batch.columns[column], row)))
        throw keylessError(originOf(batch, row));
    }
  },
}));

/** The keys of the rows that one side lost on its way here. */
function lostKeys(planner: Planner, side: Link, { key, schema }: Alignment, mustKnowAll: boolean) {
  const guards: Step[] = [];
  const inputs = side.losses.flatMap(({ link, columns, doubt }) => {
    const own = key.map((index) => columns[index] ?? null);
    const known = own.filter((column) => column !== null);
    if (mustKnowAll) {
      guards.push(
        planner.sink({
          part: requireKeys,
          label: 'check that rejected rows have keys',
          input: link,
          reads: () => known,
          config: () => ({ columns: own }),
        }),
      );
    }
    if (known.length < key.length) return [];
    return {
      link,
      key: { columns: known, types: key.map((index) => schema[index].type) },
      columns: () => (doubt === undefined ? [] : [doubt]),
    };
  });
  return { guards, inputs };
}

/** Keys that went through a text file come back as text, so they are given the key's own types. */
function redoKeys(planner: Planner, links: Link[], { key, schema }: Alignment): KeyedInput {
  const fields = key.map((index) => ({ ...schema[index], nullable: true }));
  const rows = funnelled(
    planner,
    links.map((link) => fitToSchema(planner, link, fields, ['redo'], NO_REJECTS).rows),
  );
  return { link: rows, key: { columns: allColumns(fields) }, columns: () => [] };
}

/** Rows that were sent on an earlier night may lack a column that has come since, or not fit its new type. */
function inColumnsOf(planner: Planner, link: Link, { schema, key }: Alignment): Link {
  const call = callerFor(planner);
  const columns = schema.map(({ name, type }, index) => {
    const value = valuesOf(link)[indexOfColumn(link.schema, name)] ?? constant(null, type);
    const converted = cast(value, type);
    if (key.includes(index) || !castMayFail(value.type, type)) return { name, expression: converted };
    return {
      name,
      expression: call(
        'If',
        call('IsValid', constant(showType(type)), value),
        converted,
        constant(null, type),
      ),
    };
  });
  return derive(planner, link, columns);
}

/**
 * A `toResend` row's key goes out whatever has become of it: whole, or else as a delete with these values.
 * `isCounted` says whether its inserts, updates and deletes are the stage's, for the report.
 */
export function planCompare(
  planner: Planner,
  options: CompareOptions,
  links: { before: Link; after: Link; redo?: Link; toResend?: Link },
  isCounted = true,
): Outputs {
  const alignment = alignColumns(planner, options, links.before, links.after);
  const { schema, key, sources } = alignment;
  const arranged = (link: Link, from: (number | undefined)[]): Link =>
    from.every(
      (source, index) => source === index && isHeldAlike(link.schema[index].type, schema[index].type),
    ) && link.schema.length === schema.length
      ? { ...link, schema }
      : conform(planner, link, schema, from);
  const toResend = links.toResend && inColumnsOf(planner, links.toResend, alignment);
  const redone = [links.redo, toResend].filter((link) => link !== undefined);
  const redo = redone.length > 0 ? redoKeys(planner, redone, alignment) : undefined;
  const filter = filterUnchanged(planner, alignment, options.copies, {
    before: { raw: links.before, arranged: arranged(links.before, sources) },
    after: { raw: links.after, arranged: arranged(links.after, allColumns(schema)) },
    redo,
  });
  const { before, after } = filter;

  const [lostBefore, lostAfter] = [
    lostKeys(planner, before, alignment, false),
    lostKeys(planner, after, alignment, options.deletes),
  ];
  const whole = (link: Link): KeyedInput => ({
    link,
    key: { columns: key },
    columns: () => allColumns(schema),
  });
  const inputs: [Role, KeyedInput][] = [
    ['before', whole(before)],
    ['after', whole(after)],
    ...(redo ? [['redo', redo] satisfies [Role, KeyedInput]] : []),
    ...(toResend ? [['toResend', whole(toResend)] satisfies [Role, KeyedInput]] : []),
    ...lostBefore.inputs.map((input): [Role, KeyedInput] => ['lost before', input]),
    ...lostAfter.inputs.map((input): [Role, KeyedInput] => ['lost after', input]),
  ];
  const buckets = bucketsByKey(
    planner,
    inputs.map(([, input]) => input),
  );

  const policy = rejectPolicy(planner, options.maxRejects, schema);
  const rows: LinkShape = {
    schema,
    ordered: false,
    branched: before.branched || after.branched,
    span: after.span + Math.max(before.span, toResend?.span ?? 0),
    bytes: () => after.bytes() + before.bytes(),
    losses: [],
  };
  const outputSources = alignment.output.map((_, index) => (index < schema.length ? index : undefined));
  const [changes, reject, spared] = planner.source({
    part: exactCompare,
    label: `compare by ${showColumns(schema, key)}`,
    after: [...buckets.after, ...lostAfter.guards],
    taps: buckets.taps,
    outputs: [
      { ...rows, schema: alignment.output, losses: carriedLosses(after, outputSources) },
      rejectShape(rows, policy),
      rows,
    ],
    config: () => ({
      alignment,
      inputs: buckets.inputs(),
      roles: inputs.map(([role]) => role),
      duplicates: options.duplicates,
      deletes: options.deletes,
      copies: options.copies,
      beforeShift: after.span,
      policy,
      isCounted,
    }),
    splits: buckets.splits,
    finish: (tallies) => guardDeletes(planner.job.night, options, links.after.file, tallies, filter.rows()),
  }).links;
  return { '': withLoss(changes, reject, policy, outputSources), reject, spared };
}
