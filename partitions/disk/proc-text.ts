import { readFileSync } from 'node:fs';
import { orUndefined } from '../../config/or-undefined.ts';

/** What Linux says in a file under /proc. Other systems say nothing. */
export function procText(name: string): string | undefined {
  return orUndefined(() => readFileSync(`/proc/${name}`, 'utf8'));
}
