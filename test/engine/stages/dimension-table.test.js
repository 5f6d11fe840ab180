import { expect, test } from 'vitest';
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
