// The nightly load, piece by piece and whole.
import type { Job } from '../engine/index.ts';
import { chainWays } from './chain.ts';
import { cleaning, toDataset, written } from './jobs.ts';
import type { Snapshot } from './snapshots.ts';
import { changes, cleaned, copyTo, readCsv, UNORDERED } from './sql.ts';
import { namesOf, type Table } from './tables.ts';
import type { Bench, Workload } from './workload.ts';

function comparing(
  { table }: Bench,
  before: string,
  after: string,
  ignore: string[] = [],
  encoding?: string,
): Job {
  return {
    stages: {
      OLD: { type: 'read', path: before, encoding },
      NEW: { type: 'read', path: after, encoding },
      COMPARE: { type: 'compare', before: 'OLD', after: 'NEW', key: table.key, ignore },
      OUT: written('COMPARE'),
    },
  };
}

function twoFiles(name: string, least: number, after: Snapshot, ignoresStamp = false): Workload {
  return {
    name,
    least,
    ways(bench) {
      const { table, file } = bench;
      const ignored = ignoresStamp ? [table.stamp] : [];
      return {
        restage: { timed: bench.job('compare', comparing(bench, file('old'), file(after), ignored)) },
        duckdb: {
          timed: bench.duckdb(
            UNORDERED,
            copyTo(changes(table, readCsv(table, file('old')), readCsv(table, file(after)), ignored)),
          ),
        },
        polars: { timed: bench.polars('compare', file('old'), file(after), ...ignored) },
      };
    },
  };
}

export const nightlyWorkloads: Workload[] = [
  twoFiles('Compare two files', 4, 'new'),
  {
    name: 'The next night',
    least: 5,
    ways(bench) {
      const { table, file } = bench;
      // Yesterday the peers kept their snapshot as Parquet. They are not asked to keep today's.
      return {
        restage: {
          setUp: [bench.job('yesterday', comparing(bench, file('old'), file('old')))],
          timed: bench.job('compare', comparing(bench, file('old'), file('new'))),
        },
        duckdb: {
          setUp: [bench.duckdb(copyTo(`FROM ${readCsv(table, file('old'))}`, 'old.parquet'))],
          timed: bench.duckdb(
            UNORDERED,
            copyTo(changes(table, "'old.parquet'", readCsv(table, file('new')))),
          ),
        },
        polars: {
          setUp: [bench.polars('keep', file('old'), 'old.parquet')],
          timed: bench.polars('compare', 'old.parquet', file('new')),
        },
      };
    },
  },
  twoFiles('Compare files in one order', 2, 'sorted'),
  twoFiles('Compare, ignoring a column that changed in every row', 2, 'stamped', true),
  {
    name: 'Compare two GBK files',
    least: 2,
    ways(bench) {
      const { table, file } = bench;
      const converting = ['--gbk', file('old-gbk'), 'old.csv', '--gbk', file('new-gbk'), 'new.csv'];
      return {
        restage: {
          timed: bench.job('compare', comparing(bench, file('old-gbk'), file('new-gbk'), [], 'GBK')),
        },
        duckdb: {
          timed: bench.duckdb(
            ...converting,
            UNORDERED,
            copyTo(changes(table, readCsv(table, 'old.csv'), readCsv(table, 'new.csv'))),
          ),
        },
        polars: { timed: bench.polars('compare', ...converting, 'old.csv', 'new.csv') },
      };
    },
  },
  {
    name: 'Compare two datasets',
    least: 2,
    ways(bench) {
      const { table, file } = bench;
      const nights = ['old', 'new'] as const;
      return {
        restage: {
          setUp: nights.map((night) => bench.job(night, toDataset(file(night), `${night}.ds`))),
          timed: bench.job('compare', comparing(bench, 'old.ds', 'new.ds')),
        },
        duckdb: {
          setUp: nights.map((night) =>
            bench.duckdb(copyTo(`FROM ${readCsv(table, file(night))}`, `${night}.parquet`)),
          ),
          timed: bench.duckdb(UNORDERED, copyTo(changes(table, "'old.parquet'", "'new.parquet'"))),
        },
        polars: {
          setUp: nights.map((night) => bench.polars('convert', file(night), `${night}.parquet`)),
          timed: bench.polars('compare', 'old.parquet', 'new.parquet'),
        },
      };
    },
  },
  twoFiles('Compare when every row changed', 2, 'stamped'),
  {
    name: 'Trim, convert and write',
    least: 3,
    isOrdered: true,
    ways({ table, file, job, duckdb, polars }) {
      return {
        restage: {
          timed: job('trim', {
            stages: {
              IN: { type: 'read', path: file('old') },
              CLEAN: cleaning(table, 'IN'),
              OUT: written('CLEAN'),
            },
          }),
        },
        duckdb: {
          timed: duckdb(
            copyTo(
              `SELECT ${namesOf(table).map((name) => cleaned(table, name))} FROM ${readCsv(table, file('old'))}`,
            ),
          ),
        },
        polars: { timed: polars('trim', file('old')) },
      };
    },
  },
  {
    name: 'The three-job chain, a normal night',
    least: 4,
    ways: (bench) => chainWays(bench, false),
    outputs: targetFiles,
  },
  {
    name: 'The three-job chain, the first night',
    least: 2,
    ways: (bench) => chainWays(bench, true),
    outputs: targetFiles,
  },
];

function targetFiles(table: Table): string[] {
  return Object.keys(table.targets).map((target) => `${target}.csv`);
}
