// Formats, patterns and codes: arguments that are compiled before they are used.
import { RestageError } from '../../config/diagnostics.ts';
import { BadValue } from '../../partitions/values/bad-value.ts';
import type { Implementation } from './definition.ts';
import type { Expression } from './expression.ts';
import { isCharacterCode } from './functions/characters.ts';

const COMPILED_FORMATS_MAX = 256;

/** The text of a constant, or of constants and `Char(n)` joined, as in `'3N' : Char(253) : '5N'`. */
export function knownText(expression: Expression): string | undefined {
  if (expression.kind === 'constant') return expression.text ?? undefined;
  if (expression.kind !== 'call' || (expression.name !== ':' && expression.name !== 'Char')) return undefined;
  const parts = expression.args.map(knownText);
  if (parts.includes(undefined)) return undefined;
  if (expression.name === ':') return parts.join('');
  return isCharacterCode(Number(parts[0])) ? String.fromCodePoint(Number(parts[0])) : undefined;
}

/** Compiles formats as the rows bring them. An invalid format makes its row bad, and is no error in the job. */
export function formatCache(compile: (format: string) => Implementation): (format: string) => Implementation {
  const compiled = new Map<string, Implementation | BadValue>();
  const attempt = (format: string): Implementation | BadValue => {
    try {
      return compile(format);
    } catch (error) {
      if (!(error instanceof RestageError) || error.kind !== 'job') throw error;
      return new BadValue(error.diagnostics[0].message, error.diagnostics[0].hint);
    }
  };
  return (format) => {
    let found = compiled.get(format);
    if (!found) {
      if (compiled.size === COMPILED_FORMATS_MAX) compiled.clear();
      compiled.set(format, (found = attempt(format)));
    }
    if (found instanceof BadValue) throw found;
    return found;
  };
}
