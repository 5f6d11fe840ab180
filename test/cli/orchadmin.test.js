import { spawnSync } from 'node:child_process';
import * as fs from 'node:fs';
import { describe, expect, test } from 'vitest';
import { descriptorText, readDescriptor } from '../../partitions/dataset/descriptor.ts';
import { loaded, loading, node, SCHEMA } from '../support/dataset.js';
import { Project, read, ROOT, until, write } from '../support/project.js';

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

  test('deletes unclaimed files only for the descriptors that it is told to forget', async () => {
    const { project, run, orchadmin, data } = await loaded();
    for (const name of ['moved.ds', 'lost.ds', 'lost.ds2.ds', 'work/gone.ds', 'damaged.ds'])
      await run(loading(name));
    project.write({
      'd1/notes.arrow': 'mine',
      'deep/er/x': '',
      'damaged.ds': project.read('damaged.ds').slice(0, -9),
    });
    fs.renameSync(project.path('moved.ds'), project.path('deep/er/renamed.ds'));
    for (const name of ['lost.ds', 'lost.ds2.ds', 'work']) fs.rmSync(project.path(name), { recursive: true });
    const before = data();
    const without = (pattern) => before.filter((name) => !pattern.test(name));
    expect(
      orchadmin('gc')
        .stdout.match(/[^\t]+\t\w+$/gm)
        .sort(),
    ).toEqual(['lost.ds\tunclaimed', 'lost.ds2.ds\tunclaimed', 'work/gone.ds\tunclaimed']);
    expect(orchadmin('gc', '-delete').stderr).toMatch(/^Deleted 0 files.*\nUnclaimed: 3 files[^]*gc -forget/);
    expect([orchadmin('gc', '-forget', '').status, data()]).toEqual([1, before]);
    orchadmin('gc', '-forget', 'lost.ds', '-forget', 'moved.ds', '-forget', 'work');
    expect(data()).toEqual(without(/lost\.ds\.|gone/));
    orchadmin('gc', '-forget', '.');
    expect(data()).toEqual(without(/lost|gone/));
  });

  test('never collects the data of a descriptor that is out of sight', async () => {
    const { project, run, orchadmin, data } = await loaded();
    const far = new Project();
    const names = ['moved.ds', 'copied.ds', 'rewritten.ds', 'deleted.ds', 'work/folder.ds'];
    const farPath = (name) => far.path(name.replace(/\W/g, ''));
    for (const name of names) {
      await run(loading(name));
      if (name === 'copied.ds') fs.copyFileSync(project.path(name), farPath(name));
      else fs.renameSync(project.path(name), farPath(name));
    }
    for (const name of ['copied.ds', 'work']) fs.rmSync(project.path(name), { recursive: true });
    for (const name of ['rewritten.ds', 'deleted.ds']) await run(loading(name));
    orchadmin('rm', 'deleted.ds');
    for (const name of data()) fs.utimesSync(project.path(name), 1, 1);
    for (const folders of [[], ['.']]) expect(orchadmin('gc', '-delete', ...folders).status).toBe(0);
    expect(orchadmin('verify', ...names.map(farPath)).stdout.match(/6 records, all sound/g)).toHaveLength(5);
    expect(orchadmin('gc', far.folder).stdout).toBe('');
  });

  test('collects what a killed run wrote, but not while it lives', async () => {
    const { project, orchadmin, data } = await loaded();
    const before = data();
    project.write({
      'endless.yaml': {
        stages: {
          ROWS: { type: 'generate', rows: 1e12, columns: { n: '@INROWNUM' } },
          FEW: { type: 'transform', from: 'ROWS', where: 'n < 100000' },
          OUT: write('FEW', 'a.ds'),
        },
      },
    });
    const { child, ended } = project.start('restage', ['run', 'endless.yaml']);
    await until(() => data().length).toBeGreaterThan(before.length);
    expect(orchadmin('gc', '-delete', '-forget', 'a.ds').stdout).toBe('');
    child.kill('SIGKILL');
    await ended;
    const [young, old] = [1, 2].map(
      (writer) => `d1/b.ds.${'0'.repeat(16)}.${'0'.repeat(12)}.0.${writer}.arrow`,
    );
    project.write({ [young]: '', [old]: '' });
    fs.utimesSync(project.path(old), 1, 1);
    expect(orchadmin('gc', '-delete').stdout.match(/\w+$/gm)).toEqual(['garbage', 'garbage']);
    expect(data()).toEqual([...before, young].sort());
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
