import { describe, expect, test } from 'vitest';
import { parseRows } from '../../support/plain-csv.js';
import { Project, range, read, SETTINGS, shell, text, write } from '../../support/project.js';

const SCHEMA =
  'record (id: int32; amount: decimal[9,2]; day: date; big: dfloat; none: nullable string; s: string)';
const ROW = '7,1.50,2026-03-01,1e21,N,a^b]c|d]e^f\n'
  .replaceAll('^', '\xFE')
  .replaceAll(']', '\xFD')
  .replaceAll('|', '\xFC');
const visible = (value) => value.replaceAll('\xFE', '^').replaceAll('\xFD', ']').replaceAll('\xFC', '|');

function projectOf(stage, more = {}, input = ROW) {
  const stages = {
    IN: read('in.csv', { schema: 'in.schema', delimiter: ',', nulls: 'N', header: false }),
    IT: { type: 'transform', from: 'IN', ...stage },
    OUT: write('IT', 'out.csv', { nulls: 'NULL', header: false }),
  };
  return new Project({
    'in.csv': input,
    'in.schema': SCHEMA,
    'job.yaml': { dialect: 'server', stages, ...more },
  });
}

function selecting(source) {
  const [expr, type] = source.split(' as ');
  return { select: { id: 'id', value: { expr, type } } };
}

async function valueOf(source, more) {
  const project = projectOf(selecting(source), more);
  await project.run('job.yaml');
  return visible(parseRows(project.read('out.csv'))[0][1]);
}

const cases = (table) =>
  test.each(Object.entries(table))('%s is %j', async (source, expected) => {
    expect(await valueOf(source)).toBe(expected);
  });

describe('arithmetic', () =>
  cases({
    "'2' + '03'": '5',
    "'' + 1": '1',
    "' 12 ' * 2": '24',
    '0.1 + 0.2': '0.3',
    'amount * 2': '3',
    "1.50 : ' ' : amount": '1.5 1.50',
    '2 / 3': '0.6667',
    "-2 / 3 : '!'": '-0.6667!',
    '-1 / 300000': '0',
    '1 / 3 * 3': '1',
    'Int(1 / 3 * 3) : Int(-2.9)': '1-2',
    '1 / 3 * 30000': '10000',
    "'99999999999999999999' + 1": '100000000000000000000',
    'big + 1': '1000000000000000000001',
    '1.1 ^ 2': '1.21',
    '2 ^ -2': '0.25',
    "Sqrt('2')": '1.4142',
    "Mod('7.5', 2) : Div(7, '2') : Abs('-4') : Max('9', '10') : Min('9', '10')": '1.534109',
    "Left('abcde', 5 / 2) : Left('x', '')": 'ab',
    'Len(1 / 3)': '6',
    'none + 1': 'NULL',
  }));

describe('tests', () =>
  cases({
    "'007' = '7.0'": '1',
    "'10' > '9'": '1',
    "'10' > '9a'": '0',
    "'' = 0": '0',
    "id = 'x'": '0',
    "'1E3' = '1000'": '0',
    '1 / 3 * 3 = 1': '1',
    "1 / 3 < 'a'": '1',
    "day = '2026-03-01'": '1',
    'day[1, 4] + 1': '2027',
    'none = none': 'NULL',
    "none And '0.0'": '0',
    "none Or 'no'": '1',
    'Not(none)': 'NULL',
    "Not('') : Not(' ') : Not(1 / 300000)": '100',
    "Num('') : Num('-.5') : Num('1,5') : Num('.')": '1100',
    "If none Then 'a' Else 2": '2',
    'If id Then 1 Else 2.5': '1',
    'If id Then day Else 0': '2026-03-01',
    "(If id Then 1 / 3 Else 'x') * 3": '1',
    'NullToValue(none, 1 / 3) : NullToZero(none)': '0.33330',
  }));

describe('declared types', () =>
  cases({
    "'12.00' as int32": '12',
    '1 / 3 as decimal[9,6]': '0.333333',
    '1 / 3 as dfloat': '0.3333333333333333',
    '1 / 3 as string[max=6]': '0.3333',
    "DecimalToDecimal(2 / 3, 'round_inf') as decimal[4,2]": '0.67',
    "If id Then '' Else 1 as nullable int32": 'NULL',
    "Oconv(Iconv(day, 'D-YMD') + 1, 'D-YMD[4,2,2]') as date": '2026-03-02',
  }));

describe('dynamic arrays', () =>
  cases({
    's<2>': 'b]c|d]e',
    's<2, 2, 2> : s<9> : s<-1>': 'd',
    's<id - 5, 0><1, 3>': 'e',
    "s<1>='a' And s<3><>'a'": '1',
    "s<Len(s<1>)>[1, 1] : s<('3')<1>>": 'af',
    'id<8 And id>6': '1',
    'Max(id<8, id>9) : Max(id < 8, id >= 9) : (id><7)': '110',
    'Extract(s, 2, 3, 0)': 'e',
    "Replace(s, 2; 'x')": 'a^x^f',
    "Replace('a', 3, 2, 0, 1 / 3)": 'a^^]0.3333',
    "Replace(Replace('', -1; 'a'), -1; 'b')": 'a^b',
    "Insert(s, 2, 2; 'x')": 'a^b]x]c|d]e^f',
    'Delete(s, 2, 2, 1)': 'a^b]d]e^f',
    'Delete(s, 7, 2) = s': '1',
    'DCount(s, @AM) : Field(s, @FM, 3)': '3f',
    "Convert(@FM : @VM : @SM : @TM, ',;', s)": 'a,b;cd;e,f',
  }));

describe('other functions', () =>
  cases({
    'Date() = @DATE And Time() = @TIME': '1',
    "Count('TTTT', 'TT')": '2',
    "Fmt(id * 6, 'R%5')": '00042',
    "Status(Iconv('soon', 'D'))": '1',
  }));

test.each([
  ["'abc' + id", '"abc" is not a number'],
  ["id / ''", 'division by zero'],
  ['id ^ 400', 'more than 100 digits'],
  ['id / 3 as decimal[9,2]', '2.3333'],
  ["Insert(s, 0; 'x')", 'a position other than 0'],
])('%s makes the row bad', async (source, reason) => {
  const { kind, message } = await projectOf(selecting(source)).failure('job.yaml');
  expect(kind).not.toBe('job');
  expect(message).toContain(reason);
});

test('the default dialect names the setting that a function needs', async () => {
  const { message } = await projectOf(selecting('Extract(s, 1)'), { dialect: undefined }).failure('job.yaml');
  expect(message).toContain('dialect: server');
});

test.each(Object.entries(SETTINGS))('stage variables hold anything, with %s', async (_, settings) => {
  const vars = {
    before: 'last',
    last: "If Mod(id, 2) Then 'odd' Else id",
    third: 'id / 3',
    total: { expr: 'total + third', initial: '1' },
  };
  const input = text(range(300, (index) => `${index + 1},0,2026-03-01,0,N,x`));
  const project = projectOf({ vars, where: "id > '298'", select: ['before', 'third', 'total'] }, {}, input);
  await project.run('job.yaml', settings);
  expect(project.lines('out.csv')).toEqual(['298,99.6667,14951', 'odd,100,15051']);
});

test('a loop runs over a dynamic array', async () => {
  const loop = { while: 's<2, @ITERATION>', vars: { seen: 'seen + 1 / 3' } };
  const project = projectOf({ loop, select: { seen: 'seen' } });
  await project.run('job.yaml');
  expect(project.lines('out.csv')).toEqual(['0.3333', '0.6667', '1']);
});

test('an aggregate takes an untyped value as a number', async () => {
  const input = text([3, 30].map((id) => `${id},0,2026-03-01,0,N,x`));
  const compute = { most: { expr: 'max(id * 3 + 1) + max(id + 6)', type: 'int32' } };
  const project = projectOf({ type: 'aggregate', compute }, {}, input);
  await project.run('job.yaml');
  expect(project.lines('out.csv')).toEqual(['127']);
});

test('a routine keeps its dialect, whoever calls it', async () => {
  const routines = {
    'Third(x)': { dialect: 'server', vars: [{ y: 'x + 1' }, { y: 'y / 3' }], expr: 'y' },
    'Same(a, b)': { dialect: 'parallel', expr: 'a = b' },
  };
  expect(await valueOf("Third('') : ('07' = '7')", { dialect: undefined, routines })).toBe('0.33330');
  expect(await valueOf("Third('') * 3 : Same('07', '7') : Same(1 / 3, '0.3333')", { routines })).toBe('101');
});

test.each([
  ['server', undefined, '1,0'],
  [undefined, 'server', '0,1'],
])('a job in dialect %s uses a container in dialect %s', async (outer, inner, expected) => {
  const test = "'07' = '7'";
  const project = new Project({
    'part.yaml': {
      dialect: inner,
      inputs: ['ROWS'],
      outputs: { DONE: 'IT' },
      stages: { IT: { type: 'transform', from: 'ROWS', set: { b: test } } },
    },
    'job.yaml': {
      dialect: outer,
      stages: {
        IN: { type: 'generate', rows: 1, columns: { a: test } },
        PART: { type: 'container', use: 'part.yaml', inputs: { ROWS: 'IN' } },
        OUT: write('PART.DONE', 'out.csv', { header: false }),
      },
    },
  });
  await project.run('job.yaml');
  expect(project.lines('out.csv')).toEqual([expected]);
});

test("a sequence computes with its parameters, and with the lines of a command's output", async () => {
  const project = new Project({
    'all.yaml': {
      dialect: 'server',
      params: { LEAST: '9', BLANK: '' },
      steps: {
        LIST: { command: shell('echo 10; echo 2.50') },
        SET: {
          after: { LIST: 'LIST.$CommandOutput<1> > LEAST' },
          variables: { SUM: 'LIST.$CommandOutput<2> + LEAST + BLANK' },
        },
        SAVE: { after: 'SET', when: "SUM = '11.50'", command: [...shell('echo "$1" > sum'), 'sh', '#SUM#'] },
      },
    },
  });
  await project.run('all.yaml');
  expect(project.read('sum')).toBe('11.5\n');
});
