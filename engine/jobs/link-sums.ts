// The sum of a link's column, for a check.
import { decimal, scaleOf } from '../../config/data-type.ts';
import { jobError } from '../../config/diagnostics.ts';
import { limits } from '../../config/limits.ts';
import { requireColumn } from '../../config/schema.ts';
import { cast } from '../expression/coercion.ts';
import { planFirstRow } from '../io/first-row.ts';
import type { Io } from '../io/io.ts';
import { Grouping } from '../logical/aggregate.ts';
import { valuesOf } from '../logical/derive.ts';
import type { Link } from '../logical/link.ts';
import { NO_REJECTS } from '../logical/rejects.ts';

/** Amounts are counted in units of the last place that a decimal can have. */
const PLACES = limits.decimalDigitsMax;

export function amountOf(text: string | number): bigint {
  const [whole, fraction = ''] = String(text).split('.');
  return BigInt(whole + fraction.padEnd(PLACES, '0').slice(0, PLACES));
}

export function showAmount(amount: bigint): string {
  const digits = String(amount < 0n ? -amount : amount).padStart(PLACES + 1, '0');
  const fraction = digits.slice(-PLACES).replace(/0+$/, '');
  const whole = BigInt(digits.slice(0, -PLACES)).toLocaleString('en-US');
  return `${amount < 0n ? '-' : ''}${whole}${fraction && `.${fraction}`}`;
}

/** It gives the amount once the rows have flowed. */
export function planSum(io: Io, link: Link, name: string, column: string): () => bigint {
  if (link.blank) return () => 0n;
  const value = valuesOf(link)[requireColumn(link.schema, column, name)];
  if (value.type.kind !== 'integer' && value.type.kind !== 'decimal')
    throw jobError(`${column} is not an integer or a decimal, so its sum would not be exact`, {
      hint: 'Give it a type such as decimal[15,2], in a schema or a transform.',
    });
  const grouping = new Grouping(io, link, []);
  grouping.owner = column;
  const total = grouping.state('sum', cast(value, decimal(PLACES, scaleOf(value.type))));
  const firstRow = planFirstRow(
    io,
    grouping.plan([{ name: column, expression: total }], NO_REJECTS).rows,
    [0],
  );
  return () => amountOf(firstRow()?.cells[0] ?? 0);
}
