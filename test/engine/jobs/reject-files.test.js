import { expect, test } from 'vitest';
import { Project, read, SETTINGS, write } from '../../support/project.js';

const numbers = (path) => read(path, { header: true, schema: { N: 'int32' } });
const FILES = { 'a.csv': 'N\n1\nx\n0\n', 'b.csv': 'N\n2\n' };
const STAGES = {
  A: numbers('a.csv'),
  B: numbers('b.csv'),
  ALL: { type: 'funnel', from: ['A', 'B'] },
  OUT: write('ALL', 'out.csv'),
};

test.each(Object.entries(SETTINGS).slice(0, 2))(
  'a path keeps and counts the bad rows of every read: %s',
  async (_, settings) => {
    const project = new Project({
      ...FILES,
      'J.yaml': { params: { DAY: '0301' }, rejects: 'bad/#DAY#.*.csv', stages: STAGES },
    });
    const { links } = await project.run('J.yaml', settings);
    expect(links).toMatchObject({ 'A.reject': 1, 'B.reject': 0, OUT: 3 });
    expect(project.lines('bad/0301.A.csv')).toEqual([
      'source,line,column,reason,record',
      expect.stringMatching(/^a.csv,3,N,.*,x$/),
    ]);
    expect(project.lines('bad/0301.B.csv')).toHaveLength(1);
  },
);

test('from chooses the stages, whose reject links others may read and check too', async () => {
  const stages = {
    A: numbers('a.csv'),
    A_rejects: write('A.reject', 'own.csv'),
    SHARE: { type: 'transform', from: 'A', set: { N: '6 / N' } },
    OUT: write('SHARE', 'out.csv'),
  };
  const job = (from, more) => ({ 'J.yaml': { rejects: { path: '*.jsonl', from }, stages, ...more } });
  const project = new Project({ ...FILES, ...job(['A', 'SHARE']) });
  await project.run('J.yaml');
  expect(['own.csv', 'A.jsonl', 'SHARE.jsonl'].map((file) => project.lines(file).length)).toEqual([1, 1, 1]);
  expect((await project.write(job('A')).failure('J.yaml')).message).toContain('SHARE.reject');
  project.write(job('SHARE', { checks: { 'SHARE.reject': { atMost: 0 } } }));
  expect((await project.failure('J.yaml')).message).toMatch(/SHARE\.reject has 1 row/);
});

test('it suits a read of any format', async () => {
  const names = ['t.ds', 't.parquet', 't.jsonl'];
  const project = new Project(FILES);
  await project.run({
    B: numbers('b.csv'),
    ...Object.fromEntries(names.map((name, at) => [`W${at}`, write('B', name)])),
  });
  for (const name of names) {
    await project
      .write({ 'J.yaml': { rejects: '*.bad', stages: { IN: read(name), OUT: write('IN', 'o.csv') } } })
      .run('J.yaml');
    expect(project.lines('o.csv')).toEqual(['2']);
  }
});

test('each use of a shared container has its own files', async () => {
  const use = { type: 'container', use: 'C.yaml' };
  const project = new Project({
    ...FILES,
    'C.yaml': { rejects: 'bad/*.csv', stages: { A: numbers('a.csv') }, outputs: { ROWS: 'A' } },
  });
  await project.run({
    ONE: use,
    TWO: use,
    ALL: { type: 'funnel', from: ['ONE', 'TWO'] },
    OUT: write('ALL', 'o.csv'),
  });
  expect(project.files('bad')).toEqual(['ONE.A.csv', 'TWO.A.csv']);
});

test.each([
  ['bad.csv', /needs a \*/],
  ['{path: "*.csv", from: [AL]}', /no stage AL\b/],
  ['{path: "*.csv", from: ALL}', /no link ALL.reject/],
  ['"#NOPE#/*.csv"', /NOPE/],
  ['[a]', /expected a path/],
])('the mistake in %s is shown at the setting', async (rejects, message) => {
  const project = new Project({
    ...FILES,
    'J.yaml': `stages: ${JSON.stringify(STAGES)}\nrejects: ${rejects}\n`,
  });
  const failure = await project.failure('J.yaml');
  expect(failure.message).toMatch(message);
  expect(failure.message).toContain('J.yaml:2:');
});
