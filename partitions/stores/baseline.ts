// A baseline is a folder with two slots, a and b, and a manifest that says which holds the snapshot last loaded and
// which, if any, the one of an attempt whose run has not yet succeeded.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { jobError, runError } from '../../config/diagnostics.ts';
import type { SchemaFile } from '../../config/schema-file.ts';
import { Commit, settle } from '../disk/commit.ts';
import { ifPresent } from '../disk/disk.ts';
import { identityOf, writeWhole } from '../disk/files.ts';
import { checksumOf } from '../kernels/checksum.ts';

const VERSION = 1;

/** A copy of a delivered file. */
export interface KeptFile {
  name: string;
  /** The delivered file's identity, under which its digests are cached. */
  source: string;
  /** The copy's, without the change time, which its renaming alters. */
  identity: string;
  /** Of each stretch of KEPT_PART_BYTES. */
  checksums: string[];
}

export const KEPT_PART_BYTES = 16 * 1024 * 1024;

export interface Snapshot {
  slot: 'a' | 'b';
  /** Absent where the rows are in a dataset. */
  text?: { files: KeptFile[]; settings: Record<string, unknown>; schema?: SchemaFile };
}

export interface Manifest {
  loaded?: Snapshot;
  attempt?: Snapshot;
}

export function baselineFolder(stateFolder: string, name: string): string {
  if (!/^[\p{L}\p{N}_][\p{L}\p{N}_.-]{0,99}$/u.test(name))
    throw jobError("a baseline's name is up to 100 letters, digits, dots, hyphens and underscores");
  return join(stateFolder, 'baselines', name);
}

export const manifestPath = (folder: string): string => join(folder, 'manifest');

export const lastingIdentity = (path: string): string | undefined => identityOf(path)?.replace(/:\d+$/, '');

export function manifestText(manifest: Manifest): string {
  const json = JSON.stringify(manifest, (_, value: unknown) =>
    value instanceof Map ? { entries: [...value] } : value,
  );
  return `restage baseline ${VERSION} ${checksumOf(json)}\n${json}\n`;
}

export async function readManifest(folder: string): Promise<Manifest> {
  const file = manifestPath(folder);
  await settle(file);
  let text = '';
  if (!ifPresent(() => (text = readFileSync(file, 'utf8')))) return {};
  const [, version, checksum, json] = /^restage baseline (\d+) (\w+)\n(.*)\n$/s.exec(text) ?? [];
  if (Number(version) > VERSION)
    throw runError(`this baseline has format ${version}, and this restage reads up to ${VERSION}`, {
      at: { file },
    });
  if (!json || checksumOf(json) !== checksum)
    throw runError('the baseline is damaged: its manifest fails its checksum', { at: { file } });
  return JSON.parse(json, (name, value) =>
    name === 'properties' && value.entries ? new Map(value.entries) : value,
  ) as Manifest;
}

/** Makes the attempt the snapshot last loaded. `identity` is that of the manifest which the attempt wrote. */
export async function advanceBaseline(folder: string, identity: string): Promise<void> {
  const [file, commit] = [manifestPath(folder), new Commit()];
  const { loaded, attempt } = await readManifest(folder);
  if (!attempt) return;
  try {
    const claim = await commit.claim(file);
    if (identityOf(file) !== identity)
      throw runError('another run has compared with this baseline meanwhile, so it is not advanced', {
        at: { file },
      });
    writeWhole(claim.staged, manifestText({ loaded: attempt }));
    claim.obsolete = loaded?.text?.files.map(({ name }) => join(folder, name)) ?? [];
    commit.publish();
  } finally {
    await commit.close();
  }
}
