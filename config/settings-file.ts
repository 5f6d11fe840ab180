import { readFileSync, statSync } from 'node:fs';
import {
  asRestageError,
  errorCode,
  jobError,
  type Position,
  RestageError,
  showCount,
} from './diagnostics.ts';
import { formatBytes, limits } from './limits.ts';

/** Reads a file that users write by hand: a job, a schema, config.apt. Unless `isStrict`, what is not UTF-8 becomes U+FFFD. */
export function readSettingsFile(file: string, what: string, isStrict = true): string {
  try {
    if (statSync(file).size > limits.settingsFileBytesMax) {
      throw jobError(`a ${what} may have at most ${formatBytes(limits.settingsFileBytesMax)}`, {
        at: { file },
      });
    }
    return new TextDecoder('utf-8', { fatal: isStrict }).decode(readFileSync(file));
  } catch (error) {
    if (errorCode(error) === 'ENOENT')
      throw jobError(`there is no such ${what}`, { at: { file }, isAbsent: what.includes('schema') });
    if (error instanceof TypeError) throw jobError(`a ${what} must be saved as UTF-8`, { at: { file } });
    throw new RestageError('job', asRestageError(error, file).diagnostics);
  }
}

const EXTENTS = {
  depth: [limits.settingsDepthMax, `settings may be at most ${limits.settingsDepthMax} levels deep`],
  tokens: [
    limits.settingsTokensMax,
    `a file or a piece of SQL may have at most ${showCount(limits.settingsTokensMax)} words and marks`,
  ],
  values: [
    limits.settingsValuesMax,
    `with any aliases written out, a file may have at most ${showCount(limits.settingsValuesMax)} names and values`,
  ],
  characters: [
    limits.settingsFileBytesMax,
    `with any aliases or parameters written out, settings may have at most ${formatBytes(limits.settingsFileBytesMax)}`,
  ],
} as const;

/** The message for settings that have gone past a limit. */
export function excessOf(extent: keyof typeof EXTENTS, amount: number): string | undefined {
  return amount > EXTENTS[extent][0] ? EXTENTS[extent][1] : undefined;
}

export function requireWithin(
  extent: keyof typeof EXTENTS,
  amount: number,
  at: () => Position | undefined,
): void {
  const excess = excessOf(extent, amount);
  if (excess) throw jobError(excess, { at: at() });
}
