import * as fs from 'node:fs';
import iconv from 'iconv-lite';
import { afterEach, expect, test, vi } from 'vitest';
import { Project, range, read, SETTINGS, text, write } from '../../support/project.js';

afterEach(() => vi.unstubAllEnvs());

const hex = (digits) => Buffer.from(digits.replaceAll(' ', ''), 'hex');
const reading = (more) => ({
  IN: read('in', { schema: 's', ...more }),
  OUT: write('IN', 'out.csv', { nulls: 'NULL' }),
});
const writing = { IN: read('in.csv', { header: false, nulls: 'NULL' }) };

test.each([
  [
    'fixed widths',
    `record {delim=none, padchar=' '} (a: string[4]; n: int32 {width=5, padchar='0'}; m: nullable decimal[4,2]; d: date {date_format='%yyyy%mm%dd'})`,
    'Ann -0042  1.5020260301\nBo  00007      19991231\n',
    ['Ann,-42,1.50,2026-03-01', 'Bo,7,NULL,1999-12-31'],
  ],
  [
    'the default padding, and no line ends',
    'record {record_length=fixed} (a: string[3]; b: string[2])',
    'a\0\0b c  d\0',
    ['a,b ', 'c  ,d'],
  ],
  [
    'positions, skips, drops and a record length',
    `record {record_length=9, record_delim='\\n', padchar=' '} (b: string[2] {position=3}; x: string[1] {drop, skip=1}; a: string[2] {position=0})`,
    'aa bb    \n',
    ['bb,aa'],
  ],
  [
    'a quote on a field alone',
    `record {delim=',', quote=none} (a: string {quote=single}; b: string)`,
    `'x,y',"z"\n`,
    ['"x,y","""z"""'],
  ],
  [
    'a text field that is never quoted',
    `record {delim='|'} (a: string; b: string {quote=none})`,
    '"y|z"|"x"\n',
    ['y|z,"""x"""'],
  ],
  [
    'null fields',
    `record nullable {delim=none, padchar=' ', null_field='?'} (a: string[2]; n: int8)`,
    '? ?   \n?x   1\n',
    ['NULL,NULL', '?x,1'],
  ],
  [
    'GBK, whose widths are bytes',
    `record {delim=none, charset='GBK', padchar=' '} (a: string[5]; b: string[2])`,
    iconv.encode('東西 億\n', 'GBK'),
    ['東西,億'],
  ],
  [
    'UTF-16',
    `record {record_length=fixed, record_delim='\\n', delim=none, charset='UTF-16LE', padchar=' '} (a: ustring[3] {width=6}; n: int8 {width=4})`,
    iconv.encode('上a  7\n', 'UTF-16LE'),
    ['上a,7'],
  ],
  [
    'EBCDIC, packed and zoned',
    `record {record_length=fixed, ebcdic, binary, big_endian, padchar=' '} (a: string[3]; p: decimal[5,2]; z: decimal[3,1] {zoned}; n: int16; t: int8 {text, width=2})`,
    hex('c1 82 40  12 34 5d  f1 f2 d3  ff fe  40 f7   5b 4a 5f  00 00 1c  f0 f0 c5  01 00  60 f1'),
    ['Ab,-123.45,-12.3,-2,7', '$¢¬,0.01,0.5,256,-1'],
  ],
  [
    'wide packed decimals',
    'record {binary} (p: decimal[20,0])',
    hex('09 99 99 99 99 99 99 99 99 99 9d'),
    ['-99999999999999999999'],
  ],
  [
    'binary numbers and dates',
    `record {binary} (a: uint64; f: dfloat; d: date {days_since='1900-01-01'}; r: raw[2])`,
    hex('ffffffffffffffff 000000000000f83f 1f000000 0a0d'),
    ['18446744073709551615,1.5,1900-02-01,0a0d'],
  ],
  [
    'length prefixes',
    'record {binary, big_endian} (a: nullable string {prefix=2, null_length=65535, actual_length=1}; b: string {prefix=1})',
    hex('0002 6869 00  ffff 00 01 0a'),
    ['hi,', 'NULL,"', '"'],
  ],
  [
    'a delimiter for each field',
    `record {delim=','} (a: string {delim='='}; b: string; c: int32 {max_width=3})`,
    'k="x,""y",12\n',
    ['k,"x,""y",12'],
  ],
  ['white space', 'record {delim=ws} (a: string; b: int8)', '"a b" 1\n', ['a b,1']],
  [
    'C formats',
    `record (a: int32 {c_format='%05d'}; b: uint16 {c_format='0x%X'}; c: dfloat {c_format='%8.2f'})`,
    '-0042,0xFF,    2.50\n',
    ['-42,255,2.5'],
  ],
  [
    'a dropped field between delimiters',
    'record (a: string; x: string {drop}; b: string)',
    '1,,2\n',
    ['1,2'],
  ],
])('%s are read, and written back the same', async (_, schema, content, rows) => {
  const project = new Project({ s: schema, in: content });
  await project.run({ ...reading(), BACK: write('IN', 'back', { schema: 's' }) });
  expect(project.lines('out.csv')).toEqual(rows);
  expect(fs.readFileSync(project.path('back')).toString('latin1')).toBe(
    Buffer.from(content).toString('latin1'),
  );
});

test.each([
  ['record {delim=ws} (a: string; b: int8)', '  a \t 1\r\n\nb\t2', ['a,1', 'b,2']],
  ['record {delim=none} (a: string[2]; n: int8 {width=2})', '\uFEFFab 1\r\n\r\ncd 2', ['ab,1', 'cd,2']],
  ['record (a: int8 {default=-1}; d: date {default="2000-01-01"})', 'x,never\n', ['-1,2000-01-01']],
  ['record {delim=none} (z: decimal[3,0] {zoned})', '12J\n12{\n12q\n', ['-121', '120', '-121']],
  ['record {binary} (p: decimal[3,1] {default=-1.5})', hex('123c f0f1 2020'), ['12.3', '-1.5', '-1.5']],
  ['record {binary} (p: nullable decimal[3,0] {default=7})', hex('f0f1 2020'), ['7', 'NULL']],
  ['record {delim=none} (z: decimal[3,0] {zoned, default=0})', '12J\n1*3\n', ['-121', '0']],
  ['record {binary, fix_zero} (p: decimal[3,0])', hex('0000 123f'), ['0', '123']],
  ['record {intact=all, record_length=4} (a: string[1] {position=1})', 'wxyz', ['x,7778797a']],
])('%s reads %j', async (schema, content, rows) => {
  const project = new Project({ s: schema, in: content });
  await project.run(reading());
  expect(project.lines('out.csv')).toEqual(rows);
});

test.each(Object.entries(SETTINGS))(
  'records are split over tasks, and bad ones set aside: %s',
  async (_, settings) => {
    for (const [properties, end] of [
      ['delim=none', '\n'],
      ['record_length=fixed', ''],
    ]) {
      const records = range(500, (row) => (row === 300 ? 'bad' : String(row).padStart(3)));
      const project = new Project({
        s: `record {${properties}} (n: int16 {width=3})`,
        in: `HDR${end}${records.join(end)}${end}TRL${end}`,
      });
      await project.run(
        { ...reading({ skipHead: 1, skipFoot: 1 }), BAD: write('IN.reject', 'bad.csv') },
        settings,
      );
      expect(project.read('out.csv')).toBe(text(range(500).toSpliced(300, 1)));
      expect(project.read('bad.csv')).toMatch(/^in,302,n,/);
    }
  },
);

test.each([
  [
    'record {delim=none} (a: string[2]; b: string[2])',
    'aabb\naab\n',
    'run',
    /^in:2: b: the record ends before/,
  ],
  [
    'record {delim=none} (a: string[2])',
    'aa\naab\n',
    'run',
    /^in:2: the record has 3 bytes, and its fields take 2/,
  ],
  ['record {record_length=fixed} (a: string[2])', 'aabbc', 'run', /^in:3: the file ends inside this record/],
  [
    'record {binary} (p: decimal[3,0])',
    hex('123c 1a3c'),
    'run',
    /^in:2: p: the bytes 1a3c are not a packed decimal/,
  ],
  [
    'record {delim=none} (a: string[2]; b: string[1])',
    '東\n',
    'run',
    /^in:1: a: the text is not valid UTF-8/,
  ],
  ['record {delim=none} (a: string; b: string)', '', 'job', /nothing tells where a ends/],
  ['record (a: int8 {overpunch})', '', 'job', /^s:1:18: the property overpunch is not supported/],
  ['record (a: int8 {default=x})', '1\n', 'job', /the default of a/],
])('%s refuses %j', async (schema, content, kind, message) => {
  expect(await new Project({ s: schema, in: content }).failure(reading())).toEqual({
    kind,
    message: expect.stringMatching(message),
  });
});

test('a value that is too wide is never cut', async () => {
  const project = new Project({ s: 'record {delim=none} (1: string[4])', 'in.csv': 'ab\n東西\n' });
  expect((await project.failure({ ...writing, OUT: write('IN', 'out', { schema: 's' }) })).message).toMatch(
    /^in.csv:2: 1: its 6 bytes do not fit a width of 4/,
  );
});

test('APT_STRING_PADCHAR pads fixed-width text alone', async () => {
  vi.stubEnv('APT_STRING_PADCHAR', '0x20');
  const project = new Project({ s: 'record {delim=none} (a: string[4])', 'in.csv': 'ab\n' });
  await project.run({
    IN: read('in.csv', { schema: { a: 'string[4]' } }),
    DS: write('IN', 'a.ds'),
    OUT: write('IN', 'in', { schema: 's' }),
  });
  await project.run({
    ...reading(),
    DS: read('a.ds'),
    LEN: { type: 'transform', from: 'DS', select: { n: 'Len(a)' } },
    N: write('LEN', 'n'),
  });
  expect(['in', 'out.csv', 'n'].map((name) => project.read(name))).toEqual(['ab  \n', 'ab\n', '2\n']);
});

test('quote=none on a number leaves a schema delimited', async () => {
  const project = new Project({
    s: 'record {quote=double} (a: string; n: int8 {quote=none})',
    in: 'n,a\n1,"x\ny"\n',
  });
  await project.run(reading({ header: true }));
  expect(project.read('out.csv')).toBe('"x\ny",1\n');
});

test.each([
  [
    'record {quote=dobule} (a: string {max_width=3})',
    /^s:1:9: quote is one ASCII character or none, not "dobule"/,
  ],
  [
    'record {record_format={type=implicit}} (a: string)',
    /^s:1:9: the property record_format is not supported/,
  ],
])('%s is refused at the property', async (s, message) => {
  expect((await new Project({ s, in: 'a\n' }).failure(reading())).message).toMatch(message);
});

test.each([
  ["record {binary, padchar='\\x00', null_field=''} (A: nullable int16;)", '\0\0  '],
  ["record {delim=none, padchar='0', null_field=''} (A: nullable int16 {width=2};)", '00\n  \n'],
])('a zero is not taken for a padded null in %s', async (schema, content) => {
  const project = new Project({ 'r.osh': schema, 'in.dat': content });
  await project.run({ IN: read('in.dat', { schema: 'r.osh' }), OUT: write('IN', 'out', { nulls: 'NULL' }) });
  expect(project.lines('out')).toEqual(['0', 'NULL']);
});

test('records with length prefixes are appended only to whole ones', async () => {
  const project = new Project({
    'r.osh': 'record {binary} (A: string {prefix=1};)',
    in: 'A\nb\n',
    out: '\x01a',
  });
  const stages = { IN: read('in'), OUT: write('IN', 'out', { schema: 'r.osh', mode: 'append' }) };
  await project.run(stages);
  expect(project.read('out')).toBe('\x01a\x01b');
  project.write({ in: 'A\nc\n', out: '\x01a\x02b' });
  expect((await project.failure(stages)).message).toContain('at record 2, the file ends inside this record');
});
