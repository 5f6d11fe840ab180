import { openFile, withFile } from '../../../partitions/disk/files.ts';
import type { Split } from '../../contract/part.ts';
import type { Planner } from '../../contract/planner.ts';
import type { DelimitedFile } from '../../formats/delimited/blocks.ts';
import { exactBoundaries, guessBoundaries } from '../../formats/delimited/boundaries.ts';
import { terminatorOf } from '../../formats/delimited/dialect.ts';
import type { InputFile } from '../../formats/input-file.ts';
import { footerStart } from '../../formats/lines.ts';
import { sampleBlockBytesFor, splitBytesFor } from './split-size.ts';

export type HeadedInput = { input: InputFile } & Pick<
  DelimitedFile,
  'shownName' | 'dialect' | 'fields' | 'fieldCount' | 'hasHeader' | 'dataStart'
>;

export interface TextRange {
  file: DelimitedFile;
  start: number;
  end: number;
}

/** The files of one read, and their splits. Both are settled when first asked for, after any spooling. */
export class TextFiles {
  readonly inputs: HeadedInput[];
  readonly #planner: Planner;
  readonly #skipFoot: number;
  /** Set where only some blocks are to be read. */
  isChosen?: (block: number) => boolean;
  #files?: DelimitedFile[];
  #boundaries?: number[][];

  constructor(planner: Planner, skipFoot: number, inputs: HeadedInput[]) {
    this.inputs = inputs;
    this.#planner = planner;
    this.#skipFoot = skipFoot;
  }

  splits(): Split<TextRange>[] {
    const files = (this.#files ??= this.#locate());
    this.#boundaries ??= files.map((file) => guessBoundaries(file, this.#spacing(file)));
    return this.#boundaries
      .flatMap((offsets, index) =>
        offsets.slice(1).map((end, at) => ({ file: files[index], start: offsets[at], end })),
      )
      .filter(({ start, end }, block) => end > start && (this.isChosen?.(block) ?? true))
      .map((data) => ({ data, bytes: data.end - data.start }));
  }

  async resplit(): Promise<void> {
    for (const [index, file] of this.#files!.entries()) {
      if (this.#boundaries![index].length <= 2) continue;
      this.#boundaries![index] = await exactBoundaries(file, this.#spacing(file), this.#planner.job.signal);
    }
  }

  #spacing({ size }: DelimitedFile): number {
    return this.isChosen ? sampleBlockBytesFor(size) : splitBytesFor(this.#planner, size);
  }

  #locate(): DelimitedFile[] {
    let ordinals = 0;
    return this.inputs.map(({ input, ...head }) => {
      const seekable = input.seekable!;
      const { name, path, identity, size } = seekable;
      const terminator = terminatorOf(head.dialect);
      const dataEnd =
        this.#skipFoot === 0
          ? size
          : withFile(openFile(path), (file) =>
              footerStart(file, head.dataStart, size, this.#skipFoot, terminator),
            );
      const originBase = this.#planner.addOrigin({ name, size, text: { path, identity, terminator } });
      const ordinalBase = ordinals;
      ordinals += size;
      this.#planner.countBytesRead(size);
      return { ...seekable, ...head, dataEnd, ordinalBase, originBase };
    });
  }
}
