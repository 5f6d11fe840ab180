// Keeps a value that was sent over HTTP from pointing a job at other files.
import {
  type JobFile,
  type ParameterPlace,
  type ParameterUses,
  replaceReferences,
} from '../../engine/index.ts';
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

function ruleFor({ kind, text, before, after, isComputed }: ParameterPlace): Rule {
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
  const [head, tail] = [replaceReferences(before, () => '\0'), replaceReferences(after, () => '')];
  if (/^(\.?\/|s3:\/\/)?\0*$/.test(head)) return tail === '' && !head.includes('\0') ? NONE : DATE;
  return tail === '' && /\/\0*$/.test(head) ? DATE : WORD;
}

function refuseUnsafe(name: string, value: string, all: ParameterUses): void {
  const hold = ([allowed, advice]: Rule, pieces: string[], why: string): void => {
    if (!pieces.every((piece) => allowed.test(piece)))
      throw new Refusal(400, `the parameter ${name} ${why}, so ${advice}`);
  };
  if (all.isOpaque) hold(DATE, [value], 'may go into a job or a container that cannot be read beforehand');
  for (const place of all.placesOf(name))
    hold(
      ruleFor(place),
      place.cutAt ? value.split(place.cutAt) : [value],
      `goes into the setting ${place.setting}`,
    );
}

/** The values to run with. One that repeats its default is left out, and so means what the default does. */
export function safeParameters(
  job: JobFile,
  given: Record<string, string>,
  bizdate?: string,
): Record<string, string> {
  const [withDates, all] = [job.scheduleValuesFor({ bizdate }), job.parameterUses()];
  const isDefault = (name: string, value: string): boolean => {
    const own = job.parameters.get(name) ?? job.parameters.get(`$${name}`);
    return own ? own.value !== null && String(own.value) === value : all.isAlways(name, value);
  };
  const changed = Object.entries(given).filter(([name, value]) => !isDefault(name, value));
  for (const [name, text] of changed) {
    const isSecret = all.isSecret(name);
    const value = isSecret ? text : withDates(text);
    if (!isSecret && replaceReferences(value, () => '') !== value)
      throw new Refusal(400, `the value of ${name} cannot refer to a parameter`);
    refuseUnsafe(name, value, all);
  }
  return Object.fromEntries(changed);
}
