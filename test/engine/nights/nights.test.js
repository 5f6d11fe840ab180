// What each of an operator's actions does to a night. simulation.test.js takes them at random.
import { appendFileSync, renameSync, statSync, utimesSync } from 'node:fs';
import { basename, dirname } from 'node:path';
import { setImmediate } from 'node:timers';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { backfill, listNights, listRuns, schedule } from '../../../engine/index.ts';
import { daysAgoIn, middayZone, setClock } from '../../support/clock.js';
import { copyJob, FOR_EVER, Project, read, shell, text, until, write } from '../../support/project.js';
import { served } from '../../support/served.js';
import { spyOnFs } from '../../support/spy-on-fs.js';

const params = { DAY: '$bizdate' };
const [FIRST, SECOND, THIRD] = ['20260301', '20260302', '20260303'];
const csv = (...rows) => text(['k,v', ...rows]);
const zone = middayZone();
const daysAgo = (days) => daysAgoIn(zone, days);

const FILES = {
  'restage.yaml': { zone },
  'changes.yaml': {
    params,
    stages: {
      IN: read('in/#DAY#.csv'),
      CHANGES: { type: 'compare', baseline: 'T', after: 'IN', key: ['k'] },
      OUT: write('CHANGES', 'changes.ds'),
    },
  },
  'load.yaml': {
    params,
    stages: {
      OLD: read('table.ds'),
      IN: read('changes.ds'),
      NEW: { type: 'apply', before: 'OLD', changes: 'IN', key: ['k'] },
      KEEP: write('NEW', 'table.ds'),
      SHOWN: write('NEW', 'table.csv'),
      SENT: write('IN', 'sent/#DAY#.csv', { unchanged: '=' }),
    },
  },
  'night.yaml': {
    params,
    steps: {
      CHANGES: { job: 'changes.yaml' },
      GATE: { command: shell('test ! -e closed'), after: 'CHANGES' },
      LOAD: { job: 'load.yaml', after: 'GATE' },
    },
  },
  [`in/${FIRST}.csv`]: csv('a,1', 'b,1'),
  [`in/${SECOND}.csv`]: csv('a,2', 'c,2'),
  [`in/${THIRD}.csv`]: csv('a,2', 'd,3'),
};

async function loaded(...dates) {
  const project = new Project(FILES);
  for (const bizdate of dates) await project.run('night.yaml', { bizdate, firstLoad: bizdate === FIRST });
  return project;
}

const statesOf = async (project, job) =>
  (await listNights({ folder: project.folder, job })).map(({ date, state }) => `${date} ${state}`);
const projectsOf = ({ folder }) => ({ RESTAGE_PROJECTS: dirname(folder) });
const stop = (project, job) =>
  project.start('dsjob', ['-stop', basename(project.folder), job], projectsOf(project)).ended;
const appending = (more) => ({
  params,
  stages: { IN: read('in/#DAY#.csv'), OUT: write('IN', 'log.csv', { mode: 'append' }) },
  ...more,
});

describe('a night that is loaded', () => {
  test('is not loaded again from the same bytes, however it is asked for', async () => {
    const project = await loaded(FIRST, SECOND);
    project.delete('in').write(FILES);
    expect((await project.run('night.yaml', { bizdate: FIRST })).alreadyLoaded).toBe(true);
    expect(project.restage('run', 'night.yaml', '-p', `DAY=${SECOND}`)).toMatchObject({
      status: 0,
      stderr: expect.stringContaining('already loaded'),
    });
    expect(await backfill('night.yaml', { folder: project.folder, from: FIRST, to: THIRD })).toHaveLength(1);
    expect(project.rows(`sent/${SECOND}.csv`)).toEqual(['a,2,U', 'b,1,D', 'c,2,I']);
  });

  test('stays so when its deliveries have been archived', async () => {
    const project = await loaded(FIRST, SECOND);
    renameSync(project.path('in'), project.path('archive'));
    expect((await project.run('night.yaml', { bizdate: SECOND })).alreadyLoaded).toBe(true);
  });

  test('takes a correction from the night before, with repairs for what it had sent', async () => {
    const project = await loaded(FIRST, SECOND);
    const { mtime } = statSync(project.path(`in/${SECOND}.csv`));
    project.write({ [`in/${SECOND}.csv`]: csv('a,2', 'e,2') });
    utimesSync(project.path(`in/${SECOND}.csv`), mtime, mtime);
    await project.run('night.yaml', { bizdate: SECOND });
    expect(project.rows(`sent/${SECOND}.csv`).map((row) => row[0] + row.at(-1))).toEqual([
      'aU',
      'bD',
      'cD',
      'eI',
    ]);
    expect(project.rows('table.csv')).toEqual(['a,2', 'e,2']);
  });

  test('notices a correction that only its before command names', async () => {
    const job = copyJob('in.csv', 'out.csv', { before: ['mv', 'landed.csv', 'in.csv'] });
    const project = new Project({ 'job.yaml': job });
    for (const value of ['a,1', 'a,2']) {
      await project.write({ 'landed.csv': csv(value) }).settled('landed.csv');
      await project.run('job.yaml', { bizdate: FIRST });
      expect(project.lines('out.csv')).toEqual([value]);
    }
  });

  test('is still loaded after a run that was refused', async () => {
    const project = await loaded(FIRST, SECOND);
    await project.failure('night.yaml', { bizdate: FIRST, fresh: true });
    expect(await statesOf(project)).toEqual([`${FIRST} loaded`, `${SECOND} loaded`]);
    expect((await project.run('night.yaml', { bizdate: FIRST })).alreadyLoaded).toBe(true);
  });
});

describe('an append', () => {
  const files = { ...FILES, 'log.yaml': appending(), 'all.yaml': { steps: { LOG: { job: 'log.yaml' } } } };

  test('happens once for a date, by hand, in a sequence, afresh or under another invocation', async () => {
    const project = new Project(files);
    for (const [file, options] of [
      ['log.yaml'],
      ['all.yaml'],
      ['all.yaml', { fresh: true }],
      ['log.yaml', { invocation: 'X', fresh: true }],
    ])
      await project.run(file, { bizdate: FIRST, ...options });
    expect(project.lines('log.csv')).toEqual(['a,1', 'b,1']);
  });

  test('of other rows is refused, and the ledger says who allowed it', async () => {
    const project = new Project(files);
    await project.run('log.yaml', { bizdate: FIRST });
    project.write({ [`in/${FIRST}.csv`]: csv('z,9') });
    expect((await project.failure('log.yaml', { bizdate: FIRST })).message).toMatch(
      /--allow again[^]*tablePartition/,
    );
    expect(project.restage('run', 'log.yaml', '--bizdate', FIRST, '--allow', 'agian').stderr).toContain(
      'again',
    );
    expect(project.restage('run', 'log.yaml', '--bizdate', FIRST, '--allow', 'again').status).toBe(0);
    expect(project.lines('log.csv')).toEqual(['a,1', 'b,1', 'z,9']);
    expect(project.restage('nights').stdout).toMatch(/log +20260301 +loaded .* --allow again by \w+/);
  });

  test('is found again where earlier rows have been taken out', async () => {
    const project = new Project(files);
    for (const bizdate of [FIRST, SECOND]) await project.run('log.yaml', { bizdate });
    project.write({ 'log.csv': 'a,2\nc,2\n', [`in/${FIRST}.csv`]: csv('z,9') });
    await backfill('log.yaml', { folder: project.folder, from: FIRST, to: SECOND, allow: ['again'] });
    expect(project.lines('log.csv')).toEqual(['a,2', 'c,2', 'z,9']);
  });

  test('with no date is a night of its own each time', async () => {
    const project = new Project(files);
    const stages = { IN: read(`in/${FIRST}.csv`), OUT: write('IN', 'log.csv', { mode: 'append' }) };
    for (const _ of 'ab') await project.run(stages);
    expect(project.lines('log.csv')).toHaveLength(4);
  });
});

describe('the order of dates', () => {
  test('an earlier one is refused, and its advice loads the later ones again', async () => {
    const project = await loaded(FIRST, THIRD);
    const { status, stderr } = project.restage('run', 'night.yaml', '--bizdate', SECOND);
    expect([status, project.rows('table.csv')]).toEqual([1, ['a,2', 'd,3']]);
    expect(project.restage(.../run: restage (.*)/.exec(stderr)[1].split(' ')).status).toBe(0);
    expect(project.rows('table.csv')).toEqual(['a,2', 'd,3']);
    expect(project.rows(`sent/${THIRD}.csv`)).toEqual(['c,2,D', 'd,3,I']);
    expect(await statesOf(project)).toEqual([FIRST, SECOND, THIRD].map((date) => `${date} loaded`));
  });

  test('a stale one that is loaded again counts as loaded, however slow the machine is', async () => {
    const project = await loaded(FIRST, THIRD);
    await project.run('night.yaml', { bizdate: SECOND, allow: ['earlier'] });
    const { now } = Date;
    let delay = 0;
    const clock = vi.spyOn(Date, 'now').mockImplementation(() => now() + ++delay);
    onTestFinished(() => clock.mockRestore());
    await project.run('night.yaml', { bizdate: THIRD });
    expect(await statesOf(project)).toEqual([FIRST, SECOND, THIRD].map((date) => `${date} loaded`));
  });

  test('no later night runs while one is stale', async () => {
    const project = await loaded(FIRST, SECOND);
    await project.run('night.yaml', { bizdate: FIRST, fresh: true, allow: ['earlier'] });
    expect(await statesOf(project)).toEqual([`${FIRST} loaded`, `${SECOND} stale`]);
    expect((await project.failure('night.yaml', { bizdate: THIRD })).message).toContain(`--from ${SECOND}`);
  });

  test('dates that share no target go in any order', async () => {
    const project = new Project({
      ...FILES,
      'copy.yaml': copyJob('in/#DAY#.csv', 'out/#DAY#.csv', { params }),
    });
    for (const bizdate of [THIRD, FIRST]) await project.run('copy.yaml', { bizdate });
    expect(await statesOf(project)).toEqual([`${FIRST} loaded`, `${THIRD} loaded`]);
  });

  test("today's runs, and leaves yesterday's to run; tomorrow's is refused", async () => {
    const project = await loaded(FIRST);
    project.write({ [`in/${daysAgo(0)}.csv`]: csv('a,5'), [`in/${daysAgo(1)}.csv`]: csv('a,4') });
    await project.run('night.yaml', { bizdate: daysAgo(0) });
    await project.run('night.yaml');
    expect(project.rows('table.csv')).toEqual(['a,4']);
    expect((await project.failure('night.yaml', { bizdate: daysAgo(-1) })).message).toContain(
      'has not begun',
    );
  });
});

describe('businessDate', () => {
  const job = appending({ params: { DAY: null, BEFORE: '${yyyymmdd-1}' }, businessDate: '#DAY#' });

  test('makes one night of a parameter and --bizdate', async () => {
    const project = new Project({ ...FILES, 'log.yaml': job });
    await project.run('log.yaml', { params: { DAY: SECOND } });
    expect((await project.run('log.yaml', { bizdate: SECOND })).alreadyLoaded).toBe(true);
    expect((await listNights(project)).map((night) => night.params)).toEqual([
      { DAY: SECOND, BEFORE: FIRST },
    ]);
  });

  test('refuses two dates, and a value that is none', async () => {
    const project = new Project({ ...FILES, 'log.yaml': job });
    expect(
      (await project.failure('log.yaml', { params: { DAY: SECOND }, bizdate: FIRST })).message,
    ).toContain('but DAY is');
    expect((await project.failure('log.yaml', { params: { DAY: 'monday' } })).message).toContain(
      'is not a date',
    );
  });
});

describe('a baseline', () => {
  test('does not advance when its job is run by hand', async () => {
    const project = await loaded(FIRST);
    expect(project.restage('run', 'changes.yaml', '--bizdate', SECOND).stderr).toContain(
      'the baseline T stays',
    );
    await project.run('night.yaml', { bizdate: THIRD });
    expect(project.rows('table.csv')).toEqual(['a,2', 'd,3']);
  });

  const waiting = (more) => ({
    params,
    steps: {
      CHANGES: { job: 'changes.yaml' },
      NEXT: { after: 'CHANGES', when: `DAY <> '${SECOND}'`, ...more },
    },
  });

  test.each([
    ['a job that reads its changes', { job: 'load.yaml' }, 'held'],
    ['a command that may', { command: ['true'] }, 'held'],
    ['a command that is said not to', { command: ['true'], consumer: false }, 'loaded'],
    ['a job that does not', { job: 'other.yaml' }, 'loaded'],
  ])('a trigger skips %s', async (_, step, state) => {
    const project = new Project({
      ...FILES,
      'night.yaml': waiting(step),
      'other.yaml': copyJob(`in/${FIRST}.csv`, 'other.csv'),
    });
    for (const bizdate of [FIRST, SECOND])
      await project.run('night.yaml', { bizdate, firstLoad: bizdate === FIRST });
    expect((await statesOf(project)).at(-1)).toBe(`${SECOND} ${state}`);
    const { steps } = await project.run('night.yaml', { bizdate: THIRD });
    expect(steps.CHANGES.stages.CHANGES.deletes).toBe(state === 'held' ? 2 : 1);
  });

  test('waits for the rest of a run that had --end-at', async () => {
    const project = await loaded(FIRST);
    await project.run('night.yaml', { bizdate: SECOND, endAt: 'CHANGES' });
    expect((await statesOf(project)).at(-1)).toBe(`${SECOND} incomplete`);
    expect((await project.run('night.yaml', { restart: true })).steps.CHANGES.resumed).toBe(true);
    expect(project.rows('table.csv')).toEqual(['a,2', 'c,2']);
  });

  test('belongs to one job', async () => {
    const project = (await loaded(FIRST)).write({ 'copy.yaml': FILES['changes.yaml'] });
    expect((await project.failure('copy.yaml', { bizdate: SECOND })).message).toMatch(
      /belongs to the stage CHANGES of changes[^]*--allow owner/,
    );
  });
});

describe('a restart', () => {
  test('keeps --first-load', async () => {
    const project = new Project({ ...FILES, closed: '' });
    await project.failure('night.yaml', { bizdate: FIRST, firstLoad: true });
    await project.delete('closed').run('night.yaml', { restart: true });
    expect(project.rows('table.csv')).toEqual(['a,1', 'b,1']);
  });

  test('takes the night that it is told, here and over HTTP', async () => {
    const { project, run, json, ended } = await served({
      ...FILES,
      'log.yaml': appending({ before: shell('test ! -e closed') }),
      closed: '',
    });
    const failed = await run({ job: 'log', businessDate: '2026-03-01' });
    for (const bizdate of [SECOND, THIRD]) await project.failure('log.yaml', { bizdate });
    await project.delete('closed').run('log.yaml', { restart: true, bizdate: SECOND });
    expect((await ended((await json(`/api/runs/${failed.id}/resume`, {})).id)).status).toBe('ok');
    expect(project.lines('log.csv')).toEqual(['a,2', 'c,2', 'a,1', 'b,1']);
    expect((await json('/api/nights?days=3&to=2026-03-03')).map(({ status }) => status)).toEqual([
      'ok',
      'ok',
      'failed',
    ]);
  });

  test('after dsjob has reset it, appends nothing twice', async () => {
    const steps = { LOG: { job: 'log.yaml' }, GATE: { command: shell('test ! -e closed'), after: 'LOG' } };
    const project = new Project({
      ...FILES,
      'log.yaml': appending({ params: { DAY: FIRST } }),
      'all.yaml': { steps },
      closed: '',
    });
    const dsjob = (...args) =>
      project.command(
        'dsjob',
        ['-run', ...args, '-jobstatus', basename(project.folder), 'all'],
        projectsOf(project),
      ).status;
    expect([dsjob(), dsjob('-mode', 'RESET')]).toEqual([3, 21]);
    project.delete('closed');
    expect([dsjob(), project.lines('log.csv')]).toEqual([1, ['a,1', 'b,1']]);
  });
});

describe('runs that meet', () => {
  const slow = { params, steps: { WAIT: { wait: 'go', still: 0, retries: 3, retryDelay: '0.1s' } } };

  test('a night that is running is refused, and its status is untouched', async () => {
    const project = new Project({ ...FILES, 'slow.yaml': slow });
    const first = project.run('slow.yaml', { bizdate: FIRST });
    await until(() => statesOf(project)).toEqual([`${FIRST} running`]);
    expect((await project.failure('slow.yaml', { bizdate: FIRST })).message).toContain('is running now');
    expect((await listRuns(project)).map(({ status }) => status)).toEqual(['running']);
    project.write({ go: '' });
    await first;
  });

  test('a job that is stopped on request is not tried again', async () => {
    const project = new Project({
      ...FILES,
      'log.yaml': appending({ before: shell(`echo >>tries; ${FOR_EVER}`) }),
      'all.yaml': { steps: { LOG: { job: 'log.yaml', retries: 3, retryDelay: '0.1s' } } },
    });
    const failing = project.failure('all.yaml', { bizdate: FIRST });
    await until(() => project.has('tries')).toBe(true);
    await stop(project, 'log');
    expect([(await failing).message, project.lines('tries').length]).toEqual([
      expect.stringContaining('stopped on request'),
      1,
    ]);
  });

  test('wait lets a file finish growing', async () => {
    const steps = { WAIT: { wait: 'in.csv', still: '1m' }, COPY: { job: 'copy.yaml', after: 'WAIT' } };
    const project = new Project({
      'in.csv': csv('a,1'),
      'copy.yaml': copyJob('in.csv', 'out.csv'),
      'all.yaml': { steps },
    });
    setClock(Date.now(), { isStopped: true });
    // The file grows after each of the first five looks, and 40 seconds pass after every look.
    const rows = [...'bcdef'].map((key) => `${key},1`);
    spyOnFs('existsSync', (_, path) => {
      if (path !== project.path('in.csv')) return;
      setImmediate(() => {
        if (rows.length > 0) appendFileSync(path, `${rows.shift()}\n`);
        vi.setSystemTime(Date.now() + 40_000);
      });
    });
    await project.run('all.yaml');
    expect(project.lines('out.csv')).toHaveLength(6);
  });
});

describe('the scheduler', () => {
  const eachSecond = { cron: '* * * * * ?', start: 'immediate' };

  function scheduling(project, file) {
    const [stopping, said] = [new AbortController(), []];
    const onEvent = ({ message }) => message && said.push(message);
    const ended = schedule([file], { folder: project.folder, nodes: 1, signal: stopping.signal, onEvent });
    return { said, stop: () => (stopping.abort(), ended) };
  }

  test('goes on once the job that failed has been run by hand', async () => {
    const project = new Project({
      ...FILES,
      'job.yaml': copyJob('in.csv', 'out.csv'),
      'all.yaml': {
        schedule: eachSecond,
        steps: { JOB: { job: 'job.yaml' }, AFTER: { command: shell('echo >>trace'), after: 'JOB' } },
      },
    });
    const scheduler = scheduling(project, 'all.yaml');
    await until(() => scheduler.said.join()).toContain('stands failed');
    await project.write({ 'in.csv': csv('a,1') }).run('job.yaml');
    await until(() => project.has('trace') && project.lines('trace').length).toBeGreaterThan(1);
    await scheduler.stop();
  });

  test('does not resume a run that was stopped on request', async () => {
    const project = new Project({
      ...FILES,
      'all.yaml': { schedule: eachSecond, steps: { SLOW: { command: shell(`echo >>tries; ${FOR_EVER}`) } } },
    });
    const first = scheduling(project, 'all.yaml');
    await until(() => project.has('tries')).toBe(true);
    await stop(project, 'all');
    await until(() => first.said.join()).toContain('stands failed');
    await first.stop();
    const second = scheduling(project, 'all.yaml');
    await until(() => second.said.join()).toContain('stands failed');
    await second.stop();
    expect(project.lines('tries')).toHaveLength(1);
  });

  test('its nights that have had no run are listed as missing', async () => {
    const project = new Project({
      ...FILES,
      'all.yaml': { schedule: { cron: '0 0 0 * * ?' }, steps: { A: { command: ['true'] } } },
    });
    for (const days of [4, 2]) await project.run('all.yaml', { bizdate: daysAgo(days) });
    expect(await statesOf(project, 'all')).toEqual(
      [4, 3, 2, 1].map((days) => `${daysAgo(days)} ${days % 2 ? 'missing' : 'loaded'}`),
    );
  });
});

describe('alarms', () => {
  const steps = (job) => ({
    FIRST: { command: shell('echo first >>trace') },
    LOAD: { job, after: 'FIRST' },
    ALARM: { handler: true, command: ['sh', '-c', 'echo "$1" >>trace', 'sh', '#ALARM.$ErrSource#'] },
  });

  test.each([
    ['a wrong setting', { stages: { IN: read('in.csv', { delimitr: ';' }) } }],
    ['no YAML', 'stages: {'],
    ['a parameter with no value', '{params: {FILE: }, stages: {IN: {type: read, path: "#FILE#"}}}'],
  ])('a job file with %s runs the handler, and no other step', async (_, job) => {
    const project = new Project({ 'job.yaml': job, 'all.yaml': { steps: steps('job.yaml') } });
    await project.failure('all.yaml');
    expect([project.lines('trace'), (await listRuns(project))[0].status]).toEqual([['LOAD'], 'failed']);
  });

  test('a step that waits for the failure of that job runs too', async () => {
    const TELL = { command: shell('echo told >>trace'), after: { LOAD: 'failed' } };
    const project = new Project({
      'job.yaml': 'stages: {',
      'all.yaml': { steps: { ...steps('job.yaml'), TELL } },
    });
    await project.failure('all.yaml');
    expect(project.lines('trace')).toEqual(['told']);
  });

  test('a run that fails a check keeps its rejected rows', async () => {
    const stages = {
      IN: read('in.csv', { header: true, schema: { k: 'string', v: 'int32' } }),
      OUT: write('IN', 'out.csv'),
      BAD: write('IN.reject', 'bad.csv'),
    };
    const project = new Project({
      'in.csv': csv('a,1', 'b,oops'),
      'job.yaml': { stages, checks: { 'IN.reject': { atMost: 0 } } },
    });
    const [, kept] = /rejected rows are in (\S+)\./.exec((await project.failure('job.yaml')).message);
    expect([project.read(kept), project.has('bad.csv')]).toEqual([expect.stringContaining('oops'), false]);
  });
});
