import { spawnSync } from 'node:child_process';
import * as fs from 'node:fs';
import { describe, expect, test } from 'vitest';
import { descriptorText, readDescriptor } from '../partitions/dataset/descriptor.ts';
import { loaded, loading, node, SCHEMA } from './support/dataset.js';
import { Project, read, ROOT, write } from './support/project.js';

describe('orchadmin', () => {
  test('describes, dumps, verifies, copies and truncates', async () => {
    const { run, orchadmin, describe, data } = await loaded();
    await run(loading('a.ds', { mode: 'append', partitioning: { modulus: 'id' } }));
    expect(orchadmin('ll', '-d', 'a.ds').stdout).toMatch(
      /Number of Segments: 2[^]*Partition 1\n {2}node {3}: d2\n {2}records: 6[^]*\.arrow {2}\d+ bytes[^]*name: nullable string[^]*node "d2"/,
    );
    expect(
      orchadmin(
        'dump',
        '-part',
        '1',
        '-skip',
        '0',
        '-p',
        '2',
        '-n',
        '2',
        '-name',
        '-delim',
        '|',
        '-field',
        'NAME',
        '-field',
        'id',
        'a.ds',
      ).stdout,
    ).toBe('name:NULL|id:1\nname:n5|id:5\n');
    expect(orchadmin('verify', 'a.ds').stdout).toBe('a.ds: 12 records, all sound\n');
    expect(orchadmin('copy', 'a.ds', 'b.ds').status).toBe(0);
    expect(orchadmin('copy', 'a.ds', 'b.ds')).toMatchObject({
      status: 1,
      stderr: expect.stringMatching(/^b.ds: the file already exists\n {2}To write over it, delete it first/),
    });
    orchadmin('truncate', '-n', '1', 'a.ds');
    expect([describe().records, describe('b.ds').records, describe('b.ds').partitioning.method]).toEqual([
      6,
      12,
      'modulus',
    ]);
    expect(orchadmin('rm', 'none.ds', 'a.ds', 'b.ds')).toMatchObject({
      status: 1,
      stderr: expect.stringMatching(/^none.ds: no such file/),
    });
    expect(data()).toEqual([]);
  });

  test('checks and reports the disks', async () => {
    const { project, orchadmin } = await loaded();
    expect(orchadmin('diskinfo', '-n', 'd2').stdout).toMatch(
      /^d2\tdisk\t.*d2\t.* free\nd2\tscratchdisk.*\nTotal, on 1 file system/,
    );
    expect(orchadmin('check')).toMatchObject({
      status: 0,
      stderr: expect.stringMatching(/completed successfully.\n$/),
    });
    fs.renameSync(project.path('d2'), project.path('away'));
    expect(orchadmin('check')).toMatchObject({
      status: 1,
      stderr: expect.stringMatching(/d2: it does not exist[^]*failed.\n$/),
    });
  });

  test('deletes past a missing folder only when told, and finds moved data with -x', async () => {
    const { project, orchadmin, data, run } = await loaded();
    await run(loading('b.ds', { partitioning: 'roundrobin' }));
    fs.renameSync(project.path('d2'), project.path('moved'));
    project.write({ 'config.apt': `{ ${node('d1')} ${node('moved')} }` });
    expect([orchadmin('rm', 'a.ds').status, data().length]).toEqual([1, 4]);
    expect(orchadmin('dump', '-x', '-field', 'id', 'a.ds').stdout).toBe('0\n2\n4\n1\n3\n5\n');
    expect([
      orchadmin('rm', '-x', 'a.ds').status,
      orchadmin('rm', '-f', 'b.ds').status,
      data().length,
    ]).toEqual([0, 0, 1]);
  });

  test('never deletes the files of another descriptor, or any other file', async () => {
    const { project, run, orchadmin, data } = await loaded();
    await run(loading('evil.ds'));
    const evil = readDescriptor(project.path('evil.ds'));
    const [file] = evil.segments[0].files;
    evil.segments[0].files = [...data().filter((name) => name.includes('/a.ds')), 'in.csv'].map((name) => ({
      ...file,
      path: project.path(name),
    }));
    const kept = data();
    for (const attack of [
      () => orchadmin('truncate', 'evil.ds'),
      () => orchadmin('rm', '-f', '-x', 'evil.ds'),
      () => run({ IN: read('in.csv', { skipHead: 9, schema: SCHEMA }), OUT: write('IN', 'evil.ds') }),
    ]) {
      for (const content of [
        descriptorText(evil, project.path('evil.ds')),
        project.read('a.ds'),
        project.read('a.ds').replace('"id"', '"ID"'),
      ]) {
        project.write({ 'evil.ds': content });
        await attack();
        expect([data(), project.has('in.csv')]).toEqual([kept, true]);
      }
    }
    expect([orchadmin('rm', '-f', 'in.csv').status, project.has('in.csv')]).toEqual([1, true]);
  });

  test('collects only what no descriptor owns', async () => {
    const { project, run, orchadmin, data } = await loaded();
    for (const name of ['moved.ds', 'lost.ds', 'damaged.ds']) await run(loading(name));
    project.write({
      'd1/notes.arrow': 'mine',
      'deep/er/x': '',
      'damaged.ds': project.read('damaged.ds').slice(0, -9),
    });
    fs.renameSync(project.path('moved.ds'), project.path('deep/er/renamed.ds'));
    fs.rmSync(project.path('lost.ds'));
    const before = data();
    expect(orchadmin('gc').stdout).toMatch(/^\S+\/lost.ds\S+\t\d+\tlost.ds\n$/);
    expect(data()).toEqual(before);
    orchadmin('gc', '-delete');
    expect(data()).toEqual(before.filter((name) => !name.includes('lost')));
  });

  test('ends a dump quietly when its reader does', async () => {
    const { project } = await loaded(200_000);
    const command = `set -o pipefail; "${process.execPath}" "${ROOT}dist/orchadmin.js" dump a.ds | head -n 1`;
    expect(spawnSync('bash', ['-c', command], { cwd: project.folder, encoding: 'utf8' })).toMatchObject({
      status: 0,
      stdout: '0 n0\n',
      stderr: '',
    });
  });

  test.each([
    [['-help'], 0, /orchadmin delete \| del \| rm[^]*orchadmin gc/],
    [['-help', 'dump'], 0, /^orchadmin dump[^]*-delim TEXT/],
    [['dumb'], 1, /Did you mean dump/],
    [['dump', '-feild', 'a', 'a.ds'], 1, /Did you mean -field/],
    [['dump', '-p', '0', 'a.ds'], 1, /-p takes a whole number, 1 or more/],
    [['copy', 'a.ds'], 1, /usage: orchadmin copy/],
  ])('%j exits with %i', (args, status, message) => {
    const result = new Project().command('orchadmin', args);
    expect([result.status, result.stdout + result.stderr]).toEqual([status, expect.stringMatching(message)]);
  });
});
