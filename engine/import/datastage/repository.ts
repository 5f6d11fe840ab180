// All that the imported files hold, by name, so that a job in one may use a routine from another.
import type { MapPath, Settings } from '../converted.ts';
import type { Block, Section } from './block.ts';
import { type Design, designOf } from './design.ts';

const PROJECT_NAME = 'restage';
const NAME_MAX = 120;

/** A name for a stage or a file. It cannot lead out of a folder. */
export const plainName = (name: string): string =>
  name.replace(/[^\p{L}\p{N}_]/gu, '_').slice(0, NAME_MAX) || '_';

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

export type Filed = Design & { source: string; file: string; twins: string[] };

export class Repository {
  /** By the name of the file that each is to have, in lower case. */
  readonly designs = new Map<string, Filed>();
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
      const [file, earlier] = this.#placeOf(design.name, design.isContainer);
      const twins = earlier ? [...earlier.twins, earlier.source] : [];
      this.designs.set(file.toLowerCase(), { ...design, source, file, twins });
      return;
    }
    for (const record of section.records) {
      const name = record.values.Identifier || record.values.Name || '';
      if (section.kind === 'DSPARAMETERSETS') this.parameterSets.set(name, record);
      else this.routines.set(name.toLowerCase(), record);
    }
  }

  /** Names that differ only in their letter case or their marks are of different jobs, which need different files. */
  #placeOf(name: string, isContainer: boolean): [file: string, design?: Filed] {
    const holderOf = (stem: string) => this.designs.get(fileOf(stem, isContainer).toLowerCase());
    const stem = numberedName(
      plainName(name).slice(0, NAME_MAX - 8),
      (own) => (holderOf(own)?.name ?? name) !== name,
    );
    return [fileOf(stem, isContainer), holderOf(stem)];
  }

  design(name: string, isContainer = false): Filed | undefined {
    return this.#placeOf(name, isContainer)[1] ?? this.designs.get(fileOf(name, isContainer).toLowerCase());
  }
}
