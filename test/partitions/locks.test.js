import { execFileSync, spawnSync } from 'node:child_process';
import * as fs from 'node:fs';
import { createServer } from 'node:net';
import { hostname } from 'node:os';
import { setImmediate as breathe } from 'node:timers/promises';
import { describe, expect, test, vi } from 'vitest';
import { findProject } from '../../config/project.ts';
import { History } from '../../engine/nights/history/history.ts';
import { removeDeadLiveFolders } from '../../engine/nights/history/live-folders.ts';
import { listRuns } from '../../engine/index.ts';
import { findHolder, Lock } from '../../partitions/disk/lock.ts';
import { RecordStore } from '../../partitions/stores/record-store.ts';
import { setClock } from '../support/clock.js';
import { needing } from '../support/needs.js';
import { after, command, contained, finish, hasContainers, program, start } from '../support/processes.js';
import { FOR_EVER, Project, range, read, shell, until, write } from '../support/project.js';
import { spyOnFs } from '../support/spy-on-fs.js';

const LOCK = "import { findHolder, Lock } from './partitions/disk/lock.ts';";
const STORE = "import { RecordStore } from './partitions/stores/record-store.ts';";
const hasStrace = spawnSync('strace', ['-o', '/dev/null', 'true']).status === 0;

const namesIn = (project, folder) => (project.has(folder) ? fs.readdirSync(project.path(folder)) : []);
const waiters = (project) => namesIn(project, 'lock').filter((name) => name.startsWith('wait-')).length;
const restage = (...args) => command('restage', ...args);

/** A process that holds a lock, and whose event loop is blocked. */
async function holding(project, wrap = (words) => words, folder = 'lock', setUp = '') {
  const source = `${LOCK} ${setUp}; await new Lock('${folder}').take(0); mark('held'); waitFor('never');`;
  const holder = start(project, wrap(program(project, 'holder', source)));
  await until(() => project.has('held')).toBe(true);
  fs.rmSync(project.path('held'));
  return holder;
}

const keying = (name, more = {}) => ({
  stages: {
    A: { type: 'generate', rows: 20, columns: { own: `'${name}-' : @INROWNUM`, shared: "'S' : @INROWNUM" } },
    K: {
      type: 'keygen',
      from: 'A',
      keys: { a: { domain: 'D', of: ['own'] }, b: { domain: 'D', of: ['shared'] } },
    },
    W: write('K', `out/${name}.csv`, { header: false }),
    ...more,
  },
});

describe('a lock', () => {
  test('goes to those who wait in the order in which they came', async () => {
    const project = new Project();
    const [first, order, turns] = [new Lock(project.path('lock')), [], []];
    await first.take(0);
    // A waiter that has been silent for a second loses its place, so the disk gets a clock that stands still.
    setClock(Date.now(), { isStopped: true });
    spyOnFs('lstatSync', (stats, path) => stats && path.includes('/wait-') && (stats.mtimeMs = Date.now()));
    for (const index of range(20)) {
      const lock = new Lock(first.folder);
      turns.push(
        lock.take(Infinity).then(async () => {
          order.push(index);
          await breathe();
          order.push(index);
          await lock.release();
        }),
      );
      await until(() => waiters(project)).toBe(index + 1);
      vi.setSystemTime(Date.now() + 1);
    }
    await first.release();
    await Promise.all(turns);
    expect([order, project.has('lock')]).toEqual([range(40, (index) => index >> 1), false]);
  });

  test('goes to exactly one of many who will not wait', async () => {
    const project = new Project();
    for (let round = 0; round < 10; round++) {
      const locks = range(8, () => new Lock(project.path('lock')));
      const holders = await Promise.all(locks.map((lock) => lock.take(0)));
      expect(holders.filter((holder) => !holder)).toHaveLength(1);
      for (const lock of locks) await lock.release();
    }
  });

  test('passes over a waiter that is suspended, which gets it later', async () => {
    const project = new Project();
    const lock = new Lock(project.path('lock'));
    await lock.take(0);
    const source = `${LOCK} const lock = new Lock('lock'); await lock.take(Infinity); await lock.release();`;
    const { child, ended, state } = start(project, program(project, 'waiter', source));
    await until(() => waiters(project)).toBe(1);
    child.kill('SIGSTOP');
    await until(state).toBe('T');
    await lock.release();
    expect(await lock.take(Infinity)).toBeUndefined();
    child.kill('SIGCONT');
    await until(() => waiters(project)).toBe(1);
    await lock.release();
    expect([(await ended).status, project.has('lock')]).toEqual([0, false]);
  });

  test('stays with a holder too busy to answer, and is no part of a copy', async () => {
    const project = new Project();
    const holder = await holding(project);
    for (let knock = 0; knock < 600; knock++) expect(await findHolder(project.path('lock'))).toBeDefined();
    execFileSync('cp', ['-a', 'lock', 'copy'], { cwd: project.folder });
    expect(await findHolder(project.path('copy'))).toBeUndefined();
    await holder.kill();
    expect(await findHolder(project.path('lock'))).toBeUndefined();
  });

  test('respects one of version 0.2.0, and has a name that it respects', async () => {
    const project = new Project({ 'lock/other': '' });
    const lock = new Lock(project.path('lock'));
    const server = createServer().listen(project.path('lock/bound'));
    fs.linkSync(project.path('lock/bound'), project.path(`lock/0123456789ab@${hostname().slice(0, 60)}`));
    expect(await lock.take(0)).toEqual({ socket: expect.stringContaining('0123456789ab@') });
    await new Promise((resolve) => server.close(resolve));
    expect(await lock.take(0)).toBeUndefined();
    expect(namesIn(project, 'lock')).toEqual([expect.stringMatching(/^[\da-f]+@/), 'other']);
    await lock.release();
  });

  test('on one key domain lets 45 jobs run at once', async () => {
    const names = range(45, (index) => `j${index}`);
    const project = new Project(Object.fromEntries(names.map((name) => [`${name}.yaml`, keying(name)])));
    const wrap = (index, words) => (hasContainers && index % 2 ? contained(`box${index}`, words) : words);
    const runs = names.map((name, index) =>
      finish(project, wrap(index, restage('run', `${name}.yaml`, '--first-load'))),
    );
    expect((await Promise.all(runs)).filter(({ status }) => status !== 0)).toEqual([]);
    const pairs = new Set(
      names
        .flatMap((name) => project.lines(`out/${name}.csv`))
        .map((line) => line.split(','))
        .flatMap(([own, shared, a, b]) => [`${own},${a}`, `${shared},${b}`]),
    );
    const ids = [...pairs].map((pair) => Number(pair.split(',')[1])).sort((a, b) => a - b);
    expect(ids).toEqual(range(46 * 20, (index) => index + 1));
    const recorded = await listRuns({ folder: project.folder, limit: 99, status: 'ok' });
    expect(recorded.map(({ batch }) => batch)).toEqual(range(45, (index) => 45 - index));
  });

  test('of a dead process goes from the history, and those of living ones stay', async () => {
    const project = new Project();
    await (await holding(project, undefined, 'state/history/live-dead')).kill();
    await holding(project, undefined, 'state/history/live-busy');
    project.write({
      'state/history/live-dead/stop-1': '',
      'state/history/live-busy/stop-2': '',
      'state/history/live-far/0123456789ab@elsewhere': '',
    });
    fs.mkdirSync(project.path('state/history/live-empty'));
    await History.use(findProject(project.folder), 'read', removeDeadLiveFolders);
    expect(namesIn(project, 'state/history')).toEqual(['live-busy', 'live-far']);
    expect(namesIn(project, 'state/history/live-busy')).toHaveLength(2);
  });
});

test('a list of records is whole across its pages, in both directions', async () => {
  const store = await RecordStore.open(new Project().path('runs.mdb'), 'write');
  store.transact(() => range(700, (n) => ['a', 'b', 'c'].forEach((name) => store.put([name, n], n))));
  const listed = (options) => [...store.list(['b'], options)].map(([, value]) => value);
  expect([listed(), listed({ from: 694 }), listed({ backward: true })]).toEqual([
    range(700),
    range(6, (n) => 694 + n),
    range(700).reverse(),
  ]);
  await store.close();
});

needing('strace', hasStrace, 'on a system that', () => {
  const failing = (calls, how, words) => [
    ...['strace', '-o', '/dev/null', '-e', `trace=${calls}`, '-e', `inject=${calls}:${how}`],
    ...words,
  ];

  test.each([
    ['chmod', '/chmod'],
    ['hard links', '/^link'],
  ])('refuses %s, locks hold', async (_, calls) => {
    const project = new Project();
    const source = `${LOCK}
      const taken = [];
      for (const folder of ['a', 'b', 'a']) taken.push(!(await new Lock(folder).take(0)));
      console.log(taken.join());`;
    const words = failing(calls, 'error=EPERM', program(project, 'taker', source));
    expect(await finish(project, words)).toMatchObject({ status: 0, stdout: 'true,true,false\n' });
  });

  test.each(['linux', 'darwin'])(
    'refuses connections, as %s, only a dead holder is dead',
    async (platform) => {
      const project = new Project();
      const setUp = `Object.defineProperty(process, 'platform', { value: '${platform}' })`;
      const holder = await holding(project, undefined, 'lock', setUp);
      const asker = program(project, 'asker', `${LOCK} ${setUp}; console.log(!!(await findHolder('lock')));`);
      const isHeld = async () =>
        (await finish(project, failing('connect', 'error=ECONNREFUSED', asker))).stdout;
      expect(await isHeld()).toBe('true\n');
      await holder.kill();
      expect(await isHeld()).toBe('false\n');
    },
  );

  test('is slow to close the history, another process can open it just then', async () => {
    const project = new Project();
    const closer = `${STORE}
      const store = await RecordStore.open('runs.mdb', 'write');
      mark('closing');
      await store.close();`;
    const slowly = failing('fcntl', 'delay_exit=400000', program(project, 'closer', closer));
    const { ended } = start(project, [slowly[0], '-P', project.path('runs.mdb-lock'), ...slowly.slice(1)]);
    await until(() => project.has('closing')).toBe(true);
    const store = await RecordStore.open(project.path('runs.mdb'), 'write');
    store.transact(() => store.put(['a', 1], 'kept'));
    expect([store.get(['a', 1]), (await ended).status]).toEqual(['kept', 0]);
    await store.close();
  });
});

needing('unshare', hasContainers, 'containers that share a project', () => {
  const waiting = { steps: { WAIT: { command: shell(`touch started; ${FOR_EVER}`) } } };

  test('run beside each other, and see that one has crashed', async () => {
    const project = new Project({
      'slow.yaml': waiting,
      'keys.yaml': keying('k', { H: { type: 'hashfile', from: 'K', path: 'k.hf', key: 'own' } }),
      'copy.yaml': { stages: { H: read('k.hf', { format: 'hashfile' }), W: write('H', 'k.csv') } },
    });
    const slow = start(project, contained('a', restage('run', 'slow.yaml')));
    await until(() => project.has('started')).toBe(true);
    const inBox = (...args) => finish(project, contained('b', restage(...args)));
    expect(await inBox('run', 'keys.yaml', '--first-load')).toMatchObject({ status: 0 });
    const others = await Promise.all([
      ...range(2, () => inBox('keys', 'dump', 'D')),
      inBox('run', 'copy.yaml'),
      inBox('run', 'slow.yaml'),
    ]);
    expect(others.map(({ status }) => status === 0)).toEqual([true, true, true, false]);
    expect([others[0].stdout.split('\n').length, project.lines('k.csv').length]).toEqual([41, 20]);
    const status = async () => (await listRuns({ folder: project.folder, limit: 99 })).at(-1).status;
    expect(await status()).toBe('running');
    await slow.kill();
    expect(await status()).toBe('crashed');
  });

  test("wait for a living one's lock, and take a dead one's", async () => {
    const project = new Project();
    const holder = await holding(project, (words) => contained('a'.repeat(63), words));
    const source = `${LOCK} console.log(await new Lock('lock').take(Infinity));`;
    const { ended } = start(project, contained('b', program(project, 'waiter', source)));
    await until(() => waiters(project)).toBe(1);
    await holder.kill();
    expect(await ended).toMatchObject({ status: 0, stdout: 'undefined\n' });
  });

  test('take a lock from before a restart, unless another machine may share the disk', async () => {
    const project = new Project({ boot: 'another boot\n' });
    const earlier = (words) =>
      contained('a', after('mount --bind boot /proc/sys/kernel/random/boot_id', words));
    await (await holding(project, earlier)).kill();
    expect(await findHolder(project.path('lock'))).toBeUndefined();

    let [name] = namesIn(project, 'lock');
    const holderIfNamed = async (next) => {
      fs.renameSync(project.path(`lock/${name}`), project.path(`lock/${(name = next)}`));
      return (await findHolder(project.path('lock')))?.host;
    };
    const onSharedDisk = `${name.slice(0, 30)}00`;
    expect(await holderIfNamed(`${onSharedDisk}@a`)).toBe('a');
    expect(await holderIfNamed(`${onSharedDisk}@${hostname()}`)).toBe(hostname());
    fs.utimesSync(project.path(`lock/${name}`), 1, 1);
    expect(await findHolder(project.path('lock'))).toBeUndefined();
  });

  test('lose no write to the history when one is killed as it waits', async () => {
    const project = new Project();
    const counter = program(
      project,
      'counter',
      `${STORE}
      const [name, store] = [process.argv[2], await RecordStore.open('runs.mdb', 'write')];
      mark(name + '.open');
      waitFor(name + '.go');
      mark(name + '.asks');
      store.transact(() => {
        const count = store.get(['count', 0]) ?? 0;
        mark(name + '.in');
        if (name === 'a') waitFor('end');
        store.put(['count', 0], count + 1);
      });
      console.log(store.get(['count', 0]));
      await store.close();`,
    );
    const [a, b, c] = ['a', 'b', 'c'].map((name) => start(project, contained(name, [...counter, name])));
    await until(() => ['a', 'b', 'c'].every((name) => project.has(`${name}.open`))).toBe(true);
    project.write({ 'a.go': '' });
    await until(() => project.has('a.in')).toBe(true);
    const queue = (name, { state }) => {
      project.write({ [`${name}.go`]: '' });
      return until(() => project.has(`${name}.asks`) && state()).toBe('S');
    };
    await queue('b', b);
    await b.kill();
    await queue('c', c);
    project.write({ end: '' });
    expect([(await a.ended).status, (await c.ended).stdout]).toEqual([0, '2\n']);
  });
});
