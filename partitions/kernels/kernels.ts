import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { memory } from './heap.ts';

type Kernel = (...words: (number | boolean)[]) => number;

type KernelName =
  | 'addDigests'
  | 'addName'
  | 'addToFilter'
  | 'compareBytes'
  | 'compareRows'
  | 'copyBytes'
  | 'copyRows'
  | 'countByte'
  | 'cutFields'
  | 'cutMembers'
  | 'digestCells'
  | 'digestRecords'
  | 'emitEscaped'
  | 'emitRecords'
  | 'encodeKeys'
  | 'extractRuns'
  | 'findByte'
  | 'findKeys'
  | 'findNamed'
  | 'flagsSeen'
  | 'formatDecimals'
  | 'gatherColumn'
  | 'gatherPlaces'
  | 'groupDigests'
  | 'groupWords'
  | 'hashKeys'
  | 'keepSlice'
  | 'listRows'
  | 'mapLineStarts'
  | 'markUnchanged'
  | 'maskDerived'
  | 'matchBucket'
  | 'mergeRows'
  | 'packRows'
  | 'packText'
  | 'parseDecimals'
  | 'passFilter'
  | 'placeGroups'
  | 'placeRecords'
  | 'rehashKeys'
  | 'rowKeys'
  | 'scanRecords'
  | 'seekEntry'
  | 'shapeRecords'
  | 'sortRows'
  | 'spliceRuns'
  | 'sumGroups'
  | 'totalSize'
  | 'trimColumn'
  | 'trimText'
  | 'unpackLongs'
  | 'unpackPlaces'
  | 'unpackRows'
  | 'unpackText';

type Kernels = Record<KernelName, Kernel> & {
  hashBytes(start: number, end: number, seed: bigint): bigint;
  sumLineHashes(start: number, end: number): bigint;
};

const binary = readFileSync(createRequire(import.meta.url).resolve('#kernels'));

/** The functions of assembly/, where each is documented. */
export const kernels = new WebAssembly.Instance(new WebAssembly.Module(binary), { env: { memory } })
  .exports as unknown as Kernels;
