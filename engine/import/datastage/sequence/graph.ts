// The shape of a sequence: what leads to what, and which activities lie in which loop.
import { ownEntry } from '../../../../config/own-entry.ts';
import { type Design, EDGE, inLinkOrder, type Link, type Stage } from '../design.ts';

const KINDS = {
  CJSJobActivity: 'job',
  CJSExecCmdActivity: 'command',
  CJSRoutineActivity: 'routine',
  CJSUserVarsActivity: 'variables',
  CJSSequencer: 'sequencer',
  CJSCondition: 'condition',
  CJSStartLoopActivity: 'loop',
  CJSEndLoopActivity: 'end',
  CJSWaitFileActivity: 'wait',
  CJSExceptionHandler: 'handler',
  CJSTerminatorActivity: 'terminator',
  CJSMailActivity: 'mail',
} as const;

export type Kind = (typeof KINDS)[keyof typeof KINDS];

export const kindOf = ({ record }: Stage): Kind | undefined => ownEntry(KINDS, record.values.OLEType ?? '');

const leadsBack = ({ role, source, target }: Link): boolean =>
  role === 'loop' ||
  (kindOf(source) === 'end' && source.record.values.StartActivityID === target.record.values.Identifier);

export const inputsOf = ({ inputs }: Stage): Link[] => inputs.filter((link) => !leadsBack(link));

export const outputsOf = ({ outputs }: Stage): Link[] => outputs.filter((link) => !leadsBack(link));

export const endOf = (loop: Stage): Stage | undefined => loop.inputs.find(leadsBack)?.source;

export const waitsForAll = (stage: Stage): boolean =>
  kindOf(stage) === 'sequencer' && stage.record.values.SequencerType !== '1';

/** All the activities downstream of it. */
export function following(stage: Stage): Set<Stage> {
  const found = new Set(outputsOf(stage).map(({ target }) => target));
  for (const own of found) for (const { target } of outputsOf(own)) found.add(target);
  return found;
}

export class Graph {
  /** Each after those that lead to it, and the error path last. */
  readonly activities: Stage[];
  /** Those that links in a circle keep from ever starting. */
  readonly stuck: Stage[];
  readonly #loops = new Map<Stage, Stage[]>();

  constructor({ stages }: Design) {
    const isHandler = (stage: Stage): number => Number(kindOf(stage) === 'handler');
    const all = stages.filter(({ type }) => type !== EDGE).sort((a, b) => isHandler(a) - isHandler(b));
    const { order, stuck } = inLinkOrder(all, (link) => !leadsBack(link));
    [this.activities, this.stuck] = [order, stuck];
    for (const stage of order) this.#loops.set(stage, this.#loopsAround(stage));
  }

  /** The loops that it is in, outermost first. */
  loopsOf(stage: Stage): Stage[] {
    return this.#loops.get(stage) ?? [];
  }

  /** The loops that its output links are in. */
  loopsAfter(stage: Stage): Stage[] {
    const loops = this.loopsOf(stage);
    return kindOf(stage) === 'loop' ? [...loops, stage] : loops.filter((loop) => endOf(loop) !== stage);
  }

  /** An activity is in a loop if all its links come from there. */
  #loopsAround(stage: Stage): Stage[] {
    const [first = [], ...others] = inputsOf(stage).map(({ source }) => this.loopsAfter(source));
    return first.filter((loop) => others.every((own) => own.includes(loop)));
  }
}
