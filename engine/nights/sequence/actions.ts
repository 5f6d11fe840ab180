// What each kind of step does, once.
import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { jobError, runError, showPath } from '../../../config/diagnostics.ts';
import { type Command, commandError } from '../../../partitions/disk/command.ts';
import { identityOf } from '../../../partitions/disk/files.ts';
import { FIELD_MARK } from '../../../partitions/values/codes/code.ts';
import { GLOB, matching } from '../../io/files/find.ts';
import { withValues } from '../../jobs/steps/levels.ts';
import type { Action, Step, StepLevel } from '../../jobs/steps/steps.ts';
import { changedMsIn } from '../ledger/file-states.ts';
import type { Outcome } from '../ledger/records.ts';
import { evaluateIn, type RecordedContext, runCommandIn, tell } from '../run-context.ts';
import { DONE, failed } from './results.ts';

const POLL_MS = 500;
const WEBHOOK_MS_MAX = 30_000;

/** One step, the level that it is in, and the context that it runs in. */
export interface ActiveStep {
  context: RecordedContext;
  level: StepLevel;
  step: Step;
}

export async function doCommand({ context, level, step }: ActiveStep, command: Command): Promise<Outcome> {
  const { definition } = level;
  const result = await runCommandIn(context, command);
  const output =
    definition.dialect === 'server' ? result.output.replace(/\r?\n/g, FIELD_MARK) : result.output.trimEnd();
  // An outcome that holds a secret is not stored, so that its step runs again.
  const isRead = JSON.stringify(definition.document.value).includes(`${step.name}.$CommandOutput`);
  const results = {
    $ReturnValue: String(result.code),
    $CommandOutput: isRead ? output : context.session.secrets.hide(output),
  };
  return { ...(result.code === 0 ? DONE : failed(commandError(command, result))), results };
}

/** Resolves to the files that have come, once none has changed for a while. */
export async function doWait(
  { context, level, step }: ActiveStep,
  { wait, until, still }: Action,
): Promise<string[]> {
  const [{ folder }, { timeout = Infinity }] = [level.definition, step];
  const path = resolve(folder, wait!);
  const stillMs = Math.min(still, timeout / 2);
  const pause = (ms: number): Promise<void> =>
    sleep(Math.min(ms, POLL_MS), undefined, { signal: context.signal });
  let [seen, sinceMs, hasTold] = ['', 0, false];
  for (;;) {
    const files = existsSync(path) ? [path] : GLOB.test(wait!) ? await matching(wait!, folder) : [];
    const identities = files.flatMap((file) => identityOf(file) ?? []);
    if (identities.length > 0 !== (until === 'present')) {
      if (!hasTold) tell(context, 'note', `waiting for ${showPath(path)} to be ${until}`);
      hasTold = true;
      await pause(POLL_MS);
      continue;
    }
    // The file's own time may be another host's, so it counts only for what happened before the first look.
    const changedMs =
      seen || hasTold ? Infinity : identities.reduce((last, own) => Math.max(last, changedMsIn(own)), 0);
    if (identities.join() !== seen) [seen, sinceMs] = [identities.join(), Math.min(Date.now(), changedMs)];
    if (files.length === 0 || Date.now() - sinceMs >= stillMs) return files;
    await pause(sinceMs + stillMs - Date.now());
  }
}

/** Each variable may read those before it. */
export async function doVariables({ context, level, step }: ActiveStep, action: Action): Promise<Outcome> {
  const variables: Record<string, string> = {};
  for (const [name, text] of Object.entries(action.variables!)) {
    const scope = withValues(level, Object.entries(variables));
    variables[name] = await evaluateIn(context, scope, text, [...step.path, 'variables', name]);
  }
  return { ...DONE, variables };
}

export async function doCall({ context, level, step }: ActiveStep, { call }: Action): Promise<Outcome> {
  const value = await evaluateIn(context, level, call!, [...step.path, 'call']);
  const outcome = Number(value) === 0 ? DONE : failed(runError(`its result is ${value}, and not 0`));
  return { ...outcome, results: { $ReturnValue: value } };
}

/** A webhook's path is often its password, so messages name only the host. */
export async function doWebhook(
  { recording, signal, session }: RecordedContext,
  { webhook, headers, body }: Action,
  outcomes: ReadonlyMap<string, Outcome>,
): Promise<Outcome> {
  const url = URL.canParse(webhook!) ? new URL(webhook!) : undefined;
  if (!url || !/^https?:$/.test(url.protocol) || url.username)
    throw jobError('a webhook is an http or https URL with no user in it');
  const { job, batch } = recording.run;
  const failures = [...outcomes].flatMap(([step, { error }]) => (error ? `${step}: ${error.message}` : []));
  const usual = { sequence: job, batch, failures: failures.map((message) => session.secrets.hide(message)) };
  let response: Response;
  try {
    response = await fetch(url, {
      method: 'POST',
      headers: { 'content-type': 'application/json', ...Object.fromEntries(new Headers(headers)) },
      body: JSON.stringify(body ?? usual),
      redirect: 'manual',
      signal: AbortSignal.any([signal, AbortSignal.timeout(WEBHOOK_MS_MAX)]),
    });
    await response.body?.cancel();
  } catch (error) {
    const { cause, name } = error as Error & { cause?: { code?: string } };
    throw runError(
      `the request to ${url.host} failed: ${cause?.code ?? (name === 'TimeoutError' ? 'no answer came' : 'it cannot be sent')}`,
    );
  }
  const outcome = response.ok ? DONE : failed(runError(`${url.host} answered ${response.status}`));
  return { ...outcome, results: { $ReturnValue: String(response.status) } };
}
