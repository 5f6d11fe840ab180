import { expect, test } from 'vitest';
import { Project, range, read, SETTINGS, text, write } from '../../support/project.js';

const FILES = { 'in.csv': 'id,code\n1,a\n2,z\n3,b\n', 'codes.csv': 'src,dw\na,A\nb,B\na,later\n' };
const looking = (options, more) => ({
  IN: read('in.csv', { unchanged: '=' }),
  CODES: read('codes.csv'),
  IT: { type: 'lookup', from: 'IN', in: 'CODES', on: { code: 'src' }, ...options },
  OUT: write('IT', 'out.csv', { unchanged: '=' }),
  ...more,
});

test('a missing row fails the run by default', async () => {
  expect((await new Project(FILES).failure(looking())).message).toMatch(
    /^in.csv:3: CODES has no row for code = "z"[^]*missing: continue/,
  );
});

test('a missing row can be rejected, and a key twice in the reference is a warning', async () => {
  const project = new Project(FILES);
  const { warnings } = await project.run(
    looking({ missing: 'reject' }, { BAD: write('IT.reject', 'bad.csv') }),
  );
  expect([project.lines('out.csv'), project.lines('bad.csv')]).toEqual([
    ['1,a,A', '3,b,B'],
    ['2,z,code,"CODES has no row for code = ""z"""'],
  ]);
  expect(warnings).toEqual([expect.stringContaining('the first row of each is used'), 'IT rejected 1 row']);
});

test('what is looked up by a cell with no value is unchanged too', async () => {
  const project = new Project({ ...FILES, 'in.csv': 'id,code\n1,=\n2,b\n' });
  await project.run(looking({ add: { code: 'dw' } }));
  expect(project.lines('out.csv')).toEqual(['1,=', '2,B']);
});

test('a link can be its own reference', async () => {
  const project = new Project({ 'in.csv': 'id,boss\n1,\n2,1\n3,2\n' });
  await project.run({
    IN: read('in.csv'),
    IT: {
      type: 'lookup',
      from: 'IN',
      in: 'IN',
      on: { boss: 'id' },
      add: { top: 'boss' },
      missing: 'continue',
    },
    OUT: write('IT', 'out.csv'),
  });
  expect(project.lines('out.csv')).toEqual(['1,,', '2,1,', '3,2,1']);
});

test('a join meets numbers by value, and refuses text against numbers and clashing names', async () => {
  const project = new Project({ 'a.csv': '1,x\n2,y\n', 'b.csv': '1.0,p\n2.5,q\n' });
  const joining = (schema) => ({
    A: read('a.csv', { schema: { k: 'int8', v: 'string' } }),
    B: read('b.csv', { schema }),
    IT: { type: 'join', left: 'A', right: 'B', key: 'k' },
    OUT: write('IT', 'out.csv'),
  });
  await project.run(joining({ k: 'decimal[3,1]', w: 'string' }));
  expect(project.lines('out.csv')).toEqual(['1,x,p']);
  expect((await project.failure(joining({ k: 'string', w: 'string' }))).message).toMatch(
    /k is int8 on one side and string on the other/,
  );
  expect((await project.failure(joining({ k: 'dfloat', V: 'string' }))).message).toMatch(
    /two columns named V/,
  );
});

test.each([
  ['continue', ['1,a,,0', '2,z,,0', '3,b,B,1'], []],
  ['drop', ['2,z,,0', '3,b,B,1'], []],
  ['reject', ['2,z,,0', '3,b,B,1'], [expect.stringMatching(/^1,a,code,.*is not looked up in CODES/)]],
])('a row for which when is not true can %s, and found tells which matched', async (skipped, rows, bad) => {
  const project = new Project(FILES);
  const options = { when: "IN.id <> '1'", skipped, found: 'HIT', missing: 'continue' };
  await project.run(looking(options, { BAD: write('IT.reject', 'bad.csv') }));
  expect([project.lines('out.csv'), project.lines('bad.csv')]).toEqual([rows, bad]);
});

test('a skipped row is not a missing one', async () => {
  const project = new Project(FILES);
  const when = "If code = 'z' Then SetNull() Else 5";
  await project.run(looking({ when }));
  expect(project.lines('out.csv')).toEqual(['1,a,A', '2,z,', '3,b,B']);
  expect((await project.failure(looking({ when, skipped: 'fail' }))).message).toMatch(
    /^in.csv:3: code = "z" is not looked up[^]*set skipped:/,
  );
  expect((await project.failure(looking({ when: '1 = 1' }))).message).toMatch(
    /^in.csv:3: CODES has no row for code = "z"\n/,
  );
});

test('a row whose when cannot be computed is rejected', async () => {
  const project = new Project({ ...FILES, 'in.csv': 'id,code\nx,a\n2,b\n' });
  await project.run(looking({ when: 'id + 1 > 0' }, { BAD: write('IT.reject', 'bad.csv') }));
  expect([project.lines('out.csv'), project.lines('bad.csv')]).toEqual([
    ['2,b,B'],
    [expect.stringMatching(/^x,a,when,/)],
  ]);
});

test('found is unchanged where the key is, and a when that needs an absent value stops the run', async () => {
  const project = new Project({ ...FILES, 'in.csv': 'id,code\n1,=\n2,b\n' });
  await project.run(looking({ found: 'HIT' }));
  expect(project.lines('out.csv')).toEqual(['1,=,=,=', '2,b,B,1']);
  expect((await project.failure(looking({ on: { id: 'src' }, when: "code = 'a'" }))).message).toContain(
    'its value is needed here',
  );
});

test.each(Object.entries(SETTINGS))(
  'when reads parameters and what earlier references added: %s',
  async (_, settings) => {
    const project = new Project({
      'in.csv': text(['id', ...range(2000)]),
      'even.csv': text(['id,v', ...range(1000, (index) => `${2 * index},even`)]),
      'all.csv': text(['id,w', ...range(2000, (index) => `${index},w${index}`)]),
      'job.yaml': {
        params: { WANTED: '0' },
        stages: {
          IN: read('in.csv', { header: true, schema: { id: 'int32' } }),
          EVEN: read('even.csv'),
          ALL: read('all.csv'),
          IT: {
            type: 'lookup',
            from: 'IN',
            references: [
              { in: 'EVEN', on: 'id', missing: 'continue', found: 'HIT' },
              { in: 'ALL', on: 'id', when: 'HIT = #WANTED#' },
            ],
          },
          OUT: write('IT', 'out.csv'),
        },
      },
    });
    await project.run('job.yaml', settings);
    expect(project.lines('out.csv')).toEqual(
      range(2000, (id) => (id % 2 ? `${id},,0,w${id}` : `${id},even,1,`)),
    );
  },
);

test.each([
  ['string', 'int32', ['007', ' 7', '7.0', '7.5', 'x', '99999999999', '""'], '7', '1110000'],
  ['int32', 'string', ['7', '8'], '07', '10'],
  ['int32', 'decimal[4,2]', ['7', '800'], '7.00', '10'],
  ['decimal[4,2]', 'int32', ['7.00', '7.50'], '7', '10'],
  ['string', 'decimal[4,2]', ['7.5', '7.501'], '7.50', '10'],
  ['string', 'date', ['2026-03-01', '2026-02-30'], '2026-03-01', '10'],
])('a key of %s meets one of %s by value', async (own, theirs, keys, known, hits) => {
  const project = new Project({ 'in.csv': text(keys), 'codes.csv': text([known]) });
  await project.run(
    looking(
      { found: 'HIT', missing: 'continue' },
      {
        IN: read('in.csv', { schema: { code: own } }),
        CODES: read('codes.csv', { schema: { src: theirs } }),
      },
    ),
  );
  expect(
    project
      .lines('out.csv')
      .map((line) => line.at(-1))
      .join(''),
  ).toBe(hits);
});

test('text that is no number is shown as it is when it has no match', async () => {
  const project = new Project({ ...FILES, 'codes.csv': '1\n' });
  const stages = looking({}, { CODES: read('codes.csv', { schema: { src: 'int32' } }) });
  expect((await project.failure(stages)).message).toContain('CODES has no row for code = "a"');
});
