// DataX's plugins for Oracle, SQL Server and any other database.
import Libsql from 'libsql';
import { expect, test } from 'vitest';
import { convertDataX } from '../../../engine/import/datax/index.ts';
import { withServer } from '../../support/databases.js';
import { job, PRINT } from '../../support/datax.js';
import { Project } from '../../support/project.js';

const ORACLE = 'jdbc:oracle:thin:@db:1521/core';
const SQL_SERVER = 'jdbc:sqlserver://db;DatabaseName=core';
const converted = (reader, writer = PRINT, isRun = false) =>
  convertDataX('j.json', JSON.stringify(job(reader, writer)), String, isRun);
const source = (jdbcUrl, more) => ['rdbmsreader', { jdbcUrl, table: 't', column: ['a'], ...more }];
const target = (name, jdbcUrl, more) => [name, { jdbcUrl, table: 't', column: ['a'], ...more }];

test.each([
  [ORACLE, 'Driver=Oracle;DBQ=db:1521/core;zone=local'],
  [
    'jdbc:oracle:thin:etl/word@//db/core',
    'Driver=Oracle;DBQ=//db/core;UID=etl;PWD=${SOURCE_PASSWORD};zone=local',
  ],
  [
    'jdbc:oracle:thin:@${host}:1521:orcl',
    'Driver=Oracle;DBQ=(DESCRIPTION=(ADDRESS=(PROTOCOL=TCP)(HOST=${host})(PORT=1521))(CONNECT_DATA=(SID=orcl)));zone=local',
  ],
  [
    'jdbc:sqlserver://db\\one:1433;databaseName=core;encrypt=true;user=etl;password={w;d}',
    'Driver=ODBC Driver 18 for SQL Server;Server=db,1433;Database=core;Encrypt=yes;UID=etl;PWD=${SOURCE_PASSWORD}',
  ],
  [
    'jdbc:jtds:sqlserver://db/core;instance=one',
    'Driver=ODBC Driver 18 for SQL Server;Server=db\\one;Database=core;Encrypt=no',
  ],
  [
    'jdbc:db2://db:50000/CORE:currentSchema=BANK;',
    'Driver=DB2;Protocol=TCPIP;Hostname=db;Port=50000;Database=CORE;CurrentSchema=BANK',
  ],
])('%s is an ODBC connection', (url, expected) => {
  expect(converted(source(url)).content.connections).toEqual({ j_source: `odbc:${expected};padded=true` });
});

test('any other database is a data source for each URL', () => {
  const [a, b, again] = ['a', 'b', 'a'].map(
    (host) => converted(source(`jdbc:dm://${host}:5236`)).content.connections.j_source,
  );
  expect(a).toMatch(/^odbc:DSN=dm_\w{8};/);
  expect([a === again, a === b]).toEqual([true, false]);
});

test('a password cannot add to the connection string of a run', () => {
  const { content } = converted(
    source(SQL_SERVER, { username: 'etl', password: 'a};Server=x' }),
    PRINT,
    true,
  );
  expect(content.connections.j_source).toContain(';PWD={a}};Server=x};');
  expect(converted(source(ORACLE, { password: 'a#b#' }), PRINT, true).gaps[0].detail).toMatch(
    /password has a part/,
  );
});

test("each database's own spellings are kept", () => {
  const reads = (url, more) => converted(source(url, more)).content.stages.READER;
  expect(reads(SQL_SERVER, { table: '[dbo].[Order Lines]', column: ['[Key]', 'b'] })).toMatchObject({
    table: '"dbo"."Order Lines"',
    columns: ['Key', 'b'],
  });
  expect(
    reads(ORACLE, { column: ['a', 'sysdate', "''"], splitPk: 'rowid', hint: 'parallel(t,4)' }),
  ).toMatchObject({
    query: "SELECT a AS column1, sysdate AS column2, '' AS column3 FROM t",
  });
  const querySql = "select top 5 [Order] as [My No], n = a + 1, count(*), t.[order], '[x]' c from [t]";
  expect(reads(SQL_SERVER, { querySql }).query).toBe(
    `select top 5 "Order" as "My No", n = a + 1, count(*) AS column3, t."order", '[x]' c from "t"`,
  );
  expect(reads(SQL_SERVER, { column: ['n = a + 1'] }).query).toBe('SELECT a + 1 AS column1 FROM t');
  expect(reads(ORACLE, { table: 't@far' }).query).toBe('SELECT a AS column1 FROM t@far');
  const writer = target('sqlserverwriter', SQL_SERVER, { column: ['[Key]'], writeMode: 'update ([Key])' });
  expect(converted(source(ORACLE), writer).content.stages.WRITER).toMatchObject({
    mode: 'upsert',
    columns: ['Key'],
    key: ['Key'],
  });
});

test.each([
  [source('${url}'), PRINT, /jdbcUrl must be written out/],
  [source('jdbc:dm://${host}'), PRINT, /jdbcUrl has a variable/],
  [source(`${SQL_SERVER};authentication=ActiveDirectoryPassword`), PRINT, /has authentication/],
  [source(ORACLE, { session: ["alter session set time_zone='UTC'"] }), PRINT, /session/],
  [source(ORACLE), target('oraclewriter', ORACLE, { session: ['alter session'] }), /session/],
  [source(ORACLE), target('oraclewriter', ORACLE, { writeMode: 'update' }), /must name its key/],
])('%j into %j is a gap', (reader, writer, message) => {
  expect(converted(reader, writer).gaps).toMatchObject([{ detail: expect.stringMatching(message) }]);
});

test('rdbms reaches SQLite itself', () => {
  const [url, more] = ['jdbc:sqlite:a.db', { table: 'u', column: ['id', 'n'], writeMode: 'update' }];
  const project = new Project({
    'job.json': job(source(url, { column: ['a', 'b * 2'] }), target('rdbmswriter', url, more)),
  });
  const database = new Libsql(project.path('a.db'));
  database.exec(`CREATE TABLE t (a INTEGER, b INTEGER); INSERT INTO t VALUES (1, 5), (2, 6);
    CREATE TABLE u (id INTEGER PRIMARY KEY, n INTEGER); INSERT INTO u VALUES (1, 0)`);
  expect(project.restage('run', 'job.json').status).toBe(0);
  expect(database.prepare('SELECT * FROM u').raw().all().map(String)).toEqual(['1,10', '2,12']);
});

withServer('PostgreSQL through ODBC', (fresh) => {
  test("a job for Oracle runs through the project's connections of its names", async () => {
    const project = await fresh(
      'CREATE TABLE t (a INTEGER, b CHAR(3))',
      "INSERT INTO t VALUES (1, 'x'), (2, NULL)",
      'CREATE TABLE u (id INTEGER, name VARCHAR(9))',
      "INSERT INTO u VALUES (0, 'stale')",
    );
    const url = `${project.url};zone=local;padded=true`;
    const writer = target('oraclewriter', ORACLE, {
      table: 'U',
      column: ['ID', 'NAME'],
      preSql: ['truncate table @table'],
    });
    project.write({
      'restage.yaml': { connections: { job_source: url, job_target: url } },
      'job.json': job(['oraclereader', source(ORACLE, { column: ['A', 'B'], splitPk: 'A' })[1]], writer),
    });
    const result = project.restage('run', 'job.json');
    expect(result, result.stderr).toMatchObject({ status: 0 });
    expect(await project.sql('SELECT * FROM u ORDER BY id')).toEqual(['1|x  ', '2|NULL']);
  });
});
