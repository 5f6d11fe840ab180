// Random chains of stages over random tables, against DuckDB. In SQL each link is a query with a column `pos`,
// which gives the order that restage promises.
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { answer, loadTable, NAMES, tables } from './support/oracle.js';
import { parseRows } from './support/plain-csv.js';
import { Project, SETTINGS, write } from './support/project.js';
import { runs } from './support/setup.js';

const keys = fc.shuffledSubarray(NAMES, { minLength: 1, maxLength: 2 });
const ordering = fc
  .tuple(keys, fc.boolean(), fc.boolean())
  .map(([names, ...descending]) => names.map((name, at) => (descending[at] ? `${name} desc` : name)));
const orderBy = (terms) =>
  terms.map((term) => `${term} NULLS ${term.endsWith('desc') ? 'LAST' : 'FIRST'}`).join(', ');
const renumbered = (columns, order, from) =>
  `SELECT ${columns}, row_number() OVER (ORDER BY ${order}) AS pos FROM ${from}`;
const equal = (key) => key.map((name) => `x.${name} = y.${name}`).join(' AND ');

/** Each takes a link's name and query, and gives stages that end in `name`, with the same columns, and their query. */
const STEPS = [
  ordering.map((by) => (name, from, sql) => [
    { [name]: { type: 'sort', from, by } },
    renumbered(NAMES, `${orderBy(by)}, x.pos`, `(${sql}) x`),
  ]),

  fc
    .tuple(keys, fc.constantFrom('inner', 'left', 'right', 'full'))
    .map(([key, kind]) => (name, from, sql) => {
      const taken = NAMES.find((column) => !key.includes(column));
      const stages = {
        [`${name}L`]: { type: 'transform', from, select: NAMES.filter((column) => column !== taken) },
        [`${name}R`]: {
          type: 'transform',
          from: 'B',
          select: [...key, taken],
          where: 'Mod(NullToZero(i), 3) = 0',
        },
        [`${name}J`]: { type: 'join', left: `${name}L`, right: `${name}R`, key, kind },
        [name]: { type: 'transform', from: `${name}J`, select: NAMES },
      };
      const columns = NAMES.map(
        (column) =>
          `${key.includes(column) ? `coalesce(x.${column}, y.${column})` : `${column === taken ? 'y' : 'x'}.${column}`} AS ${column}`,
      );
      return [
        stages,
        renumbered(
          columns,
          'x.pos NULLS LAST, y.pos',
          `(${sql}) x ${kind} JOIN (FROM b WHERE coalesce(i, 0) % 3 = 0) y ON ${equal(key)}`,
        ),
      ];
    }),

  fc
    .tuple(keys, fc.constantFrom('continue', 'drop'))
    .map(([on, missing]) => (name, from, sql) => [
      { [name]: { type: 'lookup', from, in: 'B', on, add: ['m'], missing } },
      `SELECT x.* REPLACE (y.m AS m) FROM (${sql}) x ${missing === 'drop' ? '' : 'LEFT'} JOIN (FROM b QUALIFY row_number() OVER (PARTITION BY ${on} ORDER BY pos) = 1) y ON ${equal(on)}`,
    ]),

  fc.constant((name, from, sql) => [
    {
      [name]: {
        type: 'transform',
        from,
        where: "i < 2 Or s > 'a' Or IsNull(d)",
        set: { s: "Trim(s) : '.'", l: 'l - i', m: { expr: 'm + i', type: 'decimal[30,2]' } },
      },
    },
    `SELECT * REPLACE (trim(s) || '.' AS s, l - i AS l, (m + i)::DECIMAL(30,2) AS m) FROM (${sql}) WHERE i < 2 OR s > 'a' OR d IS NULL`,
  ]),

  fc.constant((name, from, sql) => [
    { [name]: { type: 'transform', from, set: { l: '@INROWNUM' } } },
    `SELECT * REPLACE (row_number() OVER (ORDER BY pos) AS l) FROM (${sql})`,
  ]),

  fc
    .oneof(
      fc.constantFrom('roundrobin', 'random', 'single', { modulus: 'i' }),
      keys.map((hash) => ({ hash })),
      keys.map((range) => ({ range })),
    )
    .map((partitioning) => (name, from, sql) => [{ [name]: { type: 'transform', from, partitioning } }, sql]),
];

test.each(Object.entries(SETTINGS))(
  "random jobs give DuckDB's rows, in order: %s",
  async (label, settings) => {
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
          const options = {
            ...settings,
            tuning: {
              ...settings.tuning,
              splitBytes: Math.max(settings.tuning?.splitBytes ?? 1e6, 10 * Math.max(a.rows, b.rows)),
            },
          };
          const ending = (from) => ({
            NUMBERED: { type: 'transform', from, where: '@INROWNUM > 0' },
            OUT: write('NUMBERED', 'out.csv', { nulls: '\\N' }),
          });
          if (viaDataset) await project.run({ ...stages, DS: write(link, 'mid.ds', viaDataset) }, options);
          await project.run(
            viaDataset
              ? { DS: { type: 'read', path: 'mid.ds' }, ...ending('DS') }
              : { ...stages, ...ending(link) },
            options,
          );
          expect(parseRows(project.read('out.csv'))).toEqual(
            await answer(`SELECT ${NAMES} FROM (${sql}) ORDER BY pos`),
          );
          expect(project.files('state/scratch')).toEqual([]);
        },
      ),
      runs(label === 'threads' ? 15 : 120),
    );
  },
);
