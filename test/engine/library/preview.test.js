import { spawnSync } from 'node:child_process';
import { gzipSync } from 'node:zlib';
import Libsql from 'libsql';
import { describe, expect, test } from 'vitest';
import { evaluate, preview, previewData } from '../../../engine/index.ts';
import { asTable } from '../../../engine/library/develop/table.ts';
import { Project, range, read, ROOT, SETTINGS, text, write } from '../../support/project.js';

const PEOPLE = text(['id,name,born', '1, Li ,19800229', '2,Wang,19751331', '3,张敏,20010101']);
const LOAD = {
  IN: read('in.csv'),
  CLEAN: {
    type: 'transform',
    from: 'IN',
    set: { name: 'Trim(name)', born: "StringToDate(born, '%yyyy%mm%dd')" },
  },
  NAMED: { type: 'transform', from: 'CLEAN', select: { key: 'id', name: 'name' } },
  OUT: write('NAMED', 'out.csv', { columns: ['K', 'N'] }),
  BAD: write('CLEAN.reject', 'bad.csv'),
};
const MANY = 40_000;
const numbered = () => text(['n,pad', ...range(MANY, (n) => `${n},${'x'.repeat(20)}`)]);

const look = (project, stages, link, options) =>
  preview({ stages }, link, { folder: project.folder, nodes: 2, ...options });
const rowsOf = async (...args) => (await look(...args)).rows.map(String);

describe('a preview', () => {
  test.each(Object.entries(SETTINGS).slice(0, 4))(
    'gives any link, reject and write: %s',
    async (_, options) => {
      const project = new Project({ 'in.csv': PEOPLE });
      expect(await rowsOf(project, LOAD, 'CLEAN', options)).toEqual(['1,Li,1980-02-29', '3,张敏,2001-01-01']);
      expect((await look(project, LOAD, 'CLEAN.reject', options)).rows[0].slice(0, 4)).toEqual([
        '2',
        'Wang',
        '19751331',
        'born',
      ]);
      const { columns, rows } = await look(project, LOAD, 'OUT', { ...options, limit: 1 });
      expect([columns.map(({ name }) => name), rows]).toEqual([['K', 'N'], [['1', 'Li']]]);
    },
  );

  test('sees into containers, and needs nothing of the other stages', async () => {
    const project = new Project({ 'in.csv': PEOPLE });
    const inner = {
      UP: { type: 'filter', from: 'ROWS', where: 'id > 1' },
      ONE: { type: 'head', from: 'UP', rows: 1 },
    };
    const stages = {
      IN: read('in.csv'),
      BOX: { type: 'container', inputs: { ROWS: 'IN' }, outputs: { OUT: 'ONE' }, stages: inner },
      OTHER: { type: 'read', connection: 'nowhere', table: 't' },
      GONE: write('OTHER', 'other.csv'),
    };
    expect(await rowsOf(project, stages, 'BOX/UP')).toHaveLength(2);
    expect(await rowsOf(project, stages, 'BOX/UP.rest')).toEqual(['1, Li ,19800229']);
    expect(await rowsOf(project, stages, 'BOX')).toEqual(['2,Wang,19751331']);
    await expect(look(project, stages, 'BOX/UPP')).rejects.toThrow('Did you mean UP?');
  });

  describe.each([
    ['text', (project) => project.write({ 'in.csv': numbered() }) && read('in.csv')],
    ['gzip', (project) => project.write({ 'in.csv.gz': gzipSync(numbered()) }) && read('in.csv.gz')],
    [
      'a JSON document',
      (project) =>
        project.write({ 'in.json': range(MANY, (n) => ({ n, pad: 'x'.repeat(20) })) }) && read('in.json'),
    ],
    [
      'a table',
      (project) => {
        project.write({ 'restage.yaml': { connections: { db: 'sqlite:db.sqlite' } } });
        const database = new Libsql(project.path('db.sqlite'));
        database.exec(`CREATE TABLE t AS WITH RECURSIVE c(n) AS (SELECT 0 UNION ALL SELECT n + 1 FROM c LIMIT ${MANY})
          SELECT CAST(n AS INT) n, '${'x'.repeat(20)}' pad FROM c`);
        database.close();
        return { type: 'read', connection: 'db', table: 't' };
      },
    ],
  ])('of %s', (_, sourceIn) => {
    const first = async (stage, options) => {
      const project = new Project();
      const { rows } = await look(project, { IN: sourceIn(project), IT: { from: 'IN', ...stage } }, 'IT', {
        limit: 1,
        ...options,
      });
      return rows[0][0];
    };
    test('reads on where an excerpt has no such row', async () => {
      expect(await first({ type: 'copy' }, { where: 'n = 39000' })).toBe('39000');
      expect(await first({ type: 'filter', where: 'n > 20000' })).toBe('20001');
    });

    test.each([
      [{ type: 'aggregate', compute: { N: 'count()' } }, MANY],
      [{ type: 'tail', rows: 1 }, MANY - 1],
      [{ type: 'transform', where: 'LastRow()' }, MANY - 1],
      [{ type: 'dedupe', key: ['pad'], keep: 'last' }, MANY - 1],
    ])('gives %j all the rows', async (stage, value) => expect(await first(stage)).toBe(String(value)));
  });

  test('stops before a fault far down the file, though a keygen is on the way', async () => {
    const project = new Project({ 'in.csv.gz': gzipSync(`${numbered()}1,2,3\n`) });
    const stages = {
      IN: read('in.csv.gz'),
      KEYS: { type: 'keygen', from: 'IN', keys: { K: { domain: 'D', of: 'pad' } } },
    };
    const { rows, warnings } = await look(project, stages, 'KEYS', { limit: 2 });
    expect(rows.map((row) => row[2])).toEqual(['1', '1']);
    expect(String(warnings)).toContain('a run may give them others');
    await expect(look(project, stages, 'KEYS', { where: 'n < 0' })).rejects.toThrow(`${MANY + 2}`);
  });

  test("numbers a partitioned dataset's rows as a run does", async () => {
    const project = new Project({ 'in.csv': numbered() });
    await project.run(
      { IN: read('in.csv'), OUT: write('IN', 'in.ds', { partitioning: { hash: ['n'] } }) },
      { nodes: 3 },
    );
    const stages = {
      IN: read('in.ds'),
      IT: { type: 'transform', from: 'IN', select: { n: 'n', row: '@INROWNUM' } },
    };
    await project.run({ ...stages, OUT: write('IT', 'out.csv') }, { nodes: 2 });
    expect(await rowsOf(project, stages, 'IT')).toEqual(project.lines('out.csv').slice(0, 10));
  });

  test("finds a lookup's row at the end of its reference", async () => {
    const project = new Project({ 'in.csv': 'n\n39999\n', 'ref.csv': numbered() });
    const IT = { type: 'lookup', from: 'IN', in: 'REF', on: ['n'] };
    expect(
      await rowsOf(project, { IN: read('in.csv'), REF: read('ref.csv'), IT }, 'IT', { limit: 1 }),
    ).toEqual([`39999,${'x'.repeat(20)}`]);
  });

  test('shows what the next run then gives, from its baseline and its keys', async () => {
    const stages = {
      IN: read('#DAY#.csv'),
      CHANGES: { type: 'compare', baseline: 'B', after: 'IN', key: ['id'] },
      KEYS: { type: 'keygen', from: 'CHANGES', keys: { K: { domain: 'D', of: 'id' } } },
      SORTED: { type: 'sort', from: 'KEYS', by: ['id'] },
      OUT: write('SORTED', 'out.csv'),
    };
    const project = new Project({
      'job.yaml': { params: { DAY: '$bizdate' }, stages },
      '20260301.csv': 'id,v\na,1\nb,1\n',
      '20260302.csv': 'id,v\na,2\nb,1\n',
      '20260303.csv': 'id,v\na,2\nb,3\nc,1\n',
    });
    const shown = async (bizdate) =>
      (await preview('job.yaml', 'OUT', { folder: project.folder, bizdate })).rows.map(String);
    expect(await shown('20260301')).toHaveLength(2);
    await project.run('job.yaml', { bizdate: '20260301', firstLoad: true });
    for (const bizdate of ['20260302', '20260303']) {
      const before = await shown(bizdate);
      await project.run('job.yaml', { bizdate });
      expect(before).toEqual(project.lines('out.csv'));
      expect(await shown(bizdate)).toEqual(before);
    }
  });

  test('has the columns that only late rows of JSON bring', async () => {
    const objects = [...range(MANY, (n) => ({ n, pad: 'x'.repeat(20) })), { late: 1 }];
    const project = new Project({
      'in.json': JSON.stringify(objects),
      'in.jsonl.gz': gzipSync(text(objects.map((own) => JSON.stringify(own)))),
    });
    for (const path of ['in.json', 'in.jsonl.gz']) {
      const { columns } = await previewData({ path }, { folder: project.folder });
      expect(columns.map(({ name }) => name)).toEqual(['n', 'pad', 'late']);
    }
  });

  test('hides a secret', async () => {
    const project = new Project({ 'in.csv': PEOPLE });
    const job = {
      params: { S: { secret: true } },
      stages: { IN: read('in.csv'), IT: { type: 'transform', from: 'IN', select: { s: 'S' } } },
    };
    const { rows } = await preview(job, 'IT', { folder: project.folder, params: { S: 'hunter2' } });
    expect(rows[0]).toEqual(['********']);
  });
});

describe('a trace', () => {
  const traced = async (where, link = 'OUT') => {
    const { trace, rows } = await look(new Project({ 'in.csv': PEOPLE }), LOAD, link, { where, trace: true });
    return [...trace.map((own) => `${own.link}: ${own.rows.map((row) => row.slice(0, 3))}`), String(rows)];
  };

  test('follows a row whose columns are renamed and changed', async () => {
    expect(await traced("N = 'Li'")).toEqual([
      'IN: 1, Li ,19800229',
      'CLEAN: 1,Li,1980-02-29',
      'CLEAN.reject: ',
      'NAMED: 1,Li',
      '1,Li',
    ]);
  });

  test('shows where a row has left', async () => {
    expect(await traced("name = 'Wang'", 'NAMED')).toEqual([
      'IN: 2,Wang,19751331',
      'CLEAN: ',
      'CLEAN.reject: 2,Wang,19751331',
      '',
    ]);
  });

  test("shows a group's members", async () => {
    const project = new Project({ 'in.csv': 'g,n\na,1\nb,2\na,3\n' });
    const stages = {
      IN: read('in.csv'),
      SUMS: { type: 'aggregate', from: 'IN', by: ['g'], compute: { N: 'count()' } },
    };
    const { trace } = await look(project, stages, 'SUMS', { where: "g = 'a'", trace: true });
    expect(trace[0].rows.map(String)).toEqual(['a,1', 'a,3']);
  });
});

describe('restage preview', () => {
  test('prints a file as comma-separated text, and tells of malformed records', async () => {
    const project = new Project({ 'in.txt': 'a;b\n1;"x,""y"\n2\n3;\n' });
    const { stdout, stderr } = project.restage('preview', 'in.txt');
    expect([stdout, stderr]).toEqual([
      'a,b\n1,"x,""y"\n3,\n',
      'warning: at least 1 record could not be read as rows\n',
    ]);
    const { rows } = await previewData(
      { path: 'in.txt', nulls: '' },
      { folder: project.folder, where: 'IsNull(b)' },
    );
    expect(rows).toEqual([['3', null]]);
  });

  test('draws a table on a terminal', () => {
    const project = new Project({ 'in.csv': PEOPLE });
    const command = `${process.execPath} ${ROOT}dist/restage.js preview in.csv -n 1 2>/dev/null`;
    const { stdout } = spawnSync('script', ['-qc', command, '/dev/null'], {
      cwd: project.folder,
      encoding: 'utf8',
      env: { ...process.env, NO_COLOR: '1' },
    });
    expect(stdout).toMatch(
      /^id +name +born\r\nstring +string +string\r\n─.*\r\n1 +·Li· +19800229\r\n1 row\r\n$/,
    );
  });

  test('aligns Chinese, marks what cannot be seen, and goes on below itself', () => {
    const columns = [
      { name: 'name', type: 'string', nullable: true },
      { name: 'n', type: 'int32', nullable: false },
    ];
    const rows = [
      ['张敏', '1'],
      [null, '22'],
      ['', '3'],
      ['a\t\x1b[2J', '4'],
    ];
    const link = { columns, rows, unchanged: rows.map(() => []) };
    expect(asTable(link).split('\n').slice(1, -1)).toEqual([
      'string?       int32',
      '────────────  ─────',
      '张敏              1',
      '‹null›           22',
      '‹empty›           3',
      'a\\t\\u{1b}[2J      4',
    ]);
    expect(asTable(link, { width: 15 }).split('\n\n')).toHaveLength(2);
  });
});

describe('an expression', () => {
  test.each([
    ["Twice(x) : '!'", { set: { x: 'a' } }, 'aa!'],
    ['DateFromDaysSince(1, d)', { set: { 'd:date': '2026-02-28' } }, '2026-03-01'],
    ['n + 1', { set: { 'n:int32': '' } }, null],
    ['IsNull(x)', { set: { x: null } }, '1'],
    ['P : Q', { params: { Q: 'given' } }, 'usualgiven'],
    ['DAY', { bizdate: '20260301' }, '20260301'],
    ["Oconv(1234, 'MD2')", { dialect: 'server' }, '12.34'],
    ['Own(2)', { job: 'job.yaml' }, '4'],
  ])('%s with %j', async (expression, options, value) => {
    const project = new Project({
      'restage.yaml': { params: { P: 'usual', DAY: '$bizdate' }, routines: { 'Twice(s)': 's : s' } },
      'job.yaml': { params: { NEEDED: {} }, routines: { 'Own(n)': 'n * n' }, stages: {} },
    });
    expect((await evaluate(expression, { folder: project.folder, ...options })).value).toBe(value);
  });

  test('is printed, or its fault is', () => {
    const project = new Project();
    expect(project.restage('eval', '-1 + Len(a)', '--set', 'a=x=y').stdout).toBe('2\n');
    expect(project.restage('eval', '1 / 0')).toEqual({
      status: 1,
      stdout: '',
      stderr: 'the expression: division by zero\n',
    });
    expect(project.restage('eval', 'Trm(1)')).toMatchObject({
      status: 2,
      stderr: expect.stringContaining('Did you mean Trim?'),
    });
  });
});
