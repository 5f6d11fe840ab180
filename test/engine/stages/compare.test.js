import { gzipSync } from 'node:zlib';
import fc from 'fast-check';
import iconv from 'iconv-lite';
import { expect, test } from 'vitest';
import { comparing, files, FILTERS } from '../../support/compare.js';
import { formatRows, parseRows, sortedRows } from '../../support/plain-csv.js';
import { Project, range, read, SETTINGS, text, write } from '../../support/project.js';
import { runs } from '../../support/setup.js';

/** Rows are [v, k1, k2, w]. */
function plainCompare(before, after, { duplicates, ignore, deletes, redo }) {
  const byKey = (rows) =>
    new Map(
      (duplicates === 'first' ? rows.toReversed() : rows).map((row) => [
        JSON.stringify(row.slice(1, 3)),
        row,
      ]),
    );
  const [old, now] = [byKey(before), byKey(after)];
  const compared = ignore.length > 0 ? [0] : [0, 3];
  const changes = [...now].flatMap(([key, row]) => {
    const was = old.get(key);
    if (!was || redo.some((again) => JSON.stringify(again) === key)) return [[...row, was ? 'U' : 'I']];
    if (compared.every((index) => row[index] === was[index])) return [];
    return [
      [...row.map((value, index) => (compared.includes(index) && value === was[index] ? '=' : value)), 'U'],
    ];
  });
  return [
    ...changes,
    ...[...old].filter(([key]) => deletes && !now.has(key)).map(([, row]) => [...row, 'D']),
  ];
}

test('every path gives the changes that a plain compare does', async () => {
  const value = fc.option(fc.constantFrom('', 'a', 'a,', ',a', '"', '東', 'x\ny', '\\N'));
  const key = fc.tuple(fc.constantFrom('a', 'ab', '', 'b,'), fc.nat(12).map(String));
  const row = fc
    .tuple(value, key, fc.option(fc.constantFrom('1.50', '0.00', '123456789012345678.90')))
    .map((parts) => parts.flat());
  const rows = fc.array(row, { maxLength: 25 });
  const side = fc.record({
    kind: fc.constantFrom('csv', 'csv', 'csv.gz', 'ds', 'hashed.ds', 'transformed'),
    isReversed: fc.boolean(),
    encoding: fc.constantFrom('UTF-8', 'GBK'),
    keyType: fc.constantFrom('int32', 'int32', 'int32', 'int64'),
    format: fc.record({
      delimiter: fc.constantFrom(',', ',', '|'),
      lineEnd: fc.constantFrom('\n', '\r\n'),
      quotesAll: fc.boolean(),
    }),
  });
  const options = fc.record({
    duplicates: fc.constantFrom('first', 'last'),
    ignore: fc.subarray(['w']),
    deletes: fc.boolean(),
    redo: fc.array(key, { maxLength: 3 }),
  });
  const project = new Project();

  async function stagesOf(name, own, { kind, isReversed, encoding, keyType, format }, settings) {
    const arranged = [['v', 'k1', 'k2', 'w'], ...own].map((cells) =>
      isReversed ? cells.toReversed() : cells,
    );
    const bytes = iconv.encode(formatRows(arranged, format), encoding);
    const path = `${name}.${kind === 'csv.gz' ? kind : 'csv'}`;
    project.write({ [path]: kind === 'csv.gz' ? gzipSync(bytes) : bytes });
    const reading = read(path, {
      header: true,
      nulls: '\\N',
      encoding,
      schema: { v: 'nullable string', k1: 'string', k2: keyType, w: 'nullable decimal[20,2]' },
    });
    if (kind === 'transformed')
      return { [`${name}0`]: reading, [name]: { type: 'transform', from: `${name}0` } };
    if (!kind.endsWith('ds')) return { [name]: reading };
    await project.run(
      {
        IN: reading,
        OUT: write('IN', `${name}.ds`, kind === 'ds' ? {} : { partitioning: { hash: ['k1', 'k2'] } }),
      },
      settings,
    );
    return { [name]: read(`${name}.ds`) };
  }

  await fc.assert(
    fc.asyncProperty(
      rows,
      rows,
      rows,
      side,
      fc.option(side, { freq: 2 }),
      options,
      fc.constantFrom(...Object.values(SETTINGS).slice(0, 3)),
      async (shared, gone, added, oldSide, newSide, chosen, settings) => {
        const [before, after] = [
          [...shared, ...gone],
          [...added, ...shared.toReversed()],
        ];
        project.write({ 'redo.csv': formatRows([['k1', 'k2'], ...chosen.redo]) });
        const stages = {
          ...(await stagesOf('OLD', before, oldSide, settings)),
          ...(await stagesOf('NEW', after, newSide ?? oldSide, settings)),
          REDO: read('redo.csv'),
          COMPARE: {
            type: 'compare',
            before: 'OLD',
            after: 'NEW',
            key: ['k1', 'k2'],
            maxDeletes: '100%',
            ...chosen,
            redo: 'REDO',
          },
          OUT: write('COMPARE', 'out.csv', { unchanged: '=', nulls: '\\N' }),
        };
        for (const filter of FILTERS) {
          const report = await project.run(stages, {
            ...settings,
            tuning: { ...settings.tuning, ...filter },
          });
          expect(sortedRows(parseRows(project.read('out.csv')))).toEqual(
            sortedRows(plainCompare(before, after, chosen)),
          );
          expect([report.links.OLD, report.links.NEW]).toEqual([before.length, after.length]);
        }
      },
    ),
    runs(250),
  );
});

test.each(Object.entries(SETTINGS))(
  'a larger compare, with one key on half the rows: %s',
  async (_, settings) => {
    const before = range(6000, (row) => `${row % 2 ? 'heavy' : row},${row}`);
    const after = before.map((line, row) => (row % 100 === 0 ? `${line}!` : line)).slice(2);
    const project = files(text(['id,v', ...before]), text(['id,v', ...after, 'heavy,last']));
    await project.run(comparing({ duplicates: 'last' }), {
      ...settings,
      tuning: { ...settings.tuning, splitBytes: 5000 },
    });
    expect(project.rows('out.csv')).toEqual(
      ['0,0,D', 'heavy,last,U', ...range(59, (step) => `${100 * step + 100},${100 * step + 100}!,U`)].sort(),
    );
    expect(project.files('state/scratch')).toEqual([]);
  },
);

test('values are checked against their types only in rows that differ', async () => {
  const project = files('id,n\n1,bad\n2,2\n', 'n;id\nbad;1\n3;2\n');
  await project.run(comparing({}, { header: true, schema: { id: 'int32', n: 'int32' } }));
  expect(project.rows('out.csv')).toEqual(['2,3,U']);
});
