import { expect, test } from 'vitest';
import { Project, read, write } from './support/project.js';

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
