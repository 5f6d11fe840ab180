import { gzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { limits } from '../../../config/limits.ts';
import { Project, range, read, SETTINGS, write } from '../../support/project.js';

const reading = (more, path = 'in.json') => ({ IN: read(path, more), OUT: write('IN', 'out.csv') });
const ROWS = '[{"n": 12345678901234567890.10, "s": "]\\"\\\\"}, {"n": 2}]';
const DOCUMENT = `{"tags": ["[", {"orders": [{"n": 0}]}], "data": {"orders": ${ROWS}}, "count": 2}`;
const ORDERS = { rows: 'data.orders' };

test.each([
  ['an array at a path', DOCUMENT, ORDERS],
  ['a JSONPath', DOCUMENT, { rows: '$.data.orders[*]' }],
  ["the document's own array", ROWS],
  ['objects that follow each other', ROWS.slice(1, -1).replace('}, {', '}\n{')],
  ['many lines after a byte-order mark', `\uFEFF${DOCUMENT.replaceAll(', ', ',\r\n\t')}\r\n`, ORDERS],
  [
    'the arrays of several pages',
    `[{"r": ${ROWS.replace('}, {', '}]}, {"r": null}, {"r": [{')}}]`,
    { rows: 'r' },
  ],
  ['gzip', gzipSync(DOCUMENT), ORDERS, 'in.json.gz'],
])('reads %s', async (_, content, settings, path = 'in.json') => {
  const project = new Project({ [path]: content });
  await project.run(reading(settings, path));
  expect(project.lines('out.csv')).toEqual(['12345678901234567890.10,"]""\\"', '2,']);
});

test.each([
  ['{"r": []}', { rows: 'r' }, []],
  ['{"r": null}', { rows: 'r' }, []],
  ['{"n": 1, "r": [{"n": 2}]}', {}, ['1']],
])('%s with %j has the rows %j', async (content, settings, lines) => {
  const project = new Project({ 'in.json': content });
  await project.run(reading({ ...settings, schema: { n: 'int8' } }));
  expect(project.lines('out.csv')).toEqual(lines);
});

test.each(Object.entries(SETTINGS))(
  'a long document, and a reject by its line, with %s',
  async (_, options) => {
    const orders = range(3000, (n) => ({ n: n === 2500 ? 'x' : n, s: '"\\]}'.repeat(n % 80) }));
    const project = new Project({ 'in.json': JSON.stringify({ before: orders, data: { orders } }, null, 1) });
    const stages = reading({ ...ORDERS, schema: { n: 'int32' } });
    await project.run({ ...stages, BAD: write('IN.reject', 'bad.csv') }, options);
    expect(project.lines('out.csv')).toEqual(range(3000, String).toSpliced(2500, 1));
    const line = project.lines('in.json').findLastIndex((own) => own.includes('"x"'));
    expect(project.read('bad.csv')).toMatch(new RegExp(`^in.json,${line},n,[^\\n]*\\n$`));
  },
);

test.each([
  ['the document ends too soon', DOCUMENT.slice(0, -1), ORDERS],
  ['the document ends too soon', ROWS.slice(0, -1)],
  ['the document ends too soon', '{"n": 1}\n{"n": "'],
  ['the file is empty', ''],
  ['in.json:2: this is not JSON', '{\nr: []}', { rows: 'r' }],
  ['a bracket closes that was never opened', '{"n": 1}]'],
  ['is not a JSON object', '[{"n": 1}, 2]'],
  ['Its arrays are: tags, tags.orders, data.orders', DOCUMENT, { rows: 'data' }],
  ['Set rows: data.orders', DOCUMENT, { schema: { n: 'nullable string', s: 'nullable string' } }],
  ['at most 128 levels deep', '{"a":'.repeat(limits.documentDepthMax + 1), ORDERS],
  ['Name the array that holds its rows', `{"a": "${'x'.repeat(limits.recordBytesMax)}"}`],
])('refuses: %s', async (message, content, settings) => {
  const project = new Project({ 'in.json': content });
  expect((await project.failure(reading(settings))).message).toContain(message);
});

test.each(['preview', 'schema'])(
  'restage %s points to the array of a document that is one row',
  (command) => {
    const project = new Project({ 'in.json': DOCUMENT, 'flat.json': '{"n": 1, "tags": [1, 2]}' });
    expect(project.restage(command, 'in.json').stderr).toMatch(/^warning: .* use --rows data.orders\n$/);
    expect(project.restage(command, 'flat.json').stderr).toBe('');
  },
);
