// What a commit leaves on disk, and how it is finished or undone. Beside each target is a folder that holds:
//   staged-ID    the new file, until it is renamed into place
//   fresh-ID     the name prefixes of data files that are garbage unless ID commits
//   intent-ID    where the journal will be, the commit's first target (there, all of them), and the files that it makes obsolete
//   journal-ID   an empty file, at the first target only. The commit has happened exactly if it exists.
// Every step can be repeated, and none relies on a removal having been synced.
import { existsSync, readFileSync } from 'node:fs';
import { basename, dirname, join, relative, resolve } from 'node:path';
import { runError } from '../../config/diagnostics.ts';
import { disk, ifPresent } from './disk.ts';
import { extend, type Extension } from './extension.ts';
import { namesIn, removeIfEmpty, writeWhole } from './files.ts';

const VERSION = 2;

interface Intent {
  journal: string[];
  targets: string[];
  obsolete: string[];
  extension?: Extension;
}

export function sideFolderOf(target: string): string {
  return join(dirname(target), `.${basename(target)}.restage`);
}

export function sideFile(
  target: string,
  kind: 'staged' | 'fresh' | 'intent' | 'journal',
  id: string,
): string {
  return join(sideFolderOf(target), `${kind}-${id}`);
}

type PathLists = Record<string, string[]>;

const mapPaths = (lists: PathLists, change: (path: string) => string): PathLists =>
  Object.fromEntries(Object.entries(lists).map(([name, paths]) => [name, paths.map(change)]));

/** Paths are relative, so that a folder can be mounted elsewhere before it is recovered. */
export function writePaths(file: string, lists: PathLists, extension?: Extension): void {
  const paths = mapPaths(lists, (path) => relative(dirname(file), path));
  writeWhole(file, JSON.stringify({ version: VERSION, paths, extension }));
}

/** A file that is absent or torn was never synced, so nothing relied on it. */
function readPaths<Lists>(file: string): Lists | undefined {
  let content: { version: number; paths: PathLists; extension?: Extension } | undefined;
  try {
    ifPresent(() => (content = JSON.parse(readFileSync(file, 'utf8'))));
  } catch (error) {
    if (!(error instanceof SyntaxError)) throw error;
  }
  if (!content) return undefined;
  if (content.version > VERSION)
    throw runError('a newer restage left this commit unfinished', { at: { file } });
  const paths = mapPaths(content.paths, (path) => resolve(dirname(file), path));
  return { ...paths, extension: content.extension } as Lists;
}

function rollForward(target: string, id: string): void {
  if (!existsSync(sideFolderOf(target))) return;
  const intent = readPaths<Intent>(sideFile(target, 'intent', id));
  const staged = sideFile(target, 'staged', id);
  ifPresent(() =>
    intent?.extension ? extend(target, staged, intent.extension) : disk.rename(staged, target),
  );
  disk.sync(dirname(target));
  ifPresent(() => disk.sync(sideFolderOf(target)));
  for (const file of intent?.obsolete ?? []) disk.remove(file);
  disk.remove(sideFile(target, 'fresh', id));
}

/** Publishes every target of a commit whose journal exists. It needs no lock but one of theirs. */
export function finishCommit(id: string, journal: string, targets: string[]): void {
  for (const target of targets) rollForward(target, id);
  // A journal of format 1 whose id has a dot is the only proof of an append, until its job runs again.
  if (!id.includes('.')) disk.remove(journal);
  for (const target of targets) disk.remove(sideFile(target, 'intent', id));
}

export function rollBack(target: string, id: string): void {
  const staged = sideFile(target, 'staged', id);
  // Once the staged file has been renamed, the fresh files are the live ones.
  const fresh = existsSync(staged)
    ? readPaths<{ prefixes: string[] }>(sideFile(target, 'fresh', id))
    : undefined;
  for (const prefix of fresh?.prefixes ?? []) {
    const names = namesIn(dirname(prefix)).filter((name) => name.startsWith(basename(prefix)));
    for (const name of names) disk.remove(join(dirname(prefix), name));
  }
  disk.remove(sideFile(target, 'intent', id));
  disk.remove(sideFile(target, 'fresh', id));
  disk.remove(staged);
}

/** The commits that have left these kinds of file beside a target. */
export function commitsAt(target: string, kinds: string): string[] {
  const pattern = new RegExp(`^(?:${kinds})-(.+)$`);
  return [...new Set(namesIn(sideFolderOf(target)).flatMap((name) => pattern.exec(name)?.[1] ?? []))];
}

/** Finishes or undoes whatever dead runs left at a target. The caller holds its lock. */
export function recover(target: string): void {
  for (const id of commitsAt(target, 'staged|fresh|intent')) {
    const intent = readPaths<Intent>(sideFile(target, 'intent', id));
    if (intent && existsSync(intent.journal[0])) {
      disk.sync(dirname(intent.journal[0]));
      const { targets } = readPaths<Intent>(sideFile(intent.targets[0], 'intent', id)) ?? intent;
      finishCommit(id, intent.journal[0], targets);
      for (const other of targets) removeIfEmpty(sideFolderOf(other));
    } else if (
      intent &&
      !existsSync(dirname(intent.targets[0])) &&
      existsSync(sideFile(target, 'staged', id))
    ) {
      throw runError(`an interrupted run also wrote to ${dirname(intent.targets[0])}, which is gone`, {
        at: { file: target },
        hint: 'Mount that folder, so that the run can be finished; or create it, to have the run undone.',
      });
    } else rollBack(target, id);
  }
}
