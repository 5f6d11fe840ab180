import { once } from 'node:events';
import * as fs from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import Ajv from 'ajv/dist/2020.js';
import { describe, expect, onTestFinished, test } from 'vitest';
import { findUses, lineage } from '../../../engine/index.ts';
import { Project, read, write } from '../../support/project.js';

const schemaOf = (names) => Object.fromEntries(names.split(' ').map((name) => [name, 'string']));
const SOURCES = {
  A: read('a.csv', { schema: schemaOf('k x y') }),
  B: read('b.csv', { schema: schemaOf('k z') }),
  A0: read('a0.csv', { schema: schemaOf('k x y') }),
};
const SERVER = {
  connections: { dw: 'postgresql://etl@127.0.0.1:1/dw', same: 'postgresql://other@127.0.0.1:1/dw' },
};

const show = ({ place, column, kind, uses, isSure }) =>
  `${place}${column ? `:${column}` : ''}${kind === 'rows' ? ` (${uses})` : ''}${isSure ? '' : '?'}`;

async function asked(files, question) {
  const { items, blindSpots } = await lineage(question, {
    folder: new Project({ 'restage.yaml': SERVER, ...files }).folder,
  });
  return Object.assign(items.map(show).sort(), { blindSpots: blindSpots.join('\n') });
}
const answer = async (...args) => [...(await asked(...args))];
const job = (stages, more) => ({ stages, ...more });

describe('through one stage', () => {
  test.each([
    [{ type: 'transform', from: 'A', where: "y <> ''", set: { v: 'Up(x)' } }, 'v', 'a:x, a:y (filter)'],
    [{ type: 'transform', from: 'A', set: { v: "If k = '1' Then x Else 'none'" } }, 'v', 'a:k, a:x'],
    [
      {
        type: 'transform',
        from: 'A',
        vars: { was: 'now', now: 'y' },
        set: { v: 'was' },
      },
      'v',
      'a:y',
    ],
    [
      {
        type: 'transform',
        from: 'A',
        loop: { while: '@ITERATION <= Len(y)', vars: { c: 'x[@ITERATION, 1]' } },
        set: { v: 'c' },
      },
      'v',
      'a:x, a:y (filter)',
    ],
    [{ type: 'transform', from: 'A', set: { v: 'LastRowInGroup(k)' } }, 'v', 'a:k'],
    [{ type: 'transform', from: 'A', set: { v: "SurrogateKey('D', y)" } }, 'v', 'a:y'],
    [{ type: 'pivot', from: 'A', by: ['k'], toColumns: { x: ['v', 'w'] } }, 'v', 'a:k (group), a:x'],
    [{ type: 'copy', from: 'A', select: { v: 'y' } }, 'v', 'a:y'],
    [{ type: 'join', left: 'A', right: 'B', key: ['k'] }, 'z', 'a:k (match), b:k (match), b:z'],
    [{ type: 'lookup', from: 'A', in: 'B', on: { y: 'k' } }, 'z', 'a:y (match), b:k (match), b:z'],
    [
      { type: 'aggregate', from: 'A', by: ['k'], compute: { v: 'max(x)', w: 'min(y)' } },
      'v',
      'a:k (group), a:x',
    ],
    [{ type: 'aggregate', from: 'A', compute: { v: 'count_distinct(y)' } }, 'v', 'a:y, a:y (group)'],
    [{ type: 'dedupe', from: 'A', key: ['k'], by: ['y'] }, 'x', 'a:k (group), a:x, a:y (sort)'],
    [
      { type: 'window', from: 'A', by: ['k'], order: ['y'], compute: { v: 'lag(x)', w: 'max(y)' } },
      'v',
      'a:k (group), a:x, a:y (sort)',
    ],
    [{ type: 'window', from: 'A', order: ['y'], compute: { v: 'rank()' } }, 'v', 'a:y, a:y (sort)'],
    [{ type: 'funnel', from: ['A', 'A0'] }, 'x', 'a0:x, a:x'],
    [{ type: 'keygen', from: 'A', keys: { v: { domain: 'D', of: ['k', 'y'] } } }, 'v', 'a:k, a:y'],
    [{ type: 'explode', from: 'A', column: 'x', schema: { v: 'string' } }, 'v', 'a:x, a:x (filter)'],
    [
      { type: 'compare', baseline: 'B', after: 'A', key: ['k'], ignore: ['y'] },
      'y',
      'a:k (match), a:x (filter), a:y',
    ],
    [
      { type: 'compare', before: 'A0', after: 'A', key: ['k'], ignore: ['y'], previous: ['x'] },
      'x_OLD',
      'a0:k (match), a0:x, a0:x (filter), a:k (match), a:x (filter)',
    ],
  ])('%j, %s comes from %s', async (stage, column, sources) => {
    const files = {
      'job.yaml': job(
        { ...SOURCES, IT: stage, OUT: write('IT', 'o.csv') },
        { routines: { 'Up(s)': 'UpCase(s)' } },
      ),
    };
    const items = await answer(files, { to: `o.csv:${column}` });
    expect(
      items
        .map((item) => item.replace('.csv', ''))
        .filter((item) => !item.endsWith('()'))
        .sort(),
    ).toEqual(sources.split(', ').sort());
  });

  test.each(['20260301', '#DAY#'])(
    "a dimension's column comes from its own, on the date %s",
    async (date) => {
      const stages = {
        A: SOURCES.A,
        OLD: read('dim.ds'),
        SCD: { type: 'scd', from: 'A', dimension: 'OLD', key: ['k'], type1: ['y'], date },
        OUT: write('SCD', 'dim.ds'),
      };
      const items = await answer({ 'job.yaml': job(stages, { params: { DAY: {} } }) }, { to: 'dim.ds:y' });
      expect(items.filter((item) => !item.includes('('))).toEqual(['a.csv:y']);
    },
  );
});

describe('across jobs', () => {
  const first = (settings, select = { id: 'k', name: 'x' }) =>
    job(
      {
        A: SOURCES.A,
        IT: { type: 'transform', from: 'A', select },
        OUT: { type: 'write', from: 'IT', ...settings },
      },
      { params: { DAY: '$bizdate' } },
    );
  const second = (settings, column = 'name', params = { DAY: '20200101' }) =>
    job(
      {
        IN: { type: 'read', ...settings },
        IT: { type: 'transform', from: 'IN', select: { v: column } },
        OUT: write('IT', 'end.csv'),
      },
      { params },
    );

  test.each([
    [{ path: 'mid.ds' }, { path: '../mid.ds' }],
    [{ path: 'mid.csv', header: true }, { path: '../mid.csv' }],
    [{ path: 'mid.csv' }, { path: '../mid.csv', schema: schemaOf('name id') }, 'id'],
    [{ path: 'mid_#DAY#.parquet' }, { path: '../mid_#DAY#.parquet' }],
    [{ path: 'in/mid_#DAY#.parquet' }, { path: '../in/*.parquet' }],
    [
      { path: 'lake', format: 'parquet', tablePartition: { dt: '#DAY#' } },
      { path: '../lake', format: 'parquet' },
    ],
    [
      { connection: 'dw', table: 'MID', mode: 'append', columns: ['a', 'b'] },
      { connection: 'same', table: 'mid' },
      'b',
    ],
  ])('a column is followed from %j to %j', async (writing, reading, column) => {
    const files = { 'first.yaml': first(writing), 'sub/second.yaml': second(reading, column) };
    expect(await answer(files, { from: 'a.csv:x' })).toEqual([expect.any(String), expect.any(String)]);
    expect(await answer(files, { from: 'a.csv:x' })).toContain('end.csv:v');
    expect(await answer(files, { from: 'a.csv:k' })).not.toContain('end.csv:v');
    expect(await answer(files, { to: 'end.csv:v' })).toContain('a.csv:x');
    expect(await answer(files, { from: 'a.csv:y' })).toEqual([]);
  });

  test('a filter in one job decides the rows of the next', async () => {
    const files = { 'first.yaml': first({ path: 'mid.ds' }), 'second.yaml': second({ path: 'mid.ds' }) };
    files['first.yaml'].stages.IT.where = "y = 'a'";
    expect(await answer(files, { from: 'a.csv:y' })).toEqual(['end.csv (filter)', 'mid.ds (filter)']);
  });

  test("a sequence's parameters tell one use of a job from another, through a container", async () => {
    const box = {
      inputs: ['ROWS'],
      outputs: { OUT: 'IT' },
      stages: { IT: { type: 'copy', from: 'ROWS', select: { v: 'x' } } },
    };
    const stages = {
      IN: { ...SOURCES.A, path: '#T#.csv' },
      BOX: { type: 'container', use: 'box.yaml', inputs: { ROWS: 'IN' } },
      OUT: write('BOX', 'out/#T#.csv'),
    };
    const all = { steps: { EACH: { job: 'job.yaml', forEach: ['p', 'q'], as: 'T' } } };
    expect(
      await answer(
        { 'box.yaml': box, 'job.yaml': job(stages, { params: { T: {} } }), 'all.yaml': all },
        { from: 'q.csv:x' },
      ),
    ).toEqual(['out/q.csv:v']);
  });

  test.each([
    [
      'a query',
      { connection: 'dw', query: 'SELECT b AS name FROM mid', schema: schemaOf('name') },
      'reads a query',
    ],
    [
      'a filter command',
      { path: 'mid.csv', filter: ['rev'], schema: schemaOf('name id') },
      'through a command',
    ],
  ])('%s is told of, and what follows it is only likely', async (_, reading, words) => {
    const writing = reading.path
      ? { path: 'mid.csv', header: true }
      : { connection: 'dw', table: 'mid', mode: 'append' };
    const items = await asked(
      { 'first.yaml': first(writing), 'second.yaml': second(reading) },
      { from: 'a.csv:k' },
    );
    expect(items).toContain('end.csv:v?');
    expect(items.blindSpots).toContain(words);
  });

  test.each([
    [{ 'j.yaml': second({ path: 'absent.csv' }) }, 'absent.csv:any', ['end.csv?'], 'Give j/IN a schema'],
    [
      { 'j.yaml': second(SOURCES.A, 'nothing') },
      'a.csv:x',
      ['end.csv?'],
      'there is no column, variable or parameter nothing',
    ],
    [
      { 'j.yaml': second({ connection: 'dw', query: 'SELECT 1 name FROM s.t', schema: schemaOf('name') }) },
      'dw.t:c',
      ['end.csv:v?'],
      'query',
    ],
    [{ 'j.yaml': second(SOURCES.A, 'k'), 'bad.yaml': 'stages: [' }, 'a.csv:x', [], 'bad.yaml'],
    [
      { 'j.yaml': { ...second(SOURCES.A, 'k'), after: ['cp', 'a.csv', 'b.csv'] } },
      'a.csv:x',
      [],
      'a command of j names a.csv',
    ],
    [
      { 'j.yaml': second(SOURCES.A, 'k'), 'any.yaml': second({ path: '#F#' }, 'k', { F: {} }) },
      'a.csv:x',
      [],
      'only a run can tell what any/IN may read',
    ],
  ])('it never takes for nothing what it cannot see: %#', async (files, from, items, words) => {
    const found = await asked(files, { from });
    expect([[...found], found.blindSpots]).toEqual([items, expect.stringContaining(words)]);
  });

  const reading = (settings, out = 'o.csv', more = {}) =>
    job({ IN: { type: 'read', schema: schemaOf('k x y'), ...settings }, OUT: write('IN', out) }, more);
  const MID = { connection: 'dw', table: 'mid' };

  test.each([
    ['a.csv:x', { path: 'a.csv', schema: schemaOf('p q r') }, {}, 'p.csv:q'],
    ['a.csv:x', { path: 'a.csv', schema: schemaOf('line') }, {}, 'p.csv:line?'],
    ['*.csv:x', { path: 'b.csv' }, {}, 'p.csv:x'],
    ['in/a.csv:x', { path: 'in/#T#.csv' }, { T: {} }, 'p.csv:x?'],
    ['in/a.csv:x', { path: 'in/#T#.csv' }, { T: 'b' }, 'p.csv:x?'],
    ['dw.mid:x', { connection: 'same', table: 'MID' }, {}, 'p.csv:x'],
    ['dw.mid:x', { connection: 'dw', table: 'public.mid' }, {}, 'p.csv:x?'],
    ['dw.mid:x', { connection: 'same', query: 'SELECT * FROM mid' }, {}, 'p.csv:x?'],
    ['dw.t_202001:x', { connection: 'dw', table: 't_#M#' }, { M: '${yyyymm}' }, 'p.csv:x?'],
    ['dw.mid:x', { ...MID, schema: schemaOf('k'), where: 'x > 1' }, {}, 'p.csv (filter)'],
  ])('%s is found though another job reads %j', async (from, other, params, item) => {
    const [place] = from.split(':');
    const own = place.startsWith('dw.') ? { connection: 'dw', table: place.slice(3) } : { path: place };
    const files = { 'own.yaml': reading(own, 'o.txt'), 'other.yaml': reading(other, 'p.csv', { params }) };
    expect(await answer(files, { from })).toEqual(expect.arrayContaining(['o.txt:x', item]));
  });

  test('a file comes from its own write, and not from the others that a glob reads with it', async () => {
    const files = {
      'a.yaml': reading({ path: 'a.csv' }, 'in/a.ds'),
      'b.yaml': reading({ path: 'b.csv' }, 'in/b.ds'),
      'all.yaml': reading({ path: 'in/*.ds' }),
    };
    expect(await answer(files, { to: 'in/a.ds:x' })).toEqual(['a.csv:x']);
  });

  test("a column that is only in a read's where decides its rows", async () => {
    const files = {
      'first.yaml': first({ ...MID, mode: 'append' }),
      'second.yaml': reading({ ...MID, schema: schemaOf('id'), where: "name > 'a'" }),
    };
    expect(await answer(files, { from: 'a.csv:x' })).toEqual(['dw.mid:name', 'o.csv (filter)']);
  });

  test('a job that writes back what it reads feeds its other columns', async () => {
    const stages = {
      A: SOURCES.A,
      IT: { type: 'transform', from: 'A', set: { y: 'x' } },
      OUT: write('IT', 'a.csv', { header: true }),
    };
    expect(await answer({ 'j.yaml': job(stages) }, { from: 'a.csv:x' })).toEqual(['a.csv:y']);
    expect(await answer({ 'j.yaml': job(stages) }, { to: 'a.csv:y' })).toEqual(['a.csv:x']);
  });

  test('fixed-width records that are cut in other places are not followed by position', async () => {
    const files = {
      'first.yaml': first({ path: 'mid.txt', schema: 'w.schema' }),
      'second.yaml': reading({ path: 'mid.txt', schema: 'r.schema' }),
      'w.schema': 'record {delim=none} (id: string[2]; name: string[4];)',
      'r.schema': 'record {delim=none} (p: string[4]; q: string[2];)',
    };
    expect(await answer(files, { from: 'a.csv:x' })).toEqual(['mid.txt:name', 'o.csv:p?', 'o.csv:q?']);
  });

  test.each([[{ where: "t = 'H'" }], [{ starts: 'H' }]])(
    'record types are chosen by %j, and a carried column is its own',
    async (choice) => {
      const schema = schemaOf('t v');
      const recordTypes = { H: { ...choice, schema }, R: { schema, carry: 'H.v' } };
      const files = { 'j.yaml': job({ IN: read('a.csv', { recordTypes }), OUT: write('IN.R', 'o.csv') }) };
      expect(await answer(files, { to: 'o.csv:H_v' })).toEqual(['a.csv:t (filter)', 'a.csv:v']);
    },
  );

  test('every pass of a long loop is followed, and a step whose parameter comes in the run', async () => {
    const late = { T: { expr: "'b'" }, DAY: { expr: "'20260301'" } };
    const steps = {
      EACH: { job: 'j.yaml', forEach: { from: 1, to: 201 }, as: 'T' },
      LATE: { job: 'j.yaml', params: late },
    };
    const params = { T: 'a', DAY: '$bizdate' };
    const files = { 'j.yaml': reading({ path: 'in/#T#.csv' }, 'o#T#.csv', { params }), 's.yaml': { steps } };
    expect(await answer(files, { from: 'in/201.csv:x' })).toEqual(['o201.csv:x', 'o???.csv:x?']);
  });

  test('a DataX job is one of the project, and JSON data is not', async () => {
    const reader = { name: 'txtfilereader', parameter: { path: ['a.csv'], column: ['*'] } };
    const writer = {
      name: 'txtfilewriter',
      parameter: { path: 'out', fileName: 'o', writeMode: 'truncate' },
    };
    const files = {
      'd.json': JSON.stringify({ job: { content: [{ reader, writer }] } }),
      'data.json': '{"content": 1}',
    };
    const items = await asked(files, { from: 'a.csv:1' });
    expect(items).toContain('out/o?');
    expect(items.blindSpots).not.toContain('data.json');
  });

  test('a place that is not found may be in a job that cannot be read', async () => {
    await expect(asked({ 'bad.yaml': 'stages: [' }, { from: 'a.csv' })).rejects.toThrow('bad.yaml');
  });

  test('a misspelt place or column is an error', async () => {
    const files = { 'j.yaml': first({ path: 'mid.ds' }) };
    await expect(asked(files, { from: 'aa.csv:x' })).rejects.toThrow('Did you mean a.csv?');
    await expect(asked(files, { from: 'a.csv:' })).rejects.toThrow('expected PLACE or PLACE:COLUMN');
    await expect(asked(files, { to: 'mid.ds:nam' })).rejects.toThrow('Did you mean name?');
  });

  test('the command prints lines, JSON and a drawing', () => {
    const project = new Project({ 'j.yaml': first({ path: 'mid.ds' }, { '<b>': 'x' }) });
    expect(project.restage('lineage', '--from', 'a.csv:x').stdout).toBe('mid.ds:<b>\n');
    expect(
      JSON.parse(project.restage('lineage', '--to', 'mid.ds:<b>', '--json').stdout).steps,
    ).toContainEqual({
      ...{ from: { place: 'a.csv', column: 'x' }, to: { place: 'mid.ds', column: '<b>' } },
      ...{ job: 'j', use: 'copy', isSure: true },
    });
    expect(project.restage('lineage', '--from', 'a.csv', '--svg').stdout).toMatch(/^<svg.*&lt;b>/s);
  });
});

test('the uses of a routine, a container and a key domain are found, with no columns known', async () => {
  const project = new Project({
    'restage.yaml': {
      routines: {
        'Inner(s)': "SurrogateKey('D', s)",
        'Outer(s)': 'inner(s)',
        'Idle()': '1',
        'Twice(s)': 's : s',
      },
    },
    'box.yaml': {
      inputs: ['ROWS'],
      outputs: { OUT: 'IT' },
      stages: { IT: { type: 'transform', from: 'ROWS', set: { a: 'Outer(a)', b: "'Idle()'" } } },
    },
    'job.yaml': job({
      IN: read('absent.csv'),
      BOX: { type: 'container', use: 'box.yaml', inputs: { ROWS: 'IN' } },
      SUM: { type: 'aggregate', from: 'IN', compute: { n: 'count(distinct Twice(a))' } },
      KEYS: { type: 'keygen', from: 'BOX', keys: { k: { domain: 'D', of: 'b' } } },
    }),
  });
  const uses = async (name) =>
    (await findUses(name, { folder: project.folder })).uses.map(({ member, through }) =>
      [member, through].join(),
    );
  expect(await uses('Inner')).toEqual(['job/BOX/IT,Outer']);
  expect(await uses('D')).toEqual(['job/BOX/IT,Outer', 'job/KEYS,']);
  expect(await uses('box.yaml')).toEqual(['job/BOX,']);
  expect(await uses('Twice')).toEqual(['job/SUM,']);
  expect(await uses('Idle')).toEqual([]);
  await expect(uses('Outr')).rejects.toThrow('Did you mean Outer?');
});

describe('OpenLineage', () => {
  /** The folder `spec` of the OpenLineage repository. With it, each event is held to the published schemas too. */
  const SPEC = process.env.OPENLINEAGE_SPEC;

  function requireValid(event) {
    const files = [
      'OpenLineage.json',
      ...fs
        .readdirSync(join(SPEC, 'facets'))
        .filter((name) => name.endsWith('.json'))
        .map((name) => `facets/${name}`),
    ];
    const ajv = new Ajv({
      strict: false,
      formats: { uri: (text) => URL.canParse(text), uuid: /^[\da-f-]{36}$/, 'date-time': /^\d{4}-.*T.*Z$/ },
    });
    ajv.addSchema(files.map((name) => JSON.parse(fs.readFileSync(join(SPEC, name), 'utf8'))));
    JSON.stringify(event, (_, value) => {
      const url = value?.schemaURL ?? value?._schemaURL;
      if (url) expect(ajv.validate(url, value) || ajv.errors).toBe(true);
      return value;
    });
  }

  async function listening(status = 200) {
    const requests = [];
    const server = createServer(async (request, response) => {
      const event = JSON.parse(Buffer.concat(await request.toArray()));
      requests.push({ path: request.url, authorization: request.headers.authorization, event });
      response.writeHead(status).end();
    });
    await once(server.listen(0, '127.0.0.1'), 'listening');
    onTestFinished(() => void server.close().closeAllConnections());
    const stages = {
      IN: read('in.csv'),
      IT: { type: 'transform', from: 'IN', where: "b <> ''", select: { n: { expr: 'a', type: 'int8' } } },
      OUT: write('IT', 'out.csv'),
    };
    const openLineage = {
      url: `http://127.0.0.1:${server.address().port}`,
      namespace: 'bank',
      apiKey: '#KEY#',
    };
    const project = new Project({
      'restage.yaml': { openLineage, params: { KEY: 'k3y' } },
      'job.yaml': job(stages),
      'in.csv': 'a,b\n1,x\n2,\n',
    });
    return { project, requests };
  }

  test("a run's start and end are sent, with the lineage of its columns", async () => {
    const { project, requests } = await listening();
    await project.run('job.yaml');
    const [start, end] = requests.map(({ event }) => event);
    if (SPEC) [start, end].forEach(requireValid);
    expect(requests[0]).toMatchObject({ path: '/api/v1/lineage', authorization: 'Bearer k3y' });
    expect([start.eventType, end.eventType, end.run.runId, end.job]).toEqual([
      'START',
      'COMPLETE',
      start.run.runId,
      { namespace: 'bank', name: 'job' },
    ]);
    const input = (field, type, subtype) => ({
      namespace: 'file',
      name: project.path('in.csv'),
      field,
      transformations: [{ type, subtype }],
    });
    expect(end.outputs).toMatchObject([
      {
        name: project.path('out.csv'),
        outputFacets: { outputStatistics: { rowCount: 1 } },
        facets: {
          schema: { fields: [{ name: 'n', type: 'int8' }] },
          columnLineage: {
            fields: { n: { inputFields: [input('a', 'DIRECT', 'TRANSFORMATION')] } },
            dataset: [input('b', 'INDIRECT', 'FILTER')],
          },
        },
      },
    ]);
  });

  test("a failure is sent without the row's values", async () => {
    const { project, requests } = await listening();
    await project.write({ 'in.csv': 'a,b\nprivate,x\n' }).failure('job.yaml');
    if (SPEC) requireValid(requests[1].event);
    expect(requests[1].event).toMatchObject({
      eventType: 'FAIL',
      run: { facets: { errorMessage: { message: 'job failed in stage IT' } } },
    });
    expect(JSON.stringify(requests)).not.toContain('private');
  });

  test('a server that refuses is a warning', async () => {
    const [{ project }, warnings] = [await listening(500), []];
    await project.run('job.yaml', {
      onEvent: ({ type, message }) => type === 'warning' && warnings.push(message),
    });
    expect([project.lines('out.csv'), warnings]).toEqual([
      ['1'],
      ['the OpenLineage server was not told of the run: it answered 500'],
    ]);
  });
});
