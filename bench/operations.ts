// What it costs to run unattended.
import { writeFileSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { findProject } from '../config/project.ts';
import { History } from '../engine/nights/history/history.ts';
import { written } from './jobs.ts';
import { measure, median } from './measure.ts';
import { type FreshBench, named, type SizeCheck, timeOf } from './sizes.ts';
import type { Workload } from './workload.ts';

const STORED_RUNS = 100_000;
export const CRASHED_RUN = 6;
/** So they fill 347 nights. */
const RUN_GAP_MS = 300_000;

function beside(
  plain: Workload,
  ways: Workload['ways'],
  turns: number,
  fixedRows?: number,
): SizeCheck['run'] {
  return (fresh, rows) => {
    const pairs = Array.from({ length: turns }, () =>
      [plain, { ...plain, ways }].map((workload) => timeOf(workload, fresh, fixedRows ?? rows, 1)),
    );
    const [without, withIt] = [0, 1].map((side) => median(pairs.map((pair) => pair[side])).seconds);
    return `${withIt.toFixed(3)} s beside ${without.toFixed(3)} s, ${(withIt / without).toFixed(2)} times`;
  };
}

const withBaseline: Workload['ways'] = ({ job, file, table }) => {
  const COMPARE = { type: 'compare', baseline: 'T', after: 'NEW', key: table.key } as const;
  const stages = { NEW: { type: 'read', path: '#FILE#' } as const, COMPARE, OUT: written('COMPARE') };
  const night = (day: number, which: 'old' | 'new', ...flags: string[]): string[] =>
    job(
      'load',
      { params: { FILE: '' }, stages },
      '--bizdate',
      `2026030${day}`,
      '-p',
      `FILE=${file(which)}`,
      ...flags,
    );
  return { restage: { setUp: [night(1, 'old', '--first-load'), night(2, 'old')], timed: night(3, 'new') } };
};

const chain = named('The three-job chain, a normal night');

const withMetrics: Workload['ways'] = (bench) => {
  const { setUp, timed } = chain.ways(bench).restage;
  return { restage: { setUp, timed: [...timed, '--metrics-file', 'run.prom', '--metrics-port', '0'] } };
};

export function withOneRun(fresh: FreshBench, rows = 1000): ReturnType<FreshBench> {
  const bench = fresh(rows);
  writeFileSync(join(bench.folder, 'restage.yaml'), '');
  measure(bench.job('idle', { steps: { SET: { variables: { A: '1' } } } }), bench.folder);
  return bench;
}

export async function fillHistory(folder: string): Promise<void> {
  await History.use(findProject(folder), 'write', async (history) => {
    const [run, { store }] = [(await history.latestOf('idle'))!, history];
    const entries = [...history.entriesOf(run)].map(({ id, ...entry }) => entry);
    store.transact(() => {
      store.put(['count', 'batch'], STORED_RUNS);
      for (let batch = 2; batch <= STORED_RUNS; batch++) {
        const atMs = run.atMs - (STORED_RUNS - batch) * RUN_GAP_MS;
        const hasCrashed = batch === CRASHED_RUN;
        const firstEntry = history.addEntries(
          'idle',
          entries.slice(0, hasCrashed ? 1 : undefined).map((entry) => ({ ...entry, batch })),
        );
        for (const key of [
          ['run', batch],
          ['last', 'idle'],
        ])
          store.put(key, {
            ...run,
            batch,
            wave: batch,
            firstEntry,
            atMs,
            ...(hasCrashed && { status: 'running', endMs: undefined }),
          });
        store.put(['of', 'idle', batch], true);
      }
    });
  });
}

async function asking(fresh: FreshBench): Promise<string> {
  const { folder, command } = withOneRun(fresh);
  process.env.RESTAGE_PROJECTS = dirname(folder);
  const time = (): string =>
    median(
      Array.from({ length: 15 }, () =>
        measure(command('dsjob', '-jobinfo', basename(folder), 'idle'), folder),
      ),
    ).seconds.toFixed(3);
  const withOne = time();
  await fillHistory(folder);
  return `${withOne} s and ${time()} s`;
}

export const operationChecks: SizeCheck[] = [
  { name: 'The next night with a baseline', run: beside(named('The next night'), withBaseline, 7) },
  // The cost does not grow with the rows, and would be lost in the noise of a large run.
  { name: '1,000 rows: the chain with metrics', run: beside(chain, withMetrics, 21, 1000) },
  { name: 'dsjob -jobinfo with 1 and 100,000 runs stored', run: asking },
];
