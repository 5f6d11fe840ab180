// Each thread keeps all its rows in one WebAssembly memory, so an address means the same to the kernels and to
// TypeScript. The memory has its full size from the start: views never detach, and untouched pages cost nothing.
// The build makes constants of what is declared here, so this file may import no code of the project's.
import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import type { Kernels } from '#kernels';

/** Where a byte is in the heap. Any number passes for it, so that it can be computed. */
export type Address = number & { readonly unit?: 'bytes' };

const PAGES = 32_767;

const memory = new WebAssembly.Memory({ initial: PAGES, maximum: PAGES });
export const u8 = new Uint8Array(memory.buffer);
export const i32 = new Int32Array(memory.buffer);
export const f64 = new Float64Array(memory.buffer);
export const heapBuffer = Buffer.from(memory.buffer);
export const heapView = new DataView(memory.buffer);

const binary = readFileSync(createRequire(import.meta.url).resolve('#kernels'));

/** The functions of assembly/. The build takes their signatures from there. */
export const kernels = new WebAssembly.Instance(new WebAssembly.Module(binary), { env: { memory } })
  .exports as unknown as Kernels<Address>;
