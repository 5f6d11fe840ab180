// KeyMgtGetNextValue is built in, and each of its counters is a key domain.
import { orUndefined } from '../../../../config/or-undefined.ts';
import { checkDomainName } from '../../../../partitions/stores/key-domain.ts';
import type { Conversion } from '../conversion.ts';
import type { Repository } from '../repository.ts';
import { constantOf, replaceCalls } from './calls.ts';

const NEXT_KEY = /^KeyMgtGetNextValue(Concurrent)?$/i;
const NAME = /[\p{L}_][\p{L}\p{N}_$]*/gu;

/** Whether some code names it, or names a routine that does. */
export function takesKeys(code: string, repository: Repository, seen = new Set<string>()): boolean {
  return (code.match(NAME) ?? []).some((name) => {
    const { Source = '', Definition = '' } = repository.routines.get(name.toLowerCase())?.values ?? {};
    const isNew = seen.size < seen.add(name).size;
    return NEXT_KEY.test(name) || (isNew && takesKeys(`${Source} ${Definition}`, repository, seen));
  });
}

/** `isKnown` tells whether a name has its value before any row is read. */
export function checkNextKeys(conversion: Conversion, raw: string, isKnown: (name: string) => boolean): void {
  if (!takesKeys(raw, conversion.repository)) return;
  conversion.note(
    "a counter of KeyMgtGetNextValue is a key domain: restage keys create NAME --start NEXT, with DataStage's next value",
  );
  replaceCalls(raw, NEXT_KEY, ([counter]) => {
    const name = constantOf(counter);
    const isFit =
      name === undefined
        ? counter.split(':').every((part) => constantOf(part.trim()) !== undefined || isKnown(part.trim()))
        : orUndefined(() => (checkDomainName(name), true));
    if (!isFit) conversion.gap('routine', 'KeyMgtGetNextValue', `${counter} cannot name a key domain`);
    return undefined;
  });
}
