// Between text and datasets. The peers use Parquet.
import { written } from './jobs.ts';
import { stored, typedCsv, typedRead } from './sources.ts';
import { copyTo } from './sql.ts';
import type { Workload } from './workload.ts';

export const storageWorkloads: Workload[] = [
  {
    name: 'Text to a dataset',
    least: 3,
    isOrdered: true,
    ways: ({ table, file, job, duckdb }) => ({
      restage: {
        timed: job('store', {
          stages: { IN: typedRead(table, file('old')), OUT: { type: 'write', from: 'IN', path: 'rows.ds' } },
        }),
        export: [job('export', { stages: { IN: { type: 'read', path: 'rows.ds' }, OUT: written('IN') } })],
      },
      duckdb: {
        timed: duckdb(copyTo(`FROM ${typedCsv(table, file('old'))}`, 'rows.parquet')),
        export: [duckdb(copyTo("FROM 'rows.parquet'"))],
      },
    }),
  },
  {
    name: 'A dataset to text',
    least: 2,
    isOrdered: true,
    ways(bench) {
      const { dataset, parquet } = stored(bench, 'old');
      return {
        restage: {
          timed: bench.job('export', { stages: { IN: { type: 'read', path: dataset }, OUT: written('IN') } }),
        },
        duckdb: { timed: bench.duckdb(copyTo(`FROM '${parquet}'`)) },
      };
    },
  },
];
