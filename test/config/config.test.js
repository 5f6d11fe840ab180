import * as fs from 'node:fs';
import { availableParallelism } from 'node:os';
import { describe, expect, test } from 'vitest';
import { formatApt, parseApt } from '../../config/apt.ts';
import { showSchema } from '../../config/schema.ts';
import { parseSchemaFile } from '../../config/schema-file.ts';
import { previewParams } from '../../engine/index.ts';
import { Project, read, write } from '../support/project.js';

const COPY = { IN: read('in.csv'), OUT: write('IN', 'out.csv') };
const apt = (count) => `{ ${Array.from({ length: count }, (_, node) => `node "n${node}" { }`).join(' ')} }`;

describe('config.apt', () => {
  test('is read in all its spellings, and written so that it reads back', () => {
    const nodes = parseApt(
      `/* lead */ main {\r\n\tnode node1 { fastname "h" pool "" "sort" // note
        resource disk "/d" {} resource scratchdisk "s" {"sort"} resource DB2 "0" {pools "x"} }
        node "c" { pools "conductor" resource disk "/e" {pools "" "export"} } }`,
      '/etc/config.apt',
    );
    expect(nodes).toEqual([
      {
        name: 'node1',
        fastname: 'h',
        pools: ['', 'sort'],
        disks: [{ path: '/d', pools: [''] }],
        scratchDisks: [{ path: '/etc/s', pools: ['sort'] }],
      },
      {
        name: 'c',
        fastname: 'localhost',
        pools: ['conductor'],
        disks: [{ path: '/e', pools: ['', 'export'] }],
        scratchDisks: [],
      },
    ]);
    expect(parseApt(formatApt(nodes), '/x')).toEqual(nodes);
  });

  test.each([
    [
      '{\n node "a" { resource dsik "/d" } }',
      /^\/c:2:22: unknown kind of resource: dsik\n {2}Did you mean disk/,
    ],
    ['{ node "a" {} node "a" {} }', /two nodes are named a/],
    ['{ node "a" { pools "x" } }', /no node is in the default pool/],
    ['{ node "a" { fastname "h }', /never closed/],
    ['{ }', /expected node/],
  ])('refuses %j', (source, message) => {
    expect(() => parseApt(source, '/c')).toThrow(message);
  });

  test('is looked for in order', () => {
    const project = new Project({
      'in.csv': 'a\n',
      'job.yaml': { stages: COPY },
      'flag.apt': apt(7),
      'env.apt': apt(5),
      'config.apt': apt(4),
      'home/etc/config.apt': apt(3),
    });
    const count = (flags, env) =>
      Number(
        /on (\d+) node/.exec(
          project.command('restage', ['explain', 'job.yaml', ...flags], { APT_ORCHHOME: 'home', ...env })
            .stdout,
        )[1],
      );
    const env = { APT_CONFIG_FILE: 'env.apt' };
    expect([
      count(['--config', 'flag.apt', '--nodes', '6'], env),
      count(['--nodes', '6'], env),
      count([], env),
      count([]),
    ]).toEqual([7, 6, 5, 4]);
    fs.rmSync(project.path('config.apt'));
    expect([count([]), count([], { APT_ORCHHOME: '' })]).toEqual([3, availableParallelism()]);
  });
});

describe('a schema file', () => {
  test('is read in all its spellings', () => {
    const { fields, properties } = parseSchemaFile(
      String.raw`record nullable {delim='\x01', charset=UTF-8,} ( a:INT32; b: not nullable string[max=3]; c: not_nullable decimal[5] {quote=none}; d: timestamp[microseconds] )`,
      's',
    );
    expect(showSchema(fields)).toBe(
      'record\n( a: nullable int32;\n  b: string[max=3];\n  c: decimal[5,0];\n  d: nullable timestamp[microseconds];\n)\n',
    );
    expect([...properties].map(([name, { value }]) => [name, value])).toEqual([
      ['delim', '\x01'],
      ['charset', 'UTF-8'],
    ]);
  });

  test.each([
    ['record (\n a: int33 )', /^s:2:5: unknown type: int33\n {2}Did you mean int32/],
    ['record ( a: int8; A: int8 )', /two fields are named A/],
    ['record ( a: decimal[39,2] )', /precision from 1 to 38/],
    ['record ( a[3]: int8 )', /vectors are not supported/],
    ['record ( a: int8 b: int8 )', /expected ; or \)/],
  ])('refuses %j', (source, message) => {
    expect(() => parseSchemaFile(source, 's')).toThrow(message);
  });
});

describe('a job file', () => {
  test('has all its mistakes reported together, each at its place', async () => {
    const project = new Project({
      'in.csv': '',
      'job.yaml': `stages:
  IN: {type: read, path: in.csv, schema: {ID: int32}}
  A: {type: transfrom, from: IN}
  B: {type: sort, from: IM, by: [ID]}
  C: {type: write, from: IN, path: c, delimeter: ";"}
  D: {type: write, from: IN, path: "#NONE#"}
  E: {type: write, from: IN, path: e, mode: apend}
  F: {type: transform, from: IN, set: {X: 1 + IDD, Y: Nope()}}
  G: {type: sort, from: H, by: ID}
  H: {type: sort, from: G, by: ID}
  I: {type: write, from: IN.rejects, path: i}
  J: {type: write, from: IN}
  K: {type: write, from: A, path: k}
`,
    });
    const { kind, message } = await project.failure('job.yaml');
    expect(kind).toBe('job');
    expect(message.split('\n').filter((line) => !line.includes('in stage'))).toEqual([
      'job.yaml:3:7: there is no type of stage transfrom',
      '  Did you mean transform?',
      'job.yaml:4:19: there is no stage IM',
      '  Did you mean IN?',
      'job.yaml:5:39: unknown setting: delimeter',
      '  Did you mean delimiter?',
      'job.yaml:6:30: the parameter NONE is unknown or has no value',
      'job.yaml:7:39: mode cannot be "apend"',
      '  Did you mean append?',
      'job.yaml:8:47: there is no column, variable or parameter IDD',
      '  Did you mean ID?',
      'job.yaml:8:55: there is no function or routine Nope',
      expect.stringContaining('Did you mean'),
      'job.yaml:10:19: the stages read each other in a circle: G reads H reads G',
      'job.yaml:11:20: there is no link IN.rejects',
      '  Did you mean IN.reject?',
      'job.yaml:12:3: a write needs a path; or a connection, and a table or a topic',
    ]);
  });

  test.each([
    ['stages: {A: {type: read, path: "\\N"', /^job.yaml:1:/],
    ['stages:\n  A:\n    type: read\n    path: #DAY#.csv', /^job.yaml:4:5: path has no value[^]*in quotes/],
    ['stages: {A: {type: read, path: a}, A: {type: read, path: b}}', /^job.yaml:1:36: .*unique/],
    ['stage: {}', /unknown setting: stage\n {2}Did you mean stages/],
    ['', /no settings/],
    ['a: &a [*a]', /alias/],
    ['stages: {A: {type: read, path: a.ds, delimiter: x}}', /delimiter does not apply to a dataset/],
    [
      'stages: {A: {type: read, path: a, encoding: klingon, schema: {a: string}}}',
      /unknown encoding: klingon/,
    ],
    [
      'stages: {A: {type: read, path: in.csv}, B: {type: write, from: A, path: o}, C: {type: write, from: A, path: ./o}}',
      /B writes this file too/,
    ],
  ])('%j is refused', async (source, message) => {
    expect(await new Project({ 'job.yaml': source, 'in.csv': 'a\n', a: '' }).failure('job.yaml')).toEqual({
      kind: 'job',
      message: expect.stringMatching(message),
    });
  });
});

describe('parameters', () => {
  const files = {
    'in.csv': 'a,b\n2,1\n1,2\n1,1\n',
    'restage.yaml': 'params: {$OUT: out, UNUSED: }\nstate: elsewhere',
    'jobs/job.yaml': `params: {N: 007, KEY: [a, b], FILE: "#$OUT#-\${N}"}
stages:
  IN: {type: read, path: ../in.csv}
  BY: {type: sort, from: IN, by: "#KEY#"}
  OUT: {type: write, from: BY, path: "#FILE#"}`,
    values: '# a comment\nN = 8\nOTHER=1\n',
  };

  test.each([
    [[], {}, 'out-007', '1,1 1,2 2,1'],
    [['-p', 'KEY=b desc,a'], { OUT: 'env' }, 'env-007', '1,2 1,1 2,1'],
    [['--param-file', 'values', '-p', '$OUT=#N#'], { OUT: 'env' }, '#N#-8', '1,1 1,2 2,1'],
  ])('%j with the environment %j write %s', (flags, env, name, rows) => {
    const project = new Project(files);
    expect(project.command('restage', ['run', 'jobs/job.yaml', ...flags], env).status).toBe(0);
    expect(project.lines(`jobs/${name}`).join(' ')).toBe(rows);
    expect([project.has('elsewhere'), project.has('state')]).toEqual([true, false]);
  });

  test('that nothing declares are refused', () => {
    expect(new Project(files).restage('run', 'jobs/job.yaml', '-p', 'KYE=a')).toMatchObject({
      status: 2,
      stderr: expect.stringMatching(/no parameter KYE/),
    });
  });
});

test('a parameter file gives values as they are typed', async () => {
  const params = { A: '', B: '', C: '', D: '', E: '' };
  const project = new Project({
    'job.yaml': { params, stages: COPY },
    values: '\uFEFFA=x = 1\r\nB = y = 2\r\nC=\t\r\nD=, \r\nE= z\r\n',
  });
  const preview = await previewParams(project.path('job.yaml'), { paramFile: project.path('values') });
  expect(preview.params).toEqual({ A: 'x = 1', B: 'y = 2', C: '\t', D: ', ', E: ' z' });
  expect(preview.warnings).toEqual([expect.stringMatching(/values:4: the value of D ends in a blank/)]);
});
