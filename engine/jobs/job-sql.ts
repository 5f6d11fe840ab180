// The setting `sql`: what a job has databases do before and after its stages.
import { requireConnection } from '../../config/connections.ts';
import { jobError, placing } from '../../config/diagnostics.ts';
import type { Dialect } from '../io/sql/driver/database.ts';
import { statementsOf, withParameters } from '../io/sql/driver/sql-text.ts';
import { kindOf, type Moment } from '../io/sql/driver/statement-kinds.ts';
import { type Bound, refersToUnknown } from './bound.ts';

export const connectionsAt = ({ definition }: Bound, moment: Moment): string[] =>
  Object.keys(definition.settings.sql?.[moment] ?? {});

/** Each as it is written, and with its parameters. */
export function statementsAt(
  bound: Bound,
  moment: Moment,
  connection: string,
  quoting: Pick<Dialect, 'hasBackslashes'>,
): { written: string; sql: string }[] {
  const { settings, document, connections } = bound.definition;
  const read = (written: string) => {
    if (kindOf(written, quoting) === 'transaction')
      throw jobError('this SQL cannot begin or undo a transaction', {
        hint: 'Statements that change rows share one, up to a COMMIT or a statement of another kind.',
      });
    const isKnown = !refersToUnknown(bound, written);
    return { written, sql: isKnown ? withParameters(written, bound.parameters, quoting) : written };
  };
  return placing(
    () => document.position(['sql', moment, connection]),
    () => {
      requireConnection(connection, connections);
      return [settings.sql![moment]![connection]]
        .flat()
        .flatMap((sql) => statementsOf(sql, quoting).map(read));
    },
  );
}

/** Finds the mistakes that need no database. */
export function checkSql(bound: Bound): void {
  for (const moment of ['before', 'after'] as const)
    for (const connection of connectionsAt(bound, moment)) statementsAt(bound, moment, connection, {});
}
