import { once } from 'node:events';
import { createServer } from 'node:net';
import { basename, dirname } from 'node:path';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { findProject } from '../../../config/project.ts';
import { backfill, listNights, listRuns, notify, readLog, schedule } from '../../../engine/index.ts';
import { setClock } from '../../support/clock.js';
import { mailServer, webhookServer } from '../../support/mail.js';
import { command, finish } from '../../support/processes.js';
import { FOR_EVER, Project, read, shell, until, write } from '../../support/project.js';
import { served } from '../../support/served.js';

const TO = 'ops@example.com';
const FILES = {
  'load.yaml': {
    params: { DAY: '$bizdate', NOTE: '', WORD: { default: '', secret: true } },
    stages: {
      IN: read('in/#DAY#.csv', { header: true, schema: { id: 'int32' } }),
      OUT: write('IN', 'out/#DAY#.csv'),
    },
  },
  'inner.yaml': { steps: { LOAD: { job: 'load.yaml' } } },
  'nightly.yaml': {
    steps: { FIRST: { command: shell('echo >>trace') }, INNER: { job: 'inner.yaml', after: 'FIRST' } },
  },
  'in/20260301.csv': 'id\n1\nx\n',
};
const FIXED = { 'in/20260301.csv': 'id\n1\n' };
const NIGHT = { bizdate: '20260301' };

/** A project whose one rule has a webhook. */
async function hooked(rule = {}, files = {}) {
  const hook = await webhookServer();
  const project = new Project({
    'restage.yaml': { zone: 'UTC', notify: [{ webhook: hook.url, ...rule }] },
    ...FILES,
    ...files,
  });
  return { project, hook, posts: hook.posts, look: (...named) => notify(named, { folder: project.folder }) };
}

const restage = (project, ...args) => finish(project, command('restage', ...args));
const loadWith = (project, ...params) =>
  restage(project, 'run', 'load.yaml', '--bizdate', '20260301', ...params.flatMap((own) => ['-p', own]));

/** Runs a message's command as an operator would, from some other folder. */
const paste = (line) =>
  finish({ folder: '/' }, ['sh', '-c', `restage() { ${command('restage').join(' ')} "$@"; }; ${line}`]);

describe('a failure', () => {
  test('sends one mail and one post, whose command resumes that night', async () => {
    const [{ port, mails }, { url, posts }] = [await mailServer(), await webhookServer()];
    const project = new Project({
      ...FILES,
      'restage.yaml': `
connections: {mail: "smtp://etl:\${SMTP_PASSWORD}@127.0.0.1:${port}"}
notify:
  - {on: [failed, late], connection: mail, to: [ops@example.com]}
  - {on: [failed], webhook: "\${CHAT_URL}"}`,
    });
    const env = { SMTP_PASSWORD: 'p@ss/word', CHAT_URL: url };
    const { status } = await project.start('restage', ['run', 'nightly.yaml', '--bizdate', '20260301'], env)
      .ended;
    const resume = `cd ${project.folder} && restage run nightly.yaml --restart --bizdate 20260301`;
    expect([status, mails, posts]).toMatchObject([
      1,
      [{ to: [TO], subject: expect.stringMatching(/^\[restage-test-\w+\] nightly failed for 20260301$/) }],
      [
        {
          event: 'failed',
          job: 'nightly',
          batch: 1,
          businessDate: '20260301',
          command: resume,
          failures: [{ step: 'INNER/LOAD', job: 'load', stage: 'IN' }],
        },
      ],
    ]);
    for (const text of [mails[0].text, posts[0].text])
      for (const part of ['Failed in: step INNER/LOAD, job load, stage IN', 'in/20260301.csv:3', resume])
        expect(text).toContain(part);
    expect([...project.holding('p@ss/word'), ...project.holding('token123')]).toEqual([]);
    project.write(FIXED);
    expect([
      (await paste(resume)).status,
      project.lines('trace').length,
      project.has('out/20260301.csv'),
    ]).toEqual([0, 1, true]);
  });

  test("keeps users' text and secrets from doing anything", async () => {
    const { project, posts } = await hooked({}, { 'in/20260301.csv': 'id\n<!channel> @here ``` hunter2\n' });
    const NOTE = "it's @all <!here> ```";
    await loadWith(project, `NOTE=${NOTE}`, 'WORD=hunter2');
    const [{ text, reason, needs }] = posts;
    expect([reason, needs]).toEqual([expect.stringContaining('<!channel> @here ``` ********'), ['WORD']]);
    expect(text.slice(3, -3)).not.toMatch(/@\w|<!|``/);
    expect(JSON.stringify(posts)).not.toContain('hunter2');
    project.write(FIXED);
    expect(await paste(/^cd .*/m.exec(text)[0])).toMatchObject({
      status: 0,
      stderr: expect.not.stringContaining('warning'),
    });
    expect((await listRuns(project))[0].params.NOTE).toBe(NOTE);
  });

  test('before its parameters are bound shows no secret, and gives a command that starts afresh', async () => {
    const { project, posts } = await hooked({}, FIXED);
    await loadWith(project, 'WORD=hunter2', 'WROD=hunter3', 'NOTE=a');
    expect(posts).toMatchObject([
      {
        needs: ['WORD', 'WROD'],
        command: expect.stringMatching(/--at '2026-03-02 00:00:00\+00:00' -p NOTE=a$/),
      },
    ]);
    expect(JSON.stringify(posts)).not.toContain('hunter');
    expect((await paste(posts[0].command)).status).toBe(0);
  });

  test('to read the job or the history is told too, but not a mistyped name', async () => {
    const { project, posts } = await hooked({}, { 'bad.yaml': 'stages: [', 'state/history': 'a file' });
    for (const file of ['bad.yaml', 'lod.yaml', 'load.yaml']) await project.failure(file);
    await project.failure('bad.yaml', { restart: true });
    await expect(backfill(project.path('bad.yaml'), { from: '20260301', to: '20260302' })).rejects.toThrow();
    expect(posts.map(({ job, summary }) => `${job} ${summary}`)).toEqual([
      'bad could not start',
      'load could not start',
      'bad could not start',
      'bad could not start',
    ]);
  });

  test('in a backfill gives the rest of the backfill', async () => {
    const { project, posts } = await hooked(
      {},
      { 'in/20260228.csv': 'id\n1\n', 'in/20260302.csv': 'id\n2\n' },
    );
    await expect(backfill(project.path('load.yaml'), { from: '20260228', to: '20260302' })).rejects.toThrow(
      '"x"',
    );
    expect(posts).toMatchObject([
      { failures: [{ stage: 'IN' }], command: expect.stringMatching(/--from 20260301 --to 20260302$/) },
    ]);
    project.write(FIXED);
    await paste(posts[0].command);
    expect(project.files('out')).toHaveLength(3);
  });

  test('is told from dsjob and from the server', async () => {
    const { url, posts } = await webhookServer();
    const { project, run } = await served({ ...FILES, 'restage.yaml': { notify: [{ webhook: url }] } });
    await run({ job: 'load', businessDate: '2026-03-01' });
    const args = ['-run', '-param', 'DAY=20260301', basename(project.folder), 'load.east'];
    expect(project.command('dsjob', args, { RESTAGE_PROJECTS: dirname(project.folder) }).status).toBe(0);
    await until(() => posts).toMatchObject([
      { job: 'load', batch: 1 },
      { invocation: 'east', command: expect.stringContaining('--invocation east') },
    ]);
    project.write(FIXED);
    for (const post of posts) expect((await paste(post.command)).status).toBe(0);
  });
});

test('rules choose events and jobs, and what a post holds', async () => {
  const files = { ...FIXED, 'soft.yaml': { steps: { A: { command: ['false'], tolerate: true } } } };
  const { project, hook, posts } = await hooked({ on: ['ok'], jobs: ['load', 'soft'] }, files);
  for (const file of ['load.yaml', 'load.yaml', 'nightly.yaml', 'soft.yaml']) await project.run(file, NIGHT);
  await project.failure('load.yaml', { bizdate: '20260302' });
  expect(posts).toMatchObject([
    { job: 'load', event: 'ok' },
    { job: 'soft', event: 'warning', reason: expect.stringContaining('A failed') },
  ]);

  const own = {
    webhook: hook.url,
    reason: false,
    textOnly: true,
    headers: { Authorization: 'Bearer ${KEY}' },
  };
  const environments = { prod: { notify: [own] }, dev: { notify: [] } };
  project.write({
    ...FILES,
    'restage.yaml': { params: { KEY: 'k1' }, notify: [{ webhook: hook.url }], environments },
  });
  for (const env of ['dev', 'prod']) await project.failure('load.yaml', { ...NIGHT, env });
  expect(posts.slice(2)).toEqual([{ text: expect.stringContaining('--env prod') }]);
  expect([posts[2].text.includes('"x"'), hook.headers[2].authorization]).toEqual([false, 'Bearer k1']);
});

test("a rule has its parameters though others of the project's have values only in a job", async () => {
  const { url, posts } = await webhookServer();
  const params = { SINCE: '$prevcyctime', SERVER: url, HOOK: '#SERVER#/more' };
  const project = new Project({
    'restage.yaml': { params, notify: [{ webhook: '${HOOK}' }] },
    'daily.yaml': { schedule: { cron: '0 5 0 * * ?' }, steps: { A: { command: ['false'] } } },
  });
  await project.failure('daily.yaml');
  expect(posts).toMatchObject([{ event: 'failed', failures: [{ step: 'A' }] }]);
});

describe('a message that cannot be sent', () => {
  test('is a warning, and goes later to those who lack it', async () => {
    const [mail, hook] = [await mailServer(), await webhookServer()];
    const rules = [
      { on: 'ok', to: TO },
      { on: 'ok', webhook: hook.url },
    ];
    const project = new Project({
      ...FILES,
      ...FIXED,
      'restage.yaml': { connections: { mail: mail.url }, notify: rules },
    });
    hook.status = 302;
    const { status, stderr } = await restage(project, 'run', 'load.yaml', '--bizdate', '20260301');
    expect([status, stderr]).toEqual([
      0,
      expect.stringMatching(
        /warning: cannot notify that load finished: the webhook at [\d.:]+ failed: it answered 302/,
      ),
    ]);
    expect(await readLog(1, project)).toMatchObject({
      run: { status: 'ok' },
      entries: expect.arrayContaining([expect.objectContaining({ type: 'WARNING' })]),
    });
    expect((await restage(project, 'notify')).status).toBe(1);
    hook.status = 200;
    expect(await restage(project, 'notify')).toMatchObject({
      status: 0,
      stdout: expect.stringMatching(/^sent: .* load finished for 20260301\n$/),
    });
    expect(await restage(project, 'notify')).toMatchObject({ status: 0, stdout: '' });
    expect([mail.mails.length, hook.posts.length]).toEqual([1, 1]);
    mail.isDown = true;
    expect(await restage(project, 'notify', '--test')).toMatchObject({
      status: 1,
      stdout: expect.stringContaining('rule 2'),
      stderr: expect.stringMatching(/rule 1: .*not now/),
    });
  });

  test('does not keep the command waiting for a server that says nothing', async () => {
    const server = createServer((socket) => socket.on('error', String).resume());
    await once(server.listen(0, '127.0.0.1'), 'listening');
    onTestFinished(() => void server.close());
    const host = `127.0.0.1:${server.address().port}`;
    const rules = [
      { on: 'ok', to: TO },
      { on: 'ok', webhook: `http://${host}` },
      { on: 'ok', webhook: '${UNSET_URL}' },
    ];
    const project = new Project({
      ...FILES,
      ...FIXED,
      'restage.yaml': { connections: { mail: `smtp://${host}` }, notify: rules },
    });
    const { status, stderr } = await restage(project, 'run', 'load.yaml', '--bizdate', '20260301');
    expect([status, stderr.match(/cannot notify/g).length]).toEqual([0, 3]);
  });
});

describe('a crash', () => {
  const HANGING = {
    'hang.yaml': { steps: { WAIT: { command: shell(`test -e begun && exit; touch begun; ${FOR_EVER}`) } } },
  };

  async function begin(project) {
    const { child, ended } = project.start('restage', ['run', 'hang.yaml', '--bizdate', '20260301']);
    await until(() => project.has('begun')).toBe(true);
    return (signal = 'SIGKILL') => (child.kill(signal), ended);
  }

  test('is told once, however many look', async () => {
    const { project, posts, look } = await hooked({ on: ['failed'] }, HANGING);
    const kill = await begin(project);
    expect(await look()).toEqual({ sent: [], problems: [] });
    await kill();
    await Promise.all([1, 2, 3].map(() => restage(project, 'notify')));
    expect((await paste(posts[0].command)).status).toBe(0);
    expect(posts).toMatchObject([{ event: 'crashed', job: 'hang', businessDate: '20260301' }]);
  });

  test('is noticed by the next run, which may be the one that resumes it', async () => {
    const { project, posts } = await hooked({ on: ['crashed'] }, HANGING);
    await (
      await begin(project)
    )();
    await project.run('hang.yaml', NIGHT);
    expect(posts).toMatchObject([
      { event: 'crashed', note: expect.stringContaining('Batch 2 has taken up') },
    ]);
    expect(posts[0].command).toBeUndefined();
  });

  test('is noticed by the server', async () => {
    const { url, posts } = await webhookServer();
    const { project } = await served({ ...HANGING, 'restage.yaml': { notify: [{ webhook: url }] } });
    await (
      await begin(project)
    )();
    await until(() => posts).toMatchObject([{ event: 'crashed' }]);
  });

  test('is not what a stop is', async () => {
    const { project, posts, look } = await hooked({ on: ['failed', 'stopped'] }, HANGING);
    await (
      await begin(project)
    )('SIGTERM');
    await look();
    expect(posts).toMatchObject([{ event: 'stopped', failures: [{ step: 'WAIT' }] }]);
  });
});

describe('a late night', () => {
  const daily = (more, params = { DAY: '$bizdate' }) => ({
    'daily.yaml': {
      schedule: { cron: '0 5 0 * * ?', zone: 'Asia/Shanghai', ...more },
      params,
      steps: { A: { command: shell('while test -e slow; do sleep 0.05; done; test ! -e broken') } },
    },
  });
  const at = (time) => new Date(`2026-03-${time}+08:00`);

  test.each([{ DAY: '$bizdate' }, {}])('of a job that cron starts is told once: %j', async (params) => {
    const { project, posts, look } = await hooked({}, daily({}, params));
    setClock(at('01T12:00'));
    expect((await look()).sent).toEqual([]);
    for (const day of ['02', '03']) {
      vi.setSystemTime(at(`${day}T00:06`));
      await project.run('daily.yaml');
    }
    for (const time of ['03T09:00', '04T02:04']) {
      vi.setSystemTime(at(time));
      expect((await look()).sent).toEqual([]);
    }
    for (const time of ['04T02:06', '04T09:00', '06T03:00']) {
      vi.setSystemTime(at(time));
      await look();
    }
    expect(posts).toMatchObject([
      {
        event: 'late',
        businessDate: '20260303',
        note: expect.stringContaining('has not started'),
        command: expect.stringMatching(/--at '2026-03-04 00:05:00\+08:00'$/),
      },
      {
        note: expect.stringContaining('1 later time'),
        command: expect.stringMatching(/backfill .* --from 20260304 --to 20260305$/),
      },
    ]);
  });

  test('is noticed by the next run, and for a job that never ran only if it is named', async () => {
    const { project, posts, look } = await hooked({}, daily({ lateAfter: '30m' }));
    setClock(at('02T00:40'));
    expect([(await look()).sent.length, (await look('daily.yaml')).sent.length]).toEqual([0, 1]);
    vi.setSystemTime(at('04T00:06'));
    await project.run('daily.yaml');
    expect(posts.map(({ businessDate }) => businessDate)).toEqual(['20260301', '20260302']);
  });

  test('is noticed by the scheduler while its run hangs, and while it is blocked', async () => {
    const { project, posts } = await hooked({}, { ...daily(), slow: '', broken: '' });
    setClock(at('01T12:00'));
    const [stopping, notes] = [new AbortController(), []];
    const onEvent = ({ message }) => notes.push(message);
    const running = schedule([project.path('daily.yaml')], { signal: stopping.signal, onEvent });
    onTestFinished(() => (stopping.abort(), running));
    await until(() => notes.join()).toContain('next at');
    vi.setSystemTime(at('02T00:06'));
    await until(() => listNights(project)).toMatchObject([{ state: 'running' }]);
    vi.setSystemTime(at('02T02:06'));
    await until(() => posts).toMatchObject([
      { event: 'late', note: expect.stringContaining('is still running') },
    ]);
    project.delete('slow');
    await until(() => notes.join()).toContain('stands failed');
    vi.setSystemTime(at('03T02:06'));
    const resume = expect.stringMatching(/--restart --bizdate 20260301$/);
    await until(() => posts.slice(1)).toMatchObject([
      { event: 'failed', command: resume },
      {
        event: 'late',
        businessDate: '20260302',
        note: expect.stringContaining('It waits for'),
        command: resume,
      },
    ]);
  });
});

test.each([
  [{ on: ['fail'], to: TO }, 'Did you mean failed?'],
  [{ on: ['failed'] }, 'a notification needs to, or webhook'],
  [{ to: TO, webhook: 'http://localhost' }, 'to does not go with webhook'],
  [{ to: 'ops' }, '"ops" is not a mail address'],
  [{ to: TO, connection: 'post' }, 'there is no connection post'],
  [{ webhook: 'chat.example.com' }, 'a webhook is an http or https URL'],
])('the rule %j is refused', (rule, message) => {
  const { folder } = new Project({
    'restage.yaml': { connections: { mail: 'smtp://localhost' }, notify: [rule] },
  });
  expect(() => findProject(folder)).toThrow(message);
});
