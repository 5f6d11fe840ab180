import * as fs from 'node:fs';
import { describe, expect, test } from 'vitest';
import { comparing, files } from '../support/compare.js';
import { range, text } from '../support/project.js';

describe('the digest cache', () => {
  const day = (odd) =>
    text(['id,v,w', ...range(40_000, (row) => `${row},${row === 777 ? odd : 'same'},${'w'.repeat(30)}`)]);
  async function warmed() {
    const project = files(day('old'), day('new'));
    await project.settled('new.csv');
    await project.run(comparing());
    const usesCache = async (stages = comparing(), expected = ['777,new,=,U']) => {
      const { stages: counters } = await project.run(stages, { nodes: 3 });
      expect(project.rows('out.csv')).toEqual(expected);
      return [counters.OLD, counters.NEW].map(({ bytesDigested }) => !bytesDigested);
    };
    return { project, usesCache };
  }

  test('serves a file that has not changed, under any number of nodes', async () => {
    expect(await (await warmed()).usesCache()).toEqual([true, true]);
  });

  test('is not fooled by a file of the same size and time', async () => {
    const { project, usesCache } = await warmed();
    const { atime, mtime } = fs.statSync(project.path('new.csv'));
    project.write({ 'new.csv': day('old') });
    fs.utimesSync(project.path('new.csv'), atime, mtime);
    expect(await usesCache(comparing(), [])).toEqual([true, false]);
  });

  test('is tied to the ignored columns', async () => {
    expect(await (await warmed()).usesCache(comparing({ ignore: ['v'] }), [])).toEqual([false, false]);
  });

  test.each([
    (bytes) => bytes.fill(0, 5000, 5004),
    (bytes) => bytes.subarray(0, -1),
    (bytes) => bytes.subarray(0, 0),
  ])('is rebuilt when damaged: %s', async (damage) => {
    const { project, usesCache } = await warmed();
    for (const name of project.files('state/disk'))
      project.write({ [`state/disk/${name}`]: damage(fs.readFileSync(project.path(`state/disk/${name}`))) });
    expect(await usesCache()).toEqual([false, false]);
    expect(await usesCache()).toEqual([true, true]);
  });

  test('drops what has long been idle', async () => {
    const { project, usesCache } = await warmed();
    project.write({ 'state/disk/restage-digests/idle': 'x' });
    fs.utimesSync(project.path('state/disk/restage-digests/idle'), 0, 0);
    await usesCache();
    expect(project.has('state/disk/restage-digests/idle')).toBe(false);
  });
});

test('digests that do not fit in memory are matched in slices, and still spare the rows an exchange', async () => {
  const day = (odd) =>
    text(['id,v', ...range(150_000, (row) => `${row},${row % 50_000 === 7 ? odd : 'same'}`)]);
  const project = files(day('old'), day('new'));
  const { spilledBytes } = await project.run(comparing(), { memory: '64K' });
  expect(project.rows('out.csv')).toEqual(['100007,new,U', '50007,new,U', '7,new,U']);
  expect(spilledBytes).toBeLessThan(10_000);
});
