// Turns a copybook, in fixed or free format, into words, with those of the copybooks that it names.
import { readdirSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import { jobError, type Position } from '../diagnostics.ts';
import { limits } from '../limits.ts';
import { orUndefined } from '../or-undefined.ts';
import { requireWithin } from '../settings-file.ts';
import { codeLines } from './code-lines.ts';

export interface Word {
  text: string;
  at: Position;
}

export type ReadFile = (path: string) => string;

const WORD = /\*>.*|==|[a-z]?(?:'(?:[^']|'')*'?|"(?:[^"]|"")*"?)|\.(?=\s|$)|\S+?(?=[.,;]?(?:\s|$)|==)/gi;
const PASSED_OVER = /^(\*>.*|[,;]|eject|skip[123])$/is;

function wordsIn(text: string, file: string): Word[] {
  const words: Word[] = [];
  codeLines(text, file).forEach((line, index) => {
    for (const { 0: word, index: column } of line.matchAll(WORD)) {
      const at = { file, line: index + 1, column: column + 1 };
      if (!PASSED_OVER.test(word)) requireWithin('tokens', words.push({ text: word, at }), () => at);
    }
  });
  return words;
}

/** A cursor over words. */
export class Words {
  readonly #words: Word[];
  readonly #file: string;
  #next = 0;

  constructor(words: Word[], file: string) {
    this.#words = words;
    this.#file = file;
  }

  get isAtEnd(): boolean {
    return this.#next >= this.#words.length;
  }

  /** In capitals. The end counts as a full stop. */
  get next(): string {
    return this.#words[this.#next]?.text.toUpperCase() ?? '.';
  }

  get at(): Position {
    return (this.#words[this.#next] ?? this.#words.at(-1))?.at ?? { file: this.#file };
  }

  take(): Word {
    return this.#words[this.#next++] ?? { text: '.', at: this.at };
  }

  accept(...texts: string[]): string | undefined {
    return texts.includes(this.next) ? this.take().text.toUpperCase() : undefined;
  }

  expect(pattern: RegExp, what: string): string {
    if (pattern.test(this.next)) return this.take().text;
    const found = this.isAtEnd ? 'the end' : this.#words[this.#next].text.slice(0, 60);
    throw jobError(`expected ${what}, but found ${found}`, { at: this.at });
  }
}

export const unquoted = (text: string): string =>
  /^['"]/.test(text) ? text.slice(1, -1).replaceAll(text[0].repeat(2), text[0]) : text;

interface Replacement {
  /** Set where a part of a word is replaced. */
  part?: RegExp;
  old: string[];
  by: string[];
}

function replacementIn(words: Words): Replacement {
  const operand = (): string[] => {
    if (!words.accept('==')) return [words.expect(/^(?!\.$)/, 'a word or ==text==')];
    const texts: string[] = [];
    while (!words.isAtEnd && words.next !== '==') texts.push(words.take().text);
    words.expect(/^==$/, '==');
    return texts;
  };
  const [at, end] = [words.at, words.accept('LEADING', 'TRAILING')];
  const old = operand().map((text) => text.toUpperCase());
  if (old.length === 0) throw jobError('there is nothing to replace', { at });
  words.expect(/^BY$/, 'BY');
  const isTag = old.length === 1 && /^(:.+:|\(.+\))$/.test(old[0]);
  const source = `${end === 'LEADING' ? '^' : ''}${old[0].replace(/\W/g, '\\$&')}${end === 'TRAILING' ? '$' : ''}`;
  return { old, by: operand(), part: end || isTag ? new RegExp(source, 'gi') : undefined };
}

function replaced(words: Word[], replacements: Replacement[]): Word[] {
  const result: Word[] = [];
  for (let next = 0; next < words.length;) {
    const { text, at } = words[next];
    const whole = replacements.find(
      ({ part, old }) => !part && old.every((own, nth) => own === words[next + nth]?.text.toUpperCase()),
    );
    const withPart = (own: string, { part, by }: Replacement): string => {
      const changed = part ? own.replace(part, () => by.join('')) : own;
      if (changed.length <= Math.max(own.length, limits.copybookWordMax)) return changed;
      throw jobError(`REPLACING may make words of at most ${limits.copybookWordMax} characters`, { at });
    };
    for (const own of whole?.by ?? [replacements.reduce(withPart, text)])
      requireWithin('tokens', result.push({ text: own, at }), () => at);
    next += whole?.old.length ?? 1;
  }
  return result;
}

/** A member is looked for beside the copybook, in any letter case, with or without an ending. */
function memberPath(name: string, folder: string, at: Position): string {
  const path = resolve(folder, name);
  const names = orUndefined(() => readdirSync(dirname(path))) ?? [];
  const [found] = ['.cpy', '.cob', '.cbl', '.copy', ''].flatMap((ending) =>
    names.filter((own) => own.toLowerCase() === basename(path).toLowerCase() + ending),
  );
  if (found) return join(dirname(path), found);
  throw jobError(`there is no copybook ${name}`, { at, hint: 'Put it in the folder of this one.' });
}

export function copybookWords(file: string, read: ReadFile): Word[] {
  let copies = 0;
  const expanded = (path: string, above: string[]): Word[] => {
    const [words, result] = [new Words(wordsIn(read(path), path), path), [] as Word[]];
    while (!words.isAtEnd) {
      const { at } = words;
      if (!words.accept('COPY')) {
        result.push(words.take());
        continue;
      }
      const member = memberPath(unquoted(words.expect(/^(?!\.$)/, "a copybook's name")), dirname(path), at);
      if (words.accept('OF', 'IN')) words.take();
      words.accept('SUPPRESS');
      const replacements: Replacement[] = [];
      if (words.accept('REPLACING')) while (words.next !== '.') replacements.push(replacementIn(words));
      words.expect(/^\.$/, 'a full stop');
      if ([...above, path].includes(member)) throw jobError(`${basename(member)} copies itself`, { at });
      if ((copies += 1 + replacements.length) > limits.copybookCopiesMax)
        throw jobError(
          `a copybook may have at most ${limits.copybookCopiesMax} COPY statements and replacements`,
          { at },
        );
      for (const word of replaced(expanded(member, [...above, path]), replacements))
        requireWithin('tokens', result.push(word), () => at);
    }
    return result;
  };
  return expanded(resolve(file), []);
}
