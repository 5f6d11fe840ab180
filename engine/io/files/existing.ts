import { type Stats, statSync } from 'node:fs';
import { runError } from '../../../config/diagnostics.ts';
import type { WriteOptions } from './options.ts';

/** What is at a target now, if the mode allows anything to be. */
export function existingFile(path: string, mode: WriteOptions['mode']): Stats | undefined {
  const stats = statSync(path, { throwIfNoEntry: false });
  if (stats?.isDirectory()) throw runError('this is a folder, not a file', { at: { file: path } });
  if (stats?.isFile() && mode === 'create') {
    throw runError('the file already exists', {
      at: { file: path },
      hint: 'To write over it, set mode: replace',
    });
  }
  return stats;
}
