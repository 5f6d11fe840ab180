import { isUtf8 } from 'node:buffer';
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

/** Names the first line that is not UTF-8, or the encoding that a byte-order mark tells. */
function notUtf8(file: string, what: string, bytes: Buffer): RestageError {
  const isUtf16 = ['fffe', 'feff'].includes(bytes.toString('hex', 0, 2));
  const lines = bytes.toString('latin1').split('\n');
  const line = 1 + lines.findIndex((own) => !isUtf8(Buffer.from(own, 'latin1')));
  const cause = isUtf16
    ? 'this one is UTF-16'
    : 'this line is in another encoding, such as GBK or Windows-1252';
  return jobError(`a ${what} must be saved as UTF-8, and ${cause}`, {
    at: isUtf16 ? { file } : { file, line },
    hint: `To convert it: iconv -f ${isUtf16 ? 'UTF-16' : 'ENCODING'} -t UTF-8`,
  });
}

/** Reads a file that users write by hand: a job, a schema, config.apt. Unless `isStrict`, what is not UTF-8 becomes U+FFFD. */
export function readSettingsFile(file: string, what: string, isStrict = true): string {
  try {
    if (statSync(file).size > limits.settingsFileBytesMax) {
      throw jobError(`a ${what} may have at most ${formatBytes(limits.settingsFileBytesMax)}`, {
        at: { file },
      });
    }
    const bytes = readFileSync(file);
    if (isStrict && !isUtf8(bytes)) throw notUtf8(file, what, bytes);
    return new TextDecoder().decode(bytes);
  } catch (error) {
    if (errorCode(error) === 'ENOENT')
      throw jobError(`there is no such ${what}`, { at: { file }, isAbsent: what.includes('schema') });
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
