import { expect, test } from 'vitest';
import { copyJob, Project, read, write } from '../support/project.js';

const params = { $RESTAGE_TEST_IN: {}, 'SET.MAX': {}, WORD: { secret: true } };
const schema = { ID: 'int32' };

test('check names the values that may come later, and run refuses to go without them', () => {
  const stages = {
    IN: read('#$RESTAGE_TEST_IN#/a.csv', { schema, maxRejects: '#SET.MAX#' }),
    SOME: { type: 'transform', from: 'IN', where: 'ID > SET.MAX', set: { W: 'WORD' } },
    OUT: write('SOME', 'out.csv'),
    BAD: write('IN.reject', 'bad.csv'),
  };
  const project = new Project({ 'job.yaml': { params, stages } });
  const [checked, ran] = [project.restage('check', 'job.yaml'), project.restage('run', 'job.yaml')];
  expect([checked.status, ran.status]).toEqual([0, 2]);
  expect(checked.stderr).not.toContain('not checked');
  for (const name of Object.keys(params))
    for (const { stderr } of [checked, ran]) expect(stderr).toContain(`the parameter ${name} has no value`);
});

test('a stage that needs such a value is passed over, and other mistakes are still found', () => {
  const stages = {
    A: read('#$RESTAGE_TEST_IN#/a.csv', { header: true }),
    B: read('b.csv', { schema, header: '#SET.MAX#' }),
    C: read('#$RESTAGE_TEST_IN#/c.csv', { schema }),
    OUT: write('C', 'out.csv'),
  };
  const wrong = { ...stages, T: { type: 'transform', from: 'C', where: 'IDD > SET.MAX' } };
  const project = new Project({ 'job.yaml': { params, stages }, 'wrong.yaml': { params, stages: wrong } });
  const { status, stderr } = project.restage('check', 'job.yaml');
  expect(status).toBe(0);
  expect(stderr).toMatch(/\?\?\?\/a.csv: there is no such file[^]*B needs a value that is unknown/);
  expect(project.restage('check', 'wrong.yaml')).toMatchObject({
    status: 2,
    stderr: expect.stringContaining('parameter IDD'),
  });
});

test('a plain parameter with no value fails the check', () => {
  const project = new Project({ 'job.yaml': copyJob('#DAY#.csv', 'out.csv', { params: { DAY: {} } }) });
  expect(project.restage('check', 'job.yaml').status).toBe(2);
});

test("a sequence's jobs get stand-ins from the project, and open no connection with one", () => {
  const project = new Project({
    'restage.yaml': {
      paramSets: { DB: { params: { FILE: {}, DIR: {}, UNUSED: {} } } },
      connections: { db: 'sqlite:#DB.FILE#' },
    },
    'job.yaml': {
      stages: {
        IN: { type: 'read', connection: 'db', table: 't', schema },
        OUT: write('IN', '#DB.DIR#/a.csv'),
      },
    },
    'all.yaml': { steps: { LOAD: { job: 'job.yaml' } } },
  });
  const { status, stderr } = project.restage('check', 'all.yaml');
  expect(stderr).toMatch(/DB.DIR has no value[^]*DB.FILE is not set/);
  expect(stderr).not.toContain('UNUSED');
  expect(status).toBe(0);
});

test('a value stays unknown through defaults, steps and containers', () => {
  const stages = { IN: read('b.csv', { schema, header: '#H#' }), OUT: write('IN', 'out.csv') };
  const project = new Project({
    'default.yaml': { params: { 'SET.H': {}, H: '#SET.H#' }, stages },
    'job.yaml': { params: { H: {} }, stages },
    'step.yaml': { params: { 'SET.H': {} }, steps: { LOAD: { job: 'job.yaml', params: { H: '#SET.H#' } } } },
    'container.yaml': {
      params: { 'SET.H': {} },
      stages: { C: { type: 'container', params: { H: '#SET.H#' }, stages } },
    },
  });
  for (const file of ['default.yaml', 'step.yaml', 'container.yaml'])
    expect(project.restage('check', file)).toMatchObject({
      status: 0,
      stderr: expect.stringContaining('IN needs a value that is unknown'),
    });
});

test('a real value is never taken for an unknown one', () => {
  const account = '0000000000001';
  const project = new Project({
    'secret.yaml': copyJob('a.csv', 'out.csv', { params: { WORD: { secret: true } } }),
    'wrong.yaml': {
      params: { H: account },
      stages: { IN: read('b.csv', { schema, header: '#H#' }), OUT: write('IN', 'out.csv') },
    },
  });
  expect(project.restage('params', 'secret.yaml', '-p', `WORD=${account}`).stdout).toBe('WORD=********\n');
  expect(project.restage('check', 'wrong.yaml').status).toBe(2);
});
