// Makes the manual's tables of settings from their zod declarations.
import * as z from 'zod';
import { code, table } from './markdown.js';

export const jsonSchemaOf = (options) => z.toJSONSchema(options, { io: 'input', target: 'draft-7' });

/** A description may end in "Default: ..." or "Required ...", where the declaration cannot tell. */
const ENDING = /^(.*?)(?: Default: (.*)\.| R(equired.*)\.)?$/;

function declaredDefault(option, { default: written }) {
  const { success, data } = option.safeParse(undefined);
  if (!success) return 'required';
  if (data !== undefined && typeof data !== 'object') return code(String(written ?? data));
  const isFlag = option.safeParse('true').data === true || option.safeParse('false').data === false;
  return isFlag ? '`false`' : 'none';
}

function rowOf([name, option, role]) {
  const schema = jsonSchemaOf(z.object({ option })).properties.option;
  if (!schema.description) throw new Error(`the setting ${name} has no description`);
  if (/unset/i.test(schema.description)) throw new Error(`end the description of ${name} in "Default: ..."`);
  const [, meaning, stated, required] = ENDING.exec(schema.description);
  const choices = schema.enum?.map((choice) => (choice === ' ' ? 'a space' : code(choice))).join(', ');
  return [
    role ? `${code(name)} (${role})` : code(name),
    stated ?? (required ? `r${required}` : declaredDefault(option, schema)),
    choices ? `${choices}. ${meaning}` : meaning,
  ];
}

/** Each setting is its name, its declaration and, if only reads or only writes take it, that role. */
export const settingsTable = (settings) => table(['Setting', 'Default', 'Meaning'], settings.map(rowOf));
