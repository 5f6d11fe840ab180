// What version 0.2.0 stored opens, and its nights go on.
import { expect, test } from 'vitest';
import { listNights } from '../../../engine/index.ts';
import { withServer } from '../../support/databases.js';
import { into } from '../../support/nights.js';
import { Project, read, shell, text, write } from '../../support/project.js';
import { withRelease } from '../../support/release.js';

const csv = (...rows) => text(['k,v', ...rows]);

function filesWith(params) {
  return {
    'changes.yaml': {
      params,
      stages: {
        IN: read('in/#DAY#.csv'),
        CHANGES: { type: 'compare', baseline: 'T', after: 'IN', key: ['k'] },
        OUT: write('CHANGES', 'changes.ds'),
        LOG: write('IN', 'log.csv', { mode: 'append' }),
        FACT: into('IN', 'fact', 'append'),
      },
    },
    'load.yaml': {
      stages: {
        IN: read('changes.ds'),
        KEYS: { type: 'keygen', from: 'IN', keys: { id: { domain: 'K', of: 'k' } } },
        OUT: into('KEYS', 't', 'apply', { key: ['k'] }),
      },
    },
    'night.yaml': {
      params,
      steps: {
        FETCH: { command: shell('echo fetched >>trace') },
        CHANGES: { job: 'changes.yaml', after: 'FETCH' },
        GATE: { command: shell('test ! -e closed'), after: 'CHANGES' },
        LOAD: { job: 'load.yaml', after: 'GATE' },
      },
    },
    'in/20260301.csv': csv('a,1', 'b,1'),
    'in/20260302.csv': csv('a,2', 'c,2'),
    'in/20260303.csv': csv('a,2', 'd,3'),
    'in/monday.csv': csv('a,1', 'b,1'),
    'in/tuesday.csv': csv('a,2', 'c,2'),
    'in/wednesday.csv': csv('a,2', 'd,3'),
  };
}

const bizdate = (night) => ['--bizdate', `2026030${night}`];
const WAYS = {
  'a business date': [{ DAY: '$bizdate' }, bizdate],
  'a date in a parameter': [{ DAY: '$bizdate' }, (night) => ['-p', `DAY=2026030${night}`]],
  'no date': [{ DAY: null }, (night) => ['-p', `DAY=${['monday', 'tuesday', 'wednesday'][night - 1]}`]],
};

withRelease('after version 0.2.0', (old) =>
  withServer('SQLite', (fresh) => {
    async function firstNight([params, options] = WAYS['a business date']) {
      const project = (await fresh()).write(filesWith(params));
      expect(old(project, 'run', 'night.yaml', ...options(1), '--first-load').status).toBe(0);
      return project;
    }

    function succeed(project, ...args) {
      const { status, stderr } = project.restage(...args);
      expect(status, stderr).toBe(0);
      return stderr;
    }

    async function expectThreeNights(project) {
      expect(await project.sql('SELECT k, v, id <= 2 FROM t ORDER BY k')).toEqual(['a|2|1', 'd|3|0']);
      expect(await project.sql('SELECT COUNT(*) FROM fact')).toEqual(['6']);
      expect(project.lines('log.csv')).toEqual(['a,1', 'b,1', 'a,2', 'c,2', 'a,2', 'd,3']);
    }

    test.each(
      Object.keys(WAYS).flatMap((way) => [
        [way, true],
        [way, false],
      ]),
    )('a sequence with %s that was left unfinished goes on; with --restart: %s', async (way, restarts) => {
      const [, options] = WAYS[way];
      const project = await firstNight(WAYS[way]);
      expect(old(project.write({ closed: '' }), 'run', 'night.yaml', ...options(2)).status).toBe(1);
      expect(project.restage('run', 'night.yaml', ...options(2)).status).toBe(1);
      project.delete('closed');
      expect(succeed(project, 'run', 'night.yaml', ...(restarts ? ['--restart'] : options(2)))).toContain(
        'CHANGES skipped',
      );
      expect(await project.sql('SELECT k, v FROM t ORDER BY k')).toEqual(['a|2', 'c|2']);
      expect(succeed(project, 'run', 'night.yaml', ...options(3))).toContain('1 inserted, 1 deleted');
      await expectThreeNights(project);
      expect(project.lines('trace')).toHaveLength(3);
      expect(project.restage('run', 'night.yaml', '--restart').stderr).toContain('no failed run');
      expect((await listNights(project)).map(({ state }) => state)).toEqual(['loaded', 'loaded', 'loaded']);
    });

    test('a night that it loaded is not loaded twice, and an earlier one takes nothing back', async () => {
      const project = await firstNight();
      expect(old(project, 'run', 'night.yaml', ...bizdate(2)).status).toBe(0);
      expect(project.restage('nights').stdout).toMatch(
        /20260301 +loaded +2 +0 +0[^]*20260302 +loaded +1 +1 +1/,
      );
      for (const night of [2, 1])
        expect(succeed(project, 'run', 'night.yaml', ...bizdate(night))).toContain('already loaded');
      succeed(project, 'backfill', 'night.yaml', '--from', '20260301', '--to', '20260303');
      await expectThreeNights(project);
      expect(project.lines('trace')).toHaveLength(3);
    });

    test('a correction of a night that it loaded is refused with advice that works', async () => {
      const project = await firstNight();
      project.write({ 'in/20260302.csv': csv('a,9', 'x,9') });
      expect(old(project, 'run', 'night.yaml', ...bizdate(2)).status).toBe(0);
      project.write({ 'in/20260302.csv': csv('a,2', 'c,2') });
      expect(project.restage('run', 'night.yaml', ...bizdate(2))).toMatchObject({
        status: 1,
        stderr: expect.stringContaining('--allow again'),
      });
      await project.write({ 'log.csv': 'a,1\nb,1\n' }).sql("DELETE FROM fact WHERE v = '9'");
      succeed(project, 'run', 'night.yaml', ...bizdate(2), '--allow', 'again');
      expect(await project.sql('SELECT k, v FROM t ORDER BY k')).toEqual(['a|2', 'c|2']);
      succeed(project, 'run', 'night.yaml', ...bizdate(3));
      expect(await project.sql('SELECT k, v FROM t ORDER BY k')).toEqual(['a|2', 'd|3']);
      expect(project.lines('log.csv')).toHaveLength(6);
    });

    // The first delivery as it was, its settings, and the changes that bring its targets to the rows a,1 and b,2.
    test.each([
      ['k,v\na,1\nk,v\nb,2\n', {}, ['k,v,D']],
      ['Customers\nk,v\na,x\nb,y\n', {}, ['a,1,U', 'b,2,U']],
      ['k,v\na, "1"\nb,2\n', { trim: true }, ['a,1,U']],
      ['k,w\na,1\nb,2\n', { schema: { k: 'string', v: 'string' } }, ['k,w,D']],
      ['k,v\na,1\nb,2e+0\n', { schema: { k: 'string', v: 'int8' } }, ['b,2,U']],
    ])('its baseline of %j means what it did', async (content, reading, changes) => {
      const job = (after) => ({
        params: { DAY: '$bizdate' },
        stages: {
          IN: read('in/#DAY#.csv', reading),
          BAD: write('IN.reject', 'bad.csv'),
          CHANGES: { type: 'compare', baseline: 'T', after: 'IN', key: ['k'], maxDeletes: '100%' },
          OUT: write('CHANGES', after),
        },
      });
      const project = new Project({ 'job.yaml': job('out.csv'), 'in/20260301.csv': content });
      expect(old(project, 'run', 'job.yaml', ...bizdate(1), '--first-load').status).toBe(0);
      project.write({ 'job.yaml': job('/dev/full'), 'in/20260302.csv': csv('a,1', 'b,2') });
      expect(project.restage('run', 'job.yaml', ...bizdate(2)).status).toBe(1);
      succeed(project.write({ 'job.yaml': job('out.csv') }), 'run', 'job.yaml', ...bizdate(2));
      expect(project.rows('out.csv')).toEqual(changes);
    });

    test('keys that it read with their padding get no new ids unasked', async () => {
      const project = await fresh('CREATE TABLE t (k CHAR(3))', "INSERT INTO t VALUES ('a  '), ('abc')");
      const job = (where) => ({
        stages: {
          IN: { type: 'read', connection: 'db', table: 't', where },
          KEYS: { type: 'keygen', from: 'IN', keys: { id: { domain: 'K', of: 'k' } } },
          OUT: write('KEYS', 'out.csv'),
        },
      });
      project.write({ 'job.yaml': job(), 'full.yaml': job("k = 'abc'") });
      expect(old(project, 'run', 'job.yaml', '--first-load').status).toBe(0);
      const rows = project.rows('out.csv');
      succeed(project, 'run', 'full.yaml');
      const { status, stderr } = project.restage('run', 'job.yaml');
      expect(status).toBe(1);
      const [, keeping, trimming] = /add (\S+) to the URL of db.* add (\S+)\./.exec(stderr);
      const adding = (setting) =>
        project.write({ 'restage.yaml': { connections: { db: project.url + setting } } });
      succeed(adding(keeping), 'run', 'job.yaml');
      expect(project.rows('out.csv')).toEqual(rows);
      succeed(adding(trimming), 'run', 'job.yaml');
      expect(project.rows('out.csv')[0]).toBe('a,3');
    });

    test('it cannot take up the state again, and so lose track of a night', async () => {
      const project = await firstNight();
      succeed(project, 'run', 'night.yaml', ...bizdate(2));
      expect(old(project, 'run', 'night.yaml', ...bizdate(3)).stderr).toContain('it has format 2');
    });
  }),
);
