// Faults that showed only where two features met.
import { expect, test } from 'vitest';
import { Project, read, SETTINGS, text, write } from '../../support/project.js';

const settings = Object.entries(SETTINGS);
const FILES = {
  'a.csv': text(['ID,AMT', '1,5', '2,bad', '3,7']),
  'b.csv': text(['ID,AMT', '4,no', '1,9', '5,1']),
  'names.csv': text(['ID,NAME', '1,Li', '2,Wu']),
  'changes.csv': text(['ID,AMT,ETL_FLAG', '1,BDWNOCHG,U', '2,,D', '3,8,U', '4,1,I']),
};
const [A, B, NAMES] = ['a.csv', 'b.csv', 'names.csv'].map((path) => read(path));
const BOTH = { type: 'funnel', from: ['A', 'B'] };
const CHANGES = read('changes.csv', { unchanged: 'BDWNOCHG' });
const NUMBERS = { header: true, schema: { ID: 'int32', AMT: 'int32' } };
const TO_NUMBER = { type: 'transform', set: { AMT: { expr: 'AMT', type: 'int32' } } };
const OUT = write('IT', 'out.csv');

test.each([
  ['the links of a funnel', { ...TO_NUMBER, from: 'BOTH' }],
  [
    'the references of a lookup',
    {
      type: 'lookup',
      from: 'A',
      references: ['NAMES', 'B'].map((name) => ({ in: name, on: ['ID'], add: {}, missing: 'reject' })),
    },
  ],
])('maxRejects counts across %s', async (_, stage) => {
  const project = new Project(FILES);
  const job = (maxRejects) => ({
    A,
    B,
    NAMES,
    BOTH,
    IT: { ...stage, maxRejects },
    OUT,
    BAD: write('IT.reject', 'bad.csv'),
  });
  expect((await project.failure(job(1))).message).toContain('more than 1 rejected row');
  expect(project.has('out.csv')).toBe(false);
  await project.run(job(2));
  expect(project.lines('bad.csv')).toHaveLength(2);
});

test('a bad row in a container names the reject link as the container knows it', async () => {
  const IT = {
    type: 'container',
    inputs: { RAW: 'A' },
    stages: { TYPED: { ...TO_NUMBER, from: 'RAW' } },
    outputs: { ROWS: 'TYPED' },
  };
  const { message } = await new Project(FILES).failure({ A, IT, OUT });
  expect(message).toContain('from TYPED.reject in the container IT.');
});

test.each(settings)("a partition's state lasts across the links of a funnel: %s", async (_, options) => {
  const project = new Project(FILES);
  const IT = {
    type: 'transform',
    from: 'BOTH',
    select: { N: '@PARTITIONNUM + (@INROWNUM - 1) * @NUMPARTITIONS' },
  };
  await project.run({ A, B, BOTH, IT, OUT }, options);
  expect(new Set(project.lines('out.csv')).size).toBe(6);
});

test.each([
  { type: 'lookup', from: 'NAMES', in: 'CHANGES', on: ['ID'] },
  { type: 'aggregate', from: 'CHANGES', compute: { MOST: 'max(AMT)' } },
])('a cell with no value stops $type, which names its column', async (IT) => {
  const { message } = await new Project(FILES).failure({ NAMES, CHANGES, IT, OUT });
  expect(message).toMatch(/changes\.csv:2: AMT: its value is needed[^]*Add AMT to keep/);
});

test.each(settings)('a master row whose update was rejected is not deleted: %s', async (_, options) => {
  const project = new Project({
    ...FILES,
    'keys.csv': text(['1', '2', '3']),
    'old.csv': text(['ID,AMT', '1,5', '2,6', '3,7', '9,9']),
  });
  await project.run(
    {
      KEYS: read('keys.csv', { schema: { ID: 'int32' } }),
      A: read('a.csv', NUMBERS),
      OLD: read('old.csv', NUMBERS),
      NEW: { type: 'merge', master: 'KEYS', updates: ['A'], key: ['ID'], unmatched: 'drop' },
      IT: { type: 'compare', before: 'OLD', after: 'NEW', key: ['ID'] },
      OUT,
      BAD: write('A.reject', 'bad.csv'),
    },
    options,
  );
  expect(project.lines('out.csv')).toEqual(['9,9,D']);
});

test.each([
  ['with marks', CHANGES, ['1,5', '3,8', '4,1']],
  ['without', read('plain.csv'), ['1,5', '3,8']],
])('a delete needs only its key, in changes %s', async (_, changes, rows) => {
  const project = new Project({
    ...FILES,
    'old.csv': text(['ID,AMT', '1,5', '2,6', '3,7']),
    'plain.csv': text(['ID,AMT,ETL_FLAG', '2,,D', '3,8,U']),
  });
  const IT = { type: 'apply', before: 'OLD', changes: 'CHANGES', key: ['ID'] };
  await project.run({ OLD: read('old.csv', NUMBERS), CHANGES: changes, IT, OUT });
  expect(project.rows('out.csv')).toEqual(rows);
});

const SCD = { type: 'scd', from: 'NAMES', dimension: 'SO_FAR', key: ['ID'], date: '20260302' };
const HISTORY = 'ID,NAME,VALID_FROM,VALID_TO,IS_CURRENT';

test('a rejected row of a dimension fails the run', async () => {
  const project = new Project({
    ...FILES,
    'dim.csv': text([HISTORY, '1,Li,2026-03-01,,1', '2,Wu,2026-03-01']),
  });
  const job = { NAMES, SO_FAR: read('dim.csv'), IT: SCD, OUT, BAD: write('SO_FAR.reject', 'bad.csv') };
  expect((await project.failure(job)).message).toContain(
    'dim.csv:3: this row was rejected on its way to SO_FAR',
  );
});

test("reading an scd's changes leaves its counts alone", async () => {
  const project = new Project({ ...FILES, 'dim.csv': text([HISTORY, '1,Lee,2026-03-01,,1']) });
  const report = await project.run({
    NAMES,
    SO_FAR: read('dim.csv'),
    IT: SCD,
    OUT,
    DELTA: write('IT.changes', 'delta.csv'),
  });
  expect(JSON.stringify(report)).toContain('"inserts":1,"updates":1,"deletes":0');
});

test.each([
  [{ type: 'lookup', from: 'KEYS', in: 'TYPED', on: ['ID'], missing: 'drop' }],
  [{ type: 'join', left: 'KEYS', right: 'TYPED', key: ['ID'] }],
])('a row that %j drops, because its partner was rejected, is not deleted', async (BOTH) => {
  const project = new Project({ ...FILES, 'keys.csv': 'ID\n1\n2\n', 'old.csv': 'ID,AMT\n1,5\n2,6\n9,9\n' });
  await project.run({
    KEYS: read('keys.csv', { header: true, schema: { ID: 'int32' } }),
    TYPED: read('a.csv', NUMBERS),
    BAD: write('TYPED.reject', 'bad.csv'),
    OLD: read('old.csv', NUMBERS),
    BOTH,
    IT: { type: 'compare', before: 'OLD', after: 'BOTH', key: ['ID'] },
    OUT,
  });
  expect(project.lines('out.csv')).toEqual(['9,9,D']);
});
