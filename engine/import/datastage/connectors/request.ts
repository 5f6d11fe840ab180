// What a database stage asks for on one link, whichever kind of stage it is.

export interface Login {
  /** Such as Oracle or ODBC. */
  vendor: string;
  /** A data source, a database, a server or a JDBC URL. */
  place: string;
  user?: string;
  password?: string;
}

export interface Source {
  table?: string;
  query?: string;
  where?: string;
  limit?: string;
}

export interface Target {
  table?: string;
  /** Any other value describes an action that is not supported. */
  action: 'insert' | 'insert new' | 'update' | 'upsert' | 'delete then insert' | (string & {});
  clears: boolean;
  /** Whether it does so ahead of the SQL in `before`. */
  clearsFirst?: boolean;
  creates: boolean;
  /** Whether columns that the table lacks are left out. */
  dropsUnmatched: boolean;
  /** The user's own statements for each row. */
  statements: string[];
  before: string[];
  after: string[];
  /** Whether the job goes on after a row that the database refuses. */
  isLenient?: boolean;
}
