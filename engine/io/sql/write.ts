// Plans a write to a table: its rows are spooled, loaded in the job's order, and what the database refuses is rejected.
import { holdsBytes } from '../../../config/data-type.ts';
import { jobError, runError, showCount, showValue } from '../../../config/diagnostics.ts';
import type { SchemaFile } from '../../../config/schema-file.ts';
import { isInvalid } from '../../../partitions/values/exact.ts';
import {
  formatString,
  formatterFor,
  notAValue,
  parserFor,
  parseString,
} from '../../../partitions/values/value-text.ts';
import { type Target, TURNS } from '../../contract/target.ts';
import { emptyLink, type Link } from '../../logical/link.ts';
import { unionAll } from '../../logical/project.ts';
import { rejectPolicy, rejectShape } from '../../logical/rejects.ts';
import type { RejectPolicy } from '../../logical/rules.ts';
import { plainSchema, refuseSettings } from '../files/text-format.ts';
import type { Added, Io } from '../io.ts';
import { withPartitionValues } from '../partition-rows.ts';
import { ifReachable } from '../reach.ts';
import { guardIdsIn } from '../state/domain-guard.ts';
import { noteRejected, watchRejects } from '../state/rejected-changes.ts';
import { planRowDigest } from '../state/row-digest.ts';
import { lossOf } from './driver/capacity.ts';
import type { Dialect, SqlColumn } from './driver/database.ts';
import { findTable, withDatabase } from './driver/open.ts';
import { outlineOf, statementsOf, withParameters } from './driver/sql-text.ts';
import { commitsWithin, ENDS_TRANSACTION } from './driver/statement-kinds.ts';
import { deletesAll, tableAppendedBy } from './driver/table-names.ts';
import { boundColumns, isInsert } from './load/each-row.ts';
import { EarlyLoad } from './load/early-load.ts';
import { fitToTable, keyOf, matchColumns } from './load/fit.ts';
import { KeyCollisions } from './load/key-collisions.ts';
import {
  conductorsTurn,
  linesOf,
  refusalSource,
  refusedSplits,
  type SpoolBlock,
  spoolSink,
} from './load/spool.ts';
import type { TableWrite } from './load/table-write.ts';
import { type Transaction, Transactions } from './load/transaction.ts';
import type { TableWriteOptions } from './options.ts';

const COMMITS_WITHOUT_DDL =
  /^ (truncate|(create|drop)(?! temporary)|alter|rename|grant|revoke|lock|unlock|analyze|optimize|repair|flush)\b/;

const OF_LOADS = [
  ...['mode', 'key', 'columns', 'schema', 'tablePartition'],
  ...['drift', 'create', 'inWords', 'exceptions'],
];

function usersStatements(
  io: Io,
  options: TableWriteOptions,
  setting: 'before' | 'after' | 'each' | 'otherwise',
  dialect: Dialect,
): string[] {
  return io.at([setting], () =>
    [options[setting] ?? []]
      .flat()
      .flatMap((sql) => statementsOf(withParameters(sql, io.parameters, dialect), dialect))
      .map((sql) => {
        const outline = outlineOf(sql, dialect);
        const [, word] =
          ENDS_TRANSACTION.exec(outline) ??
          (dialect.hasTransactionalDdl ? null : COMMITS_WITHOUT_DDL.exec(outline)) ??
          [];
        if (!word && setting !== 'before' && setting !== 'after' && commitsWithin(sql, dialect))
          throw jobError("this block may end the load's transaction, and readers could see it half done");
        if (!word) return sql;
        throw jobError(
          `${word.toUpperCase()} would end the load's transaction, and readers could see it half done`,
          {
            hint: word === 'truncate' ? 'Use mode: replace, or DELETE.' : "Move it to the job's sql.",
          },
        );
      }),
  );
}

/** The user's statements count as an append, which must not happen twice, unless they are said to be repeatable. */
function modeOf(io: Io, options: TableWriteOptions): TableWriteOptions['mode'] {
  if (options.each === undefined) {
    refuseSettings(io, options, ['otherwise', 'repeatable'], 'a write with no each');
    return options.mode;
  }
  refuseSettings(io, options, OF_LOADS, 'a write with each');
  return 'append';
}

/** As the rows will spell it. */
function partitionValue(
  io: Io,
  level: string,
  text: string,
  { type, isForeign, capacity }: SqlColumn,
): string {
  const at = io.position(['tablePartition', level]);
  if (holdsBytes(type) || isForeign) {
    // The rows of the value that it would become are another partition's.
    const loss = capacity && lossOf(capacity, text);
    if (loss) throw jobError(`${showValue(text)} ${loss}`, { at });
    return text;
  }
  const value = parseString(parserFor(type), text);
  if (isInvalid(value)) throw jobError(notAValue(text, type).reason, { at });
  return formatString(formatterFor(type), value);
}

function targetFor(transaction: Transaction, write: TableWrite, options: TableWriteOptions): Target {
  const { io, place, columns, effect } = write;
  const isFirst = transaction.writes.length === 0;
  transaction.add(write);
  return {
    path: place,
    planned: { schema: columns, hasHeader: true },
    effect: write.before.some((sql) => deletesAll(sql, write.table)) ? 'replace' : effect,
    isOrdered: effect === 'append' && write.perRow?.onlyInserts === false,
    table: { connection: options.connection!, name: write.table, partition: options.tablePartition },
    isShared: true,
    remote: { turn: TURNS.database, publish: async () => (isFirst ? transaction.commit() : undefined) },
    async prepare() {
      if (isFirst) await transaction.prepare();
      const rows = io.counted('exceptions');
      if (rows > 0) io.warn(`${showCount(rows, 'row')} broke a constraint, and went to ${write.exceptions}`);
    },
    close: async () => (isFirst ? transaction.close() : undefined),
  };
}

/** Gives the reject link. */
export async function planTableWrite(
  io: Io,
  given: Link,
  options: TableWriteOptions,
  declared: SchemaFile | undefined,
): Promise<Link> {
  const policy = rejectPolicy(io, given.schema);
  const [mode, { tablePartition = {} }] = [modeOf(io, options), options];
  if (mode === undefined || mode === 'create')
    throw jobError('a write to a table must have the mode replace, append, upsert or apply', {
      at: io.position(['mode']),
      hint: mode && 'To have the table made, set create: true',
    });
  const connection = io.connection(options.connection!);
  const place = `${connection.name}/${options.table}`;
  const { isDryRun, plannedFiles, signal } = io.job;
  const isKeyed = mode === 'upsert' || mode === 'apply';
  const server = io.job.isEarlyCheck
    ? undefined
    : await ifReachable(io, () =>
        withDatabase(connection, place, signal, async (database) => {
          const found = await findTable(database, options.table!);
          return {
            dialect: database.dialect,
            canSuspend: database.suspendKeys !== undefined,
            canCopy: database.copyIn !== undefined,
            table: found?.columns,
            uniqueKeys: found && isKeyed && !options.key ? await database.uniqueKeysOf?.(found.name) : [],
          };
        }),
      );
  const { dialect, table } = server ?? {};
  if (server && !table && !options.create && !(isDryRun && plannedFiles.has(place)))
    throw runError('there is no such table', {
      at: { file: place },
      hint: options.each ? undefined : 'To have it made, set create: true',
    });
  if (server && options.suspendConstraints && !server.canSuspend)
    throw jobError('constraints cannot be suspended through ODBC', {
      hint: "Give the database's own statements in before and after.",
    });
  const [before, after, each, otherwise] = (['before', 'after', 'each', 'otherwise'] as const).map(
    (setting) => (dialect ? usersStatements(io, options, setting, dialect) : [options[setting] ?? []].flat()),
  );
  const perRow =
    options.each === undefined
      ? undefined
      : {
          each,
          otherwise,
          onlyInserts: [...each, ...otherwise].every((sql) => isInsert(sql, dialect ?? {})),
        };
  if (given.blank && !isDryRun) throw runError('there are no rows, and nothing names their columns');
  if (given.blank) return given;

  const input = withPartitionValues(io, given, tablePartition);
  const matches = perRow
    ? boundColumns(io, input, each.length > 0 ? [...each, ...otherwise] : [], dialect ?? {})
    : matchColumns(io, input, options, declared && plainSchema(declared), table);
  const key = !server && !options.key ? [] : keyOf(io, matches, options, table, server?.uniqueKeys);
  const fitted = fitToTable(io, input, matches, isKeyed ? key : [], options, policy);
  const { rows } = fitted;
  const width = input.schema.length;
  const { changes: tracked, isDiff } = io.provenance;
  const isWatched = options.exceptions !== undefined && tracked.length > 0;
  const kept = { schema: rows.schema, columns: policy.isWired || isWatched ? policy.columns : [] };
  const columns = matches.map(({ column }, at) => ({
    index: width + at,
    prefix: (column.type.kind === 'raw' && !perRow && dialect?.rawPrefix) || '',
    point: column.capacity?.kind === 'money' ? column.capacity.point : undefined,
    blankIsNull: Boolean(column.isForeign) && rows.schema[width + at].type.kind === 'text',
  }));
  const changes =
    mode === 'apply'
      ? { letter: rows.schema.length - 1, marks: matches.map(({ source }) => source), key }
      : undefined;
  const effect = isKeyed || options.repeatable ? 'merge' : mode;
  const appending = after.filter((sql) => effect !== 'append' && tableAppendedBy(sql, [...before, ...after]));
  const digest = effect === 'append' || appending.length > 0 ? planRowDigest(io, input) : undefined;
  const blocks = () => spool.results.flat();
  const keyChunks = () => blocks().map(({ keys }) => keys);

  const firstLevel = matches.length - Object.keys(tablePartition).length;
  const values = Object.entries(tablePartition).map(([level, text], at): [number, string] => [
    firstLevel + at,
    partitionValue(io, level, text, matches[firstLevel + at].column),
  ]);
  const write: TableWrite = {
    io,
    place,
    key,
    perRow,
    before,
    after,
    appending,
    table: options.table!,
    exceptions: options.exceptions,
    allowEmpty: options.allowEmpty,
    refusals: [],
    excepted: [],
    columns: matches.map(({ column }) => column),
    addsColumns: matches.some(({ isNew }) => isNew),
    effect,
    cleared: mode === 'replace' ? values : undefined,
    suspends: options.suspendConstraints ?? false,
    mayBeginEarly:
      before.length === 0 &&
      matches.every(({ isNew }) => !isNew) &&
      !options.suspendConstraints &&
      Boolean(dialect?.hasTransactionalDdl || (table && !options.exceptions)),
    refusalsMax: options.exceptions ? Infinity : policy.isWired ? (policy.most ?? Infinity) : 0,
    lines: () => linesOf(blocks()),
    rowCount: () => blocks().reduce((sum, block) => sum + block.rows, 0),
    digest: digest?.result,
    keyCollisions: changes && (() => new KeyCollisions(keyChunks(), isDiff)),
  };
  const transactions = io.shared('transactions', () => new Transactions());
  const transaction = transactions.to(
    connection,
    server ? String(connection.addresses().map(({ url }) => url)) : connection.name,
  );
  const isPlainCopy =
    server?.canCopy && !isKeyed && !perRow && !options.exceptions && transaction.writes.length === 0;
  const early = new EarlyLoad(async (lines) => {
    if (isPlainCopy && transactions.mayBeginEarly)
      await transactions.begin().then(() => transaction.loadEarly(lines));
  });
  const spool: Added<SpoolBlock[]> = io.write(rows, targetFor(transaction, write, options), {
    operator: spoolSink,
    label: 'spool the rows',
    needs: [{ order: isKeyed || policy.isWired || perRow !== undefined }],
    uses: [
      ...columns.map(({ index }) => index),
      ...kept.columns,
      ...(changes ? [changes.letter, ...changes.marks] : []),
    ],
    config: () => ({ schema: rows.schema, columns, isKeyed, changes, kept }),
    follower: early,
  });
  io.provenance.ids = Object.fromEntries(
    matches.flatMap(({ source, column }) => {
      const [{ ids }, name] = [io.provenance, input.schema[source].name.toLowerCase()];
      return Object.hasOwn(ids, name) ? [[column.name.toLowerCase(), ids[name]]] : [];
    }),
  );
  await guardIdsIn(io, { connection: options.connection!, table: write.table, isAppended: !isKeyed });
  const load = (transaction.lastLoad = io.custom(
    [...spool.links, ...(digest?.links ?? []), ...transaction.lastLoad],
    {
      role: 'action',
      operator: conductorsTurn,
      isLocal: true,
      label: `load ${place}`,
      config: () => null,
      splits: () => [],
      async finish() {
        await early.end();
        await transactions.begin();
        if (early.isWithdrawn) await transaction.undoEarlyLoad();
        await transaction.load(write);
      },
    },
  ).links);
  const readBack = (own: Io, list: 'refusals' | 'excepted', rejecting: RejectPolicy): Link =>
    own.scan(
      {
        operator: refusalSource,
        label: 'read the rows that the database refused',
        outputs: [
          {
            schema: rejectShape(rows, policy).schema,
            partitioning: undefined,
            bytes: () => 1024 * write[list].length,
          },
        ],
        config: () => ({ kept, policy: rejecting, table: options.table! }),
        splits: () => refusedSplits(blocks(), write[list]),
      },
      load,
    )[0];
  const refused = readBack(io, 'refusals', policy);
  if (!policy.isWired) io.drain(refused);
  if (isWatched) {
    const inner = io.inner('exceptions');
    watchRejects(inner, [readBack(inner, 'excepted', { columns: policy.columns, isWired: true })], tracked);
    // Rows that break a foreign key are moved by the database, which does not say which they are.
    const areMoved = (): boolean => io.counted('exceptions') > write.excepted.length;
    for (const sent of tracked) noteRejected(io.inner('orphans'), sent, () => areMoved() || []);
  }
  io.reportRows(rows, () => write.refusals.length + io.counted('exceptions'));
  return policy.isWired ? unionAll(io, [...fitted.rejects, refused]) : emptyLink(refused.schema);
}
