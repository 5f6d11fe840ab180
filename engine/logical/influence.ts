// Which columns of a job's reads each link's values, and its choice of rows, depend on. It is read off the logical plan.
import { mayFail } from '../expression/calls.ts';
import { type Expression, nodesOf } from '../expression/expression.ts';
import { FLAG_COLUMN } from './diff-columns.ts';
import { edgeKey } from './link.ts';
import type { Edge, LogicalNode, NodeOutput } from './nodes.ts';
import { expressionsOf, type Program } from './transform/program.ts';

/** How a value is made of a column, from the plainest way on. */
export const VALUE_USES = ['copy', 'compute', 'aggregate'] as const;

/** The others are ways in which a column decides which rows there are, or their order. */
export type Use = (typeof VALUE_USES)[number] | 'filter' | 'match' | 'group' | 'sort';

/** By the number that the caller has given each column of a read. */
export type Uses = ReadonlyMap<number, Use>;

export interface Influence {
  columns: Uses[];
  rows: Uses;
}

const NONE: Uses = new Map();
const rankOf = (use: Use): number => VALUE_USES.indexOf(use as 'copy');

/** All of them together. With a `use` of values, each is at least that; with one of rows, just that. */
function merged(all: (Uses | undefined)[], use?: Use): Uses {
  const some = all.filter((own): own is Uses => Boolean(own?.size));
  if (some.length <= 1 && use === undefined) return some[0] ?? NONE;
  const together = new Map<number, Use>();
  for (const [column, own] of some.flatMap((uses) => [...uses])) {
    const now = use !== undefined && (rankOf(use) < 0 || rankOf(use) > rankOf(own)) ? use : own;
    if (!together.has(column) || rankOf(now) > rankOf(together.get(column)!)) together.set(column, now);
  }
  return together;
}

const among = ({ columns }: Influence, indexes: number[], use: Use): Uses =>
  merged(
    indexes.map((index) => columns[index]),
    use,
  );

function usesOf(expression: Expression, slots: Uses[]): Uses {
  if (expression.kind === 'column') return slots[expression.column] ?? NONE;
  const read = nodesOf(expression).map((node) =>
    node.kind === 'column' ? slots[node.column] : node.kind === 'variable' ? slots[node.slot] : undefined,
  );
  return merged(read, 'compute');
}

/** A stage's own If chooses between whole values, as `scd` does between two versions. Its tests go to `tests`. */
function chosenUses(expression: Expression, slots: Uses[], tests: Uses[]): Uses {
  if (expression.kind !== 'if') return usesOf(expression, slots);
  const [test, ...branches] = expression.args;
  const uses = merged(branches.map((branch) => chosenUses(branch, slots, tests)));
  if (uses.size === 0) return usesOf(expression, slots);
  tests.push(usesOf(test, slots));
  return uses;
}

/** A variable may read a later one's value from the row before, so this goes round until nothing grows. */
function withVariables(
  columns: Uses[],
  variables: { slot: number; expression: Expression; initial?: Expression }[],
): Uses[] {
  const slots = [...columns];
  for (let hasGrown = true; hasGrown;) {
    hasGrown = false;
    for (const { slot, expression, initial } of variables) {
      const uses = merged([slots[slot], usesOf(expression, slots), initial && usesOf(initial, slots)]);
      hasGrown ||= uses.size > (slots[slot]?.size ?? 0);
      slots[slot] = uses;
    }
  }
  return slots;
}

/** An output whose columns are the input's, but for those that are made of `others`. */
function passing(
  input: Influence,
  { schema, sources = [] }: NodeOutput,
  rows: Uses[] = [],
  others = NONE,
): Influence {
  return {
    columns: schema.map((_, index) =>
      sources[index] === undefined ? others : (input.columns[sources[index]] ?? NONE),
    ),
    rows: merged([input.rows, ...rows]),
  };
}

function throughProgram(program: Program, input: Influence, reject: NodeOutput): Influence[] {
  const slots = withVariables(input.columns, [...program.plain, ...program.state]);
  const filterOf = (test?: Expression): Uses => (test ? merged([usesOf(test, slots)], 'filter') : NONE);
  const fallible = program.policy.isWired ? expressionsOf(program).filter(mayFail) : [];
  const causes = merged(
    fallible.map((expression) => usesOf(expression, slots)),
    'compute',
  );
  const shared = [input.rows, filterOf(program.where), merged([causes], 'filter')];
  const outputs = program.outputs.map(({ columns, where, otherwise }, index): Influence => {
    const tests: Uses[] = [];
    const earlier = otherwise ? program.outputs.slice(0, index).map((output) => filterOf(output.where)) : [];
    return {
      columns: columns.map(({ expression }) =>
        program.isInner ? chosenUses(expression, slots, tests) : usesOf(expression, slots),
      ),
      rows: merged([...shared, filterOf(where), ...earlier, merged(tests, 'filter')]),
    };
  });
  return [...outputs, passing(input, reject, shared, causes)];
}

function throughJoin(
  { keys, rules, outputs }: LogicalNode & { kind: 'join' },
  [left, right]: Influence[],
): Influence[] {
  const { range, gate } = rules;
  const matched = [
    among(
      left,
      [keys[0], ...(range?.left ?? [])].flatMap(({ columns }) => columns),
      'match',
    ),
    among(
      right,
      [keys[1], ...(range?.right ?? [])].flatMap(({ columns }) => columns),
      'match',
    ),
    among(left, gate ? [gate.column] : [], 'filter'),
    right.rows,
  ];
  const columns = rules.columns.map((own) =>
    merged([left.columns[own.left ?? -1], right.columns[own.right ?? -1]]),
  );
  return [{ columns, rows: merged([left.rows, ...matched]) }, passing(left, outputs[1], matched)];
}

function throughDiff(
  { rules, keyed, outputs }: LogicalNode & { kind: 'diff' },
  inputs: Influence[],
): Influence[] {
  const { schema, key, compared, added, previous, output } = rules.alignment;
  const [before, after] = inputs;
  const both = {
    columns: schema.map((_, index) => merged([after.columns[index], before.columns[index]])),
    rows: NONE,
  };
  const rows = merged([
    ...keyed.flatMap((own, index) => [inputs[index].rows, among(inputs[index], own.key.columns, 'match')]),
    among(both, [...compared, ...added], 'filter'),
  ]);
  const flag = among(both, [...key, ...compared, ...added], 'compute');
  const earlier = previous.map((index) => before.columns[index] ?? NONE);
  const own = output.slice(schema.length).map(({ name }) => (name === FLAG_COLUMN ? flag : earlier.shift()!));
  return [
    { columns: [...both.columns, ...own], rows },
    passing(both, outputs[1], [rows]),
    { ...before, rows },
  ];
}

/** For each of a node's outputs. */
function through(node: LogicalNode, inputs: Influence[]): Influence[] {
  const [input = { columns: [], rows: NONE }] = inputs;
  const each = (rows: Uses[] = [], others?: Uses): Influence[] =>
    node.outputs.map((output) => passing(input, output, rows, others));
  switch (node.kind) {
    case 'transform':
      return throughProgram(node.program, input, node.outputs.at(-1)!);
    case 'join':
      return throughJoin(node, inputs);
    case 'diff':
      return throughDiff(node, inputs);
    case 'union': {
      const columns = node.outputs[0].schema.map((_, index) =>
        merged(inputs.map((own, at) => own.columns[node.sources[at][index] ?? -1])),
      );
      return [{ columns, rows: merged(inputs.map(({ rows }) => rows)) }];
    }
    case 'loop': {
      const { state, loop } = node.config;
      const columns = withVariables(input.columns, [...state, ...loop.variables]);
      const rows = merged([input.rows, merged([usesOf(loop.test, columns)], 'filter')]);
      return [{ columns, rows }, passing(input, node.outputs[1])];
    }
    case 'lookAhead':
      return [
        {
          ...input,
          columns: [...input.columns, ...node.groups.map((key) => among(input, key.columns, 'compute'))],
        },
      ];
    case 'unpivot': {
      const spread = node.spread.map(({ sources }) => among(input, sources, 'copy'));
      return [{ ...input, columns: [...node.kept.map((index) => input.columns[index]), ...spread] }];
    }
    case 'explode':
      return each([among(input, [node.column], 'filter')], among(input, [node.column], 'compute'));
    case 'aggregate': {
      const isKey = (index: number): boolean => node.key.columns.includes(index);
      const columns = input.columns.map((uses, index) => (isKey(index) ? uses : merged([uses], 'aggregate')));
      return [{ columns, rows: merged([input.rows, among(input, node.key.columns, 'group')]) }];
    }
    case 'assignKeys': {
      const partsOf = (parts: Expression[], use: Use): Uses =>
        merged(
          parts.map((part) => usesOf(part, input.columns)),
          use,
        );
      const outputs = each(
        node.requests.map(({ parts, missing }) => (missing === 'reject' ? partsOf(parts, 'filter') : NONE)),
      );
      for (const { column, parts } of node.requests) outputs[0].columns[column] = partsOf(parts, 'compute');
      return outputs;
    }
    case 'distinct':
      return each([
        among(input, node.key.columns, 'group'),
        among(input, node.ranking?.columns ?? [], 'sort'),
      ]);
    case 'sort':
      return each([among(input, node.key.columns, 'sort')]);
    case 'markKeyChanges':
      return each([], among(input, node.key.columns, 'compute'));
    case 'rowNumber':
      return each([among(input, node.key.columns, 'group')]);
    case 'window': {
      const [by, order] = [node.key.columns.slice(0, node.groupedBy), node.key.columns.slice(node.groupedBy)];
      const added = node.functions.map((own) =>
        'column' in own
          ? among(input, [own.column], own.kind === 'shift' ? 'compute' : 'aggregate')
          : among(input, node.key.columns, 'compute'),
      );
      const rows = merged([input.rows, among(input, by, 'group'), among(input, order, 'sort')]);
      return [{ columns: [...input.columns, ...added], rows }];
    }
    case 'places':
      return each([], among(input, node.ranking?.columns ?? [], 'compute'));
    // A new kind of node must be put in one of these lists, or the function lacks a result.
    case 'scan':
    case 'write':
    case 'custom':
    case 'project':
    case 'slice':
    case 'sample':
    case 'sampleBlocks':
    case 'repartition':
    case 'refuse':
    case 'requireUnique':
    case 'peek':
      return each();
  }
}

/** `sources` has the influence of the reads' own links, by their keys. Gives that of any link. */
export function influenceIn(
  nodes: LogicalNode[],
  sources: Map<string, Influence>,
): (link: Edge) => Influence {
  const known = new Map(sources);
  const influenceOf = (edge: Edge): Influence => known.get(edgeKey(edge)) ?? { columns: [], rows: NONE };
  for (const node of nodes)
    through(node, node.inputs.map(influenceOf)).forEach((own, output) => {
      const key = edgeKey({ node: node.id, output });
      if (!known.has(key)) known.set(key, own);
    });
  return influenceOf;
}
