// Plans a write to a table: its rows are spooled, loaded in the job's order, and what the database refuses is rejected.
import { jobError, runError, showCount, showValue } from '../../../../config/diagnostics.ts';
import type { SchemaFile } from '../../../../config/schema-file.ts';
import {
  formatString,
  formatterFor,
  notAValue,
  parserFor,
  parseString,
} from '../../../../partitions/values/value-text.ts';
import { isInvalid } from '../../../../partitions/values/exact.ts';
import { ifReachable } from '../../../connectors/reach.ts';
import { lossOf } from '../../../connectors/sql/capacity.ts';
import type { Dialect, SqlColumn } from '../../../connectors/sql/database.ts';
import { findTable, withDatabase } from '../../../connectors/sql/open.ts';
import { outlineOf, statementsOf, withParameters } from '../../../connectors/sql/sql-text.ts';
import { deletesAll, tableAppendedBy } from '../../../connectors/sql/table-names.ts';
import { emptyLink, type Link } from '../../../contract/link.ts';
import { definePart } from '../../../contract/part.ts';
import { type Planner, TURNS } from '../../../contract/planner.ts';
import { union } from '../../../flow/columns.ts';
import { drain } from '../../../flow/drain.ts';
import { funnelled } from '../../../flow/funnel.ts';
import { inOrder } from '../../../flow/order.ts';
import { noteRejected, watchRejects } from '../../../flow/rejected-changes.ts';
import { planRowDigest } from '../../../flow/row-digest.ts';
import { guardIdsIn } from '../../keygen/guard.ts';
import { type RejectPolicy, rejectShape } from '../../../flow/rejects.ts';
import { allowOnly, plainSchema } from '../../../formats/text-format.ts';
import type { WriteOptions } from '../options.ts';
import { withPartitionColumns } from '../partition.ts';
import { fitToTable, keyOf, matchColumns } from './fit.ts';
import { KeyCollisions } from './key-collisions.ts';
import { linesOf, refusalSource, refusedSplits, spoolSink } from './spool.ts';
import type { TableWrite } from './table-write.ts';
import { type Transaction, Transactions } from './transaction.ts';

const SETTINGS = [
  'connection',
  'table',
  'tablePartition',
  'key',
  'columns',
  'create',
  'before',
  'after',
  'inWords',
  'suspendConstraints',
  'exceptions',
  'allowEmpty',
];
const ENDS_TRANSACTION =
  /^ (commit|rollback(?! to)|abort|end|start|begin(?= (work|transaction|isolation|read|deferred|immediate|exclusive|;|$))|prepare transaction|set autocommit)\b/;
const COMMITS_WITHOUT_DDL =
  /^ (truncate|(create|drop)(?! temporary)|alter|rename|grant|revoke|lock|unlock|analyze|optimize|repair|flush)\b/;

/** The conductor does the step's work. */
const conductorsTurn = definePart<null>("the conductor's turn", () => ({}));

function usersStatements(
  planner: Planner,
  options: WriteOptions,
  setting: 'before' | 'after',
  dialect: Dialect,
): string[] {
  return planner.at([setting], () =>
    [options[setting] ?? []]
      .flat()
      .flatMap((sql) => statementsOf(withParameters(sql, planner.parameters, dialect), dialect))
      .map((sql) => {
        const outline = outlineOf(sql, dialect);
        const [, word] =
          ENDS_TRANSACTION.exec(outline) ??
          (dialect.hasTransactionalDdl ? null : COMMITS_WITHOUT_DDL.exec(outline)) ??
          [];
        if (!word) return sql;
        throw jobError(
          `${word.toUpperCase()} would end the load's transaction, and readers could see it half done`,
          {
            hint:
              word === 'truncate'
                ? 'Use mode: replace, or DELETE.'
                : "Run it from the job's before or after command.",
          },
        );
      }),
  );
}

/** As the rows will spell it. */
function partitionValue(
  planner: Planner,
  level: string,
  text: string,
  { type, isForeign, capacity }: SqlColumn,
): string {
  const at = planner.position(['tablePartition', level]);
  if (type.kind === 'text' || type.kind === 'raw' || isForeign) {
    // The rows of the value that it would become are another partition's.
    const loss = capacity && lossOf(capacity, text);
    if (loss) throw jobError(`${showValue(text)} ${loss}`, { at });
    return text;
  }
  const value = parseString(parserFor(type), text);
  if (isInvalid(value)) throw jobError(notAValue(text, type).reason, { at });
  return formatString(formatterFor(type), value);
}

function addTarget(transaction: Transaction, write: TableWrite, options: WriteOptions): void {
  const { planner, place, columns, effect } = write;
  const isFirst = transaction.writes.length === 0;
  transaction.add(write);
  planner.target({
    path: place,
    planned: { schema: columns, hasHeader: true },
    effect: write.before.some((sql) => deletesAll(sql, write.table)) ? 'replace' : effect,
    table: { connection: options.connection!, name: write.table, partition: options.tablePartition },
    isShared: true,
    remote: { turn: TURNS.database, publish: async () => (isFirst ? transaction.commit() : undefined) },
    async prepare() {
      if (isFirst) await transaction.prepare();
      const rows = planner.counted('exceptions');
      if (rows > 0)
        planner.warn(`${showCount(rows, 'row')} broke a constraint, and went to ${write.exceptions}`);
    },
    close: async () => (isFirst ? transaction.close() : undefined),
  });
}

/** Gives the reject link. */
export async function planTableWrite(
  planner: Planner,
  given: Link,
  options: WriteOptions,
  declared: SchemaFile | undefined,
  policy: RejectPolicy,
): Promise<Link> {
  allowOnly(planner, options, SETTINGS, 'a table');
  const { mode, tablePartition = {} } = options;
  if (mode === undefined || mode === 'create')
    throw jobError('a write to a table must have the mode replace, append, upsert or apply', {
      at: planner.position(['mode']),
      hint: mode && 'To have the table made, set create: true',
    });
  const connection = planner.connection(options.connection!);
  const place = `${connection.name}/${options.table}`;
  const { isDryRun, plannedFiles, signal } = planner.job;
  const isKeyed = mode === 'upsert' || mode === 'apply';
  const server = planner.job.isEarlyCheck
    ? undefined
    : await ifReachable(planner, () =>
        withDatabase(connection, place, signal, async (database) => {
          const found = await findTable(database, options.table!);
          return {
            dialect: database.dialect,
            canSuspend: database.suspendKeys !== undefined,
            table: found?.columns,
            uniqueKeys: found && isKeyed && !options.key ? await database.uniqueKeysOf?.(found.name) : [],
          };
        }),
      );
  const { dialect, table } = server ?? {};
  if (server && !table && !options.create && !(isDryRun && plannedFiles.has(place)))
    throw runError('there is no such table', {
      at: { file: place },
      hint: 'To have it made, set create: true',
    });
  if (server && options.suspendConstraints && !server.canSuspend)
    throw jobError('constraints cannot be suspended through ODBC', {
      hint: "Give the database's own statements in before and after.",
    });
  const [before, after] = (['before', 'after'] as const).map((setting) =>
    dialect ? usersStatements(planner, options, setting, dialect) : [],
  );
  if (given.blank && !isDryRun) throw runError('there are no rows, and nothing names their columns');
  if (given.blank) return given;

  const input = withPartitionColumns(planner, given, tablePartition);
  const matches = matchColumns(planner, input, options, declared && plainSchema(declared), table);
  const key = !server && !options.key ? [] : keyOf(planner, matches, options, table, server?.uniqueKeys);
  const fitted = fitToTable(planner, input, matches, isKeyed ? key : [], options, policy);
  const rows = isKeyed || policy.isWired ? inOrder(planner, fitted.rows) : fitted.rows;
  const width = input.schema.length;
  const { changes: tracked, isDiff } = planner.provenance;
  const isWatched = options.exceptions !== undefined && tracked.length > 0;
  const kept = { schema: rows.schema, columns: policy.isWired || isWatched ? policy.columns : [] };
  const columns = matches.map(({ column }, at) => ({
    index: width + at,
    prefix: (column.type.kind === 'raw' && dialect?.rawPrefix) || '',
    point: column.capacity?.kind === 'money' ? column.capacity.point : undefined,
    blankIsNull: Boolean(column.isForeign) && rows.schema[width + at].type.kind === 'text',
  }));
  const changes =
    mode === 'apply'
      ? { letter: rows.schema.length - 1, marks: matches.map(({ source }) => source), key }
      : undefined;
  const spool = planner.sink({
    part: spoolSink,
    label: 'spool the rows',
    input: rows,
    reads: () =>
      union(
        columns.map(({ index }) => index),
        kept.columns,
        changes ? [changes.letter, ...changes.marks] : [],
      ),
    config: () => ({ schema: rows.schema, columns, isKeyed, changes, kept }),
  });

  const appending = after.filter((sql) => mode !== 'append' && tableAppendedBy(sql, [...before, ...after]));
  const digest = mode === 'append' || appending.length > 0 ? planRowDigest(planner, input) : undefined;
  const blocks = () => spool.receipts.flat();

  const firstLevel = matches.length - Object.keys(tablePartition).length;
  const values = Object.entries(tablePartition).map(([level, text], at): [number, string] => [
    firstLevel + at,
    partitionValue(planner, level, text, matches[firstLevel + at].column),
  ]);
  const write: TableWrite = {
    planner,
    place,
    key,
    before,
    after,
    appending,
    table: options.table!,
    exceptions: options.exceptions,
    allowEmpty: options.allowEmpty,
    refusals: [],
    excepted: [],
    columns: matches.map(({ column }) => column),
    effect: isKeyed ? 'merge' : mode,
    cleared: mode === 'replace' ? values : undefined,
    suspends: options.suspendConstraints ?? false,
    refusalsMax: options.exceptions ? Infinity : policy.isWired ? (policy.most ?? Infinity) : 0,
    lines: () => linesOf(blocks()),
    rowCount: () => blocks().reduce((sum, block) => sum + block.rows, 0),
    digest: digest?.result,
    keyCollisions:
      changes &&
      (() =>
        new KeyCollisions(
          blocks().map(({ keys }) => keys),
          isDiff,
        )),
  };
  const transactions = planner.shared('transactions', () => new Transactions());
  const transaction = transactions.to(
    connection,
    server ? String(connection.addresses().map(({ url }) => url)) : connection.name,
  );
  addTarget(transaction, write, options);
  planner.provenance.ids = Object.fromEntries(
    matches.flatMap(({ source, column }) => {
      const [{ ids }, name] = [planner.provenance, input.schema[source].name.toLowerCase()];
      return Object.hasOwn(ids, name) ? [[column.name.toLowerCase(), ids[name]]] : [];
    }),
  );
  await guardIdsIn(planner, { connection: options.connection!, table: write.table, isAppended: !isKeyed });
  const load = (transaction.lastStep = planner.source({
    part: conductorsTurn,
    isLocal: true,
    label: `load ${place}`,
    after: [spool, ...(digest ? [digest.step] : []), ...(transaction.lastStep ? [transaction.lastStep] : [])],
    outputs: [],
    config: () => null,
    splits: () => [],
    async finish() {
      await transactions.begin();
      await transaction.load(write);
    },
  }));
  const readBack = (own: Planner, list: 'refusals' | 'excepted', rejecting: RejectPolicy): Link =>
    own.source({
      part: refusalSource,
      label: 'read the rows that the database refused',
      after: [load],
      outputs: [
        { ...rejectShape(rows, policy), partitioning: undefined, bytes: () => 1024 * write[list].length },
      ],
      config: () => ({ kept, policy: rejecting, table: options.table! }),
      splits: () => refusedSplits(blocks(), write[list]),
    }).links[0];
  const refused = readBack(planner, 'refusals', policy);
  if (!policy.isWired) drain(planner, refused);
  if (isWatched) {
    const inner = planner.inner('exceptions', {});
    watchRejects(inner, [readBack(inner, 'excepted', { columns: policy.columns, isWired: true })], tracked);
    // Rows that break a foreign key are moved by the database, which does not say which they are.
    const areMoved = (): boolean => planner.counted('exceptions') > write.excepted.length;
    for (const sent of tracked) noteRejected(planner.inner('orphans', {}), sent, () => areMoved() || []);
  }
  planner.reportRows({
    ...rows,
    rows: (flowed) => flowed - write.refusals.length - planner.counted('exceptions'),
  });
  return policy.isWired ? funnelled(planner, [...fitted.rejects, refused]) : emptyLink(refused.schema);
}
