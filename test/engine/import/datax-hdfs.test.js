// DataX's plugins for HDFS, over folders.
import { gunzipSync } from 'node:zlib';
import { readFileSync } from 'node:fs';
import { DuckDBInstance } from '@duckdb/node-api';
import { expect, test } from 'vitest';
import { importJobs } from '../../../engine/index.ts';
import { job } from '../../support/datax.js';
import { Project, read, write } from '../../support/project.js';

const defaultFS = 'hdfs://namenode:8020';
const TO_FILE = ['txtfilewriter', { path: '.', fileName: 'out', writeMode: 'truncate', fieldDelimiter: '|' }];
const FROM_FILE = ['txtfilereader', { path: 'in.csv', nullFormat: '~' }];
const typed = (columns) => Object.entries(columns).map(([name, type]) => ({ name, type }));
const reader = (path, more) => ['hdfsreader', { defaultFS, path, fileType: 'text', column: ['*'], ...more }];
const writer = (more) => [
  'hdfswriter',
  {
    ...{
      defaultFS,
      path: '/hive/t/dt=${dt}',
      fileName: 't',
      fileType: 'text',
      fieldDelimiter: '\t',
      writeMode: 'truncate',
    },
    column: typed({ id: 'BIGINT', name: 'string' }),
    ...more,
  },
];

async function imported(project, content, map = { [`${defaultFS}/hive`]: 'wh' }) {
  const { errors } = await importJobs([project.write({ 'job.json': content }).path('job.json')], {
    out: project.folder,
    map,
  });
  return errors.map(({ message }) => message).join('\n');
}

async function ran(project, content, params) {
  expect(await imported(project, content)).toBe('');
  return project.run('job.yaml', { params });
}

test('text goes to a partition as Hive reads it, and leaves the files of others', async () => {
  const project = new Project({ 'in.csv': '007,"a,""b"\n2,\n~,~\nx,bad\n', 'wh/t/dt=1/other': '9\tz\n' });
  const content = job(FROM_FILE, writer({ nullFormat: '\\N', encoding: 'GBK' }), {});
  for (const dt of ['1', '2', '1']) await ran(project, content, { dt });
  expect(project.files('wh')).toEqual(['t/dt=1/other', 't/dt=1/t', 't/dt=2/t']);
  expect(project.read('wh/t/dt=1/t')).toBe('7\ta,"b\n2\t\n\t\n');
  expect(project.lines('rejects/job/WRITER.csv')[1]).toMatch(/^x,bad,id,/);
});

test('append adds to gzipped text, and nonConflict refuses it', async () => {
  const project = new Project();
  const content = (writeMode) => job(FROM_FILE, writer({ writeMode, compress: 'GZIP' }));
  for (const row of ['1,a\n', '2,b\n'])
    await ran(project.write({ 'in.csv': row }), content('append'), { dt: '1' });
  expect(String(gunzipSync(readFileSync(project.path('wh/t/dt=1/t.gz'))))).toBe('1\ta\n2\tb\n');
  await expect(ran(project, content('nonConflict'), { dt: '1' })).rejects.toThrow(/exists/);
});

test.each([
  ['/hive/t', ['1|a', '2|b', '3|c']],
  ['/hive/t/*', ['1|a', '2|b', '3|c']],
  ['/hive/t/dt=1/', ['1|a', '2|b']],
  [`${defaultFS}/hive/t/dt=?`, ['1|a', '2|b', '3|c']],
  ['/hive/t/*/part-0*', ['1|a', '3|c']],
  ['/hive/t/dt=2/part-0', ['3|c']],
])('%s gives the files under it, with no column for a partition', async (path, rows) => {
  const project = new Project({
    ...{ 'wh/t/dt=1/part-0': '1\x01a\n', 'wh/t/dt=1/part-1': '2\x01b\n', 'wh/t/dt=2/part-0': '3\x01c\n' },
    ...{
      'wh/t/dt=1/_SUCCESS': '',
      'wh/t/dt=1/.part-0.crc': 'crc',
      'wh/t/dt=1/part-2': '',
      'wh/t2/part-0': '4\x01d\n',
    },
  });
  for (const column of [['*'], [0, 1].map((index) => ({ index, type: 'string' }))]) {
    await ran(project, job(reader(path, { fieldDelimiter: '\x01', column }), TO_FILE));
    expect(project.rows('out')).toEqual(rows);
  }
});

test.each(['dt=1', 'dt=1/', 'dt=1//', 'dt=*', 'dt=?/', 'dt=1/part-0'])(
  'a variable in a path may be %s',
  async (part) => {
    const project = new Project({ 'wh/t/dt=1/part-0': '1,a\n', 'wh/t/dt=1/_SUCCESS': 'x' });
    for (const path of ['/hive/t/${part}', '/hive/t/${part}/'].slice(0, part.endsWith('0') ? 1 : 2))
      for (const column of [['*'], [0, 1].map((index) => ({ index, type: 'string' }))]) {
        await ran(project, job(reader(path, { column }), TO_FILE), { part });
        expect(project.rows('out')).toEqual(['1|a']);
      }
  },
);

test("Parquet's booleans are words, its bytes are text, and nullFormat holds for all columns", async () => {
  const project = new Project({ 'wh/t/_SUCCESS': '' });
  const rows = "(true, 'é', 1), (false, 'NULL', 0), (NULL, 'x', NULL)";
  const duckdb = await (await DuckDBInstance.create()).connect();
  await duckdb.run(
    `COPY (SELECT a, encode(b), c::TINYINT FROM (VALUES ${rows}) t(a, b, c)) TO '${project.path('wh/t/0')}' (FORMAT parquet)`,
  );
  const chosen = (...types) => types.map((type, index) => ({ index, type }));
  for (const column of [['*'], chosen('string', 'string', 'string'), chosen('boolean', 'string', 'long')]) {
    await ran(project, job(reader('/hive/t', { fileType: 'parquet', nullFormat: 'NULL', column }), TO_FILE));
    expect(project.lines('out')).toEqual(['true|é|1', 'false|null|0', 'null|x|null']);
  }
});

test('Parquet is written with its types, as a table of partitions, and read by position', async () => {
  const project = new Project({ 'in.csv': '1,a,1.5,2026-03-01,2026-03-01 08:00:00\n2,NULL,~,~,~\n' });
  const column = typed({
    id: 'tinyint',
    name: 'varchar(9)',
    amt: 'decimal(6,2)',
    day: 'date',
    at: 'timestamp',
  });
  await ran(project, job(FROM_FILE, writer({ fileType: 'parquet', compress: 'SNAPPY', column })), {
    dt: '1',
  });
  await project.run({
    IN: read('wh/t', { tablePartition: { dt: '1' } }),
    OUT: write('IN', 'table', { header: true }),
  });
  expect(project.lines('table').slice(0, 2)).toEqual([
    'id,name,amt,day,at,dt',
    '1,a,1.50,2026-03-01,2026-03-01 08:00:00,1',
  ]);

  // Hive names the columns of some files after their positions.
  const columns = column.map((_, at) => `_col${at}`);
  await project.run({
    IN: read('wh/t/dt=1/t.parquet'),
    OUT: write('IN', 'wh/t/dt=2/000000_0', { format: 'parquet', columns }),
  });
  project.write({ 'wh/t/dt=2/_SUCCESS': '' });
  const chosen = [
    [4, 'date'],
    [2, 'double'],
    [1, 'string'],
    [0, 'long'],
  ].map(([index, type]) => ({ index, type }));
  await ran(
    project,
    job(reader('/hive/t', { fileType: 'PARQUET', nullFormat: 'NULL', column: chosen }), TO_FILE),
  );
  expect(project.lines('out').join(' ')).toBe(
    '2026-03-01 08:00:00|1.50|a|1 null|null|null|2 '.repeat(2).trim(),
  );
  await ran(project, job(reader('/hive/t', { fileType: 'parquet' }), TO_FILE));
  expect(project.lines('out')[2]).toBe('1|a|1.50|2026-03-01|2026-03-01 08:00:00');
});

test.each([
  [{ '/hive': 'wh' }, 'wh/t/dt=${dt}/t'],
  [{ [defaultFS]: '/mnt' }, '/mnt/hive/t/dt=${dt}/t'],
])('--map %j leads to %s', async (map, path) => {
  const project = new Project();
  await imported(project, job(FROM_FILE, writer()), map);
  expect(project.read('job.yaml')).toContain(`path: ${path}\n`);
});

test.each([
  [reader('/other'), TO_FILE, /path is in HDFS.*--map hdfs:\/\/namenode:8020=FOLDER/],
  [reader('/hive/t', { fileType: 'orc' }), TO_FILE, /fileType is "orc"/],
  [reader('/hive/t', { hivePartitionColumn: [{ value: 'dt' }] }), TO_FILE, /hivePartitionColumn/],
  [FROM_FILE, writer({ compress: 'bzip2' }), /compress is "bzip2"/],
  [FROM_FILE, writer({ column: typed({ a: 'array<int>' }) }), /a of the type array<int>/],
  [FROM_FILE, writer({ column: typed({ a: 'boolean' }) }), /has a boolean/],
  [FROM_FILE, writer({ column: typed({ a: 'boolean' }), fileType: 'parquet' }), /boolean/],
  [
    reader('/hive/t', { column: [{ index: 0, type: 'long' }] }),
    writer(),
    /2 columns, but the reader gives 1/,
  ],
])('%j into %j is a gap', async (from, to, message) => {
  expect(await imported(new Project(), job(from, to))).toMatch(message);
});
