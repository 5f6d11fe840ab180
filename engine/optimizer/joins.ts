import type { StepGraph } from './step-graph.ts';

/** Narrow rows take several times their text's size in an index. */
const INDEX_FACTOR = 8;
/** Beyond this, building the index in every thread and missing the cache in it costs more than an exchange. */
const BROADCAST_BYTES_MAX = 64 * 1024 * 1024;

/** A join builds its index of the right side: in every thread if that is small, and otherwise a bucket at a time. */
export function chooseJoinMethods(graph: StepGraph): void {
  graph.rewrite((node) => {
    if (node.kind !== 'join') return;
    const right = graph.streamOf(node.inputs[1]);
    const room = Math.min(BROADCAST_BYTES_MAX, graph.runOf(node.stage).job.memoryBytes / INDEX_FACTOR);
    node.isBroadcast = !node.rules.keepsUnmatchedRight && !right.branched && right.bytes() <= room;
  });
}
