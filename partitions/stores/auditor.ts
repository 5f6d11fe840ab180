// The process that key-audit.ts starts. Its arguments are shards.
import { writeSync } from 'node:fs';
import { asRestageError } from '../../config/diagnostics.ts';
import type { Exact } from '../values/exact.ts';
import type { Audit } from './key-audit.ts';
import { KeyShard } from './key-shard.ts';

function count(shard: KeyShard): Audit {
  let keys = 0;
  let highest: Exact = 0;
  shard.forEach((_start, _end, id) => {
    keys++;
    if (id > highest) highest = id;
  });
  return { keys, highest: String(highest) };
}

for (const path of process.argv.slice(2)) {
  const audit = await KeyShard.use(path, count).catch((error: unknown) => ({
    damage: asRestageError(error).diagnostics[0].message.replace(/^.*?: /, ''),
  }));
  writeSync(1, `${JSON.stringify(audit)}\n`);
}
