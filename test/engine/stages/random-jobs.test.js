// Random chains of stages over random tables, against DuckDB.
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { answer, loadTable, NAMES, tables } from '../../support/oracle.js';
import { parseRows } from '../../support/plain-csv.js';
import { Project, SETTINGS, write } from '../../support/project.js';
import { STEPS } from '../../support/random-stages.js';
import { runs } from '../../support/setup.js';

const { threads, ...inline } = SETTINGS;

const sorted = (rows) => rows.map((row) => JSON.stringify(row)).sort();

async function rowsOf(project, stages, link, viaDataset, options) {
  const ending = (from) => ({
    NUMBERED: { type: 'transform', from, where: '@INROWNUM > 0' },
    OUT: write('NUMBERED', 'out.csv', { nulls: '\\N' }),
  });
  if (viaDataset) await project.run({ ...stages, DS: write(link, 'mid.ds', viaDataset) }, options);
  await project.run(
    viaDataset ? { DS: { type: 'read', path: 'mid.ds' }, ...ending('DS') } : { ...stages, ...ending(link) },
    options,
  );
  return parseRows(project.read('out.csv'));
}

test.each([
  [250, inline],
  [25, { threads }],
])("%i random jobs give DuckDB's rows, in order", async (count, allSettings) => {
  const project = new Project();
  await fc.assert(
    fc.asyncProperty(
      tables,
      tables,
      fc.array(fc.oneof(...STEPS), { minLength: 1, maxLength: 3 }),
      fc.option(fc.constantFrom({}, { partitioning: { hash: ['s'] } })),
      async (a, b, steps, viaDataset) => {
        const stages = { A: await loadTable(project, 'a', a), B: await loadTable(project, 'b', b) };
        let [link, sql] = ['A', 'FROM a'];
        for (const [index, step] of steps.entries()) {
          const [added, query] = step(`S${index}`, link, sql);
          Object.assign(stages, added);
          [link, sql] = [`S${index}`, query];
          fc.pre((await answer(`SELECT count(*) FROM (${sql})`))[0][0] < 30_000);
        }
        const expected = await answer(`SELECT ${NAMES} FROM (${sql}) ORDER BY pos`);
        for (const [label, settings] of Object.entries(allSettings)) {
          const splitBytes = Math.max(settings.tuning?.splitBytes ?? 1e6, 10 * Math.max(a.rows, b.rows));
          const options = { ...settings, tuning: { ...settings.tuning, splitBytes } };
          expect(await rowsOf(project, stages, link, viaDataset, options), label).toEqual(expected);
          // With nothing that needs their order, the rows may take other ways.
          await project.run({ ...stages, OUT: write(link, 'out.csv', { nulls: '\\N' }) }, options);
          expect(sorted(parseRows(project.read('out.csv'))), label).toEqual(sorted(expected));
          expect(project.files('state/scratch'), label).toEqual([]);
        }
      },
    ),
    runs(count),
  );
});
