// A job as a function: posted rows take the place of one input, and one output comes back.
import { readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { visit } from 'jsonc-parser';
import { callJob, formatBytes, limits, runError, type RunOptions } from '../../engine/index.ts';
import type { CallRequest } from '../api.ts';

/** Keeps a call's status apart from that of the job's loads. */
export const CALL_INVOCATION = '@call';

export interface Call extends Pick<CallRequest, 'input' | 'output'> {
  /** The request as it was sent. */
  body: string;
  /** For its files. The server and the run both remove it, since either may be killed. */
  folder: string;
}

/** The request's rows as JSON Lines, with each number as it was spelt. */
function linesOf(body: string): string {
  let [lines, depth, start, isInRows] = [[] as string[], 0, 0, false];
  visit(body, {
    onObjectProperty(name) {
      isInRows = name === 'rows';
      if (isInRows) lines = [];
    },
    onObjectBegin(offset) {
      start = offset;
      return depth++ === 0;
    },
    onObjectEnd(offset) {
      if (--depth === 1 && isInRows) lines.push(`${body.slice(start, offset + 1).replace(/[\r\n]/g, ' ')}\n`);
    },
  });
  return lines.join('');
}

/** Resolves to the answer as JSON. No row is parsed on its way in or out, which would round long numbers. */
export async function answerCall(
  file: string,
  { input, output, folder, body }: Call,
  options: RunOptions,
): Promise<string> {
  const [from, to] = [join(folder, 'rows.jsonl'), join(folder, 'answer.jsonl')];
  writeFileSync(from, linesOf(body));
  const { batch, status } = await callJob(file, { input, from, output, to }, options);
  if (statSync(to).size > limits.callAnswerBytesMax)
    throw runError(`the job ran, but its answer has more than ${formatBytes(limits.callAnswerBytesMax)}`);
  return `{"id":${batch},"status":"${status}","rows":[${readFileSync(to, 'utf8').trimEnd().replaceAll('\n', ',')}]}`;
}
