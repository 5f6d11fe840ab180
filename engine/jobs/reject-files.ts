// The setting `rejects`, which stands for a write of each of some stages' reject links.
import type * as z from 'zod';
import { jobError, suggest } from '../../config/diagnostics.ts';
import type { Document } from '../../config/document.ts';
import { readsAmong, type rejectsOption } from '../../config/rejects-option.ts';
import { formatOf } from '../io/kinds.ts';

type Members = Record<string, unknown>;

/**
 * A file's stages, and after them a write STAGE_rejects for each that `rejects` covers. Their mistakes are shown at that setting.
 * `prefix` tells apart the files of each use of a shared container.
 */
export function withRejectWrites(
  document: Document,
  { stages, rejects }: { stages: Members; rejects?: z.output<typeof rejectsOption> },
  prefix = '',
): { document: Document; members: Members } {
  if (rejects === undefined) return { document, members: stages };
  const { path, from } = typeof rejects === 'string' ? { path: rejects, from: readsAmong(stages) } : rejects;
  const at = document.position(['rejects']);
  if (!path.includes('*'))
    throw jobError("the path of rejects needs a *, which stands for each stage's name", {
      at,
      hint: 'For example: rejects: rejects/*.csv',
    });
  const writes = new Map<string, object>();
  for (const source of new Set(from)) {
    if (!Object.hasOwn(stages, source))
      throw jobError(`there is no stage ${source}`, { at, hint: suggest(source, Object.keys(stages)) });
    let name = `${source}_rejects`;
    while (Object.hasOwn(stages, name) || writes.has(name)) name += '_';
    writes.set(name, {
      type: 'write',
      from: `${source}.reject`,
      path: path.replaceAll('*', () => prefix.replaceAll('/', '.') + source),
      ...(formatOf(path).name === 'text' && { header: true }),
    });
  }
  const position: Document['position'] = (own, offset) =>
    own[0] === 'stages' && writes.has(String(own[1])) ? at : document.position(own, offset);
  return { document: { ...document, position }, members: { ...stages, ...Object.fromEntries(writes) } };
}
