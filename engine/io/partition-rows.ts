// Checks that a write's rows belong to the one partition of a table that it names.
import { jobError } from '../../config/diagnostics.ts';
import { indexOfColumn } from '../../config/schema.ts';
import { callerFor } from '../expression/checker.ts';
import { asText, cast } from '../expression/coercion.ts';
import { constant, type Expression } from '../expression/expression.ts';
import { passedThrough } from '../logical/derivations.ts';
import { derive, refusal, valuesOf } from '../logical/derive.ts';
import type { Link } from '../logical/link.ts';
import type { Io } from './io.ts';

type Partition = Record<string, string>;

/** The condition that holds for each row, but fails the run at one whose own columns put it in another partition. */
function staysInside(io: Io, input: Link, partition: Partition): Expression | undefined {
  const call = callerFor(io);
  const tests = Object.entries(partition).flatMap(([name, text]) => {
    const value = valuesOf(input)[indexOfColumn(input.schema, name)];
    if (!value) return [];
    const isInside = call(
      'NullToZero',
      call(
        '=',
        value,
        io.at(['tablePartition', name], () => cast(constant(text), value.type)),
      ),
    );
    const reason = [
      `${name} is `,
      call('DQuote', call('NullToEmpty', asText(value))),
      `, but the partition being written is ${text}`,
    ];
    return call('If', isInside, isInside, refusal(call, isInside.type, reason));
  });
  return tests.length > 0 ? tests.reduce((a, b) => call('And', a, b)) : undefined;
}

/** For files, whose folders' names hold those columns. */
export function withoutPartitionColumns(io: Io, input: Link, partition: Partition = {}): Link {
  const where = staysInside(io, input, partition);
  if (!where) return input;
  const levels = Object.keys(partition).map((name) => indexOfColumn(input.schema, name));
  const columns = passedThrough(input.schema).filter((_, index) => !levels.includes(index));
  if (columns.length === 0) throw jobError("the rows have no columns but the partition's");
  return derive(io, input, columns, where);
}

/** For a database's table. Those that the rows lack come after their own. */
export function withPartitionValues(io: Io, input: Link, partition: Partition = {}): Link {
  if (Object.keys(partition).length === 0) return input;
  const added = Object.entries(partition)
    .filter(([name]) => indexOfColumn(input.schema, name) < 0)
    .map(([name, text]) => ({ name, expression: constant(text) }));
  return derive(io, input, [...passedThrough(input.schema), ...added], staysInside(io, input, partition));
}
