// What the server takes and answers, as types alone, so that the page carries none of the server's code.
import type { infer as Of } from 'zod';
import type * as shapes from './server/shapes.ts';

export type { Cell, DataFile, DataPage, LogEntry, Progress, RunStatus } from '../engine/index.ts';
export type * from './graph/types.ts';

export type CallRequest = Of<typeof shapes.callRequest>;
export type JobSummary = Of<typeof shapes.jobSummary>;
export type Night = Of<typeof shapes.night>;
export type RunDetail = Of<typeof shapes.runDetail>;
export type RunList = Of<typeof shapes.runList>;
export type RunRequest = Of<typeof shapes.runRequest>;
export type RunSummary = Of<typeof shapes.runSummary>;
export type StreamEvent = Of<typeof shapes.streamEvent>;
