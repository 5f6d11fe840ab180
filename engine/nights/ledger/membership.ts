// Which sequence a job belongs to, so that running it by hand is a step of that sequence's night.
import { dirname, relative, resolve } from 'node:path';
import { readDocument, settingsIn } from '../../../config/document.ts';
import { replaceReferences } from '../../../config/parameters.ts';
import type { Project } from '../../../config/project.ts';
import type { Secrets } from '../../../config/secrets.ts';
import type { Bound } from '../../jobs/bound.ts';
import { type Definition, loadDefinition } from '../../jobs/definition.ts';
import { yamlFiles } from '../../jobs/job-files.ts';
import { orUndefined } from '../../../config/or-undefined.ts';
import { nestedSteps } from './declarations.ts';
import { identityOfJob, identityOfValues, valuesOf } from './identity.ts';
import type { Ledger } from './ledger.ts';
import type { Membership } from './records.ts';

/** Whether a sequence may run a job, as its files are now. A parameter in a step's `job` may be anything. */
export function mayRun(sequence: string, job: string, seen = new Set<string>()): boolean {
  if (seen.size === seen.add(sequence).size) return false;
  const { steps } = settingsIn(orUndefined(() => readDocument(sequence, 'job file').value));
  const names = nestedSteps(steps).flatMap((step) => (step.job ? String(step.job) : []));
  return names.some((name) => {
    const pieces = replaceReferences(name, () => '\0').split('\0');
    if (pieces.length > 1) return job.endsWith(pieces.at(-1)!);
    const file = resolve(dirname(sequence), name);
    return file === job || mayRun(file, job, seen);
  });
}

/** The outermost of the project's sequences that may run a job, by its path from the project's folder. */
export async function sequenceAround(project: Project, job: string): Promise<string | undefined> {
  const around = (await yamlFiles(project)).filter((file) => mayRun(file, job));
  const outermost =
    around.find((file) => !around.some((other) => other !== file && mayRun(other, file))) ?? around[0];
  return outermost && relative(project.folder, outermost);
}

export interface Member extends Membership {
  sequence?: Definition;
}

/** Names a job with its parameters, but for their dates. */
export const useOf = (job: Bound, secrets: Secrets): string =>
  `${identityOfJob(job.definition)} ${identityOfValues(job, valuesOf(job, secrets), undefined).series}`;

/** Set where a sequence has run the job, or this use of it, and still names it. */
export function membershipOf(ledger: Ledger, job: Definition, use = identityOfJob(job)): Member | undefined {
  const { file, project } = job;
  const member = file === undefined ? undefined : ledger.member(use);
  if (!member || !mayRun(resolve(project.folder, member.file), file!)) return undefined;
  const sequence = orUndefined(() => loadDefinition(member.file, project.folder, { env: project.env }));
  return { ...member, sequence };
}
