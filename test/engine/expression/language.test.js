// The language beyond the examples in its declarations, which transform.test.js runs.
import { createHash } from 'node:crypto';
import { hostname } from 'node:os';
import { basename } from 'node:path';
import { crc32 } from 'node:zlib';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { fileOf, formatCases, jobOf, results } from '../../support/expressions.js';
import { parseRows } from '../../support/plain-csv.js';
import { Project, range, SETTINGS, through, write } from '../../support/project.js';
import { runs } from '../../support/setup.js';

test.each([
  ['"A":"2"+"2":"3"', 'A43'],
  ["'a' Cat 'b' EQ 'ab' & 1 NE 2 & 1 >< 2 & 1 LT 2 & 2 GT 1 & 1 =< 1 & 1 LE 1 & 1 => 1 & 1 GE 1", '1'],
  ["0 ! 0 | 'a1' MATCH '1A1N'", '1'],
  ["'abc'[2, 0] : 'abc'[-1, 1]", 'a'],
  ["Field('a,b', ',', 0, 0) : Field('a,b', '', 1)", 'aa,b'],
  ["DCount('a--b-c', '--')", '2'],
  ["Convert(Char(10) : Char(13), '', 'a' : Char(13) : Char(10))", 'a'],
  ["Trim('..a..b..', '.', 'B') : Trim(' a  b ', '', 'D') : Trim(' a ', '', 'F')", 'a..ba ba '],
  ["DecimalToDecimal(2.5345, 'round_inf') as decimal[4,2]", '2.53'],
  ["DecimalToDecimal(2.5345, 'trunc_zero') as decimal[4,2]", '2.53'],
  ["DecimalToDecimal(-1.5, 'ceil') as decimal[2,0]", '-1'],
  ["DecimalToDecimal(-1.5, 'floor') as decimal[2,0]", '-2'],
  ["JulianDayFromDate('2008-05-27')", '2454614'],
  ["MidnightSecondsFromTime('00:30:52')", '1852'],
  ["Oconv(Iconv('1993-02-28', 'D') + 1, 'D-YMD')", '1993-03-01'],
  ["Iconv('3/2', 'DE') = Iconv(@YEAR : '-02-03', 'D')", '1'],
  ["Iconv('3 Feb', 'D') = Iconv(@YEAR : '-02-03', 'D')", '1'],
  ["Iconv(@NULL, 'D')", null],
  ['Oconv(1, @NULL)', null],
  ["'a' Matches @NULL", '0'],
  ["Seq(@FM) : ' ' : Seq(@VM) : ' ' : Seq(@SM) : ' ' : Seq(@NULL.STR)", '254 253 252 128'],
  ["Oconv(@DATE, 'D-YMD') : ' ' : Oconv(@TIME, 'MTS') = CurrentTimestamp()", '1'],
  ['DateFromComponents(@YEAR, @MONTH, @DAY) = CurrentDate()', '1'],
  [
    "DSJobStartTimestamp = CurrentTimestamp() And DSJobStartDate : ' ' : DSJobStartTime = CurrentTimestamp()",
    '1',
  ],
  ["RegexReplace('a😀b', 'x*', '-')", '-a-😀-b-'],
  ["RegexReplace('ab', '(a)|(b)', '[$2$$$0$7]')", '[$a$7][b$b$7]'],
])('%s is %j', async (source, expected) => {
  expect(await results([['1']], [source])).toEqual([[expected]]);
});

test('DecimalToString shows all the digits of the type', async () => {
  const stage = { type: 'transform', select: { d: 'DecimalToString(d)' } };
  expect(await through('12344.12\n', stage, { reading: { schema: { d: 'decimal[11,3]' } } })).toEqual([
    '00012344.120',
  ]);
});

test('macros tell of the job, unless a parameter has the name', async () => {
  const stages = jobOf({
    a: 'DSJobName',
    b: 'dsprojectname',
    c: 'DSHostName',
    d: 'DSJobInvocationId',
    e: 'DSJobWaveNo',
  });
  const project = new Project({ 'in.csv': 'x\n1\n', 'Load.yaml': { params: { DSJobWaveNo: 7 }, stages } });
  await project.run('Load.yaml');
  expect(project.lines('out.csv')).toEqual([`Load,${basename(project.folder)},${hostname()},,7`]);
});

describe('date formats', () => {
  formatCases(
    (value, format) => `TimestampToString(${value}, ${format})`,
    [
      ['2008-08-03 15:04:05.25', '%d %m %yy %ddd %mmm %mmmm', '3 8 08 216 Aug August'],
      ['2008-08-03 15:04:05.25', '%e %E %eee %eeee %W %WW', '1 7 Sun Sunday 31 31'],
      ['2008-08-03 15:04:05.25', '%h %HH %aa %ss.2 %SSS %SSSSSS', '15 03 pm 05.25 250 250000'],
      ['2008-08-03 15:04:05.25', '%(d,s) %(dd,v) %(mmm,u) %(mmm,w) %(aa,t)', ' 3 3 AUG aug Pm'],
    ],
  );
  formatCases(
    (value, format) => `StringToDate(${value}, ${format})`,
    [
      ['3/8/08', '%d/%m/%yy', '1908-08-03'],
      ['03/08/08', '%d/%m/%2000yy', '2008-08-03'],
      ['29-216', '%1930yy-%ddd', '2029-08-04'],
      ['Sun AUGUST  3 2008', '%eee %mmmm %(d,s) %yyyy', '2008-08-03'],
    ],
  );
});

describe('patterns', () => {
  formatCases(
    (value, pattern) => `${value} Matches ${pattern}`,
    [
      ['', '', '1'],
      ['', '0N0A...', '1'],
      ['a', '', '0'],
      ['東é😀', '2a1x', '1'],
      ['12-34', '2N-2N', '1'],
      ['123', '1-2N', '0'],
      ['1234567890N', '1234567890N', '1'],
      ['1', '999999999N', '0'],
      ['12a', '~3N', '1'],
      ['123', '~0N', '0'],
    ],
  );

  test('agree with trying every way to cut the text', async () => {
    const CLASSES = { N: /^\d*$/, A: /^\p{L}*$/u, X: /^/ };
    const counted = fc
      .tuple(fc.constantFrom([0, 99], [1, 1], [2, 2], [1, 3]), fc.constantFrom('N', 'A', 'X'))
      .map(([[least, most], kind]) => ({
        spelt: (least === 0 || least === most ? least : `${least}-${most}`) + kind,
        ...{ least, most, isGreedy: kind !== 'X' },
        suits: (part) => CLASSES[kind].test(part),
      }));
    const literal = fc.constantFrom('a', '1', 'a東').map((word) => ({
      spelt: `'${word}'`,
      ...{ least: word.length, most: word.length },
      suits: (part) => part === word,
    }));
    const piece = fc
      .tuple(fc.oneof(counted, counted, literal), fc.nat(4))
      .map(([own, dice]) => ({ ...own, isNegated: dice === 0 }));
    const cut = (subject, [first, ...rest]) => {
      if (!first) return subject === '' ? [] : undefined;
      const lengths = range(subject.length + 1).filter(
        (length) => length >= first.least && length <= first.most,
      );
      for (const length of first.isGreedy && !first.isNegated ? lengths.reverse() : lengths) {
        const others =
          first.suits(subject.slice(0, length)) !== first.isNegated && cut(subject.slice(length), rest);
        if (others) return [subject.slice(0, length), ...others];
      }
      return undefined;
    };
    const subject = fc.string({ unit: fc.constantFrom('a', '東', '1', '-'), maxLength: 6 });
    const cases = fc.sample(fc.tuple(subject, fc.array(piece, { maxLength: 4 })), runs(5000));
    const rows = cases.map(([own, pieces]) => [
      own,
      pieces.map(({ spelt, isNegated }) => (isNegated ? '~' : '') + spelt).join(''),
    ]);
    const expected = cases.map(([own, pieces]) => cut(own, pieces));
    expect(expected.filter(Boolean).length).toBeGreaterThan(200);
    expect(await results(rows, ['a Matches b', ...range(4, (n) => `MatchField(a, b, ${n + 1})`)])).toEqual(
      expected.map((parts) => [parts ? '1' : '0', ...range(4, (n) => parts?.[n] ?? '')]),
    );
  });

  test('MatchField refuses a text that would need too large a table', async () => {
    const select = { y: `MatchField(Str(x, 1000000), '${'0N'.repeat(17)}', 1)` };
    const { message } = await new Project({ 'in.csv': 'x\n1\n' }).failure(jobOf(select));
    expect(message).toMatch(/^in.csv:2: y: the text is too long for MatchField/);
  });

  test('end where backtracking would take for ever', async () => {
    const expressions = [
      `a Matches '${'0X0A'.repeat(40)}1N'`,
      "a Matches '0X50000A0X1N'",
      `Len(MatchField(a, '${'0A'.repeat(40)}1X', 1))`,
      "RegexMatch(a, '(a+)+')",
      "Len(RegexReplace(a, '(a|aa)+b', ''))",
    ];
    expect(await results([[`${'a'.repeat(100_000)}!`]], expressions)).toEqual([
      ['0', '0', '100000', '0', '100001'],
    ]);
  });
});

test.each(Object.entries(SETTINGS))("checksums equal zlib's and OpenSSL's: %s", async (_, settings) => {
  const values = [...fc.sample(fc.string({ unit: 'grapheme' }), runs(100)), '', 'long'.repeat(10_000)];
  const digests = ['MD5', 'SHA1', 'SHA224', 'SHA256', 'SHA384', 'SHA512', 'SM3'];
  expect(
    await results(
      values.map((value) => [value, '']),
      ['CRC32', ...digests].map((name) => `${name}(a)`),
      settings,
    ),
  ).toEqual(
    values.map((value) => [
      String(crc32(value)),
      ...digests.map((name) => createHash(name).update(value).digest('hex')),
    ]),
  );
});

test('a checksum takes the bytes of a raw value, and the text of a number', async () => {
  const stage = { type: 'transform', select: { r: 'CRC32(r)', n: 'CRC32(n)' } };
  expect(
    await through('00ff,1.5\n', stage, { reading: { schema: { r: 'raw', n: 'decimal[4,2]' } } }),
  ).toEqual([`${crc32(Buffer.from([0, 255]))},${crc32('1.50')}`]);
});

test.each([
  ['Oconv(a, b)', 'MD2', 'ZZ', 'there is no conversion code "ZZ"'],
  ['Fmt(a, b)', '3R', 'wide', '"wide" is not a format of Fmt'],
  ['Fmt(a, b)', '3R', '99999999999R', 'wider than a record'],
  ['RegexMatch(a, b)', '1', '(a)\\1', 'is not a regular expression'],
  ['StringToDate(a, b)', '%yyyy', '%YYYY', 'unknown tag %YYYY'],
  ["Trim(a, '0', b)", 'L', 'Q', 'Trim has no option Q'],
])(
  '%s takes %j; %j is a bad row in a column, and a mistake as a constant',
  async (source, good, bad, reason) => {
    const project = new Project({
      'in.csv': fileOf([
        ['2026', bad],
        ['2026', good],
        ['2026', bad],
      ]),
    });
    const unread = {
      BAD: write('IT.reject', 'bad.csv'),
      PICK: { type: 'transform', from: 'IT', select: ['a'] },
      OUT: write('PICK', 'out.csv'),
    };
    await project.run(jobOf({ a: 'a', y: source }, unread));
    expect(project.lines('out.csv')).toEqual(['2026']);
    expect(parseRows(project.read('bad.csv')).map((row) => row.at(-1))).toEqual(
      range(2, () => expect.stringContaining(reason)),
    );
    expect(await project.failure(jobOf({ y: source.replace('b)', `'${bad}')`) }))).toEqual({
      kind: 'job',
      message: expect.stringContaining(reason),
    });
  },
);

test.each([
  ['Status()', "Write Status(Iconv(x, 'D'))"],
  ['Status(x)', 'Status needs the call'],
  ["Oconv(x, 'MCU' : Char(253) : 'ZZ')", 'there is no conversion code "ZZ"'],
  ["Conversion(x, 'D', 'X')", "is 'I' or 'O'"],
  ['@DATEE', 'Did you mean @DATE?'],
])('%s is a mistake in the job', async (source, reason) => {
  expect(await new Project({ 'in.csv': 'x\n1\n' }).failure(jobOf({ y: source }))).toEqual({
    kind: 'job',
    message: expect.stringContaining(reason),
  });
});
