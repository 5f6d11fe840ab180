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
import { overloadsOf } from './library.ts';

type Costs = Partial<Record<TypeKind, number>>;

const AS_TEXT: Costs = { text: 0, raw: 4, integer: 4, decimal: 4, float: 4, date: 4, time: 4, timestamp: 4 };
const AS_WHOLE: Costs = { integer: 0, decimal: 2, float: 2, text: 3 };

/** How readily each kind of value is passed in each way. */
const COSTS: Record<Exclude<Passing, 'any'>, Costs> = {
  bytes: AS_TEXT,
  string: AS_TEXT,
  const: AS_TEXT,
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
  string: 'text',
  const: 'constant text',
  int: 'integer',
  long: 'integer',
  exact: 'decimal',
  test: 'condition',
};

export function showSignature({ name, params }: FunctionDefinition): string {
  const shown = params.map(
    (param) => `${param.name}${param.optional ? '?' : ''}: ${SHOWN[param.passing] ?? param.passing}`,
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

export function siteOf(
  { name, params }: FunctionDefinition,
  args: Expression[],
  target?: DataType,
): CallSite {
  const constants = params.flatMap((param, index) => {
    const arg = args[index];
    if (param.passing !== 'const') return [];
    if (arg === undefined || (arg.kind === 'constant' && arg.text !== null)) return [arg?.text ?? undefined];
    throw jobError(`the ${param.name} of ${name} must be a constant or a parameter`);
  });
  return { args, constants, target };
}

export function resolveCall(
  name: string,
  given: Expression[],
  expander: Expander,
  target?: DataType,
): Expression {
  const overloads = overloadsOf(name);
  const costs = overloads.map((definition) => costOf(definition, given));
  const overload = costs.indexOf(Math.min(...costs));
  const definition = overloads[overload];
  if (costs[overload] === Infinity) {
    throw jobError(`${definition.name} cannot take (${given.map(({ type }) => showType(type)).join(', ')})`, {
      hint: `It is ${overloads.map(showSignature).join(' or ')}.`,
    });
  }
  const args = given.map((arg, index) => passed(arg, definition.params[index].passing, expander));
  const site = siteOf(definition, args, target);
  if (definition.expand) return definition.expand(site, expander);
  const type = definition.type?.(site) ?? RESULT_TYPES[definition.returns]!;
  // Binding here, too, finds a wrong format while the job is being checked.
  withScope(() => definition.bind?.(site, type));
  return {
    kind: 'call',
    name: definition.name,
    overload,
    args,
    type,
    nullable: args.some(({ nullable }) => nullable),
  };
}

/** Whether computing it could make a row bad, or stop the run. */
export function mayFail(expression: Expression): boolean {
  return nodesOf(expression).some(
    (node) =>
      node.kind === 'required' ||
      (node.kind === 'cast' && castMayFail(node.args[0].type, node.type)) ||
      (node.kind === 'call' && !overloadsOf(node.name)[node.overload].safe),
  );
}
