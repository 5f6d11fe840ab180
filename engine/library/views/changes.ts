// Which cells of a change file's rows have changed.
import type { FileUse } from '../../contract/job.ts';
import { placeOfColumn, placeOfFlag } from '../../nights/history/file-kinds.ts';
import type { ShownRow } from '../stages/show.ts';
import type { DataPage } from './types.ts';

/** A cell has changed where it could be marked and is not. In a file with no marks, a COLUMN_OLD can still tell. */
export function changesOf(columns: FileUse['columns'], rows: ShownRow[]): DataPage['changes'] {
  const flagAt = placeOfFlag(columns);
  if (flagAt === undefined) return undefined;
  // An earlier value is never marked, so a column that can be is one of the table's own.
  const olds = columns
    .map(({ name }) => placeOfColumn(columns, `${name}_OLD`))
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
