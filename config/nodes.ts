import { existsSync, statSync } from 'node:fs';
import { availableParallelism, hostname, networkInterfaces } from 'node:os';
import { join, resolve } from 'node:path';
import { type AptNode, DEFAULT_POOL, parseApt, type Resource } from './apt.ts';
import { jobError, runError, showPath, suggest } from './diagnostics.ts';
import { limits } from './limits.ts';
import { readSettingsFile } from './settings-file.ts';

export interface NodeChoice {
  /** The path of an APT configuration file. */
  config?: string;
  /** A number of nodes, with their disks in the project's state folder. */
  nodes?: number;
}

export interface Configuration {
  /** Absent where the nodes were not read from a file. */
  file?: string;
  nodes: AptNode[];
  /** Folders that we chose, and so may create. Those that a file names must exist. */
  ownFolders: string[];
}

function findFile(choice: NodeChoice): string | undefined {
  if (choice.config) return choice.config;
  if (choice.nodes !== undefined) return undefined;
  const { APT_CONFIG_FILE, APT_ORCHHOME } = process.env;
  if (APT_CONFIG_FILE) return APT_CONFIG_FILE;
  const places = APT_ORCHHOME ? ['config.apt', join(APT_ORCHHOME, 'etc', 'config.apt')] : ['config.apt'];
  return places.find((place) => existsSync(place));
}

function countedNodes(count: number): AptNode[] {
  if (!Number.isInteger(count) || count < 1 || count > limits.nodesMax) {
    throw jobError(`the number of nodes must be from 1 to ${limits.nodesMax}`);
  }
  return Array.from({ length: count }, (_, index) => ({
    name: `node${index + 1}`,
    fastname: 'localhost',
    pools: [DEFAULT_POOL],
    disks: [],
    scratchDisks: [],
  }));
}

export function ownFoldersIn(stateFolder: string): [disk: string, scratch: string] {
  return [join(stateFolder, 'disk'), join(stateFolder, 'scratch')];
}

/** Finds the nodes of a run. One that names no default disk or scratch disk gets one of our own. */
export function loadConfiguration(
  choice: NodeChoice,
  ownFolders: [disk: string, scratch: string],
): Configuration {
  const found = findFile(choice);
  const file = found && resolve(found);
  const nodes = file
    ? parseApt(readSettingsFile(file, 'configuration file'), file)
    : countedNodes(choice.nodes ?? Math.min(availableParallelism(), limits.nodesMax));
  for (const node of nodes) {
    for (const [index, resources] of [node.disks, node.scratchDisks].entries()) {
      if (foldersIn(resources, DEFAULT_POOL).length > 0) continue;
      resources.push({ path: ownFolders[index], pools: [DEFAULT_POOL] });
    }
  }
  return { file, nodes, ownFolders };
}

/** For a job that is tried away from its own disks: nodes that are in all of its pools. */
export function nodesInAllPools(
  nodes: number,
  pools: string[],
  ownFolders: [disk: string, scratch: string],
): Configuration {
  const configuration = loadConfiguration({ nodes }, ownFolders);
  for (const node of configuration.nodes) node.pools.push(...pools);
  return configuration;
}

function isThisHost(name: string): boolean {
  const short = (host: string): string => host.toLowerCase().split('.')[0];
  if (['localhost', '127', '', short(hostname())].includes(short(name))) return true;
  return Object.values(networkInterfaces()).some((own) => own?.some(({ address }) => address === name));
}

/** What a run with no cluster has to say of nodes on other hosts; nothing, if there are none. */
export function otherHostsNote({ file, nodes }: Configuration): string[] {
  const hosts = [...new Set(nodes.map(({ fastname }) => fastname))].filter((name) => !isThisHost(name));
  if (hosts.length === 0) return [];
  return [
    `${showPath(file!)} names other hosts (${hosts.slice(0, 3).join(', ')}${hosts.length > 3 ? ', ...' : ''}), but all its nodes run on this one. ` +
      'To use a cluster, give --spark MASTER or set spark in restage.yaml. To stay here, set each fastname to "localhost".',
  ];
}

/** The nodes of a pool. Each holds one partition. */
export function nodesIn({ nodes }: Configuration, pool = DEFAULT_POOL): AptNode[] {
  const members = nodes.filter(({ pools }) => pools.includes(pool));
  if (members.length > 0) return members;
  const known = new Set(nodes.flatMap(({ pools }) => pools).filter(Boolean));
  throw jobError(`no node is in the pool "${pool}"`, { hint: suggest(pool, known) });
}

export function foldersIn(resources: Resource[], pool: string): string[] {
  return resources.filter(({ pools }) => pools.includes(pool)).map(({ path }) => path);
}

/** The folders of a pool, or the default ones where it has none. */
export function preferredFolders(resources: Resource[], pool: string): string[] {
  const folders = foldersIn(resources, pool);
  return folders.length > 0 ? folders : foldersIn(resources, DEFAULT_POOL);
}

/** A missing folder is most often a disk that is not mounted, so it is never made afresh. */
export function requireFolder({ file, ownFolders }: Configuration, folder: string): void {
  if (ownFolders.includes(folder) || statSync(folder, { throwIfNoEntry: false })?.isDirectory()) return;
  throw runError(`the node folder ${folder} does not exist`, {
    at: file ? { file } : undefined,
    hint: 'Mount the disk or create the folder.',
  });
}
