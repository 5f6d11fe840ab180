import * as fs from 'node:fs';
import { gunzipSync, gzipSync } from 'node:zlib';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { iconv } from '../../../engine/io/files/encoding.ts';
import { Project, range, read, SETTINGS, text, write } from '../../support/project.js';
import { runs } from '../../support/setup.js';

const hex = (digits) => Buffer.from(digits.replaceAll(' ', ''), 'hex');
const MAINFRAME = { schema: 'r.cpy', encoding: 'IBM037' };
const reading = (more) => ({
  IN: read('in.dat', { ...MAINFRAME, ...more }),
  OUT: write('IN', 'out.csv', { nulls: 'NULL', header: true }),
  BAD: write('IN.reject', 'bad.csv'),
});
const writing = (more) => ({
  IN: read('out.csv', { nulls: 'NULL' }),
  OUT: write('IN', 'back.dat', { ...MAINFRAME, ...more }),
});
const bytesOf = (project, name) => fs.readFileSync(project.path(name)).toString('hex');

async function readOf(copybook, bytes, more, options) {
  const project = new Project({ 'r.cpy': copybook, 'in.dat': hex(bytes) });
  await project.run(reading(more), options);
  return project;
}

test.each([
  ['X(4)', 'c1 82 40 40', 'Ab'],
  ['X(4) JUSTIFIED RIGHT', '40 40 c1 82', 'Ab'],
  ['N(2)', '6771 0020', '東'],
  ['9(3)', 'f0 f4 f2', '42'],
  ['S9(3)', 'f0 f4 d2', '-42'],
  ['S9V99', 'f1 f4 c2', '1.42'],
  ['S9(3) SIGN LEADING', 'd1 f4 f2', '-142'],
  ['S9(3) SIGN IS LEADING SEPARATE CHARACTER', '60 f0 f4 f2', '-42'],
  ['S9(3) TRAILING SEPARATE', 'f0 f4 f2 4e', '42'],
  ['9(3) LEADING SEPARATE', '60 f0 f4 f2', '-42'],
  ['99PPP', 'f4 f2', '42000'],
  ['SVPP99', 'f4 d2', '-0.0042'],
  ['S9(5)V99 COMP-3', '12 34 56 7d', '-12345.67'],
  ['9(4) PACKED-DECIMAL', '01 23 4f', '1234'],
  ['S9(29)V99 COMP-3', `${'98'.repeat(15)} 7d`, `-${'98'.repeat(14)}9.87`],
  ['S9(4) COMP', 'ff d6', '-42'],
  ['9(9) BINARY', '00 01 00 00', '65536'],
  ['S9(18) COMP-4', '0d e0 b6 b3 a7 63 ff ff', '999999999999999999'],
  ['S9(5)V99 COMP', 'ff ff ff 9c', '-1.00'],
  ['9(4) COMP-5', 'ff fe', '65534'],
  ['9(4) COMP-5', 'fe ff', '65534', { encoding: 'latin1', machine: 'intel' }],
  ['S9(3)', '30 34 72', '-42', { encoding: 'latin1' }, false],
  ['S9(3)', '30 34 4b', '-42', { encoding: 'latin1' }, false],
  ['ZZ,ZZ9.99-', '40 f1 6b f2 f3 f4 4b f5 f0 60', '-1234.50'],
  ['$$,$$9.99CR', '40 40 40 5b f3 f4 4b f5 f0 c3 d9', '-34.50'],
  ['+**9', '4e 5c 5c f7', '7'],
  ['S9(3) COMP-3', '00 00', 'NULL', {}, false],
  ['S9(3) COMP-3', '40 40', 'NULL', {}, false],
  ['9(3)', '40 40 40', 'NULL'],
  ['9(3)', '00 00 00', 'NULL', {}, false],
  ['S9(4) COMP', '00 00', '0'],
  ['S9(4) COMP', '40 40', '16448', {}, false],
  ['9(9) COMP', '40 40 40 40', '1077952576', {}, false],
  ['S9(18) COMP', '40 40 40 40 40 40 40 40', '4629771061636907072', {}, false],
  ['S9(4) COMP', '20 20', '8224', { encoding: 'latin1' }],
  ['S9(4) COMP-5', '40 40', '16448'],
  ['S99V99 COMP-5', '40 40', '164.48'],
  ['S99V99 COMP', '20 20', '82.24', { encoding: 'latin1' }],
  ['S99V99 COMP', '40 40', 'NULL'],
  ['S99V99 COMP', '00 00', '0.00'],
])('PIC %s with %s is %s', async (picture, bytes, value, more = {}, isWrittenBack = true) => {
  const project = await readOf(`05 K PIC X. 05 A PIC ${picture}.`, `4b ${bytes}`, more);
  expect(project.lines('out.csv')[1].slice(2)).toBe(value);
  if (!isWrittenBack) return;
  await project.run(writing(more));
  expect(bytesOf(project, 'back.dat')).toBe(`4b${bytes.replaceAll(' ', '')}`);
});

test.each([
  ['COMP-1', 'c2 76 a0 00', 'mainframe'],
  ['COMP-2', 'c2 76 a0 00 00 00 00 00', 'mainframe'],
  ['COMP-1', 'c2 ed 40 00', 'unix'],
  ['COMP-2', '00 00 00 00 00 a8 5d c0', 'intel'],
])('%s with %s is -118.625 on %s', async (usage, bytes, machine) => {
  const project = await readOf(`05 A ${usage}.`, bytes, { machine });
  expect(project.lines('out.csv')).toEqual(['A', '-118.625']);
  await project.run(writing({ machine }));
  expect(bytesOf(project, 'back.dat')).toBe(bytes.replaceAll(' ', ''));
});

test('a float of spaces or low-values is a number, and one that is too small for its type is bad', async () => {
  const project = await readOf('05 A COMP-1.', '40404040 00000000 01100000');
  expect(project.lines('out.csv')).toEqual(['A', '0.25098038', '0']);
  expect(project.read('bad.csv')).toContain('the bytes 01100000 are not');
});

test('null is not written to a binary integer, where it would be read back as a number', async () => {
  const project = new Project({ 'r.cpy': '05 A PIC S9(4) COMP.', 'out.csv': 'A\nNULL\n' });
  expect((await project.failure(writing())).message).toContain('null has no form');
});

test.each([
  ['S9(3) COMP-3', '1a 2c'],
  ['S9(3) COMP-3', '12 34'],
  ['S9(2) COMP-3', '12 3c'],
  ['9(3) COMP-3', '12 3d'],
  ['9(3)', 'f1 c1 f1'],
  ['9(3)', 'f1 f1 d1'],
  ['9', 'a7'],
  ['S9 LEADING SEPARATE', 'f1 f1'],
  ['ZZ9', 'c1 f1 f1'],
])('PIC %s with %s is a bad row that shows the bytes', async (picture, bytes) => {
  const project = await readOf(`05 A PIC ${picture}.`, bytes);
  expect(project.lines('out.csv')).toEqual(['A']);
  expect(project.read('bad.csv')).toContain(`the bytes ${bytes.replaceAll(' ', '')} are not`);
});

test('any number is read back as it was written, in every form', async () => {
  const forms = ['', 'LEADING', 'TRAILING SEPARATE', 'COMP-3', 'COMP', 'COMP-5'];
  const cases = fc.tuple(fc.integer({ min: 1, max: 15 }), fc.nat(3)).chain(([whole, scale]) => {
    const most = 10n ** BigInt(whole + scale) - 1n;
    const values = fc.array(fc.bigInt({ min: -most, max: most }), { minLength: 1, maxLength: 40 });
    return fc.tuple(fc.constant(`S9(${whole})${scale ? `V9(${scale})` : ''}`), fc.constant(scale), values);
  });
  await fc.assert(
    fc.asyncProperty(cases, async ([picture, scale, values]) => {
      const spelt = values.map((value) => {
        const digits = String(value < 0 ? -value : value).padStart(scale + 1, '0');
        return (
          (value < 0 ? '-' : '') + (scale ? `${digits.slice(0, -scale)}.${digits.slice(-scale)}` : digits)
        );
      });
      const lines = [forms.map((_, at) => `A${at}`), ...spelt.map((one) => forms.map(() => one))].map(String);
      const copybook = forms.map((form, at) => `05 A${at} PIC ${picture} ${form}.`);
      const project = new Project({ 'r.cpy': text(copybook), 'out.csv': text(lines) });
      await project.run(writing({ path: 'in.dat' }));
      await project.run(reading());
      expect(project.lines('out.csv')).toEqual(lines);
    }),
    runs(25),
  );
});

test.each(range(9, (index) => index + 1))(
  'packed fields of %i bytes are read right among bad ones',
  async (bytes) => {
    const digits = fc.stringMatching(new RegExp(`^[0-9]{${2 * bytes - 1}}$`));
    const sound = fc.tuple(digits, fc.constantFrom(...'abcdef')).map((parts) => parts.join(''));
    const spoilt = fc
      .tuple(sound, fc.nat(2 * bytes - 1))
      .map(([field, at]) => field.slice(0, at) + (at === 2 * bytes - 1 ? '7' : 'a') + field.slice(at + 1));
    const fields = fc.sample(fc.oneof({ arbitrary: sound, weight: 20 }, spoilt), 301);
    const project = await readOf(`05 N PIC S9(${2 * bytes - 1}) COMP-3.`, fields.join(''));
    const good = fields.filter((field) => /^\d+[a-f]$/.test(field));
    const values = good.map((field) => String(BigInt(field.slice(0, -1)) * (/[bd]$/.test(field) ? -1n : 1n)));
    expect(project.lines('out.csv')).toEqual(['N', ...values]);
    expect(project.lines('bad.csv')).toHaveLength(fields.length - good.length);
  },
);

describe('restage schema', () => {
  const columns = (files) =>
    new Project(files)
      .restage('schema', 'r.cpy')
      .stdout.split('\n')
      .slice(1, -3)
      .map((line) => line.replace(/ .* (\d+) +\d+ +\w+$/, '@$1'));

  test.each([
    [
      'fixed format',
      text([
        '000100* A comment.',
        '000200 01  REC.'.padEnd(72) + 'REC00010',
        '000300     05  CUST-NO    PIC 9(4).'.padEnd(72) + 'REC00020',
        '000400         88  NONE   VALUE 0, 1 THRU 5.',
        '000500     05  FILLER     PIC XX.',
        '000600     05  CUST-NA',
        '000700-        ME  PIC X.',
        '000800 66  BOTH RENAMES CUST-NO THRU CUST-NAME.',
      ]),
      ['CUST_NO@0', 'CUST_NAME@6'],
    ],
    ['free format', '05 a pic x(2). *> no more\r\n05 b pic s9(3) comp-3. 05 c pic x.', ['a@0', 'b@2', 'c@4']],
    [
      'SYNC',
      '01 R. 05 A PIC X. 05 B PIC S9(4) COMP SYNC. 05 C PIC X. 05 D COMP-2 SYNC.',
      ['A@0', 'B@2', 'C@4', 'D@8'],
    ],
    ["a group's usage", '05 G COMP-3. 10 A PIC 9(5). 10 B PIC 9. 05 C PIC X.', ['A@0', 'B@3', 'C@4']],
    ["a group's sign", '05 G LEADING SEPARATE. 10 A PIC S9. 10 B PIC 9. 05 C PIC X.', ['A@0', 'B@2', 'C@3']],
    [
      'names that clash',
      '05 H. 10 TEL PIC X. 10 A PIC X. 05 W. 10 TEL PIC X.',
      ['H_TEL@0', 'A@1', 'W_TEL@2'],
    ],
    [
      'nested tables',
      '05 T OCCURS 2. 10 A PIC X OCCURS 2. 05 Z PIC X.',
      ['A_1_1@0', 'A_1_2@1', 'A_2_1@2', 'A_2_2@3', 'Z@4'],
    ],
    ['REDEFINES', '05 A PIC X(2). 05 B REDEFINES A PIC X(3). 05 C PIC X.', ['A@0', 'C@3']],
    ['a comment in GBK', Buffer.from('* \xd6\xd0\n05 A PIC X.', 'latin1'), ['A@0']],
    ['DCLGEN', 'EXEC SQL DECLARE S.T TABLE (A CHAR(1)) END-EXEC.\n01 :P:-A PIC X.', ['P_A@0']],
    ['COPY', '05 A PIC X. COPY PART REPLACING ==:P:== BY ==HOME==.', ['A@0', 'HOME_TEL@1']],
  ])('gives the offsets of %s', (_, copybook, expected) =>
    expect(columns({ 'r.cpy': copybook, 'part.CPY': '05 :P:-TEL PIC X.' })).toEqual(expected),
  );

  test.each(['88', '05', '12 AB', '  7', 'COPY', 'CR1234', '*CHG1', '$MOD1', '>>V2'])(
    'passes over the change tag %j',
    (tag) => {
      const lines = [
        ' 01 R.',
        ' 05 A',
        '    PIC 9(3)',
        '    COMP-3.',
        '* 05 OLD PIC X.',
        ' 05 B PIC X.',
        '',
        ' 05 C PIC X.',
      ];
      const tagging = (isTagged) => text(lines.map((line, at) => (isTagged(at) ? tag : '').padEnd(6) + line));
      for (const isTagged of [(at) => at === 5, (at) => at === 3, () => true])
        expect(columns({ 'r.cpy': tagging(isTagged) })).toEqual(['A@0', 'B@2', 'C@3']);
    },
  );

  test.each([
    ['*CHG1 * 05 A PIC X.\n       05 B PIC X.', ['B@0']],
    ['*      05 A PIC X.\n       05 B PIC X.', ['B@0']],
    ['01 R.\n       05 A PIC X.\n01 S.\n       05 B PIC X.', ['A@0']],
    ['05 ABCD PIC X.\n       05 B PIC X.', ['ABCD@0', 'B@1']],
    ['05 A\n       PIC X.\n       05 B PIC X.', ['A@0', 'B@1']],
  ])('takes no code for a change tag, nor a comment for code: %j', (copybook, expected) =>
    expect(columns({ 'r.cpy': copybook })).toEqual(expected),
  );

  test.each([
    ['000100 05 A PIC X.\n*      05 B PIC X.', /r.cpy:2: this line could be a comment/],
    ['05 A PIC X.\n05 B PIC Q.', /r.cpy:2:.* the picture Q/],
    ['05 A PIC X. 05 B PIC X. 05 C REDEFINES A PIC X.', /REDEFINES must name the item just before/],
    ['05 T PIC X OCCURS 1 TO 3 DEPENDING ON N.', /N must stand in the record/],
    ['COPY R.', /r.cpy copies itself/],
    ['COPY OTHER.', /there is no copybook OTHER/],
  ])('refuses %j', (copybook, message) =>
    expect(new Project({ 'r.cpy': copybook }).restage('schema', 'r.cpy').stderr).toMatch(message),
  );
});

describe('tables that vary', () => {
  const COPYBOOK = '05 N PIC 9. 05 T OCCURS 0 TO 2 DEPENDING ON N. 10 A PIC X. 05 Z PIC X.';
  const FORMS = {
    fixed: 'f2c1c2e9 f0e84040 f1c3e740',
    variable: '00080000 f2c1c2e9 00060000 f0e8 00070000 f1c3e7',
    blocked: '00190000 00080000 f2c1c2e9 00060000 f0e8 00070000 f1c3e7',
    lines: 'f2c1c2e9 25 f0e8 25 f1c3e7 25',
  };

  test.each(Object.entries(FORMS))('are read and written in %s records', async (records, bytes) => {
    const project = await readOf(COPYBOOK, bytes, { records });
    expect(project.lines('out.csv')).toEqual(['N,A_1,A_2,Z', '2,A,B,Z', '0,NULL,NULL,Y', '1,C,NULL,X']);
    await project.run(writing({ records }));
    expect(bytesOf(project, 'back.dat')).toBe(bytes.replaceAll(' ', ''));
    await project.run(reading({ records, rows: 'T' }));
    expect(project.lines('out.csv')).toEqual(['N,A,Z', '2,A,Z', '2,B,Z', '1,C,X']);
  });

  test.each([
    ['sizes that leave out their own bytes', '00040000 f2c1c2e9 00020000 f0e8'],
    ['little-endian sizes', '00000400 f2c1c2e9 00000200 f0e8'],
  ])('are read with %s', async (_, bytes) => {
    const project = await readOf(COPYBOOK, bytes, { records: 'variable' });
    expect(project.lines('out.csv').slice(1)).toEqual(['2,A,B,Z', '0,NULL,NULL,Y']);
  });

  test.each([
    ['fixed', 'f1c140e9 f1c3e740'],
    ['variable', '00080000 f1c1c2e9 00080000 f1c3e740'],
  ])('make a bad row of a %s record that has more than its count says', async (records, bytes) => {
    const project = await readOf(COPYBOOK, bytes, { records });
    expect(project.lines('out.csv').slice(1)).toEqual(['1,C,NULL,X']);
    expect(project.read('bad.csv')).toContain('the record has 4 bytes, and its fields take 3');
  });

  describe('with a row for each occurrence', () => {
    const files = (trailer, records = ['2101a2b', '020', '1303c', '040']) => ({
      'r.cpy': '05 N PIC 9. 05 FEE PIC 9V9. 05 T OCCURS 0 TO 2 DEPENDING ON N. 10 A PIC 9. 10 B PIC X.',
      'in.dat': text([...Array(30).fill(records).flat(), trailer]),
    });
    const control = { trailer: 'T {rows} {sum FEE} {sum A}' };
    const stages = (more) =>
      reading({ encoding: 'UTF-8', records: 'lines', rows: 'T', skipFoot: 1, control, ...more });

    test.each(Object.entries(SETTINGS))('count each record once, even with none: %s', async (_, options) => {
      const project = new Project(files('T 120 3000 180'));
      const report = await project.run(stages(), options);
      expect([report.links.IN, report.stages.IN.filtered]).toEqual([90, 60]);
      await project.run(stages({ keepEmpty: true }), options);
      expect(project.lines('out.csv').slice(1, 6)).toEqual([
        '2,1.0,1,a',
        '2,1.0,2,b',
        '0,2.0,NULL,NULL',
        '1,3.0,3,c',
        '0,4.0,NULL,NULL',
      ]);
    });

    test.each([
      ['T 90 3000 180', '90 rows, but 120 came'],
      ['T 120 300 180', 'adds up to 30.0, but what came adds up to 300.0'],
    ])('are not passed by the trailer %s', async (trailer, message) => {
      expect((await new Project(files(trailer)).failure(stages())).message).toContain(message);
    });

    test('reject a bad record that has none, and count one with a bad occurrence once', async () => {
      const report = await new Project(files('T 60 300 30', ['0x0', '210xa1b'])).run(stages());
      expect([report.links.IN, report.stages.IN.rejected, report.stages.IN.filtered ?? 0]).toEqual([
        30, 60, 0,
      ]);
    });

    test('keep an outer occurrence whose own table has none', async () => {
      const copybook = '05 O OCCURS 2. 10 N PIC 9. 10 I PIC X OCCURS 0 TO 1 DEPENDING ON N. 05 Z PIC X.';
      const project = await readOf(copybook, 'f1c1f0e9 25 f0f1c2e8 25', {
        records: 'lines',
        rows: 'I',
        keepEmpty: true,
      });
      expect(project.lines('out.csv')).toEqual(['N,I,Z', '1,A,Z', '0,NULL,Z', '0,NULL,Y', '1,B,Y']);
      const summing = reading({ rows: 'I', control: { trailer: '{sum N}' } });
      expect((await project.failure(summing)).message).toContain('N cannot be summed');
    });
  });

  test('may leave old bytes at the end of a record', async () => {
    const project = await readOf('05 N PIC 9. 05 A PIC X OCCURS 0 TO 2 DEPENDING ON N.', 'f1c1c2');
    expect(project.lines('out.csv')[1]).toBe('1,A,NULL');
  });

  test('make a bad row of a count beyond their size', async () => {
    const project = await readOf(COPYBOOK, 'f3c1c2e9 f1c3e740');
    expect([project.lines('out.csv').slice(1), project.lines('bad.csv').length]).toEqual([['1,C,NULL,X'], 1]);
  });

  test.each(Object.entries(FORMS).slice(0, 3))(
    'fail the run where %s records are cut short',
    async (records, bytes) => {
      const cut = hex(bytes).subarray(0, -1);
      const { IN, OUT } = reading({ records });
      const project = new Project({ 'r.cpy': COPYBOOK, 'in.dat': cut });
      expect((await project.failure({ IN, OUT })).message).toMatch(/^in.dat/);
      expect(project.has('out.csv')).toBe(false);
    },
  );

  describe.each(Object.keys(FORMS))('many %s records', (records) => {
    test.each(Object.entries(SETTINGS))('keep their order: %s', async (_, options) => {
      const lines = [
        'N,A_1,A_2,Z',
        ...range(9000, (at) => ['0,NULL,NULL', '1,a,NULL', '2,b,c'][at % 3] + `,${at % 7}`),
      ];
      const project = new Project({ 'r.cpy': COPYBOOK, 'out.csv': text(lines) });
      await project.run(writing({ path: 'in.dat', records }));
      await project.run(reading({ records }), {
        ...options,
        tuning: { ...options.tuning, splitBytes: 9000 },
      });
      expect(project.lines('out.csv')).toEqual(lines);
    });
  });
});

test.each([
  ['IBM037', '4a 5a ba', '¢!['],
  ['IBM500', '4a 5a 4f', '[]!'],
  ['IBM1047', 'ad bd 5f', '[]^'],
  ['IBM273', '4a 5a e0', 'ÄÜÖ'],
  ['IBM1140', '9f', '€'],
  ['IBM935', 'c1 0e 5b cf 57 c3 0f c2', 'A中文B'],
  ['IBM1388', 'c1 0e 5b cf 57 c3 0f c2', 'A中文B'],
])('%s is read and written', async (encoding, bytes, value) => {
  const project = await readOf(`05 A PIC X(${hex(bytes).length}).`, bytes, { encoding });
  expect(project.lines('out.csv')[1]).toBe(value);
  await project.run(writing({ encoding }));
  expect(bytesOf(project, 'back.dat')).toBe(bytes.replaceAll(' ', ''));
});

test.each(['IBM037', 'IBM500', 'IBM1047', 'IBM273', 'IBM1025'])(
  'every byte of %s is read as its table has it',
  async (encoding) => {
    const bytes = range(191, (at) => 0x41 + at);
    const project = new Project({ 'r.cpy': '05 A PIC X.', 'in.dat': Buffer.from(bytes) });
    await project.run({ IN: read('in.dat', { ...MAINFRAME, encoding }), OUT: write('IN', 'out.jsonl') });
    const characters = project.lines('out.jsonl').map((line) => JSON.parse(line).A);
    expect(characters).toEqual([...iconv().decode(Buffer.from(bytes), encoding)]);
  },
);

test.each([
  ['X(2)', 'abc'],
  ['X(2)', '東'],
  ['9(2)', '100'],
  ['9(2)', '-1'],
  ['9(2) COMP-3', '100'],
  ['S9V9', '0.25'],
  ['Z9', '-1'],
])('PIC %s cannot be given %s', async (picture, value) => {
  const project = new Project({ 'r.cpy': `05 A PIC ${picture}.`, 'out.csv': `A\n${value}\n` });
  expect((await project.failure(writing())).message).toContain('A');
  expect(project.has('back.dat')).toBe(false);
});

test('a record of a longer layout is not read as the first', async () => {
  const bytes = '00050000 c1 00070000 c2c2c2';
  const project = await readOf('01 A PIC X. 01 B PIC X(3).', bytes, { records: 'variable' });
  expect([project.lines('out.csv'), project.lines('bad.csv').length]).toEqual([['A', 'A'], 1]);
});

test.each([
  ['aabb\nccdd\neeff\ngghh\n', {}, 'Set records: lines'],
  ['aabb\r\nc\r\neeff\r\ng', {}, 'Set records: lines'],
  ['a@b.no,1\nc@d.no,2\ne@f.no,33\n', { encoding: 'IBM037' }, 'it is in ASCII'],
  ['name;city\nÅse;Tromsø\n\n', { encoding: 'IBM037' }, 'it is in ASCII'],
  ['a,b\n1,2\n', { encoding: 'IBM037' }, 'it is in ASCII'],
  ['a,b\n1,2\n', { encoding: 'IBM037', schema: undefined }, 'it is in ASCII'],
  ['\0\x04\0\0aabb'.repeat(4), {}, 'Set records: variable'],
  ['\0\0\x04\0aabb'.repeat(4), {}, 'Set records: variable'],
  ['aabbccddeeffgghh', { encoding: 'IBM037' }, 'it is in ASCII'],
])('%j is not read as fixed records with %j', async (content, more, message) => {
  const project = new Project({ 'r.cpy': '05 A PIC XX. 05 B PIC XX.', 'in.dat': content });
  expect((await project.failure(reading({ encoding: 'UTF-8', ...more }))).message).toContain(message);
});

describe.each(['back.dat', 'back.dat.gz'])('an append to %s', (path) => {
  const [pack, unpack] = path.endsWith('.gz') ? [gzipSync, gunzipSync] : [Buffer.from, Buffer.from];
  const projectWith = (old) =>
    new Project({ 'r.cpy': '05 A PIC XX.', 'out.csv': 'A\nB\n', [path]: pack(hex(old)) });
  const appending = (records) => writing({ path, records, mode: 'append' });
  const stored = (project) => unpack(fs.readFileSync(project.path(path)));

  test.each([
    ['fixed', 'c1c1', 'c240'],
    ['variable', '00060000 c1c1', '00060000 c240'],
    ['blocked', '000a0000 00060000 c1c1', '000a0000 00060000 c240'],
    ['lines', 'c1c1 25', 'c240 25'],
    ['lines', 'c1c1', '25 c240 25'],
  ])('follows the %s records %s', async (records, old, added) => {
    const project = projectWith(old);
    await project.run(appending(records));
    expect(stored(project)).toEqual(hex(old + added));
  });

  test.each([
    ['fixed', 'c1c1 c2', 'has 3 bytes, and a record has 2'],
    ['variable', '00060000 c1c1 00060000 c1', 'at record 2, the file ends inside this record'],
    ['variable', '00060000 c1c1 0006', 'at record 2, the file ends inside this record'],
    ['variable', '00020000 c1c1', "are not IBM's"],
    ['variable', '000a0000 00060000 c1c1', 'its records are blocked'],
    ['blocked', '00100000 00060000 c1c1', 'the file ends inside a block'],
    ['lines', 'c1c1 15', 'Set lineEnd: nl'],
  ])('is refused as %s records after %s', async (records, old, message) => {
    const project = projectWith(old);
    expect((await project.failure(appending(records))).message).toContain(message);
    expect(stored(project)).toEqual(hex(old));
  });

  test.each(['UTF-8', 'IBM037', 'UTF-16LE'])('ends the last line of delimited %s first', async (encoding) => {
    const project = projectWith(iconv().encode('A', encoding).toString('hex'));
    await project.run(writing({ path, schema: undefined, encoding, mode: 'append' }));
    expect(iconv().decode(stored(project), encoding)).toBe('A\nB\n');
  });
});

test('delimited EBCDIC may end its lines in NL', async () => {
  const project = await readOf('', 'c1 6b c2 15 f1 6b f2 15', { schema: undefined });
  expect(project.lines('out.csv')).toEqual(['A,B', '1,2']);
});

test('restage diff takes a copybook and its settings', () => {
  const project = new Project({
    'r.cpy': '05 K PIC X. 05 A PIC X.',
    a: hex('00060000 c1c1'),
    b: hex('00060000 c1c2'),
  });
  const flags = '--key K --schema r.cpy --encoding IBM037 --records variable'.split(' ');
  expect(project.restage('diff', 'a', 'b', ...flags).stdout).toBe('K,A,ETL_FLAG\nA,B,U\n');
});

describe.each(['fixed', 'variable'])('two snapshots of %s records', (records) => {
  const COPYBOOK = '05 ID PIC 9(5) COMP-3. 05 NAME PIC X(6). 05 AMT PIC S9(5)V99 COMP-3.';
  const SCHEMA = { ID: 'decimal[5,0]', NAME: 'string', AMT: 'decimal[7,2]' };
  const row = (id, version = 0) => `${id},n${id % 50},${id + version}.50`;
  const comparing = (source) => ({
    OLD: source('old'),
    NEW: source('new'),
    IT: { type: 'compare', before: 'OLD', after: 'NEW', key: ['ID'] },
    OUT: write('IT', 'out.csv'),
  });

  test.each(Object.entries(SETTINGS))('compare as their text does: %s', async (_, options) => {
    const project = new Project({
      'r.cpy': COPYBOOK,
      'old.csv': text(range(600, (id) => row(id))),
      'new.csv': text(range(600, (at) => row(604 - at, Number(at % 90 === 0)))),
    });
    const asText = (night) => read(`${night}.csv`, { schema: SCHEMA });
    for (const night of ['old', 'new'])
      await project.run({ IN: asText(night), OUT: write('IN', `${night}.dat`, { ...MAINFRAME, records }) });
    await project.run(comparing(asText), options);
    const expected = project.rows('out.csv');
    expect(expected).toHaveLength(16);
    const asRecords = (night) => read(`${night}.dat`, { ...MAINFRAME, records });
    for (const _ of ['first', 'with cached digests']) {
      await project.run(comparing(asRecords), options);
      expect(project.rows('out.csv')).toEqual(expected);
    }
  });
});

test('records that differ only in a filler or in the spelling of a sign are no change', async () => {
  const project = new Project({
    'r.cpy': '05 ID PIC 9. 05 FILLER PIC X. 05 AMT PIC S9 COMP-3.',
    'old.dat': hex('f1 40 1c f2 40 2c f3 40 3c'),
    'new.dat': hex('f1 00 1c f2 40 2f f3 40 3d'),
  });
  await project.run({
    OLD: read('old.dat', MAINFRAME),
    NEW: read('new.dat', MAINFRAME),
    IT: { type: 'compare', before: 'OLD', after: 'NEW', key: ['ID'] },
    OUT: write('IT', 'out.csv'),
  });
  expect(project.lines('out.csv')).toEqual(['3,-3,U']);
});

test('fixed records may start with their own size', async () => {
  const project = await readOf('05 N PIC 9(4) COMP. 05 FILLER PIC XX. 05 A PIC X.', '00050000c1'.repeat(5));
  expect(project.lines('out.csv').slice(1)).toEqual(Array(5).fill('5,A'));
});

test('restage preview takes the framing, and says why no record is good', () => {
  const project = new Project({ 'r.cpy': '05 A PIC 9.', a: hex('00050000 f1'), b: hex('00050000 4b') });
  const flags = '--schema r.cpy --encoding IBM037 --records variable'.split(' ');
  expect(project.restage('preview', 'a', ...flags).stdout).toBe('A\n1\n');
  expect(project.restage('preview', 'b', ...flags).stderr).toContain('the bytes 4b are not');
});
