// A job or a container while its stages are converted, from the sources onward.
import { jobError } from '../../../config/diagnostics.ts';
import { COMMENT, compact, type Settings } from '../converted.ts';
import { type Block, descriptionOf } from './block.ts';
import type { Column } from './columns.ts';
import { Conversion } from './conversion.ts';
import type { Link, Stage } from './design.ts';
import { propertiesOf, type Property } from './properties.ts';
import { numberedName, plainName } from './repository.ts';

/** The rows on a link of the new job. */
export interface Rows {
  link: string;
  columns: Column[];
  /** Whether it may have more columns, which only the run will tell. */
  isOpen?: boolean;
}

/** Adds the stages that do the work of one of DataStage's, and gives each of its output links its rows. */
export type Converter = (stage: Stage, flow: Flow) => void;

export class Flow extends Conversion {
  readonly stages: Record<string, Settings> = Object.create(null);
  /** Settings of the whole job that its stages call for. */
  readonly settings: Settings = {};
  /** Files that the job needs beside it, such as schemas, by their paths from its folder. */
  readonly files = new Map<string, string>();
  /** The stages of the new job whose bad rows go to files. */
  readonly rejecting: string[] = [];
  readonly #rows = new Map<Link, Rows>();
  readonly #properties = new Map<Block, Property>();
  readonly #taken = new Set<string>();
  readonly #designNames = new Set(this.design.stages.map(({ name }) => plainName(name).toLowerCase()));

  /** The properties of a stage's record or of a pin. Any that is on and never read becomes a gap. */
  properties(record: Block): Property {
    if (!this.#properties.has(record)) this.#properties.set(record, propertiesOf(record));
    return this.#properties.get(record)!;
  }

  /** Takes a free name for a new stage. Only a stage of the design gets the name that it had there. */
  reserve(origin: Stage | string): string {
    const isOwn = typeof origin !== 'string';
    const stem = plainName(isOwn ? origin.name : origin);
    const isTaken = (own: string): boolean =>
      this.#taken.has(own.toLowerCase()) ||
      (this.#designNames.has(own.toLowerCase()) && !(isOwn && own === stem));
    const name = numberedName(stem, isTaken);
    this.#taken.add(name.toLowerCase());
    return name;
  }

  /** Adds a stage, and gives its name. */
  add(origin: Stage | string, settings: Settings): string {
    const name = this.reserve(origin);
    const comment =
      typeof origin !== 'string' && name === origin.name ? descriptionOf(origin.record) : undefined;
    this.stages[name] = compact({ [COMMENT]: comment, ...settings });
    return name;
  }

  /** Adds a stage that reads some rows, and gives the same rows on its output link. */
  pipe(rows: Rows, origin: Stage | string, type: string, settings: Settings = {}): Rows {
    return { ...rows, link: this.add(origin, { type, from: rows.link, ...settings }) };
  }

  /** Adds a transform that sets these columns, if there are any. */
  setColumns(rows: Rows, name: string, set: Settings): Rows {
    return Object.keys(set).length > 0 ? this.pipe(rows, name, 'transform', { set }) : rows;
  }

  /** Where the source could not be converted, the link stands for itself. */
  rows(link: Link | undefined): Rows {
    if (!link) throw jobError('it lacks an input link');
    return this.#rows.get(link) ?? { link: plainName(link.name), columns: link.columns, isOpen: true };
  }

  send(link: Link, rows: Rows): void {
    this.#rows.set(link, rows);
  }

  /** Fails the run where a link of the new job has more rows than this. */
  limit(link: string, atMost: number): void {
    this.settings.checks = { ...this.settings.checks!, [link]: { atMost } };
  }

  /** Writes the bad rows of a stage of the new job to a file, where DataStage would drop them. */
  setAside(name: string): void {
    this.rejecting.push(name);
  }

  /** Where a gap has left a stage out, one of DataStage's own type keeps its place and its links. */
  holdPlace(stage: Stage): void {
    const from = stage.inputs.map((link) => this.rows(link).link);
    const unsent = stage.outputs.filter(
      (link) => !this.#rows.has(link) || from.includes(this.rows(link).link),
    );
    const isLeftOut = unsent.length > 0 || stage.outputs.length === 0;
    if (!isLeftOut || !this.placesWithGaps.has(stage.name) || plainName(stage.name) in this.stages) return;
    const name = this.add(stage, { type: stage.type, from });
    for (const link of unsent) {
      const own = stage.outputs.length === 1 ? name : `${name}.${plainName(link.name)}`;
      this.send(link, { ...this.rows(link), link: own });
    }
  }
}
