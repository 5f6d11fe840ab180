// What banks and databases export is read as they meant it.
import { gzipSync } from 'node:zlib';
import { describe, expect, test } from 'vitest';
import { comparing, files, FILTERS } from '../../support/compare.js';
import { parseRows } from '../../support/plain-csv.js';
import { Project, range, read, SETTINGS, text, through, write } from '../../support/project.js';

const copy = (name, reading, writing) => ({ IN: read(name, reading), OUT: write('IN', 'out.csv', writing) });
const failureOf = async (content, reading, name = 'in.csv') =>
  (await new Project({ [name]: content }).failure(copy(name, reading))).message;

async function rowsOf(content, reading, options, name = 'in.csv') {
  const project = new Project({ [name]: content });
  await project.run(copy(name, reading, { header: true, nulls: '\\N' }), options);
  return parseRows(project.read('out.csv'));
}

describe('rows that end in a delimiter that the header lacks', () => {
  test.each(['id,v\n1,a,\n2,,\n', 'id;v\r\n1;"a";\r\n2;;\r\n', 'id\tv\n1\ta\t\t\n2\t\t\t'])(
    '%j is read',
    async (content) => {
      for (const reading of [{}, { schema: { id: 'int8', v: 'string' } }])
        expect(await through(content, undefined, { reading })).toEqual(['1,a', '2,']);
    },
  );

  test('lose no value that stands after it', async () => {
    for (const before of [2, 200])
      expect(await failureOf(text(['id,v', ...range(before, (id) => `${id},a,`), '9,a,x']))).toMatch(
        /^in.csv:\d+: /,
      );
  });

  test('are read in one file of several', async () => {
    const project = new Project({
      '1.csv': 'id,v\n1,a\n',
      '2.csv': 'id,v\n2,b,\n3,c,\n',
      '3.csv': 'id,v\n4,d\n',
    });
    await project.run(copy('?.csv'));
    expect(project.lines('out.csv')).toEqual(['1,a', '2,b', '3,c', '4,d']);
  });
});

test('with trim, blanks may stand around quotes, and those inside stay', async () => {
  const content =
    '"id" , "city"\r\n1, "Rome, IT"\t\r\n 2 ,\t" a ""b""\n" \r\n3, NULL \r\n4, "NULL"\r\n5, 5" x\r\n';
  expect(await rowsOf(content, { trim: true, nulls: 'NULL' })).toEqual([
    ['id', 'city'],
    ['1', 'Rome, IT'],
    ['2', ' a "b"\n'],
    ['3', null],
    ['4', 'NULL'],
    ['5', '5" x'],
  ]);
});

describe('escape: backslash', () => {
  const CELLS = [
    ['"a \\"big\\" box, red"', 'a "big" box, red'],
    ['"C:\\\\"', 'C:\\'],
    ['a\\,b', 'a,b'],
    ['x\\\n9\\,y', 'x\n9,y'],
    ['"say ""hi"""', 'say "hi"'],
    ['C:\\new', 'C:\\new'],
    ['\\N', null],
    ['\\\\N', '\\N'],
  ];

  test.each(Object.entries(SETTINGS))('makes text of what follows it: %s', async (_, settings) => {
    const cells = range(400, (row) => CELLS[row % CELLS.length]);
    const content = text(['id,v', ...cells.map(([spelt], row) => `${row},${spelt}`)]);
    expect((await rowsOf(content, { escape: 'backslash', nulls: '\\N' }, settings)).slice(1)).toEqual(
      cells.map(([, value], row) => [String(row), value]),
    );
  });

  test.each(FILTERS)('is no change in a compare: %j', async (tuning) => {
    const project = files('id,v\na\\,b,"x,y"\nc,1\n', 'id,v\n"a,b",x\\,y\nc,2\n');
    await project.run(comparing({}, { escape: 'backslash' }), { tuning });
    expect(project.lines('out.csv')).toEqual(['c,2,U']);
  });

  test('is not a delimiter or a word', async () => {
    for (const escape of [',', 'slash'])
      expect(await failureOf('a,b\n', { escape })).toContain('escape is backslash');
  });
});

describe('values', () => {
  const reading = (type, more) => ({ header: true, delimiter: ';', schema: { v: type }, ...more });

  test.each([
    ['decimal[18,10]', '0E-10', '0.0000000000'],
    ['decimal[18,10]', '1e-7', '0.0000001000'],
    ['decimal[9,2]', '-1.2345E+3', '-1234.50'],
    ['decimal[9,2]', '1,5E2', '150.00', { decimalSeparator: ',' }],
    ['decimal[38,0]', '1.2345678901234567890123E+22', '12345678901234567890123'],
    ['decimal[9,2]', '1.234,50-', '-1234.50', { decimalSeparator: ',', thousandsSeparator: '.' }],
    ['decimal[9,2]', '(1,234.50)', '-1234.50', { thousandsSeparator: ',' }],
    ['dfloat', '−7.25', '-7.25'],
    ['int32', '7-', '-7'],
    ['decimal[9,2]', '1.234,50+', '1234.50', { decimalSeparator: ',', thousandsSeparator: '.' }],
    ['int64', '1.0E7', '10000000'],
    ['timestamp', '2024-01-04T10:00:00Z', '2024-01-04 10:00:00'],
    ['timestamp', '2024-01-01 02:00:00+05:30', '2023-12-31 20:30:00'],
    ['timestamp', '2024-02-28 22:00:00 -0800', '2024-02-29 06:00:00'],
    ['timestamp', '2024-01-04 10:00:00 -8:00', '2024-01-04 18:00:00'],
    ['timestamp', '2024-01-04 10:00:00.25+01', '2024-01-04 09:00:00.250000'],
    ['timestamp', '2024-01-04 10:00:00 UTC', '2024-01-04 10:00:00'],
    [
      'timestamp',
      '4.1.2024 10:00+01:00',
      '2024-01-04 09:00:00',
      { timestampFormat: '%d.%m.%yyyy %hh:%nn%z' },
    ],
    ['date', '2024-01-04T00:00:00.000Z', '2024-01-04'],
  ])('as %s, %j is %s', async (type, value, expected, more) => {
    expect(await through(`v\n${value}\n`, undefined, { reading: reading(type, more) })).toEqual([expected]);
  });

  test.each([
    ['decimal[9,2]', '1e-3', /does not fit/],
    ['decimal[9,2]', '1e+7', /does not fit/],
    ['decimal[9,2]', '1e+999999999', /does not fit/],
    ['decimal[18,0]', '1.23457E+11', /may have lost digits/],
    ['decimal[9,2]', '1E9', /does not fit/],
    ['decimal[9,2]', '7.25-+', /is not a number/],
    ['decimal[9,2]', '-7.25-', /is not a number/],
    ['decimal[9,2]', '5.-', /is not a number/],
    ['int32', '(030)', /is not a number/],
    ['uint8', '7-', /does not fit/],
    ['int64', '12E3', /is not a number/],
    ['int8', 'true', /is not a number/],
    ['timestamp', '2024-01-04 10:00:00 CET', /is not a timestamp/],
    ['timestamp', '2024-01-04 10:00:00+25:00', /is not a timestamp/],
    ['timestamp', '9999-12-31 23:00:00-02:00', /is not a timestamp/],
    ['date', '2024-01-04T00:00:00+01:00', /is not a date.*Read it as timestamp/s],
  ])('as %s, %j is a bad row', async (type, value, message) => {
    expect(await failureOf(`v\n${value}\n`, reading(type))).toMatch(message);
  });

  test.each([
    ['0E-10\n12345678901234567.8912345678', 'string'],
    ['1e-7\n0.10000000000000001\n1.000000000000000056e-01\n0.30000000000000004', 'dfloat'],
  ])('restage schema takes %j for %s, and loses no digit', (values, type) => {
    const project = new Project({ 'in.csv': `v\n${values}\n` });
    expect(project.restage('schema', 'in.csv').stdout).toContain(`v: ${type};`);
  });

  test('an offset holds for its own row only', async () => {
    const content = text(['v', '2024-01-04 10:00:00+01', '2024-01-04 10:00:00', '2024-07-04 10:00:00+02']);
    expect(await through(content, undefined, { reading: reading('timestamp') })).toEqual([
      '2024-01-04 09:00:00',
      '2024-01-04 10:00:00',
      '2024-07-04 08:00:00',
    ]);
  });
});

describe('JSON Lines', () => {
  test('booleans are 1 and 0, and exponents are exact', async () => {
    const content = text(['{"ok":true,"v":1.2E+12}', '{"ok":false,"v":0E-10}', '{"v":1e-2}']);
    const schema = { ok: 'nullable int8', v: 'decimal[18,2]' };
    expect((await rowsOf(content, { schema }, {}, 'in.jsonl')).slice(1)).toEqual([
      ['1', '1200000000000.00'],
      ['0', '0.00'],
      [null, '0.01'],
    ]);
  });

  const LATE = text([
    ...range(40_000, () => '{"a":1}'),
    '{"A":2,"b":3}',
    ...range(40_000, () => '{}'),
    '{"c":null}',
  ]);

  test.each([
    ['in.jsonl', LATE],
    ['in.jsonl.gz', gzipSync(LATE)],
  ])('a member that first appears late in %s is a column', async (name, content) => {
    const rows = await rowsOf(content, {}, {}, name);
    expect([rows[0], rows[1], rows[40_001]]).toEqual([
      ['a', 'b', 'c'],
      ['1', null, null],
      ['2', '3', null],
    ]);
  });

  test.each([
    ['[{"a":1},{"a":2}]\n', /one JSON array, set format: json/],
    ['{"a":1}\r{"a":2}\r', /lines end in CR/],
    ['{"a":1}\n{"a":NaN}\n', /JSON has no NaN/],
    ['{"a":"NaN"}\n{"a":"NaN",}\n', /A comma has nothing after it/],
  ])('%j is refused with its cause', async (content, message) => {
    expect(await failureOf(content, {}, 'in.jsonl')).toMatch(message);
  });
});
