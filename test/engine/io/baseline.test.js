import { cpSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { Project, read, SETTINGS, text, write } from '../../support/project.js';
import { runs } from '../../support/setup.js';

/** A compare, and then a step that fails on request. `warehouse` takes whatever the compare sends, even on such a night. */
class Nights {
  warehouse = new Map();

  constructor({ isDerived = false, options = {} } = {}) {
    const stages = {
      IN: read('in.csv', { header: true, schema: { k: 'int32', v: 'int32' } }),
      BAD: write('IN.reject', 'bad.csv'),
      ...(isDerived && { SAME: { type: 'transform', from: 'IN', set: { v: 'v' } } }),
      CHANGES: {
        type: 'compare',
        baseline: 'T',
        after: isDerived ? 'SAME' : 'IN',
        key: ['k'],
        maxDeletes: '100%',
      },
      OUT: write('CHANGES', 'out.csv'),
    };
    const steps = {
      COMPARE: { job: 'job.yaml' },
      LOAD: { command: ['test', '!', '-f', 'broken'], after: 'COMPARE' },
    };
    this.project = new Project({ 'job.yaml': { stages }, 'seq.yaml': { steps } });
    this.options = { firstLoad: true, ...options };
  }

  async night(lines, fails = false) {
    const { project } = this;
    project.write({ 'in.csv': text(['k,v', ...lines]), ...(fails && { broken: '' }) });
    if (fails) expect((await project.failure('seq.yaml', this.options)).message).toContain('LOAD');
    else await project.run('seq.yaml', this.options);
    this.options.firstLoad = false;
    for (const name of ['in.csv', 'broken']) rmSync(project.path(name), { force: true });
    const changes = project.rows('out.csv');
    for (const [key, value, flag] of changes.map((line) => line.split(',')))
      if (flag === 'D') this.warehouse.delete(key);
      else this.warehouse.set(key, value);
    return changes;
  }
}

test('each night is compared with the last that was loaded, though its file is gone', async () => {
  const nights = new Nights();
  expect(await nights.night(['1,1', '2,2'])).toEqual(['1,1,I', '2,2,I']);
  expect(await nights.night(['1,1', '2,3'], true)).toEqual(['2,3,U']);
  expect(await nights.night(['2,3', '4,4'])).toEqual(['1,1,D', '2,3,U', '4,4,I']);
  expect(await nights.night(['2,3', '4,4'])).toEqual([]);
});

test('a corrected delivery takes back what a failed night sent', async () => {
  const nights = new Nights();
  await nights.night(['1,1', '2,2', '3,3']);
  await nights.night(['1,9', '3,3', '7,7'], true);
  expect((await nights.night(['1,1', '2,2', '3,3'])).map((line) => line.replace(/[IU]$/, 'put'))).toEqual([
    '1,1,put',
    '2,2,put',
    '7,7,D',
  ]);
});

test.each(Object.keys(SETTINGS).slice(0, 3))(
  'whatever fails or is rejected, a good night leaves the warehouse as delivered: %s',
  async (name) => {
    const snapshot = fc.dictionary(fc.constantFrom(...'12345'), fc.constantFrom('0', '1', '2', 'bad'), {
      minKeys: 1,
    });
    const check = async (isDerived, history, last) => {
      const nights = new Nights({ isDerived, options: SETTINGS[name] });
      const lines = (rows) => Object.entries(rows).map(String);
      for (const [rows, fails] of history) await nights.night(lines(rows), fails);
      const clean = Object.fromEntries(
        Object.entries(last).map(([key, value]) => [key, value.replace('bad', '1')]),
      );
      await nights.night(lines(clean));
      expect(Object.fromEntries(nights.warehouse)).toEqual(clean);
      nights.project.remove();
    };
    await fc.assert(
      fc.asyncProperty(
        fc.boolean(),
        fc.array(fc.tuple(snapshot, fc.boolean()), { minLength: 1, maxLength: 4 }),
        snapshot,
        check,
      ),
      runs(15),
    );
  },
);

test('a baseline that is not there is an error, unless it is the first load', async () => {
  const { project } = new Nights();
  expect((await project.write({ 'in.csv': 'k,v\n1,1\n' }).failure('job.yaml')).message).toMatch(
    /there is no baseline T[^]*--first-load/,
  );
});

test('a run of only some steps does not advance it', async () => {
  const nights = new Nights();
  await nights.night(['1,1']);
  await nights.project.write({ 'in.csv': 'k,v\n1,2\n' }).run('seq.yaml', { endAt: 'COMPARE' });
  expect(await nights.night(['1,2'])).toEqual(['1,2,U']);
});

test('a restored baseline works, and a damaged one is refused', async () => {
  const nights = new Nights();
  const { project } = nights;
  await nights.night(['1,1', '2,2']);
  cpSync(project.path('state'), project.path('backup'), { recursive: true });
  rmSync(project.path('state'), { recursive: true });
  cpSync(project.path('backup'), project.path('state'), { recursive: true });
  expect(await nights.night(['1,1', '2,3'])).toEqual(['2,3,U']);
  const copy = project.path(
    `state/baselines/${project.files('state/baselines').findLast((name) => name.endsWith('in.csv'))}`,
  );
  writeFileSync(copy, readFileSync(copy, 'utf8').replace('2,3', '2,4'));
  expect((await project.write({ 'in.csv': 'k,v\n1,1\n2,4\n' }).failure('job.yaml')).message).toContain(
    'the baseline is damaged',
  );
});

test('what it stores does not grow with the nights', async () => {
  const nights = new Nights({ isDerived: true });
  const sizes = [];
  for (let night = 0; night < 16; night++) {
    await nights.night([`1,${night}`, '2,bad'], night % 3 === 1);
    sizes.push(nights.project.read('state/baselines/T/a-sent.ds').length);
  }
  expect(Math.max(...sizes)).toBeLessThan(2 * sizes[0]);
});

test('a tolerated wait that keeps the load from running holds it back', async () => {
  const nights = new Nights();
  const steps = {
    COMPARE: { job: 'job.yaml' },
    GATE: { wait: 'never', still: 0, timeout: '0.01s', tolerate: true, after: 'COMPARE' },
    LOAD: { command: ['true'], after: 'GATE' },
  };
  const { project } = nights;
  await project
    .write({ 'in.csv': 'k,v\n1,1\n', never: '', 'gated.yaml': { steps } })
    .run('gated.yaml', { firstLoad: true });
  rmSync(project.path('never'));
  await project.write({ 'in.csv': 'k,v\n1,2\n' }).run('gated.yaml');
  const { steps: last } = await project.write({ never: '' }).run('gated.yaml');
  expect(last.COMPARE.stages.CHANGES.updates).toBe(1);
  expect((await project.run('gated.yaml')).steps.COMPARE.stages.CHANGES.updates).toBe(0);
});

test('a row with a bad value in an ignored column is still deleted when it goes', async () => {
  const stages = {
    IN: read('in.csv', { header: true, schema: { k: 'int32', at: 'date' } }),
    BAD: write('IN.reject', 'bad.csv'),
    CHANGES: { type: 'compare', baseline: 'T', after: 'IN', key: ['k'], ignore: ['at'] },
    OUT: write('CHANGES', 'out.csv'),
  };
  const project = new Project();
  for (const last of ['2,2026-01-01\n', '2,N/A\n', ''])
    await project.write({ 'in.csv': `k,at\n1,2026-01-01\n${last}` }).run(stages, { firstLoad: true });
  expect(project.lines('out.csv')).toEqual(['2,2026-01-01,D']);
});

test('what a failed night sent need not fit the schema that mends it', async () => {
  const stages = (schema) => ({
    IN: read('in.csv', { header: true, schema }),
    CHANGES: { type: 'compare', baseline: 'T', after: 'IN', key: ['k'] },
    OUT: write('CHANGES', 'out.csv'),
  });
  const project = new Project({
    'in.csv': 'k,v\n1,x\n2,y\n3,7\n4,4\n',
    'job.yaml': { stages: stages(), after: ['false'] },
  });
  await project.failure('job.yaml', { firstLoad: true });
  await project.write({ 'in.csv': 'k,v\n1,1\n4,4\n' }).run(stages({ k: 'int32', v: 'int32' }));
  expect(project.rows('out.csv')).toEqual(['1,1,I', '2,,D', '3,7,D', '4,4,I']);
});
