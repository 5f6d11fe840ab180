// Each kind of database, with a client of its own that owes nothing to restage.
import Libsql from 'libsql';
import mysql from 'mysql2/promise';
import pg from 'pg';
import { afterAll, beforeAll, onTestFinished } from 'vitest';
import { needing } from './needs.js';
import { Project, read, write } from './project.js';
import { findProgram, hasPackage, PASSWORD, startMariaDb, startPostgres, UNSYNCED } from './servers.js';

export const from = (table, more = {}) => ({ type: 'read', connection: 'db', table, ...more });
export const into = (table, mode, more = {}) => ({
  type: 'write',
  from: 'IN',
  connection: 'db',
  table,
  mode,
  ...more,
});
export const load = (table, mode, more, reading) => ({
  IN: read('in.csv', reading),
  OUT: into(table, mode, more),
});
export const BAD = write('OUT.reject', 'bad.csv');

const shown = (row) => row.map((value) => (value === null ? 'NULL' : String(value))).join('|');

async function postgresClient(port, database) {
  const types = { getTypeParser: () => String };
  const client = new pg.Client({ host: '127.0.0.1', port, user: 'etl', password: PASSWORD, database, types });
  await client.connect();
  await client.query("SET datestyle = 'ISO'; SET timezone = 'UTC'");
  return {
    ask: async (text) => (await client.query({ text, rowMode: 'array' })).rows,
    end: () => client.end(),
  };
}

async function mariaDbClient(port, database) {
  const client = await mysql.createConnection({
    host: '127.0.0.1',
    port,
    user: 'etl',
    password: PASSWORD,
    database,
  });
  await client.query("SET sql_mode = 'ANSI_QUOTES,STRICT_ALL_TABLES,PIPES_AS_CONCAT', time_zone = '+00:00'");
  const ask = async (sql) => (await client.query({ sql, rowsAsArray: true, typeCast: false }))[0];
  return { ask, end: () => client.end() };
}

function sqliteClient(path) {
  const file = new Libsql(path);
  const ask = (sql) => (/^select/i.test(sql) ? file.prepare(sql).raw().safeIntegers().all() : file.exec(sql));
  return { ask, end: () => file.close() };
}

const postgres = { program: 'initdb', start: startPostgres, client: postgresClient, admin: 'postgres' };
const mariaDb = {
  program: 'mariadbd',
  start: startMariaDb,
  client: mariaDbClient,
  charset: 'CHARACTER SET utf8mb4',
};
const urlOf = (scheme) => (port, name) => `${scheme}://etl:\${TEST_DB_PASSWORD}@127.0.0.1:${port}/${name}`;
const throughOdbc = (driver) => ({
  driver: 'odbc',
  url: (port, name) =>
    `odbc:Driver=${driver};Server=127.0.0.1;Port=${port};Database=${name};UID=etl;PWD=\${TEST_DB_PASSWORD}`,
});

export const KINDS = {
  SQLite: { url: (_, name) => `sqlite:${name}.db` },
  PostgreSQL: { ...postgres, url: urlOf('postgresql') },
  MariaDB: { ...mariaDb, url: urlOf('mysql') },
  'MariaDB without LOAD DATA': {
    ...mariaDb,
    url: urlOf('mariadb'),
    start: () => startMariaDb([...UNSYNCED, '--local-infile=0']),
  },
  'PostgreSQL through ODBC': { ...postgres, ...throughOdbc('PostgreSQL Unicode') },
  'MariaDB through ODBC': { ...mariaDb, ...throughOdbc('MariaDB Unicode') },
};

let databases = 0;

/** Defines tests for a kind. `fresh` gives a project whose connection `db` is a new database, set up by some SQL. */
export function withServer(name, define) {
  const kind = KINDS[name];
  const isThere = !kind.program || (findProgram(kind.program) && (!kind.driver || hasPackage(kind.driver)));
  needing(`${name}'s server or driver`, isThere, name, () => {
    let server;
    process.env.TEST_DB_PASSWORD = PASSWORD;
    beforeAll(async () => void (server = await kind.start?.()));
    afterAll(() => server?.stop());
    define(async (...statements) => {
      const [project, database] = [new Project(), `test${process.pid}_${databases++}`];
      if (server) {
        const admin = await kind.client(server.port, kind.admin);
        await admin.ask(`CREATE DATABASE ${database} ${kind.charset ?? ''}`);
        await admin.end();
      }
      const client = await (server
        ? kind.client(server.port, database)
        : sqliteClient(project.path(`${database}.db`)));
      onTestFinished(() => client.end());
      for (const sql of statements) await client.ask(sql);
      const url = kind.url(server?.port, database);
      return Object.assign(project.write({ 'restage.yaml': { connections: { db: url } } }), {
        url,
        port: server?.port,
        sql: async (sql) => [(await client.ask(sql)) ?? []].flat().filter(Array.isArray).map(shown),
        /** Has the project reach the server through a relay. */
        via: (port) => project.write({ 'restage.yaml': { connections: { db: kind.url(port, database) } } }),
      });
    });
  });
}
