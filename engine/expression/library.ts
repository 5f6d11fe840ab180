import type { FunctionDefinition } from './definition.ts';
import { codeFunctions } from './functions/codes.ts';
import { conversionFunctions } from './functions/conversions.ts';
import { dateFunctions } from './functions/dates.ts';
import { digestFunctions } from './functions/digests.ts';
import { columnValueFunctions } from './functions/column-values.ts';
import { hmacFunctions } from './functions/hmac.ts';
import { innerFunctions } from './functions/inner.ts';
import { jsonFunctions } from './functions/json.ts';
import { nullFunctions } from './functions/nulls.ts';
import { numberFunctions } from './functions/numbers.ts';
import { offsetFunctions } from './functions/offsets.ts';
import { operators } from './functions/operators.ts';
import { patternFunctions } from './functions/patterns.ts';
import { plannedFunctions } from './functions/planned.ts';
import { stringFunctions } from './functions/strings.ts';
import { substringFunctions } from './functions/substrings.ts';
import { withSynonyms } from './functions/synonyms.ts';
import { trimmingFunctions } from './functions/trimming.ts';
import { serverFunctions } from './server/functions.ts';

export const functionFamilies: Record<string, FunctionDefinition[]> = {
  Operators: operators,
  'Nulls and validity': nullFunctions,
  Trimming: trimmingFunctions,
  'Parts of text': substringFunctions,
  Text: withSynonyms(stringFunctions),
  Patterns: patternFunctions,
  JSON: jsonFunctions,
  Numbers: withSynonyms(numberFunctions),
  Conversions: conversionFunctions,
  'Conversion codes': codeFunctions,
  'Dates and times': withSynonyms([...dateFunctions, ...offsetFunctions]),
  Checksums: [...digestFunctions, ...hmacFunctions],
  'Keys and other rows': plannedFunctions,
};

const definitions = [...Object.values(functionFamilies).flat(), ...innerFunctions, ...columnValueFunctions];

/** The users' modules that this thread has loaded, by URL. A job looks only in those that it names. */
export const userModules = new Map<string, FunctionDefinition[]>();

/** The module of the server dialect's own functions. */
export const SERVER = 'server';

const definitionsIn = (module?: string): FunctionDefinition[] =>
  module === SERVER ? serverFunctions : module ? userModules.get(module)! : definitions;

/** Names ignore letter case. Without a module, it looks among the built-in functions. */
export function overloadsOf(name: string, module?: string): FunctionDefinition[] {
  const wanted = name.toLowerCase();
  return definitionsIn(module).filter((definition) => definition.name.toLowerCase() === wanted);
}

export function functionNames(module?: string): string[] {
  return definitionsIn(module)
    .map(({ name }) => name)
    .filter((name) => /^\w/.test(name));
}
