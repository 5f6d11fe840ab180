// The language's implicit conversions.
import {
  type DataType,
  decimal,
  DFLOAT,
  INT64,
  isNumeric,
  showType,
  STRING,
} from '../../config/data-type.ts';
import { jobError } from '../../config/diagnostics.ts';
import { limits } from '../../config/limits.ts';
import { casterFor, commonType, isSubtype } from '../../partitions/values/cast.ts';
import { isInvalid } from '../../partitions/values/exact.ts';
import { notAValue, parserFor, parseString } from '../../partitions/values/value-text.ts';
import { constant, type Expression, isNullConstant } from './expression.ts';

/** The type of quotients, and of text that is used as a number. */
export const INTERMEDIATE = decimal(38, 10);

/** The narrowest usual type that holds a number as it is written. */
export function typeOfNumber(text: string): DataType | undefined {
  const [, whole, fraction, exponent] = /^ *[-+]?0*(?!0)(\d*)(?:\.(\d*))?(e[-+]?\d+)? *$/i.exec(text) ?? [];
  if (whole === undefined || !/\d/.test(text)) return undefined;
  if (exponent) return DFLOAT;
  if (!fraction && whole.length < 19) return whole.length < 10 ? { kind: 'integer', name: 'int32' } : INT64;
  const scale = fraction?.length ?? 0;
  return whole.length + scale <= limits.decimalDigitsMax
    ? decimal(Math.max(1, whole.length + scale), scale)
    : undefined;
}

function canCast(from: DataType, to: DataType): boolean {
  return (
    from.kind === to.kind || from.kind === 'text' || to.kind === 'text' || casterFor(from, to) !== undefined
  );
}

export function cast(value: Expression, to: DataType, blankIsNull = false): Expression {
  if (isNullConstant(value)) return { ...value, type: to };
  const from = value.type;
  if (showType(from) === showType(to)) return value;
  if (!canCast(from, to)) throw jobError(`${showType(from)} cannot be turned into ${showType(to)}`);
  const isParsed = from.kind === 'text' && to.kind !== 'text' && to.kind !== 'raw';
  if (value.kind === 'constant' && (isParsed || (isNumeric(from) && isNumeric(to)))) {
    if (blankIsNull && value.text!.trim() === '') return constant(null, to, value.varies);
    if (!isInvalid(parseString(parserFor(to), value.text!))) return { ...value, type: to };
    if (isParsed) throw jobError(notAValue(value.text!, to).reason);
  }
  const mayBeBlank = blankIsNull && isParsed;
  return {
    kind: 'cast',
    args: [value],
    type: to,
    nullable: value.nullable || mayBeBlank,
    blankIsNull: mayBeBlank,
  };
}

export function asText(value: Expression): Expression {
  return value.type.kind === 'text' ? value : cast(value, STRING);
}

/** Text is read as a number. */
export function asNumber(value: Expression): Expression {
  if (isNumeric(value.type)) return value;
  if (isNullConstant(value)) return cast(value, INT64);
  return cast(value, (value.kind === 'constant' && typeOfNumber(value.text!)) || INTERMEDIATE);
}

/** The type of a choice between values. Where text meets something else, it is text. */
export function typeOfChoice(a: Expression, b: Expression): DataType {
  if (isNullConstant(a) || isNullConstant(b)) return isNullConstant(a) ? b.type : a.type;
  const type =
    commonType(a.type, b.type) ?? (a.type.kind === 'text' || b.type.kind === 'text' ? STRING : undefined);
  if (type) return type;
  throw jobError(`one choice is ${showType(a.type)} and the other ${showType(b.type)}`);
}

/** Gives a value a declared type. Unless the declaration says so, it is as nullable as the value is. */
export function assign(value: Expression, type: DataType, nullable?: boolean): Expression {
  const converted = cast(value, type, nullable === true);
  if (nullable !== false) return { ...converted, nullable: nullable ?? converted.nullable };
  return converted.nullable ? { kind: 'required', args: [converted], type, nullable: false } : converted;
}

export function castMayFail(from: DataType, to: DataType): boolean {
  return !isSubtype(from, to) && !(to.kind === 'text' && to.length === undefined);
}
