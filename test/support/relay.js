// A relay has a thread of its own. While the ODBC package connects, it holds a lock that this thread's garbage collector may wait for.
import { once } from 'node:events';
import { MessageChannel, receiveMessageOnPort, Worker } from 'node:worker_threads';
import { onTestFinished } from 'vitest';

/**
 * Relays a port of the loopback. It cuts a connection that sends more than `bytesMax`, or the pattern `at` once one has sent `after`.
 * With `delivers`, those last bytes still arrive. With `staysDown`, it takes no connection after that.
 * `sent` gives all that clients have sent, piece by piece.
 */
export async function startRelay(port, rules = {}) {
  const [{ port1: heard, port2: inbox }, pieces] = [new MessageChannel(), []];
  const thread = new Worker(new URL('relay-thread.js', import.meta.url), {
    workerData: { port, heard, ...rules },
    transferList: [heard],
    execArgv: [],
  });
  onTestFinished(() => thread.terminate());
  const [own] = await once(thread, 'message');
  const sent = () => {
    for (let next; (next = receiveMessageOnPort(inbox));) pieces.push(next.message);
    return pieces;
  };
  return { port: own, sent };
}
