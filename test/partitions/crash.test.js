import { execFileSync, spawnSync } from 'node:child_process';
import * as fs from 'node:fs';
import { describe, expect, test } from 'vitest';
import { openDataset } from '../../engine/index.ts';
import { settle } from '../../partitions/disk/commit.ts';
import { FaultyDisk } from '../support/faulty-disk.js';
import { Project, range, read, ROOT, text, until, write } from '../support/project.js';

const STAGES = {
  IN: read('in.csv'),
  KEYS: { type: 'keygen', from: 'IN', keys: { id: { domain: 'D', of: 'k' } } },
  TEXT: write('KEYS', 'out/text.csv'),
  LOG: write('KEYS', 'log.csv', { mode: 'append' }),
  SET: write('KEYS', 'sets/all.ds', { partitioning: { hash: ['k'] } }),
};
const OUTPUTS = ['sets/all.ds', 'out/text.csv', 'log.csv'];

async function datasetLines(path) {
  const dataset = await openDataset(path);
  const lines = [];
  for await (const { k, id } of dataset.rows()) lines.push(`${k},${id}`);
  dataset.close();
  return lines;
}

/** Checks that the outputs agree, and that keys have kept their ids. Says whether they are the second night's. */
async function isNew(project, first, newKeys) {
  for (const name of OUTPUTS) await settle(project.path(name));
  const lines = project.lines('out/text.csv');
  const isSecond = lines.length !== first.length;
  expect((await datasetLines(project.path('sets/all.ds'))).sort().join()).toBe(lines.toSorted().join());
  expect(project.lines('log.csv').join()).toBe([...first, ...(isSecond ? lines : [])].join());
  expect(lines.slice(0, first.length)).toEqual(first);
  expect(new Set(lines.map((line) => line.split(',')[1])).size).toBe(first.length + (isSecond ? newKeys : 0));
  return isSecond;
}

async function afterFirstNight(newKeys) {
  const project = new Project({ 'in.csv': 'k\na\n', 'job.yaml': { stages: STAGES } });
  await project.run('job.yaml', { firstLoad: true });
  return {
    project: project.write({ 'in.csv': text(['k', 'a', ...range(newKeys)]) }),
    first: project.lines('out/text.csv'),
  };
}

test.each([
  ['fails', undefined],
  ['crashes, and nothing unsynced lasts', () => true],
  ['crashes, and some of what is unsynced lasts', (random) => random < 0.5],
])(
  'whichever write %s, the outputs are all old or all new, and a rerun gives the right rows',
  async (_, drops) => {
    let state = 1;
    const lose = (faulty) =>
      drops && faulty.losePower(() => drops((state = (state * 48271) % 2147483647) / 2147483647));
    const outcomes = new Set();
    for (let at = 0; ; at++) {
      const { project, first } = await afterFirstNight(2);
      const faulty = new FaultyDisk(project.path('stash'));
      const succeeded = await faulty.during(at, Boolean(drops), () => project.run('job.yaml'));
      const hasFailed = faulty.hasFailed;
      lose(faulty);
      // Recovery meets the same fault, one call later each time, until it gets through.
      const recover = async () => settle(project.path(OUTPUTS[at % 3]));
      for (let again = 0; !(await faulty.during(again, Boolean(drops), recover)); again++) lose(faulty);
      lose(faulty);

      const wasPublished = await isNew(project, first, 2);
      const published = project.read('out/text.csv');
      if (succeeded) expect(wasPublished).toBe(true);
      else {
        await project.run('job.yaml');
        expect(await isNew(project, first, 2)).toBe(true);
        if (wasPublished) expect(project.read('out/text.csv')).toBe(published);
        if (!drops)
          expect(project.files().filter((name) => /\.restage\/|\.arrow$/.test(name))).toHaveLength(1);
      }
      outcomes.add(wasPublished);
      project.remove();
      if (!hasFailed) break;
    }
    expect(outcomes.size).toBe(2);
  },
);

/** Kills its process once one thread has made $KILL_AT writes and syncs, counted from when the outputs are locked. */
const KILLER = `const fs = require('node:fs');
  let left = Number(process.env.KILL_AT);
  for (const [name, real] of Object.entries({ writeSync: fs.writeSync, fsyncSync: fs.fsyncSync }))
    fs[name] = (...args) => {
      if (fs.existsSync('.log.csv.restage') && left-- === 0) process.kill(process.pid, 'SIGKILL');
      return real(...args);
    };`;

test('a run that is killed at any moment harms nothing, and leaves nothing once another has run', async () => {
  const newKeys = 150_000;
  let killed = 0;
  for (let at = 0; ; at = 2 * at + 1) {
    const { project, first } = await afterFirstNight(newKeys);
    const env = { NODE_OPTIONS: '--require ./killer.cjs', KILL_AT: at };
    const { signal } = await project
      .write({ 'killer.cjs': KILLER })
      .start('restage', ['run', 'job.yaml'], env).ended;
    if (!(await isNew(project, first, newKeys))) {
      expect(project.restage('run', 'job.yaml').status).toBe(0);
      expect(await isNew(project, first, newKeys)).toBe(true);
      expect(project.files().filter((name) => /\.restage\/|restage-run/.test(name))).toEqual([]);
      killed++;
    }
    if (!signal) break;
  }
  expect(killed).toBeGreaterThan(0);
});

describe('two runs on one target', () => {
  const slow = {
    A: read('in.csv'),
    B: { type: 'transform', from: 'A' },
    ALL: { type: 'join', left: 'A', right: 'B', key: 'k' },
    NONE: { type: 'transform', from: 'ALL', where: "k = ''" },
    OUT: write('NONE', 'out.ds'),
  };
  const quick = { IN: read('in.csv'), OUT: write('IN', 'out.ds') };

  test('never write at once, and a dead one holds no lock', async () => {
    const project = new Project({
      'in.csv': text(['k', ...range(300_000, () => 1)]),
      'slow.yaml': { stages: slow },
    });
    await project.run(quick);
    const { child, ended } = project.start('restage', ['run', 'slow.yaml']);
    await until(() => project.files('.out.ds.restage').some((name) => name.startsWith('fresh'))).toBe(true);
    expect((await project.failure(quick)).message).toMatch(/^out.ds: another run is writing it now/);
    expect(project.command('orchadmin', ['rm', 'out.ds'])).toMatchObject({
      status: 1,
      stderr: expect.stringContaining('another run'),
    });
    child.kill('SIGKILL');
    await ended;
    expect((await project.run(quick)).links.OUT).toBe(300_000);
  });

  test("leave another host's lock alone", async () => {
    const project = new Project({ 'in.csv': 'k\n', '.out.ds.restage/0123456789ab@elsewhere': '' });
    expect((await project.failure(quick)).message).toMatch(
      /the host elsewhere holds its lock[^]*remove .out.ds.restage\/0123456789ab@elsewhere/,
    );
  });
});

describe('a machine that fails', () => {
  const copying = (to) => ({
    'in.csv': text(['k', ...range(900_000)]),
    'job.yaml': { stages: { IN: read('in.csv'), A: write('IN', 'a.csv'), B: write('IN', to) } },
    'a.csv': 'old\n',
  });
  const mayMount = spawnSync('unshare', ['-Urm', 'true']).status === 0;

  test.skipIf(!mayMount && !process.env.CI)(
    'with a full disk changes no output, and gives the space back',
    () => {
      const project = new Project({
        ...copying('b.ds'),
        'config.apt': '{ node "n" { resource disk "small" {} } }',
      });
      fs.mkdirSync(project.path('small'));
      const script = `mount -t tmpfs -o size=1m none small; "${process.execPath}" "${ROOT}dist/restage.js" run job.yaml 2>&1; echo "status $?"; ls small`;
      expect(
        execFileSync('unshare', ['-Urm', 'sh', '-c', script], { cwd: project.folder, encoding: 'utf8' }),
      ).toMatch(/^small\/b.ds.*arrow: no space left on device[^]*status 1\n$/);
      expect([project.read('a.csv'), project.has('b.ds')]).toEqual(['old\n', false]);
    },
  );

  test('with a dead worker fails the run, and does not hang it', () => {
    const killer = `const { isMainThread } = require('node:worker_threads'); const fs = require('node:fs'); const { writeSync } = fs;
      if (!isMainThread) fs.writeSync = (...args) => (args[4] > 1e6 ? process.exit(1) : writeSync(...args));`;
    const project = new Project({
      ...copying('b.csv'),
      'in.csv': `n\n${'123456789\n'.repeat(2e6)}`,
      'killer.cjs': killer,
    });
    expect(
      project.command('restage', ['run', 'job.yaml'], { NODE_OPTIONS: '--require ./killer.cjs' }),
    ).toMatchObject({ status: 1, stderr: expect.stringContaining('a worker thread died') });
    expect(project.files()).toEqual(['a.csv', 'in.csv', 'job.yaml', 'killer.cjs']);
    expect(project.read('a.csv')).toBe('old\n');
  });

  test.each(['disk', 'scratchdisk'])(
    'with a missing %s names it, and does not make it afresh',
    async (kind) => {
      const project = new Project({
        ...copying('b.ds'),
        'in.csv': 'k\n1\n',
        'c.apt': `{ node "n" { resource ${kind} "gone" {} } }`,
      });
      expect((await project.failure('job.yaml', { config: project.path('c.apt') })).message).toMatch(
        /^c.apt: the node folder gone does not exist/,
      );
      expect([project.read('a.csv'), project.has('gone')]).toEqual(['old\n', false]);
    },
  );
});
