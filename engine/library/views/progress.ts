import type { History } from '../../nights/history/history.ts';
import { isWithin } from '../../nights/history/job-trace.ts';
import {
  hasSucceeded,
  type NodeStatus,
  type RunProgress,
  type RunRecord,
} from '../../nights/history/records.ts';
import type { Progress } from './types.ts';

type NodeEntry = [name: string, status: NodeStatus];

/** A container shows the first of these that one of its stages has. */
const PRECEDENCE: NodeStatus[] = [
  'failed',
  'crashed',
  'stopped',
  'running',
  'waiting',
  'warning',
  'not run',
  'ok',
];

/** For a run whose record is all that was kept. */
function nodesIn({ steps, links }: RunRecord): Record<string, NodeStatus> {
  const ofStep = ([name, status]: [string, string]) => [
    name.replaceAll('.', '/'),
    status === 'skipped' ? 'ok' : status,
  ];
  return Object.fromEntries(
    steps
      ? Object.entries(steps).map(ofStep)
      : Object.keys(links ?? {}).map((link) => [link.split('.')[0], 'ok']),
  );
}

/** What became of a stage or a step that had not ended when its run did. */
function settled(status: NodeStatus, { status: ending }: RunRecord): NodeStatus {
  if (ending === 'running' || (status !== 'running' && status !== 'waiting')) return status;
  if (status === 'waiting') return 'not run';
  return ending === 'crashed' ? 'crashed' : 'stopped';
}

function withContainers(stages: NodeEntry[]): NodeEntry[] {
  const containers = new Set(
    stages.flatMap(([name]) => [...name.matchAll(/\//g)].map(({ index }) => name.slice(0, index))),
  );
  const statusOf = (container: string): NodeStatus =>
    PRECEDENCE.find((wanted) => stages.some(([name, own]) => own === wanted && isWithin(name, container)))!;
  return [...stages, ...[...containers].map((container): NodeEntry => [container, statusOf(container)])];
}

export function progressOf({ store }: History, run: RunRecord): Progress {
  const kept = store.get<RunProgress>(['progress', run.batch]) ?? {};
  const nodes = Object.entries(kept.nodes ?? nodesIn(run)).map(([name, status]): NodeEntry => [
    name,
    settled(status, run),
  ]);
  const common = { links: run.links ?? kept.links ?? {}, partitions: kept.partitions ?? {} };
  if (run.kind === 'job') {
    const failed = (run.failedStages ?? []).map((name): NodeEntry => [name, 'failed']);
    return {
      ...common,
      fraction: hasSucceeded(run.status) ? 1 : (kept.fraction ?? 0),
      label: run.status === 'running' ? kept.label : undefined,
      nodes: Object.fromEntries(withContainers([...new Map([...nodes, ...failed])])),
    };
  }
  const steps = nodes.filter(([name]) => !name.includes('/'));
  const having = (...wanted: NodeStatus[]): string[] =>
    steps.filter(([, status]) => wanted.includes(status)).map(([name]) => name);
  const done =
    run.status === 'running' ? having('ok', 'warning', 'failed', 'not run') : having('ok', 'warning');
  return {
    ...common,
    fraction: hasSucceeded(run.status) ? 1 : done.length / (steps.length || 1),
    label: having('running').join(', ') || undefined,
    nodes: Object.fromEntries(nodes),
  };
}
