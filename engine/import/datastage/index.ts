// Turns DataStage's exports into the files of a project.
import { COMMENT, compact, type Converted, type Gap, type Settings } from '../converted.ts';
import type { Design } from './design.ts';
import { convertJob } from './job.ts';
import { parameterSet } from './parameters.ts';
import type { Repository } from './repository.ts';
import { convertSequence } from './sequence/index.ts';

export { readExport } from './export-file.ts';
export { Repository } from './repository.ts';

export interface ConvertedDesign extends Converted {
  source: string;
  file: string;
}

/** A job is not ready while a job or a container that it uses is not. Only the report shows that. */
function addInheritedGaps(converted: Map<Design, Converted & { uses: Set<Design> }>): void {
  for (let isChanged = true; isChanged;) {
    isChanged = false;
    for (const { gaps, uses } of converted.values())
      for (const used of uses) {
        const kind = used.isContainer ? 'container' : 'job';
        const gap: Gap = { kind, name: used.name, detail: `the ${kind} ${used.name} is not ready` };
        if (converted.get(used)!.gaps.length === 0 || gaps.some(({ detail }) => detail === gap.detail))
          continue;
        gaps.push(gap);
        isChanged = true;
      }
  }
}

/** Jobs come before the sequences that run them, since converting a job shows which parameters hold passwords. */
function calledFirst(repository: Repository): Design[] {
  const all = [...repository.designs.values()];
  const order: Design[] = all.filter(({ kind }) => kind !== 'sequence');
  const seen = new Set(order);
  const visit = (design?: Design): void => {
    if (!design || seen.has(design)) return;
    seen.add(design);
    for (const { record } of design.stages) visit(repository.design(record.values.Jobname?.trim() ?? ''));
    order.push(design);
  };
  all.forEach(visit);
  return order;
}

/** `project` is absent where no job needs one. */
export function convertDesigns(repository: Repository): { designs: ConvertedDesign[]; project?: Settings } {
  const results = new Map(
    calledFirst(repository).map((design) => [
      design,
      (design.kind === 'sequence' ? convertSequence : convertJob)(design, repository),
    ]),
  );
  const converted = new Map(
    [...repository.designs.values()].map((design) => {
      const own = results.get(design)!;
      if (design.twins.length > 0) own.notes.push('the exports hold it more than once, and this is the last');
      return [design as Design, { ...own, source: design.source, file: design.file }];
    }),
  );
  addInheritedGaps(converted);
  const { parameterSets, connections, mapPath } = repository;
  const paramSets = Object.fromEntries(
    [...parameterSets].map(([name, set]) => [name, parameterSet(set, mapPath)]),
  );
  const project = compact({ [COMMENT]: 'What the imported jobs share.', paramSets, connections });
  return { designs: [...converted.values()], project: Object.keys(project).length > 0 ? project : undefined };
}
