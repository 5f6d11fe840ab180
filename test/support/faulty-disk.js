// Stands in the write seam. It can fail one call, or all from one on, and then take back what was never synced.
import { randomUUID } from 'node:crypto';
import * as fs from 'node:fs';
import { constants } from 'node:os';
import { dirname, join } from 'node:path';
import { disk } from '../../partitions/disk/disk.ts';

const real = { ...disk };

export class FaultyDisk {
  calls = 0;
  hasFailed = false;
  /** Changes to folders that no sync has followed, and open copies of the files with such contents. */
  #pending = [];
  #dirty = new Map();

  constructor(stash) {
    this.stash = stash;
    fs.mkdirSync(stash, { recursive: true });
  }

  /** Runs some work in which call number `at` fails; and, if the process is to be dead, all after it. */
  async during(at, isDead, work) {
    [this.calls, this.hasFailed] = [0, false];
    for (const name of Object.keys(real)) {
      disk[name] = (...args) => {
        if ((args[0].path ?? args[0]).includes('/scratch')) return real[name](...args);
        if (this.calls++ === at || (isDead && this.hasFailed)) {
          this.hasFailed = true;
          throw Object.assign(new Error('full'), {
            code: 'ENOSPC',
            errno: -constants.errno.ENOSPC,
            syscall: name,
          });
        }
        return this.#model(name, args);
      };
    }
    try {
      return await work().then(
        () => true,
        (error) =>
          this.hasFailed && !error.message.includes('internal error') ? false : Promise.reject(error),
      );
    } finally {
      Object.assign(disk, real);
    }
  }

  /** `drops` decides, for each unsynced change, whether it is lost. */
  losePower(drops) {
    for (const descriptor of this.#dirty.values()) {
      if (drops()) fs.ftruncateSync(descriptor, fs.fstatSync(descriptor).size >> 1);
      fs.closeSync(descriptor);
    }
    for (const { undo } of this.#pending.reverse()) if (drops()) undo();
    [this.#pending, this.#dirty] = [[], new Map()];
  }

  #soil(path) {
    const { ino } = fs.statSync(path);
    if (!this.#dirty.has(ino)) this.#dirty.set(ino, fs.openSync(path, 'r+'));
  }

  /** Returns the function that puts a file back as it is now. */
  #keep(path) {
    if (!fs.existsSync(path)) return () => fs.rmSync(path, { force: true, recursive: true });
    const kept = join(this.stash, randomUUID());
    fs.linkSync(path, kept);
    return () => {
      fs.mkdirSync(dirname(path), { recursive: true });
      fs.renameSync(kept, path);
    };
  }

  #model(name, args) {
    const named =
      { makeFolder: [args[0]], create: [args[0]], remove: [args[0]], copy: [args[1]], rename: args }[name] ??
      [];
    const undos = named.map((path) => this.#keep(path));
    const result = real[name](...args);
    if (named.length > 0)
      this.#pending.push({ folder: dirname(named.at(-1)), undo: () => undos.forEach((undo) => undo()) });
    if (['create', 'write', 'truncate', 'copy'].includes(name))
      this.#soil(name === 'copy' ? args[1] : (args[0].path ?? args[0]));
    if (name === 'sync') {
      const { ino } = fs.statSync(args[0]);
      this.#pending = this.#pending.filter(({ folder }) => folder !== args[0]);
      if (this.#dirty.has(ino)) fs.closeSync(this.#dirty.get(ino));
      this.#dirty.delete(ino);
    }
    return result;
  }
}
