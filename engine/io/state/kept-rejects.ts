import { join } from 'node:path';
import { VALUE_MISSING } from '../../../config/schema.ts';
import { writeWhole } from '../../../partitions/disk/files.ts';
import { uniqueId } from '../../../partitions/disk/unique-id.ts';
import type { Link } from '../../logical/link.ts';
import type { Io } from '../io.ts';
import { textContent } from '../text/write.ts';

/** Writes a reject link to a scratch file too, which is kept if the job fails a check. Gives its path. */
export function planKeptRejects(io: Io, rejects: Link): () => string {
  const file = { path: '', size: 0 };
  const unchanged = rejects.schema.some(({ mask }) => mask === VALUE_MISSING) ? 'BDWNOCHG' : undefined;
  const { rows, opening, sink } = textContent(
    io,
    rejects,
    { from: '', path: '', mode: 'replace', header: true, unchanged },
    undefined,
  );
  io.onStart(async () => {
    const { bytes } = await opening();
    Object.assign(file, { path: join(await io.scratchFolder(), uniqueId()), size: bytes.length });
    writeWhole(file.path, bytes);
  });
  io.custom([rows], { ...sink(file), role: 'sink' });
  return () => file.path;
}
