// The process of one run. The job's own code and its mistakes never come into the server's.
import { rmSync } from 'node:fs';
import { asRestageError, type FailureKind, run, type RunOptions } from '../../engine/index.ts';
import { parentsRequest } from '../detached.ts';
import { answerCall, type Call } from './call.ts';

export interface RunOrder {
  file: string;
  options: Pick<
    RunOptions,
    'params' | 'bizdate' | 'firstLoad' | 'env' | 'restart' | 'batch' | 'allow' | 'invocation'
  >;
  /** Set by the scheduler, for which a run with mistakes is recorded as failed. */
  atMs?: number;
  call?: Call;
}

/** A run answers as it begins, and a call as it ends. */
export type RunAnswer = { batch: number } | { json: string } | { kind: FailureKind; message: string };

export async function runForServer(signal: AbortSignal): Promise<void> {
  const [{ file, options: given, atMs, call }, answer] = await parentsRequest<RunOrder, RunAnswer>();
  let hasBegun = false;
  const onEvent: RunOptions['onEvent'] = (event) => {
    if (event.type !== 'status' || hasBegun || call) return;
    hasBegun = true;
    answer({ batch: event.batch });
  };
  try {
    const options = {
      ...given,
      at: atMs === undefined ? undefined : new Date(atMs),
      byScheduler: atMs !== undefined,
      checksFirst: atMs === undefined,
      signal,
      onEvent,
      isWatched: true,
      // A call's rows are on this host's own disk.
      spark: call ? (false as const) : undefined,
    };
    if (call) answer({ json: await answerCall(file, call, options) });
    else await run(file, options);
  } catch (error) {
    const { kind, message } = asRestageError(error);
    if (!hasBegun) answer({ kind, message: call ? message.replaceAll(`${call.folder}/`, '') : message });
  } finally {
    if (call) rmSync(call.folder, { recursive: true, force: true });
  }
}
