import { cpSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { check } from '../../../engine/index.ts';
import { Project, range, read, ROOT, SETTINGS, text, write } from '../../support/project.js';

const hashing = (options, reading) => ({
  IN: read('in.csv', reading),
  IT: { type: 'hashfile', from: 'IN', path: 'kept/rows.hf', key: ['k'], ...options },
});
const dumping = {
  IN: read('kept/rows.hf', { format: 'hashfile' }),
  OUT: write('IN', 'out.csv', { nulls: '\\N' }),
};

async function contents(project, settings) {
  await project.run(dumping, settings);
  return project.lines('out.csv');
}

test.each(Object.entries(SETTINGS))(
  'the last row of a key wins, in the job and in a later one: %s',
  async (_, settings) => {
    const rows = range(
      3000,
      (index) => `${index % 1000},${'x'.repeat(index === 2500 ? 100_000 : index % 200)}${index}`,
    );
    const project = new Project({ 'in.csv': text(['k,v', ...rows]), 'ask.csv': 'k\n7\n-1\n' });
    const schema = { k: 'int32', v: 'string' };
    await project.run(
      {
        ...hashing({}, { header: true, schema }),
        ASK: read('ask.csv', { header: true, schema: { k: 'int64' } }),
        FOUND: { type: 'lookup', from: 'ASK', in: 'IT', on: ['k'], missing: 'continue' },
        OUT: write('FOUND', 'found.csv'),
      },
      { ...settings, tuning: { ...settings.tuning, splitBytes: 50_000 } },
    );
    expect(project.lines('found.csv')).toEqual([rows[2007], '-1,']);
    expect(await contents(project, settings)).toEqual(rows.slice(2000));
    expect([project.files('kept'), project.files('state/scratch')]).toEqual([['rows.hf'], []]);
  },
);

test('a file of many parts, with keys too long for LMDB, is read whole on threads', async () => {
  const key = (index) => `${'k'.repeat(2500)}${String(index).padStart(5, '0')}`;
  const project = new Project({ 'in.csv': text(['k', ...range(8000, (index) => key(7999 - index))]) });
  await project.run(hashing());
  expect(await contents(project, SETTINGS.threads)).toEqual(range(8000, key));
});

test('append updates and adds, replace starts afresh, and an empty file is a file', async () => {
  const project = new Project();
  const load = async (content, options) => {
    await project.write({ 'in.csv': content }).run(hashing(options));
    return contents(project);
  };
  await load('k,v\na,1\nb,2\n', { mode: 'append' });
  expect(await load('v,k\n3,b\n4,c\n', { mode: 'append' })).toEqual(['a,1', 'b,3', 'c,4']);
  await expect(load('k,v\n', { mode: 'append', key: ['v'] })).rejects.toThrow('its key is k, not v');
  await expect(load('k,v\n', { mode: 'create' })).rejects.toThrow('already exists');
  expect(await load('k,v\n')).toEqual([]);
});

test('a null key is a bad row, and the old file stays', async () => {
  const project = new Project({ 'in.csv': 'k,v\na,1\n' });
  await project.run(hashing());
  project.write({ 'in.csv': 'k,v\nb,2\n-,3\n' });
  expect((await project.failure(hashing({}, { nulls: '-' }))).message).toMatch(
    /^in.csv:3: k: there is no value/,
  );
  expect(await contents(project)).toEqual(['a,1']);
});

test('damage anywhere is an error that names the file', async () => {
  const project = new Project({ 'in.csv': text(['k', ...range(500)]) });
  await project.run(hashing());
  const whole = readFileSync(project.path('kept/rows.hf'));
  const flipped = (at) => Buffer.from(whole).fill(whole[at] ^ 1, at, at + 1);
  const places = [
    ...range(20, (step) => Math.floor((step * whole.length) / 20)),
    ...range(20, (step) => whole.length - 1 - 7 * step),
  ];
  for (const bytes of [...places.map(flipped), whole.subarray(0, 5000), whole.subarray(4096), Buffer.of()]) {
    writeFileSync(project.path('kept/rows.hf'), bytes);
    expect(await project.failure(dumping)).toEqual({
      kind: 'run',
      message: expect.stringMatching(/^kept\/rows.hf: .*hashed file/),
    });
  }
});

test('a file of format 1 opens', async () => {
  const project = new Project();
  cpSync(join(ROOT, 'test/stored/format-1/rows.hf'), project.path('kept/rows.hf'));
  expect(await contents(project)).toEqual(['a,123456789012345678901.25,2026-03-01', '東,\\N,1969-12-31']);
});

test("a read's schema must be that of the hashed file", async () => {
  const project = new Project({ 'in.csv': 'k,v\n1,a\n' });
  const declaring = (k) => ({ ...dumping, IN: { ...dumping.IN, schema: { k, v: 'string' } } });
  await project.run(hashing());
  await project.run(declaring('string'));
  expect(project.lines('out.csv')).toEqual(['1,a']);
  expect((await project.failure(declaring('int32'))).message).toMatch(
    /column 1 is .* in this hashed file, but .*int32/,
  );
});

test.each([
  ['a.hf', 'hashfile'],
  ['a.ds', 'dataset'],
  ['a.csv', 'text'],
])('%s need not exist to be checked', async (path, format) => {
  const project = new Project();
  const sorting = (by, schema) => ({
    IN: read(path, { format, ...(schema && { schema }) }),
    IT: { type: 'sort', from: 'IN', by },
    OUT: write('IT', 'out.csv'),
  });
  const checking = (stages) => check({ stages }, { folder: project.folder });
  expect(await checking(sorting('k', { k: 'int32' }))).toEqual([]);
  await expect(checking(sorting('z', { k: 'int32' }))).rejects.toThrow('no column z');
  expect(await checking(sorting('k'))).toEqual([
    expect.stringContaining('there is no such file, and no schema'),
  ]);
  expect((await project.failure(sorting('k'))).message).toContain('there is no such file');
});

test('a sequence is checked past a file whose columns nothing tells', async () => {
  const project = new Project({
    'a.yaml': { stages: { IN: read('in.csv'), OUT: write('IN', 'a.ds') } },
    'b.yaml': {
      stages: {
        OLD: read('old.csv'),
        IN: read('a.ds'),
        SORTED: { type: 'sort', from: 'IN', by: 'k' },
        IT: { type: 'compare', before: 'OLD', after: 'SORTED', key: 'k' },
        OUT: write('IT', 'out.csv'),
      },
    },
  });
  const steps = { A: { job: 'a.yaml' }, B: { job: 'b.yaml', after: 'A' } };
  expect(await check({ steps }, { folder: project.folder })).toHaveLength(3);
});
