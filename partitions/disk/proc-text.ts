import { readFileSync } from 'node:fs';

/** What Linux says in a file under /proc. Other systems say nothing. */
export function procText(name: string): string | undefined {
  try {
    return readFileSync(`/proc/${name}`, 'utf8');
  } catch {
    return undefined;
  }
}
