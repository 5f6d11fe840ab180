import { rmSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { backfill, listRuns } from '../../../engine/index.ts';
import { daysAgoIn, middayZone } from '../../support/clock.js';
import { Project, shell, until } from '../../support/project.js';

/** It marks its time, and fails while a file of that name, or `broken`, is there. */
function scheduled(schedule, TIME = '$cyctime') {
  const command = shell('test ! -e broken -a ! -e broken-#TIME# && echo #TIME# >>trace');
  return new Project({ 'seq.yaml': { params: { TIME }, schedule, steps: { MARK: { command } } }, trace: '' });
}

describe('backfill', () => {
  const timesOf = async (cron, from, to = from) => {
    const project = scheduled({ cron, zone: 'America/New_York' }, '$[ddhh24mi]');
    await backfill(project.path('seq.yaml'), { from, to });
    return project.lines('trace');
  };

  test('runs each slot in order, stops at a failure, and goes on from there', () => {
    const project = scheduled({ cron: '00 30 */12 * * ?' }, '$bizdate-$[hh24]').write({
      'broken-20240229-12': '',
    });
    const args = ['backfill', 'seq.yaml', '--from', '20240228', '--to', '20240301'];
    expect(project.restage(...args)).toMatchObject({
      status: 1,
      stderr: expect.stringContaining('2024-03-01 12:30:00'),
    });
    rmSync(project.path('broken-20240229-12'));
    expect(project.restage(...args).status).toBe(0);
    expect(project.lines('trace')).toEqual(
      ['20240228', '20240229', '20240301'].flatMap((day) => [`${day}-00`, `${day}-12`]),
    );
  });

  test('passes over a day that was mended by hand, but not one of which only a part ran', async () => {
    const project = scheduled(undefined, '$bizdate').write({ broken: '' });
    const again = () => backfill(project.path('seq.yaml'), { from: '20250101', to: '20250102' });
    await expect(again()).rejects.toThrow('exit code 1');
    rmSync(project.path('broken'));
    await project.run('seq.yaml', { bizdate: '20250101' });
    await project.run('seq.yaml', { bizdate: '20250102', endAt: 'MARK' });
    expect([(await again()).length, project.lines('trace')]).toEqual([1, ['20250101', '20250102']]);
  });

  test('an hourly job runs for every hour that the day really has', async () => {
    expect(await timesOf('00 10 00-23/1 * * ?', '20250308')).toHaveLength(23);
    const long = await timesOf('00 10 * * * ?', '20251101');
    expect([long.length, ...long.slice(0, 4)]).toEqual([25, '020010', '020110', '020110', '020210']);
  });

  test('a daily job runs once on a day that skips or repeats its time', async () => {
    expect((await timesOf('00 30 02 * * ?', '20250307', '20250309')).map((time) => time.slice(0, 2))).toEqual(
      ['08', '09', '10'],
    );
    expect(await timesOf('00 30 01 * * ?', '20251031', '20251102')).toEqual(['010130', '020130', '030130']);
  });

  test.each([
    ['00 00 03 ? * MON,FRI', ['030300', '070300']],
    ['00 00 02 L * ?', ['280200']],
    ['00 00 02 1 1,3,7,10 ?', ['010200']],
  ])('%s', async (cron, expected) => {
    expect(await timesOf(cron, cron.includes('MON') ? '20250301' : '20250226', '20250307')).toEqual(expected);
  });

  test.each([
    ['0 0 * * *', 'expected six fields'],
    ['0 0 0 ? * 1', 'so name them'],
    ['0 0 0 31 2 ?', 'no day has this date'],
    ['0 0 25 * * ?', 'hour'],
  ])('%s is refused', async (cron, message) => {
    await expect(timesOf(cron, '20250101')).rejects.toThrow(message);
  });
});

describe('the scheduler', () => {
  const EACH_SECOND = { cron: '* * * * * ?', zone: middayZone(), start: 'immediate' };
  const runsOf = async (project, status) =>
    (await listRuns({ folder: project.folder, status, limit: 1000 })).reverse();
  const gapsOf = (runs) => new Set(runs.slice(1).map(({ atMs }, index) => atMs - runs[index].atMs));
  const start = (project, ...flags) => project.start('restage', ['schedule', 'seq.yaml', ...flags]);
  const successes = (project, least) =>
    until(async () => (await runsOf(project, 'ok')).length).toBeGreaterThanOrEqual(least);
  /** With no scheduler running, it waits until two more times are due. */
  async function missTwoTimes(project) {
    const { atMs } = (await runsOf(project)).at(-1);
    await until(() => Date.now()).toBeGreaterThan(atMs + 2000);
  }
  const saying = ({ child }, words) =>
    new Promise((resolve) =>
      child.stderr.on('data', (chunk) => String(chunk).includes(words) && resolve(String(chunk))),
    );

  test('runs each time once and in order, across a kill and a pause, and lets no second scheduler in', async () => {
    const project = scheduled(EACH_SECOND);
    const first = start(project);
    await successes(project, 2);
    expect(project.restage('schedule', 'seq.yaml').stderr).toContain('is already being scheduled');
    first.child.kill('SIGKILL');
    await first.ended;
    await missTwoTimes(project);
    const before = (await runsOf(project, 'ok')).length;
    const second = start(project);
    await successes(project, before + 4);
    second.child.kill('SIGTERM');
    expect((await second.ended).status).toBe(0);
    expect(gapsOf(await runsOf(project, 'ok'))).toEqual(new Set([1000]));
  });

  test('starts nothing while a run stands failed, and goes on once that is mended', async () => {
    const project = scheduled(EACH_SECOND).write({ broken: '' });
    const first = start(project);
    await saying(first, 'stands failed');
    first.child.kill();
    await first.ended;
    await missTwoTimes(project);
    const [, at] = /--at '(.*)'/.exec(await saying(start(project), 'stands failed'));
    expect(await runsOf(project)).toMatchObject([{ status: 'failed' }]);
    rmSync(project.path('broken'));
    expect(project.restage('run', 'seq.yaml', '--at', at).status).toBe(0);
    await successes(project, 4);
    expect(gapsOf(await runsOf(project, 'ok'))).toEqual(new Set([1000]));
  });

  test('passes a failure where the runs are independent, or it is told to', async () => {
    const independent = scheduled({ ...EACH_SECOND, independent: true }).write({ broken: '' });
    start(independent);
    await until(async () => (await runsOf(independent, 'failed')).length).toBeGreaterThan(1);
    const project = scheduled(EACH_SECOND).write({ broken: '' });
    const first = start(project);
    await saying(first, 'stands failed');
    first.child.kill();
    await first.ended;
    rmSync(project.path('broken'));
    start(project, '--skip-failed');
    await successes(project, 1);
    expect(gapsOf(await runsOf(project))).toEqual(new Set([1000]));
  });

  test('begins on the next day, unless the job says otherwise', async () => {
    const zone = middayZone();
    const project = scheduled({ cron: '* * * * * ?', zone });
    const [, date] = /next at (\S+) 00:00:00/.exec(await saying(start(project), 'next at'));
    expect(date.replaceAll('-', '')).toBe(daysAgoIn(zone, -1));
  });
});
