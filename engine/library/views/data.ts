// The files that a run read and wrote, and pages of their rows.
import { statSync } from 'node:fs';
import { resolve } from 'node:path';
import { showType } from '../../../config/data-type.ts';
import { amended, asRestageError, jobError, runError, showCount } from '../../../config/diagnostics.ts';
import { limits } from '../../../config/limits.ts';
import type { Project } from '../../../config/project.ts';
import type { Schema } from '../../../config/schema.ts';
import { formatOf } from '../../io/kinds.ts';
import { kindOf, placeOfColumn, placeOfFlag, reasonColumnOf } from '../../nights/history/file-kinds.ts';
import type { History } from '../../nights/history/history.ts';
import type { RecordedFile, RunRecord } from '../../nights/history/records.ts';
import type { ShownRow } from '../stages/show.ts';
import { datasetRows, fileRows } from './rows.ts';
import type { DataFile, DataPage } from './types.ts';

/** For all but datasets, which are not read from their start. */
const OFFSET_MAX = 100_000;

const recordedFiles = ({ store }: History, { batch }: RunRecord): RecordedFile[] =>
  store.get<RecordedFile[]>(['files', batch]) ?? [];

/** Its inputs; and its outputs, once they are in place. */
export function filesOf(history: History, run: RunRecord): DataFile[] {
  return recordedFiles(history, run).map((file) => {
    const { stage, path, role, format } = file;
    return { stage, path, role, kind: kindOf(file), format };
  });
}

/** Text is read as text, so its types, and which columns can be marked, are as the run knew them. */
function columnsOf(schema: Schema, { columns, format }: RecordedFile): RecordedFile['columns'] {
  const isText = formatOf('', format).isUntyped;
  const known = new Map(isText ? columns.map((column) => [column.name, column]) : []);
  return schema.map(({ name, type, mask }) => ({
    name,
    type: known.get(name)?.type ?? showType(type),
    isMasked: Boolean(mask) && (!isText || known.get(name)?.isMasked),
  }));
}

/** A cell has changed where it could be marked and is not. In a file with no marks, a COLUMN_OLD can still tell. */
function changesOf(columns: RecordedFile['columns'], rows: ShownRow[]): DataPage['changes'] {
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

/** Some rows of one of `filesOf`, as the file is now. It rejects with a RestageError. */
export async function pageOf(
  history: History,
  run: RunRecord,
  project: Project,
  index: number,
  { offset = 0, limit = 100 }: { offset?: number; limit?: number } = {},
): Promise<DataPage> {
  const file = recordedFiles(history, run)[index] as RecordedFile | undefined;
  if (!file) throw jobError(`run ${run.batch} has no file ${index}`);
  if (!Number.isSafeInteger(offset) || offset < 0 || !Number.isSafeInteger(limit) || limit < 1)
    throw jobError('the offset is a whole number from 0, and the limit one from 1');
  const isDataset = file.format === 'dataset';
  if (!isDataset && offset > OFFSET_MAX)
    throw jobError(`this file is read from its start, so the offset may be at most ${showCount(OFFSET_MAX)}`);
  const [path, count] = [resolve(project.folder, file.path), Math.min(limit, limits.pageItemsMax)];
  try {
    const stats = statSync(path, { throwIfNoEntry: false });
    if (!stats?.isFile())
      throw runError(stats ? 'this is not a file that can be read again' : 'this file is no longer there', {
        at: { file: path },
      });
    const end = offset + count + 1;
    const { schema, rows, ...rest } = await (isDataset
      ? datasetRows(path, offset, end)
      : fileRows({ ...file, path }, offset, end));
    const [columns, shown] = [columnsOf(schema, file), rows.slice(0, count)];
    const marker = (file.settings.unchanged as string | undefined) ?? null;
    return {
      ...rest,
      columns: columns.map(({ name, type }) => ({ name, type })),
      rows: shown.map(({ cells, unchanged }) =>
        cells.map((cell, place) => cell ?? (unchanged.includes(place) ? marker : null)),
      ),
      offset,
      hasMore: rows.length > count,
      changes: kindOf(file) === 'changes' ? changesOf(columns, shown) : undefined,
      reasonColumn: reasonColumnOf(columns),
      offsetMax: isDataset ? undefined : OFFSET_MAX,
      isNewer: stats.mtimeMs > (run.endMs ?? Infinity) + 1 || undefined,
    };
  } catch (error) {
    throw amended(asRestageError(error, path), () => ({ stage: undefined }));
  }
}
