// Whether a job must run again for its night.
import { refusal } from '../../contract/night.ts';
import type { Verdict } from './input-review.ts';
import type { NightRun, StepPosition } from './night-run.ts';
import type { OutputRecord, WorkRecord } from './records.ts';
import type { Review } from './review.ts';

interface Decision {
  mustRun: boolean;
  /** Why, where the operator has not asked for it. */
  reason?: string;
  /** Whether another run would give the same rows. */
  isSame: boolean;
}

/** Whether it runs whatever its inputs are like. */
function isAskedFor(night: NightRun, position: StepPosition, record: WorkRecord, inputs: Verdict[]): boolean {
  const isAlone = position.path.length === 0;
  // In a sequence, `--allow again` is meant only for the steps that have other rows, or whose file is gone.
  const isLost = ({ effect, identity, place }: OutputRecord): boolean =>
    effect === 'append' && (isAlone || (Boolean(identity) && !night.ledger.identityAt(place)));
  const isAgain = night.allows('again') && inputs.every(({ kind }) => kind === 'same' || kind === 'own');
  return (
    record.state === 'committing' ||
    night.forces(position) ||
    record.tick < night.record.freshTick ||
    (isAgain && record.outputs.some(isLost)) ||
    (isAlone && night.isLoaded && record.printsRows) ||
    (isAlone && night.start.isManualStep && record.slot === undefined)
  );
}

export function redeliveredError({ ledger }: NightRun, place: string): Error {
  return refusal('this night has read and archived its delivery, and this file has come since', {
    at: { file: ledger.show(place) },
    hint: 'To finish the night without it, run with --allow keep. To take it in place of that delivery, run with --allow reuse.',
  });
}

/** An input that the operator has decided about is either changed or archived. */
function settled(night: NightRun, verdict: Verdict): Verdict {
  const { kind, place } = verdict;
  if (kind === 'foreign' && night.allows('reuse')) return { kind: 'changed', place };
  if (kind !== 'redelivered') return verdict;
  if (night.allows('keep')) return { kind: 'archived', place };
  if (night.allows('reuse') || night.options.fresh) return { kind: 'changed', place };
  throw redeliveredError(night, place);
}

export function decide(
  night: NightRun,
  position: StepPosition,
  record: WorkRecord,
  review: Review,
): Decision {
  const { ledger, order } = night;
  const inputs = review.inputs.map((verdict) => settled(night, verdict));
  const first = (wanted: Verdict['kind']): Verdict | undefined => inputs.find(({ kind }) => kind === wanted);
  const changed = first('changed')?.place;
  const cause = review.isEdited ? 'its job file' : changed && ledger.show(changed);
  const isOvertaken = position.follows > record.tick;
  const what = cause ?? (review.lost && ledger.show(review.lost));
  const other = review.isTakenBack ? 'another night has run its SQL since' : undefined;
  const reason = what ? `${what} has changed` : isOvertaken ? 'a step before it has run again' : other;
  const isAsked = isAskedFor(night, position, record, inputs);
  const mustRun = isAsked || reason !== undefined;
  const foreign = first('foreign');
  if (mustRun && foreign)
    throw refusal(
      `it no longer holds this night's delivery${foreign.date ? `, but that of ${foreign.date}` : ''}`,
      {
        at: { file: ledger.show(foreign.place) },
        hint: "Put this night's back, and run this night alone. To load it from what is there, run with --allow reuse.",
      },
    );
  const isCleared = ({ kind, place }: Verdict): boolean =>
    kind === 'archived' && (night.works.tickOfWrite(place) ?? Infinity) < night.firstTick;
  const cleared = mustRun ? inputs.find(isCleared) : undefined;
  if (cleared)
    throw refusal(
      'the rows that an earlier step put there have been cleared away since, and this job must run again',
      {
        at: { file: ledger.show(cleared.place) },
        hint: 'To have that step write them again, run with --fresh.',
      },
    );
  const mayDiffer = (isOvertaken || order?.isReplay) && (first('own') !== undefined || record.hasState);
  return { mustRun, reason: isAsked ? undefined : reason, isSame: !cause && !mayDiffer };
}
