// How restage's own time goes with the size of its input.
import { formatBytes } from '../config/limits.ts';
import { type Measure, measure, median, warm } from './measure.ts';
import { nightlyWorkloads } from './nightly.ts';
import { stored } from './sources.ts';
import type { Bench, Workload } from './workload.ts';

export type FreshBench = (rows: number) => Bench & { folder: string };

export interface SizeCheck {
  name: string;
  run(fresh: FreshBench, rows: number): string | Promise<string>;
}

const SMALL_ROWS = 1000;

export function timeOf(workload: Workload, fresh: FreshBench, rows: number, runs: number): Measure {
  const once = (): Measure => {
    const bench = fresh(rows);
    const { setUp = [], timed } = workload.ways(bench).restage;
    for (const command of setUp) measure(command, bench.folder);
    warm(bench.folder, timed);
    return measure(timed, bench.folder, rows > SMALL_ROWS);
  };
  return median(Array.from({ length: runs }, once));
}

function small(workload: Workload, fresh: FreshBench): string {
  const bare = median(Array.from({ length: 15 }, () => measure(['-e', '0'], '.', false))).seconds;
  const { seconds } = timeOf(workload, fresh, SMALL_ROWS, 15);
  return `${seconds.toFixed(3)} s, ${(seconds / bare).toFixed(1)} times \`node -e 0\``;
}

function tenfold(workload: Workload, fresh: FreshBench, rows: number): string {
  const [tenth, whole] = [rows / 10, rows].map((count) => timeOf(workload, fresh, count, 3));
  const memory = [tenth, whole].map(({ peakBytes }) => formatBytes(peakBytes)).join(' to ');
  return `${(whole.seconds / tenth.seconds).toFixed(1)} times the time; ${memory}`;
}

function inspecting(fresh: FreshBench, rows: number): string {
  const times = [rows, rows / 1000].map((count) => {
    const bench = fresh(count);
    const { dataset } = stored(bench, 'old');
    return [['describe'], ['dump', '-n', '10']].map((args) =>
      median(
        Array.from({ length: 9 }, () => measure(bench.command('orchadmin', ...args, dataset), bench.folder)),
      ).seconds.toFixed(3),
    );
  });
  return `describe ${times[0][0]} s and ${times[1][0]} s; dump -n 10 ${times[0][1]} s and ${times[1][1]} s`;
}

export const named = (name: string): Workload => nightlyWorkloads.find((workload) => workload.name === name)!;

export const sizeChecks: SizeCheck[] = [
  ...['Compare two files', 'Trim, convert and write', 'The three-job chain, a normal night'].map((name) => ({
    name: `1,000 rows: ${name}`,
    run: (fresh: FreshBench) => small(named(name), fresh),
  })),
  { name: 'orchadmin on a large and a small dataset', run: inspecting },
  ...['Compare two files', 'The three-job chain, the first night'].map((name) => ({
    name: `Ten times the rows: ${name}`,
    run: (fresh: FreshBench, rows: number) => tenfold(named(name), fresh, rows),
  })),
];
