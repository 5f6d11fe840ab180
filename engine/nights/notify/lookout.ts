// Looks for what no run can tell of itself, and sends what waits. Whatever goes wrong in that is a warning.
import { setTimeout as sleep } from 'node:timers/promises';
import { asRestageError } from '../../../config/diagnostics.ts';
import type { Project } from '../../../config/project.ts';
import type { Definition } from '../../jobs/definition.ts';
import type { Ledger } from '../ledger/ledger.ts';
import type { RunOptions } from '../run-options.ts';
import { noticeDeadRuns } from './ended-runs.ts';
import { noticeLateNights } from './late-nights.ts';
import { type Delivery, Outbox } from './outbox.ts';
import { Sender } from './sender.ts';

const POLL_MS = 1000;
/** A server that is down is not asked by every run, and a wrong password does not lock its account at once. */
const RETRY_MS = 300_000;

export function warnOf({ job, problems }: Pick<Delivery, 'job' | 'problems'>, { onEvent }: RunOptions): void {
  for (const message of problems) onEvent?.({ type: 'warning', job, message });
}

export const faultOf = (error: unknown): string => `cannot notify: ${asRestageError(error).message}`;

/** Notices the project's crashed runs, and the late nights of some jobs. It resolves to what it has sent, or tried to. */
export async function look(
  outbox: Outbox,
  ledger: Ledger,
  scheduled: Definition[],
  options: RunOptions,
): Promise<Delivery[]> {
  await noticeDeadRuns(outbox, ledger);
  for (const definition of scheduled) await noticeLateNights(outbox, ledger, definition, options);
  return outbox.send(Date.now() - RETRY_MS);
}

/** Looks again and again, until the signal aborts. `current` gives the project and the jobs as their files are now. */
export async function keepLooking(
  ledger: Ledger,
  current: () => [Project, Definition[]],
  options: RunOptions & { signal: AbortSignal },
): Promise<void> {
  let lastFault: string | undefined;
  while (await sleep(POLL_MS, true, { signal: options.signal }).catch(() => false)) {
    const [project, scheduled] = current();
    if (!project.notify) continue;
    try {
      const outbox = new Outbox(ledger.history, new Sender(project, options));
      for (const delivery of await look(outbox, ledger, scheduled, options)) warnOf(delivery, options);
      lastFault = undefined;
    } catch (error) {
      if (faultOf(error) !== lastFault)
        warnOf({ job: scheduled[0]?.name ?? 'notify', problems: [faultOf(error)] }, options);
      lastFault = faultOf(error);
    }
  }
}
