import * as z from 'zod';
import { parseColumnType } from '../../config/data-type.ts';
import type { Path } from '../../config/document.ts';
import { text } from '../../config/options.ts';
import { sameName, type Schema } from '../../config/schema.ts';
import type { Checker, Scope } from '../expression/checker.ts';
import { assign } from '../expression/coercion.ts';
import { columnOf, type Expression } from '../expression/expression.ts';
import type { Planner } from './planner.ts';
import type { Derived } from './transform/program.ts';

export const typedExpression = z.strictObject({ expr: text(), type: text().optional() });

export const derivationOption = z.union([text(), typedExpression], {
  error: 'expected an expression, or {expr, type}',
});

export type DerivationOption = z.output<typeof derivationOption>;

export function checkDerivation(
  planner: Planner,
  checker: Checker,
  option: DerivationOption,
  setting: Path,
  scope: Scope,
): Expression {
  if (typeof option === 'string') return checker.check(option, setting, scope);
  const spelling = option.type;
  if (spelling === undefined) return checker.check(option.expr, [...setting, 'expr'], scope);
  const { type, nullable } = planner.at([...setting, 'type'], () => parseColumnType(spelling));
  return checker.check(option.expr, [...setting, 'expr'], scope, type, (value) =>
    assign(value, type, nullable),
  );
}

export function passedThrough(schema: Schema): Derived[] {
  return schema.map((field, index) => ({ name: field.name, expression: columnOf(field, index) }));
}

/**
 * Names mean these values. A name in the very same letter case wins, and otherwise the first.
 * `LINK.NAME` means `NAME`, as DataStage writes it.
 */
export function scopeOf(values: Derived[], link = ''): Scope {
  const find = (name: string): Expression | undefined =>
    (values.find((value) => value.name === name) ?? values.find((value) => sameName(value.name, name)))
      ?.expression;
  return {
    find: (name) =>
      find(name) ??
      (sameName(name.slice(0, link.length + 1), `${link}.`) ? find(name.slice(link.length + 1)) : undefined),
    names: () => values.map(({ name }) => name),
  };
}
