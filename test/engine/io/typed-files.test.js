// Parquet, Arrow and JSON Lines files, and tables of them in partition folders.
import { readFileSync } from 'node:fs';
import { DuckDBInstance } from '@duckdb/node-api';
import * as arrow from 'apache-arrow';
import fc from 'fast-check';
import { parquetWriteBuffer } from 'hyparquet-writer';
import { ByteWriter } from 'hyparquet-writer/src/bytewriter.js';
import { serializeTCompactProtocol } from 'hyparquet-writer/src/thrift.js';
import { deserializeTCompactProtocol } from 'hyparquet/src/thrift.js';
import polars from 'nodejs-polars';
import { describe, expect, test } from 'vitest';
import { copyJob, Project, range, read, SETTINGS, text, write } from '../../support/project.js';
import { runs } from '../../support/setup.js';

async function duck(project, sql) {
  const connection = await (await DuckDBInstance.create()).connect();
  const result = await connection.runAndReadAll(sql.replaceAll('@/', `${project.folder}/`));
  return result.getRows().map((row) => row.map(String).join('|'));
}

async function linesOf(project, path, reading = {}, options = {}) {
  await project.run({ IN: read(path, reading), OUT: write('IN', 'out.csv', { nulls: '~' }) }, options);
  return project.lines('out.csv');
}

const arrowFile = (columns, kind = 'file') => arrow.tableToIPC(new arrow.Table(columns), kind);
const vector = arrow.vectorFromArray;

const TYPES = [
  'int8',
  'uint16',
  'int64',
  'uint64',
  'decimal[9,2]',
  'decimal[38,10]',
  'sfloat',
  'dfloat',
  'date',
  'time',
  'timestamp',
  'raw',
  'string',
];
const schema = Object.fromEntries(TYPES.map((type, index) => [`c${index}`, `nullable ${type}`]));
const ROWS = [
  '-128,65535,-9223372036854775808,18446744073709551615,-0.01,9999999999999999999999999999.9999999999,0.1,1e+300,9999-12-31,23:59:59.999999,9999-12-31 23:59:59.999999,00ff,"东""\\\t😀"',
  TYPES.map(() => '~').join(),
  ...range(
    200,
    (n) =>
      `1,${n},${n},0,1.50,0.0000000001,2,0.3,0001-01-01,00:00:00,1969-12-31 23:59:59.000001,,${'x'.repeat(n % 3)}`,
  ),
];

describe.each(['parquet', 'arrow', 'jsonl', 'jsonl.gz'])('%s', (ending) => {
  test.each(Object.keys(SETTINGS))('keeps every value, in order, through an append: %s', async (name) => {
    const project = new Project({ 'in.csv': text(ROWS) });
    const IN = read('in.csv', { schema, nulls: '~' });
    for (const mode of ['replace', 'append'])
      await project.run({ IN, OUT: write('IN', `t.${ending}`, { mode }) }, SETTINGS[name]);
    expect(
      await linesOf(project, `t.${ending}`, ending.startsWith('json') ? { schema } : {}, SETTINGS[name]),
    ).toEqual([...ROWS, ...ROWS]);
  });

  test('may have no rows', async () => {
    const project = new Project({ 'in.csv': 'a\n' });
    await project.run({ IN: read('in.csv'), OUT: write('IN', `t.${ending}`) });
    expect(await linesOf(project, `t.${ending}`, { schema: { a: 'int32' } })).toEqual([]);
    if (ending === 'parquet')
      expect(await duck(project, "SELECT count(a) FROM '@/t.parquet'")).toEqual(['0']);
  });
});

describe('Parquet and Arrow', () => {
  test('other programs read what is written, and its statistics are right', async () => {
    const project = new Project({ 'in.csv': text(ROWS) });
    const IN = read('in.csv', { schema, nulls: '~' });
    await project.run(
      {
        IN,
        P: write('IN', 't.parquet', { compression: 'zstd' }),
        A: write('IN', 't.arrow'),
        J: write('IN', 't.jsonl'),
      },
      SETTINGS['tiny memory'],
    );
    expect(
      await duck(
        project,
        "SELECT c0, c3, c5, c12 FROM '@/t.parquet' WHERE c10 > TIMESTAMP '9999-12-31 23:59:59.9999'",
      ),
    ).toEqual(['-128|18446744073709551615|9999999999999999999999999999.9999999999|东"\\\t😀']);
    expect(await duck(project, "SELECT count(*), sum(c1) FROM '@/t.parquet'")).toEqual([
      `202|${65535 + 199 * 100}`,
    ]);
    expect(
      arrow
        .tableFromIPC(readFileSync(project.path('t.arrow')))
        .getChild('c2')
        .get(0),
    ).toBe(-(2n ** 63n));
    expect(JSON.parse(project.lines('t.jsonl')[0])).toMatchObject({
      c4: -0.01,
      c8: '9999-12-31',
      c12: '东"\\\t😀',
    });
  });

  test("reads DuckDB's types, and only the columns that are wanted", async () => {
    const project = new Project();
    await duck(
      project,
      `COPY (SELECT true b, 1.5::DECIMAL(4,1) d, TIMESTAMP_MS '2026-03-01 08:00:00.123' ms, TIMESTAMPTZ '2026-03-01 08:00:00+08' tz,
        [{'n': 9007199254740993, 's': 'a"'}, NULL] nested, MAP {1: DATE '2026-03-01'} m, 'x'::ENUM('x') e, NULL z) TO '@/t.parquet'`,
    );
    expect(await linesOf(project, 't.parquet')).toEqual([
      '1,1.5,2026-03-01 08:00:00.123000,2026-03-01 00:00:00,"[{""n"":9007199254740993,""s"":""a\\""""},null]","{""1"":""2026-03-01""}",x,~',
    ]);
    expect(await linesOf(project, 't.parquet', { schema: { E: 'string', D: 'decimal[5,2]' } })).toEqual([
      'x,1.50',
    ]);
  });

  test('a value that restage cannot hold is a bad row, and a compare does not take it for deleted', async () => {
    const project = new Project({ 'old.csv': 'id,f,ns\n1,1,2026-03-01\n2,1,2026-03-01\n3,1,2026-03-01\n' });
    await duck(
      project,
      "COPY (FROM (VALUES (1, 1::DOUBLE, TIMESTAMP_NS '2026-03-01'), (2, 'nan', '2026-03-01'), (3, 1, '2026-03-01 00:00:00.000000001')) v(id, f, ns)) TO '@/t.parquet'",
    );
    expect((await project.failure({ IN: read('t.parquet'), OUT: write('IN', 'out.csv') })).message).toMatch(
      /^t.parquet:2: f: the value is not a finite number/,
    );
    await project.run({
      OLD: read('old.csv', { header: true, schema: { id: 'int32', f: 'dfloat', ns: 'timestamp' } }),
      IN: read('t.parquet'),
      DIFF: { type: 'compare', before: 'OLD', after: 'IN', key: ['id'] },
      OUT: write('DIFF', 'out.csv'),
      BAD: write('IN.reject', 'bad.csv'),
    });
    expect(project.lines('out.csv')).toEqual([]);
    expect(project.lines('bad.csv')).toEqual([
      expect.stringMatching(/^t.parquet,2,f,/),
      expect.stringMatching(/^t.parquet,3,ns,.*finer than/),
    ]);
  });

  test("reads Spark's INT96 timestamps beyond the year 2262", async () => {
    const value = Buffer.alloc(12);
    value.writeBigInt64LE(86_399_999_999_000n);
    value.writeInt32LE(5_373_484, 8);
    const elements = [
      { name: 'root', num_children: 1 },
      { name: 'at', type: 'FIXED_LEN_BYTE_ARRAY', type_length: 12, repetition_type: 'REQUIRED' },
    ];
    const file = Buffer.from(
      parquetWriteBuffer({
        columnData: [{ name: 'at', data: [value] }],
        schema: elements,
        statistics: false,
      }),
    );
    // In Thrift, the type 7 and the length 12 become the type 3.
    file[file.lastIndexOf(Buffer.of(0x15, 14, 0x15, 24)) + 1] = 6;
    expect(await linesOf(new Project({ 't.parquet': file }), 't.parquet')).toEqual([
      '9999-12-31 23:59:59.999999',
    ]);
  });

  test("reads and appends to a file with empty lists in its footer, as pyarrow's have", async () => {
    const project = new Project({ 'in.csv': 'a\nx\n' });
    const put = (mode) => project.run({ IN: read('in.csv'), OUT: write('IN', 't.parquet', { mode }) });
    await put('replace');
    const file = readFileSync(project.path('t.parquet'));
    const start = file.length - 8 - file.readUInt32LE(file.length - 8);
    const footer = deserializeTCompactProtocol({
      view: new DataView(Uint8Array.from(file).buffer),
      offset: start,
    });
    // The chunk's size statistics, with no levels of repetition.
    footer.field_4[0].field_1[0].field_3.field_16 = { field_2: [], field_3: [0n, 1n] };
    // Its encodings, which some old writers do not list.
    footer.field_4[0].field_1[0].field_3.field_2 = [];
    delete footer.field_4[0].field_7;
    const writer = new ByteWriter();
    serializeTCompactProtocol(writer, footer);
    const bytes = Buffer.from(writer.getBuffer());
    const size = Buffer.from(Uint32Array.of(bytes.length).buffer);
    project.write({ 't.parquet': Buffer.concat([file.subarray(0, start), bytes, size, file.subarray(-4)]) });
    expect(await linesOf(project, 't.parquet')).toEqual(['x']);
    await put('append');
    expect(await linesOf(project, 't.parquet')).toEqual(['x', 'x']);
  });

  test("a filter does not trust Polars' bounds of wide decimals, and skips nothing that a schema refuses", async () => {
    const project = new Project();
    const amounts = polars
      .Series(
        'd',
        range(3000, (n) => String(n - 50)),
      )
      .cast(polars.Decimal(38, 2));
    polars.DataFrame([amounts]).writeParquet(project.path('t.parquet'));
    const stages = (where, schema) => ({
      IN: read('t.parquet', { schema }),
      SOME: { type: 'transform', from: 'IN', where },
      OUT: write('SOME', 'out.csv'),
    });
    await project.run(stages('d < 0'));
    expect(project.lines('out.csv')).toHaveLength(50);
    await duck(project, "COPY (SELECT 1 id, 'x' n) TO '@/t.parquet'");
    expect((await project.failure(stages('id > 2', { id: 'int32', n: 'int32' }))).message).toMatch(
      '"x" is not a number',
    );
  });

  test("an append keeps a Parquet file's metadata, and a refusal names the column", async () => {
    const project = new Project({ 'in.csv': 'n\n2\n' });
    await duck(
      project,
      "COPY (FROM (VALUES (1), (NULL)) t(n)) TO '@/t.parquet' (KV_METADATA {owner: 'risk'})",
    );
    const appending = (n) => ({
      IN: read('in.csv', { schema: { n }, header: true }),
      OUT: write('IN', 't.parquet', { mode: 'append' }),
    });
    await project.run(appending('int32'));
    expect(
      await duck(project, "SELECT key::TEXT, value::TEXT FROM parquet_kv_metadata('@/t.parquet')"),
    ).toEqual(['owner|risk']);
    expect((await project.failure(appending('int64'))).message).toMatch(/has n: int32 .* have n: int64/);
  });

  test('reads long texts from a dictionary beside lists', async () => {
    const project = new Project();
    await duck(
      project,
      `COPY (SELECT range n, repeat((range % 7)::TEXT, 1500) s, CASE WHEN range % 5 > 0 THEN range(range, range + range % 3) END l
        FROM range(50000)) TO '@/t.parquet'`,
    );
    await project.run({ IN: read('t.parquet'), OUT: write('IN', 'out.parquet') });
    expect(
      await duck(
        project,
        `SELECT count(*), count(*) FILTER (a.n = b.n AND a.s = b.s AND to_json(a.l)::TEXT IS NOT DISTINCT FROM b.l)
          FROM '@/t.parquet' a POSITIONAL JOIN '@/out.parquet' b`,
      ),
    ).toEqual(['50000|50000']);
  });

  test.each(['range', 'range::INT', 'range::TEXT', 'range / 3', 'range % 3 = 0', '[range]'])(
    "reads a long row group in the encodings of Parquet's second version: %s",
    async (value) => {
      const project = new Project();
      await duck(project, `COPY (SELECT ${value} v FROM range(20000)) TO '@/t.parquet' (PARQUET_VERSION v2)`);
      await project.run({ IN: read('t.parquet'), OUT: write('IN', 'out.parquet') });
      expect(
        await duck(
          project,
          "SELECT count(*) FILTER (a.v = cast_to_type(b.v, a.v)) FROM '@/t.parquet' a POSITIONAL JOIN '@/out.parquet' b",
        ),
      ).toEqual(['20000']);
    },
  );

  test('the files of a table may differ in order, case and type, but lose no column and no digit', async () => {
    const project = new Project({ 'log/_SUCCESS': '', 'log/.0.arrow.crc': 'x' });
    const table = (...files) =>
      linesOf(
        project.write(Object.fromEntries(files.map((own, n) => [`log/${n}.arrow`, arrowFile(own)]))),
        'log',
      );
    const [one, half, none] = [vector([1n]), vector([0.5]), vector([null], new arrow.Null())];
    expect(await table({ a: one, b: none }, { B: half, A: vector([2.5]) })).toEqual(['1,~', '2.5,0.5']);
    await expect(table({ a: one }, { a: one, A: half })).rejects.toThrow(/1.arrow: two columns are named A/);
    await expect(table({ a: one }, { a: one, b: half })).rejects.toThrow(
      /0.arrow: there is no column b, which .*1.arrow has/,
    );
    await expect(table({ a: vector([2n ** 53n + 1n]) }, { a: half })).rejects.toThrow(
      /0.arrow:1: a: .*more digits than a float keeps/,
    );
    expect(await linesOf(project, 'log', { schema: { a: 'decimal[20,1]' } })).toEqual([
      '9007199254740993.0',
      '0.5',
    ]);
  });

  test('a schema takes bytes for text, and a number for a date in the format given', async () => {
    const project = new Project();
    await duck(
      project,
      `COPY (SELECT encode('东') s, '12'::BLOB n, '\\xff'::BLOB b, 20260103 d, UUID '${'ab'.repeat(16)}' u) TO '@/t.parquet'`,
    );
    const schema = { s: 'string', n: 'int32', b: 'raw[max=1]', d: 'date', u: 'string' };
    expect(await linesOf(project, 't.parquet', { schema, dateFormat: '%yyyy%dd%mm' })).toEqual([
      `东,12,ff,2026-03-01,${'ab'.repeat(16)}`,
    ]);
    await expect(linesOf(project, 't.parquet', { schema: { b: 'string' } })).rejects.toThrow(
      /:1: b: the text is not valid UTF-8/,
    );
  });

  test('a null in a dictionary is a null, and bad text in a list is bad', async () => {
    const { Dictionary, Field, Int32, List, makeData, makeVector, Utf8 } = arrow;
    const dictionary = vector(['a', null], new Utf8());
    const child = makeData({ type: new Utf8(), length: 1, valueOffsets: [0, 1], data: [0xff] });
    const project = new Project({
      't.arrow': arrowFile({
        d: makeVector(
          makeData({ type: new Dictionary(new Utf8(), new Int32()), length: 1, data: [1], dictionary }),
        ),
        l: makeVector(
          makeData({ type: new List(new Field('item', new Utf8())), length: 1, valueOffsets: [0, 1], child }),
        ),
      }),
    });
    await expect(linesOf(project, 't.arrow', { schema: { d: 'string' } })).rejects.toThrow(
      /:1: d: there is no value/,
    );
    await expect(linesOf(project, 't.arrow', { schema: { l: 'string' } })).rejects.toThrow(
      /:1: l: the text is not valid UTF-8/,
    );
  });

  test.each(['parquet', 'arrow'])('a column may have an empty name: %s', async (format) => {
    const project = new Project({ 'in.jsonl': '{"":"x","a":"y"}\n' });
    await project.run({ IN: read('in.jsonl'), OUT: write('IN', `t.${format}`) });
    await project.run({ IN: read(`t.${format}`), OUT: write('IN', 'out.jsonl') });
    expect(project.read('out.jsonl')).toBe(project.read('in.jsonl'));
  });

  test('reads batches that share a dictionary or have their own, and does not stop at the first of two streams', async () => {
    const words = range(500, (n) => `word ${n}`);
    const [shared, type] = [vector(words), new arrow.Dictionary(new arrow.Utf8(), new arrow.Int32())];
    const project = new Project({
      'shared.arrow': arrowFile({ s: new arrow.Vector(words.map((_, n) => shared.slice(n, n + 1).data[0])) }),
      'own.arrow': arrowFile({ s: vector(['a', 'b'], type).concat(vector(['c'], type)) }, 'stream'),
    });
    expect(await linesOf(project, 'shared.arrow', {}, SETTINGS.threads)).toEqual(words);
    expect(await linesOf(project, 'own.arrow')).toEqual(['a', 'b', 'c']);
    project.write({ 'two.arrow': Buffer.concat(range(2, () => readFileSync(project.path('own.arrow')))) });
    await expect(linesOf(project, 'two.arrow')).rejects.toThrow(/there is more after the end of its stream/);
  });

  test("a damaged length in an Arrow file's footer is an error, and not a long wait", async () => {
    const file = Buffer.from(arrowFile(Object.fromEntries(range(77, (n) => [`c${n}`, vector([n])]))));
    const footer = file.length - 10 - file.readInt32LE(file.length - 10);
    file[file.indexOf(Buffer.of(77, 0, 0, 0), footer) + 3] = 0x40;
    const project = new Project({ 't.arrow': file, 'job.yaml': copyJob('t.arrow', 'out.csv') });
    expect(project.restage('run', 'job.yaml').stderr).toMatch(
      /t.arrow: this is not an Arrow file.*a list is longer/,
    );
  });

  test('a damaged count of rows in an Arrow file neither drops rows nor adds any', async () => {
    const whole = Buffer.from(arrowFile({ a: vector(range(77)), b: vector(range(77)) }));
    const counts = range(whole.length - 8).filter((at) => whole.readBigInt64LE(at) === 77n);
    expect(counts).toHaveLength(3);
    for (const at of counts)
      for (const count of [76, 78])
        await expect(linesOf(new Project({ 't.arrow': whole.with(at, count) }), 't.arrow')).rejects.toThrow(
          /t.arrow: this is not an Arrow file.*not of one length/,
        );
  });

  test("a damaged count of an Arrow file's buffers is an error", async () => {
    const file = Buffer.from(arrowFile({ s: vector(['too long to lie in its view'], new arrow.Utf8View()) }));
    file[file.indexOf(Buffer.of(1, 0, 0, 0, 1, 0, 0, 0, 0, 0, 0, 0)) + 7] = 2;
    await expect(linesOf(new Project({ 't.arrow': file }), 't.arrow')).rejects.toThrow(/a list is longer/);
  });

  test('an Arrow file whose offsets lead outside it is named', async () => {
    const items = arrow.vectorFromArray([[1.5], range(77, () => 2.5)]);
    const whole = Buffer.from(arrowFile({ items }));
    // The highest bytes of the footer's size, and of the end of the last list.
    for (const at of [whole.length - 7, whole.indexOf(Buffer.of(1, 0, 0, 0, 78, 0, 0, 0)) + 7])
      await expect(linesOf(new Project({ 't.arrow': whole.with(at, 1) }), 't.arrow')).rejects.toThrow(
        /t.arrow: this is not an Arrow file.*(no footer|a buffer is too short)/,
      );
  });

  test.each(['uncompressed', 'lz4', 'zstd'])("reads Polars' Arrow files: %s", async (compression) => {
    const project = new Project();
    const words = range(3000, (n) => (n % 7 ? `a rather long word ${n}` : null));
    polars.DataFrame({ n: range(3000), word: words }).writeIPC(project.path('t.arrow'), { compression });
    expect(await linesOf(project, 't.arrow')).toEqual(words.map((word, n) => `${n},${word ?? '~'}`));
  });

  test('reads a saved stream with a dictionary', async () => {
    const project = new Project({
      't.arrow': arrow.tableToIPC(
        arrow.tableFromJSON([{ s: 'a' }, { s: null }, { s: 'b' }, { s: 'a' }]),
        'stream',
      ),
    });
    expect(await linesOf(project, 't.arrow')).toEqual(['a', '~', 'b', 'a']);
  });

  test.each(['parquet', 'arrow'])(
    'a %s file that is cut short, or of another kind, or of other columns, is named',
    async (format) => {
      const project = new Project({ 'in.csv': 'a\n1\n', 'other.csv': 'b\n1\n' });
      await project.run({ IN: read('in.csv'), OUT: write('IN', `t.${format}`) });
      expect(
        (
          await project.failure({
            IN: read('other.csv'),
            OUT: write('IN', `t.${format}`, { mode: 'append' }),
          })
        ).message,
      ).toMatch(/not those of the rows to append/);
      for (const content of [
        readFileSync(project.path(`t.${format}`)).subarray(0, -9),
        '',
        'a,b\n1,2\n3,4\n',
      ])
        await expect(linesOf(project.write({ [`bad.${format}`]: content }), `bad.${format}`)).rejects.toThrow(
          /bad\.\w+: this is not an? \w+ file/,
        );
    },
  );
});

describe('JSON Lines', () => {
  test('takes any spacing, order, letter case and line end, and keeps numbers as they are written', async () => {
    const content =
      '\uFEFF{"id": 12345678901234567890, "n\\u0061me": "\\ud83d\\ude00\\n"}\r\n\r\n { "NAME" : true , "id":-1.50 }\n{"id":null,"name":{"a": ["}"]}}';
    const project = new Project({ 't.jsonl': content });
    expect((await linesOf(project, 't.jsonl')).join('\n')).toBe(
      '12345678901234567890,"😀\n"\n-1.50,true\n~,"{""a"": [""}""]}"',
    );
  });

  test('a schema chooses members, also inside objects', async () => {
    const project = new Project({
      't.jsonl': text(['{"x":1,"user":{"geo":{"city":"HZ"},"id":7}}', '{"user.id":8}', '{"user":null}']),
    });
    expect(
      await linesOf(project, 't.jsonl', {
        schema: { 'user.id': 'nullable int32', 'user.geo.city': 'nullable string' },
      }),
    ).toEqual(['7,HZ', '8,~', '~,~']);
  });

  test('the letter case of a name does not matter in any alphabet', async () => {
    const project = new Project({ 't.jsonl': text(['{"Имя":1,"ÉTÉ":2}', '{"été":4,"иМЯ":3,"имЏ":5}']) });
    const schema = { имя: 'nullable int8', Été: 'nullable int8' };
    expect(await linesOf(project, 't.jsonl', { schema })).toEqual(['1,2', '3,4']);
  });

  test.each(['\0\0{"a":2}', '{"a":2}\0\0', '\0\0'])(
    'zeros that a crash left are not space: %j',
    async (line) => {
      const project = new Project({ 't.jsonl': text(['{"a":1}', line]) });
      await expect(linesOf(project, 't.jsonl')).rejects.toThrow(/t.jsonl:2: .* is not a JSON object/);
    },
  );

  test('takes just the lines that JSON.parse does, with the same values', async () => {
    const scalar = fc.oneof(
      fc.string({ unit: 'binary' }),
      fc.integer(),
      fc.double({ noNaN: true, noDefaultInfinity: true }),
      fc.boolean(),
      fc.constant(null),
    );
    const line = fc
      .tuple(
        fc.record({ a: scalar, b: scalar }),
        fc.nat(),
        fc.constantFrom('', ...'"\\{}[],:0e-.tu '),
        fc.nat(1),
      )
      .map(([object, at, mark, cut]) => {
        const characters = [...JSON.stringify(object)];
        return characters.toSpliced(at % (3 * characters.length), cut, mark).join('');
      });
    const lines = fc.sample(line, runs(5000).numRuns);
    const project = new Project({ 't.jsonl': text(lines) });
    const IN = read('t.jsonl', { schema: { a: 'nullable string' } });
    await project.run(
      { IN, OUT: write('IN', 'out.jsonl'), BAD: write('IN.reject', 'bad.jsonl') },
      SETTINGS['tiny memory'],
    );
    const refused = new Set(project.lines('bad.jsonl').map((bad) => JSON.parse(bad).line));
    const values = project.lines('out.jsonl').map((good) => JSON.parse(good).a);
    expect(refused.size).toBeGreaterThan(lines.length / 20);
    lines.forEach((own, index) => {
      if (refused.has(index + 1)) return expect(() => JSON.parse(own), own).toThrow();
      const [{ a = null }, found] = [JSON.parse(own), values.shift()];
      expect(typeof a === 'string' || a === null ? found : JSON.parse(found), own).toEqual(a);
    });
  });
});

describe('partition folders', () => {
  test('give back every row of text, and refuse a mixture of formats', async () => {
    const project = new Project();
    project.write({ 'in.csv': text(['ID', '1', '2']) });
    const put = (pt, format) =>
      project.run({ IN: read('in.csv'), OUT: write('IN', 'log', { format, tablePartition: { pt } }) });
    const copy = (path) => project.run({ IN: read(path), OUT: write('IN', 'out.csv') });
    await put(1, 'text');
    await copy('log');
    expect(project.lines('out.csv').filter((line) => /^\d/.test(line))).toEqual(['1,1', '2,1']);
    await expect(put(2, 'parquet')).rejects.toThrow(
      /pt=1.part-0.csv is a text file, and this would be a Parquet file/,
    );
    expect(project.has('log/pt=2')).toBe(false);
    project.write({ 'log/pt=2/other.parquet': '' });
    await expect(copy('log/*/*')).rejects.toThrow(/is a text file, but .* is a Parquet file/);
    await put(2, 'text');
    expect(project.files('log')).toEqual(['pt=1/part-0.csv', 'pt=2/part-0.csv']);
  });

  const put = (project, lines, tablePartition, more) =>
    project
      .write({ 'in.csv': text(lines) })
      .run({ IN: read('in.csv'), OUT: write('IN', 'log', { format: 'parquet', tablePartition, ...more }) });

  test('a write replaces one partition whole, and a read opens only those that it wants', async () => {
    const project = new Project({
      'log/pt=9/h=a%2Fb/000000_0': 'left by Hive',
      'log/pt=8/h=x/broken.parquet': 'not Parquet',
      'log/_SUCCESS': '',
    });
    await put(project, ['v', 'old'], { pt: 9, h: 'a/b' });
    await put(project, ['v,PT', 'a,9'], { pt: 9, h: 'a/b' });
    await put(project, ['v', 'b'], { pt: 10, h: '..' });
    await put(project, ['v', 'c'], { pt: 10, h: '..' }, { mode: 'append' });
    expect(project.files('log/pt=9')).toEqual(['h=a%2Fb/part-0.parquet']);
    expect(await linesOf(project, 'log', { tablePartition: { pt: { from: 9 } } }, SETTINGS.threads)).toEqual([
      'b,10,..',
      'c,10,..',
      'a,9,a/b',
    ]);
    expect(
      await linesOf(project, 'log', {
        tablePartition: { h: 'a/b' },
        schema: { v: 'string', pt: 'decimal[3,1]' },
      }),
    ).toEqual(['a,9.0,a/b']);
    expect(await duck(project, "SELECT v, h FROM '@/log/pt=9/*/*.parquet'")).toEqual(['a|a/b']);
    await expect(linesOf(project, 'log', { tablePartition: { pt: 7 } })).rejects.toThrow(
      /no file in the chosen partitions/,
    );
  });

  test('JSON Lines have their partition, even if only those of other programs repeat it', async () => {
    const project = new Project({ 'log/pt=1/a.jsonl': '{"pt":"1","v":"a"}\n' });
    await put(project, ['v,pt', 'b,2'], { pt: 2 }, { format: 'jsonl' });
    expect(await linesOf(project, 'log')).toEqual(['1,a', '2,b']);
  });

  test('a folder may have any character escaped', async () => {
    const project = new Project();
    await duck(project, "COPY (SELECT 'old' v, 'a é/东' pt) TO '@/log' (FORMAT parquet, PARTITION_BY pt)");
    expect(await linesOf(project, 'log')).toEqual(['old,a é/东']);
    await expect(put(project, ['v', 'new'], { pt: 'a é/东' }, { mode: 'create' })).rejects.toThrow(
      /already exists/,
    );
    await put(project, ['v', 'new'], { PT: 'a é/东' });
    expect(await linesOf(project, 'log')).toEqual(['new,a é/东']);
  });

  test('a write leaves no table that cannot be read', async () => {
    const project = new Project();
    await put(project, ['v', 'a'], { pt: 1 }, { format: 'jsonl' });
    await expect(put(project, ['v', 'b'], { pt: 1 }, { mode: 'append' })).rejects.toThrow(
      /is a JSON Lines file/,
    );
    await put(project, ['v', 'b'], { pt: 1 });
    for (const levels of [{ day: 2 }, { pt: 1, h: 1 }])
      await expect(put(project, ['v', 'c'], levels)).rejects.toThrow(/has the levels pt, and this has/);
    expect(await linesOf(project, 'log')).toEqual(['b,1']);
    const [A, B] = ['arrow', 'text'].map((format, pt) =>
      write('IN', 'new', { format, tablePartition: { pt } }),
    );
    await expect(project.run({ IN: read('in.csv'), A, B })).rejects.toThrow(
      /is an Arrow file, and this would be/,
    );
  });

  test('a write that fails, or that would take other partitions with it, changes nothing', async () => {
    const project = new Project();
    await put(project, ['v', 'a'], { pt: 1, h: 1 });
    await expect(put(project, ['v,h', 'b,2'], { pt: 1, h: 1 })).rejects.toThrow(
      /in.csv:2: .*h is "2", but the partition being written is 1/,
    );
    await expect(put(project, ['v', 'b'], { pt: 1 })).rejects.toThrow(/has others inside it/);
    await expect(put(project, ['v', 'b'], { pt: '' })).rejects.toThrow(/needs a value/);
    await expect(put(project, ['v', 'b', 'x,y'], { pt: 2, h: 1 })).rejects.toThrow(/title/);
    expect(project.files('log')).toEqual(['pt=1/h=1/part-0.parquet']);
    expect(project.has('log/pt=2')).toBe(false);
    await expect(linesOf(project, 'log', { schema: { pt: 'int32' } })).rejects.toThrow(
      /no columns but the partitions'/,
    );
  });
});

describe('restage schema', () => {
  test('gives a sample the types that change none of its values, and reads the file with them', async () => {
    const lines = [
      'id;zip code;amount;born;at;note',
      '1;007;1.50;2026-03-01;2026-03-01 08:00:00;x',
      '2;100;;1999-12-31;2026-03-02;',
    ];
    const project = new Project({ 'in.csv': text(lines) });
    const { stdout } = project.restage('schema', 'in.csv');
    expect(stdout).toBe(
      'record\n( id: int64;\n  "zip code": string;\n  amount: nullable decimal[38,2];\n  born: date;\n  at: timestamp;\n  note: string;\n)\n',
    );
    expect(await linesOf(project.write({ s: stdout }), 'in.csv', { schema: 's', header: true })).toHaveLength(
      2,
    );
  });

  test("reads a table's definition", () => {
    const sql = `-- a comment (with brackets)
      CREATE TABLE other (x int);
      CREATE TABLE IF NOT EXISTS dw."Orders" (id BIGINT UNSIGNED, "a, b" character varying(20) DEFAULT 'not null',
        amount NUMBER(12, 2) NOT NULL CHECK (amount > 0), at timestamp(3) with time zone, CONSTRAINT pk PRIMARY KEY (id));`;
    expect(new Project({ 't.sql': sql }).restage('schema', 't.sql', '--table', 'orders').stdout).toBe(
      'record\n( id: uint64;\n  "a, b": nullable string[max=20];\n  amount: decimal[12,2];\n  at: nullable timestamp;\n)\n',
    );
  });
});
