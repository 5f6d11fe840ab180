// A team's ordinary routines, which the ledger must let through and get right.
import { expect, test } from 'vitest';
import { listNights, listRuns } from '../../../engine/index.ts';
import { DAY_MS, daysAgoIn, middayZone, setClock } from '../../support/clock.js';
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
import { copyJob, Project, read, shell, until, waitFor, write } from '../../support/project.js';

test('an audit job adds a row for each try, and does not make the load run again', async () => {
  const audit = {
    params: { EVENT: '' },
    stages: {
      ROW: { type: 'generate', rows: 1, columns: { event: 'EVENT' } },
      OUT: write('ROW', 'audit.csv', { mode: 'append' }),
    },
  };
  const { steps } = inTurn({
    START: { job: 'audit.yaml', checkpoint: false, params: { EVENT: 'start' } },
    LOAD: { job: 'log.yaml' },
    ARCHIVE: { command: ['rm', 'in/#DAY#.csv'] },
    GATE,
  });
  const FAILED = { job: 'audit.yaml', handler: true, params: { EVENT: 'failed' } };
  const project = new Project({
    ...DELIVERIES,
    'audit.yaml': audit,
    'log.yaml': appending('in/#DAY#.csv', { params }),
    'all.yaml': { params, steps: { ...steps, FAILED } },
    closed: '',
  });
  for (const _ of 'ab') await project.failure('all.yaml', { bizdate: FIRST });
  for (const _ of 'ab')
    await project.write({ closed: '' }).delete('closed').run('all.yaml', { bizdate: FIRST });
  expect([project.lines('audit.csv').join(), project.lines('log.csv')]).toEqual([
    'start,failed,start,failed,start',
    ['1'],
  ]);
});

test.each([
  ['$bizmonth', '202603'],
  ['$[yyyymmdd-1]', '20260301'],
  ['$[yyyymmddhh24-1/24]', '2026030201'],
])('a value given for %s is one night, whenever it is run', async (expression, WHEN) => {
  const project = new Project({
    'in.csv': ids(1),
    'log.yaml': appending('in.csv', { params: { WHEN: expression } }),
  });
  await project.run('log.yaml', { params: { WHEN } });
  setClock(Date.now() + 1.5 * DAY_MS);
  expect((await project.run('log.yaml', { params: { WHEN } })).alreadyLoaded).toBe(true);
});

test("an evening's night is resumed after midnight, and done again only once it has ended", async () => {
  const zone = middayZone();
  const project = new Project({
    'restage.yaml': { zone },
    'all.yaml': inTurn({ POST: { command: shell('echo >>posted') }, GATE }),
    closed: '',
  });
  const bizdate = daysAgoIn(zone, 0);
  await project.failure('all.yaml', { bizdate });
  setClock(Date.now() + DAY_MS);
  await project.delete('closed').run('all.yaml', { restart: true });
  expect(project.lines('posted')).toHaveLength(1);
  await project.run('all.yaml', { bizdate });
  expect(project.lines('posted')).toHaveLength(2);
});

test("a restart does not fetch the next night's file from where its own had landed", async () => {
  const all = inTurn(
    { GET: { command: ['mv', 'landed.csv', 'in.csv'] }, JOB: { job: 'job.yaml' }, GATE },
    { params },
  );
  const project = new Project({
    'job.yaml': copyJob('in.csv', '#DAY#.csv', { params }),
    'all.yaml': all,
    'landed.csv': ids(1),
    closed: '',
  });
  await project.settled('landed.csv');
  await project.failure('all.yaml', { bizdate: FIRST });
  expect(
    await messageOf(project.delete('closed').write({ 'landed.csv': ids(2) }), 'all.yaml', { restart: true }),
  ).toContain('--allow keep');
  await project.run('all.yaml', { restart: true, allow: ['keep'] });
  expect([project.lines(`${FIRST}.csv`), project.has('landed.csv')]).toEqual([['1'], true]);
});

test('a fetch that was tolerated is tried again, and so is an after command that was edited', async () => {
  const all = inTurn({
    GET: { command: ['cp', 'landed.csv', 'in.csv'], tolerate: true },
    JOB: { job: 'job.yaml' },
  });
  const project = new Project({
    'job.yaml': copyJob('in.csv', 'out.csv', { after: ['touch', 'a'] }),
    'all.yaml': all,
  });
  await project.run('all.yaml', { bizdate: FIRST });
  await project.write({ 'landed.csv': ids(1) }).run('all.yaml', { bizdate: FIRST });
  await project
    .write({ 'job.yaml': copyJob('in.csv', 'out.csv', { after: ['touch', 'b'] }) })
    .run('all.yaml', { bizdate: FIRST });
  expect([project.has('a'), project.has('b')]).toEqual([true, true]);
});

test("a sequence's job with other parameters is no step of it", async () => {
  const stages = {
    ...CHANGES,
    CHANGES: { ...CHANGES.CHANGES, baseline: '#TABLE#' },
    OUT: write('CHANGES', '#TABLE#.csv'),
  };
  const project = new Project({
    ...DELIVERIES,
    'job.yaml': { params: { ...params, TABLE: '' }, stages },
    'all.yaml': inTurn({ A: { job: 'job.yaml', params: { TABLE: 'A' } } }),
  });
  await nights(project, 'all.yaml', FIRST, SECOND);
  await nights(project, 'job.yaml', FIRST, SECOND, { params: { TABLE: 'B' } });
  expect([project.lines('B.csv'), (await listNights(project)).map(({ state }) => state).join()]).toEqual([
    ['2,I'],
    'loaded,loaded,loaded,loaded',
  ]);
});

test('two sequences take turns at a job that they share', async () => {
  const all = inTurn({ SHARED: { job: 'job.yaml' } }, { params: { REGION: '' } });
  const project = new Project({
    'in.csv': ids(1),
    'job.yaml': copyJob('in.csv', 'out.csv', { before: shell(waitFor('go')) }),
    'all.yaml': all,
  });
  const reports = Promise.all(
    ['EU', 'US'].map((REGION) => project.run('all.yaml', { bizdate: FIRST, params: { REGION } })),
  );
  await until(() => listRuns({ folder: project.folder, job: 'all', status: 'running' })).toHaveLength(2);
  project.write({ go: '' });
  expect((await reports).filter(({ steps }) => steps.SHARED.resumed)).toHaveLength(1);
});

test('a mistake that is found beforehand wakes each kind of alarm', async () => {
  const touching = (name, more) => ({ command: ['touch', `told/${name}`], ...more });
  const failing = (name) => ({ JOB: { job: 'bad.yaml' }, ALARM: touching(name, { handler: true }) });
  const steps = {
    TO: { variables: { WHO: "'variable'" } },
    JOB: { job: 'bad.yaml', after: 'TO' },
    STATUS: touching('status', { after: { JOB: 'JOB.$JobStatus = 3' } }),
    ALWAYS: touching('always', { after: { JOB: 'always' } }),
    GROUP: { steps: failing('group') },
    INNER: { job: 'inner.yaml' },
    ALARM: touching('#WHO#', { handler: true }),
  };
  const project = new Project({
    'bad.yaml': 'stages: {IN: {type: reed}}',
    'inner.yaml': { steps: failing('inner') },
    'all.yaml': { steps },
    'told/.keep': '',
  });
  await project.failure('all.yaml');
  expect(project.files('told')).toEqual(['.keep', 'group', 'inner', 'status', 'variable']);
});

test('a step may bring the schema file of a later job', async () => {
  const stages = { IN: read('in.csv', { header: true, schema: 'in.schema' }), OUT: write('IN', 'out.csv') };
  const all = inTurn({
    GET: { command: shell('echo "record (id: int32;)" >in.schema') },
    JOB: { job: 'job.yaml' },
  });
  const project = new Project({ 'in.csv': ids('01'), 'job.yaml': { stages }, 'all.yaml': all });
  await project.run('all.yaml');
  expect(project.lines('out.csv')).toEqual(['1']);
});

withServer('SQLite', (fresh) => {
  const table = (name) => ({ type: 'read', connection: 'db', table: name });
  const idsIn = (project, name = 't') => project.sql(`SELECT id FROM ${name} ORDER BY id`);
  const APPLY = into('CHANGES', 't', 'apply', { key: ['id'] });

  test('a mail that is not needed holds no baseline', async () => {
    const all = {
      steps: { JOB: { job: 'job.yaml' }, MAIL: { command: ['true'], after: { JOB: 'JOB.rows.IN > 9' } } },
    };
    const project = (await fresh()).write({
      ...DELIVERIES,
      'job.yaml': { params, stages: { ...CHANGES, APPLY, LOG: into('CHANGES', 'log', 'append') } },
      'all.yaml': all,
    });
    await nights(project, 'all.yaml', FIRST, THIRD);
    expect(await idsIn(project, 'log')).toEqual(['1', '2', '3']);
  });

  test('a job is not run again from a staging table that has been cleared', async () => {
    const loading = (more) => ({ stages: { IN: table('staging'), OUT: into('IN', 't', 'replace', more) } });
    const project = (await fresh()).write({
      ...DELIVERIES,
      'stage.yaml': { params, stages: { IN: read('in/#DAY#.csv'), OUT: into('IN', 'staging', 'replace') } },
      'load.yaml': loading(),
      'all.yaml': inTurn({ STAGE: { job: 'stage.yaml' }, LOAD: { job: 'load.yaml' } }),
    });
    await project.run('all.yaml', { bizdate: FIRST });
    await project.write({ 'load.yaml': loading({ key: ['id'] }) }).sql('DELETE FROM staging');
    expect([await messageOf(project, 'all.yaml', { bizdate: FIRST }), await idsIn(project)]).toEqual([
      expect.stringContaining('--fresh'),
      ['1'],
    ]);
    expect((await project.run('all.yaml', { bizdate: FIRST, fresh: true })).steps.LOAD.links.OUT).toBe(1);
  });

  test('a job that clears a table does so for each sequence', async () => {
    const NONE = { type: 'generate', rows: 0, columns: { id: "'x'" } };
    const sequence = (DAY) =>
      inTurn({ CLEAR: { job: 'clear.yaml' }, STAGE: { job: 'stage.yaml', params: { FILE: DAY } } });
    const project = (await fresh()).write({
      ...DELIVERIES,
      'clear.yaml': { stages: { NONE, OUT: into('NONE', 't', 'replace') } },
      'stage.yaml': {
        params: { FILE: '' },
        stages: { IN: read('in/#FILE#.csv'), OUT: into('IN', 't', 'append') },
      },
      'shop.yaml': sequence(SECOND),
      'web.yaml': sequence(FIRST),
    });
    for (const file of ['shop.yaml', 'web.yaml']) await project.run(file, { bizdate: FIRST });
    expect(await idsIn(project)).toEqual(['1']);
  });

  test('a backfill keeps the snapshots of a table that has changed since', async () => {
    const stages = {
      IN: table('source'),
      OUT: into('IN', 't', 'replace', { tablePartition: { pt: '#DAY#' } }),
    };
    const project = (await fresh('CREATE TABLE source (id INT)', 'INSERT INTO source VALUES (1)')).write({
      'job.yaml': { params, stages },
    });
    await project.run('job.yaml', { bizdate: FIRST });
    await project.sql('UPDATE source SET id = 2');
    await nights(project, 'job.yaml', FIRST, SECOND);
    expect(await idsIn(project)).toEqual(['1', '2']);
  });

  test('nights with batch numbers of their own are replayed, since they share a baseline', async () => {
    const project = (await fresh()).write({
      ...DELIVERIES,
      'job.yaml': { params: { ...params, BATCH: '' }, stages: { ...CHANGES, APPLY } },
    });
    for (const [BATCH, bizdate] of [FIRST, SECOND, THIRD].entries())
      await project.run('job.yaml', { bizdate, params: { BATCH }, firstLoad: BATCH === 0 });
    await nights(project.write({ [`in/${SECOND}.csv`]: ids(1, 9) }), 'job.yaml', SECOND, SECOND, {
      params: { BATCH: 1 },
      allow: ['earlier'],
    });
    expect([await idsIn(project), (await listNights(project)).at(-1).state]).toEqual([
      ['1', '2', '3'],
      'loaded',
    ]);
  });

  test('a key that is spelt anew keeps its row where deletes have a write of their own', async () => {
    const SPLIT = {
      type: 'filter',
      from: 'CHANGES',
      where: { PUT: "ETL_FLAG <> 'D'", GONE: "ETL_FLAG = 'D'" },
    };
    const stages = {
      ...CHANGES,
      SPLIT,
      PUT: into('SPLIT.PUT', 't', 'apply'),
      GONE: into('SPLIT.GONE', 't', 'apply'),
    };
    const project = (await fresh('CREATE TABLE t (id INTEGER PRIMARY KEY)')).write({
      [`in/${FIRST}.csv`]: ids('007', 8),
      [`in/${SECOND}.csv`]: ids(7),
      'job.yaml': { params, stages },
    });
    await nights(project, 'job.yaml', FIRST, SECOND);
    expect(await idsIn(project)).toEqual(['7']);
  });

  test("ids that are not the domain's are passed over: nines, another domain's, and those allowed once", async () => {
    const KEYS = { type: 'keygen', from: 'IN', keys: { sk: { domain: '#DOMAIN#', of: 'id' } } };
    const job = {
      params: { ...params, DOMAIN: 'A', TABLE: 't' },
      stages: { IN: read('in/#DAY#.csv'), KEYS, OUT: into('KEYS', '#TABLE#', 'upsert', { key: ['id'] }) },
    };
    const project = (
      await fresh('CREATE TABLE t (id TEXT PRIMARY KEY, sk INT)', "INSERT INTO t VALUES ('?', 999999999)")
    ).write({ ...DELIVERIES, 'job.yaml': job });
    await nights(project, 'job.yaml', FIRST, FIRST);
    await project.sql("INSERT INTO t VALUES ('other', 5000)");
    expect(await messageOf(project, 'job.yaml', { bizdate: SECOND })).toContain('--allow ids');
    await project.run('job.yaml', { bizdate: SECOND, allow: ['ids'] });
    await project.run('job.yaml', { bizdate: THIRD });
    await nights(project, 'job.yaml', FIRST, SECOND, { params: { DOMAIN: 'B' } });
    expect(await idsIn(project)).toHaveLength(5);
  });
});
