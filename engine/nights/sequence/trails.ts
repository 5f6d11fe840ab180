// What each step of a level follows: the latest tick before it, and the change logs whose changes may reach it.
import { alarmsAmong, type Step, type StepLevel } from '../../jobs/steps/steps.ts';
import { hashOf } from '../ledger/ledger.ts';
import type { Omission, StepPosition } from '../ledger/night-run.ts';
import type { Outcome } from '../ledger/records.ts';
import { extendTrail, type RunContext, type Trail } from '../run-context.ts';

export class Trails {
  /** The steps that run only after a failure. */
  readonly alarms: Set<string>;
  readonly #context: RunContext;
  readonly #steps: Step[];
  /** What the level as a whole follows. */
  readonly #start: Trail;
  /** For each step that has ended: what it and those before it have done. */
  readonly #ended = new Map<string, Trail>();

  constructor(context: RunContext, steps: Step[]) {
    this.alarms = alarmsAmong(steps);
    this.#context = context;
    this.#steps = steps;
    this.#start = { tick: context.position.follows, logs: new Set(context.trail.logs) };
  }

  /** For a step that starts. */
  begin({ name, handler, after, checkpoint }: Step): { position: StepPosition; trail: Trail } {
    const { night, position: outer } = this.#context;
    const trail = {
      tick: handler ? night.ledger.nextTick() : this.#start.tick,
      logs: new Set(this.#start.logs),
    };
    for (const [other] of after) extendTrail(trail, this.#ended.get(other) ?? trail);
    const position = {
      path: [...outer.path, name],
      follows: trail.tick,
      isRepeated: outer.isRepeated || !checkpoint,
      isAlarm: outer.isAlarm || this.alarms.has(name),
    };
    return { position, trail };
  }

  /** A failure gets a new tick, so that the steps after it run again in each run. */
  end({ name }: Step, { error, report }: Outcome, trail: Trail = { tick: 0, logs: new Set() }): void {
    if (error && !report.resumed) trail.tick = this.#context.night.ledger.nextTick();
    this.#ended.set(name, trail);
    extendTrail(this.#context.trail, trail);
  }

  /** The steps that have not succeeded, in a level that has. */
  omissions(level: StepLevel, outcomes: Map<string, Outcome>): Omission[] {
    const reaching = new Map<string, Pick<Omission, 'logs' | 'gates'>>();
    return this.#steps.flatMap((step) => {
      const { report } = outcomes.get(step.name)!;
      const hasNoPass =
        step.forEach !== undefined && 'steps' in report && Object.keys(report.steps).length === 0;
      const status = hasNoPass ? 'not run' : report.status;
      const earlier = step.after.map(([other]) => reaching.get(other)!);
      const own = this.#ended.get(step.name)?.logs ?? [];
      const logs = [...new Set([...this.#start.logs, ...own, ...earlier.flatMap((other) => other.logs)])];
      const gates = [...new Set(earlier.flatMap((other) => other.gates))];
      const place = hashOf([...this.#context.position.path, step.name]);
      reaching.set(step.name, { logs, gates: status === 'not run' ? gates : [place] });
      if (status === 'failed') return { level, step, logs, hasFailed: true, gates: [] };
      return status === 'not run' && !this.alarms.has(step.name)
        ? { level, step, logs, hasFailed: false, gates }
        : [];
    });
  }
}
