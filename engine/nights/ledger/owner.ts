// A baseline, like a watermark, belongs to one stage of one job, under one outermost sequence.
import { existsSync, readFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { baselineLog } from '../../../partitions/stores/baseline.ts';
import { type Notes, refusal } from '../../contract/night.ts';
import { type Definition, jobNameOf } from '../../jobs/definition.ts';
import { identityOfJob } from './identity.ts';
import { hashOf } from './ledger.ts';
import { mayRun, sequenceAround } from './membership.ts';
import type { NightRun } from './night-run.ts';

/** A job that is given as an object has no file. */
const isObject = (job: string): boolean => job.startsWith('@');
const nameOf = (job: string): string => (isObject(job) ? 'job' : jobNameOf(job));

/** Gives its owner from now on. */
export async function claimBaseline(
  night: NightRun,
  definition: Definition,
  name: string,
  stage: string,
): Promise<Notes['owner']> {
  const { project, file } = definition;
  const [job, root] = [identityOfJob(definition), night.root.definition];
  const pathOf = (own: string): string => resolve(project.folder, own);
  const earlier = night.allows('owner') ? undefined : night.ledger.recall('owner', name);
  const refuse = (owner: string): Error =>
    refusal(`the baseline ${name} belongs to ${owner}`, {
      hint: 'Two loads that shared it would each miss changes. Give this one another name; or, to take it over, run with --allow owner.',
    });
  if (earlier) {
    const isSame =
      isObject(job) || isObject(earlier.job)
        ? nameOf(job) === nameOf(earlier.job) && stage === earlier.stage
        : job === earlier.job;
    // A job that has been renamed, or no longer has a baseline, gives it up.
    const isInUse =
      isObject(earlier.job) ||
      (existsSync(pathOf(earlier.job)) &&
        /baseline|container/.test(readFileSync(pathOf(earlier.job), 'utf8')));
    if (!isSame && isInUse) throw refuse(`the stage ${earlier.stage} of ${nameOf(earlier.job)}`);
  }
  const stillRuns =
    earlier?.sequence !== undefined && file !== undefined && mayRun(pathOf(earlier.sequence), file);
  let sequence = stillRuns ? earlier!.sequence : undefined;
  if (root.kind === 'sequence') {
    const isAround = sequence !== undefined && root.file !== undefined && mayRun(root.file, pathOf(sequence));
    if (sequence !== undefined && sequence !== identityOfJob(root) && !isAround)
      throw refuse(`the sequence ${nameOf(sequence)}`);
    sequence = identityOfJob(root);
  } else if (!night.allows('owner')) {
    const isOtherUse = night.ledger.member(job) !== undefined && !night.start.member;
    const unused = earlier || isOtherUse || !file ? undefined : await sequenceAround(project, file);
    const around = sequence ?? unused;
    if (around)
      night.sequenceOf.set(baselineLog(name), { file: pathOf(around), isSure: sequence !== undefined });
  }
  await night.locks.take(hashOf('baseline', name), `another run is using the baseline ${name}`);
  return { job, stage, sequence };
}

/** A job that some sequence names, but has not run yet, advances no watermark whose rows a later step may have to load. */
export async function claimWatermark(
  night: NightRun,
  { project, file }: Definition,
  log: string,
): Promise<void> {
  const isAlone = night.root.definition.kind === 'job' && !night.start.member && !night.allows('owner');
  const isNew = night.ledger.recall('loaded', log) === undefined;
  const around = isAlone && isNew && file ? await sequenceAround(project, file) : undefined;
  if (around) night.sequenceOf.set(log, { file: resolve(project.folder, around), isSure: false });
  await night.locks.take(hashOf('watermark', log), 'another run is using the watermark');
}
