import { jobError, showPath } from '../../../config/diagnostics.ts';
import type { Project } from '../../../config/project.ts';
import { identityOf, modifiedIn } from '../../../partitions/disk/files.ts';
import { withLedger } from '../../nights/ledger/open-ledger.ts';

/** A run replaces the old system's files with its own, which would always be found equal. */
export function refuseOwnFile(project: Project, path: string): Promise<void> {
  return withLedger(project, 'read', async (ledger) => {
    const written = ledger.recall('written', ledger.placeOf(path));
    if (written?.modified === modifiedIn(identityOf(path)!))
      throw jobError(`${showPath(path)} was written by restage, in a run of ${written.job}`, {
        hint: 'Run the job in DataStage again, or name a copy of its file with --against or --expect.',
      });
  });
}
