// The snapshots with a typed amount, as text and as stored tables.
import { existsSync, mkdirSync, renameSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type { Stage } from '../engine/index.ts';
import { measure } from './measure.ts';
import { copyTo, readCsv } from './sql.ts';
import { namesOf, type Table } from './tables.ts';
import type { Bench } from './workload.ts';

export type Source = 'text' | 'datasets';
type Night = 'old' | 'new';

export function typedRead(table: Table, path: string): Stage {
  const schema = Object.fromEntries(
    namesOf(table).map((name) => [name, name === table.amount ? 'decimal[12,2]' : 'string']),
  );
  return { type: 'read', path, header: true, delimiter: table.delimiter, schema };
}

export const typedCsv = (table: Table, path: string): string =>
  readCsv(table, path, { [table.amount]: 'DECIMAL(12,2)' });

/** A snapshot as a dataset and as Parquet, which are made the first time. */
export function stored(
  { table, file, command, duckdb }: Bench,
  night: Night,
): { dataset: string; parquet: string } {
  const text = file(night);
  const [dataset, parquet] = [join(dirname(text), night, 'rows.ds'), join(dirname(text), `${night}.parquet`)];
  if (!existsSync(parquet)) {
    const folder = dirname(dataset);
    mkdirSync(folder, { recursive: true });
    const stages = { IN: typedRead(table, text), OUT: { type: 'write', from: 'IN', path: dataset } };
    writeFileSync(join(folder, 'store.yaml'), JSON.stringify({ stages }));
    measure(command('restage', 'run', 'store.yaml'), folder);
    measure(duckdb(copyTo(`FROM ${typedCsv(table, text)}`, 'part.parquet')), folder);
    renameSync(join(folder, 'part.parquet'), parquet);
  }
  return { dataset, parquet };
}

/** The two nights as stages OLD and NEW, as DuckDB's views of those names, and as files for Polars. */
export function sourcesFor(
  bench: Bench,
  source: Source,
): { reads: Record<string, Stage>; views: string[]; files: string[] } {
  const nights = (['old', 'new'] as const).map((night) => {
    const name = night.toUpperCase();
    if (source === 'text') {
      const file = bench.file(night);
      return { name, file, read: typedRead(bench.table, file), from: typedCsv(bench.table, file) };
    }
    const { dataset, parquet } = stored(bench, night);
    return {
      name,
      file: parquet,
      read: { type: 'read', path: dataset } satisfies Stage,
      from: `'${parquet}'`,
    };
  });
  return {
    reads: Object.fromEntries(nights.map(({ name, read }) => [name, read])),
    views: nights.map(({ name, from }) => `CREATE VIEW ${name} AS FROM ${from}`),
    files: nights.map(({ file }) => file),
  };
}
