import { showCount } from '../../config/diagnostics.ts';
import { showField } from '../../config/schema.ts';
import type { Key } from '../../partitions/batch/key-encoder.ts';
import { showColumns } from '../logical/columns.ts';
import { isEmptyLink } from '../logical/link.ts';
import type { LogicalNode } from '../logical/nodes.ts';
import type { RouteGraph } from '../runtime/graph.ts';
import type { JobPlan } from '../runtime/job-plan.ts';
import { phasesOf, projectionsOf, type Tree, treeOf } from '../runtime/phases.ts';

const GROUPINGS = { split: 'a task for each split', partition: 'a task for each partition', all: 'one task' };

/** What tells a node from others of its kind. */
function detailOf(node: LogicalNode): string {
  const by = ({ columns }: Key): string =>
    columns.length > 0 ? `by ${showColumns(node.inputs[0].schema, columns)}` : '';
  if ('label' in node) return `(${node.label})`;
  if (node.kind === 'join') return by(node.keys[0]);
  if (node.kind === 'diff') return by(node.keyed[0].key);
  if (node.kind === 'assignKeys') return `in ${node.requests.map(({ domain }) => domain).join(', ')}`;
  return 'key' in node && 'columns' in node.key ? by(node.key) : '';
}

function drawNode(node: LogicalNode): string {
  const inputs = node.inputs.map((edge) =>
    isEmptyLink(edge) ? 'nothing' : `#${edge.node + 1}${edge.output > 0 ? `.${edge.output + 1}` : ''}`,
  );
  const words = [
    `#${node.id + 1}`,
    `${node.stage}:`,
    node.kind,
    detailOf(node),
    inputs.length > 0 && `from ${inputs.join(', ')}`,
  ];
  return `  ${words.filter(Boolean).join(' ')}`;
}

/** A source or an exchange also shows its columns, where it has fewer than all. */
function drawTree(graph: RouteGraph, tree: Tree, indent: string): string[] {
  const { stage, step, outputs, pulls } = tree.node;
  const [[projection], [{ schema }]] = [projectionsOf(tree), outputs];
  const isPruned = step.role !== 'operator' && projection && projection.length < schema.length;
  return [
    `${indent}${stage.name}: ${step.label}${isPruned ? ` [${showColumns(schema, projection)}]` : ''}`,
    ...pulls.flatMap((pull) => drawTree(graph, treeOf(graph.routesTo(pull)), `${indent}  < `)),
    ...tree.readers.flat().flatMap((reader) => drawTree(graph, reader, `${indent}  `)),
  ];
}

/** The logical plan, the phases that it has become, and the columns of each link. */
export function explainPlan({ context: { name, configuration }, logical, graph, links }: JobPlan): string {
  const phases = phasesOf(graph);
  return [
    `Job ${name}: ${showCount(phases.length, 'phase')} on ${showCount(configuration.nodes.length, 'node')}`,
    'Logical plan',
    ...logical.nodes.map(drawNode),
    ...phases.flatMap(({ tree, grouping }, index) => [
      `Phase ${index + 1}, ${GROUPINGS[grouping]}`,
      ...drawTree(graph, tree, '  '),
    ]),
    'Links',
    ...[...links].map(
      ([link, { schema, blank }]) =>
        `  ${link}: ${blank ? 'columns not known yet' : schema.map(showField).join('; ')}`,
    ),
    '',
  ].join('\n');
}
