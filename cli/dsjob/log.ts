// The commands on a job's log.
import { text } from 'node:stream/consumers';
import { ENTRY_TYPES, instanceOf, type LogEntry } from '../../engine/index.ts';
import type { Arguments, DashCommand } from '../single-dash.ts';
import { onJob, type OpenJob } from './catalogue.ts';
import { ctime, oneLine, print, Refusal } from './codes.ts';

/** Up to `most` of the newest entries of a type, oldest first. */
function newest({ history, instance }: OpenJob, wanted = 'ANY', most = Infinity): LogEntry[] {
  const type = wanted.toUpperCase();
  if (![...ENTRY_TYPES, 'ANY'].includes(type))
    throw new Refusal('BADVALUE', `The type is one of ${ENTRY_TYPES.join(', ')} and ANY.`);
  const found: LogEntry[] = [];
  for (const entry of history.entries(instance, { backward: true }))
    if ((type === 'ANY' || entry.type === type) && found.push(entry) >= most) break;
  return found.reverse();
}

async function chosen(
  { history, instance, name, latest }: OpenJob,
  { operands: [, , ...ids], number }: Arguments,
): Promise<LogEntry[]> {
  const wave = number('-wave') || undefined;
  if (ids.length === 0 && wave === undefined) return latest ? [...history.entriesOf(latest)] : [];
  if (ids.length === 0) {
    for await (const run of history.runs(name))
      if (run.wave === wave && instanceOf(run) === instance) return [...history.entriesOf(run)];
    return [];
  }
  if (!ids.every((id) => /^\d+$/.test(id))) throw new Refusal('BADVALUE', "An event's id is a whole number.");
  const found: LogEntry[] = [];
  for (const entry of history.entries(instance, { from: Number(ids[0]) })) {
    if (entry.id > Number(ids.at(-1))) break;
    found.push(entry);
  }
  return found;
}

async function detail(job: OpenJob, args: Arguments): Promise<void> {
  const entries = await chosen(job, args);
  if (entries.length === 0) throw new Refusal('NOMORE', 'There is no such event.');
  for (const { id, timeMs, type, message } of entries)
    print([
      `Event Id: ${id}`,
      `Time\t: ${ctime(timeMs)}`,
      `Type\t: ${type}`,
      'Message\t:',
      ...message.split(/\r\n?|\n/).map((line) => `\t${line}`),
    ]);
}

function summary(job: OpenJob, { all, number }: Arguments): void {
  const entries = newest(job, all('-type').at(-1), number('-max') || undefined);
  print(
    entries.flatMap(({ id, type, timeMs, message }) => [
      `${id}\t${type}\t${ctime(timeMs)}`,
      `\t${oneLine(message)}`,
    ]),
  );
}

async function add({ history, instance, latest }: OpenJob, { has }: Arguments): Promise<void> {
  const message = (await text(process.stdin)).trimEnd();
  const entry = {
    batch: latest?.batch ?? 0,
    timeMs: Date.now(),
    type: has('-warn') ? 'WARNING' : 'INFO',
    message,
  } as const;
  history.log(instance, entry);
}

export const logCommands: DashCommand[] = [
  {
    names: ['-log'],
    operands: ['PROJECT', 'JOB'],
    summary: "Adds what it reads on stdin to a job's log.",
    options: { '-info': 'as information, which is the default', '-warn': 'as a warning' },
    run: onJob(add, 'write'),
  },
  {
    names: ['-logsum'],
    operands: ['PROJECT', 'JOB'],
    summary: 'Prints two lines for each event of all the runs that are kept.',
    options: { '-type TYPE': ENTRY_TYPES.join(', '), '-max N': 'only the newest N' },
    run: onJob(summary),
  },
  {
    names: ['-logdetail'],
    operands: ['PROJECT', 'JOB', '[FIRST]', '[LAST]'],
    summary: 'Prints events in full: those with these ids, or those of the latest run.',
    options: { '-wave N': 'those of that run', '-full': 'changes nothing' },
    run: onJob(detail),
  },
  {
    names: ['-lognewest'],
    operands: ['PROJECT', 'JOB', '[TYPE]'],
    summary: 'Prints the id of the newest event, or -1.',
    options: {},
    run: onJob((job, { operands }) => print([`Newest id = ${newest(job, operands[2], 1)[0]?.id ?? -1}`])),
  },
];
