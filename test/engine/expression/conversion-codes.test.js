import fc from 'fast-check';
import { expect, test } from 'vitest';
import { formatCases, results } from '../../support/expressions.js';
import { runs } from '../../support/setup.js';

const VM = '\xFD';

formatCases(
  (value, code) => `Iconv(${value}, ${code})`,
  [
    ['6-10-85', 'D', '6371'],
    ['19850625', 'D', '6386'],
    ['850625', 'D', '6386'],
    ['25061985', 'DDMY', '6386'],
    ['85161', 'D', '6371'],
    ['85366', 'D', ''],
    ['1970-01-01', 'D', '732'],
    ['1993年2月3日', 'D', '9166'],
    ['93/2/3', 'D/YMD', '9166'],
    ['1993-02', 'DYM', '9164'],
    ['03 FEB 93', 'D', '9166'],
    ['February 3, 1993', 'DE', '9166'],
    ['1993 feb 3', 'D', '9166'],
    ['1/1/29', 'D', '22282'],
    ['1/1/30', 'D', '-13878'],
    ['4-31-93', 'D', '9253'],
    ['4-32-93', 'D', ''],
    ['13-1-93', 'D', ''],
    ['3 Fob 93', 'D', ''],
    ['3 Feb Mar', 'D', ''],
    ['1-2-3-4', 'D', ''],
    ['7', 'D', ''],
    ['02:46:40am', 'MT', '10000'],
    ['12:00 AM', 'MTH', '0'],
    ['1pm', 'MT', '46800'],
    ['24:00', 'MT', ''],
    ['123', 'MD2', '12300'],
    ['123', 'MD02', '12300'],
    ['<1,234.565>', 'MD2', '-123457'],
    ['1.50CR', 'MD2', '-150'],
    ['1,5', 'MD2', ''],
    ['-1-', 'MD2', ''],
    ['ffffffffffffffff', 'MX', '18446744073709551615'],
    ['2000', 'MO', '1024'],
    ['102', 'MB', ''],
    ['434445', 'MX0C', 'CDE'],
    ['FF', 'MX0C', ''],
    ['on 1993-02-03', `MCN${VM}D`, '9166'],
  ],
);
formatCases(
  (value, code) => `Oconv(${value}, ${code})`,
  [
    ['0', 'D', '31 DEC 1967'],
    ['9166', 'D/E', '03/02/1993'],
    ['9166', 'D2-', '02-03-93'],
    ['9166', 'D0', '03 FEB'],
    ['9166', 'D/DMY[Z,Z,2]', '3/2/93'],
    ['9166', 'D-DMY[,A3,4]', '03-FEB-1993'],
    ['9166', "DMADY[,Z', ']", 'FEBRUARY 3, 1993'],
    ['9166', "DYMD[4'',2'',2]", '19930203'],
    ...Object.entries({
      Y: '1993',
      M: '02',
      D: '03',
      MA: 'FEBRUARY',
      W: '3',
      WA: 'WEDNESDAY',
      Q: '1',
      J: '34',
    }).map(([part, expected]) => ['9166', `D${part}`, expected]),
    ['99999999', 'D', '99999999'],
    ['', 'D', ''],
    ['10000', 'MT', '02:46'],
    ['10000', 'MTS', '02:46:40'],
    ['10000', 'MTH', '02:46am'],
    ['10000', 'MT.', '02.46'],
    ['43200', 'MTH', '12:00pm'],
    ['-60', 'MT', '23:59'],
    ['987654', 'MD2', '9876.54'],
    ['987654', 'MD0', '987654'],
    ['987654', 'MD24$', '$98.77'],
    ['-5', 'MD2', '-0.05'],
    ['-123456789', 'MD2,<', '<1,234,567.89>'],
    ['5', 'MD2-', '0.05 '],
    ['-5', 'MD0C', '5CR'],
    ['0', 'MD2Z', ''],
    ['123456789012345678901234567895', 'MD12', '1234567890123456789012345679.0'],
    ['1024', 'MX', '400'],
    ['1024', 'MO', '2000'],
    ['1024', 'MB', '10000000000'],
    ['1.5', 'MX', '1.5'],
    ['CDE', 'MX0C', '434445'],
    ...Object.entries({
      U: 'ÉA 1B\t',
      L: 'éa 1b\t',
      T: 'Éa 1b\t',
      N: '1',
      A: 'éAb',
      '/N': 'éA b\t',
      '/A': ' 1\t',
      P: 'éA 1b.',
    }).map(([letter, expected]) => ['éA 1b\t', `MC${letter}`, expected]),
    ['soon', `MCU${VM}D`, 'soon'],
  ],
);
formatCases(
  (value, format) => `Fmt(${value}, ${format})`,
  [
    ['ab', '5L', 'ab   '],
    ['ab', '5T', 'ab   '],
    ['😀b', '4*R', '**😀b'],
    ['abcdef', '3R', 'abcdef'],
    ['abcdef', 'L#3', 'abc'],
    ['abcdef', 'R#3', 'def'],
    ['5551234', 'R(%3) ###-####', '(000) 555-1234'],
    ['7', 'L\\##', '#7'],
    ['-1234.565', '12R2,$', '  -$1,234.57'],
    ['2.5', 'R0', '3'],
    ['n/a', '5R2', '  n/a'],
  ],
);

test('day numbers are written as the calendar has them, and read back', async () => {
  const days = fc.sample(fc.integer({ min: -718430, max: 2933628 }), runs(300));
  const trips = ['D', 'D/E', 'D-YMD', "DYMD[4'',2'',2]"].map(
    (code) => `Iconv(Oconv(a, "${code}"), "${code}")`,
  );
  expect(
    await results(
      days.map((day) => [String(day)]),
      ["Oconv(a, 'D-YMD')", ...trips],
    ),
  ).toEqual(
    days.map((day) => [
      new Date(Date.UTC(1967, 11, 31 + day)).toISOString().slice(0, 10),
      ...trips.map(() => String(day)),
    ]),
  );
});

test('Status tells of a bad code in a column', async () => {
  expect(
    await results(
      [
        ['1', 'MD2'],
        ['x', 'MD2'],
        ['1', 'ZZ'],
      ],
      ['Status(Oconv(a, b))'],
    ),
  ).toEqual([['0'], ['1'], ['2']]);
});
