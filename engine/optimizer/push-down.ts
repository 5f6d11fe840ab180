import { jobError } from '../../config/diagnostics.ts';
import { edgeKey, isEmptyLink } from '../logical/link.ts';
import type { Edge } from '../logical/nodes.ts';
import type { Source } from '../operators/scan.ts';
import type { PlanNode, StepGraph } from './step-graph.ts';

/** The source that gives an edge's rows, if nothing else reads them, so that it may give only some. */
export function soleSource(
  graph: StepGraph,
  readersOf: (edge: Edge) => PlanNode[],
  edge: Edge,
): Source | undefined {
  return edge.output === 0 && readersOf(edge).length === 1 ? graph.catalog.sources.get(edge.node) : undefined;
}

export function pushSamplesIntoScans(graph: StepGraph): void {
  const readersOf = graph.readersOf();
  for (const node of graph.inOrder()) {
    if (node.kind !== 'sampleBlocks') continue;
    const { percent, seed, at, stage, inputs } = node;
    graph.replace(node, { kind: 'project' }, inputs);
    if (isEmptyLink(inputs[0])) continue;
    const isCounted = graph.drained.some((edge) => edgeKey(edge) === edgeKey(inputs[0]));
    if (isCounted || !soleSource(graph, readersOf, inputs[0])?.blocks)
      throw jobError('blocks needs a read of delimited text or a dataset that nothing else reads', {
        at,
        stage: { name: stage },
      });
    Object.assign(graph.nodes.get(inputs[0].node)!, { sample: { percent, seed } });
  }
}
