import { execFileSync, spawnSync } from 'node:child_process';
import * as fs from 'node:fs';
import { describe, expect, test } from 'vitest';
import { diff, openDataset, RestageError } from '../../engine/index.ts';
import { Project, range, read, ROOT, text, until, write } from '../support/project.js';

const DAYS = { 'old.csv': 'id,a,b\n1,x,y\n2,x,y\n3,x,y\n', 'new.csv': 'id;a;b\n4;x;y\n2;x;z\n1;x;y\n' };

test('restage keys load advises flags, and names no stage or link', () => {
  const project = new Project({ gbk: Buffer.from('A,\xb6\xab,1\n', 'latin1') });
  expect(project.restage('keys', 'load', 'K', 'gbk').stderr).toBe(
    'gbk:1: the text is not valid UTF-8\n  Name the right one, as in --encoding windows-1252, or --encoding GBK\n  Nothing was written.\n',
  );
});

describe('restage diff', () => {
  test('prints the changes in the order of the new file, and the counts apart', () => {
    const project = new Project(DAYS);
    const { status, stdout, stderr } = project.restage(
      'diff',
      'old.csv',
      'new.csv',
      '--key',
      'ID',
      '--unchanged',
      '=',
      '--exit-code',
    );
    expect([status, stdout]).toEqual([1, 'id,a,b,ETL_FLAG\n4,x,y,I\n2,=,z,U\n3,x,y,D\n']);
    expect(stderr).toMatch(/^1 inserted, 1 updated, 1 deleted, 1 unchanged/);
    expect(fs.readdirSync(project.folder).sort()).toEqual(['new.csv', 'old.csv']);
  });

  test('takes keys by position, and names that look like parameters', () => {
    const project = new Project({ '#a#': 'x|1\n', '${b}': 'y|1\n' });
    expect(
      project.restage(
        'diff',
        '#a#',
        '${b}',
        '--no-header',
        '--delimiter',
        '|',
        '--key',
        '2',
        '--out',
        'd/out',
      ).status,
    ).toBe(0);
    expect(project.read('d/out')).toBe('1,2,ETL_FLAG\ny,1,U\n');
  });

  test.each([
    [['--key', 'idd'], 2, /Did you mean id\?/],
    [['--key', 'a'], 1, /^old.csv:3: [^]*--duplicates first/],
    [['--key', 'id', '--max-deletes', '0'], 1, /--max-deletes 100%/],
    [['--key', 'id', '--memory', 'lots'], 2, /memory budget/],
    [[], 2, /--key/],
  ])('%j exits with %i and prints no rows', (flags, status, message) => {
    expect(new Project(DAYS).restage('diff', 'old.csv', 'new.csv', ...flags)).toEqual({
      status,
      stdout: '',
      stderr: expect.stringMatching(message),
    });
  });

  test('ends quietly when its reader does', () => {
    const project = new Project({ 'old.csv': 'id\n', 'new.csv': text(['id', ...range(200_000)]) });
    const command = `set -o pipefail; "${process.execPath}" "${ROOT}dist/restage.js" diff old.csv new.csv --key id | head -n 1`;
    expect(spawnSync('bash', ['-c', command], { cwd: project.folder, encoding: 'utf8' })).toMatchObject({
      status: 0,
      stdout: 'id,ETL_FLAG\n',
      stderr: '',
    });
  });
});

describe('a sequence', () => {
  const copy = (from, to, params) => ({
    params,
    stages: { IN: read(from), OUT: write('IN', to, { header: true }) },
  });
  const files = {
    'in.csv': 'a\n1\n',
    'first.yaml': copy('in.csv', 'mid-#DAY#.csv', { DAY: null }),
    'second.yaml': copy('mid-#DAY#.csv', '#TO#', { DAY: null, TO: 'unused' }),
    'all.yaml': {
      params: { DAY: null },
      steps: { B: { job: 'second.yaml', after: 'A', params: { TO: 'out-#DAY#' } }, A: { job: 'first.yaml' } },
    },
  };

  test('is checked against what its earlier steps will write, and runs them in order', () => {
    const project = new Project(files);
    expect(project.restage('check', 'all.yaml', '-p', 'DAY=1').status).toBe(0);
    expect(project.files()).toEqual(Object.keys(files).sort());
    const report = JSON.parse(project.restage('run', 'all.yaml', '-p', 'DAY=1', '--json').stdout);
    expect(report).toMatchObject({
      sequence: 'all',
      status: 'ok',
      steps: { A: { job: 'first' }, B: { links: { OUT: 1 } } },
    });
    expect(project.read('out-1')).toBe('a\n1\n');
  });

  test('runs nothing if a later step has a mistake', () => {
    const project = new Project({
      ...files,
      'second.yaml': {
        params: { DAY: null, TO: null },
        stages: { IN: read('mid-#DAY#.csv'), BY: { type: 'sort', from: 'INN', by: 'a' } },
      },
    });
    expect(project.restage('run', 'all.yaml', '-p', 'DAY=1')).toMatchObject({
      status: 2,
      stderr: expect.stringContaining('INN'),
    });
    expect(project.has('mid-1.csv')).toBe(false);
  });

  test('fails with a step, and skips what waits for it', () => {
    const project = new Project({ ...files, 'in.csv': 'a\n"', 'mid-1.csv': 'a\nstale\n' });
    const { status, stdout, stderr } = project.restage('run', 'all.yaml', '-p', 'DAY=1', '--json');
    expect([status, JSON.parse(stdout).status, project.has('out-1')]).toEqual([1, 'failed', false]);
    expect(stderr).toMatch(/The step A of all failed/);
  });

  test.each([
    [{ A: { job: 'first.yaml', after: 'B' }, B: { job: 'first.yaml', after: 'A' } }, /wait for each other/],
    [{ A: { job: 'all.yaml' } }, /a step of itself/],
    [{ A: { job: 'first.yaml', after: 'Z' } }, /no step Z/],
  ])('with the steps %j is refused', async (steps, message) => {
    const project = new Project({ ...files, 'all.yaml': { params: { DAY: '1' }, steps } });
    expect(await project.failure('all.yaml')).toEqual({
      kind: 'job',
      message: expect.stringMatching(message),
    });
  });
});

test('init writes a project that runs as it says', () => {
  const project = new Project();
  const advice = project.restage('init', '.').stderr.match(/(?<=^ {2}restage ).*/gm);
  expect(advice.map((line) => project.restage(...line.split(' ')).status)).toEqual([0, 0, 0]);
  expect(project.lines('out/tuesday.csv').map((line) => line.replace(/,\d$/, ''))).toEqual([
    'id,name,phone,born,ETL_FLAG,customer_key',
    'C4,Chen Jie,02033221100,1992-06-15,I',
    'C1,BDWNOCHG,057188669999,BDWNOCHG,U',
    'C3,Zhao Min,02155447788,2001-01-01,D',
  ]);
  expect(project.restage('init', '.').status).toBe(2);
});

test('explain shows the phases', () => {
  const project = new Project();
  project.restage('init', '.');
  const { stdout } = project.restage('explain', 'load.yaml', '-p', 'OLD=monday', '-p', 'NEW=tuesday');
  expect(stdout).toMatch(
    /digest the records by id[^]*match the digests[^]*make keys in CUSTOMER[^]*born: date/,
  );
});

test('on a terminal a run draws a bar, and then its summary', () => {
  const project = new Project({
    ...DAYS,
    'job.yaml': { stages: { IN: read('old.csv'), OUT: write('IN', 'out.csv') } },
  });
  const command = [process.execPath, `${ROOT}dist/restage.js`, 'run', 'job.yaml'];
  const args =
    process.platform === 'linux' ? ['-qec', command.join(' '), '/dev/null'] : ['-q', '/dev/null', ...command];
  expect(execFileSync('script', args, { cwd: project.folder, encoding: 'utf8' })).toMatch(
    /job ░+ +0% +IN: read the text[^]*job: done in .*\/s\r\n {2}IN +3\r\n {2}OUT +3/,
  );
  expect(project.restage('run', 'job.yaml').stderr).not.toContain('░');
});

test('Ctrl-C stops a run that would go on for hours, and leaves nothing behind', async () => {
  const stages = {
    A: read('in.csv'),
    B: { type: 'transform', from: 'A', select: ['k'] },
    ALL: { type: 'join', left: 'A', right: 'B', key: 'k' },
    NONE: { type: 'transform', from: 'ALL', where: "Marking(v) = ''" },
    OUT: write('NONE', 'out/a.ds'),
    TEXT: write('NONE', 'old.csv'),
  };
  const outside = new Project({
    'mark.cjs': `let hasMarked;
      const mark = () => (require('node:fs').writeFileSync(__dirname + '/joining', ''), true);
      exports.functions = { 'Marking(v: string): string': (v) => ((hasMarked ??= mark()), v) };`,
  });
  const project = new Project({
    'in.csv': text(['k,v', ...range(400_000, (row) => `1,${row}`)]),
    'old.csv': 'old\n',
    'job.yaml': { functions: outside.path('mark.cjs'), stages },
  });
  const { child, ended } = project.start('restage', ['run', 'job.yaml']);
  await until(() => outside.has('joining') && project.has('out')).toBe(true);
  child.kill('SIGINT');
  expect(await ended).toMatchObject({ status: 130, stderr: expect.stringContaining('Stopped') });
  expect([project.files(), project.has('out'), project.read('old.csv')]).toEqual([
    ['in.csv', 'job.yaml', 'old.csv'],
    false,
    'old\n',
  ]);
});

describe('the library', () => {
  test('counts a diff, and rejects with diagnostics', async () => {
    const project = new Project({ ...DAYS, 'restage.yaml': '' });
    const paths = ['old.csv', 'new.csv'].map((name) => project.path(name));
    expect(await diff(...paths, { key: ['id'], ignore: ['b'] })).toMatchObject({
      inserts: 1,
      updates: 0,
      deletes: 1,
      unchanged: 2,
    });
    const error = await diff(...paths, { key: ['a'] }).catch((thrown) => thrown);
    expect(error).toBeInstanceOf(RestageError);
    expect(error.diagnostics[0].at).toEqual({ file: paths[0], line: 3 });
  });

  test('runs jobs at the same time, tells of them, and stops on a signal', async () => {
    const project = new Project({ 'in.csv': text(['n', ...range(3000)]) });
    const job = (name) => ({
      IN: read('in.csv'),
      BY: { type: 'sort', from: 'IN', by: 'n' },
      KEYS: { type: 'keygen', from: 'BY', keys: { id: { domain: 'D', of: 'n' } } },
      OUT: write('KEYS', name),
    });
    const events = [];
    await Promise.all(
      range(4, (index) =>
        project.run(job(`${index}.out`), {
          firstLoad: true,
          onEvent: ({ type }) => index === 0 && events.push(type),
        }),
      ),
    );
    expect(new Set(range(4, (index) => project.read(`${index}.out`))).size).toBe(1);
    expect([...new Set(events)]).toEqual(['status', 'start', 'progress', 'end']);
    const stopping = new AbortController();
    const { kind } = await project.failure(job('never'), {
      signal: stopping.signal,
      onEvent: ({ phase }) => phase === 2 && stopping.abort(),
    });
    expect([kind, project.has('never')]).toEqual(['stopped', false]);
  });

  test('opens a dataset with exact values', async () => {
    const project = new Project({ 'in.csv': '9007199254740993,0.10,7,2026-03-01,\n' });
    await project.run({
      IN: read('in.csv', {
        schema: { a: 'int64', b: 'decimal[3,2]', c: 'int8', d: 'date', e: 'nullable dfloat' },
      }),
      OUT: write('IN', 'a.ds'),
    });
    const dataset = await openDataset(project.path('a.ds'));
    const rows = [];
    for await (const row of dataset.rows()) rows.push(row);
    dataset.close();
    expect([dataset.rowCount, rows]).toEqual([
      1,
      [{ a: 9007199254740993n, b: '0.10', c: 7, d: '2026-03-01', e: null }],
    ]);
  });

  test('is typed for its users', () => {
    const project = new Project({
      'package.json': { type: 'module' },
      'use.ts': `import { diff, run } from 'restage';
        const { links } = await run({ stages: { IN: { type: 'read', path: 'a' }, BY: { type: 'sort', from: 'IN', by: ['a'] } } });
        const rows: number = links.IN + (await diff('a', 'b', { key: ['id'] })).inserts;
        // @ts-expect-error a sort has no key
        await run({ stages: { BY: { type: 'sort', from: 'IN', by: [], key: [rows] } } });`,
    });
    fs.mkdirSync(project.path('node_modules'));
    fs.symlinkSync(ROOT, project.path('node_modules/restage'));
    const flags = [
      '--noEmit',
      '--strict',
      '--skipLibCheck',
      '--module',
      'nodenext',
      '--typeRoots',
      `${ROOT}node_modules/@types`,
      '--types',
      'node',
    ];
    expect(
      spawnSync(`${ROOT}node_modules/.bin/tsc`, [...flags, 'use.ts'], {
        cwd: project.folder,
        encoding: 'utf8',
      }),
    ).toMatchObject({ status: 0, stdout: '' });
  });
});
