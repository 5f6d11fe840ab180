// Runs restage and its peers as whole processes, in turn, checks that their rows are equal, and prints the figures.
import { mkdirSync, rmSync } from 'node:fs';
import { availableParallelism, cpus } from 'node:os';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { formatBytes } from '../config/limits.ts';
import { clusterChecks } from './cluster.ts';
import { consoleChecks } from './console.ts';
import { deliveryChecks } from './deliveries.ts';
import { developingChecks } from './developing.ts';
import { fileWorkloads } from './files.ts';
import { historyWorkloads } from './history.ts';
import { interfaceChecks } from './interfaces.ts';
import { type Measure, measure, median, warm } from './measure.ts';
import { nightlyWorkloads } from './nightly.ts';
import { operationChecks } from './operations.ts';
import { fingerprint } from './same-rows.ts';
import { serverChecks } from './servers.ts';
import { sizeChecks } from './sizes.ts';
import { snapshot } from './snapshots.ts';
import { stageWorkloads } from './stages.ts';
import { storageWorkloads } from './storage.ts';
import { type Table, tables } from './tables.ts';
import { type Bench, benchFor, type Engine, ENGINES, type Workload } from './workload.ts';

const { values: flags } = parseArgs({
  options: {
    rows: { type: 'string' },
    runs: { type: 'string', default: '3' },
    only: { type: 'string', default: '' },
    table: { type: 'string' },
    engines: { type: 'string', default: ENGINES.join() },
  },
});
const root = process.cwd();
const data = join(root, 'bench', 'data');
const isChosen = (name: string): boolean => new RegExp(flags.only, 'i').test(name);

const rowsOf = (table: Table): number => Number(flags.rows ?? table.rows);

function freshBench(table: Table, rows: number, engine: Engine): Bench & { folder: string } {
  const folder = join(data, 'work', engine);
  rmSync(folder, { recursive: true, force: true });
  mkdirSync(folder, { recursive: true });
  const file: Bench['file'] = (which, count = rows) =>
    snapshot(join(data, `${table.name}-${count}`), table, count, which);
  return { ...benchFor(table, rows, file, folder, root), folder };
}

async function runOnce(
  workload: Workload,
  table: Table,
  engine: Engine,
  checks: boolean,
): Promise<{ measured: Measure; rows: string } | undefined> {
  const bench = freshBench(table, rowsOf(table), engine);
  const way = workload.ways(bench)[engine];
  if (!way) return undefined;
  for (const command of way.setUp ?? []) measure(command, bench.folder);
  warm(bench.folder, way.timed);
  const measured = measure(way.timed, bench.folder);
  let rows = '';
  for (const command of checks ? (way.export ?? []) : []) measure(command, bench.folder);
  for (const output of checks ? (workload.outputs?.(table) ?? ['out.csv']) : []) {
    rows += await fingerprint(
      join(bench.folder, output),
      Object.keys(table.surrogates),
      workload.isOrdered ?? false,
    );
  }
  return { measured, rows };
}

async function compareEngines(workload: Workload, table: Table): Promise<void> {
  const engines = ENGINES.filter((engine) => flags.engines.includes(engine));
  const measures = new Map<Engine, Measure[]>();
  const answers = new Set<string>();
  for (let run = 0; run < Number(flags.runs); run++) {
    for (const engine of engines) {
      const checks = run === 0 && engines.length > 1;
      const result = await runOnce(workload, table, engine, checks);
      if (result) measures.set(engine, [...(measures.get(engine) ?? []), result.measured]);
      if (result && checks) answers.add(result.rows);
    }
    if (answers.size > 1)
      throw new Error(`${workload.name}: the engines' rows differ:\n${[...answers].join('\n')}`);
  }
  const [own, ...peers] = ENGINES.map((engine) => measures.has(engine) && median(measures.get(engine)!));
  const ratio =
    Math.min(...peers.map((peer) => (peer ? peer.seconds : Infinity))) / (own ? own.seconds : NaN);
  const cells = [own, ...peers].map((one) =>
    one ? `${one.seconds.toFixed(2)} s, ${formatBytes(one.peakBytes)}` : '',
  );
  const verdict = Number.isFinite(ratio)
    ? `${ratio.toFixed(1)}x${ratio < workload.least ? ` (short of ${workload.least}x)` : ''}`
    : '';
  console.log(`| ${[workload.name, ...cells, verdict].join(' | ')} |`);
}

console.log(
  `${availableParallelism()} cores (${process.arch}, ${cpus()[0].model}), Node ${process.version}, median of ${flags.runs}`,
);
for (const table of tables.filter(({ name }) => flags.table?.split(',').includes(name) ?? true)) {
  console.log(
    `\n| ${table.name}, ${rowsOf(table)} rows | restage | DuckDB | Polars | Times faster |\n|---|---|---|---|---|`,
  );
  for (const workload of [
    ...nightlyWorkloads,
    ...storageWorkloads,
    ...fileWorkloads,
    ...stageWorkloads,
    ...historyWorkloads,
  ].filter(({ name }) => isChosen(name)))
    await compareEngines(workload, table);
  const checks = [
    ...sizeChecks,
    ...deliveryChecks,
    ...developingChecks,
    ...interfaceChecks,
    ...operationChecks,
    ...consoleChecks,
    ...serverChecks,
    ...clusterChecks,
  ];
  for (const { name, run } of checks.filter((check) => isChosen(check.name))) {
    console.log(
      `| ${name} | ${await run((rows) => freshBench(table, rows, 'restage'), rowsOf(table))} | | | |`,
    );
  }
}
rmSync(join(data, 'work'), { recursive: true, force: true });
