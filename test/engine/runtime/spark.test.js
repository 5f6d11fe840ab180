import { chmodSync, cpSync, existsSync, readdirSync, readFileSync, symlinkSync } from 'node:fs';
import { hostname } from 'node:os';
import { basename, delimiter, dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { makeSnapshots, NIGHTS } from '../../../examples/nightly/make-snapshots.js';
import { answerTo } from '../../../engine/runtime/spark/executor.ts';
import { runInline } from '../../../engine/runtime/executor.ts';
import { packed, VERSION } from '../../../engine/runtime/spark/messages.ts';
import { needing } from '../../support/needs.js';
import { copyJob, Project, range, read, ROOT, text, until, write } from '../../support/project.js';

const { SPARK_HOME, PATH } = process.env;
const HAS_SPARK = SPARK_HOME || PATH.split(delimiter).some((bin) => existsSync(join(bin, 'spark-submit')));
const CLUSTER = 'local-cluster[2,1,1024]';
const ENV = { SPARK_LOCAL_IP: '127.0.0.1' };
const QUIET = ['--conf', 'spark.ui.enabled=false'];

function statOf(pid) {
  try {
    const [state, parent] = readFileSync(`/proc/${pid}/stat`, 'utf8').split(') ').pop().split(' ');
    return state === 'Z' ? undefined : { pid, parent: Number(parent) };
  } catch {
    return undefined;
  }
}

function descendantsOf(pid, all = readdirSync('/proc').flatMap((name) => statOf(Number(name)) ?? [])) {
  return all
    .filter(({ parent }) => parent === pid)
    .flatMap((own) => [own.pid, ...descendantsOf(own.pid, all)]);
}

const isExecutor = (pid) => readFileSync(`/proc/${pid}/cmdline`, 'utf8').includes('ExecutorBackend');
const noneLeftOf = (pids) => until(() => pids.filter(statOf)).toEqual([]);

/** A join and an aggregate. While there is a file named hold, the first task to reach one order waits in it. */
function orders() {
  const project = new Project({
    'orders.csv': text(['ID,CUST,AMT', ...range(200_000, (id) => `${id},${id % 1009},${id % 977}.25`)]),
    'customers.csv': text(['CUST,CITY', ...range(1000, (id) => `${id},城市${id % 7}`)]),
    'hold.mjs': `
      import { existsSync, renameSync, writeFileSync } from 'node:fs';
      const [hold, held] = ['hold', 'held'].map((name) => new URL(name, import.meta.url));
      export const functions = {
        'Held(id: string): string': (id) => {
          if (id !== '150000' || !existsSync(hold)) return id;
          writeFileSync(hold, String(process.pid));
          renameSync(hold, held);
          for (;;) Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0);
        },
        'Loud(id: string): string': (id) => (id === '7' && console.log('{"index": 0}'), id),
      };`,
    'SUMS.yaml': {
      functions: 'hold.mjs',
      stages: {
        ORDERS: read('orders.csv', {
          header: true,
          schema: { ID: 'string', CUST: 'string', AMT: 'decimal[9,2]' },
        }),
        CUSTOMERS: read('customers.csv'),
        HELD: { type: 'transform', from: 'ORDERS', set: { ID: 'Held(Loud(ID))' } },
        JOINED: { type: 'join', left: 'HELD', right: 'CUSTOMERS', key: ['CUST'] },
        SUMS: {
          type: 'aggregate',
          from: 'JOINED',
          by: ['CITY'],
          compute: { TOTAL: 'sum(AMT)', N: 'count()' },
        },
        ALL: write('HELD', 'all.csv'),
        KEPT: write('JOINED', 'joined.ds'),
        OUT: write('SUMS', 'sums.csv'),
      },
    },
  });
  /** Resolves once a task is waiting, and gives its process too. */
  const startHeld = async (...args) => {
    const started = project.write({ hold: '' }).start('restage', ['run', ...args, '--', ...QUIET], ENV);
    await until(() => project.has('held')).toBe(true);
    return { ...started, task: Number(project.read('held')), family: descendantsOf(started.child.pid) };
  };
  return { project, startHeld };
}

needing('Spark', HAS_SPARK, 'on Spark', () => {
  test('two nights of the example give the local rows, from one application', async () => {
    const night = (DATEOLD, DATENEW, more) => ({
      job: 'IND_INFO.yaml',
      params: { DATEOLD, DATENEW },
      ...more,
    });
    const steps = { A: night('20260228', NIGHTS[0]), B: night(NIGHTS[0], NIGHTS[1], { after: 'A' }) };
    const [local, remote] = range(2, () => {
      const project = new Project({ 'NIGHTS.yaml': { steps } });
      cpSync(join(ROOT, 'examples/nightly'), project.folder, {
        recursive: true,
        filter: (path) => !/nightly\/(src|work|out|state)$/.test(path),
      });
      makeSnapshots(project.path('src'), 20_000);
      return project;
    });
    const spark = JSON.stringify({ master: CLUSTER, options: QUIET });
    remote.write({ 'restage.yaml': `${remote.read('restage.yaml')}spark: ${spark}\n` });
    const [here, there] = [local, remote].map((project) =>
      project.command('restage', ['run', 'NIGHTS.yaml', '--first-load', '--metrics-file', 'm.prom'], ENV),
    );
    expect(there.stderr.match(/the Spark application is app-\S+, with 2 slots/g)).toHaveLength(1);
    expect([here.status, there.status]).toEqual([0, 0]);

    expect(remote.files('out')).toEqual(local.files('out'));
    for (const name of local.files('out'))
      expect(remote.rows(`out/${name}`)).toEqual(local.rows(`out/${name}`));
    expect(remote.lines(`out/PARTY_${NIGHTS[0]}`)).toHaveLength(20_001);
    const counts = ({ stderr }) => stderr.split('\n').filter((line) => line.startsWith('  '));
    expect(counts(there)).toEqual(counts(here));
    const gauges = (project) =>
      project
        .rows('m.prom')
        .filter((line) => /^restage_\w*rows/.test(line))
        .map((line) => line.replace(/project="[^"]*"/, ''));
    expect(gauges(remote)).toEqual(gauges(local));
    expect(gauges(remote).length).toBeGreaterThan(20);
    expect(remote.files('state/scratch')).toEqual([]);
  });

  test('an executor that is killed in a phase changes nothing, and a bad row is told as it is here', async () => {
    const { project, startHeld } = orders();
    project.write({
      'bad.csv': text(range(400_000, (id) => (id % 150_000 === 149_999 ? `x${id}` : id))),
      'BAD.yaml': { stages: { IN: read('bad.csv', { schema: { N: 'int32' } }), OUT: write('IN', 'n.csv') } },
      'BOTH.yaml': { steps: { SUMS: { job: 'SUMS.yaml' }, BAD: { job: 'BAD.yaml', after: 'SUMS' } } },
    });
    const outputs = () => ({
      sums: project.rows('sums.csv'),
      all: project.read('all.csv'),
      kept: project.command('orchadmin', ['dump', 'joined.ds']).stdout.split('\n').sort(),
    });
    const { stderr } = project.restage('run', 'BOTH.yaml', '--nodes', '2');
    const expected = outputs();
    expect(expected.sums).toHaveLength(7);
    project.write({ 'sums.csv': '', 'all.csv': '' });

    const { ended, task, family } = await startHeld(
      'BOTH.yaml',
      '--nodes',
      '2',
      '--fresh',
      '--spark',
      CLUSTER,
    );
    const executor = family.find((pid) => isExecutor(pid) && descendantsOf(pid).includes(task));
    process.kill(executor, 'SIGKILL');
    const there = await ended;
    expect(there.status).toBe(1);
    expect(outputs()).toEqual(expected);
    const fault = (messages) => messages.slice(messages.indexOf('bad.csv:150000: '));
    expect(fault(there.stderr)).toBe(fault(stderr));
    expect(fault(stderr)).toContain('"x149999"');
    expect(project.files('state').filter((name) => !name.endsWith('.arrow'))).toEqual([]);
    expect(project.files('state')).toHaveLength(2);
    await noneLeftOf(family);
  });

  test.each([
    ['SIGTERM', { status: 143 }],
    ['SIGKILL', { signal: 'SIGKILL' }],
  ])('%s to the run stops the application and its tasks', async (signal, ending) => {
    const { project, startHeld } = orders();
    const { child, ended, task, family } = await startHeld('SUMS.yaml', '--spark', 'local[2]');
    expect(family).toContain(task);
    child.kill(signal);
    expect(await ended).toMatchObject(ending);
    await noneLeftOf(family);
    expect(['sums.csv', 'all.csv', 'joined.ds'].filter((name) => project.has(name))).toEqual([]);
  });

  test('an executor with another version is refused before any work', () => {
    const manifest = JSON.parse(readFileSync(join(ROOT, 'package.json'), 'utf8'));
    const project = new Project({
      'in.csv': 'A\n1\n',
      'COPY.yaml': copyJob('in.csv', 'out.csv'),
      'old/package.json': { ...manifest, version: '0.0.1' },
    });
    cpSync(join(ROOT, 'dist'), project.path('old/dist'), { recursive: true });
    symlinkSync(join(ROOT, 'node_modules'), project.path('old/node_modules'));
    const restage = [process.execPath, project.path('old/dist/restage.js')];
    project.write({ 'restage.yaml': { spark: { master: 'local[1]', options: QUIET, restage } } });
    const { status, stderr } = project.command('restage', ['run', 'COPY.yaml'], ENV);
    expect(stderr).toContain(`on ${hostname()} has restage 0.0.1, and this host has ${VERSION}`);
    expect([status, project.has('out.csv')]).toEqual([1, false]);
  });

  test("Spark's own refusal is passed on", () => {
    const project = new Project({ 'in.csv': 'A\n1\n', 'COPY.yaml': copyJob('in.csv', 'out.csv') });
    const { status, stderr } = project.command('restage', ['run', 'COPY.yaml', '--spark', 'yawn'], ENV);
    expect(stderr).toMatch(/the Spark application ended, with exit code 1\n.*Master must/);
    expect(status).toBe(1);
  });
});

test("an executor that does not see the run's folder says so", async () => {
  const project = new Project();
  const request = { version: VERSION, index: 0, folders: [project.path('restage-run-1')], tasks: packed([]) };
  const { unfit } = await answerTo(request, { run: runInline });
  expect(unfit).toBe(`does not see this host's ${project.folder}`);
});

test("spark-submit gets the project's options and then the command's", () => {
  const project = new Project({
    'in.csv': 'A\n1\n',
    'COPY.yaml': copyJob('in.csv', 'out.csv'),
    'restage.yaml': {
      spark: { master: 'yarn', options: ['--num-executors', 8], submit: './submit' },
      environments: { laptop: { spark: false } },
    },
    submit: '#!/bin/sh\nprintf "%s\\n" "$@" >args\necho "Error: no such queue" >&2\nexit 3\n',
  });
  chmodSync(project.path('submit'), 0o755);
  const { status, stderr } = project.restage(
    'run',
    'COPY.yaml',
    '--spark',
    'k8s://a',
    '--',
    '--queue',
    '$(b) c',
  );
  expect([status, stderr]).toEqual([1, expect.stringMatching(/exit code 3\n {2}Error: no such queue\n/)]);
  expect(project.lines('args').slice(0, 10).join('|')).toBe(
    '--name|restage COPY|--num-executors|8|--queue|$(b) c|--master|k8s://a|--deploy-mode|client',
  );
  const projects = { RESTAGE_PROJECTS: dirname(project.folder) };
  project.command('dsjob', ['-run', '-jobstatus', basename(project.folder), 'COPY'], projects);
  expect(project.read('args')).toContain('--master\nyarn\n');
  expect(project.has('out.csv')).toBe(false);
  for (const here of [['--no-spark'], ['--env', 'laptop']])
    expect(project.restage('run', 'COPY.yaml', ...here).status).toBe(0);
});

test('a run that cannot reach Spark says what to do', () => {
  const project = new Project({ 'in.csv': 'A\n1\n', 'COPY.yaml': copyJob('in.csv', 'out.csv') });
  const failure = (...args) =>
    project.command('restage', ['run', 'COPY.yaml', ...args], { SPARK_HOME: project.folder }).stderr;
  expect(failure('--spark', 'yarn')).toMatch(
    /spark-submit cannot be run: there is no such program\n.*SPARK_HOME/,
  );
  expect(failure('--', '--queue', 'etl')).toContain('no Spark master is named');
  expect(failure('OTHER.yaml')).toContain('OTHER.yaml is too many');
});

test('nodes on other hosts run here, with a message', () => {
  const nodes = (...hosts) =>
    `{ ${hosts.map((host, index) => `node "n${index}" { fastname "${host}" }`).join(' ')} }`;
  const project = new Project({ 'in.csv': 'A\n1\n', 'COPY.yaml': copyJob('in.csv', 'out.csv') });
  const runWith = (...hosts) => project.write({ 'config.apt': nodes(...hosts) }).restage('run', 'COPY.yaml');
  expect(runWith('localhost', '127.0.0.1', hostname().toUpperCase()).stderr).not.toContain('other hosts');
  const { status, stderr } = runWith('localhost', 'etl-b.example', 'etl-b.example');
  expect(stderr).toMatch(/config.apt names other hosts \(etl-b.example\).* give --spark MASTER/);
  expect([status, project.read('out.csv')]).toEqual([0, '1\n']);
});
