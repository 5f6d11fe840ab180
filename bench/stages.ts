// Every stage, from text and from datasets. DuckDB reads Parquet in place of a dataset; all write text.
import type { Stage } from '../engine/index.ts';
import { written } from './jobs.ts';
import { copyTo, UNORDERED } from './sql.ts';
import { type Source, sourcesFor } from './sources.ts';
import { byDate, type Table } from './tables.ts';
import type { Workload } from './workload.ts';

interface StageWork {
  name: string;
  /** They read OLD and NEW, and end in IT. */
  stages(table: Table): Record<string, Stage>;
  /** It reads the views OLD and NEW. */
  sql(table: Table): string;
  /** Polars' name for the work, where it is one of those that must be twice as fast from text. */
  polars?: string;
  isOrdered?: boolean;
  /** Set where DuckDB must read its input in order, though the order of the result is free. */
  keepsOrder?: boolean;
  /** Set where the rows are drawn by lot, so that the engines' need not be equal. */
  isRandom?: boolean;
}

const total = (name: string, by: (table: Table) => string, polars: string): StageWork => ({
  name,
  polars,
  stages: (table) => ({
    IT: {
      type: 'aggregate',
      from: 'OLD',
      by: [by(table)],
      compute: { TOTAL: `sum(${table.amount})`, N: 'count()' },
    },
  }),
  sql: (table) => `SELECT ${by(table)}, sum(${table.amount}) AS TOTAL, count(*) AS N FROM OLD GROUP BY ALL`,
});

const renamed = ({ key, amount }: Table): Stage => ({
  type: 'copy',
  from: 'NEW',
  select: { ...Object.fromEntries(key.map((name) => [name, name])), LATER: amount },
});
const later = ({ key, amount }: Table): string => `(SELECT ${key}, ${amount} AS LATER FROM NEW)`;

const single = (
  name: string,
  stage: (table: Table) => Stage,
  sql: StageWork['sql'],
  more: Partial<StageWork> = {},
): StageWork => ({
  name,
  stages: (table) => ({ IT: stage(table) }),
  sql,
  ...more,
});

const balances = (name: string, by: (table: Table) => string[], polars: string): StageWork =>
  single(
    name,
    (table) => ({
      type: 'window',
      from: 'NEW',
      by: by(table),
      order: byDate(table),
      compute: { N: 'row_number()', TOTAL: `sum(${table.amount})`, EARLIER: `lag(${table.amount})` },
    }),
    (table) =>
      `SELECT *, row_number() OVER w AS N, sum(${table.amount}) OVER w AS TOTAL, lag(${table.amount}) OVER w AS EARLIER FROM NEW
      WINDOW w AS (${by(table).map((column) => `PARTITION BY ${column}`)} ORDER BY ${byDate(table)} ROWS UNBOUNDED PRECEDING)`,
    { polars },
  );

const WORKS: StageWork[] = [
  total('aggregate, few groups', ({ group }) => group, 'few groups'),
  total('aggregate, many groups', ({ cluster }) => cluster, 'many groups'),
  {
    name: 'join, then aggregate',
    polars: 'join and total',
    stages: (table) => ({
      LATER: renamed(table),
      JOIN: { type: 'join', left: 'OLD', right: 'LATER', key: table.key },
      IT: {
        type: 'aggregate',
        from: 'JOIN',
        by: [table.group],
        compute: { TOTAL: `sum(LATER - ${table.amount})` },
      },
    }),
    sql: (table) =>
      `SELECT ${table.group}, sum(LATER - ${table.amount}) AS TOTAL FROM OLD JOIN ${later(table)} USING (${table.key}) GROUP BY ALL`,
  },
  {
    name: 'join, all columns',
    polars: 'join',
    stages: (table) => ({
      LATER: renamed(table),
      IT: { type: 'join', left: 'OLD', right: 'LATER', key: table.key },
    }),
    sql: (table) => `FROM OLD JOIN ${later(table)} USING (${table.key})`,
  },
  single(
    'sort',
    ({ amount, key }) => ({ type: 'sort', from: 'NEW', by: [amount, ...key] }),
    ({ amount, key }) => `FROM NEW ORDER BY ${amount}, ${key}`,
    {
      polars: 'sort',
      isOrdered: true,
    },
  ),
  single(
    'dedupe, few duplicates',
    ({ key }) => ({ type: 'dedupe', from: 'NEW', key }),
    ({ key }) => `SELECT DISTINCT ON (${key}) * FROM NEW`,
    {
      polars: 'dedupe',
    },
  ),
  single(
    'dedupe, best of many',
    ({ cluster, amount, key }) => ({ type: 'dedupe', from: 'NEW', key: [cluster], by: [amount, ...key] }),
    ({ cluster, amount, key }) =>
      `FROM NEW QUALIFY row_number() OVER (PARTITION BY ${cluster} ORDER BY ${amount}, ${key}) = 1`,
    { polars: 'best' },
  ),
  balances('window, many small groups', ({ cluster }) => [cluster], 'balances of many'),
  balances('window, few large groups', ({ group }) => [group], 'balances of few'),
  balances('window, one group', () => [], 'balances of one'),
  single(
    'window, whole and moving frames',
    (table) => ({
      type: 'window',
      from: 'NEW',
      by: [table.group],
      order: byDate(table),
      compute: {
        TOTAL: { expr: `sum(${table.amount})`, frame: 'whole' },
        RECENT: { expr: `sum(${table.amount})`, frame: 7 },
        LATER: `lead(${table.amount})`,
      },
    }),
    (table) =>
      `SELECT *, sum(${table.amount}) OVER (w ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING) AS TOTAL,
        sum(${table.amount}) OVER (w ROWS 6 PRECEDING) AS RECENT, lead(${table.amount}) OVER w AS LATER FROM NEW
      WINDOW w AS (PARTITION BY ${table.group} ORDER BY ${byDate(table)})`,
    { polars: 'frames' },
  ),
  {
    name: 'lookup, large reference',
    stages: (table) => ({
      LATER: renamed(table),
      IT: { type: 'lookup', from: 'OLD', in: 'LATER', on: table.key, missing: 'continue' },
    }),
    sql: (table) => `FROM OLD LEFT JOIN ${later(table)} USING (${table.key})`,
  },
  {
    name: 'lookup, by range',
    stages: ({ amount }) => ({
      BANDS: {
        type: 'generate',
        rows: 1000,
        columns: { BAND: '@INROWNUM', LOW: '1000 * (@INROWNUM - 1)', HIGH: '1000 * @INROWNUM' },
      },
      IT: { type: 'lookup', from: 'OLD', in: 'BANDS', range: { value: amount, from: 'LOW', below: 'HIGH' } },
    }),
    sql: ({ amount }) =>
      `SELECT OLD.*, BAND FROM OLD JOIN (SELECT BAND, 1000 * (BAND - 1) AS LOW, 1000 * BAND AS HIGH FROM range(1, 1001) t(BAND)) ON ${amount} >= LOW AND ${amount} < HIGH`,
  },
  {
    name: 'merge',
    stages: (table) => ({
      LATER: renamed(table),
      IT: { type: 'merge', master: 'OLD', updates: ['LATER'], key: table.key },
    }),
    sql: (table) => `FROM OLD LEFT JOIN ${later(table)} USING (${table.key})`,
  },
  single(
    'filter',
    ({ amount }) => ({ type: 'filter', from: 'OLD', where: `${amount} < 90000` }),
    ({ amount }) => `FROM OLD WHERE ${amount} < 90000`,
  ),
  single(
    'funnel',
    () => ({ type: 'funnel', from: ['OLD', 'NEW'] }),
    () => 'FROM OLD UNION ALL FROM NEW',
  ),
  single(
    'copy',
    () => ({ type: 'copy', from: 'OLD' }),
    () => 'FROM OLD',
    { isOrdered: true },
  ),
  single(
    'sample, 1% of rows',
    () => ({ type: 'sample', from: 'OLD', percent: 1 }),
    () => 'FROM OLD USING SAMPLE 1% (bernoulli)',
    { isRandom: true },
  ),
  single(
    'sample, 1% of blocks',
    () => ({ type: 'sample', from: 'OLD', percent: 1, blocks: true }),
    () => 'FROM OLD USING SAMPLE 1% (system)',
    { isRandom: true },
  ),
  single(
    'head',
    () => ({ type: 'head', from: 'OLD' }),
    () => 'FROM OLD LIMIT 10',
    { isOrdered: true },
  ),
  single(
    'tail',
    () => ({ type: 'tail', from: 'OLD' }),
    () => 'FROM OLD OFFSET (SELECT count(*) - 10 FROM OLD)',
    { isOrdered: true },
  ),
  single(
    'pivot to rows',
    ({ key, dates }) => ({ type: 'pivot', from: 'OLD', by: key, toRows: { DAY: dates }, label: 'WHICH' }),
    ({ key, dates }) => `SELECT ${key}, DAY, WHICH FROM (UNPIVOT OLD ON ${dates} INTO NAME WHICH VALUE DAY)`,
  ),
  single(
    'pivot to columns',
    ({ cluster, amount }) => ({
      type: 'pivot',
      from: 'OLD',
      by: [cluster],
      toColumns: { [amount]: ['A', 'B', 'C'] },
    }),
    ({
      cluster,
      amount,
    }) => `SELECT ${cluster}, ${['A', 'B', 'C'].map((name, slot) => `min(${amount}) FILTER (n % 3 = ${slot}) AS ${name}`)}
      FROM (SELECT *, row_number() OVER (PARTITION BY ${cluster} ORDER BY place) - 1 AS n FROM (SELECT *, row_number() OVER () AS place FROM OLD))
      GROUP BY ${cluster}, n // 3`,
    { keepsOrder: true },
  ),
];

function workloadOf(work: StageWork, source: Source): Workload {
  return {
    name: `${work.name}, from ${source}`,
    least: work.polars && source === 'text' ? 2 : 1,
    isOrdered: work.isOrdered,
    outputs: work.isRandom ? () => [] : undefined,
    ways(bench) {
      const { table, job, duckdb, polars } = bench;
      const { reads, views, files } = sourcesFor(bench, source);
      const stages = { ...work.stages(table), OUT: written('IT') };
      const used = Object.entries(reads).filter(([name]) => JSON.stringify(stages).includes(`"${name}"`));
      const order = work.isOrdered || work.keepsOrder ? [] : [UNORDERED];
      return {
        restage: { timed: job('stage', { stages: { ...Object.fromEntries(used), ...stages } }) },
        duckdb: { timed: duckdb(...order, ...views, copyTo(work.sql(table))) },
        polars: work.polars ? { timed: polars(work.polars, ...files) } : undefined,
      };
    },
  };
}

export const stageWorkloads = (['text', 'datasets'] as const).flatMap((source) =>
  WORKS.map((work) => workloadOf(work, source)),
);
