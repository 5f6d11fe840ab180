import { mergeDeclarations, bindParameters, type Parameters } from '../../config/parameters.ts';
import type { Secrets } from '../../config/secrets.ts';
import { hasStandIn } from '../../config/stand-ins.ts';
import type { Definition } from './definition.ts';

/** A job or a sequence with its parameters bound. */
export interface Bound {
  definition: Definition;
  parameters: Parameters;
  /** What a sequence hands its steps: the values that it was given, and those of the parameters that it declares itself. */
  passed: Parameters;
}

export function bind(definition: Definition, given: Parameters, secrets: Secrets): Bound {
  const parameters = bindParameters(
    definition.parameters,
    given,
    definition.clock,
    definition.onStandIn?.(definition),
  );
  const declared = mergeDeclarations(definition.parameters);
  for (const [name, value] of parameters)
    if (declared.get(name)!.secret && !hasStandIn(value))
      for (const secret of [value].flat()) secrets.add(secret);
  const own = [...parameters].filter(([name]) => !declared.get(name)!.shared);
  return { definition, parameters, passed: new Map([...given, ...own]) };
}
