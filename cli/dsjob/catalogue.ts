// Finds projects and jobs by the names that DataStage would know them by.
import { existsSync, readdirSync } from 'node:fs';
import { join, resolve } from 'node:path';
import {
  asRestageError,
  findProject,
  History,
  isJob,
  JobFile,
  jobFiles,
  jobNameOf,
  type Project,
  PROJECT_FILE,
  type RestageError,
  type RunRecord,
  suggest,
} from '../../engine/index.ts';
import type { Arguments, DashCommand } from '../single-dash.ts';
import { type JobStatus, Refusal } from './codes.ts';

/** A job, or one invocation of it. */
export interface OpenJob {
  name: string;
  invocation?: string;
  instance: string;
  /** One of these two is set. */
  file?: JobFile;
  mistake?: RestageError;
  history: History;
  latest?: RunRecord;
  status: JobStatus;
}

const namesIn = (folder: string): string[] => (existsSync(folder) ? readdirSync(folder) : []);

function root(): string {
  if (process.env.RESTAGE_PROJECTS) return resolve(process.env.RESTAGE_PROJECTS);
  throw new Refusal(
    'BADPROJECT',
    'ERROR: Failed to open project',
    'Set RESTAGE_PROJECTS to the folder that holds the projects.',
  );
}

export function projectNames(): string[] {
  return namesIn(root())
    .filter((name) => existsSync(join(root(), name, PROJECT_FILE)))
    .sort();
}

export function openProject(name: string): Project {
  if (projectNames().includes(name)) return findProject(join(root(), name));
  throw new Refusal(
    'BADPROJECT',
    'ERROR: Failed to open project',
    `No folder ${name} in ${root()} holds a ${PROJECT_FILE}.`,
    suggest(name, projectNames()),
  );
}

/** A file at the top of the project is found without a search. */
async function fileOf(project: Project, instance: string): Promise<string> {
  const names = instance.split('.').map((_, index, parts) => parts.slice(0, parts.length - index).join('.'));
  const named = (files: string[]): string[] =>
    names.map((name) => files.filter((file) => jobNameOf(file) === name)).find((own) => own.length > 0) ?? [];
  const [atTop] = named(
    namesIn(project.folder)
      .filter((name) => /\.ya?ml$/.test(name))
      .map((name) => join(project.folder, name)),
  ).filter(isJob);
  if (atTop) return atTop;
  const files = await jobFiles(project);
  const found = named(files);
  if (found.length === 1) return found[0];
  const hint =
    found.length > 0 ? `It could be ${found.join(' or ')}.` : suggest(instance, files.map(jobNameOf));
  throw new Refusal('OPENFAIL', 'ERROR: Failed to open job', `(DSOpenJob) Cannot find job ${instance}`, hint);
}

export async function openJob(history: History, file: string, instance = jobNameOf(file)): Promise<OpenJob> {
  const name = jobNameOf(file);
  const latest = await history.latestOf(instance);
  const job = { name, instance, invocation: instance.slice(name.length + 1) || undefined, history, latest };
  try {
    return { ...job, file: new JobFile(file), status: latest?.status ?? 'unrun' };
  } catch (error) {
    return {
      ...job,
      mistake: asRestageError(error),
      status: latest?.status === 'running' ? 'running' : 'mistaken',
    };
  }
}

export function soundFileOf({ file, mistake }: OpenJob): JobFile {
  if (file) return file;
  throw new Refusal('BADSTATE', mistake!.message);
}

/** Makes a command of some work on the job that its first two operands name. */
export function onJob(
  work: (job: OpenJob, args: Arguments, signal: AbortSignal) => unknown,
  access: 'read' | 'write' = 'read',
): DashCommand['run'] {
  return async (args, signal) => {
    const [projectName, instance] = [args.operands[0], args.operands[1].replace(/\.$/, '')];
    const project = openProject(projectName);
    const file = await fileOf(project, instance);
    await History.use(project, access, async (history) =>
      work(await openJob(history, file, instance), args, signal),
    );
  };
}
