// A table's partitions as Hive lays them out: a folder NAME=VALUE for each level.
import { isUtf8 } from 'node:buffer';
import { jobError } from '../../../config/diagnostics.ts';
import { sameName } from '../../../config/schema.ts';
import type { PartitionChoice } from './options.ts';

const NULL_FOLDER = '__HIVE_DEFAULT_PARTITION__';

export type Partition = [name: string, value: string | null][];

function escaped(part: string): string {
  return part.replace(
    /[\p{Cc}"#%'*/:=?\\{[\]^]/gu,
    (character) => `%${character.charCodeAt(0).toString(16).toUpperCase().padStart(2, '0')}`,
  );
}

function unescaped(part: string): string {
  return part.replace(/(%[\da-f]{2})+/gi, (run) => {
    const bytes = Buffer.from(run.replaceAll('%', ''), 'hex');
    return bytes.toString(isUtf8(bytes) ? 'utf8' : 'latin1');
  });
}

export function folderOf(partition: Record<string, string>): string {
  return Object.entries(partition)
    .map(([name, value]) => `${escaped(name)}=${escaped(value)}`)
    .join('/');
}

/** `file` is a path from the table's folder. */
export function partitionOf(file: string): Partition {
  return file
    .split('/')
    .slice(0, -1)
    .flatMap((folder): Partition => {
      const [, name, value] = /^([^=]+)=([^]*)$/.exec(folder) ?? [];
      return name ? [[unescaped(name), value === NULL_FOLDER ? null : unescaped(value)]] : [];
    });
}

/** Such as _SUCCESS and checksum files are not data. */
export function isDataFile(file: string): boolean {
  return !file
    .split('/')
    .some((name) => name.startsWith('.') || (name.startsWith('_') && !name.includes('=')));
}

/** Whole numbers compare by value, so that month=9 comes before month=10. */
function order(a: string, b: string): number {
  const [x, y] = /^-?\d+$/.test(a) && /^-?\d+$/.test(b) ? [BigInt(a), BigInt(b)] : [a, b];
  return x < y ? -1 : Number(x > y);
}

export function isChosen(partition: Partition, choice: PartitionChoice): boolean {
  return Object.entries(choice).every(([name, wanted]) => {
    const [, value] = partition.find(([level]) => sameName(level, name)) ?? [];
    if (value === undefined) throw jobError(`the table has files that are in no folder ${name}=VALUE`);
    if (value === null) return false;
    if (typeof wanted === 'string' || Array.isArray(wanted)) return [wanted].flat().includes(value);
    return order(wanted.from ?? value, value) <= 0 && order(value, wanted.to ?? value) <= 0;
  });
}
