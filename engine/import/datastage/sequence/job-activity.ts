// A job activity: which job it runs, and with what values.
import type { Settings } from '../../converted.ts';
import { constantOf } from '../basic/calls.ts';
import { type Block, nameOf } from '../block.ts';
import type { Design, Stage } from '../design.ts';
import {
  declaredParameters,
  defaultOf,
  FROM_ELSEWHERE,
  isEncrypted,
  isSecret,
  isSet,
  isWindowsPath,
  makeSecret,
  parameterIn,
  pathValue,
} from '../parameters.ts';
import { holdsPassword } from '../passwords.ts';
import { fileOf } from '../repository.ts';
import { parametersOf, QUOTED, type Sequence } from './sequence.ts';

const [VALIDATE, RESET] = ['2', '3'];
const PREDEFINED = '(As pre-defined)';

export const expressionOf = ({ values }: Block): string => values.Description?.trim() ?? '';

const withoutHashes = (raw: string): string => raw.replace(/^#(.*)#$/, '$1');

/** As text with #NAME# in it, where it only joins names and constants. */
function valueOf(sequence: Sequence, raw: string, target?: Block): string | { expr: string } {
  const pieces = (raw.match(new RegExp(`(?:${QUOTED.source}|[^:])+`, 'g')) ?? []).map((own, index) => {
    const [constant, name] = [constantOf(own.trim()), withoutHashes(own.trim())];
    if (constant === undefined)
      return sequence.isName(name) ? sequence.text(`#${name}#`, sequence.resolve) : undefined;
    const text = index === 0 ? pathValue(target, constant, sequence.repository.mapPath) : constant;
    if (isWindowsPath(text)) sequence.note('it has Windows paths, which --map can rewrite');
    return /[#$]/.test(text) || holdsPassword(text) ? undefined : text;
  });
  return pieces.includes(undefined) ? { expr: sequence.formula(raw) } : pieces.join('');
}

function setChoice(sequence: Sequence, name: string, raw: string): unknown {
  if (withoutHashes(raw) === name) return undefined;
  const value = valueOf(sequence, raw);
  const files = sequence.repository.parameterSets.get(name)?.values.ParamValues;
  if (!files?.includes(constantOf(raw) ?? ''))
    sequence.gap(
      'parameter',
      name,
      `the value file ${raw} of the parameter set ${name} is not among the exports`,
    );
  return value;
}

/** Undefined where the job needs no value from this step. */
function argument(sequence: Sequence, name: string, raw: string, target?: Block): unknown {
  const text = constantOf(raw) ?? raw;
  if (FROM_ELSEWHERE.test(text) && !FROM_ELSEWHERE.test(target?.values.Default ?? text))
    sequence.note(
      `${name} came from the project: set it in the environment, or its job uses its own default`,
    );
  if (raw === '' || text === PREDEFINED || FROM_ELSEWHERE.test(text)) return undefined;
  if (target && isSet(target)) return setChoice(sequence, name, raw);
  const takesSecret = target ? isSecret(target) : sequence.holdsSecret(name, raw);
  if (isEncrypted(raw) || (takesSecret && text !== '' && sequence.isSpeltOut(raw)))
    return `#${sequence.addSecret(name)}#`;
  const source = withoutHashes(raw);
  if (takesSecret && target && defaultOf(sequence, source)) makeSecret(sequence, source);
  return valueOf(sequence, raw, target);
}

/** A sequence passes all its parameters to its jobs, so a job that must keep its default is given it explicitly. */
function keptDefaults(sequence: Sequence, job: Design, given: Map<string, string>): [string, unknown][] {
  const { designs, mapPath } = sequence.repository;
  const sequences = [...designs.values()].filter((own) => own.kind === 'sequence' && own !== job);
  const passed = new Set(sequences.flatMap(parametersOf));
  return Object.entries(declaredParameters(job.root, mapPath)).flatMap(([name, declared]) => {
    const value = typeof declared === 'string' ? declared : (declared as Settings | null)?.default;
    const isOverridden = !given.get(name) && passed.has(name) && !name.startsWith('$');
    return isOverridden && value !== undefined ? [[name, value]] : [];
  });
}

function checkInvocation(sequence: Sequence, { record }: Stage, { stages }: Design): void {
  if (!Object.entries(record.values).some(([key, value]) => /^Invocation/i.test(key) && value?.trim()))
    return;
  const pins = stages.flatMap(({ outputs }) => outputs).flatMap(({ start, end }) => [start, end]);
  if (JSON.stringify([stages.map((own) => own.record), pins]).includes('DSJobInvocationId'))
    sequence.gap(
      'property',
      'an invocation id',
      'its job reads the invocation id, which must become a parameter',
    );
  else sequence.note('invocation ids are left out: the steps tell the runs of a job apart');
}

export function jobStep(activity: Stage, sequence: Sequence): Settings {
  const { values, lists } = activity.record;
  const jobName = values.Jobname?.trim() ?? '';
  if (values.ExecutionType === RESET) {
    sequence.note(`${activity.name} only resets ${jobName}, and here no job needs that`);
    return {};
  }
  if (values.ExecutionType === VALIDATE)
    sequence.gap('property', 'validate only', `it only validates ${jobName}, as restage check does`);
  const job = sequence.repository.design(jobName);
  if (job) {
    sequence.uses.add(job);
    checkInvocation(sequence, activity, job);
  } else sequence.gap('job', jobName, `the job ${jobName} is not among the exports`);
  const given = new Map((lists.ParameterValues ?? []).map((own) => [nameOf(own), expressionOf(own)]));
  const params = [...given].flatMap(([name, raw]) => {
    if (job && !parametersOf(job).includes(name.split('.')[0])) {
      if (raw !== '' && withoutHashes(raw) !== name)
        sequence.note(`${activity.name} gave a value for ${name}, which ${jobName} does not have`);
      return [];
    }
    const value = argument(sequence, name, raw, parameterIn(job?.root, name));
    return value === undefined || (value === `#${name}#` && sequence.hasParameter(name))
      ? []
      : [[name, value]];
  });
  return {
    job: job?.file ?? fileOf(jobName),
    params: Object.fromEntries([...params, ...(job ? keptDefaults(sequence, job, given) : [])]),
  };
}
