// What each kind of activity does, as the settings of a step.
import type { Settings } from '../../converted.ts';
import { takesKeys } from '../basic/next-keys.ts';
import { nameOf } from '../block.ts';
import type { Stage } from '../design.ts';
import { defaultOf, isEncrypted } from '../parameters.ts';
import { shellCommand } from '../shell.ts';
import { following, type Kind, kindOf } from './graph.ts';
import { expressionOf, jobStep } from './job-activity.ts';
import { mailStep } from './notification.ts';
import { argumentsOf, counterOf, type Sequence, stepName } from './sequence.ts';

type Converter = (activity: Stage, sequence: Sequence) => Settings;

const LIST = '1';
const LEAVES_JOBS_RUNNING = '3';

const command: Converter = ({ record: { values } }, sequence) => {
  const script = [values.Path?.trim(), values.Parameters?.trim()].filter(Boolean).join(' ');
  const defaults = Object.keys(sequence.params).filter(
    (own) => own.startsWith('$') && defaultOf(sequence, own),
  );
  const env = Object.fromEntries(defaults.map((own) => [own.slice(1), `#${own}#`]));
  const built = sequence.variables.get(/^#([^#]+)#$/.exec(script)?.[1] ?? '');
  const isSecret = (own: string): boolean => sequence.secrets.has(own);
  if (!built)
    return { command: shellCommand(sequence, script, { resolve: sequence.resolve, env, isSecret }), env };
  sequence.note(
    'it builds commands in variables and runs them as shell code, with whatever its parameters hold',
  );
  return isSecret(built)
    ? { command: ['sh', '-c', 'eval "$SECRET_COMMAND"'], env: { ...env, SECRET_COMMAND: `#${built}#` } }
    : { command: ['sh', '-c', `#${built}#`], env };
};

/** A password that is written out becomes a parameter. */
function formulaFor(sequence: Sequence, name: string, raw: string): string {
  if (/^(""|''|)$/.test(raw)) return "''";
  const isSecret = isEncrypted(raw) || (sequence.holdsSecret(name, raw) && sequence.isSpeltOut(raw));
  return isSecret ? sequence.addSecret(name) : sequence.formula(raw);
}

/** Its `variables` are the arguments that other activities read. Each is the result of a routine of its own. */
const routine: Converter = (activity, sequence) => {
  const { Routinename = '' } = activity.record.values;
  const args = (activity.record.lists.ParameterValues ?? []).map((own) =>
    formulaFor(sequence, nameOf(own), expressionOf(own)),
  );
  const callOf = (result?: string): string => `${sequence.callee(Routinename, result)}(${args.join(', ')})`;
  const pins = sequence.design.stages.flatMap(({ record, outputs }) => [
    record,
    ...outputs.map(({ start }) => start),
  ]);
  const names = new Set(
    JSON.stringify(pins)
      .replace(/\\./g, ' ')
      .match(/[\p{L}\p{N}_$.]+/gu),
  );
  const read = argumentsOf(activity).filter((own) => names.has(`${activity.name}.${own}`));
  if (read.length > 0 && takesKeys(`${Routinename} ${args.join()}`, sequence.repository))
    sequence.gap('routine', Routinename, 'it takes a new key, and other activities read its arguments');
  const variables = read.map((own) => [`${stepName(activity)}.${own}`, callOf(own)]);
  return { call: callOf(), variables: Object.fromEntries(variables) };
};

const variables: Converter = (activity, sequence) => {
  const entries = (activity.record.lists.Variables ?? []).map((own) => {
    const [given, raw] = [nameOf(own), expressionOf(own)];
    const name = sequence.variables.get(`${activity.name}.${given}`)!;
    const formula = formulaFor(sequence, given, raw);
    if (sequence.readsSecret(formula) || sequence.holdsSecret(given, raw)) sequence.secrets.add(name);
    return [name, formula];
  });
  return { variables: Object.fromEntries(entries) };
};

const wait: Converter = ({ record: { values } }, sequence) => {
  const period = values.Waitperiod?.trim() || '0';
  const isEndless = values.DontTimeOut === '1';
  if (!isEndless && !/^\d+(:\d+){0,2}$/.test(period))
    sequence.gap('property', 'Waitperiod', `the time to wait, ${period}, is not hh:mm:ss`);
  const seconds = period.split(':').reduce((sum, part) => sum * 60 + Number(part), 0) || 1;
  const [size, unit] = seconds % 3600 === 0 ? [3600, 'h'] : seconds % 60 === 0 ? [60, 'm'] : [1, 's'];
  return {
    wait: sequence.path(values.Path ?? '', sequence.resolve),
    until: values.WaitToAppear === '0' ? 'absent' : undefined,
    timeout: isEndless ? undefined : `${seconds / size}${unit}`,
  };
};

const loop: Converter = (activity, sequence) => {
  const { values } = activity.record;
  const text = (raw = ''): string => sequence.text(raw, sequence.resolve);
  const [step, delimiter] = [text(values.NumericLoopIncrement?.trim() || '1'), values.Delimiter || ','];
  const forEach =
    values.LoopType === LIST
      ? { split: text(values.DelimitedLoopValues), ...(delimiter !== ',' && { at: delimiter }) }
      : {
          from: text(values.NumericLoopStart?.trim() || '0'),
          to: text(values.NumericLoopEnd?.trim() || '0'),
          ...(step !== '1' && { step }),
        };
  return { forEach, as: counterOf(activity) };
};

/** A terminator in a loop fails the loop's step, and that failure must stand. */
const handler: Converter = (activity, { graph }) => {
  const path = following(activity);
  const aborts = graph.activities.some(
    (own) => kindOf(own) === 'terminator' && (path.has(own) || graph.loopsOf(own).length > 0),
  );
  return { handler: true, forgive: aborts ? undefined : true };
};

const terminator: Converter = ({ name, record: { values } }, sequence) => {
  if (values.TerminationType === LEAVES_JOBS_RUNNING)
    sequence.note(`${name} stops the steps that are running, where DataStage left them to run`);
  return {
    terminate: sequence.text(values.FinalMessage?.trim() || `${name} ended the sequence`, sequence.resolve),
  };
};

const nothing: Converter = () => ({});

export const ACTIVITIES: Record<Kind, Converter> = {
  ...{ job: jobStep, command, routine, variables, wait, loop, handler, terminator, mail: mailStep },
  ...{ sequencer: nothing, condition: nothing, end: nothing },
};
