// Holding a job's files to those that DataStage wrote.
import { gzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { verify } from '../../../engine/index.ts';
import { compareLines } from '../../../engine/library/verify/lines.ts';
import { fileIn, fileOut, imported, job } from '../../support/dsx.js';
import { Project, range, read, text, write } from '../../support/project.js';

const FILE = { type: 'PxSequentialFile' };
const COLUMNS = ['ID int', 'TOWN varchar', 'N int'];
const QUOTED = "final_delim=end, delim=',', quote=double";
const IN = '1,Oslo,5\n2,Rome,6\n2,Rome,6\n';
const OUT = ['"1","Oslo","5"', '"2","Rome","6"', '"2","Rome","6"'];

const copy = (name, [source, start], [target, end], root) =>
  job(name, {
    ...root,
    stages: { IN: source, OUT: target },
    links: [{ from: 'IN', to: 'OUT', columns: COLUMNS, start, end }],
  });
const [SOURCE, TARGET] = [
  [FILE, fileIn('in.txt')],
  [FILE, fileOut('out.txt', QUOTED)],
];
const withOutput = (content, root) =>
  imported([copy('J', SOURCE, TARGET, root)], { 'in.txt': IN, 'out.txt': content });
const verified = async (project, options, files = ['J.yaml']) =>
  (await verify(files, { folder: project.folder, ...options })).at(-1);
const contents = (project) => project.files().map((name) => [name, project.read(name)]);
const tableOf = ({ outputs }) =>
  outputs[0].message
    .split('\n')
    .slice(3)
    .map((line) => line.trim().split(/ {2,}/));

test('a job that gives the same file is equal, and changes nothing', async () => {
  const project = await withOutput(text(OUT), { BeforeSubr: 'DSU.ExecSH\\touch ran' });
  project.write({ 'in.txt': `${IN}bad\n` });
  const before = contents(project);
  expect(await verified(project)).toMatchObject({
    status: 'equal',
    outputs: [{ stage: 'OUT', target: project.path('out.txt'), message: '3 lines' }],
    warnings: ['IN rejected 1 row', 'its before command was not run'],
  });
  expect(contents(project)).toEqual(before);
});

test("the lines' order counts only if it is asked to", async () => {
  const project = await withOutput(text(OUT.toReversed()));
  const outputs = [{ message: '3 lines, in another order from line 1 on' }];
  expect(await verified(project)).toMatchObject({ status: 'equal', outputs });
  expect(await verified(project, { ordered: true })).toMatchObject({ status: 'differs', outputs });
});

test.each([
  ['a field', text([OUT[1], '"1","Os,lo","5"', OUT[1]]), [['TOWN', '2', '"Os,lo"', '1', '"Oslo"']]],
  ['a quote', text(['1,"Oslo","5"', ...OUT.slice(1)]), [['ID', '1', '1', '1', '"1"']]],
  ['a CR', text([`${OUT[0]}\r`, ...OUT.slice(1)]), [['N', '1', '"5"\\r', '1', '"5"']]],
  ['a line that comes too often', text(OUT.slice(0, 2)), [['‹no line›', '3', OUT[2]]]],
  ['a line that does not come', text([...OUT, 'x']), [['4', 'x', '‹no line›']]],
  ['the last line end', OUT.join('\n'), [['3', '‹the line ends differ›', '3']]],
])('it shows %s', async (_, content, table) => {
  const result = await verified(await withOutput(content));
  expect([result.status, tableOf(result)]).toEqual(['differs', table]);
});

test('the expected files may be elsewhere, and those that differ can be kept', async () => {
  const project = await withOutput('other\n');
  project.write({ 'old/out.txt': text(OUT), 'good.txt': text(OUT) });
  expect((await verified(project, { against: 'old' })).status).toBe('equal');
  expect((await verified(project, { expect: { OUT: 'good.txt' } })).status).toBe('equal');
  expect((await verified(project, { against: 'none' })).status).toBe('incomplete');
  await expect(verified(project, { expect: { TYPO: 'good.txt' } })).rejects.toThrow('no write has that name');
  await verified(project, { keep: 'kept' });
  expect([project.lines('kept/J/OUT'), project.read('out.txt')]).toEqual([OUT, 'other\n']);
});

test('a job reads the datasets of those before it, and each takes its own parameters', async () => {
  const dataset = [{ type: 'PxDataSet' }, { properties: { dataset: 'mid.ds' } }];
  const first = copy('A', [FILE, fileIn('#NAME#.txt')], dataset, {
    Parameters: [{ Name: 'NAME', Default: 'no' }],
  });
  const project = await imported([first, copy('B', dataset, TARGET)], { 'in.txt': IN, 'out.txt': text(OUT) });
  const results = await verify(['A.yaml', 'B.yaml'], { folder: project.folder, params: { NAME: 'in' } });
  expect(results.map(({ status }) => status)).toEqual(['not compared', 'equal']);
  expect(project.has('mid.ds')).toBe(false);
  expect(await verified(project, {}, ['B.yaml'])).toMatchObject({
    status: 'failed',
    message: expect.stringContaining('mid.ds'),
  });
});

test('a table is read but not loaded, and keys are not used up', async () => {
  const connection = { connection: 'db', table: 'T' };
  const project = new Project({
    'restage.yaml': { connections: { db: 'sqlite:db.sqlite' } },
    'in.txt': 'ID\na\n',
    'out.txt': 'a,1\n',
    'J.yaml': {
      stages: {
        OLD: { type: 'read', ...connection },
        KEYED: { type: 'keygen', from: 'OLD', keys: { K: { domain: 'd', of: ['ID'] } } },
        OUT: write('KEYED', 'out.txt'),
        LOAD: { type: 'write', from: 'OLD', ...connection, mode: 'append' },
      },
    },
  });
  await project.run({
    IN: read('in.txt'),
    LOAD: { type: 'write', from: 'IN', ...connection, mode: 'append', create: true },
  });
  const before = contents(project);
  const results = await verify(['J.yaml', 'J.yaml'], { folder: project.folder });
  for (const { outputs } of results)
    expect(outputs.map(({ status }) => status).sort()).toEqual(['equal', 'not compared']);
  expect(contents(project)).toEqual(before);
});

test.each([
  ['fixed records', 'out.dat', { schema: 'two.schema' }, 'c dea bx', ['B', '2', 'bx', '1', 'bc']],
  ['gzip', 'out.gz', {}, gzipSync('c,de\na,bx\n'), ['B', '2', 'bx', '1', 'bc']],
  [
    'UTF-16',
    'out.txt',
    { encoding: 'UTF-16LE' },
    Buffer.from('c,de\na,bé\n', 'utf16le'),
    ['B', '2', 'bé', '1', 'bc'],
  ],
])('it compares %s', async (_, path, settings, content, row) => {
  const project = new Project({
    'in.txt': 'A,B\na,bc\nc,de\n',
    'two.schema': "record {record_length=fixed, delim=none, padchar=' '} (A: string[2]; B: string[2])",
    [path]: content,
    'J.yaml': { stages: { IN: read('in.txt'), OUT: write('IN', path, settings) } },
  });
  expect(tableOf(await verified(project))).toEqual([row]);
});

const copying = (files, settings, job) =>
  new Project({
    ...files,
    'J.yaml': { ...job, stages: { IN: read('in.txt'), OUT: write('IN', 'out.txt', settings) } },
  });

test.each([
  ['2,"b\ny"\n1,"a\nx"\n', 'equal'],
  ['1,"a\ny"\n2,"b\nx"\n', 'differs'],
])('the lines of a quoted value stay together: %j is %s', async (content, status) => {
  const project = copying({ 'in.txt': 'A,B\n1,"a\nx"\n2,"b\ny"\n', 'out.txt': content });
  expect((await verified(project)).status).toBe(status);
});

test.each([
  ['A\n2\n1\n', 'equal'],
  ['1\nA\n2\n', 'differs'],
])('a header must come first: %j is %s', async (content, status) => {
  const project = copying({ 'in.txt': 'A\n1\n2\n', 'out.txt': content }, { header: true });
  expect((await verified(project)).status).toBe(status);
});

test("of the files of bad rows, only the setting's are not compared, wherever they are", async () => {
  const project = new Project({
    ...{ 'in.txt': 'A\n1\nx\n', 'out.txt': '1\n', 'rejects/old.txt': 'other\n' },
    'J.yaml': {
      rejects: 'bad/*.csv',
      stages: {
        IN: read('in.txt', { header: true, schema: { A: 'int32' } }),
        OUT: write('IN', 'out.txt'),
        BAD: write('IN.reject', 'rejects/old.txt'),
      },
    },
  });
  const { outputs } = await verified(project);
  expect(outputs.map(({ stage, status }) => `${stage} ${status}`).sort()).toEqual([
    'BAD differs',
    'OUT equal',
  ]);
});

test('what is asked for is not passed over', async () => {
  const project = copying(
    { 'in.txt': 'A\n1\n', 'out.txt': '1\n' },
    { format: 'jsonl' },
    { params: { DAY: '1' } },
  );
  expect(await verified(project, { expect: { OUT: 'out.txt' } })).toMatchObject({
    status: 'failed',
    message: expect.stringContaining('no single text file'),
  });
  await expect(verified(project, { params: { DAYS: '2' } }, ['J.yaml', 'J.yaml'])).rejects.toThrow(
    'none of the jobs has a parameter DAYS',
  );
});

test("none of a job's SQL runs, and it says so", async () => {
  const project = new Project({
    'restage.yaml': { connections: { db: 'sqlite:db.sqlite' } },
    ...{ 'in.txt': 'ID\na\n', 'out.txt': 'a\n' },
    'J.yaml': {
      sql: { before: { db: 'DELETE FROM T' }, after: { db: 'DROP TABLE T' } },
      stages: {
        OLD: { type: 'read', connection: 'db', table: 'T' },
        OUT: write('OLD', 'out.txt'),
        EACH: {
          type: 'write',
          from: 'OLD',
          connection: 'db',
          table: 'T',
          each: 'DELETE FROM T',
          after: 'DELETE FROM T',
        },
      },
    },
  });
  await project.run({
    IN: read('in.txt'),
    LOAD: { type: 'write', from: 'IN', connection: 'db', table: 'T', mode: 'append', create: true },
  });
  const before = contents(project);
  expect(await verified(project)).toMatchObject({
    status: 'equal',
    warnings: ['its SQL before was not run', 'its SQL after was not run'],
  });
  expect(contents(project)).toEqual(before);
});

test('files too large for memory are compared in parts, with the same result', async () => {
  const lines = range(60_000, (index) => `${index % 50_000},é${'x'.repeat(index % 40)}`);
  const project = new Project({ a: text(lines), b: text([...lines.slice(2).reverse(), 'new']) });
  const compared = (bytes) =>
    compareLines([project.path('a'), project.path('b')], { end: '\n' }, undefined, bytes);
  const whole = await compared();
  expect(whole.unmatched.map(({ first }) => first.map(([number]) => number))).toEqual([
    [50_001, 50_002],
    [59_999],
  ]);
  expect(await compared(500_000)).toEqual(whole);
});

test('the command exits with 0 only if the job is equal', async () => {
  const project = await withOutput(text(OUT));
  expect(project.restage('verify', 'J.yaml')).toMatchObject({
    status: 0,
    stdout: 'J: equal\n  OUT: equal: out.txt: 3 lines\n1 job: 1 equal\n',
  });
  project.write({ 'out.txt': '' });
  const { status, stdout } = project.restage('verify', 'J.yaml', '--json');
  expect([status, JSON.parse(stdout)[0].status]).toEqual([1, 'differs']);
});

test('a file that restage has replaced is not taken for the expected one', async () => {
  const project = await withOutput(text(OUT));
  await project.run('J.yaml');
  expect(await verified(project)).toMatchObject({
    status: 'failed',
    message: expect.stringContaining('out.txt was written by restage'),
  });
  project.write({ 'out.txt': text(OUT) });
  expect(await verified(project)).toMatchObject({ status: 'equal' });
});
