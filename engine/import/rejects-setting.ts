import { readsAmong } from '../../config/rejects-option.ts';
import type { Settings } from './converted.ts';

/** A job's `rejects` for the stages in `from`, in its shortest form. */
export function rejectsSetting(path: string, from: string[], stages: Settings): unknown {
  if (from.length === 0) return undefined;
  return String(from.toSorted()) === String(readsAmong(stages).toSorted()) ? path : { path, from };
}
