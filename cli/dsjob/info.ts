// The commands that list and describe.
import { hostname } from 'node:os';
import { HIDDEN, History, isUnfinished, jobFiles, jobNameOf, suggest } from '../../engine/index.ts';
import type { Arguments, DashCommand } from '../single-dash.ts';
import { onJob, openJob, type OpenJob, openProject, projectNames, soundFileOf } from './catalogue.ts';
import { ABSENT, ctime, JOB_STATUSES, oneLine, print, Refusal } from './codes.ts';
import { type StageOutline, stagesOf } from './outline.ts';

const printNames = (names: string[]): void => print(names.length > 0 ? names : ['<none>']);
const printFields = (fields: Record<string, unknown>): void =>
  print(Object.entries(fields).map(([label, value]) => `${label}: ${oneLine(String(value))}`));

async function stageNamed(job: OpenJob, name: string): Promise<StageOutline> {
  const all = await stagesOf(job);
  const stage = all.find((own) => own.name === name);
  if (stage) return stage;
  throw new Refusal(
    'BADSTAGE',
    `Error -7 getting information for stage '${name}'`,
    suggest(
      name,
      all.map((own) => own.name),
    ),
  );
}

async function listJobs({ operands: [name], all }: Arguments): Promise<void> {
  const project = openProject(name);
  let files = await jobFiles(project);
  const wanted = all('-status').flatMap((codes) => codes.split('/').map(Number));
  if (wanted.length > 0) {
    const jobs = await History.use(project, 'read', (history) =>
      Promise.all(files.map((file) => openJob(history, file))),
    );
    files = files.filter((_, index) => wanted.includes(JOB_STATUSES[jobs[index].status][0]));
  }
  printNames([...new Set(files.map(jobNameOf))].sort());
}

const invocationsOf = ({ name, history }: OpenJob): string[] => [
  ...new Set([name, ...history.instancesOf(name)]),
];

function jobInfo(job: OpenJob): void {
  const { latest, status, invocation } = job;
  const [code, words] = JOB_STATUSES[status];
  printFields({
    'Job Status\t': `${words} (${code})`,
    'Job Controller\t': latest?.controller ?? ABSENT,
    'Job Start Time\t': ctime(latest?.startMs),
    'Job Wave Number\t': latest?.wave ?? 0,
    'User Status\t': latest?.userStatus ?? ABSENT,
    'Job Control\t': 0,
    'Interim Status\t': 'NOT RUNNING (99)',
    'Invocation ID\t': invocation ?? ABSENT,
    'Last Run Time\t': ctime(latest?.endMs),
    'Job Process ID\t': status === 'running' ? latest!.pid : 0,
    'Invocation List\t': invocationsOf(job).join(','),
    'Job Restartable\t': Number(latest?.kind === 'sequence' && isUnfinished(status)),
  });
}

async function linkInfo(job: OpenJob, { operands: [, , stage, link] }: Arguments): Promise<void> {
  const { links } = await stageNamed(job, stage);
  if (!links.has(link))
    throw new Refusal(
      'BADLINK',
      `Error -9 getting information for link '${link}'`,
      suggest(link, links.keys()),
    );
  printFields({ 'Link Row Count\t': links.get(link), 'Link Last Error\t': '<none>' });
}

async function stageInfo(job: OpenJob, { operands: [, , name] }: Arguments): Promise<void> {
  const { type, rows } = await stageNamed(job, name);
  const error = job.latest?.failedStages?.includes(name) ? job.latest.error : '<none>';
  printFields({ 'Stage Type\t': type, 'In Row Number\t': rows, 'Stage Last Error': error });
}

function paramInfo(job: OpenJob, { operands: [, , name] }: Arguments): void {
  const declared = soundFileOf(job).parameters;
  if (!declared.has(name))
    throw new Refusal(
      'BADPARAM',
      `Error -3 getting information for parameter '${name}'`,
      suggest(name, declared.keys()),
    );
  const { value, secret, help = '' } = declared.get(name)!;
  const shown = secret && value ? HIDDEN : (value ?? '');
  printFields({
    'Type\t\t': secret ? 'Encrypted (1)' : 'String (0)',
    'Help Text\t': help,
    'Prompt\t\t': name,
    'Prompt At Run\t': Number(value === null),
    'Default Value\t': shown,
    'Original Default': shown,
  });
}

function command(usage: string, summary: string, run: DashCommand['run'], options = {}): DashCommand {
  const [name, ...operands] = usage.split(' ');
  return { names: [name], operands, summary, options, run };
}

export const infoCommands: DashCommand[] = [
  command('-lprojects', 'Lists the projects in $RESTAGE_PROJECTS.', () => print(projectNames())),
  command('-ljobs PROJECT', 'Lists its jobs and sequences.', listJobs, {
    '-status CODES': 'only those with these statuses, as in 1/2',
  }),
  command(
    '-lstages PROJECT JOB',
    "Lists a job's stages.",
    onJob(async (job) => printNames((await stagesOf(job)).map(({ name }) => name))),
  ),
  command(
    '-llinks PROJECT JOB STAGE',
    "Lists a stage's links.",
    onJob(async (job, { operands }) => printNames([...(await stageNamed(job, operands[2])).links.keys()])),
  ),
  command(
    '-lparams PROJECT JOB',
    "Lists a job's parameters.",
    onJob((job) => printNames([...soundFileOf(job).parameters.keys()])),
  ),
  command(
    '-linvocations PROJECT JOB',
    "Lists a job's instances.",
    onJob((job) => print(invocationsOf(job))),
  ),
  command('-projectinfo PROJECT', 'Says where a project is.', ({ operands: [name] }) =>
    printFields({
      'Host Name\t': hostname(),
      'Project Name\t': name,
      'Project Path\t': openProject(name).folder,
    }),
  ),
  command('-jobinfo PROJECT JOB', "Prints a job's status.", onJob(jobInfo)),
  command(
    '-stageinfo PROJECT JOB STAGE',
    "Prints a stage's type and its rows in the latest run.",
    onJob(stageInfo),
  ),
  command('-linkinfo PROJECT JOB STAGE LINK', "Prints a link's rows in the latest run.", onJob(linkInfo)),
  command('-paraminfo PROJECT JOB NAME', 'Describes a parameter.', onJob(paramInfo)),
];
