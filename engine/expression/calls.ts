// Chooses among a function's overloads, and converts its arguments.
import { type DataType, DFLOAT, INT64, showType, type TypeKind } from '../../config/data-type.ts';
import { jobError } from '../../config/diagnostics.ts';
import { withScope } from '../../partitions/kernels/heap.ts';
import { asNumber, asText, cast, castMayFail } from './coercion.ts';
import {
  type CallSite,
  type Expander,
  type FunctionDefinition,
  type Passing,
  RESULT_TYPES,
} from './definition.ts';
import { BOOLEAN, type Expression, isNullConstant, nodesOf } from './expression.ts';
import { knownText } from './formats.ts';
import { overloadsOf } from './library.ts';

type Costs = Partial<Record<TypeKind, number>>;

const AS_TEXT: Costs = { text: 0, raw: 4, integer: 4, decimal: 4, float: 4, date: 4, time: 4, timestamp: 4 };
const AS_WHOLE: Costs = { integer: 0, decimal: 2, float: 2, text: 3 };

/** The cost of passing each kind of value in each way. The overload with the lowest total wins. */
const COSTS: Record<Exclude<Passing, 'any'>, Costs> = {
  bytes: AS_TEXT,
  binary: AS_TEXT,
  string: AS_TEXT,
  const: AS_TEXT,
  format: AS_TEXT,
  int: AS_WHOLE,
  long: AS_WHOLE,
  exact: { integer: 0, decimal: 0, text: 2 },
  number: { integer: 0, decimal: 0, float: 0, text: 2 },
  float: { float: 0, integer: 1, decimal: 1, text: 3 },
  date: { date: 0, timestamp: 2, text: 3 },
  time: { time: 0, timestamp: 2, text: 3 },
  timestamp: { timestamp: 0, date: 1, text: 3 },
  test: { integer: 0, decimal: 0, float: 0, text: 1 },
};

function costOf({ params }: FunctionDefinition, args: Expression[]): number {
  if (args.length > params.length || params[args.length]?.optional === false) return Infinity;
  return args.reduce((sum, arg, index) => {
    const { passing } = params[index];
    return sum + (passing === 'any' || isNullConstant(arg) ? 0 : (COSTS[passing][arg.type.kind] ?? Infinity));
  }, 0);
}

const SHOWN: Partial<Record<Passing, string>> = {
  bytes: 'text',
  binary: 'text',
  string: 'text',
  format: 'text',
  const: 'constant text',
  int: 'integer',
  long: 'integer',
  exact: 'decimal',
  test: 'condition',
};

export function showSignature({ name, params }: FunctionDefinition): string {
  const shown = params.map(
    (param) =>
      `${param.name}${param.optional ? '?' : ''}: ${param.type ? showType(param.type) : (SHOWN[param.passing] ?? param.passing)}`,
  );
  return `${name}(${shown.join(', ')})`;
}

export function asTest(value: Expression, expander: Expander): Expression {
  if (isNullConstant(value)) return cast(value, BOOLEAN);
  if (COSTS.test[value.type.kind] === undefined)
    throw jobError(`expected a condition, but this is a ${showType(value.type)}`);
  return value.type.kind === 'integer' ? value : expander.call('.truth', value);
}

function passed(arg: Expression, passing: Passing, expander: Expander): Expression {
  switch (passing) {
    case 'any':
    case 'const':
      return arg;
    case 'binary':
      return arg.type.kind === 'raw' ? arg : asText(arg);
    case 'format':
      return knownText(arg) === undefined ? asText(arg) : arg;
    case 'bytes':
    case 'string':
      return asText(arg);
    case 'int':
    case 'long':
      return arg.type.kind === 'integer' ? arg : cast(arg, INT64);
    case 'exact':
    case 'number':
      return asNumber(arg);
    case 'float':
      return cast(arg, DFLOAT);
    case 'test':
      return asTest(arg, expander);
    default:
      if (arg.type.kind === passing) return arg;
      return arg.type.kind === 'timestamp'
        ? expander.call(`TimestampTo${passing}`, arg)
        : cast(arg, RESULT_TYPES[passing]!);
  }
}

/** The index of the argument that is a format and is not known until the row is, or -1. */
export function varyingFormat({ params }: FunctionDefinition, args: Expression[]): number {
  return args.findIndex((arg, index) => params[index].passing === 'format' && knownText(arg) === undefined);
}

export function siteOf(
  { name, params }: FunctionDefinition,
  args: Expression[],
  target?: DataType,
): CallSite {
  const constants = params.flatMap((param, index) => {
    const arg = args[index];
    if (param.passing !== 'const' && param.passing !== 'format') return [];
    const text = arg && knownText(arg);
    if (arg === undefined || text !== undefined || param.passing === 'format') return [text];
    throw jobError(`the ${param.name} of ${name} must be a constant or a parameter`);
  });
  return { args, constants, target };
}

export function resolveCall(
  name: string,
  given: Expression[],
  expander: Expander,
  target?: DataType,
  module?: string,
): Expression {
  const overloads = overloadsOf(name, module);
  const costs = overloads.map((definition) => costOf(definition, given));
  const overload = costs.indexOf(Math.min(...costs));
  const definition = overloads[overload];
  if (costs[overload] === Infinity) {
    throw jobError(`${definition.name} cannot take (${given.map(({ type }) => showType(type)).join(', ')})`, {
      hint: `It is ${overloads.map(showSignature).join(' or ')}.`,
    });
  }
  const args = given.map((arg, index) => {
    const { passing, type } = definition.params[index];
    const value = passed(arg, passing, expander);
    return type ? cast(value, type) : value;
  });
  const site = siteOf(definition, args, target);
  if (definition.expand) return definition.expand(site, expander);
  const type = definition.type?.(site) ?? RESULT_TYPES[definition.returns]!;
  // Binding here, too, finds a wrong format while the job is being checked.
  if (varyingFormat(definition, args) < 0) withScope(() => definition.bind?.(site, type));
  if (definition.loads) expander.load(definition.loads);
  return {
    kind: 'call',
    name: definition.name,
    overload,
    module,
    args,
    type,
    nullable: definition.givesNull || args.some(({ nullable }) => nullable),
  };
}

type CallNode = Expression & { kind: 'call' };

export function definitionOf({ name, module, overload }: CallNode): FunctionDefinition {
  return overloadsOf(name, module)[overload];
}

function isSafe(call: CallNode): boolean {
  const definition = definitionOf(call);
  return Boolean(definition.safe) && varyingFormat(definition, call.args) < 0;
}

/** Whether computing it could make a row bad, or stop the run. */
export function mayFail(expression: Expression): boolean {
  return nodesOf(expression).some(
    (node) =>
      node.kind === 'required' ||
      (node.kind === 'cast' && castMayFail(node.args[0].type, node.type)) ||
      (node.kind === 'call' && !isSafe(node)),
  );
}
