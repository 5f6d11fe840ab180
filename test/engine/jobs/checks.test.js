import { expect, test } from 'vitest';
import { copyJob, Project, read, SETTINGS, shell, through, write } from '../../support/project.js';

/** The lines written, or else the error, after which nothing may be there. */
async function attempt(job, files, options = {}) {
  const project = new Project({ 'job.yaml': job, ...files });
  const error = await project.run('job.yaml', options).then(
    () => undefined,
    ({ message }) => message,
  );
  expect(project.has('out.csv')).toBe(!error);
  return error ?? project.lines('out.csv').join(' ');
}

test.each([
  [{ IN: { atLeast: 3, atMost: 3 }, OUT: { equals: 'SOME' } }, '2 3'],
  [{ IN: { atLeast: 4 } }, 'IN has 3 rows, and must have at least 4'],
  [{ SOME: { atMost: 1 } }, 'SOME has 2 rows, and must have at most 1'],
  [{ OUT: { equals: 'IN' } }, 'must have as many as IN, which has 3'],
  [{ SOM: { atMost: 1 } }, 'there is no link SOM'],
])('link counts: %j', async (checks, expected) => {
  const stages = {
    IN: read('in.csv'),
    SOME: { type: 'transform', from: 'IN', where: 'v <> "1"' },
    OUT: write('SOME', 'out.csv'),
  };
  for (const settings of Object.values(SETTINGS))
    expect(await attempt({ checks, stages }, { 'in.csv': 'v\n1\n2\n3\n' }, settings)).toContain(expected);
});

test.each([
  ['H|20260301\nv\n1\n2\nT|0002\n', '1 2'],
  ['\ufeffh|2026-03-01\r\nv\r\n1\r\n2\r\nt|  2\r\n', '1 2'],
  ['H|20260228\nv\n1\n2\nT|2\n', 'this delivery is for 20260228, and the run is for 20260301'],
  ['H|20260301\nv\n1\nT|2\n', 'it says that there are 2 rows, but 1 came'],
  ['H|20260301\nv\n1\n2\n', 'the trailer should read'],
])('a header and a trailer: %j', async (content, expected) => {
  const IN = read('in.csv', {
    skipHead: 1,
    skipFoot: 1,
    control: { header: 'H|{date}', trailer: 'T|{rows}' },
  });
  expect(
    await attempt(
      { stages: { IN, OUT: write('IN', 'out.csv') } },
      { 'in.csv': content },
      { bizdate: '20260301' },
    ),
  ).toContain(expected);
});

test('a control file counts the rows that a compare passes over', async () => {
  const stages = {
    OLD: read('old.csv'),
    NEW: read('new.csv', { control: { file: 'new.ok', says: '* {rows} {date}', date: '2026-01-05' } }),
    CHANGES: { type: 'compare', before: 'OLD', after: 'NEW', key: ['k'] },
    OUT: write('CHANGES', 'out.csv'),
  };
  const files = { 'old.csv': 'k\n1\n2\n', 'new.csv': 'k\n1\n2\n3\n' };
  expect(await attempt({ stages }, { ...files, 'new.ok': 'new.csv 3 20260105\n' })).toBe('3,I');
  expect(await attempt({ stages }, { ...files, 'new.ok': 'new.csv 4 20260105\n' })).toContain(
    '4 rows, but 3 came',
  );
  expect(await attempt({ stages }, files)).toContain('there is no such control file');
});

test('a filter stands in for the file, and its failure fails the run', async () => {
  expect(await through('v\na\n#b\n', undefined, { reading: { filter: ['grep', '-v', '^#'] } })).toEqual([
    'a',
  ]);
  const stages = {
    IN: read('in.csv', { filter: shell('head -2; echo broke >&2; exit 3') }),
    OUT: write('IN', 'out.csv'),
  };
  expect(await attempt({ stages }, { 'in.csv': 'v\n1\n2\n' })).toMatch(/exit code 3[^]*broke/);
});

test('a before command may deliver the input, and stops the job if it fails', async () => {
  expect(
    await attempt(
      copyJob('in.csv', 'out.csv', {
        before: shell('printf "v\\n1\\n" >in.csv'),
        after: ['test', '-s', 'out.csv'],
      }),
    ),
  ).toBe('1');
  expect(
    await attempt(copyJob('in.csv', 'out.csv', { before: ['no-such-program'] }), { 'in.csv': 'v\n1\n' }),
  ).toContain('there is no such program');
});
