// Where a cast would keep a value's spelling and lose its meaning: 10 is the bits 1010, and not the bits 10.
import { INT32, isBits, isNumeric } from '../../../../config/data-type.ts';
import { jobError } from '../../../../config/diagnostics.ts';
import type { SqlColumn } from '../../../connectors/sql/database.ts';
import type { Call } from '../../../expression/checker.ts';
import { constant, type Expression } from '../../../expression/expression.ts';

/** A value as it is to be cast to a column's type. */
export function convertedFor(call: Call, value: Expression, column: SqlColumn, inWords: boolean): Expression {
  const [from, to] = [value.type, column.type];
  if (column.open === 'any') return value;
  if ((isBits(from) && to.kind === 'raw') || (from.kind === 'raw' && isBits(to)))
    throw jobError('a bit string and bytes cannot be turned into each other');
  if (isBits(from) && isNumeric(to)) return call('.numberOfBits', value);
  if (isNumeric(from) && isBits(to)) {
    const length = column.capacity?.kind === 'bits' ? column.capacity.length : 0;
    return call('.bitsOfNumber', value, constant(String(length), INT32));
  }
  if (!inWords) return value;
  if (from.kind === 'raw' && to.kind === 'text') return call('.textOfBytes', value);
  if (from.kind === 'text' && to.kind === 'raw') return call('.bytesOfText', value);
  return from.kind === 'text' && isNumeric(to) ? call('.digitOfTruth', value) : value;
}
