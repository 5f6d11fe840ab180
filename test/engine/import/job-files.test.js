// What keeps an imported job's file short and readable.
import { describe, expect, test } from 'vitest';
import { parse } from 'yaml';
import { COMMENT } from '../../../engine/import/converted.ts';
import { removeIdleStages } from '../../../engine/import/datastage/idle-stages.ts';
import { jobText } from '../../../engine/import/job-text.ts';
import { onLines } from '../../../engine/import/nested-ifs.ts';
import { between, of } from '../../support/dsx-stage.js';
import { Project, range, read, SETTINGS, text, write } from '../../support/project.js';

const ROWS = { columns: ['ID int'], rows: ['1', 'x'] };

test('a job has one setting for its bad records, and no copy that does nothing', async () => {
  const project = await between(of('PxCopy'), { in: ROWS }, { a: ['ID int'], b: ['ID int'] });
  const { rejects, stages } = parse(project.read('J.yaml'));
  expect([rejects, Object.keys(stages)]).toEqual(['rejects/J.*.csv', ['in_file', 'a_file', 'b_file']]);
  expect((await project.run('J.yaml')).links).toMatchObject({ 'in_file.reject': 1, a_file: 1, b_file: 1 });
  expect(project.lines('rejects/J.in_file.csv')[1]).toMatch(/,x$/);
});

test('a stage with no counterpart keeps its place, and cannot run by oversight', async () => {
  const project = await between(of('PxOdd'), { in: ROWS }, { a: ['ID int'], b: ['ID int'] });
  const { missing, ...job } = parse(project.read('J.yaml'));
  expect(missing).toEqual(['S: there is no stage like PxOdd']);
  expect(job.stages).toMatchObject({ S: { type: 'PxOdd', from: ['in_file'] }, b_file: { from: 'S.b' } });
  expect((await project.write({ 'J.yaml': job }).failure('J.yaml')).message).toContain(
    'no type of stage PxOdd',
  );
});

describe('idle stages', () => {
  const sort = (...by) => ({ type: 'sort', by });
  const copy = (more) => ({ type: 'copy', ...more });
  const grouped = (...by) => ({ type: 'aggregate', by, compute: { V: 'first(V)' } });
  const CONTENT = text([
    'K,L,V',
    ...range(60, (n) => `${'aBAbc'[(n * 7) % 5]},${(n * n) % 7},${(n * 37) % 61}`),
  ]);

  test.each([
    [[copy(), copy(), sort('K')], [2]],
    [
      [copy({ drop: ['L'] }), sort('K')],
      [0, 1],
    ],
    [[sort('K', 'L'), sort('K')], [0]],
    [
      [
        sort('K'),
        { type: 'dedupe', key: ['K', 'L'], keep: 'last' },
        { type: 'filter', where: 'L > 0' },
        sort('K'),
      ],
      [0, 1, 2],
    ],
    [[sort('K desc'), sort('L', 'K')], [1]],
    [[sort('K ci'), sort('K')], [1]],
    [
      [sort('K'), sort('K ci')],
      [0, 1],
    ],
    [
      [sort('L'), sort('K')],
      [0, 1],
    ],
    [[sort('K'), { ...sort('K'), keyChange: 'C' }], [1]],
    [
      [{ ...sort('K'), keyChange: 'C' }, sort('K', 'L')],
      [0, 1],
    ],
    [
      [sort('K'), { type: 'head', rows: 9 }, sort('K', 'L')],
      [0, 1, 2],
    ],
    [
      [sort('K'), copy({ select: { K: 'L', L: 'K' } }), sort('K')],
      [0, 1, 2],
    ],
    [
      [sort('K ci'), copy({ select: ['K', 'V'] }), grouped('K ci'), sort('K ci')],
      [1, 2, 3],
    ],
    [
      [sort('K'), grouped('K ci'), sort('K ci')],
      [0, 1, 2],
    ],
    [
      [sort('K', 'L'), grouped('K'), sort('K')],
      [0, 1, 2],
    ],
    [
      [sort('L'), grouped('K', 'L'), sort('K')],
      [0, 1, 2],
    ],
  ])('of %j, those at %j stay, and give the same file', async (chain, staying) => {
    const stages = {
      IN: read('in.csv'),
      ...Object.fromEntries(chain.map((own, at) => [`S${at}`, { ...own, from: at ? `S${at - 1}` : 'IN' }])),
      OUT: write(`S${chain.length - 1}`, 'out.csv'),
    };
    const project = new Project({ 'in.csv': CONTENT });
    await project.run(stages, SETTINGS['three nodes and tiny batches']);
    const before = project.read('out.csv');
    removeIdleStages(stages);
    expect(Object.keys(stages)).toEqual(['IN', ...staying.map((at) => `S${at}`), 'OUT']);
    await project.run(stages, SETTINGS['three nodes and tiny batches']);
    expect(project.read('out.csv')).toBe(before);
  });

  const C = copy({ from: 'IN' });
  test.each([
    ['has a description', { C: { ...C, [COMMENT]: 'Why.' }, OUT: write('C', 'o') }],
    ['ends a reject link', { C: copy({ from: 'IN.reject' }) }],
    ['tells two inputs apart', { C, J: { type: 'join', left: 'IN', right: 'C' } }],
    [
      "names a merge's output",
      { C, OUT: write('C', 'o'), M: { type: 'merge', master: 'X', updates: ['C'] } },
    ],
    ['is checked', { C, OUT: write('C', 'o') }, { checks: { C: {} } }],
    [
      'orders the rows for one of two readers',
      { C: { ...sort('K'), from: 'IN' }, OUT: write('C', 'o'), T: { ...sort('L', 'K'), from: 'C' } },
    ],
  ])('one stays that %s', (_, stages, outside = []) => {
    removeIdleStages(stages, outside);
    expect(stages).toHaveProperty('C');
  });
});

describe('nested Ifs', () => {
  test.each([
    ["If a Then 'If Else'Else If b Then 2 Else 3", "If a Then 'If Else'\nElse If b Then 2\nElse 3"],
    ['if a then if b then 1 else 2 else 3', 'if a then\n  if b then 1\n  else 2\nelse 3'],
    [
      'If a Then (If b Then 1 Else 2) Else (If c Then 3 Else 4)',
      'If a Then\n  (If b Then 1\n  Else 2)\nElse (If c Then 3\nElse 4)',
    ],
    ['(If a Then 1 Else 0) + (If b Then 1 Else 0)'],
    ['If a Then `else` : x.If Else #If#'],
    ["If a Then 1 Else If b Then 'open"],
  ])('%s', (given, expected = given) => expect(onLines(given)).toBe(expected));

  test('only expressions change, and they give the same values', async () => {
    const expr = "If N = 1 Then 'a  b' Else If N = 2 Then If N > 0 Then 'c' Else 'd' Else 'e'";
    const stages = {
      IN: read('in.csv'),
      T: { type: 'transform', from: 'IN', select: { V: expr, W: 'F(N)' } },
      OUT: write('T', 'o'),
    };
    const job = jobText({ description: expr, routines: { 'F(N)': expr }, stages });
    expect(job).toContain(`description: ${expr}\n`);
    expect(job).toContain(
      "      V: |-\n        If N = 1 Then 'a  b'\n        Else If N = 2 Then\n          If N > 0",
    );
    const project = new Project({ 'in.csv': 'N\n1\n2\n3\n', 'J.yaml': job });
    await project.run('J.yaml');
    expect(project.lines('o')).toEqual(['a  b,a  b', 'c,c', 'e,e']);
  });
});
