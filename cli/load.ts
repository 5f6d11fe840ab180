// Starts a bundle from the bytecode that the build left beside it, which saves a third of a small run.
// Node 20 has no compile cache of its own.
import { existsSync, readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { Script } from 'node:vm';

export function load(name: string): { exports: unknown; script: Script; codePath: string } {
  const filename = join(__dirname, 'bundles', `${name}.cjs`);
  const codePath = `${filename}.${process.version}-${process.arch}`;
  const cachedData = existsSync(codePath) ? readFileSync(codePath) : undefined;
  const script = new Script(readFileSync(filename, 'latin1'), { filename, cachedData });
  const module = { exports: {} };
  script.runInThisContext()(module, createRequire(filename), pathToFileURL(filename).href);
  return { exports: module.exports, script, codePath };
}

/** Code that comes from bytecode cannot import for itself. */
export const importModule = (url: string): Promise<unknown> => import(url);
