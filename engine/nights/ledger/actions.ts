// A step other than a job, in a night: whether an earlier run has done it, and what the ledger keeps of it.
import { RestageError } from '../../../config/diagnostics.ts';
import type { Command } from '../../../partitions/disk/command.ts';
import { refusal } from '../../contract/night.ts';
import { CommandFiles } from './command-files.ts';
import { hasDate } from './dates.ts';
import { redeliveredError } from './decision.ts';
import { isAsItWas, noteGone, statesOf, unchanged } from './file-states.ts';
import { hashOf } from './ledger.ts';
import { LEGACY_TICK, legacyOutcome } from './legacy/nights.ts';
import type { NightRun, StepPosition } from './night-run.ts';
import type { FileStates, Outcome } from './records.ts';

export class ActionEntry {
  /** When it was done. */
  tick = 0;
  readonly #night: NightRun;
  readonly #position: StepPosition;
  readonly #key: string;
  readonly #settings: string;
  readonly #command?: Command;
  #files?: CommandFiles;

  /** `settings` are all that it depends on. */
  constructor(night: NightRun, position: StepPosition, settings: unknown, command?: Command) {
    this.#night = night;
    this.#position = position;
    this.#key = hashOf(position.path);
    this.#settings = hashOf(night.secrets.hide(JSON.stringify(settings)));
    this.#command = command;
    night.hasCommands ||= command !== undefined;
  }

  /** Its outcome in an earlier run, if that still holds. A failed step is tried again, unless later nights have been loaded. */
  earlier(computes: boolean): Outcome | undefined {
    const night = this.#night;
    const { ledger, record, start, isLoaded } = night;
    const { path, follows } = this.#position;
    const adopted =
      start.legacy?.action(path) ??
      (computes ? undefined : legacyOutcome(ledger, record, night.root.definition, path));
    const step =
      ledger.step(record.id, this.#key) ??
      (adopted && { settings: this.#settings, tick: LEGACY_TICK, outcome: adopted, files: {} });
    if (!step || 'work' in step || night.forces(this.#position) || step.settings !== this.#settings)
      return undefined;
    if (
      step.tick < Math.max(follows, record.freshTick) ||
      (step.failure && !(isLoaded && night.hasLaterNight))
    )
      return undefined;
    // Later nights may have put their own files at these paths, so a change there proves nothing.
    const files = night.hasLaterNight || night.allows('keep') ? [] : Object.entries(step.files);
    const [place, state] = files.find(([own, old]) => isAsItWas(ledger.pathOf(own)!, old) === false) ?? [];
    const isUsed = (): boolean => night.works.current().some(([, { firstTick }]) => firstTick > step.tick);
    if (state?.isGone && !isLoaded && !hasDate(place, record.slot) && !night.allows('reuse') && isUsed())
      throw redeliveredError(night, place!);
    if (place) return undefined;
    if (this.#command && start.isOverdue)
      throw refusal(
        'a night that began on an earlier day is unfinished, so this run would skip what that one did',
        {
          hint: 'To finish that night, run with --restart. To give it up and start the next, run with --fresh.',
        },
      );
    this.tick = step.tick;
    const report = { ...step.outcome.report, resumed: true };
    return { ...step.outcome, report, error: step.failure && new RestageError('run', step.failure) };
  }

  begin(): void {
    const [night, command] = [this.#night, this.#command];
    const { ledger, record } = night;
    const isWork = command !== undefined && !this.#position.isAlarm;
    if (isWork && night.isLoaded) night.requireTurn();
    if ((isWork && night.isUntouched) || ledger.step(record.id, this.#key))
      ledger.transact(() => {
        ledger.setStep(record.id, this.#key, undefined);
        if (isWork) night.reopen();
      });
    night.hasRunCommands ||= command !== undefined;
    this.#files = command && new CommandFiles(night, command);
  }

  /** `arrived` are the files that it has waited for. */
  end({ error, ...outcome }: Outcome, arrived: string[]): void {
    const { ledger, record, secrets, afterCommands } = this.#night;
    const tick = (this.tick = ledger.nextTick());
    const failure = error && secrets.hideInError(error).diagnostics;
    if (secrets.isIn(JSON.stringify(outcome))) return;
    const save = (files: FileStates): void => {
      noteGone(ledger, files);
      ledger.setStep(record.id, this.#key, {
        settings: this.#settings,
        tick,
        outcome,
        failure,
        files,
        clock: this.#position.clock,
      });
    };
    const files = { ...this.#files?.inputs(), ...statesOf(ledger, arrived) };
    ledger.transact(() => {
      save(files);
      this.#files?.noteCopies(tick);
    });
    if (Object.keys(files).length > 0)
      afterCommands.push(() => ledger.step(record.id, this.#key) && save(unchanged(ledger, files)));
  }
}
