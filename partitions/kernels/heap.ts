// Allocates in the thread's memory, by scopes.
import { runError } from '../../config/diagnostics.ts';
import { type Address, heapBuffer, i32, u8 } from './kernels.ts';
import { SLACK_BYTES } from './layout.ts';

export { type Address, f64, heapBuffer, heapView, i32, u8 } from './kernels.ts';

const RESERVED_BYTES = 1024;

/** An index into `i32` or `f64`. Any number passes for it, but an address does not. */
export type WordIndex = number & { readonly unit?: 'words' };

/** Allocations that are released together, such as a task's. */
export type Scope = Set<number>;

const gaps = [{ start: RESERVED_BYTES, end: u8.length }];
const allocations = new Map<number, { end: number; scope: Scope }>();
const sharedValues = new WeakMap<Scope, Map<string, unknown>>();
let current: Scope = new Set();

/** Takes the lowest gap that fits, which keeps the touched part of the memory small. The bytes are not cleared. */
export function allocate(bytes: number, scope = current): Address {
  const size = Math.ceil((bytes + SLACK_BYTES) / 64) * 64;
  const index = gaps.findIndex(({ start, end }) => end - start >= size);
  if (index < 0) {
    throw runError('a thread ran out of its 2 GiB of memory', {
      hint: 'Run with a smaller --memory, or more nodes.',
    });
  }
  const { start, end } = gaps[index];
  if (end - start === size) gaps.splice(index, 1);
  else gaps[index].start += size;
  allocations.set(start, { end: start + size, scope });
  scope.add(start);
  return start;
}

export function allocateZeroed(bytes: number): Address {
  const address = allocate(bytes);
  u8.fill(0, address, address + bytes);
  return address;
}

export function allocateBytes(bytes: Uint8Array): Address {
  const address = allocate(bytes.length);
  u8.set(bytes, address);
  return address;
}

export function allocateWords(words: readonly number[]): Address {
  const address = allocate(4 * words.length);
  i32.set(words, address >> 2);
  return address;
}

export function release(start: Address): void {
  const { end, scope } = allocations.get(start)!;
  allocations.delete(start);
  scope.delete(start);
  let index = gaps.findIndex((gap) => gap.start >= end);
  if (index < 0) index = gaps.length;
  const gap = { start, end };
  if (gaps[index]?.start === end) gap.end = gaps.splice(index, 1)[0].end;
  if (gaps[index - 1]?.end === start) gaps[index - 1].end = gap.end;
  else gaps.splice(index, 0, gap);
}

/** Makes a scope the owner of new allocations, and returns the one that was. */
export function enterScope(scope: Scope): Scope {
  const previous = current;
  current = scope;
  return previous;
}

export function currentScope(): Scope {
  return current;
}

/** Runs synchronous work whose allocations belong to the given scope. */
export function inScope<Result>(scope: Scope, work: () => Result): Result {
  const previous = enterScope(scope);
  try {
    return work();
  } finally {
    enterScope(previous);
  }
}

/** Makes something once in the current scope, for all who ask for it by that name. */
export function sharedInScope<Value>(name: string, make: () => Value): Value {
  if (!sharedValues.has(current)) sharedValues.set(current, new Map());
  const values = sharedValues.get(current)!;
  if (!values.has(name)) values.set(name, make());
  return values.get(name) as Value;
}

export function releaseScope(scope: Scope): void {
  sharedValues.delete(scope);
  for (const address of scope) release(address);
}

/** Gives synchronous work a scope for some of its allocations, and releases those. */
export function lendScope<Result>(work: (scope: Scope) => Result): Result {
  const scope: Scope = new Set();
  try {
    return work(scope);
  } finally {
    releaseScope(scope);
  }
}

/** Runs synchronous work, and releases all that it allocated. */
export function withScope<Result>(work: () => Result): Result {
  return lendScope((scope) => inScope(scope, work));
}

export function textAt(start: Address, end: Address): string {
  return heapBuffer.toString('utf8', start, end);
}
