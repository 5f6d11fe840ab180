import { describe, expect, test } from 'vitest';
import { functionFamilies } from '../../../engine/expression/library.ts';
import { parseRows } from '../../support/plain-csv.js';
import { Project, range, read, SETTINGS, text, through, write } from '../../support/project.js';

const transform = (options) => ({ type: 'transform', ...options });
const job = (options, reading, more) => ({
  IN: read('in.csv', reading),
  IT: transform({ from: 'IN', ...options }),
  OUT: write('IT', 'out.csv'),
  ...more,
});

async function valueOf(source, options) {
  const [expr, type] = source.split(/ as (?=[\w[\],= ]+$)/);
  const lines = await through('x\n1\n', transform({ select: { x: 'x', value: { expr, type } } }), {
    writing: { nulls: '\\N' },
    ...options,
  });
  return parseRows(text(lines))[0][1];
}

describe.each(Object.entries(functionFamilies))('%s', (_, definitions) => {
  test.each(definitions.flatMap(({ examples }) => Object.entries(examples)))(
    '%s is %j',
    async (source, expected) => {
      expect(await valueOf(source)).toBe(expected);
    },
  );

  test('each that users can call has an example', () => {
    const needWholeJobs = /^(\.|SurrogateKey|KeyMgt\w+|SaveInputRecord|GetSavedInputRecord)/;
    expect(
      definitions.filter(
        ({ name, examples }) => !needWholeJobs.test(name) && Object.keys(examples).length === 0,
      ),
    ).toEqual([]);
  });
});

test.each([
  ['1 + 2 * 3 - 4', '3'],
  ["if x eq 1 then \"it's\" else 'no'", "it's"],
  ["IN.X : `x` : 'x'", '11x'],
  ['Not x = 2', '1'],
  ['99999999999999999999999999999999999.99 + 0.01', '100000000000000000000000000000000000.00'],
  ['4294967296 * 2147483647', '9223372032559808512'],
  ['x = 2 And 1 / 0 > 1', '0'],
  ['If x = 1 Then 1 Else 1 / 0', '1'],
  ["'12.5' as decimal[5,2]", '12.50'],
  ['Left(x, 0) as nullable date', null],
  ['NullToValue(SetNull(), 1.5) + 1', '2.5'],
  ["'); process.exit(1); (`${x}\\'", '); process.exit(1); (`${x}\\'],
])('%s is %j', async (source, expected) => {
  expect(await valueOf(source)).toBe(expected);
});

test.each([
  ['x / 0', 'division by zero'],
  ['AsInteger(9223372036854775807) + AsInteger(x)', 'not a valid int64'],
  ["StringToDate(x, '%yyyy%mm%dd')", '"1" is not a date in the form %yyyy%mm%dd'],
  [{ expr: 'x / 3', type: 'decimal[5,2]' }, 'does not fit decimal[5,2] without rounding'],
  [{ expr: "x : 'abc'", type: 'string[max=3]' }, 'too long'],
  [{ expr: 'SetNull()', type: 'not nullable int8' }, 'not nullable'],
  ['Sqrt(0 - x)', 'not a valid dfloat'],
  ["Str('ab', 2000000000)", 'larger than a record'],
])('%j makes a bad row', async (derivation, reason) => {
  const { kind, message } = await new Project({ 'in.csv': 'x\n1\n' }).failure(
    job({ set: { y: derivation } }),
  );
  expect([kind, message.slice(0, 13)]).toEqual(['run', 'in.csv:2: y: ']);
  expect(message).toContain(reason);
});

test.each([
  ['x +', 'expected a value'],
  ["'open", 'never closed'],
  ['If x Then 1', 'expected else'],
  ['Left(x)', 'Left(s: text, n: integer)'],
  ['Upcsae(x)', 'Did you mean UpCase?'],
  ["StringToDate(x, '%yyyy%MM')", 'unknown tag %MM'],
  ["StringToTime(x, '%hh:%mm')", 'minutes are %nn'],
  ['IsValid(x, x)', 'must be a constant'],
  ["CurrentDate() > 'soon'", '"soon" is not a date'],
  ['CurrentDate() + 1', 'cannot take (date, int32)'],
])('%s is a mistake in the job', async (source, reason) => {
  expect(await new Project({ 'in.csv': 'x\n1\n' }).failure(job({ set: { y: source } }))).toEqual({
    kind: 'job',
    message: expect.stringContaining(reason),
  });
});

test('an expression as deep as is allowed runs', async () => {
  expect(await valueOf(`${range(490, (step) => `If x = '${step + 2}' Then ${step} Else `).join('')}-1`)).toBe(
    '-1',
  );
});

test('set reads the input, each takes the other text columns, and select reads the result', async () => {
  const stage = transform({
    each: 'UpCase(@VALUE)',
    set: { a: 'b', b: 'a', d: 'n * 2' },
    select: { a: 'a', b: 'b', c: "c : '!'", d: 'd' },
  });
  expect(
    await through('x,y,z,4\n', stage, {
      reading: { schema: { a: 'string', b: 'string', c: 'string', n: 'int8' } },
    }),
  ).toEqual(['y,x,Z!,8']);
});

test('a row goes to every output that takes it, a bad one to none, and all are accounted for', async () => {
  const project = new Project({ 'in.csv': 'n\n0\n1\n2\n3\n4\n6\n' });
  const outputs = {
    EVEN: { where: 'Mod(n, 2) = 0' },
    SMALL: { where: 'n < 3', set: { inverse: 'Div(4, n)' } },
    REST: { otherwise: true, set: { row: '@OUTROWNUM' } },
  };
  const writes = Object.fromEntries(
    [...Object.keys(outputs), 'reject'].map((name) => [`W_${name}`, write(`IT.${name}`, name)]),
  );
  const report = await project.run({
    IN: read('in.csv', { header: true, schema: { n: 'int8' } }),
    IT: transform({ from: 'IN', where: 'n <> 6', outputs }),
    ...writes,
  });
  expect(['EVEN', 'SMALL', 'REST', 'reject'].map((name) => project.lines(name))).toEqual([
    ['2', '4'],
    ['1,4', '2,2'],
    ['3,1'],
    ['0,inverse,division by zero'],
  ]);
  expect(report.stages.IT).toEqual({ filtered: 1, rejected: 1 });
});

test('a column that nothing reads can still make its row bad', async () => {
  const project = new Project({ 'in.csv': 'a,b\n1,x\n' });
  const stages = job(
    { set: { b: 'b + 1' } },
    {},
    { PICK: transform({ from: 'IT', select: ['a'] }), OUT: write('PICK', 'out.csv') },
  );
  expect((await project.failure(stages)).message).toMatch(/^in.csv:2: b: /);
});

test.each(Object.entries(SETTINGS))('stage variables see the rows in order: %s', async (_, settings) => {
  const vars = {
    isFirst: 'k <> previous',
    total: 'If isFirst Then n Else total + n',
    previous: 'k',
    trail: { expr: 'Right(trail : k, 3)', initial: "'>'" },
  };
  const lines = await through(
    text(range(600, (row) => `${Math.floor(row / 200)},0.${row % 2}`)),
    transform({ vars, where: 'Mod(@INROWNUM, 200) < 2', select: ['isFirst', 'total', 'trail'] }),
    {
      reading: { schema: { k: 'string', n: 'decimal[2,1]' } },
      ...settings,
    },
  );
  expect(lines).toEqual(['1,0.0,>0', '0,10.0,000', '1,0.0,001', '0,10.0,111', '1,0.0,112', '0,10.0,222']);
});

test.each([' a', 'a\t', 'a  b', `${'a'.repeat(16)} `, `${'a'.repeat(40)}  b`, 'NULL'])(
  'Trim finds %j at any row among values that need none',
  async (odd) => {
    for (const place of [0, 15, 16, 47, 49]) {
      const values = range(50, (row) => (row === place ? odd : 'v'.repeat(row)));
      const lines = values.map((value, row) => `${row},${value}`);
      const trimmed = lines.map((line) => line.replace(/(?<=,) |\s$| (?= )/g, ''));
      const [reading, writing] = [{ nulls: 'NULL' }, { nulls: 'NULL' }];
      for (const [where, first] of [
        ['1', 0],
        ["n <> '0'", 1],
      ])
        expect(
          await through(text(['n,v', ...lines]), transform({ where, set: { v: 'Trim(v)' } }), {
            reading,
            writing,
          }),
        ).toEqual(trimmed.slice(first));
    }
  },
);

test('a variable may share its name with the column that it is made from', async () => {
  expect(
    await through('TEL\n 1 \n', transform({ vars: { tel: 'Trim(TEL)' }, select: { a: 'tel', b: 'TEL' } })),
  ).toEqual(['1, 1 ']);
});

test('state is kept for each partition where the job partitions', async () => {
  const stage = transform({
    partitioning: { modulus: 'n' },
    set: { part: '@PARTITIONNUM', of: '@NUMPARTITIONS', row: '@INROWNUM' },
  });
  expect(await through('1\n2\n3\n4\n', stage, { reading: { schema: { n: 'int8' } }, nodes: 2 })).toEqual([
    '2,0,2,1',
    '4,0,2,2',
    '1,1,2,1',
    '3,1,2,2',
  ]);
});

test('parameters stay text, and routines call each other', async () => {
  const project = new Project({
    'in.csv': 'a\nx\n',
    'restage.yaml':
      'routines: {"Twice(s)": "s : s", Tagged(s): "Twice(UpCase(s)) : TAG", "Loop(s)": Loop(s)}',
    'job.yaml': {
      params: { TAG: null, N: '007' },
      stages: job({ select: { a: 'Tagged(a)', b: "'<#TAG#>'", c: 'N', d: '#N# + 1' } }),
    },
  });
  await project.run('job.yaml', { params: { TAG: "' : a : '" } });
  expect(project.lines('out.csv')).toEqual(["XX' : a : ',<' : a : '>,007,8"]);
  expect((await project.failure(job({ set: { a: 'Loop(a)' } }))).message).toMatch(
    /^restage.yaml:1:\d+: the routine Loop calls itself/,
  );
});

test('what looks like a parameter in a text is one, is a mistake, or draws a warning', async () => {
  const project = new Project({ 'in.csv': 'a\nx\n' });
  const setting = (b) => {
    project.write({ 'job.yaml': { params: { SOURCE: 'CRM', $SITE: 'HK' }, stages: job({ select: { b } }) } });
    return 'job.yaml';
  };
  const { stderr: message } = project.restage('run', setting("'from #SOURSE#'"));
  expect(message).toMatch(/there is no parameter SOURSE[^]*Did you mean SOURCE\?/);
  for (const [expression, value, warnings] of [
    [/as in (.*)/.exec(message)[1], '#SOURSE#', []],
    ["'#SOURCE#-#SITE#'", 'CRM-HK', []],
    ["'#NULL#'", '#NULL#', [expect.stringContaining('#NULL# stays as it is')]],
  ]) {
    expect((await project.run(setting(expression))).warnings).toEqual(warnings);
    expect(project.lines('out.csv')).toEqual([value]);
  }
});

describe('unchanged cells', () => {
  const changeFile = { 'in.csv': 'id,a,b\n1,=,=\n2,=,y\n' };
  const hollow = (options) =>
    job(options, { unchanged: '=' }, { OUT: write('IT', 'out.csv', { unchanged: '=' }) });

  test('stay so through pure functions of unchanged columns only', async () => {
    const project = new Project({ 'old.csv': 'id,a,b\n1,x,y\n', 'new.csv': 'id,a,b\n1,x,z\n' });
    const select = {
      pure: "UpCase(a) : '!'",
      viaVar: 'v',
      mixed: 'a : b',
      param: 'a : P',
      clock: 'a : Left(CurrentDate(), 0)',
      row: 'a : @INROWNUM',
      asked: 'IsUnchanged(a) : IsUnchanged(b)',
      fixed: "'c'",
    };
    const stages = {
      OLD: read('old.csv'),
      NEW: read('new.csv'),
      COMPARE: { type: 'compare', before: 'OLD', after: 'NEW', key: 'id' },
      IT: transform({ from: 'COMPARE', vars: { v: 'Trim(a)' }, select }),
      MARKED: write('IT', 'marked.csv', { unchanged: '=' }),
      PLAIN: write('IT', 'plain.csv'),
    };
    await project.write({ 'job.yaml': { params: { P: 'p' }, stages } }).run('job.yaml');
    expect([project.lines('marked.csv'), project.lines('plain.csv')]).toEqual([
      ['=,=,xz,xp,x,x1,10,c'],
      ['X!,x,xz,xp,x,x1,10,c'],
    ]);
  });

  test('of a change file are not evaluated', async () => {
    const project = new Project(changeFile);
    await project.run(hollow({ set: { a: 'StringToDate(a)', b: 'Trim(b)' } }));
    expect(project.lines('out.csv')).toEqual(['1,=,=', '2,=,y']);
  });

  test.each([
    [hollow({ set: { c: 'a : b' } }), 3],
    [hollow({ where: "a = 'x'" }), 2],
    [job({}, { unchanged: '=' }), 2],
    [{ ...hollow({}), IT: { type: 'sort', from: 'IN', by: 'a' } }, 2],
  ])('of a change file stop whatever needs their value: %#', async (stages, line) => {
    expect((await new Project(changeFile).failure(stages)).message).toMatch(
      new RegExp(`^in.csv:${line}: a: [^]*Add a to keep`),
    );
  });
});
