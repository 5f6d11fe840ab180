import type { Database, Table } from '../driver/database.ts';
import { recordExceptions } from '../driver/exceptions.ts';
import type { Lines } from '../driver/lines.ts';
import { Loader, type Refusal } from '../driver/loader.ts';
import { isEmptyTable } from '../driver/row-statements.ts';
import { KEY_COLLIDES } from './key-collisions.ts';
import type { TableWrite } from './table-write.ts';

const rowNumbersOf = ({ first, count }: Lines): number[] =>
  Array.from({ length: count }, (_, at) => first + at);

/** Cuts lines into stretches, in their order, whose lines all pass a test or all fail it. */
function* stretchesOf(lines: Lines, test: (index: number) => boolean): Generator<[Lines, passes: boolean]> {
  for (let start = 0, end = 1; start < lines.count; start = end++) {
    const passes = test(start);
    while (end < lines.count && test(end) === passes) end++;
    yield [lines.slice(start, end), passes];
  }
}

/** Loads a write's rows, and notes in it those that are refused. `exceptions` is its table for them. */
export async function loadRows(
  database: Database,
  write: TableWrite,
  table: Table,
  { exceptions, lines: linesOf = write.lines }: { exceptions?: Table; lines?: TableWrite['lines'] },
): Promise<void> {
  const { io, refusalsMax } = write;
  const isKeyed = write.effect === 'merge';
  const onRowByRow = (reason: string): void =>
    io.warn(`${write.place} is loaded a row at a time, which is slow, since batches fail: ${reason}`);
  const load = isKeyed ? { ...table, key: write.key, onRowByRow } : { ...table, key: [] };
  const loader = new Loader(database, load, refusalsMax);
  const refused: Refusal[] = [];
  const collisions = write.keyCollisions?.();
  const clashes = collisions?.mayClash ? await collisions.clashes(write.lines(), database, load) : undefined;
  // Changes that find an empty table need not look for their keys in it.
  const isFirstLoad = collisions && write.rowCount() > 0 && (await isEmptyTable(database, table));
  const inserter = isFirstLoad ? new Loader(database, { ...table, key: [] }, refusalsMax) : undefined;

  const loadSome = async (lines: Lines, isChosen: (row: number) => boolean): Promise<void> => {
    const rows = collisions ? rowNumbersOf(lines).filter(isChosen) : [];
    const found = rows.filter((row) => clashes?.has(row)).map((row): Refusal => [row, '', KEY_COLLIDES]);
    const loaded = rows.filter((row) => !clashes?.has(row));
    const isAll = !collisions || loaded.length === lines.count;
    const chosen = isAll ? lines : lines.pick(loaded.map((row) => row - lines.first));
    const isNew = (index: number): boolean =>
      chosen.isFirstFieldEmpty(index) && collisions!.isAlone(loaded[index]);
    for (const [stretch, areNew] of inserter ? stretchesOf(chosen, isNew) : [[chosen, false] as const]) {
      const own = areNew ? inserter! : loader;
      const earlier = own.refusals.length;
      await own.load(areNew ? stretch.withoutFirstField() : stretch);
      for (const [row, ...cause] of own.refusals.slice(earlier))
        found.push([isAll ? row : loaded[row], ...cause]);
    }
    for (const refusal of found) refused.push(refusal);
    if (!exceptions || found.length === 0) return;
    const values = lines.rows();
    const kept = found.map(([row, , reason]) => [
      ...values[row - lines.first].slice(Number(isKeyed)),
      reason,
    ]);
    await recordExceptions(database, exceptions, kept);
    io.count('exceptions', found.length);
  };
  for (const isFirst of collisions?.hasFirstRows ? [true, false] : [false]) {
    for await (const lines of linesOf()) {
      if (refused.length > refusalsMax) break;
      await loadSome(lines, (row) => collisions!.goesFirst(row) === isFirst);
    }
  }
  write[exceptions ? 'excepted' : 'refusals'] = refused.sort(([a], [b]) => a - b);
}

/** Where a compare's deletes have a write of their own, puts back the rows of an earlier write that they have met. */
export async function restoreRows(
  database: Database,
  earlier: TableWrite,
  later: TableWrite,
  table: Table,
): Promise<void> {
  const rows = earlier.keyCollisions!().rowsDeletedBy(later.keyCollisions!());
  for (const [row] of [...earlier.refusals, ...earlier.excepted]) rows.delete(row);
  if (rows.size === 0) return;
  const loader = new Loader(database, { ...table, key: earlier.key }, Infinity);
  for await (const lines of earlier.lines()) {
    const own = rowNumbersOf(lines).filter((row) => rows.has(row));
    if (own.length > 0) await loader.load(lines.pick(own.map((row) => row - lines.first)));
  }
}
