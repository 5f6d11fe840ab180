import * as fs from 'node:fs';
import { dirname, isAbsolute } from 'node:path';
import { errorCode, runError } from '../../config/diagnostics.ts';
import { orUndefined } from '../../config/or-undefined.ts';
import { u8 } from '../kernels/heap.ts';
import { blaming, disk, ifPresent, type OpenFile, PRIVATE, succeeds } from './disk.ts';

export function openFile(path: string, flags: 'r' | 'r+' = 'r'): OpenFile {
  return { path, descriptor: fs.openSync(path, flags) };
}

export function closeFile({ descriptor }: OpenFile): void {
  fs.closeSync(descriptor);
}

export function withFile<Result>(file: OpenFile, work: (file: OpenFile) => Result): Result {
  try {
    return work(file);
  } finally {
    closeFile(file);
  }
}

/** Reads exactly this many bytes into the heap, or into another buffer. */
export function readInto(
  { path, descriptor, onRead }: OpenFile,
  address: number,
  bytes: number,
  position: number,
  buffer: Uint8Array = u8,
): void {
  for (let done = 0; done < bytes;) {
    const read = blaming(path, () =>
      fs.readSync(descriptor, buffer, address + done, bytes - done, position + done),
    );
    if (read === 0) throw runError('the file became shorter while it was being read', { at: { file: path } });
    done += read;
  }
  onRead?.(buffer.subarray(address, address + bytes), position);
}

export function readBytes(file: OpenFile, bytes: number, position: number): Buffer {
  const buffer = Buffer.allocUnsafeSlow(bytes);
  readInto(file, 0, bytes, position, buffer);
  return buffer;
}

export function writeFrom(file: OpenFile, start: number, end: number, position: number): void {
  disk.write(file, u8.subarray(start, end), position);
}

export function writeWhole(path: string, content: string | Uint8Array, mode?: number): void {
  withFile(disk.create(path, mode), (file) =>
    disk.write(file, typeof content === 'string' ? Buffer.from(content) : content, 0),
  );
}

/** Replaces a small file durably and all at once. The caller must be its only writer. */
export function replaceDurably(path: string, content: string | Uint8Array, mode?: number): void {
  writeWhole(`${path}.new`, content, mode);
  const old = fs.statSync(path, { throwIfNoEntry: false });
  if (old) copyAccess(`${path}.new`, old, old.mode);
  disk.sync(`${path}.new`);
  disk.rename(`${path}.new`, path);
  disk.sync(dirname(path));
}

/** Makes a folder and those above it, durably. Returns the ones that it made, innermost first. */
export function makeFolders(folder: string, mode = PRIVATE): string[] {
  if (fs.existsSync(folder)) return [];
  const made = makeFolders(dirname(folder), mode);
  try {
    disk.makeFolder(folder, mode);
  } catch (error) {
    if (errorCode(error) !== 'EEXIST') throw error;
  }
  disk.sync(dirname(folder));
  return [folder, ...made];
}

/** Gives a file another's owner and group, and a mode. If the group cannot be set, the file's own gets no access. */
export function copyAccess(path: string, { uid, gid }: fs.Stats, mode: number): void {
  const own = fs.statSync(path);
  try {
    if (own.gid !== gid || own.uid !== uid) fs.chownSync(path, process.getuid!() === 0 ? uid : -1, gid);
  } catch {
    if (own.gid !== gid) mode &= ~0o070;
  }
  if ((own.mode ^ mode) & 0o777) fs.chmodSync(path, mode & 0o777);
}

export function removeIfEmpty(folder: string): void {
  succeeds(() => fs.rmdirSync(folder));
}

export function isFile(path: string): boolean {
  return isAbsolute(path) && (orUndefined(() => fs.statSync(path).isFile()) ?? false);
}

/** The names in a folder; none if there is no folder. */
export function namesIn(folder: string): string[] {
  let names: string[] = [];
  ifPresent(() => (names = fs.readdirSync(folder)));
  return names;
}

/** Changes whenever the file does: no program can set a change time. */
export function identityOf(file: string | OpenFile): string | undefined {
  const stats =
    typeof file === 'string'
      ? fs.statSync(file, { bigint: true, throwIfNoEntry: false })
      : fs.fstatSync(file.descriptor, { bigint: true });
  return stats && [stats.dev, stats.ino, stats.size, stats.mtimeNs, stats.ctimeNs].join(':');
}

export const sizeIn = (identity: string): number => Number(identity.split(':')[2]);
export const modifiedIn = (identity: string): string => identity.split(':')[3];

/** Such a path stands for whatever the process was given, which may look like an ordinary file. */
export const isStandardStream = (path: string): boolean => /^\/dev\/(std|fd\/)/.test(path);
