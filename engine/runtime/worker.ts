// What a thread of the pool runs. The build adds every file that defines an operator.
import { parentPort } from 'node:worker_threads';
import { runTask, type TaskSpec } from './task.ts';

parentPort!.on('message', async (spec: TaskSpec) => parentPort!.postMessage(await runTask(spec)));
parentPort!.postMessage('ready');
