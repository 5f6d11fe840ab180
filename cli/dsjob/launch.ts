// dsjob -run.
import { resolve } from 'node:path';
import {
  asRestageError,
  type JobFile,
  type ParameterValue,
  parseAssignment,
  readParameterFile,
  run,
  type RunOptions,
  showPosition,
} from '../../engine/index.ts';
import { Detached, parentsRequest } from '../../web/detached.ts';
import type { Arguments } from '../single-dash.ts';
import { type OpenJob, soundFileOf } from './catalogue.ts';
import { JOB_STATUSES, type JobStatus, print, Refusal } from './codes.ts';

/** The argument of the process that runs a job that nobody waits for. */
export const DETACHED = '-detached';

const CONFIG_PARAMETER = '$APT_CONFIG_FILE';
const WAITING = ['-wait', '-jobstatus', '-userstatus'];

interface Ending {
  status: JobStatus;
  userStatus?: string;
}

type Values = Map<string, ParameterValue>;

/** Between -param and -paramfile, the last wins. */
function optionsOf(file: JobFile, { given, has, number, all }: Arguments): RunOptions {
  const warn: Parameters<typeof readParameterFile>[1] = (message, at) =>
    process.stderr.write(`${showPosition(at!)}: ${message}\n`);
  const [written, named] = [new Map<string, string>(), new Set<string>()];
  for (const [option, text] of given) {
    if (option === '-paramfile') for (const own of readParameterFile(text!, warn)) written.set(...own);
    if (option !== '-param') continue;
    const [name, value] = parseAssignment(text!);
    written.set(name, value);
    if (name !== CONFIG_PARAMETER) named.add(name);
  }
  const [values, fromProject]: [Values, string[]] = [new Map(), []];
  for (const [name, text] of written) {
    const value = text === '$ENV' ? process.env[name.replace(/^\$/, '')] : text === '$UNSET' ? '' : text;
    if (text === '$PROJDEF') fromProject.push(name);
    else if (value !== undefined) values.set(name, value);
  }
  for (const own of file.projectDefaults(fromProject, values)) values.set(...own);
  const config = values.get(CONFIG_PARAMETER);
  return {
    params: Object.fromEntries([...values].filter(([name]) => named.has(name))),
    offered: [...values],
    config: config ? resolve(String(config)) : undefined,
    ...{ firstLoad: has('-firstload'), warningsMax: number('-warn') || undefined },
    allow: all('-allow').flatMap((words) => words.split(',')) as RunOptions['allow'],
    rowsMax: number('-rows') || undefined,
  };
}

/** It rejects only where the run never began. */
async function runAndWait(file: string, options: RunOptions, onStart: () => void): Promise<Ending> {
  let hasBegun = false;
  const onEvent: RunOptions['onEvent'] = ({ type }) => {
    if (type === 'status' && !hasBegun) onStart();
    hasBegun ||= type === 'status';
  };
  try {
    return await run(file, { ...options, onEvent });
  } catch (thrown) {
    const { kind, message } = asRestageError(thrown);
    if (!hasBegun) throw new Refusal(kind === 'job' ? 'BADSTATE' : 'REPERROR', 'Error running job', message);
    process.stderr.write(`${message}\n`);
    return { status: kind === 'stopped' ? kind : 'failed' };
  }
}

type Answer = Partial<Pick<Refusal, 'reason' | 'message'>>;

async function detach(file: string, options: RunOptions, title: string): Promise<void> {
  const { reason, message } = (await new Detached([DETACHED, title]).ask<Answer>([file, options])) ?? {
    reason: 'REPERROR',
    message: 'Error running job',
  };
  if (reason) throw new Refusal(reason, message);
}

export async function serveParent(signal: AbortSignal): Promise<void> {
  const [[file, options], answer] = await parentsRequest<[string, RunOptions], Answer>();
  await runAndWait(file, { ...options, signal }, () => answer({})).catch(({ reason, message }: Refusal) =>
    answer({ reason, message }),
  );
}

function exitStatus({ status, userStatus = '' }: Ending, { has }: Arguments): number {
  if (has('-jobstatus')) return JOB_STATUSES[status][0];
  if (!has('-userstatus')) return 0;
  if (status === 'failed' || status === 'stopped')
    throw new Refusal('REPERROR', 'The job did not finish, and has no user status.');
  if (!/^\s*-?\d+\s*$/.test(userStatus)) return 0;
  if (Number(userStatus) >= 0 && Number(userStatus) < 255) return Number(userStatus);
  throw new Refusal('BADVALUE', `The user status ${userStatus} cannot be an exit code.`);
}

export async function start(job: OpenJob, args: Arguments, signal: AbortSignal): Promise<void> {
  const mode = args.all('-mode').at(-1)?.toUpperCase() ?? 'NORMAL';
  if (!['NORMAL', 'RESET', 'VALIDATE', 'RESTART'].includes(mode))
    throw new Refusal(
      'USAGE',
      'Invalid arguments: dsjob -run',
      'The mode is NORMAL, RESET, VALIDATE or RESTART.',
    );
  if (job.status === 'running')
    throw new Refusal('BADSTATE', 'Error running job', `${job.instance} is running now.`);
  const [file, { invocation }] = [soundFileOf(job), job];
  const options = { ...optionsOf(file, args), invocation, restart: mode === 'RESTART' };
  // A project's config.apt is the one beside it, wherever the caller is.
  process.chdir(file.project.folder);
  const undeclared = await file.undeclaredParameter(options);
  if (undeclared)
    throw new Refusal(
      'BADPARAM',
      `Error -3 getting information for parameter '${undeclared.parameter}'`,
      undeclared.diagnostics[0].hint,
    );
  const waits = WAITING.some(args.has);
  const onStart = (): void => print(waits ? ['Waiting for job...'] : []);
  let ending: Ending;
  if (mode === 'RESET' || mode === 'VALIDATE') onStart();
  if (mode === 'RESET') ending = await file.reset(invocation).then(() => ({ status: 'reset' }));
  else if (mode === 'VALIDATE') ending = { status: (await file.validate(options)) ? 'invalid' : 'valid' };
  else if (waits) ending = await runAndWait(file.path, { ...options, signal }, onStart);
  else return detach(file.path, options, args.operands.join(' '));
  print(waits ? ['Finished waiting for job'] : []);
  process.exitCode = exitStatus(ending, args);
}
