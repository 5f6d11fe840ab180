// The parameters that a file uses as keys of HMAC. They are found in its text, since a run is recorded before it is planned.
import { jobError } from '../../config/diagnostics.ts';
import { textsIn } from '../../config/document.ts';
import { orUndefined } from '../../config/or-undefined.ts';
import { type Parameters, referencesIn, valueNamed } from '../../config/parameters.ts';
import { type Secrets, shownKeyError } from '../../config/secrets.ts';
import { isUnknown } from '../../config/unknown.ts';
import { parseExpression, type Syntax } from '../expression/syntax.ts';
import type { Definition } from './definition.ts';

const bare = (name: string): string => name.replace(/^\$/, '');

function namesIn(syntax: Syntax): string[] {
  if (syntax.kind === 'call') return syntax.args.flatMap(namesIn);
  return syntax.kind === 'name' || syntax.kind === 'parameter' ? [syntax.text] : referencesIn(syntax.text);
}

function keysIn(syntax: Syntax): string[][] {
  if (syntax.kind !== 'call') return [];
  const own = /^hmac$/i.test(syntax.name) ? syntax.args.slice(1, 2).flatMap(namesIn).map(bare) : [];
  return [...(own.length > 0 ? [own] : []), ...syntax.args.flatMap(keysIn)];
}

/** For each call, the names that its key is made of. */
function keysOf({ document, dialect }: Definition): string[][] {
  return textsIn(document.value)
    .filter((text) => /hmac\s*\(/i.test(text))
    .flatMap(
      (text) =>
        orUndefined(() => keysIn(parseExpression(text, dialect, (message) => jobError(message)))) ?? [],
    );
}

export const isHmacKey = (definition: Definition, name: string): boolean =>
  keysOf(definition).flat().includes(bare(name));

/** HMAC itself refuses the keys that reach it in other ways, as through a shared container. */
export function refuseShownKeys(definition: Definition, values: Parameters, secrets: Secrets): void {
  const declarationsOf = (name: string) => definition.parameters.filter((own) => bare(own.name) === name);
  const isShown = (name: string): boolean => {
    const value = valueNamed(values, name);
    if (!value || isUnknown(value) || declarationsOf(name).some(({ secret }) => secret)) return false;
    return !secrets.isIn(String(value));
  };
  const [name] = keysOf(definition).find((names) => names.every(isShown)) ?? [];
  if (name !== undefined) throw shownKeyError(declarationsOf(name).at(-1));
}
