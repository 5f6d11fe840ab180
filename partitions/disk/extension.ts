// An append to a large file is made in place. Its staged file has only the new bytes, at the offsets that they will have.
import { statSync } from 'node:fs';
import { dirname } from 'node:path';
import { runError, showPath } from '../../config/diagnostics.ts';
import { disk, type OpenFile } from './disk.ts';
import { openFile, readBytes, withFile } from './files.ts';

const BLOCK_BYTES = 1024 * 1024;

export interface Extension {
  /** How many of the file's bytes stay, and how many it had. */
  kept: number;
  size: number;
}

function* blocks(file: OpenFile, start: number, end: number): Generator<[Buffer, number]> {
  for (let at = start; at < end; at += BLOCK_BYTES)
    yield [readBytes(file, Math.min(BLOCK_BYTES, end - at), at), at];
}

/** Whether the file has grown by nothing but a start of the new bytes. A power cut may leave zeros in their place. */
function isUntouched(target: string, staged: OpenFile, end: number, { size }: Extension): boolean {
  const now = statSync(target, { throwIfNoEntry: false })?.size ?? -1;
  if (now <= size) return now === size;
  return withFile(openFile(target), (file) => {
    for (const [found, at] of blocks(file, size, Math.min(now, end))) {
      const own = readBytes(staged, found.length, at);
      if (found.some((byte, index) => byte !== own[index] && byte !== 0)) return false;
    }
    return true;
  });
}

/** It may be repeated after a crash. */
export function extend(target: string, stagedPath: string, extension: Extension): void {
  const end = statSync(stagedPath).size;
  withFile(openFile(stagedPath), (staged) => {
    if (!isUntouched(target, staged, end, extension))
      throw runError('another program has changed this file while an append to it was unfinished', {
        at: { file: target },
        hint: `Put the file back as it was; or remove ${showPath(dirname(stagedPath))}, which has the rows to append.`,
      });
    withFile(openFile(target, 'r+'), (file) => {
      for (const [bytes, at] of blocks(staged, extension.kept, end)) disk.write(file, bytes, at);
    });
  });
  disk.sync(target);
  disk.remove(stagedPath);
}
