// DS10CD, DS20 and DS30. restage runs them as three jobs with datasets between them; the peers are free to keep
// everything in memory, and only their keys must last.
import type { Stage } from '../engine/index.ts';
import { cleaning, written } from './jobs.ts';
import { changes, cleaned, copyTo, readCsv, UNORDERED } from './sql.ts';
import { maskedColumns, namesOf } from './tables.ts';
import type { Bench, Engine, Way } from './workload.ts';

function restageNight({ table, job }: Bench, before: string, after: string, isFirst: boolean): string[] {
  const { column, codes } = table.coded;
  const keys = Object.entries(table.surrogates).map(([name, of]) => [name, { domain: name, of }]);
  const targets = Object.entries(table.targets);
  const coding = Object.entries(codes).map(
    ([source, code]) => `If ${column} = '${source}' Then '${code}' Else`,
  );
  job('ds10', {
    params: { OLD: null, NEW: null },
    stages: {
      OLD: { type: 'read', path: '#OLD#' },
      NEW: { type: 'read', path: '#NEW#' },
      COMPARE: { type: 'compare', before: 'OLD', after: 'NEW', key: table.key },
      OUT: { type: 'write', from: 'COMPARE', path: 'change.ds' },
    },
  });
  job('ds20', {
    stages: {
      IN: { type: 'read', path: 'change.ds' },
      CLEAN: cleaning(table, 'IN'),
      KEYS: { type: 'keygen', from: 'CLEAN', keys: Object.fromEntries(keys) },
      OUT: { type: 'write', from: 'KEYS', path: 'keyed.ds' },
    },
  });
  job('ds30', {
    stages: {
      IN: { type: 'read', path: 'keyed.ds' },
      SPLIT: {
        type: 'transform',
        from: 'IN',
        set: { DW_CD: `${coding.join(' ')} SetNull()` },
        outputs: Object.fromEntries(
          targets.map(([target, names]) => [target, { select: [...names, 'ETL_FLAG'] }]),
        ),
      },
      ...Object.fromEntries(
        targets.map(([target]) => [
          target,
          { ...written(`SPLIT.${target}`, `${target}.csv`), unchanged: 'BDWNOCHG' } as Stage,
        ]),
      ),
    },
  });
  const steps = {
    DS10: { job: 'ds10.yaml' },
    DS20: { job: 'ds20.yaml', after: 'DS10' },
    DS30: { job: 'ds30.yaml', after: 'DS20' },
  };
  return job(
    'chain',
    { steps },
    '-p',
    `OLD=${before}`,
    '-p',
    `NEW=${after}`,
    ...(isFirst ? ['--first-load'] : []),
  );
}

function duckdbNight({ table, duckdb }: Bench, before: string | undefined, after: string): string[] {
  const masked = maskedColumns(table);
  const sames = [...new Set(masked.values())].map(
    (name) => `${before ? `o.${name} = n.${name}` : 'false'} AS same_${name}`,
  );
  const changed = before
    ? changes(table, readCsv(table, before), readCsv(table, after), [], sames)
    : `SELECT *, 'I' AS ETL_FLAG FROM ${readCsv(table, after)}`;
  const keys = Object.entries(table.surrogates);
  const coding = `CASE ${table.coded.column} ${Object.entries(table.coded.codes)
    .map(([source, code]) => `WHEN '${source}' THEN '${code}'`)
    .join(' ')} END`;
  const shown = (name: string): string => {
    const value = name === 'DW_CD' ? coding : name;
    return before && masked.has(name)
      ? `CASE WHEN same_${masked.get(name)} THEN 'BDWNOCHG' ELSE ${value}::VARCHAR END AS ${name}`
      : `${value} AS ${name}`;
  };
  const keyed = (names: string[]): string =>
    keys.flatMap(([id, parts]) => (names.includes(id) ? `JOIN keys.${id} USING (${parts})` : [])).join(' ');
  return duckdb(
    UNORDERED,
    "ATTACH 'keys.duckdb' AS keys",
    `CREATE TABLE clean AS SELECT * REPLACE (${namesOf(table).map((name) => cleaned(table, name))}) FROM (${changed})`,
    ...keys.map(([id, parts]) =>
      before
        ? `INSERT INTO keys.${id} SELECT *, (SELECT max(${id}) FROM keys.${id}) + row_number() OVER () FROM (SELECT DISTINCT ${parts} FROM clean ANTI JOIN keys.${id} USING (${parts}))`
        : `CREATE TABLE keys.${id} AS SELECT *, row_number() OVER () AS ${id} FROM (SELECT DISTINCT ${parts} FROM clean)`,
    ),
    `CREATE TABLE keyed AS FROM clean ${keyed(keys.map(([id]) => id))}`,
    ...Object.entries(table.targets).map(([target, names]) =>
      copyTo(`SELECT ${names.map(shown)}, ETL_FLAG FROM keyed`, `${target}.csv`),
    ),
  );
}

export function chainWays(bench: Bench, isFirst: boolean): Record<Engine, Way> {
  const [before, after] = [bench.file('old'), bench.file('new')];
  const way = (first: string[], second: string[], ...between: string[][]): Way =>
    isFirst ? { timed: first } : { setUp: [first, ...between], timed: second };
  return {
    // A normal night follows one that compared, and so left its digests.
    restage: way(
      restageNight(bench, 'none.csv', before, true),
      restageNight(bench, before, after, false),
      restageNight(bench, before, before, false),
    ),
    duckdb: way(duckdbNight(bench, undefined, before), duckdbNight(bench, before, after)),
    polars: way(bench.polars('chain', before), bench.polars('chain', after, before)),
  };
}
