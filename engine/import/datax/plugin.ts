// A reader's or a writer's part of a job, and what converting it may add to the job.
import { joined, splitAt, tokensOf } from '../../io/sql/driver/sql-text.ts';
import type { Gap, MapPath, Settings } from '../converted.ts';

/** Every scalar is text, as it was written. */
export type Json = string | null | Json[] | { [name: string]: Json | undefined };
export type JsonObject = { [name: string]: Json | undefined };

export const objectOf = (value: Json | undefined): JsonObject =>
  typeof value === 'object' && value !== null && !Array.isArray(value) ? value : {};

export const listOf = (value: Json | undefined): Json[] => [value ?? []].flat();

export const textsOf = (value: Json | undefined): string[] =>
  listOf(value).filter((item) => typeof item === 'string' && item.trim() !== '') as string[];

/** DataX joins a table's columns with commas, so one entry may hold several, or a part of one. */
export const columnsIn = (value: Json | undefined): string[] =>
  splitAt(tokensOf(textsOf(value).join(',')), ',').map((part) => joined(part).trim());

/** Stops the conversion of one plugin. */
export class Refusal extends Error {
  readonly setting: string;

  constructor(setting: string, message: string) {
    super(message);
    this.setting = setting;
  }
}

export interface Draft {
  name: string;
  isDataWorks: boolean;
  channels: string;
  /** How many stages have asked for each name. */
  nameCounts: Map<string, number>;
  serverZone?: string;
  stages: Record<string, Settings>;
  connections: Record<string, string | string[]>;
  params: Settings;
  notes: string[];
  gaps: Gap[];
  mapPath: MapPath;
  /** How a password stands in a URL: as it is for a run, and as a variable of the environment for a file. */
  secret(variable: string, value: string): string;
}

/** Settings that change only how DataX itself works. */
const TUNING =
  /^(fetchSize|batchSize|batchByteSize|splitFactor|blockSizeInMB|bufferSize|maxFileSize|writeSingleObject|generateEmptyFile|consistencyCommit|groupId|skipExceedRecord|stopWhenPollEmpty|waitTIme|envType|useSpecialSecret|tableComment|isSupportThreeModel|guid|extend|dmu)$/;

export class Plugin {
  /** Such as mysqlreader. */
  readonly name: string;
  readonly #settings: JsonObject;
  readonly #taken = new Set<string>();

  constructor(name: string, settings: JsonObject) {
    this.name = name;
    this.#settings = settings;
  }

  /** Such as mysql. */
  get kind(): string {
    return this.name.toLowerCase().replace(/(reader|writer)$/, '');
  }

  take(name: string): Json | undefined {
    this.#taken.add(name);
    return this.#settings[name] ?? undefined;
  }

  /** Undefined where it is unset or empty. */
  text(name: string): string | undefined {
    const value = this.take(name);
    if (typeof value === 'object') throw new Refusal(name, 'must be one value');
    return value === '' ? undefined : value;
  }

  required(name: string): string {
    const value = this.text(name);
    if (value === undefined) throw new Refusal(name, 'must be given');
    return value;
  }

  flag(name: string, usual = false): boolean {
    return this.choice(name, { true: true, false: false }, String(usual));
  }

  choice<Value>(name: string, choices: Record<string, Value>, usual?: string): Value {
    const given = usual === undefined ? this.required(name) : (this.text(name) ?? usual);
    const [, value] =
      Object.entries(choices).find(([own]) => own.toLowerCase() === given.trim().toLowerCase()) ?? [];
    if (value !== undefined) return value;
    throw new Refusal(
      name,
      `is ${JSON.stringify(given)}, and restage takes ${Object.keys(choices).join(', ')}`,
    );
  }

  /** For settings that mean something that restage does not do. */
  refuse(...names: string[]): void {
    const given = names.find((name) =>
      listOf(this.take(name)).some((value) => value !== '' && value !== 'false'),
    );
    if (given) throw new Refusal(given, 'has no counterpart in restage');
  }

  pass(...names: string[]): void {
    for (const name of names) this.take(name);
  }

  untaken(): string[] {
    return Object.keys(this.#settings).filter((name) => !this.#taken.has(name) && !TUNING.test(name));
  }
}

/** Gives the stage's name, which has a number after it if `name` is taken. */
export function addStage(draft: Draft, name: string, settings: Settings): string {
  const count = (draft.nameCounts.get(name) ?? 0) + 1;
  const own = count === 1 ? name : `${name}_${count}`;
  draft.nameCounts.set(name, count);
  draft.stages[own] = settings;
  return own;
}
