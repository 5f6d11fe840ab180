// Reading exports, files as DataStage writes them, containers, and what an import leaves on disk.
import { readdirSync } from 'node:fs';
import fc from 'fast-check';
import iconv from 'iconv-lite';
import { describe, expect, test } from 'vitest';
import { readExport } from '../../../engine/import/datastage/index.ts';
import { PARALLEL_STAGES } from '../../../engine/import/datastage/parallel/index.ts';
import { SERVER_STAGES } from '../../../engine/import/datastage/server/index.ts';
import { importJobs } from '../../../engine/index.ts';
import { dsx, fileIn, fileOut, imported, job, section, xml } from '../../support/dsx.js';
import { Project, text } from '../../support/project.js';

const FILE = { type: 'PxSequentialFile' };
const QUOTED = "final_delim=end, delim=',', quote=double";
const HEADER = { firstLineColumnNames: 'firstLineColumnNames' };

const copying = (name, columns, start, end, root) =>
  job(name, {
    ...root,
    stages: { Source: FILE, Target: FILE },
    links: [{ name: 'rows', from: 'Source', to: 'Target', columns, start, end }],
  });

/** From in.txt, through a stage, to out.txt. */
const through = (name, stage, columns, root) =>
  job(name, {
    ...root,
    stages: { Source: FILE, Work: stage, Target: FILE },
    links: [
      { name: 'in', from: 'Source', to: 'Work', columns: ['A varchar'], start: fileIn('D:\\Data\\in.txt') },
      { name: 'out', from: 'Work', to: 'Target', columns, end: fileOut('D:\\Data\\out.txt') },
    ],
  });
const greeting = (root) =>
  through(
    'Greet',
    { type: 'CTransformerStage', Description: 'Привет\nEND DSJOB' },
    ['A varchar = "Привет \\ " : in.A'],
    root,
  );
const IMPORT = ['import', 'jobs.dsx', '--out', 'new', '--map', 'd:\\data=..'];

describe('an export', () => {
  test.each([
    ['in UTF-8', dsx([greeting()])],
    [
      'in a code page, with CRLF',
      iconv.encode(dsx([greeting()], { CharacterSet: 'CP1251' }).replaceAll('\n', '\r\n'), 'cp1251'),
    ],
    ['in UTF-16', iconv.encode(dsx([greeting()]), 'UTF-16')],
    ['with a byte-order mark', `\uFEFF${dsx([greeting()], { CharacterSet: 'CP1252' })}`],
    ['of release 7.5', dsx([greeting({ isOld: true })], { ServerVersion: '7.5.1' })],
    ['in XML', xml([greeting()])],
  ])('%s gives the same job', (_, content) => {
    const project = new Project({ 'jobs.dsx': content, 'in.txt': 'Li\n' });
    expect(project.restage(...IMPORT).stdout).toContain('Greet.yaml: ready');
    expect(project.read('new/Greet.yaml')).toContain('  # Привет\n  # END DSJOB\n  Work:');
    expect(project.restage('run', 'new/Greet.yaml').status).toBe(0);
    expect(project.read('out.txt')).toBe('Привет \\ Li\n');
  });

  test.each([dsx, xml])('keeps every character of a value of megabytes %#', async (form) => {
    const characters = ['\\', '"', '\x01', '😀', '\n', 'x', '東', '<'];
    const Description = `\n${fc
      .sample(fc.constantFrom(...characters), { seed: 1, numRuns: 4099 })
      .join('')
      .repeat(300)}\n`;
    const project = new Project({ export: form([job('J', { Description })]) });
    const [{ records }] = await readExport(project.path('export'));
    expect(records[0].values.Description === Description).toBe(true);
  });

  test.each([
    [dsx([greeting()]).slice(0, -30), /jobs.dsx:\d+: (the file is cut short|expected)/],
    [xml([greeting()]).slice(0, -30), /jobs.dsx:\d+: this is not valid XML/],
    ['PK\x03\x04', /this is not an ISX archive, or not a whole one/],
    ['hello', /neither a DataStage export nor a DataX job/],
  ])('that is damaged is refused, and does not stop another %#', (content, message) => {
    const project = new Project({ 'jobs.dsx': content, 'good.dsx': dsx([greeting()]) });
    const { status, stderr } = project.restage(...IMPORT, 'good.dsx');
    expect([status, project.has('new/Greet.yaml')]).toEqual([2, true]);
    expect(stderr).toMatch(message);
  });
});

describe('text files', () => {
  test('are written as DataStage writes them, and records that it drops are set aside', async () => {
    const columns = [
      ['shop int', { APTFieldProp: 'quote=none' }],
      'city varchar',
      'price decimal(6,2)',
      'n decimal(3)',
    ];
    const project = await imported(
      [copying('J', columns, fileIn('in.txt', QUOTED, HEADER), fileOut('out.txt', QUOTED, HEADER))],
      {
        'in.txt': 'any,other,names\r\n"7",Oslo,61.5,815\r\nseven,Rome,1,1\r\n',
      },
    );
    await project.run('J.yaml');
    expect(project.lines('out.txt')).toEqual(['"shop","city","price","n"', '7,"Oslo"," 0061.50"," 815."']);
    expect(project.read('rejects/J.Source.csv')).toContain('seven,Rome');
  });

  test('of fixed width, or with formats of their own for a column, get schema files', async () => {
    const columns = ['code char(3)', ['day date', { APTFieldProp: "date_format='%dd%mm%yyyy', width=8" }]];
    const project = await imported(
      [
        copying(
          'J',
          columns,
          fileIn('in.txt', "delim=none, record_delim='\\n'"),
          fileOut('out.txt', "delim='|', final_delim=end"),
        ),
      ],
      {
        'in.txt': 'abc01032026\n',
      },
    );
    await project.run('J.yaml');
    expect(project.read('out.txt')).toBe('abc|01032026\n');
  });
});

test('columns that a link does not list travel on it, and through a dataset to another job', async () => {
  const meta = { RTColumnProp: 1 };
  const first = job('First', {
    stages: { Source: FILE, Work: { type: 'CTransformerStage' }, Kept: { type: 'PxDataSet' } },
    links: [
      {
        name: 'in',
        from: 'Source',
        to: 'Work',
        columns: ['A int', 'B varchar'],
        start: fileIn('in.txt'),
        end: { meta },
      },
      {
        from: 'Work',
        to: 'Kept',
        columns: ['C int = in.A + 1'],
        end: { meta, properties: { dataset: 'kept', datasetmode: '>| [ds' } },
      },
    ],
  });
  const second = job('Second', {
    stages: { Kept: { type: 'PxDataSet' }, Work: { type: 'PxCopy' }, Target: FILE },
    links: [
      { from: 'Kept', to: 'Work', start: { properties: { dataset: 'kept' } }, end: { meta } },
      { from: 'Work', to: 'Target', columns: ['B varchar', 'C int'], end: fileOut('out.txt') },
    ],
  });
  const project = await imported([first, second], { 'in.txt': '1,x\n' });
  await project.run('First.yaml');
  await project.run('Second.yaml');
  expect(project.read('out.txt')).toBe('x,2\n');
});

describe('containers', () => {
  const inner = (edge, derivation) => [
    { name: 'in', from: edge, to: 'Loud', columns: ['A varchar'] },
    { name: 'out', from: 'Loud', to: edge, columns: [`A varchar = ${derivation}`] },
  ];

  test('a shared one is a file of its own, with parameters', async () => {
    const shared = job('Shout', {
      section: 'DSSHAREDCONTAINER',
      Parameters: [{ Name: 'MARK' }],
      stages: { EDGE: {}, Loud: { type: 'CTransformerStage' } },
      links: inner('EDGE', 'UpCase(in.A) : MARK'),
    });
    const use = {
      type: 'CContainerStage',
      ContainerName: 'Shout',
      ParameterValues: [{ Name: 'MARK', Description: '!' }],
    };
    const project = await imported(
      [through('J', use, ['A varchar']), shared],
      { 'in.txt': 'li\n' },
      { map: { 'D:\\Data': '.' } },
    );
    await project.run('J.yaml');
    expect(project.read('out.txt')).toBe('LI!\n');
  });

  test('a local one is written out', async () => {
    const design = job('J', {
      stages: {
        Source: FILE,
        Box: { type: 'CContainerStage', Identifier: 'C1', ContainerID: 'V0' },
        EDGE: {},
        Loud: { type: 'CTransformerStage' },
        Target: FILE,
      },
      links: [
        { name: 'outer', from: 'Source', to: 'Box', columns: ['A varchar'], start: fileIn('in.txt') },
        ...inner('EDGE', 'UpCase(in.A)'),
        { name: 'out', from: 'Box', to: 'Target', columns: ['A varchar'], end: fileOut('out.txt') },
      ],
    });
    const project = await imported([design], { 'in.txt': 'li\n' });
    await project.run('J.yaml');
    expect(project.read('out.txt')).toBe('LI\n');
  });
});

describe('an import', () => {
  test('reports what each job lacks, and such a job fails its check', () => {
    const jobs = [
      greeting(),
      through('Java1', { type: 'JavaStagePX' }, ['A varchar']),
      through('Java2', { type: 'JavaStagePX' }, ['A varchar'], { BeforeSubr: 'DSU.Prepare\\x' }),
      through('Odd', { type: 'PxHead', properties: { sparkle: 'yes' } }, ['A varchar']),
      through('Calls', { type: 'CTransformerStage' }, ['A varchar = Absent(in.A)']),
      through('Boxed', { type: 'CContainerStage', ContainerName: 'Lost' }, ['A varchar']),
    ];
    const project = new Project({ 'jobs.dsx': dsx(jobs) });
    const { status, stdout } = project.restage(...IMPORT);
    expect([status, stdout]).toEqual([0, project.read('new/migration-report.txt')]);
    expect(stdout).toContain('1 of 6 ready');
    const report = JSON.parse(project.read('new/migration-report.json'));
    expect(report.totals[0]).toEqual({ kind: 'stage', name: 'JavaStagePX', jobs: 2, only: 1 });
    expect(report.jobs.map(({ gaps }) => String(gaps.map(({ kind }) => kind)))).toEqual([
      '',
      'stage',
      'stage,routine',
      'property',
      'routine',
      'container',
    ]);
    expect(project.restage('check', 'new/Odd.yaml')).toMatchObject({
      status: 2,
      stderr: expect.stringContaining('the property sparkle'),
    });
  });

  test('keeps no password, and gives the project the parameter sets', async () => {
    const Parameters = [
      { Name: 'DIR', Default: 'a' },
      { Name: 'KEY', ParamType: 1, Default: 'hunter2' },
    ];
    const set = section('DSPARAMETERSETS', {
      Identifier: 'Env',
      Parameters,
      ParamValues: 'prod\uE0FCDIR=b\uE0FCKEY=hunter2\uE0FDtest\uE0FCDIR=c',
    });
    const own = [
      { Name: 'Env', ParamType: 13, Default: 'test' },
      { Name: 'DbPassword', Default: 'hunter2' },
    ];
    const project = await imported(
      [copying('J', ['A int'], fileIn('in.txt'), fileOut('#Env.DIR#\\out.txt'), { Parameters: own }), set],
      { 'in.txt': text(['1']) },
    );
    expect(project.holding('hunter2')).toEqual(['export.dsx']);
    await project.run('J.yaml', { params: { Env: 'prod', DbPassword: 'x' } });
    await project.run('J.yaml');
    expect([project.read('b/out.txt'), project.read('c/out.txt')]).toEqual(['1\n', '1\n']);
  });

  test('runs nothing, stays in its folder, and spares an edited file', () => {
    const project = new Project({
      'jobs.dsx': dsx([through('../Up', { type: 'PxCopy' }, [], { BeforeSubr: 'DSU.ExecSH\\touch ran' })]),
    });
    project.restage(...IMPORT);
    expect(
      readdirSync(project.folder)
        .filter((name) => name !== 'cache')
        .sort(),
    ).toEqual(['jobs.dsx', 'new']);
    expect([project.has('new/ran'), project.restage(...IMPORT).status]).toEqual([false, 0]);
    project.write({ 'new/___Up.yaml': 'mine' });
    expect(project.restage(...IMPORT).stderr).toContain('--force');
    expect(project.read('new/___Up.yaml')).toBe('mine');
  });
});

test('an export with random lines lost or changed gives gaps or a refusal, and never a crash', async () => {
  const types = Object.keys({
    ...PARALLEL_STAGES,
    ...SERVER_STAGES,
    CContainerStage: 0,
    OracleConnectorPX: 0,
    CJobActivity: 0,
  });
  const project = new Project();
  const edits = fc.array(
    fc.tuple(
      fc.nat(),
      fc.constantFrom('', '""', '"2"', '"3"', '"V0S1|V0S1P2"', '"__proto__"', '"\\(2)\\(1)"', '"#x"'),
    ),
    { maxLength: 6 },
  );
  const survives = async (type, JobType, changes) => {
    const lines = dsx([through('J', { type }, ['A int = in.A'], { JobType })]).split('\n');
    for (const [place, value] of changes)
      lines[place % lines.length] = lines[place % lines.length].replace(
        /^( *\w+ )".*/,
        value && `$1${value}`,
      );
    project.write({ 'jobs.dsx': lines.join('\n') });
    const { errors } = await importJobs([project.path('jobs.dsx')], { out: project.path('new') });
    expect(String(errors)).not.toContain('internal error');
  };
  await fc.assert(fc.asyncProperty(fc.constantFrom(...types), fc.constantFrom(3, 3, 0, 2), edits, survives), {
    seed: 7,
    numRuns: 400,
  });
});

test('a damaged list of imported files vouches for none', async () => {
  const project = await imported([job('J', { stages: {}, links: [] })]);
  project.write({ '.imported.json': '<<<<<<< HEAD', 'J.yaml': 'edited' });
  const again = (...flags) => project.restage('import', 'export.dsx', '--out', '.', ...flags);
  expect(again().stderr).toContain('--force');
  expect([again('--force').status, again().status]).toEqual([0, 0]);
});
