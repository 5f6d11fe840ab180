import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import type { Kernels } from '#kernels';
import { type Address, memory } from './heap.ts';

const binary = readFileSync(createRequire(import.meta.url).resolve('#kernels'));

/** The functions of assembly/. The build takes their signatures from there. */
export const kernels = new WebAssembly.Instance(new WebAssembly.Module(binary), { env: { memory } })
  .exports as unknown as Kernels<Address>;
