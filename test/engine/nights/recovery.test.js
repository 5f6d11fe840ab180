// Backup and restore, as docs/guides/recovery.md describes them.
import { execFileSync } from 'node:child_process';
import { rmSync } from 'node:fs';
import { expect, test } from 'vitest';
import { backfill, listRuns, loadKeys } from '../../../engine/index.ts';
import { Project, range, read, text, write } from '../../support/project.js';

const customers = (ids, name = 'same') =>
  text(['id,name', ...ids.map((id) => `C${id},${id === 0 ? name : 'same'}`)]);
const warehouse = { connection: 'warehouse', table: 'customers' };

/** One baseline is a copy of the text, and the other a dataset. */
const load = {
  params: { DAY: '$bizdate' },
  stages: {
    TODAY: read('in/#DAY#.csv'),
    CHANGES: { type: 'compare', baseline: 'TEXT', after: 'TODAY', key: ['id'] },
    KEYS: { type: 'keygen', from: 'CHANGES', keys: { sk: { domain: 'CUSTOMER', of: ['id'] } } },
    LOAD: { type: 'write', from: 'KEYS', ...warehouse, mode: 'apply', key: ['id'], create: true },
    AGAIN: read('in/#DAY#.csv'),
    CLEAN: { type: 'transform', from: 'AGAIN', set: { name: 'Trim(name)' } },
    CLEAN_CHANGES: { type: 'compare', baseline: 'ROWS', after: 'CLEAN', key: ['id'] },
    LOG: write('CLEAN_CHANGES', 'changes.ds', { mode: 'append' }),
  },
};

/** A project that has loaded its first night. The warehouse and the backup lie outside it. */
async function backedUp() {
  const outside = new Project();
  const project = new Project({
    'restage.yaml': { connections: { warehouse: `sqlite:${outside.path('warehouse.db')}` } },
    'load.yaml': load,
    'in/20260301.csv': customers([0, 1]),
    'in/20260302.csv': customers(range(40), 'changed'),
    'in/20260303.csv': customers([...range(30), 50]),
  });
  await project.run('load.yaml', { bizdate: '20260301', firstLoad: true, nodes: 2 });
  execFileSync('tar', ['-czf', outside.path('backup.tar.gz'), '.'], { cwd: project.folder });
  const restore = (into = new Project()) => {
    execFileSync('tar', ['-xzf', outside.path('backup.tar.gz')], { cwd: into.folder });
    return into;
  };
  return { project, restore };
}

async function exported(project, columns) {
  const IN = { type: 'read', connection: 'warehouse', query: `SELECT ${columns} FROM customers` };
  await project.run({ IN, OUT: write('IN', 'export.csv') });
  return project.rows('export.csv');
}

test('keys, baselines, datasets and the history come back under another path', async () => {
  const { project, restore } = await backedUp();
  const keys = project.restage('keys', 'dump', 'CUSTOMER').stdout;
  project.remove();
  const restored = restore();
  expect(restored.restage('keys', 'dump', 'CUSTOMER').stdout).toBe(keys);
  const { stages, batch } = await restored.run('load.yaml', { bizdate: '20260302', nodes: 2 });
  const changes = { inserts: 38, updates: 1 };
  expect(stages).toMatchObject({ CHANGES: changes, CLEAN_CHANGES: changes, KEYS: { keysMade: 38 } });
  expect([batch, (await listRuns({ folder: restored.folder })).length]).toEqual([2, 2]);
  expect(restored.command('orchadmin', ['verify', 'changes.ds']).stdout).toContain('41 records, all sound');
});

test('a trial restore beside the project leaves the project as it is', async () => {
  const { project, restore } = await backedUp();
  const [trial, files] = [restore(), project.files()];
  for (const bizdate of ['20260302', '20260303']) await trial.run('load.yaml', { bizdate, nodes: 2 });
  expect(trial.command('orchadmin', ['gc', '-delete', '.']).status).toBe(0);
  expect(trial.command('orchadmin', ['verify', 'changes.ds']).status).toBe(0);
  expect(project.files()).toEqual(files);
});

test('an old backup catches up with the warehouse, whose ids stay', async () => {
  const { project, restore } = await backedUp();
  for (const bizdate of ['20260302', '20260303']) await project.run('load.yaml', { bizdate });
  const before = await exported(project, '*');
  project.remove();
  const restored = restore();
  const { folder } = restored;
  await exported(restored, 'id, sk');
  expect(await loadKeys('CUSTOMER', restored.path('export.csv'), { folder })).toBe(29);
  await backfill('load.yaml', { folder, from: '20260302', to: '20260303', nodes: 1 });
  expect([before.length, await exported(restored, '*')]).toEqual([31, before]);
});

test('a backup that is unpacked over newer keys is refused', async () => {
  const { project, restore } = await backedUp();
  await project.run('load.yaml', { bizdate: '20260302' });
  const { message } = await restore(project).failure('load.yaml', { bizdate: '20260303' });
  expect(message).toContain('has yet to give');
  project.write({ 'ids.csv': 'x,999\n' });
  await expect(loadKeys('CUSTOMER', project.path('ids.csv'), project)).rejects.toThrow(
    'newer than the ledger',
  );
});

test.each([
  ['keys', /no key domain CUSTOMER/],
  ['baselines', /no baseline TEXT/],
  ['disk', /\.arrow is missing/],
])('a restore that lacks state/%s fails, and says what is missing', async (name, cause) => {
  const { project, restore } = await backedUp();
  project.remove();
  const restored = restore();
  rmSync(restored.path(`state/${name}`), { recursive: true });
  expect((await restored.failure('load.yaml', { bizdate: '20260302' })).message).toMatch(cause);
});
