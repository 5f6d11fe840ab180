// On a normal night nearly every row is as it was. The filter finds those by digests alone, so that only the rest
// are parsed, exchanged and compared. Whole keys pass or are dropped together, on both sides, so a row that passes
// needlessly costs only time.
import { isEmptyLink } from '../logical/link.ts';
import type { Edge } from '../logical/nodes.ts';
import type { RecordAccess } from '../operators/scan.ts';
import { soleSource } from './push-down.ts';
import type { PlanNode, StepGraph } from './step-graph.ts';

/** Below this, reading the rows twice costs more than the filter saves. */
const VALUE_FILTER_BYTES_MIN = 8 * 1024 * 1024;
/** Below this, a sample costs about as much as the digests. */
const SAMPLED_BYTES_MIN = 64 * 1024 * 1024;

/** A side as it came to the stage, its columns for those of the compare, and what its source can do. */
interface Side {
  given: Edge;
  own(columns: number[]): number[];
  records?: RecordAccess;
}

function sideOf(graph: StepGraph, readersOf: (edge: Edge) => PlanNode[], stage: string, edge: Edge): Side {
  const node = graph.nodes.get(edge.node);
  // The stage may have put the columns into the order and the types of the other side.
  const isArranged = node?.kind === 'project' && node.stage === stage;
  const given = isArranged ? node.inputs[0] : edge;
  return {
    given,
    own: (columns) => (isArranged ? columns.map((index) => node.outputs[0].sources![index]!) : columns),
    records: soleSource(graph, readersOf, given)?.records,
  };
}

/** Whether two records with one digest are both good or both bad, and the compare has nothing against a good one. */
function areBadAlike(sides: Side[], columns: number[]): boolean {
  const [before, after] = sides.map(({ given, own }) => own(columns).map((index) => given.schema[index]));
  return (
    sides.every(({ given }) => given.schema.length === columns.length) &&
    before.every(({ nullable, mask }, at) => nullable === after[at].nullable && !mask && !after[at].mask)
  );
}

function addFilter(graph: StepGraph, node: PlanNode & { kind: 'diff' }, sides: Side[]): void {
  const { stage, inputs, keyed, rules } = node;
  const { alignment, copies } = rules;
  const { digestFilter } = graph.runOf(stage).job.tuning;
  if (copies || digestFilter === false || alignment.added.length > 0) return;
  if (sides.some(({ given }) => isEmptyLink(given))) return;
  const [key, columns] = [{ columns: alignment.key }, [...alignment.key, ...alignment.compared]];
  const sourcesAgreeIn = (aspect: 'meaningOf' | 'layoutOf'): boolean => {
    const [before, after] = sides.map(({ records, own }) =>
      records?.[aspect]?.({ key: { columns: own(key.columns) }, columns: own(columns) }),
    );
    return before !== undefined && before === after;
  };
  const byRecords = sourcesAgreeIn('meaningOf');
  const bytes = sides.reduce((sum, { given }) => sum + graph.streamOf(given).bytes(), 0);
  if (!byRecords && !digestFilter && bytes < VALUE_FILTER_BYTES_MIN) return;

  const inRanges = byRecords && sourcesAgreeIn('layoutOf');
  const requests = sides.map(({ given, own }) => ({
    scan: given.node,
    request: { key: { columns: own(key.columns) }, columns: own(columns), inRanges },
  }));
  const isWorthSampling =
    sides[0].records?.sample && (digestFilter === 'bypass' || bytes >= SAMPLED_BYTES_MIN);
  const bypass = byRecords && isWorthSampling && areBadAlike(sides, columns) ? node.id : undefined;
  const digests = requests.map(({ scan }, side) =>
    byRecords
      ? graph.addSink(
          graph.nodes.get(scan)!.stage,
          { kind: 'digestRecords', sides: requests, side, bypass },
          [],
        )
      : graph.addSink(stage, { kind: 'digestValues', key, columns }, [inputs[side]]),
  );
  if (keyed[2]?.role === 'redo')
    digests.push(graph.addSink(stage, { kind: 'digestValues', key: keyed[2].key, columns: [] }, [inputs[2]]));
  const naming = byRecords ? 'records' : 'keys';
  const match = graph.addSink(stage, { kind: 'matchDigests', naming }, digests);
  node.filter = match;
  sides.forEach(({ given }, side) => {
    if (byRecords) Object.assign(graph.nodes.get(given.node)!, { pickedSide: side, bypass, inputs: [match] });
    else inputs[side] = graph.add(stage, { kind: 'keepPicked', key, side }, [inputs[side], match]);
  });
}

export function addDigestFilters(graph: StepGraph): void {
  const readersOf = graph.readersOf();
  graph.rewrite((node) => {
    if (node.kind !== 'diff') return;
    const sides = node.inputs.slice(0, 2).map((edge) => sideOf(graph, readersOf, node.stage, edge));
    addFilter(graph, node, sides);
  });
}
