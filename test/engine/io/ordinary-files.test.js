// Files as people save them give the clean file's result, or a message that names the cause and the setting.
import { gzipSync } from 'node:zlib';
import { describe, expect, test } from 'vitest';
import { comparing, files } from '../../support/compare.js';
import { Project, range, read, text, through, write } from '../../support/project.js';

const CLEAN = ['id,name', '1,Ann', '2,Bob'];
const schema = { id: 'string', name: 'string' };
const tableOf = (content, reading) => through(content, undefined, { reading, writing: { header: true } });
const failureOf = async (content, reading, name = 'in.csv') =>
  (await new Project({ [name]: content }).failure({ IN: read(name, reading), OUT: write('IN', 'out.csv') }))
    .message;

describe('the same table', () => {
  const SAVED = Object.entries({
    'CR CR LF': 'id,name\r\r\n1,Ann\r\r\n\r\r\n2,"Bob"\r\r\n',
    'a delimiter at the end of each line': 'id,name,\n1,Ann,\n2,Bob,\n',
    'empty columns and rows from a spreadsheet': 'id;name;;;\r\n1;Ann;;;\r\n;;;;\r\n2;"Bob";;;\r\n',
    'empty columns and CR CR LF': 'id,name,\r\r\n1,Ann,\r\r\n2,Bob,\r\r\n',
    'a delimiter at the end of the header alone': 'id,name,\n1,Ann\n2,Bob\n',
    'an empty column, and a blank line under the header': 'id,name,\n\n1,Ann,\n2,Bob,\n',
    'names padded with other spaces': 'id\u00a0,\u3000name\n1,Ann\n2,Bob\n',
    'two byte-order marks': '\uFEFF\uFEFFid,name\n1,Ann\n2,Bob\n',
    'a separator line that names an unusual one': '\uFEFFsep=:\r\nid:name\r\n1:Ann\r\n2:Bob\r\n',
    'a title, with every cell quoted': '"Customers",""\n"",""\n"id","name"\n"1","Ann"\n"2","Bob"\n',
    "Hive's delimiter": 'id\x01name\n1\x01Ann\n2\x01Bob\n',
  });

  test.each(SAVED)('is read from a file with %s', async (_, content) => {
    for (const reading of [{}, { schema }, { schema, header: true }])
      expect(await tableOf(content, reading)).toEqual(CLEAN);
  });

  test.each(SAVED)('has only its real changes on a night with %s', async (_, content) => {
    const project = files('id,name\n1,Ann\n2,Rob\n', content);
    await project.run(comparing(), { tuning: { digestFilter: true, splitBytes: 8 } });
    expect(project.lines('out.csv')).toEqual(['2,Bob,U']);
  });

  test('is read from many files, each saved in its own way or in that of the one before', async () => {
    const contents = [
      ...SAVED.map(([, content]) => content),
      'id,name\r1,Ann\r2,Bob',
      'id,name\r\n1,Ann\r\n2,Bob',
      'name,id\nAnn,1\nBob,2\n',
    ];
    const all = [...contents, ...contents.flatMap((content) => range(9, () => content))];
    const project = new Project(Object.fromEntries(all.map((content, at) => [`${1000 + at}.csv`, content])));
    await project.run({ IN: read('1*.csv'), OUT: write('IN', 'out.csv') });
    expect(project.lines('out.csv')).toEqual(all.flatMap(() => CLEAN.slice(1)));
  });

  test('is read where lines end in CR and a cell holds LF', async () => {
    expect(await through('id,name\r1,"Ann\nLee"\r2,Bob\r')).toEqual(['1,"Ann', 'Lee"', '2,Bob']);
  });

  test('a separator line settles a delimiter that is in doubt, with a header or without', async () => {
    expect(await through('sep=;\nkg,net;name\n1,5;Ann\n')).toEqual(['"1,5",Ann']);
    expect(await tableOf('sep=;\n1;Ann\n2;Bob\n', { schema })).toEqual(CLEAN);
  });

  test('a file of only empty rows is an empty file', async () => {
    expect(await tableOf(',\n,\n', { schema, header: true })).toEqual(['id,name']);
    expect(await failureOf(',\n,\n')).toMatch(/^in.csv: the file is empty/);
  });

  test('diff and schema take such files', () => {
    const project = files('id,n\n1,5\n2,6\n', '\uFEFFsep=;\r\nN ;ID;;\r\n5;1;;\r\n;;;\r\n7;2;;\r\n');
    expect(project.restage('diff', 'old.csv', 'new.csv', '--key', 'id').stdout).toBe(
      'N,ID,ETL_FLAG\n7,2,U\n',
    );
    expect(project.restage('schema', 'new.csv').stdout).toMatch(/^record\s+\( N: int64;\s+ID: int64;\s+\)/);
  });
});

describe('a last column with no name', () => {
  test('is kept where it has values, or the schema names it', async () => {
    expect(await tableOf('id,name,\n1,Ann,\n2,Bob,x\n')).toEqual(['id,name,column3', '1,Ann,', '2,Bob,x']);
    expect(
      await through('id,name,\n1,Ann,\n', undefined, {
        reading: { schema: { ...schema, column3: 'string' } },
      }),
    ).toEqual(['1,Ann,']);
  });

  test('never loses a value that comes late', async () => {
    const content = text(['id,name,', ...range(200, (id) => `${id},Ann,`), '200,Bob,x']);
    expect(await failureOf(content)).toMatch(/^in.csv:202: the record does not end with ","/);
  });
});

describe('with a schema, and header unset', () => {
  test("a first line of the schema's names is the header, in each file by itself", async () => {
    const project = new Project({ 'a.csv': ' NAME ;Id\nAnn;1\n', 'b.csv': '2,Bob\n' });
    await project.run({ IN: read('?.csv', { schema }), OUT: write('IN', 'out.csv', { header: true }) });
    expect(project.lines('out.csv')).toEqual(CLEAN);
  });

  test.each(['id,Ann\n1,name\n', 'id,id\n1,name\n', '1,Ann\nid,name\n'])(
    'every line of %j is a row only with header: false',
    async (content) => {
      expect(await failureOf(content, { schema })).toContain('header: false');
      expect(text(await through(content, undefined, { reading: { schema, header: false } }))).toBe(content);
    },
  );

  test('one name alone could be either', async () => {
    expect(await failureOf('A\nB\n', { schema: { a: 'string' } })).toMatch(
      /^in.csv:1: .* a header or a row[^]*header: true, or header: false/,
    );
  });
});

describe('where two lines could be the header', () => {
  test.each([
    ['Report,1 March,\nid,name,city\n1,Ann,Oslo\n', 1, 2, 2, 'id,name,city'],
    [',Report,\nid,name,city\n1,Ann,Oslo\n', 1, 2, 2, 'id,name,city'],
    ['Exported,Monday\n\nid,name\n1,Ann\n', 1, 3, 3, 'id,name'],
    ['Report,,\nDay:,Monday,\nBy:,Ann,\n,,\nid,name,city\n1,Ann,Oslo\n', 2, 5, 5, 'id,name,city'],
    ['Customers\nname,city\nAnn,Oslo\n', 1, 2, 2, 'name,city'],
    ['Customers\n\nid\n1\n2\n', 1, 3, 3, 'id'],
    ['id,\n1,Ann\n2,Bob\n', 1, 2, 1, 'id,column2'],
  ])('%j names both, and skipHead chooses', async (content, one, other, right, names) => {
    expect(await failureOf(content)).toMatch(
      new RegExp(`could be line ${one} or line ${other}[^]*skipHead: ${one - 1}.*skipHead: ${other - 1}`),
    );
    expect((await tableOf(content, { skipHead: right - 1 }))[0]).toBe(names);
  });

  test.each(['kg\n1,5\n2,5\n3,5\n', 'name\nLee, Ann\nRoy, Bob\n', 'tags\nred; new\nold; big\n'])(
    'one column, %j, does not lose its first rows as a title and a header',
    async (content) => {
      expect(await failureOf(content)).toContain('the header could be line 1 or line 2');
    },
  );

  test.each([
    ['Sales,,\nregion,2025,2026\nNorth,1,2\n', 'region,2025,2026'],
    [',name,kg\n0,Ann,61\n1,Bob,70\n', 'column1,name,kg'],
    ['id,name\n\n1,Ann\n\n2,Bob\n', 'id,name'],
    ['Customers\nid, name\n1, Ann\n', 'id,name'],
  ])('%j is not in doubt', async (content, names) => {
    expect((await tableOf(content))[0]).toBe(names);
  });
});

test.each([
  ['UTF-16 with no mark', Buffer.from('id,name\n1,Ann', 'utf16le'), /^in.csv:1: [^]*encoding: UTF-16/],
  ['big-endian UTF-16', Buffer.from('id,name\n1,Ann', 'utf16le').swap16(), /encoding: UTF-16/],
  ['gzip under a plain name', gzipSync(text(CLEAN)), /packed with gzip[^]*compression: gzip/],
  ['an archive', 'PK\x03\x04\x14\0\x06\0', /a ZIP archive[^]*Set member/],
  ['JSON', '{"id":1,"name":"Ann"}\n', /it is JSON[^]*format: jsonl/],
  ['CR, and LF at the end', 'id,name\r1,Ann\r2,Bob\n', /lines end both in CR and in LF/],
  ['an unusual delimiter', 'id^name\n1^Ann\n', /lacks "id", "name"[^]*delimiter: /, { schema, header: true }],
  [
    'JSON Lines in UTF-16',
    Buffer.from('\uFEFF{"id":1}\n', 'utf16le'),
    /UTF-16[^]*save it as UTF-8/,
    { schema },
    'in.jsonl',
  ],
])('%s is refused by name', async (_, content, message, reading, name) => {
  expect(await failureOf(content, reading, name)).toMatch(message);
});

describe('values', () => {
  const column = (values) => text(['v', ...values.map((value) => `"${value}"`)]);
  const reading = (type, more) => ({ header: true, schema: { v: type }, ...more });
  const valuesOf = (type, values, more) =>
    through(column(values), undefined, { reading: reading(type, more) });

  test.each([
    [',', '.', ['1,234,567.50', '-1,000', '12,34,567', '7.25']],
    ['.', ',', ['1.234.567,50', '-1.000', '1234567', '7,25']],
    [' ', ',', ['1\u00a0234\u00a0567,5', '-1 000', '1\u202f234\u202f567', '7,25']],
    ["'", '.', ["1'234'567.5", '-1’000', '1234567', '7.25']],
  ])('are read with %j between thousands', async (thousandsSeparator, decimalSeparator, values) => {
    const marks = { thousandsSeparator, decimalSeparator };
    expect(await valuesOf('decimal[9,2]', values, marks)).toEqual([
      '1234567.50',
      '-1000.00',
      '1234567.00',
      '7.25',
    ]);
    expect(await valuesOf('dfloat', values, marks)).toEqual(['1234567.5', '-1000', '1234567', '7.25']);
    expect(await valuesOf('int32', values.slice(1, 3), marks)).toEqual(['-1000', '1234567']);
  });

  test('a whole number may have a fraction of zeros that cannot be thousands', async () => {
    expect(await valuesOf('decimal[9,0]', ['0.000', '1234.000'])).toEqual(['0', '1234']);
  });

  test('dates are read in every spelling that cannot be misread', async () => {
    const dates = [
      '01MAR2026',
      'March 1 2026',
      '2026-Mar-01',
      '1/Mar/2026',
      '2026/3/1 0:00',
      '2026-03-01 00:00:00.0',
      '2026-03-01',
    ];
    expect(await valuesOf('date', dates)).toEqual(dates.map(() => '2026-03-01'));
    const moments = ['20260301T200500', '2026/3/1 8:05PM', '01MAR2026 20:05'];
    expect(await valuesOf('timestamp', moments)).toEqual(moments.map(() => '2026-03-01 20:05:00'));
  });

  test.each([
    ['decimal[9,2]', '1,234.50', { thousandsSeparator: ',' }, '1234.50'],
    ['decimal[9,2]', '1.234,50', { thousandsSeparator: '.', decimalSeparator: ',' }, '1234.50'],
    ['decimal[9,3]', '1,234', { thousandsSeparator: ',' }, '1234.000'],
    ['decimal[9,3]', '1,234', { decimalSeparator: ',' }, '1.234'],
    ['decimal[9,0]', '1.000', { thousandsSeparator: '.', decimalSeparator: ',' }, '1000'],
    ['int32', '1.000 ', { thousandsSeparator: '.', decimalSeparator: ',' }, '1000'],
    ['date', '01.03.2026', { dateFormat: '%d.%m.%yyyy' }, '2026-03-01'],
    ['timestamp', '3/1/2026 8:05', { timestampFormat: '%m/%d/%yyyy %h:%nn' }, '2026-03-01 08:05:00'],
  ])('as %s, %j is refused with the advice %j, which reads it', async (type, value, settings, expected) => {
    const message = await failureOf(column([value]), reading(type));
    for (const [name, setting] of Object.entries(settings))
      expect(message).toContain(`${name}: "${setting}"`);
    expect(await valuesOf(type, [value], settings)).toEqual([expected]);
  });

  test.each([
    ['decimal[9,2]', '1,5', { thousandsSeparator: ',' }, /"1,5" is not a number/],
    ['decimal[9,2]', '1,2345', { thousandsSeparator: ',' }, /is not a number/],
    ['int8', '1,000', { thousandsSeparator: ',' }, /does not fit int8/],
    ['int32', '1', { thousandsSeparator: '.' }, /cannot be both[^]*decimalSeparator/],
    ['int64', '1.23457E+11', {}, /may have lost digits/],
    ['date', '2026/3/1 0:01', {}, /is not a date/],
  ])('as %s, %j is refused under %j', async (type, value, settings, message) => {
    expect(await failureOf(column([value]), reading(type, settings))).toMatch(message);
  });
});

test("a job, its schema, its nodes and its parameters are read with Windows' marks and line ends", () => {
  const saved = (lines) => `\uFEFF${lines.join('\r\n')}\r\n\r\n`;
  const project = new Project({
    'in.csv': '1;Ann\n',
    'job.yaml': saved([
      'params: {TO: }',
      'stages:',
      '  IN: {type: read, path: in.csv, schema: in.schema}',
      '  OUT:',
      '    type: write',
      '    from: IN',
      '    path: "#TO#"',
    ]),
    'in.schema': saved([
      '// Customers',
      "RECORD {DELIM=';'}",
      '(\tid: INT32; // the key',
      '\tname: String;',
      ')',
    ]),
    'nodes.apt': saved([
      '{ NODE "one" {',
      'fastname "localhost" // here',
      'pools ""',
      'resource disk "." {pools ""}',
      'resource scratchdisk "." {pools ""}',
      '} }',
    ]),
    'night.txt': saved(['# Tonight', 'TO=out.csv']),
  });
  expect(
    project.restage('run', 'job.yaml', '--config', 'nodes.apt', '--param-file', 'night.txt'),
  ).toMatchObject({ status: 0 });
  expect(project.read('out.csv')).toBe('1,Ann\n');
});
