import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { answer, loadTable, NAMES, tables } from '../../support/oracle.js';
import { parseRows } from '../../support/plain-csv.js';
import { Project, range, read, SETTINGS, text, through, write } from '../../support/project.js';
import { windowStep } from '../../support/random-stages.js';
import { runs } from '../../support/setup.js';

const reading = {
  header: true,
  nulls: '',
  schema: { K: 'nullable string', D: 'nullable int32', V: 'nullable decimal[8,2]' },
};
const ROWS = text([
  'K,D,V',
  'b,2,5.00',
  'a,3,',
  'a,1,1.50',
  ',1,9.00',
  'a,3,2.00',
  'A,2,7.00',
  'a,4,0.25',
  'b,,1.00',
]);

const windowed = (settings, options = {}, content = ROWS) =>
  through(content, { type: 'window', ...settings }, { reading, writing: { nulls: '' }, ...options });

/** The computed columns of the group a. */
const ofGroup = async (compute, more) =>
  (await windowed({ by: ['K'], order: ['D'], compute, ...more }))
    .filter((line) => line.startsWith('a,'))
    .map((line) => line.split(',').slice(3).join());

describe('functions', () => {
  test('rows come sorted by group and order, and ties keep the order of the input', async () => {
    const compute = { N: 'row_number()', BALANCE: 'sum(V)', BEFORE: 'lag(V)' };
    expect(await windowed({ by: ['K'], order: ['D'], compute })).toEqual([
      ',1,9.00,1,9.00,',
      'A,2,7.00,1,7.00,',
      'a,1,1.50,1,1.50,',
      'a,3,,2,1.50,1.50',
      'a,3,2.00,3,3.50,',
      'a,4,0.25,4,3.75,2.00',
      'b,,1.00,1,1.00,',
      'b,2,5.00,2,6.00,1.00',
    ]);
  });

  test('by takes ci, and order takes desc and the place of nulls', async () => {
    const lines = await windowed({ by: ['K ci'], order: ['D desc nulls first'], compute: { R: 'rank()' } });
    expect(lines.join(' ')).toBe(
      ',1,9.00,1 a,4,0.25,1 a,3,,2 a,3,2.00,2 A,2,7.00,4 a,1,1.50,5 b,,1.00,1 b,2,5.00,2',
    );
  });

  test('with no by and no order, the rows stay as they are and all tie', async () => {
    const lines = await windowed({ compute: { N: 'row_number()', R: 'rank()' } });
    expect(lines).toEqual(
      ROWS.split('\n')
        .slice(1, -1)
        .map((line, at) => `${line},${at + 1},1`),
    );
  });

  test.each([
    ['rank()', '1 2 2 4'],
    ['DENSE_RANK()', '1 2 2 3'],
    ['lag(V, 1, -1)', '-1.00 1.50  2.00'],
    ['lead(V, 2, D)', '2.00 0.25 3.00 4.00'],
    ['lag(V, 0)', '1.50  2.00 0.25'],
    ['lead(V, 999999999999)', '   '],
    ['lag(V, 2, first(V))', '1.50 1.50 1.50 '],
    ['V - lag(V, 2)', '  0.50 '],
    ['count(*) : count(V)', '11 21 32 43'],
    ['last(V)', '1.50  2.00 0.25'],
    [{ expr: 'last(V)', frame: 'whole' }, '0.25 0.25 0.25 0.25'],
    [{ expr: 'first(V)', frame: 2 }, '1.50 1.50  2.00'],
    [{ expr: 'sum(V)', frame: 1 }, '1.50  2.00 0.25'],
    [{ expr: 'min(V)', frame: 2 }, '1.50 1.50 2.00 0.25'],
    [{ expr: 'avg(V)', frame: 'whole', type: 'decimal[6,3]' }, '1.250 1.250 1.250 1.250'],
    [{ expr: 'variance(D)', frame: 2 }, ' 2 0 0.5'],
  ])('%j', async (given, expected) => {
    expect((await ofGroup({ X: given })).join(' ')).toBe(expected);
  });

  test("a column's frame wins over the stage's", async () => {
    const compute = { ALL: 'sum(D)', SO_FAR: { expr: 'sum(D)', frame: 'running' } };
    expect(await ofGroup(compute, { frame: 'whole' })).toEqual(['11,1', '11,4', '11,7', '11,11']);
  });

  test('no rows give no rows', async () => {
    expect(await windowed({ frame: 'whole', compute: { N: 'count()' } }, {}, 'K,D,V\n')).toEqual([]);
  });
});

describe.each(Object.entries(SETTINGS))('%s', (_, settings) => {
  const COUNT = 1500;
  const keyOf = (id) => (id % 50 === 0 ? `k${id % 7}` : 'k3');
  const floatOf = (id) => (id % 100 === 1 ? 1e17 : id % 100 === 2 ? -1e17 : (id % 13) / 10);
  const input = () => ({
    'in.csv': text(range(COUNT, (id) => `${keyOf(id)},${id},${floatOf(id)},${id % 97}.01`)),
  });
  const IN = read('in.csv', {
    header: false,
    schema: { K: 'string', ID: 'int32', F: 'dfloat', M: 'decimal[8,2]' },
  });
  const options = { ...settings, tuning: { ...settings.tuning, splitBytes: 9000 } };

  test('whole frames, and the ends of running ones, are what aggregate gives', async () => {
    const calls = [
      'count()',
      'sum(F)',
      'sum(M)',
      'mean(M)',
      'mean(ID)',
      'variance(F)',
      'deviation(M)',
      'min(F)',
      'max(K : ID)',
      'first(F)',
      'last(M)',
    ];
    const compute = Object.fromEntries(calls.map((call, at) => [`C${at}`, call]));
    const select = ['K', ...Object.keys(compute)];
    const project = new Project(input());
    await project.run(
      {
        IN,
        GROUPS: { type: 'aggregate', from: 'IN', by: ['K'], compute },
        WHOLE: { type: 'window', from: 'IN', by: ['K'], frame: 'whole', compute },
        EVERY: { type: 'copy', from: 'WHOLE', select },
        RUNNING: { type: 'window', from: 'IN', by: ['K'], compute },
        LAST: { type: 'transform', from: 'RUNNING', where: 'LastRowInGroup(K)', select },
        ...Object.fromEntries(
          ['GROUPS', 'EVERY', 'LAST'].map((name) => [`${name}_OUT`, write(name, `${name}.csv`)]),
        ),
      },
      options,
    );
    expect(project.rows('GROUPS.csv')).toHaveLength(7);
    expect(project.rows('EVERY.csv')).toHaveLength(COUNT);
    expect([...new Set(project.rows('EVERY.csv'))]).toEqual(project.rows('GROUPS.csv'));
    expect(project.rows('LAST.csv')).toEqual(project.rows('GROUPS.csv'));
  });

  test('frames and distances may be longer than a task, and a float that has left a frame leaves no trace', async () => {
    const compute = {
      N: 'row_number()',
      BACK: 'lag(ID, 700)',
      ON: 'lead(ID, 900, -1)',
      TOTAL: { expr: 'sum(ID)', frame: 600 },
      LOW: { expr: 'min(ID)', frame: 1100 },
      SAME: { expr: 'sum(F) = F', frame: 1 },
    };
    const project = new Project(input());
    const IT = { type: 'window', from: 'IN', order: ['ID'], compute };
    await project.run(
      {
        IN,
        IT,
        KEPT: { type: 'copy', from: 'IT', select: Object.keys(compute) },
        OUT: write('KEPT', 'out.csv', { nulls: '' }),
      },
      options,
    );
    const sumBelow = (end) => (end > 0 ? (end * (end - 1)) / 2 : 0);
    expect(project.lines('out.csv')).toEqual(
      range(COUNT, (id) =>
        [
          id + 1,
          id < 700 ? '' : id - 700,
          id + 900 < COUNT ? id + 900 : -1,
          sumBelow(id + 1) - sumBelow(id - 599),
          Math.max(0, id - 1099),
          1,
        ].join(),
      ),
    );
  });

  test("random windows give DuckDB's rows", async () => {
    const project = new Project();
    await fc.assert(
      fc.asyncProperty(tables, windowStep, async (table, step) => {
        const [stages, sql] = step('IT', 'A', 'FROM a');
        const A = await loadTable(project, 'a', table);
        const splitBytes = Math.max(settings.tuning?.splitBytes ?? 1e6, 8 * table.rows);
        await project.run(
          { A, ...stages, OUT: write('IT', 'out.csv', { nulls: '\\N' }) },
          { ...settings, tuning: { ...settings.tuning, splitBytes } },
        );
        expect(parseRows(project.read('out.csv'))).toEqual(
          await answer(`SELECT ${NAMES} FROM (${sql}) ORDER BY pos`),
        );
      }),
      runs(settings.spark || settings.tuning?.executor ? 8 : 60),
    );
  });
});

test('a group that outgrows memory waits for its total on the scratch disk', async () => {
  const content = text(['K,D,V', ...range(20_000, (id) => `k${id % 4},${id},1.00`)]);
  const compute = { N: 'count()', NEXT: 'lead(D, 3000)' };
  const lines = await windowed({ by: ['K'], frame: 'whole', compute }, { memory: '64K' }, content);
  const ids = range(20_000, (at) => 4 * (at % 5000) + Math.floor(at / 5000));
  expect(lines).toEqual(ids.map((id) => `k${id % 4},${id},1.00,5000,${id < 8000 ? id + 12_000 : ''}`));
});

describe('bad values', () => {
  const files = { 'in.csv': text(['ID,V', '3,0', '1,4', '2,many', '4,2']) };
  const stages = (compute) => ({
    IN: read('in.csv', { header: true }),
    IT: { type: 'window', from: 'IN', order: ['ID'], compute },
    OUT: write('IT', 'out.csv'),
  });

  test.each([
    [{ T: 'sum(V)' }, /in\.csv:4: T: "many" is not/],
    [{ Q: '1 / (row_number() - 3)' }, /in\.csv:2: Q: division by zero/],
  ])('%j names the line', async (compute, message) => {
    expect((await new Project(files).failure(stages(compute))).message).toMatch(message);
  });

  test('a row with a bad argument is in no frame, and one with a bad result is', async () => {
    const project = new Project(files);
    const compute = { N: 'row_number()', Q: { expr: 'sum(V) / V', type: 'int32' } };
    await project.run({ ...stages(compute), BAD: write('IT.reject', 'bad.csv') });
    expect(project.lines('out.csv')).toEqual(['1,4,1,1', '4,2,3,3']);
    expect(project.rows('bad.csv')).toEqual([
      expect.stringMatching(/^2,many,Q,.*many/),
      '3,0,Q,division by zero',
    ]);
    const limited = { ...stages(compute), BAD: write('IT.reject', 'bad.csv') };
    limited.IT.maxRejects = 1;
    expect((await project.failure(limited)).message).toContain('more than 1 rejected row');
  });

  test.each([
    ['sum(F)', '1e308', ['1,1e+308', '3,1e+308', '4,3', '5,6']],
    ['variance(F)', '1e154', ['1,', '4,0.5', '5,2']],
  ])('%s is right again once an overflow has left the frame', async (X, huge, expected) => {
    const project = new Project({ 'in.csv': text([`1,${huge}`, `2,${huge}`, '3,1', '4,2', '5,4']) });
    await project.run({
      IN: read('in.csv', { header: false, schema: { ID: 'int32', F: 'dfloat' } }),
      IT: { type: 'window', from: 'IN', frame: 2, compute: { X } },
      KEPT: { type: 'copy', from: 'IT', select: ['ID', 'X'] },
      OUT: write('KEPT', 'out.csv', { nulls: '' }),
      BAD: write('IT.reject', 'bad.csv'),
    });
    expect(project.lines('out.csv')).toEqual(expected);
  });

  test('a sum that fits no decimal names its line, but only if it is a result', async () => {
    const most = '9'.repeat(38);
    const project = new Project({ 'in.csv': text([most, most, most, `-${most}`, `-${most}`]) });
    const job = (frame) => ({
      IN: read('in.csv', { header: false, schema: { V: 'decimal[38,0]' } }),
      IT: { type: 'window', from: 'IN', frame, compute: { T: 'sum(V)' } },
      OUT: write('IT', 'out.csv'),
    });
    expect((await project.failure(job('running'))).message).toMatch(/in\.csv:2: T: the sum does not fit/);
    await project.run(job('whole'));
    expect(project.lines('out.csv').map((line) => line.split(',')[1])).toEqual(range(5, () => most));
  });
});

describe('after a compare', () => {
  const files = {
    'old.csv': text(['ID,A,B', '1,5,x', '2,7,y']),
    'new.csv': text(['ID,A,B', '1,5,p', '2,7,q']),
  };
  const CHANGES = {
    OLD: read('old.csv', { header: true }),
    NEW: read('new.csv', { header: true }),
    CHANGES: { type: 'compare', before: 'OLD', after: 'NEW', key: ['ID'] },
  };
  const IT = {
    type: 'window',
    from: 'CHANGES',
    order: ['ID'],
    compute: { BEFORE: "lag(A, 1, '-')", TOP: 'max(A)', OWN: 'last(A)', ROW: "A : '!'" },
  };
  const marked = { header: true, unchanged: 'SAME' };

  test('what is made of other rows is never unchanged, and the rest keeps its marks', async () => {
    const project = new Project(files);
    await project.run({ ...CHANGES, IT, OUT: write('IT', 'out.csv', marked) });
    expect(project.lines('out.csv').slice(1)).toEqual(['1,SAME,p,U,-,5,5,SAME', '2,SAME,q,U,5,7,7,SAME']);
  });

  test('a cell that has only its mark stops the run', async () => {
    const project = new Project(files);
    await project.run({ ...CHANGES, OUT: write('CHANGES', 'changes.csv', marked) });
    const { message } = await project.failure({
      CHANGES: read('changes.csv', marked),
      IT,
      OUT: write('IT', 'out.csv'),
    });
    expect(message).toMatch(/changes\.csv:\d: A: its value is needed here/);
  });
});

test.each([
  [{ compute: {} }, 'compute needs at least one column'],
  [{ compute: { V: 'sum(V)' } }, 'two columns named V'],
  [{ compute: { X: 'sum(lag(V))' } }, 'a window function cannot be inside another'],
  [{ compute: { X: 'count(rank())' } }, 'a window function cannot be inside another'],
  [{ compute: { N: 'rank()', X: 'N + 1' } }, 'N is computed by this stage'],
  [
    { compute: { X: 'lag(V, 1, CurrentDate())' } },
    'the default of lag is date, but its value is decimal[8,2]',
  ],
  [{ compute: { X: 'rank(V)' } }, 'rank takes no arguments'],
  [{ compute: { X: 'sum()' } }, 'sum needs an argument'],
  [{ compute: { X: 'lag()' } }, 'lag takes a value'],
  [{ compute: { X: 'lag(V, D)' } }, 'must be a constant whole number'],
  [{ compute: { X: 'lead(V, -1)' } }, 'must be a constant whole number'],
  [{ compute: { X: 'count(distinct V)' } }, 'cannot count distinct values'],
  [{ compute: { X: 'max(V)' }, frame: 1_000_001 }, 'at most 1000000 rows'],
  [{ compute: { X: 'sum(V)' }, frame: 0 }, '1 or more'],
  [{ compute: { X: { expr: 'sum(V)', frame: 'all' } } }, 'expected running, whole, or a number of rows'],
  [{ compute: { X: 'rank()' }, order: ['DAY'] }, 'DAY'],
])('%j is refused', async (settings, message) => {
  const stages = {
    IN: read('in.csv', reading),
    IT: { type: 'window', from: 'IN', ...settings },
    OUT: write('IT', 'out.csv'),
  };
  expect((await new Project({ 'in.csv': ROWS }).failure(stages)).message).toContain(message);
});

test.each(['window', 'aggregate'])("the errors of %s name the user's function and column", async (type) => {
  const BIG = '9'.repeat(38);
  const project = new Project({ 'in.csv': text(['D,F,B', ...range(2, () => `2026-03-01,1e308,${BIG}`)]) });
  const IN = read('in.csv', { header: true, schema: { D: 'date', F: 'dfloat', B: 'decimal[38,0]' } });
  for (const [X, reason] of [
    ...['sum', 'avg', 'variance', 'stddev'].map((name) => [
      `${name}(D)`,
      `${name} takes a number, but this is a date`,
    ]),
    ['sum(F)', ' X: the result of sum is not'],
    ['sum(B)', ' X: the sum does not fit'],
  ]) {
    const compute = { X, ...(type === 'aggregate' && { N: 'count(distinct D)' }) };
    const stages = { IN, IT: { type, from: 'IN', compute }, OUT: write('IT', 'out.csv') };
    expect((await project.failure(stages)).message).toContain(reason);
  }
});
