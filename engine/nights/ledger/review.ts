// Whether what a job did for a night is up to date: its job file, its inputs and its outputs are as they were.
import { RestageError } from '../../../config/diagnostics.ts';
import { modifiedIn, sizeIn } from '../../../partitions/disk/files.ts';
import { findTable, withDatabase } from '../../io/sql/driver/open.ts';
import { type Bound, connectionOf } from '../../jobs/bound.ts';
import type { ServerDigest, Session } from '../session.ts';
import { digestOfAfter, digestOfDefinition } from './identity.ts';
import { InputReview, type Verdict } from './input-review.ts';
import type { NightRun } from './night-run.ts';
import type { OutputRecord, WorkRecord } from './records.ts';

export interface Review {
  isEdited: boolean;
  inputs: Verdict[];
  /** An output that is no longer as the job left it. */
  lost?: string;
  /** Set where it is being replayed, and another night has run its SQL since. */
  isTakenBack?: boolean;
}

/** Whether another night has written over it. Later nights do so in time, which matters only if steps are to read it again. */
function isOverwritten(night: NightRun, record: WorkRecord, { place, effect }: OutputRecord): boolean {
  const written = night.ledger.recall('written', place)!;
  const isReplaced =
    effect === 'replace' ||
    (written.replacingTick ?? 0) > record.tick ||
    (written.job === record.job && effect === 'merge');
  if (!isReplaced || written.night === night.record.id) return false;
  const isLater =
    (night.isLoaded || night.record.slot === undefined) && (written.slot ?? '') >= (record.slot ?? '~');
  return !isLater || (night.mayGoBack && night.works.isReadAfter(place, record.firstTick));
}

function isLost(night: NightRun, record: WorkRecord, output: OutputRecord): boolean {
  const { ledger, isLoaded } = night;
  const { place, effect, identity } = output;
  if ((ledger.recall('written', place)?.tick ?? 0) > record.tick) return isOverwritten(night, record, output);
  if (!identity) return false;
  const now = ledger.identityAt(place);
  if (effect === 'append') return !isLoaded && now === undefined;
  if (!isLoaded || now === undefined) return now !== identity;
  return (
    sizeIn(now) !== sizeIn(identity) ||
    (record.ledger === ledger.identity && modifiedIn(now) !== modifiedIn(identity))
  );
}

/** Whether a table that the job has loaded is gone, as after a test database is made anew. */
async function isTableGone(
  bound: Bound,
  { table }: OutputRecord,
  { secrets }: Session,
  signal: AbortSignal,
): Promise<boolean> {
  try {
    const connection = connectionOf(bound, table!.connection, secrets);
    const name = secrets.unmask(table!.name);
    return !(await withDatabase(connection, name, signal, (database) => findTable(database, name)));
  } catch (error) {
    if (error instanceof RestageError && !signal.aborted) return false;
    throw error;
  }
}

export async function review(
  night: NightRun,
  bound: Bound,
  record: WorkRecord,
  session: Session,
  signal: AbortSignal,
): Promise<Review> {
  const isEdited =
    record.definition !== digestOfDefinition(bound, session.secrets) ||
    (record.state === 'done' && record.after !== digestOfAfter(bound));
  const [judge, inputs] = [new InputReview(night, record), [] as Verdict[]];
  for (const input of record.inputs.filter(({ files }) => files)) inputs.push(await judge.ofFiles(input));
  const isDecided = (): boolean => isEdited || inputs.some(({ kind }) => kind === 'changed');
  let fetching: Promise<ServerDigest[] | undefined> | undefined;
  const fetch = () =>
    (fetching ??= session
      .digestsOfServers(bound.definition, bound.parameters, signal)
      .catch((error: unknown) => {
        // Another step may have dropped a table that it had no more use for.
        const isAbsent = error instanceof RestageError && error.diagnostics.every((own) => own.isAbsent);
        if (isAbsent && night.root.definition.kind === 'sequence') return undefined;
        throw error;
      }));
  const fetched = record.inputs.filter(({ files }) => !files);
  for (const input of fetched.filter(({ place }) => !isDecided() || night.works.tickOfWrite(place))) {
    const number = fetched.filter(({ place }) => place === input.place).indexOf(input);
    const digestNow = async (): Promise<string> => {
      const sources = (await fetch())?.filter(({ place }) => night.ledger.placeOf(place) === input.place);
      return sources ? (sources[number]?.digest ?? input.digest!) : '';
    };
    inputs.push(await judge.ofServer(input, digestNow));
  }
  // An output cannot be made again from inputs that are gone.
  if (isDecided() || inputs.some(({ kind }) => kind !== 'same' && kind !== 'own'))
    return { isEdited, inputs };
  for (const output of record.outputs) {
    const isGone = output.table && night.isLoaded && (await isTableGone(bound, output, session, signal));
    if (isGone || isLost(night, record, output)) return { isEdited, inputs, lost: output.place };
  }
  return { isEdited, inputs };
}
