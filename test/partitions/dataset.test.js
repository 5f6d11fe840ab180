import { spawnSync } from 'node:child_process';
import * as fs from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { explain, openDataset } from '../../engine/index.ts';
import { loaded, loading, node } from '../support/dataset.js';
import { Project, range, read, ROOT, text, write } from '../support/project.js';

const EVERY_TYPE = {
  int8: ['-128', '127'],
  int16: ['-32768', '32767'],
  int32: ['-2147483648', '2147483647'],
  int64: ['-9223372036854775808', '9007199254740993'],
  uint8: ['0', '255'],
  uint16: ['0', '65535'],
  uint32: ['0', '4294967295'],
  uint64: ['4294967296', '18446744073709551615'],
  sfloat: ['-1.5', '0.25'],
  dfloat: ['0.1', '-123456.789'],
  'decimal[5,2]': ['-0.01', '999.99'],
  'decimal[38,10]': ['-9999999999999999999999999999.9999999999', '900719.9254740993'],
  string: ['', '東西 😀'],
  raw: ['00ff', '80'],
  date: ['0001-01-01', '9999-12-31'],
  'time[microseconds]': ['00:00:00.000000', '23:59:59.999999'],
  'timestamp[microseconds]': ['1969-12-31 23:59:59.999999', '9999-12-31 23:59:59.999999'],
};

describe('values of every type', () => {
  const lines = [0, 1, 2].map((row) =>
    Object.values(EVERY_TYPE)
      .map((values) => values[row] ?? 'NULL')
      .join(','),
  );
  const schema = Object.fromEntries(
    Object.keys(EVERY_TYPE).map((type, index) => [`c${index}`, `nullable ${type}`]),
  );
  const hasPolars =
    spawnSync(process.execPath, ['-e', 'require("nodejs-polars")'], { cwd: ROOT }).status === 0;
  async function stored() {
    const project = new Project({ 'in.csv': text(lines) });
    await project.run({ IN: read('in.csv', { schema, nulls: 'NULL' }), OUT: write('IN', 'a.ds') });
    return project;
  }

  test('come back as they went in', async () => {
    const project = await stored();
    await project.run({ IN: read('a.ds'), OUT: write('IN', 'out.csv', { nulls: 'NULL' }) });
    expect(project.lines('out.csv')).toEqual(lines);
  });

  // npm test installs it first.
  test.skipIf(!hasPolars && !process.env.CI)('are the same to Polars', async () => {
    const { default: pl } = await import('nodejs-polars');
    const project = await stored();
    const frame = pl.readIPC(fs.readFileSync(project.path(`state/disk/${project.files('state/disk')[0]}`)));
    const columns = Object.keys(EVERY_TYPE).map((_, index) => pl.col(`c${index}`));
    const formats = { datetimeFormat: '%Y-%m-%d %H:%M:%S%.6f', timeFormat: '%H:%M:%S%.6f' };
    const raw = Object.keys(EVERY_TYPE).indexOf('raw');
    const written = frame
      .select(...columns.filter((_, index) => index !== raw))
      .writeCSV({ includeHeader: false, nullValue: 'NULL', ...formats });
    expect(String(written).replaceAll('""', '')).toBe(
      text(lines.map((line) => line.split(',').toSpliced(raw, 1).join(','))),
    );
    // Polars hands no binary value to JavaScript, but it does a list of bytes.
    expect(
      frame
        .getColumn(`c${raw}`)
        .cast(pl.List(pl.UInt8))
        .toArray()
        .map((bytes) => bytes && Buffer.from(bytes).toString('hex')),
    ).toEqual([...EVERY_TYPE.raw, null]);
  });
});

test('what format 1 stored still opens, whole', async () => {
  const project = new Project({ 'keys.csv': 'k\nb\nnew\na\n' });
  fs.cpSync(join(ROOT, 'test/stored/format-1'), project.folder, { recursive: true });
  await project.run({
    IN: read('changes.ds'),
    OUT: write('IN', 'out.csv', { unchanged: '=' }),
    MORE: read('keys.csv'),
    KEYS: { type: 'keygen', from: 'MORE', keys: { id: { domain: 'K', of: 'k' } } },
    IDS: write('KEYS', 'ids.csv'),
  });
  expect(project.rows('out.csv')).toEqual(['a,=,2026-03-02,U,101', 'b,123456789012345678.90,,I,100']);
  expect(project.lines('ids.csv')).toEqual(['b,100', 'new,102', 'a,101']);
});

test.each([
  [{ hash: ['id'] }, (sizes) => Math.min(...sizes) > 400],
  [{ range: ['id'] }, (sizes) => Math.min(...sizes) > 480],
  ['roundrobin', (sizes) => String(sizes) === '500,500'],
  ['random', (sizes) => Math.min(...sizes) > 400],
  ['single', (sizes) => String(sizes) === '1000,0'],
  ['entire', (sizes) => String(sizes) === '1000,1000'],
])(
  'partitioning %j spreads the rows, and they read right under another node count',
  async (partitioning, isSpread) => {
    const { project, describe } = await loaded(1000, { partitioning });
    expect(describe().partitions.map(({ records }) => records)).toSatisfy(isSpread);
    await project.run(
      {
        IN: read('a.ds'),
        ALL: { type: 'transform', from: 'IN', where: '@INROWNUM > 0' },
        OUT: write('ALL', 'out.csv'),
      },
      { nodes: 3 },
    );
    expect(project.read('out.csv')).toBe(project.read('in.csv'));
  },
);

test.each([[{ hash: ['id'] }], [{ modulus: 'id' }], [{ range: ['id'] }], ['roundrobin']])(
  'a table too wide for each task to write all its partitions is exchanged first, by %j',
  async (partitioning) => {
    const names = ['id', ...range(399).map((at) => `c${at}`)];
    const rows = range(600).map((id) => names.map((_, at) => id + at).join());
    const project = new Project({ 'in.csv': text([names, ...rows]) });
    const IN = read('in.csv', {
      header: true,
      schema: Object.fromEntries(names.map((name) => [name, 'int32'])),
    });
    const tuning = { splitBytes: 20_000 };
    const partitionsAfter = async (more, nodes) => {
      await project.run({ IN, OUT: write('IN', 'a.ds', { partitioning, ...more }) }, { nodes, tuning });
      return JSON.parse(project.command('orchadmin', ['describe', '-json', 'a.ds']).stdout).partitions.length;
    };
    expect(await partitionsAfter({}, 3)).toBe(3);
    expect(project.files().filter((name) => name.endsWith('.arrow'))).toHaveLength(3);
    expect(await partitionsAfter({ mode: 'append' }, 4)).toBe(3);
    const stages = {
      A: read('a.ds'),
      BY: { type: 'aggregate', from: 'A', by: ['id'], compute: { n: 'count()', last: 'max(c398)' } },
      OUT: write('BY', 'out.csv'),
    };
    await project.run(stages, { nodes: 3 });
    expect(project.lines('out.csv').sort()).toEqual(
      range(600)
        .map((id) => `${id},2,${id + 399}`)
        .sort(),
    );
  },
);

test('a dataset that is partitioned as a job needs is not exchanged, and its order and partitioning are handed on', async () => {
  const { project, run, describe } = await loaded(100, { partitioning: { hash: ['id'] } });
  const joining = (key) => ({
    A: read('a.ds'),
    B: read('a.ds'),
    IDS: { type: 'transform', from: 'B', select: [key] },
    J: { type: 'join', left: 'A', right: 'IDS', key, kind: 'full' },
    OUT: write('J', 'out.csv'),
  });
  const plan = (key) => explain({ stages: joining(key) }, { folder: project.folder, nodes: 2 });
  expect([(await plan('id')).includes('exchange'), (await plan('name')).includes('exchange')]).toEqual([
    false,
    true,
  ]);
  await run(joining('id'));
  expect(project.rows('out.csv')).toEqual(project.rows('in.csv'));
  await run({
    IN: read('a.ds'),
    SAME: write('IN', 'b.ds'),
    BY: { type: 'sort', from: 'IN', by: 'name desc' },
    SORTED: write('BY', 'c.ds'),
  });
  expect(describe('b.ds')).toMatchObject({
    partitioning: { method: 'hash', key: ['id'] },
    preservePartitioning: true,
  });
  expect(describe('c.ds')).toMatchObject({
    sortedBy: [{ column: 'name', descending: true }],
    preservePartitioning: false,
  });
});

test('appending keeps the stored nodes, refuses other columns, and forgets a partitioning that no longer holds', async () => {
  const { project, run, describe } = await loaded();
  await project.run(loading('a.ds', { mode: 'append', partitioning: { modulus: 'id' } }), {
    nodes: 3,
    config: undefined,
  });
  expect(describe()).toMatchObject({
    records: 12,
    partitions: [{ node: 'd1', records: 6 }, { node: 'd2' }],
    partitioning: { method: 'modulus' },
  });
  await run(loading('a.ds', { mode: 'append' }));
  expect(describe()).toMatchObject({ records: 18, partitioning: { method: 'auto' } });
  expect(
    (
      await project.failure({
        IN: read('in.csv', { header: false }),
        OUT: write('IN', 'a.ds', { mode: 'append' }),
      })
    ).message,
  ).toMatch(/^a.ds: column 1 is id: int32 in this dataset/);
});

test('pools choose the nodes and the disks, and a node uses all its disks', async () => {
  const { project, run, describe } = await loaded();
  project.write({
    'config.apt': `{ ${node('boss', 'pools "conductor"', '')} ${node('d1', 'pools "" "one"', 'resource disk "d1" {} resource disk "d3" {pools "" "export"}')} ${node('d2')} }`,
  });
  const folders = (path) =>
    describe(path).segments.flatMap(({ files }) => files.map((file) => file.path.split('/').at(-2)));
  for (const mode of ['replace', 'append']) await run(loading('one.ds', { pool: 'one', mode }));
  await run(loading('export.ds', { diskPool: 'export', partitioning: 'roundrobin' }));
  await run(loading('all.ds', { partitioning: 'roundrobin' }));
  expect(['one.ds', 'export.ds', 'all.ds'].map(folders)).toEqual([['d1', 'd3'], ['d3'], ['d1', 'd2']]);
  expect((await project.failure(loading('x.ds', { pool: 'two' }))).message).toMatch(
    /no node is in the pool "two"/,
  );
});

test('a reader is not broken by a replace', async () => {
  const { project, run, data } = await loaded();
  const dataset = await openDataset(project.path('a.ds'));
  project.write({ 'in.csv': '8,x\n' });
  await run(loading());
  const ids = [];
  for await (const { id } of dataset.rows()) ids.push(id);
  dataset.close();
  expect([ids, data().length]).toEqual([[0, 2, 4, 1, 3, 5], 1]);
});

test('a bad row of a dataset is told by the line that it came from', async () => {
  const { project } = await loaded();
  expect(
    (
      await project.failure({
        IN: read('a.ds'),
        IT: { type: 'transform', from: 'IN', set: { x: '1 / (id - 3)' } },
        OUT: write('IT', 'out'),
      })
    ).message,
  ).toMatch(/^in.csv:4: x: division by zero/);
});

test('any changed byte, or a cut, is an error that names the file', async () => {
  const { project, data, orchadmin } = await loaded(4, { partitioning: 'single' });
  const [name] = data();
  const bytes = fs.readFileSync(project.path(name));
  for (const damaged of [
    ...range(bytes.length, (at) => Buffer.from(bytes).fill(bytes[at] ^ 1, at, at + 1)),
    bytes.subarray(0, -1),
  ]) {
    project.write({ [name]: damaged });
    const dataset = await openDataset(project.path('a.ds'));
    await expect(dataset.rows().next()).rejects.toThrow(`${name}: the data file is damaged`);
    dataset.close();
  }
  expect(orchadmin('verify', 'a.ds')).toMatchObject({ status: 1, stderr: expect.stringContaining(name) });
  fs.rmSync(project.path(name));
  expect(orchadmin('dump', 'a.ds')).toMatchObject({
    status: 1,
    stderr: expect.stringMatching(`${name} is missing`),
  });
});
