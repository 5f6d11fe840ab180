import { readFileSync } from 'node:fs';
import { gzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { Project, read, write } from '../../support/project.js';
import { withEntry, workbookOf, zipOf } from '../../support/workbooks.js';

const reading = (more, path = 'in.zip') => ({ IN: read(path, more), OUT: write('IN', 'out.csv') });
const renamed = (archive, from, to) => Buffer.from(archive.toString('latin1').replaceAll(from, to), 'latin1');
const CARDS = {
  'day/': '',
  'day/b.CSV': 'n\n2\n',
  'a.csv': 'n\n1\n',
  'e.csv.gz': gzipSync('n\n3\n'),
  '__MACOSX/day/._b.csv': '\0\x05',
  '.DS_Store': '\0',
};
const MIXED = {
  'a.txt': 'n\n1\n',
  'b.xlsx': await workbookOf([['n'], [2]]),
  'c.json': '{"all": [{"n": 3}]}',
};

test.each([
  [{}, CARDS, ['1', '2', '3']],
  [{ member: '*.csv' }, CARDS, ['1', '2']],
  [{ member: 'day/*' }, CARDS, ['2']],
  [{ member: '*.txt', optional: true, schema: { n: 'int8' } }, CARDS, []],
  [{ member: '*.xlsx', sheet: 'One' }, MIXED, ['2']],
  [{ member: 'c.json', rows: 'all' }, MIXED, ['3']],
])('reads the members of %j', async (settings, members, lines) => {
  const project = new Project({ 'in.zip': await zipOf(members) });
  await project.run(reading(settings));
  expect(project.lines('out.csv')).toEqual(lines);
});

test('reads a glob of archives, packed or stored', async () => {
  const project = new Project({
    '1.zip': await zipOf({ 'a.csv': 'n\n1\n' }),
    '2.zip': await zipOf({ 'a.csv': 'n\n2\n' }, { compress: false }),
  });
  await project.run(reading({}, '*.zip'));
  expect(project.lines('out.csv')).toEqual(['1', '2']);
});

test("a member's name is no path, and a reject tells its archive", async () => {
  const archive = renamed(await zipOf({ 'UP/x.csv': '1\nbad\n' }), 'UP/', '../');
  const project = new Project({ 'in/a.zip': archive });
  await project.run({
    ...reading({ schema: { n: 'int8' } }, 'in/a.zip'),
    BAD: write('IN.reject', 'bad.csv'),
  });
  expect(project.read('bad.csv')).toMatch(/^in\/a\.zip\/__\/x\.csv,2,/);
  expect(project.files().filter((name) => name.endsWith('x.csv'))).toEqual([]);
});

test.each(['in.csv', 'in.parquet'])('tells the schema of an archive that has %s', async (name) => {
  const project = new Project({ 'a.csv': 'n\n1\n' });
  await project.run({
    IN: read('a.csv', { schema: { n: 'int64' }, header: true }),
    OUT: write('IN', name, name === 'in.csv' ? { header: true } : {}),
  });
  project.write({ 'in.zip': await zipOf({ [name]: readFileSync(project.path(name)) }) });
  expect(project.restage('schema', 'in.zip').stdout).toMatch(/n: (nullable )?int64/);
});

const one = () => zipOf({ 'a.csv': 'n\n1\n' });

test.each([
  ['no member matches "*.txt"', await one(), { member: '*.txt' }],
  ['but in.zip/b.xlsx is an Excel workbook', await zipOf(MIXED)],
  ['two members are named "a.csv"', renamed(await zipOf({ 'a.csv': '', 'b.csv': '' }), 'b.csv', 'a.csv')],
  ['or not a whole one', (await one()).subarray(0, -30)],
  ['a.csv has a password', withEntry(await one(), 8, 1, 2)],
  ['a.csv is not packed with Deflate', withEntry(await one(), 10, 12, 2)],
  ['a.csv fails its checksum', withEntry(await one(), 16, 0, 4)],
  ['too many bytes', withEntry(await one(), 24, 2, 4)],
  ['may unpack to at most 500 times its size', withEntry(await one(), 24, 2 ** 31, 4)],
])('refuses: %s', async (message, archive, settings) => {
  const project = new Project({ 'in.zip': archive });
  expect((await project.failure(reading(settings))).message).toContain(message);
});
