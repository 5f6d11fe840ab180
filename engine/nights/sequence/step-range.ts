// A run of only some of a sequence's steps.
import { jobError, suggest } from '../../../config/diagnostics.ts';
import { type Step, withFollowers } from '../../jobs/steps/steps.ts';

export interface StepRange {
  /** Only this step of a sequence runs, and those after it. The steps that they wait for count as done. */
  startAt?: string;
  /** Only this step runs, and those before it. */
  endAt?: string;
}

export function leftOut(steps: Step[], { startAt, endAt }: StepRange): Step[] {
  const names = steps.map(({ name }) => name);
  const unknown = [startAt, endAt].find((name) => name !== undefined && !names.includes(name));
  if (unknown) throw jobError(`there is no step ${unknown}`, { hint: suggest(unknown, names) });
  const later = withFollowers(steps, ({ name }) => name === startAt);
  const handling = withFollowers(steps, ({ handler }) => handler);
  const earlier = new Set([endAt]);
  for (const { name, after } of steps.toReversed())
    if (earlier.has(name)) for (const [other] of after) earlier.add(other);
  const computes = ({ action }: Step): boolean => action.variables !== undefined;
  return steps.filter(
    (step) =>
      !handling.has(step.name) &&
      ((startAt && !later.has(step.name) && !computes(step)) || (endAt && !earlier.has(step.name))),
  );
}
