// Runs restage with the given arguments, and everyday.yaml in this thread and in the pool. Keeps the bytecode of all that was compiled.
import { writeFileSync } from 'node:fs';
import v8 from 'node:v8';
import threads from 'node:worker_threads';
import { load } from '../dist/load.cjs';

const keep = ({ script, codePath }) => writeFileSync(codePath, script.createCachedData());

if (threads.isMainThread) {
  // Bytecode serves only under the flags that it was made with.
  v8.setFlagsFromString = () => undefined;
  // The pool's threads start from this file, and the run has just one.
  threads.Worker = class extends threads.Worker {
    constructor() {
      super(new URL(import.meta.url));
    }
  };
  const main = load('main');
  await main.exports.restage().default;
  const { run } = main.exports.index();
  await run('everyday.yaml');
  await run('everyday.yaml', { nodes: 1, fresh: true, tuning: { executor: 'threads' } });
  keep(main);
  const iconv = load('iconv-lite');
  for (const name of ['latin1', 'GBK']) iconv.exports.decode(iconv.exports.encode('é', name), name);
  keep(iconv);
} else {
  const worker = load('worker');
  const post = threads.parentPort.postMessage.bind(threads.parentPort);
  threads.parentPort.postMessage = (result) => (keep(worker), post(result));
}
