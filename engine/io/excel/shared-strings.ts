// A workbook's table of texts may be larger than memory, so it lies on a scratch disk, and the pages in use are cached.
import { runError, showCount } from '../../../config/diagnostics.ts';
import { limits } from '../../../config/limits.ts';
import { disk, type OpenFile } from '../../../partitions/disk/disk.ts';
import { readBytes } from '../../../partitions/disk/files.ts';
import type { Archive } from '../files/archive.ts';
import { parse, RichText } from './xml.ts';

const PAGE_TEXTS = 64;
/** A page of longer texts ends early. */
const PAGE_LENGTH = 16 * 1024;
const CACHED_LENGTH = 8 * 1024 * 1024;

export class SharedStrings {
  readonly #file: OpenFile;
  /** For each page and for the end: the number of its first text, and its offset. */
  readonly #firsts = [0];
  readonly #offsets = [0];
  readonly #cache = new Map<number, string[]>();
  #cachedLength = 0;

  constructor(file: OpenFile) {
    this.#file = file;
  }

  async load(archive: Archive, part: string | undefined, signal: AbortSignal): Promise<void> {
    const text = new RichText();
    let [page, length] = [[] as string[], 0];
    const endPage = (): void => {
      const bytes = Buffer.from(JSON.stringify(page));
      disk.write(this.#file, bytes, this.#offsets.at(-1)!);
      this.#offsets.push(this.#offsets.at(-1)! + bytes.length);
      if (this.#firsts[this.#firsts.push(this.#firsts.at(-1)! + page.length) - 1] > limits.workbookTextsMax)
        throw runError(`a workbook may have at most ${showCount(limits.workbookTextsMax)} different texts`, {
          at: { file: archive.input.name },
        });
      [page, length] = [[], 0];
    };
    await parse(archive, part, signal, {
      open: (name) => text.open(name),
      text: text.add,
      close(name) {
        text.close(name);
        if (name !== 'si') return;
        length += page[page.push(text.take()) - 1].length;
        if (page.length === PAGE_TEXTS || length >= PAGE_LENGTH) endPage();
      },
    });
    endPage();
  }

  at(index: number): string {
    const firsts = this.#firsts;
    if (!(index >= 0 && index < firsts.at(-1)!))
      throw new Error('a cell names a text that the workbook lacks');
    let page = Math.floor(index / PAGE_TEXTS);
    for (let end = firsts[page + 1] > index ? page + 1 : firsts.length - 1; page + 1 < end;) {
      const middle = (page + end) >> 1;
      if (firsts[middle] <= index) page = middle;
      else end = middle;
    }
    return (this.#cache.get(page) ?? this.#read(page))[index - firsts[page]];
  }

  #read(page: number): string[] {
    const [start, end] = [this.#offsets[page], this.#offsets[page + 1]];
    if ((this.#cachedLength += end - start + 16 * PAGE_TEXTS) > CACHED_LENGTH) {
      this.#cache.clear();
      this.#cachedLength = 0;
    }
    const texts = JSON.parse(readBytes(this.#file, end - start, start).toString()) as string[];
    this.#cache.set(page, texts);
    return texts;
  }
}
