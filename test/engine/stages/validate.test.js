import { expect, test } from 'vitest';
import { listRuns } from '../../../engine/index.ts';
import { Project, read, SETTINGS, text, write } from '../../support/project.js';

const FILES = {
  'tx.csv': text(['ID,ACCOUNT,AMOUNT', '1,10,5', '2,11,-1', '1,10,7', '3,,x', ',99,2', ',10,3']),
  'accounts.csv': text(['NO', '10', '11', '10']),
};
const schema = { ID: 'nullable int32', ACCOUNT: 'nullable int32', AMOUNT: 'string' };
const stagesWith = (rules, more) => ({
  TX: read('tx.csv', { header: true, schema }),
  ...(rules.KNOWN && { ACCOUNTS: read('accounts.csv') }),
  CHECKED: { type: 'validate', from: 'TX', rules },
  OUT: write('CHECKED', 'out.csv', { header: false }),
  ...more,
});
const POSITIVE = { expect: 'AsInteger(AMOUNT) > 0', severity: 'reject' };

test.each(Object.entries(SETTINGS))('rules reject, warn and count, with %s', async (_, settings) => {
  const project = new Project(FILES);
  const rules = {
    POSITIVE,
    ONE_ID: { unique: ['ID'], severity: 'reject' },
    KNOWN: { references: 'ACCOUNTS', on: { ACCOUNT: 'NO' }, severity: 'warn' },
    SMALL: { expect: 'ID < 9', atMost: 2 },
  };
  const more = {
    FAILED: write('CHECKED.failed', 'failed.csv', { header: false }),
    BAD: write('CHECKED.reject', 'bad.csv', { header: false }),
  };
  const { stages, warnings } = await project.run(stagesWith(rules, more), settings);
  expect(project.lines('out.csv')).toEqual(['1,10,5', ',99,2', ',10,3']);
  expect(project.rows('bad.csv')).toEqual([
    '1,10,7,ID,it breaks the rule ONE_ID',
    '2,11,-1,AMOUNT,it breaks the rule POSITIVE',
    '3,,x,AMOUNT,it breaks the rule POSITIVE',
  ]);
  expect(project.rows('failed.csv')).toEqual([
    ',10,3,SMALL,fail',
    ',99,2,KNOWN,warn',
    ',99,2,SMALL,fail',
    '1,10,7,ONE_ID,reject',
    '2,11,-1,POSITIVE,reject',
    '3,,x,POSITIVE,reject',
  ]);
  const counters = {
    rejected: 3,
    'broke POSITIVE': 2,
    'broke ONE_ID': 1,
    'broke KNOWN': 1,
    'broke SMALL': 2,
  };
  expect(stages.CHECKED).toEqual(counters);
  expect(warnings).toEqual([
    expect.stringContaining('1 of 6 rows broke the rule KNOWN; the first has ACCOUNT "99"'),
    'CHECKED rejected 3 rows',
  ]);
});

test('a rule past its tolerance fails the run, which publishes nothing and records its counts', async () => {
  const rules = { POSITIVE: { ...POSITIVE, atMost: '25%' }, ONE_ID: { unique: ['ID'] } };
  const project = new Project({ ...FILES, 'job.yaml': { stages: stagesWith(rules) } });
  const { message } = await project.failure('job.yaml');
  expect(message).toContain('2 of 6 rows broke the rule POSITIVE, and at most 25% may');
  expect(message).toMatch(/tx.csv:4\b.*1 of 6 rows broke the rule ONE_ID/);
  expect(message).toContain('The rejected rows are in');
  expect(project.has('out.csv')).toBe(false);
  const [run] = await listRuns({ folder: project.folder });
  expect(run.stages.CHECKED['broke POSITIVE']).toBe(2);
});

test('a compare does not take a rejected row for deleted', async () => {
  const project = new Project({ 'a.csv': 'K,N\na,1\nb,2\nc,3\n', 'b.csv': 'K,N\na,1\nb,0\n' });
  await project.run({
    A: read('a.csv'),
    B: read('b.csv'),
    CHECKED: { type: 'validate', from: 'B', rules: { SOME: { expect: "N <> '0'", severity: 'reject' } } },
    DIFF: { type: 'compare', before: 'A', after: 'CHECKED', key: ['K'], keep: ['N'] },
    OUT: write('DIFF', 'out.csv', { header: false }),
  });
  expect(project.lines('out.csv')).toEqual(['c,3,D']);
});

test('it runs though nothing reads it, and passes an input with no rows', async () => {
  const { OUT: _out, ...stages } = stagesWith({ ONE_ID: { unique: ['ID'], atMost: '1%' } });
  const project = new Project(FILES);
  expect((await project.failure(stages)).message).toContain('broke the rule ONE_ID');
  expect((await project.write({ 'tx.csv': 'ID,ACCOUNT,AMOUNT\n' }).run(stages)).status).toBe('ok');
});

test.each([
  [{}, 'at least one rule'],
  [{ A: { expect: 'ID > 0', unique: ['ID'] } }, 'one of expect, unique and references'],
  [{ A: { unique: ['IDS'] } }, 'IDS'],
  [{ KNOWN: { references: 'ACCOUNTS' } }, 'references goes with on'],
])('the rules %j are refused', async (rules, words) => {
  expect((await new Project(FILES).failure(stagesWith(rules))).message).toContain(words);
});

test('the metrics of a run that a rule has failed count its breaches', async () => {
  const project = new Project({ 'in.csv': 'n\n1\n0\n0\n' });
  const IT = { type: 'validate', from: 'IN', rules: { POSITIVE: { expect: 'n > 0' } } };
  await project.failure(
    { IN: read('in.csv'), IT, OUT: write('IT', 'out.csv') },
    { metricsFile: project.path('job.prom') },
  );
  expect(project.read('job.prom')).toMatch(/^restage_rule_breaches\{.*rule="POSITIVE".*\} 2$/m);
});
