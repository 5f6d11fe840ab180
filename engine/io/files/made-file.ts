import { stoppedError } from '../../../config/diagnostics.ts';
import { disk } from '../../../partitions/disk/disk.ts';
import { closeFile } from '../../../partitions/disk/files.ts';
import { uniqueId } from '../../../partitions/disk/unique-id.ts';
import type { Io } from '../io.ts';
import type { Found } from '../kind.ts';
import type { InputFile } from './input-file.ts';
import { scratchFile } from './inputs.ts';

/** A scratch file of bytes that have been made of an input, to be read in its place. `how` tells it from others of that input. */
export async function madeFrom(
  io: Io,
  file: Found,
  input: InputFile,
  how: string,
  chunks: AsyncIterable<Uint8Array>,
): Promise<Found> {
  const out = disk.create(await scratchFile(io));
  let size = 0;
  try {
    for await (const chunk of chunks) {
      if (io.job.signal.aborted) throw stoppedError();
      disk.write(out, chunk, size);
      size += chunk.length;
    }
  } finally {
    closeFile(out);
  }
  const knownAs = `${how} ${input.isPipe ? uniqueId() : (file.knownAs ?? input.identity)}`;
  return { ...file, path: out.path, knownAs, isPassing: true, isCompressed: false };
}
