/// <reference types="node" preserve="true" />
export { type Diagnostic, type FailureKind, RestageError } from '../config/diagnostics.ts';
export type { SparkSettings } from '../config/spark.ts';
export type { JobReport, RunEvent, RunReport, SequenceReport, StepReport } from './contract/events.ts';
export { type Dataset, openDataset, type Value } from './control/datasets/open.ts';
export { diff, type DiffOptions, type DiffResult } from './control/diff.ts';
export { createDomain, type DomainSummary, dumpDomain, listDomains, loadKeys } from './control/keys.ts';
export {
  check,
  explain,
  type Job,
  type Preview,
  previewParams,
  run,
  type Sequence,
  type Stage,
} from './control/run.ts';
export type { UserFunction, UserFunctions } from './expression/user/types.ts';
export { backfill, type BackfillOptions } from './control/backfill.ts';
export { type HistoryOptions, listRuns, readLog } from './control/history/queries.ts';
export type { LogEntry, RunRecord, RunStatus } from './control/history/records.ts';
export { listNights, type NightSummary } from './control/nights/listing.ts';
export type { Allowance } from './contract/night.ts';
export type { RunOptions } from './control/run-options.ts';
export { schedule, type ScheduleOptions } from './control/scheduler.ts';
export { type Imported, importJobs, type ImportOptions } from './control/import.ts';
export type { GapTotal, ImportedJob } from './import/report.ts';
export { inferSchema, type SchemaSource } from './control/schema.ts';
