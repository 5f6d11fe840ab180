import { amended, asRestageError } from '../../../config/diagnostics.ts';
import { commandError, runCommand } from '../../../partitions/disk/command.ts';
import { disk } from '../../../partitions/disk/disk.ts';
import { closeFile, identityOf, openFile } from '../../../partitions/disk/files.ts';
import type { Io } from '../io.ts';
import type { Found } from '../kind.ts';
import type { InputSource } from './input-file.ts';
import { scratchFile } from './inputs.ts';
import type { OptionsOf, streamOptions } from './options.ts';

/** Runs a file through a command, into a scratch file. */
async function filtered(io: Io, source: InputSource, args: string[]): Promise<Found> {
  const { path, name = path, knownAs } = source;
  const [input, output] = [openFile(path), disk.create(await scratchFile(io))];
  const command = {
    args,
    folder: io.path('.'),
    stdin: input.descriptor,
    stdout: output.descriptor,
    isTied: true,
  };
  try {
    io.job.refuseSecrets(args);
    const result = await runCommand(command, io.job.signal);
    if (result.code !== 0) throw commandError(command, result);
    return {
      path: output.path,
      name: `${name} (filtered)`,
      knownAs: `${JSON.stringify(args)} ${knownAs ?? identityOf(input)}`,
      isPassing: true,
    };
  } catch (error) {
    throw amended(asRestageError(error), ({ at }) => ({ at: at ?? { file: name } }));
  } finally {
    [input, output].forEach(closeFile);
  }
}

/** The files as a format of lines is to read them. */
export async function streamsOf(
  io: Io,
  files: Found[],
  { compression, filter }: OptionsOf<typeof streamOptions>,
): Promise<Found[]> {
  const sources: Found[] = [];
  for (const file of files)
    sources.push(
      filter
        ? await filtered(io, file, filter)
        : { ...file, isCompressed: compression ? compression === 'gzip' : file.isCompressed },
    );
  return sources;
}
