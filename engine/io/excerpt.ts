// A look at a source's first rows need not wait for a copy of all of it.
import type { JobContext } from '../contract/job.ts';

const EXCERPT_BYTES = 512 * 1024;
const LINE_FEED = 10;

export type Shorten = (chunks: AsyncIterable<Uint8Array>) => AsyncIterable<Uint8Array>;

/** Where the job allows it, gives what ends a stream of lines after its first few thousand. */
export function excerpting({ look }: JobContext, lineEnd = LINE_FEED): Shorten | undefined {
  const onExcerpt = look?.onExcerpt;
  if (!onExcerpt) return undefined;
  return async function* (chunks) {
    let size = 0;
    for await (const chunk of chunks) {
      const end = (size += chunk.length) < EXCERPT_BYTES ? 0 : chunk.lastIndexOf(lineEnd) + 1;
      yield end > 0 ? chunk.subarray(0, end) : chunk;
      if (end > 0) return onExcerpt();
    }
  };
}
