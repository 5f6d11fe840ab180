// The project's `notify`: who is told of which runs, and how.
import * as z from 'zod';
import { type DeclaredConnections, requireConnection } from './connections.ts';
import { jobError, placing, type Position } from './diagnostics.ts';
import type { Path } from './document.ts';
import { connectionNameOf, envelopeOptions, mailboxesOf } from './mail.ts';
import { flag, someNames, text } from './options.ts';
import { referencesIn } from './parameters.ts';

const EVENTS = ['failed', 'crashed', 'late', 'stopped', 'warning', 'ok'] as const;

export type NotifyEvent = (typeof EVENTS)[number];

export const notifyRule = z.strictObject({
  on: someNames()
    .pipe(z.array(z.enum(EVENTS)))
    .default(['failed', 'late'])
    .describe('The [events](guides/notifications.md#events) to tell of. Default: `[failed, late]`.'),
  jobs: someNames().optional().describe('The names of the jobs and sequences to tell of. Default: all.'),
  reason: flag()
    .default(true)
    .describe("Whether to give a run's error or warnings, which may quote values from its rows."),
  ...envelopeOptions,
  to: envelopeOptions.to.optional().describe(envelopeOptions.to.description!),
  webhook: text().optional().describe('Posts JSON to this URL, in place of a mail.'),
  headers: z.record(z.string(), text()).optional().describe("The request's headers."),
  textOnly: flag().optional().describe('Posts only `text`, for a service that refuses other fields.'),
});

export type NotifyRule = z.output<typeof notifyRule>;

export const notifyRules = () =>
  z.array(notifyRule, { error: 'expected a list, as in [{on: [failed], to: [ops@example.com]}]' });

export function webhookUrl(given: string): URL {
  const url = URL.canParse(given) ? new URL(given) : undefined;
  if (!url || !/^https?:$/.test(url.protocol)) throw jobError('a webhook is an http or https URL');
  return url;
}

/** What refers to a parameter is checked as it is sent. */
function checkRule(rule: NotifyRule, connections: DeclaredConnections): void {
  const { webhook, to, cc, bcc, from } = rule;
  if (webhook === undefined && to === undefined) throw jobError('a notification needs to, or webhook');
  const [kind, others] =
    webhook === undefined ? ['to', ['headers', 'textOnly']] : ['webhook', Object.keys(envelopeOptions)];
  const stray = others.find((setting) => setting in rule);
  if (stray) throw jobError(`${stray} does not go with ${kind}`);
  if (to) requireConnection(connectionNameOf(rule), connections);
  if (referencesIn([webhook, to, cc, bcc, from]).length > 0) return;
  if (to) mailboxesOf({ ...rule, to });
  else webhookUrl(webhook!);
}

/** Undefined where there are none. */
export function checkedRules(
  rules: NotifyRule[] = [],
  connections: DeclaredConnections,
  position: (path: Path) => Position | undefined,
): NotifyRule[] | undefined {
  for (const [index, rule] of rules.entries())
    placing(
      () => position([index]),
      () => checkRule(rule, connections),
    );
  return rules.length > 0 ? rules : undefined;
}

/** A crash is a failure too, and a run with warnings has succeeded too. */
export function isWanted({ on, jobs }: NotifyRule, event: NotifyEvent, job: string): boolean {
  const wider = event === 'crashed' ? 'failed' : event === 'warning' ? 'ok' : event;
  return (on.includes(event) || on.includes(wider)) && (jobs?.includes(job) ?? true);
}
