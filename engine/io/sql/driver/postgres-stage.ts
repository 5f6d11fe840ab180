// PostgreSQL's temporary table of rows on their way to another, whichever driver fills it.
import type { Database, SqlColumn, Stage, Table } from './database.ts';
import type { Lines } from './lines.ts';
import { text } from './postgres-types.ts';

const HIDDEN_BY_POLICY = 'row security does not let this user change the row with this key';

let stages = 0;

/** Its values are text, so that one that the type refuses is found with its row. */
export async function newStage(
  database: Database,
  table: Table,
  isSecured: boolean,
  insert: (stage: Table, lines: Lines) => Promise<void>,
): Promise<Stage> {
  const [name, refusals] = ['stage', 'refusals'].map((what) => `pg_temp.restage_${what}_${stages++}`);
  const columns = ['n', 'op', ...table.columns.map((_, index) => `c${index}`)].map(
    (own) => ({ name: own }) as SqlColumn,
  );
  await database.run(`CREATE TABLE ${name} (n bigint PRIMARY KEY, ${columns.slice(1).map((own) => `${own.name} text`)}) ON COMMIT DROP;
    CREATE TABLE ${refusals} (n bigint, culprit text, reason text) ON COMMIT DROP`);
  // A policy passes over the rows that it forbids to change, without a word.
  const checked = (change: string, test: string): string =>
    isSecured
      ? `WITH changed AS (${change} WHERE ${test} RETURNING s.n) INSERT INTO ${refusals}
          SELECT DISTINCT s.n, '', '${HIDDEN_BY_POLICY}' FROM ${name} s, ${table.name} t
          WHERE ${test} AND NOT EXISTS (SELECT FROM changed WHERE changed.n = s.n)`
      : `${change} WHERE ${test}`;
  return {
    name,
    refusals,
    value: (index) => table.columns[index].input!(`s.c${index}`),
    fill: async (lines) => {
      await database.run(`TRUNCATE ${name}, ${refusals}`);
      await insert({ name, columns }, lines);
      await database.run(`ANALYZE ${name} (n, op)`);
    },
    update: (join, set, where) =>
      checked(
        `UPDATE ${table.name} t SET ${set.map((pair) => pair.join(' = '))} FROM ${name} s`,
        `${join} AND ${where}`,
      ),
    remove: (join, where) => checked(`DELETE FROM ${table.name} t USING ${name} s`, `${join} AND ${where}`),
    sift: async (statements) => {
      const block = `#variable_conflict use_variable
        DECLARE this_row bigint; this_column text; this_detail text;
        BEGIN FOR this_row IN SELECT s.n FROM ${name} s ORDER BY 1 LOOP
          BEGIN ${statements.join(';\n')};
          EXCEPTION WHEN data_exception OR integrity_constraint_violation OR with_check_option_violation
              OR raise_exception OR program_limit_exceeded OR insufficient_privilege THEN
            IF SQLSTATE = '42501' AND SQLERRM NOT LIKE '%row-level security%' THEN RAISE; END IF;
            GET STACKED DIAGNOSTICS this_column = COLUMN_NAME, this_detail = PG_EXCEPTION_DETAIL;
            INSERT INTO ${refusals} VALUES (this_row, this_column,
              SQLERRM || CASE WHEN this_detail = '' OR this_detail LIKE 'Failing row%' THEN '' ELSE ': ' || this_detail END);
          END;
        END LOOP; END`;
      await database.run(`DO ${text(block)}`);
    },
  };
}
