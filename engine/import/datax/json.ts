// DataX's JSON, which may have comments, trailing commas, none between objects, line breaks in its strings, and variables outside them.
import { type Node, type ParseErrorCode, parseTree, printParseErrorCode, visit } from 'jsonc-parser';
import { jobError, type Position } from '../../../config/diagnostics.ts';
import { requireWithin } from '../../../config/settings-file.ts';
import { lineAndColumn } from '../../../config/tokens.ts';
import type { Json } from './plugin.ts';

const OPTIONS = { allowTrailingComma: true };
/** One that is never closed matches too, so that its rest is not searched again. */
const STRING_OR_COMMENT = String.raw`"[^"\\]*(?:\\[^][^"\\]*)*"?|//.*|/\*[^]*?(?:\*/|$)`;
const BEFORE_OBJECT = String.raw`\}(?=\s*\{)`;
const VARIABLE = /\$\{([A-Za-z_]\w*)\}|\$([A-Za-z_]\w*)/g;

/** A password may hold a dollar sign, so it is a variable only as a whole. */
const SECRETS = /^(password|accessKey)$/;

/** Stops at the first mistake or limit, before a tree is built. */
function checkSyntax(text: string, file: string): void {
  const at = (offset: number): Position => ({ file, line: lineAndColumn(text, offset).line });
  let [depth, values] = [0, 0];
  const count = (_: unknown, offset: number): void => requireWithin('values', ++values, () => at(offset));
  const begin = (offset: number): void => {
    count(undefined, offset);
    requireWithin('depth', ++depth, () => at(offset));
  };
  const end = (): void => void depth--;
  const onError = (error: ParseErrorCode, offset: number): never => {
    const words = printParseErrorCode(error)
      .replace(/\B[A-Z]/g, ' $&')
      .toLowerCase();
    throw jobError(`this is not JSON: ${words}`, {
      at: at(offset),
      hint: words.includes('escape') ? String.raw`A backslash is written twice, as in "\\N".` : undefined,
    });
  };
  visit(
    text,
    {
      onObjectBegin: begin,
      onArrayBegin: begin,
      onObjectEnd: end,
      onArrayEnd: end,
      onObjectProperty: count,
      onLiteralValue: count,
      onError,
    },
    OPTIONS,
  );
}

/** A string's control characters become escapes. Its line breaks are put after it too, so that lines keep their numbers. */
function strict(piece: string): string {
  if (!piece.startsWith('"')) return piece;
  const escaped = piece.replace(/[^ -\uffff]/g, (control) => JSON.stringify(control).slice(1, -1));
  return escaped + piece.replace(/[^\n]/g, '');
}

export function parseJob(source: string, file: string): Json {
  const text = source.replace(
    new RegExp(`(${STRING_OR_COMMENT})|${VARIABLE.source}|${BEFORE_OBJECT}`, 'g'),
    (found, kept?: string) => (kept !== undefined ? strict(kept) : found === '}' ? '},' : `"${found}"`),
  );
  checkSyntax(text, file);
  const valueOf = (node: Node, name = ''): Json => {
    const { type, value, children = [], offset, length } = node;
    // No plugin has a setting toString, and an object with one could not be shown in a message.
    if (type === 'object')
      return Object.fromEntries(
        children
          .map(({ children: pair }) => [pair![0].value, valueOf(pair![1], pair![0].value)])
          .filter(([key]) => key !== 'toString'),
      );
    if (type === 'array') return children.map((child) => valueOf(child, name));
    if (type !== 'string') return type === 'null' ? null : text.slice(offset, offset + length);
    return (value as string).replace(VARIABLE, (found, braced, bare) =>
      SECRETS.test(name) && bare && found !== value ? found : `\${${braced ?? bare}}`,
    );
  };
  return valueOf(parseTree(text, [], OPTIONS)!);
}
