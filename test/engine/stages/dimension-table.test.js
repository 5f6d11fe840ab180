import { expect, onTestFinished, test, vi } from 'vitest';
import { Loader } from '../../../engine/io/sql/driver/loader.ts';
import { withServer } from '../../support/databases.js';
import { read, text } from '../../support/project.js';

for (const kind of ['SQLite', 'PostgreSQL'])
  withServer(kind, (fresh) => {
    async function warehouse(settings, ...statements) {
      const project = await fresh(...statements);
      const stages = {
        IN: read('in_#DAY#.csv'),
        ...(settings.infer && { FACTS: read('facts_#DAY#.csv') }),
        DIM: {
          type: 'scd',
          from: 'IN',
          connection: 'db',
          table: 'dim',
          key: ['k'],
          date: '#DAY#',
          ...settings,
        },
      };
      const job = (more) => ({
        params: { DAY: '$bizdate' },
        stages: { ...stages, DIM: { ...stages.DIM, ...more } },
      });
      const deliver = (day, lines, facts = []) =>
        project.write({
          [`in_2026030${day}.csv`]: text(lines),
          [`facts_2026030${day}.csv`]: text(['who', ...facts]),
        });
      const optionsOf = (day, more) => ({ bizdate: `2026030${day}`, firstLoad: day === 1, ...more });
      return Object.assign(project.write({ 'job.yaml': job() }), {
        edit: (more) => project.write({ 'job.yaml': job(more) }),
        night: (day, lines, facts, more) => deliver(day, lines, facts).run('job.yaml', optionsOf(day, more)),
        fault: async (day, lines) => (await deliver(day, lines).failure('job.yaml', optionsOf(day))).message,
        versions: async (columns) =>
          (await project.sql(`SELECT ${columns}, is_current FROM dim ORDER BY k, valid_from`)).join(' '),
      });
    }

    test('only a first load creates the table, and later ones send only their changes', async () => {
      const project = await warehouse({ version: 'n', type1: ['phone'], everyVersion: ['name'] });
      const HEAD = 'k,name,phone,city';
      expect(await project.fault(2, [HEAD, 'a,Ann,1,Oslo'])).toContain('there is no such table');
      await project.night(1, [HEAD, 'a,Ann,1,Oslo', 'b,Bo,2,Rome', 'c,Cy,3,Lima']);
      const { links } = await project.night(2, [HEAD, 'a,Ann,1,Pune', 'c,Cy,3,Lima']);
      expect(links['DIM/write']).toBe(3);
      await project.night(3, [HEAD, 'a,Anna,9,Pune', 'b,Bob,2,Rome', 'c,Cy,3,Lima']);
      expect(await project.versions('name, phone, city, n')).toBe(
        'Anna|1|Oslo|1|0 Anna|9|Pune|2|1 Bob|2|Rome|1|0 Bob|2|Rome|2|1 Cy|3|Lima|1|1',
      );
      await project.night(3, [HEAD, 'a,Ann,1,Pune', 'c,Cy,3,Lima']);
      expect(await project.versions('name, phone, city, n')).toBe(
        'Ann|1|Oslo|1|0 Ann|1|Pune|2|1 Bo|2|Rome|1|0 Cy|3|Lima|1|1',
      );
    });

    test('a new column stops the run; once added, it fills the open versions, also in a replay', async () => {
      const project = await warehouse({});
      const days = [[], ['k,city', 'a,Oslo'], ['k,city', 'a,Rome'], ['k,city,tier', 'a,Rome,gold']];
      for (const day of [1, 2]) await project.night(day, days[day]);
      expect(await project.fault(3, days[3])).toMatch(/tier[^]*drift: ignore[^]*drift: add/);
      await project.edit({ drift: 'add' }).night(3, days[3]);
      const filled = 'Oslo|NULL|0 Rome|gold|1';
      expect(await project.versions('city, tier')).toBe(filled);
      await project.night(3, days[3], [], { fresh: true });
      expect(await project.versions('city, tier')).toBe(filled);
      await project.night(2, days[2], [], { fresh: true, allow: ['earlier'] });
      expect(await project.versions('city, tier')).toBe('Oslo|NULL|0 Rome|NULL|1');
      await project.night(3, days[3]);
      expect(await project.versions('city, tier')).toBe(filled);
      await project.night(4, ['k,city,tier', 'a,Rome,tin']);
      expect(await project.versions('city, tier')).toBe('Oslo|NULL|0 Rome|gold|0 Rome|tin|1');
      expect(await project.fault(5, days[2])).toContain('dim has the column tier');
    });

    test("a table's own columns are left to their defaults", async () => {
      const project = await warehouse(
        { drift: 'ignore' },
        `CREATE TABLE dim (k VARCHAR(9), city VARCHAR(9), own INTEGER DEFAULT 7,
          valid_from DATE, valid_to DATE, is_current INTEGER, PRIMARY KEY (k, valid_from))`,
      );
      await project.night(1, ['k,city', 'a,Oslo']);
      await project.night(2, ['k,city,tier', 'a,Rome,gold']);
      expect(await project.versions('city, own')).toBe('Oslo|7|0 Rome|7|1');
    });

    test('a placeholder waits for its member, which fills it and keeps its key', async () => {
      const project = await warehouse({
        infer: { from: 'FACTS', key: ['who'], flag: 'late', values: { city: 'Unknown' } },
        surrogate: { column: 'id', domain: 'MEMBER' },
      });
      const { stages } = await project.night(1, ['k,city', 'a,Oslo'], ['a', 'b', 'b']);
      expect(stages.DIM.inferred).toBe(1);
      await project.night(2, ['k,city', 'a,Oslo'], ['b']);
      const waiting = 'a|Oslo|0|1 b|Unknown|1|1';
      expect(await project.versions('k, city, late')).toBe(waiting);
      const ids = await project.versions('id');
      await project.night(3, ['k,city', 'a,Oslo', 'b,Rome']);
      expect(await project.versions('k, city, late')).toBe('a|Oslo|0|1 b|Rome|0|1');
      expect(await project.versions('id')).toBe(ids);
      await project.night(3, ['k,city', 'a,Oslo']);
      expect(await project.versions('k, city, late')).toBe(waiting);
    });

    test.each([true, false])(
      'a placeholder covers earlier facts, and goes with the night that made it; deletes: %s',
      async (deletes) => {
        const project = await warehouse({
          infer: { from: 'FACTS', key: ['who'], flag: 'late' },
          version: 'n',
          deletes,
        });
        const [OSLO, AGAIN] = [['k,city', 'a,Oslo'], { fresh: true, allow: ['earlier'] }];
        const versions = () => project.versions('k, valid_from, late, n');
        await project.night(1, OSLO);
        await project.night(2, OSLO, ['b']);
        await project.night(3, [...OSLO, 'b,Rome'], ['c']);
        await project.night(4, [...OSLO, 'b,Lima']);
        expect(await versions()).toBe(
          'a|2026-03-01|0|1|1 b|1900-01-01|0|1|0 b|2026-03-04|0|2|1 c|1900-01-01|1|1|1',
        );
        await project.night(3, OSLO, [], AGAIN);
        expect(await versions()).toBe('a|2026-03-01|0|1|1 b|1900-01-01|1|1|1');
        await project.night(2, [...OSLO, 'b,Rome'], ['b'], AGAIN);
        expect(await versions()).toBe('a|2026-03-01|0|1|1 b|2026-03-02|0|1|1');
      },
    );

    test('the load that created the table is undone with its placeholders', async () => {
      const project = await warehouse({ infer: { from: 'FACTS', key: ['who'], flag: 'late' } });
      await project.night(1, ['k,city', 'a,Oslo'], ['b', 'c']);
      await project.night(1, ['k,city', 'a,Oslo', 'b,Rome'], ['b'], { fresh: true });
      expect(await project.versions('k, valid_from, late')).toBe('a|2026-03-01|0|1 b|2026-03-01|0|1');
    });

    test('a placeholder may start on another day, but not after the date', async () => {
      const infer = { from: 'FACTS', key: ['who'], start: '20260302' };
      const project = await warehouse({ infer });
      expect(await project.fault(1, ['k', 'a'])).toContain('start must not be after the date');
      await project.edit({ infer: { ...infer, start: '2020-01-01' } }).night(1, ['k', 'a'], ['b']);
      expect(await project.versions('k, valid_from')).toBe('a|2026-03-01|1 b|2020-01-01|1');
    });

    test('a lost table is to be restored', async () => {
      const project = await warehouse({});
      const LINES = ['k,city', 'a,Oslo'];
      await project.night(1, LINES);
      await project.sql('DROP TABLE dim');
      for (const firstLoad of [false, true])
        await expect(project.night(2, LINES, [], { firstLoad })).rejects.toThrow(
          /no such table[^]*earlier night had[^]*Restore it/,
        );
      await project.night(2, LINES, [], { firstLoad: true, allow: ['first'] });
      expect(await project.versions('city')).toBe('Oslo|1');
    });

    test('a first load inserts its rows in bulk', async () => {
      const project = await warehouse({});
      const load = vi.spyOn(Loader.prototype, 'load');
      onTestFinished(() => load.mockRestore());
      await project.night(1, ['k,city', 'a,"\tOs\n\tlo"', 'b,', 'c,Köln']);
      expect(await project.versions('k, city')).toBe('a|\tOs\n\tlo|1 b||1 c|Köln|1');
      // A line that is applied by key starts with what to do with it.
      expect(load.mock.calls.flatMap(([lines]) => lines.rows().map(([first]) => first)).sort()).toEqual([
        'a',
        'b',
        'c',
      ]);
    });

    test('placeholders may be turned on for a dimension that has rows', async () => {
      const project = await warehouse({ infer: { from: 'FACTS', key: ['who'], flag: 'late' } });
      await project.edit({ infer: undefined }).night(1, ['k,city', 'a,Oslo']);
      await project.edit({}).night(2, ['k,city', 'a,Oslo'], ['b']);
      expect(await project.versions('k, city, late')).toBe('a|Oslo|0|1 b|NULL|1|1');
    });

    test('it takes a dimension or a table, and not both', async () => {
      const project = await warehouse({ dimension: 'IN' });
      expect(await project.fault(1, ['k', 'a'])).toContain('give either dimension, or connection and table');
    });
  });
