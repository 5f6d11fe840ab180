// Puts rows into a table in bulk, and finds those that the database refuses. Rows that fail together are
// loaded one by one, in their order.
import {
  attempt,
  type Database,
  insertInto,
  isRefusal,
  literal,
  type Load,
  SqlError,
  type Stage,
} from './database.ts';
import type { Lines } from './lines.ts';
import { applyRow, DELETE, insertedRowsMax, insertRows, NO_ROW_TO_KEEP, WHOLE } from './row-statements.ts';

/** So few rows are tried one by one, when they have failed together. */
const FEW_ROWS = 64;
const SIFTED_ROWS_MAX = 4096;
/** Where more than one row in so many is refused, trying them together is a waste. */
const RARELY = 64;

const NOT_TO_BE_UPDATED =
  'the row with this key has another value in a column that is GENERATED ALWAYS: leave that column out';

export type Refusal = [row: number, column: string, reason: string];

export class Loader {
  readonly refusals: Refusal[] = [];
  readonly #database: Database;
  readonly #load: Load;
  readonly #refusalsMax: number;
  #stage?: Promise<Stage | undefined>;
  #merger?: { merge(lines: Lines): Promise<void> };
  #rowsAtOnce = Infinity;
  #isSifting = false;

  /** It stops once it has more than `refusalsMax`. */
  constructor(database: Database, load: Load, refusalsMax: number) {
    this.#database = database;
    this.#load = load;
    this.#refusalsMax = refusalsMax;
  }

  async load(all: Lines): Promise<void> {
    const [database, isKeyed] = [this.#database, this.#load.key.length > 0];
    const most = database.copyIn || isKeyed ? Infinity : insertedRowsMax(database, this.#load, all);
    const stage = isKeyed ? await this.#staged() : undefined;
    if (isKeyed && !stage) this.#merger ??= await database.mergerFor?.(this.#load);
    for (let done = 0; done < all.count && this.refusals.length <= this.#refusalsMax;) {
      const mustSift = this.#isSifting || (isKeyed && !stage && !this.#merger);
      const lines = all.slice(done, done + Math.min(this.#rowsAtOnce, mustSift ? SIFTED_ROWS_MAX : most));
      if (mustSift || (await this.#refusalOf(() => this.#together(lines, stage), !database.undoesInserts))) {
        if (!mustSift && lines.count > FEW_ROWS) {
          this.#rowsAtOnce = Math.ceil(lines.count / 8);
          continue;
        }
        const before = this.refusals.length;
        await this.#oneByOne(lines);
        this.#isSifting = (this.refusals.length - before) * RARELY > lines.count;
      }
      done += lines.count;
      if (lines.count === this.#rowsAtOnce) this.#rowsAtOnce *= 2;
    }
  }

  #staged(): Promise<Stage | undefined> | undefined {
    return (this.#stage ??= this.#database.stageFor?.(this.#load));
  }

  async #refusalOf(work: () => Promise<void>, needsSavepoint: boolean): Promise<SqlError | void> {
    const failure = await (needsSavepoint
      ? attempt(this.#database, work)
      : work().catch((error: unknown) => error));
    if (failure === undefined || isRefusal(failure)) return failure;
    throw failure;
  }

  async #together(lines: Lines, stage?: Stage): Promise<void> {
    const [database, load] = [this.#database, this.#load];
    if (load.key.length === 0)
      return database.copyIn ? database.copyIn(load, lines) : insertRows(database, load, lines.rows());
    if (!stage) return this.#merger!.merge(lines);
    await stage.fill(lines.numbered(''));
    const repeats = await database.query(
      `SELECT 1 FROM ${stage.name} s GROUP BY ${load.key.map(stage.value)} HAVING COUNT(*) > 1 LIMIT 1`,
    );
    if (repeats.length > 0) throw new SqlError('row', 'a key stands twice, so the order counts');
    for (const sql of this.#statements(stage, '1 = 1')) await database.run(sql);
    await this.#takeRefusals(stage);
  }

  async #oneByOne(lines: Lines): Promise<void> {
    const [database, load] = [this.#database, this.#load];
    const [stage, isKeyed] = [await this.#staged(), load.key.length > 0];
    const fill = () => stage!.fill(lines.numbered(isKeyed ? '' : '\t'));
    if (stage?.sift && !(await this.#refusalOf(fill, true))) {
      await stage.sift(this.#statements(stage, 's.n = this_row'));
      return this.#takeRefusals(stage);
    }
    for (const [index, row] of lines.rows().entries()) {
      const work = () => (isKeyed ? applyRow(database, load, row) : insertRows(database, load, [row]));
      // A database that has no placeholders is PostgreSQL, whose transactions do not outlive an error.
      const refusal = await this.#refusalOf(work, !database.dialect.hasPlaceholders);
      if (refusal) this.refusals.push([lines.first + index, refusal.column, refusal.message]);
      if (this.refusals.length > this.#refusalsMax) return;
    }
  }

  async #takeRefusals({ refusals }: Stage): Promise<void> {
    for (const [row, column, reason] of await this.#database.query(
      `SELECT n, culprit, reason FROM ${refusals} ORDER BY n`,
    ))
      this.refusals.push([Number(row), column ?? '', reason!]);
  }

  /** They apply the chosen rows of the stage. At most one of them changes the table for any one row. */
  #statements(stage: Stage, chosen: string): string[] {
    const [{ dialect }, { name, columns, key }] = [this.#database, this.#load];
    const insert = `${insertInto(dialect, this.#load)} SELECT ${columns.map((_, index) => stage.value(index))}`;
    if (key.length === 0) return [`${insert} FROM ${stage.name} s WHERE ${chosen}`];
    const own = (index: number): string => dialect.quote(columns[index].name);
    const join = key.map((index) => `t.${own(index)} = ${stage.value(index)}`).join(' AND ');
    const absent = `FROM ${stage.name} s LEFT JOIN ${name} t ON ${join} WHERE t.${own(key[0])} IS NULL AND ${chosen}`;
    const others = [...columns.keys()].filter((index) => !key.includes(index));
    const set = others
      .filter((index) => !columns[index].isFixed)
      .map((index): [string, string] => [
        own(index),
        `CASE WHEN SUBSTRING(s.op, ${index + 1}, 1) = '1' THEN t.${own(index)} ELSE ${stage.value(index)} END`,
      ]);
    const fixed = others.filter((index) => columns[index].isFixed);
    const differs = (index: number): string => `t.${own(index)} <> ${stage.value(index)}`;
    const updated = `s.op <> '${DELETE}' AND ${chosen}`;
    const refuse = (column: string, reason: string, rows: string): string =>
      `INSERT INTO ${stage.refusals} SELECT s.n, ${literal(dialect, column)}, ${literal(dialect, reason)} ${rows}`;
    const unrefused = `FROM ${stage.name} s JOIN ${name} t ON ${join} WHERE ${updated} AND s.n NOT IN (SELECT n FROM ${stage.refusals})`;
    const keepsFixed = fixed.map((index) => ` AND (${differs(index)}) IS NOT TRUE`).join('');
    return [
      ...fixed.map((index) =>
        refuse(columns[index].name, NOT_TO_BE_UPDATED, `${unrefused} AND ${differs(index)}`),
      ),
      refuse('', NO_ROW_TO_KEEP, `${absent} AND s.op NOT IN ('${WHOLE}', '${DELETE}')`),
      stage.remove(join, `s.op = '${DELETE}' AND ${chosen}`),
      ...(set.length > 0 ? [stage.update(join, set, updated + keepsFixed)] : []),
      `${insert} ${absent} AND s.op = '${WHOLE}'`,
    ];
  }
}
