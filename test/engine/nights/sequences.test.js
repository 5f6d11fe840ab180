import { once } from 'node:events';
import { rmSync } from 'node:fs';
import { createServer } from 'node:http';
import { text as textOf } from 'node:stream/consumers';
import { describe, expect, onTestFinished, test } from 'vitest';
import { listRuns } from '../../../engine/index.ts';
import { setClock } from '../../support/clock.js';
import { copyJob, FOR_EVER, Project, range, read, shell, until, write } from '../../support/project.js';

const mark = (name, more = {}) => ({ command: shell(`echo ${name} >>trace`), ...more });
const FAILS = { command: ['false'] };
const traceOf = (project) => (project.has('trace') ? project.lines('trace') : []);

/** Runs some steps, and gives what they marked and how the sequence ended. */
async function outcomeOf(steps, { files, settings, ...options } = {}) {
  const project = new Project({ 'seq.yaml': { steps, ...settings }, 'in.csv': 'v\n1\n2\n', ...files });
  const ending = await project.run('seq.yaml', options).then(
    ({ status }) => status,
    ({ message }) => message,
  );
  return { trace: traceOf(project), ending, project };
}

describe('triggers', () => {
  const files = {
    'ok.yaml': copyJob('in.csv', 'out.csv', { userStatus: 'rows.OUT * 10' }),
    'warning.yaml': {
      stages: {
        IN: read('in.csv', { header: true, schema: { v: 'date' } }),
        BAD: write('IN.reject', 'bad.csv'),
      },
    },
    'failed.yaml': copyJob('absent.csv', 'out.csv'),
  };
  const on = (...triggers) =>
    Object.fromEntries(triggers.map((trigger) => [trigger, mark(trigger, { after: { JOB: trigger } })]));

  test.each([
    ['ok', ['always', 'ok']],
    ['warning', ['always', 'ok', 'warning']],
    ['failed', ['always', 'failed']],
  ])('of a job that ends as %s', async (status, expected) => {
    const { trace, ending } = await outcomeOf(
      { JOB: { job: `${status}.yaml` }, ...on('ok', 'warning', 'failed', 'always', 'otherwise') },
      { files },
    );
    expect(trace.sort()).toEqual(expected);
    expect(ending).toContain(status);
  });

  test.each([
    ['JOB.rows.OUT = 2 And JOB.$UserStatus = "20"', 'holds'],
    ['JOB.$JobStatus = 3', 'otherwise'],
  ])('by the expression %s', async (expression, expected) => {
    const steps = {
      JOB: { job: 'ok.yaml' },
      A: mark('holds', { after: { JOB: expression } }),
      ...on('otherwise'),
    };
    expect((await outcomeOf(steps, { files })).trace).toEqual([expected]);
  });

  test('all must fire, or any', async () => {
    const steps = {
      A: mark('a'),
      B: { ...FAILS, tolerate: true },
      ALL: mark('all', { after: ['A', 'B'] }),
      ANY: mark('any', { after: ['A', 'B'], join: 'any' }),
    };
    expect(await outcomeOf(steps)).toMatchObject({ trace: ['a', 'any'], ending: 'warning' });
  });

  test('a misspelt one is found before anything runs', async () => {
    expect(await outcomeOf({ A: mark('a'), B: mark('b', { after: { A: 'faild' } }) })).toMatchObject({
      trace: [],
      ending: expect.stringContaining('failed?'),
    });
  });
});

test('a handler hears of a failure that nothing else does, and a terminator stops the rest', async () => {
  const { trace, ending } = await outcomeOf({
    SLOW: { command: shell(`${FOR_EVER}; echo slow >>trace`) },
    BAD: FAILS,
    HANDLER: { handler: true, command: ['sh', '-c', 'echo "$0" >>trace', '#HANDLER.$ErrSource#'] },
    END: { terminate: 'giving up', after: 'HANDLER' },
  });
  expect(trace).toEqual(['BAD']);
  expect(ending).toContain('giving up');
  expect(await outcomeOf({ A: mark('a'), HANDLER: mark('h', { handler: true }) })).toMatchObject({
    trace: ['a'],
    ending: 'ok',
  });
});

test("variables and a command's output reach later jobs, as text", async () => {
  const { project, ending } = await outcomeOf(
    {
      ASK: { command: ['echo', '$(touch ran); x'] },
      SET: { variables: { NAME: 'UpCase(ASK.$CommandOutput)' }, after: 'ASK' },
      JOB: { job: 'job.yaml', after: 'SET' },
    },
    { files: { 'job.yaml': copyJob('in.csv', '#NAME#.csv', { params: { NAME: null } }) } },
  );
  expect([ending, project.has('$(TOUCH RAN); X.csv'), project.has('ran')]).toEqual(['ok', true, false]);
});

test('independent steps run together, up to the limit', async () => {
  const step = {
    command: shell('echo + >>trace; until [ $(grep -c + trace) -ge 2 ]; do sleep 0.05; done; echo - >>trace'),
  };
  const { trace } = await outcomeOf(Object.fromEntries(range(6, (index) => [`S${index}`, step])), {
    settings: { parallel: 2 },
  });
  let running = 0;
  expect([trace.length, Math.max(...trace.map((sign) => (running += sign === '+' ? 1 : -1)))]).toEqual([
    12, 2,
  ]);
});

test('a step is tried again, and given up when its time is over', async () => {
  const third = { command: shell('echo try >>trace; [ $(wc -l <trace) = 3 ]'), retryDelay: '0.01s' };
  expect(await outcomeOf({ A: { ...third, retries: 5 } })).toMatchObject({
    trace: ['try', 'try', 'try'],
    ending: 'ok',
  });
  expect((await outcomeOf({ A: { ...third, retries: 1 } })).ending).toContain('exit code 1');
  expect((await outcomeOf({ A: { wait: 'never', timeout: '0.1s' } })).ending).toContain(
    'it had not ended after 0.1 s',
  );
});

test('a wait ends when the file comes, or goes', async () => {
  const steps = {
    COME: { wait: '*.flag', still: 0 },
    CAME: mark('came', { after: 'COME' }),
    GO: { wait: 'a.flag', until: 'absent', after: 'CAME' },
    WENT: mark('went', { after: 'GO' }),
  };
  const [project, said] = [new Project({ 'seq.yaml': { steps } }), []];
  const running = project.run('seq.yaml', { onEvent: ({ message }) => said.push(message) });
  await until(() => said.join()).toContain('to be present');
  expect(traceOf(project)).toEqual([]);
  project.write({ 'a.flag': '' });
  await until(() => said.join()).toContain('to be absent');
  expect(traceOf(project)).toEqual(['came']);
  project.delete('a.flag');
  await running;
  expect(traceOf(project)).toEqual(['came', 'went']);
});

test('a webhook posts JSON, and fails on a refusal without showing its path', async () => {
  const bodies = [];
  const server = createServer(async (request, response) => {
    bodies.push(JSON.parse(await textOf(request)));
    response.writeHead(request.url === '/token123' ? 403 : 204).end();
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close());
  const url = `http://127.0.0.1:${server.address().port}`;
  const { ending } = await outcomeOf(
    {
      BAD: FAILS,
      USUAL: { webhook: url, after: { BAD: 'failed' } },
      OWN: { webhook: `${url}/token123`, body: { text: '#WHO#' }, after: 'USUAL' },
    },
    { settings: { params: { WHO: '"a", "b": \\' } } },
  );
  expect(bodies).toEqual([
    { sequence: 'seq', batch: 1, failures: [expect.stringContaining('BAD')] },
    { text: '"a", "b": \\' },
  ]);
  expect(ending).toContain('answered 403');
  expect(ending).not.toContain('token123');
});

test('a run starts and ends at named steps', async () => {
  const steps = {
    A: mark('a'),
    B: mark('b', { after: 'A' }),
    C: mark('c', { after: 'B' }),
    D: mark('d', { after: 'C' }),
  };
  expect((await outcomeOf(steps, { startAt: 'B', endAt: 'C' })).trace).toEqual(['b', 'c']);
  expect((await outcomeOf(steps, { startAt: 'E' })).ending).toContain('there is no step E');
});

test('a loop over numbers runs its steps in order, within a nested sequence', async () => {
  const inner = {
    steps: {
      LOOP: {
        forEach: { from: 1, to: 5, step: 2 },
        as: 'N',
        steps: { A: mark('a#N#'), B: mark('b#N#', { after: 'A' }) },
      },
    },
  };
  expect(
    (await outcomeOf({ INNER: { job: 'inner.yaml' } }, { files: { 'inner.yaml': inner } })).trace,
  ).toEqual(['a1', 'b1', 'a3', 'b3', 'a5', 'b5']);
});

test('one job loads 45 tables, each with its own status, and only those that failed run again', async () => {
  const tables = range(45, (index) => `T${index}`);
  const project = new Project({
    'seq.yaml': {
      params: { TABLES: tables },
      steps: { LOAD: { job: 'table.yaml', forEach: '#TABLES#', as: 'TABLE', parallel: 8 } },
    },
    'table.yaml': copyJob('in/#TABLE#.csv', 'out/#TABLE#.csv', { params: { TABLE: null } }),
    ...Object.fromEntries(tables.slice(2).map((table) => [`in/${table}.csv`, `v\n${table}\n`])),
  });
  const runs = (status) => listRuns({ folder: project.folder, job: 'table', status, limit: 100 });
  expect((await project.failure('seq.yaml')).message).toMatch(/item T0[^]*item T1/);
  expect((await runs('failed')).map(({ invocation }) => invocation).sort()).toEqual(['T0', 'T1']);
  await project.write({ 'in/T0.csv': 'v\nT0\n', 'in/T1.csv': 'v\nT1\n' }).run('seq.yaml');
  expect(await runs()).toHaveLength(47);
  expect(tables.map((table) => project.read(`out/${table}.csv`).trim())).toEqual(tables);
});

describe('a sequence that was killed', () => {
  const STEPS = ['FIRST', 'COMMAND', 'INNER', 'ITEM1', 'ITEM2', 'LAST'];
  /** Marks the trace, and kills restage if a file says so. */
  const point = (name) =>
    shell(`if rm kill-${name} 2>/dev/null; then kill -9 $PPID; else echo ${name} >>trace; fi`);
  const files = {
    'in.csv': 'v\n1\n',
    'job.yaml': {
      params: { FROM: null, TO: null },
      before: point('#TO#'),
      stages: { IN: read('#FROM#.csv'), OUT: write('IN', '#TO#.csv', { header: true }) },
    },
    'inner.yaml': { steps: { JOB: { job: 'job.yaml', params: { FROM: 'FIRST', TO: 'INNER' } } } },
    'seq.yaml': {
      steps: {
        FIRST: { job: 'job.yaml', params: { FROM: 'in', TO: 'FIRST' } },
        COMMAND: { command: point('COMMAND'), after: 'FIRST' },
        INNER: { job: 'inner.yaml', after: 'COMMAND' },
        LOOP: {
          job: 'job.yaml',
          forEach: ['ITEM1', 'ITEM2'],
          as: 'TO',
          parallel: 1,
          params: { FROM: 'INNER' },
          after: 'INNER',
        },
        LAST: { job: 'job.yaml', params: { FROM: 'ITEM2', TO: 'LAST' }, after: 'LOOP' },
      },
    },
  };

  test.each(STEPS)('at %s shows as crashed, and then does each step once', async (step) => {
    const project = new Project({ ...files, [`kill-${step}`]: '' });
    expect(project.restage('run', 'seq.yaml').status).toBe(null);
    expect(await listRuns({ folder: project.folder, job: 'seq' })).toMatchObject([{ status: 'crashed' }]);
    await project.run('seq.yaml');
    expect([project.lines('trace'), project.read('LAST.csv')]).toEqual([STEPS, 'v\n1\n']);
  });

  test.each([
    ['an input has changed', (project) => project.write({ 'in.csv': 'v\n2\n' }), {}],
    ['an output is gone', (project) => rmSync(project.path('FIRST.csv')), {}],
    ['it is told to', () => undefined, { fresh: true }],
  ])('starts over where %s', async (_, change, options) => {
    const project = new Project({ ...files, 'kill-LAST': '' });
    project.restage('run', 'seq.yaml');
    change(project);
    await project.run('seq.yaml', options);
    expect([project.lines('trace').slice(5), project.read('LAST.csv')]).toEqual([
      STEPS,
      project.read('in.csv'),
    ]);
  });
});

test('a restart resumes each unfinished night as it was started, the latest first', async () => {
  const project = new Project({
    'seq.yaml': {
      params: { DAY: null, NOW: '$cyctime' },
      steps: { A: mark('a#DAY#'), GATE: { command: ['test', '-f', 'open'], after: 'A' } },
    },
  });
  await project.failure('seq.yaml', { params: { DAY: 1 }, at: '2026-01-01' });
  await project.failure('seq.yaml', { params: { DAY: 2 } });
  setClock(Date.now() + 60_000);
  await project.write({ open: '' }).run('seq.yaml', { restart: true });
  await project.run('seq.yaml', { restart: true });
  expect((await project.failure('seq.yaml', { restart: true })).message).toContain('no failed run');
  expect((await project.run('seq.yaml', { params: { DAY: 1 }, at: '2026-01-01' })).alreadyLoaded).toBe(true);
  expect(project.lines('trace')).toEqual(['a1', 'a2']);
});

test('a job that appends is not repeated because its after command failed', async () => {
  const stages = { IN: read('in.csv'), OUT: write('IN', 'out.csv', { mode: 'append' }) };
  const { project, ending } = await outcomeOf(
    { JOB: { job: 'job.yaml' } },
    { files: { 'job.yaml': { stages, after: ['test', '-f', 'open'] } } },
  );
  expect(ending).toContain("The job's outputs are in place");
  await project.write({ open: '' }).run('seq.yaml');
  expect(project.lines('out.csv')).toEqual(['1', '2']);
});

test('a sequence does not run twice at once, and a signal stops its commands', async () => {
  const project = new Project({
    'seq.yaml': {
      steps: {
        A: { command: shell(`trap "echo ended >>trace; exit" TERM; echo begun >>trace; ${FOR_EVER} & wait`) },
      },
    },
  });
  const { child, ended } = project.start('restage', ['run', 'seq.yaml']);
  await until(() => traceOf(project)).toEqual(['begun']);
  expect((await project.failure('seq.yaml')).message).toContain('is running now');
  child.kill('SIGINT');
  expect([(await ended).status, traceOf(project)]).toEqual([130, ['begun', 'ended']]);
});

test('a secret is neither shown, stored nor put among arguments', async () => {
  const params = { PW: { secret: true } };
  const project = new Project({
    'seq.yaml': {
      params,
      steps: {
        A: { command: shell('echo $P; echo $P | wc -c >length'), env: { P: '#PW#' } },
        B: { job: 'job.yaml', after: 'A' },
      },
    },
    'job.yaml': copyJob('#PW#.csv', 'out.csv', { params }),
    'careless.yaml': { params, steps: { A: { command: ['echo', '#PW#'] } } },
    'shared.params': 'PW=hunter2\nUNUSED=hunter3\n',
  });
  const { status, stdout, stderr } = project.restage(
    'run',
    'seq.yaml',
    '--param-file',
    'shared.params',
    '--json',
    '--metrics-file',
    'm.prom',
  );
  expect([status, project.read('length').trim()]).toEqual([1, '8']);
  expect(stdout + stderr).not.toContain('hunter');
  expect((await project.failure('careless.yaml', { params: { PW: 'hunter2' } })).message).toContain(
    'a secret cannot be among',
  );
  expect(project.holding('hunter')).toEqual(['shared.params']);
});
