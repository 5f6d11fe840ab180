// Some functions need code that a thread loads only when a job calls them.
import { loadDigest } from './functions/digests.ts';
import { loadUserModule } from './user/module.ts';

/** Each name is a function's `loads`: a digest's name, or the URL of a user's module. */
export async function loadFunctions(names: readonly string[]): Promise<void> {
  for (const name of names) await (name.startsWith('file:') ? loadUserModule(name) : loadDigest(name));
}
