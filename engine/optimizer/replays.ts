// Turns the nodes that ask a question about each row into the steps of a replay.
import { allColumns } from '../../config/schema.ts';
import { type Combination, PLACE_COLUMNS } from '../logical/rules.ts';
import { QUESTION } from '../operators/keys/ask.ts';
import { ANSWER } from '../operators/keys/make.ts';
import type { Step, Stream } from '../operators/step.ts';
import type { PlanNode, StepGraph } from './step-graph.ts';

/** Only keys and places are combined, to find the winners. */
function replayDistinct(graph: StepGraph, node: PlanNode & { kind: 'distinct' }): void {
  const { stage, key, keep, ranking, inputs } = node;
  const [input] = inputs;
  const schema = [...input.schema, ...PLACE_COLUMNS];
  const [rank, ordinal, branch, split, row] = PLACE_COLUMNS.map((_, index) => input.schema.length + index);
  const asked = graph.add(stage, { kind: 'places', ranking }, [input], {
    schema,
    sources: allColumns(input.schema),
  });
  const by = ranking ? [rank, ordinal] : [ordinal];
  const kind = keep === 'first' ? 'least' : 'greatest';
  const combinations: Combination[] = [{ kind, by, branch, columns: [split, row] }];
  const winners = graph.add(stage, { kind: 'aggregate', key, combinations, givesTotal: false }, [asked], {
    schema,
  });
  graph.replace(node, { kind: 'keepWinners', asked, split, row }, [input, winners]);
}

function replayKeys(graph: StepGraph, node: PlanNode & { kind: 'assignKeys' }): void {
  const { stage, requests, policy, inputs } = node;
  const asked = requests.map((request) =>
    graph.add(stage, { kind: 'askKeys', request }, [...inputs], { schema: QUESTION }),
  );
  const answers = requests.map((request, at) =>
    graph.add(stage, { kind: 'makeKeys', request, asked: asked[at] }, [asked[at]], { schema: ANSWER }),
  );
  graph.replace(node, { kind: 'addKeys', requests, policy, asked }, [...inputs, ...answers]);
}

export function addReplays(graph: StepGraph): void {
  for (const node of graph.inOrder()) {
    if (node.kind === 'distinct') replayDistinct(graph, node);
    if (node.kind === 'assignKeys') replayKeys(graph, node);
  }
}

const sourceOf = ({ producer }: Stream): Step | undefined =>
  producer?.step.role === 'operator' ? sourceOf(producer.inputs[0]) : producer?.step;

/** Rows that get keys are made once, and kept, if they fit in memory. From a source of columns, asking takes only the key's. */
export function spoolReplays(graph: StepGraph): void {
  graph.rewrite((node) => {
    if (node.kind !== 'addKeys') return;
    const [rows, { job, nodes }] = [graph.streamOf(node.inputs[0]), graph.runOf(node.stage)];
    if (!rows.producer || sourceOf(rows)?.readsByColumn || rows.bytes() > job.memoryBytes * nodes.length)
      return;
    node.spool = graph.add(node.stage, { kind: 'spool' }, [node.inputs[0]]);
    node.inputs[0] = graph.add(node.stage, { kind: 'readSpool' }, [node.spool]);
  });
}
