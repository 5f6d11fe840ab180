import { gzipSync } from 'node:zlib';
import iconv from 'iconv-lite';
import { expect, test } from 'vitest';
import { Project, read, write } from '../../support/project.js';
import { workbookOf, zipOf } from '../../support/workbooks.js';

const bytes = (text) => Buffer.from(text, 'latin1');
const [WORKBOOK, ARCHIVE] = [await workbookOf([['a']]), await zipOf({ 'a.csv': 'a\n' })];

test.each([
  ['in.csv', 'an Excel workbook', WORKBOOK],
  ['in.jsonl', 'an Excel workbook', WORKBOOK],
  ['in.zip', 'an Excel workbook', WORKBOOK],
  ['in.csv', 'a ZIP archive', ARCHIVE],
  ['in.xlsx', 'a ZIP archive', ARCHIVE],
  ['in.json', 'a ZIP archive', ARCHIVE],
  ['in.parquet', 'a ZIP archive', ARCHIVE],
  ['in.csv', 'packed with gzip', gzipSync('a\n')],
  ['in.csv', 'a Parquet file', bytes('PAR1\x15\0')],
  ['in.csv', 'a PDF document', '%PDF-1.7\n'],
  ['in.csv', 'JSON', '[\n {"a": 1}\n]\n'],
  ['in.csv', 'in EBCDIC', bytes('\xc1\x95\x95\x40\x40\x40\xf1\xf2'.repeat(9))],
  ['in.xlsx', 'an Excel workbook in the old format', bytes('\xd0\xcf\x11\xe0\xa1\xb1')],
  ['in.xlsx', 'XML or HTML', '<html><table>'],
  ['in.xlsx', 'text', 'a,b\n'],
  ['in.json', 'text', 'a,b\n'],
])('%s is told to be %s', async (path, kind, content) => {
  const { message } = await new Project({ [path]: content }).failure({
    IN: read(path),
    OUT: write('IN', 'out'),
  });
  expect(message).toMatch(new RegExp(`^${path}: this is not .*: it is ${kind}`));
});

test.each([
  ['PK,PAR1\n1,2\n', {}, '1,2'],
  ['{"a": 1}\n', { header: false, quote: 'none' }, '"{""a"": 1}"'],
  [iconv.encode('名,值\n東,西\n', 'GBK'), { encoding: 'GBK' }, '東,西'],
])('text that only looks like another kind is read: %#', async (content, settings, line) => {
  const project = new Project({ in: content });
  await project.run({ IN: read('in', settings), OUT: write('IN', 'out') });
  expect(project.lines('out')).toEqual([line]);
});

test.each([
  ['out.json', 'a JSON document'],
  ['out.zip', 'a ZIP archive'],
])('%s is not written', async (path, kind) => {
  const { message } = await new Project({ in: 'a\n1\n' }).failure({ IN: read('in'), OUT: write('IN', path) });
  expect(message).toContain(`write cannot make ${kind}`);
});

test.each([
  ['in.zip', /it is text\n[^]*Rename it/, 'a,b\n'],
  ['in.xlsx.gz', /an Excel workbook, packed with gzip\n[^]*Unpack it first/, gzipSync(WORKBOOK)],
  ['in.xlsx', /packed with gzip\n[^]*Unpack it first/, gzipSync(WORKBOOK)],
  ['in.parquet', /packed with gzip\n[^]*Unpack it first/, gzipSync('PAR1\x15')],
])('%s gets advice that works: %s', async (path, advice, content) => {
  const project = new Project({ [path]: content });
  expect((await project.failure({ IN: read(path), OUT: write('IN', 'out') })).message).toMatch(advice);
});
