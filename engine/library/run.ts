import type * as z from 'zod';
import { showPosition } from '../../config/diagnostics.ts';
import type { ParameterValue } from '../../config/parameters.ts';
import { showUnknowns } from '../../config/unknown.ts';
import type { JobReport, RunReport, SequenceReport } from '../contract/events.ts';
import type { CONTAINER, containerOptions } from '../jobs/container.ts';
import type { Definition, jobOptions, sequenceOptions } from '../jobs/definition.ts';
import { explainPlan } from '../jobs/explain.ts';
import type { linkChecks } from '../jobs/link-checks.ts';
import type { stepOptions } from '../jobs/steps/steps.ts';
import { definitionToRun, launch } from '../nights/launch.ts';
import { withMetrics } from '../nights/metrics/publishing.ts';
import { checkAll, definitionAt, prepare, type Prepared } from '../nights/prepare.ts';
import { restartOptions } from '../nights/recovery.ts';
import type { RunOptions } from '../nights/run-options.ts';
import { Session } from '../nights/session.ts';
import type { stages } from '../stages/index.ts';
import type { commonOptions } from '../stages/stage.ts';

type StageOf<Definition> = Definition extends { type: infer Type; options: infer Options extends z.ZodType }
  ? { type: Type } & z.input<Options> & z.input<typeof commonOptions>
  : never;

export type Stage =
  StageOf<(typeof stages)[number]> | ({ type: typeof CONTAINER } & z.input<typeof containerOptions>);

/** A job file as an object. */
export type Job = Omit<z.input<typeof jobOptions>, 'stages' | 'checks'> & {
  stages: Record<string, Stage>;
  checks?: z.input<typeof linkChecks>;
};

export type Sequence = Omit<z.input<typeof sequenceOptions>, 'steps'> & {
  steps: Record<string, z.input<typeof stepOptions>>;
};

/** Runs a job or a sequence. It rejects with a RestageError. */
export function run(job: Job, options?: RunOptions): Promise<JobReport>;
export function run(sequence: Sequence, options?: RunOptions): Promise<SequenceReport>;
export function run(file: string, options?: RunOptions): Promise<RunReport>;
export async function run(job: string | Job | Sequence, given: RunOptions = {}): Promise<RunReport> {
  const definition = await definitionToRun(job, given);
  if (!given.restart) return runDefinition(definition, given);
  const options = await restartOptions(job, given);
  return runDefinition(definitionAt(job, options), options);
}

export async function runDefinition(definition: Definition, options: RunOptions): Promise<RunReport> {
  if (options.checksFirst)
    await Session.inProject(definition, options).serve((session) => {
      const { before, sql } = definition.settings;
      // A step, a `before` command or SQL may make the data, and a resumed night may have no more need of it.
      const mayChange = definition.kind === 'sequence' || before || sql?.before || options.restart;
      return checkAll(
        session,
        prepare(definition, options, session.secrets).jobs,
        mayChange ? 'files' : 'mistakes',
      );
    });
  return withMetrics([definition], options, (watch) => launch(definition, watch(definition, options)));
}

async function withPrepared<Result>(
  job: string | object,
  options: RunOptions,
  work: (session: Session, prepared: Prepared) => Promise<Result>,
  onUnknown?: Definition['onUnknown'],
): Promise<Result> {
  const definition = { ...definitionAt(job, options), onUnknown };
  return await Session.inProject(definition, options).serve((session) =>
    work(session, prepare(definition, options, session.secrets)),
  );
}

/** Finds the mistakes of a job or a sequence without running it, and resolves to its warnings. */
export function check(job: string | Job | Sequence, options: RunOptions = {}): Promise<string[]> {
  const unknown = new Set<string>();
  let show = (warning: string): string => warning;
  const onUnknown: Definition['onUnknown'] =
    ({ document }) =>
    ({ name, at, shared }) => {
      show = showUnknowns;
      if (shared && !JSON.stringify(document.value).includes(name.replace(/^\$/, ''))) return;
      unknown.add(
        `${at ? `${showPosition(at)}: ` : ''}the parameter ${name} has no value, and a run needs one`,
      );
    };
  const work = async (session: Session, prepared: Prepared): Promise<string[]> => {
    const plans = await checkAll(session, prepared.jobs, 'all');
    return [...unknown, ...prepared.warnings, ...plans.flatMap(({ warnings }) => [...warnings])].map(
      (warning) => show(session.secrets.hide(warning)),
    );
  };
  return withPrepared(job, options, work, onUnknown);
}

/** The plan of a job, or of each job of a sequence, as text. */
export function explain(job: string | Job | Sequence, options: RunOptions = {}): Promise<string> {
  return withPrepared(job, options, async (session, prepared) =>
    (await checkAll(session, prepared.jobs, 'all')).map(explainPlan).join('\n'),
  );
}

export interface Preview {
  /** With secrets hidden. */
  params: Record<string, ParameterValue>;
  atMs: number;
  zone?: string;
  warnings: string[];
}

/** The parameters as a run with the same options would bind them. */
export function previewParams(job: string | Job | Sequence, options: RunOptions = {}): Promise<Preview> {
  return withPrepared(job, options, async ({ secrets }, { parameters, definition: { clock }, warnings }) => ({
    params: secrets.hideAll(parameters),
    atMs: clock.atMs,
    zone: clock.zone,
    warnings,
  }));
}
