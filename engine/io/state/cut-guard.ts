// A delivery whose last line has no end, where the one before had it, has most likely been cut off.
import { openFile, readBytes, withFile } from '../../../partitions/disk/files.ts';
import { refusal } from '../../contract/night.ts';
import type { Link } from '../../logical/link.ts';
import type { InputFile } from '../files/input-file.ts';
import type { Io } from '../io.ts';

/** Blanks, or the end mark of DOS, may follow the last line end. */
const TAIL_BYTES = 16;
const PADDING = new Set(Buffer.from(' \t\0\x1a'));

function isEnded({ seekable }: InputFile, terminator: number): boolean {
  const { path, size } = seekable!;
  const bytes = Math.min(size, TAIL_BYTES);
  const tail = withFile(openFile(path), (file) => readBytes(file, bytes, size - bytes));
  return [terminator, undefined].includes(tail.findLast((byte) => byte === terminator || !PADDING.has(byte)));
}

function refuseCut({ job: { night } }: Io, file: string | undefined): void {
  if (file !== undefined && night && !night.allows('cut'))
    throw refusal(
      'the file seems to be cut off: its last line has no end, as that of the delivery before had',
      {
        at: { file },
        hint: 'Have it delivered again. If it is whole, run with --allow cut.',
      },
    );
}

/** For a read of lines. `terminators` has the last byte of each file's line ends. */
export function guardLineEnds(io: Io, inputs: InputFile[], terminators: number[]): void {
  const { night } = io.job;
  let found: { name?: string } | undefined;
  const unended = (): string | undefined =>
    (found ??= { name: inputs.find((input, index) => !isEnded(input, terminators[index]))?.name }).name;
  io.provenance.unended.push(unended);
  // The files that a stage keeps for itself were judged on their own night.
  if (!night || io.provenance.deliveries.length === 0) return;
  const name = `${night.job} ${io.name} ${night.lastingPlaceOf(io.provenance.deliveries[0].name)}`;
  io.onStart(async () => {
    if (!night.isLoad) return;
    if (night.recall('ended', name)) refuseCut(io, unended());
    night.note('ended', name, () => unended() === undefined);
  });
  io.beforePublishing(unended);
}

/** For a compare, which may know of the delivery before where the ledger does not. */
export function refuseCutAfter(io: Io, wasEnded: () => boolean | undefined, after: Link): void {
  const [unended, ...others] = after.provenance?.unended ?? [];
  if (unended && others.length === 0)
    io.beforePublishing(() => refuseCut(io, wasEnded() ? unended() : undefined));
}
