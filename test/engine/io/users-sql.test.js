import { expect, test, vi } from 'vitest';
import { runError } from '../../../config/diagnostics.ts';
import { isRepeatable } from '../../../engine/io/sql/driver/statement-kinds.ts';
import { Commit } from '../../../partitions/disk/commit.ts';
import { BAD, KINDS, withServer } from '../../support/databases.js';
import { read, write } from '../../support/project.js';

const COUNTS = [
  'CREATE TABLE counts (id INTEGER PRIMARY KEY, n INTEGER NOT NULL)',
  'INSERT INTO counts VALUES (1, 0)',
];
const ADD = 'UPDATE counts SET n = n + 1';
const NIGHT = { bizdate: '20260301' };
const countsIn = (project) => project.sql('SELECT id, n FROM counts ORDER BY id');
const perRow = (each, more, schema = { ID: 'int32', N: 'nullable int32' }) => ({
  IN: read('in.csv', { schema, header: false }),
  OUT: { type: 'write', from: 'IN', connection: 'db', table: 'counts', each, ...more },
});
const failure = async (project, options) => (await project.failure('job.yaml', options)).message;

for (const kind of Object.keys(KINDS).filter((name) => !name.includes('without')))
  withServer(kind, (fresh) => {
    test('each binds values of every type, which stay values', async () => {
      const project = await fresh(
        'CREATE TABLE counts (id BIGINT, amount DECIMAL(9,2), born DATE, seen TIMESTAMP NULL, note VARCHAR(40), same VARCHAR(40))',
      );
      const note = "'); DROP TABLE counts; -- \\ :ID ? $1 */";
      const schema = {
        ID: 'int64',
        A: 'decimal[9,2]',
        D: 'nullable date',
        T: 'timestamp',
        'the note': 'string',
      };
      const each = `INSERT INTO counts VALUES (:id + 1, :A * 2, :D, :T, :"the note", ':ID') /* :NONE */`;
      const rows = [
        `9007199254740993,1.26,2026-03-01,2026-03-01 02:03:04,${note}`,
        '1,0.01,,2026-03-01 00:00:00,a',
      ];
      await project.write({ 'in.csv': `${rows.join('\n')}\n` }).run(perRow(each, {}, schema));
      expect(await project.sql('SELECT * FROM counts ORDER BY id')).toEqual([
        '2|0.02|NULL|2026-03-01 00:00:00|a|:ID',
        `9007199254740994|2.52|2026-03-01|2026-03-01 02:03:04|${note}|:ID`,
      ]);
    });

    test('a refused row leaves nothing of its statements, and without a reject link nothing is loaded', async () => {
      const project = (await fresh(...COUNTS)).write({ 'in.csv': '2,5\n1,6\n3,\n4,7\n' });
      const stages = perRow([`${ADD} WHERE id = 1`, 'INSERT INTO counts VALUES (:ID, :N)']);
      expect((await project.failure(stages)).message).toContain('counts refuses the row');
      expect(await countsIn(project)).toEqual(['1|0']);
      await project.run({ ...stages, BAD });
      expect(await countsIn(project)).toEqual(['1|2', '2|5', '4|7']);
      expect(
        project
          .lines('bad.csv')
          .slice(-2)
          .map((line) => line[0]),
      ).toEqual(['1', '3']);
    });

    test.each([false, true])(
      'otherwise takes the rows that each misses; the INSERT is first: %s',
      async (isFirst) => {
        const project = (await fresh(...COUNTS)).write({ 'in.csv': '1,0\n1,5\n2,1\n2,2\n' });
        const both = ['UPDATE counts SET n = n + :N WHERE id = :ID', 'INSERT INTO counts VALUES (:ID, :N)'];
        const [each, otherwise] = isFirst ? both.toReversed() : both;
        await project.run(perRow(each, { otherwise }));
        expect(await countsIn(project)).toEqual(['1|5', '2|3']);
      },
    );

    test('a job goes on from the statement that failed, and neighbours that change rows fail together', async () => {
      const project = await fresh(...COUNTS);
      const before = { db: [`${ADD}; COMMIT`, 'CREATE TABLE made (a INTEGER)', ADD, 'DELETE FROM absent'] };
      const stages = { IN: { type: 'read', connection: 'db', table: 'made' }, OUT: write('IN', 'out.csv') };
      project.write({ 'job.yaml': { sql: { before, after: { db: [ADD, 'DROP TABLE gone'] } }, stages } });
      expect(await failure(project)).toContain('This is the SQL before job');
      expect([await countsIn(project), project.has('out.csv')]).toEqual([['1|1'], false]);
      await project.sql('CREATE TABLE absent (a INTEGER)');
      expect(await failure(project)).toContain('Its outputs are in place');
      expect([await countsIn(project), project.has('out.csv')]).toEqual([['1|3'], true]);
      await project.sql('CREATE TABLE gone (a INTEGER)');
      await project.run('job.yaml');
      expect(await countsIn(project)).toEqual(['1|3']);
    });
  });

withServer('PostgreSQL', (fresh) => {
  test('a call that failed may have committed, so the operator decides', async () => {
    const project = await fresh(
      ...COUNTS,
      `CREATE PROCEDURE half() LANGUAGE plpgsql AS $$ BEGIN ${ADD}; COMMIT; RAISE 'no more'; END $$`,
    );
    project.write({
      'job.yaml': { sql: { after: { db: [`${ADD}0`, 'CALL half()', `${ADD}00`] } }, stages: {} },
    });
    expect(await failure(project)).toContain('no more');
    expect(await failure(project)).toContain('stopped in statement 2');
    expect(await failure(project, { allow: ['again'] })).toContain('no more');
    await project.run('job.yaml', { allow: ['keep'] });
    expect(await countsIn(project)).toEqual(['1|112']);
  });

  test("a resumed job sets its session up again, and PostgreSQL's casts are no columns", async () => {
    const project = await fresh(
      ...COUNTS,
      'CREATE SCHEMA s',
      'CREATE TABLE s.counts AS SELECT * FROM counts',
    );
    const before = { db: ['SET search_path = s', `${ADD}; COMMIT`, ADD, 'DELETE FROM absent'] };
    const stages = perRow('UPDATE counts SET n = :ID::text::int + :N');
    project.write({ 'job.yaml': { sql: { before }, stages }, 'in.csv': '1,6\n' });
    await failure(project);
    await project.sql('CREATE TABLE s.absent (a INTEGER)');
    await project.run('job.yaml');
    expect([await countsIn(project), await project.sql('SELECT n FROM s.counts')]).toEqual([['1|7'], ['2']]);
  });
});

withServer('SQLite', (fresh) => {
  const paramsOf = (job) => (JSON.stringify(job).includes('#DAY#') ? { DAY: '$bizdate' } : {});
  const withJob = async (job = {}, files) =>
    (await fresh(...COUNTS)).write({
      'job.yaml': { stages: {}, params: paramsOf(job), ...job },
      'in.csv': '1,5\n',
      ...files,
    });

  test('only a run runs SQL', async () => {
    const cases = {
      job: 'job.yaml',
      cases: [{ name: 'one', given: { IN: 'ID,N\n1,5\n' }, expect: { OUT: 'ID,N\n1,5\n' } }],
    };
    const stages = { ...perRow(ADD), COPY: write('IN', 'out.csv') };
    const project = await withJob(
      { sql: { before: { db: ADD }, after: { db: ADD } }, stages },
      { 'job.test.yaml': cases },
    );
    for (const args of [['check'], ['explain'], ['preview', 'IN'], ['preview', 'OUT']]) {
      const { status, stderr } = project.restage(args[0], 'job.yaml', ...args.slice(1));
      expect([status, args], stderr).toEqual([0, args]);
    }
    const tested = project.restage('test');
    expect(project.restage('lineage', '--from', 'in.csv:ID').stderr).toMatch(
      /writes by its own SQL[^]*the sql of job/,
    );
    expect(tested.status, tested.stdout + tested.stderr).toBe(0);
    expect(await countsIn(project)).toEqual(['1|0']);
    await project.run('job.yaml');
    expect(await countsIn(project)).toEqual(['1|3']);
  });

  test('a night runs its SQL once, unless it is told otherwise', async () => {
    const project = await withJob({ sql: { before: { db: ADD } } });
    await project.run('job.yaml', NIGHT);
    expect(await project.run('job.yaml', NIGHT)).toMatchObject({ alreadyLoaded: true });
    expect(await failure(project, { ...NIGHT, fresh: true })).toContain('such as "update counts set"');
    await project.run('job.yaml', { ...NIGHT, fresh: true, allow: ['keep'] });
    expect(await countsIn(project)).toEqual(['1|1']);
    await project.run('job.yaml', { ...NIGHT, fresh: true, allow: ['again'] });
    await project.run('job.yaml', { bizdate: '20260302' });
    expect(await countsIn(project)).toEqual(['1|3']);
    await project.write({ 'job.yaml': { sql: { before: { db: ADD }, repeatable: true }, stages: {} } });
    await project.run('job.yaml', { bizdate: '20260302', fresh: true });
    expect(await countsIn(project)).toEqual(['1|4']);
  });

  test('SQL that empties a table runs again with a corrected delivery, and so does the append', async () => {
    const stages = perRow(undefined, { mode: 'append' });
    const project = await withJob({ sql: { before: { db: 'DELETE FROM counts' } }, stages });
    await project.run('job.yaml', NIGHT);
    await project.write({ 'in.csv': '2,66\n' }).run('job.yaml', NIGHT);
    expect(await countsIn(project)).toEqual(['2|66']);
    await project.run('job.yaml', { ...NIGHT, fresh: true });
    expect(await countsIn(project)).toEqual(['2|66']);
  });

  test('a night is loaded no more once a failed rerun has emptied its table', async () => {
    const stages = perRow(undefined, { mode: 'append' });
    const project = await withJob({ sql: { before: { db: 'DELETE FROM counts' } }, stages });
    await project.run('job.yaml', NIGHT);
    await failure(project.write({ 'in.csv': 'no number,1\n' }), NIGHT);
    await project.write({ 'in.csv': '1,5\n' }).run('job.yaml', NIGHT);
    expect(await countsIn(project)).toEqual(['1|5']);
  });

  test('a rerun does not write over the rows that its SQL has taken from the source', async () => {
    const stages = { IN: { type: 'read', connection: 'db', table: 'counts' }, OUT: write('IN', 'out.csv') };
    const project = await withJob({ sql: { after: { db: 'DELETE FROM counts' } }, stages });
    await project.run('job.yaml', NIGHT);
    await project.sql('INSERT INTO counts VALUES (2, 0)');
    expect(await failure(project, NIGHT)).toContain('--allow keep');
    await project.run('job.yaml', { ...NIGHT, allow: ['keep'] });
    expect([project.lines('out.csv').at(-1), await countsIn(project)]).toEqual(['1,0', ['2|0']]);
  });

  test('a temporary table is made again for the statements that need it', async () => {
    const db = [ADD, 'CREATE TEMP TABLE w AS SELECT 7 AS a', 'INSERT INTO log SELECT a FROM w'];
    const project = await withJob({ sql: { after: { db } } });
    await failure(project);
    await project.sql('CREATE TABLE log (a INTEGER)');
    expect(await failure(project)).toContain('the temporary table of statement 2');
    await project.run('job.yaml', { allow: ['again'] });
    expect([await countsIn(project), await project.sql('SELECT a FROM log')]).toEqual([['1|1'], ['7']]);
  });

  test('a statement that failed may be edited, and one that has run may not', async () => {
    const jobOf = (...after) => ({
      'job.yaml': { sql: { after: { db: after.join('; COMMIT; ') } }, stages: {} },
    });
    const project = (await withJob()).write(jobOf(ADD, 'DELETE FROM absent'));
    await failure(project);
    expect(await failure(project.write(jobOf(`${ADD}0`, ADD)))).toContain('statement 1 has been edited');
    await project.write(jobOf(ADD, ADD)).run('job.yaml');
    expect(await countsIn(project)).toEqual(['1|2']);
  });

  test.each([true, false])(
    'a sequence that is run again does not repeat it; checkpoint: %s',
    async (checkpoint) => {
      const steps = { A: { job: 'job.yaml' }, B: { after: 'A', command: ['test', '-e', 'go'] } };
      const project = await withJob({ sql: { before: { db: ADD } } }, { 'all.yaml': { checkpoint, steps } });
      await project.failure('all.yaml');
      project.write({ go: '' });
      if (!checkpoint) expect((await project.failure('all.yaml')).message).toContain('--allow again');
      await project.run('all.yaml', checkpoint ? {} : { allow: ['keep'] });
      expect(await countsIn(project)).toEqual(['1|1']);
    },
  );

  test('a run that was cut short after its commit does not empty the table again', async () => {
    const stages = { ...perRow(undefined, { mode: 'append' }), COPY: write('IN', 'out.csv') };
    const project = await withJob({ sql: { before: { db: 'DELETE FROM counts' } }, stages });
    const { publish } = Commit.prototype;
    let calls = 0;
    vi.spyOn(Commit.prototype, 'publish').mockImplementation(function () {
      if (++calls === 2) throw runError('cut short');
      return publish.call(this);
    });
    await project.failure('job.yaml', NIGHT);
    vi.restoreAllMocks();
    expect([await countsIn(project), project.has('out.csv')]).toEqual([['1|5'], false]);
    await project.run('job.yaml', NIGHT);
    expect([await countsIn(project), project.has('out.csv')]).toEqual([['1|5'], true]);
  });

  const EARLIER = { bizdate: '20260228' };
  const appending = perRow(undefined, { mode: 'append' });

  test.each([
    [
      'an absent file',
      'CREATE TABLE IF NOT EXISTS more (a INTEGER)',
      { IN: read('absent.csv') },
      'absent.csv',
    ],
    ['a mistake', 'COMMIT', { COPY: write('NONE', 'out.csv') }, 'NONE'],
    ['an absent table', 'COMMIT', { IN: { type: 'read', connection: 'db', table: 'gone' } }, 'gone'],
  ])('%s stops a job ahead of its SQL', async (_, more, stages, words) => {
    const sql = { before: { db: ['DELETE FROM counts', more] } };
    const project = await withJob({ sql, stages: { ...appending, ...stages } });
    expect(await failure(project)).toContain(words);
    expect(await countsIn(project)).toEqual(['1|0']);
  });

  test('an earlier night that its targets refuse runs no SQL', async () => {
    const sql = { before: { db: 'INSERT INTO counts VALUES (#DAY#, 0)' } };
    const project = await withJob({ sql, stages: { IN: appending.IN, OUT: write('IN', 'out.csv') } });
    await project.run('job.yaml', NIGHT);
    expect(await failure(project, EARLIER)).toContain('would take it back');
    expect(await countsIn(project)).toEqual(['1|0', '20260301|0']);
  });

  const IN = read('in#DAY#.csv', { schema: { ID: 'int32', N: 'int32' }, header: false });
  const deliveries = { 'in20260228.csv': '1,28\n', 'in20260301.csv': '1,301\n' };
  test.each([
    ['empties a table', { sql: { before: { db: 'DELETE FROM counts' } }, stages: { ...appending, IN } }, []],
    ['updates for each row', { stages: { ...perRow('UPDATE counts SET n = :N'), IN } }, ['again']],
    ['is the whole job', { sql: { after: { db: 'UPDATE counts SET n = #DAY# % 10000' } } }, ['again']],
  ])('SQL that %s keeps the order of the nights, and a replay runs it', async (_, job, allow) => {
    const project = await withJob(job, deliveries);
    await project.run('job.yaml', NIGHT);
    expect(await failure(project, EARLIER)).toContain('would take it back');
    expect(await countsIn(project)).toEqual(['1|301']);
    await project.run('job.yaml', { ...EARLIER, allow: ['earlier'] });
    if (allow.length > 0) expect(await failure(project, NIGHT)).toContain('--allow again');
    await project.run('job.yaml', { ...NIGHT, allow });
    expect(await countsIn(project)).toEqual(['1|301']);
    expect(await project.run('job.yaml', NIGHT)).toMatchObject({ alreadyLoaded: true });
  });

  test("SQL that deletes its date's rows lets the night append them again, in any order", async () => {
    const sql = { before: { db: 'DELETE FROM counts WHERE n = #DAY#' } };
    const project = await withJob({ sql, stages: appending }, { 'in.csv': '2,20260301\n' });
    await project.run('job.yaml', NIGHT);
    await failure(project.write({ 'in.csv': 'no number,1\n' }), NIGHT);
    await project.write({ 'in.csv': '33,20260301\n' }).run('job.yaml', NIGHT);
    await project.run('job.yaml', { ...NIGHT, fresh: true });
    await project.write({ 'in.csv': '4,20260228\n' }).run('job.yaml', EARLIER);
    expect(await countsIn(project)).toEqual(['1|0', '4|20260228', '33|20260301']);
  });

  test('SQL after the stages that fails at once is neither skipped, nor a reason to run them again', async () => {
    const stages = { IN: { type: 'read', connection: 'db', table: 'counts' }, OUT: write('IN', 'out.csv') };
    const after = { db: 'INSERT INTO log VALUES (1)' };
    const project = await withJob({ sql: { after }, stages });
    await failure(project, NIGHT);
    await project.sql('CREATE TABLE log (a INTEGER)');
    await project.run('job.yaml', NIGHT);
    expect(await project.run('job.yaml', NIGHT)).toMatchObject({ alreadyLoaded: true });
    await project.sql('DROP TABLE log');
    await failure(project, { ...NIGHT, fresh: true, allow: ['again'] });
    await project.sql('CREATE TABLE log (a INTEGER)');
    await project.run('job.yaml', NIGHT);
    expect(await project.sql('SELECT a FROM log')).toEqual(['1']);
  });

  test("a database's message does not show a secret as SQL spells it", async () => {
    const sql = { before: { db: "UPDATE counts SET n = 1 '#WORD#'" } };
    const project = await withJob({ params: { WORD: { secret: true } }, sql });
    expect(await failure(project, { params: { WORD: "hunter'2" } })).not.toContain('hunter');
    expect(project.holding('hunter')).toEqual([]);
  });

  test('each counts as an append, unless it is repeatable', async () => {
    const each = 'UPDATE counts SET n = n + :N WHERE id = :ID';
    const project = await withJob({ stages: perRow(each) });
    await project.run('job.yaml', NIGHT);
    await project.run('job.yaml', { ...NIGHT, fresh: true });
    expect(await failure(project.write({ 'in.csv': '1,20\n' }), NIGHT)).toContain('--allow again');
    expect(await countsIn(project)).toEqual(['1|5']);
    await project.run('job.yaml', { ...NIGHT, allow: ['again'] });
    await project
      .write({ 'job.yaml': { stages: perRow(each, { repeatable: true }) } })
      .run('job.yaml', NIGHT);
    expect(await countsIn(project)).toEqual(['1|45']);
  });

  test('parameters are values, and a secret stays out of the state', async () => {
    const sql = { before: { db: "INSERT INTO counts VALUES (#ID#, length('#WORD#'))" } };
    const project = await withJob({ params: { ID: 2, WORD: { secret: true } }, sql });
    await project.run('job.yaml', { params: { WORD: "hunter2'); --" } });
    expect([await countsIn(project), project.holding('hunter2')]).toEqual([['1|0', '2|13'], []]);
  });

  test.each([
    [{ sql: { before: { bd: ADD } } }, 'bd'],
    [{ sql: { after: { db: 'DELETE FROM #T#' } } }, 'the parameter T is unknown'],
    [{ sql: { after: { db: `BEGIN; ${ADD}` } } }, 'cannot begin or undo a transaction'],
    [{ stages: perRow(`${ADD} WHERE id = :NO`) }, 'NO'],
    [{ stages: perRow(ADD, { mode: 'append' }) }, 'mode does not apply to a write with each'],
    [{ stages: perRow(undefined, { mode: 'append', otherwise: ADD }) }, 'otherwise does not apply'],
    [{ stages: perRow([]) }, 'expected a statement'],
    [{ stages: perRow([ADD, 'COMMIT']) }, "would end the load's transaction"],
    [{ stages: perRow(`BEGIN ${ADD}; COMMIT; END;`) }, "may end the load's transaction"],
  ])('check refuses %j', async (job, words) => {
    const { status, stderr } = (await withJob(job)).restage('check', 'job.yaml');
    expect([status > 0, stderr]).toEqual([true, expect.stringContaining(words)]);
  });
});

test.each([
  ['GRANT SELECT, UPDATE ON t TO u', true, true],
  ['create unique index if not exists i on t (a)', true, true],
  ['TRUNCATE TABLE t', true, false],
  ["DELETE FROM t WHERE d = '1'", true, false],
  ['DELETE FROM t WHERE a = (SELECT MAX(a) FROM t)', false, false],
  ['SET NOCOUNT ON UPDATE t SET a = a + 1', false, false],
  ['TRUNCATE TABLE s INSERT INTO t SELECT 1', false, false],
  ['CALL p()', false, false],
])('%s is repeatable ahead of the stages: %s; after them: %s', (sql, ...expected) => {
  expect([true, false].map((isAhead) => isRepeatable(sql, {}, isAhead))).toEqual(expected);
});
