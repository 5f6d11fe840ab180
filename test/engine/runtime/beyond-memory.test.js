// Each job reads four times its budget, with half of the rows under one key.
import { appendFileSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { Project, range, read, text, write } from '../../support/project.js';

const MiB = 2 ** 20;
const [BUDGET, ALLOWANCE] = [64 * MiB, 200e6];
const ROWS = 1_600_000;
const [COMMON, LAST] = [0, ROWS - 1];
const PROBE = `import { readFileSync, writeFileSync } from 'node:fs';
  process.on('exit', () => writeFileSync('peak', /VmHWM:\\s*(\\d+)/.exec(readFileSync('/proc/self/status', 'utf8'))[1]));`;

const folder = mkdtempSync(join(tmpdir(), 'restage-large-'));
const large = (name) => read(join(folder, name), { schema: { k: 'int32', n: 'int32', pad: 'string' } });

beforeAll(() => {
  for (const [name, letter] of [
    ['old.csv', 'o'],
    ['new.csv', 'n'],
  ]) {
    for (let first = 0; first < ROWS; first += 50_000) {
      const lines = range(50_000, (index) => first + index).map(
        (n) => `${n % 2 ? n : COMMON},${n},${letter.repeat(160)}`,
      );
      appendFileSync(join(folder, name), text(lines));
    }
  }
});
afterAll(() => rmSync(folder, { recursive: true }));

const counted = (stage, more) => ({
  ...more,
  IT: stage,
  TOTAL: { type: 'aggregate', from: 'IT', compute: { rows: 'count()', sum: 'sum(n)', pad: 'sum(Len(pad))' } },
  OUT: write('TOTAL', 'out.csv'),
});
const totals = (rows, sum) => `${rows},${sum},${160 * rows}`;
const [ODD_SUM, ALL_SUM] = [(ROWS / 2) ** 2, (ROWS * LAST) / 2];
const KEYS = { type: 'generate', rows: ROWS, columns: { k: '@INROWNUM - 1', filler: 'Space(20)' } };

const JOBS = {
  sort: [
    {
      IT: { type: 'sort', from: 'IN', by: ['k desc'] },
      END: { type: 'tail', from: 'IT', rows: 1 },
      OUT: write('END', 'out.csv'),
    },
    `${COMMON},${LAST - 1},${'o'.repeat(160)}`,
  ],
  join: [counted({ type: 'join', left: 'KEYS', right: 'IN', key: ['k'] }, { KEYS }), totals(ROWS, ALL_SUM)],
  lookup: [
    counted({ type: 'lookup', from: 'KEYS', in: 'IN', on: ['k'], missing: 'drop' }, { KEYS }),
    totals(ROWS / 2 + 1, ODD_SUM),
  ],
  aggregate: [
    counted({
      type: 'aggregate',
      from: 'IN',
      by: ['k'],
      compute: { n: 'count_distinct(n)', pad: 'last(pad)' },
    }),
    totals(ROWS / 2 + 1, ROWS),
  ],
  dedupe: [
    counted({ type: 'dedupe', from: 'IN', key: ['k', 'pad'], keep: 'last' }),
    totals(ROWS / 2 + 1, ODD_SUM + LAST - 1),
  ],
  compare: [
    counted(
      { type: 'compare', before: 'IN', after: 'NEW', key: ['k'], duplicates: 'last' },
      { NEW: large('new.csv') },
    ),
    totals(ROWS / 2 + 1, ODD_SUM + LAST - 1),
  ],
};

test.runIf(process.platform === 'linux').each(Object.entries(JOBS))(
  '%s keeps to its budget',
  (_, [stages, expected]) => {
    const project = new Project({
      'job.yaml': { stages: { IN: large('old.csv'), ...stages } },
      'probe.mjs': PROBE,
    });
    const flags = ['--nodes', '2', '--memory', String(BUDGET), '--json'];
    const { status, stdout, stderr } = project.command('restage', ['run', 'job.yaml', ...flags], {
      NODE_OPTIONS: '--import ./probe.mjs',
    });
    expect(status, stderr).toBe(0);
    expect(JSON.parse(stdout).bytesRead).toBeGreaterThan(4 * BUDGET);
    expect(project.lines('out.csv')).toEqual([expected]);
    expect(1024 * Number(project.read('peak'))).toBeLessThan(BUDGET + ALLOWANCE);
    expect(project.files('state/scratch')).toEqual([]);
  },
);
