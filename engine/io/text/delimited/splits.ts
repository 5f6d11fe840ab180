import type { OpenFile } from '../../../../partitions/disk/disk.ts';
import { openFile, withFile } from '../../../../partitions/disk/files.ts';
import type { Split } from '../../../contract/operator.ts';
import type { InputFile } from '../../files/input-file.ts';
import { placeFiles } from '../../files/inputs.ts';
import { footerStart } from '../../files/lines.ts';
import { type FileRange, sampleBlockBytesFor, splitBytesFor, splitsBetween } from '../../files/splits.ts';
import type { Io } from '../../io.ts';
import type { DelimitedFile } from './blocks.ts';
import { exactBoundaries, guessBoundaries } from './boundaries.ts';
import { terminatorOf } from './dialect.ts';

export type HeadedInput = { input: InputFile } & Pick<
  DelimitedFile,
  'shownName' | 'dialect' | 'fields' | 'fieldCount' | 'hasHeader' | 'dataStart'
>;

export type TextRange = FileRange<DelimitedFile>;

/** The files of one read, and their splits. Both are settled when first asked for, after any spooling. */
export class TextFiles {
  readonly inputs: HeadedInput[];
  readonly #io: Io;
  readonly #skipFoot: number;
  #spacing = (size: number): number => splitBytesFor(this.#io, size);
  #files?: DelimitedFile[];
  #boundaries?: number[][];
  #cuts: 'guessed' | 'mended' | 'exact' = 'guessed';
  #isSampled = false;

  /** With `isWhole`, each file is one split. */
  constructor(io: Io, skipFoot: number, inputs: HeadedInput[], isWhole = false) {
    if (isWhole) this.#spacing = (size) => size + 1;
    this.inputs = inputs;
    this.#io = io;
    this.#skipFoot = skipFoot;
  }

  /** Small splits, of which only some will be read. */
  blocks(): Split<TextRange>[] {
    this.#spacing = sampleBlockBytesFor;
    this.#isSampled = true;
    return this.splits();
  }

  splits(): Split<TextRange>[] {
    const files = (this.#files ??= this.#locate());
    this.#boundaries ??= files.map((file) => guessBoundaries(file, this.#spacing(file.size)));
    return this.#boundaries
      .flatMap((offsets, index) => splitsBetween(files[index], offsets))
      .filter(({ bytes }) => bytes > 0);
  }

  /**
   * Mends a split that does not end at a record, by reading just that one through: the splits before it have shown that it
   * starts at one. In a sample they have not. Then, and after a second wrong guess, all the files are cut exactly.
   */
  async resplit({ file: wrong, start }: TextRange): Promise<void> {
    if (this.#cuts === 'exact') throw new Error('a split that was cut exactly does not end at a record');
    this.#cuts = this.#cuts === 'guessed' && !this.#isSampled ? 'mended' : 'exact';
    for (const [index, file] of this.#files!.entries()) {
      const guessed = this.#boundaries![index];
      if (guessed.length <= 2 || (this.#cuts === 'mended' && file !== wrong)) continue;
      const [from, until] =
        this.#cuts === 'mended'
          ? [start, guessed[guessed.indexOf(start) + 1]]
          : [file.dataStart, file.dataEnd];
      const exact = await exactBoundaries(file, from, until, this.#spacing(file.size), this.#io.job.signal);
      this.#boundaries![index] = [
        ...guessed.filter((offset) => offset <= from),
        ...exact,
        ...guessed.filter((offset) => offset > exact.at(-1)!),
      ];
    }
  }

  #locate(): DelimitedFile[] {
    const terminators = this.inputs.map(({ dialect }) => terminatorOf(dialect));
    const placed = placeFiles(
      this.#io,
      this.inputs.map(({ input }) => input),
      (index) => terminators[index],
    );
    return this.inputs.map(({ input, ...head }, index) => {
      const { path, size } = placed[index];
      const footerIn = (file: OpenFile): number =>
        footerStart(file, head.dataStart, size, this.#skipFoot, terminators[index]);
      return {
        ...placed[index],
        ...head,
        dataEnd: this.#skipFoot === 0 ? size : withFile(openFile(path), footerIn),
      };
    });
  }
}
