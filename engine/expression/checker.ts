// Turns the text of an expression into a typed one.
import { type DataType, STRING } from '../../config/data-type.ts';
import { jobError, placing, type Position, suggest } from '../../config/diagnostics.ts';
import type { Path } from '../../config/document.ts';
import { limits } from '../../config/limits.ts';
import { fillInConstant, type Parameters } from '../../config/parameters.ts';
import type { Dialect, ExpressionText, RoutineText } from '../../config/project.ts';
import { sameName } from '../../config/schema.ts';
import type { JobContext } from '../contract/job.ts';
import { asTest, resolveCall } from './calls.ts';
import { typeOfNumber } from './coercion.ts';
import type { Expander } from './definition.ts';
import { constant, type Expression } from './expression.ts';
import { functionNames, overloadsOf, SERVER } from './library.ts';
import { type Routine, routineOf } from './routine.ts';
import { isUntyped, ServerCalls } from './server/calls.ts';
import { parseNumber, showNumber } from './server/numbers.ts';
import { parseExpression, type Syntax, TOO_LARGE } from './syntax.ts';
import { type JobFacts, systemVariable, systemVariableNames } from './system-variables.ts';

/** What bare names mean, apart from parameters. */
export interface Scope {
  find(name: string): Expression | undefined;
  names(): string[];
  /** A function that exists only here, for a call with so many arguments. */
  functions?(name: string, arity: number): ((args: Expression[]) => Expression) | undefined;
}

export interface Surroundings {
  parameters: Parameters;
  dialect: Dialect;
  routines: RoutineText[];
  job: JobFacts & Pick<JobContext, 'functionModules' | 'loads' | 'isShown'>;
  position(setting: Path, offset?: number): Position | undefined;
  warn(message: string, at?: Position): void;
}

type Locate = (offset: number) => Position | undefined;

interface Context {
  scope: Scope;
  locate: Locate;
  dialect: Dialect;
  /** The routines that are being inlined, innermost last. */
  routines: string[];
}

export class Checker implements Expander {
  readonly now: number;
  readonly server = new ServerCalls(this);
  readonly #surroundings: Surroundings;
  readonly #routines: Routine[];
  #nodes = 0;
  #depth = 0;
  #locals = 0;
  /** How many locals the routines that are being inlined have. */
  #liveLocals = 0;

  constructor(surroundings: Surroundings) {
    this.#surroundings = surroundings;
    this.now = surroundings.job.startedAt;
    this.#routines = surroundings.routines.map(routineOf);
  }

  /** `finish` converts the result. Its errors point at the same setting. */
  check(
    text: string,
    setting: Path,
    scope: Scope,
    target?: DataType,
    finish = (value: Expression) => value,
  ): Expression {
    return this.#check(text, setting, scope, target, (value) =>
      finish(this.#surroundings.dialect === 'server' ? this.server.readyFor(value, target) : value),
    );
  }

  checkCondition(text: string, setting: Path, scope: Scope): Expression {
    return this.#check(text, setting, scope, undefined, (value) => this.asTest(value));
  }

  /** For a stage variable: an untyped result stays so. */
  checkHeld(text: string, setting: Path, scope: Scope): Expression {
    return this.#check(text, setting, scope, undefined, (value) => value);
  }

  asTest(value: Expression): Expression {
    return asTest(this.#surroundings.dialect === 'server' ? this.server.test(value) : value, this);
  }

  call(name: string, ...args: Expression[]): Expression {
    return resolveCall(name, args, this);
  }

  load(name: string): void {
    this.#surroundings.job.loads.add(name);
  }

  isShown(value: string): boolean {
    return this.#surroundings.job.isShown?.(value) ?? false;
  }

  #check(
    text: string,
    setting: Path,
    scope: Scope,
    target: DataType | undefined,
    finish: (value: Expression) => Expression,
  ): Expression {
    const locate: Locate = (offset) => this.#surroundings.position(setting, offset);
    if (this.#depth === 0) this.#nodes = this.#liveLocals = 0;
    const context: Context = { scope, locate, dialect: this.#surroundings.dialect, routines: [] };
    const value = this.#type(this.#parse(text, context), context, target);
    return placing(
      () => locate(0),
      () => finish(value),
    );
  }

  #parse(text: string, { locate, dialect }: Context): Syntax {
    return parseExpression(
      text,
      dialect,
      (message, offset) => jobError(message, { at: locate(offset) }),
      (message, offset) => this.#surroundings.warn(message, locate(offset)),
    );
  }

  #type(syntax: Syntax, context: Context, target?: DataType): Expression {
    this.#depth++;
    try {
      return placing(
        () => context.locate(syntax.offset),
        () => {
          if (++this.#nodes > limits.expressionNodesMax || this.#depth > limits.expressionDepthMax) {
            throw jobError(TOO_LARGE, { hint: 'Split it over stage variables.' });
          }
          if (this.#depth + this.#liveLocals > limits.routineDepthMax)
            throw jobError(
              `an expression's levels and its routines' variables may be at most ${limits.routineDepthMax} together`,
            );
          return syntax.kind === 'call'
            ? this.#call(syntax.name, syntax.args, context, target)
            : this.#leaf(syntax, context);
        },
      );
    } finally {
      this.#depth--;
    }
  }

  #leaf(
    { kind, text, offset }: Exclude<Syntax, { kind: 'call' }>,
    { scope, dialect, locate }: Context,
  ): Expression {
    const { parameters, job } = this.#surroundings;
    if (kind === 'string') {
      const filled = fillInConstant(text, parameters, (message) =>
        this.#surroundings.warn(message, locate(offset)),
      );
      return constant(filled, STRING, filled !== text);
    }
    if (kind === 'number') {
      const number = dialect === 'server' ? parseNumber(text) : undefined;
      if (number) text = showNumber(number);
      const type = typeOfNumber(text);
      if (!type || !Number.isFinite(Number(text))) throw jobError(`the number ${text} has too many digits`);
      return constant(text.replace(/\.$/, ''), type);
    }
    if (kind === 'system') {
      const name = text.toUpperCase();
      const found = scope.find(name) ?? systemVariable(name, job);
      if (found) return found;
      throw jobError(`there is no ${text} here`, { hint: suggest(name, systemVariableNames) });
    }
    const found = kind === 'name' ? scope.find(text) : undefined;
    const value = parameters.get(text) ?? parameters.get(`$${text}`);
    if (found ?? value !== undefined) return found ?? constant(String(value), STRING, true);
    const macro = systemVariable(text, job);
    if (macro) return macro;
    const hint = suggest(text, [...scope.names(), ...parameters.keys()]);
    throw jobError(`there is no column, variable or parameter ${text}`, { hint });
  }

  #call(name: string, syntaxes: Syntax[], context: Context, target?: DataType): Expression {
    const isServer = context.dialect === 'server';
    const routine = this.#routines.findLast((known) => sameName(known.name, name));
    const own = routine ? undefined : context.scope.functions?.(name, syntaxes.length);
    if (own) {
      const args = syntaxes.map((arg) => this.#type(arg, context));
      return own(args.map((arg) => (isUntyped(arg) ? this.server.number(arg) : arg)));
    }
    const { functionModules } = this.#surroundings.job;
    const module = functionModules.findLast((url) => overloadsOf(name, url).length > 0);
    const modules = [...functionModules, undefined, ...(isServer ? [SERVER] : [])];
    if (!routine && modules.every((other) => overloadsOf(name, other).length === 0)) {
      const functions = modules.flatMap(functionNames);
      const hint =
        overloadsOf(name, SERVER).length > 0
          ? 'It needs dialect: server.'
          : suggest(name, [...this.#routines.map((known) => known.name), ...functions]);
      throw jobError(`there is no function or routine ${name}`, { hint });
    }
    const args = syntaxes.map((arg, index) =>
      this.#type(arg, context, name === 'If' && index > 0 ? target : undefined),
    );
    if (routine) return this.#inline(routine, args, context, target);
    return isServer
      ? this.server.call(name, args, target, module)
      : resolveCall(name, args, this, target, module);
  }

  #inline(routine: Routine, args: Expression[], caller: Context, target?: DataType): Expression {
    if (args.length !== routine.params.length)
      throw jobError(`${routine.head} cannot take ${args.length} argument(s)`);
    if (caller.routines.includes(routine.name)) throw jobError(`the routine ${routine.name} calls itself`);
    const { dialect } = routine;
    const named: { name: string; value: Expression }[] = [];
    const locals: [local: number, value: Expression][] = [];
    // A value that takes work is computed once, however often the routine uses it.
    const bind = (name: string, value: Expression): void => {
      if (!('args' in value)) return void named.push({ name, value });
      this.#liveLocals++;
      const local = this.#locals++;
      locals.push([local, value]);
      named.push({ name, value: { kind: 'local', local, type: value.type, nullable: value.nullable } });
    };
    const latest = (matches: (name: string) => boolean) => named.findLast(({ name }) => matches(name))?.value;
    const scope: Scope = {
      find: (wanted) => latest((name) => name === wanted) ?? latest((name) => sameName(name, wanted)),
      names: () => named.map(({ name }) => name),
    };
    const typed = ({ body, position }: ExpressionText, wanted?: DataType): Expression => {
      const context = { scope, dialect, locate: position, routines: [...caller.routines, routine.name] };
      return this.#type(this.#parse(body, context), context, wanted);
    };
    args.forEach((arg, index) =>
      bind(routine.params[index], dialect === 'server' ? arg : this.server.printed(arg)),
    );
    for (const variable of routine.variables) bind(variable.name, typed(variable));
    const result = typed(routine, target);
    this.#liveLocals -= locals.length;
    let body =
      caller.dialect !== 'server' && isUntyped(result) ? this.server.readyFor(result, target) : result;
    for (const [local, value] of locals.reverse())
      body = { kind: 'let', local, args: [value, body], type: body.type, nullable: body.nullable };
    return body;
  }
}

/** Calls a built-in function or operator. */
export type Call = Expander['call'];

export function callerFor(surroundings: Surroundings): Call {
  const checker = new Checker(surroundings);
  return (name, ...args) => checker.call(name, ...args);
}
