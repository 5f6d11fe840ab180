// The part of the library that is only for the commands and the server. Users' types do not have it, and it may change.
// Every command loads what is exported here directly, so anything heavy is loaded on demand.
import { onDemand } from './on-demand.ts';

// Errors, and the wording that messages share.
export { momentAt, showLocalTime, showMoment } from '../../config/clock.ts';
export {
  amended,
  asRestageError,
  errorCode,
  jobError,
  runError,
  showCount,
  showPath,
  showPosition,
  stoppedError,
  suggest,
  together,
} from '../../config/diagnostics.ts';
export { formatBytes, limits } from '../../config/limits.ts';
export { HIDDEN } from '../../config/secrets.ts';

// What a command line or a request may say.
export {
  parseAssignment,
  type ParameterValue,
  readParameterFile,
  replaceReferences,
} from '../../config/parameters.ts';
export { ALLOWANCES } from '../contract/night.ts';
export { DIFF_SETTINGS } from './diff-settings.ts';

// A project, its jobs and its runs.
export { findProject, type Project, PROJECT_FILE } from '../../config/project.ts';
export { jobNameOf, withoutYaml } from '../jobs/definition.ts';
export { isJob, jobFiles, yamlFiles } from '../jobs/job-files.ts';
export { History } from '../nights/history/history.ts';
export { ENTRY_TYPES, instanceOf, isUnfinished, STATUSES } from '../nights/history/records.ts';
export { JobFile } from './job-file.ts';
export type { ParameterPlace, ParameterUses } from './parameter-uses.ts';
export const callJob = onDemand(() => import('./call.ts'), 'callJob');
export const notifyOfCrashes = onDemand(() => import('./notify.ts'), 'notifyOfCrashes');
export const serveTasks = onDemand(() => import('../runtime/spark/executor.ts'), 'serveTasks');

// For the console, and for pages and drawings.
export type { RunFilter, RunIndex } from '../nights/history/run-index.ts';
export type { DiffReview } from './stages/review.ts';
export type * from './views/types.ts';
export const loadViews = () => import('./views/index.ts');
export type Views = Awaited<ReturnType<typeof loadViews>>;

// For printing rows.
export const loadCsv = () => import('./develop/csv.ts');
export const loadTables = () => import('./develop/table.ts');

// For orchadmin.
export type { DatasetDescription } from './datasets/describe.ts';
export type { StrayFile } from './datasets/garbage.ts';
export const describeDataset = onDemand(() => import('./datasets/describe.ts'), 'describeDataset');
export const dumpDataset = onDemand(() => import('./datasets/dump.ts'), 'dumpDataset');
export const copyDataset = onDemand(() => import('./datasets/copy.ts'), 'copyDataset');
export const deleteDataset = onDemand(() => import('./datasets/manage.ts'), 'deleteDataset');
export const truncateDataset = onDemand(() => import('./datasets/manage.ts'), 'truncateDataset');
export const verifyDataset = onDemand(() => import('./datasets/manage.ts'), 'verifyDataset');
export const collectGarbage = onDemand(() => import('./datasets/garbage.ts'), 'collectGarbage');
export const reportDisks = onDemand(() => import('./datasets/disks.ts'), 'reportDisks');
export { breachesIn } from '../contract/events.ts';
