// Each stage of a parallel job, imported and run.
import { describe, expect, test } from 'vitest';
import { section, tree } from '../../support/dsx.js';
import { between, of, rejecting, results, variable } from '../../support/dsx-stage.js';

const PEOPLE = {
  columns: ['ID int', 'CITY varchar(9)', 'AMT decimal(6,2)?'],
  rows: ['1,Oslo,5.00', '2,Rome,12.50', '3,oslo,~', '4,Rome,1.25'],
};
const NAMES = {
  columns: ['ID int key', 'NAME varchar(9)', 'AGE int', 'NICK varchar(9)?'],
  rows: ['1,Li,30,L', '3,Wang,40,~', '9,Zed,50,Z'],
};

describe('Transformer', () => {
  const transformer = (more) => ({ type: 'CTransformerStage', ...more });

  test('has variables, constraints, an otherwise link and a reject link', async () => {
    const StageVars = [variable('ID', 4, 'ID + in.ID', '100'), variable('mark', 12, undefined, 'CITY')];
    const outputs = {
      big: {
        columns: ['N int = ID', 'T varchar = mark :\n in.CITY', 'X int = 8 / (in.ID - 4)'],
        pin: { Constraint: 'in.CITY = "Rome"\u00a0' },
      },
      other: { columns: ['ID int = in.ID'], pin: { Reject: 1 } },
      bad: rejecting(),
    };
    expect(
      await results(transformer({ StageVars }), { in: PEOPLE }, outputs, {
        Parameters: [{ Name: 'CITY', Default: '>' }],
      }),
    ).toEqual([['103,>Rome,-4'], ['1', '3'], ['4,Rome, 0001.25']]);
  });

  test('loops, and rounds into a decimal', async () => {
    const stage = transformer({
      LoopCondition: [{ Name: '$LoopCondition', Expression: '@ITERATION <= in.ID - 2' }],
      LoopVars: [variable('n', 4, '@ITERATION + 4')],
    });
    const out = ['A decimal(4,2) = in.ID / n', 'B decimal(3,1)? = in.AMT'];
    expect(await results(stage, { in: PEOPLE }, { out })).toEqual([
      ' 00.60,~',
      ' 00.80, 01.3',
      ' 00.67, 01.3',
    ]);
  });

  test('sets aside the rows that the old null handling drops', async () => {
    const project = await between(
      transformer({ meta: { OldNullHandling: 1 } }),
      { in: PEOPLE },
      { out: ['A varchar = "$" : in.AMT'] },
    );
    await project.run('J.yaml');
    expect(project.lines('out.txt')).toEqual(['$5.00', '$12.50', '$1.25']);
    expect(project.lines('rejects/J.S.csv')[1]).toMatch(/^3,oslo,,A,/);
  });

  test.each([
    ['N int = in.CITY', '1,98765432109,~', /98765432109.*int32/],
    ['T varchar(3) = in.CITY', '1,Oslo,~', /Oslo.*3/],
  ])('a value that DataStage would clamp or cut is a bad row: %s', async (derivation, row, message) => {
    const project = await between(
      transformer(),
      { in: { columns: ['ID int', 'CITY varchar', 'AMT int?'], rows: [row] } },
      { out: [derivation] },
    );
    expect((await project.failure('J.yaml')).message).toMatch(message);
  });

  test('calls routines and transforms from the export', async () => {
    const Arguments = [{ Name: 'Arg1' }];
    const sections = [
      section('DSROUTINES', {
        Identifier: 'Size',
        Arguments,
        Source: 'If Arg1 > 2 Then\n Ans = "big"\nEnd Else\n Ans = "small"\nEnd',
      }),
      section('DSTRANSFORMS', { Identifier: 'LOUD', Arguments, Definition: 'UpCase(Size(%Arg1%))' }),
    ];
    expect(
      await results(transformer(), { in: PEOPLE }, { out: ['A varchar = LOUD(in.ID)'] }, { sections }),
    ).toEqual(['SMALL', 'SMALL', 'BIG', 'BIG']);
  });
});

describe('stages with several inputs', () => {
  const key = tree('key', 'ID');

  test('an outer Join fills the columns that cannot be null', async () => {
    const out = ['ID int = a.ID', 'N varchar = b.NAME', 'AGE int = b.AGE', 'NICK varchar? = b.NICK'];
    const rows = await results(
      of('PxJoin', { operator: 'leftouterjoin', key }),
      { a: PEOPLE, b: NAMES },
      { out },
    );
    expect(rows.sort()).toEqual(['1,Li,30,L', '2,,0,~', '3,Wang,40,~', '4,,0,~']);
  });

  test("a full Join gives each side's key, and a Join of three takes the left value in a clash", async () => {
    const sides = ['L int = a.leftRec_ID', 'R int = b.rightRec_ID'];
    expect(
      (
        await results(
          of('PxJoin', { operator: 'fullouterjoin', key }),
          { a: PEOPLE, b: NAMES },
          { out: sides },
        )
      ).sort(),
    ).toEqual(['0,9', '1,1', '2,0', '3,3', '4,0']);
    const c = { columns: ['ID int', 'CITY varchar', 'Z int'], rows: ['3,Bern,7'] };
    const out = ['CITY varchar = a.CITY', 'NAME varchar = b.NAME', 'Z int = c.Z'];
    expect(
      await results(of('PxJoin', { operator: 'innerjoin', key }), { a: PEOPLE, b: NAMES, c }, { out }),
    ).toEqual(['oslo,Wang,7']);
  });

  const reference = (KeyExpression, pin) => ({
    ...NAMES,
    columns: [['ID int key', { KeyExpression }], ...NAMES.columns.slice(1)],
    pin: { LinkType: 2, ...pin },
  });

  test('a Lookup rejects, fills, and keeps columns of one name apart', async () => {
    const inputs = {
      ref: reference('in.ID', { LookupFail: 'reject' }),
      in: PEOPLE,
      next: reference('in.ID + 2', {
        LookupFail: 'continue',
        Condition: 'in.ID < 3',
        ConditionNotMet: 'continue',
      }),
    };
    const out = ['ID int = in.ID', 'A varchar = ref.NAME', 'B varchar = next.NAME', 'K int = next.ID'];
    expect(await results(of('PxLookup'), inputs, { missed: rejecting(), out })).toEqual([
      ['2,Rome, 0012.50', '4,Rome, 0001.25'],
      ['1,Li,Wang,3', '3,Wang,,0'],
    ]);
  });

  test('a Lookup may only filter', async () => {
    expect(
      await results(
        of('PxLookup'),
        {
          in: { ...PEOPLE, columns: ['ID int', 'NAME varchar', 'A double?'] },
          ref: reference('in.ID', { LookupFail: 'drop' }),
        },
        { out: ['NAME varchar = in.NAME'] },
      ),
    ).toEqual(['Oslo', 'oslo']);
  });

  test('a Merge has a reject link for its update', async () => {
    const stage = of('PxMerge', {
      key,
      'dropBadMasters\\keepBadMasters': 'dropBadMasters',
      'nowarnBadMasters\\warnBadMasters': 'warnBadMasters',
    });
    const [out, unused] = await results(
      stage,
      { a: PEOPLE, b: NAMES },
      { out: ['ID int = a.ID', 'NAME varchar = b.NAME'], unused: rejecting() },
    );
    expect([out.sort(), unused]).toEqual([['1,Li', '3,Wang'], ['9,Zed,50,Z']]);
  });

  test('a Funnel sorts', async () => {
    const stage = of('PxFunnel', {
      operator: 'sortfunnel',
      key: tree('key', ['ID', { 'asc\\desc': 'desc' }]),
    });
    expect(
      await results(stage, { a: PEOPLE, b: { ...PEOPLE, rows: ['3,Bern,~'] } }, { out: ['N bigint = ID'] }),
    ).toEqual(['4', '3', '3', '2', '1']);
  });

  const after = { ...PEOPLE, rows: ['1,Oslo,9.00', '2,Bern,12.50', '5,Riga,~'] };

  test('Change Capture compares the listed values, and drops the kinds that it is told to', async () => {
    const out = ['ID int = after.ID', 'CITY varchar = after.CITY', 'C tinyint = ChangeCode()'];
    const capture = async (more) =>
      (await results(of('PxChangeCapture', { key, ...more }), { before: PEOPLE, after }, { out })).sort();
    expect(await capture({ value: tree('value', 'CITY') })).toEqual([
      '2,Bern,3',
      '3,oslo,2',
      '4,Rome,2',
      '5,Riga,1',
    ]);
    expect(
      await capture({
        selection: 'allvalues',
        'keepInsert\\dropInsert': 'dropInsert',
        'keepDelete\\dropDelete': 'dropDelete',
        editCode: 7,
      }),
    ).toEqual(['1,Oslo,7', '2,Bern,7']);
  });

  test('Change Apply rebuilds the later rows', async () => {
    const changes = {
      columns: [...PEOPLE.columns, 'change_code tinyint'],
      rows: ['2,Bern,1.00,3', '3,oslo,~,2', '5,Riga,~,1'],
    };
    const rows = await results(
      of('PxChangeApply', { key, selection: 'allvalues' }),
      { before: PEOPLE, changes },
      { out: ['ID int', 'CITY varchar'] },
    );
    expect(rows.sort()).toEqual(['1,Oslo', '2,Bern', '4,Rome', '5,Riga']);
  });
});

describe('stages with one input', () => {
  const ID = ['ID int = in.ID'];
  const city = tree('key', ['CITY', { 'ci\\cs': 'ci', 'asc\\desc': 'asc', 'sorted\\clustered': ' ' }]);
  const reduce = tree('reduce', ['AMT', { sum: 'S', mean: 'M', count: 'C' }]);

  test.each([
    [
      'PxCopy',
      { force: ' ' },
      ['TOWN varchar = in.CITY', 'N varchar = in.ID'],
      ['Oslo,1', 'Rome,2', 'oslo,3', 'Rome,4'],
    ],
    ['PxHead', { nrecs: 2, skip: 1, all: ' ' }, ID, ['2', '3']],
    ['PxTail', { nrecs: 1 }, ID, ['4']],
    ['PxSample', { selection: 'period', sample: 2 }, ID, ['2', '4']],
    [
      'PxSample',
      { selection: 'percent', percent: tree('percent', [100, { target: 0 }]) },
      ID,
      ['1', '2', '3', '4'],
    ],
    ['PxPeek', { nrecs: 1, name: 'name' }, ID, ['1', '2', '3', '4']],
    [
      'PxSort',
      { key: city, flagKey: 'flagKey', stable: 'stable' },
      [...ID, 'K tinyint = KeyChange()'],
      ['1,1', '3,0', '2,1', '4,0'],
    ],
    ['PxSort', { key: city, unique: 'unique' }, ID, ['1', '2']],
    ['PxRemDup', { key: city, keep: 'last' }, ID, ['3', '4']],
    [
      'PxAggregator',
      { key: tree('key', 'CITY'), method: 'sort', selection: 'count', countField: tree('countField', 'N') },
      ['CITY varchar = in.CITY', 'ROWS double = RecCount()'],
      ['Oslo,1', 'Rome,2', 'oslo,1'],
    ],
    [
      'PxAggregator',
      { key: tree('key', 'CITY'), method: 'sort', selection: 'reduce', reduce },
      ['S decimal(4,2) = Sum(in.AMT)', 'AVG decimal(3,2) = Mean(in.AMT)', 'C int'],
      [' 05.00, 5.00,1', ' 13.75, 6.88,2', ' 00.00, 0.00,0'],
    ],
    [
      'PxFilter',
      { where: tree('where', ["ID = 1 or CITY like 'R_m%' and not AMT between 10 and 20", { target: 0 }]) },
      ID,
      ['1', '4'],
    ],
    [
      'PxFilter',
      { where: tree('where', ['CITY like "Oslo" OR AMT is null', { target: 0 }]) },
      ID,
      ['1', '3'],
    ],
    [
      'PxModify',
      {
        modifyspec: tree(
          'modifyspec',
          'T = substring[1,2](CITY); drop ID',
          'A:dfloat = handle_null(AMT, -1)',
        ),
      },
      undefined,
      ['sl,5', 'om,12.5', 'sl,-1', 'om,1.25'],
    ],
    [
      'PxColumnGenerator',
      { selection: 'explicit', schema: tree('schema', 'G') },
      [...ID, ['G varchar = Generate(G)', { APTFieldProp: "cycle={value='a b', value='c'}" }]],
      ['1,a b', '2,c', '3,a b', '4,c'],
    ],
    [
      'PxSurrogateKeyGenerator',
      { key: tree('key', ['K', { initial: 10, type: 'int32' }]) },
      ['K int = GenerateKey(K)'],
      ['10', '11', '12', '13'],
    ],
    [
      'PxChecksum',
      { keepcol: tree('keepcol', 'ID', 'CITY'), export_name: 'B' },
      ['B varchar'],
      ['Oslo|1|', 'Rome|2|', 'oslo|3|', 'Rome|4|'],
    ],
  ])('%s %#', async (type, properties, columns, expected) => {
    expect(await results(of(type, properties), { in: PEOPLE }, { out: { columns } })).toEqual(expected);
  });

  test('a Filter sends each row to its first match, and the rest to its reject link', async () => {
    const stage = of('PxFilter', {
      where: tree('where', ['ID < 3', { target: 1 }], ['CITY = "Rome"', { target: 0 }]),
      first: 'first',
      reject: 'reject',
    });
    expect(await results(stage, { in: PEOPLE }, { rome: ID, low: ID, rest: rejecting(ID) })).toEqual([
      ['4'],
      ['1', '2'],
      ['3'],
    ]);
  });

  test('a sort on a link decides which duplicate stays', async () => {
    const pin = {
      meta: { Sort: 'tsort -key CITY -cs -asc -key AMT -asc -nulls last', 'Part/Col': 'hash -key CITY' },
    };
    expect(
      await results(
        of('PxRemDup', { key: tree('key', 'CITY'), keep: 'first' }),
        { in: { ...PEOPLE, pin } },
        { out: ID },
      ),
    ).toEqual(['1', '4', '3']);
  });

  test('a Surrogate Key stage with a state file never repeats a key', async () => {
    const stage = of('PxSurrogateKeyGeneratorN', {
      keysourcetype: 'file',
      sk_id: 'C:\\keys\\people.sk',
      output_key: 'K',
    });
    const project = await between(stage, { in: PEOPLE }, { out: ['K bigint = SurrogateKeyGen(K)'] });
    await project.run('J.yaml', { firstLoad: true });
    const first = project.rows('out.txt');
    await project.run('J.yaml');
    expect([...first, ...project.rows('out.txt')]).toEqual(['1', '2', '3', '4', '5', '6', '7', '8']);
  });

  test('a Row Generator follows the rules of its columns', async () => {
    const rule = (own, APTFieldProp) => [own, { APTFieldProp }];
    const columns = [
      'A int',
      rule('B int', 'cycle={init=5, incr=2, limit=7}'),
      'C char(2)',
      'D date',
      rule('E int?', 'nulls=100'),
    ];
    expect(
      await results(
        of('PxRowGenerator'),
        {},
        { out: { columns, pin: { properties: { records: '#N#' } } } },
        { Parameters: [{ Name: 'N', Default: 3 }] },
      ),
    ).toEqual(['0,5,aa,1960-01-01,~', '1,7,bb,1960-01-02,~', '2,5,cc,1960-01-03,~']);
  });
});
