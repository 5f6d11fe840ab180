import { expect, test } from 'vitest';
import { Project, range, read, SETTINGS, text, write } from '../../support/project.js';

/** Each row has its number, and one of the texts. */
const projectOf = (texts) =>
  new Project({ 'in.jsonl': text(texts.map((a, id) => JSON.stringify({ id, a }))) });
const stagesOf = (stage) => ({
  IN: read('in.jsonl', { schema: { a: 'nullable string', id: 'int32' } }),
  IT: { from: 'IN', ...stage },
  OUT: write('IT', 'out.csv', { nulls: 'NULL' }),
});
const exploding = (settings) => stagesOf({ type: 'explode', column: 'a', ...settings });
const ITEM = { sku: 'string', 'size.n': 'nullable int32' };

test.each([
  [
    {},
    ['["a\\u00e9", 1.10, null, [1], {"b": true}]'],
    ['aé,0', '1.10,0', 'NULL,0', '[1],0', '"{""b"": true}",0'],
  ],
  [{ as: 'date', position: 'N' }, [' [ "2026-03-01" , "20260302" ] '], ['2026-03-01,1,0', '2026-03-02,2,0']],
  [{}, ['[]', null, '', '[1]'], ['1,3']],
  [
    { keepEmpty: true, as: 'int8', position: 'N' },
    ['[]', null, '[1]'],
    ['NULL,NULL,0', 'NULL,NULL,1', '1,1,2'],
  ],
  [{ schema: ITEM }, ['[{"SKU": "A", "size": {"n": 1}, "x": 0}, {"sku": "B"}]'], ['A,1,0', 'B,NULL,0']],
  [{ schema: ITEM, keepEmpty: true }, ['[]', '[{"sku": "A"}]'], ['NULL,NULL,0', 'A,NULL,1']],
])('%j of %j', async (settings, texts, lines) => {
  const project = projectOf(texts);
  await project.run(exploding(settings));
  expect(project.lines('out.csv')).toEqual(lines);
});

test.each(Object.entries(SETTINGS))(
  'keeps the order, and rejects a row once, with %s',
  async (_, options) => {
    const counts = [...range(40), 3000];
    const items = (count) => JSON.stringify(range(count, (n) => ({ sku: `\t${n}`, size: { n } })));
    const project = projectOf([...counts.map(items), '[{}, {"sku": "A"}, 5]', '{"sku": "A"}', '[1,]']);
    await project.run({ ...exploding({ schema: ITEM }), BAD: write('IT.reject', 'bad.csv') }, options);
    const good = counts.flatMap((count, id) => range(count, (n) => `\t${n},${n},${id}`));
    expect(project.lines('out.csv')).toEqual([...good, 'A,NULL,41']);
    expect(project.lines('bad.csv')).toEqual(
      [/,41,.*in member \d/, /,42,a,.*not a JSON array/, /,43,a,.*not a JSON array/].map((own) =>
        expect.stringMatching(own),
      ),
    );
  },
);

test.each([
  [{ column: 'id' }, 'id is no text'],
  [{ as: 'int8', schema: ITEM }, 'give schema for objects, or as for plain values'],
  [{ schema: { id: 'int8' } }, 'two columns would be named id'],
  [{ schema: ITEM }, 'set as in place of schema'],
  [{ as: 'int8' }, 'in.jsonl:1: a: in member 2, "300" does not fit int8'],
])('refuses %j', async (settings, message) => {
  expect((await projectOf(['[1, 300]']).failure(exploding(settings))).message).toContain(message);
});

const taking = (path) => stagesOf({ type: 'transform', select: { v: `JsonValue(a, '${path}')` } });

test.each([
  [
    'a.B[1].c',
    ['{"a": {"b": [0, {"c": "x\\u00e9"}]}}', '{"a": {"b": [0]}}', '{"a": 5}'],
    ['xé', 'NULL', 'NULL'],
  ],
  ['$."a.b"', ['{"a.b": 1.10}', '{"a.b": null}', 'null', '', null], ['1.10', 'NULL', 'NULL', 'NULL', 'NULL']],
  ['[1]', ['["\\n", "\\tb", "\\r"]', '[]'], ['\tb', 'NULL']],
])('JsonValue at %s', async (path, texts, lines) => {
  const project = projectOf(texts);
  await project.run(taking(path));
  expect(project.lines('out.csv')).toEqual(lines);
});

test.each([
  ['a', 'plain', 'is not a JSON object'],
  ['a.b', '{"a": {"b": 1,}}', 'is not a JSON object'],
  ['[0]', '[1', 'is not a JSON array'],
  ['a', '{"a": 1, "A": 2}', 'a member stands twice'],
  ['a..b', '{}', 'is not a path'],
])('JsonValue at %s refuses %s', async (path, content, message) => {
  expect((await projectOf([content]).failure(taking(path))).message).toContain(message);
});
