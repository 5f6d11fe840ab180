// Stands in for the package odbc, by the script in the file odbc.json, and notes what it is asked in odbc.log.
// With `real` it passes statements on to that package. Without, it answers as the script says.
/* global require, exports */
/* eslint-disable @typescript-eslint/no-require-imports -- It is loaded by require, as the package is. */
const fs = require('node:fs');

const {
  real,
  probe,
  rewrites = [],
  columns = [],
  answers = [],
  errors = [],
  badRow,
} = JSON.parse(fs.readFileSync('odbc.json'));
const PROBES = /pg_backend_pid|SYSDUMMY1$|SYS_CONTEXT|@@TRANCOUNT|^SELECT @@sql_mode$/;

const note = (entry) => fs.appendFileSync('odbc.log', `${JSON.stringify(entry)}\n`);
const found = (list, text) => list.find(([pattern]) => new RegExp(pattern).test(text));
const resultOf = (rows) =>
  Object.assign(rows, {
    count: 0,
    columns: columns.map(([name, dataType, columnSize, decimalDigits = 0]) => ({
      ...{ name, dataType, columnSize, decimalDigits, nullable: true },
    })),
  });

function fail(state, code, message) {
  throw Object.assign(new Error('[odbc] Error'), { odbcErrors: [{ state, code, message }] });
}

/** As the package does, it leaves the bad row out of a batch, and fails where that is fetched alone. */
function cursorOver(rows, fetchSize) {
  let next = 0;
  return {
    noData: false,
    async fetch() {
      if (fetchSize === 1 && next === badRow) fail('22012', 0, 'division by zero');
      const batch = rows.slice(next, next + fetchSize).filter((_, index) => next + index !== badRow);
      this.noData = (next += fetchSize) > rows.length;
      return resultOf(batch);
    },
    close: async () => undefined,
  };
}

let isCreated = false;

async function scripted(sql, given) {
  const [, ...error] = found(errors, `${sql} ${JSON.stringify(given)}`) ?? [];
  isCreated ||= sql.startsWith('CREATE TABLE');
  if (error.length > 0) fail(...error);
  if (/no_such_table/.test(sql) || (/^SELECT \* FROM "new"/i.test(sql) && !isCreated))
    fail('42S02', 0, 'no such table');
  const [, rows = []] = found(answers, sql) ?? [];
  if (!given?.fetchSize) return resultOf(rows);
  return cursorOver(
    / OVER \(\)/.test(sql) ? rows.map((row) => [...row, rows.length]) : rows,
    given.fetchSize,
  );
}

exports.connect = async (settings) => {
  note({ ...settings, NLS_LANG: process.env.NLS_LANG, DB2CODEPAGE: process.env.DB2CODEPAGE });
  const handle = real && (await require(real).connect(settings));
  const query = async (sql, given, ...more) => {
    if (PROBES.test(sql)) return probe && sql.includes(probe) ? resultOf([]) : fail('42000', 0, 'not here');
    note({ sql, fetchSize: given?.fetchSize, values: Array.isArray(given) ? given : undefined });
    const rewritten = rewrites.reduce((all, [from, to]) => all.replace(new RegExp(from, 'gs'), to), sql);
    return handle ? handle.query(rewritten, given, ...more) : scripted(sql, given);
  };
  const createStatement = async () => {
    let sql, values;
    return {
      prepare: async (own) => (sql = own),
      bind: async (own) => (values = own),
      execute: () => query(sql, values),
      close: async () => undefined,
    };
  };
  const passed = ['beginTransaction', 'commit', 'rollback', 'close'].map((name) => [
    name,
    async () => handle?.[name](),
  ]);
  return { query, createStatement, ...Object.fromEntries(passed) };
};
