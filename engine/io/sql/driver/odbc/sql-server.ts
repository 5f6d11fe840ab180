// SQL Server, as its manuals describe it.
import type { DataType } from '../../../../../config/data-type.ts';
import { uniqueId } from '../../../../../partitions/disk/unique-id.ts';
import { literal, LOCK_WAIT_SECONDS, type SqlFault, stagedColumns } from '../database.ts';
import { outlineOf } from '../sql-text.ts';
import { plainTableName } from '../table-names.ts';
import { typeNameOf } from '../types.ts';
import { SHORT_TEXT, usualColumn } from './columns.ts';
import type { ColumnFacts, Diagnostic } from './link.ts';
import { mergeStatement } from './merger.ts';
import type { OdbcColumn, Product, Session } from './product.ts';

const [TIME, DATETIMEOFFSET] = [-154, -155];
const NVARCHAR_LENGTH_MAX = 4000;
/** All of a key's columns together may have 900 bytes. */
const KEY_LENGTH_MAX = 450;
const OWN_TYPES = { timestamp: 'DATETIME2(6)', string: 'NVARCHAR(MAX)', raw: 'VARBINARY(MAX)' };
const DUPLICATES = [2601, 2627];
/** A view's check, and a key that is too long. Triggers raise users' errors. */
const ROW_ERRORS = [550, 1946];
const FIRST_USERS_ERROR = 50_000;
/** The types that round more than their digits tell. */
const CAPACITIES: Record<string, OdbcColumn['capacity']> = {
  datetime: { kind: 'ticks' },
  smalldatetime: { kind: 'minutes' },
};

function faultOf({ code }: Diagnostic): SqlFault | undefined {
  if (DUPLICATES.includes(code)) return 'duplicate';
  return ROW_ERRORS.includes(code) || code >= FIRST_USERS_ERROR ? 'row' : undefined;
}

function typeName(type: DataType, isKey: boolean): string {
  const length = type.kind === 'text' ? (type.length ?? Infinity) : Infinity;
  // The usual collations take a and A for the same key.
  if (isKey && type.kind === 'text')
    return `NVARCHAR(${Math.min(length, KEY_LENGTH_MAX)}) COLLATE Latin1_General_100_BIN2`;
  if (isKey && type.kind === 'raw') return `VARBINARY(${KEY_LENGTH_MAX})`;
  return length <= NVARCHAR_LENGTH_MAX ? `NVARCHAR(${length})` : typeNameOf(type, OWN_TYPES, 0);
}

/** A cast leaves money two digits after the point, a real six in all, and a datetime no seconds. */
function columnOf(facts: ColumnFacts): OdbcColumn {
  const column = usualColumn(facts, facts.dataType === TIME ? 'time' : undefined);
  const styled = (style: number): OdbcColumn => ({
    ...column,
    output: (value) => `CONVERT(${SHORT_TEXT}, ${value}, ${style})`,
  });
  if (column.type.kind === 'decimal') return styled(2);
  if (column.type.name === 'sfloat') return { ...column, output: (value) => `CAST(${value} AS FLOAT)` };
  return column.type.kind.startsWith('time') || facts.dataType === DATETIMEOFFSET ? styled(121) : column;
}

/** The driver describes a datetime just as it does a datetime2(3). */
const describe: Product['describe'] = async (session, from, isTable, facts) => {
  const query = literal({}, `SELECT * FROM ${from}`);
  const types = isTable
    ? await session.query(
        `SELECT system_type_name FROM sys.dm_exec_describe_first_result_set(N${query}, NULL, 0) ORDER BY column_ordinal`,
      )
    : [];
  return facts.map(columnOf).map((column, index) => ({
    ...column,
    capacity: CAPACITIES[types[index]?.[0] ?? ''] ?? column.capacity,
  }));
};

async function lock(session: Session, tables: string[]): Promise<void> {
  // Neither a lock nor a savepoint starts the transaction, but reading a table does.
  await session.run('SELECT TOP 1 1 FROM sys.objects');
  for (const table of tables)
    await session.run(`DECLARE @result INT;
      EXEC @result = sp_getapplock N${literal({}, `restage ${plainTableName(table)}`)}, 'Exclusive', 'Transaction', ${1000 * LOCK_WAIT_SECONDS};
      IF @result < 0 RAISERROR('another run is still loading the table', 16, 1)`);
}

export const product: Product = {
  // Without its warnings, it cuts text that is too long. Without counts, no UPDATE seems to find its row.
  setUp: async (session) =>
    void (await session.run('SET DATEFORMAT ymd; SET ANSI_WARNINGS ON; SET XACT_ABORT OFF; SET NOCOUNT OFF')),
  dialect: {
    hasTransactionalDdl: true,
    valuesMax: 2000,
    random: 'RAND(CHECKSUM(NEWID()))',
    savepoint: { set: 'SAVE TRANSACTION restage', undo: 'ROLLBACK TRANSACTION restage' },
    typeName,
    asText: (value) => `CONVERT(NVARCHAR(4000), ${value}, 126)`,
    // A derived table may have an order only with a limit.
    nestable: (query) =>
      /^(?!.* top ).* order by (?!.* offset )/.test(outlineOf(query, {}))
        ? `${query} OFFSET 0 ROWS FETCH NEXT ${2n ** 63n - 1n} ROWS ONLY`
        : query,
  },
  faultOf,
  describe,
  lengths: [(value) => `LEN(CAST(${value} AS NVARCHAR(MAX)))`],
  rowCount: 'COUNT_BIG(*) OVER ()',
  lock,
  transactionState: 'SELECT XACT_STATE()',
  staging: {
    // The outer join lets every column be null, and none be an identity.
    async create(session, given, table) {
      // The package has each parameter described, which the driver cannot do for a local temporary table.
      const name = `##${given}_${uniqueId()}`;
      await session.run(`SELECT CAST(NULL AS VARCHAR(${table.columns.length})) AS OP,
        ${stagedColumns(session.dialect, table)} INTO ${name} FROM (SELECT 1 AS n) one LEFT JOIN ${table.name} t ON 1 = 0 WHERE 1 = 0`);
      return name;
    },
    remove: ({ table, source, join, isDelete }) =>
      `DELETE t FROM ${table.name} t JOIN ${source} s ON ${join} WHERE ${isDelete}`,
    put: (merge, session) => [`${mergeStatement(session, merge)};`],
  },
};
