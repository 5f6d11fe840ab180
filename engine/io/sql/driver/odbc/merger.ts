// Applies keyed rows in batches: they are staged on the server, and merged from there.
import {
  attempt,
  equalTo,
  isRefusal,
  type Load,
  namesIn,
  type SqlColumn,
  SqlError,
  type SqlValue,
  type Table,
} from '../database.ts';
import type { Lines } from '../lines.ts';
import { binder, DELETE, insertedRowsMax, insertRows, WHOLE } from '../row-statements.ts';
import type { Merge, Session, Staging } from './product.ts';

type Row = (string | null)[];
/** Where a statement finds the rows, and the values of the placeholders there. */
type Source = [sql: string, bound: SqlValue[]];

const STAGED_BYTES_MAX = 2 * 1024 * 1024;
const INLINE_ROWS_MAX = 128;
/** In the stage, since Oracle takes empty text for null. */
const STAGED_WHOLE = 'W';
const OPERATION = { name: 'op', type: { kind: 'text' } } as SqlColumn;

const oneByOne = (reason: string): SqlError => new SqlError('row', reason);

/** Of rows with one key, each is in a later round than the one before it. */
function roundsOf(rows: Row[], key: number[]): Row[][] {
  const [rounds, seen] = [[] as Row[][], new Map<string, number>()];
  for (const row of rows) {
    const name = key.map((index) => row[index + 1]?.trimEnd()).join('\0');
    const round = seen.get(name) ?? 0;
    seen.set(name, round + 1);
    if (row[0] === WHOLE) row[0] = STAGED_WHOLE;
    (rounds[round] ??= []).push(row);
  }
  return rounds;
}

export function mergeStatement(
  { dialect }: Session,
  { table, source, join, set, values, isPut }: Merge,
): string {
  const update = set.length > 0 ? `WHEN MATCHED THEN UPDATE SET ${set.map((pair) => pair.join(' = '))}` : '';
  return `MERGE INTO ${table.name} t USING (SELECT * FROM ${source} s WHERE ${isPut}) s ON (${join}) ${update}
    WHEN NOT MATCHED THEN INSERT (${namesIn(dialect, table.columns)}) ${dialect.overriding ?? ''} VALUES (${values})`;
}

export class Merger {
  readonly #session: Session;
  readonly #staging: Staging;
  readonly #load: Load;
  /** The columns of a staged row. */
  readonly #columns: SqlColumn[];
  #stage?: Table;
  #isPossible = true;

  constructor(session: Session, staging: Staging, load: Load) {
    this.#session = session;
    this.#staging = staging;
    this.#load = load;
    const values = load.columns.map((column, index) => ({ ...column, name: `c${index}` }));
    this.#columns = [OPERATION, ...values].map((column) => ({
      ...column,
      name: session.dialect.folded(column.name),
      ...(staging.value && { input: undefined }),
    }));
  }

  async prepare(name: string): Promise<void> {
    const { create } = this.#staging;
    if (create)
      await this.#try(async () => {
        this.#stage = { name: await create(this.#session, name, this.#load), columns: this.#columns };
      });
  }

  /** Applies all of the lines, or none and throws a refusal. It throws one too where the table or the user cannot merge. */
  async merge(lines: Lines): Promise<void> {
    if (this.#isPossible) await this.#try(() => this.#applyAll(lines), true);
    if (!this.#isPossible) throw oneByOne('the rows cannot be merged');
  }

  async #try(work: () => Promise<void>, hasRows = false): Promise<void> {
    const failure = await attempt(this.#session, work);
    if (hasRows && isRefusal(failure)) throw failure;
    if (failure) this.#load.onRowByRow?.(failure.message);
    this.#isPossible = !failure;
  }

  async #applyAll(lines: Lines): Promise<void> {
    const statementRows = insertedRowsMax(
      this.#session,
      { ...this.#load, columns: this.#columns },
      lines,
      this.#stage ? undefined : INLINE_ROWS_MAX,
    );
    const batchRows = this.#stage
      ? Math.ceil((STAGED_BYTES_MAX * lines.count) / lines.bytes.length)
      : statementRows;
    for (let first = 0; first < lines.count; first += batchRows) {
      for (const rows of roundsOf(lines.slice(first, first + batchRows).rows(), this.#load.key)) {
        const source = this.#stage ? await this.#fill(this.#stage, rows, statementRows) : this.#inline(rows);
        await this.#apply(rows, source);
      }
    }
  }

  async #fill(stage: Table, rows: Row[], statementRows: number): Promise<Source> {
    const [session, { clear, analyze }] = [this.#session, this.#staging];
    await session.run(clear?.(stage.name) ?? `DELETE FROM ${stage.name}`);
    for (let first = 0; first < rows.length; first += statementRows)
      await insertRows(session, stage, rows.slice(first, first + statementRows));
    if (analyze) await session.run(analyze(stage.name));
    return [stage.name, []];
  }

  #inline(rows: Row[]): Source {
    const { values, bind } = binder(this.#session);
    const selections = rows.map(
      (row) =>
        `SELECT ${this.#columns.map((column, index) => `${bind(column, row[index])} AS ${column.name}`)} FROM ${this.#staging.oneRowTable}`,
    );
    return [`(${selections.join(' UNION ALL ')})`, values];
  }

  /** No two of the rows spell their keys alike. */
  async #apply(rows: Row[], [source, bound]: Source): Promise<void> {
    const [session, staging, table] = [this.#session, this.#staging, this.#load];
    const { columns, key } = table;
    const operations = new Set(rows.map(([operation]) => operation!));
    const hasDeletes = operations.delete(DELETE);
    const partial = [...operations].filter((operation) => operation !== STAGED_WHOLE);
    const own = (index: number): string => session.dialect.quote(columns[index].name);
    const values = columns.map((column, index) => staging.value?.(column, `s.C${index}`) ?? `s.C${index}`);
    const join = key
      .map((index) => equalTo(columns[index], `t.${own(index)}`, () => values[index]))
      .join(' AND ');
    const given = (index: number): string => {
      if (!partial.some((operation) => operation[index] === '1')) return values[index];
      const [isKept, kept] = [`s.OP LIKE '${'_'.repeat(index)}1%'`, `t.${own(index)}`];
      return (
        staging.either?.(isKept, kept, values[index]) ??
        `CASE WHEN ${isKept} THEN ${kept} ELSE ${values[index]} END`
      );
    };
    const merge: Merge = {
      ...{ table, source, values, join, isDelete: `s.OP = '${DELETE}'`, isPut: `s.OP <> '${DELETE}'` },
      set: [...columns.keys()]
        .filter((index) => !key.includes(index))
        .map((index) => [own(index), given(index)]),
    };
    const refuseAny = async (query: string, reason: string): Promise<void> => {
      const [[count] = []] = await session.link.result(`SELECT COUNT(*) FROM (${query}) found`, bound);
      if (Number(count) > 0) throw oneByOne(reason);
    };

    if (rows.length > 1)
      await refuseAny(
        `SELECT 1 AS one FROM ${source} s GROUP BY ${key.map((index) => values[index])} HAVING COUNT(*) > 1`,
        'two spellings are one key, so the order counts',
      );
    if (partial.length > 0)
      await refuseAny(
        `SELECT 1 AS one FROM ${source} s WHERE s.OP NOT IN ('${STAGED_WHOLE}', '${DELETE}')
          AND NOT EXISTS (SELECT 1 FROM ${table.name} t WHERE ${join})`,
        'a row has no cells to keep',
      );
    if (hasDeletes)
      await session.run(
        staging.remove?.(merge) ??
          `DELETE FROM ${table.name} t WHERE EXISTS (SELECT 1 FROM ${source} s WHERE ${merge.isDelete} AND ${join})`,
        bound,
      );
    if (operations.size === 0) return;
    for (const sql of staging.put?.(merge, session) ?? [mergeStatement(session, merge)])
      await session.run(sql, bound);
  }
}
