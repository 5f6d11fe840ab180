// Matches a link's columns to a table's, and refuses the values that the database would cut or round without a word.
import { isNumeric } from '../../../../config/data-type.ts';
import { jobError, likelyMeant } from '../../../../config/diagnostics.ts';
import {
  indexOfColumn,
  namesOf,
  plainField,
  requireColumn,
  sameName,
  type Schema,
} from '../../../../config/schema.ts';
import { callerFor } from '../../../expression/checker.ts';
import { assign } from '../../../expression/coercion.ts';
import type { Expression } from '../../../expression/expression.ts';
import { dataColumnsOf, flagColumnOf, typedChanges } from '../../../logical/changes.ts';
import { columnSet, columnsNamed } from '../../../logical/columns.ts';
import { passedThrough } from '../../../logical/derivations.ts';
import { deriveOrReject, valuesOf } from '../../../logical/derive.ts';
import { derivedShape, type Link } from '../../../logical/link.ts';
import { rejectShape } from '../../../logical/rejects.ts';
import type { RejectPolicy } from '../../../logical/rules.ts';
import { DRIFT_HINT } from '../../drift.ts';
import type { Io } from '../../io.ts';
import { requireNames } from '../../rows-to-write.ts';
import { capacityFor } from '../driver/capacity.ts';
import { columnFor, columnNamed, type SqlColumn } from '../driver/database.ts';
import type { TableWriteOptions } from '../options.ts';
import { capacityOperator, type Limited } from './capacity-check.ts';
import { convertedFor } from './conversions.ts';

/** A column of the link, and the table's that it goes into. */
export interface Match {
  source: number;
  column: SqlColumn;
  /** Set where the table lacks it so far. */
  isNew?: boolean;
}

/** Where there is no table yet, the columns are those that it will have. */
export function matchColumns(
  io: Io,
  input: Link,
  options: TableWriteOptions,
  declared: Schema | undefined,
  table?: SqlColumn[],
): Match[] {
  const levels = Object.keys(options.tablePartition ?? {});
  const isLevel = (name: string): boolean => levels.some((level) => sameName(level, name));
  const flag = options.mode === 'apply' ? io.at(['mode'], () => flagColumnOf(input, undefined)) : undefined;
  const all = flag === undefined ? input.schema : dataColumnsOf(input, flag);
  const own = (declared ?? all).filter(({ name }) => !isLevel(name));
  const isAll = String(options.columns) === '*';
  const names = isAll
    ? namesOf(table ?? own).filter((name) => !isLevel(name))
    : (options.columns ?? namesOf(own));
  requireNames(io, options.from, own.length + levels.length, [...names, ...levels]);
  const known = [...(declared ?? []), ...input.schema];
  const fields = [...own, ...levels.map((level) => known.find(({ name }) => sameName(name, level))!)];
  const matches = io.each([...names, ...levels], (name, at): Match | undefined => {
    const source = io.at(['schema'], () => requireColumn(input.schema, fields[at].name, options.from));
    if (!table)
      return { source, column: { ...fields[at], name, nullable: fields[at].nullable || !declared } };
    if (indexOfColumn(table, name) >= 0)
      return { source, column: columnFor(columnNamed(table, name), input.schema[source].type) };
    const mayDrift = !isLevel(name) && !options.key?.some((part) => sameName(part, name));
    if (mayDrift && options.drift === 'ignore') return undefined;
    if (mayDrift && options.drift === 'add')
      return { source, column: { ...plainField(fields[at]), name, nullable: true }, isNew: true };
    const meant = likelyMeant(
      name,
      namesOf(table).filter((other) => !names.some((own) => sameName(own, other))),
    );
    throw jobError(`the table ${options.table} has no column ${name}`, {
      hint:
        [meant && `Did you mean ${meant}?`, mayDrift && DRIFT_HINT].filter(Boolean).join(' ') || undefined,
    });
  });
  return matches
    .filter((match) => match !== undefined)
    .filter(({ column: { name, isComputed } }) => {
      if (!isComputed || isLevel(name) || options.key?.some((part) => sameName(part, name))) return true;
      io.warn(
        `${options.table} computes ${name} itself, so the rows' values for it are not loaded: leave that column out`,
      );
      return false;
    });
}

/** The primary key; or, where the rows do not have that, the only unique key that they do have. */
function usualKey(columns: SqlColumn[], table: SqlColumn[], uniqueKeys: string[][], mode?: string): string[] {
  const isGiven = (names: string[]): boolean => names.every((name) => indexOfColumn(columns, name) >= 0);
  const primary = namesOf(table.filter(({ isKey }) => isKey));
  if (primary.length > 0 && isGiven(primary)) return primary;
  const given = uniqueKeys.filter(isGiven);
  if (given.length === 1) return given[0];
  const reason =
    primary.length > 0
      ? `the rows lack the table's primary key (${primary.join(', ')})`
      : 'no primary key of the table is known';
  throw jobError(`${mode} needs a key, for ${reason}`, {
    hint:
      given[0] &&
      `Name one of its unique keys, as in key: [${given[0].join(', ')}], or in DataX writeMode: update (${given[0].join(', ')})`,
  });
}

/** Indexes of the matches. A partition's columns are always part of it. */
export function keyOf(
  io: Io,
  matches: Match[],
  options: TableWriteOptions,
  table: SqlColumn[] = [],
  uniqueKeys: string[][] = [],
): number[] {
  const columns = matches.map(({ column }) => column);
  const isNeeded = options.mode === 'upsert' || options.mode === 'apply';
  const names = options.key ?? (isNeeded ? usualKey(columns, table, uniqueKeys, options.mode) : []);
  const levels = names.length > 0 ? Object.keys(options.tablePartition ?? {}) : [];
  return columnSet(
    columnsNamed(io, ['key'], names, columns, options.from),
    levels.map((name) => indexOfColumn(columns, name)),
  );
}

/** The rows keep their own columns. After them come the matches' values in the table's types, and a change's letter. */
export function fitToTable(
  io: Io,
  input: Link,
  matches: Match[],
  key: number[],
  { mode, inWords = false }: TableWriteOptions,
  policy: RejectPolicy,
): { rows: Link; rejects: Link[] } {
  const [call, values] = [callerFor(io), valuesOf(input)];
  const converted = (value: Expression, at: number): Expression =>
    placingColumn(input.schema[matches[at].source].name, () =>
      convertedFor(call, value, matches[at].column, inWords),
    );
  const target = matches.map(({ source, column }, at) => {
    const own = { name: input.schema[source].name, type: converted(values[source], at).type };
    const keepsType =
      column.open || (column.isForeign && (own.type.kind === 'text' || column.type.kind === 'text'));
    return { name: own.name, type: keepsType ? own.type : column.type, nullable: !key.includes(at) };
  });
  const typedColumns = () =>
    io.each(target, ({ name, type, nullable }, at) => ({
      name,
      expression: placingColumn(name, () =>
        assign(converted(values[matches[at].source], at), type, nullable),
      ),
    }));
  const typed =
    mode === 'apply'
      ? typedChanges(io, input, target, { key, flag: flagColumnOf(input, undefined), converted }, policy)
      : deriveOrReject(io, input, policy, [...passedThrough(input.schema), ...typedColumns()]);
  const { schema } = typed.rows;
  const limited = matches.flatMap(({ source, column }, at): Limited[] => {
    const index = input.schema.length + at;
    const capacity = capacityFor(column.capacity, schema[index].type, isNumeric(input.schema[source].type));
    return capacity ? [{ index, name: column.name, capacity }] : [];
  });
  if (limited.length === 0) return { rows: typed.rows, rejects: [typed.reject] };
  const [rows, reject] = io.custom(
    [typed.rows],
    {
      role: 'operator',
      operator: capacityOperator,
      label: 'check that the table keeps each value',
      uses: limited.map(({ index }) => index),
      config: () => ({ schema, limited, policy }),
    },
    [derivedShape(typed.rows), rejectShape(typed.rows, policy)],
  ).links;
  return { rows, rejects: [typed.reject, reject] };
}

function placingColumn<Value>(name: string, check: () => Value): Value {
  try {
    return check();
  } catch (error) {
    throw jobError(`${name}: ${(error as Error).message}`);
  }
}
