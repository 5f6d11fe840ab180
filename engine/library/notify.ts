// Notifications that come from outside any run: for cron, and for the server.
import { asRestageError, jobError, showPath } from '../../config/diagnostics.ts';
import { findProject, type Project, PROJECT_FILE, type ProjectChoice } from '../../config/project.ts';
import type { Definition } from '../jobs/definition.ts';
import { projectDefinitions } from '../jobs/job-files.ts';
import { withLedger } from '../nights/ledger/open-ledger.ts';
import { noticeDeadRuns } from '../nights/notify/ended-runs.ts';
import { noticeLateNights } from '../nights/notify/late-nights.ts';
import { keepLooking } from '../nights/notify/lookout.ts';
import { type Notice, originOf, subjectOf } from '../nights/notify/notice.ts';
import { type Delivery, Outbox } from '../nights/notify/outbox.ts';
import { Sender } from '../nights/notify/sender.ts';
import { definitionAt } from '../nights/prepare.ts';
import type { RunOptions } from '../nights/run-options.ts';

export interface NotifyOptions extends ProjectChoice, Pick<RunOptions, 'params' | 'paramFile'> {
  /** Sends a trial message for each rule, and nothing else. */
  test?: boolean;
}

export interface Notified {
  /** The subjects of the messages that went out. */
  sent: string[];
  /** What could not be sent, and the job files that could not be read. */
  problems: string[];
}

function summaryOf(deliveries: Omit<Delivery, 'job'>[], problems: string[] = []): Notified {
  return {
    sent: deliveries.flatMap(({ isSent, subject }) => (isSent ? subject : [])),
    problems: [...problems, ...deliveries.flatMap((own) => own.problems)],
  };
}

async function sendTrials(sender: Sender): Promise<Notified> {
  const trials = sender.project.notify!.map(async (rule, index) => {
    const notice: Notice = {
      ...{
        event: 'ok',
        job: 'notify',
        summary: `is being tested, rule ${index + 1}`,
        ...originOf(sender.project),
      },
      note: `Nothing has happened. This rule tells of: ${rule.on.join(', ')}.`,
    };
    const { isSent, problem } = await sender.send(rule, notice);
    return { subject: subjectOf(notice), isSent, problems: problem ? [`rule ${index + 1}: ${problem}`] : [] };
  });
  return summaryOf(await Promise.all(trials));
}

function namedJobs(files: string[], options: NotifyOptions): Definition[] {
  const definitions = files.map((file) => definitionAt(file, options));
  for (const { file, settings, project } of definitions) {
    if (!settings.schedule)
      throw jobError('it has no schedule, so it cannot be late', { at: { file: file! } });
    if (project.folder !== definitions[0].project.folder)
      throw jobError(`it is of another project than ${showPath(definitions[0].file!)}`, {
        at: { file: file! },
      });
  }
  return definitions;
}

/** Tells of the runs that have crashed and the nights that are late, and sends what could not be sent before. */
export async function notify(files: string[] = [], options: NotifyOptions = {}): Promise<Notified> {
  const named = namedJobs(files, options);
  const project = named[0]?.project ?? findProject(options.folder ?? '.', options.env);
  if (!project.notify)
    throw jobError(`there is nobody to notify: ${PROJECT_FILE} has no notify`, {
      hint: 'Add one, as in notify: [{on: [failed, late], to: [ops@example.com]}]',
    });
  const sender = new Sender(project, options);
  if (options.test) return sendTrials(sender);
  const found =
    named.length > 0 ? { definitions: [], errors: [] } : await projectDefinitions(project, undefined);
  const inOwnZone = (own: Definition): Definition => ({
    ...own,
    clock: { ...own.clock, zone: own.settings.schedule?.zone ?? own.clock.zone },
  });
  return withLedger(project, 'write', async (ledger) => {
    const [outbox, startMs] = [new Outbox(ledger.history, sender), Date.now()];
    const problems = found.errors.map(({ message }) => message);
    await noticeDeadRuns(outbox, ledger);
    for (const definition of [...named, ...found.definitions.map(inOwnZone)])
      await noticeLateNights(outbox, ledger, definition, options, named.length > 0).catch((error: unknown) =>
        problems.push(asRestageError(error).message),
      );
    const deliveries: Delivery[] = [];
    for (let more = await outbox.send(startMs); more.length > 0; more = await outbox.send(startMs)) {
      deliveries.push(...more);
      if (!more.some(({ isSent }) => isSent)) break;
    }
    return summaryOf(deliveries, problems);
  });
}

/** Tells of the project's runs that crash, until the signal aborts. */
export function notifyOfCrashes(
  project: Project,
  options: RunOptions & { signal: AbortSignal },
): Promise<void> {
  return withLedger(project, 'write', (ledger) => keepLooking(ledger, () => [project, []], options));
}
