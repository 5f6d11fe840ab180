import { describe, expect, test } from 'vitest';
import { previewParams } from '../../engine/index.ts';
import { Project, read, write } from '../support/project.js';

/** By scheduled time. Alibaba's documentation of DataWorks prints these results. */
const DOCUMENTED = {
  '2025-11-01 02:30:45': {
    '${yyyymmdd}': '20251031',
    '$[yyyymmddhh24miss]': '20251101023045',
    '${yyyy}': '2025',
    '$[yyyy]': '2025',
    '${mm}': '10',
    '$[mm]': '11',
    '${dd}': '31',
    '$[dd]': '01',
    '$[hh24]': '02',
    '$[hh]': '02',
    '$[mi]': '30',
    '$[ss]': '45',
    '${yyyymm}': '202510',
    '$[yyyymm]': '202511',
    '${yyyy-mm-dd}': '2025-10-31',
    '$[yyyy-mm-dd]': '2025-11-01',
  },
  '2023-10-28 00:00:00': { '${yyyymm}01': '20231001' },
  '2025-03-31 00:00:00': { '$[add_months(yyyymmdd,-1)]': '20250228' },
  '2025-03-15 00:00:00': { '${yyyymmdd}': '20250314' },
  '2025-03-16 00:00:00': { '${yyyymmdd}': '20250315', '$[yyyymmddhh24miss]': '20250316000000' },
  '2025-11-01 00:00:00': {
    $bizdate: '20251031',
    $cyctime: '20251101000000',
    $gmtdate: '20251101',
    $bizmonth: '202510',
  },
  '2025-11-03 00:00:00': { $bizmonth: '202510' },
  '2025-07-27 00:05:00': {
    '$[yyyy-mm]': '2025-07',
    '$[yyyy-15/24/60]': '2025',
    '$[yyyymm-15/24/60]': '202507',
    '$[yyyymmdd-15/24/60]': '20250726',
    '$[hh24-15/24/60]': '23',
    '$[mi-15/24/60]': '50',
    '$[yyyymmdd-1]': '20250726',
    '$[yyyymmdd]': '20250727',
    '$[yyyymmddhh24miss]': '20250727000500',
    '$[yyyymmddhh24]': '2025072700',
    '$[yyyymmddhh24-1/24]': '2025072623',
  },
  '2021-07-21 00:00:00': { '$[yyyymmdd-1/24]': '20210720', '$[hh24-1/24]': '23' },
  '2021-07-21 01:00:00': { '$[yyyymmdd-1/24]': '20210721', '$[hh24-1/24]': '00' },
  '2022-11-22 01:00:00': { $bizdate: '20221121', '$[yyyymmddhh24miss]': '20221122010000' },
};

/** These follow from its rules. */
const DERIVED = {
  '2025-11-01 02:30:45': {
    '${yyyymmdd-1}': '20251030',
    '${yyyymmdd-7*1}': '20251024',
    '${yyyymm-1}': '202509',
    '$[yyyymmdd+7*2]': '20251115',
    '$[hh24:mi:ss-1/24/60]': '02:29:45',
  },
  '2025-01-01 00:00:00': { '${yyyy-1}': '2023', '${yy}': '24', '$[yyyy-1/24]': '2024' },
  '2025-11-01 00:30:00': { '$[yyyymmdd-1-1/24]': '20251030' },
  '2024-02-29 00:00:00': { '$[add_months(yyyymmdd,-12)]': '20230228' },
  '2024-03-01 00:00:00': { '$[yyyy-mm-dd-1]': '2024-02-29' },
  '2025-11-01 14:30:45': { '$[hh12]': '02' },
  '2025-11-01 00:05:00': { '$[yyyymmddhh24miss-10/24/60]': '20251031235500' },
};

const stages = { IN: read('in.csv'), OUT: write('IN', 'out.csv') };
const preview = (params, options, schedule = { cron: '0 0 0 * * ?', zone: 'Asia/Shanghai' }) =>
  previewParams({ params, schedule, stages }, { folder: new Project().folder, ...options });
const valueOf = async (expression, ...rest) => (await preview({ V: expression }, ...rest)).params.V;

describe.each([
  ['documented', DOCUMENTED],
  ['derived', DERIVED],
])('%s vectors', (_, vectors) => {
  const all = Object.entries(vectors).flatMap(([at, own]) =>
    Object.entries(own).map((pair) => [at, ...pair]),
  );
  test.each(all)('at %s, %s is %s', async (at, expression, expected) => {
    expect(await preview({ V: expression }, { at })).toMatchObject({ params: { V: expected }, warnings: [] });
  });
});

test('the loose spelling is taken from the scheduled time, with a warning that shows the standard one', async () => {
  const { params, warnings } = await preview(
    { V: '${yyyymmddh24miss-10/24/60}' },
    { at: '2025-11-01 00:05:00' },
  );
  expect(params.V).toBe('20251031235500');
  expect(warnings).toEqual([expect.stringContaining('$[yyyymmddhh24miss-10/24/60]')]);
});

test.each(['$[yyyyMMddHHmmss]', '${yyyyMMdd}', '$[yyyymmdd-x]'])('%s is refused', async (expression) => {
  await expect(valueOf(expression, {})).rejects.toThrow('is not a schedule expression');
});

test('one instant is another date in another zone', async () => {
  const at = new Date('2026-03-01T20:00:00Z');
  expect(await valueOf('$cyctime', { at })).toBe('20260302040000');
  expect(await valueOf('$cyctime', { at }, { cron: '0 0 0 * * ?', zone: 'America/New_York' })).toBe(
    '20260301150000',
  );
  await expect(valueOf('x', {}, { cron: '0 0 0 * * ?', zone: 'Mars/Olympus' })).rejects.toThrow(
    'there is no time zone',
  );
});

test('minutes count elapsed time over a clock change, and days go by the calendar', async () => {
  const schedule = { cron: '0 0 * * * ?', zone: 'America/New_York' };
  const params = { A: '$[hh24mi-10/24/60]', B: '$[yyyymmddhh24-1]', C: '$prevcyctime' };
  expect((await preview(params, { at: '2026-03-08 03:00:00' }, schedule)).params).toEqual({
    A: '0150',
    B: '2026030703',
    C: '20260308010000',
  });
});

test('the scheduled time before takes a format and offsets', async () => {
  const params = {
    SQL: "'$[prevcyctime(yyyy-mm-dd hh24:mi:ss)]'",
    EARLIER: '$[prevcyctime(yyyy-mm-ddThh24:mi-10/24/60)]',
    DAY: '$[prevcyctime(yyyymmdd-1)]',
  };
  const monday = { at: '2026-03-02 00:05:00' };
  expect((await preview(params, monday, { cron: '0 5 0 * * MON-FRI' })).params).toEqual({
    SQL: "'2026-02-27 00:05:00'",
    EARLIER: '2026-02-26T23:55',
    DAY: '20260226',
  });
  await expect(previewParams({ params, stages }, { folder: new Project().folder })).rejects.toThrow(
    '$prevcyctime needs a schedule',
  );
  await expect(valueOf('${prevcyctime(yyyymmdd)}', monday)).rejects.toThrow('as $[prevcyctime(yyyymmdd)]');
  await expect(valueOf('$[prevcyctime(yyyyMMdd)]', monday)).rejects.toThrow('is not a schedule expression');
});

test('a business date means the first scheduled time of the next day', async () => {
  expect(await valueOf('$bizdate $cyctime', { bizdate: '2024-02-29' }, { cron: '00 30 08 * * ?' })).toBe(
    '20240229 20240301083000',
  );
  await expect(valueOf('x', { bizdate: '20230229' })).rejects.toThrow('is not a date');
});

describe('parameters of a project', () => {
  const files = {
    'restage.yaml': `
params: {TARGET: plain, PASSWORD: {secret: true}}
paramSets:
  DB: {params: {HOST: local, PORT: 1}, values: {far: {HOST: remote}}}
environments:
  prod: {params: {TARGET: live, DB: far}}
`,
    'job.yaml': {
      params: { TARGET: 'own' },
      stages: { IN: read('in.csv'), OUT: write('IN', '#TARGET#-#DB.HOST#-#DB.PORT#.csv') },
    },
    'in.csv': 'v\n1\n',
  };

  test('an environment has its own values and its own history', () => {
    const project = new Project(files);
    expect(project.restage('run', 'job.yaml', '-p', 'DB.PORT=2').status).toBe(0);
    expect(project.restage('run', 'job.yaml', '--env', 'prod').status).toBe(0);
    expect(project.files().filter((name) => name.includes('-'))).toEqual([
      'live-remote-1.csv',
      'own-local-2.csv',
    ]);
    expect(JSON.parse(project.restage('runs', '--env', 'prod', '--json').stdout)).toMatchObject([
      { batch: 1, env: 'prod' },
    ]);
    expect(project.restage('run', 'job.yaml', '--env', 'prd')).toMatchObject({
      status: 2,
      stderr: expect.stringContaining('prod'),
    });
  });

  test('a preview hides a secret', () => {
    const { stdout } = new Project(files).restage(
      'params',
      'job.yaml',
      '-p',
      'PASSWORD=hunter2',
      '-p',
      'DB=far',
    );
    expect(stdout.split('\n').sort()).toEqual([
      '',
      'DB.HOST=remote',
      'DB.PORT=1',
      'DB=far',
      'PASSWORD=********',
      'TARGET=own',
    ]);
  });
});
