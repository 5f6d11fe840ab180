// One job as a run: its commands, its log, its entry in the ledger.
import { copyFileSync } from 'node:fs';
import { join } from 'node:path';
import { asRestageError, showPath, withNote } from '../../config/diagnostics.ts';
import { commandError } from '../../partitions/disk/command.ts';
import { makeFolders } from '../../partitions/disk/files.ts';
import { breachesIn, type JobReport, type RunEvent } from '../contract/events.ts';
import { type Bound, commandOf } from '../jobs/bound.ts';
import type { CommitHooks } from '../runtime/conductor.ts';
import type { JobPlan } from '../runtime/job-plan.ts';
import { JobTrace } from './history/job-trace.ts';
import { JobEntry } from './ledger/job-entry.ts';
import {
  evaluateIn,
  extendTrail,
  type RecordedContext,
  recordRun,
  runCommandIn,
  type RunContext,
  tell,
  withClock,
} from './run-context.ts';

/** The lines that DataStage writes of its files, which scripts look for. */
function logCounts(
  { recording }: RecordedContext,
  { definition }: Bound,
  { links, stages }: JobReport,
): void {
  for (const [name, rows] of Object.entries(links)) {
    const type = (definition.members[name] as { type?: string } | undefined)?.type;
    const [what, how] = type === 'read' ? ['Import', 'imported'] : ['Export', 'exported'];
    if (type === 'read' || type === 'write')
      recording.log(
        'INFO',
        `${name},0: ${what} complete; ${rows} records ${how} successfully, ${stages[name]?.rejected ?? 0} rejected.`,
      );
  }
}

/** Copies the rejected rows of a failed job to the state folder, and gives a line that says where they are. */
function keepRejects({ recording }: RecordedContext, plan: JobPlan): string | undefined {
  const folder = join(plan.context.stateFolder, 'rejects', String(recording.run.batch));
  const rejecting = [...plan.rejectFiles].filter(([stage]) => plan.countersOf(stage).rejected > 0);
  const kept = rejecting.map(([stage, scratchFile]) => {
    const path = join(folder, `${stage.replaceAll('/', '.')}.csv`);
    makeFolders(folder);
    copyFileSync(scratchFile(), path);
    return showPath(path);
  });
  return kept.length > 0 ? `The rejected rows are in ${kept.join(' and ')}.` : undefined;
}

async function publish(context: RecordedContext, bound: Bound, entry: JobEntry): Promise<JobReport> {
  const { definition, parameters } = bound;
  const { invocation, recording, signal, session, night } = context;
  const trace = new JobTrace(recording, definition.project, session.secrets);
  const emit = (event: RunEvent): void => {
    if (event.type === 'progress') trace.progressed(event);
    if (event.type === 'warning') recording.log('WARNING', event.message);
    if (event.type === 'note') recording.log('INFO', event.message);
    if (event.type === 'peek')
      recording.log('INFO', event.lines.map((line) => `${event.stage}: ${line}`).join('\n'));
    context.emit({ ...event, invocation });
  };
  const planned = (plan: JobPlan): CommitHooks => {
    trace.planned(plan);
    entry.admit(plan);
    return {
      checkFailed(counts) {
        entry.breaches = Object.fromEntries(
          Object.entries(counts.stages).filter(([, counters]) => breachesIn(counters).length > 0),
        );
        return keepRejects(context, plan);
      },
      keepsState: () => entry.keepsState,
      committing: (report) => entry.committing(report),
      published(report) {
        trace.published(plan, report);
        entry.published(report);
      },
    };
  };
  const run = (onPlan?: (plan: JobPlan) => void): Promise<JobReport> =>
    session.run(definition, parameters, {
      signal,
      emit,
      planned: (plan) => (onPlan?.(plan), planned(plan)),
      night: entry.view,
      firstLoad: night.record.firstLoad,
    });
  if (!definition.project.openLineage) return run();
  const { withLineageEvents } = await import('./lineage-events.ts');
  return withLineageEvents(
    bound,
    session,
    (message) => context.emit({ type: 'warning', job: definition.name, invocation, message }),
    run,
  );
}

/** As expressions name them. */
export const rowCountsOf = (links: JobReport['links']): [string, string][] =>
  Object.entries(links).map(([link, rows]) => [`rows.${link}`, String(rows)]);

async function userStatusOf(
  context: RecordedContext,
  bound: Bound,
  { links }: JobReport,
): Promise<string | undefined> {
  const { userStatus } = bound.definition.settings;
  if (!userStatus) return undefined;
  const scope = { ...bound, parameters: new Map([...bound.parameters, ...rowCountsOf(links)]) };
  return evaluateIn(withClock(context, undefined), scope, userStatus, ['userStatus']);
}

/** Runs the job, or only what comes after its stages if its outputs are up to date. */
async function perform(
  context: RecordedContext,
  bound: Bound,
  entry: JobEntry,
  isUpToDate: boolean,
): Promise<JobReport> {
  const commands = { before: commandOf(bound, 'before'), after: commandOf(bound, 'after') };
  const runCommand = async (which: keyof typeof commands, outcome: string): Promise<void> => {
    const command = commands[which];
    if (!command) return;
    entry.starting(which, command);
    try {
      const result = await runCommandIn(context, command);
      if (result.code !== 0) throw commandError(command, result);
    } catch (error) {
      const note = `This is the ${which} command of ${bound.definition.name}. ${outcome}`;
      throw withNote(asRestageError(error), note);
    }
  };
  const sql =
    bound.definition.settings.sql &&
    new (await import('./sql-run.ts')).SqlRun(context, bound, entry, isUpToDate);
  if (!isUpToDate) {
    await runCommand('before', 'Nothing was written.');
    await sql?.run('before');
    logCounts(context, bound, await publish(context, bound, entry));
    if (commands.after || sql) context.night.ledger.transact(() => entry.save());
  }
  await sql?.run('after');
  await runCommand('after', "The job's outputs are in place.");
  const { report } = entry.record!;
  entry.done({ ...report, userStatus: await userStatusOf(context, bound, report) });
  return entry.record!.report;
}

/** A job that an earlier run did for this night, and whose inputs and outputs are as they were, is not done again. */
export async function runJob(outer: RunContext, bound: Bound): Promise<JobReport & { resumed?: boolean }> {
  const { night, position, session, trail } = outer;
  const entry = new JobEntry(night, bound, position);
  const resume = (context: RecordedContext): Promise<boolean> =>
    entry.resume(session, context.signal, (message) => tell(context, 'note', message));
  const asRun = (work: (context: RecordedContext) => Promise<JobReport>): Promise<JobReport> =>
    recordRun(
      outer,
      bound,
      work,
      () => entry.counts,
      () => entry.save(),
    );
  const asStep = async (): Promise<JobReport & { resumed?: boolean }> => {
    const isUpToDate = await resume(outer as RecordedContext);
    if (isUpToDate && entry.record!.state === 'done') return { ...entry.record!.report, resumed: true };
    return asRun((context) => perform(context, bound, entry, isUpToDate));
  };
  const alone = async (context: RecordedContext): Promise<JobReport> => {
    if (!night.isLoaded) night.requireTurn();
    const isUpToDate = await resume(context);
    if (!isUpToDate || entry.record!.state !== 'done') return perform(context, bound, entry, isUpToDate);
    if (!night.isLoaded)
      tell(context, 'note', `an earlier run did this job for ${night.title}, from the same inputs`);
    return entry.record!.report;
  };
  try {
    const report = await (outer.recording ? asStep() : asRun(alone));
    const { tick, sinceTick, firstTick, logs } = entry.record!;
    extendTrail(trail, {
      tick: position.isRepeated ? (sinceTick > firstTick ? sinceTick : 0) : tick,
      logs: logs.map(({ name }) => name),
    });
    return report;
  } finally {
    if (outer.recording) await entry.release();
  }
}
