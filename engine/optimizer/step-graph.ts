// The plan while the optimiser works on it: nodes of plain data, and for each a step that tells what it needs and gives.
import { allColumns } from '../../config/schema.ts';
import { isHeldAlike } from '../../partitions/values/cast.ts';
import { edgeKey, isEmptyLink, NO_ROWS } from '../logical/link.ts';
import type { Details, Edge, LogicalPlan, NodeKinds, NodeOutput, Placed } from '../logical/nodes.ts';
import { STEPS } from '../operators/index.ts';
import {
  digestRecordsStep,
  type DigestRequest,
  type Pushed,
  scanStep,
  type Source,
} from '../operators/scan.ts';
import { columnsWith, type Segment } from '../operators/segments.ts';
import type { PlannedOutput, Producer, Properties, StageRun, StepFor, Stream } from '../operators/step.ts';

type StepKinds = { [Kind in keyof typeof STEPS]: Omit<Parameters<(typeof STEPS)[Kind]>[0], keyof Placed> };

interface PlanKinds extends StepKinds, Omit<NodeKinds, keyof StepKinds> {
  scan: NodeKinds['scan'] & Pushed;
  write: NodeKinds['write'] & { segments?: Segment[] };
  /** The source of one side's node `scan` digests its own records. */
  digestRecords: { sides: { scan: number; request: DigestRequest }[]; side: number; bypass?: number };
}

export type PlanNode = Details<PlanKinds> & Placed<PlannedOutput>;

/** What the logical plan's `scan`, `write` and `custom` nodes stand for, by their ids. */
export interface Catalog {
  sources: Map<number, Source>;
  steps: Map<number, StepFor>;
  /** Where a step's tasks' results are to go. */
  results: Map<number, unknown[]>;
}

const NOTHING = {
  ordered: true,
  branched: false,
  span: 0,
  bytes: () => 0,
  routes: 0,
  canBePulled: false,
  output: 0,
};

function inheritedPartitioning(input: Stream, { schema, sources = [] }: NodeOutput): Stream['partitioning'] {
  const had = input.partitioning;
  if (!had) return undefined;
  const key = had.key.map((column) => sources.indexOf(column));
  if (key.includes(-1)) return { ...had, method: 'auto', key: [] };
  const isKept = key.every((index, at) => isHeldAlike(schema[index].type, input.schema[had.key[at]].type));
  return isKept ? { ...had, key } : undefined;
}

/** What holds of an output unless its step says otherwise. */
function inherited(input: Stream, output: NodeOutput): Properties {
  const { ordered, branched, span } = input;
  const partitioning = inheritedPartitioning(input, output);
  const growth = Math.max(1, output.schema.length / (input.schema.length || 1));
  return { ordered, branched, span, partitioning, bytes: () => growth * input.bytes() };
}

function withSegments(stepFor: StepFor, segments: Segment[]): StepFor {
  return (node, inputs, run) => {
    const step = stepFor(node, inputs, run);
    const uses = columnsWith(segments, inputs[0].schema.length);
    return { ...step, uses, config: () => step.segments!.config(segments) };
  };
}

/** Whether rows flow from a step into those that read it. */
export const isStreamed = ({ producer }: Stream): boolean =>
  ['source', 'operator'].includes(producer?.step.role ?? '');

export class StepGraph {
  readonly nodes: Map<number, PlanNode>;
  readonly drained: Edge[];
  readonly catalog: Catalog;
  readonly runOf: (stage: string) => StageRun;
  readonly #producers = new Map<number, Producer>();
  #nextId: number;

  /** The logical plan stays as it is. */
  constructor({ nodes, drained }: LogicalPlan, catalog: Catalog, runOf: StepGraph['runOf']) {
    this.nodes = new Map(structuredClone(nodes).map((node) => [node.id, node]));
    this.drained = drained.filter((edge) => !isEmptyLink(edge));
    this.catalog = catalog;
    this.runOf = runOf;
    this.#nextId = (nodes.at(-1)?.id ?? -1) + 1;
  }

  /** Unless `output` says otherwise, the new node has the columns of its first input. */
  add(stage: string, details: Details<PlanKinds>, inputs: Edge[], output?: NodeOutput): Edge {
    const id = this.#nextId++;
    output ??= { schema: inputs[0].schema, sources: allColumns(inputs[0].schema) };
    this.nodes.set(id, { ...details, id, stage, inputs, outputs: [{ ...output }] });
    return { node: id, output: 0, schema: output.schema };
  }

  /** Adds a node that gives no rows, for others to wait for or to take its results. */
  addSink(stage: string, details: Details<PlanKinds>, inputs: Edge[]): Edge {
    return this.add(stage, details, inputs, NO_ROWS);
  }

  /** Puts another kind of node in the place of one. */
  replace({ id, stage, outputs }: PlanNode, details: Details<PlanKinds>, inputs: Edge[]): void {
    this.nodes.set(id, { ...details, id, stage, inputs, outputs });
  }

  /** Each node comes after its inputs. */
  inOrder(): PlanNode[] {
    const sorted = new Set<PlanNode>();
    const visit = (node?: PlanNode): void => {
      if (!node || sorted.has(node)) return;
      for (const input of node.inputs) visit(this.nodes.get(input.node));
      sorted.add(node);
    };
    this.nodes.forEach(visit);
    return [...sorted];
  }

  /** Lets `change` edit each node in turn. It can count on the streams of the node's inputs. */
  rewrite(change: (node: PlanNode) => void): void {
    this.#producers.clear();
    for (const node of this.inOrder()) {
      change(node);
      this.forget(node);
      this.producerOf(node.id);
    }
  }

  /** Call it after editing a node, so that its step is made anew. */
  forget({ id }: PlanNode): void {
    this.#producers.delete(id);
  }

  readersOf(): (edge: Pick<Edge, 'node' | 'output'>) => PlanNode[] {
    const readers = new Map<string, PlanNode[]>();
    for (const node of this.nodes.values())
      for (const edge of node.inputs)
        readers.set(edgeKey(edge), [...(readers.get(edgeKey(edge)) ?? []), node]);
    return (edge) => readers.get(edgeKey(edge)) ?? [];
  }

  streamOf({ node, output, schema, keepsPartitioning }: Edge): Stream {
    const stream: Stream = {
      ...(this.nodes.has(node) ? this.producerOf(node).outputs[output] : NOTHING),
      schema,
    };
    if (keepsPartitioning && stream.partitioning)
      stream.partitioning = { ...stream.partitioning, isExplicit: true };
    return stream;
  }

  producerOf(id: number): Producer {
    if (!this.#producers.has(id)) this.#producers.set(id, this.#produce(this.nodes.get(id)!));
    return this.#producers.get(id)!;
  }

  #stepFor(node: PlanNode): StepFor<never> {
    const { sources, steps } = this.catalog;
    if (node.kind === 'scan') return scanStep(sources.get(node.id)!);
    if (node.kind === 'digestRecords') {
      const sides = node.sides.map(({ scan, request }) => ({
        records: sources.get(scan)!.records!,
        request,
      }));
      return digestRecordsStep(sides, node.side, node.bypass);
    }
    if (node.kind === 'write' && node.segments) return withSegments(steps.get(node.id)!, node.segments);
    return steps.get(node.id) ?? STEPS[node.kind as keyof typeof STEPS];
  }

  #produce(node: PlanNode): Producer {
    const inputs = node.inputs.map((edge) => this.streamOf(edge));
    const step = this.#stepFor(node)(node as never, inputs, this.runOf(node.stage));
    const isSource = step.role === 'source';
    const routes = isSource ? 1 : inputs.filter(isStreamed).reduce((sum, input) => sum + input.routes, 0);
    const canBePulled = Boolean(step.canBePulled) && (isSource || inputs[0].canBePulled);
    const results = this.catalog.results.get(node.id) ?? [];
    const producer: Producer = { node, step, inputs, outputs: [], results };
    producer.outputs = node.outputs.map((own, output) => ({
      ...inherited(inputs[0] ?? { ...NOTHING, schema: [] }, own),
      ...(Array.isArray(step.gives) ? step.gives[output] : step.gives),
      ...{ schema: own.schema, routes, canBePulled, producer, output },
    }));
    return producer;
  }
}
