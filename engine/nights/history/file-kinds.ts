// What the columns of a file tell of its rows.
import { sameName } from '../../../config/schema.ts';
import type { FileUse } from '../../contract/job.ts';
import { BAD_RECORD_SCHEMA } from '../../io/files/bad-records.ts';
import type { ShownRow } from '../../library/stages/show.ts';
import type { RecordedFile } from './records.ts';
import type { DataFile, DataPage } from '../../library/views/types.ts';

type Columns = FileUse['columns'];

const placeOf = (columns: Columns, wanted: string): number | undefined => {
  const index = columns.findIndex(({ name }) => sameName(name, wanted));
  return index < 0 ? undefined : index;
};

const flagColumnOf = (columns: Columns): number | undefined => placeOf(columns, 'ETL_FLAG');

export function reasonColumnOf(columns: Columns): number | undefined {
  const hasRecords = BAD_RECORD_SCHEMA.every(({ name }) => placeOf(columns, name) !== undefined);
  return placeOf(columns, hasRecords ? 'reason' : 'reject_reason');
}

export function kindOf({ takesRejects, columns }: RecordedFile): DataFile['kind'] {
  if (takesRejects || reasonColumnOf(columns) !== undefined) return 'rejects';
  return flagColumnOf(columns) === undefined ? 'rows' : 'changes';
}

/** A cell has changed where it could be marked and is not. In a file with no marks, a COLUMN_OLD can still tell. */
export function changesOf(columns: Columns, rows: ShownRow[]): DataPage['changes'] {
  const flagAt = flagColumnOf(columns);
  if (flagAt === undefined) return undefined;
  // An earlier value is never marked, so a column that can be is one of the table's own.
  const olds = columns
    .map(({ name }) => placeOf(columns, `${name}_OLD`))
    .map((place) => (place !== undefined && columns[place].isMasked ? undefined : place));
  const candidates = [...columns.keys()].filter((index) => index !== flagAt && !olds.includes(index));
  return rows.map(({ cells, unchanged }) => {
    const flag = cells[flagAt] ?? '';
    if (flag !== 'U') return { flag, changed: [] };
    const earlier = (index: number) => cells[olds[index] ?? index];
    const changed = candidates.filter((index) =>
      columns[index].isMasked ? !unchanged.includes(index) : cells[index] !== earlier(index),
    );
    const isKnown = changed.length > 0 && changed.every((index) => olds[index] !== undefined);
    const before = cells.map((cell, index) => (changed.includes(index) ? earlier(index) : cell));
    return { flag, changed, before: isKnown ? before : undefined };
  });
}
