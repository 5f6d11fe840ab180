// A fact may come before its member does. A placeholder then gives it a key, and the real row later fills that in.
import { jobError } from '../../../config/diagnostics.ts';
import { requireColumn } from '../../../config/schema.ts';
import { callerFor } from '../../expression/checker.ts';
import { assign } from '../../expression/coercion.ts';
import { constant } from '../../expression/expression.ts';
import type { Io } from '../../io/io.ts';
import { columnsNamed } from '../../logical/columns.ts';
import { passedThrough } from '../../logical/derivations.ts';
import { derive, hasNoNull, unmasked, valuesOf } from '../../logical/derive.ts';
import { type Keyed, withoutMatches } from '../../logical/join.ts';
import type { Link } from '../../logical/link.ts';
import { distinct } from '../../logical/order.ts';
import { unionAll } from '../../logical/project.ts';
import { ONE } from '../../logical/sides.ts';
import type { Roles } from './columns.ts';
import { NOT_YET, type Timeline, VALID_FROM } from './history.ts';
import type { ScdOptions } from './options.ts';

type Infer = NonNullable<ScdOptions['infer']>;

/** Each key that the facts have, in the members' types. A key with a null in it names no member. */
function keysOfFacts(io: Io, infer: Infer, members: Link, key: number[]): Link {
  const [call, facts] = [callerFor(io), io.input(infer.from)];
  const names = infer.key ?? key.map((index) => members.schema[index].name);
  if (names.length !== key.length)
    throw jobError('it must have as many columns as key', { at: io.position(['infer', 'key']) });
  const own = columnsNamed(io, ['infer', 'key'], names, facts.schema, infer.from).map((index) =>
    unmasked(valuesOf(facts)[index], call),
  );
  const columns = key.map((index, at) => {
    const { name, type } = members.schema[index];
    return { name, expression: io.at(['infer', 'key'], () => assign(own[at], type, false)) };
  });
  const keys = derive(io, { ...facts, losses: [] }, columns, hasNoNull(own, call));
  return distinct(io.inner('facts'), keys, { key: { columns: [...key.keys()] }, keep: 'first' }).winners;
}

/** The rows that start a version: not those that fill a placeholder, but one for each key that only the facts have. */
export function withPlaceholders(
  io: Io,
  infer: Infer,
  starting: Link,
  base: Link,
  { key, flag }: Roles,
): Link {
  const keysOf = (link: Link): Keyed => ({ link, key, name: 'the members' });
  const waiting = derive(io, base, passedThrough(base.schema), valuesOf(base)[flag!]);
  const real = withoutMatches(io, keysOf(starting), keysOf(waiting));
  if (io.input(infer.from).blank) return real;

  const late = [base, starting].reduce(
    (link, members) => withoutMatches(io, { link, key: [...key.keys()] }, keysOf(members)),
    keysOfFacts(io, infer, starting, key),
  );
  const columns = starting.schema.map(({ name, type }, index) => ({
    name,
    expression: index === flag ? ONE : (valuesOf(late)[key.indexOf(index)] ?? constant(null, type)),
  }));
  io.each(Object.entries(infer.values), ([name, text]) =>
    io.at(['infer', 'values', name], () => {
      const index = requireColumn(starting.schema.slice(0, flag), name);
      if (key.includes(index)) throw jobError(`${name} is in the key`);
      columns[index].expression = assign(constant(text), starting.schema[index].type, false);
    }),
  );
  const placeholders = derive(io, late, columns);
  io.beforePublishing(() => io.count('inferred', io.rowsOf(placeholders)));
  return unionAll(io, [real, placeholders]);
}

/** A placeholder's first day does not tell which load made it, so the undo log must. */
export function placeholdersToUndo(io: Io, started: Link, { flag }: Roles, { width }: Timeline): Link {
  const columns = passedThrough(started.schema).slice(0, width + VALID_FROM + 1);
  columns[flag!].expression = NOT_YET;
  return derive(io, started, columns, valuesOf(started)[flag!]);
}
