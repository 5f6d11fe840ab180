// Previews, tests, lineage and evaluations change nothing, whatever the job does.
import * as fs from 'node:fs';
import { once } from 'node:events';
import { createServer } from 'node:net';
import Libsql from 'libsql';
import { expect, onTestFinished, test } from 'vitest';
import { evaluate, lineage, listRuns, preview, runTests } from '../../../engine/index.ts';
import { FORMATS } from '../../../engine/io/kinds.ts';
import { stages as STAGES } from '../../../engine/stages/index.ts';
import { Project, read, shell, write } from '../../support/project.js';

const ENDINGS = { text: 'csv', dataset: 'ds' };
const table = (mode, more) => ({
  type: 'write',
  from: 'IN',
  connection: 'db',
  table: mode,
  mode,
  key: ['id'],
  create: true,
  ...more,
});

const WORK = {
  IN: read('in.csv', { schema: { id: 'int32', v: 'string', list: 'string' } }),
  MADE: {
    type: 'generate',
    rows: 2,
    columns: { id: '@INROWNUM', w: "SurrogateKey('MADE', @INROWNUM : DAY)" },
  },
  CHANGES: { type: 'compare', baseline: 'B', after: 'IN', key: ['id'] },
  KEYS: { type: 'keygen', from: 'IN', keys: { K: { domain: 'D', of: 'id' } } },
  OLD: read('dim.ds'),
  SCD: {
    type: 'scd',
    from: 'IN',
    dimension: 'OLD',
    key: ['id'],
    type1: ['v'],
    date: '#DAY#',
    surrogate: { column: 'S', domain: 'S' },
  },
  HASHED: { type: 'hashfile', from: 'IN', path: 'rows.hf', key: ['id'], mode: 'append' },
  APPLIED: { type: 'apply', before: 'IN', changes: 'CHANGES', key: ['id'] },
  LOOKED: { type: 'lookup', from: 'MADE', in: 'HASHED', on: ['id'], missing: 'continue' },
  JOINED: { type: 'join', left: 'IN', right: 'MADE', key: ['id'] },
  MERGED: { type: 'merge', master: 'IN', updates: ['MADE'], key: ['id'] },
  ALL: { type: 'funnel', from: ['IN', 'IN'] },
  LINES: { type: 'explode', from: 'IN', column: 'list', schema: { n: 'int32' } },
  TALL: { type: 'pivot', from: 'IN', toRows: { value: ['v', 'list'] } },
  ...Object.fromEntries(
    Object.entries({
      aggregate: { compute: { n: 'count()' } },
      copy: {},
      dedupe: { key: ['v'] },
      filter: { where: 'id > 0' },
      head: { rows: 1 },
      peek: {},
      sample: { percent: 50 },
      sort: { by: ['v'] },
      tail: { rows: 1 },
      validate: { rules: { ONE: { unique: ['id'], severity: 'reject' } } },
      transform: { set: { v: "SurrogateKey('T', v)" } },
      window: { order: ['v'], compute: { n: 'row_number()' } },
    }).map(([type, settings]) => [type.toUpperCase(), { type, from: 'IN', ...settings }]),
  ),
};
const LOCAL_TARGETS = {
  ...Object.fromEntries(
    Object.keys(WORK)
      .filter((name) => name !== 'OLD')
      .map((name) => [`${name}_OUT`, write(name, name === 'SCD' ? 'dim.ds' : `out/${name}.csv`)]),
  ),
  ...Object.fromEntries(
    FORMATS.filter((format) => format.write).map(({ name }) => [
      `AS_${name}`,
      write('IN', `out/rows.${ENDINGS[name] ?? name}`, { format: name }),
    ]),
  ),
  ADDED: write('IN', 'out/log.csv', { mode: 'append' }),
  PARTED: write('IN', 'out/lake', { tablePartition: { dt: '#DAY#' } }),
  IN_TABLE: { type: 'scd', from: 'IN', connection: 'db', table: 'dim', key: ['id'], date: '#DAY#' },
  REPLACE: table('replace', { before: 'DELETE FROM marks', after: 'INSERT INTO marks VALUES (1)' }),
  APPEND: table('append', { key: undefined }),
  UPSERT: table('upsert', { exceptions: 'refused' }),
  APPLY: table('apply', { from: 'CHANGES' }),
};
const REMOTE_TARGETS = {
  TOPIC: { type: 'write', from: 'IN', connection: 'bus', topic: 't' },
  OBJECT: write('IN', 's3://bucket/rows.csv', { connection: 'store' }),
  FAR: table('replace', { connection: 'far' }),
};

/** Each file with its bytes and its time. LMDB's lock files hold no data, and any reader writes to them. */
function stateOf({ folder }) {
  const names = fs.readdirSync(folder, { recursive: true }).filter((name) => !/-(lock|turns)$/.test(name));
  return names.sort().map((name) => {
    const stats = fs.statSync(`${folder}/${name}`);
    return stats.isFile()
      ? [name, stats.mtimeMs, fs.readFileSync(`${folder}/${name}`).toString('base64')]
      : name;
  });
}

test('the job here has every kind of stage', () => {
  const used = new Set(Object.values({ ...WORK, ...LOCAL_TARGETS }).map(({ type }) => type));
  expect(STAGES.map(({ type }) => type).filter((type) => !used.has(type))).toEqual([]);
});

test.each(['a new project', 'one that has been loaded'])(
  'nothing is changed or sent in %s',
  async (which) => {
    let connections = 0;
    const server = createServer((socket) => (connections++, socket.destroy()));
    await once(server.listen(0, '127.0.0.1'), 'listening');
    onTestFinished(() => void server.close());
    const host = `127.0.0.1:${server.address().port}`;
    const job = {
      params: { DAY: '$bizdate' },
      before: shell('echo >> before'),
      after: shell('echo >> after'),
    };
    const settings = {
      connections: {
        db: 'sqlite:db.sqlite',
        bus: `kafka://${host}`,
        store: `http://key:secret@${host}`,
        far: `postgresql://etl@${host}/dw`,
      },
    };
    const project = new Project({
      'restage.yaml': settings,
      'job.yaml': { ...job, stages: { ...WORK, ...LOCAL_TARGETS } },
      'in.csv': 'id,v,list\n1,a,[]\n2,b,[]\n',
    });
    new Libsql(project.path('db.sqlite')).exec('CREATE TABLE marks (n)');
    if (which !== 'a new project') await project.run('job.yaml', { bizdate: '20260301', firstLoad: true });

    const rows = 'id,v,list\n1,c,[]\n3,d,"[{""n"":1}]"\n';
    const stages = { ...WORK, ...LOCAL_TARGETS, ...REMOTE_TARGETS };
    project.write({
      'restage.yaml': {
        ...settings,
        openLineage: { url: `http://${host}` },
        notify: [{ on: ['ok', 'failed'], webhook: `http://${host}` }],
        metrics: { folder: 'metrics', pushgateway: `http://${host}` },
      },
      'job.yaml': { ...job, stages },
      'in.csv': rows,
      'job.test.yaml': {
        job: 'job.yaml',
        cases: [{ nights: [{}, { given: { IN: rows }, expect: { TOPIC: 'id\n1\n3\n' } }] }],
      },
    });
    const { folder } = project;
    const [before, runs] = [stateOf(project), await listRuns({ folder })];
    const options = { folder, bizdate: '20260302', firstLoad: which === 'a new project' };
    for (const link of Object.keys(stages).filter((name) => name !== 'OLD'))
      await preview('job.yaml', link, { ...options, trace: true });
    for (const link of ['UPSERT.reject', 'SCD.changes']) await preview('job.yaml', link, options);
    await evaluate("SurrogateKey('D', 'new')", { folder });
    expect(await runTests([], { folder })).toMatchObject([{ status: 'passed', message: undefined }]);
    expect((await lineage({ from: 'in.csv:v' }, { folder })).items.filter(({ isSure }) => !isSure)).toEqual(
      [],
    );

    expect(stateOf(project)).toEqual(before);
    expect([await listRuns({ folder }), connections]).toEqual([runs, 0]);
  },
);
