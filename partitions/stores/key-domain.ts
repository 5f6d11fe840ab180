// A domain of surrogate keys is a folder: a ledger, and a fixed number of LMDB shards. docs/internals/stored-formats.md has the details.
import { existsSync, readFileSync, statSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { join } from 'node:path';
import { jobError, runError, suggest } from '../../config/diagnostics.ts';
import { disk } from '../disk/disk.ts';
import { identityOf, makeFolders, namesIn, replaceDurably } from '../disk/files.ts';
import { heldError, Lock } from '../disk/lock.ts';
import { checksumOf } from '../kernels/checksum.ts';

const VERSION = 2;
const LEDGER = 'ledger';
/** Format 1 always has eight shards. */
const SHARDS_MIN = 8;
/** Also the number of buckets that keys are exchanged into. Each shard takes some adjacent ones. */
export const SHARDS_MAX = 256;
export const ID_MAX = 2n ** 63n - 1n;

/** A shard as it was last seen whole. One that has never been written has no file and no record. */
interface ShardRecord {
  keys: number;
  bytes: number;
  identity: string;
}

interface Ledger {
  name: string;
  /** No id from this one on has ever been given. */
  next: string;
  /** The most parts that any natural key has. */
  parts: number;
  shards: (ShardRecord | null)[];
}

/** A power of two, so that each of the machine's cores can have one. */
function newShards(): null[] {
  const wanted = 2 ** Math.ceil(Math.log2(availableParallelism()));
  return Array(Math.min(SHARDS_MAX, Math.max(SHARDS_MIN, wanted))).fill(null);
}

function keysFolder(stateFolder: string): string {
  return join(stateFolder, 'keys');
}

export function checkDomainName(name: string): void {
  if (/^[\p{L}\p{N}_][\p{L}\p{N}_.-]{0,63}$/u.test(name)) return;
  throw jobError(`${JSON.stringify(name)} cannot name a key domain`, {
    hint: 'Use letters, digits, _, - and dots.',
  });
}

export function domainNames(stateFolder: string): string[] {
  const folder = keysFolder(stateFolder);
  return namesIn(folder)
    .filter((name) => namesIn(join(folder, name)).some((file) => file === LEDGER || file.endsWith('.mdb')))
    .sort();
}

export function damagedStore(file: string, cause: string): Error {
  return runError(`the key store is damaged: ${cause}`, {
    at: { file },
    hint: "Restore the domain's whole folder from a backup. Keys cannot be made until then.",
  });
}

export function unknownDomain(stateFolder: string, name: string): Error {
  const near = suggest(name, domainNames(stateFolder));
  return runError(`there is no key domain ${name}`, {
    at: { file: keysFolder(stateFolder) },
    hint: `${near ? `${near} ` : ''}If it is new, run with --first-load, or first: restage keys create ${name}`,
  });
}

function readLedger(file: string): Ledger {
  if (!existsSync(file)) throw damagedStore(file, 'this file is missing');
  const [, version, checksum, body = ''] =
    /^restage keys (\d+) (\w+)\n([^]*)$/.exec(readFileSync(file, 'utf8')) ?? [];
  if (Number(version) > VERSION)
    throw runError(`a newer restage wrote these keys (format ${version})`, { at: { file } });
  if (checksumOf(body) !== checksum) throw damagedStore(file, 'this file fails its checksum');
  return JSON.parse(body) as Ledger;
}

/** A domain as it is now, without waiting for whoever holds it. Its identity changes whenever it is written or restored. */
export function peekDomain(
  stateFolder: string,
  name: string,
): { folder: string; next: bigint; identity: string } | undefined {
  if (!domainNames(stateFolder).includes(name)) return undefined;
  const folder = join(keysFolder(stateFolder), name);
  const file = join(folder, LEDGER);
  return { folder, next: BigInt(readLedger(file).next), identity: identityOf(file)! };
}

/** A domain, held for the use of this process alone. */
export class KeyDomain {
  readonly folder: string;
  readonly #lock: Lock;
  #ledger!: Ledger;

  private constructor(folder: string) {
    this.folder = folder;
    this.#lock = new Lock(join(folder, 'lock'));
  }

  /** Waits for other users of the domain. With `start`, a domain that does not exist is created. */
  static async hold(
    stateFolder: string,
    name: string,
    start?: bigint,
    signal?: AbortSignal,
  ): Promise<KeyDomain> {
    checkDomainName(name);
    const known = domainNames(stateFolder);
    const twin = known.find((other) => other !== name && other.toLowerCase() === name.toLowerCase());
    if (twin)
      throw runError(`the key domain is spelt ${twin}, not ${name}`, {
        at: { file: keysFolder(stateFolder) },
      });
    if (start === undefined && !known.includes(name)) throw unknownDomain(stateFolder, name);
    const domain = new KeyDomain(join(keysFolder(stateFolder), name));
    makeFolders(domain.folder);
    const holder = await domain.#lock.take(Infinity, signal);
    if (holder) throw heldError(domain.folder, holder);
    try {
      const isNew = start !== undefined && !domainNames(stateFolder).includes(name);
      if (isNew) domain.#save({ name, next: String(start), parts: 0, shards: newShards() });
      else domain.#load();
      return domain;
    } catch (error) {
      await domain.release();
      throw error;
    }
  }

  get next(): bigint {
    return BigInt(this.#ledger.next);
  }

  get parts(): number {
    return this.#ledger.parts;
  }

  get keyCount(): number {
    return this.#ledger.shards.reduce((sum, shard) => sum + (shard?.keys ?? 0), 0);
  }

  /** The shards' numbers. */
  get shards(): number[] {
    return [...this.#ledger.shards.keys()];
  }

  /** The first of a shard's buckets, and the one after its last. */
  bucketsOf(shard: number): [first: number, end: number] {
    const share = SHARDS_MAX / this.#ledger.shards.length;
    return [shard * share, (shard + 1) * share];
  }

  keysIn(shard: number): number {
    return this.#ledger.shards[shard]?.keys ?? 0;
  }

  shardPath(shard: number): string {
    return join(this.folder, `shard-${shard}.mdb`);
  }

  /** Shards whose files are not as the ledger last saw them: after a crash, a copy, a restore or damage. */
  unvouchedShards(): number[] {
    return this.#ledger.shards.flatMap((record, shard) =>
      identityOf(this.shardPath(shard)) === record?.identity ? [] : shard,
    );
  }

  /** Sets ids aside before any is used, so that no crash can lead to one being given twice. */
  reserve(upTo: bigint, parts: number): void {
    if (upTo > ID_MAX + 1n) throw runError(`the key domain ${this.#ledger.name} has run out of 64-bit ids`);
    this.#save({ ...this.#ledger, next: String(upTo), parts: Math.max(parts, this.parts) });
  }

  /** Records how many keys some shards now hold, and gives back the ids that were not needed. */
  record(keysByShard: Map<number, number>, next = this.next): void {
    const shards = this.#ledger.shards.map((record, shard) => {
      const [keys, path] = [keysByShard.get(shard), this.shardPath(shard)];
      if (keys === undefined) return existsSync(path) ? record : null;
      return { keys, bytes: statSync(path).size, identity: identityOf(path)! };
    });
    // A new shard's name must be durable before a ledger that vouches for it.
    if (shards.some((record, shard) => record && !this.#ledger.shards[shard])) disk.sync(this.folder);
    this.#save({ ...this.#ledger, next: String(next), shards });
  }

  release(): Promise<void> {
    return this.#lock.release();
  }

  #save(ledger: Ledger): void {
    const body = `${JSON.stringify(ledger)}\n`;
    const version = ledger.shards.length === SHARDS_MIN ? 1 : VERSION;
    replaceDurably(join(this.folder, LEDGER), `restage keys ${version} ${checksumOf(body)}\n${body}`);
    this.#ledger = ledger;
  }

  #load(): void {
    this.#ledger = readLedger(join(this.folder, LEDGER));
    this.#ledger.shards.forEach((record, shard) => {
      if (!record?.keys) return;
      const path = this.shardPath(shard);
      const size = statSync(path, { throwIfNoEntry: false })?.size;
      if (size === undefined) throw damagedStore(path, 'this shard is missing');
      if (size < record.bytes) throw damagedStore(path, 'this shard has been cut short');
    });
  }
}
