// Deliveries and states that would harm a warehouse, and who may read what restage writes.
import { chmodSync, chownSync, cpSync, readdirSync, statSync, writeFileSync } from 'node:fs';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { diff, loadKeys } from '../../../engine/index.ts';
import { completed, Digester, digestOf, sumOf } from '../../../partitions/disk/content.ts';
import { withServer } from '../../support/databases.js';
import { Project, range, read, text, write } from '../../support/project.js';
import { runs } from '../../support/setup.js';

const csv = (...rows) => text(['k,v', ...rows]);
const into = (from, mode, more) => ({
  type: 'write',
  from,
  connection: 'db',
  table: 't',
  mode,
  key: ['k'],
  ...more,
});
const CHANGES = { IN: read('in.csv'), CHANGES: { type: 'compare', baseline: 'T', after: 'IN', key: ['k'] } };

/** Gives a function that loads the next night from some text. */
function nightsOf(project, stages) {
  let day = 10;
  project.write({ 'job.yaml': { stages } });
  return (delivery, options) =>
    project
      .write({ 'in.csv': delivery })
      .run('job.yaml', { bizdate: `202603${day}`, firstLoad: day++ === 10, ...options });
}

for (const kind of ['SQLite', 'PostgreSQL']) {
  withServer(kind, (fresh) => {
    const TABLE =
      "CREATE TABLE t (k INTEGER PRIMARY KEY, v VARCHAR(9) CHECK (v <> 'bad'), w VARCHAR(9), id BIGINT)";
    const rowsOf = (project, columns = 'k, v') => project.sql(`SELECT ${columns} FROM t ORDER BY k`);

    test('a key that is spelt anew keeps its row, and two rows that meet on a key are bad', async () => {
      const project = await fresh(TABLE);
      const night = nightsOf(project, { ...CHANGES, OUT: into('CHANGES', 'apply') });
      for (const key of ['007', '7', '07']) {
        await night(csv(`${key},a`, '8,b'));
        expect(await rowsOf(project)).toEqual(['7|a', '8|b']);
      }
      await expect(night(csv('07,a', '8,b', '09,c', '9,d'))).rejects.toThrow(/key/);
      expect(await rowsOf(project)).toEqual(['7|a', '8|b']);
    });

    test('a row that the database refuses is sent again the next night, whole', async () => {
      const project = await fresh(TABLE);
      const night = nightsOf(project, {
        ...CHANGES,
        OUT: into('CHANGES', 'apply'),
        BAD: write('OUT.reject', 'bad.csv', { unchanged: '' }),
      });
      for (const row of ['1,a,old', '1,bad,new', '1,b,new']) await night(`k,v,w\n${row}\n`);
      expect(await rowsOf(project, 'k, v, w')).toEqual(['1|b|new']);
    });

    test('an empty delivery does not empty a table', async () => {
      const project = await fresh(TABLE);
      const night = nightsOf(project, { IN: read('in.csv'), OUT: into('IN', 'replace') });
      await night(csv('1,a'));
      await expect(night(csv())).rejects.toThrow(/--allow empty[^]*allowEmpty/);
      expect(await rowsOf(project)).toEqual(['1|a']);
      await night(csv(), { allow: ['empty'] });
      expect(await rowsOf(project)).toEqual([]);
    });

    test('an older state gives no id twice, and says which nights it lacks', async () => {
      const project = await fresh(TABLE);
      const KEYS = { type: 'keygen', from: 'CHANGES', keys: { id: { domain: 'K', of: 'k' } } };
      const night = nightsOf(project, { ...CHANGES, KEYS, OUT: into('KEYS', 'apply') });
      await night(csv('1,a'));
      cpSync(project.path('state'), project.path('backup'), { recursive: true });
      await night(csv('1,a', '2,b'));
      cpSync(project.path('backup'), project.delete('state').path('state'), { recursive: true });
      await expect(night(csv('1,a', '3,c'))).rejects.toThrow('restage keys load K FILE --next 3');
      await loadKeys('K', project.write({ 'ids.csv': '2,2\n' }).path('ids.csv'), { folder: project.folder });
      await expect(night(csv('1,a', '3,c'), { bizdate: '20260312' })).rejects.toThrow('--from 20260311');
      await expect(night(csv('1,a', '9,z'), { bizdate: '20260311' })).rejects.toThrow('another delivery');
      await night(csv('1,a', '2,b'), { bizdate: '20260311' });
      await night(csv('1,a', '3,c'), { bizdate: '20260312' });
      expect(await rowsOf(project)).toEqual(['1|a', '3|c']);
    });
  });
}

describe('a delivery', () => {
  const stages = { ...CHANGES, OUT: write('CHANGES', 'out.csv', { unchanged: '' }) };

  test('that has lost its last line end is refused as cut, though not by diff', async () => {
    const project = new Project({ 'whole.csv': csv('1,one', '2,two') });
    const night = nightsOf(project, stages);
    await night(csv('1,one', '2,two'));
    await expect(night('k,v\n1,one\n2,t')).rejects.toThrow('--allow cut');
    expect(
      (await diff(project.path('whole.csv'), project.path('in.csv'), { key: ['k'], nodes: 1 })).updates,
    ).toBe(1);
    await night('k,v\n1,one\n2,t', { allow: ['cut'] });
    await night('k,v\n1,one\n2,u');
    expect(project.lines('out.csv')).toEqual(['2,u,U']);
  });

  test('that lacks a fifth of the keys is refused, though not by diff', async () => {
    const keys = (count) => csv(...range(count, (key) => `${key},a`));
    const project = new Project({ 'whole.csv': keys(1000) });
    const night = nightsOf(project, stages);
    await night(keys(1000));
    await expect(night(keys(800))).rejects.toThrow(/--allow deletes[^]*maxDeletes/);
    expect(
      (await diff(project.path('whole.csv'), project.path('in.csv'), { key: ['k'], nodes: 1 })).deletes,
    ).toBe(200);
    expect((await night(keys(800), { allow: ['deletes'] })).stages.CHANGES.deletes).toBe(200);
  });

  test('is no first load where an earlier night had the baseline', async () => {
    const project = new Project({ 'restage.yaml': '' });
    const night = nightsOf(project, stages);
    await night(csv('1,a'));
    project.delete('state/baselines');
    await expect(night(csv('2,b'), { firstLoad: true })).rejects.toThrow('--allow first');
    await night(csv('2,b'), { firstLoad: true, allow: ['first'] });
    expect(project.lines('out.csv')).toEqual(['2,b,I']);
  });

  test('has one digest, in whatever stretches it is read', () => {
    const path = new Project().path('bytes');
    const stretches = fc.array(fc.tuple(fc.nat(70_000), fc.nat(30_000)), { maxLength: 8 });
    const property = fc.property(fc.nat(70_000), stretches, (size, reads) => {
      const bytes = Uint8Array.from({ length: size }, (_, index) => (index * 31) ^ (index >> 8));
      writeFileSync(path, bytes);
      const digester = new Digester();
      for (const [start, length] of reads.filter(([own]) => own < size))
        digester.add(bytes.subarray(start, start + length), start);
      expect(sumOf(completed(path, size, digester.take(), Infinity))).toBe(digestOf(path, 0, size)[2]);
    });
    fc.assert(property, runs(300));
  });
});

describe('scd', () => {
  const dimension = (more) => ({
    IN: read('in.csv'),
    SO_FAR: read('dim.ds'),
    DIM: { type: 'scd', from: 'IN', dimension: 'SO_FAR', key: ['k'], date: '#DAY#', type1: ['v'], ...more },
    KEEP: write('DIM', 'dim.ds'),
    SHOWN: write('DIM', 'dim.csv'),
  });

  function loader(more) {
    const project = new Project({ 'job.yaml': { params: { DAY: null }, stages: dimension(more) } });
    return async (DAY, ...rows) => {
      await project
        .write({ 'in.csv': csv(...rows) })
        .run('job.yaml', { params: { DAY }, firstLoad: !project.has('dim.ds') });
      return project.rows('dim.csv').map((row) => row.split(',', 2).join());
    };
  }

  test('guards its date after a load with only type 1 changes, and undoes those on a rerun', async () => {
    const load = loader();
    await load('20260301', 'a,1');
    await load('20260303', 'a,wrong');
    await expect(load('20260302', 'a,2')).rejects.toThrow('--allow earlier');
    expect(await load('20260303', 'a,1', 'b,1')).toEqual(['a,1', 'b,1']);
  });

  test('adds a second delta for a date to the first', async () => {
    const load = loader({ deletes: false });
    await load('20260301', 'a,1');
    await load('20260302', 'b,1');
    expect(await load('20260302', 'c,1')).toEqual(['a,1', 'b,1', 'c,1']);
  });
});

describe('access', () => {
  const OUTPUTS = ['out.csv', 'out.ds', 'out.parquet', 'out.jsonl', 'log.csv', 'out.hf'];
  const stages = {
    ...CHANGES,
    KEYS: { type: 'keygen', from: 'IN', keys: { id: { domain: 'K', of: 'k' } } },
    SENT: write('CHANGES', 'sent.ds'),
    ...Object.fromEntries(OUTPUTS.slice(0, 4).map((name, index) => [`OUT${index}`, write('KEYS', name)])),
    LOG: write('IN', 'log.csv', { mode: 'append' }),
    HASHED: { type: 'hashfile', from: 'IN', path: 'out.hf', key: ['k'] },
  };

  test('others can open nothing in the state', async () => {
    const project = new Project({ 'restage.yaml': '' });
    const night = nightsOf(project, stages);
    for (const row of ['1,a', '2,b']) await night(csv(row));
    const names = ['.', ...readdirSync(project.path('state'), { recursive: true })];
    expect(names.filter((name) => statSync(project.path(`state/${name}`)).mode & 0o007)).toEqual([]);
  });

  test('an output that is replaced keeps its mode and its group', async () => {
    const project = new Project();
    const night = nightsOf(project, stages);
    const gid = process.getuid() === 0 ? 4242 : process.getgroups().at(-1);
    await night(csv('1,a'));
    for (const name of OUTPUTS) {
      chownSync(project.path(name), -1, gid);
      chmodSync(project.path(name), 0o640);
    }
    await night(csv('2,b'));
    const found = OUTPUTS.map((name) => statSync(project.path(name))).map((own) => [
      own.mode & 0o777,
      own.gid,
    ]);
    expect(found).toEqual(OUTPUTS.map(() => [0o640, gid]));
  });
});
