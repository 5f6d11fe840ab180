// Keeps Prometheus gauges in step with the events of runs. Each tells of the latest run of a job.
import { createRequire } from 'node:module';
import { basename } from 'node:path';
import type * as Prometheus from 'prom-client';
import type { Project } from '../../../config/project.ts';
import { breachesIn, type Counts, type RunEvent } from '../../contract/events.ts';

const STATUSES = ['running', 'ok', 'warning', 'failed', 'stopped'];
/** Prometheus gives the label `job` a meaning of its own. */
const RUN_LABELS = ['project', 'job_name', 'invocation'];

const GAUGES = {
  status: ['1 for the status that the run has, and 0 for the others.', 'status'],
  duration_seconds: ['How long the run took.'],
  last_success_timestamp_seconds: ['When a run last ended well.'],
  progress_ratio: ['How far the job has come, from 0 to 1.'],
  link_rows: ['Rows on a link.', 'link'],
  partition_rows: ['Rows that flowed on a link in one partition.', 'link', 'partition'],
  changed_rows: ["A compare's inserts, updates and deletes.", 'stage', 'change'],
  rejected_rows: ['Rows that a stage set aside.', 'stage'],
  rule_breaches: ['Rows that broke a rule of a validate stage.', 'stage', 'rule'],
  keys_made: ['New surrogate keys.', 'stage'],
  read_bytes: ['The size of the files and datasets read.'],
  spilled_bytes: ['What was written to the scratch disks.'],
  pool_busy_seconds: ["The time of the job's tasks together."],
  pool_threads: ['The threads that the job had.'],
};

type Instance = Pick<RunEvent, 'job' | 'invocation'>;
type Name = keyof typeof GAUGES;
type Sample = [name: Name, labels: Record<string, string | number>, value?: number];

export const projectLabel = ({ folder, env }: Project): string => basename(folder) + (env ? `/${env}` : '');

function samplesOf({ links = {}, partitions = {}, stages = {}, ...totals }: Partial<Counts>): Sample[] {
  const counted = (name: Name, counter: string, more = {}): Sample[] =>
    Object.entries(stages).flatMap(([stage, counters]): Sample[] =>
      counter in counters ? [[name, { stage, ...more }, counters[counter]]] : [],
    );
  return [
    ...Object.entries(links).map(([link, rows]): Sample => ['link_rows', { link }, rows]),
    ...Object.entries(partitions).flatMap(([link, all]) =>
      all.map((rows, partition): Sample => ['partition_rows', { link, partition }, rows]),
    ),
    ...['insert', 'update', 'delete'].flatMap((change) => counted('changed_rows', `${change}s`, { change })),
    ...counted('rejected_rows', 'rejected'),
    ...Object.entries(stages).flatMap(([stage, counters]) =>
      breachesIn(counters).map(([rule, rows]): Sample => ['rule_breaches', { stage, rule }, rows]),
    ),
    ...counted('keys_made', 'keysMade'),
    ['read_bytes', {}, totals.bytesRead],
    ['spilled_bytes', {}, totals.spilledBytes],
    ['pool_busy_seconds', {}, totals.busySeconds],
    ['pool_threads', {}, totals.threads],
  ];
}

/** The latest samples of one run of a command, and of the jobs in it. */
export class Samples {
  readonly #project: string;
  readonly #instances = new Map<
    string,
    { labels: Record<string, string>; status: Sample[]; counts: Sample[] }
  >();

  constructor(project: string) {
    this.#project = project;
  }

  #of({ job, invocation = '' }: Instance): { status: Sample[]; counts: Sample[] } {
    const labels = { project: this.#project, job_name: job, invocation };
    const key = JSON.stringify(labels);
    const own = this.#instances.get(key) ?? { labels, status: [], counts: [] };
    this.#instances.set(key, own);
    return own;
  }

  count(instance: Instance, counts: Partial<Counts>, fraction: number): void {
    this.#of(instance).counts = [...samplesOf(counts), ['progress_ratio', {}, fraction]];
  }

  take(event: RunEvent): void {
    const own = this.#of(event);
    if (event.type === 'start') own.counts = [];
    if (event.type === 'progress' && event.counts)
      this.count(event, event.counts, (event.phase - 1 + event.fraction) / event.phases);
    if (event.type === 'checkFailed') this.count(event, event.counts, 1);
    if (event.type === 'end') this.count(event, event.report, 1);
    if (event.type !== 'status') return;
    own.status = STATUSES.map((status) => ['status', { status }, Number(status === event.status)]);
    if (event.status !== 'running') own.status.push(['duration_seconds', {}, event.seconds]);
    if (event.lastSuccessMs)
      own.status.push(['last_success_timestamp_seconds', {}, event.lastSuccessMs / 1000]);
  }

  get all(): Sample[] {
    return [...this.#instances.values()].flatMap(({ labels, status, counts }) =>
      [...status, ...counts].map(([name, own, value]): Sample => [name, { ...labels, ...own }, value]),
    );
  }
}

export function registryOf(sources: Iterable<Samples>): Prometheus.Registry {
  // The library's index would load its cluster support and default collectors too, in ten times as long.
  const load = createRequire(import.meta.url);
  const Gauge = load('#bundles/prom-client/lib/gauge') as typeof Prometheus.Gauge;
  const Registry = load('#bundles/prom-client/lib/registry') as typeof Prometheus.Registry;
  const registry = new Registry();
  const samples = [...sources].flatMap(({ all }) => all);
  for (const [name, [help, ...labelNames]] of Object.entries(GAUGES)) {
    const gauge = new Gauge({
      name: `restage_${name}`,
      help,
      labelNames: [...RUN_LABELS, ...labelNames],
      registers: [registry],
    });
    for (const [own, labels, value] of samples)
      if (own === name && value !== undefined) gauge.set(labels, value);
  }
  return registry;
}
