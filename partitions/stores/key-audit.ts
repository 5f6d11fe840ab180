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

/** As `KeyDomain.hold`, and makes sure that no shard has lost a key. */
export async function holdSoundDomain(...args: Parameters<typeof KeyDomain.hold>): Promise<KeyDomain> {
  const domain = await KeyDomain.hold(...args);
  try {
    const shards = domain.unvouchedShards();
    const counts = new Map<number, number>();
    audit(shards.map((shard) => domain.shardPath(shard))).forEach((result, index) => {
      const [path, recorded] = [domain.shardPath(shards[index]), domain.keysIn(shards[index])];
      // A crash can tear a shard as it is first written. No output can hold its keys, for the ledger never had them.
      if ('damage' in result && recorded === 0) return disk.remove(path);
      if ('damage' in result) throw damagedStore(path, result.damage);
      if (result.keys < recorded) throw damagedStore(path, `it has ${result.keys} keys, and had ${recorded}`);
      if (BigInt(result.highest) >= domain.next)
        throw damagedStore(path, 'it is newer than the ledger beside it');
      counts.set(shards[index], result.keys);
    });
    if (shards.length > 0) domain.record(counts);
    return domain;
  } catch (error) {
    await domain.release();
    throw error;
  }
}
