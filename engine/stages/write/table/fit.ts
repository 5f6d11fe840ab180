// Matches a link's columns to a table's, and refuses the values that the database would cut or round without a word.
import { type DataType } from '../../../../config/data-type.ts';
import { jobError, showCount, showValue, suggest } from '../../../../config/diagnostics.ts';
import {
  allColumns,
  indexOfColumn,
  namesOf,
  repeatedName,
  requireColumn,
  type Schema,
} from '../../../../config/schema.ts';
import { type Column, Gatherer } from '../../../../partitions/batch/batch.ts';
import { cellText, endAt, isNullAt, numberAt, startAt } from '../../../../partitions/batch/cells.ts';
import { u8 } from '../../../../partitions/kernels/heap.ts';
import { BadValue } from '../../../../partitions/values/bad-value.ts';
import { remainder } from '../../../../partitions/values/exact.ts';
import { type Capacity, capacityFor, lossOf } from '../../../connectors/sql/capacity.ts';
import { columnFor, columnNamed, type SqlColumn } from '../../../connectors/sql/database.ts';
import { derivedShape, type Link } from '../../../contract/link.ts';
import { definePart } from '../../../contract/part.ts';
import type { Planner } from '../../../contract/planner.ts';
import { callerFor } from '../../../expression/checker.ts';
import type { Expression } from '../../../expression/expression.ts';
import { assign } from '../../../expression/coercion.ts';
import { columnsNamed, union } from '../../../flow/columns.ts';
import { type RejectPolicy, Rejects, rejectReads, rejectShape } from '../../../flow/rejects.ts';
import { dataColumnsOf, flagColumnOf, typedChanges } from '../../apply/changes.ts';
import { deriveOrReject, valuesOf } from '../../transform/composing.ts';
import { passedThrough } from '../../transform/derivations.ts';
import type { WriteOptions } from '../options.ts';
import { convertedFor } from './conversions.ts';

/** A column of the link, and the table's that it goes into. */
export interface Match {
  source: number;
  column: SqlColumn;
}

/** For the setting `columns`. */
export function requireNames(planner: Planner, link: string, width: number, names: string[]): void {
  const [twice, at] = [repeatedName(names), planner.position(['columns'])];
  if (twice) throw jobError(`${twice} is named twice`, { at });
  if (names.length !== width)
    throw jobError(`${link} has ${showCount(width, 'column')}, and they are to go into ${names.length}`, {
      at,
    });
}

/** Where there is no table yet, the columns are those that it will have. */
export function matchColumns(
  planner: Planner,
  input: Link,
  options: WriteOptions,
  declared: Schema | undefined,
  table?: SqlColumn[],
): Match[] {
  const levels = Object.keys(options.tablePartition ?? {});
  const isLevel = (name: string): boolean =>
    levels.some((level) => level.toLowerCase() === name.toLowerCase());
  const all =
    options.mode === 'apply'
      ? dataColumnsOf(
          input,
          planner.at(['mode'], () => flagColumnOf(input, undefined)),
        )
      : input.schema;
  const own = (declared ?? all).filter(({ name }) => !isLevel(name));
  const isAll = String(options.columns) === '*';
  const names = isAll
    ? namesOf(table ?? own).filter((name) => !isLevel(name))
    : (options.columns ?? namesOf(own));
  requireNames(planner, options.from, own.length + levels.length, [...names, ...levels]);
  const fields = [
    ...own,
    ...levels.map((name) =>
      (declared ?? []).concat(input.schema).find((field) => indexOfColumn([field], name) === 0)!,
    ),
  ];
  const matches = planner.each([...names, ...levels], (name, at): Match => {
    const source = planner.at(['schema'], () => requireColumn(input.schema, fields[at].name, options.from));
    if (!table)
      return { source, column: { ...fields[at], name, nullable: fields[at].nullable || !declared } };
    if (indexOfColumn(table, name) >= 0)
      return { source, column: columnFor(columnNamed(table, name), input.schema[source].type) };
    throw jobError(`the table ${options.table} has no column ${name}`, {
      hint: `${suggest(name, namesOf(table)) ?? ''} To leave a column out, select the others in a transform.`.trim(),
    });
  });
  const key = options.key?.map((name) => name.toLowerCase()) ?? [];
  return matches.filter(
    ({ column: { name, isComputed } }) => !isComputed || isLevel(name) || key.includes(name.toLowerCase()),
  );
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
  planner: Planner,
  matches: Match[],
  options: WriteOptions,
  table: SqlColumn[] = [],
  uniqueKeys: string[][] = [],
): number[] {
  const columns = matches.map(({ column }) => column);
  const isNeeded = options.mode === 'upsert' || options.mode === 'apply';
  const names = options.key ?? (isNeeded ? usualKey(columns, table, uniqueKeys, options.mode) : []);
  const levels = names.length > 0 ? Object.keys(options.tablePartition ?? {}) : [];
  return union(
    columnsNamed(planner, ['key'], names, columns, options.from),
    levels.map((name) => indexOfColumn(columns, name)),
  );
}

interface Limited {
  index: number;
  name: string;
  capacity: Capacity;
}

const [POINT, ZERO, NINE] = Buffer.from('.09');

/** False where a time surely has no more digits after its point. */
function mayBeFiner(column: Column, row: number, { kind }: DataType, digits: number): boolean {
  if (kind === 'time' || kind === 'timestamp')
    return remainder(numberAt(column, row), 10 ** (6 - digits)) !== 0;
  if (kind !== 'text') return true;
  for (let at = startAt(column, row), last = endAt(column, row) - digits - 1; at < last; at++)
    if (u8[at] === POINT && u8[at + digits + 1] >= ZERO && u8[at + digits + 1] <= NINE) return true;
  return false;
}

const capacityOperator = definePart<{ schema: Schema; limited: Limited[]; policy: RejectPolicy }>(
  'check capacities',
  ({ schema, limited, policy }, task, [output, rejected]) => {
    const [rejects, gatherer] = [new Rejects(policy, task, rejected), new Gatherer()];
    return {
      push(batch) {
        for (const { index, name, capacity } of limited) {
          const [column, { type }] = [batch.columns[index], schema[index]];
          for (let row = 0; row < batch.count; row++) {
            if (isNullAt(column, row)) continue;
            // Times are common, so nearly all pass with no string made of them.
            if (capacity.kind === 'seconds' && !mayBeFiner(column, row, type, capacity.digits)) continue;
            const text = cellText(column, row, type)!;
            const loss = lossOf(capacity, text);
            if (loss) rejects.add(row, name, new BadValue(`${showValue(text)} ${loss}`));
          }
        }
        const good = gatherer.filter(batch, (row) => !rejects.has(row));
        rejects.flush(batch);
        output.push(good);
      },
    };
  },
);

/** The rows keep their own columns. After them come the matches' values in the table's types, and a change's letter. */
export function fitToTable(
  planner: Planner,
  input: Link,
  matches: Match[],
  key: number[],
  { mode, inWords = false }: WriteOptions,
  policy: RejectPolicy,
): { rows: Link; rejects: Link[] } {
  const [call, values] = [callerFor(planner), valuesOf(input)];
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
    planner.each(target, ({ name, type, nullable }, at) => ({
      name,
      expression: placingColumn(name, () =>
        assign(converted(values[matches[at].source], at), type, nullable),
      ),
    }));
  const typed =
    mode === 'apply'
      ? typedChanges(planner, input, target, { key, flag: flagColumnOf(input, undefined), converted }, policy)
      : deriveOrReject(planner, input, policy, [...passedThrough(input.schema), ...typedColumns()]);
  const { schema } = typed.rows;
  const limited = matches.flatMap(({ source, column }, at): Limited[] => {
    const index = input.schema.length + at;
    const isNumber = ['integer', 'decimal', 'float'].includes(input.schema[source].type.kind);
    const capacity = capacityFor(column.capacity, schema[index].type, isNumber);
    return capacity ? [{ index, name: column.name, capacity }] : [];
  });
  if (limited.length === 0) return { rows: typed.rows, rejects: [typed.reject] };
  const [rows, reject] = planner.operator({
    part: capacityOperator,
    label: 'check that the table keeps each value',
    input: typed.rows,
    outputs: [derivedShape(typed.rows, schema, allColumns(schema)), rejectShape(typed.rows, policy)],
    reads: ([wanted, rejected]) =>
      union(
        wanted,
        limited.map(({ index }) => index),
        rejectReads(policy, rejected),
      ),
    config: () => ({ schema, limited, policy }),
  }).links;
  return { rows, rejects: [typed.reject, reject] };
}

function placingColumn<Value>(name: string, check: () => Value): Value {
  try {
    return check();
  } catch (error) {
    throw jobError(`${name}: ${(error as Error).message}`);
  }
}
