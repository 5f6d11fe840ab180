// One job as a run: its commands, its log, its entry in the ledger.
import { copyFileSync } from 'node:fs';
import { join } from 'node:path';
import { asRestageError, showPath, withNote } from '../../config/diagnostics.ts';
import { substitute } from '../../config/parameters.ts';
import { type Command, commandError } from '../../partitions/disk/command.ts';
import { makeFolders } from '../../partitions/disk/files.ts';
import type { JobReport, RunEvent } from '../contract/events.ts';
import type { JobPlan } from '../runtime/job-plan.ts';
import type { CommitHooks } from '../runtime/conductor.ts';
import type { Bound } from '../jobs/bound.ts';
import { JobTrace } from './history/job-trace.ts';
import { JobEntry } from './ledger/job-entry.ts';
import { commandIn, extend, type Recorded, recorded, type Setting, tell, valueIn } from './run-context.ts';

export function commandOf({ definition, parameters }: Bound, which: 'before' | 'after'): Command | undefined {
  const args = substitute(definition.settings[which], parameters, (path) =>
    definition.document.position([which, ...path]),
  ) as string[] | undefined;
  return args && { args, folder: definition.folder };
}

async function runCommandOf(setting: Recorded, bound: Bound, which: 'before' | 'after'): Promise<void> {
  const command = commandOf(bound, which);
  if (!command) return;
  try {
    const result = await commandIn(setting, command);
    if (result.code !== 0) throw commandError(command, result);
  } catch (error) {
    const note = which === 'before' ? 'Nothing was written.' : "The job's outputs are in place.";
    throw withNote(
      asRestageError(error),
      `This is the ${which} command of ${bound.definition.name}. ${note}`,
    );
  }
}

/** The lines that DataStage writes of its files, which scripts look for. */
function logCounts({ recording }: Recorded, { definition }: Bound, { links, stages }: JobReport): void {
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

/** Gives what to tell of them. */
function keepRejects({ recording }: Recorded, plan: JobPlan): string | undefined {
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

function publish(setting: Recorded, { definition, parameters }: Bound, entry: JobEntry): Promise<JobReport> {
  const { invocation, recording, signal, session, night } = setting;
  const trace = new JobTrace(recording, definition.project, session.secrets);
  const emit = (event: RunEvent): void => {
    if (event.type === 'progress') trace.progressed(event);
    if (event.type === 'warning') recording.log('WARNING', event.message);
    if (event.type === 'note') recording.log('INFO', event.message);
    if (event.type === 'peek')
      recording.log('INFO', event.lines.map((line) => `${event.stage}: ${line}`).join('\n'));
    setting.emit({ ...event, invocation });
  };
  const planned = (plan: JobPlan): CommitHooks => {
    trace.planned(plan);
    entry.admit(plan);
    return {
      checkFailed: () => keepRejects(setting, plan),
      keepsState: () => entry.keepsState,
      committing: (report) => entry.committing(report),
      published(report) {
        trace.published(plan, report);
        entry.published(report);
      },
    };
  };
  return session.run(definition, parameters, {
    signal,
    emit,
    planned,
    night: entry.view,
    firstLoad: night.record.firstLoad,
  });
}

function userStatusOf(
  setting: Recorded,
  { definition, parameters }: Bound,
  { links }: JobReport,
): Promise<string> | undefined {
  const { userStatus } = definition.settings;
  const counts = Object.entries(links).map(([link, rows]): [string, string] => [
    `rows.${link}`,
    String(rows),
  ]);
  return userStatus
    ? valueIn(
        { ...setting, position: { ...setting.position, clock: undefined } },
        definition,
        new Map([...parameters, ...counts]),
        userStatus,
        ['userStatus'],
      )
    : undefined;
}

/** Runs the job, or only its `after` command if its outputs are up to date. */
async function perform(
  setting: Recorded,
  bound: Bound,
  entry: JobEntry,
  isUpToDate: boolean,
): Promise<JobReport> {
  const [before, after] = [commandOf(bound, 'before'), commandOf(bound, 'after')];
  if (!isUpToDate) {
    if (before) entry.starting('before', before);
    await runCommandOf(setting, bound, 'before');
    logCounts(setting, bound, await publish(setting, bound, entry));
    if (after) setting.recorder.history.store.transact(() => entry.save());
  }
  if (after) entry.starting('after', after);
  await runCommandOf(setting, bound, 'after');
  const { report } = entry.record!;
  entry.done({ ...report, userStatus: await userStatusOf(setting, bound, report) });
  return entry.record!.report;
}

/** A job that an earlier run did for this night, and whose inputs and outputs are as they were, is not done again. */
export async function runJob(outer: Setting, bound: Bound): Promise<JobReport & { resumed?: boolean }> {
  const { night, position, session, trail } = outer;
  const entry = new JobEntry(night, bound, position);
  const resume = (setting: Recorded): Promise<boolean> =>
    entry.resume(session, setting.signal, (message) => tell(setting, 'note', message));
  const asRun = (work: (setting: Recorded) => Promise<JobReport>): Promise<JobReport> =>
    recorded(
      outer,
      bound,
      work,
      () => entry.counts,
      () => entry.save(),
    );
  const asStep = async (): Promise<JobReport & { resumed?: boolean }> => {
    const isUpToDate = await resume(outer as Recorded);
    if (isUpToDate && entry.record!.state === 'done') return { ...entry.record!.report, resumed: true };
    return asRun((setting) => perform(setting, bound, entry, isUpToDate));
  };
  const alone = async (setting: Recorded): Promise<JobReport> => {
    if (!night.isLoaded) night.requireTurn();
    const isUpToDate = await resume(setting);
    if (!isUpToDate || entry.record!.state !== 'done') return perform(setting, bound, entry, isUpToDate);
    if (!night.isLoaded)
      tell(setting, 'note', `an earlier run did this job for ${night.title}, from the same inputs`);
    return entry.record!.report;
  };
  try {
    const report = await (outer.recording ? asStep() : asRun(alone));
    const { tick, sinceTick, firstTick, logs } = entry.record!;
    extend(trail, {
      tick: position.isRepeated ? (sinceTick > firstTick ? sinceTick : 0) : tick,
      logs: logs.map(({ name }) => name),
    });
    return report;
  } finally {
    if (outer.recording) await entry.release();
  }
}
