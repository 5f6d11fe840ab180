// The setting `sql`: what a job has databases do before and after its stages.
import { requireConnection } from '../../config/connections.ts';
import { jobError, placing } from '../../config/diagnostics.ts';
import { referencesIn } from '../../config/parameters.ts';
import type { Dialect } from '../io/sql/driver/database.ts';
import { outlineOf, statementsOf, withParameters } from '../io/sql/driver/sql-text.ts';
import { isRepeatable, kindOf, type Moment } from '../io/sql/driver/statement-kinds.ts';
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

const allAt = (bound: Bound, moment: Moment): string[] =>
  connectionsAt(bound, moment).flatMap((name) =>
    statementsAt(bound, moment, name, {}).map(({ written }) => written),
  );

/** Whether its `before` may make or alter a table, so that only afterwards can the stages be planned. */
export const mayChangeTables = (bound: Bound): boolean =>
  allAt(bound, 'before').some((sql) => {
    const outline = outlineOf(sql, {});
    if (kindOf(sql) === 'rows') return /^ (select|with) /.test(outline);
    return kindOf(sql) !== 'commit' && !(outline.startsWith(' truncate ') && kindOf(sql) === 'schema');
  });

/** Whether an earlier night's SQL could take back a later one's. A DELETE by a parameter is taken to clear its own date. */
export function isSqlOrdered(bound: Bound): boolean {
  const isFree = (sql: string, moment: Moment): boolean => {
    const outline = outlineOf(sql, {});
    if (outline.startsWith(' insert ')) return !/ (update|replace|overwrite) /.test(outline);
    const isOwnDate = moment === 'before' && referencesIn(/\bwhere\b[^]*/i.exec(sql)?.[0]).length > 0;
    return isRepeatable(sql, {}, isOwnDate);
  };
  return (['before', 'after'] as const).some((moment) =>
    allAt(bound, moment).some((sql) => !isFree(sql, moment)),
  );
}

/** Finds the mistakes that need no database. */
export function checkSql(bound: Bound): void {
  for (const moment of ['before', 'after'] as const) allAt(bound, moment);
}
