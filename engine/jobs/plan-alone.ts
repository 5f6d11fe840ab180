// Plans one stage as a check would, in a plan of its own that never runs.
import { noProvenance } from '../contract/provenance.ts';
import type { Io } from '../io/io.ts';
import { emptyLink, type Outputs } from '../logical/link.ts';
import { JobPlan } from '../runtime/job-plan.ts';
import { stageIo } from './stage-io.ts';
import type { Stage } from './stage-list.ts';

/** `io` gives the columns of its inputs. From its `settings`, no file or server is looked at. */
export async function planAlone(
  stage: Stage,
  { job, connection, nodes, input }: Io,
  from: 'settings' | 'source',
): Promise<{ outputs: Outputs; warnings: string[] }> {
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
      input: (name) => emptyLink(input(name).schema, input(name).blank),
      readersOf: () => 0,
      mayBeAbsent: () => false,
      addsColumns: () => false,
      position: stage.position,
      provenance: noProvenance(),
    },
  );
  try {
    return { outputs: await stage.type.plan(stage.options, io, io), warnings: [...plan.warnings] };
  } finally {
    await plan.close();
  }
}
