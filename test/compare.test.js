import * as fs from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { gzipSync } from 'node:zlib';
import fc from 'fast-check';
import iconv from 'iconv-lite';
import { describe, expect, test } from 'vitest';
import { formatRows, parseRows, sortedRows } from './support/plain-csv.js';
import { Project, range, read, SETTINGS, text, write } from './support/project.js';
import { runs } from './support/setup.js';

const comparing = (options = {}, reading = {}, more = {}) => ({
  OLD: read('old.csv', reading),
  NEW: read('new.csv', reading),
  COMPARE: { type: 'compare', before: 'OLD', after: 'NEW', key: ['id'], ...options },
  OUT: write('COMPARE', 'out.csv', { unchanged: '=' }),
  ...more,
});
const FILTERS = [{ digestFilter: true }, { digestFilter: false }];
const files = (before, after) => new Project({ 'old.csv': before, 'new.csv': after });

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

describe.each(FILTERS)('guards, with %j', (tuning) => {
  const rejecting = {
    BAD_OLD: write('OLD.reject', 'bad-old.csv'),
    BAD_NEW: write('NEW.reject', 'bad-new.csv'),
  };
  const typed = { schema: { id: 'int32', n: 'int32' } };
  const changes = async (project, stages, options) => (
    await project.run(stages, { tuning, ...options }),
    project.rows('out.csv')
  );
  const message = async (project, stages) => (await project.failure(stages, { tuning })).message;

  test('a key twice fails, even where both rows are as they were', async () => {
    const content = 'id,v\nk1,a\nk2,b\n\nk2,b\n';
    expect(await message(files('id,v\nk2,b\n', content), comparing())).toMatch(
      /^new.csv:5: the key id = "k2" is there twice: here, and at new.csv:3[^]*duplicates/,
    );
    expect(await message(files(content, content), comparing())).toMatch(/^old.csv:5: /);
  });

  test('duplicates can be rejected, and their keys are then not deleted', async () => {
    const project = files('id,v\n1,a\n2,b\n2,c\n', 'id,v\n1,x\n1,y\n1,z\n2,b\n');
    expect(
      await changes(
        project,
        comparing({ duplicates: 'reject' }, {}, { BAD: write('COMPARE.reject', 'bad.csv') }),
      ),
    ).toEqual(['2,b,U']);
    expect(project.rows('bad.csv').map((line) => line.slice(0, 6))).toEqual([
      '1,x,id',
      '1,y,id',
      '1,z,id',
      '2,b,id',
      '2,c,id',
    ]);
  });

  test('a null key is a bad row, and with deletes on it fails the run', async () => {
    const project = files('id,v\n1,a\n', 'id,v\n1,b\n,c\n');
    const bad = { BAD: write('COMPARE.reject', 'bad.csv') };
    expect(await message(project, comparing({}, { nulls: '' }))).toMatch(/^new.csv:3: id: the key is null/);
    expect(await message(project, comparing({}, { nulls: '' }, bad))).toMatch(
      /^new.csv:3: .* key is not known[^]*deletes: false/,
    );
    expect(await changes(project, comparing({ deletes: false }, { nulls: '' }, bad))).toEqual(['1,b,U']);
  });

  test('drift fails, naming the columns, unless it is allowed', async () => {
    const project = files('id,v,gone\n1,a,x\n2,b,x\n3,c,x\n4,d,x\n', 'id,extra,v\n1,,a\n2,e,b\n3,,C\n');
    expect(await message(project, comparing())).toMatch(/^new.csv:1: .* has extra and lacks gone[^]*drift/);
    expect(await changes(project, comparing({ drift: 'common' }))).toEqual(['3,,C,U', '4,,d,D']);
    expect(await changes(project, comparing({ drift: 'changed' }))).toEqual(['2,e,=,U', '3,,C,U', '4,,d,D']);
  });

  test.each([
    [1, 0, {}, false],
    [1, 0, { deletes: false }, false],
    [1, 0, { maxDeletes: '100%' }, true],
    [101, 1, {}, true],
    [102, 1, {}, false],
    [400, 200, {}, true],
    [400, 199, {}, false],
    [400, 390, { maxDeletes: 9 }, false],
    [400, 390, { maxDeletes: '2.5%' }, true],
    [400, 389, { maxDeletes: '2.5%' }, false],
  ])('from %i keys to %i with %j passes: %s', async (before, after, options, passes) => {
    const project = files(text(['id', ...range(before)]), text(['id', ...range(after)]));
    if (passes) expect(await changes(project, comparing(options))).toHaveLength(before - after);
    else expect(await message(project, comparing(options))).toMatch(/^new.csv: [^]*maxDeletes/);
  });

  test('a file of no bytes is an empty snapshot', async () => {
    expect(await message(files('id\n1\n', ''), comparing())).toMatch(
      /^new.csv: it has no rows[^]*maxDeletes/,
    );
  });

  test('only before, and only on a first load, may be absent', async () => {
    const project = new Project({ 'new.csv': 'id,v\n1, a\n' });
    const trimmed = {
      ...comparing({ before: 'TRIM' }),
      TRIM: { type: 'transform', from: 'OLD', each: 'Trim(@VALUE)' },
    };
    expect(await message(project, comparing())).toMatch(/^old.csv: there is no such file[^]*--first-load/);
    for (const stages of [comparing(), trimmed])
      expect(await changes(project, stages, { firstLoad: true })).toEqual(['1, a,I']);
    expect(
      (await project.failure(comparing({ before: 'NEW', after: 'OLD' }), { firstLoad: true })).message,
    ).toMatch(/^old.csv: there is no such file/);
    project.write({ 'new.csv': 'id,v\n1,a\n1,b\n' });
    expect((await project.failure(comparing(), { firstLoad: true })).message).toMatch(/^new.csv:3: .* twice/);
  });

  test('a rejected row of after is not deleted, and one of before comes whole', async () => {
    const project = files('1,1\n2,x\n3,3\n4,4\n', '1,x\n2,2\n3,3,3\n');
    expect(await changes(project, comparing({}, typed, rejecting))).toEqual(['2,2,U', '4,4,D']);
  });

  test('a row of after whose key cannot be read fails the run while deletes are on', async () => {
    const project = files('1,1\n2,2\n', '1,1\nx,2\n');
    expect(await message(project, comparing({}, typed, rejecting))).toMatch(
      /^new.csv:2: .* key is not known/,
    );
    expect(await changes(project, comparing({ deletes: false }, typed, rejecting))).toEqual([]);
  });

  test('a stray delimiter before the key does not turn the row into a delete', async () => {
    const before = 'name,id,v\nAnn,1,a\nBob,2,b\nCy,3,c\n';
    expect(
      await message(files(before, 'name,id,v\nAnn,1,a\nB,ob,2,b\nCy,3,c\n'), comparing({}, {}, rejecting)),
    ).toMatch(/^new.csv:3: .* key is not known/);
    expect(
      await changes(files(before, 'name,id,v\nAnn,1,a\nBob,2,b,b\n'), comparing({}, {}, rejecting)),
    ).toEqual(['Cy,3,c,D']);
  });

  test('a row that a transform rejects on the way is not deleted either', async () => {
    const project = files('1,1\n2,2\n3,3\n', '1,1\n2,x\n');
    const stages = (set) =>
      comparing({ after: 'CAST' }, typed, {
        NEW: read('new.csv', { schema: { id: 'int32', n: 'string' } }),
        CAST: { type: 'transform', from: 'NEW', set: { n: { expr: 'n', type: 'int32' }, ...set } },
        BAD: write('CAST.reject', 'bad.csv'),
      });
    expect(await changes(project, stages())).toEqual(['3,3,D']);
    expect(await message(project, stages({ id: 'id + 0' }))).toMatch(/^new.csv:2: .* key is not known/);
  });

  test('numbers of different types meet by value, and previous adds the old ones', async () => {
    const project = files('1,1\n2,2\n', '1.0,1.00\n2.0,2.50\n3.0,3.00\n');
    const stages = comparing({ previous: ['n'] }, typed, {
      NEW: read('new.csv', { schema: { id: 'decimal[5,1]', n: 'decimal[5,2]' } }),
    });
    expect(await changes(project, stages)).toEqual(['2.0,2.50,2.00,U', '3.0,3.00,,I']);
  });
});

test('values are checked against their types only in rows that differ', async () => {
  const project = files('id,n\n1,bad\n2,2\n', 'n;id\nbad;1\n3;2\n');
  await project.run(comparing({}, { header: true, schema: { id: 'int32', n: 'int32' } }));
  expect(project.rows('out.csv')).toEqual(['2,3,U']);
});

describe('the digest cache', () => {
  const day = (odd) =>
    text(['id,v,w', ...range(40_000, (row) => `${row},${row === 777 ? odd : 'same'},${'w'.repeat(30)}`)]);
  async function warmed() {
    const project = files(day('old'), day('new'));
    await sleep(50);
    await project.run(comparing());
    const usesCache = async (stages = comparing(), expected = ['777,new,=,U']) => {
      const { stages: counters } = await project.run(stages, { nodes: 3 });
      expect(project.rows('out.csv')).toEqual(expected);
      return [counters.OLD, counters.NEW].map(({ bytesDigested }) => !bytesDigested);
    };
    return { project, usesCache };
  }

  test('serves a file that has not changed, under any number of nodes', async () => {
    expect(await (await warmed()).usesCache()).toEqual([true, true]);
  });

  test('is not fooled by a file of the same size and time', async () => {
    const { project, usesCache } = await warmed();
    const { atime, mtime } = fs.statSync(project.path('new.csv'));
    project.write({ 'new.csv': day('old') });
    fs.utimesSync(project.path('new.csv'), atime, mtime);
    expect(await usesCache(comparing(), [])).toEqual([true, false]);
  });

  test('is tied to the ignored columns', async () => {
    expect(await (await warmed()).usesCache(comparing({ ignore: ['v'] }), [])).toEqual([false, false]);
  });

  test.each([
    (bytes) => bytes.fill(0, 5000, 5004),
    (bytes) => bytes.subarray(0, -1),
    (bytes) => bytes.subarray(0, 0),
  ])('is rebuilt when damaged: %s', async (damage) => {
    const { project, usesCache } = await warmed();
    for (const name of project.files('state/disk'))
      project.write({ [`state/disk/${name}`]: damage(fs.readFileSync(project.path(`state/disk/${name}`))) });
    expect(await usesCache()).toEqual([false, false]);
    expect(await usesCache()).toEqual([true, true]);
  });

  test('drops what has long been idle', async () => {
    const { project, usesCache } = await warmed();
    project.write({ 'state/disk/restage-digests/idle': 'x' });
    fs.utimesSync(project.path('state/disk/restage-digests/idle'), 0, 0);
    await usesCache();
    expect(project.has('state/disk/restage-digests/idle')).toBe(false);
  });
});
