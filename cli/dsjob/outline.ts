// A job's stages and links, with the rows that its latest run counted.
import { mergeDeclarations } from '../../config/parameters.ts';
import type { StageDefinition } from '../../engine/stages/stage.ts';
import { linkName, StageList } from '../../engine/jobs/stage-list.ts';
import { stages } from '../../engine/stages/index.ts';
import { definitionOf, type OpenJob } from './catalogue.ts';

export interface StageOutline {
  name: string;
  type: string;
  /** Of its first input, or what it read. */
  rows: number;
  /** Its inputs, and then its outputs. */
  links: Map<string, number>;
}

export function outlineOf(job: OpenJob): StageOutline[] {
  const definition = definitionOf(job);
  if (definition.kind === 'sequence') return [];
  const defaults = [...mergeDeclarations(definition.parameters).values()].map(
    ({ name, value }) => [name, value ?? '1'] as const,
  );
  const list = new StageList(
    definition,
    new Map([...defaults, ...Object.entries(job.latest?.params ?? {})]),
    stages as readonly StageDefinition[],
  );
  const counts = job.latest?.links ?? {};
  const inputs = new Map(
    [...list.stages.values()].map(({ name, level, inputs: own }) => [
      name,
      own.map((link) => linkName(list.endOf(level, link, undefined) ?? [link, ''])),
    ]),
  );
  const known = [...new Set([...[...inputs.values()].flat(), ...Object.keys(counts)])];
  return [...list.stages.values()].map(({ name, type: { type } }) => {
    const links = [...inputs.get(name)!, ...known.filter((link) => link.split('.')[0] === name)];
    return {
      name,
      type,
      rows: counts[links[0]] ?? 0,
      links: new Map(links.map((link) => [link, counts[link] ?? 0])),
    };
  });
}
