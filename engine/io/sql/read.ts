// Reads a table or a query. The rows are fetched once, to a scratch disk, and from there on are a delimited file.
import { join } from 'node:path';
import type { Connection } from '../../../config/connections.ts';
import { isNumeric, STRING } from '../../../config/data-type.ts';
import { jobError, runError } from '../../../config/diagnostics.ts';
import {
  allColumns,
  type Field,
  namesOf,
  plainField,
  repeatedName,
  type Schema,
} from '../../../config/schema.ts';
import type { SchemaFile } from '../../../config/schema-file.ts';
import { newColumn } from '../../../partitions/batch/batch.ts';
import { endAt, isNullAt, startAt } from '../../../partitions/batch/cells.ts';
import { openFile, withFile } from '../../../partitions/disk/files.ts';
import { uniqueId } from '../../../partitions/disk/unique-id.ts';
import { u8, withScope } from '../../../partitions/kernels/heap.ts';
import { BATCH_ROWS } from '../../../partitions/kernels/layout.ts';
import { emptyLink, type Outputs } from '../../logical/link.ts';
import { rejectPolicy } from '../../logical/rejects.ts';
import { withDrift } from '../drift.ts';
import { excerpting } from '../excerpt.ts';
import { UTF8 } from '../files/encoding.ts';
import { declaredOnly, withoutRows } from '../files/find.ts';
import { digestOfFetched, openInputs } from '../files/inputs.ts';
import { plainSchema, refuseSettings, textFormat } from '../files/text-format.ts';
import { guesser, newGuess, numberGuessed } from '../files/type-guess.ts';
import type { Io } from '../io.ts';
import { ifReachable } from '../reach.ts';
import { absenceHint, openDelivery, requireFirstLoad } from '../state/delivery.ts';
import { BlockReader, type DelimitedFile } from '../text/delimited/blocks.ts';
import { planDelimited } from '../text/delimited/read.ts';
import {
  columnNamed,
  type Database,
  inJobZone,
  levelIn,
  literal,
  type SqlColumn,
} from './driver/database.ts';
import { extract, type Selection } from './driver/extract.ts';
import { fetchedDialect, nullMarkOf } from './driver/fetched.ts';
import { findTable, withDatabase } from './driver/open.ts';
import { enclosed, withParameters } from './driver/sql-text.ts';
import type { TableReadOptions } from './options.ts';
import { keepsPadding, refusePadded } from './padding.ts';
import { fetchEdges } from './watermark/index.ts';

const QUOTE = 34;

/** `field` is the column in the job's schema. */
function asWanted(column: SqlColumn, inWords: TableReadOptions['inWords'], field?: Field): SqlColumn {
  if (column.asNumber && field && isNumeric(field.type))
    return { ...column, type: field.type, output: column.asNumber };
  const isWorded = inWords === 'booleans' ? column.type.kind !== 'raw' : inWords;
  return isWorded && column.wording ? { ...column, type: STRING, output: column.wording } : column;
}

/** Undefined where there is no such table. */
async function selectionOf(
  io: Io,
  database: Database,
  options: TableReadOptions,
  given: SchemaFile | undefined,
  isPaddingKept?: boolean,
): Promise<Selection | undefined> {
  const { dialect } = database;
  const sqlOf = (setting: 'query' | 'where'): string =>
    io.at([setting], () =>
      enclosed(withParameters(String(options[setting]), io.parameters, dialect), dialect),
    );
  const isTable = options.table !== undefined;
  const query = isTable
    ? ''
    : `(${(dialect.nestable ?? String)(await inJobZone(database, sqlOf('query')))}) q`;
  const table = isTable
    ? await findTable(database, options.table!)
    : { name: query, columns: await database.describe(query, false) };
  if (!table) return undefined;
  const named = (setting: string, name: string): SqlColumn =>
    io.at([setting], () => columnNamed(table.columns, name));
  const declared = given && withDrift(given, table.columns, options.drift, options.table);
  if (declared) refuseSettings(io, options, ['columns'], 'a read with a schema, which names the columns');
  const fields = declared && plainSchema(declared);
  const chosen = fields ? namesOf(fields) : options.columns;
  const columns = (chosen?.map((name) => named(declared ? 'schema' : 'columns', name)) ?? table.columns).map(
    (column, at) =>
      column.isPadded && isPaddingKept
        ? { ...column, isPadded: false, output: undefined }
        : asWanted(column, options.inWords, fields?.[at]),
  );
  const twice = repeatedName(namesOf(columns));
  if (twice)
    throw jobError(`two columns are named ${twice}`, {
      hint: 'In a query, give each a name of its own with AS.',
    });
  const constant = (value: string): string => literal(dialect, value);
  const partitions = Object.entries(options.tablePartition ?? {}).flatMap(([name, wanted]) => {
    const column = levelIn(dialect, named('tablePartition', name));
    if (typeof wanted === 'string' || Array.isArray(wanted))
      return `${column} IN (${[wanted].flat().map(constant).join() || 'NULL'})`;
    return Object.entries(wanted).map(
      ([end, value]) => `${column} ${end === 'from' ? '>=' : '<='} ${constant(value)}`,
    );
  });
  const conditions: string[] = [];
  for (const sql of [...(options.where?.trim() ? [sqlOf('where')] : []), ...partitions])
    conditions.push(await inJobZone(database, sql, table.columns));
  const splitBy = options.splitBy === undefined ? undefined : named('splitBy', options.splitBy);
  const watermark = options.watermark === undefined ? undefined : named('watermark', options.watermark);
  return { from: table.name, isTable, columns, conditions, splitBy, watermark };
}

/** Gives each column whose type the database left open the one that its values have. */
function settledSchema(columns: SqlColumn[], files: DelimitedFile[]): Schema {
  const open = allColumns(columns).filter((index) => columns[index].open);
  const guesses = columns.map(() => ({ ...newGuess(), moments: [] }));
  for (const file of open.length > 0 ? files : []) {
    withScope(() =>
      withFile(openFile(file.path), (handle) => {
        const [reader, cells, shows] = [new BlockReader(file, handle), newColumn(), guesses.map(guesser)];
        for (const _position of reader.range(0, file.size)) {
          const { good, goodCount } = reader.scanner;
          for (let first = 0; first < goodCount; first += BATCH_ROWS) {
            const count = Math.min(BATCH_ROWS, goodCount - first);
            for (const index of open) {
              reader.scanner.cut(good + 4 * first, count, index, cells);
              for (let row = 0; row < count; row++) {
                if (isNullAt(cells, row)) continue;
                shows[index](startAt(cells, row), endAt(cells, row));
                if (columns[index].open === 'any' && u8[endAt(cells, row)] === QUOTE)
                  guesses[index].isNumber = false;
              }
            }
          }
        }
      }),
    );
  }
  return columns.map((column, index) => ({
    ...plainField(column),
    type: column.open && guesses[index].values > 0 ? (numberGuessed(guesses[index]) ?? STRING) : column.type,
  }));
}

export async function planTableRead(
  io: Io,
  connection: Connection,
  options: TableReadOptions,
  declared: SchemaFile | undefined,
): Promise<Outputs> {
  const { isDryRun, isEarlyCheck, firstLoad, plannedFiles, signal } = io.job;
  const place = `${connection.name}/${options.table ?? 'query'}`;
  if (options.watermark === undefined) refuseSettings(io, options, ['overlap'], 'a read with no watermark');
  else io.provenance.isIncrement = true;
  // What a night has read is settled. Rows that have come since are the next night's.
  const isSettled = io.job.isFetchingOnly && options.watermark !== undefined;
  if (isSettled) io.readsFrom({ place, digest: () => undefined });
  if (isEarlyCheck || isSettled) return declaredOnly(declared);
  const fetched = await ifReachable(io, () =>
    withDatabase(connection, place, signal, async (database, open) => {
      const isPaddingKept = keepsPadding(connection);
      const selection = await selectionOf(io, database, options, declared, isPaddingKept);
      if (!selection || isDryRun) return { selection, paths: [] };
      io.job.announce(`${io.name}: fetch ${place}`);
      const folder = await io.scratchFolder();
      const newPath = (): string => join(folder, uniqueId());
      const shorten = excerpting(io.job);
      const lanes = shorten ? 1 : io.nodes.length;
      const [snapshot, { watermark: column }] = [await database.beginReading(), selection];
      const edges = column ? [newPath()] : [];
      if (column)
        selection.conditions.push(
          await fetchEdges(io, database, selection, {
            place,
            column,
            overlap: options.overlap,
            path: edges[0],
          }),
        );
      const paths = [
        ...(await extract(connection, open, snapshot, selection, lanes, newPath, signal, shorten)),
        ...edges,
      ];
      if (isPaddingKept === undefined && io.job.night?.recall('upgraded', ''))
        await refusePadded(database, selection, connection, place);
      return { selection, paths };
    }),
  );
  const columns = fetched?.selection?.columns;
  const mayBeAbsent = isDryRun && (!fetched || plannedFiles.has(place));
  if (!columns && !mayBeAbsent && !(firstLoad && io.mayBeAbsent()))
    throw runError('there is no such table', {
      at: { file: place },
      hint: absenceHint(io, place),
      isAbsent: true,
    });
  const isWhole = [options.query, options.where, options.tablePartition, options.watermark].every(
    (own) => own === undefined,
  );
  if (!columns) {
    requireFirstLoad(io, 'table', place);
    // What the state keeps of a first load must be found again once the table is there.
    if (isWhole) io.provenance.place = place;
  } else {
    const { changes, isIncrement, rangeTick } = io.provenance;
    openDelivery(io, { place, query: options.query, digest: () => digestOfFetched(fetched.paths) }, isWhole);
    io.provenance.changes.push(...changes);
    if (isIncrement) Object.assign(io.provenance, { isIncrement, rangeTick });
  }
  if (!columns && !isDryRun && !declared) return withoutRows();
  if (!columns || (isDryRun && (declared || columns.some(({ open }) => open === 'any'))))
    return declaredOnly(declared && withDrift(declared, columns ?? [], 'add'));
  if (isDryRun) return withoutRows(emptyLink(columns.map(plainField)));

  const { paths } = fetched;
  const sources = paths.map((path, index) => {
    const name = paths.length > 1 && !options.watermark ? `${place} (range ${index + 1})` : place;
    return { path, name, isPassing: true, isFetched: true };
  });
  const layout = {
    dialect: fetchedDialect(columns),
    fields: allColumns(columns),
    fieldCount: columns.length,
    hasHeader: false,
    dataStart: 0,
  };
  const inputs = (await openInputs(io, sources, UTF8, true)).map((input) => ({
    ...layout,
    input,
    shownName: input.name,
  }));
  const files = inputs.map(({ input: { seekable }, ...head }) => ({
    ...head,
    ...seekable!,
    dataEnd: seekable!.size,
    ordinalBase: 0,
    originBase: -Infinity,
  }));
  const isAllDeclared = declared && plainSchema(declared).length === columns.length;
  const own = isAllDeclared ? [] : settledSchema(columns, files);
  const schema = declared ? plainSchema(withDrift(declared, own, 'add')) : own;
  const { of } = textFormat(io, options, declared, true);
  const formats = schema.map((field, index) => ({
    ...(columns[index].type.kind === 'text' && of(field)),
    nulls: nullMarkOf(columns),
  }));
  return planDelimited(io, { schema, formats, policy: rejectPolicy(io) }, inputs, 0);
}
