// Phases that overlap, and phases that must run again.
import { describe, expect, test } from 'vitest';
import { Project, range, read, text, write } from '../../support/project.js';

const numbers = { header: true, schema: { n: 'int32' } };
const copies = (names) =>
  Object.fromEntries(
    names.flatMap((name) => [
      [name, read(`${name}.csv`, numbers)],
      [`${name}_OUT`, write(name, `${name}.out`)],
    ]),
  );

describe('independent phases on the pool', () => {
  const options = { nodes: 3, tuning: { executor: 'threads', splitBytes: 300 } };
  const lines = range(2000);
  const file = (bad) => text(['n', ...lines.map((n) => (n === bad ? 'bad' : n))]);

  test('each write their file in order, and are announced in turn', async () => {
    const names = ['A', 'B', 'C', 'D', 'E'];
    const project = new Project(Object.fromEntries(names.map((name) => [`${name}.csv`, file()])));
    const announced = [];
    const onEvent = ({ type, phase }) => type === 'progress' && announced.push(phase);
    await project.run(copies(names), { ...options, onEvent });
    for (const name of names) expect(project.read(`${name}.out`)).toBe(text(lines));
    expect(announced.filter((phase, at) => phase !== announced[at - 1])).toEqual([1, 2, 3, 4, 5]);
  });

  test('tell the fault of the earlier one, though a later one fails sooner', async () => {
    const project = new Project({ 'A.csv': file(), 'B.csv': file(1999), 'C.csv': file(0) });
    expect((await project.failure(copies(['A', 'B', 'C']), options)).message).toMatch(/^B.csv:2001: /);
    expect(project.has('A.out')).toBe(false);
  });

  test('stop when an earlier one fails', async () => {
    const project = new Project({
      'A.csv': 'n\nbad\n',
      'B.csv': file(),
      'slow.mjs': `import { appendFileSync } from 'node:fs';
        export const functions = { 'Slow(n: int32): int32'(n) {
          appendFileSync(new URL('calls', import.meta.url), '.');
          Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 20);
          return n;
        } };`,
    });
    const stages = {
      ...copies(['A', 'B']),
      T: { type: 'transform', from: 'B', set: { n: 'Slow(n)' } },
      B_OUT: write('T', 'B.out'),
    };
    project.write({ calls: '', 'job.yaml': { functions: ['slow.mjs'], stages } });
    expect((await project.failure('job.yaml', options)).message).toMatch(/^A.csv:2: /);
    expect(project.read('calls').length).toBeLessThan(lines.length);
  });
});

test('the first rows of a large file are right, though they take too long to be found without threads', async () => {
  const project = new Project({
    'A.csv': text(['n,pad', ...range(200_000).map((n) => `${n},${'x'.repeat(90)}`)]),
    'slow.mjs': `const cell = new Int32Array(new SharedArrayBuffer(4));
      export const functions = { 'Slow(n: int32): int32': (n) => (n === 0 && Atomics.wait(cell, 0, 0, 300), n) };`,
  });
  const stages = {
    A: read('A.csv', { header: true, schema: { n: 'int32', pad: 'string' } }),
    T: { type: 'transform', from: 'A', where: 'Mod(Slow(n), 9000) = 0', select: ['n'] },
    H: { type: 'head', from: 'T', rows: 3 },
    OUT: write('H', 'out.csv'),
  };
  project.write({ 'job.yaml': { functions: ['slow.mjs'], stages } });
  await project.run('job.yaml', { nodes: 2 });
  expect(project.read('out.csv')).toBe(text([0, 9000, 18000]));
});

test.each([[[0]], [[29]], [[3, 4]], [[5, 20, 29]]])(
  'quoted text that looks like records misleads no split, in the rows %j of two files',
  async (misleading) => {
    const note = (row) => (misleading.includes(row) ? `"${'7,inside\n'.repeat(3000)}"` : 'x'.repeat(500));
    const rows = range(30, (row) => `${row},${note(row)}`);
    const project = new Project({
      'in/a.csv': text(['n,note', ...rows]),
      'in/b.csv': text(['n,note', ...rows]),
    });
    for (const executor of ['inline', 'threads']) {
      const stages = { IN: read('in/*.csv'), OUT: write('IN', 'out.csv') };
      await project.run(stages, { nodes: 2, tuning: { executor, splitBytes: 2000 } });
      expect(project.read('out.csv')).toBe(text([...rows, ...rows]));
    }
  },
);

test("a sample of blocks that meets such text has only the file's own rows", async () => {
  const rows = range(
    400,
    (row) => `${row},${row % 100 === 50 ? `"${'7,inside\n'.repeat(4000)}"` : 'x'.repeat(300)}`,
  );
  const project = new Project({ 'in.csv': text(['n,note', ...rows]) });
  for (const seed of range(8)) {
    const some = { type: 'sample', from: 'IN', percent: 50, blocks: true, seed };
    await project.run({ IN: read('in.csv'), SOME: some, OUT: write('SOME', 'out.jsonl') });
    expect(project.lines('out.jsonl').filter((line) => JSON.parse(line).note === 'inside')).toEqual([]);
  }
});

test('scratch files go once they have been read, or their phase has been given up', async () => {
  const probe = `import { readdirSync } from 'node:fs';
    const count = () => readdirSync(new URL('state/scratch', import.meta.url), { recursive: true, withFileTypes: true })
      .filter((one) => one.isFile()).length;
    export const functions = { 'Files(n: int32): int32'() {
      for (const until = Date.now() + 60_000; Date.now() < until && count() > 1; )
        Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 10);
      return count();
    } };`;
  const sorted = (from, by) => ({ type: 'sort', from, by });
  const stages = {
    IN: read('in.csv', { header: true, schema: { n: 'int32', note: 'string' } }),
    A: sorted('IN', ['note']),
    SUMS: { type: 'aggregate', from: 'A', by: ['n'], compute: { size: 'max(Len(note))' } },
    B: sorted('SUMS', ['n']),
    SEEN: { type: 'transform', from: 'B', select: { files: 'Files(n)' } },
    OUT: write('SEEN', 'out.csv'),
  };
  // The text in quotes misleads a split, so the first phase runs twice.
  const rows = range(30, (row) => `1,${row === 20 ? `"${'7,inside\n'.repeat(3000)}"` : 'x'.repeat(500)}`);
  const project = new Project({
    'in.csv': text(['n,note', ...rows]),
    'probe.mjs': probe,
    'job.yaml': { functions: ['probe.mjs'], stages },
  });
  await project.run('job.yaml', { tuning: { splitBytes: 2000 } });
  expect(project.lines('out.csv')).toEqual(['1']);
});
