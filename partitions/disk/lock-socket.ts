// Puts a socket of this process in a lock's folder. A socket gets its name only once it listens, and no name is given
// twice, so one that is found dead stays dead and anyone may remove it.
import { chmodSync, linkSync, renameSync, rmSync, statSync } from 'node:fs';
import { createServer, type Server } from 'node:net';
import { join } from 'node:path';
import { succeeds } from './disk.ts';
import { socketNamer } from './lock-holder.ts';
import { viaShortPath } from './short-path.ts';
import { uniqueId } from './unique-id.ts';

export const UNNAMED_PREFIX = 'new-';

interface Listener {
  server: Server;
  nextName: () => string;
  paths: Set<string>;
}

export interface LockSocket {
  path: string;
  remove(): void;
}

/** By device. The locks there are hard links to one socket, so that hundreds of them take one file descriptor. */
const listeners = new Map<number, Listener>();

function handleFor(device: number, listener: Listener, path: string): LockSocket {
  listener.paths.add(path);
  return {
    path,
    remove() {
      listener.paths.delete(path);
      if (listener.paths.size === 0) {
        if (listeners.get(device) === listener) listeners.delete(device);
        listener.server.close();
      }
      rmSync(path, { force: true });
    },
  };
}

async function listenIn(folder: string, device: number): Promise<LockSocket> {
  const [id, server] = [uniqueId(), createServer((client) => client.destroy()).unref()];
  const unnamed = join(folder, UNNAMED_PREFIX + id);
  try {
    await viaShortPath(
      folder,
      (short) =>
        new Promise<void>((resolve, reject) =>
          server
            .on('error', reject)
            .listen({ path: join(short, UNNAMED_PREFIX + id), exclusive: true }, resolve),
        ),
    );
    // Other users can then connect too. Some mounts refuse modes and links, and a lock can do without them.
    succeeds(() => chmodSync(unnamed, 0o666));
    const listener = { server, nextName: socketNamer(id, unnamed), paths: new Set<string>() };
    const path = join(folder, listener.nextName());
    if (succeeds(() => linkSync(unnamed, path))) listeners.set(device, listener);
    else renameSync(unnamed, path);
    return handleFor(device, listener, path);
  } catch (error) {
    server.close();
    throw error;
  } finally {
    succeeds(() => rmSync(unnamed));
  }
}

export async function addSocket(folder: string): Promise<LockSocket> {
  const { dev } = statSync(folder);
  const listener = listeners.get(dev);
  if (!listener) return listenIn(folder, dev);
  const [[source], path] = [listener.paths, join(folder, listener.nextName())];
  return succeeds(() => linkSync(source, path)) ? handleFor(dev, listener, path) : listenIn(folder, dev);
}
