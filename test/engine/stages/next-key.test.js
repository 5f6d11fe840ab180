import { expect, test } from 'vitest';
import { Project, SETTINGS, write } from '../../support/project.js';

const NEXT = "KeyMgtGetNextValue('D')";
const stagesWith = (transform) => ({
  IN: { type: 'generate', rows: 50, columns: { N: '@INROWNUM' } },
  T: { type: 'transform', from: 'IN', ...transform },
  OUT: write('T', 'out.csv', { header: false }),
});

test.each([
  ['two calls', { select: { A: NEXT, B: NEXT } }, 100, 100],
  ['a variable that is read twice', { vars: { v: NEXT }, select: { A: 'v', B: 'NullToZero(v)' } }, 100, 50],
  ['the passes of a loop', { loop: { while: '@ITERATION <= 3' }, select: { A: NEXT } }, 150, 150],
  ['partitions', { partitioning: 'roundrobin', where: '@PARTITIONNUM >= 0', select: { A: NEXT } }, 50, 50],
  ['the rows that reach the call', { where: 'N <= 7', select: { A: NEXT } }, 7, 7],
])('gives new ids for %s', async (_, transform, count, distinct) => {
  const project = new Project();
  await project.run(stagesWith(transform), { ...SETTINGS['three nodes and tiny batches'], firstLoad: true });
  const ids = project.lines('out.csv').flatMap((line) => line.split(',').map(Number));
  expect([ids.length, new Set(ids).size, Math.max(...ids)]).toEqual([count, distinct, distinct]);
});

test.each([
  { vars: { v: { expr: 'v', initial: NEXT, type: 'int64' } }, select: { A: 'v' } },
  { loop: { while: '@ITERATION <= 3', vars: { v: NEXT } }, select: { A: 'v' } },
])('is refused where it would not be called for each row: %j', async (transform) => {
  const { message } = await new Project().failure(stagesWith(transform), { firstLoad: true });
  expect(message).toContain('cannot be in an initial value');
});

test('a preview makes no key', () => {
  const project = new Project({ 'job.yaml': { stages: stagesWith({ select: { A: NEXT } }) } });
  expect(project.restage('preview', 'job.yaml', 'T').status).toBe(0);
  expect(project.files().filter((name) => name.includes('keys/'))).toEqual([]);
});
