import { jobError } from '../../config/diagnostics.ts';
import type { RoutineText } from '../../config/project.ts';

export type Routine = RoutineText & { name: string; params: string[] };

const HEAD = /^\s*([\p{L}_][\p{L}\p{N}_.]*)\s*(?:\(([\p{L}\p{N}_.$,\s]*)\)\s*)?$/u;

export function routineOf(text: RoutineText): Routine {
  const [, name, params = ''] = HEAD.exec(text.head) ?? [];
  if (!name) throw jobError(`a routine is named as in Name(a, b), not ${text.head}`, { at: text.position() });
  return { ...text, name, params: params.split(/[\s,]+/).filter(Boolean) };
}
