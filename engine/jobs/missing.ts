// A file's `missing` lists work that is still to be done on it. Until then nothing may run, so it comes before all other checks.
import { dirname, resolve } from 'node:path';
import * as z from 'zod';
import { jobError, type RestageError, together } from '../../config/diagnostics.ts';
import { type Document, readDocument, settingsIn } from '../../config/document.ts';
import { parseOptions, text } from '../../config/options.ts';
import { orUndefined } from '../../config/or-undefined.ts';

export const missingOption = z
  .array(text(), { error: 'expected a list of texts' })
  .nullish()
  .describe('Work that is still to be done. Each entry is an error.');

export function containersUsedBy(settings: unknown): string[] {
  return Object.values(settingsIn(settingsIn(settings).stages)).flatMap((stage) => {
    const { use } = settingsIn(stage);
    return typeof use === 'string' ? [use] : containersUsedBy(stage);
  });
}

export function missingIn({ value, position }: Document): string[] {
  const given = { missing: settingsIn(value).missing };
  return parseOptions(z.object({ missing: missingOption }), given, position).missing ?? [];
}

/** The entries of a file, and of the shared containers that it names. */
export function missingFrom(document: Document, folder: string, seen = new Set<string>()): RestageError[] {
  const { value, position } = document;
  const errors = missingIn(document).map((entry, index) =>
    jobError(entry, {
      at: position(['missing', index]),
      hint: 'Do this work, then delete the entry from missing.',
    }),
  );
  for (const use of containersUsedBy(value)) {
    const file = resolve(folder, use);
    // If it cannot be read, planning reports that, or finds the file once the parameters are in its path.
    const container = seen.has(file) ? undefined : orUndefined(() => readDocument(file, 'container'));
    seen.add(file);
    if (container) errors.push(...missingFrom(container, dirname(file), seen));
  }
  return errors;
}

export function refuseMissing(document: Document, folder: string): void {
  const errors = missingFrom(document, folder);
  if (errors.length > 0) throw together(errors);
}
