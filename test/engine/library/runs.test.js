import { cpSync, readFileSync, truncateSync, writeFileSync } from 'node:fs';
import { userInfo } from 'node:os';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { listRuns, readLog } from '../../../engine/index.ts';
import { setClock } from '../../support/clock.js';
import { copyJob, Project, range, ROOT } from '../../support/project.js';

const files = { 'job.yaml': copyJob('#F#.csv', 'out.csv', { params: { F: 'in' } }), 'in.csv': 'v\n1\n2\n' };

test('runs and logs tell what ran and why it failed, as text and as JSON', () => {
  const project = new Project(files);
  project.restage('run', 'job.yaml');
  project.restage('run', 'job.yaml', '-p', 'F=\x1b[2Jabsent');
  expect(JSON.parse(project.restage('runs', '--json').stdout)).toMatchObject([
    { batch: 2, status: 'failed', error: expect.stringContaining('absent.csv') },
    {
      batch: 1,
      job: 'job',
      status: 'ok',
      user: userInfo().username,
      params: { F: 'in' },
      links: { IN: 2, OUT: 2 },
      endMs: expect.any(Number),
    },
  ]);
  expect(project.restage('runs', 'job', '--status', 'ok').stdout).toMatch(
    /^BATCH.*\n1 +job +ok +\d{4}-.*\n$/,
  );
  expect(project.restage('logs').stdout).toMatch(/F=\\u001b\[2Jabsent\n[^]*FATAL.*absent.csv/);
  expect(
    JSON.parse(project.restage('logs', '1', '--json').stdout).entries.map(({ message }) => message),
  ).toEqual([
    'Starting Job job.',
    'IN,0: Import complete; 2 records imported successfully, 0 rejected.',
    'OUT,0: Export complete; 2 records exported successfully, 0 rejected.',
    'Finished Job job.',
  ]);
  expect(project.restage('logs', '9')).toMatchObject({ status: 2, stderr: 'there is no run 9\n' });
});

test('processes that run together get a batch number each', async () => {
  const project = new Project({
    'job.yaml': copyJob('in.csv', '#N#.csv', { params: { N: null } }),
    'in.csv': 'v\n1\n',
  });
  await Promise.all(
    range(6, (index) => project.start('restage', ['run', 'job.yaml', '-p', `N=${index}`]).ended),
  );
  const runs = await listRuns({ folder: project.folder });
  expect(runs.map(({ batch, status }) => [batch, status])).toEqual(range(6, (index) => [6 - index, 'ok']));
  for (const { batch } of runs)
    expect((await readLog(batch, { folder: project.folder })).entries).toHaveLength(4);
});

test("old runs are forgotten, but not a job's latest status", async () => {
  const project = new Project({
    ...files,
    'rare.yaml': files['job.yaml'],
    'restage.yaml': 'historyDays: 10\n',
  });
  for (const [day, job] of [
    [1, 'rare'],
    [2, 'job'],
    [9, 'job'],
    [15, 'job'],
  ]) {
    setClock(new Date(2026, 0, day));
    await project.run(`${job}.yaml`);
  }
  expect((await listRuns({ folder: project.folder })).map(({ batch }) => batch)).toEqual([4, 3]);
  expect((await readLog('rare', { folder: project.folder })).run).toMatchObject({ batch: 1, status: 'ok' });
});

test('a damaged record is refused', async () => {
  const project = new Project(files);
  await project.run('job.yaml');
  const path = project.path('state/history/runs.mdb');
  writeFileSync(path, readFileSync(path, 'latin1').replaceAll('"status":"ok"', '"status":"no"'), 'latin1');
  expect(project.restage('runs')).toMatchObject({
    status: 1,
    stderr: expect.stringContaining('the run history is damaged'),
  });
});

test.each([8192, 12_000])('a history cut off at %i bytes is refused', async (bytes) => {
  const project = new Project(files);
  await project.run('job.yaml');
  truncateSync(project.path('state/history/runs.mdb'), bytes);
  expect(await project.start('restage', ['run', 'job.yaml']).ended).toMatchObject({
    status: 1,
    stderr: expect.stringContaining('the run history'),
  });
});

test('a history and a baseline of format 1 still open, whole', async () => {
  const project = new Project();
  cpSync(join(ROOT, 'test/stored/format-1/nights'), project.folder, { recursive: true });
  expect(await listRuns({ folder: project.folder })).toMatchObject([
    { batch: 4, job: 'job', status: 'ok', parent: 3, links: { OUT: 2 } },
    { batch: 3, job: 'seq', status: 'failed', steps: { COMPARE: 'ok', LOAD: 'failed' } },
    { batch: 2, job: 'job', status: 'ok' },
    { batch: 1, job: 'seq', status: 'ok' },
  ]);
  expect((await readLog(3, { folder: project.folder })).entries.at(-1).message).toBe('Job seq aborted.');
  expect(await project.write({ 'in.csv': 'k,v\n1,a\n2,b\n' }).run('job.yaml')).toMatchObject({ batch: 5 });
  expect(project.rows('out.csv')).toEqual(['2,b,U', '3,c,D']);
});
