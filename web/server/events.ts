// A run as server-sent events. It reads the history, so it serves for a run that any process started.
import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import type { FastifyReply } from 'fastify';
import { limits } from '../../engine/index.ts';
import type { StreamEvent } from '../api.ts';
import { HEADERS } from './access.ts';
import type { Runs } from './runs.ts';

/** It looks often at first, since many runs are short. */
const [FIRST_POLL_MS, POLL_MS_MAX] = [20, 250];

export async function streamRun(runs: Runs, id: number, after: number, reply: FastifyReply): Promise<void> {
  const record = await runs.record(id);
  let run = await runs.detail(id);
  const { raw } = reply.hijack();
  const closing = new AbortController();
  const { signal } = closing;
  raw.on('close', () => closing.abort());
  raw.writeHead(200, { ...HEADERS, 'content-type': 'text/event-stream; charset=utf-8' });
  const send = async (event: StreamEvent): Promise<void> => {
    if (!raw.write(`data: ${JSON.stringify(event)}\n\n`)) await once(raw, 'drain', { signal });
  };
  try {
    for (let pauseMs = FIRST_POLL_MS; ; pauseMs = Math.min(POLL_MS_MAX, 1.5 * pauseMs)) {
      for (let entries; (entries = runs.log(record, after, limits.pageItemsMax)).length > 0;) {
        after = entries.at(-1)!.id;
        await send({ type: 'log', entries });
      }
      await send({ type: 'run', run });
      if (run.status !== 'running') break;
      await sleep(pauseMs, undefined, { signal });
      run = await runs.detail(id);
    }
    raw.end();
  } catch {
    // The reader has gone; or it sees a broken stream, asks again, and is told why.
    raw.destroy();
  }
}
