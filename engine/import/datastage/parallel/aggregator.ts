// The Aggregator.
import { jobError } from '../../../../config/diagnostics.ts';
import { sameName } from '../../../../config/schema.ts';
import { columnName, type Settings } from '../../converted.ts';
import { type Column, named, schemaType } from '../columns.ts';
import type { Converter } from '../flow.ts';
import { columnOf, deliverAll, fromColumn, propagates } from '../mapping.ts';
import { hasFraction, isInteger, rounded, truncated } from '../narrowing.ts';
import type { Property } from '../properties.ts';
import { columnOfKey, inKeyOrder, matchKeys } from './sorts.ts';

/** By the option's name: how an output mapping calls it, and what it is of the column x. */
const FUNCTIONS: Record<string, [marker: RegExp, expr: string]> = {
  sum: [/^Sum$/i, 'sum(x)'],
  min: [/^Min/i, 'min(x)'],
  max: [/^Max/i, 'max(x)'],
  mean: [/^Mean$/i, 'mean(x)'],
  count: [/^(NonMissing|Count)/i, 'count(x)'],
  missing: [/^Missing/i, 'count() - count(x)'],
  range: [/^Range$/i, 'max(x) - min(x)'],
  std: [/^StandardDev/i, 'deviation(x)'],
  var: [/^Variance$/i, 'variance(x)'],
  ste: [/^StandardErr/i, 'deviation(x) / Sqrt(count(x))'],
  css: [/^Corrected/i, 'variance(x) * (count(x) - 1)'],
  uss: [/^Uncorrected/i, 'sum(x * x)'],
  cv: [/Coef/i, '100 * deviation(x) / mean(x)'],
};

interface Result {
  name: string;
  expr: string;
  marker: RegExp;
  /** The column that it is computed from. */
  of: string;
  /** The decimal type that the stage gives it, before the mapping converts it. */
  type?: string;
}

/** From the innermost of these that has Decimal Output. */
function decimalOutput(...levels: Property[]): string | undefined {
  const given = levels.map((own) => own.get('decimal') ?? own.get('defaultToDecimal')).findLast(Boolean);
  if (given && !/^\d+(\s*,\s*\d+)?$/.test(given)) throw jobError(`${given} is not a precision and a scale`);
  const [precision, scale = 0] = given?.split(',').map(Number) ?? [];
  return given && `decimal[${Math.min(precision, 38)},${scale}]`;
}

/** The result, for a column of this type. */
function fitted({ expr }: Result, source: Column | undefined, type: string): string {
  if (expr.startsWith('count')) return expr;
  if (type.startsWith('decimal')) return rounded(expr);
  // The mean of decimals would have only ten places.
  if (type.endsWith('float') && source?.type?.startsWith('decimal')) {
    const column = columnName(source.name);
    return expr.replace(`mean(${column})`, () => `mean(AsDouble(${column}))`);
  }
  const mayHaveFraction = hasFraction(source?.type) || /\b(mean|deviation|variance|AsDouble)\(/.test(expr);
  return isInteger(type) && mayHaveFraction ? truncated(expr) : expr;
}

export const aggregator: Converter = (stage, flow) => {
  const [properties, rows] = [flow.properties(stage.record), flow.rows(stage.inputs[0])];
  const by = matchKeys(flow, properties);
  const [keepsNulls, selection] = [
    properties.has('nul_res'),
    properties.choice('selection', ['count', 'reduce']),
  ];
  decimalOutput(properties);
  const [counts, reductions] = [properties.values('countField'), properties.all('reduce')];
  const results: Result[] = counts
    .filter(() => selection !== 'reduce')
    .map((name) => ({ name, expr: 'count()', marker: /^RecCount$/i, of: '' }));
  for (const reduction of reductions) {
    const column = columnOf(flow, rows, reduction.value.trim());
    reduction.ignore('preserveType');
    for (const [option, [marker, pattern]] of Object.entries(FUNCTIONS))
      for (const output of reduction.all(option)) {
        const type = decimalOutput(properties, reduction, output);
        const isText =
          column.type?.startsWith('string') &&
          !reduction.has('preserveType') &&
          !/^(count|missing)$/.test(option);
        const expr = pattern.replace(/\bx\b/g, () =>
          isText ? `AsDouble(${columnName(column.name)})` : columnName(column.name),
        );
        const mayBeNull = !expr.startsWith('count') && (column.nullable || /deviation|variance/.test(expr));
        const isNumber = !/^(date|time|string)/.test(column.type ?? '') || isText;
        const own = mayBeNull && isNumber && !keepsNulls ? `NullToZero(${expr})` : expr;
        const result = { name: output.value.trim(), expr: own, marker, of: column.name };
        if (selection !== 'count') results.push({ ...result, type: isNumber ? type : undefined });
      }
  }
  const keys = by.map((key) => columnOf(flow, rows, columnOfKey(key)));
  const [compute, columns, made] = [{} as Settings, [...keys], new Map<Column, Column>()];
  const unused = new Set(results);
  for (const column of stage.outputs.flatMap((link) => link.columns)) {
    const [, marker, of] = /^(\w+)\((?:[^.()]*\.)?([^()]*)\)$/.exec(column.derivation) ?? [];
    const result =
      results.find((own) => marker && own.marker.test(marker) && sameName(own.of, of)) ??
      named(results, column.name);
    if (!result) continue;
    const name = named(columns, column.name) ? `${column.name}_result` : column.name;
    const own = { ...column, name, type: result.type ?? column.type };
    compute[name] = { expr: fitted(result, named(rows.columns, result.of), own.type), type: schemaType(own) };
    columns.push(own);
    made.set(column, own);
    unused.delete(result);
  }
  if (stage.outputs.some((link) => propagates(link)))
    for (const { name, expr } of unused) {
      compute[name] = expr;
      columns.push({ name, nullable: keepsNulls });
    }
  const groups = { link: flow.add(stage, { type: 'aggregate', from: rows.link, by, compute }), columns };
  const output = properties.get('method') === 'sort' ? inKeyOrder(flow, stage, groups, by, true) : groups;
  deliverAll(flow, stage, output, (column) => made.get(column) && fromColumn(made.get(column)!));
};
