import { rmSync, utimesSync } from 'node:fs';
import { gzipSync } from 'node:zlib';
import { SaxesParser } from 'saxes';
import { describe, expect, test } from 'vitest';
import { Secrets } from '../../../config/secrets.ts';
import { JobTrace } from '../../../engine/nights/history/job-trace.ts';
import { History } from '../../../engine/nights/history/history.ts';
import { filesOf, pageOf, progressOf } from '../../../engine/library/views/index.ts';
import { loadDefinition } from '../../../engine/jobs/definition.ts';
import { graphOf } from '../../../web/graph/layout.ts';
import { copyJob, Project, range, read, ROOT, shell, text, until, write } from '../../support/project.js';

/** Calls `view` with the history and a run: the latest, unless its batch is given. */
function viewing(project, view, batch) {
  const definition = loadDefinition(project.path('JOB.yaml'));
  return History.use(definition.project, 'read', async (history) => {
    const run = await history.run(batch ?? history.store.get(['count', 'batch']));
    return view(history, run, definition.project);
  });
}

const pageIn = (project, path, stretch) =>
  viewing(project, (history, run, own) => {
    const index = filesOf(history, run).findIndex((file) => file.path === path);
    return pageOf(history, run, own, index, stretch);
  });

async function ran(stages, files, options) {
  const project = new Project({ ...files, 'JOB.yaml': { stages } });
  await project.run('JOB.yaml', options);
  return project;
}

const CONTAINED = {
  'CLEAN.yaml': {
    inputs: ['ROWS'],
    outputs: { KEPT: 'KEEP' },
    stages: { KEEP: { type: 'filter', from: 'ROWS', where: "ID <> ''" } },
  },
};

describe('graphs', () => {
  const DS30 = `${ROOT}examples/nightly/IND_INFO_DS30.yaml`;
  const holds = (outer, { x, y, width, height }) =>
    x >= outer.x &&
    y >= outer.y &&
    x + width <= outer.x + outer.width &&
    y + height <= outer.y + outer.height;
  const overlap = (a, b) =>
    a.x < b.x + b.width && b.x < a.x + a.width && a.y < b.y + b.height && b.y < a.y + a.height;

  test('a container stands for its stages until it is opened, and then lies around them', async () => {
    const [closed, open] = [await graphOf(DS30), await graphOf(DS30, { open: ['HOME'] })];
    expect(closed.nodes.find(({ id }) => id === 'HOME').group).toBe('closed');
    expect(closed.nodes.filter(({ id }) => id.includes('/'))).toEqual([]);
    const inner = open.nodes.filter(({ id }) => id.includes('/'));
    const home = open.nodes.find(({ id }) => id === 'HOME');
    expect(inner.length).toBeGreaterThan(0);
    expect(open.nodes.filter((node) => node !== home && holds(home, node))).toEqual(inner);
    for (const { nodes, edges, width, height } of [closed, open]) {
      const boxes = nodes.filter(({ group }) => group !== 'open');
      expect(boxes.filter((a) => boxes.some((b) => a !== b && overlap(a, b)))).toEqual([]);
      expect(nodes.every((node) => holds({ x: 0, y: 0, width, height }, node))).toBe(true);
      expect(new Set(edges.flatMap(({ from, to }) => [from, to]))).toEqual(
        new Set(boxes.map(({ id }) => id)),
      );
    }
  });

  test('a job needs no input or parameter, and its links have the names that a run counts', async () => {
    const stages = {
      constructor: read('#FILE#', { schema: { ID: 'int32' } }),
      OUT: write('constructor', 'out.csv'),
      BAD: write('constructor.reject', 'bad.csv'),
    };
    const project = new Project({ 'JOB.yaml': { params: { FILE: null }, stages } });
    const { edges } = await graphOf(project.path('JOB.yaml'));
    expect(edges.map(({ to, isReject }) => [to, isReject])).toEqual([
      ['OUT', undefined],
      ['BAD', true],
    ]);
    const report = await project
      .write({ 'in.csv': '1\nx\n' })
      .run('JOB.yaml', { params: { FILE: 'in.csv' } });
    expect(edges.map(({ link }) => report.links[link])).toEqual([1, 1]);
  });

  test('a sequence has its triggers and its inner steps', async () => {
    const steps = {
      A: { command: shell('true') },
      B: { after: 'A', steps: { C: { job: 'absent.yaml' } } },
      D: { command: shell('true'), after: { A: 'failed' } },
    };
    const { edges } = await graphOf(new Project({ 'S.yaml': { steps } }).path('S.yaml'), { open: ['B'] });
    expect(edges.map(({ from, to, label }) => [from, to, label])).toEqual([
      ['A', 'B/C', undefined],
      ['A', 'D', 'failed'],
    ]);
  });

  test('explain --svg is XML that holds every name as text', () => {
    const odd = '<a>&"]]>\u0001王';
    const stages = {
      客户: read(odd),
      BOX: { type: 'container', use: 'CLEAN.yaml', inputs: { ROWS: '客户' } },
      OUT: write('BOX.KEPT', 'o.csv'),
    };
    const project = new Project({ ...CONTAINED, 'a&b.yaml': { stages } });
    const { status, stdout, stderr } = project.restage('explain', 'a&b.yaml', '--svg');
    expect([status, stderr]).toEqual([0, '']);
    const [parser, texts] = [new SaxesParser({ xmlns: true }), []];
    parser.on('text', (piece) => texts.push(piece));
    parser.write(stdout).close();
    expect(texts).toEqual(expect.arrayContaining(['a&b.yaml', '客户', 'BOX/KEEP', '<a>&"]]>\ufffd王']));
    expect(project.restage('explain', 'absent.yaml', '--svg')).toMatchObject({ status: 2, stdout: '' });
  });

  test('explain --svg draws what has gaps, and marks and lists them', () => {
    const odd = '<script>&"]]>';
    const project = new Project({
      'J.yaml': {
        missing: [`the slow: ${odd}`, 'it calls a routine first'],
        stages: {
          IN: read('in.csv'),
          the_slow: { type: 'PxSCD', from: ['IN'] },
          BOX: { type: 'container', use: 'C.yaml', inputs: { ROWS: 'the_slow.a' } },
          OUT: write('BOX', 'o.csv'),
        },
      },
      'C.yaml': {
        missing: ['KEEP: not yet'],
        inputs: ['ROWS'],
        outputs: { KEPT: 'KEEP' },
        stages: { KEEP: { type: 'copy', from: 'ROWS' } },
      },
      'INNER.yaml': { steps: { J: { job: 'J.yaml' }, AGAIN: { job: 'INNER.yaml' } } },
      'S.yaml': {
        missing: ['B: no such command'],
        steps: { A: { job: 'INNER.yaml' }, B: { after: 'A' }, C: { after: 'B' } },
      },
      'EMPTY.yaml': { missing: ['all of it'], stages: {} },
    });
    const drawn = (file) => {
      const { status, stdout, stderr } = project.restage('explain', file, '--svg');
      expect([status, stderr]).toEqual([0, '']);
      const [parser, texts] = [new SaxesParser({ xmlns: true }), []];
      parser.on('text', (piece) => texts.push(piece));
      parser.write(stdout).close();
      const marked = [...stdout.matchAll(/<title>([^<]*)<\/title><rect class="\w+ gap"/g)].map(
        ([, id]) => id,
      );
      return { texts, marked, edges: stdout.split('marker-end').length - 1 };
    };
    expect(drawn('J.yaml')).toEqual({
      texts: expect.arrayContaining([
        `the slow: ${odd}`,
        'it calls a routine first',
        'KEEP: not yet',
        'PxSCD',
      ]),
      marked: ['the_slow', 'BOX/KEEP'],
      edges: 3,
    });
    expect(drawn('S.yaml')).toMatchObject({
      marked: ['A', 'B'],
      texts: expect.arrayContaining(['A: INNER.yaml is not ready']),
    });
    expect(drawn('EMPTY.yaml').texts).toContain('all of it');
    expect(project.restage('explain', 'J.yaml').status).toBe(2);
  });
});

describe('progress', () => {
  test('a sequence shows the step that runs, and then what its crash left', async () => {
    const steps = {
      A: { job: 'COPY.yaml' },
      B: { wait: 'never.ok', timeout: '1h', after: 'A' },
      C: { job: 'COPY.yaml', after: 'B' },
    };
    const project = new Project({
      'JOB.yaml': { steps },
      'COPY.yaml': copyJob('in.csv', 'out.csv'),
      'in.csv': 'ID\n1\n2\n',
    });
    const { child, ended } = project.start('restage', ['run', 'JOB.yaml']);
    const progress = (batch) => viewing(project, progressOf, batch);
    await until(() => progress(1)).toMatchObject({
      fraction: 1 / 3,
      label: 'B',
      nodes: { A: 'ok', B: 'running', C: 'waiting' },
    });
    expect(await progress(2)).toMatchObject({
      fraction: 1,
      links: { IN: 2 },
      nodes: { IN: 'ok', OUT: 'ok' },
    });
    child.kill('SIGKILL');
    await ended;
    await until(async () => (await progress(1)).nodes).toEqual({ A: 'ok', B: 'crashed', C: 'not run' });
  });

  test('a job has counts while it runs', async () => {
    const stages = {
      MANY: { type: 'generate', rows: 1e11, columns: { ID: '@INROWNUM' } },
      OUT: write('MANY', '/dev/null'),
    };
    const project = new Project({ 'JOB.yaml': { stages } });
    project.start('restage', ['run', 'JOB.yaml', '--nodes', '1']);
    await until(async () => (await viewing(project, progressOf)).links.MANY).toBeGreaterThan(0);
    expect((await viewing(project, progressOf)).nodes).toEqual({ MANY: 'running', OUT: 'running' });
  });

  test('a failed job names the stage, and lists no output', async () => {
    const project = new Project({
      'JOB.yaml': {
        stages: { IN: read('in.csv', { schema: { ID: 'int32' } }), OUT: write('IN', 'out.csv') },
      },
      'in.csv': '1\nx\n',
    });
    await project.failure('JOB.yaml');
    const { nodes, fraction } = await viewing(project, progressOf);
    expect([nodes.IN, nodes.OUT === 'ok', fraction < 1]).toEqual(['failed', false, true]);
    expect((await viewing(project, filesOf)).map(({ path }) => path)).toEqual(['in.csv']);
  });

  test('a run whose record is all that was kept still shows', async () => {
    const project = await ran(copyJob('in.csv', 'out.csv').stages, { 'in.csv': 'ID\n1\n' });
    const shown = await viewing(project, (history, run) =>
      [progressOf, filesOf].map((view) => view(history, { ...run, batch: 99 })),
    );
    expect(shown).toMatchObject([{ fraction: 1, links: { IN: 1 }, nodes: { IN: 'ok' } }, []]);
  });

  test('no secret is kept, though it is in the name of a file', async () => {
    const stages = {
      IN: read('in-#KEY#.csv'),
      OUT: write('IN', 'out-#KEY#.csv'),
      MARKED: write('IN', 'marked.csv', { nulls: '#KEY#' }),
      PLAIN: write('IN', 'plain.csv'),
    };
    const params = { KEY: { secret: true } };
    const project = new Project({ 'JOB.yaml': { params, stages }, 'in-hunter2.csv': 'ID\n1\n' });
    await project.run('JOB.yaml', { params: { KEY: 'hunter2' }, isWatched: true });
    expect((await viewing(project, filesOf)).map(({ path }) => path)).toEqual(['plain.csv']);
    expect(project.holding('hunter2')).toEqual([]);
  });
});

test('a secret is hidden in what a job is said to be doing', () => {
  const [secrets, kept] = [new Secrets(), []];
  secrets.add('hunter2');
  const event = { phase: 1, phases: 1, fraction: 0, counts: {}, stages: { now: [], later: [] } };
  new JobTrace({ setProgress: ({ label }) => kept.push(label) }, {}, secrets).progressed({
    ...event,
    label: 'load T_hunter2',
  });
  expect(kept).toEqual(['load T_********']);
});

describe('pages', () => {
  const rows = range(30, (id) => [String(id), `王,"${id}`]);
  const csv = text(['ID,NAME', ...range(30, (id) => `${id},"王,""${id}"`)]);

  test.each([
    ['out.csv', { header: true }],
    ['bare.txt', { delimiter: '|', encoding: 'GBK' }],
    ['out.csv.gz', {}],
    ['out.parquet', {}],
    ['out.arrow', {}],
    ['out.jsonl', {}],
    ['out.ds', {}],
  ])('of %s', async (path, settings) => {
    const stages = { IN: read('in.csv.gz'), OUT: write('IN', path, settings) };
    const project = await ran(stages, { 'in.csv.gz': gzipSync(csv) }, { tuning: { batchRows: 4 } });
    for (const file of ['in.csv.gz', path]) {
      const page = await pageIn(project, file, { offset: 7, limit: 10 });
      expect(page).toMatchObject({ rows: rows.slice(7, 17), offset: 7, hasMore: true, isNewer: undefined });
      expect(page.columns.map(({ name }) => name)).toEqual(['ID', 'NAME']);
      const last = await pageIn(project, file, { offset: 20, limit: 10 });
      expect(last).toMatchObject({ rows: rows.slice(20), hasMore: false, total: 30 });
      expect(await pageIn(project, file, { offset: 40 })).toMatchObject({ rows: [], hasMore: false });
    }
  });

  test.each([{ hash: ['ID'] }, 'entire'])(
    'of a dataset dealt by %j hold each row once',
    async (partitioning) => {
      const stages = { IN: read('in.csv'), OUT: write('IN', 'out.ds', { partitioning }) };
      const project = await ran(stages, { 'in.csv': csv }, { nodes: 3, tuning: { batchRows: 4 } });
      const pages = [];
      for (let offset = 0; offset < 30; offset += 7)
        pages.push(await pageIn(project, 'out.ds', { offset, limit: 7 }));
      expect(pages.flatMap((page) => page.rows).sort()).toEqual(rows.toSorted());
      expect([pages[0].total, pages[0].dataset.partitions.length]).toEqual([30, 3]);
    },
  );

  test('of fixed-width records', async () => {
    const schema = 'record {record_delim=none, delim=none} (ID: string[2]; NAME: string[3];)';
    const stages = {
      IN: read('in.dat', { schema: 'in.schema' }),
      OUT: write('IN', 'out.dat', { schema: 'in.schema' }),
    };
    const project = await ran(stages, { 'in.schema': schema, 'in.dat': '01abc02def' });
    for (const file of ['in.dat', 'out.dat'])
      expect((await pageIn(project, file, { offset: 1 })).rows).toEqual([['02', 'def']]);
  });

  test('of changes tell the cells that changed, and what they were where the file has that', async () => {
    const stages = {
      OLD: read('old.csv'),
      NEW: read('new.csv'),
      COMPARE: { type: 'compare', before: 'OLD', after: 'NEW', key: ['ID'], previous: ['A'] },
      TEXT: write('COMPARE', 'changes.csv', { unchanged: '=' }),
      SET: write('COMPARE', 'changes.ds'),
    };
    const project = await ran(stages, {
      'old.csv': 'ID,A,B,B_OLD\n1,a,b,c\n2,a,b,c\n3,a,b,c\n',
      'new.csv': 'ID,A,B,B_OLD\n1,=,b,c\n2,a,x,c\n3,a,b,x\n4,a,b,c\n',
    });
    for (const file of ['changes.csv', 'changes.ds']) {
      const page = await pageIn(project, file);
      const changes = page.changes.map(({ flag, changed, before }, row) => [
        page.rows[row][0],
        flag,
        changed,
        before?.[1],
      ]);
      expect(changes.sort()).toEqual([
        ['1', 'U', [1], 'a'],
        ['2', 'U', [2], undefined],
        ['3', 'U', [3], undefined],
        ['4', 'I', [], undefined],
      ]);
    }
  });

  test('of rejects have the reason, and those of the input have the value that was refused', async () => {
    const stages = {
      IN: read('in.csv', { schema: { ID: 'int32' } }),
      OUT: write('IN', 'out.csv'),
      BAD: write('IN.reject', 'bad.csv'),
    };
    const project = await ran(stages, { 'in.csv': '1\nabc\n2,3\n' });
    expect((await viewing(project, filesOf)).map(({ kind }) => kind)).toEqual(['rows', 'rows', 'rejects']);
    const { rows: bad, reasonColumn } = await pageIn(project, 'bad.csv');
    expect(bad).toHaveLength(2);
    expect(bad[0][reasonColumn]).toContain('abc');
    expect(await pageIn(project, 'in.csv')).toMatchObject({ rows: [['1'], ['abc']], hasMalformed: true });
  });

  test('rejects are not among the rows written, though a stage lies between', async () => {
    const stages = {
      IN: read('in.csv'),
      CLEAN: { type: 'transform', from: 'IN', set: { DAY: "StringToDate(A, '%yyyy%mm%dd')" } },
      OUT: write('CLEAN', 'out.csv'),
      REASONS: { type: 'copy', from: 'CLEAN.reject' },
      BAD: write('REASONS', 'bad.csv'),
    };
    const project = await ran(stages, { 'in.csv': 'A\n20260301\n20260302\nx\n' });
    expect(await viewing(project, (_, run) => [run.rowsWritten, run.links.BAD])).toEqual([2, 1]);
  });

  test('cut a long cell short, and say so', async () => {
    const project = await ran(copyJob('in.csv', 'out.ds').stages, { 'in.csv': `A\nx${'😀'.repeat(5000)}\n` });
    expect((await pageIn(project, 'out.ds')).rows).toEqual([[`x${'😀'.repeat(999)}… (cut short)`]]);
  });

  test('tell of a file that is newer or gone, and refuse a stretch that cannot be had', async () => {
    const project = await ran(copyJob('in.csv', 'out.csv').stages, { 'in.csv': csv });
    utimesSync(project.path('out.csv'), new Date(), new Date(Date.now() + 60_000));
    expect((await pageIn(project, 'out.csv')).isNewer).toBe(true);
    await expect(pageIn(project, 'out.csv', { offset: -1 })).rejects.toThrow('whole number');
    await expect(pageIn(project, 'out.csv', { offset: 100_001 })).rejects.toThrow('at most 100,000');
    await expect(pageIn(project, 'other.csv')).rejects.toThrow('has no file');
    rmSync(project.path('out.csv'));
    await expect(pageIn(project, 'out.csv')).rejects.toThrow('no longer there');
  });
});
