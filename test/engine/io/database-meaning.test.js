// A value, a key and a window mean the same in every database.
import { expect, test } from 'vitest';
import { BAD, from, into, KINDS, load, withServer } from '../../support/databases.js';
import { read, text, write } from '../../support/project.js';

const OUT = write('IN', 'out.csv');

for (const kind of Object.keys(KINDS)) {
  withServer(kind, (fresh) => {
    const isOdbc = kind.endsWith('ODBC');
    const withZone = (url, zone) => `${url}${isOdbc ? ';' : '?'}zone=${zone}`;
    const isPostgres = kind.startsWith('PostgreSQL');

    test('a CHAR key has no padding, and is found with or without it', async () => {
      const project = await fresh(
        'CREATE TABLE t (code CHAR(5) PRIMARY KEY, v VARCHAR(5))',
        "INSERT INTO t VALUES ('a    ', 'old'), ('b', 'old'), (' c ', 'x '), ('d  ', 'old')",
      );
      project.write({ 'in.csv': text(['code,v,ETL_FLAG', 'a,new,U', 'b  ,new,U', 'd,,D', 'e ,new,I']) });
      await project.run(load('t', 'apply'));
      await project.run({ IN: from('t'), OUT });
      expect(project.rows('out.csv')).toEqual([' c,x ', 'a,new', 'b,new', 'e,new']);
    });

    test('a connection may keep the padding of a CHAR, where the database has any', async () => {
      const project = await fresh('CREATE TABLE t (code CHAR(3))', "INSERT INTO t VALUES ('a  ')");
      const saying = (value) =>
        project.write({
          'restage.yaml': { connections: { db: `${project.url}${isOdbc ? ';' : '?'}padded=${value}` } },
        });
      await saying(true).run({ IN: from('t'), OUT });
      expect(project.lines('out.csv')).toEqual([kind.startsWith('MariaDB') ? 'a' : 'a  ']);
      await expect(saying('yes').run({ IN: from('t'), OUT })).rejects.toThrow('true or false');
    });

    test('a partition of a CHAR column is replaced, however it is padded', async () => {
      const project = await fresh(
        'CREATE TABLE t (v INTEGER, pt CHAR(3))',
        "INSERT INTO t VALUES (0, 'a  '), (0, 'b')",
      );
      for (const pt of ['a ', 'a', 'a '])
        await project.write({ 'in.csv': 'v\n1\n' }).run(load('t', 'replace', { tablePartition: { pt } }));
      expect(await project.sql('SELECT v FROM t ORDER BY pt')).toEqual(['1', '0']);
    });

    test.each(['append', 'upsert'])('a computed column is left to the database: %s', async (mode) => {
      const project = await fresh(
        'CREATE TABLE t (id INTEGER PRIMARY KEY, twice INTEGER GENERATED ALWAYS AS (v * 2) STORED, v INTEGER)',
      );
      const { warnings } = await project
        .write({ 'in.csv': 'a,b,c\n1,7,3\n' })
        .run(load('t', mode, { columns: '*' }));
      expect(String(warnings)).toContain('t computes twice itself');
      expect(await project.sql('SELECT * FROM t')).toEqual(['1|6|3']);
    });

    test('rows that lack the primary key are upserted by the one unique key that they have', async () => {
      const id = isPostgres ? 'SERIAL' : kind === 'SQLite' ? 'INTEGER' : 'INTEGER AUTO_INCREMENT';
      const project = await fresh(
        `CREATE TABLE t (id ${id} PRIMARY KEY, a INTEGER, b INTEGER, c INTEGER UNIQUE, v INTEGER, UNIQUE (a, b))`,
        'INSERT INTO t (a, b, v) VALUES (1, 1, 0), (1, 2, 0)',
      );
      const upsert = (lines) => project.write({ 'in.csv': text(lines) }).run(load('t', 'upsert'));
      await upsert(['a,b,v', '1,2,5']);
      expect(await project.sql('SELECT id, v FROM t ORDER BY id')).toEqual(['1|0', '2|5']);
      await expect(upsert(['a,v', '1,5'])).rejects.toThrow("lack the table's primary key (id)");
      await expect(upsert(['a,b,c', '1,2,5'])).rejects.toThrow('Name one of its unique keys');
    });

    if (kind === 'SQLite') return;

    test.each(['replace', 'upsert'])('bits stay bits, and numbers stay numbers: %s', async (mode) => {
      const wide = `1${'0'.repeat(62)}1`;
      const project = await fresh(
        'CREATE TABLE t (id INTEGER PRIMARY KEY, b BIT(4), w BIT(64), f BIT(1))',
        'CREATE TABLE n (id INTEGER PRIMARY KEY, b INTEGER, w DECIMAL(20,0), f INTEGER)',
      );
      const rows = [`1,0011,${wide},1`, '2,,,', `3,1010,${'0'.repeat(64)},0`];
      const bitsNow = async () => (await project.run({ IN: from('t'), OUT }), project.rows('out.csv'));
      project.write({ 'in.csv': text(['id,b,w,f', ...rows, '4,10,,', '5,0012,,', '6,00011,,']) });
      await project.run({ ...load('t', mode), BAD });
      expect(await bitsNow()).toEqual(rows);
      expect(project.read('bad.csv').match(/is not a string of 4 bits/g)).toHaveLength(3);
      expect(await project.sql("SELECT id FROM t WHERE b = B'0011'")).toEqual(['1']);

      const numbers = ['1,3,9223372036854775809,1', '2,,,', '3,10,0,0'];
      const schema = { id: 'int32', b: 'nullable int8', w: 'nullable uint64', f: 'nullable int8' };
      await project.run({ IN: from('t', { schema }), OUT });
      expect(project.rows('out.csv')).toEqual(numbers);
      await project.run({ IN: from('t'), OUT: into('n', mode), KEPT: write('IN', 'kept.ds') });
      await project.run({ IN: from('n'), OUT });
      expect(project.rows('out.csv')).toEqual(numbers);

      await project.sql('INSERT INTO n (id, b) VALUES (4, 16), (5, -1)');
      await project.sql('DELETE FROM t');
      await project.run({ IN: from('n'), OUT: into('t', mode), BAD });
      expect(await bitsNow()).toEqual(rows);
      expect(project.read('bad.csv').match(/does not fit 4 bits/g)).toHaveLength(2);
      await project.run({ IN: read('kept.ds'), OUT: into('t', mode) });
      expect(await bitsNow()).toEqual(rows);
    });

    const INSTANT = isPostgres ? 'TIMESTAMPTZ' : 'TIMESTAMP NULL';
    const WALL = isPostgres ? 'TIMESTAMP' : 'DATETIME';
    const params = { s: '$[yyyy-mm-dd-1] 00:00:00', e: '$[yyyy-mm-dd] 00:00:00' };

    // The rows are a second before the window, its first and its last second, and the one after it, in UTC.
    test.each([
      ['Asia/Shanghai', '2026-03-02', '2026-02-28 16:00:00', '2026-03-01 16:00:00'],
      ['America/New_York', '2026-03-09', '2026-03-08 05:00:00', '2026-03-09 04:00:00'],
      ['America/New_York', '2025-11-03', '2025-11-02 04:00:00', '2025-11-03 05:00:00'],
    ])("a window means its instants in the job's zone: %s on %s", async (zone, day, start, end) => {
      const earlier = (time, ms = 1000) =>
        new Date(Date.parse(`${time}Z`) - ms).toJSON().replace('T', ' ').slice(0, 19);
      const instants = [earlier(start), start, earlier(end), end];
      const [first, last] = [earlier(`${day} 00:00:00`, 86_400_000), `${day} 00:00:00`];
      const walls = [earlier(first), first, earlier(last), last];
      const project = await fresh(
        ...['t', 'copy'].map(
          (name) => `CREATE TABLE ${name} (id INTEGER PRIMARY KEY, v ${INSTANT}, w ${WALL})`,
        ),
        `INSERT INTO t VALUES ${instants.map((time, id) => `(${id}, '${time}', '${walls[id]}')`)}`,
      );
      const run = (stages, url = project.url) =>
        project
          .write({ 'restage.yaml': { zone, connections: { db: url } }, 'job.yaml': { params, stages } })
          .run('job.yaml', { at: `${day} 00:05:00`, nodes: 2 });
      const inside = [1, 2].map((id) => `${id},${instants[id]},${walls[id]}`);
      for (const IN of [
        from('t', { where: "v >= '${s}' and v < '${e}'", splitBy: 'v' }),
        {
          type: 'read',
          connection: 'db',
          query: 'select id, m, w from (select id, v as m, w from t) a where m >= ${s} and m < ${e}',
        },
        from('t', { where: "w >= '${s}' and w < '${e}'" }),
        {
          type: 'read',
          connection: 'db',
          query: 'select * from t a where a.v between ${s} and ${e} and (${e} <> v)',
        },
      ]) {
        await run({ IN, OUT });
        expect(project.rows('out.csv')).toEqual(inside);
      }
      const after = "DELETE FROM copy WHERE v < '${s}' OR v >= '${e}'";
      await run({ IN: from('t'), OUT: into('copy', 'upsert', { after }) });
      expect(await project.sql('SELECT id FROM copy JOIN t USING (id, v, w) ORDER BY id')).toEqual([
        '1',
        '2',
      ]);
      expect(await project.sql('SELECT COUNT(*) FROM copy')).toEqual(['2']);

      // What a DataX job's URL becomes.
      const window = from('t', { where: "v >= '${s}' and v < '${e}'", columns: ['id'] });
      await run({ IN: window, OUT }, withZone(project.url, isPostgres ? 'local' : 'server'));
      expect(project.rows('out.csv')).toEqual(['1', '2']);
      await run({ IN: window, OUT }, withZone(project.url, 'UTC'));
      expect(project.rows('out.csv')).toEqual(zone === 'Asia/Shanghai' ? ['2', '3'] : ['0', '1']);
    });

    test.each(['Asia/Shanghai', 'CST-8'])("a job that names no zone has its host's: %s", async (TZ) => {
      const project = await fresh(
        `CREATE TABLE t (v ${INSTANT})`,
        "INSERT INTO t VALUES ('2026-02-28 17:00:00')",
      );
      project.write({ 'job.yaml': { params, stages: { IN: from('t', { where: "v >= '${s}'" }), OUT } } });
      project.command('restage', ['run', 'job.yaml', '--bizdate', '20260301'], { TZ });
      expect(project.lines('out.csv')).toEqual(['2026-02-28 17:00:00']);
    });

    test('both instants of an hour that the clocks repeat arrive', async () => {
      const project = await fresh(`CREATE TABLE t (v ${INSTANT})`);
      const rows = ['2026-11-01 05:30:00', '2026-11-01 06:30:00'];
      project.write({
        'restage.yaml': { zone: 'America/New_York', connections: { db: project.url } },
        'in.csv': text(['v', ...rows]),
      });
      await project.run(load('t', 'replace'));
      await project.run({ IN: from('t'), OUT });
      expect(project.rows('out.csv')).toEqual(rows);
      expect(await project.sql(`SELECT COUNT(*) FROM t WHERE v IN ('${rows.join("', '")}')`)).toEqual(['2']);
    });

    if (isPostgres) return;

    test('without zone tables, a time beyond a change of the clocks is refused where it cannot be respelt', async () => {
      const project = await fresh(
        'CREATE TABLE t (v TIMESTAMP NULL)',
        "INSERT INTO t VALUES ('2026-03-08 04:30:00')",
      );
      project.write({ 'restage.yaml': { zone: 'America/New_York', connections: { db: project.url } } });
      const run = (where) => project.run({ IN: from('t', { where }), OUT }, { at: '2026-03-09 00:05:00' });
      await expect(run("DATE(v) >= '2026-03-08'")).rejects.toThrow("as in v >= '2026-03-08'");
      for (const time of ['2026-03-08', '2026/03/08', '2026-3-8 0:0:0']) {
        await run(`v >= '${time}'`);
        expect(project.lines('out.csv')).toEqual([]);
      }
    });

    test.each(['append', 'upsert'])('spaces that a TEXT would cut make a bad row: %s', async (mode) => {
      const project = await fresh('CREATE TABLE t (id INTEGER PRIMARY KEY, v TINYTEXT)');
      project.write({ 'in.csv': text(['id,v', `1,${'x'.padEnd(255)}`, `2,${'x'.padEnd(256)}`]) });
      await project.run({ ...load('t', mode), BAD });
      expect(await project.sql('SELECT id, LENGTH(v) FROM t')).toEqual(['1|255']);
      expect(project.read('bad.csv')).toContain('keeps 255 bytes');
    });

    test('two spellings of a CHAR key meet, even where the collation counts spaces', async () => {
      const collation = process.env.MYSQL_PORT ? '' : 'COLLATE utf8mb4_nopad_bin';
      const project = await fresh(`CREATE TABLE t (id CHAR(3) ${collation} PRIMARY KEY, v INTEGER)`);
      project.write({ 'in.csv': text(['id,v,ETL_FLAG', 'a,1,I', 'a ,2,I', 'b,3,I']) });
      await project.run({ ...load('t', 'apply'), BAD });
      expect(await project.sql('SELECT v FROM t')).toEqual(['3']);
    });

    test('marks go into a table that was made in capitals', async () => {
      const project = await fresh(
        'CREATE TABLE t (id INTEGER)',
        'CREATE TABLE RESTAGE_COMMITS (MARK VARCHAR(64) PRIMARY KEY)',
      );
      project.write({
        'in.csv': 'id\n1\n',
        'job.yaml': { params: { DAY: '$bizdate' }, stages: load('t', 'append') },
      });
      expect(project.restage('run', 'job.yaml', '--bizdate', '20260301').status).toBe(0);
      expect(await project.sql('SELECT COUNT(*) FROM RESTAGE_COMMITS')).toEqual(['1']);
    });

    test.each(['append', 'upsert'])(
      "text that a column's character set lacks is a bad row: %s",
      async (mode) => {
        const project = await fresh(
          'CREATE TABLE t (k VARCHAR(9) PRIMARY KEY, v VARCHAR(9)) CHARACTER SET latin1',
        );
        await project
          .write({ 'in.csv': text(['k,v', 'a,東', '😀,b', 'é,é']) })
          .run({ ...load('t', mode), BAD });
        expect(await project.sql('SELECT * FROM t')).toEqual(['é|é']);
        expect(project.lines('bad.csv')).toHaveLength(2);
      },
    );

    test('an upsert goes in a few statements, or row by row for a user who may make no temporary table', async () => {
      const project = await fresh('CREATE TABLE t (id INTEGER PRIMARY KEY, v INTEGER)');
      const lines = (v) => text(['id,v', ...Array.from({ length: 500 }, (_, id) => `${id},${v}`)]);
      const asked = async () =>
        Number((await project.sql("SHOW GLOBAL STATUS LIKE 'Questions'"))[0].split('|')[1]);
      const before = await asked();
      await project.write({ 'in.csv': lines(1) }).run(load('t', 'upsert'));
      expect((await asked()) - before).toBeLessThan(100);

      const [user] = await project.sql('SELECT DATABASE()');
      await project.sql(`CREATE USER ${user}`);
      await project.sql(`GRANT SELECT, INSERT, UPDATE, DELETE ON ${user}.* TO ${user}`);
      const db = project.url.replace(/etl:.*@/, `${user}@`).replace(/UID=.*/, `UID=${user}`);
      const { warnings } = await project
        .write({ 'in.csv': lines(2), 'restage.yaml': { connections: { db } } })
        .run(load('t', 'upsert'));
      expect(String(warnings)).toMatch(/a row at a time.*Access denied/);
      expect(await project.sql('SELECT SUM(v) FROM t')).toEqual(['1000']);
    });

    test.skipIf(process.env.MYSQL_PORT)("MariaDB's sequences are moved past what was loaded", async () => {
      const project = await fresh(
        'CREATE SEQUENCE s',
        'CREATE TABLE t (id INTEGER DEFAULT NEXTVAL(s), v INTEGER)',
      );
      await project.write({ 'in.csv': 'id\n7\n' }).run(load('t', 'append'));
      await project.sql('INSERT INTO t (v) VALUES (1)');
      expect(await project.sql('SELECT id FROM t ORDER BY id')).toEqual(['7', '8']);
    });
  });
}
