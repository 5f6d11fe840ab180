/// <reference types="node" preserve="true" />
// The library. The commands and the server reach the engine through this file too, and through no other.
import { onDemand } from './library/on-demand.ts';

export { type Diagnostic, type FailureKind, RestageError } from '../config/diagnostics.ts';
export type { ProjectChoice as HistoryOptions } from '../config/project.ts';
export type { SparkSettings } from '../config/spark.ts';
export type { JobReport, RunEvent, RunReport, SequenceReport, StepReport } from './contract/events.ts';
export type { Allowance } from './contract/night.ts';
export type { UserFunction, UserFunctions } from './expression/user/types.ts';
export type { GapTotal, ImportedJob } from './import/report.ts';
export type { Dataset, Value } from './library/datasets/open.ts';
export type { Evaluated, EvaluateOptions } from './library/develop/evaluate.ts';
export type { PreviewOptions } from './library/develop/preview.ts';
export type { LinkColumn, LinkRows, PreviewResult, TracedRows } from './library/develop/types.ts';
export type { DiffOptions, DiffResult } from './library/diff.ts';
export type { Imported, ImportOptions } from './library/import.ts';
export type { DomainSummary } from './library/keys.ts';
export type { LineageOptions, LineageQuestion } from './library/lineage/index.ts';
export type { Lineage, LineageEnd, LineageItem, LineageStep, Usage } from './library/lineage/types.ts';
export type { NightSummary } from './library/nights.ts';
export type { Notified, NotifyOptions } from './library/notify.ts';
export type { Job, Preview, Sequence, Stage } from './library/run.ts';
export type { SchemaSource } from './library/schema.ts';
export type { Differences } from './library/testing/differences.ts';
export type { TestOptions, TestResult } from './library/testing/index.ts';
export type { Verified, VerifiedOutput, VerifyOptions } from './library/verify/index.ts';
export type { BackfillOptions } from './nights/backfill.ts';
export type { LogEntry, RunRecord, RunStatus } from './nights/history/records.ts';
export type { RunOptions } from './nights/run-options.ts';
export type { ScheduleOptions } from './nights/scheduler.ts';

export const run = onDemand(() => import('./library/run.ts'), 'run');
export const check = onDemand(() => import('./library/run.ts'), 'check');
export const explain = onDemand(() => import('./library/run.ts'), 'explain');
export const previewParams = onDemand(() => import('./library/run.ts'), 'previewParams');
export const preview = onDemand(() => import('./library/develop/preview.ts'), 'preview');
export const previewData = onDemand(() => import('./library/develop/preview.ts'), 'previewData');
export const evaluate = onDemand(() => import('./library/develop/evaluate.ts'), 'evaluate');
export const runTests = onDemand(() => import('./library/testing/index.ts'), 'runTests');
export const lineage = onDemand(() => import('./library/lineage/index.ts'), 'lineage');
export const findUses = onDemand(() => import('./library/lineage/uses.ts'), 'findUses');
export const backfill = onDemand(() => import('./nights/backfill.ts'), 'backfill');
export const schedule = onDemand(() => import('./nights/scheduler.ts'), 'schedule');
export const notify = onDemand(() => import('./library/notify.ts'), 'notify');
export const diff = onDemand(() => import('./library/diff.ts'), 'diff');
export const inferSchema = onDemand(() => import('./library/schema.ts'), 'inferSchema');
export const importJobs = onDemand(() => import('./library/import.ts'), 'importJobs');
export const verify = onDemand(() => import('./library/verify/index.ts'), 'verify');
export const openDataset = onDemand(() => import('./library/datasets/open.ts'), 'openDataset');
export const listDomains = onDemand(() => import('./library/keys.ts'), 'listDomains');
export const createDomain = onDemand(() => import('./library/keys.ts'), 'createDomain');
export const dumpDomain = onDemand(() => import('./library/keys.ts'), 'dumpDomain');
export const loadKeys = onDemand(() => import('./library/keys.ts'), 'loadKeys');
export const listRuns = onDemand(() => import('./library/runs.ts'), 'listRuns');
export const readLog = onDemand(() => import('./library/runs.ts'), 'readLog');
export const listNights = onDemand(() => import('./library/nights.ts'), 'listNights');

/** @internal */
export * from './library/internal.ts';
