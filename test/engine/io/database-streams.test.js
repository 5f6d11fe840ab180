// Loads that start while their rows are still being made, and fetches that go through kernels.
import { expect, test } from 'vitest';
import { BAD, from, load, withServer } from '../../support/databases.js';
import { range, text, write } from '../../support/project.js';

const ROWS = 6000;
const lines = range(ROWS, (id) => `${id},${'x'.repeat(1000)}`);
const READING = { schema: { id: 'int32', pad: 'string' } };
const IN_TASKS = { nodes: 2, tuning: { executor: 'threads', splitBytes: 200_000 } };
const TOTALS = 'SELECT COUNT(*), COUNT(DISTINCT id) FROM t';

for (const kind of ['PostgreSQL', 'MariaDB'])
  withServer(kind, (fresh) => {
    const withTable = (rows, more = '') =>
      fresh(`CREATE TABLE t (n SERIAL, id INTEGER, pad TEXT${more})`, 'INSERT INTO t (id) VALUES (-1)').then(
        (project) => project.write({ 'in.csv': text(['id,pad', ...rows]) }),
      );

    test('a load keeps the order of its rows, and rejects those that are refused', async () => {
      const project = await withTable(lines, ', CHECK (id NOT IN (7, 5900))');
      await project.run({ ...load('t', 'replace', {}, READING), BAD }, IN_TASKS);
      const kept = range(ROWS, String).filter((id) => !['7', '5900'].includes(id));
      expect(await project.sql('SELECT id FROM t ORDER BY n')).toEqual(kept);
      expect(project.lines('bad.csv').map((line) => line.split(',')[0])).toEqual(['7', '5900']);
    });

    test('a bad row near the end leaves the table as it was', async () => {
      const project = await withTable([...lines, ...lines, ...lines, 'oops,x']);
      const { message } = await project.failure(load('t', 'replace', {}, READING), IN_TASKS);
      expect(message).toMatch(`in.csv:${3 * ROWS + 2}`);
      expect(await project.sql('SELECT id FROM t')).toEqual(['-1']);
    });

    test('rows that are read again, after a split was cut inside quotes, are loaded once', async () => {
      const quoted = `${ROWS},"${text(range(400, (id) => `${id},${'y'.repeat(1000)}`))}"`;
      const project = await withTable([...lines, ...lines, ...lines, quoted, `${ROWS + 1},z`]);
      await project.sql(
        `ALTER TABLE t ${kind === 'MariaDB' ? 'MODIFY pad LONGTEXT' : 'ALTER pad TYPE TEXT'}`,
      );
      await project.run(load('t', 'replace', {}, READING), IN_TASKS);
      expect(await project.sql(TOTALS)).toEqual([`${3 * ROWS + 2}|${ROWS + 2}`]);
    });

    test('an append of the same rows waits for its marks, and adds nothing', async () => {
      const project = await withTable(lines);
      project.write({ 'job.yaml': { stages: load('t', 'append', {}, READING) } });
      for (const _run of range(2)) await project.run('job.yaml', { ...IN_TASKS, bizdate: '20260301' });
      expect(await project.sql(TOTALS)).toEqual([`${ROWS + 1}|${ROWS + 1}`]);
    });

    test.each([['a'], ['a, b']])('null, empty text and \\N are fetched apart, as %s', async (list) => {
      const project = await fresh(
        'CREATE TABLE t (n INTEGER, a TEXT, b TEXT)',
        `INSERT INTO t VALUES (1, NULL, NULL), (2, '', ''), (3, CONCAT(CHR(92), 'N'), NULL), (4, '",', REPEAT('é', 300))`,
      );
      const IN = from(undefined, { query: `SELECT ${list} FROM t ORDER BY n` });
      await project.run({ IN, OUT: write('IN', 'out.jsonl') });
      const rows = [
        [null, null],
        ['', ''],
        ['\\N', null],
        ['",', 'é'.repeat(300)],
      ];
      expect(
        project
          .read('out.jsonl')
          .trim()
          .split('\n')
          .map((line) => Object.values(JSON.parse(line))),
      ).toEqual(rows.map((row) => row.slice(0, list.split(',').length)));
    });
  });

withServer('MariaDB', (fresh) => {
  test('a row that takes several packets is fetched whole', async () => {
    const project = await fresh();
    const parts = range(3, (at) => `REPEAT('${at}', 6000000) AS c${at}`);
    const IN = from(undefined, { query: `SELECT seq, ${parts} FROM seq_1_to_2` });
    await project.run({ IN, OUT: write('IN', 'out.csv') });
    const values = range(3, (at) => String(at).repeat(6_000_000));
    expect(project.lines('out.csv').map((line, at) => line === `${at + 1},${values}`)).toEqual([true, true]);
  });
});
