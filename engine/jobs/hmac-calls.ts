// The names that a file's calls of HMAC make their keys of. They are found in its text, since a run is recorded before it is planned.
import { jobError } from '../../config/diagnostics.ts';
import { settingsIn, textsIn } from '../../config/document.ts';
import { orUndefined } from '../../config/or-undefined.ts';
import { referencesIn } from '../../config/parameters.ts';
import type { Dialect } from '../../config/project.ts';
import { sameName } from '../../config/schema.ts';
import { type Routine, routineOf } from '../expression/routine.ts';
import { parseExpression, type Syntax } from '../expression/syntax.ts';
import { respelt } from '../logical/measures.ts';
import type { Definition } from './definition.ts';

/** A name; or within a routine, the index of one of its arguments. */
type Source = string | number;

/** What an expression's value is made of, and the same for the key of each HMAC in it. */
interface Trace {
  value: Source[];
  keys: Source[][];
}

/** The sources of variables and of a routine's arguments, by their names in lower case. */
type Locals = Map<string, Source[]>;

const NOTHING: Trace = { value: [], keys: [] };
const CALLS_HMAC = /hmac\s*\(/i;

const once = <Item>(items: Item[]): Item[] => [
  ...new Map(items.map((item) => [String(item), item])).values(),
];

class Tracer {
  readonly #routines: Routine[];
  readonly #traces = new Map<Routine, Trace>();

  constructor({ routines }: Definition) {
    this.#routines = routines.flatMap((text) => orUndefined(() => routineOf(text)) ?? []);
  }

  ofText(text: string, dialect: Dialect, locals: Locals = new Map()): Trace {
    const syntax = orUndefined(() => parseExpression(text, dialect, (message) => jobError(message)));
    return syntax ? this.#of(syntax, locals) : NOTHING;
  }

  /** Those of a transform, and of its loop. */
  variablesOf(stage: unknown, dialect: Dialect): Locals {
    const locals: Locals = new Map();
    for (const owner of [stage, settingsIn(stage).loop])
      for (const [name, given] of Object.entries(settingsIn(settingsIn(owner).vars))) {
        const texts = textsIn(typeof given === 'string' ? given : { ...settingsIn(given), type: undefined });
        const sources = texts.flatMap((text) => this.ofText(text, dialect, locals).value);
        locals.set(name.toLowerCase(), once(sources.filter((source) => source !== name)));
      }
    return locals;
  }

  #of(syntax: Syntax, locals: Locals): Trace {
    if (syntax.kind === 'name')
      return { value: locals.get(syntax.text.toLowerCase()) ?? [syntax.text], keys: [] };
    if (syntax.kind !== 'call')
      return { value: syntax.kind === 'parameter' ? [syntax.text] : referencesIn(syntax.text), keys: [] };
    const args = syntax.args.map((arg) => this.#of(arg, locals));
    const routine = this.#routines.findLast(({ name }) => sameName(name, syntax.name));
    const own = routine
      ? this.#ofRoutine(routine)
      : { value: [...args.keys()], keys: sameName(syntax.name, 'HMAC') ? [[1]] : [] };
    const passed = (sources: Source[]): Source[] =>
      once(sources.flatMap((source) => (typeof source === 'number' ? (args[source]?.value ?? []) : source)));
    return {
      value: passed(own.value),
      keys: once([...own.keys.map(passed), ...args.flatMap(({ keys }) => keys)]),
    };
  }

  #ofRoutine(routine: Routine): Trace {
    if (this.#traces.has(routine)) return this.#traces.get(routine)!;
    // Planning refuses one that calls itself.
    this.#traces.set(routine, NOTHING);
    const locals: Locals = new Map(routine.params.map((name, index) => [name.toLowerCase(), [index]]));
    const inVariables = routine.variables.flatMap(({ name, body }) => {
      const { value, keys } = this.ofText(body, routine.dialect, locals);
      locals.set(name.toLowerCase(), value);
      return keys;
    });
    const { value, keys } = this.ofText(routine.body, routine.dialect, locals);
    return this.#traces.set(routine, { value, keys: [...inVariables, ...keys] }).get(routine)!;
  }
}

/** For each call in some settings of a file, or in the routines that they call: the names that its key is made of. */
export function hmacKeysIn(definition: Definition, settings = definition.document.value): string[][] {
  const isInRoutine = CALLS_HMAC.test(JSON.stringify(definition.routines));
  const callsIn = (part: unknown): string[] =>
    textsIn(part).filter((text) => (isInRoutine ? text.includes('(') : CALLS_HMAC.test(text)));
  const { stages, ...others } = settingsIn(settings);
  const parts = [{ ...others, routines: undefined }, ...Object.values(settingsIn(stages))].filter(
    (part) => callsIn(part).length > 0,
  );
  if (parts.length === 0) return [];
  const [tracer, { dialect }] = [new Tracer(definition), definition];
  return parts
    .flatMap((part) => {
      const locals = tracer.variablesOf(part, dialect);
      return callsIn(part).flatMap((text) => tracer.ofText(respelt(text) as string, dialect, locals).keys);
    })
    .filter((names) => names.length > 0)
    .map((names) => names.map((name) => String(name).replace(/^\$/, '')));
}
