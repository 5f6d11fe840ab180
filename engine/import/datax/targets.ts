// What the writers share.
import { showCount } from '../../../config/diagnostics.ts';
import type { Settings } from '../converted.ts';
import { type Draft, type Plugin, Refusal } from './plugin.ts';
import type { Rows } from './readers/rows.ts';

/** Gives the settings of the write. */
export type Writer = (draft: Draft, plugin: Plugin, rows: Rows) => Settings;

export function requireWidth(setting: string, columns: string[], { width }: Rows): void {
  if (width !== undefined && columns.length !== width)
    throw new Refusal(setting, `has ${showCount(columns.length, 'column')}, but the reader gives ${width}`);
}

/** The mode of the one file that stands for those of DataX's tasks. */
export function oneFileMode(draft: Draft, plugin: Plugin, path: string): string | undefined {
  draft.notes.push(
    `the rows go to the one file ${path}; files that DataX left there with longer names are not removed`,
  );
  return plugin.choice('writeMode', { truncate: '', append: 'append', nonConflict: 'create' }) || undefined;
}
