// What real ODBC drivers, and the package odbc, would cut, wrap or leave out.
import { expect, test } from 'vitest';
import { BAD, from, load, withServer } from '../../support/databases.js';
import { startRelay } from '../../support/relay.js';
import { realPackage, runOver } from '../../support/odbc.js';
import { range, text, write } from '../../support/project.js';

const OUT = write('IN', 'out.csv');
const UNREAD = write('IN.reject', 'bad.csv');
const query = (sql) => ({ type: 'read', connection: 'db', query: sql });
const connecting = (project, db) => project.write({ 'restage.yaml': { connections: { db } } });

/** Has a project reach its server through a relay, and gives a function that lists what has been sent there. */
async function overheard(project) {
  const { port, sent } = await startRelay(project.port);
  project.via(port);
  return sent;
}

function batchesOf(fresh) {
  test('changes go in a few statements, and those to one key in their order', async () => {
    const project = await fresh(
      'CREATE TABLE t (id INTEGER PRIMARY KEY, a VARCHAR(9), b INTEGER)',
      "INSERT INTO t VALUES (0, 'old', 0), (1, 'old', 0)",
    );
    const changes = [...range(3000, (id) => `${id + 2},new,1,I`), '0,=,7,U', '1,,,D'];
    const again = range(1000, (id) => [`${id + 2},,,D`, `${id + 2},again,2,I`, `${id + 2},=,3,U`]);
    project.write({ 'in.csv': text(['id,a,b,ETL_FLAG', ...changes, ...again.flat()]) });
    const sent = await overheard(project);
    await project.run(load('t', 'apply', {}, { unchanged: '=' }));
    expect(await project.sql('SELECT a, b, COUNT(*) FROM t GROUP BY a, b ORDER BY a')).toEqual([
      'again|3|1000',
      'new|1|2000',
      'old|7|1',
    ]);
    expect(sent().length).toBeLessThan(300);
  });
}

withServer('PostgreSQL through ODBC', (fresh) => {
  batchesOf(fresh);

  test.each(['', ';MaxVarcharSize=10;MaxLongVarcharSize=10;TextAsLongVarchar=0;UseDeclareFetch=1;Fetch=1'])(
    'long values arrive whole, from a table and from a query, however the driver is set: "%s"',
    async (settings) => {
      const project =
        await fresh(`CREATE TABLE t AS SELECT repeat('东😀', 3000)::varchar v, to_json(repeat('z', 3000)) j,
        repeat('9', 250)::numeric n, array_fill(7, ARRAY[900]) a, decode(repeat('ab', 1048576), 'hex') b, ROW(NULL, NULL)::text r, '\\N' e`);
      const fields = [
        '东😀'.repeat(3000),
        `"""${'z'.repeat(3000)}"""`,
        '9'.repeat(250),
        `"{${Array(900).fill(7)}}"`,
      ];
      for (const IN of [from('t'), query('SELECT * FROM t')]) {
        await connecting(project, project.url + settings).run({ IN, OUT });
        expect(project.lines('out.csv')[0] === `${fields},${'ab'.repeat(1048576)},"(,)",\\N`).toBe(true);
      }
    },
  );

  test('a read is fetched a bounded part at a time, and cannot write', async () => {
    const project = await fresh('CREATE SEQUENCE s');
    const sent = await overheard(project);
    await project.run({ IN: query("SELECT repeat('x', 9000000) AS v FROM generate_series(1, 2)"), OUT });
    expect(project.lines('out.csv').map(({ length }) => length)).toEqual([9_000_000, 9_000_000]);
    expect(
      sent()
        .join()
        .match(/FETCH \d+/g).length,
    ).toBeGreaterThan(2);
    await expect(project.run({ IN: query("SELECT nextval('s')"), OUT })).rejects.toThrow('read-only');
  });

  test('an error in the last row fails the read', async () => {
    const IN = query('SELECT 1 / (9000 - g) AS v FROM generate_series(1, 9000) g');
    await expect((await fresh()).run({ IN, OUT })).rejects.toThrow('division by zero');
  });

  test('what cannot be merged into is loaded a row at a time', async () => {
    const project = await fresh(
      "CREATE TABLE t (id INTEGER PRIMARY KEY, v TEXT); INSERT INTO t VALUES (1, 'old')",
      'CREATE RULE noted AS ON UPDATE TO t DO ALSO NOTIFY changed',
    );
    const { warnings } = await project
      .write({ 'in.csv': text(['id,v', ...range(200, (id) => `${id},{new?}`)]) })
      .run(load('t', 'upsert'));
    expect(String(warnings)).toMatch(/a row at a time.*MERGE/);
    expect(await project.sql('SELECT v, COUNT(*) FROM t GROUP BY v')).toEqual(['{new?}|200']);
  });

  test('of a database that is not known, a value that the driver cuts is a bad row', async () => {
    const project = await fresh(
      "CREATE TABLE t AS SELECT n, repeat('x', n)::varchar v FROM unnest('{5,2000}'::int[]) n",
    );
    expect(runOver(project, { real: realPackage() }, { IN: from('t'), OUT, UNREAD }).status).toBe(0);
    expect(project.lines('out.csv')).toEqual(['5,xxxxx']);
    expect(project.read('bad.csv')).toMatch(
      /,"v has 2,000 characters, of which the driver gives only [\d,]+"/,
    );
  });

  test('of a database that is not known, bytes that just fill a buffer do not end the rows', async () => {
    const project = await fresh(
      "CREATE TABLE t AS SELECT decode(repeat('ab', n), 'hex') b, n FROM unnest('{1048576,65536,1}'::int[]) n",
    );
    runOver(project, { real: realPackage() }, { IN: from('t'), OUT });
    expect(project.lines('out.csv').map(({ length }) => length)).toEqual([2_097_160, 131_078, 4]);
  });

  test('of a database that is not known, a driver that undoes too much is refused', async () => {
    const project = (await fresh('CREATE TABLE t (id INTEGER)')).write({ 'in.csv': 'id\n1\n' });
    connecting(project, `${project.url};Protocol=7.4-1`);
    const { stderr } = runOver(project, { real: realPackage() }, { ...load('t', 'replace'), BAD });
    expect(stderr).toContain('set to undo more than the statement');
  });

  test("Oracle's way of merging, in which a statement carries its rows, has the same outcome", async () => {
    const project = await fresh(
      'CREATE TABLE dual AS SELECT 1; CREATE TABLE t (k CHAR(5) PRIMARY KEY, a TEXT, b TEXT)',
      'CREATE FUNCTION decode(int, int, text, text) RETURNS text RETURN CASE $1 WHEN $2 THEN $3 ELSE $4 END',
      "INSERT INTO t VALUES ('kept', 'old', 'old'), ('gone', 'old', 'old')",
    );
    const changes = ['kept ,=,new,U', 'gone,,,D', '0,last,last,U', ...range(300, (id) => `${id},new,new,I`)];
    project.write({ 'in.csv': text(['k,a,b,ETL_FLAG', ...changes]) });
    const rewrites = [
      ['^ALTER SESSION.*', 'SELECT 1'],
      [' BYTE', ''],
      ['\\? AS', 'CAST(? AS TEXT) AS'],
    ];
    const stages = load('t', 'apply', { key: ['k'] }, { unchanged: '=' });
    const { sql } = runOver(project, { real: realPackage(), probe: 'SYS_CONTEXT', rewrites }, stages);
    expect(await project.sql('SELECT a, b, COUNT(*) FROM t GROUP BY a, b ORDER BY a')).toEqual([
      'new|new|300',
      'old|new|1',
    ]);
    expect(sql).not.toMatch(/^(UPDATE|INSERT|CREATE)/m);
  });
});

withServer('MariaDB through ODBC', (fresh) => {
  batchesOf(fresh);

  /** Has a project connect as a user who may make no temporary table. */
  async function restricted(project) {
    const [user] = await project.sql('SELECT DATABASE()');
    await project.sql(`CREATE USER ${user}`);
    await project.sql(`GRANT SELECT, INSERT, UPDATE, DELETE ON ${user}.* TO ${user}`);
    return connecting(project, project.url.replace(/UID=.*/, `UID=${user};zone=UTC`));
  }

  test.each([false, true])(
    'unsigned numbers, bits and long values arrive whole, with few rights: %s',
    async (hasFew) => {
      const project = await fresh(
        `CREATE TABLE t (a TINYINT UNSIGNED, b SMALLINT UNSIGNED, c INT UNSIGNED, d BIGINT UNSIGNED, e BIT(9), f BINARY(2),
        g FLOAT, h DECIMAL(65,2), i LONGTEXT, j LONGBLOB, k INT(5) ZEROFILL)`,
        `INSERT INTO t VALUES (255, 65535, 4000000000, 18446744073709551615, 5, 'A', 1.2345678, -1234567890123456789012.25,
        REPEAT('东😀', 200000), REPEAT('j', 1048576), 7)`,
      );
      const short =
        '255,65535,4000000000,18446744073709551615,000000101,4100,1.2345678,-1234567890123456789012.25';
      if (hasFew) await restricted(project);
      for (const IN of [from('t'), query('SELECT * FROM t')]) {
        await project.run({ IN, OUT });
        const fields = project.lines('out.csv')[0].split(',');
        expect([...fields.slice(0, 8), fields[10]].join()).toBe(`${short},7`);
        expect([fields[8] === '东😀'.repeat(200_000), fields[9] === '6a'.repeat(1_048_576)]).toEqual([
          true,
          true,
        ]);
      }
    },
  );

  test('of a database that is not known, an unsigned number that does not fit is a bad row, until a schema says its type', async () => {
    const project = await fresh('CREATE TABLE t (n INT UNSIGNED)', 'INSERT INTO t VALUES (1), (4000000000)');
    connecting(project, `${project.url};InitStmt=SET sql_mode='ANSI_QUOTES'`);
    runOver(project, { real: realPackage() }, { IN: from('t'), OUT, UNREAD });
    expect([project.lines('out.csv'), project.lines('bad.csv').length]).toEqual([['1'], 1]);
    runOver(project, { real: realPackage() }, { IN: from('t', { schema: { n: 'uint32' } }), OUT });
    expect(project.lines('out.csv')).toEqual(['1', '4000000000']);
  });

  test('a read comes in pages and in order, whatever the lengths of its rows', async () => {
    const project = await fresh();
    const sent = await overheard(project);
    const sql =
      "SELECT seq, REPEAT('x', IF(seq % 9000 = 0, 1500000, 9)) AS v FROM seq_1_to_20000 ORDER BY seq DESC";
    await project.run({ IN: query(sql), OUT });
    expect(project.lines('out.csv').map((line) => parseInt(line))).toEqual(range(20_000, (n) => 20_000 - n));
    expect(
      sent()
        .join()
        .match(/GROUP_CONCAT/g).length,
    ).toBeGreaterThan(2);
  });

  test('text with the character 0 arrives whole, or is a bad row', async () => {
    const project = await fresh('CREATE TABLE t (v VARCHAR(9))', "INSERT INTO t VALUES ('a\\0b'), ('c')");
    await project.run({ IN: from('t'), OUT });
    expect(project.lines('out.csv')).toEqual(['a\0b', 'c']);
    await (await restricted(project)).run({ IN: from('t'), OUT, UNREAD });
    expect(project.lines('out.csv')).toEqual(['c']);
    expect(project.read('bad.csv')).toContain(',"v has 3 characters, of which the driver gives only 1"');
  });

  test('long values are written whole', async () => {
    const project = await fresh('CREATE TABLE t (id INTEGER PRIMARY KEY, v LONGTEXT, b LONGBLOB)');
    project.write({ 'in.csv': `id,v,b\n1,${'东😀'.repeat(50_000)},${'00ff'.repeat(50_000)}\n` });
    for (const mode of ['append', 'upsert']) {
      await project.run(load('t', mode));
      expect(await project.sql('SELECT CHAR_LENGTH(v), LENGTH(b) FROM t')).toEqual(['100000|100000']);
    }
  });

  test('two spellings of one key are one row, and a row that does not change is not added again', async () => {
    const project = await fresh('CREATE TABLE t (k VARCHAR(9), v INTEGER)');
    project.write({ 'in.csv': text(['k,v', 'a,1', 'A,2', 'b,3']) });
    for (const _ of range(2)) await project.run(load('t', 'upsert', { key: ['k'] }));
    expect(await project.sql('SELECT k, v FROM t ORDER BY v')).toEqual(['a|2', 'b|3']);
  });
});
