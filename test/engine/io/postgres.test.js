// What only PostgreSQL has: its ways of TLS, poolers, sequences and row security.
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { BAD, from, load, withServer } from '../../support/databases.js';
import { needing } from '../../support/needs.js';
import { Project, range, text, write } from '../../support/project.js';
import { findProgram, PASSWORD, startPgBouncer, startPostgresWithTls } from '../../support/servers.js';

const OUT = write('IN', 'out.csv');

needing('PostgreSQL and openssl', findProgram('initdb') && findProgram('openssl'), 'TLS', () => {
  let server;
  beforeAll(async () => void (server = await startPostgresWithTls()));
  afterAll(() => server?.stop());

  /** The database postgres takes both ways, template1 only TLS, and plain only plain text. */
  function connecting(host, database, settings, env) {
    const query = 'SELECT ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()';
    const db = `postgresql://etl:\${P}@${host}:${server.port}/${database}?${settings.replace('ROOT', server.certificate)}`;
    const project = new Project({
      'job.yaml': { connections: { db }, stages: { IN: { type: 'read', connection: 'db', query }, OUT } },
    });
    const { status, stderr } = project.command('restage', ['run', 'job.yaml'], {
      P: PASSWORD,
      HOME: project.folder,
      ...env,
    });
    return status === 0 ? ['plain', 'TLS'][project.lines('out.csv')] : stderr;
  }

  test.each([
    ['postgres', '', /^TLS/],
    ['plain', '', /^plain/],
    ['postgres', 'sslmode=allow', /^plain/],
    ['template1', 'sslmode=allow', /^TLS/],
    ['template1', 'sslmode=disable', /no encryption/],
    ['postgres', 'sslmode=require&application_name=x', /^TLS/],
    ['plain', 'sslmode=require', /SSL encryption/],
    ['postgres', 'sslmode=verify-full', /self.signed/],
    ['postgres', 'ssl=true', /self.signed/],
    ['postgres', 'sslmode=verify-ca&sslrootcert=ROOT', /^TLS/],
    ['postgres', 'sslmode=verify-full&sslrootcert=ROOT', /does not match/],
    ['postgres', 'sslmode=requir', /no sslmode "requir"/],
  ])('%s?%s', (database, settings, outcome) => {
    expect(connecting('127.0.0.1', database, settings)).toMatch(outcome);
  });

  test("libpq's variables count where the URL is silent", () => {
    const env = { PGSSLMODE: 'verify-full', PGSSLROOTCERT: server.certificate };
    expect(connecting('localhost', 'postgres', '', env)).toBe('TLS');
    expect(connecting('127.0.0.1', 'postgres', '', env)).toMatch('does not match');
    expect(connecting('127.0.0.1', 'postgres', 'sslmode=disable', env)).toBe('plain');
  });
});

withServer('PostgreSQL', (fresh) => {
  const BIG = [
    'CREATE TABLE big (id INTEGER, pad TEXT) WITH (fillfactor = 10)',
    "INSERT INTO big SELECT g, repeat('x', 500) FROM generate_series(1, 9000) g",
  ];
  const SPLITS = [undefined, 'id'];
  async function readsAll(project, splitBy) {
    await project.run({ IN: from('big', { columns: ['id'], splitBy }), OUT }, { nodes: 4 });
    expect(project.rows('out.csv')).toEqual(range(9000, (id) => String(id + 1)).sort());
  }

  test.each(SPLITS)('a split by %s makes do with the connections that the server gives', async (splitBy) => {
    const limit =
      "DO $$ BEGIN EXECUTE format('ALTER DATABASE %I CONNECTION LIMIT 3', current_database()); END $$";
    await readsAll(await fresh(...BIG, limit), splitBy);
  });

  needing('pgbouncer', findProgram('pgbouncer'), 'behind a pooler', () => {
    test.each(['session', 'transaction'])('a split waits for no connection of a %s pool', async (mode) => {
      const project = await fresh(...BIG);
      const pooler = await startPgBouncer(project.port, [`pool_mode = ${mode}`, 'default_pool_size = 1']);
      onTestFinished(pooler.stop);
      for (const splitBy of SPLITS) await readsAll(project.via(pooler.port), splitBy);
    });

    test('a load needs one connection, to count a rerun and to compare keys too', async () => {
      const project = await fresh(
        'CREATE TABLE t (id INTEGER); CREATE TABLE k (id CHAR(3) PRIMARY KEY, v TEXT)',
      );
      const pooler = await startPgBouncer(project.port, ['pool_mode = session', 'default_pool_size = 1']);
      onTestFinished(pooler.stop);
      const stages = load('t', 'append', { before: 'DELETE FROM t WHERE id > 0' });
      project.via(pooler.port).write({ 'job.yaml': { params: { DAY: '$bizdate' }, stages } });
      for (const id of ['1', '2']) {
        project.write({ 'in.csv': text(['id', id]) });
        expect(project.restage('run', 'job.yaml', '--bizdate', '20260301').status).toBe(0);
        expect(await project.sql('SELECT * FROM t')).toEqual([id]);
      }
      project.write({ 'in.csv': text(['id,v,ETL_FLAG', 'a,1,I', 'a ,2,I', 'A,3,I']) });
      await project.run({ ...load('k', 'apply'), BAD });
      expect(await project.sql('SELECT v FROM k')).toEqual(['3']);
    });
  });

  test.each([
    ['INTEGER GENERATED ALWAYS AS IDENTITY', 't', '8'],
    ['BIGSERIAL', 't', '8'],
    ['SERIAL', 'shown', '8'],
    ["NUMERIC(9) DEFAULT nextval('s')", 't', '8'],
    ['INTEGER GENERATED BY DEFAULT AS IDENTITY (START 100)', 't', '100'],
    ['INTEGER GENERATED BY DEFAULT AS IDENTITY (START 7)', 't', '8'],
    ['INTEGER GENERATED BY DEFAULT AS IDENTITY (INCREMENT -1)', 't', '-4'],
  ])('a sequence is moved past what was loaded, and never back: %s in %s', async (type, table, next) => {
    const project = await fresh(
      `CREATE SEQUENCE s; CREATE TABLE t ("Id" ${type}, v TEXT); CREATE VIEW shown AS SELECT "Id" AS id, v FROM t`,
    );
    const after = "INSERT INTO t (v) VALUES ('own')";
    await project.write({ 'in.csv': 'id\n7\n-3\n' }).run(load(table, 'append', { after }));
    expect(await project.sql('SELECT "Id" FROM t WHERE v = \'own\'')).toEqual([next]);
    await project.write({ 'in.csv': 'id\n2\n' }).run(load(table, 'replace', { after }));
    expect(await project.sql('SELECT abs("Id") FROM t WHERE v = \'own\'')).toEqual([
      String(Math.abs(next) + 1),
    ]);
  });

  test('a sequence that this user may not move is warned of', async () => {
    const project = await fresh('CREATE TABLE t (id SERIAL); REVOKE UPDATE ON t_id_seq FROM etl');
    project.write({ 'in.csv': 'id\n7\n', 'job.yaml': { stages: load('t', 'replace') } });
    expect(project.restage('run', 'job.yaml').stderr).toContain('the sequence t_id_seq may give numbers');
    expect(await project.sql('SELECT id FROM t')).toEqual(['7']);
  });

  test.each([
    ['a view', 'CREATE VIEW t AS SELECT * FROM base WHERE id % 100 > 0 WITH CHECK OPTION'],
    [
      'a table with row security',
      `ALTER TABLE base RENAME TO t; ALTER TABLE t ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
       CREATE POLICY own ON t USING (id % 100 > 0)`,
    ],
  ])('%s is loaded, and the rows that it forbids are bad', async (_, sql) => {
    const project = await fresh(
      'CREATE TABLE base (id INTEGER PRIMARY KEY, v TEXT, b BYTEA, f BOOLEAN)',
      sql,
    );
    for (const mode of ['append', 'upsert', 'replace']) {
      project.write({ 'in.csv': text(['id,v,b,f', ...range(1200, (id) => `${id},'${mode}\\,00ff,1`)]) });
      await project.run({ ...load('t', mode, { key: ['id'] }), BAD });
      expect(await project.sql('SELECT v, b, f, COUNT(*) FROM t GROUP BY 1, 2, 3')).toEqual([
        `'${mode}\\|\\x00ff|t|1188`,
      ]);
      expect(project.lines('bad.csv')).toHaveLength(12);
    }
  });
});

for (const kind of ['PostgreSQL', 'PostgreSQL through ODBC'])
  withServer(kind, (fresh) => {
    test.each([[[]], [['4,x,junk']]])('an upsert may carry an identity beside its key: %j', async (more) => {
      const project = await fresh(
        "CREATE TABLE t (id INTEGER GENERATED ALWAYS AS IDENTITY, code TEXT UNIQUE, v TEXT CHECK (v <> 'junk'))",
        "INSERT INTO t (code, v) VALUES ('a', 'old'), ('b', 'old')",
      );
      project.write({ 'in.csv': text(['id,code,v', '1,a,new', '5,b,new', '9,c,new', ...more]) });
      await project.run({ ...load('t', 'upsert', { key: ['code'] }), BAD });
      expect(await project.sql('SELECT * FROM t ORDER BY id')).toEqual(['1|a|new', '2|b|old', '9|c|new']);
      expect(project.lines('bad.csv')[0]).toMatch(/^5,b,.*GENERATED ALWAYS/);
      expect(project.lines('bad.csv')).toHaveLength(1 + more.length);
    });

    test('a change that a policy would pass over is a bad row', async () => {
      const project = await fresh(
        "CREATE TABLE t (id INTEGER PRIMARY KEY, v TEXT); INSERT INTO t SELECT g, 'old' FROM generate_series(1, 4) g",
        `ALTER TABLE t ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
       CREATE POLICY seen ON t FOR SELECT USING (true); CREATE POLICY own ON t USING (id > 2)`,
      );
      project.write({ 'in.csv': text(['id,v,ETL_FLAG', '1,new,U', '2,,D', '3,new,U', '4,,D']) });
      await project.run({ ...load('t', 'apply'), BAD });
      expect(await project.sql('SELECT * FROM t ORDER BY id')).toEqual(['1|old', '2|old', '3|new']);
      expect(project.rows('bad.csv')).toEqual(
        [1, 2].map((id) => expect.stringMatching(`^${id},.*row security`)),
      );
    });

    test('a deferred constraint fails the run before anything commits', async () => {
      const project = await fresh('CREATE TABLE t (id INTEGER UNIQUE DEFERRABLE INITIALLY DEFERRED)');
      const { message } = await project.write({ 'in.csv': 'id\n1\n1\n' }).failure(load('t', 'replace'));
      expect(message).toContain('duplicate key');
      expect(message).not.toContain('the commit');
    });
  });
