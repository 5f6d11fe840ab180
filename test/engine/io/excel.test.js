import { expect, onTestFinished, test } from 'vitest';
import { limits } from '../../../config/limits.ts';
import { Project, range, read, SETTINGS, text, write } from '../../support/project.js';
import { cell, withEntry, workbookOf } from '../../support/workbooks.js';

const reading = (more) => ({ IN: read('in.xlsx', more), OUT: write('IN', 'out.csv', { header: true }) });
const projectOf = async (...book) => new Project({ 'in.xlsx': await workbookOf(...book) });
async function linesOf(sheets, settings, book) {
  const project = await projectOf(sheets, book);
  await project.run(reading(settings));
  return project.lines('out.csv');
}
const styled = (stored) => cell('s="1"', `<v>${stored}</v>`);
const shared = (index) => cell('t="s"', `<v>${index}</v>`);
const TABLE = [['id', 'name', 'n'], [1, 'a', 5], [], [2, null, null]];
const SCHEMA = { id: 'int32', name: 'string', n: 'nullable int32' };
const indented = TABLE.map((row) => (row.length > 0 ? [null, null, ...row] : row));

test.each([
  ['at A1', TABLE],
  ['at C3', [[], [], ...indented]],
  ['under titles', [['Rates'], ['for March'], [], ...TABLE]],
  ['to the right of its title', [['Rates'], [], ...indented]],
  ['under a skipped formula', [[cell('', '<f>NOW()</f>'), 1, 2, 3, 4], ...TABLE], { skipHead: 1 }],
  ['above a total', [...TABLE, [], ['Total', null, 5]], { skipFoot: 1 }],
])('finds a table %s, with and without a schema', async (_, rows, settings) => {
  for (const schema of [undefined, SCHEMA])
    expect(await linesOf(rows, { ...settings, schema })).toEqual(['id,name,n', '1,a,5', '2,,']);
});

test.each([
  [undefined, 'b'],
  ['march', 'b'],
  [1, 'a'],
  [3, 'c'],
])('the sheet %s', async (sheet, name) => {
  const sheets = { Old: [['a']], March: [['b']], April: [['c']] };
  expect(await linesOf(sheets, { sheet }, { hidden: 'Old' })).toEqual([name]);
});

test.each([
  ['1.1000000000000001', 0, '1.1'],
  ['0.30000000000000004', 0, '0.3'],
  ['1.5E-9', 0, '0.0000000015'],
  ['1E+21', 0, '1000000000000000000000'],
  ['1234567890123456789', 0, '1234567890123456789'],
  ['123', '00000', '00123'],
  ['7.4999999999999997E-2', '0.0%', '0.075'],
  ['5', '0 "days"', '5'],
  ['46082', 14, '2026-03-01'],
  ['46082', 'yyyy"年"m"月"d"日"', '2026-03-01'],
  ['44620', 14, '2026-03-01', true],
  ['59', 14, '1900-02-28'],
  ['60', 14, '60'],
  ['46082.5', 14, '2026-03-01 12:00:00'],
  ['46082', 22, '2026-03-01 00:00:00'],
  ['0.49999999999999994', 'h:mm', '12:00:00'],
  ['1.5', '[h]:mm', '36:00:00'],
])('%s in the format %s is %s', async (stored, format, shown, isFrom1904) => {
  expect(await linesOf([['v'], [styled(stored)]], {}, { format, isFrom1904 })).toEqual(['v', shown]);
});

test.each([
  ['a formula', cell('', '<f>1+1</f><v>2</v>'), '2'],
  ['a formula of empty text', cell('t="str"', '<f>""</f><v></v>'), ''],
  ['an error', cell('t="e"', '<f>1/0</f><v>#DIV/0!</v>'), '#DIV/0!'],
  ['a boolean', cell('t="b"', '<v>1</v>'), '1'],
  ['a date as text', cell('t="d"', '<v>2026-03-01T01:02:03Z</v>'), '2026-03-01 01:02:03'],
  ['runs with a phonetic guide', shared(0), '東京 b'],
  ['escapes', '&lt;_x0041__x005f_x0041_', '<A_x0041_'],
  ['marks and line feeds', 'a,"b"\nc_x001e_', '"a,""b""\nc\x1e"'],
  ['blanks to trim', ' a, b ', '"a, b"', { trim: true }],
])('reads %s', async (_, value, shown, settings) => {
  const strings = ['<r><t>東京</t></r><r><t> b</t></r><rPh><t>とう</t></rPh>'];
  const lines = await linesOf(
    [
      ['k', 'v'],
      [1, value],
    ],
    settings,
    { strings },
  );
  expect(lines.slice(1).join('\n')).toBe(`1,${shown}`);
});

test.each([
  [14, 'date', { dateFormat: '%d/%m/%yyyy' }, '2026-03-01'],
  [22, 'date', { dateFormat: '%d/%m/%yyyy' }, '2026-03-01'],
  [14, 'timestamp', { timestampFormat: '%d/%m/%yyyy %hh:%nn' }, '2026-03-01 00:00:00'],
])('a date in the format %s is a %s under %j', async (format, type, settings, shown) => {
  const rows = [
    ['k', 'v'],
    [1.5, styled(46082)],
  ];
  const all = { ...settings, decimalSeparator: ',', schema: { k: 'dfloat', v: type } };
  expect(await linesOf(rows, all, { format })).toEqual(['k,v', `1.5,${shown}`]);
});

test.each(Object.entries(SETTINGS))(
  'shared texts, and rejects by their rows, with %s',
  async (_, options) => {
    const names = range(300, (at) => `${at}`.padEnd(at % 50 === 0 ? 20_000 : 5, 'x'));
    const rows = range(300, (at) => [at, shared((7 * at) % 300), 1]);
    const project = await projectOf(
      [['Title'], [], TABLE[0], [-1, 'a\nb', 1], ...rows, [], ['x', 'y', 1], [1, 'y', 1, 'note']],
      { strings: names.map((name) => `<t>${name}</t>`) },
    );
    await project.run({ ...reading({ schema: SCHEMA }), BAD: write('IN.reject', 'bad.csv') }, options);
    expect(project.lines('out.csv').slice(3)).toEqual(range(300, (at) => `${at},${names[(7 * at) % 300]},1`));
    expect(project.lines('bad.csv').map((line) => line.split(',', 2).join())).toEqual([
      'in.xlsx,306',
      'in.xlsx,307',
    ]);
  },
);

test("a date is not misread by a column whose format differs from another's", async () => {
  const project = await projectOf([['01/03/2026', styled(46082)]], { format: 14 });
  project.write({
    s: "record (a: date {date_format='%dd/%mm/%yyyy'}; b: date {date_format='%mm/%dd/%yyyy'})",
  });
  expect((await project.failure(reading({ schema: 's' }))).message).toContain(
    'b: "2026-03-01" is not a date',
  );
});

const nested = (depth) => '<a>'.repeat(depth) + '</a>'.repeat(depth);

test.each(
  [
    [TABLE, 'there is no sheet "Two"', { sheet: 'Two' }],
    [[['a'], [cell('', '<f>1+1</f><v/>')]], 'in.xlsx:2: A2 has a formula, but no value is stored'],
    [[['a'], [shared(3)]], 'a cell names a text that the workbook lacks'],
    [
      [
        ['k', 'v'],
        [1, styled(46082)],
      ],
      '"2026-03-01" is not a date in the form',
      { schema: { k: 'int8', v: 'date' }, dateFormat: '%d/%m/%yy' },
    ],
    ['<row r="2"/><row r="1"/>', 'its rows are out of order'],
    ['<row><c>', 'this is not an Excel workbook, or not a whole one'],
    [`<row r="${limits.sheetRowsMax + 1}"/>`, 'a sheet may have at most 1,048,576 rows'],
    ['<row><c r="XFD1"><v>1</v></c></row>', 'values in its first 4,096 columns'],
    [nested(limits.documentDepthMax), 'at most 128 levels deep'],
    [[['x'.repeat(limits.cellBytesMax + 1)]], 'a cell may have at most 1 MiB'],
  ].map(([rows, message, settings]) => [message, rows, settings]),
)('refuses: %s', async (message, rows, settings) => {
  const project = await projectOf(rows, { format: 14 });
  expect((await project.failure(reading(settings))).message).toContain(message);
});

test('refuses a sheet that would unpack too far', async () => {
  const project = new Project({ 'in.xlsx': withEntry(await workbookOf(TABLE), 24, 2 ** 31, 4) });
  expect((await project.failure(reading())).message).toContain('may unpack to at most 500 times its size');
});

test('counts each use of a shared text as unpacked', async () => {
  const rows = range(100, () => [shared(0)]);
  const project = await projectOf(rows, { strings: [`<t>${'x'.repeat(100_000)}</t>`] });
  const { gzipUncheckedBytes } = limits;
  onTestFinished(() => Object.assign(limits, { gzipUncheckedBytes }));
  limits.gzipUncheckedBytes = 2 ** 20;
  expect((await project.failure(reading())).message).toContain('may unpack to at most 500 times its size');
});

const TYPES = {
  t: 'string',
  i: 'nullable int64',
  d: 'nullable decimal[20,2]',
  f: 'nullable dfloat',
  day: 'nullable date',
  ts: 'nullable timestamp[microseconds]',
  tm: 'nullable time',
};

test.each(Object.entries(SETTINGS))('what is written reads back the same, with %s', async (_, options) => {
  const rows = [
    '=1+1,1234567890123456789,12.50,0.1,2026-03-01,2026-03-01 12:34:56.000000,12:34:56',
    '"<a> & \r\n_x0041_\x01 ",-5,1234567890123456.78,-2.5,1899-01-01,2026-03-01 00:00:00.000001,00:00:00',
    '007,,,,,,',
    ...range(100, (at) => `r,${at},-0.05,3,9999-12-31,1900-03-01 00:00:00.500000,23:59:59`),
  ];
  const project = new Project({ 'in.csv': text([Object.keys(TYPES), ...rows]) });
  const sheet = 'R&D';
  await project.run(
    { IN: read('in.csv', { schema: TYPES }), OUT: write('IN', 'in.xlsx', { sheet }) },
    options,
  );
  await project.run(reading({ schema: TYPES, sheet }));
  expect(project.read('out.csv')).toBe(project.read('in.csv'));
});

test('text, and a number of many digits, are written as text cells', async () => {
  const project = new Project({ 'in.csv': '=1+1,1234567890123456,5\n' });
  const schema = { t: 'string', long: 'int64', short: 'int64' };
  await project.run({ IN: read('in.csv', { schema }), OUT: write('IN', 'a.xlsx', { header: false }) });
  const xml = read('a.xlsx', { member: 'sheet1.xml', header: false, delimiter: '\t', quote: 'none' });
  await project.run({ IN: xml, OUT: write('IN', 'xml', { quote: 'none', delimiter: '\t' }) });
  expect(project.read('xml')).toMatch(/"inlineStr">.*>=1\+1<.*"inlineStr">.*>1234567890123456<.*<v>5<\/v>/);
});

test.each([
  ['cannot be appended to', 'a.xlsx', { mode: 'append' }],
  ["a sheet's name has from 1 to 31 characters", 'a.xlsx', { sheet: 'a/b' }],
  ['only if its name ends in .xlsx', 'a.xlsm'],
  ['a: a cell holds at most 32,767 characters', 'a.xlsx', {}, `${'x'.repeat(32_768)}\n`],
  ['a sheet holds at most 1,048,576 rows', 'a.xlsx', {}, '1\n'.repeat(limits.sheetRowsMax)],
])('refuses to write: %s', async (message, path, settings, rows = '1\n') => {
  const project = new Project({ 'in.csv': `a\n${rows}` });
  const failure = await project.failure({ IN: read('in.csv'), OUT: write('IN', path, settings) });
  expect(failure.message).toContain(message);
  expect(project.has(path)).toBe(false);
});

test.each([
  [
    'a value beside the table',
    [['a', 'b'], ...range(80, (at) => [at, 1]), [1, 2, 3]],
    {},
    'the row has 3 columns',
  ],
  [
    'a repeated name',
    [
      ['a', 'a'],
      [1, 2],
    ],
    {},
    'set header: false and skipHead: 1',
  ],
])('the advice for %s names no delimiter', async (_, rows, settings, expected) => {
  const { message } = await (await projectOf(rows)).failure(reading(settings));
  expect(message).toContain(expected);
  expect(message).not.toContain('delimiter');
});
