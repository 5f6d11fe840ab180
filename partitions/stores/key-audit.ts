// LMDB trusts its file, and can crash the process on a damaged one. So a shard that is not as the ledger last saw it
// is first read through in a process of its own.
import { spawnSync } from 'node:child_process';
import { createRequire } from 'node:module';
import { disk } from '../disk/disk.ts';
import { damagedStore, KeyDomain } from './key-domain.ts';

/** One line of the auditor's output for each shard. */
export type Audit = { keys: number; highest: string } | { damage: string };

function audit(paths: string[]): Audit[] {
  if (paths.length === 0) return [];
  const auditor = createRequire(import.meta.url).resolve('#auditor');
  const { stdout, error } = spawnSync(process.execPath, [auditor, ...paths], { encoding: 'utf8' });
  if (error) throw error;
  const audits = stdout
    .split('\n')
    .slice(0, -1)
    .map((line) => JSON.parse(line) as Audit);
  if (audits.length === paths.length) return audits;
  return [...audits, { damage: 'LMDB cannot read this shard' }, ...audit(paths.slice(audits.length + 1))];
}

/** Makes sure that no shard has lost a key. Gives the keys of each that it has read through, and undefined for a torn one. */
export function auditShards(domain: KeyDomain): Map<number, number | undefined> {
  const shards = domain.unvouchedShards();
  const results = audit(shards.map((shard) => domain.shardPath(shard)));
  const keysOf = (shard: number, result: Audit): number | undefined => {
    const [path, recorded] = [domain.shardPath(shard), domain.keysIn(shard)];
    // A crash can tear a shard as it is first written. No output can hold its keys, for the ledger never had them.
    if ('damage' in result && recorded === 0) return undefined;
    if ('damage' in result) throw damagedStore(path, result.damage);
    if (result.keys < recorded) throw damagedStore(path, `it has ${result.keys} keys, and had ${recorded}`);
    if (BigInt(result.highest) >= domain.next)
      throw damagedStore(path, 'it is newer than the ledger beside it');
    return result.keys;
  };
  return new Map(shards.map((shard, index) => [shard, keysOf(shard, results[index])]));
}

/** As `KeyDomain.hold`. It also audits the shards, removes any that is torn, and records the others. */
export async function holdSoundDomain(...args: Parameters<typeof KeyDomain.hold>): Promise<KeyDomain> {
  const domain = await KeyDomain.hold(...args);
  try {
    const [audited, counts] = [auditShards(domain), new Map<number, number>()];
    for (const [shard, keys] of audited)
      if (keys === undefined) disk.remove(domain.shardPath(shard));
      else counts.set(shard, keys);
    if (audited.size > 0) domain.record(counts);
    return domain;
  } catch (error) {
    await domain.release();
    throw error;
  }
}
