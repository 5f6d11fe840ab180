// Keeps a value that was sent over HTTP from pointing a job at other files.
import { mergeDeclarations, REFERENCE } from '../../config/parameters.ts';
import { withScheduleValues } from '../../config/schedule-parameters.ts';
import type { Definition } from '../../engine/jobs/definition.ts';
import { keyOf, ParameterUses, type Source, type Use } from '../../engine/library/parameter-uses.ts';
import { Refusal } from './refusal.ts';

/** What a value must look like, and how to say so. */
type Rule = [allowed: RegExp, advice: string];

const ANY: Rule = [/^/, ''];
const NONE: Rule = [/(?!)/, 'it cannot be changed over HTTP'];
const DATE: Rule = [/^\d+(?:[-_.:T ]\d+)*$/, 'it must be a date or a number'];
const WORD: Rule = [
  /^[\p{L}\p{N}_]+(?:[-.][\p{L}\p{N}_]+)*$|^\d+(?:[-_.:T ]\d+)*$/u,
  'it must be a date, or letters, digits and _ with single hyphens or dots between them',
];

/** A place in a setting, with the text on both sides of it. */
interface Place extends Omit<Source, 'text'> {
  before: string;
  after: string;
}

function ruleFor({ kind, text }: Use, { before, after, isComputed }: Place): Rule {
  if (kind === 'fixed') return NONE;
  if (kind === 'url') {
    const isPassword = /:\/\/[^/@]*:$/.test(before)
      ? after.startsWith('@')
      : /^odbc:.*\b(pwd|password)=$/i.test(before);
    // It is escaped only where the URL itself names the parameter.
    return isPassword && text.startsWith(before) ? ANY : NONE;
  }
  if (kind === 'argument' || isComputed) return DATE;
  if (kind === 'part') return WORD;
  // Another parameter may be empty, or end a folder's name.
  const [head, tail] = [before.replace(REFERENCE, '\0'), after.replace(REFERENCE, '')];
  if (/^(\.?\/|s3:\/\/)?\0*$/.test(head)) return tail === '' && !head.includes('\0') ? NONE : DATE;
  return tail === '' && /\/\0*$/.test(head) ? DATE : WORD;
}

/** The places at which a parameter comes to stand in some text, also by way of others. */
function placesOf(key: string, whole: string, { sources }: ParameterUses): Place[] {
  const places: Place[] = [];
  const seen = new Set<string>();
  const visit = (text: string, outer: Place, trail: string[]): void => {
    for (const { 0: reference, 1: hashed, 2: braced, index } of text.matchAll(REFERENCE)) {
      const name = keyOf(hashed ?? braced);
      const [before, after] = outer.isComputed
        ? ['', '']
        : [outer.before + text.slice(0, index), text.slice(index + reference.length) + outer.after];
      const place = { ...outer, before, after };
      const state = JSON.stringify([name, before, after, outer.isComputed, String(outer.cutAt)]);
      if (seen.has(state)) continue;
      seen.add(state);
      if (name === key) places.push(place);
      for (const { text: inner, ...how } of sources.get(name) ?? [])
        // A value that is built from itself is followed once as text, and then as if computed.
        visit(
          inner,
          { ...place, ...how, ...(trail.includes(inner) && inner !== reference && { isComputed: true }) },
          [...trail, inner],
        );
    }
  };
  visit(whole, { before: '', after: '' }, []);
  return places;
}

function refuseUnsafe(name: string, value: string, all: ParameterUses): void {
  const hold = ([allowed, advice]: Rule, pieces: string[], why: string): void => {
    if (!pieces.every((piece) => allowed.test(piece)))
      throw new Refusal(400, `the parameter ${name} ${why}, so ${advice}`);
  };
  if (all.isOpaque) hold(DATE, [value], 'may go into a job or a container that cannot be read beforehand');
  for (const use of all.uses)
    for (const place of placesOf(keyOf(name), use.text, all))
      hold(
        ruleFor(use, place),
        place.cutAt ? value.split(place.cutAt) : [value],
        `goes into the setting ${use.setting}`,
      );
}

/** Tells whether a parameter is a secret, or is handed on as the whole of one, as a sequence does to its jobs. */
export function secretsOf(definition: Definition): (name: string) => boolean {
  const all = new ParameterUses(definition);
  const isWhole = ({ before, after, isComputed }: Place): boolean => before + after === '' && !isComputed;
  return (name) => [...all.secrets].some((secret) => placesOf(keyOf(name), `#${secret}#`, all).some(isWhole));
}

/** The values to run with. One that repeats its default is left out, and so means what the default does. */
export function safeParameters(
  definition: Definition,
  given: Record<string, string>,
): Record<string, string> {
  const declared = mergeDeclarations(definition.parameters);
  const all = new ParameterUses(definition);
  const isDefault = (name: string, value: string): boolean => {
    const own = declared.get(name) ?? declared.get(`$${name}`);
    if (own) return own.value !== null && String(own.value) === value;
    const inner = all.sources.get(keyOf(name)) ?? [];
    return inner.length > 0 && inner.every(({ text }) => text === value);
  };
  const changed = Object.entries(given).filter(([name, value]) => !isDefault(name, value));
  for (const [name, text] of changed) {
    const isSecret = all.secrets.has(keyOf(name));
    const value = isSecret ? text : withScheduleValues(text, definition.clock);
    if (!isSecret && value.search(REFERENCE) >= 0)
      throw new Refusal(400, `the value of ${name} cannot refer to a parameter`);
    refuseUnsafe(name, value, all);
  }
  return Object.fromEntries(changed);
}
