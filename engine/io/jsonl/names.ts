// Finds the columns of JSON Lines that have no schema. Writers leave out nulls, so any line may have a new member.
import { setImmediate as breathe } from 'node:timers/promises';
import { STRING } from '../../../config/data-type.ts';
import { jobError, runError, showValue, stoppedError } from '../../../config/diagnostics.ts';
import { limits } from '../../../config/limits.ts';
import type { Schema } from '../../../config/schema.ts';
import { newBatch, newColumn } from '../../../partitions/batch/batch.ts';
import { endAt, startAt } from '../../../partitions/batch/cells.ts';
import type { OpenFile } from '../../../partitions/disk/disk.ts';
import { openFile, withFile } from '../../../partitions/disk/files.ts';
import { Arena } from '../../../partitions/kernels/arena.ts';
import { textAt, withScope } from '../../../partitions/kernels/heap.ts';
import { BATCH_ROWS } from '../../../partitions/kernels/layout.ts';
import { Region } from '../../../partitions/kernels/region.ts';
import { type InputFile, requireUnchanged, type Seekable } from '../files/input-file.ts';
import { batchesOfLines, blocksOfLines } from '../files/lines.ts';
import { MemberCutter, memberNames, objectHint } from '../../../partitions/batch/json-members.ts';

/** How much is searched between checks for a stop. */
const STEP_BYTES = 32 * 1024 * 1024;

/** Each name in small letters, and as it was first spelt. */
type Names = Map<string, string>;

function addNames(names: Names, object: string): void {
  for (const name of memberNames(object) ?? [])
    if (!names.has(name.toLowerCase())) names.set(name.toLowerCase(), name);
  if (names.size > limits.columnsMax)
    throw jobError(`the objects have more than ${limits.columnsMax} names of members`, {
      hint: 'Name the columns in a schema.',
    });
}

/** Reads one step, or up to a block that has a new name, and returns where to go on. */
function searchFrom(start: number, file: OpenFile, { name, size }: Seekable, names: Names): number {
  const [known, buffer, objects, arena] = [[...names.values()], new Region(), newColumn(), new Arena()];
  const cutter = new MemberCutter(known, newBatch(known.length).columns, true);
  let first: string | undefined;
  for (const [position, bytes] of blocksOfLines(file, start, size, buffer, name)) {
    for (const count of batchesOfLines(buffer.address, bytes, position === 0, objects, BATCH_ROWS)) {
      first ??= textAt(startAt(objects, 0), endAt(objects, 0));
      arena.reset();
      for (const object of cutter.withOtherNames(objects, count, arena)) addNames(names, object);
    }
    if (names.size > known.length || (names.size > 0 && position - start >= STEP_BYTES))
      return position + bytes;
  }
  if (names.size > 0 || first === undefined) return size;
  throw runError(`${showValue(first.trim())} is not a JSON object with members`, {
    at: { file: name },
    hint: objectHint(first),
  });
}

/** Nullable text for each member, in the order in which they first appear. The inputs have been spooled. */
export async function schemaOfMembers(inputs: InputFile[], signal: AbortSignal): Promise<Schema> {
  const names: Names = new Map();
  for (const seekable of inputs.map((input) => input.seekable!)) {
    for (let start = 0; start < seekable.size;) {
      start = withScope(() =>
        withFile(openFile(seekable.path), (file) =>
          searchFrom(start, requireUnchanged(file, seekable), seekable, names),
        ),
      );
      await breathe();
      if (signal.aborted) throw stoppedError();
    }
  }
  return [...names.values()].map((name) => ({ name, type: STRING, nullable: true }));
}
