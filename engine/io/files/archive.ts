// Reads the members of a ZIP archive. A member's name is only ever shown and matched: it is never a path.
import { createRequire } from 'node:module';
import { crc32 } from 'node:zlib';
import type * as Yauzl from 'yauzl';
import { asRestageError, RestageError, runError, showCount } from '../../../config/diagnostics.ts';
import { formatBytes, limits } from '../../../config/limits.ts';
import { UTF8 } from './encoding.ts';
import { ANY_TEXT, KIND_BYTES, refuseKnownKind, UNPACK_FIRST } from './file-kind.ts';
import { InputFile, type InputSource } from './input-file.ts';

const yauzl = () => createRequire(import.meta.url)('#bundles/yauzl') as typeof Yauzl;
/** In an entry's flags. */
const NAMED_IN_UTF8 = 0x800;

export interface Member {
  name: string;
  entry: Yauzl.Entry;
}

/** Many programs write names in UTF-8 and do not say so. */
function nameOf({ generalPurposeBitFlag: flags, fileNameRaw: raw, extraFields }: Yauzl.Entry): string {
  const isUtf8 = Buffer.from(raw.toString()).equals(raw);
  return yauzl().getFileNameLowLevel(isUtf8 ? flags | NAMED_IN_UTF8 : flags, raw, extraFields, false);
}

export class Archive {
  readonly input: InputFile;
  readonly members: Member[] = [];
  readonly #title: string;
  #zip?: Yauzl.ZipFile;
  #unpackedBytes = 0;

  private constructor(source: InputSource, title: string) {
    this.input = new InputFile({ ...source, isCompressed: false }, UTF8, false);
    this.#title = title;
  }

  /** `title` says what the file should be, and `hint` what to do if it is of another kind. */
  static async use<Result>(
    source: InputSource,
    title: string,
    work: (archive: Archive) => Promise<Result>,
    hint?: string,
  ): Promise<Result> {
    const archive = new Archive(source, title);
    try {
      await archive.#open(hint);
      const result = await work(archive);
      archive.input.verify();
      return result;
    } finally {
      archive.#zip?.close();
    }
  }

  /** Refuses, before anything is unpacked, members that would make the archive too large. */
  admit(members: Member[]): void {
    const at = { file: this.input.name };
    for (const { name, entry } of members) {
      if (entry.isEncrypted()) throw runError(`${name} has a password`, { at, hint: 'Unpack it first.' });
      if (!entry.canDecodeFileData())
        throw runError(`${name} is not packed with Deflate, which is the one method that restage has`, {
          at,
          hint: 'Unpack it first.',
        });
      this.countUnpacked(entry.uncompressedSize);
    }
  }

  countUnpacked(bytes: number): void {
    if (
      (this.#unpackedBytes += bytes) >
      Math.max(limits.gzipUncheckedBytes, this.input.storedBytes * limits.gzipExpansionMax)
    )
      throw runError(
        `beyond ${formatBytes(limits.gzipUncheckedBytes)}, ${this.#title} may unpack to at most ${limits.gzipExpansionMax} times its size`,
        { at: { file: this.input.name } },
      );
  }

  /** The library holds a member to its stated size. */
  async *chunksOf({ name, entry }: Member): AsyncGenerator<Buffer> {
    let checksum = 0;
    try {
      for await (const chunk of (await this.#zip!.openReadStreamPromise(entry)) as AsyncIterable<Buffer>) {
        checksum = crc32(chunk, checksum);
        yield chunk;
      }
    } catch (error) {
      throw this.damaged(error);
    }
    if (checksum !== entry.crc32) throw this.damaged(new Error(`${name} fails its checksum`));
  }

  damaged(error: unknown): Error {
    if (error instanceof RestageError || (error as NodeJS.ErrnoException).syscall)
      return asRestageError(error, this.input.name);
    return runError(`this is not ${this.#title}, or not a whole one: ${(error as Error).message}`, {
      at: { file: this.input.name },
    });
  }

  async #open(hint?: string): Promise<void> {
    const { input } = this;
    if (input.isPipe)
      throw runError(`${this.#title} cannot be read from a pipe`, { at: { file: input.name } });
    refuseKnownKind(await input.head(KIND_BYTES), input, this.#title, {
      own: ['zip', 'xlsx'],
      texts: ANY_TEXT,
      hintFor: (kind) => (kind === 'gzip' ? UNPACK_FIRST : hint),
    });
    try {
      const zip = (this.#zip = await yauzl().openPromise(input.source.path, {
        autoClose: false,
        decodeStrings: false,
      }));
      if (zip.entryCount > limits.zipMembersMax)
        throw runError(`an archive may have at most ${showCount(limits.zipMembersMax, 'member')}`, {
          at: { file: input.name },
        });
      for await (const entry of zip.eachEntry()) this.members.push({ name: nameOf(entry), entry });
    } catch (error) {
      throw this.damaged(error);
    }
  }
}
