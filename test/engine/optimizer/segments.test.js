// Columns that a source gives as text must reach the file just as their values would.
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { explain } from '../../../engine/index.ts';
import { Project, read, SETTINGS, text, write } from '../../support/project.js';
import { runs } from '../../support/setup.js';

/** For each column: its type, values as a writer spells them, and other spellings. */
const COLUMNS = {
  a: [
    'string',
    ['x', 'y z', '', '東', 'w'.repeat(61), 'w'.repeat(130)],
    ['a,b', 'a|b', 'a\tb', '5" pipe', 'a\nb', 'a\rb', 'NA', ' '],
  ],
  k: ['int32'],
  n: ['nullable int64', ['0', '-7', '9007199254740993', null], ['007', '-0', '+1', ' 1', '']],
  b: ['nullable string', ['u', 'v', null], ['', ',', '""', 'NA', `${'q'.repeat(70)},`]],
  m: ['decimal[20,2]', ['0.00', '-1.50', '123456789012345678.90'], ['1.5', '01.50', '-0.00', '2']],
  t: [
    'nullable timestamp',
    ['2026-03-01 08:00:00', '9999-12-31 00:00:00.000001', null],
    ['2026-03-01T08:00:00', '2026-03-01 08:00:00.5'],
  ],
  c: ['string[max=3]', ['abc', '東西南'], ['a,c']],
  f: ['dfloat', ['1.5'], ['1.50']],
};
const NAMES = Object.keys(COLUMNS);
const schema = Object.fromEntries(NAMES.map((name) => [name, COLUMNS[name][0]]));

const dialects = fc.record({
  delimiter: fc.constantFrom(',', ',', ',', '|', '\t', '::'),
  nulls: fc.constantFrom(undefined, undefined, '', 'NA'),
  lineEnd: fc.constantFrom('\n', '\r\n'),
  quoteAll: fc.constantFrom(false, false, false, true),
});

/** `oddity` is the share of cells that are spelt or quoted otherwise than a writer would. */
function fileOf({ delimiter, nulls, lineEnd, quoteAll }, seed, oddity) {
  let state = seed;
  const random = () => (state = (Math.imul(state, 1664525) + 1013904223) >>> 0) / 2 ** 32;
  const pick = (list) => list[Math.floor(random() * list.length)];
  const field = (value, isText) => {
    if (value === null) return nulls ?? '';
    const mustQuote = value.includes(delimiter) || /^"|\n/.test(value) || (isText && value === nulls);
    const mayQuote = quoteAll || mustQuote || random() < oddity || (/["\r]/.test(value) && random() < 0.5);
    return mayQuote ? `"${value.replaceAll('"', '""')}"` : value;
  };
  const keys = Array.from({ length: 24 }, (_, key) => key).filter(() => random() < 0.9);
  const cell = (name, key) => {
    const [type, usual, odd] = COLUMNS[name];
    const isText = type.includes('string');
    // Most rows are the same in every file.
    const value =
      random() < (isText ? 3 * oddity : oddity)
        ? pick(odd)
        : random() < 0.05
          ? pick(usual)
          : usual[key % usual.length];
    return field(value, isText);
  };
  const rows = keys.map((key) => NAMES.map((name) => (name === 'k' ? key : cell(name, key))));
  return [NAMES, ...rows].map((row) => row.join(delimiter) + lineEnd).join('');
}

const others = { type: 'copy', from: 'B', select: { k: 'k', m2: 'm', t2: 't', c2: 'c' } };
const MIDDLES = [
  { IT: { type: 'copy', from: 'A' } },
  { IT: { type: 'copy', from: 'A', select: ['b'] } },
  { IT: { type: 'copy', from: 'A', select: ['t', 'n', 'b', 'a'] } },
  { IT: { type: 'transform', from: 'A', where: 'm <> 0', set: { b: 'UpCase(b)', twice: 'c' } } },
  { IT: { type: 'sort', from: 'A', by: ['m', 'k desc'] } },
  { IT: { type: 'dedupe', from: 'A', key: ['n'] } },
  { IT: { type: 'funnel', from: ['A', 'B'] } },
  ...['inner', 'left', 'full'].map((kind) => ({
    R: others,
    IT: { type: 'join', left: 'A', right: 'R', key: ['k'], kind },
  })),
  { R: others, IT: { type: 'lookup', from: 'A', in: 'R', on: ['k'], missing: 'drop' } },
  ...[{}, { ignore: ['b'] }].map((more) => ({
    IT: { type: 'compare', before: 'A', after: 'B', key: ['k'], ...more },
  })),
];

test('a file is the same, byte for byte, whether or not its columns travel as text', async () => {
  const project = new Project();
  const settings = fc.constantFrom(
    SETTINGS.plain,
    SETTINGS['three nodes and tiny batches'],
    SETTINGS['tiny memory'],
  );
  const oddities = fc.constantFrom(0, 0.002, 0.02, 0.2);
  await fc.assert(
    fc.asyncProperty(
      fc.constantFrom(...MIDDLES),
      fc.tuple(dialects, fc.option(dialects, { freq: 2 }), fc.option(dialects, { freq: 2 })),
      fc.tuple(fc.nat(), oddities, fc.constantFrom(false, false, false, true), settings),
      async (middle, [first, second, last], [seed, oddity, quoteAll, options]) => {
        project.write({
          'a.csv': fileOf(first, seed, oddity),
          'b.csv': fileOf(second ?? first, seed + 1, oddity),
        });
        const reading = (path, { delimiter, nulls }) =>
          read(path, { header: true, schema, delimiter, nulls });
        const writing = { ...(last ?? first), quoteAll };
        const stages = { A: reading('a.csv', first), B: reading('b.csv', second ?? first), ...middle };
        const outcome = async (more) => {
          const all = { ...stages, OUT: write('IT', 'out.csv', writing), ...more };
          const report = await project.run(all, { ...options, fresh: true });
          const written = project.read('out.csv');
          return [
            report.links.IT,
            report.stages.IT,
            /join|compare/.test(middle.IT.type) ? written.split('\n').sort() : written,
          ];
        };
        // A second writer needs the values.
        expect(await outcome()).toEqual(await outcome({ VALUES: write('IT', 'out.jsonl') }));
      },
    ),
    runs(400),
  );
});

test('a sort carries one column for those that are only written, and a bad value among them is still found', async () => {
  const project = new Project({ 'a.csv': text([NAMES, 'x,1,0,u,0.00,,abc,1.5', 'x,2,0,u,0.0x,,abc,1.5']) });
  const stages = {
    A: read('a.csv', { header: true, schema }),
    IT: { type: 'sort', from: 'A', by: ['k'] },
    OUT: write('IT', 'out.csv'),
  };
  expect(await explain({ stages }, { folder: project.folder })).toContain('IT: sort by k [a to c, f]');
  expect((await project.failure(stages)).message).toMatch(/a.csv:3.*m: "0.0x" is not a number/s);
});

test('fields of one bare quote, which grow the most, are all written whole', async () => {
  const names = Array.from({ length: 40 }, (_, at) => `c${at}`);
  const linesOf = (field) => `${names.map(() => field)}\n`.repeat(20_000);
  const project = new Project({ 'a.csv': `${names}\n${linesOf('"')}` });
  await project.run(
    { A: read('a.csv', { header: true, quote: 'none' }), OUT: write('A', 'out.csv', { header: false }) },
    { nodes: 1 },
  );
  expect(project.read('out.csv') === linesOf('""""')).toBe(true);
});
