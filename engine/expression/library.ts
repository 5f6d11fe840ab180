import type { FunctionDefinition } from './definition.ts';
import { conversionFunctions } from './functions/conversions.ts';
import { dateFunctions } from './functions/dates.ts';
import { nullFunctions } from './functions/nulls.ts';
import { numberFunctions } from './functions/numbers.ts';
import { operators } from './functions/operators.ts';
import { stringFunctions } from './functions/strings.ts';
import { substringFunctions } from './functions/substrings.ts';
import { trimmingFunctions } from './functions/trimming.ts';

export const functionFamilies: Record<string, FunctionDefinition[]> = {
  Operators: operators,
  'Nulls and validity': nullFunctions,
  Trimming: trimmingFunctions,
  'Parts of text': substringFunctions,
  Text: stringFunctions,
  Numbers: numberFunctions,
  Conversions: conversionFunctions,
  'Dates and times': dateFunctions,
};

const definitions = Object.values(functionFamilies).flat();

/** Names ignore letter case. */
export function overloadsOf(name: string): FunctionDefinition[] {
  const wanted = name.toLowerCase();
  return definitions.filter((definition) => definition.name.toLowerCase() === wanted);
}

export function functionNames(): string[] {
  return definitions.map(({ name }) => name).filter((name) => /^\w/.test(name));
}
