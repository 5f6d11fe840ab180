import { showCount } from '../../config/diagnostics.ts';
import { showField } from '../../config/schema.ts';
import type { Node } from './graph.ts';
import type { JobPlan } from './job-plan.ts';
import { phasesOf, type Tree, treeOf } from './phases.ts';

const GROUPINGS = { split: 'a task for each split', partition: 'a task for each partition', all: 'one task' };

function drawTree(plan: JobPlan, { node, readers }: Tree, indent: string): string[] {
  const taps = node.kind === 'source' ? (node.spec.taps ?? []) : [];
  return [
    `${indent}${node.stage.name}: ${node.spec.label}`,
    ...taps.flatMap(({ step }) => drawTree(plan, treeOf(plan.graph.routesTo(step as Node)), `${indent}  < `)),
    ...readers.flat().flatMap((reader) => drawTree(plan, reader, `${indent}  `)),
  ];
}

/** The plan as text: its phases, and then the columns of each link. */
export function explainPlan(plan: JobPlan): string {
  const { name, configuration } = plan.context;
  const phases = phasesOf(plan.graph);
  return [
    `Job ${name}: ${showCount(phases.length, 'phase')} on ${showCount(configuration.nodes.length, 'node')}`,
    ...phases.flatMap(({ tree, grouping }, index) => [
      `Phase ${index + 1}, ${GROUPINGS[grouping]}`,
      ...drawTree(plan, tree, '  '),
    ]),
    'Links',
    ...[...plan.links].map(
      ([link, { schema, blank }]) =>
        `  ${link}: ${blank ? 'columns not known yet' : schema.map(showField).join('; ')}`,
    ),
    '',
  ].join('\n');
}
