// KeyMgtGetNextValue outside a stage. A call keeps its id for the night, so that a step which runs again is the same step.
import { domainNames, KeyDomain } from '../../partitions/stores/key-domain.ts';
import { refuseFirstLoad } from '../contract/night.ts';
import type { NightRun, StepPosition } from './ledger/night-run.ts';

/** `call` tells it from the step's others. */
export async function nextKey(
  { night, position, signal }: { night: NightRun; position: StepPosition; signal: AbortSignal },
  name: string,
  call: unknown[],
): Promise<string> {
  const { ledger, record } = night;
  const { stateFolder } = ledger.history.project;
  if (record.firstLoad && ledger.recall('domain', name) && !domainNames(stateFolder).includes(name))
    refuseFirstLoad(night, `key domain ${name}`, stateFolder, 'Restore it.');
  const domain = await KeyDomain.hold(stateFolder, name, record.firstLoad ? 1n : undefined, signal);
  try {
    const place = JSON.stringify([record.id, position.path, call, name]);
    const id = BigInt(ledger.recall('nextKey', place) ?? domain.next);
    if (id >= domain.next) domain.reserve(id + 1n, 0);
    ledger.transact(() => {
      ledger.note('nextKey', place, String(id));
      ledger.note('domain', name, ledger.recall('domain', name) ?? { holders: [] });
    });
    return String(id);
  } finally {
    await domain.release();
  }
}
