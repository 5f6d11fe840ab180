const KiB = 1024;
const MiB = 1024 * KiB;
const GiB = 1024 * MiB;

/** Every bound on what users may give us. docs/reference/limits.md lists them. */
export const limits = {
  recordBytesMax: 64 * MiB,
  columnsMax: 4096,
  delimiterBytesMax: 16,
  /** Job files, schema files and config.apt. */
  settingsFileBytesMax: 16 * MiB,
  /** In one such file, with its YAML aliases written out: names, values, lists and maps. */
  settingsValuesMax: 250_000,
  /** Words, marks, comments and runs of blanks. A parser holds them all. */
  settingsTokensMax: 1_000_000,
  /** Of lists and maps, of an export's blocks, and of parameters whose defaults hold parameters. */
  settingsDepthMax: 128,
  /** How many times its own size a gzip file, an archive or a workbook may unpack to. Deflate can reach 1,032, on one byte repeated. */
  gzipExpansionMax: 500,
  /** Up to here, any expansion is in order. */
  gzipUncheckedBytes: 1 * GiB,
  /** A page of a Parquet file or a record batch of an Arrow file, uncompressed. Each is read whole. */
  pageBytesMax: 1 * GiB,
  titleLinesMax: 50,
  /** Of a copybook: its items with their tables written out; its COPY statements and their replacements; and a word that those make. */
  copybookItemsMax: 100_000,
  copybookCopiesMax: 200,
  copybookWordMax: 200,
  zipMembersMax: 65_535,
  isxMemberBytesMax: 64 * MiB,
  isxElementsMax: 500_000,
  /** Of the objects and arrays around the rows of a JSON document, and of a workbook's XML. */
  documentDepthMax: 128,
  /** Of a workbook. Excel's own cells hold 32,767 characters. */
  sheetRowsMax: 1_048_576,
  cellBytesMax: 1 * MiB,
  workbookTextsMax: 100_000_000,
  expressionDepthMax: 500,
  /** Operators, calls and values in one expression, with its routines written out. */
  expressionNodesMax: 20_000,
  /** The depth of an expression, and one more for each value that the routines around it have computed. */
  routineDepthMax: 1000,
  /** In one job, with its containers written out. */
  stagesMax: 10_000,
  /** Stages of which each reads the one before. A batch passes down them on the stack. */
  stageChainMax: 300,
  containerDepthMax: 32,
  /** For one input row. */
  loopPassesMax: 1_000_000,
  /** For MatchField: the characters of a text times the pieces of its pattern. */
  matchFieldCellsMax: 16_000_000,
  /** Of a window's frame for min or max, whose values may all be in memory at once. */
  extremeFrameRowsMax: 1_000_000,
  decimalDigitsMax: 38,
  nodesMax: 256,
  naturalKeyBytesMax: 1900,
  memoryBytesMin: 64 * KiB,
  /** The default budget is this much, or a node's for each node if that is more; but at most a quarter of the machine's memory. */
  defaultMemoryBytes: 2 * GiB,
  /** A run on a cluster has just this for each node. */
  nodeMemoryBytes: 512 * MiB,
  /** A thread's heap is addressed by 31 bits, and buffers need room beside its share of the budget. */
  threadMemoryBytesMax: 1 * GiB,
  /** For each disk. The digests of the files that a run is using are kept even beyond it. */
  digestCacheBytesMax: 8 * GiB,
  digestCacheIdleDaysMax: 14,
  /** Of the changes that one stage rejects in a night. Beyond it, all of that night's changes go out again. */
  namedRejectsMax: 100_000,
  /** The dated appends to one file that its receipts remember. */
  receiptsMax: 20_000,
  /** Of `restage diff --html`, for each of inserts, updates and deletes. */
  diffPageRowsMax: 1000,
  diffPageCellsMax: 50_000,
  /** Of `restage preview`; and of each link that a test looks at. */
  previewRowsMax: 100_000,
  /** Of `restage lineage --svg`. */
  drawnColumnsMax: 500,
  /** The passes of one loop that lineage follows. */
  tracedItemsMax: 5000,
  /** Of a cell on that page or in the console. */
  shownCharactersMax: 2000,
  /** Of `restage serve`: a request's body, the rows that a call returns, and the runs at once unless --max-runs is given. */
  requestBytesMax: 8 * MiB,
  callAnswerBytesMax: 64 * MiB,
  servedRunsMax: 4,
  /** Runs, rows, log entries or nights in one answer. */
  pageItemsMax: 1000,
} as const;

/** `1536` as `1.5 KiB`. */
export function formatBytes(bytes: number): string {
  const units = ['B', 'KiB', 'MiB', 'GiB', 'TiB'];
  const power = Math.min(units.length - 1, Math.floor(Math.log2(Math.max(bytes, 1)) / 10));
  return `${Number((bytes / 1024 ** power).toFixed(1))} ${units[power]}`;
}

/** `512M` as a number of bytes. */
export function parseBytes(text: string): number | undefined {
  const match = /^(\d+(?:\.\d+)?)\s*(?:([KMGT])i?)?B?$/i.exec(text.trim());
  if (!match) return undefined;
  return Math.floor(Number(match[1]) * 1024 ** ' KMGT'.indexOf(match[2]?.toUpperCase() ?? ' '));
}
