// The project's jobs, by name. No other file can be named over HTTP.
import { statSync } from 'node:fs';
import { relative, resolve } from 'node:path';
import {
  asRestageError,
  isJob,
  JobFile,
  jobFiles,
  jobNameOf,
  type Project,
  suggest,
  yamlFiles,
} from '../../engine/index.ts';
import type { JobSummary } from '../api.ts';
import { Refusal } from './refusal.ts';

export async function fileOf(project: Project, name: string): Promise<string> {
  const found = (await yamlFiles(project)).filter((file) => jobNameOf(file) === name && isJob(file));
  if (found.length === 1) return found[0];
  if (found.length === 0) {
    const names = (await jobFiles(project)).map(jobNameOf);
    throw new Refusal(404, `there is no job ${name}. ${suggest(name, names) ?? ''}`.trim());
  }
  throw new Refusal(
    409,
    `${name} could be ${found.map((file) => relative(project.folder, file)).join(' or ')}`,
  );
}

function describeJob({ folder, env }: Project, file: string): JobSummary {
  const named = { name: jobNameOf(file), file: relative(folder, file) };
  try {
    const job = new JobFile(file, env);
    const uses = job.parameterUses();
    const isSecret = (name: string): boolean => uses.becomesSecret(name);
    const params = [...job.parameters.values()].map(({ name, value, help, shared }) => ({
      ...{ name, help, secret: isSecret(name) },
      default: isSecret(name) || value === null ? undefined : String(value),
      required: value === null && !shared && !(name.startsWith('$') && name.slice(1) in process.env),
    }));
    return { ...named, ...job.summary, params };
  } catch (error) {
    return { ...named, kind: 'job', params: [], error: asRestageError(error).message };
  }
}

/** The page asks every few seconds, so the files are parsed again only when one of them has changed. */
export class JobList {
  readonly #project: Project;
  #stamp?: string;
  #jobs: JobSummary[] = [];

  constructor(project: Project) {
    this.#project = project;
  }

  async current(): Promise<JobSummary[]> {
    const project = this.#project;
    const files = await yamlFiles(project);
    const stamp = JSON.stringify(
      files.map((file) => [file, statSync(file, { throwIfNoEntry: false })?.ctimeMs]),
    );
    this.#jobs =
      stamp === this.#stamp
        ? // A mistake may lie in a file of another kind.
          this.#jobs.map((job) => (job.error ? describeJob(project, resolve(project.folder, job.file)) : job))
        : files.filter(isJob).map((file) => describeJob(project, file));
    this.#stamp = stamp;
    return this.#jobs;
  }
}
