import { asRestageError } from '../../config/diagnostics.ts';
import type { Schema } from '../../config/schema.ts';
import { noProvenance } from '../contract/provenance.ts';
import type { Io } from '../io/io.ts';
import { JobPlan } from '../runtime/job-plan.ts';
import { stageIo } from './stage-io.ts';
import type { Stage } from './stage-list.ts';

export interface ReadColumns {
  /** For each output but the rejects. Unset where they cannot be known. */
  schemas?: Record<string, Schema>;
  /** Why not. */
  reason?: string;
}

/**
 * The columns of a `read` as a check finds them, in a plan of their own. From its `settings`, no file or server is
 * looked at.
 */
export async function columnsOfRead(
  stage: Stage,
  { job, connection, nodes }: Io,
  from: 'settings' | 'source',
): Promise<ReadColumns> {
  const context = {
    ...job,
    isDryRun: true,
    isEarlyCheck: from === 'settings',
    night: undefined,
    firstLoad: false,
  };
  const plan = new JobPlan({ ...context, expectWork: () => undefined }, connection);
  const io = stageIo(
    plan,
    stage.level,
    { name: stage.name, nodes },
    {
      input: () => undefined as never,
      readersOf: () => 0,
      mayBeAbsent: () => false,
      addsColumns: () => false,
      position: stage.position,
      provenance: noProvenance(),
    },
  );
  try {
    const { reject: _reject, ...outputs } = await stage.type.plan(
      { ...stage.options, control: undefined },
      io,
      io,
    );
    const links = Object.entries(outputs);
    if (links.some(([, { blank }]) => blank)) return { reason: [...plan.warnings][0] };
    return { schemas: Object.fromEntries(links.map(([name, { schema }]) => [name, schema])) };
  } catch (thrown) {
    const error = asRestageError(thrown);
    if (from === 'settings' || error.kind === 'stopped') throw error;
    return { reason: error.message.split('\n')[0] };
  } finally {
    await plan.close();
  }
}
