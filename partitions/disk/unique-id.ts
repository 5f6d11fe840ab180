import { readSync } from 'node:fs';
import { openFile, withFile } from './files.ts';

/** 48 random bits in hexadecimal. Loading Node's crypto for them would take each thread 5 ms. */
export function uniqueId(): string {
  const bits = Buffer.alloc(6);
  withFile(openFile('/dev/urandom'), ({ descriptor }) => readSync(descriptor, bits));
  return bits.toString('hex');
}
