// Where a job, with all that it uses, puts parameters into the names of files and into commands.
// It goes by names alone, in whichever file, so it may see a use that a run would not have, but misses none.
import { dirname, resolve } from 'node:path';
import { readDocument, textsIn } from '../../config/document.ts';
import { envelopeOptions } from '../../config/mail.ts';
import { REFERENCE, referencesIn, replaceReferences } from '../../config/parameters.ts';
import { type Definition, loadDefinition } from '../jobs/definition.ts';

interface Use {
  /** `fixed` chooses a job, a schema, a program or a server. */
  kind: 'fixed' | 'path' | 'part' | 'argument' | 'url';
  setting: string;
  text: string;
}

/** One way in which a parameter gets its value from others. */
interface Source {
  text: string;
  /** Set where an expression stands between. */
  isComputed?: boolean;
  /** For a loop's item: what the text is cut at. */
  cutAt?: string | RegExp;
}

/** Where a parameter's value ends up in some text: what stands on both sides of it, and how it got there. */
interface Surroundings extends Omit<Source, 'text'> {
  before: string;
  after: string;
}

export type ParameterPlace = Use & Surroundings;

type Settings = Record<string, unknown>;

const STAGE_USES: [kind: Use['kind'], settings: string[]][] = [
  ['fixed', ['type', 'use', 'format', 'connection']],
  ['path', ['path', 'table', 'exceptions', 'topic', 'baseline']],
  ['part', ['tablePartition']],
];
const SQL_WITH_FILES = /\b(attach|copy|load|infile|outfile|dumpfile|vacuum|\w+_file|\w+_import)\b/i;
/** Stands for all routines: any expression may call one, and its body may name parameters. */
const ROUTINES = '_routines_';
const WORD = /\$?[\p{L}_](?:[\p{L}\p{N}_]|\.\$?)*/gu;

const isMap = (value: unknown): value is Settings =>
  typeof value === 'object' && value !== null && !Array.isArray(value);
const mapOf = (value: unknown): Settings => (isMap(value) ? value : {});

/** NAME and $NAME take each other's values, and any step may be the one whose result is read. */
const keyOf = (name: string): string =>
  name.replace(/^.*\.(?=\$(UserStatus|ReturnValue)$)/, '').replace(/^\$/, '');

export class ParameterUses {
  readonly #uses: Use[] = [];
  readonly #sources = new Map<string, Source[]>();
  readonly #secrets = new Set<string>();
  /** Set where it uses a file that cannot be told or read beforehand. */
  isOpaque = false;
  readonly #seen = new Set<string>();

  constructor(definition: Definition) {
    this.#addDefinition(definition);
  }

  /** The settings that a parameter goes into, directly or by way of other parameters. */
  placesOf(name: string): ParameterPlace[] {
    return this.#uses.flatMap((use) => this.#placesIn(use.text, name).map((place) => ({ ...use, ...place })));
  }

  isSecret(name: string): boolean {
    return this.#secrets.has(keyOf(name));
  }

  /** Whether it is a secret, or is handed on as the whole of one, as a sequence does to its jobs. */
  becomesSecret(name: string): boolean {
    const isWhole = ({ before, after, isComputed }: Surroundings): boolean =>
      before + after === '' && !isComputed;
    return [...this.#secrets].some((secret) => this.#placesIn(`#${secret}#`, name).some(isWhole));
  }

  /** Whether the files give it this value, and no other. */
  isAlways(name: string, value: string): boolean {
    const sources = this.#sources.get(keyOf(name)) ?? [];
    return sources.length > 0 && sources.every(({ text }) => text === value);
  }

  #placesIn(whole: string, wanted: string): Surroundings[] {
    const places: Surroundings[] = [];
    const seen = new Set<string>();
    const visit = (text: string, outer: Surroundings, trail: string[]): void => {
      for (const { 0: reference, 1: hashed, 2: braced, index } of text.matchAll(REFERENCE)) {
        const name = keyOf(hashed ?? braced);
        const [before, after] = outer.isComputed
          ? ['', '']
          : [outer.before + text.slice(0, index), text.slice(index + reference.length) + outer.after];
        const place = { ...outer, before, after };
        const state = JSON.stringify([name, before, after, outer.isComputed, String(outer.cutAt)]);
        if (seen.has(state)) continue;
        seen.add(state);
        if (name === keyOf(wanted)) places.push(place);
        for (const { text: inner, ...how } of this.#sources.get(name) ?? []) {
          // A value that is built from itself is followed once as text, and then as if computed.
          const isCircular = trail.includes(inner) && inner !== reference;
          visit(inner, { ...place, ...how, ...(isCircular && { isComputed: true }) }, [...trail, inner]);
        }
      }
    };
    visit(whole, { before: '', after: '' }, []);
    return places;
  }

  #use(kind: Use['kind'], setting: string, value: unknown): void {
    for (const text of textsIn(value)) this.#uses.push({ kind, setting, text });
  }

  #flow(name: string, value: unknown, how: Omit<Source, 'text'> = {}): void {
    const sources = textsIn(value).map((text) => ({ text, ...how }));
    this.#sources.set(keyOf(name), [...(this.#sources.get(keyOf(name)) ?? []), ...sources]);
  }

  #compute(name: string, expression: unknown): void {
    const names = textsIn(expression).flatMap((text) => [...(text.match(WORD) ?? []), ROUTINES]);
    this.#flow(
      name,
      names.map((own) => `#${own}#`),
      { isComputed: true },
    );
  }

  #assign(params: unknown): void {
    for (const [name, value] of Object.entries(mapOf(params))) {
      this.#flow(name, isMap(value) ? value.default : value);
      this.#compute(name, mapOf(value).expr);
    }
  }

  #command(setting: string, line: unknown): void {
    const [program, ...args] = textsIn(line);
    this.#use('fixed', setting, program);
    this.#use('argument', setting, args);
  }

  #follow(folder: string, path: unknown, add: (file: string) => void): void {
    if (typeof path !== 'string') return;
    const file = resolve(folder, path);
    if (this.#seen.has(file)) return;
    this.#seen.add(file);
    try {
      if (referencesIn(path).length > 0) this.isOpaque = true;
      else add(file);
    } catch {
      // The run reports the mistake.
      this.isOpaque = true;
    }
  }

  #addDefinition(definition: Definition): void {
    const { kind, parameters, settings, connections, members, folder, project, routines } = definition;
    for (const { name, value, secret, choices = {} } of parameters) {
      this.#flow(name, value);
      if (secret) this.#secrets.add(keyOf(name));
      for (const [member, own] of Object.values(choices).flatMap(Object.entries))
        this.#flow(`${name}.${member}`, own);
    }
    for (const text of textsIn(connections))
      if (text.search(REFERENCE) >= 0) this.#use('url', 'connection', text);
    this.#use('fixed', 'notify', project.notify);
    this.#command('before', settings.before);
    this.#command('after', settings.after);
    this.#addSql(settings.sql);
    this.#compute(
      ROUTINES,
      routines.flatMap((own) => [own, ...own.variables].map(({ body }) => body)),
    );
    this.#compute('$UserStatus', settings.userStatus);
    if (kind === 'job') this.#addStages(members, folder);
    else this.#addSteps(members, folder, project.env);
  }

  #addSql(statements: unknown): void {
    this.#use(
      'fixed',
      'SQL',
      textsIn(statements).filter((sql) => SQL_WITH_FILES.test(replaceReferences(sql, () => ''))),
    );
  }

  #addStages(stages: unknown, folder: string): void {
    for (const stage of Object.values(mapOf(stages)).map(mapOf)) {
      for (const [kind, settings] of STAGE_USES)
        for (const setting of settings) this.#use(kind, setting, stage[setting]);
      if (!isMap(stage.schema)) this.#use('fixed', 'schema', stage.schema);
      this.#use('path', 'control file', mapOf(stage.control).file);
      for (const key of Object.values(mapOf(stage.keys))) this.#use('path', 'domain', mapOf(key).domain);
      this.#addSql([stage.query, stage.before, stage.after, stage.each, stage.otherwise]);
      this.#command('filter', stage.filter);
      this.#assign(stage.params);
      this.#addStages(stage.stages, folder);
      this.#follow(folder, stage.use, (file) => {
        const container = mapOf(readDocument(file, 'container').value);
        this.#assign(container.params);
        this.#addStages(container.stages, dirname(file));
      });
    }
  }

  #addSteps(steps: unknown, folder: string, env?: string): void {
    for (const step of Object.values(mapOf(steps)).map(mapOf)) {
      for (const setting of ['job', 'webhook', 'as']) this.#use('fixed', setting, step[setting]);
      this.#use('path', 'wait', step.wait);
      for (const setting of Object.keys(envelopeOptions))
        this.#use('fixed', setting, mapOf(step.mail)[setting]);
      this.#use('path', 'attachments', mapOf(step.mail).attachments);
      this.#command('command', step.command);
      this.#use('argument', 'env', step.env);
      this.#assign(step.params);
      for (const [name, expression] of Object.entries(mapOf(step.variables))) this.#compute(name, expression);
      this.#compute('$ReturnValue', step.call);
      this.#addLoop(String(step.as ?? 'ITEM'), step.forEach);
      this.#addSteps(step.steps, folder, env);
      this.#follow(folder, step.job, (file) => this.#addDefinition(loadDefinition(file, folder, { env })));
    }
  }

  #addLoop(item: string, loop: unknown): void {
    if (Array.isArray(loop)) for (const own of loop) this.#assign(isMap(own) ? own : { [item]: own });
    else if (!isMap(loop)) this.#flow(item, loop, { cutAt: /\s*[,\n]\s*/ });
    else {
      this.#use('fixed', 'at', loop.at);
      this.#flow(item, loop.split, { cutAt: String(loop.at ?? ',') });
    }
  }
}
