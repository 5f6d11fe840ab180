// Without `rows`, a document that is one object is one row. Often that is a mistake, and the rows lie in one of its arrays.
import { runError, showPath } from '../../../config/diagnostics.ts';
import { formatBytes, limits } from '../../../config/limits.ts';
import type { InputFile } from '../files/input-file.ts';
import { LF } from '../files/lines.ts';
import type { Io } from '../io.ts';
import { Envelope } from './envelope.ts';

async function isOneLine(lines: InputFile, signal: AbortSignal): Promise<boolean> {
  let hasStarted = false;
  for await (const chunk of lines.chunks(signal)) {
    const start: number = hasStarted ? 0 : chunk.findIndex((byte) => byte !== LF);
    hasStarted = start >= 0;
    if (hasStarted && chunk.includes(LF, start)) return false;
  }
  return hasStarted;
}

const firstStep = (path: string): string => path.toLowerCase().split('.')[0];

/** An array that is no column, and whose objects have more of the columns than the document has. With no columns, the array of objects with the most names. */
async function arrayWith(
  columns: string[],
  line: InputFile,
  signal: AbortSignal,
): Promise<string | undefined> {
  const [wanted, found] = [new Set(columns.map(firstStep)), new Map<string, Set<string>>()];
  const envelope: Envelope = new Envelope(undefined, (name, within) => {
    const counts = wanted.size === 0 ? within !== '' : wanted.has(firstStep(name));
    if (counts && (within === '' || envelope.arrays.has(within)))
      found.set(within, (found.get(within) ?? new Set<string>()).add(firstStep(name)));
  });
  for await (const chunk of line.chunks(signal)) {
    try {
      envelope.write(chunk);
    } catch {
      // The read itself says what is wrong with the row.
      return undefined;
    }
  }
  const countIn = (path: string): number => found.get(path)?.size ?? 0;
  return [...envelope.arrays]
    .sort((a, b) => countIn(b) - countIn(a))
    .find((path) => countIn(path) > countIn('') && !wanted.has(firstStep(path)));
}

/** `lines` has a document's rows, and `columns` are the schema's. */
export async function checkWrappedRows(io: Io, lines: InputFile, columns: string[]): Promise<void> {
  const { signal } = io.job;
  if (!(await isOneLine(lines, signal))) return;
  const at = { file: lines.name };
  if (lines.storedBytes > limits.recordBytesMax)
    throw runError(
      `the document is one row, and a row may have at most ${formatBytes(limits.recordBytesMax)}`,
      {
        at,
        hint: 'Name the array that holds its rows, as in rows: data.orders',
      },
    );
  const path = await arrayWith(columns, lines, signal);
  if (path === undefined) return;
  if (columns.length > 0)
    throw runError(`the document is one row, but the schema's columns are in its array ${path}`, {
      at,
      hint: `Set rows: ${path}`,
    });
  io.warn(
    `${showPath(lines.name)} is read as one row. For a row for each member of its array, set rows: ${path}`,
  );
}
