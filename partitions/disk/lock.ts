// A lock is a folder, and its holder listens on a socket there. The kernel closes the socket when the holder dies,
// so whether it answers tells the truth, which a process id cannot.
import { closeSync, mkdirSync, openSync, rmSync, symlinkSync } from 'node:fs';
import { connect, createServer, type Server } from 'node:net';
import { hostname } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { asRestageError, errorCode, runError, showPath, stoppedError } from '../../config/diagnostics.ts';
import { namesIn, removeIfEmpty } from './files.ts';
import { uniqueId } from './unique-id.ts';

const HOST = hostname()
  .replace(/[^\w.-]/g, '_')
  .slice(0, 60);
const SOCKET_NAME = /^[\da-f]+@(.*)$/;

export interface Holder {
  socket: string;
  /** Set where it is not this one. Such a holder cannot be asked, so it counts as alive. */
  host?: string;
}

/** A socket's address has room for about 100 bytes, so its folder is reached by a short name. */
async function viaShortPath<Result>(
  folder: string,
  work: (short: string) => Promise<Result>,
): Promise<Result> {
  if (process.platform === 'linux') {
    const descriptor = openSync(folder, 'r');
    return work(`/proc/self/fd/${descriptor}`).finally(() => closeSync(descriptor));
  }
  const link = `/tmp/${uniqueId()}`;
  symlinkSync(folder, link);
  return work(link).finally(() => rmSync(link));
}

function answers(socket: string): Promise<boolean> {
  return new Promise((resolve) => {
    const client = connect(socket, () => {
      client.destroy();
      resolve(true);
    });
    client.on('error', (error) => resolve(!['ECONNREFUSED', 'ENOENT'].includes(errorCode(error)!)));
  });
}

export function socketsIn(folder: string): string[] {
  return namesIn(folder).filter((name) => SOCKET_NAME.test(name));
}

/** Finds a living holder among these sockets. */
export async function findHolder(folder: string, names = socketsIn(folder)): Promise<Holder | undefined> {
  for (const name of names) {
    const [, host] = SOCKET_NAME.exec(name)!;
    const socket = join(folder, name);
    if (host !== HOST) return { socket, host };
    if (await viaShortPath(folder, (short) => answers(join(short, name))).catch(() => false))
      return { socket };
  }
  return undefined;
}

export function heldError(what: string, { socket, host }: Holder): Error {
  if (!host)
    return runError('another run is writing it now', { at: { file: what }, hint: 'Try again when it ends.' });
  return runError(`a run on the host ${host} holds its lock`, {
    at: { file: what },
    hint: `If that run is dead, remove ${showPath(socket)}.`,
  });
}

export class Lock {
  readonly folder: string;
  readonly #name = `${uniqueId()}@${HOST}`;
  #server?: Server;

  constructor(folder: string) {
    this.folder = folder;
  }

  /** Tries until `patienceMs` has passed. Returns the holder who is in the way, if one still is. */
  async take(patienceMs: number, signal?: AbortSignal): Promise<Holder | undefined> {
    const start = performance.now();
    for (;;) {
      const holder = await this.#attempt(performance.now() - start > 1000);
      if (holder === undefined) return undefined;
      await this.release();
      if (holder !== 'retry' && (holder.host || performance.now() - start >= patienceMs)) return holder;
      if (signal?.aborted) throw stoppedError();
      await sleep(5 + 40 * Math.random());
    }
  }

  /** Of two who announce themselves and then look, at least one sees the other. */
  async #attempt(isLate: boolean): Promise<Holder | 'retry' | undefined> {
    mkdirSync(this.folder, { recursive: true });
    try {
      await viaShortPath(this.folder, (short) => this.#listen(join(short, this.#name)));
    } catch (error) {
      // The last holder may have just removed the folder. A bind that finds none reports EACCES.
      if (!isLate && ['ENOENT', 'EACCES'].includes(errorCode(error)!)) return 'retry';
      throw asRestageError(error, this.folder);
    }
    const others = socketsIn(this.folder).filter((name) => name !== this.#name);
    const holder = await findHolder(this.folder, others);
    if (holder) return holder;
    if (!socketsIn(this.folder).includes(this.#name)) return 'retry';
    for (const name of others) rmSync(join(this.folder, name), { force: true });
    return undefined;
  }

  #listen(path: string): Promise<void> {
    return new Promise((resolve, reject) => {
      this.#server = createServer((client) => client.destroy()).unref();
      this.#server.once('error', reject).listen({ path, writableAll: true }, resolve);
    });
  }

  /** Also removes the folder, unless something else is in it. */
  async release(): Promise<void> {
    const server = this.#server;
    if (!server) return;
    this.#server = undefined;
    rmSync(join(this.folder, this.#name), { force: true });
    await new Promise((resolve) => server.close(resolve));
    removeIfEmpty(this.folder);
  }
}
