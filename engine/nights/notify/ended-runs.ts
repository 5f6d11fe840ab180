// An outermost run is watched from its start until its end has been noticed: by itself, or by another process if it dies.
import { showMoment } from '../../../config/clock.ts';
import type { NotifyEvent } from '../../../config/notify.ts';
import type { History } from '../history/history.ts';
import { instanceOf, isUnfinished, type RunProgress, type RunRecord } from '../history/records.ts';
import { dateOfSlot } from '../ledger/dates.ts';
import type { Ledger } from '../ledger/ledger.ts';
import type { NightRun } from '../ledger/night-run.ts';
import { type Failure, type Notice, originOf } from './notice.ts';
import type { Outbox } from './outbox.ts';
import { type Resumption, resumptionOf } from './resume-command.ts';

/** A run that has not noticed its own end after so long has died in between. */
const OWN_TURN_MS = 60_000;
const FAILURES_MAX = 10;

const SUMMARIES = {
  failed: 'failed',
  crashed: 'crashed',
  stopped: 'was stopped',
  warning: 'finished with warnings',
  ok: 'finished',
} satisfies Record<Exclude<NotifyEvent, 'late'>, string>;

/** What only the run's own process knows. */
export type Watched = Resumption & Pick<Notice, 'businessDate'>;

export function watchedOf(night: NightRun): Watched {
  const { slot } = night.record;
  return { ...resumptionOf(night), businessDate: slot && dateOfSlot(slot) };
}

/** The runs of its steps, at any depth: the latest try of each. */
function runsWithin({ store }: History, run: RunRecord): RunRecord[] {
  const tries = new Map<string, RunRecord>();
  for (const [, own] of store.list<RunRecord>(['run'], { from: run.batch + 1 })) {
    if (own.startMs > (run.endMs ?? Infinity)) break;
    if (own.lock === run.lock) tries.set(`${own.parent} ${own.step} ${instanceOf(own)}`, own);
  }
  return [...tries.values()];
}

function failuresOf(history: History, run: RunRecord, within: RunRecord[], step?: string): Failure[] {
  const job = step === undefined ? undefined : instanceOf(run);
  const own = step === undefined ? [] : [{ step, job }];
  if (run.kind === 'job')
    return run.failedStages?.length
      ? [...new Set(run.failedStages)].map((stage) => ({ step, job, stage }))
      : own;
  const isOpen = (status: string): boolean => status === 'running' || isUnfinished(status);
  const inner = within.filter(({ parent, status }) => parent === run.batch && isOpen(status));
  const { nodes = {} } = history.store.get<RunProgress>(['progress', run.batch]) ?? {};
  const steps = [
    ...new Set([
      ...Object.keys(nodes).filter((name) => isOpen(nodes[name])),
      ...inner.map((one) => one.step!),
    ]),
  ];
  const failures = steps
    .filter((name) => !steps.some((other) => other.startsWith(`${name}/`)))
    .flatMap((name) => {
      const [path, runs] = [
        step === undefined ? name : `${step}/${name}`,
        inner.filter((one) => one.step === name),
      ];
      return runs.length > 0 ? runs.flatMap((one) => failuresOf(history, one, within, path)) : { step: path };
    });
  return failures.length > 0 ? failures : own;
}

function warningsOf(history: History, runs: RunRecord[]): string {
  const lines = runs.flatMap((run) =>
    [...history.entriesOf(run)].flatMap(({ type, message }) =>
      type === 'WARNING' ? `${instanceOf(run)}: ${message}` : [],
    ),
  );
  return lines.join('\n');
}

export function noticeOfRun(
  ledger: Ledger,
  run: RunRecord,
  { businessDate, ...resumption }: Watched,
): Notice {
  const [{ history }, { job, invocation, batch, host, zone }] = [ledger, run];
  const event = run.status as keyof typeof SUMMARIES;
  const notice: Notice = {
    ...{
      event,
      summary: SUMMARIES[event],
      ...originOf(history.project),
      host,
      job,
      invocation,
      batch,
      businessDate,
    },
    scheduledAt: run.isScheduled ? showMoment(run.atMs, zone) : undefined,
    startedAt: showMoment(run.startMs, zone),
  };
  if (event === 'ok') return notice;
  const within = run.kind === 'job' ? [] : runsWithin(history, run);
  if (event === 'warning') return { ...notice, reason: warningsOf(history, [run, ...within]) || undefined };
  const laterBatch = (run.night && ledger.night(...run.night)?.batch) ?? 0;
  const notes = [
    event === 'crashed' &&
      `Its process, ${run.pid}, died before the run had ended. It was killed, or its machine went down.`,
    laterBatch > batch && `Batch ${laterBatch} has taken up its night since.`,
  ];
  return {
    ...notice,
    failures: failuresOf(history, run, within).slice(0, FAILURES_MAX),
    note: notes.filter(Boolean).join(' ') || undefined,
    reason: run.error,
    ...(laterBatch <= batch && resumption),
  };
}

/** Must be called in the transaction that begins the run. */
export function watch({ store }: History, { batch }: RunRecord, watched: Watched): void {
  store.put(['watched', batch], watched);
}

/** Ends the watch, and has the notice sent. False, and it does neither, where the run is not being watched. */
export function unwatch(outbox: Outbox, batch: number, notice?: Notice): boolean {
  const { store } = outbox.history;
  return store.transact(() => {
    if (!store.get(['watched', batch])) return false;
    store.remove(['watched', batch]);
    if (notice) outbox.add(notice);
    return true;
  });
}

export async function noticeDeadRuns(outbox: Outbox, ledger: Ledger): Promise<void> {
  const { history } = outbox;
  for (const [key, watched] of history.store.list<Watched>(['watched'])) {
    const batch = key[1] as number;
    const run = await history.run(batch);
    if (run?.status === 'running' || Date.now() - (run?.endMs ?? 0) < OWN_TURN_MS) continue;
    unwatch(outbox, batch, run && noticeOfRun(ledger, run, watched));
  }
}
