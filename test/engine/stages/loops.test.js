// The parts of the language that need more than one row: loops, saved rows, looking ahead and surrogate keys.
import { describe, expect, test } from 'vitest';
import { Project, range, read, SETTINGS, text, through, write } from '../../support/project.js';

const transform = (options) => ({ type: 'transform', ...options });
const job = (options, more) => ({
  IN: read('in.csv'),
  IT: transform({ from: 'IN', ...options }),
  OUT: write('IT', 'out.csv'),
  ...more,
});

describe.each(Object.entries(SETTINGS))('%s', (_, settings) => {
  test('a loop gives a row for each piece, with state from row to row', async () => {
    const stage = transform({
      vars: {
        pieces: "DCount(list, '/')",
        before: 'NullToZero(all)',
        all: { expr: 'before + pieces', type: 'int64' },
      },
      loop: {
        while: '@ITERATION <= pieces',
        vars: { piece: "Field(list, '/', @ITERATION)", path: "path : '>' : piece" },
      },
      where: "piece <> 'skip'",
      select: { row: '@INROWNUM', n: 'before + @ITERATION', path: 'path', out: '@OUTROWNUM' },
    });
    expect(await through('id,list\n1,a/b/c/d\n2,\n3,skip/e\n', stage, settings)).toEqual([
      '1,1,>a,1',
      '1,2,>a>b,2',
      '1,3,>a>b>c,3',
      '1,4,>a>b>c>d,4',
      '3,6,>skip>e,5',
    ]);
  });

  test("saved rows come back when their group's total is known", async () => {
    const rows = range(700, (index) => [Math.floor(index ** 0.5), index]);
    const stage = transform({
      vars: {
        saved: 'SaveInputRecord()',
        total: { expr: '(If wasLast Then 0 Else total) + AsInteger(x)', type: 'int64' },
        wasLast: { expr: 'LastRowInGroup(k)', type: 'int8' },
      },
      loop: { while: 'wasLast And @ITERATION <= saved', vars: { turn: 'GetSavedInputRecord()' } },
      set: { turn: 'turn', total: 'total' },
    });
    const totalOf = (group) => rows.reduce((sum, [k, x]) => sum + (k === group ? x : 0), 0);
    expect(await through(text(['k,x', ...rows]), stage, settings)).toEqual(
      rows.map(([k, x]) => `${k},${x},${x - k * k + 1},${totalOf(k)}`),
    );
  });

  test('SurrogateKey gives what keygen gives, and makes keys only for rows that reach it', async () => {
    const project = new Project({ 'in.csv': 'no,acct,flag\nc1,a1/a2,I\nc2,a3,D\nc3,a1,U\nc4,a4,X\n' });
    const stages = job(
      {
        vars: { party: "If flag = 'X' Then SetNull() Else IPLookUp(Trim(no))" },
        loop: { while: "@ITERATION <= DCount(acct, '/')", vars: { one: "Field(acct, '/', @ITERATION)" } },
        where: "flag <> 'X'",
        select: {
          no: 'no',
          IP_ID: 'party',
          AR_ID: "If flag = 'D' Then SetNull() Else SurrogateKey('AR', one)",
        },
      },
      {
        KEYS: { type: 'keygen', from: 'IT', keys: { AGAIN: { domain: 'IP', of: ["'ACMS'", 'no'] } } },
        OUT: write('KEYS', 'out.csv'),
      },
    );
    project.write({ 'job.yaml': { routines: { 'IPLookUp(n)': "SurrogateKey('IP', 'ACMS', n)" }, stages } });
    await project.run('job.yaml', { ...settings, firstLoad: true });
    const rows = project.lines('out.csv').map((line) => line.split(','));
    expect(rows.map(([no]) => no)).toEqual(['c1', 'c1', 'c2', 'c3']);
    for (const [, id, , again] of rows) expect([id, Number(id) > 0]).toEqual([again, true]);
    expect([rows[2][2], rows[3][2]]).toEqual(['', rows[0][2]]);
    expect(project.restage('keys', 'list').stdout).toMatch(/^AR\s+2\s[^]*^IP\s+3\s/m);
  });
});

test('one key may be a part of another, and a bad part is a bad row', async () => {
  const project = new Project({ 'in.csv': 'x\n1\nn/a\n1\n' });
  const set = { ID: "SurrogateKey('B', SurrogateKey('A', AsInteger(x)))" };
  await project.run(job({ set }, { BAD: write('IT.reject', 'bad.csv') }), { firstLoad: true });
  expect([project.lines('out.csv'), project.lines('bad.csv').map((line) => line.slice(0, 4))]).toEqual([
    ['1,1', '1,1'],
    ['n/a,'],
  ]);
});

test('a group ends where a column that the rows were sorted by first changes', async () => {
  const project = new Project({ 'in.csv': 'a,b\n2,x\n1,x\n1,x\n' });
  await project.run(
    job(
      { from: 'SORTED', set: { last: 'LastRowInGroup(b)' } },
      { SORTED: { type: 'sort', from: 'IN', by: ['a', 'b'] } },
    ),
  );
  expect(project.lines('out.csv')).toEqual(['1,x,0', '1,x,1', '2,x,1']);
});

test('a bad value ends the loop of its row alone', async () => {
  const project = new Project({ 'in.csv': 'x\n1\n0\n2\n' });
  const loop = { while: '@ITERATION <= 1', vars: { share: 'Div(4, AsInteger(x))' } };
  await project.run(job({ loop, select: ['share'] }, { BAD: write('IT.reject', 'bad.csv') }));
  expect([project.lines('out.csv'), project.lines('bad.csv')]).toEqual([
    ['4', '2'],
    ['0,share,division by zero'],
  ]);
});

test.each([
  [
    { loop: { while: '1' }, where: '0' },
    'run',
    'in.csv:2: while: the loop has not ended after 1,000,000 passes',
  ],
  [
    { vars: { n: 'SaveInputRecord()' }, loop: { while: '0' } },
    'run',
    'in.csv:2: 1 saved row, from this one on, were never taken',
  ],
  [{ loop: { while: '@ITERATION = 1', vars: { n: 'GetSavedInputRecord()' } } }, 'run', 'finds no saved row'],
  [{ set: { n: 'SaveInputRecord()' } }, 'job', 'belong in the variables of a transform with a loop'],
  [{ set: { n: '@ITERATION' } }, 'job', 'there is no @ITERATION here'],
  [{ set: { n: "SurrogateKey('A', @INROWNUM)" } }, 'job', 'cannot read state or row numbers'],
  [{ set: { n: "SurrogateKey('A', x)" } }, 'run', '--first-load'],
  [{ set: { n: 'LastRowInGroup(Trim(x))' } }, 'job', "takes columns of the stage's input"],
])('%j fails', async (options, kind, cause) => {
  expect(await new Project({ 'in.csv': 'x\n1\n' }).failure(job(options))).toEqual({
    kind,
    message: expect.stringContaining(cause),
  });
});
