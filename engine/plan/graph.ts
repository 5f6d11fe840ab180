// The parts of a job, and the links between them.
import type { AptNode } from '../../config/apt.ts';
import type { Position } from '../../config/diagnostics.ts';
import type { Link } from '../contract/link.ts';
import type { OperatorSpec, SinkSpec, SourceSpec, Step } from '../contract/planner.ts';
import { union } from '../flow/columns.ts';

export interface StageInfo {
  name: string;
  at?: Position;
  nodes: AptNode[];
  isIdempotent?: boolean;
}

export type Role =
  | { kind: 'source'; spec: SourceSpec<unknown, unknown, unknown> }
  | { kind: 'operator'; spec: OperatorSpec<unknown, unknown> }
  /** A tap is a sink that has no phase: another source runs it. */
  | { kind: 'sink' | 'tap'; spec: SinkSpec<unknown, unknown> };

interface Tally {
  /** For each output, the rows of each partition. */
  rows: number[][];
  counters: Record<string, number>;
}

/** What one task counted in one part. */
export interface Counted {
  node: number;
  feed: number;
  partition: number;
  rows: number[];
  counters: Record<string, number>;
}

const sumOf = (counts: number[] = []): number => counts.reduce((sum, count) => sum + count, 0);

export type Node = Step &
  Role & {
    id: number;
    stage: StageInfo;
    links: Link[];
    /** What reads each output. */
    readers: Node[][];
    /** For each feed. */
    tallies: Tally[];
  };

/** One way by which rows reach a node: their source, and each step after it. */
export interface Route {
  source: Node;
  hops: { output: number; node: Node; feed: number }[];
}

export class Graph {
  readonly nodes: Node[] = [];
  readonly #byStage = new Map<string, Node[]>();
  readonly #routes = new Map<Node, Route[]>();
  readonly #wanted = new Map<Node, (number[] | null)[]>();

  add(stage: StageInfo, role: Role): Node {
    const shapes = 'outputs' in role.spec ? role.spec.outputs : [];
    const node: Node = {
      ...role,
      id: this.nodes.length,
      stage,
      receipts: [],
      after: [...(role.spec.after ?? [])],
      links: [],
      readers: shapes.map(() => []),
      tallies: [],
    };
    node.links = shapes.map(
      ({ schema, ordered, branched, span, bytes, partitioning, sortedBy, losses }, output) => ({
        ...{ schema, ordered, branched, span, bytes, partitioning, sortedBy, losses },
        feeds: [{ step: node, output }],
      }),
    );
    if (role.kind !== 'source')
      for (const { step, output } of role.spec.input.feeds) (step as Node).readers[output].push(node);
    this.nodes.push(node);
    this.#byStage.set(stage.name, [...this.nodesOf(stage.name), node]);
    return node;
  }

  nodesOf(stage: string): Node[] {
    return this.#byStage.get(stage) ?? [];
  }

  routesTo(node: Node): Route[] {
    if (node.kind === 'source') return [{ source: node, hops: [] }];
    if (!this.#routes.has(node)) {
      const above = node.spec.input.feeds.flatMap(({ step, output }) =>
        this.routesTo(step as Node).map((route) => ({ route, output })),
      );
      this.#routes.set(
        node,
        above.map(({ route, output }, feed) => ({ ...route, hops: [...route.hops, { output, node, feed }] })),
      );
    }
    return this.#routes.get(node)!;
  }

  /** Whether all of a link's rows flow, because some sink needs them. */
  isDrained({ feeds }: Link): boolean {
    const seen = new Set<Node>();
    const leadsToSink = (node: Node): boolean => {
      if (seen.has(node) || node.spec.stopsEarly) return false;
      seen.add(node);
      return node.kind !== 'operator' || node.readers.flat().some(leadsToSink);
    };
    return feeds.every(
      ({ step, output }) => (seen.clear(), (step as Node).readers[output].some(leadsToSink)),
    );
  }

  wanted({ feeds }: Link): number[] {
    return union(...feeds.map(({ step, output }) => this.#wantedOf(step as Node)[output] ?? []));
  }

  #wantedOf(node: Node): (number[] | null)[] {
    if (!this.#wanted.has(node)) {
      const needs = (reader: Node): number[] => readsOf(reader, () => this.#wantedOf(reader));
      this.#wanted.set(
        node,
        node.readers.map((readers) => (readers.length > 0 ? union(...readers.map(needs)) : null)),
      );
    }
    return this.#wanted.get(node)!;
  }

  /** Takes a phase's counts. A part that runs in several phases sees the same rows in each, so they are not added up. */
  tally(parts: Counted[]): void {
    const sums = new Map<string, Tally & { node: number; feed: number }>();
    for (const { node, feed, partition, rows, counters } of parts) {
      const sum = sums.get(`${node} ${feed}`) ?? {
        node,
        feed,
        rows: rows.map((): number[] => []),
        counters: {} as Tally['counters'],
      };
      sums.set(`${node} ${feed}`, sum);
      rows.forEach(
        (count, output) => (sum.rows[output][partition] = (sum.rows[output][partition] ?? 0) + count),
      );
      for (const [name, amount] of Object.entries(counters))
        sum.counters[name] = (sum.counters[name] ?? 0) + amount;
    }
    for (const { node, feed, rows, counters } of sums.values()) {
      const { tallies } = this.nodes[node];
      const earlier = tallies[feed];
      for (const [name, amount] of Object.entries(earlier?.counters ?? {}))
        counters[name] = Math.max(amount, counters[name] ?? 0);
      const most = rows.map((own, output) =>
        sumOf(earlier?.rows[output]) > sumOf(own) ? earlier.rows[output] : own,
      );
      this.nodes[node].tallies = Object.assign(tallies.slice(), { [feed]: { rows: most, counters } });
    }
  }

  /** Looks at the graph as if the tasks that have ended were a whole phase. */
  withTallied<Result>(parts: Counted[], look: () => Result): Result {
    const settled = this.nodes.map(({ tallies }) => tallies);
    this.tally(parts);
    const result = look();
    this.nodes.forEach((node, id) => (node.tallies = settled[id]));
    return result;
  }

  /** The rows that flowed in each partition. */
  partitionsOf({ feeds }: Link): number[] {
    const counts: number[] = [];
    for (const { step, output } of feeds)
      (step as Node).tallies.forEach(({ rows }) =>
        rows[output].forEach((count, partition) => (counts[partition] = (counts[partition] ?? 0) + count)),
      );
    return Array.from(counts, (count) => count ?? 0);
  }

  rowsOf(link: Link): number {
    const flowed = sumOf(this.partitionsOf(link));
    return link.rows?.(flowed) ?? flowed;
  }
}

export function readsOf(node: Node, wanted: () => (number[] | null)[]): number[] {
  if (node.kind === 'source') return [];
  return node.kind === 'operator' ? node.spec.reads(wanted()) : node.spec.reads();
}
