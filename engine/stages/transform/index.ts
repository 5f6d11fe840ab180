import * as z from 'zod';
import { jobError, suggest } from '../../../config/diagnostics.ts';
import type { Path } from '../../../config/document.ts';
import { flag, someNames, text } from '../../../config/options.ts';
import { repeatedName, sameName } from '../../../config/schema.ts';
import { Checker } from '../../expression/checker.ts';
import { checkDerivation, derivationOption, passedThrough, scopeOf } from '../../logical/derivations.ts';
import type { Planner } from '../../logical/planner.ts';
import { rejectPolicy } from '../../logical/rejects.ts';
import { planProgram } from '../../logical/transform/plan.ts';
import type { Derived, OutputProgram } from '../../logical/transform/program.ts';
import { defineStage, link, maxRejects } from '../stage.ts';
import { loopOption, planVariables, variablesOption } from './variables.ts';

const derivations = z.record(z.string(), derivationOption);

const columnOptions = z.strictObject({
  where: text().optional().describe('Only rows for which this is true go on.'),
  each: text()
    .optional()
    .describe('An expression of `@VALUE`, applied to every text column that `set` does not name.'),
  set: derivations.optional().describe("Replaces or adds columns, reading the input's values."),
  select: z
    .union([derivations, someNames()], { error: 'expected a list of names, or NAME: EXPRESSION' })
    .optional()
    .describe('Gives only these columns. It sees the values after `set` and `each`. Default: all.'),
});

/** Plans the columns of one level: the stage's own, or an output's, which start from the stage's. */
class Columns {
  readonly #planner: Planner;
  readonly #checker: Checker;
  readonly #variables: Derived[];
  readonly #link: string;

  constructor(planner: Planner, checker: Checker, variables: Derived[], link: string) {
    this.#planner = planner;
    this.#checker = checker;
    this.#variables = variables;
    this.#link = link;
  }

  plan(options: z.output<typeof columnOptions>, path: Path, given: Derived[]): OutputProgram {
    const { where, each, set = {}, select } = options;
    const scope = this.#scope(given);
    const checks = [
      () =>
        where === undefined ? undefined : this.#checker.checkCondition(where, [...path, 'where'], scope),
      () => this.#derive(set, [...path, 'set'], given),
    ];
    const [condition, named] = this.#planner.each(checks, (check) => check()) as [
      OutputProgram['where'],
      Derived[],
    ];
    const replaced = given.map(({ name, expression }) => {
      const own = named.find((column) => sameName(column.name, name))?.expression;
      if (own || each === undefined || expression.type.kind !== 'text')
        return { name, expression: own ?? expression };
      const scope = this.#scope([{ name: '@VALUE', expression }, ...given]);
      return { name, expression: this.#checker.check(each, [...path, 'each'], scope) };
    });
    const all = [
      ...replaced,
      ...named.filter(({ name }) => !given.some((column) => sameName(column.name, name))),
    ];
    return {
      where: condition,
      columns: select === undefined ? all : this.#select(select, [...path, 'select'], all),
    };
  }

  #scope(columns: Derived[]) {
    return scopeOf([...this.#variables, ...columns], this.#link);
  }

  #requireDistinct(names: string[], path: Path): void {
    const twice = repeatedName(names);
    if (twice) throw jobError(`${twice} is named twice`, { at: this.#planner.position(path) });
  }

  #derive(options: z.output<typeof derivations>, path: Path, columns: Derived[]): Derived[] {
    this.#requireDistinct(Object.keys(options), path);
    const scope = this.#scope(columns);
    return this.#planner.each(Object.entries(options), ([name, option]) => ({
      name,
      expression: checkDerivation(this.#planner, this.#checker, option, [...path, name], scope),
    }));
  }

  #select(select: string[] | z.output<typeof derivations>, path: Path, columns: Derived[]): Derived[] {
    if (Object.keys(select).length === 0)
      throw jobError('select needs at least one column', { at: this.#planner.position(path) });
    if (!Array.isArray(select)) return this.#derive(select, path, columns);
    this.#requireDistinct(select, path);
    const scope = scopeOf([...columns, ...this.#variables]);
    return this.#planner.each(select, (name, index) => {
      const expression = scope.find(name);
      if (expression) return { name, expression: this.#checker.server.printed(expression) };
      throw jobError(`there is no column ${name}`, {
        at: this.#planner.position([...path, index]),
        hint: suggest(name, scope.names()),
      });
    });
  }
}

export const transform = defineStage({
  type: 'transform',
  summary: 'Computes columns with expressions, filters rows, and splits them over several outputs.',
  options: columnOptions.extend({
    from: link(),
    vars: variablesOption.optional().describe('Stage variables, computed from top to bottom for each row.'),
    loop: loopOption
      .optional()
      .describe(
        '`{while, vars}`: gives [several rows](reference/stages/transform.md#loops) for each input row.',
      ),
    outputs: z
      .record(
        z.string(),
        columnOptions.extend({
          otherwise: flag().optional().describe('Takes the rows that no earlier output took.'),
        }),
      )
      .optional()
      .describe(
        'Named outputs, each with its own `where`, `each`, `set` and `select`. A row goes to every one whose `where` holds. `otherwise: true` takes the rows that no earlier output took.',
      ),
    maxRejects: maxRejects(),
  }),
  example: `{type: transform, from: IN, where: AMT > 5, set: {AMT: AMT * 2, CODE: "'C' : ID"}}`,
  inputs: ({ from }) => [from],
  expressions: ['vars', 'loop', 'where', 'each', 'set', 'select'],
  plan(options, planner) {
    const input = planner.input(options.from);
    const checker = new Checker(planner);
    const { values, ...variables } = planVariables(planner, checker, input.schema, options);
    const columns = new Columns(planner, checker, values, options.from);
    const own = columns.plan(options, [], passedThrough(input.schema));
    const named = Object.entries(options.outputs ?? { '': {} });
    const outputs = planner.each(named, ([name, output]): OutputProgram => {
      if (name === 'reject')
        throw jobError('reject is the link of bad rows, and cannot name an output', {
          at: planner.position(['outputs', name]),
        });
      return { ...columns.plan(output, ['outputs', name], own.columns), otherwise: output.otherwise };
    });
    const policy = rejectPolicy(planner, input.schema);
    const program = { ...variables, where: own.where, outputs, policy };
    const links = planProgram(planner, input, program, options.partitioning !== undefined);
    return {
      ...Object.fromEntries(named.map(([name], index) => [name, links.outputs[index]])),
      reject: links.reject,
    };
  },
});
