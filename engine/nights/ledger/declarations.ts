// Which of its parameters a job or a sequence uses, and which of those follow the clock.
import { resolve } from 'node:path';
import { settingsIn } from '../../../config/document.ts';
import { type Declaration, mergeDeclarations } from '../../../config/parameters.ts';
import { scheduleExpressionsIn } from '../../../config/schedule-parameters.ts';
import { readSettingsFile } from '../../../config/settings-file.ts';
import type { Definition } from '../../jobs/definition.ts';
import { containersUsedBy } from '../../jobs/missing.ts';
import { orUndefined } from '../../../config/or-undefined.ts';

const used = new WeakMap<Definition, Declaration[]>();

export const followsClock = ({ value }: Declaration): boolean =>
  scheduleExpressionsIn(String(value)).length > 0;

/** All the text in which it may name a parameter. */
function textOf({ document, folder, routines, connections }: Definition): string {
  // Planning reports a container that cannot be read.
  const containers = containersUsedBy(document.value).map(
    (use) => orUndefined(() => readSettingsFile(resolve(folder, use), 'container')) ?? '',
  );
  return JSON.stringify([document.value, containers, routines, connections]);
}

/** Its own, and those of the project's that it names. */
export function usedDeclarations(definition: Definition): Declaration[] {
  const all = [...mergeDeclarations(definition.parameters).values()];
  if (!all.some(({ shared }) => shared)) return all;
  if (used.has(definition)) return used.get(definition)!;
  let text = textOf(definition);
  const isUsed = ({ name, shared }: Declaration): boolean =>
    !shared || new RegExp(`(?<!\\w)${name.replace(/^\$/, '').replace(/\W/g, '\\$&')}(?!\\w)`).test(text);
  // A default may name others.
  for (const own of [...all, ...all.toReversed()]) if (isUsed(own)) text += ` ${own.value}`;
  return used.set(definition, all.filter(isUsed)).get(definition)!;
}

/** The settings of each step, and of those within it, unchecked. */
export const nestedSteps = (steps: unknown): Record<string, unknown>[] =>
  Object.values(settingsIn(steps))
    .map(settingsIn)
    .flatMap((step) => [step, ...nestedSteps(step.steps)]);

/** The schedule expressions that its parameters, and those of its steps, are made from. */
export function expressionsOf(definition: Definition): string[] {
  const steps = definition.kind === 'sequence' ? nestedSteps(definition.members) : [];
  const values = usedDeclarations(definition).flatMap(({ value, secret }) => (secret ? [] : value));
  return [...values, ...steps.flatMap(({ params }) => Object.values(params ?? {}))].flatMap((value) =>
    scheduleExpressionsIn(String(value)),
  );
}
