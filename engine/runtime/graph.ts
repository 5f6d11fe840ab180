// The steps of a job as they run: what feeds and awaits each, and what each has counted.
import type { AptNode } from '../../config/apt.ts';
import type { Position } from '../../config/diagnostics.ts';
import type { Edge } from '../logical/nodes.ts';
import type { Producer, Step, Stream } from '../operators/step.ts';
import { isStreamed } from '../optimizer/step-graph.ts';

export interface StageInfo {
  name: string;
  at?: Position;
  nodes: AptNode[];
  isIdempotent?: boolean;
  maxRejects?: number;
}

interface Tally {
  /** For each output, the rows of each partition. */
  rows: number[][];
  counters: Record<string, number>;
}

/** What one task counted in one step. */
export interface Counted {
  node: number;
  feed: number;
  partition: number;
  rows: number[];
  counters: Record<string, number>;
}

const sumOf = (counts: number[] = []): number => counts.reduce((sum, count) => sum + count, 0);

export interface StepNode extends Producer {
  /** Its place in the graph's order. */
  id: number;
  stage: StageInfo;
  /** The steps that must have ended before it starts, and those whose rows its tasks pull. */
  awaits: StepNode[];
  pulls: StepNode[];
  /** For each feed. */
  tallies: Tally[];
}

/** One way by which rows reach a step: their source, and each step after it. */
export interface Route {
  source: StepNode;
  hops: { output: number; node: StepNode; input: number; feed: number }[];
}

export class RouteGraph {
  readonly nodes: StepNode[] = [];
  readonly #byNode = new Map<number, StepNode>();
  readonly #byStage = new Map<string, StepNode[]>();
  readonly #routes = new Map<StepNode, Route[]>();

  /** Each step must come after its inputs. */
  add(stage: StageInfo, producer: Producer): void {
    const inRoles = (...roles: Step['role'][]): StepNode[] =>
      producer.inputs.flatMap((input) =>
        roles.includes(input.producer?.step.role ?? 'source') ? this.nodeOf(input) : [],
      );
    const [awaits, pulls] = [inRoles('sink', 'action'), inRoles('pull')];
    const node = { ...producer, id: this.nodes.length, stage, awaits, pulls, tallies: [] };
    this.nodes.push(node);
    this.#byNode.set(producer.node.id, node);
    this.#byStage.set(stage.name, [...this.nodesOf(stage.name), node]);
  }

  nodeOf({ producer }: Stream): StepNode {
    return this.#byNode.get(producer!.node.id)!;
  }

  nodesOf(stage: string): StepNode[] {
    return this.#byStage.get(stage) ?? [];
  }

  routesTo(node: StepNode): Route[] {
    if (node.step.role === 'source' || node.step.role === 'action') return [{ source: node, hops: [] }];
    if (!this.#routes.has(node)) {
      const above = node.inputs.flatMap((stream, input) =>
        isStreamed(stream) ? this.routesTo(this.nodeOf(stream)).map((route) => ({ route, input })) : [],
      );
      const routes = above.map(({ route, input }, feed) => ({
        ...route,
        hops: [...route.hops, { output: node.inputs[input].output, node, input, feed }],
      }));
      this.#routes.set(node, routes);
    }
    return this.#routes.get(node)!;
  }

  /** Takes a phase's counts. A step that runs in several phases sees the same rows in each, so they are not added up. */
  tally(counts: Counted[]): void {
    const sums = new Map<string, Tally & { node: number; feed: number }>();
    for (const { node, feed, partition, rows, counters } of counts) {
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
  withTallied<Result>(counts: Counted[], look: () => Result): Result {
    const settled = this.nodes.map(({ tallies }) => tallies);
    this.tally(counts);
    const result = look();
    this.nodes.forEach((node, id) => (node.tallies = settled[id]));
    return result;
  }

  /** The rows that flowed in each partition. */
  partitionsOf({ node, output }: Edge): number[] {
    const counts: number[] = [];
    this.#byNode
      .get(node)
      ?.tallies.forEach(({ rows }) =>
        rows[output].forEach((count, partition) => (counts[partition] = (counts[partition] ?? 0) + count)),
      );
    return Array.from(counts, (count) => count ?? 0);
  }

  rowsOf(edge: Edge): number {
    const flowed = sumOf(this.partitionsOf(edge));
    return (edge.output === 0 ? this.#byNode.get(edge.node)?.step.rows?.(flowed) : undefined) ?? flowed;
  }
}
