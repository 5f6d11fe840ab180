// Takes Spark's place for jobs that run in the test's own process. test/engine/runtime/spark.test.js has the real thing.
import { endInlinePhase, runInline } from '../../engine/runtime/executor.ts';
import { answerTo } from '../../engine/runtime/spark/executor.ts';

/** It answers the last request first, and runs each again after its answer has been taken. */
export class Application {
  id = 'stand-in';
  slots = 3;

  async run(_label, requests, _signal, take) {
    try {
      for (const request of requests.toReversed()) {
        const isWanted = await take(await answerTo(request, { run: runInline }));
        await endInlinePhase();
        await answerTo(request, { run: runInline });
        if (!isWanted) return;
      }
    } finally {
      await endInlinePhase();
    }
  }

  async close() {}
}
