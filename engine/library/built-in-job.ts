import type { ProjectChoice } from '../../config/project.ts';
import { type Definition, loadDefinition } from '../jobs/definition.ts';

/** A job that the library makes for one of its own calls. Its settings are taken as they are: a # in a path is no parameter. */
export function builtInJob(name: string, stages: object, { folder, env }: ProjectChoice = {}): Definition {
  return { ...loadDefinition({ stages }, folder, { env }), name, isLiteral: true };
}
