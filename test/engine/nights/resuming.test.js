// What a resumed sequence must do again, and what it must not.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { rmSync } from 'node:fs';
import { expect, test } from 'vitest';
import { copyJob, Project, read, shell, until, waitFor, write } from '../../support/project.js';

const GATE = { command: ['test', '-e', 'open'] };
const appending = (from, more = {}) => ({
  stages: { IN: read(from), OUT: write('IN', 'all.csv', { mode: 'append' }) },
  ...more,
});

test('a command runs again once a job before it has, though that was in another run', async () => {
  const project = new Project({
    'in.csv': 'v\nwrong\n',
    'job.yaml': copyJob('in.csv', 'out.csv'),
    'inner.yaml': { steps: { JOB: { job: 'job.yaml' } } },
    'seq.yaml': {
      steps: {
        INNER: { job: 'inner.yaml' },
        LOAD: { command: shell('cat out.csv >>loaded'), after: 'INNER' },
        LAST: { ...GATE, after: 'LOAD' },
      },
    },
  });
  await project.failure('seq.yaml');
  await project.write({ 'in.csv': 'v\nright\n' }).run('seq.yaml', { endAt: 'INNER' });
  await project.failure('seq.yaml');
  await project.write({ open: '' }).run('seq.yaml');
  expect(project.lines('loaded')).toEqual(['wrong', 'right']);
});

test.each([
  ['nothing else has changed', {}, ['head', 'a', 'b', 'c']],
  ['the file is begun anew', { 'head.csv': 'v\nanother\n' }, ['another', 'a', 'b', 'c']],
])('jobs that append to one file do so once where %s', async (_, changes, expected) => {
  const project = new Project({
    ...{ 'head.csv': 'v\nhead\n', 'a.csv': 'v\na\n', 'b.csv': 'v\nb\n' },
    'begin.yaml': copyJob('head.csv', 'all.csv'),
    'add.yaml': appending('#ITEM#.csv', { params: { ITEM: null } }),
    'seq.yaml': {
      steps: {
        BEGIN: { job: 'begin.yaml' },
        ADD: { job: 'add.yaml', forEach: ['a', 'b', 'c'], parallel: 1, after: 'BEGIN' },
      },
    },
  });
  await project.failure('seq.yaml');
  await project.write({ 'c.csv': 'v\nc\n', ...changes }).run('seq.yaml');
  expect(project.lines('all.csv')).toEqual(expected);
});

test('a job with a secret in its paths is not repeated, and the secret is not stored', async () => {
  const project = new Project({
    'hunter2.csv': 'v\n1\n',
    'add.yaml': appending('#PW#.csv', { params: { PW: { secret: true } } }),
    'seq.yaml': { steps: { ADD: { job: 'add.yaml' }, LAST: { ...GATE, after: 'ADD' } } },
  });
  await project.failure('seq.yaml', { params: { PW: 'hunter2' } });
  expect(project.holding('hunter2')).toEqual([]);
  await project.write({ open: '' }).run('seq.yaml', { params: { PW: 'hunter2' } });
  expect(project.lines('all.csv')).toEqual(['1']);
});

test("another value of a project's parameter is another run, and a restart has the earlier one", () => {
  const project = new Project({
    'restage.yaml': 'params: {$DAY: }\n',
    'seq.yaml': {
      steps: {
        EXTRACT: { command: shell('echo $DAY >>trace') },
        LAST: { command: shell('test -e open && echo end#$DAY# >>trace'), after: 'EXTRACT' },
      },
    },
  });
  const run = (DAY, ...flags) => project.command('restage', ['run', 'seq.yaml', ...flags], { DAY }).status;
  expect([run('1'), run('2')]).toEqual([1, 1]);
  const sound = project.read('seq.yaml');
  project.write({ 'seq.yaml': sound.replace('"after"', '"aftr"') });
  expect(run('3', '--restart')).toBe(2);
  project.write({ 'seq.yaml': sound, open: '' });
  expect([run('3', '--restart'), project.lines('trace')]).toEqual([0, ['1', '2', 'end2']]);
});

test('variables are worked out again from a command that is never skipped', async () => {
  const steps = {
    ASK: { command: ['cat', 'answer'], checkpoint: false },
    SET: { variables: { V: 'ASK.$CommandOutput' }, after: 'ASK' },
    USE: { command: shell('test -e open && echo #V# >used'), after: 'SET' },
  };
  const project = new Project({ answer: 'old', 'seq.yaml': { steps } });
  await project.failure('seq.yaml');
  await project.write({ answer: 'new', open: '' }).run('seq.yaml');
  expect(project.lines('used')).toEqual(['new']);
});

test('a run of only some rows leaves nothing for a whole one to skip', async () => {
  const project = new Project({
    'in.csv': 'v\n1\n2\n',
    'job.yaml': copyJob('in.csv', 'out.csv'),
    'seq.yaml': { steps: { JOB: { job: 'job.yaml' }, LAST: { ...GATE, after: 'JOB' } } },
  });
  await project.failure('seq.yaml', { rowsMax: 1 });
  await project.write({ open: '' }).run('seq.yaml');
  expect(project.lines('out.csv')).toEqual(['1', '2']);
});

test('a step that did not run has the status 99', async () => {
  const steps = {
    A: { command: ['true'] },
    B: { command: ['true'], after: { A: 'failed' } },
    C: { command: shell('echo #B.$JobStatus# >seen'), after: 'A' },
  };
  const project = new Project({ 'seq.yaml': { steps } });
  await project.run('seq.yaml');
  expect(project.lines('seen')).toEqual(['99']);
});

test('a secret stays hidden over several lines, on a malformed line, and where it looks like a date', async () => {
  const params = { PW: { secret: true } };
  const project = new Project({
    'loud.yaml': { params, steps: { A: { command: shell('echo "$P" >&2; false'), env: { P: '#PW#' } } } },
    'outer.yaml': { steps: { INNER: { job: 'loud.yaml' } } },
    'bad.params': 'PW hunter3\n',
  });
  const tries = [
    { params: { PW: 'hunter1\nhunter2' } },
    { paramFile: project.path('bad.params') },
    { params: { PW: 'a$[hunter4]' } },
  ];
  for (const options of tries)
    expect((await project.failure('outer.yaml', options)).message).not.toContain('hunter');
  rmSync(project.path('bad.params'));
  expect(project.holding('hunter')).toEqual([]);
});

test('a command ends with a run that is killed, but what an earlier one left running goes on', async () => {
  const waiting = waitFor('go');
  const steps = {
    LEAVE: { command: shell(`mkfifo held; (${waiting}; touch left) >/dev/null 2>&1 &`) },
    HOLD: { command: shell(`trap '' TERM; (touch begun; ${waiting}) >held & wait`), after: 'LEAVE' },
  };
  const project = new Project({ 'seq.yaml': { steps } });
  const { child } = project.start('restage', ['run', 'seq.yaml']);
  await until(() => project.has('held')).toBe(true);
  // It reads until the last writer has ended.
  const reading = once(spawn('cat', [project.path('held')]), 'close');
  await until(() => project.has('begun')).toBe(true);
  child.kill('SIGKILL');
  await reading;
  project.write({ go: '' });
  await until(() => project.has('left')).toBe(true);
});

test('a restart does not put a default in the place of a value that held a secret', async () => {
  const params = { PW: { secret: true }, TABLE: 'trial', URL: 'etl:#PW#@dw' };
  const steps = { A: { command: shell('echo $T >>trace; test -e open'), env: { T: '#TABLE#' } } };
  const project = new Project({ 'seq.yaml': { params, steps } });
  const given = { PW: 'sales', TABLE: 'sales_2026' };
  await project.failure('seq.yaml', { params: given });
  project.write({ open: '' });
  const { message } = await project.failure('seq.yaml', { restart: true, params: { PW: 'sales' } });
  expect(message).toContain('the earlier value of TABLE held a secret');
  await project.run('seq.yaml', { restart: true, params: given });
  expect(project.lines('trace')).toEqual(['sales_2026', 'sales_2026']);
});

test('a step that has nothing to do is not said to have been done by an earlier run', () => {
  const steps = { EMPTY: { ...GATE, forEach: [] }, IDLE: { steps: { A: { ...GATE, when: '0' } } } };
  const project = new Project({ 'seq.yaml': { steps } });
  expect(project.restage('run', 'seq.yaml').status).toBe(0);
  expect(
    project
      .restage('logs')
      .stdout.match(/[A-Z]+ (skipped|finished)/g)
      .sort(),
  ).toEqual(['EMPTY finished', 'IDLE finished']);
});
