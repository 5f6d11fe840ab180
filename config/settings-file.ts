import { readFileSync, statSync } from 'node:fs';
import { asRestageError, errorCode, jobError, RestageError } from './diagnostics.ts';
import { formatBytes, limits } from './limits.ts';

/** Reads a file that users write by hand: a job, a schema, config.apt. */
export function readSettingsFile(file: string, what: string): string {
  try {
    if (statSync(file).size > limits.settingsFileBytesMax) {
      throw jobError(`a ${what} may have at most ${formatBytes(limits.settingsFileBytesMax)}`, {
        at: { file },
      });
    }
    return new TextDecoder('utf-8', { fatal: true }).decode(readFileSync(file));
  } catch (error) {
    if (errorCode(error) === 'ENOENT') throw jobError(`there is no such ${what}`, { at: { file } });
    if (error instanceof TypeError) throw jobError(`a ${what} must be saved as UTF-8`, { at: { file } });
    throw new RestageError('job', asRestageError(error, file).diagnostics);
  }
}
