import { describe, expect, test } from 'vitest';
import { runTests } from '../../../engine/index.ts';
import { Project, read, text, write } from '../../support/project.js';

const TYPED = { id: 'int32', day: 'date', amount: 'nullable decimal[8,2]', note: 'string' };
const DOUBLE = {
  IN: read('in.csv', { schema: TYPED }),
  TWICE: { type: 'transform', from: 'IN', set: { amount: 'amount * 2' } },
  OUT: { type: 'write', from: 'TWICE', connection: 'dw', table: 't', mode: 'append' },
};

async function resultsOf(stages, cases, { files, job, top } = {}) {
  const project = new Project({
    'restage.yaml': {
      connections: { dw: 'postgresql://etl:${UNSET_PASSWORD}@127.0.0.1:1/dw' },
      routines: { 'Half(n)': 'n / 2' },
    },
    'job.yaml': { ...job, stages },
    'job.test.yaml': { ...(top ?? { job: 'job.yaml' }), cases: [cases].flat() },
    ...files,
  });
  const results = await runTests([], { folder: project.folder });
  return results.map(({ status, message, warnings }) =>
    [status, message?.replaceAll(`${project.folder}/`, ''), ...warnings].filter(Boolean).join(': '),
  );
}
const resultOf = async (...args) => (await resultsOf(...args))[0];

describe('a case', () => {
  test('needs no file and no server, and compares values in any order and in the columns that it names', async () => {
    const given = { IN: 'amount,id\n1.25,1\n,2\n' };
    expect(
      await resultOf(DOUBLE, {
        given,
        expect: { OUT: 'AMOUNT,id,day,note\n,2,1970-01-01,\n2.5,01,1970-01-01,\n' },
      }),
    ).toBe('passed');
  });

  test('shows the cells that differ, and rows that have no like', async () => {
    const given = { IN: 'id,amount,note\n1,1,a\n2,2,b \n3,3,c\n3,3,c\n' };
    expect(
      await resultOf(DOUBLE, { given, expect: { OUT: 'id,amount,note\n1,,a\n2,4,b\n3,6,c\n9,9,z\n' } }),
    ).toBe(
      text([
        'failed: OUT differs in 4 rows:',
        'id  column  expected    got',
        '──  ──────  ──────────  ──────────',
        '1   amount  ‹null›      2.00',
        '2   note    b           b·',
        '9           9, 9.00, z  ‹no row›',
        '3           ‹no row›    3, 6.00, c',
      ]).trimEnd(),
    );
  });

  test('may hold the rows to their order', async () => {
    const stages = {
      IN: read('in.csv'),
      SORTED: { type: 'sort', from: 'IN', by: ['a'] },
      OUT: write('SORTED', 'o.csv'),
    };
    const cases = ['a\n1\n2\n', 'a\n2\n1\n'].map((rows) => ({
      given: { IN: 'a\n2\n1\n' },
      expect: { OUT: { ordered: true, rows } },
    }));
    expect(await resultsOf(stages, cases)).toEqual(['passed', expect.stringContaining('differs in 2 rows')]);
  });

  test.each([
    [{ given: { IN: 'id\nx\n' }, fails: 'is not a number' }, /^passed$/],
    [{ given: { IN: 'id\nx\n' }, fails: true }, /^passed$/],
    [{ given: { IN: 'id\nx\n' }, fails: 'other' }, /^failed: it was to fail with "other", but said/],
    [{ given: { IN: 'id\n1\n' }, fails: true }, /^failed: it succeeded/],
    [{ given: { IN: 'idd\n1\n' }, fails: true }, /^broken: .*there is no column idd in IN/],
    [{ given: { IN: 'idd\n1\n' }, fails: 'id' }, /^broken: .*there is no column idd in IN/],
    [{ fails: true }, /^failed: .*no such file[^]*give the case the rows of IN/],
    [{ fails: 'no such file' }, /^passed$/],
    [{ given: { IN: '\nid\n1\n' }, expect: { OUT: '\nid\n1\n' }, fails: false }, /^passed$/],
    [{ given: { IN: 'amount\n1\n\n2\n' }, expect: { OUT: 'amount\n2\n\n4\n' } }, /^passed$/],
    [{ given: { IN: 'amount,note\n,\n' }, expect: { OUT: 'id,amount\n0,\n' } }, /^passed$/],
    [{ given: { IN: 'note\nnote\n' }, expect: { OUT: 'note\nnote\n' } }, /^passed$/],
    [{ given: { IN: '' }, expect: { OUT: '' } }, /^passed$/],
    [
      { given: { IN: 'id\nx\n' }, expect: { OUT: 'id\n' } },
      /^failed: job.test.yaml:\d+: id: "x" is not a number/,
    ],
    [{ given: { IN: 'id\n1\n' } }, /^broken: .*it expects nothing/],
    [{ given: { INN: 'id\n' }, fails: true }, /^broken: .*INN is neither\n +Did you mean IN/],
    [{ given: { IN: 'id\n' }, expect: { OUTT: '' } }, /^broken: .*no stage OUTT/],
    [{ given: { IN: 'id\n' }, expect: { OUT: 'idd\n' } }, /^broken: .*no column idd in OUT/],
    [{ given: { IN: 'id\n1\n' }, expect: { OUT: '' } }, /^failed: OUT differs in 1 row/],
    [{ given: { IN: 'id\n1\n' }, expect: { OUT: 'id\n1,2\n' } }, /^broken: .*its row 1 has 2 fields/],
    [
      {
        given: { IN: 'id\nx\n2\n' },
        expect: { 'IN.reject': 'source,line,column\nIN,2,id\n', OUT: 'id\n2\n' },
      },
      /^passed$/,
    ],
    [{ eval: 'Half(n)', set: { 'n:int32': '3' }, expect: '1.5' }, /^passed$/],
    [{ eval: 'Half(n)', set: { 'n:int32': '' }, expect: '' }, /^passed$/],
    [{ eval: 'Half(4)', expect: '3' }, /^failed: expected 3, and got 2/],
    [{ eval: 'Half(1 / 0)', fails: 'division by zero' }, /^passed$/],
  ])('%j is %s', async (own, result) => expect(await resultOf(DOUBLE, own)).toMatch(result));

  test.each([
    [{ path: 'o.csv', mode: 'upsert' }, 'upsert is a mode for tables'],
    [{ path: 'o.csv', sheet: 'x' }, 'sheet does not apply'],
    [{ path: 'o.csv', quoteAll: true, unquoted: ['zz'] }, 'there is no column zz'],
    [{ path: 'o.csv', encoding: 'latin1' }, '张'],
    [{ path: 'first.csv' }, 'FIRST writes this file too'],
    [{ mode: 'append' }, 'a write needs a path'],
    [{ connection: 'dw', table: 't' }, 'must have the mode'],
    [{ connection: 'other', table: 't', mode: 'append' }, 'there is no connection other'],
    [{ connection: 'dw', table: 't', mode: 'append', create: true, key: ['zz'] }, 'there is no column zz'],
  ])('fails as a run would, for a write with %j', async (settings, words) => {
    const stages = {
      IN: read('in.csv'),
      FIRST: write('IN', 'first.csv'),
      OUT: { type: 'write', from: 'IN', ...settings },
    };
    const result = await resultOf(stages, { given: { IN: 'a\n张\n' }, expect: { OUT: 'a\n张\n' } });
    expect(result).toMatch(new RegExp(`^failed: .*${words}`));
    expect(result).not.toContain('restage-test-');
  });

  test('hides a secret in the rows that it shows', async () => {
    const stages = { IN: read('in.csv'), OUT: { type: 'transform', from: 'IN', set: { a: 'KEY' } } };
    const own = { params: { KEY: 'hunter22' }, given: { IN: 'a\n1\n' }, expect: { OUT: 'a\n1\n' } };
    const result = await resultOf(stages, own, { job: { params: { KEY: { secret: true } } } });
    expect(result).toContain('OUT differs');
    expect(result).not.toContain('hunter22');
  });

  test('takes an empty field of JSON as null', async () => {
    const stages = {
      IN: read('in.jsonl'),
      ASKED: { type: 'transform', from: 'IN', set: { isNull: 'IsNull(v)' } },
      OUT: write('ASKED', 'o.csv'),
    };
    const own = { given: { IN: 'id,v\n1,\n2,""\n' }, expect: { OUT: 'id,isNull\n1,1\n2,0\n' } };
    expect(await resultOf(stages, own)).toBe('passed');
  });

  test("is held to the job's checks", async () => {
    const job = { checks: { OUT: { atLeast: 2 } } };
    expect(await resultOf(DOUBLE, { given: { IN: 'id\n1\n' }, fails: 'OUT' }, { job })).toBe('passed');
  });

  test('reads what it gives no rows for, and ignores pools', async () => {
    const stages = {
      IN: read('in.csv', { pool: 'far' }),
      CODES: read('codes.csv'),
      NAMED: { type: 'lookup', from: 'IN', in: 'CODES', on: ['code'] },
      OUT: write('NAMED', 'o.csv'),
    };
    const own = { given: { IN: 'code\n1\n' }, expect: { OUT: 'name\none\n' } };
    expect(await resultOf(stages, own, { files: { 'codes.csv': 'code,name\n1,one\n' } })).toBe('passed');
  });

  test("takes a dataset's types from the job that writes it, from itself, or else warns", async () => {
    const stages = {
      IN: read('in.ds'),
      SORTED: { type: 'sort', from: 'IN', by: ['id'] },
      OUT: write('SORTED', 'o.csv'),
    };
    const [rows, expected] = ['id\n10\n9\n', { OUT: { ordered: true, rows: 'id\n9\n10\n' } }];
    const files = { 'first.yaml': { stages: { IN: DOUBLE.IN, OUT: write('IN', 'in.ds') } } };
    expect(await resultOf(stages, { given: { IN: rows }, expect: expected }, { files })).toBe('passed');
    expect(
      await resultOf(stages, { given: { IN: { rows, schema: { id: 'int8' } } }, expect: expected }),
    ).toBe('passed');
    expect(await resultOf(stages, { given: { IN: rows }, expect: expected })).toMatch(
      /^failed[^]*the types of IN are not known/,
    );
  });

  test('gives each type of record its rows', async () => {
    const recordTypes = {
      HEAD: { starts: 'H', schema: { day: 'date' } },
      ROWS: { starts: 'D', schema: { n: 'int8' } },
    };
    const stages = {
      TX: read('tx.txt', { recordTypes }),
      A: write('TX.HEAD', 'a.csv'),
      B: write('TX.ROWS', 'b.csv'),
    };
    expect(await resultOf(stages, { given: { 'TX.ROWS': 'n\n1\n' }, expect: { A: '', B: 'n\n1\n' } })).toBe(
      'passed',
    );
  });

  test("tries a container's outputs and inner links", async () => {
    const stages = {
      BIG: { type: 'filter', from: 'ROWS', where: 'n > LEAST' },
      UP: { type: 'transform', from: 'BIG', set: { n: 'n + 1' } },
    };
    const files = {
      'box.yaml': { params: { LEAST: {} }, inputs: ['ROWS'], outputs: { OUT: 'UP' }, stages },
    };
    const own = {
      params: { LEAST: '1' },
      given: { ROWS: { rows: 'n\n1\n2\n', schema: { n: 'int8' } } },
      expect: { OUT: 'n\n3\n', BIG: 'n\n2\n' },
    };
    expect(await resultOf(DOUBLE, own, { files, top: { container: 'box.yaml' } })).toBe('passed');
    const wrong = [
      { ...own, given: { ROWS: 'm\n1\n' } },
      { ...own, params: { LEAST: '1', MOST: '2' } },
    ];
    expect(await resultsOf(DOUBLE, wrong, { files, top: { container: 'box.yaml' } })).toEqual([
      expect.stringMatching(/^failed: .* parameter n\n +in stage BIG/),
      expect.stringMatching(/^broken: there is no parameter MOST\n(?! +in stage)/),
    ]);
  });
});

describe('nights in a row', () => {
  const CHANGES = {
    IN: read('in.csv'),
    CHANGES: { type: 'compare', baseline: 'B', after: 'IN', key: ['id'] },
    CLEAN: { type: 'transform', from: 'CHANGES', set: { v: { expr: 'v', type: 'int8' } } },
    OUT: write('CLEAN', 'out.csv'),
    BAD: write('CLEAN.reject', 'bad.csv'),
  };
  const night = (rows, expected, more) => ({
    given: { IN: `id,v\n${rows}` },
    expect: { OUT: `id,ETL_FLAG\n${expected}`, ...more },
  });

  test('keep a baseline, and send a rejected change again as real ones do', async () => {
    const nights = [
      night('a,1\nb,x\n', 'a,I\n'),
      night('a,1\nb,x\n', '', { BAD: 'id\nb\n' }),
      night('a,2\nb,3\n', 'a,U\nb,U\n'),
    ];
    expect(await resultOf(CHANGES, { nights })).toBe('passed');
    expect(await resultOf(CHANGES, { nights: [nights[0], night('a,2\n', '')] })).toMatch(
      /^failed: night 2: OUT differs/,
    );
  });

  test('may start from a baseline that is given', async () => {
    const first = night('a,1\nb,2\n', 'b,U\nc,D\n');
    first.given.CHANGES = 'id,v\na,1\nb,1\nc,1\n';
    expect(await resultOf(CHANGES, { nights: [first, night('a,1\nb,2\nd,1\n', 'd,I\n')] })).toBe('passed');
  });

  test('read a file of the night before as a run would: as text, in the form that it was written', async () => {
    const stages = {
      IN: read('in.csv', { schema: { id: 'int32', day: 'date' } }),
      KEEP: write('IN', 'kept.csv', { header: true, dateFormat: '%dd.%mm.%yyyy' }),
      OLD: read('kept.csv', { optional: true }),
      SEEN: { type: 'transform', from: 'OLD', set: { isLater: "id > '9'" } },
      OUT: write('SEEN', 'out.csv'),
    };
    const given = { IN: 'id,day\n10,2026-03-01\n' };
    const nights = [{}, { expect: { OUT: 'id,day,isLater\n10,01.03.2026,0\n' } }];
    expect(await resultOf(stages, { given, nights })).toBe('passed');
  });

  const VERSION = ['id', 'VALID_FROM'];
  test.each([
    ['a dataset', { path: 'dim.ds' }, { from: 'SCD' }],
    ['text', { path: 'dim.csv', nulls: '' }, { from: 'SCD', header: true }],
    [
      'a table of changes',
      { connection: 'dw', table: 'dim' },
      { from: 'SCD.changes', mode: 'apply', key: VERSION },
    ],
    ['a table of upserts', { connection: 'dw', table: 'dim' }, { from: 'SCD', mode: 'upsert', key: VERSION }],
  ])('carry a dimension in %s, and never see the real one', async (_, place, writing) => {
    const stages = {
      IN: read('in.csv'),
      OLD: { type: 'read', ...place },
      SCD: { type: 'scd', from: 'IN', dimension: 'OLD', key: ['id'], date: '#DAY#' },
      OUT: { type: 'write', ...place, ...writing },
    };
    const nights = ['a,1\nb,1\n', 'a,2\nb,1\n', 'a,3\n'].map((rows, day) => ({
      bizdate: `2026030${day + 1}`,
      given: { IN: `id,v\n${rows}` },
    }));
    nights[2].expect = {
      SCD: text(['id,v,VALID_TO', 'a,1,2026-03-02', 'a,2,2026-03-03', 'a,3,', 'b,1,2026-03-03']),
    };
    expect(
      await resultOf(
        stages,
        { nights },
        { job: { params: { DAY: '$bizdate' } }, files: { 'dim.csv': 'other\n1\n' } },
      ),
    ).toBe('passed');
  });
});

describe('restage test', () => {
  const CASES = text([
    '# Kept.',
    'job: job.yaml',
    'cases:',
    '  - name: a <name> & "more"',
    '    params: {}',
    '    given:',
    '      IN: |',
    '        id,amount,note',
    '        1,2,"a,b"',
    '    expect:',
    '      OUT: |',
    '        note,amount',
    '        x,1',
    '  - given: {IN: "id\\n7"}',
    '  - eval: 1 + 1',
  ]);
  const inProject = () =>
    new Project({
      'restage.yaml': { connections: { dw: 'sqlite:dw.db' } },
      'job.yaml': { stages: DOUBLE },
      'in/job.test.yaml': CASES.replace('job.yaml', '../job.yaml'),
    });

  test('exits with 1, and writes JUnit XML in which text stays text', () => {
    const project = inProject();
    const { status, stdout } = project.restage('test', '--junit', 'out/results.xml');
    expect([status, stdout.split('\n').at(-2)]).toEqual([1, '3 cases: 1 failed, 2 broken']);
    expect(project.read('out/results.xml')).toMatch(
      /<testsuite name="in\/job.test.yaml" tests="3" failures="1" errors="2".*name="a &lt;name> &amp; &quot;more&quot;".*<failure message="OUT differs/,
    );
  });

  test('writes what came out, and keeps the rest of the file', () => {
    const project = inProject();
    expect(project.restage('test', 'in', '--update').stdout).toContain('3 updated');
    expect(project.read('in/job.test.yaml')).toBe(
      CASES.replace('job.yaml', '../job.yaml')
        .replace('x,1', '"a,b",4.00')
        .replace(
          '7"}\n',
          `7"}\n    expect:\n      OUT: |\n        id,day,amount,note\n        7,1970-01-01,,\n`,
        )
        .concat('    expect: "2"\n'),
    );
    expect(project.restage('test')).toMatchObject({ status: 0, stdout: expect.stringContaining('3 passed') });
  });

  const updated = async (lines, lineEnd = '\n') => {
    const before = ['job:   job.yaml', 'cases:', ...lines, ''].join(lineEnd);
    const stages = { IN: read('in.csv'), OUT: write('IN', 'o.csv') };
    const project = new Project({ 'job.yaml': { stages }, 'a.test.yaml': before });
    const results = await runTests([], { folder: project.folder, update: true });
    return { results, lines: project.read('a.test.yaml').split(lineEnd).slice(2, -1) };
  };

  test.each(['\n', '\r\n'])('updates only the values, whatever the layout: %j', async (lineEnd) => {
    const kept = (line) => [line, line];
    const changes = [
      kept('    -   &first'),
      kept('        given: {IN: "a\\n1"}   # one row'),
      kept('        expect:'),
      kept('            OUT: &rows |   # why'),
      ['                a', '              a'],
      ['                9', '              1'],
      kept(''),
      kept('    -   given: {IN: "a\\n2"}'),
      ['        expect: {OUT: *rows}', '        expect: {OUT: "a\\n2\\n"}'],
      kept('    -   <<: *first'),
      [
        '        given: {IN: "a\\n3"}',
        '        given: {IN: "a\\n3"}',
        '        expect:',
        '          OUT: |',
        '            a',
        '            3',
      ],
      ['    - {eval: SetNull(), expect: x}', '    - {eval: SetNull(), expect: }'],
      ['    - {given: {IN: "a\\n4"}}', '    - {given: {IN: "a\\n4"}, expect: {OUT: "a\\n4\\n"}}'],
      kept('    - given: {IN: "a\\n5"}'),
      ['      expect: # soon', '      expect: # soon', '        OUT: |', '          a', '          5'],
      kept('    - given: {IN: "a\\n6"}'),
      [
        '      expect: {OUT: {ordered: true, rows: a}}',
        '      expect: {OUT: {ordered: true, rows: "a\\n6\\n"}}',
      ],
    ];
    const { lines } = await updated(
      changes.map(([before]) => before),
      lineEnd,
    );
    expect(lines).toEqual(changes.flatMap((own) => own.slice(1)));
  });

  test('leaves a file alone where an update would change another case through an anchor', async () => {
    const before = [
      '  - {given: {IN: "a\\n1"}, expect: &same {OUT: "a\\n2"}}',
      '  - {given: {IN: "a\\n2"}, expect: *same}',
    ];
    const { results, lines } = await updated(before);
    expect([results.at(-1).status, lines]).toEqual(['broken', before]);
  });

  test('passes in a new project, and fails where there are no cases', () => {
    const project = new Project();
    expect(project.restage('test').status).toBe(2);
    project.restage('init', '.');
    expect(project.restage('test').status).toBe(0);
  });
});
