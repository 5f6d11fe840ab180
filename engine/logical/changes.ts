// Checks the rows of a change file, and gives them the types of the snapshot that they are for.
import { STRING } from '../../config/data-type.ts';
import { jobError } from '../../config/diagnostics.ts';
import { indexOfColumn, type Schema, VALUE_MISSING } from '../../config/schema.ts';
import { type Call, callerFor } from '../expression/checker.ts';
import { assign, asText } from '../expression/coercion.ts';
import { constant, type Expression, maskOf } from '../expression/expression.ts';
import { CODE_COLUMN, codePairs, type Codes, usualCodes } from './change-codes.ts';
import { passedThrough } from './derivations.ts';
import { derive, deriveOrReject, refusal, valuesOf } from './derive.ts';
import { FLAG_COLUMN } from './diff-columns.ts';
import type { Link } from './link.ts';
import type { Planner } from './planner.ts';
import { unionAll } from './project.ts';
import type { RejectPolicy } from './rules.ts';

const USUAL_MARKER = 'BDWNOCHG';

export function flagColumnOf({ schema }: Link, codes: Codes | undefined): number {
  const names = codes ? [CODE_COLUMN] : [FLAG_COLUMN, CODE_COLUMN];
  const found = names.map((name) => indexOfColumn(schema, name)).find((index) => index >= 0);
  if (found === undefined) throw jobError(`the changes have no column ${names.join(' or ')}`);
  return found;
}

/** The columns of the changes that say something of a row, and not of the change. */
export function dataColumnsOf({ schema }: Link, flag: number): Schema {
  const isEarlierValue = (name: string): boolean =>
    /_OLD$/i.test(name) && indexOfColumn(schema, name.slice(0, -4)) >= 0;
  return schema.filter(({ name }, index) => index !== flag && !isEarlierValue(name));
}

function letterOf(text: Expression, pairs: string[][], call: Call): Expression {
  const hint = `A change is one of ${pairs.map(([, spelling]) => spelling).join(', ')}.`;
  return pairs.reduce(
    (rest, [letter, spelling]) => call('If', call('=', text, constant(spelling)), constant(letter), rest),
    refusal(call, STRING, [call('DQuote', text), ' is not a kind of change'], hint),
  );
}

/**
 * The rows keep their own columns, which have the marks. After them come those of `target`, null where the changes
 * lack one, and the letter. Of a delete, only the key is checked. `converted` readies a value for its cast.
 */
export function typedChanges(
  planner: Planner,
  changes: Link,
  target: Schema,
  {
    key,
    flag,
    codes,
    converted,
  }: { key: number[]; flag: number; codes?: Codes; converted?(value: Expression, index: number): Expression },
  policy: RejectPolicy,
): { rows: Link; reject: Link } {
  const call = callerFor(planner);
  const values = valuesOf(changes);
  const isCoded = changes.schema[flag].name.toLowerCase() === CODE_COLUMN;
  const pairs = isCoded ? codePairs(codes ?? usualCodes()) : [...'CIDU'].map((letter) => [letter, letter]);
  const spelling = call('NullToEmpty', call('UpCase', call('Trim', asText(values[flag]))));
  const isDelete = call('=', spelling, constant(pairs.find(([letter]) => letter === 'D')![1]));
  const knowsMasks = changes.schema.some(({ mask }) => mask);
  const typed = target.map(({ name, type, nullable }, index) => {
    let value = values[indexOfColumn(changes.schema, name)] ?? constant(null, type);
    if (value.kind === 'constant') return { name, expression: value };
    if (!knowsMasks && value.type.kind === 'text') {
      const hint = `If it means an unchanged cell, read the changes with unchanged: ${USUAL_MARKER}`;
      const marked = refusal(call, value.type, [`it reads ${USUAL_MARKER}`], hint);
      value = call('If', call('=', value, constant(USUAL_MARKER)), marked, value);
    }
    const expression = assign(converted?.(value, index) ?? value, type, nullable && !key.includes(index));
    if (key.includes(index) || expression.kind === 'column') return { name, expression };
    const isVoid =
      maskOf(value) === VALUE_MISSING ? call('Or', isDelete, call('IsUnchanged', value)) : isDelete;
    return { name, expression: { ...call('If', isVoid, constant(null, type), expression), type } };
  });
  const letter = { name: changes.schema[flag].name, expression: letterOf(spelling, pairs, call) };
  return deriveOrReject(planner, changes, policy, [...passedThrough(changes.schema), ...typed, letter]);
}

/** A compare's deletes, and then its other changes, so that a key which is respelt stays. Other rows keep their order. */
export function deletesFirst(planner: Planner, changes: Link, flag: number): Link {
  if (!planner.provenance.isDiff) return changes;
  const call = callerFor(planner);
  const letter = call('NullToEmpty', asText(valuesOf(changes)[flag]));
  const those = (test: string): Link =>
    derive(planner, changes, passedThrough(changes.schema), call(test, letter, constant('D')));
  return unionAll(planner, [those('='), those('<>')]);
}
