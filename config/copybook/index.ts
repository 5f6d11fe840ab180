// A COBOL copybook as a schema.
import { showType } from '../data-type.ts';
import { jobError } from '../diagnostics.ts';
import type { SchemaFile } from '../schema-file.ts';
import { type Choices, chooseColumns, uniqueNames } from './columns.ts';
import { parseEntries } from './entries.ts';
import { placed } from './offsets.ts';
import { copybookWords, type ReadFile } from './source.ts';

export const isCopybook = (path: string): boolean => /\.(cpy|cob|cbl)$/i.test(path);

export interface CopybookSettings extends Choices {
  decimalSeparator?: string;
  /** Null text is then taken, and written as spaces. */
  isForWriting?: boolean;
}

export function parseCopybook(file: string, read: ReadFile, settings: CopybookSettings = {}): SchemaFile {
  const root = placed(parseEntries(copybookWords(file, read), file), 0, settings.decimalSeparator === ',');
  const { columns, shape } = chooseColumns(root, settings);
  const names = uniqueNames(columns);
  // Comments, and values that are not written, may be in any encoding.
  const used = [...names, ...(settings.isForWriting ? shape.constants.map(({ text }) => text) : [])];
  if (used.some((text) => text.includes('\uFFFD')))
    throw jobError("a copybook's names and values must be saved as UTF-8", { at: { file } });
  const fields = names.map((name, at) => {
    const { part, position, storage, isOptional } = columns[at];
    const nullable = isOptional || storage.type.kind !== 'text' || Boolean(settings.isForWriting);
    return {
      name,
      type: storage.type,
      nullable,
      properties: new Map(),
      location: { part, position, storage },
    };
  });
  return { properties: new Map(), fields, shape };
}

/** A table of the columns. Offsets count from 0, in a record whose tables are full. */
export function showCopybook({ fields, shape }: SchemaFile): string {
  const rows = fields.map(({ name, type, nullable, location }) => {
    const { part, position, storage } = location!;
    return [
      name,
      `${nullable ? 'nullable ' : ''}${showType(type)}`,
      String(shape!.parts[part].home + position),
      String(storage.bytes),
      storage.form,
    ];
  });
  const lines = [['column', 'type', 'offset', 'bytes', 'form'], ...rows];
  const widths = lines[0].map((_, at) => lines.reduce((most, line) => Math.max(most, line[at].length), 0));
  const shown = lines.map((line) =>
    line
      .map((cell, at) => (at === 2 || at === 3 ? cell.padStart(widths[at]) : cell.padEnd(widths[at])))
      .join('  ')
      .trimEnd(),
  );
  return `${shown.join('\n')}\n\nA record has ${shape!.counters.length > 0 ? 'up to ' : ''}${shape!.bytes} bytes.\n`;
}
