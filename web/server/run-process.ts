// The process of one run. The job's own code and its mistakes never come into the server's.
import { rmSync } from 'node:fs';
import { asRestageError, type FailureKind } from '../../config/diagnostics.ts';
import type { RunReport } from '../../engine/contract/events.ts';
import { parentsRequest } from '../detached.ts';
import { launch } from '../../engine/nights/launch.ts';
import { withMetrics } from '../../engine/nights/metrics/publishing.ts';
import { checkAll, definitionAt, prepare } from '../../engine/nights/prepare.ts';
import { asBefore } from '../../engine/nights/recovery.ts';
import type { RunOptions } from '../../engine/nights/run-options.ts';
import { Session } from '../../engine/nights/session.ts';
import type { Definition } from '../../engine/jobs/definition.ts';
import { answerCall, type Call } from './call.ts';

export interface Order {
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
export type Outcome = { batch: number } | { json: string } | { kind: FailureKind; message: string };

function refuseMistakes(definition: Definition, options: RunOptions): Promise<void> {
  return Session.inProject(definition, options).serve(async (session) => {
    const prepared = prepare(definition, options, session.secrets);
    // A step or a `before` command may make the data, and a resumed night may have no more need of it.
    const mayChange = definition.kind === 'sequence' || definition.settings.before || options.restart;
    await checkAll(session, prepared.jobs, mayChange ? 'files' : 'mistakes');
  });
}

export async function obey(signal: AbortSignal): Promise<void> {
  const [{ file, options: given, atMs, call }, answer] = await parentsRequest<Order, Outcome>();
  let hasBegun = false;
  const onEvent: RunOptions['onEvent'] = (event) => {
    if (event.type !== 'status' || hasBegun || call) return;
    hasBegun = true;
    answer({ batch: event.batch });
  };
  try {
    const asked = {
      ...given,
      at: atMs === undefined ? undefined : new Date(atMs),
      byScheduler: atMs !== undefined,
      signal,
      onEvent,
      isWatched: true,
      // A call's rows are on this host's own disk.
      spark: call ? (false as const) : undefined,
    };
    const options = given.restart ? await asBefore(file, asked) : asked;
    const run = async (definition: Definition, asCall?: RunOptions['call']): Promise<RunReport> => {
      if (atMs === undefined) await refuseMistakes(definition, options);
      return withMetrics([definition], options, (watch) =>
        launch(definition, watch(definition, { ...options, call: asCall })),
      );
    };
    const definition = definitionAt(file, options);
    if (call) answer({ json: await answerCall(definition, call, run) });
    else await run(definition);
  } catch (error) {
    const { kind, message } = asRestageError(error);
    if (!hasBegun) answer({ kind, message: call ? message.replaceAll(`${call.folder}/`, '') : message });
  } finally {
    if (call) rmSync(call.folder, { recursive: true, force: true });
  }
}
