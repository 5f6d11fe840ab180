/// <reference types="node" preserve="true" />
export { type Diagnostic, type FailureKind, RestageError } from '../config/diagnostics.ts';
export type { SparkSettings } from '../config/spark.ts';
export type { JobReport, RunEvent, RunReport, SequenceReport, StepReport } from './contract/events.ts';
export { type Dataset, openDataset, type Value } from './library/datasets/open.ts';
export { diff, type DiffOptions, type DiffResult } from './library/diff.ts';
export { createDomain, type DomainSummary, dumpDomain, listDomains, loadKeys } from './library/keys.ts';
export {
  check,
  explain,
  type Job,
  type Preview,
  previewParams,
  run,
  type Sequence,
  type Stage,
} from './library/run.ts';
export type { UserFunction, UserFunctions } from './expression/user/types.ts';
export { backfill, type BackfillOptions } from './nights/backfill.ts';
export { type HistoryOptions, listRuns, readLog } from './library/runs.ts';
export type { LogEntry, RunRecord, RunStatus } from './nights/history/records.ts';
export { listNights, type NightSummary } from './library/nights.ts';
export type { Allowance } from './contract/night.ts';
export type { RunOptions } from './nights/run-options.ts';
export { schedule, type ScheduleOptions } from './nights/scheduler.ts';
export { type Imported, importJobs, type ImportOptions } from './library/import.ts';
export type { GapTotal, ImportedJob } from './import/report.ts';
export { inferSchema, type SchemaSource } from './library/schema.ts';
