import { describe, expect, test } from 'vitest';
import { comparing, files, FILTERS } from '../../support/compare.js';
import { Project, range, read, text, write } from '../../support/project.js';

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
    [2000, 1800, {}, true],
    [2000, 1799, {}, false],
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
