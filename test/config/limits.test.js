// Each limit of docs/reference/limits.md, through the built command and with a small heap: just below it, and far beyond it.
import { gzipSync } from 'node:zlib';
import { describe, expect, test } from 'vitest';
import { limits } from '../../config/limits.ts';
import { dsx, job, xml } from '../support/dsx.js';
import { copyJob, Project, range, read, text, write } from '../support/project.js';
import { serve } from '../support/serve.js';

const MiB = 2 ** 20;
const HEADER = { header: true };
const SMALL_HEAP = { NODE_OPTIONS: '--max-old-space-size=256' };
const [RUN, IMPORT] = [
  ['run', 'job.yaml'],
  ['import', 'export', '--out', 'new'],
];

const nested = (depth, open, inside, close) => open.repeat(depth) + inside + close.repeat(depth);
const named = (count, make) => Object.fromEntries(range(count, make));
const copying = (name, content, settings) => ({
  [name]: content,
  'job.yaml': { stages: { IN: read(name, settings), OUT: write('IN', 'out.csv', HEADER) } },
});
const withCopybook = (content) => ({ ...copying('in.dat', 'x', { schema: 'r.cpy' }), 'r.cpy': content });
const around = (IT, more) => ({
  'in.csv': 'x\n1\n',
  'job.yaml': { ...more, stages: { IN: read('in.csv'), IT, OUT: write('IT', 'out.csv', HEADER) } },
});
const deriving = (y, more) => around({ type: 'transform', from: 'IN', select: { y } }, more);
const inContainers = (depth) =>
  depth === 0
    ? { type: 'copy', from: 'IN' }
    : {
        type: 'container',
        inputs: { IN: 'IN' },
        stages: { IT: inContainers(depth - 1) },
        outputs: { ROWS: 'IT' },
      };
const doublingRoutines = (levels) =>
  deriving(`F${levels}(x)`, {
    routines: named(levels + 1, (at) => [`F${at}(v)`, at ? `Left(F${at - 1}(v) : F${at - 1}(v), 2)` : 'v']),
  });
const chainedParameters = (levels, make) =>
  deriving('Len(P0)', {
    params: named(levels + 1, (at) => [`P${at}`, at < levels ? make(`#P${at + 1}#`) : 'x']),
  });
const doublingAliases = (levels, first) => ({
  'job.yaml': text(range(levels, (at) => `a${at}: &a${at} ${at ? `[*a${at - 1}, *a${at - 1}]` : first}`)),
});
const withVariables = (count) =>
  deriving('F(x)', { routines: { 'F(v)': { vars: range(count, () => ({ v: 'Trim(v)' })), expr: 'v' } } });
const chained = (count, make) => ({
  'in.csv': 'x\n1\n',
  'job.yaml': {
    stages: {
      S0: read('in.csv'),
      ...named(count - 2, (at) => [`S${at + 1}`, make(`S${at}`, at)]),
      OUT: write(`S${count - 2}`, 'out.csv', HEADER),
    },
  },
});
const doublingFunnels = (levels) =>
  chained(2 * levels + 2, (from, at) =>
    at % 2 ? { type: 'funnel', from: [from, `S${at - 1}`] } : { type: 'copy', from },
  );
const columns = (count) => text([range(count, (at) => `c${at}`).join(), range(count).join()]);
/** Members end to end are one gzip file. */
const packed = (line, mebibytes) => Buffer.concat(Array(mebibytes).fill(gzipSync(Buffer.alloc(MiB, line))));

function outcome(files) {
  const project = new Project(files);
  const args = files.export ? IMPORT : files['job.json'] ? ['run', 'job.json'] : RUN;
  return { project, ...project.command('restage', args, SMALL_HEAP) };
}

describe('within a limit', () => {
  const record = () => 'x'.repeat(limits.recordBytesMax - 128);
  const depth = limits.expressionDepthMax - 2;
  test.each([
    ['a record', () => copying('in.csv', `a,b\n1,${record()}\n`), () => `a,b\n1,${record()}\n`],
    ['a line of JSON', () => copying('in.jsonl', `{"a":"${record()}"}\n`), () => `a\n${record()}\n`],
    ['columns', () => copying('in.csv', columns(limits.columnsMax)), () => columns(limits.columnsMax)],
    ['nested calls', () => deriving(nested(depth, 'Trim(', 'x', ')')), () => 'y\n1\n'],
    [
      'a chain of choices',
      () => deriving(`${range(depth, (at) => `If x = '${depth - at}' Then ${at} Else `).join('')}0`),
      () => `y\n${depth - 1}\n`,
    ],
    ['routines that double', () => doublingRoutines(11), () => 'y\n11\n'],
    ['the variables of a routine', () => withVariables(limits.routineDepthMax - 10), () => 'y\n1\n'],
    ['parameters that double', () => chainedParameters(20, (inner) => inner + inner), () => `y\n${MiB}\n`],
    ['nested containers', () => around(inContainers(limits.containerDepthMax)), () => 'x\n1\n'],
    [
      'a chain of transforms',
      () => chained(limits.stageChainMax, (from) => ({ type: 'transform', from, set: { x: 'Trim(x)' } })),
      () => 'x\n1\n',
    ],
    [
      'a chain of sorts',
      () =>
        chained(limits.stageChainMax, (from, at) => ({ type: 'sort', from, by: at % 2 ? 'x' : 'x desc' })),
      () => 'x\n1\n',
    ],
    ['funnels that double', () => doublingFunnels(10), () => `x\n${'1\n'.repeat(1024)}`],
    [
      'aliases',
      () => ({
        'in.csv': 'x\n1\n',
        'job.yaml': text([
          'params:',
          '  P: &p [a]',
          ...range(5000, (at) => `  P${at}: *p`),
          `stages: ${JSON.stringify(copying('in.csv')['job.yaml'].stages)}`,
        ]),
      }),
      () => 'x\n1\n',
    ],
    [
      'a gzip file of one row repeated',
      () => copying('in.gz', packed(`${'x'.repeat(1023)}\n`, 32), { header: false, schema: { a: 'string' } }),
      () => `a\n${`${'x'.repeat(1023)}\n`.repeat(32 * 1024)}`,
    ],
  ])('%s', (_, files, expected) => {
    const { project, status, stderr } = outcome(files());
    expect(status, stderr.slice(0, 500)).toBe(0);
    expect(project.read('out.csv') === expected()).toBe(true);
  });

  test.each([
    ['many lines in DSX', dsx, `${'x'.repeat(1023)}\n`],
    ['one line in DSX', dsx, 'x'.repeat(1024)],
    ['escapes in DSX', dsx, `${'"x'.repeat(341)}\n`],
    ['many lines in XML', xml, `${'x'.repeat(1023)}\n`],
  ])('a value of %s', (_, form, kibibyte) => {
    const { project, stderr } = outcome({
      export: form([job('J', { Unknown: kibibyte.repeat(62 * 1024) })]),
    });
    expect(project.has('new/J.yaml'), stderr.slice(0, 500)).toBe(true);
  });
});

describe('beyond a limit', () => {
  const huge = (start, fill) => Buffer.concat([Buffer.from(start), Buffer.alloc(300 * MiB, fill)]);
  const [RECORD, COLUMNS, LEVELS] = ['at most 64 MiB', '4096', 'at most 128 levels deep'];
  const VALUES = 'at most 250,000 names and values';
  test.each([
    [
      'a record',
      () => copying('in.csv', huge('1,2\n4,', 'x'), { header: false }),
      /in.csv:2: a record may have at most 64 MiB/,
    ],
    ['a header', () => copying('in.csv', huge('', 'x')), 'no end within 64 MiB'],
    [
      'a quote that is never closed',
      () => copying('in.csv', huge('a\n"', 'x\n')),
      'not closed within 64 MiB',
    ],
    ['a line of JSON', () => copying('in.jsonl', huge('{"a":"', 'x')), RECORD],
    ['columns in a row', () => copying('in.csv', `a,b\n1,2\n${'a,'.repeat(10e6)}a\n`), 'found 10000001'],
    ['columns in a header', () => copying('in.csv', `${'a,'.repeat(10e6)}a\n`), COLUMNS],
    [
      'columns with no header',
      () => copying('in.csv', `${'a,'.repeat(10e6)}a\n`, { header: false }),
      COLUMNS,
    ],
    [
      'columns in JSON',
      () => copying('in.jsonl', JSON.stringify(named(500_000, (at) => [`c${at}`, 1]))),
      COLUMNS,
    ],
    [
      'columns in a schema',
      () => copying('in.csv', '1\n', { schema: named(50_000, (at) => [`c${at}`, 'int8']) }),
      COLUMNS,
    ],
    [
      'columns in a schema file',
      () => ({
        ...copying('in.csv', '1\n', { schema: 's' }),
        s: `record (${range(100_000, (at) => `c${at}: int8;`).join('')})`,
      }),
      COLUMNS,
    ],
    [
      'marks in a schema file',
      () => ({ ...copying('in.csv', '1\n', { schema: 's' }), s: ';'.repeat(16e6) }),
      'at most 1,000,000 words and marks',
    ],
    ['a table in a copybook', () => withCopybook('05 A PIC X OCCURS 1000000.'), COLUMNS],
    [
      'tables inside each other',
      () => withCopybook(`${range(40, (at) => `${at + 2} G${at} OCCURS 99999.`).join('\n')} 49 A PIC X.`),
      RECORD,
    ],
    ['a picture', () => withCopybook('05 A PIC X(99999999999).'), RECORD],
    ['words in a copybook', () => withCopybook('05 A PIC X.\n'.repeat(1e6)), 'at most 1,000,000 words'],
    [
      'copybooks that double',
      () => ({
        ...withCopybook('COPY c0.'),
        ...named(40, (at) => [
          `c${at}.cpy`,
          at < 39 ? `COPY c${at + 1}. COPY c${at + 1}.` : '05 FILLER PIC X.',
        ]),
      }),
      'at most 200 COPY statements',
    ],
    [
      'gzip expansion',
      () => copying('in.gz', packed('a\n', 20_000), { header: false }),
      /in.gz: .* at most 500 times its size/,
    ],
    ['nested brackets', () => deriving(nested(100_000, '(', '1', ')')), 'at most 500 levels deep'],
    ['a chain of operators', () => deriving(`${'x:'.repeat(100_000)}x`), 'at most 500 levels deep'],
    [
      'arguments',
      () => deriving(`Max(${'x<x,'.repeat(100_000)}x)`, { dialect: 'server' }),
      'at most 20,000 operators',
    ],
    ['routines that double', () => doublingRoutines(60), 'at most 20,000 operators'],
    ['parameters that double', () => chainedParameters(60, (inner) => inner + inner), 'at most 16 MiB'],
    ['the variables of a routine', () => withVariables(6000), 'at most 1000 together'],
    [
      'a chain of stages',
      () => chained(limits.stagesMax, (from) => ({ type: 'copy', from })),
      'at most 300 stages',
    ],
    ['lists that double', () => chainedParameters(60, (inner) => [inner, inner]), VALUES],
    ['a chain of parameters', () => chainedParameters(20_000, (inner) => inner), LEVELS],
    ['nested containers', () => around(inContainers(60)), 'containers may be at most 32 deep'],
    [
      'containers that double',
      () =>
        named(30, (at) => {
          const use = { type: 'container', use: `c${at + 1}.yaml` };
          return [at ? `c${at}.yaml` : 'job.yaml', { stages: at < 29 ? { A: use, B: use } : {} }];
        }),
      'at most 10000 stages',
    ],
    ['a job file', () => ({ 'job.yaml': '#'.repeat(17 * MiB) }), 'at most 16 MiB'],
    [
      'marks in a job file',
      () => ({ 'job.yaml': `a: [${'b,'.repeat(8e6)}]` }),
      'at most 1,000,000 words and marks',
    ],
    ['aliases that double', () => doublingAliases(60, 'x'), VALUES],
    ['aliases of an empty list', () => doublingAliases(60, '[]'), VALUES],
    ['aliases of a long text', () => doublingAliases(12, 'x'.repeat(MiB)), 'at most 16 MiB'],
    [
      'aliases inside each other',
      () => ({ 'job.yaml': text(range(5000, (at) => `a${at}: &a${at} [${at ? `*a${at - 1}` : ''}]`)) }),
      LEVELS,
    ],
    ['nested brackets in YAML', () => ({ 'job.yaml': '['.repeat(8e6) }), LEVELS],
    ['nested lists in YAML', () => ({ 'job.yaml': '- '.repeat(8e6) }), LEVELS],
    ["nesting in DataX's JSON", () => ({ 'job.json': `{"content": ${'['.repeat(8e6)}` }), LEVELS],
    ["values in DataX's JSON", () => ({ 'job.json': `{"content": [${'1,'.repeat(8e6)}]}` }), VALUES],
    [
      "tables in DataX's JSON",
      () => ({
        'job.json': {
          job: {
            content: [
              {
                reader: {
                  name: 'mysqlreader',
                  parameter: { datasource: 'd', column: ['a'], table: range(100_000, () => 't[0-2000]') },
                },
              },
            ],
          },
        },
      }),
      'more than 10,000 tables',
    ],
    ['nesting in DSX', () => ({ export: dsx([]) + 'BEGIN DSRECORD\n'.repeat(2e6) }), LEVELS],
    ['nesting in XML', () => ({ export: `<DSExport>${'<a>'.repeat(1e7)}` }), LEVELS],
    [
      'a line in DSX',
      () => ({ export: huge('BEGIN HEADER\nName "', 'x') }),
      /export:2: a value may have at most 64 MiB/,
    ],
    [
      'a value of many lines in DSX',
      () => ({ export: huge('BEGIN HEADER\nName =+=+=+=\n', 'a line\n') }),
      /export:2: a value may have at most 64 MiB/,
    ],
    ['a value in XML', () => ({ export: huge('<DSExport><Job><Property Name="A">', 'x') }), RECORD],
  ])('%s', (_, files, message) => {
    const { project, status, stderr } = outcome(files());
    expect(stderr.slice(0, 1000)).toMatch(message);
    expect([1, 2]).toContain(status);
    expect(project.has('out.csv')).toBe(false);
  });
});

test('a request may be as large as its limit, and the server outlives a larger or a deeper one', async () => {
  const project = new Project({ 'in.csv': 'x\n1\n', 'job.yaml': copyJob('in.csv', 'out.csv') });
  const { api } = await serve(project, [], SMALL_HEAP);
  const answer = async (body) => {
    const response = await api('/api/runs', { body });
    return [response.status, (await response.json()).error];
  };
  expect(await answer({ job: 'x'.repeat(limits.requestBytesMax) })).toEqual([
    413,
    expect.stringContaining('8 MiB'),
  ]);
  expect(await answer(`{"job": "job", "params": {"P": ${nested(1e6, '[', '', ']')}}}`)).toEqual([
    400,
    expect.stringContaining('params'),
  ]);
  expect(await answer('{"job": "job"}'.padEnd(limits.requestBytesMax))).toEqual([202, undefined]);
});
