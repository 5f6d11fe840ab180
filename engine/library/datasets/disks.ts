// The configuration in use, as the dataset commands see it.
import { accessSync, constants, existsSync, statfsSync, statSync } from 'node:fs';
import { asRestageError } from '../../../config/diagnostics.ts';
import { type Configuration, loadConfiguration, ownFoldersIn } from '../../../config/nodes.ts';
import { findProject } from '../../../config/project.ts';

const currentConfiguration = (): Configuration =>
  loadConfiguration({}, ownFoldersIn(findProject('.').stateFolder));

export const currentDisks = (): string[] => [
  ...new Set(currentConfiguration().nodes.flatMap(({ disks }) => disks.map(({ path }) => path))),
];

export interface DiskChoice {
  /** Looks for the data files on the disks of the configuration in use. */
  onCurrentDisks?: boolean;
}

export const disksFor = ({ onCurrentDisks }: DiskChoice): string[] | undefined =>
  onCurrentDisks ? currentDisks() : undefined;

export interface DiskReport {
  node: string;
  nodePools: string[];
  kind: 'disk' | 'scratchdisk';
  path: string;
  pools: string[];
  /** Why a run could not use it. */
  problem?: string;
  /** Absent for a folder of our own that has not been needed yet. */
  space?: { device: number; bytes: number; freeBytes: number };
}

function inspect(path: string, isOwn: boolean): Pick<DiskReport, 'problem' | 'space'> {
  if (!existsSync(path)) return isOwn ? {} : { problem: 'it does not exist' };
  try {
    const [stats, { bsize, blocks, bavail }] = [statSync(path), statfsSync(path)];
    if (!stats.isDirectory()) return { problem: 'it is not a folder' };
    accessSync(path, constants.R_OK | constants.W_OK | constants.X_OK);
    return {
      space: { device: stats.dev, bytes: bsize * blocks, freeBytes: bsize * bavail },
      problem: bavail === 0 ? 'it is full' : undefined,
    };
  } catch (error) {
    return { problem: asRestageError(error).diagnostics[0].message };
  }
}

export async function reportDisks(): Promise<{ file?: string; nodeCount: number; disks: DiskReport[] }> {
  const { file, nodes, ownFolders } = currentConfiguration();
  const disks = nodes.flatMap((node) =>
    (['disk', 'scratchdisk'] as const).flatMap((kind) =>
      (kind === 'disk' ? node.disks : node.scratchDisks).map(({ path, pools }) => ({
        ...{ node: node.name, nodePools: node.pools, kind, path, pools },
        ...inspect(path, ownFolders.includes(path)),
      })),
    ),
  );
  return { file, nodeCount: nodes.length, disks };
}
