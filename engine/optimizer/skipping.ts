import { mayFail } from '../expression/calls.ts';
import { constant, type Expression, isPure, columnsOf, rewritten } from '../expression/expression.ts';
import { isInputColumn, type Program } from '../logical/transform/program.ts';
import type { BoundsTest, Comparison } from '../operators/bounds-test.ts';
import { soleSource } from './push-down.ts';
import type { StepGraph } from './step-graph.ts';

const MIRRORED: Record<Comparison, Comparison> = { '=': '=', '<': '>', '<=': '>=', '>': '<', '>=': '<=' };

const readsNoRow = (expression: Expression): boolean =>
  isPure(expression) && columnsOf(expression).length === 0;

type IsStored = (column: number) => boolean;

function comparisonIn(node: Expression, isStored: IsStored): BoundsTest | undefined {
  const kind = node.kind === 'call' && (/^\.(?:value|text)(=|[<>]=?)$/.exec(node.name)?.[1] as Comparison);
  if (!kind) return undefined;
  const [a, b] = node.args;
  const isBounded = (side: Expression) => side.kind === 'column' && !side.mask && isStored(side.column);
  if (isBounded(a) && readsNoRow(b)) return { kind, column: columnsOf(a)[0], value: b };
  if (isBounded(b) && readsNoRow(a)) return { kind: MIRRORED[kind], column: columnsOf(b)[0], value: a };
  return undefined;
}

function testOfAll(kind: 'and' | 'or', conditions: Expression[], isStored: IsStored): BoundsTest | undefined {
  const parts = conditions.flatMap(
    (node) =>
      (node.kind === 'and' || node.kind === 'or'
        ? testOfAll(node.kind, node.args, isStored)
        : comparisonIn(node, isStored)) ?? [],
  );
  return parts.length >= (kind === 'or' ? conditions.length : 1) ? { kind, parts } : undefined;
}

/** What a row must pass to go anywhere. A row that fails it must be sure to be filtered out, and not found bad. */
function testOf({ plain, where, outputs }: Program, isStored: IsStored): BoundsTest | undefined {
  const conditions = where ? [where] : outputs.map((output) => output.where);
  if (!conditions.every((condition) => condition !== undefined)) return undefined;
  const test = testOfAll('or', conditions, isStored);
  const valuesOf = (own: BoundsTest): Expression[] =>
    'parts' in own ? own.parts.flatMap(valuesOf) : [own.value];
  // The source computes the test's own values, and skips nothing if one is bad.
  const computed = new Set(test && valuesOf(test).map((value) => JSON.stringify(value)));
  const rest = conditions.map((condition) =>
    rewritten(condition, (node) =>
      computed.has(JSON.stringify(node)) ? constant(null, node.type) : undefined,
    ),
  );
  return [...rest, ...plain.map(({ expression }) => expression)].some(mayFail) ? undefined : test;
}

/** Has a source pass over the blocks in which, by their bounds, its only reader would keep no row. */
export function skipByBounds(graph: StepGraph): void {
  const readersOf = graph.readersOf();
  for (const node of graph.inOrder()) {
    if (node.kind !== 'transform' || node.scope !== 'row') continue;
    const [{ program }, [input]] = [node, node.inputs];
    if (!soleSource(graph, readersOf, input)?.skipsByBounds) continue;
    const test = testOf(program, (column) => isInputColumn(program, input, column));
    Object.assign(graph.nodes.get(input.node)!, { test });
    node.hasSkipped = test !== undefined;
  }
}
