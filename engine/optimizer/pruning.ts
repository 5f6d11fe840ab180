// Passes that leave out what nothing needs.
import { columnSet } from '../logical/columns.ts';
import { edgeKey } from '../logical/link.ts';
import { type Edge, hasEffect, type LogicalNode } from '../logical/nodes.ts';
import { type Projections, readsOf } from '../operators/step.ts';
import { edgesInNeedOfOrder } from './order.ts';
import type { PlanNode, StepGraph } from './step-graph.ts';

export function removeUnused(graph: StepGraph): void {
  const used = new Set(graph.drained.map(({ node }) => node));
  for (const node of graph.inOrder().reverse()) {
    if (used.has(node.id) || hasEffect(node as LogicalNode))
      for (const input of node.inputs) used.add(input.node);
    else graph.nodes.delete(node.id);
  }
}

/** The columns that are read of each edge, by its key. `readsBy` tells what a node reads of its inputs. */
export function columnsRead(
  graph: StepGraph,
  readsBy = (node: PlanNode, projections: Projections) => readsOf(graph.producerOf(node.id), projections),
): Map<string, number[]> {
  const read = new Map<string, number[]>();
  for (const node of graph.inOrder().reverse()) {
    const reads = readsBy(
      node,
      node.outputs.map((_, output) => read.get(edgeKey({ node: node.id, output }))),
    );
    node.inputs.forEach((edge, at) => read.set(edgeKey(edge), columnSet(read.get(edgeKey(edge)), reads[at])));
  }
  return read;
}

/** Gives each output its projection. A phase that serves only some of its readers narrows that further. */
export function pruneColumns(graph: StepGraph): void {
  const read = columnsRead(graph);
  for (const { id, outputs } of graph.inOrder())
    outputs.forEach((own, output) => (own.projection = read.get(edgeKey({ node: id, output }))));
}

export function pruneOrdinals(graph: StepGraph): void {
  const needed = edgesInNeedOfOrder(graph);
  for (const { id, outputs } of graph.inOrder())
    outputs.forEach((own, output) => (own.needsOrdinals = needed.has(edgeKey({ node: id, output }))));
}

/** A link that is counted or checked gets a sink of its own, unless another takes all its rows. */
export function drainCountedLinks(graph: StepGraph): void {
  const [readersOf, takesAll] = [graph.readersOf(), new Set<PlanNode>()];
  const isDrained = (edge: Edge): boolean => readersOf(edge).some((reader) => takesAll.has(reader));
  for (const node of graph.inOrder().reverse()) {
    const { role, stopsEarly } = graph.producerOf(node.id).step;
    const outputs = node.outputs.map(({ schema }, output) => ({ node: node.id, output, schema }));
    if (!stopsEarly && (role !== 'operator' || outputs.some(isDrained))) takesAll.add(node);
  }
  for (const edge of new Map(graph.drained.map((own) => [edgeKey(own), own])).values())
    if (!isDrained(edge)) graph.addSink(graph.nodes.get(edge.node)!.stage, { kind: 'discard' }, [edge]);
}
