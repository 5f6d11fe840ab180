// Our parsers, given damaged, random and very long input. SEED=7 RUNS=100 looks further.
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { typeOfNumber } from '../../engine/expression/coercion.ts';
import { itemsOf } from '../../engine/import/datastage/parallel/layout.ts';
import { importJobs } from '../../engine/index.ts';
import { accepts, FILES, mutated, PARSERS, piecesOf } from '../support/parsers.js';
import { Project } from '../support/project.js';
import { runs } from '../support/setup.js';

const place = fc.noBias(fc.nat(1e6));
const edits = fc.array(fc.tuple(place, fc.nat(2), place, fc.constantFrom(0, 0, 1, 4)), {
  minLength: 1,
  maxLength: 3,
});

describe.each(Object.entries(PARSERS))('%s', (_, parser) => {
  test('damaged or random input is read, or refused with a message', async () => {
    const project = new Project(FILES);
    for (const seed of parser.seeds) await parser.parse(seed, project);
    const damaged = fc.tuple(fc.constantFrom(...parser.seeds), edits).map((both) => mutated(...both));
    const shuffled = fc.array(fc.constantFrom(...new Set(parser.seeds.flatMap(piecesOf))), { maxLength: 30 });
    const texts = fc.oneof(
      { arbitrary: damaged, weight: 8 },
      shuffled.map((pieces) => pieces.join('')),
      fc.string({ unit: 'binary' }),
    );
    await fc.assert(
      fc.asyncProperty(texts, async (text) => void (await accepts(parser, text, project))),
      runs(parser.isRun ? 30 : 400),
    );
  });
});

test.each([
  ['DataX jobs', 2, '"channel": 2', '"channel": 0.5', true],
  ['DataX jobs', 0, '"mysqlreader"', '{"toString": 1}', true],
  ['the layouts of schema files', 0, 'delim=none', 'delim=constructor', false],
  ['the layouts of schema files', 1, 'quote=single', 'quote=constructor', false],
  ['job files', 0, 'delimiter: ","', 'quote: constructor', false],
  ['job files', 0, 'type: sort', 'type: {toString: a}', false],
  ['job files', 0, 'type: join', 'type: join, kind: {toString: a}', false],
])('%s: in seed %i, %s may become %s', async (name, seed, from, to, isAccepted) => {
  const text = PARSERS[name].seeds[seed].replace(from, to);
  expect(text).toContain(to);
  expect(await accepts(PARSERS[name], text, new Project(FILES))).toBe(isAccepted);
});

// Each is so long that quadratic time would outlast the test.
describe('a long run', () => {
  const LENGTH = 5e5;
  test.each([
    ['schedule parameters', '$bizdate $cyctime ${', 'yyyy', false],
    ['schedule parameters', '$cyctime ${', 'yyyy-mm-', false],
    ['CREATE TABLE', '("a ""b" ', '(', true],
    ['CREATE TABLE', '(n, t));', '/* ', true],
    ['BASIC routines', "B To 'b'\n", 'y = 1\n', true],
    ['server expressions', 'Twice(', 'a<a,', false],
    ['job files', 'Q: [a, "b"', ']', false],
    ['job files', 'Q: [a', ',', false],
    ['DataX jobs', '"UPPER(', 'n', true],
    ['DataX jobs', '"UPPER(n)', ' ', true],
    ['DataX jobs', '"table": ["t_', ',', true],
    ['DataX jobs', ']}}', '/* ', false],
    ['DSX', 'Trim(in.', 'A', true],
    ["DataStage's XML", 'Trim(in.A) : ', '.', true],
  ])('in %s, after %j, of %j', async (name, after, piece, isAccepted) => {
    const parser = PARSERS[name];
    const [seed] = parser.seeds;
    const end = seed.lastIndexOf(after) + after.length;
    expect(seed).toContain(after);
    const text = seed.slice(0, end) + piece.repeat(LENGTH / piece.length) + seed.slice(end);
    expect(await accepts(parser, text, new Project(FILES))).toBe(isAccepted);
  });

  test('of zeros that is no number', () => expect(typeOfNumber(`${'0'.repeat(LENGTH)}x`)).toBeUndefined());

  test("of quotes in a format's open brace", () => expect(itemsOf(`a={${"'".repeat(1000)}`)).toHaveLength(1));

  test('of comments before what is no export', async () => {
    const project = new Project({ 'a.dsx': 'COMMENT '.repeat(500) });
    const { errors } = await importJobs([project.path('a.dsx')], { out: project.folder });
    expect(String(errors)).toContain('neither a DataStage export nor a DataX job');
  });
});
