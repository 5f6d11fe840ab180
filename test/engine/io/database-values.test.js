// Types, and the values that they hold, in every kind of database.
import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, expect, test } from 'vitest';
import { BAD, from, into, KINDS, load, withServer } from '../../support/databases.js';
import { read, text, write } from '../../support/project.js';

/** Where the servers look for locales. */
const LOCALES = (process.env.LOCPATH = join(tmpdir(), `restage-locales-${process.pid}`));
afterAll(() => rmSync(LOCALES, { recursive: true, force: true }));

function makeGermanLocale() {
  if (existsSync(LOCALES)) return;
  mkdirSync(LOCALES);
  execFileSync('localedef', ['-i', 'de_DE', '-f', 'UTF-8', join(LOCALES, 'de_DE.UTF-8')]);
}

const TYPES = Object.fromEntries(
  Object.entries({
    ...{
      ID: 'int32',
      BIG: 'int64',
      HUGE: 'uint64',
      AMT: 'decimal[12,2]',
      LONG: 'decimal[38,10]',
      F: 'dfloat',
      S: 'sfloat',
    },
    ...{ DAY: 'date', AT: 'timestamp', T: 'time', BYTES: 'raw', 'odd "name"; --': 'string' },
  }).map(([name, type]) => [name, `nullable ${type}`]),
);
const EXTREMES = text([
  '1,9223372036854775807,18446744073709551615,9999999999.99,9999999999999999999999999999.9999999999,1.7976931348623157e+308,0.1,9999-12-31,9999-12-31 23:59:59.999999,23:59:59.999999,00ff5c0a,"a\tb\r\nc\\N\\,""东😀"""',
  '2,-9223372036854775808,0,-0.01,-0.0000000001,0.30000000000000004,16777216,1989-05-11,1989-04-16 02:30:00.922357,00:00:00,,',
  '3,9007199254740993,1,0.00,0.0000000000,1e-300,1.2345678,1000-01-01,1969-12-31 23:59:59.000001,12:00:00.5,5c2e,"\\N"',
  '4,\\N,\\N,\\N,\\N,\\N,\\N,\\N,\\N,\\N,\\N,\\N',
  '5,0,0,0.10,0.1000000000,100000000000000000000,1,2026-03-01,2026-03-01 00:00:00,00:00:01,00,\\. ',
]);

/** A type, a value that it keeps, and one that it would change. */
const LIMITED = {
  SQLite: [
    ['DECIMAL(30,2)', '1234567890123.45', '1234567890123456.78'],
    ['STRING', 'code', '12345678901234567890'],
  ],
  PostgreSQL: [
    ['TIMESTAMP(3)', '2026-03-01 08:00:00.123', '2026-03-01 08:00:00.1239'],
    ['TIMESTAMPTZ(0)', '2026-03-01 08:00:00+00', '2026-03-01 08:00:00.5+00'],
    ['NUMERIC(50,2)', '1.20', '1.255'],
    ['NUMERIC(50,2)', '1.25', '1e-3'],
  ],
  MariaDB: [
    ['DATETIME(3)', '2026-03-01 08:00:00.123', '2026-03-01 08:00:00.1239'],
    ['DECIMAL(65,2)', '1.20', '1.255'],
    ['DOUBLE(10,2)', '1.25', '1.255'],
  ],
};

/** A type; values that it keeps, with how the database shows them if that differs; and values that it would change. */
const POSTGRES_CAPACITIES = [
  [
    'money',
    { '1.250': '$1.25', '-3': '-$3.00', '$92,233,720,368,547,758.07': '' },
    ['1.255', '1,5', '1.234,50', '$1,234.567'],
  ],
  ['numeric(5,-2)', { 1200: '', 0: '', '1.2e3': '1200' }, ['1234', '1250', '0.5']],
  ['timetz', { '08:00:00.1234560+00': '08:00:00.123456+00' }, ['08:00:00.1234567+00']],
  ['timetz(0)', { '08:00:00+00': '' }, ['08:00:00.5+00']],
  [
    'interval',
    { '1.5 years': '1 year 6 mons', '0.0000001 hours': '00:00:00.00036', '1 day 02:03:04.000005': '' },
    ['0.0000001', '1.05 years', '1.5 us', '00:00:00.1234567', 'PT0.0000001S'],
  ],
  ['interval(0)', { '2000 ms': '00:00:02', '1.5 min': '00:01:30' }, ['1.5 s', '1 millisecond', '01:02.5']],
  ['interval hour to minute', { '1 02:03': '1 day 02:03:00', PT120S: '00:02:00' }, ['90 secs', '1:02:03']],
  ['interval day', { 5: '5 days', P1M2W: '1 mon 14 days' }, ['24 hours', '1.5', '1 00:01', 'PT1M']],
  ['interval year', { 2: '2 years', '24 months': '2 years', '3-0': '3 years' }, ['1-6', '360 days']],
  ['interval day[]', { '{5}': '{"5 days"}' }, ['{"1 day","1 hour"}']],
  ['numeric(5,2)[]', { '{{1.25,NULL},{2.00,3.10}}': '', '[0:0]={1.25}': '' }, ['{1,1.255}', '{{"1e-3"}}']],
  ['timestamp(0)[]', { '{"2026-03-01 08:00:00"}': '' }, ['{"2026-03-01 08:00:00.5"}']],
  ['date[]', { '{2026-03-01 00:00:00}': '{2026-03-01}' }, ['{2026-03-01 08:00:00}']],
  ['varchar(2)[]', { '{ ab , NULL,"\\",",东东}': '{ab,NULL,"\\",",东东}' }, ['{"ab "}']],
  ['money[]', { '{"$1,000.25"}': '' }, ['{1.255}']],
  ['tsrange', { '["2026-03-01 08:00:00.5",)': '' }, ['[,2026-03-01 08:00:00.1234567)']],
  ['datemultirange', { '{[2026-03-01,2026-03-02)}': '' }, ['{[2026-03-01,2026-03-02 08:00)}']],
  ['price', { 1.25: '' }, ['1.255']],
  ['price[]', { '{1.25}': '' }, ['{1.255}']],
  ['prices', { '{1.25}': '' }, ['{1.255}']],
  ['item', { '("a,""1.255",1.25)': '', '(1.255,)': '' }, ['(,1.255)', '("a,b","1.255")']],
  ['item[]', { '{"(1.255,1.25)"}': '' }, ['{"(\\"a,b\\",1.255)"}']],
  ['"char"', { a: '' }, ['ab']],
  ['name', { a: '' }, ['é'.repeat(32)]],
];
const NUMBERS_AS_TEXT = ['007', '1.50', '+7', ' 7', '1e3', '12e456', '-0', '.5', '0.00001'];
const CAPACITIES = {
  PostgreSQL: [
    ...POSTGRES_CAPACITIES,
    [
      'timestamptz',
      { '2026-03-01 08:00:00.1234560+00': '2026-03-01 08:00:00.123456+00' },
      ['2026-03-01 08:00:00.1234567+00', '20260301T080000.0000001'],
    ],
  ],
  MariaDB: [
    ["ENUM('0','1','it''s')", { 0: '', 1: '', "it's": '' }, ['2', '3', '01', ' 2']],
    ["SET('a','b','7')", { 7: '', 'a,b': '' }, ['0', '3']],
    ['YEAR', { 0: '0000', 1999: '' }, ['5', '99']],
  ],
  SQLite: [
    ...['STRING', 'UUID', 'TIMESTAMPTZ', 'ANY', 'CHARINT'].map((type) => [
      type,
      { 7: '', '-1.5': '', '007a': '', '0x10': '', '9223372036854775807': '' },
      NUMBERS_AS_TEXT,
    ]),
    ['DATE', { '2026-03-01': '' }, ['007']],
    ['MONEY', { '1.50': '1.5' }, ['1234567890123456.78']],
    [
      'NUMERIC',
      { '007': '7', '1.50e1': '15' },
      ['1.2345678901234567890e5', '+0.12345678901234567', '1e400', '1e-400'],
    ],
    ['DECIMAL(30,2)', { '100000000000000000.00': '100000000000000000' }, ['123456789012345000.00']],
  ],
};

const quoted = (value) => `"${value.replaceAll('"', '""')}"`;

for (const kind of Object.keys(KINDS)) {
  withServer(kind, (fresh) => {
    const isPostgres = kind.startsWith('PostgreSQL');

    test.each(['Asia/Shanghai', 'America/New_York'])(
      'values arrive exactly, and come back, under TZ=%s',
      async (TZ) => {
        const project = await fresh();
        const IN = read('in.csv', { schema: TYPES, nulls: '\\N' });
        const OUT = write('IN', 'out.csv', { nulls: '\\N' });
        project.write({
          'in.csv': EXTREMES,
          'up.yaml': {
            stages: {
              IN,
              OUT: into('Odd table', 'upsert', { create: true, key: ['ID'] }),
              TWO: into('plain', 'replace', { create: true }),
            },
          },
          'down.yaml': {
            params: { T: null },
            stages: { ROWS: from('#T#'), IN: { type: 'sort', from: 'ROWS', by: ['id'] }, OUT },
          },
        });
        await project.run({ IN, OUT: write('IN', 'wanted.csv', { nulls: '\\N' }) });
        expect(project.command('restage', ['run', 'up.yaml'], { TZ }).stderr).toMatch(/^up: done/);
        for (const table of ['Odd table', 'PLAIN']) {
          expect(
            project.command('restage', ['run', 'down.yaml', '-p', `T=${table}`], { TZ: 'Pacific/Apia' }),
          ).toMatchObject({ status: 0 });
          expect(project.read('out.csv')).toBe(project.read('wanted.csv'));
        }
        expect(await project.sql('SELECT big, "at", "day" FROM plain WHERE id = 2')).toEqual([
          '-9223372036854775808|1989-04-16 02:30:00.922357|1989-05-11',
        ]);
      },
    );

    test.each(LIMITED[kind.split(' ')[0]])('refuses what %s would round or cut', async (type, good, bad) => {
      const project = await fresh(`CREATE TABLE t (v ${type})`);
      await project.write({ 'in.csv': text(['v', good, bad]) }).run({ ...load('t', 'replace'), BAD });
      expect(await project.sql('SELECT v FROM t')).toEqual([good]);
      expect(project.lines('bad.csv')).toEqual([expect.stringMatching(/,v,.* would be rounded/)]);
    });

    test.each(CAPACITIES[kind.replace(' through ODBC', '')] ?? [])(
      'loads only what %s keeps',
      async (type, kept, changed) => {
        const own = `CREATE DOMAIN price AS numeric(5,2); CREATE DOMAIN prices AS price[];
        CREATE TYPE item AS (name text, cost price)`;
        const project = await fresh(
          ...(isPostgres ? [own] : []),
          `CREATE TABLE t (id INTEGER PRIMARY KEY, v ${type})`,
        );
        const values = [...changed, ...Object.keys(kept)];
        project.write({ 'in.csv': text(['id,v', ...values.map((value, id) => `${id},${quoted(value)}`)]) });
        for (const mode of ['replace', 'upsert']) {
          await project.run({ ...load('t', mode, { key: ['id'] }), BAD });
          expect(await project.sql('SELECT v FROM t ORDER BY id')).toEqual(
            Object.entries(kept).map(([given, shown]) => shown || given),
          );
          expect(project.lines('bad.csv').map((line) => parseInt(line))).toEqual([...changed.keys()]);
          expect(project.read('bad.csv')).not.toContain('refuses the row');
        }
      },
    );

    if (kind === 'SQLite') {
      test('a number goes into any column, and text into ANY of a strict table', async () => {
        const project = await fresh('CREATE TABLE t (v STRING)', 'CREATE TABLE s (v ANY) STRICT');
        await project.write({ 'in.csv': 'v\n01.50\n' }).run(load('s', 'replace'));
        await project.run(load('t', 'replace', {}, { header: true, schema: { v: 'decimal[5,2]' } }));
        expect(await project.sql('SELECT * FROM s, t')).toEqual(['01.50|1.5']);
      });

      test('a column with no type gets numbers as numbers, and bytes as bytes', async () => {
        const project = await fresh(
          'CREATE TABLE a (id INTEGER, n DECIMAL(5,2), f REAL, b BLOB, s TEXT); CREATE TABLE t (id, n, f, b, s)',
          "INSERT INTO a VALUES (7, 1.5, 0.25, x'41', '007'); INSERT INTO t (id) VALUES (7)",
        );
        const stored = 'SELECT quote(id), quote(n), quote(f), quote(b), quote(s) FROM t';
        for (const OUT of [
          into('t', 'upsert', { key: ['id'] }),
          into('t', 'replace', { tablePartition: { id: 7 } }),
        ]) {
          await project.run({ IN: from('a'), OUT });
          expect(await project.sql(stored)).toEqual(["7|1.5|0.25|X'41'|'007'"]);
        }
        await project.run({ IN: from('t', { tablePartition: { id: 7 } }), OUT: write('IN', 'out.csv') });
        expect(project.lines('out.csv')).toEqual(['7,1.5,0.25,41,007']);
      });

      test('the partition 007 does not replace the partition 7', async () => {
        const project = await fresh(
          'CREATE TABLE t (v TEXT, pt STRING)',
          "INSERT INTO t VALUES ('old', '7')",
        );
        const stages = { ...load('t', 'replace', { tablePartition: { pt: '007' } }), BAD };
        const { message } = await project.write({ 'in.csv': 'v\nnew\n' }).failure(stages);
        expect(message).toContain('"007" would be stored as the number 7');
        expect(await project.sql('SELECT * FROM t')).toEqual(['old|7']);
      });
    }

    test('keeps the digits after a point in text and in floats', async () => {
      const project = await fresh('CREATE TABLE t (a VARCHAR(9), b TEXT, c DOUBLE PRECISION)');
      await project.write({ 'in.csv': 'a,b,c\n1.255,v1.2,0.125\n' }).run(load('t', 'replace'));
      expect(await project.sql('SELECT * FROM t')).toEqual(['1.255|v1.2|0.125']);
    });

    test('a boolean that is written can be read again', async () => {
      const project = await fresh('CREATE TABLE t (v BOOLEAN)');
      await project.write({ 'in.csv': 'v\n1\nmaybe\n0\n' }).run({ ...load('t', 'replace'), BAD });
      await project.run({ IN: from('t'), OUT: write('IN', 'out.csv') });
      expect(project.rows('out.csv')).toEqual(['0', '1']);
    });

    if (!isPostgres) return;

    test.each(['append', 'upsert'])(
      'sets aside a zero byte, and fills an identity column: %s',
      async (mode) => {
        const project = await fresh(
          'CREATE TABLE t (id INTEGER GENERATED ALWAYS AS IDENTITY PRIMARY KEY, v TEXT)',
        );
        project.write({ 'in.csv': 'id,v\n7,a\0b\n8,c\n' });
        await project.run({ ...load('t', mode, { key: ['id'] }), BAD });
        expect(await project.sql('SELECT * FROM t')).toEqual(['8|c']);
        expect(project.read('bad.csv')).toMatch(/^7,.*cannot hold the character 0/);
        await project.run(load('t', 'replace', { exceptions: 'oops' }));
        expect(await project.sql('SELECT id, v FROM oops')).toEqual(['7|a\\0b']);
      },
    );

    test('money keeps its value where the server has a comma for its point', async () => {
      makeGermanLocale();
      const project = await fresh(
        'CREATE TABLE t (v money); CREATE TABLE copy (v money)',
        `DO $$ BEGIN EXECUTE format('ALTER DATABASE %I SET lc_monetary = "de_DE.UTF-8"', current_database()); END $$`,
      );
      project.write({ 'in.csv': text(['v', '1.25', '"1,255"', '"1.234,56 €"']) });
      await project.run({ ...load('t', 'replace'), BAD });
      expect(project.lines('bad.csv')).toEqual([
        expect.stringContaining('misread'),
        expect.stringContaining('rounded'),
      ]);
      await project.run({ IN: from('t'), OUT: into('copy', 'replace') });
      expect(await project.sql('SELECT v::numeric FROM copy')).toEqual(['1234.56']);
    });

    test('a zone may be an offset', async () => {
      const project = await fresh(
        'CREATE TABLE t (v TIMESTAMPTZ)',
        "INSERT INTO t VALUES ('2026-03-01 00:00+00')",
      );
      const db = `${project.url}${kind.endsWith('ODBC') ? ';' : '?'}zone=+08:00`;
      await project
        .write({ 'restage.yaml': { connections: { db } } })
        .run({ IN: from('t'), OUT: write('IN', 'out.csv') });
      expect(project.lines('out.csv')).toEqual(['2026-03-01 08:00:00']);
    });

    test('empty text is null only in a type that has no such value', async () => {
      const project = await fresh(
        "CREATE TYPE blank AS ENUM ('', 'a'); CREATE TYPE letter AS ENUM ('a')",
        'CREATE TABLE t (id INTEGER, a blank, b varbit, c tsvector, d letter, e uuid)',
      );
      await project.write({ 'in.csv': 'id,a,b,c,d,e\n1,,,,,\n' }).run(load('t', 'replace'));
      expect(await project.sql('SELECT * FROM t')).toEqual(['1||||NULL|NULL']);
    });
  });
}
