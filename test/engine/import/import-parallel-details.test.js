// What DataStage does unasked in a parallel job.
import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { fileIn, fileOut, imported, job, tree } from '../../support/dsx.js';
import { between, of, results, variable } from '../../support/dsx-stage.js';

const IN = {
  in: {
    columns: ['ID int', 'A decimal(6,2)?', 'F double', 'TS timestamp'],
    rows: ['7,5.75,-2.5,2020-01-02 03:04:05', '8,~,1,2020-01-03 00:00:00'],
  },
};

test('a Transformer drops the fraction for an integer, and the time for a date', async () => {
  const out = [
    'H int = in.ID / 2',
    'A int? = in.A',
    'F bigint = in.F * 3',
    'B int = in.F > 0',
    'D date = in.TS',
    'V int = half',
  ];
  const StageVars = [variable('half', 4, 'in.ID / 2')];
  expect(await results(of('CTransformerStage', {}, { StageVars }), IN, { out })).toEqual([
    '3,5,-7,0,2020-01-02,3',
    '4,~,3,1,2020-01-03,4',
  ]);
});

test('so does an output mapping', async () => {
  const out = ['A decimal(2,1)? = in.A', 'F int = in.F', 'D date = in.TS'];
  expect(await results(of('PxCopy', {}), IN, { out })).toEqual([' 5.7,-2,2020-01-02', '~,1,2020-01-03']);
});

test("so does an Aggregator's result", async () => {
  const stage = of('PxAggregator', {
    key: tree('key', 'K'),
    selection: 'reduce',
    reduce: tree('reduce', ['N', { mean: 'M' }]),
  });
  const inputs = { in: { columns: ['K int', 'N int'], rows: ['1,1', '1,2'] } };
  expect(await results(stage, inputs, { out: ['M int = Mean(in.N)'] })).toEqual(['1']);
});

test('an empty initial value suits a variable of any type', async () => {
  const StageVars = [variable('d', 9, 'in.TS', '""'), variable('n', 4, 'n + 1', '""')];
  const out = ['D date = d', 'N int = n'];
  expect(await results(of('CTransformerStage', {}, { StageVars }), IN, { out })).toEqual([
    '2020-01-02,1',
    '2020-01-03,2',
  ]);
});

test.each([
  ['=', false],
  ['%yyyy-%mm-%dd', false],
  ['%dd/%mm/%yyyy', true],
])("the job's date format %s is a gap: %s", async (PXDateFormat, isGap) => {
  const { gaps } = await between(
    of('PxCopy', {}),
    IN,
    { out: ['D date = in.TS'] },
    { meta: { PXDateFormat } },
  );
  expect(String(gaps).includes('PXDateFormat')).toBe(isGap);
});

const TRANSFORMER = of('CTransformerStage', {});
const ROW = {
  in: {
    columns: ['ID int', 'S varchar', 'A decimal(6,2)', 'TS timestamp'],
    rows: ['7,5.75,61.50,2020-01-02 03:04:05'],
  },
};

test('conversions follow the types in an expression, whatever its form', async () => {
  const cases = [
    ['varchar(5) = in.S * 4', '23'],
    ['int = in.S * in.ID', '40'],
    ['int = in.A / P', '30'],
    ['int = If in.ID > 1 Then in.A Else SetNull()', '61'],
    ['date = If in.ID > 1 Then in.TS Else DSJobStartTimestamp', '2020-01-02'],
    ['date = TimestampOffsetBySeconds(in.TS, 86400)', '2020-01-03'],
    ['decimal(3,2) = DecimalToDecimal(in.A / 7)', ' 8.78'],
    ['decimal(2,1) = StringToDecimal(Field(in.S[1, 4], ",", 1))', ' 5.7'],
    ['decimal(2,1) = StringToDecimal(in.S, "ceil")', ' 5.8'],
    ['decimal(2,1)? = ""', '~'],
  ];
  const out = cases.map(([derivation], index) => `C${index} ${derivation}`);
  const Parameters = [{ Name: 'P', Default: '2', ParamType: 2 }];
  const [line] = await results(TRANSFORMER, ROW, { out }, { Parameters });
  expect(line.split(',')).toEqual(cases.map(([, value]) => value));
});

test.each(['int = If in.ID = "" Then 0 Else 1', 'int = in.TS', 'varchar = Left(in.S)'])(
  'a job is not ready where the check would refuse %s',
  async (derivation) => {
    const { gaps } = await between(TRANSFORMER, ROW, { out: [`X ${derivation}`] });
    expect(gaps).toEqual([expect.stringMatching(/^S: in /)]);
  },
);

test('Modify cuts digits where it names no rounding', async () => {
  const modifyspec = tree('modifyspec', 'N:int32 = A', 'D:decimal[2,1] = decimal_from_string(S)');
  const out = ['N int', 'D decimal(2,1)'];
  expect(await results(of('PxModify', { modifyspec }), ROW, { out })).toEqual(['61, 5.7']);
});

test.each([
  ['PxJoin', { operator: 'innerjoin' }, ['7']],
  ['PxMerge', { 'dropBadMasters\\keepBadMasters': 'dropBadMasters' }, ['7']],
  ['PxFunnel', { operator: 'sortfunnel' }, ['7', '7', '8', '10']],
  ['PxChangeCapture', {}, ['10', '8']],
])("%s converts a text key to the first link's number", async (type, properties, expected) => {
  const inputs = {
    a: { columns: ['K int'], rows: ['7', '8'] },
    b: { columns: ['K varchar'], rows: ['07', '10'] },
  };
  const lines = await results(of(type, { key: tree('key', 'K'), ...properties }), inputs, { out: ['K int'] });
  expect(lines.toSorted()).toEqual(expected.toSorted());
});

test("a Join converts a number to the first link's text", async () => {
  const inputs = {
    a: { columns: ['K varchar'], rows: ['7', 'x'] },
    b: { columns: ['K int', 'V int'], rows: ['7,1'] },
  };
  const stage = of('PxJoin', { operator: 'leftouterjoin', key: tree('key', 'K') });
  expect((await results(stage, inputs, { out: ['K varchar', 'V int'] })).sort()).toEqual(['7,1', 'x,0']);
});

test.each([
  [{}, '1.9166666666666667'],
  [{ decimal: '8,2' }, '1.92'],
])('a mean with %o is %s', async (more, mean) => {
  const reduce = tree('reduce', ['A', { mean: 'M' }]);
  const stage = of('PxAggregator', { key: tree('key', 'K'), selection: 'reduce', reduce, ...more });
  const inputs = { in: { columns: ['K int', 'A decimal(6,2)'], rows: ['1,1.25', '1,2.50', '1,2.00'] } };
  expect(await results(stage, inputs, { out: ['M double = Mean(in.A)'] })).toEqual([mean]);
});

test("a Checksum's buffer may be mapped under another name", async () => {
  const stage = of('PxChecksum', { keepcol: tree('keepcol', 'ID'), export_name: 'buffer' });
  expect(await results(stage, ROW, { out: ['B varchar = CRCBuffer()'] })).toEqual(['7|']);
});

test.each([
  ['PxJoin', { operator: 'crossjoin' }, 'operator'],
  ['PxChangeCapture', { selection: 'some' }, 'selection'],
  ['PxFunnel', { operator: 'sortfunnel', collation_sequence: 'de_DE' }, 'collation_sequence'],
])('%s with %o is a gap', async (type, properties, name) => {
  const stage = of(type, { key: tree('key', 'ID'), ...properties });
  const { gaps } = await between(stage, { a: ROW.in, b: ROW.in }, { out: ['ID int'] });
  expect(gaps).toEqual([`S: the property ${name} is not supported`]);
});

test.each([
  [{ CenturyBreakYear: 30, NLSLocale: ',,,,' }, 'Iconv(in.S, "D")', []],
  [{ CenturyBreakYear: 50 }, 'in.S', []],
  [{ CenturyBreakYear: 50 }, 'Iconv(in.S, "D")', ['CenturyBreakYear']],
  [{ NLSLocale: 'FR-FRENCH,,,,' }, 'in.S', ['NLSLocale']],
  [
    { Parameters: [{ Name: '$APT_DECIMAL_INTERM_SCALE', Default: '4' }] },
    'in.S',
    ['$APT_DECIMAL_INTERM_SCALE'],
  ],
])('a job with %j and %s lacks %j', async (root, derivation, names) => {
  const { jobs } = await between(TRANSFORMER, ROW, { out: [`X varchar = ${derivation}`] }, root);
  expect(jobs[0].gaps.map(({ name }) => name)).toEqual(names);
});

/** The text that a job writes, which copies one file to another. */
async function copied(columns, start, end, files, root) {
  const stages = { IN: { type: 'PxSequentialFile' }, OUT: { type: 'PxSequentialFile', NLSMapName: 'UTF-8' } };
  const links = [{ from: 'IN', to: 'OUT', columns, start, end }];
  const project = await imported([job('J', { ...root, stages, links })], files);
  await project.run('J.yaml');
  return readFileSync(project.path('out.txt'), 'utf8');
}

test('a file may be missing, or lend its name to a column', async () => {
  const file = tree('file ', 'a.txt', 'absent.txt');
  const start = fileIn('', undefined, { 'file ': file, missingFile: 'okay', sourceNameField: 'F' });
  expect(await copied(['F varchar', 'ID int'], start, fileOut('out.txt'), { 'a.txt': '1\n' })).toBe(
    'a.txt,1\n',
  );
});

test("a file has the job's character set, unless its stage names one", async () => {
  const [files, root] = [{ 'a.txt': Buffer.from([0xa3, 10]) }, { NLSMapName: 'ISO-8859-1' }];
  expect(await copied(['S varchar'], fileIn('a.txt'), fileOut('out.txt'), files, root)).toBe('£\n');
});

test("a Transformer's expressions in a list of an unknown name are a gap", async () => {
  const stage = of('CTransformerStage', {}, { Other: [variable('more', 4, '@ITERATION < 3')] });
  expect((await between(stage, ROW, { out: ['ID int = in.ID'] })).gaps).toEqual([
    'S: its list Other is not supported',
  ]);
});
