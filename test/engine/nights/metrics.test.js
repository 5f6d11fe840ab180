import { spawnSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { Project, range, read, ROOT, text, until, write } from '../../support/project.js';
import { freeAddress, startPrometheus, startPushgateway } from '../../support/prometheus.js';

const files = {
  'old.csv': text(['k,v', ...range(100, (key) => `${key},1`)]),
  'new.csv': text(['k,v', ...range(104, (index) => `${index + 2},${index < 3 ? 2 : 1}`), '200,x']),
  'load.yaml': {
    params: { NEW: 'new' },
    stages: {
      OLD: read('old.csv', { header: true, schema: { k: 'int32', v: 'int32' } }),
      NEW: read('#NEW#.csv', { header: true, schema: { k: 'int32', v: 'int32' } }),
      CHANGES: { type: 'compare', before: 'OLD', after: 'NEW', key: ['k'] },
      KEYS: { type: 'keygen', from: 'CHANGES', keys: { id: { domain: 'K', of: ['k'] } } },
      OUT: write('KEYS', 'out.csv'),
      BAD: write('NEW.reject', 'bad.csv'),
    },
  },
  'night.yaml': { steps: { LOAD: { job: 'load.yaml' }, WAIT: { wait: 'open', still: 0, after: 'LOAD' } } },
};

function promtool(args, input) {
  const { status, stdout, stderr } = spawnSync('promtool', args, { input, encoding: 'utf8', cwd: ROOT });
  expect(status, stdout + stderr).toBe(0);
}

test('Prometheus scrapes a live run, and answers with its counts and for each panel of the dashboard', async () => {
  const project = new Project(files);
  const address = await freeAddress();
  const { ended } = project.start('restage', [
    'run',
    'night.yaml',
    '--first-load',
    '--nodes',
    '3',
    '--metrics-port',
    address.split(':')[1],
  ]);
  const query = await startPrometheus(project, address);
  await until(() => query('restage_status{job_name="load",status="warning"}')).toEqual([1]);
  const expected = {
    'restage_status{job_name="night",status="running"}': 1,
    'restage_link_rows{link="NEW"}': 104,
    'sum(restage_partition_rows{link="KEYS"})': 11,
    'restage_changed_rows{change="insert"}': 6,
    'restage_changed_rows{change="update"}': 3,
    'restage_changed_rows{change="delete"}': 2,
    'sum(restage_rejected_rows)': 1,
    restage_keys_made: 11,
    restage_read_bytes: files['old.csv'].length + files['new.csv'].length,
    restage_pool_threads: 3,
  };
  // A scrape that is late leaves a gap until the next.
  for (const [expression, value] of Object.entries(expected))
    await until(async () => [expression, await query(expression)]).toEqual([expression, [value]]);
  const { panels } = JSON.parse(readFileSync(join(ROOT, 'monitoring/dashboard.json'), 'utf8'));
  for (const { expr } of panels.flatMap(({ targets }) => targets))
    await until(async () => [expr, (await query(expr.replace(/\$\w+/g, '.*'))).length > 0]).toEqual([
      expr,
      true,
    ]);
  promtool(['check', 'metrics'], await (await fetch(`http://${address}/metrics`)).text());
  project.write({ open: '' });
  expect((await ended).status).toBe(0);
});

test('a Pushgateway has the latest status, and the last success outlasts a failure', async () => {
  const gateway = await startPushgateway();
  const project = new Project({
    ...files,
    'restage.yaml': { metrics: { pushgateway: `http://${gateway}` } },
  });
  const query = await startPrometheus(project, gateway);
  const invocation = 'a/b "c"';
  await project.run('load.yaml', { firstLoad: true, invocation });
  await until(() => query(`restage_link_rows{link="OUT",invocation='${invocation}'}`)).toEqual([11]);
  const lastSuccess = () => query('restage_last_success_timestamp_seconds');
  let success;
  await until(async () => (success = await lastSuccess())).toHaveLength(1);
  await project.failure('load.yaml', { params: { NEW: 'absent' }, invocation });
  await until(() => query('restage_status{status="failed"}')).toEqual([1]);
  await until(lastSuccess).toEqual(success);
});

test('a gateway that is not there is a warning, and the textfile is still written', async () => {
  const project = new Project({ ...files, 'restage.yaml': { metrics: { folder: 'textfiles' } } });
  const { status, stderr } = project.restage(
    'run',
    'load.yaml',
    '--first-load',
    '--pushgateway',
    `http://user:hunter2@${await freeAddress()}`,
  );
  expect([status, stderr.match(/Pushgateway.*|hunter2/g)]).toEqual([
    0,
    ['Pushgateway was not reached: ECONNREFUSED'],
  ]);
  const [name, ...others] = project.files('textfiles');
  expect([name.slice(-10), others]).toEqual(['-load.prom', []]);
  expect(project.read(`textfiles/${name}`)).toMatch(/^restage_link_rows\{.*link="OUT"\} 11$/m);
  promtool(['check', 'metrics'], project.read(`textfiles/${name}`));
});

test('the alerts fire when they should, and not before', () => {
  promtool(['check', 'rules', 'monitoring/alerts.yml']);
  promtool(['test', 'rules', 'test/alerts.yml']);
});
