// Arguments: a table, a piece of work, and its files.
import { existsSync } from 'node:fs';
import pl, { type DataFrame, type Expr, type LazyDataFrame } from 'nodejs-polars';
import { byDate, maskedColumns, namesOf, tables } from '../tables.ts';
import { convertFirst } from './gbk.ts';

const [tableName, work, ...rest] = process.argv.slice(2);
const table = tables.find(({ name }) => name === tableName)!;
const { key, amount } = table;
const names = namesOf(table);

function scan(path: string): LazyDataFrame {
  if (path.endsWith('.parquet')) return pl.scanParquet(path);
  return pl.scanCSV(path, { sep: table.delimiter, inferSchemaLength: 0, missingUtf8IsEmptyString: true });
}

const save = (frame: LazyDataFrame, path = 'out.csv', maintainOrder = true) =>
  frame.sinkCSV(path, { maintainOrder }).collect({ streaming: true });

function hashed(path: string, ignored: string[] = []): DataFrame {
  const frame = scan(path).collectSync();
  return frame.columns.includes('hash')
    ? frame
    : frame.withColumn(
        frame
          .select(...names.filter((name) => !ignored.includes(name)))
          .hashRows()
          .alias('hash'),
      );
}

/** Row hashes and anti joins: of the formulations tried, it beat a full join. */
function changes(
  beforePath: string,
  afterPath: string,
  ignored: string[] = [],
): { rows: LazyDataFrame; earlier: LazyDataFrame } {
  const [before, after] = [hashed(beforePath, ignored), hashed(afterPath, ignored)];
  const lacking = (frame: DataFrame, other: DataFrame): LazyDataFrame =>
    frame.join(other.select('hash'), { on: 'hash', how: 'anti' }).drop('hash').lazy();
  const [earlier, later] = [lacking(before, after), lacking(after, before)];
  const flagged = (
    frame: LazyDataFrame,
    other: LazyDataFrame,
    how: 'semi' | 'anti',
    flag: string,
  ): DataFrame =>
    frame
      .join(other.select(...key), { on: key, how })
      .withColumn(pl.lit(flag).alias('ETL_FLAG'))
      .collectSync();
  const parts = [
    flagged(later, earlier, 'anti', 'I'),
    flagged(later, earlier, 'semi', 'U'),
    flagged(earlier, later, 'anti', 'D'),
  ];
  return { rows: pl.concat(parts).lazy(), earlier };
}

function cleaned(name: string): Expr {
  const text = pl.col(name).str;
  return (
    table.dates.includes(name)
      ? text.strptime(pl.Date, '%Y%m%d')
      : text.strip().str.replaceAll('  ', ' ', true)
  ).alias(name);
}

function withKeys(frame: DataFrame, id: string, parts: string[]): DataFrame {
  const known = existsSync(`${id}.parquet`) ? pl.readParquet(`${id}.parquet`) : undefined;
  const distinct = frame.select(...parts).unique();
  const fresh = known ? distinct.join(known, { on: parts, how: 'anti' }) : distinct;
  const made = fresh.withRowIndex(id, (known?.height ?? 0) + 1);
  const all = known ? pl.concat([known, made]) : made;
  all.writeParquet(`${id}.parquet`, { compression: 'lz4' });
  return frame.join(all, { on: parts, how: 'left' });
}

async function chain(afterPath: string, beforePath?: string): Promise<void> {
  const masked = maskedColumns(table);
  let rows = scan(afterPath).withColumn(pl.lit('I').alias('ETL_FLAG'));
  if (beforePath) {
    const found = changes(beforePath, afterPath);
    const sames = [...new Set(masked.values())].map((name) =>
      pl
        .col(name)
        .eq(pl.col(`${name}_old`))
        .and(pl.col('ETL_FLAG').eq(pl.lit('U')))
        .alias(`same_${name}`),
    );
    rows = found.rows.join(found.earlier, { on: key, how: 'left', suffix: '_old' }).withColumns(...sames);
  }
  const { column, codes } = table.coded;
  const clean = rows
    .withColumns(...names.map(cleaned))
    .withColumn(pl.col(column).replaceStrict(Object.keys(codes), Object.values(codes)).alias('DW_CD'));
  const keyed = Object.entries(table.surrogates).reduce(
    (frame, [id, parts]) => withKeys(frame, id, parts),
    clean.collectSync(),
  );
  const shown = (name: string): Expr =>
    beforePath && masked.has(name)
      ? pl
          .when(pl.col(`same_${masked.get(name)}`))
          .then(pl.lit('BDWNOCHG'))
          .otherwise(pl.col(name).cast(pl.Utf8))
          .alias(name)
      : pl.col(name);
  for (const [target, columns] of Object.entries(table.targets))
    await save(keyed.lazy().select(...columns.map(shown), pl.col('ETL_FLAG')), `${target}.csv`);
}

const typed = (path: string): LazyDataFrame => scan(path).withColumn(pl.col(amount).cast(pl.Decimal(12, 2)));

const totals = (path: string, by: string) =>
  save(typed(path).groupBy(by).agg(pl.col(amount).sum().alias('TOTAL'), pl.col(amount).count().alias('N')));

const joined = (old: string, next: string): LazyDataFrame =>
  typed(old).join(typed(next).select(...key, pl.col(amount).alias('LATER')), { on: key });

/** A running sum has no more digits than its column. */
const summed = pl.col(amount).cast(pl.Decimal(38, 2));

/** Sorting by the order alone beat sorting by the group first. */
function windowed(path: string, by: string | undefined, columns: Record<string, Expr>) {
  const added = Object.entries(columns).map(([name, value]) => (by ? value.over(by) : value).alias(name));
  return save(
    typed(path)
      .sort(byDate(table))
      .withColumns(...added),
    'out.csv',
    false,
  );
}

const balances = (path: string, by?: string) =>
  windowed(path, by, {
    N: pl.col(amount).cumCount(),
    TOTAL: summed.cumSum(),
    EARLIER: pl.col(amount).shift(1),
  });

const WORKS: Record<string, (...args: string[]) => unknown> = {
  compare: (before, after, ...ignored) => save(changes(before, after, ignored).rows),
  keep: (from, to) => hashed(from).writeParquet(to, { compression: 'lz4' }),
  convert: (from, to) => scan(from).sinkParquet(to, { compression: 'lz4' }).collect({ streaming: true }),
  trim: (from) => save(scan(from).select(...names.map(cleaned))),
  chain,
  'few groups': (old) => totals(old, table.group),
  'many groups': (old) => totals(old, table.cluster),
  'join and total': (old, next) =>
    save(
      joined(old, next)
        .groupBy(table.group)
        .agg(pl.col('LATER').sub(pl.col(amount)).sum().alias('TOTAL')),
      'out.csv',
      false,
    ),
  join: (old, next) => save(joined(old, next), 'out.csv', false),
  sort: (_, next) => save(typed(next).sort([amount, ...key])),
  'balances of many': (_, next) => balances(next, table.cluster),
  'balances of few': (_, next) => balances(next, table.group),
  'balances of one': (_, next) => balances(next),
  // Its rolling sums are of floats, so the exact one is a difference of running sums.
  frames: (_, next) =>
    windowed(next, table.group, {
      TOTAL: summed.sum(),
      RECENT: summed.cumSum().sub(
        summed
          .cumSum()
          .shift(7)
          .fillNull(pl.lit(0).cast(pl.Decimal(38, 2))),
      ),
      LATER: pl.col(amount).shift(-1),
    }),
  dedupe: (_, next) => save(typed(next).unique({ subset: key, keep: 'any' }), 'out.csv', false),
  best: (_, next) =>
    save(
      typed(next)
        .sort([amount, ...key])
        .unique({ subset: [table.cluster], keep: 'first' }),
    ),
};

await WORKS[work](...(await convertFirst(rest)));
