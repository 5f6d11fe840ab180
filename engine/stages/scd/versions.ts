// What a night's changes do to the versions that there are, and which versions they start.
import { INT32 } from '../../../config/data-type.ts';
import { checkDomainName } from '../../../partitions/stores/key-domain.ts';
import { type Call, callerFor } from '../../expression/checker.ts';
import { assign, asText } from '../../expression/coercion.ts';
import { constant, type Expression } from '../../expression/expression.ts';
import { Grouping } from '../../logical/aggregate.ts';
import { passedThrough } from '../../logical/derivations.ts';
import { derive, unmasked, valuesOf } from '../../logical/derive.ts';
import { leftJoin } from '../../logical/join.ts';
import { assignKeys } from '../../logical/keys.ts';
import type { Link } from '../../logical/link.ts';
import type { Planner } from '../../logical/planner.ts';
import { NO_REJECTS } from '../../logical/rejects.ts';
import { ONE, ZERO } from '../../logical/sides.ts';
import type { Roles } from './columns.ts';
import { CURRENT, type Timeline, VALID_FROM, VALID_TO, VERSION } from './history.ts';
import type { ScdOptions } from './options.ts';

/** Of a change: whether it ends the open version, if there is one; whether it starts another; and whether it has values. */
function effects(
  change: Expression[],
  versioned: number[],
  call: Call,
): Record<'ends' | 'starts' | 'hasValues', Expression> {
  const is = (letter: string): Expression => call('=', call('NullToEmpty', change.at(-1)!), constant(letter));
  const differing = versioned.map((index) => call('Not', call('IsUnchanged', change[index])));
  const pairUp = (tests: Expression[]): Expression =>
    tests.length <= 1
      ? (tests[0] ?? ZERO)
      : call('Or', pairUp(tests.slice(0, tests.length >> 1)), pairUp(tests.slice(tests.length >> 1)));
  const isNewVersion = call('And', is('U'), pairUp(differing));
  return {
    ends: call('Or', is('D'), isNewVersion),
    starts: call('Or', is('I'), isNewVersion),
    hasValues: call('Or', is('I'), is('U')),
  };
}

/** `overwritten` has the versions whose values change, as they were. A placeholder's real row comes as an insert. */
export function oldVersions(
  planner: Planner,
  base: Link,
  changes: Link,
  { key, versioned, everyVersion, flag }: Roles,
  { width, date }: Timeline,
): { rows: Link; overwritten?: Link } {
  const call = callerFor(planner);
  const both = leftJoin(planner, { link: base, key }, { link: changes, key, name: 'the changes' });
  const [values, columns] = [valuesOf(both), passedThrough(base.schema)];
  const change = values.slice(base.schema.length);
  const isOpen = values[width + CURRENT];
  const { ends, hasValues } = effects(change, versioned, call);
  const flags = derive(planner, both, [
    ...passedThrough(both.schema),
    { name: 'closes', expression: call('And', isOpen, ends) },
    { name: 'is overwritten', expression: call('And', call('And', isOpen, hasValues), call('Not', ends)) },
    { name: 'has values', expression: hasValues },
  ]);
  const [closes, isOverwritten, isTouched] = valuesOf(flags).slice(-3);
  const isFilled = flag === undefined ? undefined : call('And', isOverwritten, values[flag]);
  for (let index = 0; index < width; index++) {
    const when = versioned.includes(index)
      ? isFilled
      : everyVersion.includes(index)
        ? isTouched
        : isOverwritten;
    if (!when || key.includes(index)) continue;
    columns[index].expression = {
      ...call('If', when, change[index], values[index]),
      nullable: changes.schema[index].nullable || values[index].nullable,
    };
  }
  columns[width + VALID_TO].expression = call('If', closes, date, values[width + VALID_TO]);
  columns[width + CURRENT].expression = call('If', closes, ZERO, isOpen);
  // A version that an earlier batch of this date started gives way to the new one.
  const endsAsItBegins = call('And', closes, call('=', values[width + VALID_FROM], date));
  const rows = derive(planner, flags, columns, call('Not', endsAsItBegins));
  if (key.length + versioned.length === width) return { rows };
  const version = passedThrough(base.schema).slice(0, width + VALID_FROM + 1);
  const isLogged = everyVersion.length > 0 ? isTouched : isOverwritten;
  return { rows, overwritten: derive(planner, flags, version, isLogged) };
}

/** The changes that start a version, in the snapshot's columns. */
export function startingRows(planner: Planner, changes: Link, { versioned }: Roles): Link {
  const call = callerFor(planner);
  const columns = passedThrough(changes.schema.slice(0, -1)).map(({ name, expression }) => ({
    name,
    expression: unmasked(expression, call),
  }));
  return derive(planner, changes, columns, effects(valuesOf(changes), versioned, call).starts);
}

/** Adds a last column: the greatest number among the versions of the row's key that began before the date. */
function withLastNumber(
  planner: Planner,
  rows: Link,
  base: Link,
  key: number[],
  { width, date }: Timeline,
): Link {
  const [call, values] = [callerFor(planner), valuesOf(base)];
  const grouping = new Grouping(planner, base, key);
  const isEarlier = call('<', values[width + VALID_FROM], date);
  const last = grouping.state('greatest', call('If', isEarlier, values[width + VERSION], ZERO));
  const keys = key.map((index) => passedThrough(base.schema)[index]);
  const link = grouping.plan([...keys, { name: 'last', expression: last }], NO_REJECTS).rows;
  return leftJoin(planner, { link: rows, key }, { link, key: [...key.keys()], name: 'the versions' });
}

/** Makes rows of the snapshot's columns into open versions. */
export function newVersions(
  planner: Planner,
  starting: Link,
  base: Link,
  { key, flag }: Roles,
  timeline: Timeline,
  { surrogate, version }: ScdOptions,
): Link {
  const call = callerFor(planner);
  const input = version ? withLastNumber(planner, starting, base, key, timeline) : starting;
  const number = () => assign(call('+', call('NullToZero', valuesOf(input).at(-1)!), ONE), INT32, false);
  const { date, placeholderStart } = timeline;
  const values = [
    ...valuesOf(starting),
    placeholderStart ? call('If', valuesOf(starting)[flag!], placeholderStart, date) : date,
    timeline.openEnd,
    ONE,
    ...(version ? [number()] : []),
  ];
  const columns = values.map((expression, index) => ({ name: timeline.schema[index].name, expression }));
  const rows = derive(planner, input, columns);
  if (!surrogate) return rows;
  planner.at(['surrogate', 'domain'], () => checkDomainName(surrogate.domain));
  const parts = [...key, timeline.width + VALID_FROM].map((index) => asText(valuesOf(rows)[index]));
  const { column: name, domain } = surrogate;
  return assignKeys(planner, rows, [{ name, domain, parts, missing: 'create' }], NO_REJECTS).rows;
}
