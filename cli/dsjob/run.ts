// The commands that start and stop jobs.
import type { DashCommand } from '../single-dash.ts';
import { onJob, type OpenJob } from './catalogue.ts';
import { start } from './launch.ts';

function stop({ history, latest }: OpenJob): void {
  if (latest?.status === 'running') history.requestStop(latest);
}

const IGNORED = [
  '-local',
  '-stop',
  '-useid',
  '-opmetadata [TRUE|FALSE]',
  '-disableprjhandler',
  '-disablejobhandler',
  '-queue NAME',
];

export const runCommands: DashCommand[] = [
  {
    names: ['-run'],
    operands: ['PROJECT', 'JOB[.INVOCATION]'],
    summary: 'Starts a job or a sequence.',
    options: {
      '-mode MODE': 'NORMAL, RESET, VALIDATE or RESTART',
      '-param N=V': "a parameter's value; may be repeated",
      '-paramfile F': 'N=V on each line',
      '-warn N': 'fails a job that has N warnings and rejected rows',
      '-rows N': 'reads at most N rows of each source',
      '-wait': 'waits, and exits 0 however the job ends',
      '-jobstatus': "waits, and exits with the job's status: 1 is success",
      '-userstatus': "waits, and exits with the job's user status",
      '-firstload': 'takes a before that does not exist as empty, and creates key domains',
      '-allow WORD': 'overrules a guard for this run; may be repeated',
      ...Object.fromEntries(IGNORED.map((usage) => [usage, 'changes nothing'])),
    },
    run: onJob(start),
  },
  {
    names: ['-stop'],
    operands: ['PROJECT', 'JOB'],
    summary: 'Asks a running job to stop.',
    options: {},
    run: onJob(stop),
  },
];
