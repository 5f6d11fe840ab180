// One suite for every kind of database.
import { expect, test } from 'vitest';
import { BAD, from, into, KINDS, load, withServer } from '../../support/databases.js';
import { startRelay } from '../../support/relay.js';
import { range, read, SETTINGS, text, until, write } from '../../support/project.js';
import { PASSWORD } from '../../support/servers.js';

const ITEMS =
  'CREATE TABLE items (id INTEGER PRIMARY KEY, name VARCHAR(8) NOT NULL, amount DECIMAL(7,2) CHECK (amount >= 0))';
const items = (project) => project.sql('SELECT id, name FROM items ORDER BY id');
const count = async (project, table) => Number((await project.sql(`SELECT COUNT(*) FROM ${table}`))[0]);

for (const kind of Object.keys(KINDS)) {
  withServer(kind, (fresh) => {
    test.each(Object.keys(SETTINGS))('replaces, appends and upserts by name: %s', async (name) => {
      const project = await fresh(ITEMS, "INSERT INTO items VALUES (9, 'stale', 1)");
      const run = (lines, mode, allowEmpty) =>
        project
          .write({ 'in.csv': text(['NAME,ID', ...lines]) })
          .run(load('ITEMS', mode, { key: ['id'], allowEmpty }), SETTINGS[name]);
      expect((await run(['a,1', 'b,2'], 'replace')).links.OUT).toBe(2);
      await run(['c,3'], 'append');
      await project.sql('UPDATE items SET amount = 5 WHERE id = 2');
      await run(['x,2', 'y,4', 'B,2', 'd,4'], 'upsert');
      expect(await items(project)).toEqual(['1|a', '2|B', '3|c', '4|d']);
      expect(await count(project, 'items WHERE amount = 5')).toBe(1);
      await expect(run([], 'replace')).rejects.toThrow('--allow empty');
      await run([], 'replace', true);
      expect(await items(project)).toEqual([]);
    });

    test('applies a compare, and a change file whose cells lack values', async () => {
      const project = await fresh(ITEMS, "INSERT INTO items VALUES (1, 'a', 1), (2, 'b', 2), (3, 'c', 3)");
      project.write({ 'new.csv': 'id,name,amount\n1,a,1\n2,B,2\n4,d,4\n' });
      const schema = { id: 'int32', name: 'string', amount: 'decimal[7,2]' };
      const IN = { type: 'compare', before: 'OLD', after: 'NEW', key: ['id'] };
      await project.run({
        OLD: from('items'),
        NEW: read('new.csv', { schema, header: true }),
        IN,
        OUT: into('items', 'apply', { key: ['id'] }),
      });
      expect(await items(project)).toEqual(['1|a', '2|B', '4|d']);

      project.write({
        'in.csv': text([
          'id,name,amount,ETL_FLAG',
          '1,=,7,U',
          '8,=,1,U',
          '2,x,junk,D',
          '9,,,D',
          '5,e,5,U',
          '6,f,6,X',
        ]),
      });
      await project.run({
        ...load('items', 'apply', { key: ['id'] }, { unchanged: '=' }),
        BAD: { ...BAD, unchanged: '=' },
      });
      expect(await items(project)).toEqual(['1|a', '4|d', '5|e']);
      expect(await count(project, 'items WHERE amount = 7 AND id = 1')).toBe(1);
      expect(project.rows('bad.csv')).toEqual([
        expect.stringMatching(/^6,.*not a kind of change/),
        expect.stringMatching(/^8,=,1,U,.*no row with this key/),
      ]);
    });

    test.each(['append', 'upsert'])(
      'sets aside just the rows that are refused, few or many: %s',
      async (mode) => {
        const project = await fresh(ITEMS);
        const isBad = (id) => id % 1777 === 5 || (id > 4000 && id < 5500);
        project.write({
          'in.csv': text([
            'id,name,amount',
            ...range(8000, (id) => `${id},n,${isBad(id) ? -1 : 1}`),
            '7,again,1',
            '9000,n,1.005',
          ]),
        });
        const { links } = await project.run(
          { ...load('items', mode, { key: ['id'] }), BAD },
          { nodes: 2, tuning: { splitBytes: 30_000 } },
        );
        const refused = [...range(8000).filter(isBad), ...(mode === 'append' ? [7] : []), 9000];
        expect(
          project
            .lines('bad.csv')
            .map((line) => parseInt(line))
            .sort(),
        ).toEqual(refused.sort());
        expect(project.read('bad.csv')).toMatch(/^5,n,-1,.*items refuses the row: .*(check|constraint)/im);
        expect(await count(project, 'items')).toBe(8000 - range(8000).filter(isBad).length);
        expect(links.OUT + links['OUT.reject']).toBe(8002);
        expect(await project.sql('SELECT name FROM items WHERE id = 7')).toEqual([
          mode === 'append' ? 'n' : 'again',
        ]);
      },
    );

    test('a refused row fails the run at its line, and nothing is changed or created', async () => {
      const project = await fresh(ITEMS, "INSERT INTO items VALUES (9, 'old', 1)");
      project.write({
        'in.csv': text(['id,name,amount', ...range(500, (id) => `${id},n,${id === 321 ? -1 : 1}`)]),
      });
      const { message } = await project.failure({
        NEW: into('copy', 'replace', { create: true }),
        ...load('items', 'replace'),
        FILE: write('IN', 'out.csv'),
      });
      expect(message).toMatch(/^in.csv:323: items refuses the row[^]*OUT.reject[^]*Nothing was written/);
      expect(await items(project)).toEqual(['9|old']);
      expect(project.has('out.csv')).toBe(false);
      await expect(count(project, 'copy')).rejects.toThrow(/copy/);
    });

    test('overwrites one partition, and reads some', async () => {
      const project = await fresh('CREATE TABLE log (v VARCHAR(9), pt DATE, slice INTEGER)');
      const put = (lines, pt, slice) =>
        project
          .write({ 'in.csv': text(lines) })
          .run(load('log', 'replace', { tablePartition: { pt, slice } }));
      await put(['v', 'a'], '20260301', '0010');
      await put(['v', 'b'], '20260301', '0020');
      await put(['v', 'c'], '20260302', '0010');
      await put(['v,slice', 'A,0010'], '2026-03-01', '0010');
      await expect(put(['v,slice', 'x,0020'], '20260301', '0010')).rejects.toThrow(
        /slice is "0020", but the partition/,
      );
      expect(await project.sql('SELECT v, pt, slice FROM log ORDER BY pt, slice')).toEqual([
        'A|2026-03-01|10',
        'b|2026-03-01|20',
        'c|2026-03-02|10',
      ]);
      await project.run({
        IN: from('log', { columns: ['V'], tablePartition: { pt: { to: '2026-03-01' }, slice: [20, 30] } }),
        OUT: write('IN', 'out.csv'),
      });
      expect(project.lines('out.csv')).toEqual(['b']);
    });

    test('loads tables that refer to each other in the order of the job, between its SQL', async () => {
      const project = await fresh(
        ITEMS,
        'CREATE TABLE parts (id INTEGER, FOREIGN KEY (id) REFERENCES items (id))',
        'CREATE TABLE audit (note VARCHAR(30))',
      );
      project.write({ 'in.csv': 'id,name\n1,a\n', 'parts.csv': 'id\n1\n' });
      const sql = {
        before: 'DELETE FROM audit; -- done\n',
        after: ['INSERT INTO audit SELECT #WHO# FROM parts'],
      };
      const stages = {
        PARTS: read('parts.csv'),
        ...load('items', 'replace', sql),
        CHILD: into('parts', 'replace', { from: 'PARTS' }),
      };
      project.write({ 'job.yaml': { params: { WHO: "o'); DROP TABLE parts; \\" }, stages } });
      for (const _ of range(2)) await project.run('job.yaml');
      expect(await project.sql('SELECT note FROM audit')).toEqual(["o'); DROP TABLE parts; \\"]);
      expect((await project.failure(load('items', 'append', { before: 'COMMIT' }))).message).toMatch(
        /COMMIT would end the load's transaction/,
      );
      const before = 'DELETE FROM audit; COMMIT; SELECT 1 AS begin';
      expect((await project.failure(load('items', 'append', { before }))).message).toMatch(
        /COMMIT would end/,
      );
    });

    test.skipIf(kind.endsWith('ODBC'))(
      'suspends foreign keys, and moves the violators to a table',
      async () => {
        const project = await fresh(
          'CREATE TABLE staff (id INTEGER PRIMARY KEY, boss INTEGER, CONSTRAINT to_boss FOREIGN KEY (boss) REFERENCES staff (id))',
        );
        project.write({ 'in.csv': text(['id,boss', '1,2', '2,', '3,99', '4,3', '2,1']) });
        await project.run(load('staff', 'append', { suspendConstraints: true, exceptions: 'oops' }));
        expect(await project.sql('SELECT id FROM staff ORDER BY id')).toEqual(['1', '2']);
        expect(await project.sql('SELECT id, boss, reject_reason FROM oops ORDER BY id')).toEqual(
          [/^2\|1\|.*(unique|duplicate)/i, /^3\|99\|.*foreign key/, /^4\|3\|/].map((pattern) =>
            expect.stringMatching(pattern),
          ),
        );
        project.write({ 'in.csv': 'id,boss\n7,8\n' });
        expect(
          (await project.failure(load('staff', 'append', { suspendConstraints: true }))).message,
        ).toMatch(/1 row of .*staff.* would break the foreign key/);
        await expect(project.sql('INSERT INTO staff VALUES (7, 8)')).rejects.toThrow(/foreign key/i);
      },
    );

    test('reads each row once, in even ranges, whatever the skew, the nulls and the collation', async () => {
      const project = await fresh('CREATE TABLE big (id INTEGER, k BIGINT, word VARCHAR(9))');
      const rows = range(
        3000,
        (id) =>
          `${id},${id % 50 === 0 ? '\\N' : id % 100 === 1 ? 2n ** 62n + BigInt(id) : id},${['a', 'B', 'A', "b'", '\\N', 'é', 'e '][id % 7]}`,
      );
      await project
        .write({ 'in.csv': text(['id,k,word', ...rows]) })
        .run(load('big', 'replace', {}, { nulls: '\\N' }));
      for (const splitBy of ['K', 'word']) {
        await project.run(
          { IN: from('big', { splitBy, where: 'id >= 10' }), OUT: write('IN', 'out.csv', { nulls: '\\N' }) },
          { nodes: 3 },
        );
        expect(project.rows('out.csv')).toEqual(rows.slice(10).sort());
      }
      await project.run(
        {
          IN: from('big', { splitBy: 'k', schema: { k: 'nullable date' } }),
          OUT: write('IN', 'out.csv'),
          BAD: write('IN.reject', 'bad.csv'),
        },
        { nodes: 3 },
      );
      const sizes = Object.values(
        project
          .lines('bad.csv')
          .reduce((all, line) => ({ ...all, [line.split(',')[0]]: (all[line.split(',')[0]] ?? 0) + 1 }), {}),
      );
      expect(sizes).toEqual(kind === 'SQLite' ? [2940] : [980, 980, 980]);
    });

    test('a query keeps its order and its numbers, and a parameter is only ever a value', async () => {
      const project = await fresh(
        ITEMS,
        "INSERT INTO items VALUES (1, 'a', 1.25), (2, 'o''k', 2.5), (3, '', 0)",
      );
      const rowsOf = async (query, params = {}) => {
        project.write({
          'job.yaml': {
            params,
            stages: { IN: { type: 'read', connection: 'db', query }, OUT: write('IN', 'out.csv') },
          },
        });
        await project.run('job.yaml');
        return project.lines('out.csv');
      };
      expect(await rowsOf('SELECT name FROM items ORDER BY id DESC; -- last first')).toEqual([
        '""',
        "o'k",
        'a',
      ]);
      expect(await rowsOf('SELECT SUM(amount) AS total, COUNT(*) AS n FROM items')).toEqual(['3.75,3']);
      const query =
        "SELECT id FROM it${END} WHERE name = '${NAME}' OR name = ${NAME} OR id IN (#IDS#) ORDER BY id";
      expect(await rowsOf(query, { END: 'ems', NAME: "o'k", IDS: ['-1', '3'] })).toEqual(['2', '3']);
      for (const NAME of ["' OR 1=1 --", "\\' OR 1=1 -- ", '1 OR 1=1'])
        expect(await rowsOf(query, { END: 'ems', NAME, IDS: '0' })).toEqual([]);
      await expect(rowsOf(query, { END: 'ems --', NAME: '', IDS: '0' })).rejects.toThrow(/part of a name/);
      await expect(rowsOf(query, { END: 'ems', NAME: '', IDS: '1,2' })).rejects.toThrow(/looks like several/);
      for (const where of ['#W#', 'id > 0 AND (#W#) ORDER BY id'])
        await expect(rowsOf(`SELECT id FROM items WHERE ${where}`, { W: 'id > 1' })).rejects.toThrow(
          /stands where SQL must/,
        );
      expect(await rowsOf('SELECT id FROM items WHERE name BETWEEN #A# AND #B#', { A: 'a', B: 'b' })).toEqual(
        ['1'],
      );
    });

    test('names what is missing', async () => {
      const project = (await fresh(ITEMS)).write({ 'in.csv': 'id,nmae\n1,a\n' });
      expect(await project.failure(load('items', 'append'))).toEqual({
        kind: 'job',
        message: expect.stringMatching(/no column nmae[^]*Did you mean name/),
      });
      expect((await project.failure(load('nope', 'append'))).message).toMatch(
        /db\/nope: there is no such table[^]*create: true/,
      );
      expect((await project.failure(load('items'))).message).toMatch(/must have the mode/);
      expect(project.restage('schema', '--connection', 'db', '--table', 'items').stdout).toMatch(
        /name: string.*;\n\s*amount: nullable decimal\[7,2\];/,
      );
    });

    test('two runs that replace one table at once leave one copy', async () => {
      const project = (await fresh('CREATE TABLE t (id INTEGER)')).write({
        'in.csv': text(['id', ...range(3000)]),
      });
      await Promise.all(range(3, () => project.run(load('t', 'replace'))));
      expect(await count(project, 't')).toBe(3000);
    });

    if (kind === 'SQLite') return;

    test('a stop does not wait for a slow query', async () => {
      const [project, isPostgres] = [await fresh(), kind.startsWith('PostgreSQL')];
      // It would outlast the test.
      const query = isPostgres ? 'SELECT pg_sleep(86400)::text AS v' : 'SELECT SLEEP(86400) AS v';
      const running = isPostgres
        ? "pg_stat_activity WHERE wait_event = 'PgSleep'"
        : "information_schema.processlist WHERE state = 'User sleep'";
      const stages = { IN: { type: 'read', connection: 'db', query }, OUT: write('IN', 'out.csv') };
      const { child, ended } = project
        .write({ 'job.yaml': { stages } })
        .start('restage', ['run', 'job.yaml']);
      await until(() => count(project, running)).toBe(1);
      child.kill('SIGINT');
      expect((await ended).status).toBe(130);
    });

    test('a connection that is cut in the middle of a load leaves the table as it was', async () => {
      const project = await fresh(ITEMS, "INSERT INTO items VALUES (-1, 'old', 1)");
      project.write({ 'in.csv': text(['id,name', ...range(40_000, (id) => `${id},n`)]) });
      project.via((await startRelay(project.port, { bytesMax: 100_000 })).port);
      const { message } = await project.failure({ ...load('items', 'replace'), BAD });
      expect(message).toMatch(/^db\/items: [^]*Nothing was written/);
      expect(message).not.toContain(PASSWORD);
      expect(await items(project)).toEqual(['-1|old']);
      expect(project.has('bad.csv')).toBe(false);
    });

    test.each([
      ['deliver and cut', false],
      ['deliver and cut', true],
      ['cut', false],
      ['cut', true],
    ])(
      'a commit with no answer does not load twice: %s, and the server stays away: %s',
      async (verdict, staysDown) => {
        const project = await fresh('CREATE TABLE t (id INTEGER CHECK (id > 0))');
        const stages = { ...load('t', 'append'), BAD };
        project.write({ 'in.csv': 'id\n1\n0\n2\n' });
        const rules = {
          after: /"t" \(|`t` (\(|CHAR)/,
          at: /(?<!ON )COMMIT(?!T)/,
          delivers: verdict !== 'cut',
          staysDown,
        };
        project.via((await startRelay(project.port, rules)).port);
        if (verdict === 'cut' || staysDown) {
          expect((await project.failure(stages)).message).toMatch(
            staysDown ? /may or may not have happened/ : /the commit failed/,
          );
          project.via(project.port);
        }
        await project.run(stages);
        expect(await project.sql('SELECT id FROM t ORDER BY id')).toEqual(['1', '2']);
        expect(project.lines('bad.csv')).toEqual([expect.stringMatching(/^0,/)]);
        expect(await count(project, 'restage_commits')).toBe(0);
        await project.via(project.port).run(stages);
        expect(await count(project, 't')).toBe(4);
        expect([...project.files('state/commits'), ...project.holding(PASSWORD)]).toEqual([]);
      },
    );
  });
}
