// The thread of a relay: see relay.js.
import { connect, createServer } from 'node:net';
import { parentPort, workerData } from 'node:worker_threads';

const { port, heard, bytesMax = Infinity, after, at, delivers, staysDown } = workerData;
let isArmed = false;

function isCutAt(text) {
  if (isArmed && at.test(text)) return !(isArmed = false);
  isArmed ||= after?.test(text);
  return false;
}

const server = createServer((client) => {
  const upstream = connect(port, '127.0.0.1');
  let sent = 0;
  client.on('error', () => undefined).on('close', () => upstream.end());
  upstream.on('error', () => undefined).on('close', () => client.destroy());
  upstream.on('data', (bytes) => client.destroyed || client.write(bytes));
  client.on('data', (bytes) => {
    heard.postMessage(bytes.toString());
    const isCut = (sent += bytes.length) > bytesMax || isCutAt(bytes.toString());
    if (!isCut || delivers) upstream.write(bytes);
    if (isCut) client.destroy();
    if (isCut && staysDown) server.close();
  });
}).listen(0, '127.0.0.1', () => parentPort.postMessage(server.address().port));
