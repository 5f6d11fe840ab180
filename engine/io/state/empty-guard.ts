import { showPath } from '../../../config/diagnostics.ts';
import { refusal } from '../../contract/night.ts';
import { emptyDelivery } from '../../contract/provenance.ts';
import type { Io } from '../io.ts';

/** For a write that has no rows, and takes away those of a table or a partition. */
export function refuseEmptying({ provenance, job }: Io, place: string, allowEmpty?: boolean): void {
  const delivery = emptyDelivery(provenance);
  if (delivery !== undefined && !allowEmpty && job.night && !job.night.allows('empty'))
    throw refusal(`${showPath(delivery)} has no rows, so this load would empty the table`, {
      at: { file: place },
      hint: 'If that is right tonight, run with --allow empty. If it may often be, set allowEmpty: true on the write.',
    });
}
