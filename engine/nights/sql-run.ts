// Runs a job's `sql`, which is outside the commit of its outputs. So the ledger keeps how far it has come, and a later
// run of the same work goes on from there, or is refused.
import { isAbsolute } from 'node:path';
import { asRestageError, type Diagnostic, showValue, withNote } from '../../config/diagnostics.ts';
import { refusal, type SqlProgress } from '../contract/night.ts';
import { type Database, inJobZone, SqlError } from '../io/sql/driver/database.ts';
import { withDatabase } from '../io/sql/driver/open.ts';
import { outlineOf } from '../io/sql/driver/sql-text.ts';
import {
  isRepeatable,
  kindOf,
  makesTemporary,
  type Moment,
  type StatementKind,
} from '../io/sql/driver/statement-kinds.ts';
import { deletionsName, tableDeletedBy } from '../io/sql/driver/table-names.ts';
import { type Bound, connectionOf } from '../jobs/bound.ts';
import { connectionsAt, mayChangeTables, statementsAt } from '../jobs/job-sql.ts';
import type { JobEntry } from './ledger/job-entry.ts';
import { hashOf } from './ledger/ledger.ts';
import { type RecordedContext, tell } from './run-context.ts';

const SHOWN_WORDS = 3;

interface Statement {
  sql: string;
  kind: StatementKind;
  digest: string;
  /** Set where it must not run twice: its first words. */
  once?: string;
}

export class SqlRun {
  readonly #context: RecordedContext;
  readonly #bound: Bound;
  readonly #entry: JobEntry;
  readonly #progress: SqlProgress;

  /** Throws if the job may not run, before it has done anything. */
  constructor(context: RecordedContext, bound: Bound, entry: JobEntry, isUpToDate: boolean) {
    [this.#context, this.#bound, this.#entry] = [context, bound, entry];
    const [{ night, position }, { view }] = [context, entry];
    if (!isUpToDate && night.isLoaded && !position.isAlarm) night.requireTurn();
    const earlier = view.recall('sql', view.work);
    const goesOn = earlier && (isUpToDate || this.#goesOn(earlier));
    const tick = isUpToDate ? entry.record!.tick : view.tick;
    this.#progress = goesOn ? earlier : { tick, before: [], after: [] };
    // From the commit of its outputs on, what an earlier run did must not pass for this one's.
    view.note('sql', view.work, () => this.#progress);
    view.note('latestSql', view.series, () => view.work);
    // What an interrupted run has committed may not outlast the SQL.
    if (!goesOn && connectionsAt(bound, 'before').length > 0) view.readsMore();
  }

  async run(moment: Moment): Promise<void> {
    const { night, session, signal } = this.#context;
    let passed = 0;
    const connections = connectionsAt(this.#bound, moment);
    if (connections.length === 0) return;
    night.hasRunSql = true;
    if (moment === 'before') await this.#rehearse();
    try {
      for (const name of connections)
        await withDatabase(
          connectionOf(this.#bound, name, session.secrets),
          name,
          signal,
          async (database) => {
            const statements = this.#statementsFor(database, moment, name);
            const rest = await this.#rest(database, moment, statements, passed);
            await this.#runAll(database, moment, name, rest);
            passed += statements.filter(({ kind }) => kind !== 'commit').length;
          },
        );
    } catch (error) {
      const outcome = moment === 'before' ? 'Its stages have not run.' : 'Its outputs are in place.';
      const note = `This is the SQL ${moment} ${this.#bound.definition.name}. ${outcome}`;
      throw withNote(asRestageError(error), note);
    }
  }

  /** Throws what would stop the stages whatever the SQL does, as far as a plan shows it. */
  async #rehearse(): Promise<void> {
    const [{ night, session, signal }, { definition, parameters }] = [this.#context, this.#bound];
    try {
      const hooks = { signal, firstLoad: night.record.firstLoad };
      this.#entry.foresee(await session.trial(definition, parameters, hooks));
    } catch (thrown) {
      const error = asRestageError(thrown);
      const isFinal = !mayChangeTables(this.#bound);
      const isCertain = ({ isRefusal, isAbsent, at: { file = '' } = { file: '' } }: Diagnostic) =>
        isRefusal || isAbsolute(file) || (isFinal && (isAbsent || error.kind === 'job'));
      if (error.kind === 'stopped' || error.diagnostics.some(isCertain))
        throw withNote(error, 'Its SQL has not run.');
    }
  }

  /** Whether to go on from where an earlier run stopped, and not from the start. */
  #goesOn({ tick, once }: SqlProgress): boolean {
    const [{ night, position }, { view, record }] = [this.#context, this.#entry];
    const isUndisturbed =
      Math.max(position.follows, view.freshTick) <= tick &&
      (tick >= night.firstTick || !night.forces(position)) &&
      view.recall('latestSql', view.series) === view.work;
    if (isUndisturbed && view.sameAs?.isUnfinished) return true;
    if (once === undefined || this.#bound.definition.settings.sql!.repeatable) return false;
    if (isUndisturbed && (record?.tick ?? 0) < tick) return true;
    if (view.allows('again') || view.allows('keep')) return !view.allows('again');
    throw refusal(`an earlier run of this night has run the job's SQL, such as ${showValue(once)}`, {
      at: this.#bound.definition.document.position(['sql']),
      hint: [
        'To run it all again, run with --allow again. To keep what that run did, run with --allow keep.',
        'If the SQL may always be run again, set repeatable: true.',
      ].join('\n  '),
    });
  }

  #statementsFor({ dialect }: Database, moment: Moment, connection: string): Statement[] {
    const { repeatable } = this.#bound.definition.settings.sql!;
    return statementsAt(this.#bound, moment, connection, dialect).map(({ written, sql }) => ({
      sql,
      kind: kindOf(sql, dialect),
      digest: hashOf(connection, written),
      once:
        repeatable || isRepeatable(sql, dialect, moment === 'before')
          ? undefined
          : outlineOf(written, dialect).trim().split(' ', SHOWN_WORDS).join(' '),
    }));
  }

  /** Those that no earlier run has done. `passed` statements come before these, on other connections. */
  async #rest(
    database: Database,
    moment: Moment,
    statements: Statement[],
    passed: number,
  ): Promise<Statement[]> {
    const [progress, { view }] = [this.#progress, this.#entry];
    const done = progress[moment];
    const end = passed + statements.filter(({ kind }) => kind !== 'commit').length;
    const isUnfinished =
      (progress.doubt?.moment === moment && !view.allows('keep') ? progress.doubt.from : done.length) < end;
    let [at, first] = [passed, 0];
    for (; first < statements.length && at < done.length; first++) {
      const { kind, sql, digest } = statements[first];
      if (kind === 'commit') continue;
      const isInDoubt = progress.doubt?.moment === moment && at >= progress.doubt.from;
      const isLost = isUnfinished && makesTemporary(sql, database.dialect);
      if ((isInDoubt || isLost || done[at] !== digest) && !view.allows('keep')) {
        if (
          progress.once !== undefined &&
          !view.allows('again') &&
          !this.#bound.definition.settings.sql!.repeatable
        )
          throw refusal(
            isInDoubt
              ? `an earlier run stopped in statement ${at + 1}, which may have taken effect, whole or in part`
              : isLost
                ? `the temporary table of statement ${at + 1} ended with the earlier run that made it`
                : `statement ${at + 1} has been edited since an earlier run of this night ran it`,
            {
              hint: 'To run the SQL from there on, run with --allow again. To pass that over, run with --allow keep.',
            },
          );
        done.length = at;
        if (progress.doubt?.moment === moment) delete progress.doubt;
        break;
      }
      if (kind === 'session') await database.run(sql);
      done[at++] = digest;
    }
    if (progress.doubt?.moment === moment && at >= done.length) delete progress.doubt;
    if (at > passed)
      tell(this.#context, 'note', `an earlier run did the SQL ${moment} it, up to statement ${at}`);
    return statements.slice(first);
  }

  /** Neighbours that change rows share a transaction. Any other statement stands alone. */
  async #runAll(
    database: Database,
    moment: Moment,
    connection: string,
    statements: Statement[],
  ): Promise<void> {
    const send = async ({ sql }: Statement) => database.run(await inJobZone(database, sql));
    let together: Statement[] = [];
    const counts: number[] = [];
    for (const [index, statement] of statements.entries()) {
      if (statement.kind === 'commit') continue;
      if (statement.kind !== 'rows') {
        await this.#noting(moment, [statement], () => send(statement));
        continue;
      }
      if (together.push(statement) === 1) await database.beginWriting([], false);
      counts[together.length - 1] = await send(statement);
      if (statements[index + 1]?.kind === 'rows') continue;
      await this.#noting(moment, together, () => database.commit());
      if (moment === 'before')
        together.forEach(({ sql }, at) => this.#noteDeleted(connection, sql, counts[at]));
      together = [];
    }
  }

  /** An append that this work has made may be made again, once as many rows have been deleted. */
  #noteDeleted(connection: string, sql: string, rows: number): void {
    const [{ ledger }, { work, tick }, table] = [this.#context.night, this.#entry.view, tableDeletedBy(sql)];
    if (table === undefined || rows === 0) return;
    const name = deletionsName(work, connection, table);
    ledger.transact(() =>
      ledger.note('deleted', name, [...(ledger.recall('deleted', name) ?? []), { tick, rows }]),
    );
  }

  /** The ledger has the statements as doubtful while the work that makes them last is under way. */
  async #noting(moment: Moment, statements: Statement[], work: () => Promise<unknown>): Promise<void> {
    const [progress, earlier] = [this.#progress, structuredClone(this.#progress)];
    progress.once ??= statements.find(({ once }) => once !== undefined)?.once;
    progress.doubt = { moment, from: progress[moment].length };
    progress[moment].push(...statements.map(({ digest }) => digest));
    this.#save(progress);
    try {
      await work();
    } catch (error) {
      const [{ kind, once }] = statements;
      const isVoid = kind === 'schema' ? error instanceof SqlError : kind !== 'rows' && once === undefined;
      if (isVoid) this.#save(earlier);
      throw error;
    }
    delete progress.doubt;
    this.#save(progress);
  }

  #save(progress: SqlProgress): void {
    const [{ ledger }, { work, series }] = [this.#context.night, this.#entry.view];
    ledger.transact(() => {
      ledger.note('sql', work, progress);
      ledger.note('latestSql', series, work);
    });
  }
}
