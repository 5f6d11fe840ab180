// Tells an OpenLineage server of a job's run. Whatever goes wrong in that is a warning: it never fails a load.
import { randomUUID } from 'node:crypto';
import { basename } from 'node:path';
import { asRestageError } from '../../config/diagnostics.ts';
import { withReferences } from '../../config/connections.ts';
import type { JobReport } from '../contract/events.ts';
import type { Bound } from '../jobs/bound.ts';
import { linkName, StageList } from '../jobs/stage-list.ts';
import { outlineLineage, type Source, traceJob } from '../lineage/job-lineage.ts';
import { runEvent, type RunFacts } from '../lineage/open-lineage.ts';
import type { JobPlan } from '../runtime/job-plan.ts';
import { causeOf, sendTo } from './post.ts';
import type { Session } from './session.ts';

const USUAL_PATH = '/api/v1/lineage';

/** The columns that a read had in the run. */
function columnsIn(plan: JobPlan | undefined, { stage: { name, options } }: Source) {
  const outputs = options.recordTypes ? Object.keys(options.recordTypes) : [''];
  const links = outputs.map((output) => [output, plan?.links.get(linkName([name, output]))] as const);
  return links.some(([, link]) => !link || link.blank)
    ? {}
    : { schemas: Object.fromEntries(links.map(([output, link]) => [output, link!.schema])) };
}

/** `run` tells its callback of the job's plan, once it has one. */
export async function withLineageEvents(
  bound: Bound,
  session: Session,
  warn: (message: string) => void,
  run: (onPlan: (plan: JobPlan) => void) => Promise<JobReport>,
): Promise<JobReport> {
  const [{ definition, parameters }, { secrets }] = [bound, session];
  const {
    url: given,
    namespace = basename(definition.project.folder),
    apiKey,
  } = definition.project.openLineage!;
  const [runId, job] = [randomUUID(), { namespace, name: definition.name }];
  let plan: JobPlan | undefined;
  const send = async (facts: Omit<RunFacts, 'runId' | 'job'>): Promise<void> => {
    const filled = (text: string): string => withReferences(text, parameters);
    const url = new URL(filled(given));
    if (url.pathname === '/') url.pathname = USUAL_PATH;
    const headers = {
      'content-type': 'application/json',
      ...(apiKey && { authorization: `Bearer ${filled(apiKey)}` }),
    };
    const list = new StageList(definition, parameters);
    const lineage = outlineLineage(list, secrets);
    if (plan)
      await traceJob(bound, list, lineage, await session.contextFor(definition, true), async (source) =>
        columnsIn(plan, source),
      );
    const hidden = (_: string, value: unknown): unknown =>
      typeof value === 'string' ? secrets.hide(value) : value;
    await sendTo(url, 'POST', headers, JSON.stringify(runEvent({ ...facts, runId, job }, lineage), hidden));
  };
  const tell = (facts: Parameters<typeof send>[0]): Promise<boolean> =>
    send(facts).then(
      () => true,
      (error: unknown) => (warn(`the OpenLineage server was not told of the run: ${causeOf(error)}`), false),
    );

  const started = tell({ eventType: 'START' });
  try {
    const report = await run((own) => (plan = own));
    if (await started) await tell({ eventType: 'COMPLETE', rows: report.links });
    return report;
  } catch (error) {
    const { kind, diagnostics } = asRestageError(error);
    // A message may quote a row's values, which the server is not meant to have.
    const stages = diagnostics.flatMap(({ stage }) => stage?.name ?? []);
    const message = `${definition.name} ${kind === 'stopped' ? 'was stopped' : 'failed'}${stages.length > 0 ? ` in stage ${stages[0]}` : ''}`;
    if (await started) await tell({ eventType: kind === 'stopped' ? 'ABORT' : 'FAIL', error: message });
    throw error;
  }
}
