// What the random jobs do not reach: options, messages and edges of the library's stages.
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { answer } from '../../support/oracle.js';
import { Project, range, read, SETTINGS, text, through, write } from '../../support/project.js';
import { runs } from '../../support/setup.js';

const numbers = (count) => text(['n', ...range(count, (index) => index + 1)]);
const typed = (schema) => ({ reading: { header: true, schema } });

async function mistakeIn(stage, content = 'a,b\n1,2\n') {
  const project = new Project({ 'in.csv': content });
  return project.failure({ IN: read('in.csv'), IT: { from: 'IN', ...stage }, OUT: write('IT', 'out.csv') });
}

describe('aggregate', () => {
  const total = (compute, by) => ({ type: 'aggregate', by, compute });

  test.each(Object.entries(SETTINGS))('sums floats exactly, in any order: %s', async (_, settings) => {
    const values = range(900, (index) => [1e100, 0.1, -1e100][index % 3]);
    const options = { ...typed({ x: 'dfloat' }), ...settings };
    expect(await through(text(['x', ...values]), total({ S: 'sum(x)' }), options)).toEqual(['30']);
  });

  test('sums and finds the extremes of exact numbers of any size, as totals widen and narrow', async () => {
    const sizes = [0n, 1n, 2n ** 52n, 2n ** 53n - 1n, 2n ** 53n, 2n ** 63n, 2n ** 64n, 10n ** 35n];
    const values = fc
      .tuple(fc.constantFrom(...sizes), fc.constantFrom(1n, -1n))
      .map(([size, sign]) => size * sign);
    const rows = fc.array(fc.tuple(fc.nat(2), fc.option(values)), { maxLength: 40, size: 'max' });
    await fc.assert(
      fc.asyncProperty(
        rows,
        fc.constantFrom(SETTINGS.plain, SETTINGS['three nodes and tiny batches']),
        async (all, settings) => {
          const stage = total({ S: 'sum(x)', LOW: 'min(x)', HIGH: 'max(x)' }, ['k']);
          const options = { ...typed({ k: 'int8', x: 'nullable decimal[38,0]' }), ...settings };
          const expected = [...new Set(all.map(([key]) => key))].map((key) => {
            const own = all
              .flatMap(([k, x]) => (k === key && x !== null ? [x] : []))
              .sort((a, b) => Number(a - b));
            return [key, own.length > 0 ? own.reduce((a, b) => a + b) : '', own[0], own.at(-1)].join();
          });
          expect((await through(text(['k,x', ...all]), stage, options)).sort()).toEqual(expected.sort());
        },
      ),
      runs(100),
    );
  });

  test('a sum that does not fit names the row that takes it past its bounds', async () => {
    const rows = text(['k,x', 'a,1', 'b,2', `a,${'9'.repeat(37)}0`, 'a,5', 'a,7', 'b,3']);
    const options = typed({ k: 'string', x: 'decimal[38,0]' });
    await expect(through(rows, total({ S: 'sum(x)' }, ['k']), options)).rejects.toThrow(
      /in.csv:6.*the sum does not fit/,
    );
  });

  test("gives DuckDB's mean, variance and deviation", async () => {
    await fc.assert(
      fc.asyncProperty(
        fc.array(fc.integer({ min: -1e6, max: 1e6 }), { minLength: 2, maxLength: 40 }),
        async (values) => {
          const stage = total({ M: 'mean(x)', V: 'variance(x)', D: 'stddev(x)' });
          const [line] = await through(text(['x', ...values]), stage, typed({ x: 'int32' }));
          const [expected] = await answer(
            `SELECT avg(x), var_samp(x), stddev(x) FROM (SELECT unnest([${values}]) AS x)`,
          );
          line
            .split(',')
            .forEach((value, at) =>
              expect(Math.abs(value - expected[at])).toBeLessThanOrEqual(1e-9 * Math.abs(expected[at])),
            );
        },
      ),
      runs(30),
    );
  });

  test('a large mean does not swamp a small deviation, and one value has none', async () => {
    const rows = ['k,x', 'a,1000000000001', 'a,1000000000002', 'a,1000000000003', 'b,5'];
    expect(
      await through(text(rows), total({ D: 'deviation(x)' }, ['k']), typed({ k: 'string', x: 'int64' })),
    ).toEqual(['a,1', 'b,']);
  });

  test('computes with its results, and rounds where it is told to', async () => {
    const stage = total(
      {
        SHARE: { expr: "DecimalToDecimal(sum(x) / count(*), 'round_inf')", type: 'decimal[5,2]' },
        TAG: "k : '!'",
      },
      'k',
    );
    expect(
      await through('k,x\na,1.00\na,1.00\na,0.00\n', stage, typed({ k: 'string', x: 'decimal[5,2]' })),
    ).toEqual(['a,0.67,a!']);
  });

  test('gives one row for no rows, unless it has groups', async () => {
    expect(await through('k\n', total({ N: 'count()', TOP: 'max(k)' }))).toEqual(['0,']);
    expect(await through('k\n', total({ N: 'count()' }, ['k']))).toEqual([]);
  });

  test('rejects the rows that it cannot read, and refuses a sum that does not fit', async () => {
    const project = new Project({ 'in.csv': 'x\n1\nn/a\n2\n', 'wide.csv': text(['x', '9'.repeat(38), 1]) });
    const stages = {
      IN: read('in.csv'),
      IT: { from: 'IN', ...total({ S: 'sum(AsInteger(x))' }) },
      OUT: write('IT', 'out.csv'),
    };
    expect((await project.failure(stages)).message).toMatch(/^in.csv:3: S: "n\/a"/);
    await project.run({ ...stages, BAD: write('IT.reject', 'bad.csv') });
    expect([project.lines('out.csv'), project.lines('bad.csv').length]).toEqual([['3'], 1]);
    const wide = {
      ...stages,
      IN: read('wide.csv', typed({ x: 'decimal[38,0]' }).reading),
      IT: { from: 'IN', ...total({ S: 'sum(x)' }) },
    };
    expect((await project.failure(wide)).message).toContain('S: the sum does not fit decimal[38,0]');
  });
});

describe('sample', () => {
  test('takes its share, the same under all settings, and another with another seed', async () => {
    const project = new Project({ 'in.csv': numbers(4000) });
    const draw = async (from, seed, settings) => {
      const stages = { IN: read('in.csv'), SORTED: { type: 'sort', from: 'IN', by: ['n'] } };
      await project.run(
        { ...stages, IT: { type: 'sample', from, percent: '25%', seed }, OUT: write('IT', 'out.csv') },
        settings,
      );
      return project.lines('out.csv');
    };
    for (const from of ['IN', 'SORTED']) {
      const usual = await draw(from, 0);
      expect(Math.abs(usual.length - 1000)).toBeLessThan(100);
      for (const settings of Object.values(SETTINGS)) expect(await draw(from, 0, settings)).toEqual(usual);
      expect(await draw(from, 1)).not.toEqual(usual);
    }
  });

  test('shares rows among outputs', async () => {
    const project = new Project({ 'in.csv': numbers(1000) });
    const IT = { type: 'sample', from: 'IN', percent: { A: 80, B: 20 } };
    await project.run({ IN: read('in.csv'), IT, A: write('IT.A', 'a.csv'), B: write('IT.B', 'b.csv') });
    expect([...project.lines('a.csv'), ...project.lines('b.csv')].sort((a, b) => a - b)).toEqual(
      range(1000, (index) => String(index + 1)),
    );
    expect(Math.abs(project.lines('b.csv').length - 200)).toBeLessThan(50);
  });

  test.each(['in.csv', 'in.ds'])('reads only the blocks that it draws of %s', async (path) => {
    const project = new Project({
      'in.csv': text(['n,note', ...range(200_000, (index) => `${index},"a line\nand ${index}"`)]),
    });
    await project.run({ IN: read('in.csv'), OUT: write('IN', 'in.ds') }, { memory: '256K' });
    const { links } = await project.run({
      IN: read(path),
      IT: { type: 'sample', from: 'IN', percent: 20, blocks: true },
      ODD: { type: 'filter', from: 'IT', where: "note <> 'a line' : Char(10) : 'and ' : n" },
      OUT: write('ODD', 'out.csv'),
    });
    expect(links.IN).toBeGreaterThan(20_000);
    expect(links.IN).toBeLessThan(60_000);
    expect([links.IT, links.OUT]).toEqual([links.IN, 0]);
  });
});

test('head reads no further than it must, and leaves other readers all the rows', async () => {
  const project = new Project({ 'in.csv': numbers(50_000) });
  const stages = {
    IN: read('in.csv'),
    IT: { type: 'head', from: 'IN', rows: 2 },
    OUT: write('IT', 'out.csv'),
  };
  expect((await project.run(stages)).links.IN).toBeLessThan(5000);
  expect((await project.run({ ...stages, ALL: write('IN', 'all.csv') })).links).toMatchObject({
    IN: 50_000,
    ALL: 50_000,
    OUT: 2,
  });
  expect(project.lines('out.csv')).toEqual(['1', '2']);
});

test('peek shows rows as text on stderr, with nothing reading it', () => {
  const stages = { IN: read('in.csv'), LOOK: { type: 'peek', from: 'IN', rows: 2, columns: ['b'] } };
  const { status, stderr } = new Project({
    'in.csv': 'a,b\n1,\x1b[2J\n2,y\n3,z\n',
    'job.yaml': { stages },
  }).restage('run', 'job.yaml');
  expect([status, ...stderr.split('\n').slice(0, 2)]).toEqual([0, 'LOOK: b = "\\u001b[2J"', 'LOOK: b = "y"']);
  expect(stderr).not.toMatch(/warning|"z"/);
});

test.each(Object.entries(SETTINGS))('generate numbers its rows in order: %s', async (_, settings) => {
  const project = new Project();
  const columns = { N: '@INROWNUM', DAY: "DateOffsetByDays('2026-01-31', Mod(@INROWNUM, 2))" };
  await project.run({ IT: { type: 'generate', rows: 1200, columns }, OUT: write('IT', 'out.csv') }, settings);
  expect(project.lines('out.csv')).toEqual(
    range(1200, (index) => `${index + 1},2026-${index % 2 ? '01-31' : '02-01'}`),
  );
});

test('filter sends a row to each output that takes it, or only to the first', async () => {
  const project = new Project({ 'in.csv': numbers(4) });
  const rowsWith = async (once) => {
    const IT = { type: 'filter', from: 'IN', where: { LOW: 'n <= 2', EVEN: 'Mod(n, 2) = 0' }, once };
    await project.run({
      IN: read('in.csv'),
      IT,
      ...Object.fromEntries(['LOW', 'EVEN', 'rest'].map((name) => [name, write(`IT.${name}`, name)])),
    });
    return ['LOW', 'EVEN', 'rest'].map((name) => project.lines(name).join());
  };
  expect([await rowsWith(false), await rowsWith(true)]).toEqual([
    ['1,2', '2,4', '3'],
    ['1,2', '4', '3'],
  ]);
});

test('funnel matches columns by name, widens their types, and can sort', async () => {
  const project = new Project({ 'a.csv': 'k,x\nb,2\n', 'b.csv': 'X,K\n1.5,c\n0.5,a\n' });
  await project.run({
    A: read('a.csv', typed({ k: 'string', x: 'int32' }).reading),
    B: read('b.csv', typed({ X: 'decimal[3,1]', K: 'string' }).reading),
    IT: { type: 'funnel', from: ['A', 'B'], by: ['k'] },
    OUT: write('IT', 'out.csv', { header: true }),
  });
  expect(project.lines('out.csv')).toEqual(['k,x', 'a,0.5', 'b,2.0', 'c,1.5']);
});

test('twenty splits and funnels in a row do not make a million passes', async () => {
  const stages = { F0: read('in.csv'), OUT: write('F20', 'out.csv') };
  for (const step of range(20)) {
    stages[`S${step}`] = { type: 'filter', from: `F${step}`, where: `Mod(n, ${step + 2}) = 0` };
    stages[`F${step + 1}`] = { type: 'funnel', from: [`S${step}`, `S${step}.rest`] };
  }
  const project = new Project({ 'in.csv': numbers(50) });
  await project.run(stages);
  expect(project.rows('out.csv')).toEqual(range(50, (index) => String(index + 1)).sort());
});

describe('merge', () => {
  const files = {
    'm.csv': 'k,name\n1,a\n2,b\n3,c\n',
    'u.csv': 'k,name,x\n1,no,10\n4,no,40\n',
    'v.csv': 'k,y\n2,20\n',
  };
  const stages = {
    M: read('m.csv'),
    U: read('u.csv'),
    V: read('v.csv'),
    IT: { type: 'merge', master: 'M', updates: ['U', 'V'], key: ['k'], unmatched: 'drop' },
    OUT: write('IT', 'out.csv'),
    UNUSED: write('IT.unused.U', 'unused.csv'),
  };

  test("takes several links, keeps the master's columns, and sets aside updates with no master", async () => {
    const project = new Project(files);
    await project.run(stages);
    expect([project.lines('out.csv'), project.lines('unused.csv')]).toEqual([
      ['1,a,10,', '2,b,,20'],
      ['4,no,40'],
    ]);
  });

  test.each([
    ['m.csv', '1,again', 'm.csv:5: M has the key k = "1" twice: here, and at m.csv:2'],
    ['v.csv', '2,21', 'v.csv:3: V has the key'],
  ])('refuses a key that is twice in %s', async (file, line, message) => {
    const project = new Project({ ...files, [file]: `${files[file]}${line}\n` });
    expect((await project.failure(stages)).message).toContain(message);
    expect(project.has('out.csv')).toBe(false);
  });
});

test.each(Object.entries(SETTINGS))(
  'a lookup takes several references, and rejects rows as they came: %s',
  async (_, settings) => {
    const project = new Project({
      'in.csv': 'id,city\n1,HZ\n2,??\n3,BJ\n',
      'cities.csv': 'code,name\nHZ,Hangzhou\nBJ,Beijing\n',
      'zones.csv': 'name,zone\nHangzhou,East\n',
    });
    const references = [
      { in: 'CITIES', on: { city: 'code' }, add: { city: 'name' }, missing: 'reject' },
      { in: 'ZONES', on: { city: 'name' }, missing: 'reject' },
    ];
    await project.run(
      {
        ...{ IN: read('in.csv'), CITIES: read('cities.csv'), ZONES: read('zones.csv') },
        IT: { type: 'lookup', from: 'IN', references },
        OUT: write('IT', 'out.csv'),
        BAD: write('IT.reject', 'bad.csv'),
      },
      settings,
    );
    expect(project.lines('out.csv')).toEqual(['1,Hangzhou,East']);
    expect(project.rows('bad.csv').map((line) => line.split(' has')[0])).toEqual([
      '2,??,city,"CITIES',
      '3,BJ,city,"ZONES',
    ]);
  },
);

test('pivot names the column that each row came from', async () => {
  const stage = { type: 'pivot', toRows: { TEL: ['home', 'work'] }, index: 'N', label: 'KIND' };
  expect(await through('id,home,work\n7,1,2\n', stage, { writing: { header: true } })).toEqual([
    'id,TEL,N,KIND',
    '7,1,1,home',
    '7,2,2,work',
  ]);
});

test.each([
  [{ type: 'aggregate', by: ['a'], compute: { X: 'b' } }, 'b has many values in a group'],
  [{ type: 'aggregate', compute: { X: 'sum(max(a))' } }, 'cannot be inside another'],
  [{ type: 'aggregate', compute: { X: 'sum()' } }, 'sum needs an argument'],
  [{ type: 'aggregate', by: ['a'], compute: { A: 'count()' } }, 'two columns named A'],
  [{ type: 'aggregate' }, 'give by, or compute'],
  [{ type: 'sample' }, 'either percent or every'],
  [{ type: 'sample', percent: { A: 60, B: 60 } }, 'the shares make 120%'],
  [{ type: 'sample', percent: 101 }, 'a number from 0 to 100'],
  [{ type: 'sample', every: 2, blocks: true }, 'blocks needs one percent'],
  [{ type: 'pivot', toRows: { X: ['a', 'b'], Y: ['a'] } }, 'equally long'],
  [{ type: 'pivot' }, 'either toRows or toColumns'],
  [{ type: 'copy', drop: ['a', 'b'] }, 'no column is left'],
  [{ type: 'dedupe', key: ['c'] }, 'there is no column c'],
  [{ type: 'lookup', in: 'IN' }, 'give on, or range'],
  [{ type: 'lookup', in: 'IN', range: { value: 'a', from: 'a' } }, 'either to or below'],
])('%j is a mistake in the job', async (stage, cause) => {
  expect(await mistakeIn(stage)).toEqual({ kind: 'job', message: expect.stringContaining(cause) });
});

describe.each(Object.entries(SETTINGS))('keys with words after them: %s', (_, settings) => {
  const WORDS = text(['k,n', 'b,1', 'É,2', ',3', 'A,4', 'B,5', 'é,6', 'a,7', 'b,8']);
  const reading = { header: true, nulls: '', schema: { k: 'nullable string', n: 'int32' } };
  const given = (stage, content = WORDS) => through(content, stage, { reading, ...settings });

  test.each([
    ['k ci', '34715826'],
    ['k nulls last', '45718263'],
    ['k desc', '62187543'],
    ['k NULLS FIRST ci desc', '32615847'],
    ['k asc nulls  last ci', '47158263'],
    ['n ci desc', '87654321'],
  ])('sort by %s', async (by, order) => {
    expect((await given({ type: 'sort', by })).map((line) => line.at(-1)).join('')).toBe(order);
  });

  test('dedupe and aggregate keep the first spelling', async () => {
    expect(await given({ type: 'dedupe', key: 'k ci' })).toEqual(['b,1', 'É,2', ',3', 'A,4']);
    expect(await given({ type: 'dedupe', key: 'k ci', by: 'k ci nulls last, n desc' })).toEqual([
      ',3',
      'é,6',
      'a,7',
      'b,8',
    ]);
    const compute = { S: 'sum(n)', D: 'count_distinct(k)', T: "If IsNull(k) Then '-' Else k" };
    expect((await given({ type: 'aggregate', by: 'k ci', compute })).sort()).toEqual([
      ',3,0,-',
      'A,11,2,A',
      'b,14,2,b',
      'É,8,2,É',
    ]);
  });

  test("a join keeps left's spelling and columns, though its input is partitioned by the exact key", async () => {
    const project = new Project({ 'a.csv': WORDS, 'b.csv': 'k,N,w\nB,0,x\né,0,y\nz,0,z\n' });
    await project.run(
      { IN: read('a.csv', reading), OUT: write('IN', 'a.ds', { partitioning: { hash: ['k'] } }) },
      settings,
    );
    await project.run(
      {
        A: read('a.ds'),
        B: read('b.csv'),
        IT: { type: 'join', left: 'A', right: 'B', key: 'k ci', kind: 'right', clash: 'left' },
        OUT: write('IT', 'out.csv'),
      },
      settings,
    );
    expect(project.rows('out.csv')).toEqual(['B,5,x', 'b,1,x', 'b,8,x', 'z,,z', 'É,2,y', 'é,6,y']);
  });

  const MANY = text(['k,n', ...range(600, (index) => `${'aBcAbC'[index % 6]},${index % 2}`)]);
  const marked = (lines) => lines.flatMap((line, index) => (line.endsWith(',1') ? [index] : []));

  test('keyChange marks the first row of each run', async () => {
    const stage = { type: 'sort', by: 'k ci, n', keyChange: 'FIRST' };
    expect(marked(await given(stage, MANY))).toEqual([0, 100, 200, 300, 400, 500]);
    expect(marked(await given({ ...stage, keyChangeBy: 1 }, MANY))).toEqual([0, 200, 400]);
  });

  test('a transform after a sort sees one ordered stream', async () => {
    const project = new Project({ 'in.csv': MANY });
    await project.run(
      {
        IN: read('in.csv', reading),
        SORTED: { type: 'sort', from: 'IN', by: 'k ci' },
        IT: {
          type: 'transform',
          from: 'SORTED',
          vars: { total: { expr: 'total + n', type: 'int32', initial: '0' } },
          where: 'LastRowInGroup(k)',
          select: { ROW: '@INROWNUM', TOTAL: 'total' },
        },
        OUT: write('IT', 'out.csv'),
      },
      settings,
    );
    expect(project.lines('out.csv')).toEqual(['200,100', '400,200', '600,300']);
  });
});

test("a column's own name wins over the words that may follow one", async () => {
  const content = 'x,x ci\n1,a\n1,B\n';
  expect(await through(content, { type: 'sort', by: ['x ci'] })).toEqual(['1,B', '1,a']);
  expect(await through(content, { type: 'sort', by: ['x ci ci desc'] })).toEqual(['1,B', '1,a']);
  expect(await through(content, { type: 'dedupe', key: ['x ci'] })).toEqual(['1,a', '1,B']);
});

test.each([
  [{ by: 'a asc desc' }, 'a cannot be both asc and desc'],
  [{ by: 'a', keyChange: 'B' }, 'two columns named B'],
  [{ by: 'a', keyChange: 'c', keyChangeBy: 2 }, 'but by has 1 key'],
  [{ by: 'a', keyChangeBy: 1 }, 'only with keyChange'],
])('a sort refuses %j', async (options, message) => {
  expect((await mistakeIn({ type: 'sort', ...options })).message).toContain(message);
});
