// What a step runs, where that is a job or more steps.
import { dirname, resolve } from 'node:path';
import { jobError } from '../../../config/diagnostics.ts';
import type { BoundValue, Parameters } from '../../../config/parameters.ts';
import { nearestProjectFile } from '../../../config/project.ts';
import type { Secrets } from '../../../config/secrets.ts';
import { bind, type Bound } from '../bound.ts';
import { type Definition, loadDefinition } from '../definition.ts';
import { actionOf, isComputed, type Step, type StepLevel } from './steps.ts';

export function levelOf(bound: Bound, above: StepLevel['above'] = []): StepLevel {
  const { file, members, document } = bound.definition;
  if (file && above.includes(file))
    throw jobError('this sequence is a step of itself', { at: document.position([]) });
  return { ...bound, members, path: [], above: [...above, file] };
}

/** The level with more values, which its jobs get too. */
export function withValues(level: StepLevel, values: Iterable<[string, BoundValue]>): StepLevel {
  const added = [...values];
  const extend = (known: Parameters): Parameters => new Map([...known, ...added]);
  return { ...level, parameters: extend(level.parameters), passed: extend(level.passed) };
}

export function innerLevel(level: StepLevel, { path }: Step, members: Record<string, unknown>): StepLevel {
  return { ...level, path, members };
}

/** The steps within a step, or those of the sequence that it runs, as far as they are known beforehand. */
export function levelWithin(level: StepLevel, step: Step, secrets: Secrets): StepLevel | undefined {
  const { steps, job, params } = actionOf(level, step);
  if (steps) return innerLevel(level, step, steps);
  const definition = job === undefined ? undefined : definitionFor(level, job);
  if (definition?.kind !== 'sequence') return undefined;
  const given = Object.entries(params).flatMap(([name, value]) =>
    isComputed(value) ? [] : [[name, value] as const],
  );
  return levelOf(bind(definition, new Map([...level.passed, ...given]), secrets), level.above);
}

export function definitionFor(
  { definition: { folder, project, clock, onUnknown } }: StepLevel,
  file: string,
): Definition {
  // A check runs nothing that could change the project's file, so it need not read that again for each step.
  const isKnown =
    onUnknown && project.file && nearestProjectFile(dirname(resolve(folder, file))) === project.file;
  return loadDefinition(file, folder, {
    env: project.env,
    clock,
    onUnknown,
    project: isKnown ? project : undefined,
  });
}
