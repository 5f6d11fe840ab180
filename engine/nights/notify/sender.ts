// Sends a notice as one rule of `notify` says.
import { resolveConnection, withReferences } from '../../../config/connections.ts';
import { asRestageError, runError } from '../../../config/diagnostics.ts';
import { connectionNameOf } from '../../../config/mail.ts';
import { isWanted, type NotifyRule, webhookUrl } from '../../../config/notify.ts';
import { orUndefined } from '../../../config/or-undefined.ts';
import {
  bindParameters,
  type Declaration,
  type Parameters,
  referencesIn,
} from '../../../config/parameters.ts';
import type { Project } from '../../../config/project.ts';
import { Secrets } from '../../../config/secrets.ts';
import { addSecretsOf } from '../../jobs/bound.ts';
import { causeOf, sendTo } from '../post.ts';
import { givenBy } from '../prepare.ts';
import type { RunOptions } from '../run-options.ts';
import { sendMail } from '../smtp.ts';
import { bodyOf, chatTextOf, type Notice, shortened, subjectOf } from './notice.ts';

const [ANSWER_MS_MAX, MAIL_MS_MAX] = [5000, 10_000];

export type SenderOptions = Pick<RunOptions, 'params' | 'paramFile' | 'offered'>;

/** `problem` is set too where a mail has reached only some of its recipients. */
export interface Sending {
  isSent: boolean;
  problem?: string;
}

/** The declarations of the parameters in some settings, and of those that their defaults hold in turn. */
function declarationsFor(settings: unknown, declarations: Declaration[]): Declaration[] {
  // A member of a parameter set needs the set.
  const stemOf = (name: string): string => name.replace(/^\$|\..*/g, '');
  const stems = new Set(referencesIn(settings).map(stemOf));
  for (const stem of stems)
    for (const { name, value, choices } of declarations)
      if (stemOf(name) === stem) for (const other of referencesIn([value, choices])) stems.add(stemOf(other));
  return declarations.filter(({ name }) => stems.has(stemOf(name)));
}

export class Sender {
  readonly project: Project;
  readonly #options: SenderOptions;
  readonly #secrets = new Secrets();

  constructor(project: Project, options: SenderOptions) {
    this.project = project;
    this.#options = options;
  }

  rulesFor({ event, job }: Pick<Notice, 'event' | 'job'>): NotifyRule[] {
    return (this.project.notify ?? []).filter((rule) => isWanted(rule, event, job));
  }

  /** The notice without the project's secrets and the servers' in its reason. A run has hidden its own. */
  hidden(notice: Notice): Notice {
    const { connections, notify = [] } = this.project;
    const parameters = this.#parameters();
    // What cannot be worked out is no secret yet, and sending reports it.
    for (const name of Object.keys(connections))
      orUndefined(() => this.#connection(name, parameters).addresses());
    for (const text of notify.flatMap(({ webhook, headers = {} }) =>
      [webhook ?? [], Object.values(headers)].flat(),
    ))
      orUndefined(() => {
        const value = withReferences(text, parameters);
        if (value !== text || value.includes('://')) this.#secrets.add(value);
      });
    return { ...notice, reason: notice.reason && shortened(this.#secrets.hide(notice.reason)) };
  }

  /** It never rejects, and takes ten seconds at most. */
  async send(rule: NotifyRule, given: Notice): Promise<Sending> {
    try {
      const notice = this.hidden({ ...given, reason: rule.reason ? given.reason : undefined });
      const refused = await (rule.webhook === undefined
        ? this.#mail(rule, notice)
        : this.#post(rule, notice));
      return {
        isSent: true,
        problem: refused?.length ? `the mail server refused ${refused.join(', ')}` : undefined,
      };
    } catch (error) {
      return { isSent: false, problem: this.#secrets.hide(asRestageError(error).message) };
    }
  }

  /** The project's only: one job's own defaults must not redirect what is told of another. */
  #parameters(): Parameters {
    const declarations = [...this.project.parameters, ...this.project.overrides];
    const clock = { atMs: Date.now(), zone: this.project.zone };
    // A run that has failed for a wrong parameter must still be told of.
    const given = orUndefined(() => givenBy(this.#options, clock)) ?? [];
    const bound = (wanted: Declaration[], own: typeof given): Parameters | undefined =>
      orUndefined(() =>
        bindParameters(wanted, new Map(own.map(([name, value]) => [name, String(value)])), clock),
      );
    // Some have a value only in a job, as one with $prevcyctime does.
    const { notify = [], connections } = this.project;
    const needed = declarationsFor(
      [notify, notify.map((rule) => connections[connectionNameOf(rule)])],
      declarations,
    );
    const parameters = bound(declarations, given) ?? bound(needed, given) ?? bound(needed, []) ?? new Map();
    addSecretsOf(declarations, parameters, this.#secrets);
    return parameters;
  }

  #connection(name: string, parameters: Parameters) {
    return resolveConnection(name, this.project.connections, parameters, (value) => this.#secrets.add(value));
  }

  #mail(rule: NotifyRule, notice: Notice): Promise<string[]> {
    const parameters = this.#parameters();
    const [to, cc, bcc, [from]] = [rule.to, rule.cc, rule.bcc, rule.from].map((texts) =>
      [texts ?? []].flat().map((text) => withReferences(text, parameters)),
    );
    const mail = { to, cc, bcc, from, subject: subjectOf(notice), text: bodyOf(notice) };
    const connection = this.#connection(connectionNameOf(rule), parameters);
    return sendMail(connection, mail, ANSWER_MS_MAX, AbortSignal.timeout(MAIL_MS_MAX));
  }

  /** A webhook's path is often its password, so messages name only the host. */
  async #post({ webhook, headers = {}, textOnly }: NotifyRule, notice: Notice): Promise<undefined> {
    const parameters = this.#parameters();
    const url = webhookUrl(withReferences(webhook!, parameters));
    const own = Object.entries(headers).map(([name, value]) => [
      name.toLowerCase(),
      withReferences(value, parameters),
    ]);
    const body = JSON.stringify({ text: chatTextOf(notice), ...(!textOnly && notice) });
    // To follow a redirection would lose the body, and pass for success.
    await sendTo(
      url,
      'POST',
      { 'content-type': 'application/json', ...Object.fromEntries(own) },
      body,
      'manual',
    ).catch((error: unknown) =>
      Promise.reject(runError(`the webhook at ${url.host} failed: ${causeOf(error)}`)),
    );
  }
}
