// Steps through UTF-8 in the heap.
import { u8 } from '../../../partitions/kernels/heap.ts';

const continues = (at: number): boolean => (u8[at] & 0xc0) === 0x80;

export function nextCharacter(at: number, end: number): number {
  do at++;
  while (at < end && continues(at));
  return at;
}

/** The address after so many characters, or `end`. */
export function skipForward(at: number, end: number, characters: number): number {
  for (; characters > 0 && at < end; characters--) at = nextCharacter(at, end);
  return at;
}

/** The address of the last so many characters, or `start`. */
export function skipBack(start: number, at: number, characters: number): number {
  while (characters > 0 && at > start) if (!continues(--at)) characters--;
  return at;
}

export function occursAt(at: number, end: number, pattern: number, size: number): boolean {
  if (at + size > end) return false;
  for (let index = 0; index < size; index++) if (u8[at + index] !== u8[pattern + index]) return false;
  return true;
}

/** The address of the first occurrence, or -1. */
export function findText(start: number, end: number, pattern: number, size: number): number {
  if (size === 0) return start;
  const first = u8[pattern];
  for (let at = start; at + size <= end; at++)
    if (u8[at] === first && occursAt(at, end, pattern, size)) return at;
  return -1;
}

export function isCharacterCode(code: number): boolean {
  return code >= 0 && code <= 0x10ffff && (code < 0xd800 || code >= 0xe000);
}

export function isAscii(start: number, end: number): boolean {
  for (let at = start; at < end; at++) if (u8[at] > 127) return false;
  return true;
}
