// What the columns of a file tell of its rows.
import { sameName } from '../../../config/schema.ts';
import type { FileUse } from '../../contract/job.ts';
import { BAD_RECORD_SCHEMA } from '../../io/files/bad-records.ts';
import type { RecordedFile } from './records.ts';

export type RowKind = 'rows' | 'changes' | 'rejects';

type Columns = FileUse['columns'];

export const placeOfColumn = (columns: Columns, wanted: string): number | undefined => {
  const index = columns.findIndex(({ name }) => sameName(name, wanted));
  return index < 0 ? undefined : index;
};

export const placeOfFlag = (columns: Columns): number | undefined => placeOfColumn(columns, 'ETL_FLAG');

export function reasonColumnOf(columns: Columns): number | undefined {
  const hasRecords = BAD_RECORD_SCHEMA.every(({ name }) => placeOfColumn(columns, name) !== undefined);
  return placeOfColumn(columns, hasRecords ? 'reason' : 'reject_reason');
}

export function kindOf({ takesRejects, columns }: RecordedFile): RowKind {
  if (takesRejects || reasonColumnOf(columns) !== undefined) return 'rejects';
  return placeOfFlag(columns) === undefined ? 'rows' : 'changes';
}
