// Orders a graph into phases. A phase runs one source, and all that can be done with its rows at that point.
// Where a sink must wait for another that the same source feeds, the source runs again: it costs less than a spool,
// for the second pass reads only the columns that it needs.
import type { Pipeline } from '../contract/operator.ts';
import { columnSet } from '../logical/columns.ts';
import { type Projections, readsOf } from '../operators/step.ts';
import type { Route, RouteGraph, StepNode } from './graph.ts';

export interface Tree {
  node: StepNode;
  input: number;
  feed: number;
  readers: Tree[][];
  projections?: Projections;
}

export interface Phase {
  tree: Tree;
  nodes: StepNode[];
  grouping: 'split' | 'partition' | 'all';
  /** Whether each node is to take its share of the splits in as few tasks as it can. */
  hasLongTasks: boolean;
  /** It waits only for phases of lower levels. */
  level: number;
}

export const labelOf = ({ nodes: [{ stage, step }] }: Phase): string => `${stage.name}: ${step.label}`;

function nodesOn({ source, hops }: Route): StepNode[] {
  return [source, ...hops.map(({ node }) => node)];
}

function groupingOf(nodes: StepNode[]): Phase['grouping'] {
  const needed = nodes.map(({ step }) => step.grouping);
  return (['all', 'partition'] as const).find((grouping) => needed.includes(grouping)) ?? 'split';
}

export function treeOf(routes: Route[]): Tree {
  const sprout = (node: StepNode, input = 0, feed = 0): Tree => ({
    node,
    input,
    feed,
    readers: node.outputs.map(() => []),
  });
  const root = sprout(routes[0].source);
  for (const { hops } of routes) {
    hops.reduce((tree, { output, node, input, feed }) => {
      const readers = tree.readers[output];
      return (
        readers.find((reader) => reader.node === node && reader.feed === feed) ??
        readers[readers.push(sprout(node, input, feed)) - 1]
      );
    }, root);
  }
  return root;
}

/** For each of a step's outputs, the columns that this phase reads. What a sink keeps is for other phases to read. */
export function projectionsOf(tree: Tree): Projections {
  const { node, step } = tree.node;
  if (step.role === 'sink' || step.role === 'pull') return node.outputs.map(({ projection }) => projection);
  const reads = (reader: Tree): number[] => readsOf(reader.node, projectionsOf(reader))[reader.input];
  return (tree.projections ??= tree.readers.map((own) =>
    own.length > 0 ? columnSet(...own.map(reads)) : undefined,
  ));
}

/** The tree as plain JSON. */
export function pipelineOf(tree: Tree): Pipeline {
  const { node, input, feed, readers } = tree;
  return {
    node: node.id,
    feed,
    operator: node.step.operator.name,
    stage: node.stage.name,
    config: node.step.config(input),
    stopsEarly: node.step.stopsEarly,
    outputs: projectionsOf(tree).map((projection = [], at) => ({
      projection,
      needsOrdinals: node.node.outputs[at].needsOrdinals ?? false,
      readers: readers[at].map(pipelineOf),
    })),
  };
}

export function phasesOf(graph: RouteGraph): Phase[] {
  const levels = new Map<StepNode, number[]>();
  const awaited = new Set<StepNode>();
  /** The first level at which all that a route waits for has ended. */
  const readyAt = (route: Route): number => {
    const waits = nodesOn(route).flatMap((node) => [
      ...node.awaits.map((other) => (awaited.add(other), Math.max(-1, ...levelsOf(other)) + 1)),
      ...node.pulls.flatMap((other) => graph.routesTo(other).map(readyAt)),
    ]);
    return Math.max(0, ...waits);
  };
  /** A sink takes its routes one after another. */
  const levelsOf = (end: StepNode): number[] => {
    if (!levels.has(end)) {
      let last = -1;
      levels.set(
        end,
        graph.routesTo(end).map((route) => (last = Math.max(last + 1, readyAt(route)))),
      );
    }
    return levels.get(end)!;
  };

  const ends = graph.nodes.filter(({ step }) => step.role === 'sink' || step.role === 'action');
  const placed = ends.flatMap((end) =>
    graph.routesTo(end).map((route, index) => ({ end, route, level: levelsOf(end)[index] })),
  );
  const groups = new Map<string, { level: number; routes: Route[] }>();
  for (const { end, route, level: earliest } of placed) {
    const siblings = placed.filter((other) => other.route.source === route.source);
    // What nothing waits for may as well go with the source's last pass.
    const isFree = !awaited.has(end) && graph.routesTo(end).length === 1;
    const level = isFree ? Math.max(...siblings.map((other) => other.level)) : earliest;
    // Steps that keep state for each partition must not be drawn into one task by a neighbour.
    const isApart =
      groupingOf(nodesOn(route)) === 'partition' &&
      siblings.some((other) => groupingOf(nodesOn(other.route)) === 'all');
    const stopsEarly = nodesOn(route).some(({ step }) => step.stopsEarly);
    const key = [level, route.source.id, isApart, stopsEarly].join();
    if (!groups.has(key)) groups.set(key, { level, routes: [] });
    groups.get(key)!.routes.push(route);
  }
  return [...groups.values()]
    .sort((a, b) => a.level - b.level || a.routes[0].source.id - b.routes[0].source.id)
    .map(({ level, routes }) => {
      const nodes = [...new Set(routes.flatMap(nodesOn))];
      const hasLongTasks = routes.every((route) =>
        nodesOn(route).some(({ step }) => step.gainsFromLongTasks),
      );
      return { tree: treeOf(routes), nodes, grouping: groupingOf(nodes), hasLongTasks, level };
    });
}

/** The actions that a step waits for, and theirs in turn. */
export const actionsBefore = ({ awaits }: StepNode): StepNode[] => [
  ...new Set(
    awaits.filter(({ step }) => step.role === 'action').flatMap((node) => [...actionsBefore(node), node]),
  ),
];

/** For each step whose results are read, the last phase that may read them. A step may read what the actions before it read. */
export function lastReadersOf(graph: RouteGraph, phases: Phase[]): Map<StepNode, Phase> {
  const awaitedBy = (node: StepNode): StepNode[] => [
    ...[node, ...actionsBefore(node)].flatMap(({ awaits }) => awaits),
    ...node.pulls.flatMap((pull) => graph.routesTo(pull).flatMap(nodesOn).flatMap(awaitedBy)),
  ];
  return new Map(phases.flatMap((phase) => phase.nodes.flatMap(awaitedBy).map((node) => [node, phase])));
}

/** Whether nothing that a phase does on the conductor, or to a store, could meet another's. */
const isSelfContained = ({ nodes }: Phase): boolean =>
  nodes.every(({ step }) => !step.isLocal && !step.before && !step.refilter);

/** Adjacent phases that may overlap, so that threads which are done with one go on to the next. */
export function wavesOf(phases: Phase[]): Phase[][] {
  const waves: Phase[][] = [];
  for (const phase of phases) {
    const mayOverlap = (other: Phase): boolean =>
      other.level === phase.level &&
      [other, phase].every(isSelfContained) &&
      !other.nodes.some((node) => phase.nodes.includes(node));
    if (waves.at(-1)?.every(mayOverlap)) waves.at(-1)!.push(phase);
    else waves.push([phase]);
  }
  return waves;
}
