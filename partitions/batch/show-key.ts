import { showValue } from '../../config/diagnostics.ts';
import type { Schema } from '../../config/schema.ts';
import type { Batch } from './batch.ts';
import { cellText } from './cells.ts';

/** `ID = "7"`, for messages. */
export function showKey(batch: Batch, row: number, schema: Schema, columns: readonly number[]): string {
  const parts = columns.map((index) => {
    const text = cellText(batch.columns[index], row, schema[index].type);
    return `${schema[index].name} = ${text === null ? 'null' : showValue(text)}`;
  });
  return parts.join(', ');
}
