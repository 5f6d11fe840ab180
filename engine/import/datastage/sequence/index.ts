// Converts a sequence: a step for each activity, and those of a loop within the loop's.
import { COMMENT, compact, type Converted, type Settings } from '../../converted.ts';
import { descriptionOf } from '../block.ts';
import type { Design, Stage } from '../design.ts';
import { isSecretParameter } from '../parameters.ts';
import type { Repository } from '../repository.ts';
import { ACTIVITIES } from './activities.ts';
import { endOf, inputsOf, kindOf, outputsOf, waitsForAll } from './graph.ts';
import { parametersOf, Sequence, stepName } from './sequence.ts';
import { isAlwaysReached, isTolerated, triggerBetween } from './triggers.ts';

class Steps {
  readonly #sequence: Sequence;
  /** The steps of each loop, and under `undefined` the sequence's own. */
  readonly #levels = new Map<Stage | undefined, Settings>();

  constructor(sequence: Sequence) {
    this.#sequence = sequence;
  }

  within(loop?: Stage): Settings {
    if (!this.#levels.has(loop)) this.#levels.set(loop, Object.create(null));
    return this.#levels.get(loop)!;
  }

  add(activity: Stage): void {
    const [sequence, kind] = [this.#sequence, kindOf(activity)];
    const loop = sequence.graph.loopsOf(activity).at(-1);
    if (!kind) sequence.gap('stage', activity.type, `there is no step like ${activity.type}`);
    if (kind === 'loop' && !endOf(activity))
      sequence.gap('stage', 'an open loop', 'no link leads back to it');
    if (kind === 'end') {
      if (!loop || endOf(loop) !== activity)
        return sequence.gap('stage', 'a tangled loop', 'links reach it from outside its loop');
      if (isAlwaysReached(sequence, loop, activity)) return;
    }
    const action = kind ? ACTIVITIES[kind](activity, sequence) : {};
    const step: Settings = compact({
      [COMMENT]: descriptionOf(activity.record),
      ...this.#start(activity),
      ...action,
      through: kind === 'loop' ? this.#through(activity) : undefined,
      tolerate: isTolerated(sequence, activity) || undefined,
      checkpoint: isRestartable(sequence) && activity.record.values.CheckPoint === '1' ? false : undefined,
    });
    if (kind === 'routine' && step.variables) {
      const { after, join, variables, checkpoint } = step;
      const name = `${stepName(activity)}_arguments`;
      this.within(loop)[name] = compact({ after, join, variables, checkpoint });
      compact(Object.assign(step, { after: name, join: undefined, variables: undefined }));
    }
    if (kind === 'loop') step.steps = this.within(activity);
    // It starts its level, and only its triggers matter.
    if (Object.keys(step).length === 0) step.variables = {};
    this.within(loop)[stepName(activity)] = step;
  }

  /** The end of a loop that a pass may miss, which ends the loop. */
  #through(loop: Stage): string | undefined {
    const end = endOf(loop);
    return end && !isAlwaysReached(this.#sequence, loop, end) ? stepName(end) : undefined;
  }

  /** The step that an activity waits for, and the trigger. Nothing, for the first of a loop. */
  #wait(source: Stage, target: Stage): [string, string][] {
    const { graph } = this.#sequence;
    const [inner, depth] = [graph.loopsOf(source), graph.loopsOf(target).length];
    const ended = inner.find((loop) => endOf(loop) === source);
    if (source === graph.loopsOf(target).at(-1)) return [];
    const own: [string, string] = ended
      ? [stepName(ended), this.#through(ended) ? `${stepName(ended)}.$Completed` : 'ok']
      : [stepName(source), triggerBetween(this.#sequence, source, target)];
    const left = graph.loopsAfter(source);
    if (left.length === depth) return [own];
    // The link leaves a loop. A step of its name shows those outside that it fired.
    const link = outputsOf(source).find((out) => out.target === target)!;
    const name = `${stepName(source)}_${stepName(link)}`;
    this.within(left.at(-1))[name] = source === left.at(-1) ? { variables: {} } : { after: afterOf([own]) };
    return [[stepName(left[depth]), `${name}.$JobStatus = 1`]];
  }

  #start(activity: Stage): Settings {
    const sources = new Set(inputsOf(activity).map(({ source }) => source));
    const waits = [...sources].map((source) => this.#wait(source, activity));
    const isAll = waitsForAll(activity);
    if (!isAll && waits.some((own) => own.length === 0)) return {};
    const triggers = new Map<string, string>();
    for (const [name, trigger] of waits.flat()) {
      const test = (own: string): string => (own === 'ok' ? `${name}.$JobStatus <> 3` : own);
      const earlier = triggers.get(name);
      triggers.set(name, earlier ? `${test(earlier)} ${isAll ? 'And' : 'Or'} ${test(trigger)}` : trigger);
    }
    return { after: afterOf([...triggers]), join: triggers.size > 1 && !isAll ? 'any' : undefined };
  }
}

function afterOf(waits: [step: string, trigger: string][]): unknown {
  if (waits.some(([, trigger]) => trigger !== 'ok')) return Object.fromEntries(waits);
  return waits.length === 1 ? waits[0][0] : waits.map(([name]) => name);
}

const isRestartable = (sequence: Sequence): boolean => sequence.hasOption(/restart|checkpoint/i);

export function convertSequence(design: Design, repository: Repository): Converted & { uses: Set<Design> } {
  const sequence = new Sequence(design, repository);
  const { activities, stuck } = sequence.graph;
  const steps = new Steps(sequence);
  const secrets = (): string => String(parametersOf(design).map((name) => isSecretParameter(sequence, name)));
  const known = secrets();
  if (stuck.length > 0)
    sequence.gap('stage', 'links in a circle', `the links into ${stuck[0].name} run in a circle`);
  else for (const activity of activities) sequence.attempt(activity.name, () => steps.add(activity));
  // A step has shown a parameter to be a password, which those before it must not have among their arguments.
  if (secrets() !== known) return convertSequence(design, repository);
  if (activities.length + stuck.length === 0) sequence.gap('stage', 'an empty job', 'it has no activities');
  if (!sequence.hasOption(/handleaborts/i) && activities.some((own) => isTolerated(sequence, own)))
    sequence.note(
      'it did not handle failures automatically, so a failed step only makes it end with a warning',
    );
  return sequence.finish({ checkpoint: isRestartable(sequence) ? undefined : false, steps: steps.within() });
}
