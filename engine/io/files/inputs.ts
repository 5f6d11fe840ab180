// What the readers of files that may have bad records have in common.
import { isAbsolute, join, relative } from 'node:path';
import { INT8 } from '../../../config/data-type.ts';
import type { Schema } from '../../../config/schema.ts';
import { uniqueId } from '../../../partitions/disk/unique-id.ts';
import type { Link, Outputs } from '../../logical/link.ts';
import type { RejectPolicy } from '../../logical/rules.ts';
import type { Source } from '../../operators/scan.ts';
import { UNKNOWN_SPAN } from '../../operators/step.ts';
import { excerpting } from '../excerpt.ts';
import type { Io } from '../io.ts';
import { inLanes } from '../lanes.ts';
import { BAD_RECORD_SCHEMA } from './bad-records.ts';
import { InputFile, type InputSource, type PlacedFile } from './input-file.ts';
import { checksumOfLines } from './lines.ts';

/** A cautious guess at how much larger text is than its gzip file. */
const COMPRESSION_RATIO = 12;

export const scratchFile = async (io: Io): Promise<string> => join(await io.scratchFolder(), uniqueId());

/** `isNeededNow` is for a plan that depends on more than the files' first lines. */
export async function openInputs(
  io: Io,
  sources: InputSource[],
  encoding: string,
  isText: boolean,
  isNeededNow = false,
): Promise<InputFile[]> {
  const inputs = sources.map((source) => new InputFile(source, encoding, isText));
  io.job.expectWork(inputs.reduce((sum, { storedBytes }) => sum + storedBytes, 0));
  const shorten = isText && inputs.length === 1 && !isNeededNow ? excerpting(io.job) : undefined;
  const spool = async (input: InputFile): Promise<void> =>
    input.spool(await scratchFile(io), io.job.signal, shorten);
  for (const input of inputs) {
    const { knownAs, path, isFetched } = input.source;
    const identity = isFetched ? () => checksumOfLines(path) : (knownAs ?? input.identity);
    io.dependsOn(input.isPipe ? uniqueId() : identity, () => input.verify());
    // A pipe gives its bytes once, so even its header has to wait for the spool.
    if (input.isPipe) await spool(input);
  }
  const waiting = inputs.filter((input) => !input.seekable);
  const spoolAll = () => inLanes(waiting, io.nodes.length, spool);
  if (isNeededNow) await spoolAll();
  else io.onStart(spoolAll);
  return inputs;
}

/** Of the rows that a server gave, in any order. Empty if there are none. */
export function digestOfFetched(paths: string[]): string {
  const sum = paths.reduce((total, path) => total + BigInt(`0x${checksumOfLines(path)}`), 0n);
  return sum === 0n ? '' : BigInt.asUintN(64, sum).toString(16);
}

export function textShapes(schema: Schema, inputs: InputFile[]): Source['outputs'] {
  const size = inputs.reduce(
    (sum, input) => sum + (input.seekable?.size ?? COMPRESSION_RATIO * input.storedBytes),
    0,
  );
  const span = inputs.every((input) => input.seekable) ? size + inputs.length : UNKNOWN_SPAN;
  return recordShapes(schema, size, span);
}

/** The rows, the reject link, and what can be salvaged of rejected records, with a last column that is not null where a record was too broken to trust. */
export function recordShapes(schema: Schema, size: number, span: number): Source['outputs'] {
  const shape = { span, bytes: () => size };
  const salvaged = [...schema, { name: 'doubt', type: INT8 }].map(({ name, type }) => ({
    name,
    type,
    nullable: true,
  }));
  return [
    { ...shape, schema },
    { ...shape, schema: BAD_RECORD_SCHEMA },
    { ...shape, schema: salvaged, bytes: () => 0 },
  ];
}

/** A file's name from the job's folder, for the reject link. */
export function shownNameOf(io: Io, name: string): string {
  return isAbsolute(name) ? relative(io.path('.'), name) : name;
}

/** Call it once, when the files have been spooled. `terminatorOf` gives the last byte of a file's line ends, if it has lines. */
export function placeFiles(
  io: Io,
  inputs: InputFile[],
  terminatorOf: (index: number) => number | undefined,
): PlacedFile[] {
  let ordinals = 0;
  return inputs.map(({ seekable }, index) => {
    const [{ name, path, identity, size }, terminator] = [seekable!, terminatorOf(index)];
    const originBase = io.addOrigin({
      name,
      size,
      text: terminator === undefined ? undefined : { path, identity, terminator },
    });
    io.countBytesRead(size);
    ordinals += size;
    return { ...seekable!, shownName: shownNameOf(io, name), ordinalBase: ordinals - size, originBase };
  });
}

export function textOutputs(
  [rows, reject, salvaged]: Link[],
  { isWired }: RejectPolicy,
  inputs: { name: string }[],
): Outputs {
  const file = inputs.length === 1 ? inputs[0].name : `${inputs[0].name} and others`;
  const losses = isWired
    ? [{ link: salvaged, columns: [...rows.schema.keys()], doubt: rows.schema.length }]
    : [];
  return { '': { ...rows, file, losses }, reject };
}
