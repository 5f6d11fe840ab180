// Runs a job with a file in place of one of its inputs, and writes one of its outputs to another.
import { jobError, suggest } from '../../config/diagnostics.ts';
import type { RunReport } from '../contract/events.ts';
import { spellingOptions } from '../io/files/options.ts';
import type { Definition } from '../jobs/definition.ts';
import { definitionAt } from '../nights/prepare.ts';
import type { RunOptions } from '../nights/run-options.ts';
import { runDefinition } from './run.ts';

const ADDED_STAGE = '@answer';
/** The settings that are about a stage's rows, and not about where they are kept. */
const KEPT = ['type', 'from', 'schema', 'maxRejects', 'partitioning', 'pool'];

export interface JobCall {
  /** A read stage, and the file that it is to read. */
  input: string;
  from: string;
  /** A link or a write stage, and the file for its rows. */
  output: string;
  to: string;
}

type Stages = Record<string, Record<string, unknown> | null>;

function redirected(definition: Definition, { input, output, from, to }: JobCall): Definition {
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
  if (definition.settings.sql && ofType('write').includes(output))
    throw jobError(`the job's sql would run without the write ${output}`, {
      hint: 'Ask for the link that it writes.',
    });
  const answer = ofType('write').includes(output)
    ? { [output]: moved(output, to, stages[output]!.path ? ['columns'] : []) }
    : { [ADDED_STAGE]: { type: 'write', from: output, path: to } };
  return {
    ...definition,
    members: { ...stages, [input]: moved(input, from, Object.keys(spellingOptions)), ...answer },
  };
}

export function callJob(file: string, call: JobCall, options: RunOptions): Promise<RunReport> {
  const definition = definitionAt(file, options);
  const skipsWrite = (definition.members as Stages)[call.output]?.type === 'write';
  return runDefinition(redirected(definition, call), { ...options, call: { answer: call.to, skipsWrite } });
}
