// What files were like when a step took them, and whether they still have those bytes.
import { statSync } from 'node:fs';
import { relative } from 'node:path';
import { digestOf, hasContent } from '../../../partitions/disk/content.ts';
import { identityOf, isFile, sizeIn } from '../../../partitions/disk/files.ts';
import { GLOB, matching } from '../../io/files/find.ts';
import { isDataFile } from '../../io/files/partition-folders.ts';
import type { Ledger } from './ledger.ts';
import type { FileState, FileStates, InputRecord } from './records.ts';

/** So much of a file may be read for its digest alone. A larger one is known only by its identity. */
export const UNREAD_BYTES_MAX = 64 * 1024 * 1024;
/** In place of the identity of what gives its bytes only once. */
export const PIPE = 'pipe';

export const changedMsIn = (identity: string): number => Number(identity.split(':').at(-1)) / 1e6;

/** For files that no task reads. Those that are not there are left out. */
export function statesOf(ledger: Ledger, paths: Iterable<string>): FileStates {
  const states: FileStates = {};
  for (const path of [...paths].filter(isFile)) {
    const identity = identityOf(path)!;
    const size = sizeIn(identity);
    try {
      states[ledger.placeOf(path)] = {
        identity,
        content: size <= UNREAD_BYTES_MAX ? [digestOf(path, 0, size)] : undefined,
      };
    } catch {
      // A file that cannot be read now is for its step to report.
    }
  }
  return states;
}

/** A file that the run itself has changed is none of its inputs. One that it has moved away is. */
export function unchanged(ledger: Ledger, files: FileStates): FileStates {
  const isKept = ([place, { identity }]: [string, FileState]): boolean =>
    (ledger.identityAt(place) ?? identity) === identity;
  return Object.fromEntries(Object.entries(files).filter(isKept));
}

/** Undefined where it is gone. */
export function isAsItWas(path: string, { identity, content }: FileState): boolean | undefined {
  const now = identityOf(path);
  if (now === undefined) return undefined;
  return (
    now === identity ||
    (content !== undefined && sizeIn(now) === sizeIn(identity) && hasContent(path, content))
  );
}

/** The files that an input's path stands for now. */
export async function presentFilesOf(ledger: Ledger, { place, isClosed }: InputRecord): Promise<string[]> {
  const [path, { folder }] = [ledger.pathOf(place)!, ledger.history.project];
  const stats = isClosed ? undefined : statSync(path, { throwIfNoEntry: false });
  if (stats?.isDirectory())
    return (await matching('**/*', path)).filter((file) => isDataFile(relative(path, file)));
  if (stats) return [path];
  return !isClosed && GLOB.test(place) ? matching(relative(folder, path), folder) : [];
}

/** Notes which files the run's own commands have taken away. */
export function noteGone(ledger: Ledger, files: FileStates): void {
  for (const [place, state] of Object.entries(files))
    state.isGone = ledger.identityAt(place) === undefined || undefined;
}
