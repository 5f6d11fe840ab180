// What a database stage asks for on one link, whichever kind of stage it is.

export interface Login {
  /** Such as Oracle or ODBC. */
  vendor: string;
  /** A data source, a database, a server or a JDBC URL. */
  place: string;
  user?: string;
  password?: string;
}

export interface Scripts {
  before: string[];
  after: string[];
  /** Those after whose failure the job goes on. */
  ignoresErrors?: ('before' | 'after')[];
}

export interface Source extends Scripts {
  table?: string;
  query?: string;
  where?: string;
  limit?: string;
}

export interface Target extends Scripts {
  table?: string;
  /** Any other value describes an action that is not supported. */
  action:
    | 'insert'
    | 'insert new'
    | 'update'
    | 'delete'
    | 'upsert'
    | 'delete then insert'
    | 'own SQL'
    | (string & {});
  /** Where it is not the link's. */
  key?: string[];
  clears: boolean;
  /** Whether it does so ahead of the SQL in `before`. */
  clearsFirst?: boolean;
  creates: boolean;
  /** Whether columns that the table lacks are left out. */
  dropsUnmatched: boolean;
  /** The user's own statements for each row, in the order in which they are tried. */
  statements: string[];
  /** Whether the job goes on after a row that the database refuses. */
  isLenient?: boolean;
}
