import type { Project } from '../../../config/project.ts';
import { Secrets } from '../../../config/secrets.ts';
import { History } from '../history/history.ts';
import { Ledger } from './ledger.ts';

export async function openLedger(history: History, secrets = new Secrets()): Promise<Ledger> {
  const ledger = new Ledger(history, secrets);
  if (history.store.isOutdated) {
    const { migrate } = await import('./legacy/migration.ts');
    history.store.upgrade(() => migrate(ledger));
  }
  return ledger;
}

export function withLedger<Result>(
  project: Project,
  access: 'read' | 'write',
  work: (ledger: Ledger) => Promise<Result>,
): Promise<Result> {
  return History.use(project, access, async (history) => work(await openLedger(history)));
}
