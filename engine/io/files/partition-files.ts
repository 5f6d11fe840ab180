// The file that holds one partition of a table.
import { resolve } from 'node:path';
import { jobError, runError } from '../../../config/diagnostics.ts';
import { sameName } from '../../../config/schema.ts';
import type { Io } from '../io.ts';
import { formatOf } from '../kinds.ts';
import { isObjectPath } from '../s3/object-path.ts';
import type { FileWriteOptions } from './options.ts';
import { folderOf, isDataFile, partitionOf } from './partition-folders.ts';

/** Why no read could take another file of a table together with ours. Hive's own names tell no format. */
function mismatchOf(other: string, own: string): string | undefined {
  const [theirs, ours] = [other, own].map((file) =>
    partitionOf(file)
      .map(([name]) => name)
      .join(', '),
  );
  if (!sameName(theirs, ours)) return `the table's ${other} has the levels ${theirs}, and this has ${ours}`;
  const format = formatOf(other);
  if (format === formatOf(own) || (format.name === 'text' && !/\.(csv|tsv|txt)(\.gz)?$/i.test(other)))
    return undefined;
  return `the table's ${other} is ${format.title}, and this would be ${formatOf(own).title}`;
}

const MISMATCH_HINT =
  'Give all partitions of a table the same format and levels. To change those, write to a new folder.';

/** A partition is one file, so that replacing it is one step. Gives its path from the table's folder. */
export function partitionFile(io: Io, { path, tablePartition }: FileWriteOptions, extension: string): string {
  if (Object.keys(tablePartition!).length === 0) throw jobError('tablePartition names no level');
  const own = `${folderOf(tablePartition!)}/part-0.${extension}`;
  const table = isObjectPath(path) ? path.replace(/\/$/, '') : resolve(io.path('.'), path);
  const reason = mismatchOf(
    io.shared(`first partition of ${table}`, () => own),
    own,
  );
  if (reason) throw jobError(reason, { hint: MISMATCH_HINT });
  return own;
}

/** The table's files that ours replaces. It throws where ours may not be written. `names` and `own` are paths from the table's folder. */
export function displaced(place: string, names: string[], own: string, { mode }: FileWriteOptions): string[] {
  const [at, levels] = [{ file: place }, partitionOf(own)];
  const data = names.filter((name) => isDataFile(name) && /^[^/=]+=[^/]*\//.test(name));
  // Other programs escape other characters, so one partition's folder has several spellings.
  const inside = new Set(
    data.filter((name) => {
      const theirs = partitionOf(name);
      return levels.every(
        ([level, value], depth) => theirs[depth]?.[1] === value && sameName(theirs[depth][0], level),
      );
    }),
  );
  const deeper = [...inside].find((name) => name.split('/').length > levels.length + 1);
  if (deeper)
    throw runError(
      `this partition has others inside it, such as ${deeper.split('/').slice(levels.length, -1).join('/')}`,
      {
        at,
        hint: 'In tablePartition, give a value for every level.',
      },
    );
  if (mode === 'create' && inside.size > 0) throw runError('the partition already exists', { at });
  // One that fits is enough, so that a table that is mixed already can be repaired.
  for (const staying of [data.filter((name) => !inside.has(name)), mode === 'replace' ? [] : [...inside]])
    if (staying.length > 0 && staying.every((name) => mismatchOf(name, own)))
      throw runError(mismatchOf(staying[0], own)!, { at, hint: MISMATCH_HINT });
  return mode === 'replace' ? [...inside].filter((name) => name !== own) : [];
}
