import fc from 'fast-check';
import { createXXHash64 } from 'hash-wasm';
import iconv from 'iconv-lite';
import { expect, test } from 'vitest';
import { decimal, INTEGER_NAMES, STRING } from '../../config/data-type.ts';
import { Recoder } from '../../engine/io/files/encoding.ts';
import { RecordScanner } from '../../engine/io/text/delimited/scanner.ts';
import { branchOf, newBatch, newColumn, newRowList, setPlace } from '../../partitions/batch/batch.ts';
import { cellText, endAt, setNull, setNumber, setText, startAt } from '../../partitions/batch/cells.ts';
import { columnFormatter, columnParser } from '../../partitions/batch/column-text.ts';
import { KeyEncoder } from '../../partitions/batch/key-encoder.ts';
import { KeyTable } from '../../partitions/batch/key-table.ts';
import { RowPacker, RowStore, RowUnpacker } from '../../partitions/exchange/packed-rows.ts';
import { sortAddresses } from '../../partitions/exchange/sorter.ts';
import { Arena } from '../../partitions/kernels/arena.ts';
import {
  allocate,
  allocateBytes,
  f64,
  i32,
  release,
  textAt,
  u8,
  withScope,
} from '../../partitions/kernels/heap.ts';
import { kernels } from '../../partitions/kernels/kernels.ts';
import { exact, isInvalid } from '../../partitions/values/exact.ts';
import { formatString, formatterFor, parserFor, parseString } from '../../partitions/values/value-text.ts';
import { parseRecords } from '../support/plain-csv.js';
import { holds, textOf } from '../support/properties.js';
import { runs } from '../support/setup.js';

const inHeap = (content) => {
  const bytes = Buffer.from(content);
  const start = allocateBytes(bytes);
  return [start, start + bytes.length];
};

test('the hash is XXH64', async () => {
  const oracle = await createXXHash64(7, 0);
  holds(500, fc.uint8Array({ maxLength: 300, size: 'max' }), (bytes) => {
    const hash = BigInt.asUintN(64, kernels.hashBytes(...inHeap(bytes), 7n));
    expect(hash.toString(16).padStart(16, '0')).toBe(oracle.init().update(bytes).digest());
  });
});

test('bytes compare, count and are found as Buffer has it', () => {
  holds(1000, textOf('ab', 40), textOf('ab', 40), (a, b) => {
    const [start, end] = inHeap(`${a}ba`);
    expect(Math.sign(kernels.compareBytes(start, end - 2, ...inHeap(b)))).toBe(
      Buffer.compare(Buffer.from(a), Buffer.from(b)),
    );
    expect(kernels.countByte(start, end - 2, 98)).toBe(a.split('b').length - 1);
    expect(kernels.findByte(start, end - 2, 98) - start).toBe(`${a}b`.indexOf('b'));
  });
});

test('the scanner finds the fields, faults and unclosed quotes that a plain parser does', () => {
  const units = ['a', 'bcdefgh', '東', ',', '|', '||', '"', '""', '","', '\n', '\r\n', ' ', '\\'];
  holds(
    5000,
    textOf(units, 120),
    fc.constantFrom(',', '||', '|,|'),
    fc.constantFrom('"', ''),
    fc.record({ escape: fc.constantFrom(undefined, '\\'), trims: fc.boolean() }),
    (body, delimiter, quote, more) => {
      const source = `${body}\n`;
      const expected = parseRecords(source, delimiter, quote, more);
      const scanner = new RecordScanner(
        {
          delimiter,
          quote,
          finalDelimiter: '',
          lineEnd: '\n',
          encoding: 'UTF-8',
          ...more,
          padsQuotes: more.trims,
        },
        1,
        false,
      );
      const consumed = scanner.scan(...inHeap(source));
      expect(consumed < Buffer.byteLength(source)).toBe(Boolean(expected.isUnclosed));
      expect(scanner.records).toBe(expected.length);
      const [list, column] = [newRowList(), newColumn()];
      expected.forEach((record, index) => {
        expect(scanner.flaws.some((flaw) => flaw.record === index && flaw.kind === 'quote')).toBe(
          Boolean(record.isBroken),
        );
        expect(scanner.piecesIn(index)).toBe(record.length);
        if (record.isBroken) return;
        i32[list >> 2] = index;
        const fields = record.map(
          (_, field) => (scanner.cut(list, 1, field, column), cellText(column, 0, STRING)),
        );
        expect(fields).toEqual(record.map(({ text }) => text));
      });
    },
  );
});

const exactTypes = fc.oneof(
  fc.constantFrom(...INTEGER_NAMES).map((name) => ({ kind: 'integer', name })),
  fc
    .nat(17)
    .chain((scale) => fc.integer({ min: scale + 1, max: 20 }).map((precision) => decimal(precision, scale))),
);

test('a column of numbers is read and written as each of its cells is', () => {
  const spellings = fc.oneof(
    fc.stringMatching(/^-?\d{0,12}[.,]?\d{0,5}$/),
    fc.stringMatching(/^[-+ .,/:\d]{1,18}$/),
    fc.maxSafeInteger().map(String),
  );
  fc.assert(
    fc.property(
      exactTypes,
      fc.constantFrom('.', ','),
      fc.array(spellings, { maxLength: 40, size: 'max' }),
      (type, decimalSeparator, texts) =>
        withScope(() => {
          const [column, arena, format] = [newColumn(), new Arena(), { decimalSeparator }];
          texts.forEach((text, row) => setText(column, row, text, arena));
          columnParser({ name: 'x', type, nullable: true }, format)(
            column,
            texts.length,
            arena,
            () => undefined,
          );
          const written = columnFormatter(type, format)(column, texts.length, arena);
          const values = texts.map((text) => parseString(parserFor(type, format), text));
          expect(texts.map((_, row) => cellText(written, row, STRING))).toEqual(
            values.map((value) =>
              isInvalid(value) ? null : formatString(formatterFor(type, format), value),
            ),
          );
        }),
    ),
    runs(1500),
  );
});

test('Trim is the plain one', () => {
  holds(2000, textOf(['a', '東', ' ', ' ', '\t'], 50), (source) => {
    const start = kernels.trimText(...inHeap(source), allocate(200));
    expect(textAt(start, i32[0])).toBe(source.replace(/^[ \t]+|[ \t]+$/g, '').replace(/[ \t]{2,}/g, ' '));
  });
});

test.each(['GBK', 'GB18030', 'Big5', 'Shift_JIS'])(
  'converting only the runs of %s gives what converting everything does',
  (encoding) => {
    holds(
      500,
      textOf(
        ['a', '0', '|', '\\', '\n', '東', '億', '誠', '功', ...(encoding === 'GB18030' ? ['😀'] : [])],
        80,
      ),
      (source) => {
        const recoder = new Recoder(encoding);
        const bytes = iconv.encode(source, encoding);
        recoder.decode(...inHeap(bytes));
        expect(textAt(recoder.start, recoder.end)).toBe(source);
        expect(recoder.encode(...inHeap(source))).toBe(true);
        expect(Buffer.from(u8.subarray(recoder.start, recoder.end))).toEqual(bytes);
      },
    );
  },
);

const SCHEMA = [STRING, decimal(38, 0)].map((type) => ({ name: '', type, nullable: true }));
const wide = 10n ** 37n;
const someRows = fc.array(
  fc.tuple(
    fc.option(textOf(['a', 'b', 'aaaaaaaa', '\0', '\x01', '東', '😀', 'x'.repeat(130)], 4)),
    fc.option(
      fc.oneof(fc.bigInt(-3n, 3n), fc.bigInt(-wide, wide), fc.bigInt(2n ** 53n - 2n, 2n ** 53n + 2n)),
    ),
  ),
  { maxLength: 600, size: 'max' },
);

function batchOf(rows) {
  const [batch, arena] = [{ ...newBatch(2), count: rows.length }, new Arena()];
  rows.forEach(([string, number], row) => {
    if (string === null) setNull(batch.columns[0], row);
    else setText(batch.columns[0], row, string, arena);
    if (number === null) setNull(batch.columns[1], row);
    else setNumber(batch.columns[1], row, exact(number), arena);
    setPlace(batch.places, row, row, 0, 0);
  });
  return batch;
}

test('rows that are keyed, packed, sorted and unpacked come out as a stable sort has them', () => {
  const order = (a, b) =>
    a === null || b === null
      ? (b === null) - (a === null)
      : typeof a === 'string'
        ? Buffer.compare(Buffer.from(a), Buffer.from(b))
        : (a > b) - (a < b);
  holds(200, someRows, fc.boolean(), fc.boolean(), (rows, ...descending) => {
    const [batch, shape, store] = [batchOf(rows), { schema: SCHEMA, columns: [0, 1] }, new RowStore()];
    store.pack(
      new RowPacker(shape),
      batch,
      new KeyEncoder(SCHEMA, { columns: [0, 1], descending }).encode(batch),
    );
    i32.subarray(store.addresses.base, store.addresses.base + rows.length).reverse();
    sortAddresses(store.addresses.address, rows.length);
    const { columns, places } = new RowUnpacker(shape).unpack(store.addresses.address, rows.length);
    const actual = rows.map((_, row) => [
      ...columns.map((column, index) => cellText(column, row, SCHEMA[index].type)),
      f64[(places >> 3) + 3 * row],
    ]);
    const by = (index, a, b) => (descending[index] ? -1 : 1) * order(a[index], b[index]);
    const expected = rows.map((row, index) => [...row, index]).sort((a, b) => by(0, a, b) || by(1, a, b));
    expect(actual).toEqual(
      expected.map(([string, number, index]) => [string, number === null ? null : String(number), index]),
    );
  });
});

test('a key sorts before those that start with it, wherever it ends and whatever the others share', () => {
  const keys = fc.array(textOf('ab', 3), { maxLength: 100, size: 'max' });
  holds(300, fc.nat(80), keys, fc.nat(150), (shared, endings, stranger) => {
    const texts = endings.map((ending) => `${'k'.repeat(shared)}${ending.replaceAll('a', '\x02')}`);
    // One that a sample of the keys may miss.
    if (stranger < texts.length) texts[stranger] = `z${texts[stranger]}`;
    const [store, shape, batch] = [
      new RowStore(),
      { schema: SCHEMA, columns: [0] },
      batchOf(texts.map((text) => [text, null])),
    ];
    store.pack(new RowPacker(shape), batch, batch.columns[0]);
    sortAddresses(store.addresses.address, texts.length);
    const { columns } = new RowUnpacker(shape).unpack(store.addresses.address, texts.length);
    expect(texts.map((_, row) => cellText(columns[0], row, SCHEMA[0].type))).toEqual(texts.toSorted());
  });
});

test('the key table numbers keys as a Map does, through its growth', () => {
  holds(20, fc.array(someRows, { maxLength: 12, size: 'max' }), (batches) => {
    const [table, encoder, expected] = [
      new KeyTable(),
      new KeyEncoder(SCHEMA, { columns: [0, 1] }),
      new Map(),
    ];
    for (const rows of batches) {
      const keys = encoder.encode(batchOf(rows));
      const names = rows.map(([string, number]) => JSON.stringify(string) + number);
      const listed = (numbers) => [...i32.subarray(numbers >> 2, (numbers >> 2) + rows.length)];
      expect(listed(table.find(keys, rows.length))).toEqual(names.map((name) => expected.get(name) ?? -1));
      for (const name of names) if (!expected.has(name)) expected.set(name, expected.size);
      expect(listed(table.add(keys, rows.length))).toEqual(names.map((name) => expected.get(name)));
      if (rows.length > 0) expect(endAt(keys, 0)).toBeGreaterThan(startAt(keys, 0));
    }
  });
});

test('the key table tells apart keys of every size, short ones first or long ones', () => {
  const keys = fc.tuple(fc.integer({ min: 10, max: 36 }), fc.nat(36), fc.constantFrom('a', 'b', '\0'));
  const spelt = keys.map(([size, at, mark]) => `${'a'.repeat(at)}${mark}`.padEnd(size, 'a').slice(0, size));
  holds(200, fc.array(fc.array(spelt, { maxLength: 300, size: 'max' }), { maxLength: 5 }), (batches) => {
    const [table, column, arena, expected] = [new KeyTable(2), newColumn(), new Arena(), new Map()];
    for (const texts of batches) {
      arena.reset();
      texts.forEach((text, row) => setText(column, row, text, arena));
      for (const text of texts) if (!expected.has(text)) expected.set(text, expected.size);
      const numbers = table.add(column, texts.length) >> 2;
      expect([...i32.subarray(numbers, numbers + texts.length)]).toEqual(
        texts.map((text) => expected.get(text)),
      );
    }
  });
});

test('characters are counted, and their case changed, as JavaScript does it', () => {
  holds(2000, textOf([...'@AZ[`az{ 東あé😀'], 50), (text) => {
    const [[start, end], out] = [inHeap(text), allocate(300)];
    expect(kernels.countCharacters(start, end)).toBe([...text].length);
    expect(kernels.changeCase(start, end, 0x61, out)).toBe(Number(!/é|😀/.test(text)));
    if (!text.includes('é')) expect(textAt(out, out + end - start)).toBe(text.toUpperCase());
  });
});

test('the characters that the kernel takes to have no case have none', () => {
  const all = String.fromCharCode(...Array.from({ length: 0xa000 - 0x3000 }, (_, at) => 0x3000 + at));
  expect(kernels.changeCase(...inHeap(all), 0x61, allocate(3 * all.length))).toBe(1);
  expect([all.toUpperCase(), all.toLowerCase()]).toEqual([all, all]);
});

test('branches order descendants as their paths do', () => {
  const paths = fc.uniqueArray(fc.tuple(fc.nat(200), fc.nat(200), fc.nat(20)), {
    selector: String,
    maxLength: 50,
    size: 'max',
  });
  holds(200, paths, (all) => {
    const branch = (path) => path.reduce((parent, nth) => branchOf(parent, nth), 0);
    expect(new Set(all.map(branch)).size).toBe(all.length);
    expect(all.toSorted((a, b) => branch(a) - branch(b))).toEqual(
      all.toSorted((a, b) => a[0] - b[0] || a[1] - b[1] || a[2] - b[2]),
    );
  });
});

test('the heap joins its gaps, and never hands out one byte twice', () => {
  const first = allocate(1 << 20);
  release(first);
  holds(100, fc.array(fc.tuple(fc.nat(100_000), fc.boolean()), { maxLength: 60 }), (steps) => {
    const live = [];
    for (const [bytes, frees] of steps) {
      if (frees && live.length > 0) release(live.splice(bytes % live.length, 1)[0].start);
      const start = allocate(bytes);
      expect(live.some((other) => start < other.end && other.start < start + bytes)).toBe(false);
      live.push({ start, end: start + bytes });
    }
  });
  expect(allocate(1 << 20)).toBe(first);
});
