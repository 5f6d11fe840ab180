import { join } from 'node:path';
import { writeWhole } from '../../../partitions/disk/files.ts';
import { uniqueId } from '../../../partitions/disk/unique-id.ts';
import type { Link } from '../../contract/link.ts';
import type { Planner } from '../../contract/planner.ts';
import { planTextWrite } from './text.ts';

/** Writes a reject link to a scratch file too, which is kept if the job fails a check. Gives its path. */
export function planKeptRejects(planner: Planner, rejects: Link): () => string {
  const file = { path: '', size: 0 };
  const unchanged = rejects.schema.some(({ mask }) => mask === 'hollow') ? 'BDWNOCHG' : undefined;
  const options = { from: '', path: '', mode: 'replace', header: true, unchanged } as const;
  planTextWrite(planner, rejects, options, undefined, (_planner, _rows, _options, frame) => {
    planner.onStart(async () => {
      const { bytes } = await frame.opening();
      Object.assign(file, { path: join(await planner.scratchFolder(), uniqueId()), size: bytes.length });
      writeWhole(file.path, bytes);
    });
    return file;
  });
  return () => file.path;
}
