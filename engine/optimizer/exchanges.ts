// Passes that move rows between tasks.
import type { Key } from '../../partitions/batch/key-encoder.ts';
import { isHeldAlike } from '../../partitions/values/cast.ts';
import type { Edge } from '../logical/nodes.ts';
import type { Routing, Stream } from '../operators/step.ts';
import type { PlanNode, StepGraph } from './step-graph.ts';

/** How a stream is partitioned, if that is by this very key, and its partitions can be read where they are. */
function partitioningBy(key: Key, { partitioning, schema, canBePulled }: Stream): Routing | undefined {
  if (!partitioning || !canBePulled || String(partitioning.key) !== String(key.columns)) return undefined;
  if (key.caseless?.includes(true)) return undefined;
  if (key.types?.some((type, at) => !isHeldAlike(type, schema[key.columns[at]].type))) return undefined;
  const { method, count } = partitioning;
  return method === 'hash' || method === 'modulus' ? { method, count, key } : undefined;
}

/** Each task combines its own rows before they are exchanged. */
export function aggregateEarly(graph: StepGraph): void {
  graph.rewrite((node) => {
    if (node.kind !== 'aggregate' || partitioningBy(node.key, graph.streamOf(node.inputs[0]))) return;
    const { stage, key, combinations, givesTotal, inputs } = node;
    node.inputs = [graph.add(stage, { kind: 'partialAggregate', key, combinations, givesTotal }, inputs)];
  });
}

/** Exchanges each input that is not already partitioned by its key as the largest is. */
function byKeys(graph: StepGraph, stage: string, peers: Edge[], keys: Key[]): Edge[] {
  const streams = peers.map((edge) => graph.streamOf(edge));
  const found = streams.map((stream, at) => partitioningBy(keys[at], stream));
  const sizes = streams.map(({ bytes }) => bytes());
  const largest = found[sizes.indexOf(Math.max(...sizes))];
  const kept = largest && largest.count! >= graph.runOf(stage).nodes.length ? largest : undefined;
  return peers.map((edge, at) =>
    kept && found[at]?.method === kept.method && found[at].count === kept.count
      ? graph.add(stage, { kind: 'pull', key: keys[at] }, [edge])
      : graph.add(stage, { kind: 'exchange', ...(kept ?? { method: 'hash', peers }), key: keys[at] }, [edge]),
  );
}

export function addExchanges(graph: StepGraph): void {
  const meetNeeds = (node: PlanNode): void => {
    const { stage, inputs } = node;
    const { needs = [] } = graph.producerOf(node.id).step;
    const keys = needs.flatMap(({ byKey }) => byKey ?? []);
    if (keys.length > 0)
      inputs.splice(0, keys.length, ...byKeys(graph, stage, inputs.slice(0, keys.length), keys));
    needs.forEach(({ exchange, sortedRuns, counts, samples }, at) => {
      if (counts) inputs.push(graph.addSink(stage, { kind: 'count' }, [inputs[at]]));
      if (samples) inputs.push(graph.addSink(stage, { kind: 'sampleKeys', key: samples }, [inputs[at]]));
      if (sortedRuns) inputs[at] = graph.add(stage, { kind: 'sortRuns', key: sortedRuns }, [inputs[at]]);
      if (!exchange) return;
      inputs[at] = graph.add(stage, { kind: 'exchange', ...exchange }, [inputs[at]]);
      meetNeeds(graph.nodes.get(inputs[at].node)!);
    });
    graph.forget(node);
  };
  graph.rewrite(meetNeeds);
}

/** Tasks can share a window's large group, once each knows what the group's other rows add up to. */
export function summariseWindows(graph: StepGraph): void {
  graph.rewrite((node) => {
    if (node.kind !== 'window') return;
    const { stage, key, groupedBy, functions, inputs } = node;
    inputs.push(graph.addSink(stage, { kind: 'summariseGroups', key, groupedBy, functions }, [inputs[0]]));
  });
}
