import { expect, test } from 'vitest';
import { from, into, withServer } from '../../support/databases.js';
import { Project, read, write } from '../../support/project.js';

const [NARROW, WIDE] = ['id,name\n1,Ann\n', 'id,tier,name\n1,gold,Ann\n2,,Bo\n'];
const schema = { id: 'int32', name: 'string' };

test.each([
  ['with a schema', { schema, header: true }],
  ['with no schema', {}],
])('a read %s stops at a new column, passes it over, or takes it in', async (_, reading) => {
  const outcomeOf = async (drift) => {
    const stages = {
      IN: read('in.csv', { ...reading, drift }),
      OUT: write('IN', 'out.csv', { header: true }),
    };
    const project = new Project({ 'in.csv': NARROW, 'job.yaml': { stages } });
    await project.run('job.yaml');
    project.write({ 'in.csv': WIDE });
    return project.run('job.yaml').then(
      () => project.lines('out.csv')[0].split(',').sort(),
      ({ message }) => message,
    );
  };
  expect(await outcomeOf('fail')).toMatch(/tier[^]*drift: ignore[^]*drift: add/);
  expect(await outcomeOf('ignore')).toEqual(['id', 'name']);
  expect(await outcomeOf('add')).toEqual(['id', 'name', 'tier']);
});

test('by default a header with a column that the schema lacks stops the run', async () => {
  const { message } = await new Project({ 'in.csv': WIDE }).failure({
    IN: read('in.csv', { schema, header: true }),
    OUT: write('IN', 'out.csv'),
  });
  expect(message).toMatch(/tier[^]*drift: ignore[^]*drift: add/);
});

test.each(['csv', 'parquet'])(
  'of several %s files, only some may have a column that is passed over',
  async (kind) => {
    const project = new Project({ 'a.csv': NARROW, 'b.csv': WIDE });
    const header = kind === 'csv' ? { header: true } : {};
    for (const name of ['a', 'b'])
      await project.run({ IN: read(`${name}.csv`), OUT: write('IN', `in_${name}.${kind}`, header) });
    const stagesWith = (drift) => ({
      IN: read(`in_*.${kind}`, { schema, drift, ...header }),
      OUT: write('IN', 'out.csv', { header: false }),
    });
    await project.run(stagesWith('ignore'));
    expect(project.lines('out.csv')).toEqual(['1,Ann', '1,Ann', '2,Bo']);
    const { message } = await project.failure(stagesWith('add'));
    expect(message).toMatch(/tier[^]*all the files[^]*drift: ignore/);
  },
);

test('after a read that adds columns, a compare sends the rows with a value in the new one', async () => {
  const project = new Project({ 'a.csv': 'id,name\n1,Ann\n2,Bo\n', 'b.csv': WIDE });
  await project.run({
    A: read('a.csv'),
    B: read('b.csv', { drift: 'add' }),
    DIFF: { type: 'compare', before: 'A', after: 'B', key: ['id'], keep: ['name'] },
    OUT: write('DIFF', 'out.csv', { header: false }),
  });
  expect(project.lines('out.csv')).toContain('1,gold,Ann,U');
});

for (const kind of ['SQLite', 'PostgreSQL', 'MariaDB'])
  withServer(kind, (fresh) => {
    const TABLE = 'CREATE TABLE t (id INTEGER PRIMARY KEY, name VARCHAR(9), kept INTEGER)';
    const stagesWith = (drift) => ({ IN: read('in.csv'), OUT: into('t', 'upsert', { drift }) });

    test('a write stops at a new column, passes it over, or adds it', async () => {
      const project = (await fresh(TABLE)).write({ 'in.csv': WIDE });
      expect((await project.failure(stagesWith())).message).toMatch(/tier[^]*drift: ignore[^]*drift: add/);
      await project.run(stagesWith('ignore'));
      expect(await project.sql('SELECT * FROM t ORDER BY id')).toEqual(['1|Ann|NULL', '2|Bo|NULL']);
      await project.run(stagesWith('add'));
      expect(await project.sql('SELECT * FROM t WHERE id = 1')).toEqual(['1|Ann|NULL|gold']);
      await project.write({ 'in.csv': NARROW }).run(stagesWith('add'));
      expect(await project.sql('SELECT * FROM t WHERE id = 1')).toEqual(['1|Ann|NULL|gold']);
    });

    test.skipIf(kind === 'MariaDB')('a load that fails adds no column', async () => {
      const project = (await fresh(TABLE, "INSERT INTO t VALUES (7, 'x', 0)")).write({ 'in.csv': WIDE });
      const stages = stagesWith('add');
      await project.failure({ ...stages, OUT: { ...stages.OUT, after: 'DELETE FROM nowhere' } });
      expect(await project.sql('SELECT * FROM t')).toEqual(['7|x|0']);
    });

    test("a table's new column reaches its copy", async () => {
      const project = await fresh(TABLE, 'CREATE TABLE s (id INTEGER, name VARCHAR(9), price DECIMAL(6,2))');
      await project.sql("INSERT INTO s VALUES (1, 'Ann', 1.25)");
      await project.run({
        IN: from('s', { schema, drift: 'add' }),
        OUT: into('t', 'upsert', { drift: 'add' }),
      });
      expect(await project.sql('SELECT id, price FROM t')).toEqual(['1|1.25']);
    });
  });
