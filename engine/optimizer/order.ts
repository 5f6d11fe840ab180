import { INT32 } from '../../config/data-type.ts';
import { allColumns } from '../../config/schema.ts';
import { edgeKey } from '../logical/link.ts';
import type { Distribution, Edge } from '../logical/nodes.ts';
import type { StepGraph } from './step-graph.ts';

/** Unions of unions multiply the passes over their source, so beyond this the rows are kept. */
const ROUTES_MAX = 8;

/** Gives each step its rows in order, or in whole partitions, if it needs them so. */
export function restoreOrder(graph: StepGraph): void {
  // All who need an edge in order share one sort, so that a replay meets the same splits.
  const restored = new Map<string, Edge>();
  const inOrder = (stage: string, edge: Edge): Edge => {
    if (graph.streamOf(edge).ordered) return edge;
    if (!restored.has(edgeKey(edge)))
      restored.set(edgeKey(edge), graph.add(stage, { kind: 'sort', key: { columns: [] } }, [edge]));
    return restored.get(edgeKey(edge))!;
  };
  const inWholePartitions = (stage: string, edge: Edge): Edge => {
    if (graph.streamOf(edge).routes <= 1) return edge;
    const [{ schema }, sources] = [edge, allColumns(edge.schema)];
    const wider = [...schema, { name: '@partition', type: INT32, nullable: false }];
    const marked = graph.add(stage, { kind: 'markPartitions' }, [edge], { schema: wider, sources });
    const distribution: Distribution = { method: 'modulus', key: { columns: [schema.length] } };
    const gathered = graph.add(stage, { kind: 'repartition', ...distribution }, [inOrder(stage, marked)]);
    return graph.add(stage, { kind: 'project' }, [gathered], { schema, sources });
  };
  const hasManyRoutes = (edge: Edge): boolean => {
    const from = graph.nodes.get(edge.node);
    return from?.kind === 'union' && graph.streamOf(edge).routes > Math.max(ROUTES_MAX, from.inputs.length);
  };
  graph.rewrite((node) => {
    const { needs = [] } = graph.producerOf(node.id).step;
    node.inputs = node.inputs.map((given, at) => {
      const edge = needs[at]?.order || hasManyRoutes(given) ? inOrder(node.stage, given) : given;
      return needs[at]?.wholePartitions ? inWholePartitions(node.stage, edge) : edge;
    });
  });
}

/** The keys of the edges whose rows reach a step that goes by their order, as all do for any input but their first. */
export function edgesInNeedOfOrder(graph: StepGraph): Set<string> {
  const found = new Set<string>();
  for (const { id, inputs, outputs } of graph.inOrder().reverse()) {
    const { ignoresOrdinals, needs: [need] = [] } = graph.producerOf(id).step;
    const isPassedOn = outputs.some((_, output) => found.has(edgeKey({ node: id, output })));
    const needsNone = ignoresOrdinals && !need?.order && !need?.wholePartitions && !isPassedOn;
    for (const edge of inputs.slice(needsNone ? 1 : 0)) found.add(edgeKey(edge));
  }
  return found;
}
