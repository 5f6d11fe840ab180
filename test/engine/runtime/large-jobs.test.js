import * as fs from 'node:fs';
import { gunzipSync } from 'node:zlib';
import { describe, expect, test } from 'vitest';
import { openDataset } from '../../../engine/index.ts';
import { descriptorText, readDescriptor } from '../../../partitions/dataset/descriptor.ts';
import { loaded, loading } from '../../support/dataset.js';
import { after, command, finish, program, start } from '../../support/processes.js';
import { Project, range, read, ROOT, text, until, write } from '../../support/project.js';

const limited = (files, words) => after(`ulimit -n ${files}`, words);

describe('a job with many outputs', () => {
  const KINDS = ['csv', 'csv.gz', 'jsonl', 'parquet', 'ds'];
  const fanning = (count, reading) => ({
    IN: read('in.csv', reading),
    ...Object.fromEntries(
      range(count, (index) => {
        const kind = KINDS[index % KINDS.length];
        const more = kind === 'ds' ? { partitioning: { modulus: 'id' } } : {};
        return [`W${index}`, write('IN', `out/${index}.${kind}`, more)];
      }),
    ),
  });

  test.each([
    [500, 10, '2G'],
    [100, 12_000, '1M'],
  ])('writes %i of %i rows in %s, with fewer files open than that', async (count, rows, memory) => {
    const lines = range(rows, (id) => `${id},name ${id * 7}`);
    const project = new Project({ 'in.csv': text(lines) });
    const stages = fanning(count, { schema: { id: 'int32', name: 'string' } });
    const options = { nodes: 2, memory, tuning: { executor: 'threads', splitBytes: 80_000 } };
    const source = `
      const { run } = await import(${JSON.stringify(`${ROOT}dist/index.js`)});
      await run(${JSON.stringify({ stages })}, ${JSON.stringify(options)});`;
    project.write({ 'job.mjs': source });
    expect(await finish(project, limited(96, [process.execPath, 'job.mjs']))).toMatchObject({
      status: 0,
      stderr: '',
    });

    const bytesOf = (name) => fs.readFileSync(project.path(`out/${name}`));
    for (let index = 0; index < count; index += KINDS.length) {
      expect(bytesOf(`${index}.csv`).toString()).toBe(text(lines));
      expect(gunzipSync(bytesOf(`${index + 1}.csv.gz`)).toString()).toBe(text(lines));
      expect(bytesOf(`${index + 2}.jsonl`).equals(bytesOf('2.jsonl'))).toBe(true);
      expect(bytesOf(`${index + 3}.parquet`).equals(bytesOf('3.parquet'))).toBe(true);
    }
    for (const name of ['2.jsonl', '3.parquet', '4.ds', `${count - 1}.ds`]) {
      await project.run({ IN: read(`out/${name}`), OUT: write('IN', 'back.csv', { header: false }) });
      expect(project.rows('back.csv')).toEqual(lines.toSorted());
    }
  });

  test('gives each its own formats', async () => {
    const project = new Project({ 'in.csv': '2026-03-01,2026-04-02\n' });
    const schema = { a: 'date', b: 'date' };
    await project.run({
      IN: read('in.csv', { schema }),
      A: write('IN', 'a.csv'),
      B: write('IN', 'b.csv', { dateFormat: '%dd.%mm.%yyyy' }),
      C: write('IN', 'c.jsonl'),
    });
    expect(['a.csv', 'b.csv', 'c.jsonl'].map((name) => project.read(name))).toEqual([
      '2026-03-01,2026-04-02\n',
      '01.03.2026,02.04.2026\n',
      '{"a":"2026-03-01","b":"2026-04-02"}\n',
    ]);
  });
});

describe('a dataset of more files than may be open', () => {
  const SEGMENTS = 1000;

  /** Each segment has the ids 0 to 5, in two files. */
  async function segmented() {
    const made = await loaded();
    const path = made.project.path('a.ds');
    const descriptor = readDescriptor(path);
    const [first] = descriptor.segments;
    for (let index = 1; index < SEGMENTS; index++) {
      const files = first.files.map((file) => ({
        ...file,
        path: file.path.replace(/\d+\.arrow$/, `${index + 9}.arrow`),
      }));
      files.forEach((file, at) => fs.copyFileSync(first.files[at].path, file.path));
      descriptor.segments.push({ ...first, files });
    }
    fs.writeFileSync(path, descriptorText(descriptor, path));
    return made;
  }

  test('is read, appended to and managed', async () => {
    const { project, data } = await segmented();
    const run = async (...words) => {
      const { status, stdout, stderr } = await finish(project, limited(1024, command(...words)));
      expect(status, stderr).toBe(0);
      return stdout;
    };
    project.write({
      'append.yaml': { stages: loading('a.ds', { mode: 'append' }) },
      'read.yaml': { stages: { IN: read('a.ds'), OUT: write('IN', 'out.csv', { header: false }) } },
    });
    await run('restage', 'run', 'append.yaml');
    await run('restage', 'run', 'read.yaml');
    expect(project.rows('out.csv')).toEqual(
      project.rows('in.csv').flatMap((row) => range(SEGMENTS + 1, () => row)),
    );
    expect((await run('orchadmin', 'dump', 'a.ds')).split('\n')).toHaveLength(6007);
    await run('orchadmin', 'copy', 'a.ds', 'b.ds');
    expect((await run('orchadmin', 'verify', 'a.ds', 'b.ds')).match(/6,006 records/g)).toHaveLength(2);
    expect(await run('orchadmin', 'gc')).toBe('');
    await run('orchadmin', 'truncate', '-n', '700', 'a.ds');
    expect(JSON.parse(await run('orchadmin', 'describe', '-json', 'a.ds')).records).toBe(4200);
    await run('orchadmin', 'rm', 'a.ds', 'b.ds');
    expect([data(), project.files('d1'), project.files('d2')]).toEqual([[], [], []]);
  });

  const reader = (setUp) => `
    import fs from 'node:fs';
    import { syncBuiltinESMExports } from 'node:module';
    ${setUp}
    syncBuiltinESMExports();
    const { openDataset } = await import(process.argv[2]);
    const dataset = await openDataset('a.ds');
    mark('open');
    waitFor('replaced');
    let sum = 0;
    for await (const { id } of dataset.rows()) sum += id;
    console.log(sum);
    dataset.close();`;
  const reading = (project, setUp = '') =>
    start(
      project,
      after(
        'mkdir temp && export TMPDIR=$PWD/temp',
        limited(1024, [...program(project, 'reader', reader(setUp)), `${ROOT}dist/index.js`]),
      ),
    );

  test.each([
    ['links', ''],
    ['no links', "fs.linkSync = () => { throw new Error('refused'); };"],
  ])('is read to its end though it is replaced, on a disk with %s', async (_, setUp) => {
    const { project, run, data } = await segmented();
    const { ended } = reading(project, setUp);
    await until(() => project.has('open')).toBe(true);
    await run(loading());
    project.write({ replaced: '' });
    expect(await ended).toEqual({ status: 0, stdout: `${15 * SEGMENTS}\n`, stderr: '' });
    expect([data().length, project.files().filter((name) => name.includes('restage-run'))]).toEqual([1, []]);
    const dataset = await openDataset(project.path('a.ds'));
    expect(dataset.rowCount).toBe(6);
    await dataset.close();
  });

  test('leaves nothing for long when its reader is killed', async () => {
    const { project, orchadmin } = await segmented();
    const { kill } = reading(project);
    await until(() => project.has('open')).toBe(true);
    const kept = () => project.files().filter((name) => name.includes('restage-run')).length;
    orchadmin('gc', '-delete');
    expect(kept()).toBeGreaterThan(SEGMENTS);
    await kill();
    orchadmin('gc', '-delete');
    expect(kept()).toBe(0);
  });
});
