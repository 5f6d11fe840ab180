// dsjob -run.
import { resolve } from 'node:path';
import type { Clock } from '../../config/clock.ts';
import { asRestageError, showPosition } from '../../config/diagnostics.ts';
import {
  bindParameters,
  mergeDeclarations,
  type ParameterValue,
  parseAssignment,
  readParameterFile,
  UndeclaredParameter,
} from '../../config/parameters.ts';
import { Secrets } from '../../config/secrets.ts';
import { Detached, parentsRequest } from '../../web/detached.ts';
import { definitionAt, prepare } from '../../engine/nights/prepare.ts';
import { reset, validate } from '../../engine/nights/recovery.ts';
import { check, run } from '../../engine/library/run.ts';
import type { RunOptions } from '../../engine/nights/run-options.ts';
import type { Definition } from '../../engine/jobs/definition.ts';
import type { Arguments } from '../single-dash.ts';
import { definitionOf, type OpenJob } from './catalogue.ts';
import { JOB_STATUSES, type JobStatus, print, Refusal } from './codes.ts';
import { DETACHED } from './run.ts';

const CONFIG_PARAMETER = '$APT_CONFIG_FILE';
const WAITING = ['-wait', '-jobstatus', '-userstatus'];

interface Ending {
  status: JobStatus;
  userStatus?: string;
}

type Values = Map<string, ParameterValue>;

/** The project's defaults of some parameters, with any others that they name put in. */
function projectDefaults({ project, parameters, clock }: Definition, names: string[], given: Values): Values {
  const declared = mergeDeclarations([...project.parameters, ...project.overrides]);
  const wanted = names.flatMap((name) => declared.get(name) ?? []).filter(({ value }) => value !== null);
  if (wanted.length === 0) return new Map();
  // Under a name of its own, each is out of the environment's reach.
  const aliases = wanted.map((own) => ({ ...own, name: `=${own.name}` }));
  const all = [...parameters, ...wanted, ...aliases].map((own) => ({ ...own, shared: true }));
  const bound = bindParameters(all, given, clock);
  return new Map(wanted.map(({ name }) => [name, bound.get(`=${name}`)!]));
}

/** Between -param and -paramfile, the last wins. */
function optionsOf(definition: Definition, { given, has, number, all }: Arguments): RunOptions {
  const warn: Clock['warn'] = (message, at) => process.stderr.write(`${showPosition(at!)}: ${message}\n`);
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
  for (const own of projectDefaults(definition, fromProject, values)) values.set(...own);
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

/** Any other mistake is left to the run, which records it. */
function refuseUnknownParameter(file: string, options: RunOptions): void {
  try {
    prepare(definitionAt(file, options), options, new Secrets());
  } catch (error) {
    if (error instanceof UndeclaredParameter)
      throw new Refusal(
        'BADPARAM',
        `Error -3 getting information for parameter '${error.parameter}'`,
        error.diagnostics[0].hint,
      );
  }
}

/** It rejects only where the run never began. */
async function attend(file: string, options: RunOptions, onStart: () => void): Promise<Ending> {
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
  await attend(file, { ...options, signal }, () => answer({})).catch(({ reason, message }: Refusal) =>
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
  const definition = definitionOf(job);
  const [file, { invocation }] = [definition.file!, job];
  const options = { ...optionsOf(definition, args), invocation, restart: mode === 'RESTART' };
  // A project's config.apt is the one beside it, wherever the caller is.
  process.chdir(definition.project.folder);
  refuseUnknownParameter(file, options);
  const waits = WAITING.some(args.has);
  const onStart = (): void => print(waits ? ['Waiting for job...'] : []);
  let ending: Ending;
  if (mode === 'RESET' || mode === 'VALIDATE') onStart();
  if (mode === 'RESET') ending = await reset(definition, invocation).then(() => ({ status: 'reset' }));
  else if (mode === 'VALIDATE')
    ending = {
      status: (await validate(definition, invocation, () => check(file, options))) ? 'invalid' : 'valid',
    };
  else if (waits) ending = await attend(file, { ...options, signal }, onStart);
  else return detach(file, options, args.operands.join(' '));
  print(waits ? ['Finished waiting for job'] : []);
  process.exitCode = exitStatus(ending, args);
}
