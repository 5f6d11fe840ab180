// Keeps delivered files as they are. Their digests are already cached, so tomorrow only the rows that differ are read.
import { constants, statSync } from 'node:fs';
import { copyFile, open } from 'node:fs/promises';
import { basename, join } from 'node:path';
import type { Claim } from '../../../partitions/disk/commit.ts';
import { copyAccess, identityOf } from '../../../partitions/disk/files.ts';
import { type KeptFile, lastingIdentity } from '../../../partitions/stores/baseline.ts';
import { changedError } from '../files/input-file.ts';
import type { Io } from '../io.ts';
import { inLanes } from '../lanes.ts';

/** As many as Node has threads for files. */
const LANES = 4;

/** The system copies the files while the phases run. Their checksums are the digests that reading them makes. */
export class Copies {
  readonly #io: Io;
  readonly #folder: string;
  readonly #prefix: string;
  readonly #files: { from: string; name: string; source: string }[];
  #copying?: Promise<void>;

  constructor(io: Io, folder: string, files: { name: string; identity: string }[]) {
    this.#io = io;
    this.#folder = folder;
    this.#prefix = `${io.job.night?.tick.toString(36)}-`;
    this.#files = files.map(({ name, identity }, index) => ({
      from: name,
      name: `${this.#prefix}${index}-${basename(name).slice(-60)}`,
      source: identity,
    }));
  }

  /** They go again unless the claim's commit happens. */
  start(claim: Claim): void {
    claim.willCreate([join(this.#folder, this.#prefix)]);
    const access = statSync(claim.staged);
    this.#copying = inLanes(this.#files, LANES, async ({ from, name }) => {
      this.#io.job.signal.throwIfAborted();
      const copy = join(this.#folder, name);
      await copyFile(from, copy, constants.COPYFILE_FICLONE);
      copyAccess(copy, access, access.mode);
      const file = await open(copy);
      await file.sync().finally(() => file.close());
    });
    this.#copying.catch(() => undefined);
  }

  async stopped(): Promise<void> {
    await this.#copying?.catch(() => undefined);
  }

  async finished(): Promise<KeptFile[]> {
    await this.#copying;
    return this.#files.map(({ from, name, source }) => {
      const content = this.#io.contentOf(from);
      if (identityOf(from) !== source) throw changedError(from);
      return { name, source, identity: lastingIdentity(join(this.#folder, name))!, content };
    });
  }
}
