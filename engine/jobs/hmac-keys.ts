// Keeps the keys of HMAC out of the history: one that is no secret is refused before the run is recorded.
import { settingsIn } from '../../config/document.ts';
import { orUndefined } from '../../config/or-undefined.ts';
import { bindParameters, type Declaration, type Parameters, valueNamed } from '../../config/parameters.ts';
import { type Secrets, shownKeyError } from '../../config/secrets.ts';
import { isUnknown } from '../../config/unknown.ts';
import { addSecretsOf } from './bound.ts';
import { CONTAINER, type StageLevel } from './container.ts';
import type { Definition } from './definition.ts';
import { hmacKeysIn } from './hmac-calls.ts';
import { StageList } from './stage-list.ts';

const bare = (name: string): string => name.replace(/^\$/, '');

const hasContainers = ({ members }: Definition): boolean =>
  Object.values(members).some((stage) => settingsIn(stage).type === CONTAINER);

/** Until its parameters are bound, there is no telling which of them a container takes for a key. */
export const mayBeHmacKey = (definition: Definition, name: string): boolean =>
  hasContainers(definition) || hmacKeysIn(definition).flat().includes(bare(name));

/** Planning reports their mistakes and warnings. */
function containersOf(definition: Definition, parameters: Parameters): StageLevel[] {
  if (!hasContainers(definition)) return [];
  return [...(orUndefined(() => new StageList(definition, parameters))?.containers.values() ?? [])];
}

/** What a container declares a secret becomes one. HMAC itself refuses a key that only the run computes. */
export function refuseShownKeys(job: Definition, given: Parameters, secrets: Secrets): void {
  const definition = { ...job, clock: { ...job.clock, warn: undefined } };
  const values = orUndefined(() => bindParameters(definition.parameters, given, definition.clock)) ?? given;
  const containers = containersOf(definition, values);
  addSecretsOf(definition.parameters, values, secrets);
  for (const { declarations = [], parameters } of containers) addSecretsOf(declarations, parameters, secrets);
  const shown = (parameters: Parameters, name: string): string => {
    const value = valueNamed(parameters, bare(name));
    return !value || isUnknown(value) || secrets.isIn(String(value)) ? '' : String(value);
  };
  const root = { definition, parameters: values, declarations: definition.parameters };
  for (const level of [root, ...containers]) {
    const settings = 'members' in level ? { stages: level.members } : undefined;
    const [name] =
      hmacKeysIn(level.definition, settings).find((names) =>
        names.every((own) => shown(level.parameters, own)),
      ) ?? [];
    if (name === undefined) continue;
    // A container may have the job's parameter under another name.
    const isSource = (own: Declaration): boolean => shown(values, own.name) === shown(level.parameters, name);
    const isNamed = (own: Declaration): boolean => bare(own.name) === name;
    throw shownKeyError(
      definition.parameters.findLast((own) => isSource(own) && isNamed(own)) ??
        definition.parameters.findLast(isSource) ??
        level.declarations?.findLast(isNamed),
    );
  }
}
