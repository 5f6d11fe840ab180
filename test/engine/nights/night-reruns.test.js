// What makes a run the same night as another, and whose files it then reads.
import { copyFileSync, cpSync, writeFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { listNights } from '../../../engine/index.ts';
import { DAY_MS, setClock } from '../../support/clock.js';
import { withServer } from '../../support/databases.js';
import {
  appending,
  CHANGES,
  DELIVERIES,
  FIRST,
  GATE,
  ids,
  into,
  inTurn,
  messageOf,
  nights,
  params,
  SECOND,
  THIRD,
} from '../../support/nights.js';
import { copyJob, Project, read, shell, write } from '../../support/project.js';

describe('the same night', () => {
  const log = appending('in/#DAY#.csv', { params: { ...params, NOTE: 'a' } });

  test.each([
    ["a project's parameter is added", { 'restage.yaml': { params: { MAIL_TO: 'ops' } } }],
    ['a default is edited', { 'log.yaml': { ...log, params: { ...params, NOTE: 'b' } } }],
    ['its step is renamed', { 'all.yaml': inTurn({ OTHER: { job: 'log.yaml' } }) }],
  ])('appends once when %s', async (_, edits) => {
    const project = new Project({
      ...DELIVERIES,
      'restage.yaml': '',
      'log.yaml': log,
      'all.yaml': inTurn({ LOG: { job: 'log.yaml' } }),
    });
    await project.run('all.yaml', { bizdate: FIRST });
    await project.write(edits).run('all.yaml', { bizdate: FIRST });
    expect(project.lines('log.csv')).toEqual(['1']);
  });

  test('is any time of the hour that its parameter tells', async () => {
    const project = new Project({
      'in.csv': ids(1),
      'log.yaml': appending('in.csv', { params: { HOUR: '$[yyyymmddhh24]' } }),
    });
    for (const time of ['08:00:03', '08:20:00', '09:00:00'])
      await project.run('log.yaml', { at: `2026-03-02 ${time}` });
    expect(project.lines('log.csv')).toHaveLength(2);
  });

  test('has the same computed time when it is resumed', async () => {
    const LOG = { job: 'log.yaml', params: { NOTE: { expr: 'CurrentTimestampMS()' } } };
    const project = new Project({
      ...DELIVERIES,
      'log.yaml': log,
      'all.yaml': inTurn({ LOG, GATE }),
      closed: '',
    });
    await project.failure('all.yaml', { bizdate: FIRST });
    await project.delete('closed').run('all.yaml', { restart: true });
    expect(project.lines('log.csv')).toEqual(['1']);
  });

  test("is a dated job's, in a loop over dates", async () => {
    const all = inTurn({ LOG: { job: 'log.yaml', forEach: [FIRST, SECOND], as: 'DAY', parallel: 1 } });
    const project = new Project({
      ...DELIVERIES,
      'log.yaml': appending('in/#DAY#.csv', { params: { DAY: '' }, businessDate: '#DAY#' }),
      'all.yaml': all,
    });
    await project.run('log.yaml', { params: { DAY: FIRST } });
    for (const _ of 'ab') await project.run('all.yaml');
    expect(project.lines('log.csv')).toEqual(['1', '1', '2']);
  });

  test('is the one whose parameters a job is given by hand', async () => {
    const own = { params: { DAY: '' } };
    const project = new Project({
      'log.yaml': appending('in/#DAY#.csv', own),
      'all.yaml': inTurn({ LOG: { job: 'log.yaml' } }, own),
    });
    for (const DAY of [FIRST, SECOND]) await project.failure('all.yaml', { params: { DAY } });
    project.write(DELIVERIES);
    for (const file of ['log.yaml', 'all.yaml']) await project.run(file, { params: { DAY: FIRST } });
    expect(project.lines('log.csv')).toEqual(['1']);
  });

  test('is not that of a code that looks like a month, nor of a file of the same name', async () => {
    const job = copyJob('in/#DAY#.csv', 'out.csv', { params: { ...params, BRANCH: '' } });
    const project = new Project({
      ...DELIVERIES,
      'restage.yaml': '',
      'job.yaml': job,
      'other/job.yaml': job,
    });
    await project.run('job.yaml', { bizdate: SECOND, params: { BRANCH: '200101' } });
    await project.run('job.yaml', { bizdate: FIRST, params: { BRANCH: '200102' } });
    await project.failure('other/job.yaml', { bizdate: THIRD });
    expect(await messageOf(project, 'job.yaml', { restart: true })).toContain('no failed run');
  });

  test('is not an undated one from the day before, whose commands it would skip', async () => {
    const FETCH = { command: shell('echo >>fetched') };
    const forgiving = {
      steps: { ...inTurn({ FETCH, GATE }).steps, ALARM: { handler: true, forgive: true } },
    };
    const project = new Project({
      'all.yaml': inTurn({ FETCH, GATE }),
      'forgiving.yaml': forgiving,
      closed: '',
    });
    await project.failure('all.yaml');
    await project.run('forgiving.yaml');
    setClock(Date.now() + DAY_MS);
    expect(await messageOf(project, 'all.yaml')).toMatch(/--restart.*--fresh/);
    await project.run('forgiving.yaml');
    await project.delete('closed').run('all.yaml', { restart: true });
    expect(project.lines('fetched')).toHaveLength(3);
  });
});

describe('a path that every night uses', () => {
  const job = copyJob('today.csv', 'out/#DAY#.csv', { params });
  const outputs = (project) => [FIRST, SECOND].map((date) => project.read(`out/${date}.csv`).trim());

  test("does not give one night another's delivery", async () => {
    const project = new Project({ 'job.yaml': job });
    for (const [bizdate, id] of [
      [FIRST, 1],
      [SECOND, 2],
    ])
      await project.write({ 'today.csv': ids(id) }).run('job.yaml', { bizdate });
    expect(await nights(project, 'job.yaml', FIRST, SECOND)).toEqual([]);
    expect(await messageOf(project, 'job.yaml', { bizdate: FIRST, fresh: true })).toMatch(
      /that of 20260302[^]*--allow reuse/,
    );
    await project.write({ 'today.csv': ids(7) }).run('job.yaml', { bizdate: FIRST });
    expect(outputs(project)).toEqual(['7', '2']);
  });

  test("may hold the next night's file when one that has archived its own is resumed", async () => {
    const ARCHIVE = { command: ['mv', 'today.csv', '#DAY#.old'] };
    const project = new Project({
      'job.yaml': job,
      'all.yaml': inTurn({ JOB: { job: 'job.yaml' }, ARCHIVE, GATE }, { params }),
      'today.csv': ids(1),
      closed: '',
    });
    await project.failure('all.yaml', { bizdate: FIRST });
    await project
      .delete('closed')
      .write({ 'today.csv': ids(2) })
      .settled('today.csv');
    expect(await messageOf(project, 'all.yaml', { restart: true })).toMatch(/--allow keep.*--allow reuse/);
    await project.run('all.yaml', { restart: true, allow: ['keep'] });
    await project.run('all.yaml', { bizdate: SECOND });
    expect([outputs(project), project.read(`${FIRST}.old`)]).toEqual([['1', '2'], ids(1)]);
  });

  test("between two jobs does not give the second a later night's rows", async () => {
    const second = copyJob('work.ds', 'out/#DAY#.csv', { params });
    const all = inTurn({ A: { job: 'first.yaml' }, B: { job: 'second.yaml' } });
    const project = new Project({
      ...DELIVERIES,
      'first.yaml': copyJob('in/#DAY#.csv', 'work.ds', { params }),
      'second.yaml': second,
      'all.yaml': all,
    });
    await nights(project, 'all.yaml', FIRST, SECOND);
    expect(await messageOf(project.delete(`out/${FIRST}.csv`), 'all.yaml', { bizdate: FIRST })).toContain(
      '--allow earlier',
    );
    await nights(project, 'all.yaml', FIRST, FIRST, { allow: ['earlier'] });
    expect(outputs(project)).toEqual(['1', '1\n2']);
  });

  test("is no new input where the night's own command has put its output there", async () => {
    const stages = {
      OLD: read('all.csv'),
      IN: read('in/#DAY#.csv'),
      BOTH: { type: 'funnel', from: ['OLD', 'IN'] },
      OUT: write('BOTH', 'all.new', { header: true }),
    };
    const all = inTurn({ ADD: { job: 'add.yaml' }, KEEP: { command: ['mv', 'all.new', 'all.csv'] } });
    const project = new Project({
      ...DELIVERIES,
      'all.csv': ids(0),
      'add.yaml': { params, stages },
      'all.yaml': all,
    });
    for (const _ of 'ab') await project.run('all.yaml', { bizdate: FIRST });
    expect(await messageOf(project, 'all.yaml', { bizdate: FIRST, fresh: true })).toContain(
      'count its rows twice',
    );
    expect(project.rows('all.csv')).toEqual(['0', '1', 'id']);
  });
});

test('an output that was overwritten at the same size is written again', async () => {
  const project = new Project({ ...DELIVERIES, 'job.yaml': copyJob('in/#DAY#.csv', 'out.csv', { params }) });
  await project.run('job.yaml', { bizdate: FIRST });
  await project.settled('out.csv');
  writeFileSync(project.path('out.csv'), '9\n');
  await project.run('job.yaml', { bizdate: FIRST });
  expect(project.read('out.csv')).toBe('1\n');
});

test('a night whose file a later one has built on is an earlier date, and its advice keeps --fresh', async () => {
  const stages = {
    OLD: read('all/#BEFORE#.ds'),
    IN: read('in/#DAY#.csv'),
    NEW: { type: 'scd', from: 'IN', dimension: 'OLD', key: ['id'], date: '#DAY#' },
    OUT: write('NEW', 'all/#DAY#.ds'),
  };
  const project = new Project({
    ...DELIVERIES,
    'job.yaml': { params: { ...params, BEFORE: '${yyyymmdd-1}' }, stages },
  });
  await nights(project, 'job.yaml', FIRST, THIRD);
  expect(await messageOf(project, 'job.yaml', { bizdate: SECOND, fresh: true })).toContain(
    '--allow earlier --fresh',
  );
});

test("an unfinished night's changes are not appended again by the next", async () => {
  const job = { params, stages: { ...CHANGES, OUT: write('CHANGES', 'log.csv', { mode: 'append' }) } };
  const project = new Project({
    ...DELIVERIES,
    'job.yaml': job,
    'all.yaml': inTurn({ JOB: { job: 'job.yaml' }, GATE }),
  });
  await nights(project, 'all.yaml', FIRST, FIRST);
  await project.write({ closed: '' }).failure('all.yaml', { bizdate: SECOND });
  expect(await messageOf(project.delete('closed'), 'all.yaml', { bizdate: THIRD })).toContain(
    `--bizdate ${SECOND}`,
  );
  await project.run('all.yaml', { restart: true, bizdate: SECOND });
  await project.run('all.yaml', { bizdate: THIRD });
  expect(project.lines('log.csv')).toEqual(['1,I', '2,I', '3,I']);
});

withServer('SQLite', (fresh) => {
  const APPLY = into('CHANGES', 't', 'apply', { key: ['id'] });
  const idsIn = (project, table = 't') => project.sql(`SELECT id FROM ${table} ORDER BY id`);

  test("a source table with its target's name is read again", async () => {
    const stages = {
      IN: { type: 'read', connection: 'db', query: 'SELECT id FROM t_source' },
      OUT: into('IN', 't', 'replace'),
    };
    const project = (await fresh('CREATE TABLE t_source (id INT)', 'INSERT INTO t_source VALUES (1)')).write({
      'job.yaml': { stages },
    });
    await project.run('job.yaml', { bizdate: FIRST });
    await project.sql('UPDATE t_source SET id = 2');
    await project.run('job.yaml', { bizdate: FIRST });
    await project.sql('DROP TABLE t_source');
    expect([await idsIn(project), await messageOf(project, 'job.yaml', { bizdate: FIRST })]).toEqual([
      ['2'],
      expect.stringContaining('no such table'),
    ]);
  });

  test('a statement that appends does so once', async () => {
    const stages = {
      IN: read('in/#DAY#.csv'),
      OUT: into('IN', 'staging', 'replace', { after: 'INSERT INTO t SELECT id FROM staging' }),
    };
    const project = (await fresh('CREATE TABLE t (id INT)')).write({
      ...DELIVERIES,
      'job.yaml': { params, stages },
    });
    for (const _ of 'ab') await project.run('job.yaml', { bizdate: FIRST, fresh: true });
    expect(
      await messageOf(project.write({ [`in/${FIRST}.csv`]: ids(5) }), 'job.yaml', { bizdate: FIRST }),
    ).toContain('--allow again');
    expect(await idsIn(project)).toEqual(['1']);
  });

  test('a warehouse that is older than the state is brought up to date', async () => {
    const project = (await fresh()).write({
      ...DELIVERIES,
      'job.yaml': { params, stages: { ...CHANGES, APPLY } },
    });
    const file = project.path(project.url.slice('sqlite:'.length));
    await nights(project, 'job.yaml', FIRST, FIRST);
    cpSync(file, project.path('backup'));
    await project.run('job.yaml', { bizdate: SECOND });
    copyFileSync(project.path('backup'), file);
    expect(await messageOf(project, 'job.yaml', { bizdate: THIRD })).toContain(`--from ${FIRST}`);
    await nights(project, 'job.yaml', FIRST, THIRD);
    expect(await idsIn(project)).toEqual(['1', '2', '3']);
  });

  test('a table that was dropped is not made again from one night of changes', async () => {
    const project = (await fresh()).write({
      ...DELIVERIES,
      'job.yaml': { params, stages: { ...CHANGES, APPLY } },
    });
    await nights(project, 'job.yaml', FIRST, SECOND);
    await project.sql('DROP TABLE t');
    expect(await messageOf(project, 'job.yaml', { bizdate: SECOND })).toContain('only the rows that change');
  });

  test('a night may load the days before it again', async () => {
    const job = {
      params,
      stages: { IN: read('in/#DAY#.csv'), OUT: into('IN', 't', 'upsert', { key: ['id'] }) },
    };
    const all = inTurn(
      { DAYS: { job: 'job.yaml', forEach: ['#BEFORE#', '#LAST#'], as: 'DAY', parallel: 1 } },
      { params: { LAST: '$bizdate', BEFORE: '${yyyymmdd-1}' } },
    );
    const project = (await fresh()).write({ ...DELIVERIES, 'job.yaml': job, 'all.yaml': all });
    await project.run('all.yaml', { bizdate: SECOND });
    await project.write({ [`in/${SECOND}.csv`]: ids(7) }).run('all.yaml', { bizdate: THIRD });
    expect(await idsIn(project)).toEqual(['1', '2', '3', '7']);
  });

  test('a log of changes keeps its order where keys differ only in case', async () => {
    const project = (await fresh()).write({ 'in.csv': 'id,ETL_FLAG\nab,I\nAB,I\nab,D\n' });
    await project.run({ CHANGES: read('in.csv'), APPLY });
    expect(await idsIn(project)).toEqual(['AB']);
  });

  describe.each([
    [
      'a file that a command packs',
      write('CHANGES', 'sent.csv', { header: true }),
      ['gzip', '-f', 'sent.csv'],
      read('sent.csv.gz'),
    ],
    [
      'a table that a query reads',
      into('CHANGES', 'staging', 'replace'),
      ['true'],
      { type: 'read', connection: 'db', query: 'SELECT * FROM main.staging' },
    ],
  ])('changes that go through %s', (_, SENT, command, IN) => {
    const stages = {
      IN,
      KNOWN: read('known.csv'),
      CHANGES: { type: 'lookup', from: 'IN', in: 'KNOWN', on: ['id'], missing: 'reject' },
      BAD: write('CHANGES.reject', 'bad.csv'),
    };
    const filesWith = (load) => ({
      ...DELIVERIES,
      'known.csv': ids(1, 2, 3),
      'changes.yaml': { params, stages: { ...CHANGES, SENT } },
      'load.yaml': { stages: { ...stages, APPLY } },
      'all.yaml': inTurn(
        { CHANGES: { job: 'changes.yaml' }, PACK: { command }, LOAD: { job: 'load.yaml', ...load } },
        { params },
      ),
    });

    test.each([{ when: `DAY <> '${SECOND}'` }, { forEach: '#ITEMS#' }])(
      'wait for a loader that is skipped by %j',
      async (load) => {
        const project = (await fresh()).write(filesWith(load));
        project.write({ 'all.yaml': { ...filesWith(load)['all.yaml'], params: { ...params, ITEMS: 'x' } } });
        for (const bizdate of [FIRST, SECOND, THIRD])
          await project.run('all.yaml', {
            bizdate,
            firstLoad: bizdate === FIRST,
            params: { ITEMS: bizdate === SECOND ? '' : 'x' },
          });
        expect(await idsIn(project)).toEqual(['1', '2', '3']);
      },
    );

    test('go out again if they are rejected, whatever is tried by hand', async () => {
      const project = (await fresh()).write({ ...filesWith(), 'known.csv': ids(1) });
      await nights(project, 'all.yaml', FIRST, SECOND);
      await project
        .write({
          'known.csv': ids(1, 2, 3),
          'load.yaml': { stages: { ...stages, OUT: write('CHANGES', 'tried.csv') } },
        })
        .run('load.yaml', { bizdate: SECOND });
      await project.write(filesWith()).run('all.yaml', { bizdate: THIRD });
      expect(await idsIn(project)).toEqual(['1', '2', '3']);
    });
  });

  test.each([
    [
      'a file with no header',
      write('KEYS', 'keyed.csv'),
      read('keyed.csv', { schema: { id: 'string', other_name: 'int64' } }),
    ],
    ['a dataset', write('KEYS', 'keyed.ds'), read('keyed.ds')],
  ])(
    'ids that an older domain has given through %s are not appended to a table that only the loader knows',
    async (_, OUT, IN) => {
      const project = await fresh();
      const KEYS = { type: 'keygen', from: 'IN', keys: { sk: { domain: 'K', of: 'id' } } };
      project.write({
        ...DELIVERIES,
        'restage.yaml': '',
        'keys.yaml': { params, stages: { IN: read('in/#DAY#.csv'), KEYS, OUT } },
        'load.yaml': { connections: { db: project.url }, stages: { IN, OUT: into('IN', 't', 'append') } },
        'all.yaml': inTurn({ KEYS: { job: 'keys.yaml' }, LOAD: { job: 'load.yaml' } }),
      });
      await nights(project, 'all.yaml', FIRST, FIRST);
      cpSync(project.path('state'), project.path('backup'), { recursive: true });
      await project.run('all.yaml', { bizdate: SECOND });
      cpSync(project.path('backup'), project.delete('state').path('state'), { recursive: true });
      expect(await messageOf(project, 'all.yaml', { bizdate: THIRD })).toContain('restage keys load K');
    },
  );

  test('no secret reaches the ledger, and a command that prints one counts as done', async () => {
    const job = {
      params: { PW: { secret: true } },
      stages: {
        IN: read(`in/${FIRST}.csv`),
        OUT: into('IN', 't', 'replace', { tablePartition: { pt: '#PW#' } }),
      },
    };
    const SAY = { command: shell('echo "$PW"; echo >>said'), env: { PW: '#PW#' } };
    const project = (await fresh()).write({
      ...DELIVERIES,
      'job.yaml': job,
      'all.yaml': inTurn({ SAY, JOB: { job: 'job.yaml' } }, { params: job.params }),
    });
    for (const _ of 'ab') await project.run('all.yaml', { bizdate: FIRST, params: { PW: 'Hunter2' } });
    expect([
      project.holding('Hunter2').filter((name) => name.startsWith('state')),
      project.lines('said').length,
    ]).toEqual([[], 1]);
    expect((await listNights(project)).map(({ runs }) => runs)).toEqual([2]);
  });
});

test("a dimension's undo log and a baseline's date guard follow historyDays in their own ways", async () => {
  const DIM = { type: 'scd', from: 'IN', dimension: 'OLD', key: ['id'], date: '#DAY#' };
  const project = new Project({
    ...DELIVERIES,
    'restage.yaml': { historyDays: 1 },
    'dim.yaml': {
      params,
      stages: { IN: read('in/#DAY#.csv'), OLD: read('dim.ds'), DIM, OUT: write('DIM', 'dim.ds') },
    },
    'job.yaml': { params, stages: { ...CHANGES, OUT: write('CHANGES', '#DAY#.ds') } },
  });
  for (const file of ['dim.yaml', 'job.yaml']) await nights(project, file, FIRST, THIRD);
  expect(await messageOf(project, 'dim.yaml', { bizdate: FIRST, fresh: true, allow: ['earlier'] })).toContain(
    'can no longer be undone',
  );
  setClock(Date.now() + 5 * DAY_MS);
  expect(await messageOf(project, 'job.yaml', { bizdate: SECOND })).toContain('would take it back');
});
