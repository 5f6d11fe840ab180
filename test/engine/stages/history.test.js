// apply, scd and change codes.
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { COLUMNS, NAMES, rowsOf, tables } from '../../support/oracle.js';
import { formatRows } from '../../support/plain-csv.js';
import { Project, read, SETTINGS, text, write } from '../../support/project.js';
import { runs } from '../../support/setup.js';

describe('apply', () => {
  const schema = {
    k: 'int32',
    ...Object.fromEntries(NAMES.map((name) => [name, `nullable ${COLUMNS[name][0]}`])),
  };
  const marked = { header: true, nulls: '\\N', unchanged: 'BDWNOCHG' };

  test.each(Object.entries(SETTINGS))(
    'yesterday and the changes give today, also twice over: %s',
    async (label, settings) => {
      const project = new Project();
      const ways = fc.constantFrom(['changes.csv', marked], ['changes.ds', {}]);
      await fc.assert(
        fc.asyncProperty(
          tables,
          tables,
          ways,
          fc.boolean(),
          fc.boolean(),
          async (a, b, [path, format], codes, copies) => {
            const [old, other] = [rowsOf(a), rowsOf(b)];
            const today = other.map((row, at) =>
              row.map((cell, column) => ((at + column) % 4 && old[at + 3] ? old[at + 3][column] : cell)),
            );
            project.write({
              'old.csv': formatRows(old.map((row, at) => [at, ...row])),
              'new.csv': formatRows([
                ...today.map((row, at) => [at + 3, ...row]),
                [-1, 'BDWNOCHG', ...NAMES.slice(1).map(() => null)],
              ]),
            });
            const [OLD, NEW] = ['old.csv', 'new.csv'].map((file) => read(file, { schema, nulls: '\\N' }));
            const options = {
              ...settings,
              tuning: { ...settings.tuning, splitBytes: 10 * Math.max(a.rows, b.rows, 5) },
            };
            const COMPARE = {
              type: 'compare',
              before: 'OLD',
              after: 'NEW',
              key: ['k'],
              maxDeletes: '100%',
              previous: ['s'],
              codes,
              copies,
            };
            await project.run(
              {
                OLD,
                NEW,
                COMPARE,
                OUT: write('COMPARE', path, format),
                TODAY: write('NEW', 'today.csv', { nulls: '\\N' }),
              },
              options,
            );
            await project.run(
              {
                ...{ OLD, CHANGES: read(path, format) },
                ONCE: { type: 'apply', before: 'OLD', changes: 'CHANGES', key: ['k'] },
                TWICE: { type: 'apply', before: 'ONCE', changes: 'CHANGES', key: ['k'] },
                ...{
                  A: write('ONCE', 'once.csv', { nulls: '\\N' }),
                  B: write('TWICE', 'twice.csv', { nulls: '\\N' }),
                },
              },
              options,
            );
            expect(project.rows('once.csv')).toEqual(project.rows('today.csv'));
            expect(project.rows('twice.csv')).toEqual(project.rows('today.csv'));
          },
        ),
        runs(label === 'threads' ? 5 : 20),
      );
    },
  );

  const applying = (format) => ({
    OLD: read('old.csv'),
    CHANGES: read('changes.csv', format),
    IT: { type: 'apply', before: 'OLD', changes: 'CHANGES', key: ['k'] },
    OUT: write('IT', 'out.csv'),
  });
  const withChanges = (...lines) =>
    new Project({ 'old.csv': 'k,a,b\n1,x,y\n', 'changes.csv': text(['k,a,b,ETL_FLAG', ...lines]) });

  test.each([
    [['2,BDWNOCHG,z,U'], 'changes.csv:2: a: it is marked unchanged, but OLD has no row with this key'],
    [['1,p,q,X'], 'changes.csv:2: ETL_FLAG: "X" is not a kind of change'],
    [['1,p,q,U', '1,r,s,U'], 'changes.csv:3: CHANGES has the key k = "1" twice: here, and at changes.csv:2'],
  ])('refuses %j', async (lines, message) => {
    expect((await withChanges(...lines).failure(applying({ unchanged: 'BDWNOCHG' }))).message).toContain(
      message,
    );
  });

  test('never writes the marker over a value, where the read was not told of it', async () => {
    expect((await withChanges('1,BDWNOCHG,z,U').failure(applying())).message).toContain(
      'read the changes with unchanged: BDWNOCHG',
    );
  });

  test('sets bad changes aside, and starts from nothing on a first load', async () => {
    const project = withChanges('1,p,q, i', '2,BDWNOCHG,z,U', '3,r,s,?', '4,t,u,D');
    const stages = {
      ...applying({ unchanged: 'BDWNOCHG' }),
      OLD: read('none.csv'),
      BAD: write('IT.reject', 'bad.csv', { unchanged: '=' }),
    };
    await project.run(stages, { firstLoad: true });
    expect(project.lines('out.csv')).toEqual(['1,p,q']);
    expect(project.rows('bad.csv').map((line) => line.slice(0, 7))).toEqual(['2,=,z,U', '3,r,s,?']);
  });
});

test("compare gives DataStage's change codes, or others", async () => {
  const project = new Project({ 'old.csv': 'k,x\n1,a\n2,b\n3,c\n', 'new.csv': 'k,x\n1,a\n2,B\n4,d\n' });
  const rowsWith = async (options) => {
    const IT = { type: 'compare', before: 'OLD', after: 'NEW', key: ['k'], ...options };
    await project.run({
      OLD: read('old.csv'),
      NEW: read('new.csv'),
      IT,
      OUT: write('IT', 'out.csv', { header: true }),
    });
    return project.rows('out.csv');
  };
  expect(await rowsWith({ codes: true, copies: true })).toEqual([
    '1,a,0',
    '2,B,3',
    '3,c,2',
    '4,d,1',
    'k,x,change_code',
  ]);
  expect(await rowsWith({ codes: { edit: 9 }, deletes: false })).toEqual([
    '2,B,9',
    '4,d,1',
    'k,x,change_code',
  ]);
});

describe('scd', () => {
  const night = async (
    project,
    date,
    rows,
    options = {},
    { path = 'dim.ds', format = {}, ...settings } = {},
  ) => {
    project.write({ 'today.csv': text(['k,city,tel', ...rows]) });
    await project.run(
      {
        ...{ TODAY: read('today.csv'), SO_FAR: read(path, format) },
        IT: { type: 'scd', from: 'TODAY', dimension: 'SO_FAR', key: ['k'], type1: ['tel'], date, ...options },
        ...{
          KEEP: write('IT', path, format),
          OUT: write('IT', 'out.csv'),
          CHANGES: write('IT.changes', 'changes.csv'),
        },
      },
      { firstLoad: !project.has(path), ...settings },
    );
    return project.rows('out.csv');
  };

  test.each([{}, { path: 'dim.csv', format: { header: true } }])(
    'keeps versions, overwrites, closes and reopens, in %j',
    async (store) => {
      const project = new Project();
      await night(project, '20260301', ['1,HZ,10', '2,BJ,20', '3,SH,30'], {}, store);
      await night(project, '2026-03-02', ['1,GZ,11', '2,BJ,21'], {}, store);
      expect(project.rows('changes.csv')).toEqual([
        '1,GZ,11,2026-03-02,,1,I',
        '1,HZ,10,2026-03-01,2026-03-02,0,U',
        '2,BJ,21,2026-03-01,,1,U',
        '3,SH,30,2026-03-01,2026-03-02,0,U',
      ]);
      expect(await night(project, '20260305', ['1,HZ,11', '2,BJ,21', '3,SH,30'], {}, store)).toEqual([
        '1,GZ,11,2026-03-02,2026-03-05,0',
        '1,HZ,10,2026-03-01,2026-03-02,0',
        '1,HZ,11,2026-03-05,,1',
        '2,BJ,21,2026-03-01,,1',
        '3,SH,30,2026-03-01,2026-03-02,0',
        '3,SH,30,2026-03-05,,1',
      ]);
    },
  );

  function plainHistory(snapshots) {
    const versions = [];
    snapshots.forEach((snapshot, day) => {
      const date = `2026-03-0${day + 1}`;
      for (const open of versions.filter(({ to }) => to === '')) {
        if (snapshot[open.k]?.[0] === open.city) [, open.tel] = snapshot[open.k];
        else open.to = date;
      }
      snapshot.forEach((row, k) => {
        if (row && !versions.some((version) => version.k === k && version.to === ''))
          versions.push({ k, city: row[0], tel: row[1], from: date, to: '' });
      });
    });
    return versions.map((version) => `${Object.values(version)},${Number(version.to === '')}`).sort();
  }

  test.each(Object.entries(SETTINGS))(
    'replayed nights give the plain history, and a repeated one changes nothing: %s',
    async (label, settings) => {
      const snapshot = fc.array(fc.option(fc.tuple(fc.constantFrom('HZ', 'BJ'), fc.constantFrom('1', '2'))), {
        maxLength: 12,
      });
      await fc.assert(
        fc.asyncProperty(fc.array(snapshot, { minLength: 1, maxLength: 4 }), async (snapshots) => {
          const project = new Project();
          const load = (day) =>
            night(
              project,
              `2026030${day + 1}`,
              snapshots[day].flatMap((row, k) => (row ? `${k},${row}` : [])),
              { maxDeletes: '100%' },
              settings,
            );
          for (const day of snapshots.keys()) await load(day);
          expect(await load(snapshots.length - 1)).toEqual(plainHistory(snapshots));
          expect(project.read('changes.csv')).toBe('');
        }),
        runs(label === 'threads' ? 2 : 8),
      );
    },
  );

  test('a corrected snapshot takes the place of the first, and versions keep their surrogate keys', async () => {
    const project = new Project();
    const options = { surrogate: { column: 'SK', domain: 'DIM' }, openEnd: '9999-12-31' };
    const first = await night(project, '20260301', ['1,HZ,10', '2,BJ,20'], options);
    const wrong = await night(project, '20260302', ['1,??,10', '3,SH,30'], options);
    expect(new Set(wrong.map((row) => row.split(',').at(-1))).size).toBe(4);
    expect(await night(project, '20260302', ['1,HZ,10', '2,BJ,20'], options)).toEqual(first);
    expect(first[0]).toMatch(/^1,HZ,10,2026-03-01,9999-12-31,1,\d$/);
    expect(await night(project, '20260302', ['1,??,10', '3,SH,30'], options)).toEqual(wrong);
  });

  test('refuses an earlier date, an empty snapshot and a key twice; a partial snapshot closes nothing', async () => {
    const project = new Project();
    const rows = await night(project, '20260302', ['1,HZ,10']);
    await expect(night(project, '20260301', ['1,HZ,10'])).rejects.toThrow(
      /loaded for 2026-03-02[^]*--allow earlier/,
    );
    await expect(night(project, '20260303', [])).rejects.toThrow('maxDeletes');
    await expect(night(project, '20260303', ['1,a,b', '1,c,d'])).rejects.toThrow('is there twice');
    await expect(night(project, '20260303', [], { openEnd: '20260303' })).rejects.toThrow('must be after');
    await expect(night(project, 'monday', [])).rejects.toThrow('"monday" is not a date');
    expect(await night(project, '20260303', [], { deletes: false })).toEqual(rows);
  });
});
