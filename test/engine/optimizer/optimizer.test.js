// What the optimiser makes of a job, as `explain` shows it.
import { expect, test } from 'vitest';
import { explain } from '../../../engine/index.ts';
import { Project, range, read, text, write } from '../../support/project.js';

const csv = (rows) => text(['k,a,b', ...range(rows, (k) => `${k},${k % 7},${'x'.repeat(20)}`)]);
const FILES = { 'big.csv': csv(20_000), 'more.csv': csv(20_001), 'small.csv': csv(3) };

async function planOf(stages, options) {
  const plan = await explain({ stages }, { folder: new Project(FILES).folder, nodes: 2, ...options });
  const [, logical, physical] = /Logical plan\n([^]*?)(Phase 1[^]*)Links/.exec(plan);
  const lines = (part) => part.trimEnd().split('\n');
  return {
    logical: lines(logical).map((line) => line.trim().replace(/\(\/.*\//, '(')),
    steps: lines(physical).flatMap((line) => (line.startsWith('Phase') ? [] : line.trim())),
  };
}

const joining = (right) => ({
  L: read('big.csv'),
  R: read(right),
  J: { type: 'join', left: 'L', right: 'R', key: ['k'], clash: 'left' },
  OUT: write('J', 'out.csv'),
});

test('the logical plan has what the job says, whatever the optimiser then chooses', async () => {
  const [small, large] = await Promise.all(
    ['small.csv', 'more.csv'].map((right) => planOf(joining(right), { memory: '4M' })),
  );
  expect(small.logical.slice(0, 3)).toEqual([
    '#1 L: scan (read the text)',
    '#2 R: scan (read the text)',
    '#3 J: join by k from #1, #2',
  ]);
  expect(large.logical.slice(0, 3)).toEqual(small.logical.slice(0, 3));
  expect(small.steps).toContain('J: join k with R, broadcast');
  expect(large.steps.filter((step) => step.startsWith('J: exchange by k'))).toHaveLength(2);
});

test('an inner join indexes its left where only that is small, unless the order is needed', async () => {
  const stages = { ...joining('big.csv'), L: read('small.csv') };
  const isSwapped = async (more) =>
    (await planOf({ ...stages, ...more }, { memory: '4M' })).steps.some((step) => /left side/.test(step));
  expect(await isSwapped()).toBe(true);
  expect(await isSwapped({ J: { ...stages.J, kind: 'left' } })).toBe(false);
  const joined = { type: 'join', left: 'R', right: 'R', key: ['k'], clash: 'left' };
  const snowflake = { R: read('small.csv'), RR: joined, J: { ...stages.J, right: 'RR' } };
  expect(await isSwapped(snowflake)).toBe(false);
  expect(await isSwapped({ TOP: { type: 'head', from: 'J' }, OUT: write('TOP', 'out.csv') })).toBe(false);
});

test.each([{}, { tuning: { executor: 'threads', splitBytes: 50_000 } }])(
  'a join that is turned round gives the same rows, counts and line numbers: %j',
  async (options) => {
    const project = new Project({
      ...FILES,
      'left.csv': text(['a,name', '1,one', '9,none', '1,uno', '9,no', '2,2']),
    });
    const stages = {
      L: read('left.csv'),
      BIG: read('big.csv'),
      MORE: read('more.csv'),
      R: { type: 'funnel', from: ['BIG', 'MORE'] },
      J: { type: 'join', left: 'L', right: 'R', key: ['a'] },
      OUT: write('J', 'out.csv'),
    };
    const outcome = async (memory) => {
      const report = await project.run(stages, { ...options, nodes: 2, memory, fresh: true });
      return [report.stages.J, report.links.J, project.rows('out.csv')];
    };
    const swapped = await outcome('4M');
    expect(swapped[0]).toEqual({ filtered: 2 });
    expect(swapped).toEqual(await outcome('1G'));
    const T = { type: 'transform', from: 'J', where: "name = 'uno'", set: { n: 'AsInteger(name)' } };
    const failing = { ...stages, T, OUT: write('T', 'out.csv') };
    expect((await project.failure(failing, { ...options, nodes: 2, memory: '4M' })).message).toContain(
      'left.csv:4',
    );
  },
);

test('a source reads, and an exchange carries, only the columns that are needed', async () => {
  const { steps } = await planOf({
    IN: read('big.csv'),
    SORT: { type: 'sort', from: 'IN', by: ['k'] },
    SOME: { type: 'copy', from: 'SORT', select: ['a'] },
    OUT: write('SOME', 'out.csv'),
  });
  expect(steps.slice(0, 2)).toEqual(['IN: read the text [k, a]', 'SORT: sort by k [a]']);
});

test('stages that need the same rows in order share one sort', async () => {
  const { steps } = await planOf({
    IN: read('big.csv'),
    SUMS: { type: 'aggregate', from: 'IN', by: ['a'] },
    FIRST: { type: 'head', from: 'SUMS' },
    LAST: { type: 'tail', from: 'SUMS' },
    A: write('FIRST', 'a.csv'),
    B: write('LAST', 'b.csv'),
  });
  expect(steps.filter((step) => step.endsWith('restore the order'))).toHaveLength(1);
});

test('a source digests its own records only if the compare is its one reader', async () => {
  const stages = {
    OLD: read('big.csv'),
    NEW: read('more.csv'),
    DIFF: { type: 'compare', before: 'OLD', after: 'NEW', key: ['k'] },
    OUT: write('DIFF', 'out.csv'),
  };
  expect((await planOf(stages)).steps).toContain('NEW: read the records that differ [k, k to b]');
  expect((await planOf({ ...stages, ALL: write('NEW', 'all.csv') })).steps).toContain('NEW: read the text');
});

test('a stage that nothing reads does not run, and makes no keys', async () => {
  const project = new Project(FILES);
  const KEYS = { type: 'keygen', from: 'IN', keys: { id: { domain: 'K', of: 'k' } } };
  const { warnings } = await project.run(
    { IN: read('small.csv'), KEYS, OUT: write('IN', 'out.csv') },
    { firstLoad: true },
  );
  expect(warnings).toEqual([expect.stringContaining('nothing reads KEYS')]);
  expect(project.has('state/keys/K')).toBe(false);
});

test('first and last of one aggregate each find their own row', async () => {
  const project = new Project({ 'in.csv': 'k,v\nx,a\nX,b\nx,c\n' });
  const ENDS = { type: 'aggregate', from: 'IN', by: ['k ci'], compute: { F: 'first(v)', L: 'last(v)' } };
  await project.run({ IN: read('in.csv'), ENDS, OUT: write('ENDS', 'out.csv') });
  expect(project.lines('out.csv')).toEqual(['x,a,c']);
});

test('partitioning: same hides nothing of a source', async () => {
  const SOME = { type: 'sample', from: 'IN', percent: 50, blocks: true, partitioning: 'same' };
  const { steps } = await planOf({ IN: read('big.csv'), SOME, OUT: write('SOME', 'out.csv') });
  expect(steps[0]).toBe('IN: read the text, some blocks only [k to b]');
});

test("a dataset's ordinals are read where a later stage needs its order", async () => {
  const project = new Project(FILES);
  await project.run(
    { IN: read('big.csv'), OUT: write('IN', 'big.ds', { partitioning: { hash: ['k'] } }) },
    { nodes: 3 },
  );
  const ends = { type: 'aggregate', from: 'IN', compute: { first: 'first(k)', last: 'last(k)' } };
  await project.run({ IN: read('big.ds'), ENDS: ends, OUT: write('ENDS', 'out.csv') }, { nodes: 3 });
  expect(project.lines('out.csv')).toEqual(['0,19999']);
});
