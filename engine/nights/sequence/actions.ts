// What each kind of step does, once.
import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { jobError, type RestageError, runError, showPath } from '../../../config/diagnostics.ts';
import { type Command, commandError } from '../../../partitions/disk/command.ts';
import { identityOf } from '../../../partitions/disk/files.ts';
import { FIELD_MARK } from '../../../partitions/values/codes/code.ts';
import { GLOB, matching } from '../../io/files/find.ts';
import type { Action, Step, StepLevel } from '../../jobs/steps/steps.ts';
import { changedMsIn } from '../ledger/file-states.ts';
import type { Outcome } from '../ledger/records.ts';
import { evaluateIn, type RecordedContext, runCommandIn, tell } from '../run-context.ts';

const POLL_MS = 500;
const WEBHOOK_MS_MAX = 30_000;

export const DONE: Outcome = { report: { status: 'ok' } };

export async function doCommand(
  context: RecordedContext,
  { definition }: StepLevel,
  { name }: Step,
  command: Command,
): Promise<Outcome> {
  const result = await runCommandIn(context, command);
  const output =
    definition.dialect === 'server' ? result.output.replace(/\r?\n/g, FIELD_MARK) : result.output.trimEnd();
  // An outcome that holds a secret is not stored, so that its step runs again.
  const isRead = JSON.stringify(definition.document.value).includes(`${name}.$CommandOutput`);
  const results = {
    $ReturnValue: String(result.code),
    $CommandOutput: isRead ? output : context.session.secrets.hide(output),
  };
  if (result.code === 0) return { ...DONE, results };
  return {
    report: { status: 'failed' },
    results,
    error: commandError(command, result) as RestageError,
  };
}

/** Resolves to the files that have come, once none has changed for a while. */
export async function doWait(
  context: RecordedContext,
  { definition: { folder } }: StepLevel,
  { timeout = Infinity }: Step,
  { wait, until, still }: Action,
): Promise<string[]> {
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

/** Each may read those before it. */
export async function doVariables(
  context: RecordedContext,
  { definition, parameters }: StepLevel,
  { path }: Step,
  action: Action,
): Promise<Outcome> {
  const variables: Record<string, string> = {};
  for (const [name, text] of Object.entries(action.variables!))
    variables[name] = await evaluateIn(
      context,
      definition,
      new Map([...parameters, ...Object.entries(variables)]),
      text,
      [...path, 'variables', name],
    );
  return { ...DONE, variables };
}

export async function doCall(
  context: RecordedContext,
  { definition, parameters }: StepLevel,
  { path }: Step,
  { call }: Action,
): Promise<Outcome> {
  const value = await evaluateIn(context, definition, parameters, call!, [...path, 'call']);
  const results = { $ReturnValue: value };
  if (Number(value) === 0) return { ...DONE, results };
  return { report: { status: 'failed' }, results, error: runError(`its result is ${value}, and not 0`) };
}

/** A webhook's path is often its password, so messages name only the host. */
export async function doWebhook(
  { recording, signal, session }: RecordedContext,
  { webhook, headers, body }: Action,
  failures: string[],
): Promise<Outcome> {
  const url = URL.canParse(webhook!) ? new URL(webhook!) : undefined;
  if (!url || !/^https?:$/.test(url.protocol) || url.username)
    throw jobError('a webhook is an http or https URL with no user in it');
  const { job, batch } = recording.run;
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
  const results = { $ReturnValue: String(response.status) };
  if (response.ok) return { ...DONE, results };
  return {
    report: { status: 'failed' },
    results,
    error: runError(`${url.host} answered ${response.status}`),
  };
}
