import { closeSync, openSync, rmSync, symlinkSync } from 'node:fs';
import { resolve } from 'node:path';
import { uniqueId } from './unique-id.ts';

/** Opens a name and not its contents, so it takes a socket too. Node has no constant for it. */
const O_PATH = 0o10000000;

/** A socket's address has room for about 100 bytes, so the socket or its folder is reached by a short name. */
export async function viaShortPath<Result>(
  path: string,
  work: (short: string) => Promise<Result>,
): Promise<Result> {
  if (process.platform === 'linux') {
    const descriptor = openSync(path, O_PATH);
    return work(`/proc/self/fd/${descriptor}`).finally(() => closeSync(descriptor));
  }
  const link = `/tmp/${uniqueId()}`;
  symlinkSync(resolve(path), link);
  return work(link).finally(() => rmSync(link));
}
