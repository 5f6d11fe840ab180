import type * as z from 'zod';
import { asRestageError } from '../../config/diagnostics.ts';
import { type ParameterValue, readParameterFile, refuseUndeclared } from '../../config/parameters.ts';
import type { JobReport, RunReport, SequenceReport } from '../contract/events.ts';
import type { commonOptions } from '../contract/stage.ts';
import { type jobOptions, loadDefinition } from '../plan/definition.ts';
import { explainPlan } from '../plan/explain.ts';
import type { stages } from '../stages/index.ts';
import { bind, type Bound, checkAll, declaredIn, runAll, type stepOptions } from './sequence.ts';
import { Session, type SessionOptions } from './session.ts';

type StageOf<Definition> = Definition extends { type: infer Type; options: infer Options extends z.ZodType }
  ? { type: Type } & z.input<Options> & z.input<typeof commonOptions>
  : never;

export type Stage = StageOf<(typeof stages)[number]>;

/** A job file as an object. */
export type Job = Omit<z.input<typeof jobOptions>, 'stages'> & { stages: Record<string, Stage> };

export type Sequence = Pick<Job, 'description' | 'params'> & {
  steps: Record<string, z.input<typeof stepOptions>>;
};

export interface RunOptions extends SessionOptions {
  params?: Record<string, string | number | string[]>;
  /** A file of NAME=VALUE lines. `params` wins over it, and names that the job does not declare are passed over. */
  paramFile?: string;
  /** Where a relative path of the job starts: the file's own, or those in an object. Unset: the current folder. */
  folder?: string;
}

async function withBound<Result>(
  job: string | object,
  options: RunOptions,
  work: (session: Session, bound: Bound) => Promise<Result>,
): Promise<Result> {
  try {
    const definition = loadDefinition(job, options.folder);
    const params = Object.entries(options.params ?? {}).map(([name, value]): [string, ParameterValue] => [
      name,
      Array.isArray(value) ? value : String(value),
    ]);
    const names = params.map(([name]) => name);
    if (definition.kind === 'job')
      refuseUndeclared(
        names,
        definition.parameters.map(({ name }) => name),
      );
    const bound = bind(
      definition,
      new Map([...(options.paramFile ? readParameterFile(options.paramFile) : []), ...params]),
    );
    refuseUndeclared(names, declaredIn(bound));
    return await Session.inProject(definition, options).serve((session) => work(session, bound));
  } catch (error) {
    throw asRestageError(error);
  }
}

/** Runs a job or a sequence. It rejects with a RestageError. */
export function run(job: Job, options?: RunOptions): Promise<JobReport>;
export function run(sequence: Sequence, options?: RunOptions): Promise<SequenceReport>;
export function run(file: string, options?: RunOptions): Promise<RunReport>;
export function run(job: string | Job | Sequence, options: RunOptions = {}): Promise<RunReport> {
  return withBound(job, options, async (session, bound) => {
    if (bound.steps.length > 0) await checkAll(session, bound, false);
    return runAll(session, bound);
  });
}

/** Finds the mistakes of a job or a sequence without running it, and resolves to its warnings. */
export function check(job: string | Job | Sequence, options: RunOptions = {}): Promise<string[]> {
  return withBound(job, options, async (session, bound) =>
    (await checkAll(session, bound, true)).flatMap(({ warnings }) => [...warnings]),
  );
}

/** The plan of a job, or of each job of a sequence, as text. */
export function explain(job: string | Job | Sequence, options: RunOptions = {}): Promise<string> {
  return withBound(job, options, async (session, bound) =>
    (await checkAll(session, bound, true)).map(explainPlan).join('\n'),
  );
}
