import { Session, type SessionOptions } from '../../nights/session.ts';
import { builtInJob } from '../built-in-job.ts';
import { settledDescriptor } from './manage.ts';

/** The copy has its own data, laid out by the configuration in use. */
export async function copyDataset(from: string, to: string, options: SessionOptions = {}): Promise<void> {
  const { partitioning } = await settledDescriptor(from);
  const stages = {
    FROM: { type: 'read', path: from, format: 'dataset' },
    TO: {
      type: 'write',
      from: 'FROM',
      path: to,
      format: 'dataset',
      mode: 'create',
      partitioning: partitioning.method === 'entire' ? 'entire' : 'same',
    },
  };
  const definition = builtInJob('copy', stages);
  await Session.inProject(definition, options).runOnly(definition);
}
