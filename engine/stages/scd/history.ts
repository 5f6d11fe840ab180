// A dimension's rows are its snapshot's columns, and then these.
import { DATE, INT32, INT64, INT8 } from '../../../config/data-type.ts';
import { jobError, runError } from '../../../config/diagnostics.ts';
import { indexOfColumn, type Schema } from '../../../config/schema.ts';
import { parserFor, parseString } from '../../../partitions/values/value-text.ts';
import { callerFor } from '../../expression/checker.ts';
import { assign, cast } from '../../expression/coercion.ts';
import { constant, type Expression } from '../../expression/expression.ts';
import { knownText } from '../../expression/formats.ts';
import { EARLIER_HINT } from '../../io/state/undo-log.ts';
import { passedThrough } from '../../logical/derivations.ts';
import { derive, fitToSchema, refusal, valuesOf } from '../../logical/derive.ts';
import { emptyLink, type Link, NO_ROWS } from '../../logical/link.ts';
import type { Planner } from '../../logical/planner.ts';
import { NO_REJECTS } from '../../logical/rejects.ts';
import { Side } from '../../logical/sides.ts';
import type { Roles } from './columns.ts';
import type { ScdOptions } from './options.ts';

/** What every part of the plan needs to know. */
export interface Timeline {
  /** The snapshot's. */
  width: number;
  schema: Schema;
  date: Expression;
  openEnd: Expression;
  /** With `infer`: the first day of a placeholder. */
  placeholderStart?: Expression;
}

export const [VALID_FROM, VALID_TO, CURRENT, VERSION] = [0, 1, 2, 3];

/** In the undo log, the flag of a placeholder that was not there before. */
export const NOT_YET = constant('-1', INT8);

export const dateIn = (planner: Planner, setting: string[], text?: string): Expression =>
  planner.at(setting, () => cast(constant(text?.replace(/^(\d{4})(\d\d)(\d\d)$/, '$1-$2-$3') ?? null), DATE));

export function timelineOf(planner: Planner, options: ScdOptions, snapshot: Schema): Timeline {
  const schema = [
    ...snapshot.map(({ name, type, nullable }) => ({ name, type, nullable })),
    { name: options.validFrom, type: DATE, nullable: false },
    { name: options.validTo, type: DATE, nullable: true },
    { name: options.current, type: INT8, nullable: false },
    ...(options.version ? [{ name: options.version, type: INT32, nullable: false }] : []),
    ...(options.surrogate ? [{ name: options.surrogate.column, type: INT64, nullable: true }] : []),
  ];
  const [date, openEnd] = [
    dateIn(planner, ['date'], options.date),
    dateIn(planner, ['openEnd'], options.openEnd),
  ];
  const placeholderStart = options.infer && dateIn(planner, ['infer', 'start'], options.infer.start);
  const [today, last, first] = [date, openEnd, placeholderStart ?? date].map((day) =>
    parseString(parserFor(DATE), knownText(day) ?? ''),
  );
  if (last <= today) throw jobError('openEnd must be after the date', { at: planner.position(['openEnd']) });
  if (first > today)
    throw jobError('start must not be after the date', { at: planner.position(['infer', 'start']) });
  return { width: snapshot.length, schema, date, openEnd, placeholderStart };
}

/** Fails the run if a row of the dimension is set aside: its key would be taken for new. */
export function requireWhole(planner: Planner, { losses }: Link, name: string): void {
  const message = `this row was rejected on its way to ${name}, so the history would lose a version`;
  const hint = 'Fix the row, or the schema that it is read with.';
  for (const { link } of losses) planner.add({ kind: 'refuse', message, hint }, [link], NO_ROWS);
}

/** The dimension in the timeline's columns. Text, as from a file without a schema, is read as their types. */
export function typedDimension(
  planner: Planner,
  dimension: Link,
  { schema, width }: Timeline,
  { filling, flag }: Roles,
  name: string,
): Link {
  if (dimension.blank) return emptyLink(schema);
  const lacking = schema.filter((field) => indexOfColumn(dimension.schema, field.name) < 0);
  const odd = lacking.find((field) => ![...filling, flag].includes(schema.indexOf(field)));
  if (odd)
    throw runError(`${name} lacks the column ${odd.name}, unlike the rows to add to it`, {
      hint: 'Give both the same columns, with a transform.',
    });
  const widened = new Side(dimension);
  for (const field of lacking) widened.add(field.name, constant(null, field.type));
  const { rows } = widened.plan(planner);
  const fields = schema.map((field, index) => {
    const own = rows.schema[indexOfColumn(rows.schema, field.name)];
    if (index >= width) return field;
    return index === flag || (own.type.kind === 'text' && field.type.kind !== 'text')
      ? { ...field, nullable: true }
      : { ...own, name: field.name };
  });
  return fitToSchema(planner, rows, fields, ['dimension'], NO_REJECTS).rows;
}

/**
 * The dimension that the snapshot is compared with. With `undoes`, that is the one before the business date, so that a
 * night can be run again, also with a corrected snapshot. Changes of later dates fail the run, unless it `mayGoBack`.
 */
export function beforeTheNight(
  planner: Planner,
  dimension: Link,
  { width, date, openEnd }: Timeline,
  { filling, flag }: Roles,
  { undoes, mayGoBack }: { undoes: boolean; mayGoBack: boolean },
): Link {
  const call = callerFor(planner);
  const columns = passedThrough(dimension.schema);
  const [from, to, current] = valuesOf(dimension).slice(width);
  const lastChange = call('If', current, from, call('NullToValue', to, from));
  const reason = ['the dimension has a change of ', lastChange, ', which is after ', date];
  const isTooLate = refusal(call, INT8, reason, EARLIER_HINT);
  if (flag !== undefined) columns[flag].expression = call('NullToZero', columns[flag].expression);
  const hasBegun = call(undoes ? '<' : '<=', from, date);
  const isKept =
    flag === undefined ? hasBegun : call('And', hasBegun, call('<>', columns[flag].expression, NOT_YET));
  const stays = mayGoBack && undoes ? isKept : call('If', call('>', lastChange, date), isTooLate, isKept);
  if (!undoes) return derive(planner, dimension, columns, stays);
  for (const index of filling) columns[index].expression = constant(null, dimension.schema[index].type);
  const wasOpen = call('Or', current, call('NullToZero', call('>=', to, date)));
  columns[width + VALID_TO].expression = assign(call('If', wasOpen, openEnd, to), DATE, true);
  columns[width + CURRENT].expression = wasOpen;
  return derive(planner, dimension, columns, stays);
}
