import { execFileSync } from 'node:child_process';
import * as fs from 'node:fs';
import { gunzipSync, gzipSync } from 'node:zlib';
import fc from 'fast-check';
import iconv from 'iconv-lite';
import { describe, expect, test } from 'vitest';
import { formatRows, parseRows } from './support/plain-csv.js';
import { Project, range, read, SETTINGS, text, through, write } from './support/project.js';
import { runs } from './support/setup.js';

const ABC = { a: 'nullable string', b: 'nullable string', c: 'nullable string' };
const BARE = { schema: ABC, header: false };
const copy = (reading, writing, from = 'in.csv', to = 'out.csv') => ({
  IN: read(from, reading),
  OUT: write('IN', to, writing),
});

describe('reading', () => {
  const cell = fc.option(
    fc
      .array(fc.constantFrom('a', '東', '億', ',', '|', '"', '\n', '\r\n', '\nx,y,z\n', ' ', '\\N'), {
        maxLength: 4,
      })
      .map((parts) => parts.join('')),
  );
  const table = fc.array(fc.tuple(cell, cell, cell), { minLength: 1, maxLength: 6 });
  const style = fc.record({
    delimiter: fc.constantFrom(',', '|', '|@|'),
    lineEnd: fc.constantFrom('\n', '\r\n'),
    quotesAll: fc.boolean(),
  });

  test('gives the same rows wherever the file is split', async () => {
    const project = new Project();
    await fc.assert(
      fc.asyncProperty(
        table,
        style,
        fc.constantFrom('UTF-8', 'GBK'),
        fc.boolean(),
        async (rows, format, encoding, endsLine) => {
          const source = formatRows(rows, format);
          const bytes = iconv.encode(endsLine ? source : source.slice(0, -format.lineEnd.length), encoding);
          project.write({ 'in.csv': bytes });
          for (let splitBytes = 1; splitBytes <= bytes.length; splitBytes++) {
            const reading = { ...BARE, nulls: '\\N', delimiter: format.delimiter, encoding };
            await project.run(copy(reading, { nulls: '\\N' }), { tuning: { splitBytes } });
            expect(parseRows(project.read('out.csv'))).toEqual(rows);
          }
        },
      ),
      runs(20),
    );
  });

  test('reads back what was written, in any dialect', async () => {
    const project = new Project();
    const dialect = fc.record({
      delimiter: fc.constantFrom(',', '||', 'aa', '\t'),
      finalDelimiter: fc.constantFrom('', ',', '||', ';'),
      lineEnd: fc.constantFrom('lf', 'crlf', '\x1e'),
      encoding: fc.constantFrom('UTF-8', 'MS936', 'UTF-16'),
      nulls: fc.constantFrom('', 'NULL'),
    });
    await fc.assert(
      fc.asyncProperty(table, dialect, fc.constantFrom('mid', 'mid.gz'), async (rows, settings, middle) => {
        project.write({ 'in.csv': formatRows(rows) });
        await project.run(copy({ ...BARE, nulls: '\\N' }, settings, 'in.csv', middle));
        await project.run(copy({ ...BARE, ...settings }, { nulls: '\\N' }, middle));
        expect(parseRows(project.read('out.csv'))).toEqual(rows);
      }),
      runs(300),
    );
  });

  test.each(Object.entries(SETTINGS))(
    'keeps the order of a file whose quoted cells look like records: %s',
    async (_, settings) => {
      const rows = range(300, (row) => [
        String(row),
        range(row % 7 === 0 ? 30 : 0, () => '1,2,3\n').join(''),
        'z',
      ]);
      const project = new Project({ 'in.csv': formatRows(rows) });
      await project.run(copy({ schema: ABC }), settings);
      expect(parseRows(project.read('out.csv'))).toEqual(rows);
    },
  );

  test('takes a record far larger than a block', async () => {
    const large = 'x"\n'.repeat(1_000_000);
    const project = new Project({
      'in.csv': formatRows([
        ['1', large, '2'],
        ['3', '4', '5'],
      ]),
    });
    await project.run({
      IN: read('in.csv', { schema: ABC }),
      BY: { type: 'sort', from: 'IN', by: ['a desc'] },
      OUT: write('BY', 'out.csv'),
    });
    expect(
      project.read('out.csv') ===
        formatRows([
          ['3', '4', '5'],
          ['1', large, '2'],
        ]),
    ).toBe(true);
  });

  test.each(
    Object.entries({
      'a byte-order mark and CRLF': '\uFEFFid,name\r\n1,Ann\r\n2,Bob\r\n',
      'carriage returns alone': 'id,name\r1,Ann\r2,Bob\r',
      semicolons: 'id;name\n1;Ann\n2;Bob',
      tabs: 'id\tname\n1\tAnn\n2\tBob\n',
      'padded, quoted names': '" id"|name\t\n1|Ann\n2|Bob\n',
      'blank lines and rows of delimiters': '\n\nid,name\n\n1,Ann\n,\n  \n2,Bob\n,\n\x1a',
      'a title': 'Customers\nid,name\n1,Ann\n2,Bob\n',
      'a title that a spreadsheet padded': 'Customers,\n,\nid,name\n1,Ann\n2,Bob\n',
      'a title with commas above semicolons': 'Customers, 1 March, 2026\nid;name\n1;Ann\n2;Bob\n',
      'a separator line': 'sep=;\nid;name\n1;Ann\n2;Bob\n',
    }),
  )('finds the table in a file with %s', async (_, content) => {
    expect(await through(content, undefined, { writing: { header: true } })).toEqual([
      'id,name',
      '1,Ann',
      '2,Bob',
    ]);
  });

  test('matches a header to a schema by name', async () => {
    const reading = {
      header: true,
      schema: { id: 'int32', amount: 'nullable decimal[5,2]' },
      decimalSeparator: ',',
    };
    expect(await through('Report;1 March\nAMOUNT;Id\n1,5;007\n;8\n', undefined, { reading })).toEqual([
      '7,1.50',
      '8,',
    ]);
  });

  test('keeps null, empty text and a quoted marker apart', async () => {
    const options = { reading: { nulls: 'NULL' }, writing: { nulls: '' } };
    expect(await through('a,b,c\nNULL,,"NULL"\n', undefined, options)).toEqual([',"",NULL']);
  });

  test('takes a quote inside a field as text', async () => {
    expect(await through('a,b\n5" disk,x\n3,say "hi"\n')).toEqual(['"5"" disk",x', '3,"say ""hi"""']);
  });

  test('matches a long delimiter from left to right', async () => {
    expect(
      await through('aaa1aaaaaa\n', undefined, {
        reading: { header: false, delimiter: 'aaa' },
        writing: { header: true },
      }),
    ).toEqual(['1,2,3,4', ',1,,']);
  });

  test('honours the properties of a schema file', async () => {
    const project = new Project({
      'in.csv': "1|'a|b'|01.03.2026|\r\n-|NULL|?|\r\n",
      'in.schema': `// a comment\nrecord nullable {final_delim='|', delim='|', quote=single, null_field='NULL', record_delim_string='\\r\\n'}
        (n: int32 {null_field='-', quote=none,}; s: string[]; d: date {date_format="%dd.%mm.%yyyy", null_field='?'})`,
    });
    await project.run(copy({ schema: 'in.schema' }, { nulls: 'NULL' }));
    expect(project.lines('out.csv')).toEqual(['1,a|b,2026-03-01', 'NULL,NULL,NULL']);
    await project.run(copy({ schema: 'in.schema' }, { schema: 'in.schema' }));
    expect(project.read('out.csv')).toBe(project.read('in.csv'));
  });

  test('passes over head and foot lines', async () => {
    expect(
      await through('HDR "\n1,2,3\nTRL 1\nEND\n\n', undefined, {
        reading: { schema: ABC, skipHead: 1, skipFoot: 2 },
      }),
    ).toEqual(['1,2,3']);
  });

  test('reads the files of a glob in order, each by its own header', async () => {
    const project = new Project({
      'p2.csv': 'B;A\n4;3\n',
      'p1.csv': 'a,b\n1,2\n',
      'p3.csv': '',
      'p4.csv.gz': gzipSync('\uFEFFa,b\n5,6\n'),
    });
    await project.run(copy({}, { header: true }, 'p*.csv*'));
    expect(project.lines('out.csv')).toEqual(['a,b', '1,2', '3,4', '5,6']);
  });

  test('reads a pipe', async () => {
    const project = new Project();
    execFileSync('mkfifo', [project.path('in.csv')]);
    await Promise.all([project.run(copy()), fs.promises.writeFile(project.path('in.csv'), 'a,b\n1,2\n')]);
    expect(project.lines('out.csv')).toEqual(['1,2']);
  });
});

describe('bad input', () => {
  const typed = { schema: { id: 'int32', name: 'string[max=3]' } };
  test.each([
    ['a,b\n1,2\n1,2,3\n', {}, /^in.csv:3: expected 2 fields, but found 3/],
    ['a,b\n"x\ny",2\n1\n', {}, /^in.csv:4: expected 2 fields, but found 1/],
    ['a,b\n1,2,\n', {}, /in.csv:2: [^]*finalDelimiter/],
    ['a,b\n1,"open\n2,x\n', {}, /^in.csv:2: a quote .* never closed[^]*quote: none/],
    ['a,b\n1,"x"y\n', {}, /^in.csv:2: a quoted field goes on/],
    [
      Buffer.from('a,b\n1,2\n\xb6\xab,3\n', 'latin1'),
      {},
      /^in.csv:3: the text is not valid UTF-8[^]*encoding/,
    ],
    [
      Buffer.from('a,b\n1,2\n\x81\x20,3\n', 'latin1'),
      { encoding: 'GBK' },
      /^in.csv:3: the text is not valid GBK/,
    ],
    [iconv.encode('a,b\n', 'utf16'), {}, /^in.csv:1: [^]*encoding: UTF-16/],
    ['a,A\n1,2\n', {}, /^in.csv:1: the header has two columns named "A"/],
    ['a,b;c\n1,2;3\n', {}, /could be "," or ";"[^]*delimiter/],
    ['', {}, /^in.csv: the file is empty/],
    ['1,a\nx,b\n', typed, /^in.csv:2: id: "x" is not a number/],
    ['1,a\n,b\n', typed, /^in.csv:2: id: there is no value[^]*nullable int32/],
    ['1,東西南\n2,abcd\n', typed, /^in.csv:2: name: "abcd" is too long for string\[max=3\]/],
    ['id,name\n1,a\n', { ...typed, header: false }, /^in.csv:1: [^]*header: true/],
    [
      'id,nmae\n1,a\n',
      { ...typed, header: true },
      /^in.csv:1: the header does not match the schema: it lacks "name"[^]*Did you mean nmae/,
    ],
    ['id,name,x\n1,a,b\n', { ...typed, header: true }, /^in.csv:1: .* has "x"[^]*must be in the schema/],
    ['01/02/2026\n', { schema: { d: 'date' } }, /^in.csv:1: d: "01\/02\/2026" is not a date[^]*dateFormat/],
    ['"1,5"\n', { schema: { n: 'decimal[3,1]' } }, /^in.csv:1: [^]*decimalSeparator/],
  ])('%j names its line and cause, and changes no output', async (content, reading, message) => {
    const project = new Project({ 'in.csv': content, 'out.csv': 'old\n' });
    expect(await project.failure(copy(reading))).toEqual({
      kind: 'run',
      message: expect.stringMatching(message),
    });
    expect(project.read('out.csv')).toBe('old\n');
    expect(project.files()).toEqual(['in.csv', 'out.csv']);
  });

  test.each(Object.entries(SETTINGS))('tells the first of many faults: %s', async (_, settings) => {
    const project = new Project({ 'in.csv': text(range(2000, (row) => `${row > 1200 ? 'x' : row},a`)) });
    expect((await project.failure(copy(typed), settings)).message).toMatch(/^in.csv:1202: /);
  });

  test.each(Object.entries(SETTINGS))('goes to the reject link with its line: %s', async (_, settings) => {
    const lines = range(
      900,
      (row) => ({ 5: 'x,東', 300: '1,2,3', 301: '"1"2,a', 899: '9,long' })[row] ?? `${row},東`,
    );
    const project = new Project({ 'in.csv.gz': gzipSync(iconv.encode(text(lines), 'GBK')) });
    const report = await project.run(
      { ...copy({ ...typed, encoding: 'GBK' }, {}, 'in.csv.gz'), BAD: write('IN.reject', 'bad.csv') },
      settings,
    );
    expect(
      parseRows(project.read('bad.csv')).map(([source, line, column, , record]) => [
        source,
        line,
        column,
        record,
      ]),
    ).toEqual([
      ['in.csv.gz', '6', 'id', 'x,東'],
      ['in.csv.gz', '301', '', '1,2,3'],
      ['in.csv.gz', '302', '', '"1"2,a'],
      ['in.csv.gz', '900', 'name', '9,long'],
    ]);
    expect(report).toMatchObject({ status: 'warning', links: { IN: 896, 'IN.reject': 4, OUT: 896 } });
  });

  test('stops past maxRejects', async () => {
    const project = new Project({ 'in.csv': 'x,a\ny,b\n' });
    const job = (maxRejects) => ({ ...copy({ ...typed, maxRejects }), BAD: write('IN.reject', 'bad.csv') });
    expect((await project.failure(job(1))).message).toMatch(/^in.csv:2: [^]*maxRejects/);
    expect((await project.run(job(2))).links.BAD).toBe(2);
  });

  test('never sets aside, as one row, the records that a broken quote swallowed', async () => {
    const project = new Project({ 'in.csv': 'a,b\n1,"open\n2,x\n3,"y"\n' });
    expect((await project.failure({ ...copy(), BAD: write('IN.reject', 'bad.csv') })).message).toMatch(
      /^in.csv:2: a quote/,
    );
  });

  test('reads many gzip files, small and large, in their order', async () => {
    const parts = range(12, (part) => range(part % 4 ? 3 : 50_000, (row) => `${part}.${row}`));
    const project = new Project(
      Object.fromEntries(parts.map((rows, part) => [`${10 + part}.gz`, gzipSync(text(['a', ...rows]))])),
    );
    await project.run({ IN: read('*.gz'), OUT: write('IN', 'out.csv') }, { nodes: 3 });
    expect(project.read('out.csv') === text(parts.flat())).toBe(true);
  });

  test.each([50, 50_000])('refuses a cut gzip file of %i rows', async (rows) => {
    const project = new Project({ 'in.gz': gzipSync(text(range(rows))).subarray(0, -9) });
    expect((await project.failure(copy({}, {}, 'in.gz'))).message).toMatch(
      /^in.gz: this is not a whole gzip file/,
    );
  });

  test('fails a run whose input changes under it', async () => {
    const project = new Project({ 'in.csv': 'a,b\n1,2\n' });
    const onEvent = ({ type }) => type === 'progress' && fs.appendFileSync(project.path('in.csv'), '3,4\n');
    expect((await project.failure(copy(), { onEvent })).message).toMatch(/^in.csv: the file changed/);
  });
});

describe('writing', () => {
  test('appends under one header, and refuses another', async () => {
    const project = new Project({ 'in.csv': 'a,b\n1,2\n', 'other.csv': 'b,a\n1,2\n', 'out.csv': 'a,b\n0,0' });
    for (const path of ['out.csv', 'out.csv', 'new/out.gz', 'new/out.gz'])
      await project.run(copy({}, { mode: 'append', header: true }, 'in.csv', path));
    expect(project.read('out.csv')).toBe('a,b\n0,0\n1,2\n1,2\n');
    expect(gunzipSync(fs.readFileSync(project.path('new/out.gz'))).toString()).toBe('a,b\n1,2\n1,2\n');
    expect((await project.failure(copy({}, { mode: 'append', header: true }, 'other.csv'))).message).toMatch(
      /^out.csv: its header is a, b/,
    );
    expect((await project.failure(copy({}, { mode: 'create' }))).message).toMatch(
      /^out.csv: the file already exists/,
    );
  });

  test('goes through a link, and keeps the permissions of the file that it replaces', async () => {
    const project = new Project({ 'in.csv': 'a\n1\n', 'real.csv': '' });
    fs.chmodSync(project.path('real.csv'), 0o640);
    fs.symlinkSync('real.csv', project.path('out.csv'));
    await project.run(copy());
    expect(project.read('real.csv')).toBe('1\n');
    expect(fs.statSync(project.path('real.csv')).mode & 0o777).toBe(0o640);
  });

  test.each([
    [{ encoding: 'latin1' }, /^in.csv:3: b: "東" cannot be written in latin1/],
    [{ quote: 'none' }, /^in.csv:2: b: "x,y" cannot be written without quotes/],
    [{ schema: { a: 'int8' } }, /^in.csv:3: a: "300" does not fit int8/],
  ])('refuses what %j cannot hold', async (writing, message) => {
    expect(
      (await new Project({ 'in.csv': 'a,b\n1,"x,y"\n300,東\n' }).failure(copy({}, writing))).message,
    ).toMatch(message);
  });

  test('writes an empty row so that it reads back', async () => {
    expect(await through('a\n""\nx\n')).toEqual(['""', 'x']);
  });
});

describe('writing as DataStage does', () => {
  const reading = {
    header: true,
    nulls: '',
    schema: { shop: 'string', city: 'nullable string', visits: 'int32' },
  };
  const SHOPS = 'shop,city,visits\n7,Oslo,305\n"a,""b",,0\n';

  test('quoteAll quotes all but nulls, and unquoted columns only where they need it', async () => {
    const writing = { header: true, quoteAll: true, unquoted: ['SHOP'], nulls: 'NULL' };
    expect(await through(SHOPS, undefined, { reading, writing })).toEqual([
      '"shop","city","visits"',
      '7,"Oslo","305"',
      '"a,""b",NULL,"0"',
    ]);
  });

  test.each([
    [{ quoteAll: true, quote: 'none' }, 'quoteAll needs a quote character'],
    [{ unquoted: ['shop'] }, 'unquoted applies only with quoteAll'],
    [{ quoteAll: true, unquoted: ['shed'] }, 'no column shed'],
    [{ padDecimals: true, format: 'jsonl' }, 'padDecimals does not apply'],
  ])('refuses %j', async (writing, message) => {
    expect((await new Project({ 'in.csv': SHOPS }).failure(copy(reading, writing))).message).toContain(
      message,
    );
  });

  test.each([false, true])('padded decimals are read back, with quoteAll %s', async (quoteAll) => {
    const schema = {
      a: 'nullable decimal[6,2]',
      b: 'decimal[3,0]',
      c: 'decimal[2,2]',
      d: 'decimal[22,1]',
      n: 'int8',
    };
    const plain = [
      '61.50,815,0.05,-12345678901234567890.1,1',
      '-0.01,-7,-0.50,1234567890.0,2',
      ',0,0.00,0.0,3',
    ];
    const padded = await through(text(plain), undefined, {
      reading: { schema },
      writing: { padDecimals: true, quoteAll },
    });
    expect(padded).toEqual(
      [
        ' 0061.50, 815., .05,-012345678901234567890.1,1',
        '-0000.01,-007.,-.50, 000000000001234567890.0,2',
        ', 000., .00, 000000000000000000000.0,3',
      ].map((line) => (quoteAll ? line.replace(/[^,]+/g, '"$&"') : line)),
    );
    expect(await through(text(padded), undefined, { reading: { schema } })).toEqual(plain);
  });

  test.each([0, 1])(
    'with skipHead %i, a header and blank lines fail no job that reads its rejects',
    async (skipHead) => {
      const project = new Project({ 'in.csv': '"id","city"\r\n\r\n"1","Oslo"\r\n\r\n \r\n2,Rome\r\n\r\n' });
      await project.run({
        ...copy({ schema: { id: 'int32', city: 'string' }, header: false, skipHead }),
        BAD: write('IN.reject', 'bad.csv', { schema: { line: 'int64' } }),
      });
      expect(project.lines('out.csv')).toEqual(['1,Oslo', '2,Rome']);
      expect(project.lines('bad.csv')).toEqual(skipHead ? [] : ['1']);
    },
  );
});
