// What a step leaves for others to read, as STEP.NAME.
import { asRestageError } from '../../../config/diagnostics.ts';
import { jobNameOf } from '../../jobs/definition.ts';
import { namesOf, type StepLevel } from '../../jobs/steps/steps.ts';
import type { Outcome } from '../ledger/records.ts';

export const JOB_STATUS: Record<string, string> = { ok: '1', warning: '2', failed: '3', 'not run': '99' };
export const DONE: Outcome = { report: { status: 'ok' } };
export const NOT_RUN: Outcome = { report: { status: 'not run' } };

export const failed = (error: unknown): Outcome => ({
  report: { status: 'failed' },
  error: asRestageError(error),
});

export const named = (step: string, values: Record<string, string>): [string, string][] =>
  Object.entries(values).map(([result, value]) => [`${step}.${result}`, value]);

export function resultsOf(step: string, { results, report }: Outcome, job: unknown = ''): [string, string][] {
  return named(step, {
    $JobName: jobNameOf(String(job)),
    $UserStatus: '',
    $ReturnValue: '',
    $CommandOutput: '',
    $Completed: '0',
    ...results,
    $JobStatus: JOB_STATUS[report.status],
  });
}

/** In BASIC, a variable or a result can be read before its step has run. */
export function withBlanks(level: StepLevel): StepLevel {
  const { steps, variables } = namesOf(level.members);
  const blanks = [
    ...steps.flatMap((step) => resultsOf(step, NOT_RUN)),
    ...variables.map((name): [string, string] => [name, '']),
  ];
  return { ...level, parameters: new Map([...blanks, ...level.parameters]) };
}
