import { allocateBytes, release } from './heap.ts';
import { kernels } from './kernels.ts';

/** XXH64 in hexadecimal, for names and for small things that are stored. */
export function checksumOf(content: string | Uint8Array): string {
  const bytes = typeof content === 'string' ? Buffer.from(content) : content;
  const address = allocateBytes(bytes);
  const hash = kernels.hashBytes(address, address + bytes.length, 0n);
  release(address);
  return BigInt.asUintN(64, hash).toString(16).padStart(16, '0');
}
