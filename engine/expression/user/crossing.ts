// How values cross between expressions and users' JavaScript.
import { type DataType, parseDataType, showType } from '../../../config/data-type.ts';
import { jobError, suggest } from '../../../config/diagnostics.ts';
import { i32, textAt } from '../../../partitions/kernels/heap.ts';
import { RESULT_END } from '../../../partitions/kernels/layout.ts';
import { BadValue } from '../../../partitions/values/bad-value.ts';
import { exact, type Exact } from '../../../partitions/values/exact.ts';
import { rangeTest } from '../../../partitions/values/range.ts';
import { formatterFor, parserFor } from '../../../partitions/values/value-text.ts';
import type { Passing } from '../definition.ts';
import { intoText, strictly } from '../functions/conversions.ts';
import { stored } from '../text-space.ts';

interface Crossing {
  passing: Passing;
  /** Absent where the passing settles it. */
  type?: DataType;
  javaScriptType: 'string' | 'number' | 'bigint' | 'boolean';
  give(value: never): unknown;
  /** Takes a value of the JavaScript type. One that does not fit makes the row bad. */
  take(value: never): unknown;
}

const TYPE_NAMES = [
  'string',
  'test',
  'int32',
  'int64',
  'dfloat',
  'decimal[p,s]',
  'date',
  'time',
  'timestamp',
];

const same = (value: unknown): unknown => value;

function asNumber(type: DataType): Crossing {
  const [fits, isFloat, isLong] = [rangeTest(type), type.kind === 'float', type.name === 'int64'];
  return {
    passing: isFloat ? 'float' : 'long',
    type,
    javaScriptType: isLong ? 'bigint' : 'number',
    give: isLong ? BigInt : same,
    take(value: Exact) {
      if (typeof value === 'bigint' && fits(value)) return exact(value);
      if (typeof value === 'number' && fits(value) && (isFloat || Number.isInteger(value))) return value + 0;
      throw new BadValue(`${value} is not a valid ${showType(type)}`);
    },
  };
}

/** Decimals, dates and times cross as their plain text, so that nothing is rounded or moved to a zone. */
function asPlainText(type: DataType): Crossing {
  const [write, read] = [intoText(formatterFor(type)), strictly(parserFor(type), type)];
  return {
    passing: type.kind === 'decimal' ? 'number' : (type.kind as Passing),
    type,
    javaScriptType: 'string',
    give: (value: Exact) => textAt(write(value), i32[RESULT_END]),
    take: (text: string) => read(stored(text), i32[RESULT_END]),
  };
}

export function crossingFor(name: string): Crossing {
  if (name === 'string') return { passing: 'string', javaScriptType: 'string', give: same, take: same };
  if (name === 'test')
    return { passing: 'test', javaScriptType: 'boolean', give: (value: Exact) => value !== 0, take: same };
  if (!TYPE_NAMES.includes(name) && !name.startsWith('decimal'))
    throw jobError(`a function cannot take or give the type ${name}`, {
      hint: suggest(name, TYPE_NAMES),
    });
  const type = parseDataType(name);
  return type.kind === 'integer' || type.kind === 'float' ? asNumber(type) : asPlainText(type);
}
