// Where most rows differ they bypass the digest filter, which must change nothing but the time.
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { comparing, files } from '../../support/compare.js';
import { Project, range, SETTINGS, text, write } from '../../support/project.js';
import { runs } from '../../support/setup.js';

const typed = { header: true, schema: { id: 'int32', n: 'int32', v: 'string' } };
const wasDigested = ({ stages }) => 'bytesDigested' in (stages.NEW ?? {});

test('bad rows, changed or not, meet the same fate as with the filter', async () => {
  const row = fc.tuple(
    fc.nat(15),
    fc.constantFrom('1', '2', '3', '03', 'bad'),
    fc.constantFrom('a', 'a', 'a', 'b', 'a,b'),
  );
  const rows = fc.array(row.map(String), { maxLength: 6 });
  const settings = fc.constantFrom(...Object.values(SETTINGS).slice(0, 4));
  const project = new Project();
  const property = async (shared, gone, added, wired, own) => {
    project.write({
      'old.csv': text(['id,n,v', ...shared, ...gone]),
      'new.csv': text(['id,n,v', ...added, ...shared]),
    });
    const rejects = wired.map((side) => [`BAD_${side}`, write(`${side}.reject`, `${side}.txt`)]);
    const stages = comparing({ duplicates: 'last', maxDeletes: '100%' }, typed, Object.fromEntries(rejects));
    const outcome = (digestFilter) =>
      project.run(stages, { ...own, tuning: { ...own.tuning, digestFilter } }).then(
        ({ links }) => [links, project.rows('out.csv'), wired.map((side) => project.read(`${side}.txt`))],
        ({ message }) => message,
      );
    expect(await outcome('bypass')).toEqual(await outcome(true));
  };
  await fc.assert(
    fc.asyncProperty(rows, rows, rows, fc.subarray(['OLD', 'NEW']), settings, property),
    runs(100),
  );
});

test.each([
  ['no bad value', '1,1,a', typed, {}, false],
  ['an unchanged bad value', '1,bad,a', typed, {}, true],
  ['an ignored column, whose bad values no digest shows', '1,1,a', typed, { ignore: ['v'] }, true],
])('with %s, the rows are digested: %#', async (_, first, reading, options, isDigested) => {
  const project = files(text(['id,n,v', first, '2,2,a']), text(['id,n,v', first, '2,3,a']));
  const report = await project.run(comparing(options, reading), { tuning: { digestFilter: 'bypass' } });
  expect(project.rows('out.csv').map((line) => line.slice(0, 3))).toEqual(['2,3']);
  expect(wasDigested(report)).toBe(isDigested);
});

test.each([
  [100, false],
  [3, true],
])(
  'a sample of large files in other orders finds that %i%% of the rows differ',
  async (percent, isDigested) => {
    const [count, filler] = [300_000, 'x'.repeat(110)];
    const changed = (id) => Number(id % 100 < percent);
    const shuffled = range(count, (row) => (row * 7919) % count);
    const project = files(
      text(['id,n,v', ...range(count, (id) => `${id},0,${filler}`)]),
      text(['id,n,v', ...shuffled.map((id) => `${id},${changed(id)},${filler}`)]),
    );
    const report = await project.run(comparing({}, typed), { nodes: 2 });
    expect(report.links).toMatchObject({ OLD: count, NEW: count, OUT: (count * percent) / 100 });
    expect(wasDigested(report)).toBe(isDigested);
  },
);
