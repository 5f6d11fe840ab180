// What a lock's socket is named, and how to tell from here whether its holder lives. docs/internals/stored-formats.md has the rules.
import { spawnSync } from 'node:child_process';
import { lstatSync, type Stats, statfsSync } from 'node:fs';
import { connect } from 'node:net';
import { hostname, uptime } from 'node:os';
import { basename } from 'node:path';
import { errorCode } from '../../config/diagnostics.ts';
import { checksumOf } from '../kernels/checksum.ts';
import { procText } from './proc-text.ts';
import { viaShortPath } from './short-path.ts';

/** Earlier versions wrote only the last digits and the host, and still recognise these longer names. */
const SOCKET_NAME =
  /^(?=[\da-f]+@)(?:(?<id>\w{12})(?<pid>\w{6})(?<boot>\w{8})(?<file>\w{4})(?<local>[01]))?\w+@(?<host>.*)$/;
/** File systems that only one kernel can have mounted: ext2 to ext4, XFS, Btrfs, ZFS, F2FS, tmpfs and overlay. */
const LOCAL_TYPES = [0xef53, 0x58465342, 0x9123683e, 0x2fc12fc1, 0xf2f52010, 0x01021994, 0x794c7630];
/** `ps` gives whole seconds. */
const START_SLACK_MS = 2000;

const HOST = hostname()
  .replace(/[^\w.-]/g, '_')
  .slice(0, 60);
/** The same in all of a machine's containers, until it restarts. */
const BOOT = procText('sys/kernel/random/boot_id') ?? HOST;

export interface Holder {
  socket: string;
  /** Set where the holder cannot be asked, as on another machine. It then counts as alive. */
  host?: string;
}

const bootTag = (): string => checksumOf(BOOT).slice(0, 8);
const fileTag = ({ dev, ino }: Stats): string => checksumOf(`${dev}:${ino}`).slice(0, 4);
const isLocal = (path: string): boolean =>
  process.platform === 'linux' && LOCAL_TYPES.includes(statfsSync(path).type >>> 0);

export function isSocketName(name: string): boolean {
  return SOCKET_NAME.test(name);
}

/** Gives names for a socket of this process, never the same one twice. `id` is in the path that it was bound to. */
export function socketNamer(id: string, path: string): () => string {
  const pid = process.pid.toString(16).padStart(6, '0');
  const facts = `${id}${pid}${bootTag()}${fileTag(lstatSync(path))}${Number(isLocal(path))}`;
  let count = 0;
  return () => `${facts}${(count++).toString(16)}@${HOST}`;
}

function tryConnect(socket: string): Promise<void> {
  return new Promise((resolve, reject) => {
    const client = connect(socket, () => {
      client.destroy();
      resolve();
    });
    client.on('error', reject);
  });
}

/** A process that started after the socket was made is not its maker, but has reused the process id. */
function hasRunSince(pid: number, madeMs: number): boolean {
  const { stdout, error } = spawnSync('/bin/ps', ['-o', 'stat=', '-o', 'lstart=', '-p', String(pid)], {
    encoding: 'utf8',
    env: { LC_ALL: 'C', TZ: 'UTC' },
  });
  if (error) return true;
  const [, state, started] = /(\S+)\s+(.*\S)/.exec(stdout) ?? [];
  if (!state || state.startsWith('Z')) return false;
  return !(Date.parse(`${started} UTC`) > madeMs + START_SLACK_MS);
}

/**
 * macOS and the BSDs also refuse a connection when too many wait for a busy holder, so a refusal needs a second proof.
 * Linux lists no socket of another network namespace, but it refuses only where nothing listens.
 */
function isStillOpen(id: string, pid: number, madeMs: number): boolean {
  return process.platform === 'linux' ? !!procText('net/unix')?.includes(id) : hasRunSince(pid, madeMs);
}

async function probe(socket: string): Promise<Holder | undefined> {
  const { id, pid, boot, file, local, host } = SOCKET_NAME.exec(basename(socket))!.groups!;
  const stats = lstatSync(socket);
  const isSameBoot = boot === bootTag();
  // A copy of a socket, or one that is seen through a second mount, refuses whether or not its holder lives.
  const isOriginal = isSameBoot && file === fileTag(stats);
  const wasMadeOnThisMachine = (): boolean =>
    (local === '1' && isLocal(socket)) ||
    (host === HOST && (!boot || isSameBoot || stats.mtimeMs < Date.now() - 1000 * uptime()));
  if (!isOriginal && !wasMadeOnThisMachine()) return { socket, host };
  try {
    await viaShortPath(socket, tryConnect);
    return { socket };
  } catch (error) {
    const code = errorCode(error);
    if (code !== 'ECONNREFUSED' && code !== 'EACCES') throw error;
    if (isOriginal && isStillOpen(id, parseInt(pid, 16), stats.mtimeMs)) return { socket };
    return code === 'EACCES' ? { socket, host } : undefined;
  }
}

/** Undefined only if the socket's holder is certainly gone. */
export function holderOf(socket: string): Promise<Holder | undefined> {
  return probe(socket).catch((error: unknown) => (errorCode(error) === 'ENOENT' ? undefined : { socket }));
}
