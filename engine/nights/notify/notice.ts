// What a notification says, and its words for people.
import { hostname } from 'node:os';
import { basename } from 'node:path';
import type { NotifyEvent } from '../../../config/notify.ts';
import type { Project } from '../../../config/project.ts';
import { instanceOf } from '../history/records.ts';

/** One place at which a run went wrong. A step within others is OUTER/INNER. */
export interface Failure {
  step?: string;
  job?: string;
  stage?: string;
}

/** Its fields are those that a webhook gets. */
export interface Notice {
  event: NotifyEvent;
  /** What has happened to the job, as in "failed". */
  summary: string;
  project: string;
  env?: string;
  host: string;
  job: string;
  invocation?: string;
  batch?: number;
  businessDate?: string;
  scheduledAt?: string;
  startedAt?: string;
  failures?: Failure[];
  /** How things stand, in restage's own words. */
  note?: string;
  /** The run's error or warnings, which may quote its rows. */
  reason?: string;
  command?: string;
  /** The parameters that the command leaves out, since their values may be secret. */
  needs?: string[];
}

const REASON_CHARACTERS_MAX = 2500;

export const originOf = ({ folder, env }: Project): Pick<Notice, 'project' | 'env' | 'host'> => ({
  project: basename(folder),
  env,
  host: hostname(),
});

export const shortened = (reason: string): string =>
  reason.length > REASON_CHARACTERS_MAX
    ? `${reason.slice(0, REASON_CHARACTERS_MAX).replace(/\p{Cs}$/u, '')}...`
    : reason;

export function subjectOf(notice: Notice): string {
  const { project, env, summary, businessDate } = notice;
  return `[${project}${env ? ` ${env}` : ''}] ${instanceOf(notice)} ${summary}${businessDate ? ` for ${businessDate}` : ''}`;
}

export function bodyOf(notice: Notice): string {
  const { event, batch, failures = [], note, reason, command, needs = [] } = notice;
  const places = failures.map((failure) =>
    (['step', 'job', 'stage'] as const)
      .flatMap((part) => (failure[part] ? `${part} ${failure[part]}` : []))
      .join(', '),
  );
  const facts = [
    ['Job', instanceOf(notice)],
    ['Business date', notice.businessDate],
    ['Scheduled for', notice.scheduledAt],
    ['Started', notice.startedAt],
    ...places.map((place) => [event === 'failed' ? 'Failed in' : 'Was in', place]),
    ['Host', notice.host],
    ['Log', batch && `restage logs ${batch}${notice.env ? ` --env ${notice.env}` : ''}`],
  ];
  const paragraphs = [
    facts.flatMap(([name, value]) => (value ? `${name}: ${value}` : [])).join('\n'),
    note,
    reason,
    command && `To ${event === 'late' ? 'load' : 'resume'} it:\n${command}`,
    command && needs.length > 0 && `Give it ${needs.join(', ')} again too.`,
  ];
  return `${paragraphs.filter(Boolean).join('\n\n')}\n`;
}

/** Puts something after each character that would start a mention, a link or a tag, or end a block of code. */
const parted = (text: string, by: string): string => text.replace(/[@`]|<(?=\S)/g, `$&${by}`);

/** A block of code, in which chat services format nothing. The command is parted by quotes, so that it still runs. */
export function chatTextOf(notice: Notice): string {
  const text = `${subjectOf(notice)}\n\n${bodyOf(notice)}`;
  const pieces = notice.command ? text.split(notice.command) : [text];
  return `\`\`\`\n${pieces.map((piece) => parted(piece, '\u200B')).join(parted(notice.command ?? '', "''"))}\`\`\``;
}
