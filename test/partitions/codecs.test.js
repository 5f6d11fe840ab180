// The kernels that read and write whole columns of numbers and moments, against plain arithmetic.
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { parseDataType, scaleOf, STRING } from '../../config/data-type.ts';
import { newColumn } from '../../partitions/batch/batch.ts';
import { cellText, isNullAt, numberAt, setText } from '../../partitions/batch/cells.ts';
import { columnFormatter, columnParser } from '../../partitions/batch/column-text.ts';
import { codecOf } from '../../partitions/batch/codecs.ts';
import { Arena } from '../../partitions/kernels/arena.ts';
import { withScope } from '../../partitions/kernels/heap.ts';
import { UNMARKED, CANONICAL, IRREGULAR } from '../../partitions/kernels/layout.ts';
import { exact } from '../../partitions/values/exact.ts';
import { rangeOf } from '../../partitions/values/range.ts';
import { holds } from '../support/properties.js';

/** How the texts are spelt, their values, and those written again. */
function readAndWrite(type, format, texts) {
  const [column, arena] = [newColumn(), new Arena()];
  const fill = () => texts.forEach((text, row) => setText(column, row, text, arena));
  fill();
  const grade = codecOf(type, format).grade(column, texts.length, 0);
  fill();
  columnParser({ name: 'x', type, nullable: true }, format)(column, texts.length, arena, () => undefined);
  const written = columnFormatter(type, format)(column, texts.length, arena);
  return {
    grade,
    values: texts.map((_, row) => (isNullAt(column, row) ? null : numberAt(column, row))),
    written: texts.map((_, row) => cellText(written, row, STRING)),
  };
}

const NUMBER_TYPES = ['int8', 'uint8', 'int32', 'uint32', 'int64', 'uint64'].concat(
  ['2,2', '5,0', '12,2', '16,1', '17,0', '18,4', '31,15', '32,2', '38,0', '38,10'].map(
    (size) => `decimal[${size}]`,
  ),
);

function plain(value, scale) {
  const digits = String(value < 0 ? -value : value).padStart(scale + 1, '0');
  return (value < 0 ? '-' : '') + (scale ? `${digits.slice(0, -scale)}.${digits.slice(-scale)}` : digits);
}

test.each(NUMBER_TYPES)('%s is read exactly up to its bounds, and refused beyond them', (name) => {
  const type = parseDataType(name);
  const [scale, [least, most]] = [scaleOf(type), rangeOf(type).map(BigInt)];
  const edges = [
    least,
    most,
    0n,
    2n ** 53n,
    2n ** 63n,
    2n ** 64n,
    ...[8, 15, 16, 31].map((n) => 10n ** BigInt(n)),
  ];
  const values = fc.oneof(
    fc
      .tuple(fc.constantFrom(...edges), fc.bigInt(-2n, 2n), fc.constantFrom(1n, -1n))
      .map(([edge, off, sign]) => sign * edge + off),
    fc
      .integer({ min: 1, max: 39 })
      .chain((digits) => fc.bigInt(-(10n ** BigInt(digits)), 10n ** BigInt(digits))),
  );
  const respell = (text, way) =>
    [text, text.replace(/\d/, '0$&'), /^[0.]+$/.test(text) ? `-${text}` : text, ''][way];
  holds(
    600,
    fc.array(fc.tuple(values, fc.constantFrom(0, 0, 0, 1, 2, 3)), { minLength: 1, maxLength: 3 }),
    (cells) => {
      const texts = cells.map(([value, way]) => respell(plain(value, scale), way));
      const expected = cells.map(([value], row) =>
        texts[row] && value >= least && value <= most ? value : null,
      );
      const { grade, values: read, written } = readAndWrite(type, {}, texts);
      expect(read).toEqual(expected.map((value) => (value === null ? null : exact(value))));
      expect(written).toEqual(expected.map((value) => (value === null ? null : plain(value, scale))));
      if (grade !== IRREGULAR)
        expect(expected.map((value) => value === null)).toEqual(texts.map((text) => text === ''));
      if (grade >= UNMARKED) expect(written.map((text) => text ?? '')).toEqual(texts);
    },
  );
});

test('usual numbers are canonical, and a stray byte anywhere is not', () => {
  const type = parseDataType('decimal[30,2]');
  const text = '-123456789012345678901234.50';
  withScope(() => {
    expect(readAndWrite(type, {}, [text, '0.00', '-0.01', '10.00']).grade).toBe(CANONICAL);
    for (let at = 0; at < text.length; at++)
      for (const stray of '/: ')
        expect(readAndWrite(type, {}, [text.slice(0, at) + stray + text.slice(at + 1)]).grade).toBe(
          IRREGULAR,
        );
  });
});

const pad = (number, width = 2) => String(number).padStart(width, '0');

test.each([
  ['date', undefined, 'Y-M-D'],
  ['date', '%dd/%mm/%yyyy', 'D/M/Y'],
  ['date', '%yyyy年%mm月%dd日', 'Y年M月D日'],
  ['time', undefined, 'h:n:s?'],
  ['time', '%hh%nn', 'hn'],
  ['timestamp', undefined, 'Y-M-D h:n:s?'],
  ['timestamp[microseconds]', undefined, 'Y-M-D h:n:s.U'],
  ['timestamp', '%mm/%dd/%yyyy at %hh.%nn.%ss.3', 'M/D/Y at h.n.s.L'],
])('%s in the format %s is read and written as the calendar has it', (name, pattern, shape) => {
  const type = parseDataType(name);
  const parts = fc.record({
    Y: fc.oneof(fc.constantFrom(0, 1, 1900, 1969, 2000, 2024, 2100, 2255, 9999), fc.nat(9999)),
    M: fc.oneof(fc.constant(2), fc.nat(13)),
    D: fc.oneof(fc.integer({ min: 28, max: 32 }), fc.nat(28)),
    h: fc.nat(24),
    n: fc.nat(60),
    s: fc.nat(60),
    micros: fc.oneof(fc.constant(0), fc.nat(999_999)),
  });
  holds(1000, parts, (given) => {
    const has = (letter, absent = 0) => (shape.includes(letter) ? given[letter] : absent);
    const [Y, M, D, h, n, s] = [has('Y', 1970), has('M', 1), has('D', 1), has('h'), has('n'), has('s')];
    const micros = /[?U]/.test(shape)
      ? given.micros
      : shape.includes('L')
        ? given.micros - (given.micros % 1000)
        : 0;
    const fraction = { '?': micros ? `.${pad(micros, 6)}` : '', U: pad(micros, 6), L: pad(micros / 1000, 3) };
    const text = shape.replace(
      /[YMDhns?UL]/g,
      (letter) => fraction[letter] ?? pad(given[letter], letter === 'Y' ? 4 : 2),
    );
    const day = new Date(0);
    day.setUTCFullYear(Y, M - 1, D);
    const isValid =
      Y > 0 && day.getUTCMonth() === M - 1 && day.getUTCDate() === D && h < 24 && n < 60 && s < 60;
    const value =
      name === 'date'
        ? day / 86_400_000
        : exact(BigInt(+day + 1000 * (3600 * h + 60 * n + s)) * 1000n + BigInt(micros));
    expect(readAndWrite(type, { pattern }, [text])).toEqual(
      isValid
        ? { grade: CANONICAL, values: [value], written: [text] }
        : { grade: IRREGULAR, values: [null], written: [null] },
    );
  });
});

test('a fraction is canonical only with six digits, not all of them zeros', () => {
  withScope(() => {
    for (const [fraction, written] of [
      ['.5', '.500000'],
      ['.000000', ''],
      ['.123456000', '.123456'],
    ]) {
      const result = readAndWrite(parseDataType('time'), {}, [`01:02:03${fraction}`]);
      expect(result.grade).toBeLessThan(UNMARKED);
      expect(result.written).toEqual([`01:02:03${written}`]);
    }
  });
});
