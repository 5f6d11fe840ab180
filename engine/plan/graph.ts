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
}

export type Role =
  | { kind: 'source'; spec: SourceSpec<unknown, unknown, unknown> }
  | { kind: 'operator'; spec: OperatorSpec<unknown, unknown> }
  /** A tap is a sink that has no phase: another source runs it. */
  | { kind: 'sink' | 'tap'; spec: SinkSpec<unknown, unknown> };

export type Node = Step &
  Role & {
    id: number;
    stage: StageInfo;
    links: Link[];
    /** What reads each output. */
    readers: Node[][];
    /** For each feed: the rows out of each output, and the counters. */
    tallies: { rows: number[]; counters: Record<string, number> }[];
  };

/** One way by which rows reach a node: their source, and each step after it. */
export interface Route {
  source: Node;
  hops: { output: number; node: Node; feed: number }[];
}

export class Graph {
  readonly nodes: Node[] = [];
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
    return node;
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

  rowsOf(link: Link): number {
    const flowed = link.feeds.flatMap(({ step, output }) =>
      (step as Node).tallies.map(({ rows }) => rows[output] ?? 0),
    );
    const rows = flowed.reduce((sum, count) => sum + count, 0);
    return link.rows?.(rows) ?? rows;
  }
}

export function readsOf(node: Node, wanted: () => (number[] | null)[]): number[] {
  if (node.kind === 'source') return [];
  return node.kind === 'operator' ? node.spec.reads(wanted()) : node.spec.reads();
}
