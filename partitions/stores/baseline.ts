// A change log is a folder with two slots, a and b, and a manifest. One slot is for the compare's latest attempt, and the
// other for the night that it started from. A baseline is a change log that also keeps the snapshots. Whether the attempt
// has reached its targets is for the ledger of nights to say.
import { join } from 'node:path';
import { jobError } from '../../config/diagnostics.ts';
import type { SchemaFile } from '../../config/schema-file.ts';
import { settle } from '../disk/commit.ts';
import type { Stretch } from '../disk/content.ts';
import { identityOf, sizeIn } from '../disk/files.ts';
import { readSealed, sealedText } from '../disk/sealed.ts';

const MANIFEST = { name: 'baseline', version: 2 };
/** Format 1 has a checksum for each part of a copy, made in pieces. */
const [PART_BYTES, PIECE_BYTES] = [16 * 1024 * 1024, 512 * 1024];

/** A copy of a delivered file. */
export interface KeptFile {
  name: string;
  /** The delivered file's identity, under which its digests are cached. */
  source: string;
  /** The copy's, without the change time. */
  identity: string;
  content: Stretch[];
}

/** A snapshot that the user keeps. */
export interface KnownFile {
  place: string;
  identity?: string;
  content?: Stretch[];
}

export interface Snapshot {
  slot: 'a' | 'b';
  /** The run that made it, and its night's slot if that is dated. */
  tick: number;
  night?: string;
  /** Whether its delivery ended with a line end. */
  isEnded?: boolean;
  /** For a baseline. Absent where the rows are in a dataset. `isFormat1`: the files were read by that format's rules. */
  text?: { files: KeptFile[]; settings: Record<string, unknown>; schema?: SchemaFile; isFormat1?: boolean };
  /** For a compare of the user's own snapshots. `isChained`: its changes are a table's. `isLinked`: a gap can be seen. */
  sides?: { before?: string; after?: KnownFile; isChained: boolean; isLinked: boolean };
}

export interface Manifest {
  loaded?: Snapshot;
  attempt?: Snapshot;
}

export function checkBaselineName(name: string): void {
  if (!/^[\p{L}\p{N}_][\p{L}\p{N}_.-]{0,99}$/u.test(name))
    throw jobError("a baseline's name is up to 100 letters, digits, dots, hyphens and underscores");
}

/** A change log is named by its path from the state's folder. */
export const baselineLog = (name: string): string => `baselines/${name}`;

export const manifestPath = (stateFolder: string, log: string): string => join(stateFolder, log, 'manifest');

/** Stays the same when the file is renamed. */
export const lastingIdentity = (path: string): string | undefined => identityOf(path)?.replace(/:\d+$/, '');

export function manifestText(manifest: Manifest): string {
  return sealedText(
    MANIFEST,
    JSON.stringify(manifest, (_, value: unknown) => (value instanceof Map ? { entries: [...value] } : value)),
  );
}

function fromFormat1(snapshot: Snapshot | undefined): void {
  if (!snapshot) return;
  snapshot.tick ??= 0;
  for (const file of (snapshot.text?.files ?? []) as (KeptFile & { checksums?: string[] })[]) {
    if (file.checksums) snapshot.text!.isFormat1 = true;
    file.content ??= file.checksums!.map((checksum, part) => {
      const end = Math.min(sizeIn(file.identity), (part + 1) * PART_BYTES);
      return [part * PART_BYTES, end, checksum, PIECE_BYTES];
    });
    delete file.checksums;
  }
}

export async function readManifest(file: string): Promise<Manifest> {
  await settle(file);
  const manifest = JSON.parse(readSealed(MANIFEST, file) ?? '{}', (name, value) =>
    name === 'properties' && value.entries ? new Map(value.entries) : value,
  ) as Manifest;
  [manifest.loaded, manifest.attempt].forEach(fromFormat1);
  return manifest;
}
