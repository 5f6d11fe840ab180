// Gathers the digests of a job's input files from the tasks that read them.
import { completed, type DigestedRange } from '../../partitions/disk/content.ts';
import { identityOf, sizeIn } from '../../partitions/disk/files.ts';

/** A stage that has read this share of its files has digested enough of them. */
const READ_SHARE = 0.9;

interface Content {
  identity: string;
  ranges: DigestedRange[];
}

export class Contents {
  /** False where nothing will ask for them. */
  isWanted = false;
  readonly #files = new Map<string, Content>();
  readonly #unread = new Map<string, number>();

  expect(stage: string, paths: string[]): void {
    for (const path of paths) {
      const identity = identityOf(path)!;
      if (!this.#files.has(path)) this.#files.set(path, { identity, ranges: [] });
      this.#unread.set(stage, (this.#unread.get(stage) ?? 0) + READ_SHARE * sizeIn(identity));
    }
  }

  /** Whether the stage's next pass over its files should digest them. */
  isDue(stage: string): boolean {
    return this.isWanted && (this.#unread.get(stage) ?? 0) > 0;
  }

  add(stage: string, path: string, ranges: DigestedRange[]): void {
    const known = this.#files.get(path)?.ranges;
    for (const range of ranges) {
      known?.push(range);
      this.#unread.set(stage, this.#unread.get(stage)! - (range[1] - range[0]));
    }
  }

  /** As the file was when the job was planned. */
  identityOf(path: string): string {
    return this.#files.get(path)!.identity;
  }

  /** What no task has read is read now, unless that is more than `bytesMax`. */
  of(path: string, bytesMax: number): DigestedRange[] | undefined {
    const content = this.#files.get(path)!;
    const whole = completed(path, sizeIn(content.identity), content.ranges, bytesMax);
    return whole && (content.ranges = whole);
  }
}
