// Copies the rows of a table or a query into scratch files, in ranges side by side.
import { setTimeout as sleep } from 'node:timers/promises';
import type { Connection } from '../../../../config/connections.ts';
import { disk } from '../../../../partitions/disk/disk.ts';
import { closeFile } from '../../../../partitions/disk/files.ts';
import type { Shorten } from '../../excerpt.ts';
import { countOf, type Database, literal, type SqlColumn } from './database.ts';
import { openDatabase } from './open.ts';

const SAMPLE_ROWS = 10_000;
/** More than this would be a burden on a server that nobody asked for. */
const UNASKED_CONNECTIONS_MAX = 4;
/** How long a connection that is no longer needed may take to open, so that it can be closed in good order. */
const LATE_CONNECTION_MS = 500;
const WRITTEN_BYTES = 256 * 1024;

export interface Selection {
  /** A table, or a query in brackets with an alias. */
  from: string;
  isTable: boolean;
  conditions: string[];
  columns: SqlColumn[];
  splitBy?: SqlColumn;
  watermark?: SqlColumn;
}

export function filtered({ from, conditions }: Selection, ...more: string[]): string {
  const all = [...conditions, ...more].map((condition) => `(${condition})`);
  return all.length > 0 ? `${from} WHERE ${all.join(' AND ')}` : from;
}

/**
 * The bounds are the column's own quantiles, so ranges are even however its values lie. Each range excludes all
 * those before it, so no row is in two, or in none, whatever the database makes of a bound.
 */
async function rangesBy(
  database: Database,
  selection: Selection,
  column: SqlColumn,
  count: number,
): Promise<string[]> {
  const { dialect } = database;
  const key = dialect.quote(column.name);
  const share = SAMPLE_ROWS / (await countOf(database, `FROM ${filtered(selection)}`));
  const sample = filtered(
    selection,
    `${key} IS NOT NULL`,
    share < 1 ? `${dialect.random} < ${share.toFixed(15)}` : '1 = 1',
  );
  const values = await database.query(
    `SELECT ${dialect.asText(key)} AS restage_bound FROM ${sample} ORDER BY ${key}`,
  );
  const starts = Array.from(
    { length: count - 1 },
    (_, index) => values[Math.floor((values.length * (index + 1)) / count)] ?? [],
  );
  const isNumber = ['integer', 'decimal'].includes(column.type.kind) && !column.isForeign;
  const bounds = [...new Set(starts.flat() as string[])].map((bound) =>
    isNumber && /^-?[\d.]+$/.test(bound) ? bound : literal(dialect, bound),
  );
  return [...bounds, undefined].map((bound, index) => {
    const after = bounds.slice(0, index).map((earlier) => `${key} >= ${earlier}`);
    return bound
      ? [...after, `${key} < ${bound}`].join(' AND ')
      : `${after.join(' AND ') || '1 = 1'} OR ${key} IS NULL`;
  });
}

export async function spool(chunks: AsyncIterable<Uint8Array> | Uint8Array[], path: string): Promise<void> {
  const file = disk.create(path);
  let [held, bytes, position] = [[] as Uint8Array[], 0, 0];
  const flush = (): void => {
    disk.write(file, held.length === 1 ? held[0] : Buffer.concat(held), position);
    [held, bytes, position] = [[], 0, position + bytes];
  };
  try {
    for await (const chunk of chunks) {
      held.push(chunk);
      if ((bytes += chunk.length) >= WRITTEN_BYTES) flush();
    }
    flush();
  } finally {
    closeFile(file);
  }
}

/**
 * Gives the files. `open` has the first connection, which has begun reading, and takes the others. Each connection reads the next range that is
 * left, so none waits for one that the server refuses, or that a pooler holds back.
 */
export async function extract(
  connection: Connection,
  open: Database[],
  snapshot: string | undefined,
  selection: Selection,
  lanes: number,
  newPath: () => string,
  signal: AbortSignal,
  shorten: Shorten = (all) => all,
): Promise<string[]> {
  const [first] = open;
  const { from, isTable, columns, splitBy } = selection;
  let ranges: string[] = [];
  if (lanes > 1 && splitBy && first.dialect.random) ranges = await rangesBy(first, selection, splitBy, lanes);
  else if (lanes > 1 && isTable)
    ranges = (await first.stretchesOf?.(from, Math.min(lanes, UNASKED_CONNECTIONS_MAX))) ?? [];
  const sources =
    ranges.length > 1 ? ranges.map((range) => filtered(selection, range)) : [filtered(selection)];
  const paths = sources.map(newPath);
  const [ended, failures] = [new AbortController(), [] as unknown[]];
  let next = 0;
  const readRanges = async (database: Database): Promise<void> => {
    try {
      while (next < sources.length && failures.length === 0) {
        const index = next++;
        await spool(shorten(database.copyOut(columns, sources[index])), paths[index]);
      }
    } catch (error) {
      failures.push(error);
      await Promise.all(open.map((own) => own.close()));
    }
  };
  const readings = [readRanges(first)];
  const join = async (): Promise<void> => {
    const database = await openDatabase(connection, AbortSignal.any([signal, ended.signal]));
    if (ended.signal.aborted) return database.close();
    open.push(database);
    await database.beginReading(snapshot);
    if (!ended.signal.aborted) readings.push(readRanges(database));
  };
  const joining = Promise.allSettled(sources.slice(1).map(join));
  for (const reading of readings) await reading;
  await Promise.race([joining, sleep(LATE_CONNECTION_MS, undefined, { signal: ended.signal })]);
  ended.abort();
  if (failures.length > 0) throw failures[0];
  return paths;
}
