import { cpSync } from 'node:fs';
import { expect, test } from 'vitest';
import { preview } from '../../../engine/index.ts';
import { from, into, withServer } from '../../support/databases.js';
import { read, write } from '../../support/project.js';

const TABLES = [
  'CREATE TABLE orders (id INTEGER, modified TIMESTAMP NULL)',
  'CREATE TABLE copied (id INTEGER, modified TIMESTAMP NULL)',
];
const at = (time) => `'2026-03-01 ${time}:00'`;

for (const kind of ['SQLite', 'PostgreSQL', 'MariaDB'])
  withServer(kind, (fresh) => {
    async function shop(reading = {}, more = {}) {
      const project = await fresh(...TABLES);
      const stages = {
        IN: from('orders', { watermark: 'modified', ...reading }),
        OUT: into('copied', 'append'),
      };
      project.write({ 'job.yaml': { params: { DAY: '$bizdate' }, stages, ...more } });
      return Object.assign(project, {
        add: (id, value) => project.sql(`INSERT INTO orders VALUES (${id}, ${value})`),
        night: async (day, options) =>
          (await project.run('job.yaml', { bizdate: `2026030${day}`, ...options })).links.IN,
        copied: async () => (await project.sql('SELECT id FROM copied ORDER BY id')).map(Number),
      });
    }

    test("each row comes once, also one with the watermark's own time, or with none", async () => {
      const project = await shop();
      expect(await project.night(1)).toBe(0);
      await project.add(1, at('09:00'));
      await project.add(2, at('10:00'));
      await project.add(3, 'NULL');
      expect(await project.night(2)).toBe(3);
      expect(await project.night(3)).toBe(0);
      await project.add(4, at('10:00'));
      await project.add(5, 'NULL');
      await project.add(2, at('10:00'));
      expect(await project.night(4)).toBe(3);
      await project.add(6, at('11:00'));
      expect(await project.night(5)).toBe(1);
      expect(await project.copied()).toEqual([1, 2, 2, 3, 4, 5, 6]);
    });

    test('a row that commits late comes if it is within the overlap', async () => {
      const project = await shop({ overlap: '10m' });
      await project.add(1, at('09:55'));
      await project.add(2, at('10:00'));
      await project.night(1);
      await project.add(3, at('09:50'));
      await project.add(4, at('09:49'));
      await project.night(2);
      await project.add(5, at('09:51'));
      await project.night(3);
      expect(await project.copied()).toEqual([1, 2, 3, 5]);
    });

    test('a row with a time to come does not hide the rows before it', async () => {
      const project = await shop();
      await project.add(1, at('09:00'));
      await project.add(2, "'2037-01-01 00:00:00'");
      await project.night(1);
      await project.add(3, at('09:30'));
      await project.night(2);
      expect(await project.copied()).toEqual([1, 2, 3]);
    });

    test('a failed night, a rerun and a preview leave the watermark where it is', async () => {
      const project = await shop(
        {},
        { params: { DAY: '$bizdate', MOST: 9 }, checks: { IN: { atMost: '#MOST#' } } },
      );
      await project.add(1, at('09:00'));
      await project.night(1);
      await project.add(2, at('10:00'));
      await project.failure('job.yaml', { bizdate: '20260302', params: { MOST: 0 } });
      const shown = await preview(project.path('job.yaml'), 'IN', { bizdate: '20260302' });
      expect(shown.rows).toHaveLength(1);
      expect(await project.night(2)).toBe(1);
      await project.add(3, at('11:00'));
      await project.night(2);
      expect(await project.copied()).toEqual([1, 2]);
      await project.night(3);
      expect(await project.copied()).toEqual([1, 2, 3]);
    });

    test('a number is a watermark too, with a number for its overlap', async () => {
      const project = await shop({ watermark: 'id', overlap: 5, splitBy: 'id' });
      for (const id of [1, 9, 10]) await project.add(id, 'NULL');
      await project.night(1, { nodes: 2 });
      for (const id of [6, 11, 100]) await project.add(id, 'NULL');
      await project.night(2, { nodes: 2 });
      expect(await project.copied()).toEqual([1, 6, 9, 10, 11, 100]);
    });

    test('rows that differ only in a watermark that is not read all come', async () => {
      const project = await fresh(
        'CREATE TABLE s (id INTEGER, v VARCHAR(9))',
        'CREATE TABLE t (v VARCHAR(9))',
      );
      const stages = { IN: from('s', { watermark: 'id', columns: ['v'] }), OUT: into('t', 'append') };
      project.write({ 'job.yaml': { params: { DAY: '$bizdate' }, stages } });
      for (const [index, value] of ["'a,b'", 'NULL', "'a,b'", "'a,b'", "''"].entries()) {
        await project.sql('DELETE FROM s');
        await project.sql(`INSERT INTO s VALUES (${index}, ${value})`);
        await project.run('job.yaml', { bizdate: `2026030${index + 1}` });
      }
      await project.run('job.yaml', { bizdate: '20260306' });
      expect((await project.sql("SELECT COALESCE(v, '-') FROM t")).sort()).toEqual([
        '',
        '-',
        'a,b',
        'a,b',
        'a,b',
      ]);
    });

    test('a night that is started over takes the rows that have come since, unless it has appended', async () => {
      const project = await shop();
      await project.night(1);
      await project.add(1, at('09:00'));
      expect(await project.night(1, { fresh: true })).toBe(1);
      await project.add(2, at('09:00'));
      await project.add(3, at('10:00'));
      expect(await project.night(1, { fresh: true })).toBe(1);
      expect(await project.night(2)).toBe(2);
      expect(await project.copied()).toEqual([1, 2, 3]);
    });

    test('replayed nights get the rows that they had, and leave late ones to the next', async () => {
      const project = await fresh(
        TABLES[0],
        'CREATE TABLE copied (id INTEGER, modified TIMESTAMP NULL, n INTEGER)',
      );
      const stages = {
        IN: from('orders', { watermark: 'modified', overlap: '1h' }),
        OUT: into('copied', 'replace', { tablePartition: { n: '#DAY#' } }),
      };
      project.write({ 'job.yaml': { params: { DAY: '$bizdate' }, stages } });
      const night = (day, more) => project.run('job.yaml', { bizdate: `2026030${day}`, ...more });
      for (const day of [1, 2, 3]) {
        await project.sql(`INSERT INTO orders VALUES (${day}, ${at(`10:${day}0`)})`);
        await night(day);
      }
      await project.sql(`INSERT INTO orders VALUES (4, ${at('10:15')})`);
      await night(2, { fresh: true, allow: ['earlier'] });
      for (const day of [3, 4]) await night(day);
      expect(await project.sql('SELECT id, n FROM copied ORDER BY id')).toEqual(
        [1, 2, 3, 4].map((id) => `${id}|2026030${id}`),
      );
    });

    test.each([
      { type: 'scd', from: 'IN', connection: 'db', table: 'dim', date: '20260301' },
      { type: 'compare', after: 'IN', baseline: 'ORDERS' },
    ])('its rows are no snapshot for $type', async (stage) => {
      const stages = { IN: from('orders', { watermark: 'modified' }), D: { ...stage, key: ['id'] } };
      const { message } = await (
        await shop()
      ).failure({ ...stages, OUT: write('D', 'out.csv') }, { firstLoad: true });
      expect(message).toMatch(/only the rows that are past a watermark[^]*deletes: false/);
    });

    const COMPARE = { type: 'compare', after: 'IN', baseline: 'ORDERS', key: ['id'] };
    const SCD = { type: 'scd', from: 'IN', connection: 'db', table: 'dim', key: ['id'], date: '#DAY#' };
    const DATASET = [write('IN', 'new.ds'), read('new.ds')];

    /** One job hands the rows to another. `second` has the stages after its read. */
    async function twoJobs([writing, reading], second) {
      const params = { DAY: '$bizdate' };
      const project = (await shop()).write({
        'first.yaml': { params, stages: { IN: from('orders', { watermark: 'modified' }), OUT: writing } },
        'second.yaml': { params, stages: { IN: reading, ...second } },
        'job.yaml': { params, steps: { A: { job: 'first.yaml' }, B: { job: 'second.yaml', after: 'A' } } },
      });
      const night = (day, more) => project.run('job.yaml', { bizdate: `2026030${day}`, ...more });
      return Object.assign(project, { night });
    }

    test.each([
      ['a dataset', DATASET, SCD],
      ['a dated file', [write('IN', '#DAY#.csv', { header: true }), read('#DAY#.csv')], COMPARE],
      ['a table', [into('copied', 'replace'), from('copied')], SCD],
      ['a query', [into('copied', 'append'), from(undefined, { query: 'SELECT * FROM copied' })], COMPARE],
    ])('nor are they for a later job that gets them through %s', async (_, way, D) => {
      const project = await twoJobs(way, { D, OUT: write('D', 'out.csv') });
      await project.add(1, at('09:00'));
      await expect(project.night(1, { firstLoad: true })).rejects.toThrow(/past a watermark/);
    });

    test("a later job keeps every key with deletes: false, or from a table that has every night's rows", async () => {
      const mirror = [into('copied', 'upsert', { key: ['id'] }), from('copied')];
      const log = [into('copied', 'append'), from('copied')];
      for (const [way, settings] of [
        [DATASET, { deletes: false }],
        [mirror, {}],
        [log, { maxDeletes: 0 }],
      ]) {
        const project = await twoJobs(way, { D: { ...SCD, ...settings } });
        for (const day of [1, 2]) {
          await project.add(day, at(`0${day}:00`));
          await project.night(day, { firstLoad: day === 1 });
        }
        expect(await project.sql('SELECT id, is_current FROM dim ORDER BY id')).toEqual(['1|1', '2|1']);
      }
    });

    test.each([
      { type: 'join', left: 'ALL', right: 'NEW' },
      { type: 'merge', master: 'NEW', updates: ['ALL'] },
    ])('nor are they after a $type with a whole table', async (stage) => {
      const { message } = await (
        await shop()
      ).failure(
        {
          NEW: from('orders', { watermark: 'modified' }),
          ALL: from('copied', { columns: ['id'] }),
          IN: { ...stage, key: ['id'] },
          D: COMPARE,
          OUT: write('D', 'out.csv'),
        },
        { firstLoad: true },
      );
      expect(message).toContain('past a watermark');
    });

    test.each([
      ['one job', () => shop()],
      ['two jobs', () => twoJobs(DATASET, { OUT: into('copied', 'append') })],
    ])('an older state neither loses nor doubles the rows that %s appended', async (_, make) => {
      const project = await make();
      const copy = (source, target) =>
        cpSync(project.path(source), project.path(target), { recursive: true });
      const restore = () => (project.delete('state'), copy('backup', 'state'));
      await project.add(1, at('09:00'));
      await project.night(1);
      copy('state', 'backup');
      await project.add(2, at('10:00'));
      await project.night(2);
      await project.add(3, at('11:00'));
      restore();
      await expect(project.night(3)).rejects.toThrow(/the state is older/);
      restore();
      for (const more of [{}, { allow: ['keep'] }, { allow: ['keep'], fresh: true }])
        await expect(project.night(2, more)).rejects.toThrow(/up to which watermark/);
      await project.sql('DELETE FROM copied WHERE id = 2');
      await project.night(2, { allow: ['again'] });
      await project.add(4, at('12:00'));
      await project.night(3);
      expect(await project.copied()).toEqual([1, 2, 3, 4]);
    });

    test('a rerun of a loaded night, failed or not, does not take the watermark back', async () => {
      const project = await shop();
      const steps = {
        LOAD: { job: 'job.yaml' },
        GATE: { command: ['test', '!', '-e', 'closed'], after: 'LOAD' },
      };
      project.write({ 'night.yaml': { params: { DAY: '$bizdate' }, steps } });
      const night = (day, more) => project.run('night.yaml', { bizdate: `2026030${day}`, ...more });
      for (const day of [1, 2]) await project.add(day, at(`0${day}:00`)).then(() => night(day));
      await night(1, { fresh: true, allow: ['earlier'] });
      await night(2);
      await project.write({ closed: '' }).failure('night.yaml', { bizdate: '20260302', fresh: true });
      await project.delete('closed').add(3, at('03:00'));
      await night(3);
      expect(await project.copied()).toEqual([1, 2, 3]);
    });

    test('wrong settings are refused', async () => {
      const project = await shop();
      await project.add(1, at('09:00'));
      const faultOf = async (reading) =>
        (await project.failure({ IN: from('orders', reading), OUT: into('copied', 'append') })).message;
      expect(await faultOf({ watermark: 'modifed' })).toContain('modified');
      expect(await faultOf({ watermark: 'id', overlap: '10m' })).toContain('cannot go back by 10m');
      expect(await faultOf({ overlap: '10m' })).toContain('no watermark');
    });
  });
