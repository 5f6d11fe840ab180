import { expect, test } from 'vitest';
import { check } from '../../../engine/index.ts';
import { Project, text } from '../../support/project.js';

const TAG = `params: {MARK: , END: "."}
routines: {"Marked(s)": "s : MARK"}
inputs: [ROWS]
stages:
  TAGGED: {type: transform, from: ROWS, set: {x: "Marked(x) : END"}}
outputs: {OUT: TAGGED, BAD: TAGGED.reject, SAME: ROWS}
`;

const job = (...stages) =>
  text([
    'params: {MARK: "!"}',
    'stages:',
    '  IN: {type: read, path: in.csv}',
    ...stages.map((stage) => `  ${stage}`),
  ]);
const projectWith = (files) => new Project({ 'in.csv': 'x\na\n', 'lib/tag.yaml': TAG, ...files });

test('containers nest, take parameters, and find files from their own folder', async () => {
  const project = projectWith({
    'lib/more.csv': 'x\nb\n',
    'lib/twice.yaml': `inputs: [IN]
stages:
  MORE: {type: read, path: more.csv}
  ALL: {type: funnel, from: [IN, MORE]}
  ONE: {type: container, use: tag.yaml, inputs: {ROWS: ALL}, params: {MARK: "1", END: ""}}
  TWO: {type: container, use: tag.yaml, inputs: {ROWS: ONE.OUT}, params: {MARK: "2"}}
outputs: {ROWS: TWO.OUT}`,
    'job.yaml': job(
      'LOCAL:',
      '  type: container',
      '  inputs: {GIVEN: IN}',
      '  params: {FILE: twice}',
      '  stages: {IN: {type: container, use: "lib/#FILE#.yaml", inputs: {IN: GIVEN}}}',
      '  outputs: {DONE: IN}',
      'LAST: {type: container, use: lib/tag.yaml, inputs: {ROWS: LOCAL}}',
      'OUT: {type: write, from: LAST.OUT, path: out.csv}',
      'SAME: {type: write, from: LAST.SAME, path: same.csv}',
    ),
  });
  const { links, warnings } = await project.run('job.yaml');
  expect([project.lines('out.csv'), project.lines('same.csv')]).toEqual([
    ['a12.!.', 'b12.!.'],
    ['a12.', 'b12.'],
  ]);
  expect([links['LOCAL/IN/TWO/TAGGED'], warnings]).toEqual([2, []]);
});

const using = (settings, link = 'C.OUT') =>
  job(`C: {type: container, ${settings}}`, `OUT: {type: write, from: ${link}, path: out.csv}`);
const USUAL = 'use: lib/tag.yaml, inputs: {ROWS: IN}';

test.each([
  [
    'a mistake in its file',
    { 'lib/tag.yaml': TAG.replace('Marked(x)', 'Marked(y)'), 'job.yaml': using(USUAL) },
    /^lib\/tag.yaml:5:\d+: there is no column, variable or parameter y\n {2}in stage C\/TAGGED \(job.yaml:4:3\)/,
  ],
  [
    'a wrong output in its file',
    { 'lib/tag.yaml': TAG.replace('OUT: TAGGED', 'OUT: TAGED'), 'job.yaml': using(USUAL) },
    /^lib\/tag.yaml:6:\d+: there is no stage TAGED[^]*Did you mean TAGGED/,
  ],
  [
    'a wrong link for an input',
    { 'job.yaml': using('use: lib/tag.yaml, inputs: {ROWS: INN}') },
    /^job.yaml:4:\d+: there is no stage INN/,
  ],
  ['an input left out', { 'job.yaml': using('use: lib/tag.yaml') }, /input ROWS must be given/],
  [
    'a misspelt input',
    { 'job.yaml': using('use: lib/tag.yaml, inputs: {ROW: IN}') },
    /has no input ROW[^]*Did you mean ROWS/,
  ],
  [
    'a misspelt parameter',
    { 'job.yaml': using(`${USUAL}, params: {MARC: x}`) },
    /there is no parameter MARC/,
  ],
  [
    'a parameter with no value',
    { 'job.yaml': using(USUAL).replace('params: {MARK: "!"}', '') },
    /^job.yaml:4:3: the container's parameter MARK has no value/,
  ],
  [
    'a misspelt output',
    { 'job.yaml': using(USUAL, 'C.OUY') },
    /there is no link C.OUY[^]*Did you mean C.OUT/,
  ],
  ['a missing file', { 'job.yaml': using('use: none.yaml') }, /none.yaml/],
  [
    'a cycle of files',
    {
      'a.yaml': 'stages: {B: {type: container, use: b.yaml}}',
      'b.yaml': 'stages: {A: {type: container, use: a.yaml}}',
      'job.yaml': using('use: a.yaml', 'IN'),
    },
    /^b.yaml:1:\d+: the container a.yaml is inside itself/,
  ],
  ['a cycle of links', { 'job.yaml': using('use: lib/tag.yaml, inputs: {ROWS: C.SAME}') }, /in a circle/],
  [
    'a cycle of stages',
    { 'job.yaml': using('use: lib/tag.yaml, inputs: {ROWS: C.OUT}') },
    /in a circle: C\/TAGGED reads C\/TAGGED/,
  ],
])('%s is named', async (_, files, pattern) => {
  expect(await projectWith(files).failure('job.yaml')).toEqual({
    kind: 'job',
    message: expect.stringMatching(pattern),
  });
});

test("a bad row names its line, and the stage in the container's file", async () => {
  const project = projectWith({
    'lib/tag.yaml': TAG.replace('Marked(x) : END', 'AsInteger(x)'),
    'job.yaml': using(USUAL),
  });
  expect((await project.failure('job.yaml')).message).toMatch(
    /^in.csv:2: x: .*\n {2}in stage C\/TAGGED \(lib\/tag.yaml:5:3\)/,
  );
});

test.each([
  ['a job with no stages', '', 'job.yaml'],
  ['a job with other mistakes', 'odd: 1\nstages: {A: {type: nothing}}', 'job.yaml'],
  ['a sequence', 'steps: {A: {command: [touch, ran]}}', 'job.yaml'],
  ["a sequence's job", 'stages: {}', 'sequence.yaml'],
  ["a job's container", 'stages:', 'user.yaml'],
  ['a container that a parameter names', 'stages:', 'chooser.yaml'],
])('what is missing from %s stops check and run before any work', async (_, rest, file) => {
  const project = projectWith({
    'job.yaml': `missing:\n  - Port the routine\n  - Name the table\n${rest}`,
    'sequence.yaml': 'steps: {A: {command: [touch, ran]}, B: {job: job.yaml, after: A}}',
    'user.yaml': 'before: [touch, ran]\nstages: {C: {type: container, use: job.yaml}}',
    'chooser.yaml': 'params: {F: job}\nstages: {C: {type: container, use: "#F#.yaml"}}',
  });
  const entries = /job.yaml:2:5: Port the routine[^]*delete the entry[^]*job.yaml:3:5: Name the table/;
  expect((await project.failure(file)).message).toMatch(entries);
  await expect(check(project.path(file))).rejects.toThrow(entries);
  expect(project.has('ran')).toBe(false);
});
