// The properties that cannot change a job's rows. Any other that is on, and that no converter has read, is a gap.
import type { Property } from './properties.ts';

const CONNECTORS = '\\w+Connector(PX)?';
const ENTERPRISE = 'Px(Oracle|DB2|ODBC|sqlsvr)';
const FILES = 'Px(SequentialFile|DataSet|FileSet)';

/** Patterns of stage types and of names, by what they mean to us. NAME=VALUE is harmless only with that value. */
const MEANINGS: Record<string, Record<string, string>> = {
  'It tunes speed, memory or parallelism': {
    [FILES]: 'keepPartitions|readers|multinode|diskpool',
    [ENTERPRISE]: '(insert)?arraysize|rowCommitInterval|partition',
    PxSort: 'operator|stable|memory',
    PxLookup: 'compileopt|linkopt|save|diskpool',
    PxCopy: 'force',
  },
  "It writes only to DataStage's log": {
    [FILES]: 'reportProgress',
    PxSort: 'stats',
    PxMerge: '.*warn.*',
    PxPeek: 'name|all|columns|part|skip|period|delim',
    'PxChange(Capture|Apply)': 'doStats',
  },
  'It chooses the fields that the Designer shows, which are read for themselves': {
    [`${FILES}|Px(Head|Tail|Sample|Peek|Checksum|ColumnGenerator|SurrogateKeyGeneratorN?)`]: 'selection',
    [ENTERPRISE]: 'selection|dboptionssel|(upsert|delete)selection|upsertautosql',
  },
  'It repeats what the links show': {
    '.+': 'num\\\\(in|out)puts',
    [FILES]: 'schema|rejects',
    PxFilter: 'reject',
    [CONNECTORS]: '(Supported)?Variant\\w*|Orientation|Reject\\w+|ConnectorName|Engine|Context|XML\\w+',
  },
  'It says how to connect, which is set in restage.yaml': {
    [ENTERPRISE]: 'db_cs|client_instance|(server|db)env',
    [CONNECTORS]: 'ConnectionString|(supported)?transactionModel',
  },
  'restage always works so, or as well': {
    [FILES]: 'stripbom|nocleanup|missingcolmode|omitSchema\\\\writeSchema',
    [CONNECTORS]: 'FailOnError\\w*',
    PxChangeApply: 'ignoreDeleteValues',
  },
};

const whole = (pattern: string): RegExp => new RegExp(`^(${pattern})$`, 'i');
const RULES = Object.values(MEANINGS).flatMap((rules) =>
  Object.entries(rules).map((rule) => rule.map(whole)),
);

export const isHarmless = (stageType: string, { name, value }: Property): boolean =>
  RULES.some(
    ([types, names]) => types.test(stageType) && (names.test(name) || names.test(`${name}=${value.trim()}`)),
  );

/** The same among the elements of a connector's document. What they hold is passed over with them, but for `HARMFUL_ELEMENT`. */
export const HARMLESS_ELEMENT = new RegExp(
  `^(${[
    'Common|Transaction\\w+|Logging|Tables|Parameters|Columns|EnableQuotedIDs',
    'EnableCaseSensitiveIDs|EnablePartition\\w+|PartitionedReads\\w*|ApplicationFailoverControl|\\w*ArraySize',
    'BatchSize|FetchSize|Prefetch\\w+|IsolationLevel|Auto[Cc]ommit\\w*|SchemaReconciliation|(?!DropUnmatchedFields)\\w*Unmatched\\w+',
    'MismatchReportingAction|Treat\\w+|FailOn(\\w+Mismatch|Truncation)|PassLobLocator|CodePage|\\w*CharacterSet\\w*',
    'InsertBuffering|LockWaitMode|KeepConductorConnectionAlive|Reconnect|Disconnect|BulkLoad\\w*|LoadControl|LoadOptions',
    'TemporaryWorkTable|DirectInsert|GenerateStatistics|AccessMethod|BulkAccess|ParallelSynchronization|RecordCount',
    'LimitParallelism|UseExternalTables|(Connector)?Classpath|ConnectorOtherOptions|HeapSize',
    'AtomicMode|Atomic|Java|DefaultLength\\w+|ReportSchemaMismatch|GenerateAllColumnsAsUnicode',
  ].join('|')})$`,
);

/** Options of a bulk load by which it loads other rows, or none. */
export const HARMFUL_ELEMENT =
  /^(ManualMode|FilesOnly|DisableTriggers|ProcessExceptions|DeleteMultipleRows|RowCount|(Start|End)Row)$/;
