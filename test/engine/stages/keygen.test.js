import * as fs from 'node:fs';
import { availableParallelism } from 'node:os';
import { describe, expect, test, vi } from 'vitest';
import { explain } from '../../../engine/index.ts';
import { Project, range, read, SETTINGS, text, write } from '../../support/project.js';

vi.mock('node:os', async (original) => ({ ...(await original()), availableParallelism: vi.fn(() => 2) }));

const keying = (key = {}, more = {}) => ({
  IN: read('in.csv', { nulls: 'NULL' }),
  KEYS: { type: 'keygen', from: 'IN', keys: { ID: { domain: 'IP', of: ["'ACMS'", 'k'], ...key } } },
  OUT: write('KEYS', 'out.csv'),
  ...more,
});

async function idsOf(project, keys, options) {
  await project.write({ 'in.csv': text(['k', ...keys]) }).run(keying(), options);
  const rows = project.lines('out.csv').map((line) => line.split(','));
  expect(rows.map(([key]) => key)).toEqual(keys.map(String));
  return rows.map(([, id]) => id);
}

test.each([1, 6, 14])('a key of %i letters keeps its id beside longer keys that start with it', (size) => {
  const stem = 'F'.repeat(size);
  const pairs = [...range(400, (row) => `${stem},X${row},${row + 1}`), `${stem},\\N,401`];
  const project = new Project({ 'keys.csv': text(['a,b,id', ...pairs]) });
  expect(project.restage('keys', 'load', 'IP', 'keys.csv').stderr).toBe('IP: 401 keys added\n');
  expect(project.restage('keys', 'load', 'IP', 'keys.csv').stderr).toBe('IP: 0 keys added\n');
});

test('a domain has a shard for each core of the machine that made it, and serves on any other', async () => {
  const [project, keys] = [new Project(), range(3000)];
  availableParallelism.mockReturnValue(24);
  const ids = await idsOf(project, keys, { firstLoad: true }).finally(() =>
    availableParallelism.mockReturnValue(2),
  );
  expect(project.files('state/keys/IP').filter((name) => name.endsWith('.mdb'))).toHaveLength(32);
  expect(project.read('state/keys/IP/ledger')).toMatch(/^restage keys 2 /);
  expect(await idsOf(project, [...keys, 'new'], { nodes: 3 })).toEqual([...ids, '3001']);
});

test('a key keeps its id for ever, under any settings, and ids are dense', async () => {
  const project = new Project();
  const known = new Map();
  for (const [night, settings] of Object.values(SETTINGS).entries()) {
    const keys = range(
      4000,
      (row) => `${(row * 7919 + night * 1500) % 9000}${'x'.repeat(row % 1000 === 0 ? 1800 : 0)}`,
    );
    keys.push(...keys.slice(0, 50));
    const ids = await idsOf(project, keys, {
      ...settings,
      tuning: { ...settings.tuning, splitBytes: 4000 },
      firstLoad: night === 0,
    });
    expect(
      keys.filter((key, row) => (known.get(key) ?? known.set(key, ids[row]).get(key)) !== ids[row]),
    ).toEqual([]);
  }
  expect([...known.values()].map(Number).sort((a, b) => a - b)).toEqual(
    range(known.size, (index) => index + 1),
  );
});

test('parts never run together, and null or blank ones give no key', async () => {
  const project = new Project({ 'in.csv': 'a,b\n1,23\n12,3\n1,\n,1\nNULL,1\n"", \n' });
  await project.run(keying({ of: ["'S'", 'a', 'b'] }), { firstLoad: true });
  const ids = project.lines('out.csv').map((line) => line.split(',')[2]);
  expect([ids.slice(0, 4).sort(), ids.slice(4)]).toEqual([
    ['1', '2', '3', '4'],
    ['', ''],
  ]);
});

test('missing keys can be left null or rejected, and are then not made', async () => {
  const project = new Project();
  await idsOf(project, ['a'], { firstLoad: true });
  await project.write({ 'in.csv': 'k\nb\na\nNULL\n' }).run(keying({ missing: 'continue' }));
  expect(project.lines('out.csv')).toEqual(['b,', 'a,1', '"",']);
  await project.run(keying({ missing: 'reject' }, { BAD: write('KEYS.reject', 'bad.csv') }));
  expect([project.lines('out.csv'), project.lines('bad.csv')]).toEqual([
    ['a,1', '"",'],
    ['b,ID,the domain IP does not have this key'],
  ]);
  expect(await idsOf(project, ['c'])).toEqual(['2']);
});

test('a domain is made only on request', async () => {
  const project = new Project({ 'in.csv': 'k\na\n' });
  expect((await project.failure(keying())).message).toMatch(/no key domain IP[^]*--first-load/);
  expect(project.restage('keys', 'create', 'IP', '--start', '9007199254740993').status).toBe(0);
  expect(await idsOf(project, ['a'])).toEqual(['9007199254740993']);
  expect(project.restage('keys', 'create', 'IP').stderr).toMatch(/already exists/);
  expect(project.restage('keys', 'list').stdout).toBe('IP\t1 keys\tnext 9007199254740994\n');
  expect((await project.failure(keying({ domain: 'ip' }), { firstLoad: true })).message).toMatch(/spelt IP/);
  expect((await project.failure(keying({ domain: '../IP' }))).kind).toBe('job');
});

test('runs at the same time agree', async () => {
  const project = new Project();
  project.restage('keys', 'create', 'IP');
  const jobs = range(3, (job) => {
    project.write({
      [`${job}.csv`]: text(['k', ...range(20_000, (row) => row + 5000 * job)]),
      [`${job}.yaml`]: { stages: keying({}, { IN: read(`${job}.csv`), OUT: write('KEYS', `${job}.out`) }) },
    });
    return project.start('restage', ['run', `${job}.yaml`]).ended;
  });
  expect((await Promise.all(jobs)).map(({ status }) => status)).toEqual([0, 0, 0]);
  const pairs = new Set(range(3).flatMap((job) => project.lines(`${job}.out`)));
  expect([pairs.size, new Set([...pairs].map((pair) => pair.split(',')[1])).size]).toEqual([30_000, 30_000]);
});

describe('a damaged store', () => {
  const SHARD = 'state/keys/IP/shard-3.mdb';
  const keys = range(5000, (row) => `key${row}`);
  const edit = (project, name, change) =>
    project.write({ [name]: change(fs.readFileSync(project.path(name))) });

  test.each(
    Object.entries({
      'a missing shard': (project) => fs.rmSync(project.path(SHARD)),
      'a cut shard': (project) => edit(project, SHARD, (bytes) => bytes.subarray(0, -4096)),
      'a changed key': (project) =>
        edit(project, SHARD, (bytes) =>
          Buffer.from(bytes.toString('latin1').replaceAll('key1', 'kez1'), 'latin1'),
        ),
      'a shard of noise': (project) => edit(project, SHARD, (bytes) => bytes.fill(0xa5, 8192)),
      'a shard with no header': (project) => edit(project, SHARD, (bytes) => bytes.fill(0, 0, 8192)),
    }),
  )('is an error that names the file: %s', async (_, damage) => {
    const project = new Project();
    await idsOf(project, keys, { firstLoad: true });
    damage(project);
    expect((await project.failure(keying(), { firstLoad: true })).message).toMatch(
      `${SHARD}: the key store is damaged`,
    );
  });

  test.each([SHARD, 'state/keys/IP/ledger'])(
    'is found when %s alone is restored from a backup',
    async (name) => {
      const project = new Project();
      await idsOf(project, keys.slice(0, 2000), { firstLoad: true });
      const backup = fs.readFileSync(project.path(name));
      await idsOf(project, keys);
      project.write({ [name]: backup });
      expect((await project.failure(keying())).message).toMatch(/shard-\d.mdb: the key store is damaged/);
    },
  );

  test('is never started afresh for want of its ledger', async () => {
    const project = new Project();
    await idsOf(project, keys, { firstLoad: true });
    fs.rmSync(project.path('state/keys/IP/ledger'));
    expect((await project.failure(keying(), { firstLoad: true })).message).toMatch(
      /ledger: the key store is damaged/,
    );
  });

  test('is not what a whole copy is taken for', async () => {
    const [project, copy] = [new Project(), new Project()];
    const ids = await idsOf(project, keys, { firstLoad: true });
    fs.cpSync(project.path('state'), copy.path('state'), { recursive: true });
    expect(await idsOf(copy, keys)).toEqual(ids);
  });
});

describe('restage keys', () => {
  test('loads its own dump, with keys of any shape', async () => {
    const [project, other] = [new Project({ 'in.csv': 'k,j\n"a,""b",\\N\n東,\n' }), new Project()];
    for (const of of [['k'], ['k', 'j']]) await project.run(keying({ of }), { firstLoad: true });
    const dump = project.restage('keys', 'dump', 'IP').stdout;
    expect(dump.replace(/\d\n/g, '\n').split('\n').sort()).toEqual([
      '',
      '"a,""b","\\N",',
      '"a,""b",\\N,',
      '東,,',
      '東,\\N,',
    ]);
    expect(other.write({ dump }).restage('keys', 'load', 'IP', 'dump').stderr).toBe('IP: 4 keys added\n');
    expect(other.restage('keys', 'load', 'IP', 'dump').stderr).toBe('IP: 0 keys added\n');
    expect(other.restage('keys', 'dump', 'IP').stdout).toBe(dump);
  });

  test.each([
    ['a;1\nb;2\n', 0, 'IP: 2 keys added'],
    ['Exported keys\ncustomer,ip_id\na,1\n', 0, 'IP: 1 key added'],
    ['Exported keys\na,1\nb,2\n', 1, 'line 1 or line 2\n  Remove any line that is neither'],
    ['a,n/a\nb,2\n', 1, '"n/a" is neither an id nor'],
  ])('never takes the first key of %j for a header', (content, status, message) => {
    expect(new Project({ 'keys.csv': content }).restage('keys', 'load', 'IP', 'keys.csv')).toMatchObject({
      status,
      stderr: expect.stringContaining(message),
    });
  });

  test.each([
    ['1;a\n2;b\n', ['--id', '1']],
    [Buffer.from('\ufeffa;1\nb;2\n', 'utf16le'), ['--encoding', 'UTF-16']],
  ])('finds the delimiter of keys with no header: %#', (content, flags) => {
    const project = new Project({ 'keys.csv': content });
    project.restage('keys', 'load', 'IP', 'keys.csv', ...flags);
    expect(project.restage('keys', 'dump', 'IP').stdout.split('\n').sort()).toEqual(['', 'a,1', 'b,2']);
  });

  test("loads an older warehouse's keys, and numbering goes on above them", async () => {
    const project = new Project({ 'old.txt': 'IP_ID|SRC|CUST_NO\n500|ACMS|a\n70|ACMS|b\n' });
    expect(project.restage('keys', 'load', 'IP', 'old.txt', '--id', 'ip_id').status).toBe(0);
    expect(await idsOf(project, ['a', 'b', 'c'])).toEqual(['500', '70', '501']);
  });

  test.each([
    ['ACMS,new,9\nACMS,a,2\n', /more.csv:2: the key "ACMS", "a" has the id 1, not 2/],
    ['ACMS,new,9\nACMS,b,1\n', /more.csv:2: the id 1 belongs to "ACMS", "a"/],
    ['ACMS,b,5\nACMS,b,6\n', /more.csv:2: the key "ACMS", "b" has the id 5, not 6/],
    ['ACMS,b,5\nACMS,c,5\n', /more.csv:2: the id 5 belongs to "ACMS", "b"/],
    ['ACMS,b,5\nACMS,c,0\n', /more.csv:2: .* not a positive/],
  ])('refuses %j, and loads none of it', async (content, message) => {
    const project = new Project({ 'more.csv': content });
    await idsOf(project, ['a'], { firstLoad: true });
    expect(project.restage('keys', 'load', 'IP', 'more.csv')).toMatchObject({
      status: 1,
      stderr: expect.stringMatching(message),
    });
    expect(project.restage('keys', 'dump', 'IP').stdout).toBe('ACMS,a,1\n');
  });
});

test('rows that fit in memory are read once, and others twice, with the same ids', async () => {
  const keys = range(30_000, (row) => `key${(row * 7919) % 20_000}`);
  const project = new Project({ 'in.csv': text(['k', ...keys]), 'more.csv': 'k\nkey5\nNULL\nother\n' });
  const stages = keying(
    {},
    { MORE: read('more.csv', { nulls: 'NULL' }), BOTH: { type: 'funnel', from: ['IN', 'MORE'] } },
  );
  stages.KEYS.from = 'BOTH';
  const outcomes = [];
  for (const [memory, reads] of [
    ['1G', 1],
    ['64K', 2],
  ]) {
    const options = {
      folder: project.folder,
      nodes: 3,
      memory,
      firstLoad: true,
      tuning: { splitBytes: 20_000 },
    };
    expect((await explain({ stages }, options)).match(/^ +IN: read/gm)).toHaveLength(reads);
    await project.run(stages, options);
    outcomes.push(project.rows('out.csv'));
  }
  expect(outcomes[0]).toHaveLength(30_003);
  expect(new Set(outcomes[0].map((line) => line.split(',')[1])).size).toBe(20_002);
  expect(outcomes[1]).toEqual(outcomes[0]);
});
