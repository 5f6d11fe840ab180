// The stages that keep something from one night to the next, or start from nothing.
import type { Job, Stage } from '../engine/index.ts';
import { written } from './jobs.ts';
import { type Source, sourcesFor } from './sources.ts';
import { changes, copyTo, UNORDERED } from './sql.ts';
import { namesOf } from './tables.ts';
import type { Workload } from './workload.ts';

const saving = (stages: Job['stages'], path: string): Job => ({
  stages: { ...stages, OUT: { type: 'write', from: 'IT', path } },
});

const applying = (source: Source): Workload => ({
  name: `apply, from ${source}`,
  least: 1,
  ways(bench) {
    const { table, job, duckdb } = bench;
    const { key } = table;
    const { reads, views } = sourcesFor(bench, source);
    const apply: Stage = { type: 'apply', before: 'OLD', changes: 'CHANGES', key };
    const query = `FROM OLD ANTI JOIN 'changes.parquet' USING (${key}) UNION ALL SELECT * EXCLUDE (ETL_FLAG) FROM 'changes.parquet' WHERE ETL_FLAG <> 'D'`;
    return {
      restage: {
        setUp: [
          job(
            'compare',
            saving({ ...reads, IT: { type: 'compare', before: 'OLD', after: 'NEW', key } }, 'changes.ds'),
          ),
        ],
        timed: job('apply', {
          stages: {
            OLD: reads.OLD,
            CHANGES: { type: 'read', path: 'changes.ds' },
            IT: apply,
            OUT: written('IT'),
          },
        }),
      },
      duckdb: {
        setUp: [duckdb(...views, copyTo(changes(table, 'OLD', 'NEW'), 'changes.parquet'))],
        timed: duckdb(UNORDERED, ...views, copyTo(query)),
      },
    };
  },
});

const versioning = (source: Source): Workload => ({
  name: `scd, from ${source}`,
  least: 1,
  ways(bench) {
    const { table, job, duckdb } = bench;
    const { key } = table;
    const { reads, views } = sourcesFor(bench, source);
    const night = (snapshot: Stage, date: string): Job['stages'] => ({
      TODAY: snapshot,
      SO_FAR: { type: 'read', path: 'dimension.ds' },
      IT: { type: 'scd', from: 'TODAY', dimension: 'SO_FAR', key, date },
    });
    const opened = (date: string): string =>
      `${namesOf(table)}, DATE '${date}' AS VALID_FROM, NULL::DATE AS VALID_TO, 1 AS IS_CURRENT`;
    const closes = 'IS_CURRENT = 1 AND ETL_FLAG IS NOT NULL';
    const query = `SELECT d.* REPLACE (if(${closes}, DATE '2026-03-02', VALID_TO) AS VALID_TO, if(${closes}, 0, IS_CURRENT) AS IS_CURRENT)
      FROM 'dimension.parquet' d LEFT JOIN changed USING (${key}) UNION ALL SELECT ${opened('2026-03-02')} FROM changed WHERE ETL_FLAG <> 'D'`;
    const changed = changes(table, "(FROM 'dimension.parquet' WHERE IS_CURRENT = 1)", 'NEW');
    return {
      restage: {
        setUp: [job('first', saving(night(reads.OLD, '20260301'), 'dimension.ds'), '--first-load')],
        timed: job('second', { stages: { ...night(reads.NEW, '20260302'), OUT: written('IT') } }),
      },
      duckdb: {
        setUp: [duckdb(...views, copyTo(`SELECT ${opened('2026-03-01')} FROM OLD`, 'dimension.parquet'))],
        timed: duckdb(UNORDERED, ...views, `CREATE TABLE changed AS ${changed}`, copyTo(query)),
      },
    };
  },
});

const generating: Workload = {
  name: 'generate',
  least: 1,
  isOrdered: true,
  ways: ({ rows, job, duckdb }) => ({
    restage: {
      timed: job('generate', {
        stages: {
          IT: { type: 'generate', rows, columns: { ID: '@INROWNUM', CODE: "'C' : Mod(@INROWNUM, 977)" } },
          OUT: written('IT'),
        },
      }),
    },
    duckdb: { timed: duckdb(copyTo(`SELECT ID, 'C' || ID % 977 AS CODE FROM range(1, ${rows + 1}) t(ID)`)) },
  }),
};

const hashing = (source: Source): Workload => ({
  name: `hashfile, from ${source}`,
  least: 1,
  ways(bench) {
    const { table, job, duckdb } = bench;
    const { reads, views } = sourcesFor(bench, source);
    const attach = "ATTACH 'rows.duckdb' AS kept";
    return {
      restage: {
        timed: job('hash', {
          stages: { NEW: reads.NEW, IT: { type: 'hashfile', from: 'NEW', path: 'rows.hf', key: table.key } },
        }),
        export: [
          job('export', {
            stages: { IN: { type: 'read', path: 'rows.hf', format: 'hashfile' }, OUT: written('IN') },
          }),
        ],
      },
      duckdb: {
        timed: duckdb(
          UNORDERED,
          ...views,
          attach,
          `CREATE TABLE kept.rows AS SELECT DISTINCT ON (${table.key}) * FROM NEW`,
        ),
        export: [duckdb(attach, copyTo('FROM kept.rows'))],
      },
    };
  },
});

export const historyWorkloads = [
  generating,
  ...(['text', 'datasets'] as const).flatMap((source) =>
    [applying, versioning, hashing].map((make) => make(source)),
  ),
];
