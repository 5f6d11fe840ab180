import type { OriginFile } from './descriptor.ts';

/** The file that a row came from. The files are in the order of their bases. */
export function originFileOf(files: OriginFile[], origin: number): OriginFile | undefined {
  let [low, high] = [0, files.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (files[middle].base <= origin) low = middle + 1;
    else high = middle;
  }
  return files[low - 1];
}
