// What format 2 adds to datasets: encodings, bounds and digests. Each is held to the same job on text.
import * as fs from 'node:fs';
import { join } from 'node:path';
import polars from 'nodejs-polars';
import { describe, expect, test } from 'vitest';
import { explain } from '../../engine/index.ts';
import { Project, range, read, ROOT, SETTINGS, text, write } from '../support/project.js';

const schema = { id: 'int64', kind: 'nullable string', name: 'string', amount: 'nullable decimal[30,2]' };
const fromText = (path) => read(path, { schema, nulls: '~' });
const toText = (from, path = 'out.csv') => write(from, path, { nulls: '~' });
const lineOf = (id) =>
  `${id},${['a', '~', '', '東'][id % 4]},customer number ${String(id).padStart(6, '0')},${id % 7 ? `${id % 100}.25` : '~'}`;
const BY_ID = { partitioning: { hash: ['id'] } };

async function stored(files, more = {}, options = {}, project = new Project()) {
  for (const [path, lines] of Object.entries(files)) {
    project.write({ [`${path}.csv`]: text(lines) });
    await project.run({ IN: fromText(`${path}.csv`), OUT: write('IN', path, more) }, options);
  }
  return project;
}

const described = (project, path) =>
  JSON.parse(project.command('orchadmin', ['describe', '-json', path]).stdout);
const encodingsOf = ({ columns }) =>
  Object.fromEntries(columns.map(({ name, encodings }) => [name, encodings]));
const filesOf = ({ segments }) => segments.flatMap(({ files }) => files);

function copyOf(folder) {
  const project = new Project();
  fs.cpSync(join(ROOT, 'test/stored', folder), project.folder, { recursive: true });
  return project;
}

describe('encodings', () => {
  test('make a dataset smaller than its text', async () => {
    const project = await stored({ 'a.ds': range(20_000, lineOf).map((line) => line.replace(/ \d+/, '')) });
    const description = described(project, 'a.ds');
    expect(encodingsOf(description)).toMatchObject({ kind: ['dictionary8'], amount: ['decimal32'] });
    expect(description.bytes).toBeLessThan(project.read('a.ds.csv').length * 0.6);
  });

  test('widen for rows that outgrow them, and Polars reads every file', async () => {
    const ids = [5n, 2n ** 20n, 2n ** 40n, 2n ** 62n];
    const lines = ids.flatMap((id, step) =>
      range(
        20_000,
        (at) => `${id},k${at % 10 ** (step + 1)},n,${at % 5 ? `${id * id ** BigInt(+(step < 3))}.01` : '~'}`,
      ),
    );
    const project = await stored({ 'a.ds': lines });
    await project.run({ IN: read('a.ds'), OUT: toText('IN') });
    expect(project.read('out.csv').endsWith(text(lines))).toBe(true);

    const description = described(project, 'a.ds');
    expect(encodingsOf(description).amount).toEqual(['decimal32', 'decimal64', 'decimal128']);
    const seen = filesOf(description).map(({ path }) =>
      polars
        .readIPC(fs.readFileSync(path))
        .select(...Object.keys(schema))
        .writeCSV({ includeHeader: false, nullValue: '~' }),
    );
    expect(seen.join('') === text(lines)).toBe(true);
  });

  test.each(Object.keys(SETTINGS))('codes group, join and compute as their texts do: %s', async (name) => {
    const project = await stored({ 'a.ds': range(400, lineOf) }, {}, SETTINGS[name]);
    project.write({ 'kinds.csv': 'kind,word\na,first\n東,east\n,blank\n' });
    const rowsFrom = async (IN) => {
      const stages = {
        IN,
        KINDS: read('kinds.csv'),
        LOUD: {
          type: 'transform',
          from: 'IN',
          where: "IsNull(kind) Or kind <> 'a'",
          set: { loud: 'UpCase(kind)' },
        },
        NAMED: { type: 'join', left: 'LOUD', right: 'KINDS', key: ['kind'], kind: 'left' },
        SUMS: { type: 'aggregate', from: 'NAMED', by: ['loud', 'word'], compute: { sum: 'sum(amount)' } },
        OUT: toText('SUMS'),
      };
      await project.run(stages, SETTINGS[name]);
      return project.rows('out.csv');
    };
    const expected = await rowsFrom(fromText('a.ds.csv'));
    expect(expected).toHaveLength(3);
    expect(await rowsFrom(read('a.ds'))).toEqual(expected);
  });
});

describe.each(['a.ds', 'a.parquet'])('a filter on %s', (path) => {
  const ROWS = 3000;
  /** Each append is a block, or a row group, of its own. */
  async function inThreeParts() {
    const project = new Project();
    for (const part of range(3))
      await stored(
        { [path]: range(ROWS / 3, (at) => lineOf(1000 * part + at)) },
        { mode: 'append' },
        {},
        project,
      );
    return project.write({ 'all.csv': text(range(ROWS, lineOf)) });
  }

  test('skips what the bounds rule out, and gives the rows and the counts that text gives', async () => {
    const project = await inThreeParts();
    for (const [where, skipped] of [
      ['id = 1000', 2000],
      ['id < 1000', 2000],
      ['id <= 1000', 1000],
      ['999 < id', 1000],
      ['id >= 3000', 3000],
      ['id > 999.5 And id < 2000', undefined],
      ['id < 5 Or id > 2990', 1000],
      ['id < 5 Or Len(kind) = 0', 0],
      ['amount > 99.26', path === 'a.ds' ? 3000 : undefined],
      ['amount >= 99.25', 0],
      ["kind > '東'", undefined],
      ["kind = ''", 0],
      ["name = 'customer number 001500'", undefined],
      ["name > 'customer number 002998'", undefined],
      ["name < 'b'", 3000],
      ['IsNull(amount)', 0],
    ]) {
      const run = async (IN) => {
        const report = await project.run({
          IN,
          SOME: { type: 'transform', from: 'IN', where },
          OUT: toText('SOME'),
        });
        return [
          report,
          { where, lines: project.lines('out.csv'), rows: report.links, counts: report.stages.SOME },
        ];
      };
      const [[report, outcome], [, expected]] = [await run(read(path)), await run(fromText('all.csv'))];
      expect(outcome).toEqual(expected);
      if (skipped !== undefined) expect([where, report.stages.IN?.skipped ?? 0]).toEqual([where, skipped]);
    }
  });

  test('skips no row that it would find bad', async () => {
    const project = await inThreeParts();
    const SOME = { type: 'transform', from: 'IN', where: '10 / (id - 2500) < 99 And id < 5' };
    const { message } = await project.failure({ IN: read(path), SOME, OUT: toText('SOME') });
    expect(message).toMatch('zero');
  });
});

describe('stored digests', () => {
  const [BEFORE, AFTER] = [range(900, lineOf), range(900, (at) => lineOf(at + 3))];
  AFTER[10] = AFTER[10].replace('13.25', '~');
  AFTER[11] = AFTER[11].replace(',,', ',~,');
  const comparing = (reading, more = {}) => ({
    OLD: reading('old.ds'),
    NEW: reading('new.ds'),
    CHANGES: { type: 'compare', before: 'OLD', after: 'NEW', key: ['id'], ...more },
    OUT: write('CHANGES', 'out.csv', { nulls: '~', unchanged: '=' }),
  });
  const decoded = ({ partitions }) => partitions.NEW.reduce((sum, rows) => sum + rows, 0);

  test.each(Object.keys(SETTINGS))(
    'give the changes that text gives, from just those rows: %s',
    async (name) => {
      const project = await stored(
        { 'old.ds': BEFORE, 'new.ds': AFTER.slice(0, 500) },
        BY_ID,
        SETTINGS[name],
      );
      await stored({ 'new.ds': AFTER.slice(500) }, { ...BY_ID, mode: 'append' }, SETTINGS[name], project);
      await project.write({ 'new.ds.csv': text(AFTER) }).run(comparing((path) => fromText(`${path}.csv`)));
      const expected = project.rows('out.csv');
      expect(expected).toHaveLength(8);
      expect(decoded(await project.run(comparing(read), SETTINGS[name]))).toBe(5);
      expect(project.rows('out.csv')).toEqual(expected);
    },
  );

  test('need no exchange, and are not used where a column is ignored', async () => {
    const project = await stored({ 'old.ds': BEFORE, 'new.ds': AFTER }, BY_ID, { nodes: 2 });
    const plan = await explain({ stages: comparing(read) }, { folder: project.folder, nodes: 2 });
    expect([plan.includes('stored digests'), plan.includes('exchange')]).toEqual([true, false]);
    await project.run(comparing(read, { ignore: ['amount'] }));
    expect(project.rows('out.csv')).toHaveLength(7);
  });

  test('do not hide a key that stands twice', async () => {
    const project = await stored({ 'old.ds': BEFORE, 'new.ds': [...BEFORE, BEFORE[5]] }, BY_ID);
    expect((await project.failure(comparing(read))).message).toMatch('new.ds.csv:901');
  });

  test('that are damaged fail a compare and a verify', async () => {
    const project = await stored({ 'old.ds': BEFORE, 'new.ds': AFTER }, BY_ID);
    const [{ path, digests }] = filesOf(JSON.parse(project.read('new.ds').split('\n')[1]));
    const bytes = fs.readFileSync(path);
    bytes[digests[0].start + 20] ^= 1;
    fs.writeFileSync(path, bytes);
    expect((await project.failure(comparing(read))).message).toMatch('a page of digests fails its checksum');
    expect(project.command('orchadmin', ['verify', 'new.ds'])).toMatchObject({ status: 1 });
  });

  test('of test/stored/format-2 match those that are made now, and its rows are whole', async () => {
    const project = await stored({ 'new.ds': AFTER }, BY_ID, { nodes: 2 }, copyOf('format-2'));
    expect(decoded(await project.run(comparing(read)))).toBe(5);
    expect(project.rows('out.csv')).toHaveLength(8);
    await project.run({
      IN: read('ordered.ds'),
      OUT: toText('IN'),
      OLD: read('old.ds'),
      ALL: toText('OLD', 'old.csv'),
    });
    expect([project.lines('out.csv'), project.rows('old.csv')]).toEqual([BEFORE, BEFORE.toSorted()]);
  });
});

test('a join of partitions that are too large for the cache is made in pieces, with the same rows', async () => {
  const lines = range(9000, (id) => `${id % 8000},k,${'x'.repeat(3000)}${id},${id}.00`);
  const project = await stored({ 'a.ds': lines, 'b.ds': lines.slice(1000, 8500) }, BY_ID);
  const rowsOf = async (reading, options) => {
    const stages = {
      A: reading('a.ds'),
      B: reading('b.ds'),
      WAS: { type: 'transform', from: 'B', select: { id: 'id', text: 'name', was: 'amount' } },
      BOTH: { type: 'join', left: 'A', right: 'WAS', key: ['id'], kind: 'full' },
      BRIEF: {
        type: 'transform',
        from: 'BOTH',
        select: { amount: 'amount', was: 'was', a: 'Right(name, 5)', b: 'Right(text, 5)' },
      },
      OUT: toText('BRIEF'),
    };
    await project.run(stages, options);
    return project.rows('out.csv');
  };
  const expected = await rowsOf((path) => fromText(`${path}.csv`));
  expect(expected).toHaveLength(9000);
  // With the smaller budget, the second input does not all stay in memory.
  for (const memory of ['1G', '72M']) expect(await rowsOf(read, { memory })).toEqual(expected);
});

test('a dataset of format 1 takes an append and every command, and its copy has format 2', async () => {
  const project = copyOf('format-1');
  const orchadmin = (...args) => {
    const { status, stdout, stderr } = project.command('orchadmin', args);
    expect([args, status, stderr]).toEqual([args, 0, expect.any(String)]);
    return stdout;
  };
  const formatsOf = (path) => described(project, path).segments.map(({ format }) => format);
  const dumped = (path) => orchadmin('dump', path).split('\n').filter(Boolean).sort();
  const rows = dumped('changes.ds');
  expect(rows).toHaveLength(2);
  expect(orchadmin('ll', 'changes.ds')).toMatch(/m +decimal128/);

  orchadmin('copy', 'changes.ds', 'copy.ds');
  expect([formatsOf('copy.ds'), dumped('copy.ds')]).toEqual([[2], rows]);
  await project.run({ IN: read('copy.ds'), OUT: write('IN', 'changes.ds', { mode: 'append' }) });
  expect([formatsOf('changes.ds'), dumped('changes.ds')]).toEqual([[1, 2], [...rows, ...rows].sort()]);
  await project.run({ IN: read('changes.ds'), OUT: write('IN', 'out.csv', { unchanged: '=' }) });
  expect(project.rows('out.csv').slice(0, 2)).toEqual(Array(2).fill('a,=,2026-03-02,U,101'));

  orchadmin('verify', 'changes.ds');
  expect(orchadmin('gc')).not.toMatch('changes.ds');
  orchadmin('truncate', '-n', '1', 'changes.ds');
  expect([formatsOf('changes.ds'), dumped('changes.ds')]).toEqual([[1], rows]);
  orchadmin('rm', 'changes.ds');
  expect(project.has('changes.ds')).toBe(false);
});
