import { edgeKey } from '../logical/link.ts';
import type { Edge } from '../logical/nodes.ts';
import { edgesInNeedOfOrder } from './order.ts';
import type { PlanNode, StepGraph } from './step-graph.ts';

/** Narrow rows take several times their text's size in an index. */
const INDEX_FACTOR = 8;
/** Beyond this, building the index in every thread and missing the cache in it costs more than an exchange. */
const BROADCAST_BYTES_MAX = 64 * 1024 * 1024;

type Join = PlanNode & { kind: 'join' };

/** A look-up is never turned round: it derives masks, and its rows keep their order. */
const isInner = ({ rules }: Join): boolean => rules.unmatchedLeft === 'drop' && !rules.derivesMasks;

function swapSides(node: Join): void {
  node.inputs.reverse();
  node.keys.reverse();
  node.isSwapped = true;
  node.rules.columns = node.rules.columns.map(({ left, right, ...field }) =>
    left === undefined ? { ...field, left: right } : { ...field, right: left },
  );
  node.outputs[0].sources = node.rules.columns.map(({ left }) => left);
}

/**
 * A small side is indexed in every thread, and the other streams past it; otherwise both are exchanged. The side that is
 * indexed is the right, so an inner join whose left alone is small is turned round, if nothing needs its rows' order.
 */
export function chooseJoinMethods(graph: StepGraph): void {
  const needOrder = edgesInNeedOfOrder(graph);
  graph.rewrite((node) => {
    if (node.kind !== 'join' || node.rules.keepsUnmatchedRight) return;
    const room = Math.min(BROADCAST_BYTES_MAX, graph.runOf(node.stage).job.memoryBytes / INDEX_FACTOR);
    const isSmall = (edge: Edge): boolean => graph.streamOf(edge).bytes() <= room;
    // A join's rows may be far more than its size says.
    const fits = (edge: Edge): boolean => isSmall(edge) && !graph.streamOf(edge).branched;
    const [left, right] = node.inputs;
    if (
      !isSmall(right) &&
      fits(left) &&
      isInner(node) &&
      !needOrder.has(edgeKey({ node: node.id, output: 0 }))
    )
      swapSides(node);
    node.isBroadcast = fits(node.inputs[1]);
  });
}
