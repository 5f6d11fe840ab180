// Has sources give as text what only a writer needs: see operators/segments.ts.
import { holdsBytes, STRING } from '../../config/data-type.ts';
import type { Field } from '../../config/schema.ts';
import { edgeKey } from '../logical/link.ts';
import { diffReads } from '../operators/diff/diff.ts';
import type { Likeness, SegmentTaker } from '../operators/segments.ts';
import { readsOf } from '../operators/step.ts';
import { type Path, pathOf, type Hop } from './column-paths.ts';
import { columnsRead } from './pruning.ts';
import type { PlanNode, StepGraph } from './step-graph.ts';

/** A writer's column that comes untouched from sources that can spell it. */
interface Passing {
  writer: PlanNode & { kind: 'write' };
  taker: SegmentTaker<unknown>;
  column: number;
  path: Path;
  /** The least that its sources' text is like the writer's. */
  likeness: Likeness;
  /** Whether it is packed on its way, which costs less the fewer the columns are. */
  isPacked: boolean;
}

const edgeKeyOf = ({ node, output }: Hop): string => edgeKey({ node: node.id, output });
const columnKeyOf = (hop: Hop): string => `${edgeKeyOf(hop)} ${hop.column}`;
const hopsIn = ({ path }: Passing, kind: PlanNode['kind']): Hop[] =>
  path.filter(({ node }) => node.kind === kind);

function passingColumns(graph: StepGraph, writer: PlanNode): Passing[] {
  const taker = graph.producerOf(writer.id).step.segments;
  if (writer.kind !== 'write' || !taker) return [];
  return writer.inputs[0].schema.flatMap((_, column) => {
    const path = pathOf(graph, writer.inputs[0], column);
    const likenesses = path
      ?.filter(({ node }) => node.kind === 'scan')
      .map((scan) =>
        graph.catalog.sources
          .get(scan.node.id)!
          .segments?.likenessOf(scan.column, taker.spellingOf([column])),
      );
    if (!path || likenesses!.includes(undefined)) return [];
    const isPacked = path.some(({ node }) => ['exchange', 'sortRuns', 'spool'].includes(node.kind));
    const likeness = (['none', 'value', 'field'] as const).find((own) => likenesses!.includes(own))!;
    return { writer, taker, column, path, likeness, isPacked };
  });
}

/** A diff may compare a segment in place of its columns, unless it ignores one of them. */
const isComparable = (passing: Passing): boolean =>
  hopsIn(passing, 'diff').every(({ node, column }) => {
    const { key, compared } = (node as PlanNode & { kind: 'diff' }).rules.alignment;
    return key.includes(column) || compared.includes(column);
  });

function follows(next: Passing, last: Passing): boolean {
  const isAlongside = (hop: Hop, at: number): boolean =>
    edgeKeyOf(hop) === edgeKeyOf(last.path[at]) &&
    (hop.node.kind !== 'scan' || hop.column === last.path[at].column + 1);
  return (
    next.writer === last.writer &&
    next.column === last.column + 1 &&
    (next.likeness === 'field') === (last.likeness === 'field') &&
    (next.likeness === 'field' || next.isPacked) &&
    next.path.length === last.path.length &&
    next.path.every(isAlongside)
  );
}

/** The hops whose values nothing but these writers needs, and each of them only once. */
function spareHops(graph: StepGraph, all: Passing[]): (hop: Hop) => boolean {
  const written = new Set(all.map(({ writer, column }) => `${writer.id} ${column}`));
  const comparedAsText = new Set(
    all.flatMap((own) => (own.taker.isLossless(own.column) ? hopsIn(own, 'diff') : [])).map(columnKeyOf),
  );
  const read = columnsRead(graph, (node, projections) => {
    if (node.kind === 'diff') {
      const isComparedAsText = (column: number): boolean =>
        comparedAsText.has(columnKeyOf({ node, output: 0, column }));
      return diffReads(
        node,
        projections,
        node.rules.alignment.compared.filter((column) => !isComparedAsText(column)),
      );
    }
    const reads = readsOf(graph.producerOf(node.id), projections);
    return node.kind === 'write'
      ? reads.with(
          0,
          reads[0].filter((column) => !written.has(`${node.id} ${column}`)),
        )
      : reads;
  });
  const uses = new Map<string, number>();
  for (const name of all.flatMap((own) => hopsIn(own, 'scan').map(columnKeyOf)))
    uses.set(name, (uses.get(name) ?? 0) + 1);
  return (hop) => uses.get(columnKeyOf(hop)) === 1 && !read.get(edgeKeyOf(hop))?.includes(hop.column);
}

function retype(readers: PlanNode[], hop: Hop, name: string): void {
  const { node, output, column } = hop;
  const asText = <Own extends Field>(fields: Own[]): Own[] =>
    fields.with(column, { ...fields[column], name, type: STRING });
  node.outputs[output].schema = asText(node.outputs[output].schema);
  for (const reader of readers)
    reader.inputs = reader.inputs.map((edge) =>
      edgeKey(edge) === edgeKeyOf(hop) ? { ...edge, schema: asText(edge.schema) } : edge,
    );
  if (node.kind === 'join') node.rules.columns = asText(node.rules.columns);
  if (node.kind === 'diff') node.rules.alignment.schema = asText(node.rules.alignment.schema);
}

function addSegment(members: Passing[], carrier: Passing): void {
  const { writer, taker } = carrier;
  const columns = members.map(({ column }) => column);
  (writer.segments ??= []).push({ columns, carrier: carrier.column });
  carrier.path.forEach(({ node, column }, at) => {
    const own = members.map(({ path }) => path[at].column);
    if (node.kind === 'scan')
      (node.segments ??= []).push({ columns: own, carrier: column, spelling: taker.spellingOf(columns) });
  });
}

/** A diff no longer compares the columns that a segment stands for, if nothing else reads them. */
function dropComparisons(members: Passing[], carrier: Passing, isSpare: (hop: Hop) => boolean): void {
  for (const member of members)
    if (member !== carrier && hopsIn(member, 'scan').every(isSpare))
      for (const { node, column } of hopsIn(member, 'diff')) {
        const { alignment } = (node as PlanNode & { kind: 'diff' }).rules;
        alignment.compared = alignment.compared.filter((index) => index !== column);
      }
}

export function addSegments(graph: StepGraph): void {
  const all = graph
    .inOrder()
    .flatMap((node) => passingColumns(graph, node))
    .filter(isComparable);
  if (all.length === 0) return;
  const [isSpare, readersOf] = [spareHops(graph, all), graph.readersOf()];
  const groups: Passing[][] = [];
  all.forEach((own, at) =>
    at > 0 && follows(own, all[at - 1]) ? groups.at(-1)!.push(own) : groups.push([own]),
  );

  for (const members of groups) {
    const carrier = members.find((own) => hopsIn(own, 'scan').every(isSpare));
    if (!carrier) continue;
    const { schema } = carrier.writer.inputs[0];
    const isText = holdsBytes(schema[carrier.column].type);
    if (members.length === 1 && (isText || carrier.likeness === 'none')) continue;
    addSegment(members, carrier);
    dropComparisons(members, carrier, isSpare);
    const name = [...new Set([members[0], members.at(-1)!].map(({ column }) => schema[column].name))].join(
      ' to ',
    );
    for (const hop of carrier.path) retype(readersOf({ node: hop.node.id, output: hop.output }), hop, name);
  }
  graph.rewrite(() => undefined);
}
