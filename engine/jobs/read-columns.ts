import { asRestageError } from '../../config/diagnostics.ts';
import type { Schema } from '../../config/schema.ts';
import type { Io } from '../io/io.ts';
import { planAlone } from './plan-alone.ts';
import type { Stage } from './stage-list.ts';

export interface ReadColumns {
  /** For each output but the rejects. Unset where they cannot be known. */
  schemas?: Record<string, Schema>;
  /** Why not. */
  reason?: string;
}

/** The columns of a `read` as a check finds them. From its `settings`, no file or server is looked at. */
export async function columnsOfRead(stage: Stage, io: Io, from: 'settings' | 'source'): Promise<ReadColumns> {
  try {
    const options = { ...stage.options, control: undefined };
    const { outputs, warnings } = await planAlone({ ...stage, options }, io, from);
    const links = Object.entries(outputs).filter(([name]) => name !== 'reject');
    if (links.some(([, { blank }]) => blank)) return { reason: warnings[0] };
    return { schemas: Object.fromEntries(links.map(([name, { schema }]) => [name, schema])) };
  } catch (thrown) {
    const error = asRestageError(thrown);
    if (from === 'settings' || error.kind === 'stopped') throw error;
    return { reason: error.message.split('\n')[0] };
  }
}
