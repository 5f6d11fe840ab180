import { join } from 'node:path';
import ts from 'typescript';
import { expect, test } from 'vitest';
import { check } from '../../../engine/index.ts';
import { Project, range, read, ROOT, SETTINGS, text, write } from '../../support/project.js';

const moduleOf = (...entries) => `export const functions = {\n${entries.join(',\n')}\n};\n`;

const stagesOf = (select, more) => ({
  IN: read('in.csv'),
  IT: { type: 'transform', from: 'IN', select },
  OUT: write('IT', 'out.csv', { nulls: 'NULL' }),
  ...more,
});

const projectWith = (module, input = 'x\n1\n') =>
  new Project({ 'restage.yaml': 'functions: own.mjs', 'own.mjs': module, 'in.csv': input });

test.each(Object.entries(SETTINGS))(
  'a function runs, and a throw makes a bad row: %s',
  async (_, settings) => {
    const project = projectWith(
      moduleOf(
        `'Half(n: int32): int32': (n) => { if (n % 2) throw new Error(n + ' is odd'); return n / 2; }`,
      ),
      text(['x', ...range(400)]),
    );
    await project.run(stagesOf({ y: 'half(x)' }, { BAD: write('IT.reject', 'bad.csv') }), settings);
    expect(project.lines('out.csv')).toEqual(range(200, String));
    expect(project.lines('bad.csv')).toEqual(range(200, (n) => `${2 * n + 1},y,Half: ${2 * n + 1} is odd`));
  },
);

test.each([
  ['string', "'東'", 'string 東', '東'],
  ['test', '5', 'boolean true', '1'],
  ['int32', "'-7'", 'number -7', '-7'],
  ['int64', '9007199254740993', 'bigint 9007199254740993', '9007199254740993'],
  ['int64', '3', 'bigint 3', '3'],
  ['dfloat', '0.25', 'number 0.25', '0.25'],
  [
    'decimal[30,2]',
    '1234567890123456789012.5',
    'string 1234567890123456789012.50',
    '1234567890123456789012.50',
  ],
  ['date', "'2026-03-01'", 'string 2026-03-01', '2026-03-01'],
  ['time', "'08:00:00.5'", 'string 08:00:00.500000', '08:00:00.500000'],
  ['timestamp', "'9999-12-31 23:59:59'", 'string 9999-12-31 23:59:59', '9999-12-31 23:59:59'],
])('a %s such as %s crosses both ways, and a null makes no call', async (type, value, seen, back) => {
  const project = projectWith(
    moduleOf(
      `'Seen(a: ${type}, gap: string): string': (a, gap) => typeof a + gap + a`,
      `'Same(a: ${type}): ${type}': (a) => a`,
    ),
  );
  await project.run(stagesOf({ a: `Seen(${value}, ' ')`, b: `Same(${value})`, c: "Seen(@NULL, '')" }));
  expect(project.lines('out.csv')).toEqual([`${seen},${back},NULL`]);
});

test('a nullable result may be null, and overloads go by type', async () => {
  const project = projectWith(
    moduleOf(
      `'Known(s: string): nullable string': (s) => (s === '?' ? null : s)`,
      `'Known(n: int32): nullable test': (n) => (n === 0 ? null : n > 1)`,
    ),
    'x\n?\nab\n',
  );
  await project.run(stagesOf({ a: "Known(x) : '!'", b: 'Known(Len(x) - 1)' }));
  expect(project.lines('out.csv')).toEqual(['NULL,NULL', 'ab!,0']);
});

test.each([SETTINGS.plain, SETTINGS.threads])('jobs see only their own functions: %#', async (settings) => {
  const who = (name) => moduleOf(`'Who(): string': () => '${name}'`);
  const projects = ['a', 'b'].map((name) => projectWith(who(name)));
  await Promise.all(projects.map((project) => project.run(stagesOf({ y: 'Who()' }), settings)));
  expect(projects.map((project) => project.read('out.csv'))).toEqual(['a\n', 'b\n']);
  expect((await new Project({ 'in.csv': 'x\n1\n' }).failure(stagesOf({ y: 'Who()' }))).message).toContain(
    'there is no function or routine Who',
  );

  const [project] = projects;
  const stages = (path) => stagesOf({ y: 'Who()' }, { IN: read('../in.csv'), OUT: write('IT', path) });
  project.write({
    'jobs/local.mjs': who('local'),
    'jobs/first.yaml': { functions: ['local.mjs'], stages: stages('first') },
    'jobs/second.yaml': { stages: stages('second') },
    'both.yaml': { steps: { A: { job: 'jobs/first.yaml' }, B: { job: 'jobs/second.yaml', after: 'A' } } },
  });
  await project.run('both.yaml', settings);
  expect([project.read('jobs/first'), project.read('jobs/second')]).toEqual(['local\n', 'a\n']);
});

test('a module that is edited is loaded again', async () => {
  const project = projectWith('');
  for (const word of ['old', 'new']) {
    project.write({ 'own.mjs': moduleOf(`'Word(): string': () => '${word}'`) });
    await project.run(stagesOf({ y: 'Word()' }));
    expect(project.lines('out.csv')).toEqual([word]);
  }
});

test('a module that is edited under a run fails it', async () => {
  const project = projectWith(moduleOf(`'Word(): string': () => 'old'`));
  const onEvent = ({ type }) =>
    type === 'start' && project.write({ 'own.mjs': moduleOf(`'Word(): string': () => 'new'`) });
  expect(
    (await project.failure(stagesOf({ y: 'Word()' }), { ...SETTINGS.threads, onEvent })).message,
  ).toMatch(/^own.mjs: this module changed while the job was running/);
});

test.each([
  ['string', '5', 'own.mjs:2: F must return a string, but returned the number 5'],
  ['test', 'undefined', 'own.mjs:2: F must return a boolean, but returned undefined'],
  ['int64', '5', 'own.mjs:2: F must return a bigint'],
  ['date', 'new Date()', 'own.mjs:2: F must return a string, but returned an object'],
  ['int32', 'null', 'put nullable before'],
  ['string', "Promise.reject(new Error('late'))", 'cannot be async'],
  ['int32', '1.5', 'in.csv:2: y: the result of F: 1.5 is not a valid int32'],
  ['int64', '2n ** 63n', 'in.csv:2: y: the result of F: 9223372036854775808 is not a valid int64'],
  ['dfloat', 'NaN', 'in.csv:2: y: the result of F: NaN is not a valid dfloat'],
  ['date', "'2026-02-30'", 'in.csv:2: y: the result of F: "2026-02-30" is not a date'],
  ['decimal[3,1]', "'1.25'", 'in.csv:2: y: the result of F: "1.25" does not fit decimal[3,1]'],
])('a %s cannot be %s', async (type, value, message) => {
  const project = projectWith(moduleOf(`'F(): ${type}': () => ${value}`));
  expect(await project.failure(stagesOf({ y: 'F()' }))).toEqual({
    kind: 'run',
    message: expect.stringContaining(message),
  });
});

test.each([
  [moduleOf(`'F(s): test': () => true`), /^own.mjs:2: a function is declared as in/],
  [moduleOf(`'F(s: strng): test': () => true`), /^own.mjs:2: .* type strng\n {2}Did you mean string\?/],
  [
    moduleOf(`'F(): test': true`, `'trim(): test': () => true`),
    /^own.mjs:2: F must be a function.*\nown.mjs:3: trim is the name of a built-in/,
  ],
  ['export const other = 1;', /^own.mjs: this module does not export an object named functions/],
  ['\n\nconst = 1;', /^own.mjs:3: this module cannot be loaded: Unexpected token/],
  ["\nthrow new Error('no table');", /^own.mjs:2: this module cannot be loaded: no table/],
  [moduleOf(`'F(a: date, b: int32): test': () => true`), /F cannot take \(\)[^]*F\(a: date, b: int32\)/],
  [moduleOf(`'Fx(): test': () => true`), /there is no function or routine F[^]*Did you mean Fx\?/],
])('a mistake in a module points at it: %#', (module, message) => {
  const project = projectWith(module).write({ 'job.yaml': { stages: stagesOf({ y: 'F()' }) } });
  const { status, stderr } = project.restage('check', 'job.yaml');
  expect([status, stderr]).toEqual([2, expect.stringMatching(message)]);
});

test('a module that is missing is blamed on the setting', async () => {
  const project = projectWith(moduleOf()).write({
    'restage.yaml': 'functions:\n  - own.mjs\n  - gone.mjs\n',
  });
  await expect(check({ stages: stagesOf(['x']) }, { folder: project.folder })).rejects.toThrow(
    /restage.yaml:3:5: there is no module of functions .*gone.mjs/,
  );
});

test('the command runs a CommonJS module that requires another', () => {
  const project = new Project({
    'in.csv': 'x\nab\n',
    'mark.cjs': "module.exports = '!';",
    'own.cjs':
      "module.exports = { functions: { 'Loud(s: string): string': (s) => s + require('./mark.cjs') } };",
    'job.yaml': { functions: 'own.cjs', stages: stagesOf({ y: 'Loud(x)' }) },
  });
  expect([project.restage('run', 'job.yaml').status, project.read('out.csv')]).toEqual([0, 'ab!\n']);
});

test('TypeScript knows the types from the signatures', () => {
  const project = new Project({
    'own.mts': text([
      `import type { UserFunctions } from '${join(ROOT, 'dist/types/engine/expression/user/types.js')}';`,
      "type Pad = 'Pad(d: decimal[5,2], n: int32, big: int64): nullable string';",
      "export const functions: UserFunctions<Pad | 'Wrong(s: string): test'> = {",
      "  'Pad(d: decimal[5,2], n: int32, big: int64): nullable string': (d, n, big) => (big + 1n ? d.padStart(n) : null),",
      "  'Wrong(s: string): test': (s) => s.length,",
      '};',
    ]),
  });
  const options = { strict: true, module: ts.ModuleKind.NodeNext, lib: ['lib.es2020.d.ts'], types: [] };
  const mistakes = ts.createProgram([project.path('own.mts')], options).getSemanticDiagnostics();
  expect(mistakes.map(({ messageText }) => messageText)).toEqual([
    "Type 'number' is not assignable to type 'boolean'.",
  ]);
});
