import { expect, test } from 'vitest';
import { parseRows } from './plain-csv.js';
import { read, text, through, write } from './project.js';

const quoted = (value) => `"${value.replaceAll('"', '""')}"`;
export const fileOf = (rows) =>
  text([['a', 'b', 'c'].slice(0, rows[0].length).join(), ...rows.map((row) => row.map(quoted).join())]);

/** What expressions give for rows whose columns are a, b and c. */
export async function results(rows, expressions, settings) {
  const select = Object.fromEntries(
    ['a', ...expressions].map((source, index) => {
      const [expr, type] = source.split(' as ');
      return [`v${index}`, { expr, type }];
    }),
  );
  const options = { reading: { delimiter: ',' }, writing: { nulls: '\\N' }, ...settings };
  const lines = await through(fileOf(rows), { type: 'transform', select }, options);
  return parseRows(text(lines)).map((row) => row.slice(1));
}

export const jobOf = (select, more) => ({
  IN: read('in.csv'),
  IT: { type: 'transform', from: 'IN', select },
  OUT: write('IT', 'out.csv'),
  ...more,
});

/** Tests a function of a value and a format, with the format as a constant and as a column. */
export function formatCases(call, cases) {
  test.each(cases)(`${call('%j', '%j')} is %j`, async (value, format, expected) => {
    const literal = format.includes("'") ? `"${format}"` : `'${format}'`;
    expect(await results([[value, format]], [call('a', literal), call('a', 'b')])).toEqual([
      [expected, expected],
    ]);
  });
}
