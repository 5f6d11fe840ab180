// All that the imported files hold, by name, so that a job in one may use a routine from another.
import type { MapPath, Settings } from '../converted.ts';
import type { Block, Section } from './block.ts';
import { type Design, designOf } from './design.ts';

const PROJECT_NAME = 'restage';

/** A name for a stage or a file. It cannot lead out of a folder. */
export const plainName = (name: string): string => name.replace(/[^\p{L}\p{N}_]/gu, '_').slice(0, 120) || '_';

/** The first of STEM, STEM_2, STEM_3 and so on that is not taken. */
export function numberedName(stem: string, isTaken: (name: string) => boolean): string {
  let name = stem;
  for (let count = 2; isTaken(name); count++) name = `${stem}_${count}`;
  return name;
}

export function fileOf(name: string, isContainer = false): string {
  const own = plainName(name);
  return `${own}${isContainer ? '.container' : own.toLowerCase() === PROJECT_NAME ? '_job' : ''}.yaml`;
}

export class Repository {
  /** By the name of the file that each is to have, in lower case. */
  readonly designs = new Map<string, Design & { source: string; twins: string[] }>();
  readonly parameterSets = new Map<string, Block>();
  /** Routines and transforms, by their names in lower case. */
  readonly routines = new Map<string, Block>();
  /** Those of the project's file, which the jobs add as they are converted. */
  readonly connections: Settings = {};
  /** The login that each connection's name stands for. The project's names win over a job's, so they are unique. */
  readonly logins = new Map<string, string>();
  readonly mapPath: MapPath;

  constructor(mapPath: MapPath) {
    this.mapPath = mapPath;
  }

  /** Of two things with one name the later stays, as in DataStage's own import. */
  add(source: string, section: Section): void {
    if (section.kind === 'DSJOB' || section.kind === 'DSSHAREDCONTAINER') {
      const design = designOf(section);
      const key = fileOf(design.name, design.isContainer).toLowerCase();
      const earlier = this.designs.get(key);
      this.designs.set(key, { ...design, source, twins: earlier ? [...earlier.twins, earlier.source] : [] });
      return;
    }
    for (const record of section.records) {
      const name = record.values.Identifier || record.values.Name || '';
      if (section.kind === 'DSPARAMETERSETS') this.parameterSets.set(name, record);
      else this.routines.set(name.toLowerCase(), record);
    }
  }

  design(name: string, isContainer = false): Design | undefined {
    return this.designs.get(fileOf(name, isContainer).toLowerCase());
  }
}
