// The Modify stage, whose statements keep, drop, rename and convert columns.
import { ownEntry } from '../../../../config/own-entry.ts';
import { columnName, type Settings, textConstant } from '../../converted.ts';
import { type Column, hasName, named, namesOf } from '../columns.ts';
import type { Converter, Flow, Rows } from '../flow.ts';
import { columnOf, deliverAll } from '../mapping.ts';
import { narrowed } from '../narrowing.ts';

const ASSIGNMENT =
  /^([\w$]+)\s*(?::\s*([^=]+(?:=\d+])?)\s*)?=\s*(?:(\w+)\s*(?:\[(.*)]\s*)?\(\s*([\w$]+)\s*(?:,\s*(.*))?\)|([\w$]+))$/s;

type Conversion = (column: string, option: string | undefined, value: string | undefined) => string;

const unquoted = (text: string): string => text.trim().replace(/^(['"])(.*)\1$/, '$2');
const call =
  (name: string): Conversion =>
  (column, option) =>
    `${name}(${column}${option ? `, ${textConstant(unquoted(option))}` : ''})`;

const cutting =
  (name: string): Conversion =>
  (column, option) =>
    call(name)(column, option ?? 'trunc_zero', undefined);

const CONVERSIONS: Record<string, Conversion> = {
  string_from_string: (column) => column,
  handle_null: (column, _, value) => `NullToValue(${column}, ${value})`,
  make_null: (column, _, value) => `If ${column} = ${value} Then SetNull() Else ${column}`,
  null: call('IsNull'),
  notnull: call('IsNotNull'),
  uppercase_string: call('UpCase'),
  lowercase_string: call('DownCase'),
  string_length: call('Len'),
  substring: (column, option = '0,0') =>
    `${column}[${option.replace(/^\s*\d+/, (start) => String(Number(start) + 1))}]`,
  string_trim: (column, option = '') => {
    const [character, direction = ''] = option.split(/(?<!^\s*['"]),/).map(unquoted);
    const own = !character || /^null$/i.test(character) ? 'Char(0)' : textConstant(character);
    return `Trim(${column}, ${own}, '${/^begin$/i.test(direction) ? 'L' : 'T'}')`;
  },
  date_from_string: call('StringToDate'),
  time_from_string: call('StringToTime'),
  timestamp_from_string: call('StringToTimestamp'),
  string_from_date: call('DateToString'),
  string_from_time: call('TimeToString'),
  string_from_timestamp: call('TimestampToString'),
  string_from_decimal: call('DecimalToString'),
  date_from_timestamp: call('TimestampToDate'),
  time_from_timestamp: call('TimestampToTime'),
  year_from_date: call('YearFromDate'),
  month_from_date: call('MonthFromDate'),
  month_day_from_date: call('MonthDayFromDate'),
  decimal_from_decimal: cutting('DecimalToDecimal'),
  decimal_from_dfloat: cutting('DFloatToDecimal'),
  decimal_from_string: cutting('StringToDecimal'),
  dfloat_from_decimal: call('DecimalToDFloat'),
};

interface Assignment {
  column: Column;
  source: string;
  value: unknown;
}

function assignmentOf(statement: string, flow: Flow, rows: Rows): Assignment | undefined {
  const [, name, given, conversion = '', option, argument, value, bare] = ASSIGNMENT.exec(statement) ?? [];
  const known = conversion.toLowerCase().replaceAll('ustring', 'string').replace(/^u_/, '');
  const whole = /^(u?int\d+)_from_(decimal|string)$/.exec(known)?.[1];
  if (!name || (known && !whole && !Object.hasOwn(CONVERSIONS, known))) {
    const kind = `Modify ${conversion || 'statement'}`;
    flow.gap('expression', kind, `the statement ${statement} is not supported`);
    return undefined;
  }
  const source = columnOf(flow, rows, argument ?? bare);
  const own = columnName(source.name);
  const convert = whole && option ? call('DecimalToDecimal') : ownEntry(CONVERSIONS, known);
  const expr = convert?.(own, option, value) ?? own;
  const isNullHandled = known.endsWith('_null');
  // A value in the place of a null must not widen a decimal.
  const kept = isNullHandled && source.type?.startsWith('decimal') ? source.type : undefined;
  const type =
    given?.trim().replace('not_nullable', 'not nullable') ??
    (whole && option ? 'decimal[38,0]' : (whole ?? kept));
  const plainType = type?.replace(/^(not )?nullable\s+/, '').replace('ustring', 'string');
  const fitted = plainType && (expr === own || isNullHandled) ? narrowed(expr, source.type, plainType) : expr;
  const column = {
    name,
    type: plainType ?? (expr === own ? source.type : undefined),
    nullable: known === 'make_null' || (source.nullable && known !== 'handle_null'),
  };
  return { column, source: source.name, value: type ? { expr: fitted, type } : expr };
}

export const modify: Converter = (stage, flow) => {
  const [properties, rows] = [flow.properties(stage.record), flow.rows(stage.inputs[0])];
  const statements = properties
    .all('modifyspec')
    .flatMap(({ value }) => value.match(/(?:'[^']*'|"[^"]*"|[^;])+/g) ?? [])
    .map((own) => own.trim())
    .filter((own) => own && !/^nowarn$/i.test(own));
  properties.ignore('modifyspec', 'endingquote');
  const [lists, assignments] = [{} as Record<string, Column[] | undefined>, [] as Assignment[]];
  for (const statement of statements) {
    const [, verb, names] = /^(keep|drop)\s([\w$,\s]+)$/i.exec(statement) ?? [];
    if (verb)
      (lists[verb.toLowerCase()] ??= []).push(
        ...names.split(',').map((name) => columnOf(flow, rows, name.trim())),
      );
    else assignments.push(...[assignmentOf(statement, flow, rows) ?? []].flat());
  }
  const { keep, drop = [] } = lists;
  const made = assignments.map(({ column }) => column);
  const gone = [...namesOf(drop), ...assignments.map(({ source }) => source)].filter(
    (name) => !named(made, name),
  );
  // A new column takes the place of the one that it is made from.
  const placed = (keep ?? rows.columns).flatMap((own) => [
    ...assignments.filter(({ source }) => source === own.name).map(({ column }) => column),
    ...(hasName(gone, own.name) || named(made, own.name) ? [] : [own]),
  ]);
  const columns = [...new Set([...placed, ...made])];
  const set: Settings = Object.fromEntries(assignments.map(({ column, value }) => [column.name, value]));
  const isOpen = rows.isOpen && !keep;
  const select = isOpen ? undefined : namesOf(columns);
  let output: Rows = { link: rows.link, columns, isOpen };
  if (assignments.length > 0 || select) output = flow.pipe(output, stage, 'transform', { set, select });
  if (isOpen && gone.length > 0) output = flow.pipe(output, stage, 'copy', { drop: [...new Set(gone)] });
  deliverAll(flow, stage, output);
};
