// Follows a column back to the sources whose cells it has, untouched.
import { isDeepStrictEqual } from 'node:util';
import { VALUE_MISSING } from '../../config/schema.ts';
import type { Edge } from '../logical/nodes.ts';
import type { PlanNode, StepGraph } from './step-graph.ts';

/** A column of a node's output. */
export interface Hop {
  node: PlanNode;
  output: number;
  column: number;
}

/** Every hop that a column passes, each before those that it comes from. */
export type Path = Hop[];

/** Unions of unions multiply a column's ways. */
const HOPS_MAX = 200;

/** These move a cell as it is, and look at it only if they say that they read it. */
const CARRYING: PlanNode['kind'][] = [
  'project',
  'transform',
  'exchange',
  'spool',
  'readSpool',
  'sortRuns',
  'sort',
  'window',
  'keepWinners',
  'slice',
  'sample',
  'addKeys',
];

/** For each input that an output's column comes from: its column there, if that is all that it ever holds. */
function sourcesOf({ node, output, column }: Hop): [Edge, number | undefined][] | undefined {
  const source = node.outputs[output].sources?.[column];
  if (CARRYING.includes(node.kind)) return [[node.inputs[0], source]];
  if (node.kind === 'union') return node.inputs.map((edge, at) => [edge, node.sources[at][column]]);
  if (output > 0) return undefined;
  if (node.kind === 'diff' && node.keyed.every(({ role }) => role !== 'toResend'))
    return node.inputs.slice(0, 2).map((edge) => [edge, source]);
  if (node.kind !== 'join') return undefined;
  const { columns, keepsUnmatchedRight, unmatchedLeft, gate } = node.rules;
  const { left, right } = columns[column];
  if (left !== undefined) return keepsUnmatchedRight ? undefined : [[node.inputs[0], left]];
  return unmatchedLeft === 'keep' || gate?.skipped === 'keep' ? undefined : [[node.inputs[1], right]];
}

export function pathOf(graph: StepGraph, edge: Edge, column: number): Path | undefined {
  const { type } = edge.schema[column];
  const path: Path = [];
  const follow = ([{ node: id, output, schema }, index]: [Edge, number | undefined]): boolean => {
    const node = graph.nodes.get(id);
    if (!node || index === undefined || path.length > HOPS_MAX) return false;
    const fields = [schema[index], node.outputs[output].schema[index]];
    if (fields.some((own) => own.mask === VALUE_MISSING || !isDeepStrictEqual(own.type, type))) return false;
    const hop = { node, output, column: index };
    path.push(hop);
    return node.kind === 'scan' ? output === 0 : (sourcesOf(hop)?.every(follow) ?? false);
  };
  return follow([edge, column]) ? path : undefined;
}
