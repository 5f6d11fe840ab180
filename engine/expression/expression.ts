import { type DataType, INT8, STRING } from '../../config/data-type.ts';
import { derivedMask, type Field } from '../../config/schema.ts';

/** What a loop knows of each row beside its columns. */
export type RowFact =
  'inputRow' | 'outputRow' | 'iteration' | 'partition' | 'partitions' | 'save' | 'restore';

/** A typed expression. It is plain JSON: the main thread checks it, and each thread turns it into code. */
export type Expression = { type: DataType; nullable: boolean } & (
  | { kind: 'constant'; text: string | null; /** It may differ between runs. */ varies?: boolean }
  | { kind: 'column'; column: number; mask?: Field['mask'] }
  | { kind: 'variable'; slot: number }
  | { kind: 'fact'; fact: RowFact }
  | { kind: 'let'; local: number; args: [value: Expression, body: Expression] }
  | { kind: 'local'; local: number }
  | { kind: 'call'; name: string; overload: number; module?: string; args: Expression[] }
  | { kind: 'cast'; args: [Expression]; blankIsNull?: boolean }
  | { kind: 'if'; args: [test: Expression, then: Expression, otherwise: Expression] }
  | { kind: 'and' | 'or' | 'coalesce'; args: [Expression, Expression] }
  | { kind: 'isNull' | 'isValid' | 'required'; args: [Expression] }
  | { kind: 'isUnchanged'; args: Expression[] }
);

export const BOOLEAN = INT8;

export function constant(text: string | null, type: DataType = STRING, varies?: boolean): Expression {
  return { kind: 'constant', text, type, nullable: text === null, varies };
}

export function columnOf({ type, nullable, mask }: Field, column: number): Expression {
  return { kind: 'column', column, type, nullable, mask };
}

export function isNullConstant(expression: Expression): boolean {
  return expression.kind === 'constant' && expression.text === null;
}

export function nodesOf(expression: Expression, nodes: Expression[] = []): Expression[] {
  nodes.push(expression);
  if ('args' in expression) for (const arg of expression.args) nodesOf(arg, nodes);
  return nodes;
}

export function factOf(fact: RowFact, type: DataType): Expression {
  return { kind: 'fact', fact, type, nullable: false };
}

/** A copy with `replace` applied to each node, from the leaves up. */
export function rewritten(
  expression: Expression,
  replace: (node: Expression) => Expression | undefined,
): Expression {
  const node =
    'args' in expression
      ? ({ ...expression, args: expression.args.map((arg) => rewritten(arg, replace)) } as Expression)
      : expression;
  return replace(node) ?? node;
}

export function columnsOf(expression: Expression): number[] {
  return [...new Set(nodesOf(expression).flatMap((node) => (node.kind === 'column' ? node.column : [])))];
}

/** Its calls of these built-in functions. */
export function callsOf(expression: Expression, ...names: string[]): Expression[] {
  return nodesOf(expression).filter(
    (node) => node.kind === 'call' && !node.module && names.includes(node.name),
  );
}

export function usesFact(expression: Expression, ...facts: RowFact[]): boolean {
  return nodesOf(expression).some((node) => node.kind === 'fact' && facts.includes(node.fact));
}

/** Whether it gives the same for any two rows with the same values, and has no effect. */
export function isPure(expression: Expression): boolean {
  return nodesOf(expression).every(
    (node) =>
      !['variable', 'fact', 'isUnchanged'].includes(node.kind) && !(node.kind === 'call' && node.module),
  );
}

/** A result is unchanged only where it is a function of columns alone, and they all are. */
export function maskOf(expression: Expression): Field['mask'] {
  const nodes = nodesOf(expression);
  const isImpure = (node: Expression): boolean =>
    node.kind === 'constant' ? Boolean(node.varies) : ['variable', 'fact', 'isUnchanged'].includes(node.kind);
  return nodes.some(isImpure)
    ? undefined
    : derivedMask(nodes.flatMap((node) => (node.kind === 'column' ? [node.mask] : [])));
}

export function fieldOf(name: string, expression: Expression): Field {
  return { name, type: expression.type, nullable: expression.nullable, mask: maskOf(expression) };
}
