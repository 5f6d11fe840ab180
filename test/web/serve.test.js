import { get } from 'node:http';
import { expect, test } from 'vitest';
import { untilRunsHaveExited } from '../support/processes.js';
import { copyJob, read, shell, until, write } from '../support/project.js';
import { serve } from '../support/serve.js';
import { served } from '../support/served.js';

const DAILY = copyJob('in/#DAY#.csv', 'out/#DAY#.csv', { params: { DAY: '$bizdate' } });
const WAITING = { steps: { WAIT: { wait: 'go', still: 0 } } };

test('a run is started, watched, listed and read', async () => {
  const { json, ask, api, events } = await served({ 'daily.yaml': DAILY, 'broken.yaml': 'stages: [' });
  const [status, { id }] = await ask('/api/runs', { job: 'daily', businessDate: '2026-03-01' });
  expect(status).toBe(202);
  const all = await events(id);
  const { run } = all.at(-1);
  expect(run).toMatchObject({
    status: 'ok',
    businessDate: '2026-03-01',
    rows: 2,
    params: { DAY: '20260301' },
  });
  const log = await json(`/api/runs/${id}/log`);
  expect(all.flatMap(({ entries = [] }) => entries)).toEqual(log);
  expect(await json(`/api/runs/${id}/log?after=${log[0].id}&limit=1`)).toEqual([log[1]]);
  expect((await json(`/api/runs/${id}/data/0`)).rows).toEqual([['1'], ['2']]);
  expect((await ask(`/api/runs/${id}/data/9`))[0]).toBe(404);
  expect((await json(`/api/runs/${id}/graph`)).nodes.map((node) => node.id)).toEqual(['IN', 'OUT']);
  expect(await json('/api/jobs')).toMatchObject([
    { name: 'broken', error: expect.stringContaining('broken.yaml:1') },
    { name: 'daily', params: [{ name: 'DAY', default: '$bizdate', required: false }], last: { id } },
  ]);
  expect(await (await api('/metrics')).text()).toMatch(
    /^restage_link_rows\{.*job_name="daily".*link="OUT"\} 2$/m,
  );
  expect(await json('/healthz')).toEqual({ status: 'ok' });
  const { components } = await (await api('/api/openapi.json')).json();
  expect(components.schemas.RunRequest.required).toEqual(['job']);
});

test('lists and nights take in the runs of other commands', async () => {
  const { project, json } = await served({ 'daily.yaml': DAILY });
  const night = (date) => project.restage('run', 'daily.yaml', '--bizdate', date);
  ['20260301', '20260303', '20260304'].forEach(night);
  project.write({ 'in/20260304.csv': 'id\n' });
  night('20260304');
  const ids = async (query) => (await json(`/api/runs?${query}`)).runs.map(({ id }) => id);
  expect(await ids('status=failed&job=')).toEqual([3, 2]);
  expect(await ids('date=2026-03-04&job=daily')).toEqual([4, 3]);
  expect((await json('/api/runs?limit=3')).next).toBe(2);
  expect(await ids('before=2')).toEqual([1]);
  expect(await json('/api/nights?days=4&to=2026-03-04')).toEqual([
    { date: '2026-03-01', status: 'ok', runs: 1 },
    { date: '2026-03-02', runs: 0 },
    { date: '2026-03-03', status: 'failed', runs: 1 },
    { date: '2026-03-04', status: 'ok', runs: 2 },
  ]);
});

test("a sequence has its jobs' changes and rows", async () => {
  const stages = {
    OLD: read('in/20260301.csv'),
    NEW: read('new.csv'),
    IT: { type: 'compare', before: 'OLD', after: 'NEW', key: ['id'] },
    OUT: write('IT', 'changes.csv'),
    KEEP: write('NEW', 'new.ds'),
  };
  const { run, json } = await served({
    'new.csv': 'id\n1\n2\n3\n',
    'diff.yaml': { stages },
    'seq.yaml': { steps: { DIFF: { job: 'diff.yaml' } } },
  });
  const counts = { rows: 4, changes: { inserts: 1, updates: 0, deletes: 0 } };
  expect(await run({ job: 'seq' })).toMatchObject({ ...counts, children: [{ step: 'DIFF', ...counts }] });
  expect((await json('/api/runs')).runs).toMatchObject([{ job: 'seq', ...counts }]);
  expect((await json('/api/runs?job=diff')).runs).toMatchObject([{ parent: 1 }]);
  const { files } = await json('/api/runs/2');
  const page = (stage) => json(`/api/runs/2/data/${files.findIndex((file) => file.stage === stage)}`);
  expect(await page('OUT')).toMatchObject({ changes: [{ flag: 'I' }] });
  expect(await page('KEEP')).toMatchObject({ total: 3, dataset: { segments: [{ rows: 3 }] } });
  expect((await json('/api/jobs/seq/graph')).nodes).toMatchObject([{ id: 'DIFF' }]);
});

test('wrong requests are refused, and leave no run', async () => {
  const wrong = { stages: { OUT: write('NOWHERE', 'out.csv') } };
  const { ask, json, api, url, token } = await served({ 'daily.yaml': DAILY, 'wrong.yaml': wrong });
  for (const [path, body, status, message] of [
    ['/api/runs', { job: 'wrong' }, 400, 'there is no stage NOWHERE'],
    ['/api/runs', { job: 'daily', params: { DAI: '1' } }, 400, 'there is no parameter DAI'],
    ['/api/runs', { job: 'daily', paramFile: 'x' }, 400, 'paramFile'],
    ['/api/runs', { job: '../daily' }, 404, 'there is no job'],
    ['/api/runs', '{', 400, 'JSON'],
    ['/api/runs?status=odd', undefined, 400, 'status'],
    ['/api/runs?state=failed', undefined, 400, 'state'],
    ['/api/runs/%zz', undefined, 400, 'not a valid url'],
    ['/api/runs/7', undefined, 404, 'there is no run 7'],
  ])
    expect(await ask(path, body)).toEqual([status, { error: expect.stringContaining(message) }]);
  const plain = await api('/api/runs', { body: { job: 'daily' }, headers: { 'content-type': 'text/plain' } });
  expect([plain.status, (await plain.json()).error]).toEqual([415, expect.stringContaining('Content-Type')]);
  expect(await json('/api/runs')).toEqual({ runs: [] });

  for (const path of [
    '/api/jobs',
    '/%61pi/jobs',
    '/metrics',
    '/api/openapi.json',
    `/api/runs?token=${token}`,
  ])
    expect((await fetch(url + path)).status).toBe(401);
  expect((await api('/api/jobs', { headers: { authorization: 'Bearer other' } })).status).toBe(401);
  expect((await api('/api/jobs', { headers: { origin: 'http://other.test' } })).status).toBe(403);
  expect((await api('/api/jobs', { headers: { origin: url } })).status).toBe(200);
  const named = await new Promise((resolve) =>
    get(`${url}/healthz`, { headers: { host: 'other.test' } }, resolve),
  );
  expect(named.resume().statusCode).toBe(403);
  const health = await fetch(`${url}/healthz`);
  expect([health.status, health.headers.get('x-content-type-options')]).toEqual([200, 'nosniff']);
  expect(health.headers.get('content-security-policy')).toContain("default-src 'none'");
});

test('a run outlives the server, counts against the limit, and is stopped and resumed', async () => {
  const first = await served({ 'waiting.yaml': WAITING, 'daily.yaml': DAILY }, ['--max-runs', '1']);
  const all = await Promise.all(Array.from({ length: 30 }, () => first.ask('/api/runs', { job: 'waiting' })));
  expect(all.map(([status]) => status).sort()).toEqual([202, ...Array(29).fill(429)]);
  await first.stop('SIGKILL');
  const { api } = await serve(first.project, ['--max-runs', '1']);
  const post = async (path, body = {}) => (await api(path, { body })).status;
  const run = async (id) => (await api(`/api/runs/${id}`)).json();
  expect(await post('/api/runs', { job: 'daily' })).toBe(429);
  expect(await post('/api/runs/1/resume')).toBe(409);
  expect(await post('/api/runs/1/stop')).toBe(202);
  await until(() => run(1)).toMatchObject({ status: 'stopped', canResume: true });
  await untilRunsHaveExited(first.project);
  first.project.write({ go: '' });
  expect(await post('/api/runs/1/resume')).toBe(202);
  await until(() => run(2)).toMatchObject({ status: 'ok' });
  expect((await run(1)).canResume).toBe(false);
});

test('a run is resumed once, and only in its own environment', async () => {
  const { project, ask, run, ended } = await served({
    'restage.yaml': { state: 'state', environments: { prod: { state: 'state' } } },
    'add.yaml': { stages: { IN: read('late.csv'), OUT: write('IN', 'out.csv', { mode: 'append' }) } },
  });
  project.restage('run', 'add.yaml', '--env', 'prod');
  expect(await ask('/api/runs/1/resume', {})).toEqual([
    409,
    { error: expect.stringContaining('--env prod') },
  ]);
  expect(await run({ job: 'add' })).toMatchObject({ id: 2, canResume: true });
  project.write({ 'late.csv': 'id\n1\n' });
  const all = await Promise.all([1, 2, 3].map(() => ask('/api/runs/2/resume', {})));
  expect(all.map(([status]) => status).sort()).toEqual([202, 409, 409]);
  expect(await ended(3)).toMatchObject({ status: 'ok', rows: 1 });
});

test('neither the token nor a secret gets out', async () => {
  const steps = {
    LOOK: { command: shell('env > seen; ps -o args= -p $PPID >> seen; echo "$0" done') },
    FAIL: { terminate: 'with #KEY#', after: 'LOOK' },
  };
  const { project, run, json } = await served(
    { 'seq.yaml': { params: { KEY: { secret: true, default: 'usual-key' } }, steps } },
    [],
    { RESTAGE_TOKEN: 'own-token' },
  );
  const ended = await run({ job: 'seq', params: { KEY: 'given/key' } });
  expect(ended.error).toContain('with ********');
  const answers = JSON.stringify([
    ended,
    await json('/api/jobs'),
    await json('/api/runs/1/log'),
    await json('/api/runs/1/graph'),
  ]);
  expect(project.read('seen')).toContain('PATH=');
  expect(answers + project.read('seen')).not.toMatch(/own-token|usual-key|given\/key/);
});

test("the list of jobs follows their files, and hides a default that a job's secret takes", async () => {
  const inner = (secret) => copyJob('a.csv', 'b.csv', { params: { KEY: { secret, default: 'own' } } });
  const { project, json } = await served({
    'inner.yaml': inner(false),
    'seq.yaml': {
      params: { PASS: 'handed', DAY: '1' },
      steps: { IT: { job: 'inner.yaml', params: { KEY: '#PASS#' } } },
    },
  });
  const params = async () => (await json('/api/jobs')).at(-1).params.map((own) => [own.secret, own.default]);
  expect(await params()).toEqual([
    [false, 'handed'],
    [false, '1'],
  ]);
  project.write({ 'inner.yaml': inner(true) });
  expect(await params()).toEqual([
    [true, undefined],
    [false, '1'],
  ]);
});

test('a parameter cannot point a job at other files', async () => {
  const params = {
    $DIR: 'in',
    DAY: '20260301',
    FILE: 'in/#DAY#.csv',
    NAME: 'a',
    SCHEMA: 'id.schema',
    NOTE: '',
  };
  const { ask, run, project } = await served({
    'id.schema': 'record (id: string)',
    'parts.yaml': {
      params,
      stages: {
        IN: read('#FILE#', { schema: '#SCHEMA#', header: true }),
        OUT: write('IN', '#$DIR#/copy_#NAME#.csv'),
      },
    },
    'inner.yaml': { params: { SOURCE: 'x' }, stages: { IN: read('#SOURCE#') }, outputs: { ROWS: 'IN' } },
    'outer.yaml': {
      params: { P: 'in/20260301.csv' },
      stages: {
        C: { type: 'container', use: 'inner.yaml', params: { SOURCE: '#P#' } },
        OUT: write('C', 'c.csv'),
      },
    },
    'seq.yaml': {
      params: { NAMES: ['a', 'b'], ARG: '1', RAW: '20260301', TAIL: '' },
      routines: { 'Ended(s)': 's : TAIL' },
      steps: {
        SET: { variables: { V: 'Ended(RAW)' } },
        EACH: { job: 'parts.yaml', forEach: '#NAMES#', as: 'NAME', params: { DAY: '#V#' }, after: 'SET' },
        SAY: { command: ['echo', '#ARG#'] },
      },
    },
    'choice.yaml': { params: { JOB: 'parts' }, steps: { IT: { job: '#JOB#.yaml' } } },
  });
  for (const [job, name, values] of [
    ['parts', 'DAY', ['../x', 'a/b', 'a\\b', '..', '*', '{a,b}', '', '$[yyyy/mm]', '#FILE#']],
    ['parts', 'FILE', ['other.csv', '1']],
    ['parts', '$DIR', ['state', '']],
    ['parts', 'DIR', ['state']],
    ['parts', 'SCHEMA', ['other.schema']],
    ['parts', 'NOTE', ['${FILE}']],
    ['outer', 'P', ['other.csv']],
    ['outer', 'SOURCE', ['other.csv']],
    ['seq', 'FILE', ['other.csv']],
    ['seq', 'NAMES', ['a,../b']],
    ['seq', 'RAW', ['word']],
    ['seq', 'TAIL', ['/../x']],
    ['seq', 'ARG', ['-1', 'other.csv', '1; true']],
    ['choice', 'JOB', ['outer']],
    ['choice', 'FILE', ['other.csv']],
  ])
    for (const value of values)
      expect([name, value, ...(await ask('/api/runs', { job, params: { [name]: value } }))]).toEqual([
        ...[name, value, 400],
        { error: expect.stringMatching(/^the (parameter \S+ (goes|may go) into|value of)/) },
      ]);
  const usual = { ...params, DAY: '$bizdate', NAME: '客户-1', NOTE: '../any text/*' };
  expect((await run({ job: 'parts', params: usual, businessDate: '2026-03-01' })).status).toBe('ok');
  expect((await run({ job: 'seq', params: { NAMES: 'c, d', ARG: '2026-03-01' } })).children).toHaveLength(2);
  expect(project.files('in')).toEqual(['20260301.csv', 'copy_c.csv', 'copy_d.csv', 'copy_客户-1.csv']);
});

test('--schedule runs jobs at their times', async () => {
  const job = copyJob('in/20260301.csv', 'out.csv', {
    schedule: { cron: '*/2 * * * * ?', start: 'immediate' },
  });
  const { json, stop, project } = await served({ 'often.yaml': job }, ['--schedule']);
  await until(async () => (await json('/api/runs?status=ok')).runs.length).toBeGreaterThan(1);
  expect((await stop()).status).toBe(0);
  await until(() => project.restage('runs', '--status', 'running', '--json').stdout.trim()).toBe('[]');
});
