// One connection of the package odbc, whose calls go one at a time.
import { holdVariable } from '../../../../../config/variables.ts';
import { CONNECT_TIMEOUT_MS, optionalDriver, reasonOf } from '../../../reach.ts';
import { faultOfState, SqlError, type SqlFault, type SqlValue } from '../database.ts';

/** What the driver says of a result's column. */
export interface ColumnFacts {
  name: string;
  dataType: number;
  columnSize: number;
  decimalDigits: number;
  nullable: boolean;
}

export type Result = unknown[][] & { count: number; columns: ColumnFacts[] };

/** `code` is the database's own number for the error. */
export interface Diagnostic {
  state: string;
  code: number;
  message: string;
}

interface Statement {
  prepare(sql: string): Promise<void>;
  bind(values: SqlValue[]): Promise<void>;
  execute(): Promise<Result>;
  close(): Promise<void>;
}

interface Cursor {
  noData: boolean;
  fetch(): Promise<Result>;
  close(): Promise<void>;
}

/** As much of the package as is used. */
interface Handle {
  query(sql: string, options: { fetchSize: number; initialBufferSize?: number }): Promise<Cursor>;
  query(sql: string, values: SqlValue[], options?: { initialBufferSize: number }): Promise<Result>;
  createStatement(): Promise<Statement>;
  beginTransaction(): Promise<void>;
  commit(): Promise<void>;
  rollback(): Promise<void>;
  /** Older versions lack it. */
  cancel?(): Promise<void>;
  close(): Promise<void>;
}

const STATEMENTS_KEPT_MAX = 64;
/** The package never frees the values of a prepared statement that is bound again. */
const REBOUND_BYTES_MAX = 16 * 1024 * 1024;
const BYTES_PER_VALUE = 32;
const BUFFER_BYTES = 64 * 1024;

/** The package binds a number as null where the statement's last value there was. */
const bindable = (values: SqlValue[]): Exclude<SqlValue, number>[] =>
  values.map((value) => (typeof value === 'number' ? String(value) : value));

export const succeeds = async (step?: Promise<unknown>): Promise<boolean> =>
  (await Promise.allSettled([step]))[0].status === 'fulfilled';

/** The package takes all text for UTF-8. The clients of Oracle and DB2 must be told so before they connect. */
function holdUtf8Clients(): () => void {
  const [languageAndTerritory] = (process.env.NLS_LANG ?? '').split('.');
  const releases = [
    holdVariable('NLS_LANG', `${languageAndTerritory}.AL32UTF8`),
    holdVariable('DB2CODEPAGE', '1208'),
  ];
  return () => releases.forEach((release) => release());
}

export class Link {
  /** For the errors whose SQLSTATE does not tell. */
  faultOf?: (diagnostic: Diagnostic) => SqlFault | undefined;
  #handle!: Handle;
  readonly #statements = new Map<string, Statement>();
  readonly #releaseClients = holdUtf8Clients();
  #reboundBytes = 0;
  /** The driver's handles must not be freed while a call is using them. */
  #latest: Promise<unknown> = Promise.resolve();
  #closing?: Promise<void>;

  static async open(connectionString: string, folder: string): Promise<Link> {
    const driver = optionalDriver<{ connect(settings: object): Promise<Handle> }>('odbc', folder);
    const [link, loginTimeout] = [new Link(), CONNECT_TIMEOUT_MS / 1000];
    try {
      link.#handle = await link.#inTurn(() =>
        driver.connect({ connectionString, loginTimeout, fetchArray: true }),
      );
    } catch (error) {
      link.#releaseClients();
      throw error;
    }
    return link;
  }

  /** Gives the number of rows that it matched. */
  run(sql: string, given: SqlValue[] = []): Promise<number> {
    const values = bindable(given);
    return this.#inTurn(async () => {
      // A prepared statement that matches no row fails, and cannot be used again.
      if (values.length === 0 || !sql.startsWith('INSERT') || this.#reboundBytes > REBOUND_BYTES_MAX)
        return (await this.#handle.query(sql, values)).count;
      for (const value of values) this.#reboundBytes += BYTES_PER_VALUE + (value?.length ?? 0);
      const statement = this.#statements.get(sql) ?? (await this.#prepare(sql));
      await statement.bind(values);
      return (await statement.execute()).count;
    });
  }

  /**
   * A whole result. A long value is first given `bufferBytes`, which must not be just the length of a binary one:
   * the package takes that for the end of the rows.
   */
  result(sql: string, values: SqlValue[] = [], bufferBytes = BUFFER_BYTES): Promise<Result> {
    return this.#inTurn(() => this.#handle.query(sql, bindable(values), { initialBufferSize: bufferBytes }));
  }

  /** A result, so many rows at a time. Of more than one, the package leaves out any that has an error. */
  async *batches(sql: string, fetchSize: number, bufferBytes: number): AsyncGenerator<Result> {
    const cursor = await this.#inTurn(() =>
      this.#handle.query(sql, { fetchSize, initialBufferSize: bufferBytes }),
    );
    try {
      while (!cursor.noData) yield await this.#inTurn(() => cursor.fetch());
    } finally {
      await succeeds(this.#inTurn(() => cursor.close()));
    }
  }

  begin(): Promise<void> {
    return this.#inTurn(() => this.#handle.beginTransaction());
  }

  commit(): Promise<void> {
    return this.#inTurn(() => this.#handle.commit());
  }

  close(): Promise<void> {
    return (this.#closing ??= (async () => {
      await succeeds(this.#handle.cancel?.());
      await this.#latest;
      await succeeds(this.#forgetStatements());
      await succeeds(this.#handle.rollback());
      await succeeds(this.#handle.close());
      this.#releaseClients();
    })());
  }

  async #prepare(sql: string): Promise<Statement> {
    if (this.#statements.size >= STATEMENTS_KEPT_MAX) await this.#forgetStatements();
    const statement = await this.#handle.createStatement();
    await statement
      .prepare(sql)
      .catch((error: unknown) => statement.close().then(() => Promise.reject(error)));
    this.#statements.set(sql, statement);
    return statement;
  }

  async #forgetStatements(): Promise<void> {
    for (const statement of this.#statements.values()) await statement.close();
    this.#statements.clear();
  }

  #inTurn<Answer>(call: () => Promise<Answer>): Promise<Answer> {
    if (this.#closing) return Promise.reject(new SqlError('other', 'the connection is closed'));
    const answer = this.#latest.then(call).catch((error: unknown) => Promise.reject(this.#translated(error)));
    this.#latest = succeeds(answer);
    return answer;
  }

  #translated(error: unknown): SqlError {
    const { odbcErrors: all = [] } = error as { odbcErrors?: Diagnostic[] };
    // The class 01 is that of warnings.
    const cause = all.find(({ state }) => !state.startsWith('01')) ?? all[0];
    if (!cause) return new SqlError('other', reasonOf(error));
    const message = cause.message.replace(
      /^(\[[^\]]*\])*(ERROR: )?|;\nError while .*$|\nDETAIL: Failing row[^]*| at row \d+$/g,
      '',
    );
    const fault = this.faultOf?.(cause) ?? faultOfState(cause.state);
    return Object.assign(new SqlError(fault, message.replace('\nDETAIL:', ':').trim()), {
      errno: cause.code,
    });
  }
}
