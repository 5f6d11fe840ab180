// The rules of parallel stages for nulls, order, and unusual names and values.
import { describe, expect, test } from 'vitest';
import { fileIn, fileOut, imported, job, section, tree } from '../../support/dsx.js';
import { between, of, results } from '../../support/dsx-stage.js';
import { SETTINGS } from '../../support/project.js';

const FILE = { type: 'PxSequentialFile' };
const TRANSFORMER = of('CTransformerStage', {});
const ID = ['ID int = in.ID'];
const IN = {
  in: {
    columns: ['ID int', 'A int?', 'B int?', 'S varchar?'],
    rows: ['1,1,2,x', '2,9,~,y', '3,~,2,~', '4,~,~,x'],
  },
};

const from = (name, to, columns, end) => ({ name, from: name, to, columns, start: fileIn(name), end });
const into = (name, source, columns, end) => ({
  name,
  from: source,
  to: name,
  columns,
  end: { ...fileOut(name), ...end },
});

/** Runs a job, in which any stage that `stages` lacks is a file. */
async function ran(stages, links, files) {
  const all = Object.fromEntries(links.flatMap((link) => [link.from, link.to]).map((name) => [name, FILE]));
  const project = await imported([job('J', { stages: { ...all, ...stages }, links })], files);
  expect(project.gaps).toEqual([]);
  await project.run('J.yaml', SETTINGS['three nodes and tiny batches']);
  return project;
}

describe('Filter', () => {
  const filter = (where, more) => of('PxFilter', { where: tree('where', [where, { target: 0 }]), ...more });

  test.each([
    ['A < 5', 'first', '134'],
    ['A < 5', 'last', '1'],
    ['A >= 5', undefined, '2'],
    ['5 <= A', 'last', '234'],
    ["S <> 'x'", undefined, '23'],
    ["not S = 'x'", undefined, '23'],
    ["not (S like 'x%' or A > 5)", undefined, '3'],
    ['not A between 0 and 5', undefined, '234'],
    ['A < B', undefined, '13'],
    ['A >= B', 'last', '34'],
    ['A = B', undefined, '4'],
    ['A <> B', undefined, '123'],
    ['ID = 1 or ID = 2 and A = 9', undefined, '2'],
    ['ID = 2 and A = 9 or ID = 1', undefined, '12'],
  ])('%s, with nulls %s, takes the rows %s', async (where, nulls, expected) => {
    expect((await results(filter(where, { nulls }), IN, { out: ID })).join('')).toBe(expected);
  });

  test('a row goes to the link of its first condition, where a link has several', async () => {
    const where = tree(
      'where',
      ['ID = 1', { target: 0 }],
      ['A > 5', { target: 1 }],
      ['ID > 0', { target: 0 }],
    );
    expect(await results(of('PxFilter', { where, first: 'first' }), IN, { a: ID, b: ID })).toEqual([
      ['1', '3', '4'],
      ['2'],
    ]);
  });

  test.each([
    ['#P#', 'ID = 1', 1],
    ['S = #P#', "'x'", 1],
    ["S = '#P#'", 'x', 0],
    ['ID = #P#', '1', 0],
    ["S like '^x'", '', 1],
  ])('%s with %s has %i gaps', async (where, Default, count) => {
    const { gaps } = await between(filter(where), IN, { out: ID }, { Parameters: [{ Name: 'P', Default }] });
    expect(gaps).toHaveLength(count);
  });
});

test.each([
  [{}, '3421'],
  [{ nulls: 'first' }, '3421'],
  [{ nulls: 'last' }, '2134'],
])('a descending Sort with %o gives %s', async (more, expected) => {
  const stage = of('PxSort', { key: tree('key', ['A', { 'asc\\desc': 'desc', ...more }]) });
  expect((await results(stage, IN, { out: ID })).join('')).toBe(expected);
});

describe('the order of the rows into a Join outlasts it', () => {
  const key = tree('key', 'K');
  const [left, right] = [['K int'], ['K int', 'N int']];
  const files = { a: '1\n2\n', b: '1,1\n2,8\n1,3\n2,9\n1,2\n2,7\n' };
  const stages = { JOIN: of('PxJoin', { operator: 'innerjoin', key }), NEXT: of('PxRemDup', { key }) };
  const rest = [{ from: 'JOIN', to: 'NEXT', columns: right }, into('out', 'NEXT', right)];
  const sorted = (Sort) => ({ meta: { Sort: `tsort ${Sort}` } });

  test('from a sort on its link', async () => {
    const links = [from('a', 'JOIN', left), from('b', 'JOIN', right, sorted('-key K -asc -key N -desc'))];
    expect((await ran(stages, [...links, ...rest], files)).rows('out')).toEqual(['1,3', '2,9']);
  });

  test('from a Sort stage', async () => {
    const SORT = of('PxSort', { key: tree('key', 'K', ['N', { 'asc\\desc': 'desc' }]) });
    const links = [
      from('a', 'JOIN', left),
      from('b', 'SORT', right),
      { from: 'SORT', to: 'JOIN', columns: right },
    ];
    expect((await ran({ ...stages, SORT }, [...links, ...rest], files)).rows('out')).toEqual(['1,3', '2,9']);
  });
});

test("a Merge gives its rows in its key's own order", async () => {
  const columns = ['K int'];
  const stages = {
    M: of('PxMerge', { key: tree('key', ['K', { 'asc\\desc': 'desc' }]) }),
    H: of('PxHead', { nrecs: 1 }),
  };
  const links = [
    from('a', 'M', columns),
    from('b', 'M', columns),
    { from: 'M', to: 'H', columns },
    into('out', 'H', columns),
  ];
  expect((await ran(stages, links, { a: '1\n2\n', b: '1\n' })).lines('out')).toEqual(['2']);
});

test('a null from any link into a Funnel counts in a Filter', async () => {
  const stages = { F: of('PxFunnel', {}), W: of('PxFilter', { where: tree('where', 'K < 0') }) };
  const links = [
    from('a', 'F', ['K int']),
    from('b', 'F', ['K int?']),
    { from: 'F', to: 'W', columns: ['K int?'] },
    into('out', 'W', ['K int?']),
  ];
  expect((await ran(stages, links, { a: '1\n', b: '~\n' })).lines('out')).toEqual(['~']);
});

test("a first line that has the columns' names is a row, unless the stage says otherwise", async () => {
  const columns = ['A varchar', 'B varchar'];
  const links = [
    from('in', 'T', columns),
    { ...into('out', 'T', columns), start: { Constraint: '@INROWNUM > 1' } },
  ];
  expect((await ran({ T: TRANSFORMER }, links, { in: 'A,B\nx,y\n' })).lines('out')).toEqual(['x,y']);
});

test("columns propagate into a file's schema file", async () => {
  const end = { ...fileOut('out', '', { schemafile: 'out.schema' }), meta: { RTColumnProp: 1 } };
  const links = [from('in', 'C', ['A int', 'B int']), into('out', 'C', ['A int'], end)];
  const files = { in: '1,2\n', 'out.schema': "record {delim='|'} (A: int32; B: int32)" };
  expect((await ran({ C: of('PxCopy', {}) }, links, files)).lines('out')).toEqual(['1|2']);
});

test("a Transformer's reject link has only the columns of its input link", async () => {
  const links = [
    from('in', 'H', ['A int', 'B int', 'C int']),
    { name: 'l', from: 'H', to: 'T', columns: ['C int', 'A int'] },
    into('out', 'T', ['X int = 1 / l.A']),
    into('bad', 'T', ['C int', 'A int'], { LinkType: 3 }),
  ];
  const project = await ran({ H: of('PxHead', {}), T: TRANSFORMER }, links, { in: '0,2,3\n' });
  expect(project.lines('bad')).toEqual(['3,0']);
});

test("a Transformer's text is never a parameter, and its Integer and Float parameters are numbers", async () => {
  const cases = [
    ['"#P#"', '#P#'],
    ['"#NULL#"[2, 4] : "${P}"', 'NULL${P}'],
    ['P < Q', '1'],
    ['"n" : P + 1', 'n10'],
    ['F < G', '1'],
  ];
  const Parameters = [
    { Name: 'P', Default: '9', ParamType: 2 },
    { Name: 'Q', Default: '10', ParamType: 2 },
    { Name: 'F', Default: '9.5', ParamType: 3 },
    { Name: 'G', Default: '10.1', ParamType: 3 },
  ];
  const out = cases.map(([derivation], index) => `C${index} varchar = ${derivation}`);
  out.push('D decimal(5,2) = 3 * G');
  const [line] = await results(TRANSFORMER, IN, { out }, { Parameters });
  expect(line.split(',')).toEqual([...cases.map(([, value]) => value), ' 030.30']);
});

test('a routine that has no source is a gap', async () => {
  const sections = [section('DSROUTINES', { Identifier: 'InC', Arguments: [{ Name: 'x' }] })];
  const { gaps } = await between(TRANSFORMER, IN, { out: ['X int = InC(in.ID)'] }, { sections });
  expect(gaps).toEqual([expect.stringContaining('InC')]);
});

describe('Lookup', () => {
  const reference = (pin) => ({
    columns: [['K int key', { KeyExpression: 'in.ID' }], 'V varchar'],
    rows: ['1,a', '2,b'],
    pin: { LinkType: 2, LookupFail: 'reject', ...pin },
  });

  test('a computed output is a gap', async () => {
    const { gaps } = await between(
      of('PxLookup'),
      { ...IN, ref: reference() },
      { out: ['V varchar = UpCase(ref.V)'] },
    );
    expect(gaps).toEqual([expect.stringContaining('UpCase(ref.V)')]);
  });

  test('a key that ignores case is a gap', async () => {
    const ref = reference({ meta: { LookupOptions: '-table\n-key K -ci' } });
    const { gaps } = await between(of('PxLookup'), { ...IN, ref }, { out: ID });
    expect(gaps).toEqual(['S: it ignores the case of a key of ref']);
  });
});

test('a generator counts as on one partition', async () => {
  const columns = [['A int', { APTFieldProp: 'cycle={init=5, incr=partcount, limit=6}' }]];
  const out = { columns, pin: { properties: { records: 3 } } };
  expect(await results(of('PxRowGenerator'), {}, { out })).toEqual(['5', '6', '5']);
});

test.each([
  ["X = string_trim[',', begin](S)", 'varchar', "a'", "a'"],
  ['X:int32 = handle_null(S, 0)', 'int', '2.50', '2', 'decimal(4,2)?'],
  ["X = string_trim[' ', BEGIN](S)", 'varchar', ' a ', 'a '],
  ['X:int32 = int32_from_decimal[round_inf](S)', 'int', '2.50', '3', 'decimal(4,2)'],
  ['X = handle_null(S, 0)', 'decimal(2,2)', '~', ' .00', 'decimal(2,2)?'],
  ['X:decimal[4,2] = S', 'int', '2.50', '2'],
  ['X = handle_null(S, 0)', 'int', '2.50', '2', 'decimal(4,2)?'],
])('Modify does %s for %s', async (statement, type, value, expected, own = 'varchar') => {
  const stage = of('PxModify', { modifyspec: tree('modifyspec', statement) });
  expect(
    await results(stage, { in: { columns: [`S ${own}`], rows: [value] } }, { out: [`X ${type}`] }),
  ).toEqual([expected]);
});

test('a timestamp loses its fraction in a column that has none', async () => {
  const inputs = { in: { columns: ['T timestamp(26,6)'], rows: ['2020-01-02 03:04:05.678901'] } };
  for (const stage of [of('PxCopy', {}), TRANSFORMER])
    expect(
      await results(stage, inputs, { out: ['T timestamp = in.T', ['U date = in.T', { SqlType: 10 }]] }),
    ).toEqual(['2020-01-02 03:04:05,03:04:05']);
});

test.each(['desc', 'null', 'expr', 'not', 'A$B'])('a column may be named %s', async (name) => {
  const inputs = { in: { columns: [`${name} int`, 'V int'], rows: ['2,1', '1,1'] } };
  const key = tree('key', name);
  const out = [`${name} bigint = in.${name}`];
  for (const stage of [
    of('PxSort', { key }),
    of('PxAggregator', { key, method: 'sort', selection: 'count', countField: tree('countField', 'N') }),
    TRANSFORMER,
    of('PxRemDup', { key }),
  ])
    expect((await results(stage, inputs, { out })).sort()).toEqual(['1', '2']);
});

test('Change Capture cannot take all columns for its key where it does not know them', async () => {
  const columns = ['K int'];
  const stages = {
    a: { type: 'PxDataSet' },
    b: FILE,
    C: of('PxChangeCapture', { selection: 'allkeys' }),
    out: FILE,
  };
  const links = [
    { from: 'a', to: 'C', start: { properties: { dataset: 'a.ds' } } },
    from('b', 'C', columns),
    into('out', 'C', columns),
  ];
  expect((await imported([job('J', { stages, links })])).gaps).toEqual([
    'C: its links must list all their columns',
  ]);
});

test('a decimal that an outer Join fills keeps its type', async () => {
  const inputs = { ...IN, b: { columns: ['ID int', 'D decimal(3,1)'], rows: ['1,2.5'] } };
  const stage = of('PxJoin', { operator: 'leftouterjoin', key: tree('key', 'ID') });
  const lines = await results(stage, inputs, { out: ['D decimal(3,1) = b.D', 'N int = b.D'] });
  expect(new Set(lines)).toEqual(new Set([' 02.5,2', ' 00.0,0']));
});

test.each([
  ['"n" : in.S + 1', 1],
  ['If in.ID > 1 Then in.S + 1 Else "none"', 1],
  ['"n" : DecimalToString(in.S + 1, "suppress_zero")', 0],
  ['"n" : AsInteger(in.S) + 1', 0],
  ['"n" : in.ID + 1', 0],
])('%s has %i gaps, as places that nobody asked for must not show', async (derivation, count) => {
  expect((await between(TRANSFORMER, IN, { out: [`X varchar? = ${derivation}`] })).gaps).toHaveLength(count);
});
