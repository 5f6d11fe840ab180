import { cpSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import iconv from 'iconv-lite';
import Libsql from 'libsql';
import { describe, expect, test } from 'vitest';
import { parse } from 'yaml';
import { withServer } from '../../support/databases.js';
import { job, PRINT } from '../../support/datax.js';
import { Project, range, read, ROOT, text, write } from '../../support/project.js';
import { PASSWORD } from '../../support/servers.js';
import { useStore } from '../../support/streams.js';

const rowsIn = (path, sql) => new Libsql(path).prepare(sql).raw().all().map(String);

/** Runs a job as it is, and then as the file that an import makes of it. */
function bothWays(project, args, check, env = {}) {
  expect(project.restage('import', 'job.json', '--out', '.').status).toBe(0);
  return ['job.json', 'job.yaml'].reduce(async (earlier, file) => {
    await earlier;
    const result = project.command('restage', ['run', file, ...args], env);
    expect(result, result.stderr).toMatchObject({ status: 0 });
    await check(result);
  }, undefined);
}

test('takes JSON as people write it, and variables anywhere', async () => {
  const project = new Project({
    'job.json': `{"job": {"setting": {"speed": {"channel": "2"}}, // two channels
      "content": {"reader": {"name": "streamreader", "parameter": {"sliceRecordCount": \${n}, "colour": 1, "column": [
        {"type": "string", "value": "it's \\"$who\\""}, {"type": "long", "value": 9007199254740993}, {"type": "bool", "value": true},
        {"type": "date", "value": "01/03/2026", "dateFormat": "dd/MM/yyyy"}, {"type": "long", "random": "5, 5"},]}},
      "writer": {"name": "streamwriter", "parameter": {"fieldDelimiter": "|"}}}}}`,
  });
  const row = `"it's ""a'b"""|9007199254740993|true|2026-03-01|5`;
  await bothWays(project, ['-p', 'n=2', '-p', "who=a'b"], ({ stdout }) =>
    expect(stdout).toBe(text(range(4, () => row))),
  );
  expect(project.restage('run', 'job.json', '-p', 'n=1')).toMatchObject({
    status: 2,
    stderr: expect.stringContaining('who has no value'),
  });
  expect(project.read('job.yaml')).toContain('has no setting colour');
});

test('a string may run over several lines, which keep their numbers', () => {
  const query = "select id -- it's the key\r\n\tfrom t // 2\nwhere a = '$a'";
  const source = JSON.stringify(job(['mysqlreader', { datasource: 'db', querySql: 'SQL' }], PRINT));
  const project = new Project({ 'job.json': source.replace('SQL', () => query) });
  expect(project.restage('import', 'job.json', '--out', '.').status).toBe(0);
  expect(parse(project.read('job.yaml')).stages.READER.query).toBe(query.replace('$a', '${a}'));
  project.write({ 'job.json': `${project.read('job.json')}}` });
  expect(project.restage('check', 'job.json').stderr).toContain('job.json:3: this is not JSON');
});

test('objects need no comma between them', () => {
  const column = [
    { type: 'string', value: '} {' },
    { type: 'long', value: 2 },
  ];
  const source = JSON.stringify(job(['streamreader', { sliceRecordCount: 1, column }], PRINT));
  const project = new Project({ 'job.json': source.replace('},{', '}\n{') });
  expect(project.restage('run', 'job.json').stdout).toBe('} {|2\n} {|2\n');
});

test.each([
  ['GBK', /job\.json:2: a job file must be saved as UTF-8, and this line is in another encoding/],
  ['UTF-16', /job\.json: .* and this one is UTF-16\s+To convert it: iconv -f UTF-16 -t UTF-8/],
])('a job file in %s is refused for that', (encoding, message) => {
  const source = `\n${JSON.stringify(job(['txtfilereader', { path: '客户' }], PRINT))}`;
  const project = new Project({ 'job.json': iconv.encode(source, encoding) });
  for (const args of [['run'], ['import', '--out', '.']])
    expect(project.restage(...args, 'job.json')).toMatchObject({
      status: 2,
      stderr: expect.stringMatching(message),
    });
});

test('a dated text file is read by position, and written as DataX would', async () => {
  const column = [
    { index: 2, type: 'date', format: 'yyyyMMdd' },
    { index: 0, type: 'string' },
    { value: '${day}', type: 'string' },
    { index: 1, type: 'double' },
  ];
  const reader = {
    path: ['in/log_${day}*'],
    column,
    fieldDelimiter: ';',
    encoding: 'GBK',
    skipHeader: 'true',
    nullFormat: '\\N',
    compress: 'gzip',
  };
  const writer = {
    path: 'out',
    fileName: 'log_${day}',
    writeMode: 'truncate',
    dateFormat: 'yyyy/MM/dd HH:mm',
    header: ['d', 'n', 'c', 'v'],
  };
  const project = new Project({
    'job.json': job(['txtfilereader', reader], ['txtfilewriter', writer]),
    'in/log_0301.dat': gzipSync(iconv.encode('a;b;c;d\n 東 ;1.50;20260301;x\n" q ";\\N;\\N;y\n', 'GBK')),
  });
  await bothWays(project, ['-p', 'day=0301'], () =>
    expect(project.lines('out/log_0301')).toEqual([
      'd,n,c,v',
      '2026/03/01 00:00,東,0301,1.50',
      'null, q ,0301,null',
    ]),
  );
});

test('a date is read with fewer digits, and written in whole seconds', () => {
  const column = [
    { index: 0, type: 'date', format: 'yyyy-MM-dd HH:mm:ss.SSS' },
    { index: 1, type: 'date', format: 'yyyyMMdd' },
  ];
  const reader = ['txtfilereader', { path: 'in.txt', column }];
  const project = new Project({
    'print.json': job(reader, PRINT),
    'file.json': job(reader, ['txtfilewriter', { path: '.', fileName: 'out', writeMode: 'truncate' }]),
    'in.txt': '2026-3-1 8:05:09.123,20260111\n',
  });
  expect(project.restage('run', 'print.json').stdout).toBe('2026-03-01 08:05:09|2026-01-11\n');
  project.restage('run', 'file.json');
  expect(project.lines('out')).toEqual(['2026-03-01 08:05:09,2026-01-11']);
});

test.each([
  [['in/*.csv'], '1\n2\n3\n'],
  [['in/*/c.csv'], '3\n'],
  [['in/a.csv', 'in/a.csv'], '1\n'],
])('the path %j reaches into folders, and gives each file once', (path, stdout) => {
  const project = new Project({
    'job.json': job(['txtfilereader', { path }], PRINT),
    ...{ 'in/a.csv': '1\n', 'in/x/b.csv': '2\n', 'in/x/y/c.csv': '3\n', 'in/x/d.txt': '4\n' },
  });
  expect(project.restage('run', 'job.json')).toMatchObject({ status: 0, stdout });
});

test.each([
  [{ record: 2 }, 0],
  [{ record: '1', percentage: 0.9 }, 1],
  [{ percentage: 0.2 }, 0],
  [{ percentage: 0.19 }, 1],
  [undefined, 0],
])('errorLimit %j counts the bad rows of all stages, and keeps them', (errorLimit, status) => {
  const reader = ['txtfilereader', { path: 'in.txt', column: [{ index: 0, type: 'long' }] }];
  const project = new Project({
    'job.json': job(reader, PRINT, { errorLimit }),
    'in.txt': text([...range(8), 'x', '1,2']),
  });
  expect(project.restage('run', 'job.json')).toMatchObject({
    status,
    stdout: status === 0 ? text(range(8)) : '',
  });
  if (status === 0)
    expect([
      project.lines('rejects/job/READER.csv').length,
      project.lines('rejects/job/COLUMNS.csv').length,
    ]).toEqual([2, 2]);
});

test.each([
  [['mongodbreader', {}], PRINT, /no reader mongodbreader/],
  [['txtfilereader', { path: 'a', compress: 'bzip2' }], PRINT, /txtfilereader: compress is "bzip2"/],
  [
    ['txtfilereader', { path: 'a', column: [{ index: 0, type: 'date', format: 'yyyy Z' }] }],
    PRINT,
    /has Z in/,
  ],
  [
    ['streamreader', { sliceRecordCount: 1, column: [{ type: 'long', value: 1 }] }],
    ['odpswriter', { table: 't', truncate: true, column: ['a', 'b'] }],
    /column has 2 columns, but the reader gives 1/,
  ],
  [
    ['kafkareader', { server: 's', topic: 't', column: ['a'], beginOffset: 'seekToLast' }],
    PRINT,
    /beginOffset is seekToLast/,
  ],
  [
    ['txtfilereader', { path: 'a' }],
    [
      'txtfilewriter',
      { path: 'o', fileName: 'f', writeMode: 'append', csvWriterConfig: { forceQualifier: true } },
    ],
    /csvWriterConfig has no counterpart/,
  ],
  [['mysqlreader', { datasource: 'db', table: 't', column: ['${all}'] }], PRINT, /column has only \$\{all\}/],
  [['mysqlreader', { datasource: 'db', querySql: 'select $all from t' }], PRINT, /querySql has only/],
  [['mysqlreader', { datasource: 'db', querySql: ['select 1', 'select 1, 2'] }], PRINT, /different numbers/],
  [
    [
      'mysqlreader',
      { jdbcUrl: 'jdbc:mysql://127.0.0.1/d?sessionVariables=sql_mode=ANSI', querySql: 'select 1' },
    ],
    PRINT,
    /jdbcUrl has sessionVariables/,
  ],
])('what cannot be honoured is refused by name: %j', (reader, writer, message) => {
  const project = new Project({ 'job.json': job(reader, writer) });
  for (const args of [
    ['run', 'job.json'],
    ['import', 'job.json', '--out', 'out'],
  ])
    expect(project.restage(...args)).toMatchObject({ status: 2, stderr: expect.stringMatching(message) });
  expect(project.has('out')).toBe(false);
});

test('a dry run, and formats for the whole job, are refused', () => {
  const common = { column: { dateFormat: 'dd/MM/yyyy', timeFormat: 'HH:mm:ss' } };
  const project = new Project({
    'job.json': { common, ...job(['txtfilereader', { path: 'a' }], PRINT, { dryRun: true }) },
    a: '1\n',
  });
  const { status, stderr } = project.restage('run', 'job.json');
  expect([status, stderr.match(/\S+(?= has no counterpart)/g)]).toEqual([
    2,
    ['common.column.dateFormat', 'dryRun'],
  ]);
});

test('an import rewrites paths, and writes over no edited file unasked', () => {
  const project = new Project({ 'job.json': job(['txtfilereader', { path: 'D:\\Data\\in\\a.txt' }], PRINT) });
  const again = (...more) => project.restage('import', 'job.json', '--out', 'jobs', ...more);
  expect([again().status, again('--map', 'd:\\data=../files').status]).toEqual([0, 0]);
  expect(project.read('jobs/job.yaml')).toContain('path: ../files/in/a.txt');
  project.write({ 'jobs/job.yaml': '# mine\n' });
  expect(again()).toMatchObject({ status: 2, stderr: expect.stringContaining('--force') });
  expect(project.read('jobs/job.yaml')).toBe('# mine\n');
  expect(again('--force').status).toBe(0);
});

describe('OSS', () => {
  const store = useStore();

  test.each(['in/*', 'in/d*', 'in/*.txt'])('copies the objects of %s', async (pattern) => {
    const bucket = await store.bucket({ 'in/d1.txt': 'a,1\n', 'in/deep/2.txt': 'b,2\n' });
    const access = { endpoint: store.endpoint, accessId: 'S3RVER', accessKey: 'S3RVER', bucket: bucket.name };
    const project = new Project({
      'job.json': job(
        ['ossreader', { ...access, object: [pattern], column: ['*'] }],
        ['osswriter', { ...access, object: 'out/all', writeMode: 'truncate', fieldDelimiter: '\t' }],
      ),
    });
    await bothWays(project, [], async () => expect(await bucket.text('out/all')).toBe('a\t1\nb\t2\n'), {
      SOURCE_ACCESS_KEY: 'S3RVER',
      TARGET_ACCESS_KEY: 'S3RVER',
    });
  });
});

for (const [kind, name] of [
  ['PostgreSQL', 'postgresql'],
  ['MariaDB', 'mysql'],
]) {
  withServer(kind, (fresh) => {
    const SHARDS = [0, 1].flatMap((n) => [
      `CREATE TABLE t_0${n} (id INTEGER, name VARCHAR(9), k INTEGER)`,
      `INSERT INTO t_0${n} VALUES (${n}1, 'a', 1), (${n}2, 'b', NULL), (${n}3, 'c', 3)`,
    ]);

    test.each([
      [
        ['name', "'${day}'", 'id'],
        ['a|0301|1', 'b|0301|2', 'a|0301|11', 'b|0301|12'],
      ],
      [
        ['UPPER(name)', 'null', 'id + 1'],
        ['A|NULL|2', 'B|NULL|3', 'A|NULL|12', 'B|NULL|13'],
      ],
      [
        ["CONCAT(name, ',') big, CASE WHEN k = 1 THEN 'y' END", 'id n'],
        ['a,|y|1', 'b,|NULL|2', 'a,|y|11', 'b,|NULL|12'],
      ],
    ])('copies sharded tables by position, with %j', async (column, rows) => {
      const project = await fresh(
        ...SHARDS,
        'CREATE TABLE target (z INTEGER PRIMARY KEY, x VARCHAR(9), y VARCHAR(9))',
        "INSERT INTO target VALUES (0, 'stale', '')",
      );
      const [login, jdbcUrl] = [
        { username: 'etl', password: PASSWORD },
        `jdbc:${project.url.replace(/etl:.*@/, '')}?useUnicode=true`,
      ];
      const reader = {
        ...login,
        column,
        splitPk: 'k',
        where: "name <> '${not}';",
        connection: [{ table: ['t_[00-01]'], jdbcUrl: [jdbcUrl.replace(project.port, 'bad_port'), jdbcUrl] }],
      };
      const writer = {
        ...login,
        column: ['x, y', 'z'],
        preSql: ['truncate table @table'],
        connection: [{ table: ['target'], jdbcUrl }],
      };
      project.write({ 'job.json': job([`${name}reader`, reader], [`${name}writer`, writer]) });
      const check = async () =>
        expect(await project.sql('SELECT x, y, z FROM target ORDER BY z')).toEqual(rows);
      await bothWays(
        project,
        ['-p', 'not=c', ...(column.includes('name') ? ['-p', 'day=0301'] : [])],
        check,
        { SOURCE_PASSWORD: PASSWORD, TARGET_PASSWORD: PASSWORD },
      );
      expect([...project.holding(PASSWORD), ...project.holding(encodeURIComponent(PASSWORD))]).toEqual([
        'job.json',
      ]);
    });

    /** The lines that a reader gives. */
    async function printed(reader, settings = '', ...args) {
      const project = await fresh(...SHARDS, ...(settings ? OTHER_SCHEMA : []));
      const jdbcUrl = `jdbc:${project.url.replace(/etl:.*@/, '')}${settings}`;
      const login = { username: 'etl', password: PASSWORD, jdbcUrl };
      project.write({ 'job.json': job([`${name}reader`, { ...login, ...reader }], PRINT) });
      const result = project.restage('run', 'job.json', ...args);
      expect(result, result.stderr).toMatchObject({ status: 0 });
      return result.stdout.split('\n').slice(0, -1);
    }
    const OTHER_SCHEMA = ['CREATE SCHEMA other', 'CREATE TABLE other.t_00 AS SELECT 9 AS id'];

    test('booleans reach a text file as words, and bytes as their text', async () => {
      const [truth, bytes, of] =
        name === 'mysql'
          ? ['BIT(1)', 'BLOB', (hex) => `x'${hex}'`]
          : ['BOOLEAN', 'BYTEA', (hex) => `'\\x${hex}'`];
      const project = await fresh(
        `CREATE TABLE t (id INTEGER, b ${truth}, v ${bytes}, s VARCHAR(9))`,
        `INSERT INTO t VALUES (1, true, ${of('e69db12c22')}, '東'), (2, false, ${of('')}, ''), (3, NULL, NULL, NULL),
          (4, true, ${of('ff')}, '')`,
      );
      const login = {
        username: 'etl',
        password: PASSWORD,
        jdbcUrl: `jdbc:${project.url.replace(/etl:.*@/, '')}`,
      };
      const writer = [
        'txtfilewriter',
        { path: '.', fileName: 'out', writeMode: 'truncate', fieldDelimiter: '|' },
      ];
      const run = (reader) =>
        project
          .write({ 'job.json': job([`${name}reader`, { ...login, ...reader }], writer) })
          .restage('run', 'job.json');
      for (const reader of [
        { table: 't', column: ['*'], where: 'id < 4' },
        { querySql: 'select * from t where id < 4' },
      ]) {
        expect(run(reader).status).toBe(0);
        expect(project.lines('out')).toEqual(['1|true|東,"|東', '2|false||', '3|null|null|null']);
      }
      expect(run({ table: 't', column: ['*'] })).toMatchObject({
        status: 1,
        stderr: expect.stringMatching(/UTF-?8/),
      });
    });

    test('update goes by a unique key, where the job does not write the primary one', async () => {
      const project = await fresh(
        'CREATE TABLE t (id SERIAL PRIMARY KEY, code VARCHAR(9) UNIQUE, n INTEGER, note VARCHAR(9))',
        "INSERT INTO t (code, n, note) VALUES ('a', 1, 'kept'), ('b', 2, 'kept')",
      );
      const writer = { datasource: 'db', table: 't', column: ['code', 'n'], writeMode: 'update' };
      const querySql = "select 'b' as code, 20 as n -- changed\nunion all\nselect 'c', 30";
      project.write({
        'job.json': job([`${name}reader`, { datasource: 'db', querySql }], [`${name}writer`, writer]),
      });
      await bothWays(project, [], async () =>
        expect(await project.sql('SELECT code, n, note FROM t ORDER BY id')).toEqual([
          'a|1|kept',
          'b|20|kept',
          'c|30|NULL',
        ]),
      );
    });

    test('a table goes to Hive with its booleans in words', async () => {
      const project = await fresh(
        `CREATE TABLE t (id INTEGER, b BOOLEAN, at ${name === 'mysql' ? 'DATETIME' : 'TIMESTAMP'}, d DECIMAL(6,2))`,
        "INSERT INTO t VALUES (1, true, '2026-03-01 08:00:00', 0.10), (2, false, NULL, 7), (3, NULL, NULL, NULL)",
      );
      const column = ['bigint', 'boolean', 'string', 'double'].map((type, at) => ({ name: `c${at}`, type }));
      const writer = {
        defaultFS: 'file:///',
        path: project.path('hive'),
        fileName: 't',
        fileType: 'text',
        fieldDelimiter: '|',
        writeMode: 'truncate',
        column,
      };
      const reader = { datasource: 'db', querySql: 'select id, b, at, d from t order by id' };
      project.write({ 'job.json': job([`${name}reader`, reader], ['hdfswriter', writer]) });
      await bothWays(project, [], () =>
        expect(project.lines('hive/t')).toEqual(['1|true|2026-03-01 08:00:00|0.1', '2|false||7', '3|||']),
      );
    });

    test('booleans and bytes keep their meaning from table to table', async () => {
      const [truth, bytes, of, hex] =
        name === 'mysql'
          ? ['BIT(1)', 'BLOB', (digits) => `x'${digits}'`, (column) => `LOWER(HEX(${column}))`]
          : ['BOOLEAN', 'BYTEA', (digits) => `'\\x${digits}'`, (column) => `encode(${column}, 'hex')`];
      const project = await fresh(
        `CREATE TABLE t (id INTEGER, b ${truth}, good ${bytes}, odd ${bytes}, s VARCHAR(9))`,
        `INSERT INTO t VALUES (1, true, ${of('e69db1')}, ${of('ff00')}, 'cafe'), (2, false, ${of('')}, NULL, '東'),
          (3, NULL, NULL, NULL, NULL), (4, true, ${of('ff')}, NULL, '')`,
        `CREATE TABLE u (id INTEGER, word VARCHAR(5), digit INTEGER, b ${truth}, good VARCHAR(1), odd ${bytes}, s ${bytes})`,
      );
      const reader = { datasource: 'db', table: 't', column: ['id', 'b', 'b', 'b', 'good', 'odd', 's'] };
      const writer = { datasource: 'db', table: 'u', column: ['*'], preSql: 'delete from u' };
      project.write({
        'job.json': job([`${name}reader`, reader], [`${name}writer`, writer], { errorLimit: { record: 1 } }),
      });
      await bothWays(project, [], async () => {
        const shown = `id, word, digit, CASE WHEN b THEN 'y' WHEN NOT b THEN 'n' END, good, ${hex('odd')}, ${hex('s')}`;
        expect(await project.sql(`SELECT ${shown} FROM u ORDER BY id`)).toEqual([
          '1|true|1|y|東|ff00|63616665',
          '2|false|0|n||NULL|e69db1',
          '3|NULL|NULL|NULL|NULL|NULL|NULL',
        ]);
        expect(project.read('rejects/job/WRITER.csv')).toMatch(/^4,.*not UTF-8/m);
      });
    });

    test.each([
      [
        { querySql: ["select 'p' a, 'q' as b", "select 'r' as b, 's' a", "select 't', lower('U');"] },
        ['p|q', 'r|s', 't|u'],
      ],
      [
        {
          querySql:
            'select a.id, b.id, upper(a.name), upper(b.name), 1 + 1, 2 + 2 from t_00 a, t_01 b where a.k = 1 and b.k = 3',
        },
        ['1|13|A|C|2|4'],
      ],
      [{ table: 't_00', column: ['distinct length(name)'], splitPk: 'id' }, ['1']],
      [
        {
          table: 't_00',
          column: ['id + k total', 'concat(name', "'!')", 'id'],
          where: 'k = 3',
          splitPk: 'id',
        },
        ['6|c!|3'],
      ],
      [{ table: 't_00 a join t_01 b on a.k = b.k', column: ['b.id', 'a.name'], where: 'a.k = 3' }, ['13|c']],
      [{ table: 't_00 a', column: ['*'], where: 'a.k = 3' }, ['3|c|3']],
    ])('takes SQL as DataX does, by position: %j', async (reader, lines) => {
      expect(await printed(reader)).toEqual(lines);
    });

    if (name === 'mysql')
      test("MySQL's double quotes hold text, and its single ones may hold an alias", async () => {
        const reader = { table: 't_00', where: 'k = 1' };
        expect(await printed({ ...reader, column: ['id', '"name"'] })).toEqual(['1|name']);
        const column = [
          "id as 'a b'",
          "name 'c'",
          "date '2026-03-01' + interval 1 day",
          "adddate('2026-03-01', interval k day) day",
        ];
        expect(await printed({ ...reader, column })).toEqual(['1|a|2026-03-02|2026-03-02']);
      });
    else
      test.each(['?currentSchema=${s}', '?options=-c%20search_path=${s}'])(
        'the URL chooses the schema: %s',
        async (settings) => {
          expect(await printed({ table: 't_00', column: ['id'] }, settings, '-p', 's=other')).toEqual(['9']);
        },
      );

    test.each([
      ['', 'Asia/Shanghai'],
      ['?serverTimezone=Asia/Shanghai', 'UTC'],
      ['?serverTimezone=GMT%2B8', 'UTC'],
    ])('instants are compared and shown in the zone that JDBC would use: %s', async (settings, TZ) => {
      const project = await fresh(
        `CREATE TABLE t (v ${name === 'mysql' ? 'TIMESTAMP' : 'TIMESTAMPTZ'})`,
        "INSERT INTO t VALUES ('2026-02-28 15:00:00'), ('2026-02-28 17:00:00')",
      );
      const connection = [{ table: ['t'], jdbcUrl: `jdbc:${project.url.replace(/etl:.*@/, '')}${settings}` }];
      const reader = {
        username: 'etl',
        password: PASSWORD,
        column: ['v'],
        where: "v >= '2026-03-01'",
        connection,
      };
      project.write({ 'job.json': job([`${name}reader`, reader], PRINT) });
      await bothWays(project, [], ({ stdout }) => expect(stdout).toBe('2026-03-01 01:00:00\n'), {
        TZ,
        SOURCE_PASSWORD: PASSWORD,
      });
    });

    test('a CHAR has the padding that JDBC would give it', async () => {
      expect(
        await printed({ table: 't_00', column: ["CAST('a' AS CHAR(3)) AS c", 'id'], where: 'k = 1' }),
      ).toEqual([name === 'mysql' ? 'a|1' : 'a  |1']);
    });

    test("a DataWorks script overwrites a business date's partition", async () => {
      const project = await fresh(
        ...SHARDS,
        'CREATE TABLE ods (id INTEGER PRIMARY KEY, dt VARCHAR(8))',
        "INSERT INTO ods VALUES (0, '20260228'), (9, '20260301')",
      );
      const steps = [
        {
          stepType: name,
          category: 'reader',
          parameter: { datasource: 'db', table: 't_00', column: ['id'] },
        },
        {
          stepType: 'odps',
          category: 'writer',
          parameter: {
            datasource: 'db',
            table: 'ods',
            column: ['*'],
            partition: "dt='${bizdate}'",
            truncate: true,
          },
        },
      ];
      project.write({
        'job.json': { type: 'job', version: '2.0', steps, setting: { errorLimit: { record: '0' } } },
      });
      await bothWays(project, ['--bizdate', '20260301'], async () =>
        expect(await project.sql('SELECT * FROM ods ORDER BY id')).toEqual([
          '0|20260228',
          '1|20260301',
          '2|20260301',
          '3|20260301',
        ]),
      );
    });
  });
}

test('the examples of loads give their rows', async () => {
  const project = new Project();
  cpSync(join(ROOT, 'examples/loads'), project.folder, { recursive: true });
  const run = (...args) => expect(project.restage(...args)).toMatchObject({ status: 0 });
  for (const name of ['set-up', 'department-cost']) run('run', `${name}.yaml`);
  for (const name of ['dated-file', 'dated-table']) {
    run('backfill', `${name}.yaml`, '--from', '20260301', '--to', '20260302');
    run('run', `${name}.yaml`, '--bizdate', '20260301');
  }
  for (const database of ['warehouse', 'finance'])
    expect(rowsIn(project.path(`work/${database}.db`), 'SELECT * FROM departmentcost ORDER BY 1')).toEqual([
      'sales,124.75',
      'stores,80.00',
    ]);
  expect(rowsIn(project.path('work/warehouse.db'), 'SELECT id, pt FROM ods_orders ORDER BY 1')).toEqual([
    '1,20260301',
    '2,20260301',
    '3,20260302',
  ]);
  await project.run({ IN: read('out/ods_user_log'), OUT: write('IN', 'out.csv') });
  expect(project.lines('out.csv')).toEqual(['u1,/home,20260301', 'u2,/cart,20260301', 'u1,/pay,20260302']);
});
