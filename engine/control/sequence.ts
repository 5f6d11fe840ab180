import * as z from 'zod';
import {
  asRestageError,
  jobError,
  type RestageError,
  suggest,
  together,
  withNote,
} from '../../config/diagnostics.ts';
import type { Path } from '../../config/document.ts';
import { names, parseOptions, text } from '../../config/options.ts';
import {
  bindParameters,
  type Parameters,
  parameterValue,
  refuseUndeclared,
  substitute,
} from '../../config/parameters.ts';
import type { RunReport } from '../contract/events.ts';
import { type Definition, loadDefinition } from '../plan/definition.ts';
import type { JobPlan } from '../plan/job-plan.ts';
import type { Session } from './session.ts';

export const stepOptions = z.strictObject({
  job: text().describe('A job file, or another sequence.'),
  after: names().default([]).describe('Steps that must have succeeded.'),
  params: z
    .record(z.string(), parameterValue())
    .default({})
    .describe("Values for the job's parameters, over those of the sequence."),
});

/** A job or a sequence with its parameters bound. A sequence's steps are in an order in which they can run. */
export interface Bound {
  definition: Definition;
  parameters: Parameters;
  steps: (Bound & { name: string; after: string[] })[];
}

export function declaredIn({ definition, steps }: Bound): string[] {
  return [...definition.parameters.map(({ name }) => name), ...steps.flatMap(declaredIn)];
}

/** A job gets, of the values given to its sequence and bound there, those that it declares. */
export function bind(definition: Definition, given: Parameters, above: (string | undefined)[] = []): Bound {
  const parameters = bindParameters(definition.parameters, given);
  const bound: Bound = { definition, parameters, steps: [] };
  if (definition.kind === 'job') return bound;
  if (above.includes(definition.file))
    throw jobError('this sequence is a step of itself', { at: definition.document.position([]) });

  const own = new Set(definition.parameters.filter(({ shared }) => !shared).map(({ name }) => name));
  const passed = new Map([...given, ...[...parameters].filter(([name]) => own.has(name))]);
  const errors: RestageError[] = [];
  const visited = new Set<string>();
  const visit = (name: string, waiting: string[]): void => {
    const position = (path: Path) => definition.document.position(['steps', name, ...path]);
    if (waiting.includes(name))
      throw jobError(`the steps wait for each other: ${[...waiting, name].join(' after ')}`, {
        at: position([]),
      });
    if (visited.has(name)) return;
    visited.add(name);
    try {
      const { job, after, params } = parseOptions(
        stepOptions,
        substitute(definition.members[name], parameters, position),
        position,
      );
      for (const other of after) {
        if (Object.hasOwn(definition.members, other)) visit(other, [...waiting, name]);
        else
          throw jobError(`there is no step ${other}`, {
            at: position(['after']),
            hint: suggest(other, Object.keys(definition.members)),
          });
      }
      const step = bind(
        loadDefinition(job, definition.folder),
        new Map([...passed, ...Object.entries(params)]),
        [...above, definition.file],
      );
      refuseUndeclared(Object.keys(params), declaredIn(step), position(['params']));
      bound.steps.push({ ...step, name, after });
    } catch (error) {
      errors.push(asRestageError(error));
    }
  };
  for (const name of Object.keys(definition.members)) visit(name, []);
  if (errors.length > 0) throw together(errors);
  return bound;
}

/** Plans every job. With `strictly` unset, only mistakes in the jobs count: their data may yet come. */
export async function checkAll(
  session: Session,
  { definition, parameters, steps }: Bound,
  strictly: boolean,
): Promise<JobPlan[]> {
  const plans: JobPlan[] = [];
  const errors: RestageError[] = [];
  const note = (error: unknown): JobPlan[] => {
    if (strictly || asRestageError(error).kind === 'job') errors.push(asRestageError(error));
    return [];
  };
  if (definition.kind === 'job')
    plans.push(...(await session.check(definition, parameters).then((plan) => [plan], note)));
  for (const step of steps) plans.push(...(await checkAll(session, step, strictly).catch(note)));
  if (errors.length > 0) throw together(errors);
  return plans;
}

/** A failed step fails the sequence. The steps that do not wait for it still run. */
export async function runAll(session: Session, { definition, parameters, steps }: Bound): Promise<RunReport> {
  if (definition.kind === 'job') return session.run(definition, parameters);
  const startedMs = performance.now();
  const reports = new Map<string, RunReport>();
  const errors: RestageError[] = [];
  for (const step of steps) {
    if (!step.after.every((name) => reports.has(name))) continue;
    try {
      reports.set(step.name, await runAll(session, step));
    } catch (thrown) {
      const error = asRestageError(thrown);
      if (error.kind === 'stopped') throw error;
      errors.push(withNote(error, `The step ${step.name} of ${definition.name} failed.`));
    }
  }
  if (errors.length > 0) throw together(errors);
  const status = [...reports.values()].some((report) => report.status === 'warning') ? 'warning' : 'ok';
  return {
    sequence: definition.name,
    status,
    seconds: (performance.now() - startedMs) / 1000,
    steps: Object.fromEntries(reports),
  };
}
