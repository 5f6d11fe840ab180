// The scanner finds a record's end by one byte. A file whose line end has no byte of its own is copied with one that does.
import { createReadStream, createWriteStream } from 'node:fs';
import { pipeline } from 'node:stream/promises';
import { jobError, runError } from '../../../config/diagnostics.ts';
import { encoded, extendsAscii } from '../files/encoding.ts';
import { InputFile } from '../files/input-file.ts';
import { scratchFile } from '../files/inputs.ts';
import { repeatingEndOf, type TextFormat } from '../files/text-format.ts';
import type { Io } from '../io.ts';
import type { Found } from '../kind.ts';

/** ASCII's record separator. */
export const SHORT_END = { finalDelimiter: '', lineEnd: '\x1e' };

async function* shortened(
  chunks: AsyncIterable<string>,
  ending: string,
  file: string,
): AsyncGenerator<Buffer> {
  let rest = '';
  for await (const chunk of chunks) {
    if (chunk.includes(SHORT_END.lineEnd))
      throw runError('a file with this line end cannot hold the character 30', { at: { file } });
    const text = (rest + chunk).replaceAll(ending, SHORT_END.lineEnd);
    // What is left may be the start of a line end.
    const cut = Math.max(text.lastIndexOf(SHORT_END.lineEnd) + 1, text.length - ending.length);
    rest = text.slice(cut);
    yield Buffer.from(text.slice(0, cut), 'latin1');
  }
  yield Buffer.from(rest, 'latin1');
}

export async function withShortLineEnds(io: Io, sources: Found[], format: TextFormat): Promise<Found[]> {
  const { encoding } = format;
  const ending = encoded(repeatingEndOf(format)!, encoding)?.toString('latin1');
  if (!ending || !extendsAscii(encoding)) throw jobError(`this line end cannot be read in ${encoding}`);
  const copies: Found[] = [];
  for (const source of sources) {
    const [input, path] = [new InputFile(source, encoding, false), await scratchFile(io)];
    if (!input.seekable) await input.spool(await scratchFile(io), io.job.signal);
    await pipeline(
      createReadStream(input.seekable!.path, 'latin1'),
      (chunks: AsyncIterable<string>) => shortened(chunks, ending, input.name),
      createWriteStream(path),
      { signal: io.job.signal },
    );
    const knownAs = `${JSON.stringify(ending)} ${source.knownAs ?? input.identity}`;
    copies.push({ ...source, path, name: input.name, knownAs, isPassing: true, isCompressed: false });
  }
  return copies;
}
