import { statSync } from 'node:fs';
import { resolve } from 'node:path';
import { runError, showPath } from '../../../config/diagnostics.ts';
import { connectionNameOf } from '../../../config/mail.ts';
import { FIELD_MARK } from '../../../partitions/values/codes/code.ts';
import { GLOB, matching } from '../../io/files/find.ts';
import { connectionOf } from '../../jobs/bound.ts';
import type { Action } from '../../jobs/steps/steps.ts';
import type { Outcome } from '../ledger/records.ts';
import { tell } from '../run-context.ts';
import { sendMail } from '../smtp.ts';
import type { ActiveStep } from './actions.ts';
import { DONE } from './results.ts';

const ANSWER_MS_MAX = 60_000;

/** A glob may match nothing, as one for rejected rows does on a good night. */
async function filesAt(given: string, folder: string): Promise<string[]> {
  const path = resolve(folder, given);
  const stats = statSync(path, { throwIfNoEntry: false });
  if (stats?.isFile()) return [path];
  if (!stats && GLOB.test(given)) return matching(given, folder);
  throw runError(
    `${showPath(path)} cannot be attached: ${stats ? 'it is not a file' : 'there is no such file'}`,
  );
}

/** The steps that have ended, each with its status, its rows and its error. */
function reportOf(outcomes: ReadonlyMap<string, Outcome>): string {
  const lines = [...outcomes].flatMap(([step, { report, error }]) => [
    `${step}: ${report.status}`,
    ...Object.entries('links' in report ? report.links : {}).map(([link, rows]) => `  ${link}: ${rows} rows`),
    ...(error?.message.split('\n') ?? []).map((line) => `  ${line}`),
  ]);
  return lines.join('\n');
}

export async function doMail(
  { context, level, step }: ActiveStep,
  mail: NonNullable<Action['mail']>,
  outcomes: ReadonlyMap<string, Outcome>,
): Promise<Outcome> {
  const [{ secrets }, { folder, dialect, name }] = [context.session, level.definition];
  const connection = connectionOf(level, connectionNameOf(mail), secrets);
  // Its password is a secret from here on.
  connection.addresses();
  const shown = (text: string): string =>
    secrets.hide(dialect === 'server' ? text.replaceAll(FIELD_MARK, '\n') : text);
  const paths = (mail.attachments ?? []).filter((path) => path !== '');
  const files = new Set((await Promise.all(paths.map((path) => filesAt(path, folder)))).flat());
  const subject = shown(mail.subject ?? `${name}: ${step.name}`);
  const text = shown([mail.body, mail.report && reportOf(outcomes)].filter(Boolean).join('\n\n'));
  const refused = await sendMail(
    connection,
    { ...mail, subject, text, files: [...files] },
    ANSWER_MS_MAX,
    context.signal,
  );
  if (refused.length === 0) return DONE;
  tell(context, 'warning', `${step.name}: the mail server refused ${refused.join(', ')}`);
  return { report: { status: 'warning' } };
}
