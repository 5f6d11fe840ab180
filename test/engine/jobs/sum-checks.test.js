import { expect, test } from 'vitest';
import { Project, read, write } from '../../support/project.js';

const stages = {
  IN: read('in.csv', {
    header: true,
    schema: { ID: 'int32', AMT: 'nullable decimal[30,2]', NOTE: 'string' },
  }),
  KEPT: { type: 'filter', from: 'IN', where: 'ID < 3' },
  OUT: write('KEPT', 'out.csv'),
};
const projectWith = (checks) =>
  new Project({
    'in.csv': 'ID,AMT,NOTE\n1,90071992547409930.10,a\n2,,b\n3,-0.01,c\n',
    'job.yaml': { stages, checks },
  });

test('sums that agree pass', async () => {
  const project = projectWith({
    'sum(IN.AMT)': { equals: 'sum(KEPT.AMT) + sum KEPT.rest.AMT', atLeast: 0.5 },
    'sum(KEPT.rest.AMT)': { equals: '-0.01' },
  });
  expect((await project.run('job.yaml', { nodes: 2 })).status).toBe('ok');
});

test('a cent that is missing fails the run, or warns', async () => {
  const message =
    'sum(KEPT.AMT) is 90,071,992,547,409,930.1, and must be as much as sum(IN.AMT), which is 90,071,992,547,409,930.09';
  const strict = projectWith({ 'sum(KEPT.AMT)': { equals: 'sum(IN.AMT)' } });
  expect((await strict.failure('job.yaml')).message).toContain(message);
  expect(strict.has('out.csv')).toBe(false);
  const lenient = projectWith({ 'sum(KEPT.AMT)': { equals: 'sum(IN.AMT)', severity: 'warn' } });
  expect((await lenient.run('job.yaml')).warnings).toEqual([expect.stringContaining(message)]);
  expect(lenient.has('out.csv')).toBe(true);
});

test.each([
  ['sum(IN.NOTE)', 'not an integer or a decimal'],
  ['sum(IN.AMTS)', 'AMTS'],
  ['sum(INN.AMT)', 'there is no link INN'],
  ['sum(OUT.AMT)', 'Sum the link that it reads'],
])('%s is refused', async (sum, words) => {
  expect((await projectWith({ [sum]: { atLeast: 1 } }).failure('job.yaml')).message).toContain(words);
});

test('a share of a sum is bounded whatever its sign', async () => {
  const project = projectWith({ 'sum(KEPT.AMT)': { atMost: '10%', of: 'sum(KEPT.rest.AMT)' } });
  expect((await project.failure('job.yaml')).message).toContain('must be at most 10% of -0.01');
});
