// Oracle, DB2 and SQL Server, over a stand-in that answers as their manuals say. It shows what is sent, and what is
// made of the answers; not that a real server takes it.
import { describe, expect, test } from 'vitest';
import { holdVariable } from '../../../config/variables.ts';
import { BAD, from, load } from '../../support/databases.js';
import { runOver } from '../../support/odbc.js';
import { Project, range, text, write } from '../../support/project.js';

const OUT = write('IN', 'out.csv');
const READ = { IN: from('t'), OUT };
const [CHAR, DECIMAL, INTEGER, FLOAT, REAL, VARCHAR, TIME, TIMESTAMP, LONG_TEXT] = [
  1, 3, 4, 6, 7, 12, 92, 93, -1,
];
const FETCH = '^SELECT (?!\\*|system_type|.*WHERE 1 = 0)[^]* FROM "t"';

const projectFor = (settings = '', more = {}) =>
  new Project().write({ 'restage.yaml': { connections: { db: `odbc:DSN=x${settings}` }, ...more } });

/** The definition of the table that is made for a schema. */
function created(probe, schema, key) {
  const names = Object.keys(schema);
  const project = projectFor().write({ 'in.csv': text([names.join()]) });
  const columns = names.map((name) => [name.toUpperCase(), VARCHAR, 9]);
  const stages = load('new', 'replace', { create: true, key }, { schema, header: true });
  const { sql, stderr } = runOver(project, { probe, columns }, stages);
  return /^CREATE TABLE "NEW" \((.*)\)$/m.exec(sql)?.[1] ?? stderr;
}

describe('any driver', () => {
  const script = (count, badRow) => ({
    columns: [['N', INTEGER, 10]],
    answers: [[FETCH, range(count, (n) => [n])]],
    badRow,
  });

  test.each([
    [3, 1, 'division by zero'],
    [3, 2, 'division by zero'],
    [60_000, 59_999, 'the driver gave 59,999 of 60,000 rows'],
  ])('of %i rows, the one at %i is not left out for its error', (count, badRow, message) => {
    const project = projectFor();
    expect(runOver(project, script(count, badRow), READ).stderr).toContain(message);
    expect(project.has('out.csv')).toBe(false);
  });

  test('a database that cannot count a result is read a row at a time', () => {
    const project = projectFor();
    runOver(project, { ...script(2), errors: [[' OVER ', '42000', 0, 'syntax']] }, READ);
    expect(project.lines('out.csv')).toEqual(['0', '1']);
  });

  test.each([
    [VARCHAR, 32_000, 131],
    [VARCHAR, 16_777_216, 1],
    [LONG_TEXT, 2 ** 30, 1],
    [VARCHAR, 0, 1],
  ])('the type %i of size %i is fetched %i at a time', (type, size, rows) => {
    const { statements } = runOver(projectFor(), { columns: [['V', type, size]] }, READ);
    expect(statements.at(-1).fetchSize).toBe(rows);
  });

  test('a zone is refused where a session has none, and is not looked for inside a password', () => {
    expect(runOver(projectFor(';zone=UTC'), script(1), READ).stderr).toContain('take zone out');
    const { connections } = runOver(projectFor(';PWD={a;zone=b}'), script(1), READ);
    expect(connections[0].connectionString).toBe('DSN=x;PWD={a;zone=b}');
  });
});

describe('Oracle', () => {
  const probe = 'SYS_CONTEXT';

  test('numbers get their zero, and a CHAR loses its padding', () => {
    const project = projectFor();
    const columns = [
      ['A', FLOAT, 38],
      ['B', DECIMAL, 5, 2],
      ['C', CHAR, 4],
      ['D', TIMESTAMP, 29, 9],
    ];
    const rows = [
      ['.5', '-.25', ' a  ', '2026-03-01 08:00:00.123456000', 4],
      ['100', '0', '    ', '2026-03-01 08:00:00', 4],
    ];
    runOver(project, { probe, columns, answers: [[FETCH, rows]] }, READ);
    expect(project.lines('out.csv')).toEqual([
      '0.5,-0.25, a,2026-03-01 08:00:00.123456',
      '100.0,0.00,,2026-03-01 08:00:00',
    ]);
  });

  test("SQL is in the job's zone, and instants are read and written in UTC", () => {
    const project = projectFor('', { zone: 'Asia/Shanghai' }).write({ 'in.csv': 'v\n2026-03-01 08:00:00\n' });
    const script = { probe, columns: [['V', TIMESTAMP, 35, 6]] };
    expect(runOver(project, script, READ).sql).toMatch(
      /TIME_ZONE = 'Asia\/Shanghai'[^]*AT TIME ZONE '\+00:00'/,
    );
    expect(runOver(project, script, load('t', 'replace')).sql).toMatch(/TIME_ZONE = '\+00:00'\nINSERT/);
  });

  test('the client speaks UTF-8, whatever NLS_LANG says', () => {
    const NLS_LANG = 'SIMPLIFIED CHINESE_CHINA.ZHS16GBK';
    const { connections } = runOver(projectFor(), { probe, columns: [['V', VARCHAR, 9]] }, READ, {
      NLS_LANG,
    });
    expect(connections[0]).toMatchObject({
      NLS_LANG: 'SIMPLIFIED CHINESE_CHINA.AL32UTF8',
      DB2CODEPAGE: '1208',
    });
  });

  test("a command that runs beside a connection has the user's variables", async () => {
    const project = new Project().write({
      'night.yaml': { steps: { SHOW: { command: ['sh', '-c', 'echo "$CLIENT_LANG" > seen'] } } },
    });
    process.env.CLIENT_LANG = 'own';
    const releases = [holdVariable('CLIENT_LANG', 'held'), holdVariable('CLIENT_LANG', 'held')];
    await project.run('night.yaml');
    expect(project.lines('seen')).toEqual(['own']);
    expect(releases.map((release) => (release(), process.env.CLIENT_LANG))).toEqual(['held', 'own']);
  });

  test('refusals are known by their numbers, and other errors fail the run', () => {
    const codes = [1, 1400, 1438, 1722, 1841, 2290, 2291, 12899, 14400, 20001];
    const project = projectFor().write({ 'in.csv': text(['v', ...codes, 'good']) });
    const run = (all) => {
      const errors = all.map((code) => [
        `INSERT.*"${code}"`,
        'HY000',
        code,
        `[Oracle][ODBC][Ora]ORA-${code}: no`,
      ]);
      return runOver(
        project,
        { probe, columns: [['V', VARCHAR, 9]], errors },
        { ...load('t', 'replace'), BAD },
      );
    };
    run(codes);
    expect(project.lines('bad.csv').map((line) => parseInt(line))).toEqual(codes);
    project.write({ 'in.csv': 'v\n1653\n' });
    expect(run([1653]).stderr).toMatch(/ORA-1653[^]*Nothing was written/);
  });

  test('empty text in a CHAR stays apart from null', () => {
    const project = projectFor().write({ 'in.csv': 'a,b\n,\\N\n' });
    const script = {
      probe,
      columns: [
        ['A', CHAR, 1],
        ['B', CHAR, 1],
      ],
    };
    const { statements } = runOver(project, script, load('t', 'replace', {}, { nulls: '\\N' }));
    expect(statements.at(-1).values).toEqual([' ', null]);
  });

  test('creates text by characters, and keys that fit an index', () => {
    expect(created(probe, { k: 'string', v: 'string[max=9]' }, ['k'])).toBe(
      '"K" VARCHAR2(255 CHAR) NOT NULL, "V" VARCHAR2(9 CHAR), PRIMARY KEY ("K")',
    );
  });
});

describe('DB2', () => {
  const probe = 'SYSDUMMY1';

  test('reads its times and numbers, read-only, and has large objects come in pieces', () => {
    const project = projectFor();
    const columns = [
      ['A', TIME, 8],
      ['B', TIMESTAMP, 32, 12],
      ['C', DECIMAL, 5, 2],
      ['D', DECIMAL, 5],
    ];
    const answers = [
      ['^SELECT CHAR', [['12.30.45', '2026-03-01-12.30.45.123456000000', '-000,50 ', '00120.']]],
    ];
    const IN = { type: 'read', connection: 'db', query: 'SELECT * FROM t FOR FETCH ONLY WITH UR' };
    const { sql, connections } = runOver(project, { probe, columns, answers }, { IN, OUT });
    expect(project.lines('out.csv')).toEqual(['12:30:45,2026-03-01 12:30:45.123456,-0.50,120']);
    expect(sql).toMatch(/\(SELECT \* FROM t \) q FOR READ ONLY$/);
    expect(connections.at(-1).connectionString).toBe('DSN=x;LONGDATACOMPAT=1');
  });

  test('a zone is set, or refused', () => {
    const script = { probe, columns: [['V', INTEGER, 10]] };
    expect(runOver(projectFor(';zone=+8'), script, READ).sql).toContain("TIME ZONE = '+08:00'");
    const errors = [['TIME ZONE', '42601', -104, 'SQL0104N']];
    expect(runOver(projectFor(';zone=+8'), { ...script, errors }, READ).stderr).toContain('take zone out');
  });

  test('creates decimals of 31 digits, and keys that fit an index', () => {
    expect(
      created(probe, { k: 'string', b: 'raw', n: 'decimal[38,2]', v: 'string[max=9]' }, ['k', 'b']),
    ).toBe(
      '"K" VARCHAR(250) NOT NULL, "B" VARCHAR(250) FOR BIT DATA NOT NULL, "N" DECIMAL(31,2), "V" VARCHAR(36), PRIMARY KEY ("K", "B")',
    );
    expect(created(probe, { n: 'decimal[38,32]' })).toContain('give the column a smaller scale');
  });

  test('merges beside readers, or goes a row at a time without room for a temporary table', () => {
    const project = projectFor().write({ 'in.csv': 'k,v\n1,2\n3,4\n' });
    const [script, stages] = [
      {
        probe,
        columns: [
          ['K', INTEGER, 10],
          ['V', INTEGER, 10],
        ],
      },
      load('t', 'upsert', { key: ['k'] }),
    ];
    const { sql } = runOver(project, script, stages);
    expect(sql).toMatch(/IN SHARE MODE[^]*DECLARE GLOBAL[^]*INSERT INTO SESSION[^]*MERGE INTO "t"/);
    expect(sql).not.toMatch(/EXCLUSIVE|^UPDATE/m);
    const errors = [['^DECLARE', '42727', -286, 'SQL0286N']];
    expect(runOver(project, { ...script, errors }, stages).sql.match(/^UPDATE "t"/gm)).toHaveLength(2);
  });
});

describe('SQL Server', () => {
  const probe = 'TRANCOUNT';

  test('asks for all the digits of money, real and datetime, and for long values last', () => {
    const project = projectFor();
    const columns = [
      ['L', -9, 0],
      ['M', DECIMAL, 19, 4],
      ['R', REAL, 24],
      ['D', TIMESTAMP, 23, 3],
      ['T', -154, 16, 7],
    ];
    const row = ['1.2345', Math.fround(1.2345678), '2026-03-01 08:00:00.997', '08:00:00.1234560', 4, 'long'];
    const { sql } = runOver(project, { probe, columns, answers: [[FETCH, [row]]] }, READ);
    expect(sql).toContain('CONVERT(VARCHAR(200), "M", 2),CAST("R" AS FLOAT),CONVERT(VARCHAR(200), "D", 121)');
    expect(project.lines('out.csv')).toEqual([
      'long,1.2345,1.2345678,2026-03-01 08:00:00.997000,08:00:00.123456',
    ]);
  });

  test.each([
    ['datetime', 3, ['00', '00.12', '00.003', '00.997'], ['00.001', '00.999', '00.0031']],
    ['smalldatetime', 0, ['00'], ['30', '00.5']],
  ])('what %s would round is a bad row', (type, digits, good, bad) => {
    const project = projectFor().write({
      'in.csv': text(['v', ...[...good, ...bad].map((end) => `2026-03-01 08:10:${end}`)]),
    });
    const script = { probe, columns: [['V', TIMESTAMP, 23, digits]], answers: [['system_type', [[type]]]] };
    runOver(project, script, { ...load('t', 'replace'), BAD });
    expect(project.lines('bad.csv').map((line) => /:10:([\d.]+)/.exec(line)[1])).toEqual(bad);
  });

  test.each([
    [1, /done/],
    [0, /the whole transaction was undone/],
  ])('a refusal is a bad row only while the transaction lives: %i', (state, message) => {
    const project = projectFor().write({ 'in.csv': 'v\n1\n2\n' });
    const errors = [['INSERT.*"2"', '42000', 50_000, 'no']];
    const script = { probe, columns: [['V', INTEGER, 10]], errors, answers: [['XACT_STATE', [[state]]]] };
    expect(runOver(project, script, { ...load('t', 'replace'), BAD }).stderr).toMatch(message);
  });

  test('stages no more values in a statement than it takes', () => {
    const names = range(40, (n) => `C${n}`);
    const project = projectFor().write({
      'in.csv': text([names.join(), ...range(100, (n) => names.map(() => n).join())]),
    });
    const script = { probe, columns: names.map((name) => [name, INTEGER, 10]) };
    const { sql, statements } = runOver(project, script, load('t', 'upsert', { key: ['C0'] }));
    expect(Math.max(...statements.map(({ values = [] }) => values.length))).toBeLessThan(2100);
    expect(sql).toMatch(/^MERGE INTO "t" t USING \(SELECT \* FROM #.*;$/m);
  });

  test('creates its own types', () => {
    expect(created(probe, { k: 'string', at: 'timestamp', b: 'raw' }, ['k'])).toBe(
      '"K" NVARCHAR(450) COLLATE Latin1_General_100_BIN2 NOT NULL, "AT" DATETIME2(6), "B" VARBINARY(MAX), PRIMARY KEY ("K")',
    );
  });
});
