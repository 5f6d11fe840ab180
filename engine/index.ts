export { type Diagnostic, type FailureKind, RestageError } from '../config/diagnostics.ts';
export type { JobReport, RunEvent, RunReport, SequenceReport } from './contract/events.ts';
export { type Dataset, openDataset, type Value } from './control/datasets/open.ts';
export { diff, type DiffOptions, type DiffResult } from './control/diff.ts';
export { createDomain, type DomainSummary, dumpDomain, listDomains, loadKeys } from './control/keys.ts';
export { check, explain, type Job, run, type RunOptions, type Sequence, type Stage } from './control/run.ts';
export type { UserFunction, UserFunctions } from './expression/user/types.ts';
