// A job as a function: posted rows take the place of one input, and one output comes back.
import { readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { visit } from 'jsonc-parser';
import { jobError, runError, suggest } from '../../config/diagnostics.ts';
import { formatBytes, limits } from '../../config/limits.ts';
import type { RunReport } from '../../engine/contract/events.ts';
import type { RunOptions } from '../../engine/nights/run-options.ts';
import { spellingOptions } from '../../engine/io/files/options.ts';
import type { Definition } from '../../engine/jobs/definition.ts';
import type { CallRequest } from '../api.ts';

/** Keeps a call's status apart from that of the job's loads. */
export const CALL_INVOCATION = '@call';
const ADDED_STAGE = '@answer';
/** The settings that are about a stage's rows, and not about where they are kept. */
const KEPT = ['type', 'from', 'schema', 'maxRejects', 'partitioning', 'pool'];

export interface Call extends Pick<CallRequest, 'input' | 'output'> {
  /** The request as it was sent. */
  body: string;
  /** For its files. The server and the run both remove it, since either may be killed. */
  folder: string;
}

type Stages = Record<string, Record<string, unknown> | null>;

function redirected(definition: Definition, { input, output }: Call, from: string, to: string): Definition {
  if (definition.kind !== 'job')
    throw jobError(`${definition.name} is a sequence, and only a job can be called`);
  const stages = definition.members as Stages;
  const ofType = (type: string): string[] =>
    Object.keys(stages).filter((name) => stages[name]?.type === type);
  const moved = (name: string, path: string, more: readonly string[]): object => ({
    ...Object.fromEntries(
      Object.entries(stages[name]!).filter(([key]) => KEPT.includes(key) || more.includes(key)),
    ),
    path,
  });
  if (!ofType('read').includes(input))
    throw jobError(`there is no read stage ${input}`, { hint: suggest(input, ofType('read')) });
  // A link's name is a setting, in which a parameter would be filled in.
  if (!Object.hasOwn(stages, output.split('.')[0]) || /[#$]/.test(output))
    throw jobError(`there is no stage or link ${output}`, { hint: suggest(output, Object.keys(stages)) });
  const answer = ofType('write').includes(output)
    ? { [output]: moved(output, to, stages[output]!.path ? ['columns'] : []) }
    : { [ADDED_STAGE]: { type: 'write', from: output, path: to } };
  return {
    ...definition,
    members: { ...stages, [input]: moved(input, from, Object.keys(spellingOptions)), ...answer },
  };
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
  definition: Definition,
  call: Call,
  run: (definition: Definition, asCall: RunOptions['call']) => Promise<RunReport>,
): Promise<string> {
  const { folder, body } = call;
  const [from, to] = [join(folder, 'rows.jsonl'), join(folder, 'answer.jsonl')];
  writeFileSync(from, linesOf(body));
  const { batch, status } = await run(redirected(definition, call, from, to), {
    answer: to,
    skipsWrite: (definition.members as Stages)[call.output]?.type === 'write',
  });
  if (statSync(to).size > limits.callAnswerBytesMax)
    throw runError(`the job ran, but its answer has more than ${formatBytes(limits.callAnswerBytesMax)}`);
  return `{"id":${batch},"status":"${status}","rows":[${readFileSync(to, 'utf8').trimEnd().replaceAll('\n', ',')}]}`;
}
