import * as fs from 'node:fs';
import { asRestageError, errorCode } from '../../config/diagnostics.ts';

/** An open file that knows its name, for messages. */
export interface OpenFile {
  path: string;
  descriptor: number;
  /** Called with the bytes of each read. */
  onRead?(bytes: Uint8Array, position: number): void;
}

/** The modes of restage's own files, and of outputs that other programs read. The umask applies to both. */
export const [PRIVATE, PUBLIC] = [0o770, 0o777];

/** Names the file in an error of a call that took only its descriptor. */
export function blaming<Result>(path: string, call: () => Result): Result {
  try {
    return call();
  } catch (error) {
    throw asRestageError(error, path);
  }
}

/** Runs a call that may find its file gone, and says whether it was there. */
export function ifPresent(call: () => void): boolean {
  try {
    call();
    return true;
  } catch (error) {
    if (errorCode(error) === 'ENOENT') return false;
    throw error;
  }
}

/** Runs a call whose failure does no harm, and says whether it worked. */
export function succeeds(call: () => void): boolean {
  try {
    call();
    return true;
  } catch {
    return false;
  }
}

/** Every write goes through here, so that tests can make any one call fail, or lose what was never synced. */
export const disk = {
  makeFolder(path: string, mode: number): void {
    fs.mkdirSync(path, mode);
  },

  /** Makes an empty file, in place of any that is there. */
  create(path: string, mode = PRIVATE): OpenFile {
    return { path, descriptor: fs.openSync(path, 'w', mode & 0o666) };
  },

  write({ path, descriptor }: OpenFile, bytes: Uint8Array, position: number): void {
    for (let done = 0; done < bytes.length;) {
      done += blaming(path, () =>
        fs.writeSync(descriptor, bytes, done, bytes.length - done, position + done),
      );
    }
  },

  copy(from: string, to: string): void {
    fs.copyFileSync(from, to, fs.constants.COPYFILE_FICLONE);
  },

  truncate({ path, descriptor }: OpenFile, bytes: number): void {
    blaming(path, () => fs.ftruncateSync(descriptor, bytes));
  },

  /** Makes a file's contents, or a folder's list of names, durable. */
  sync(path: string): void {
    const descriptor = fs.openSync(path, 'r');
    try {
      blaming(path, () => fs.fsyncSync(descriptor));
    } finally {
      fs.closeSync(descriptor);
    }
  },

  rename(from: string, to: string): void {
    fs.renameSync(from, to);
  },

  remove(path: string): void {
    ifPresent(() => fs.unlinkSync(path));
  },

  /** Runs a store's own durable transaction. */
  transact(_path: string, transaction: () => void): void {
    transaction();
  },
};
