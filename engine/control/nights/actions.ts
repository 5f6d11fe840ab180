// A step other than a job, in a night: whether an earlier run has done it, and what the ledger keeps of it.
import { RestageError } from '../../../config/diagnostics.ts';
import type { Command } from '../../../partitions/disk/command.ts';
import type { Outcome } from '../sequence/actions.ts';
import { filesNamedBy, isAsItWas, statesOf, unchanged } from './file-states.ts';
import { FORMER_TICK, formerOutcome } from './format-1.ts';
import { hashOf } from './ledger.ts';
import type { NightRun, Position } from './night-run.ts';
import type { FileStates } from './records.ts';

export class ActionEntry {
  /** When it was done. */
  tick = 0;
  readonly #night: NightRun;
  readonly #position: Position;
  readonly #place: string;
  readonly #settings: string;
  #files: FileStates = {};

  /** `settings` are all that it depends on. */
  constructor(night: NightRun, position: Position, settings: unknown) {
    this.#night = night;
    this.#position = position;
    this.#place = hashOf(position.place);
    this.#settings = hashOf(night.secrets.hide(JSON.stringify(settings)));
  }

  /** How an earlier run ended it, if that stands. A failure stands only in a night that is loaded. */
  earlier(computes: boolean): Outcome | undefined {
    const { ledger, record, former, isLoaded, hasLaterNight } = this.#night;
    const { place, follows } = this.#position;
    const adopted = former?.action(place) ?? (computes ? undefined : formerOutcome(this.#night, place));
    const step =
      ledger.step(record.id, this.#place) ??
      (adopted && { settings: this.#settings, tick: FORMER_TICK, outcome: adopted, files: {} });
    if (!step || 'work' in step || this.#night.forces(this.#position) || step.settings !== this.#settings)
      return undefined;
    if (step.tick < Math.max(follows, record.freshTick) || (step.failure && !isLoaded)) return undefined;
    // A path that later nights use too says nothing of this one.
    const files = hasLaterNight ? [] : Object.entries(step.files);
    if (files.some(([own, state]) => isAsItWas(ledger.pathOf(own)!, state) === false)) return undefined;
    this.tick = step.tick;
    const report = { ...step.outcome.report, resumed: true };
    return { ...step.outcome, report, error: step.failure && new RestageError('run', step.failure) };
  }

  begin(command?: Command): void {
    const night = this.#night;
    const { ledger, record } = night;
    const isWork = command !== undefined && !this.#position.isAlarm;
    if (isWork && night.isLoaded) night.requireTurn();
    if ((isWork && night.isUntouched) || ledger.step(record.id, this.#place))
      ledger.history.store.transact(() => {
        ledger.setStep(record.id, this.#place, undefined);
        if (isWork) night.reopen();
      });
    night.hasRunCommands ||= command !== undefined;
    if (command) this.#files = filesNamedBy(night, command);
  }

  /** `arrived` are the files that it has waited for. */
  end({ error, ...outcome }: Outcome, arrived: string[] = []): void {
    const { ledger, record, secrets, afterCommands } = this.#night;
    this.tick = ledger.nextTick();
    const failure = error && secrets.hideInError(error).diagnostics;
    if (secrets.isIn(JSON.stringify(outcome))) return;
    const save = (files: FileStates): void =>
      ledger.setStep(record.id, this.#place, {
        settings: this.#settings,
        tick: this.tick,
        outcome,
        failure,
        files,
      });
    const files = unchanged(ledger, { ...this.#files, ...statesOf(ledger, arrived) });
    ledger.history.store.transact(() => save(files));
    if (Object.keys(files).length > 0)
      afterCommands.push(() => ledger.step(record.id, this.#place) && save(unchanged(ledger, files)));
  }
}
