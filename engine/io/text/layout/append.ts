// Checks that laid-out records may follow those of an existing file.
import { RestageError, runError } from '../../../../config/diagnostics.ts';
import { disk } from '../../../../partitions/disk/disk.ts';
import { openFile, withFile } from '../../../../partitions/disk/files.ts';
import { withScope } from '../../../../partitions/kernels/heap.ts';
import { BATCH_ROWS } from '../../../../partitions/kernels/layout.ts';
import type { InputFile, Seekable } from '../../files/input-file.ts';
import { scratchFile } from '../../files/inputs.ts';
import type { Io } from '../../io.ts';
import { HEAD_BYTES, refuseOtherFraming, withLineEnd } from './files.ts';
import { Framer } from './framer.ts';
import type { Layout } from './layout.ts';
import { rdwFormOf } from './size-words.ts';

const refusal = (file: string, reason: string, hint = 'It is cut short, or has another layout.'): Error =>
  runError(`records cannot be appended: ${reason}`, { at: { file }, hint });

function requireWholeRecords(io: Io, layout: Layout, seekable: Seekable): void {
  const { name, path, size } = seekable;
  if (layout.framing === 'fixed') {
    const stride = layout.length! + layout.terminator.length;
    if (size % stride !== 0) throw refusal(name, `the file has ${size} bytes, and a record has ${stride}`);
    return;
  }
  const file = { ...seekable, shownName: name, ordinalBase: 0, originBase: 0, rdw: 'ibm' as const };
  withScope(() =>
    withFile(openFile(path), (open) => {
      const framer = new Framer(layout, BATCH_ROWS);
      const batches = framer.range(open, { file, start: 0, end: size, record: 0, blockBytes: 0 });
      try {
        while (!io.job.signal.aborted && !batches.next().done);
      } catch (error) {
        if (!(error instanceof RestageError)) throw error;
        throw refusal(name, `at record ${framer.record + 1}, ${error.message}`);
      }
    }),
  );
}

export async function requireAppendable(io: Io, layout: Layout, input: InputFile): Promise<void> {
  if (layout.framing === 'lines') {
    if ((await withLineEnd(layout, input)) !== layout)
      throw refusal(input.name, 'its lines end in NL', 'Set lineEnd: nl');
    return;
  }
  const head = await input.head(HEAD_BYTES);
  refuseOtherFraming(layout, head, input.name);
  if (layout.framing === 'variable' && rdwFormOf(head, head.length < HEAD_BYTES) !== 'ibm')
    throw refusal(
      input.name,
      "the sizes before its records are not IBM's, which are the ones that are written",
    );
  if (input.seekable) return requireWholeRecords(io, layout, input.seekable);
  const copy = await scratchFile(io);
  await input.spool(copy, io.job.signal);
  requireWholeRecords(io, layout, input.seekable!);
  disk.remove(copy);
}
