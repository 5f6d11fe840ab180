import { INT32, parseDataType } from '../../../config/data-type.ts';
import { jobError, showValue } from '../../../config/diagnostics.ts';
import { isMoment } from '../../../partitions/values/value-text.ts';
import { asText, cast, INTERMEDIATE, typeOfChoice } from '../coercion.ts';
import { define } from '../definition.ts';
import { BOOLEAN, constant, type Expression, maskOf, nodesOf } from '../expression.ts';

function coalesce(value: Expression, fallback: Expression): Expression {
  const isConstant =
    fallback.kind === 'constant' && fallback.type.kind === 'text' && /\d/.test(fallback.text ?? '');
  const type = isConstant && isMoment(value.type.kind) ? value.type : typeOfChoice(value, fallback);
  const nullable = value.nullable && fallback.nullable;
  return { kind: 'coalesce', args: [cast(value, type), cast(fallback, type)], type, nullable };
}

function test(kind: 'isNull' | 'isValid', value: Expression): Expression {
  return { kind, args: [value], type: BOOLEAN, nullable: false };
}

const INVALID_EXAMPLES = {
  Date: '2026-02-30',
  Time: '24:00:00',
  Timestamp: '2026-03-01 25:00:00',
  Decimal: '1,5',
};

const validityTests = Object.entries(INVALID_EXAMPLES).map(([name, example]) =>
  define(`IsValid${name}(x: any): test`, {
    summary: `Whether x is, or reads as, a ${name.toLowerCase()}. A conversion that fails inside it does not make the row bad.`,
    examples: { [`IsValid${name}(StringTo${name}('${example}'))`]: '0' },
    expand: ({ args: [value] }, expander) =>
      test('isValid', value.type.kind === 'text' ? expander.call(`StringTo${name}`, value) : value),
  }),
);

export const nullFunctions = [
  define('IsNull(x: any): test', {
    summary: "Whether x is null. '' is not.",
    examples: { 'IsNull(SetNull())': '1', "IsNull('')": '0' },
    expand: ({ args: [value] }) => test('isNull', value),
  }),
  define('IsNotNull(x: any): test', {
    summary: 'Whether x has a value.',
    examples: { "IsNotNull('')": '1' },
    expand: ({ args: [value] }, expander) => expander.call('Not', test('isNull', value)),
  }),
  define('SetNull(): any', {
    summary: 'Null.',
    examples: { 'SetNull()': null },
    expand: () => constant(null),
  }),
  define('NullToValue(x: any, value: any): any', {
    summary: 'x, or value where x is null.',
    examples: { "NullToValue(SetNull(), 'none')": 'none', 'NullToValue(2, 5)': '2' },
    expand: ({ args: [value, fallback] }) => coalesce(value, fallback),
  }),
  define('NullToEmpty(x: any): any', {
    summary: "x as text, or '' where it is null.",
    examples: { 'NullToEmpty(SetNull())': '' },
    expand: ({ args: [value] }) => coalesce(asText(value), constant('')),
  }),
  define('NullToZero(x: any): any', {
    summary: 'x, or 0 where it is null.',
    examples: { 'NullToZero(SetNull())': '0' },
    expand: ({ args: [value] }) => coalesce(value, constant('0', INT32)),
  }),
  define('IsUnchanged(x: any): test', {
    summary: 'Whether a compare found the column, or all the columns that x is made from, unchanged.',
    examples: { "IsUnchanged('constant')": '0' },
    expand({ args: [value] }) {
      if (nodesOf(value).some(({ kind }) => kind === 'local')) {
        throw jobError(
          "IsUnchanged in a routine needs the routine's argument to be a column or a stage variable",
        );
      }
      const args = maskOf(value) ? nodesOf(value).filter(({ kind }) => kind === 'column') : [];
      return { kind: 'isUnchanged', args, type: BOOLEAN, nullable: false };
    },
  }),
  define('IsValid(type: const, s: any, format?: format): test', {
    summary: 'Whether s reads as the type, which is spelt as in a schema.',
    examples: {
      "IsValid('int8', '1')": '1',
      "IsValid('int8', '380096.06')": '0',
      "IsValid('time', '12:01:28', '%hh:%nn:%ss')": '1',
      "IsValid('date', '19851340', '%yyyy%mm%dd')": '0',
    },
    expand({ args: [, value, format], constants: [name] }, expander) {
      const type = name!.toLowerCase() === 'decimal' ? INTERMEDIATE : parseDataType(name!);
      const args = format ? [asText(value), format] : [asText(value)];
      if (isMoment(type.kind)) return test('isValid', expander.call(`StringTo${type.kind}`, ...args));
      if (format) throw jobError(`the type ${showValue(name!)} takes no format`);
      return test('isValid', { kind: 'cast', args: [args[0]], type, nullable: value.nullable });
    },
  }),
  ...validityTests,
];
