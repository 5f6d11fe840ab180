import { showCount } from '../../config/diagnostics.ts';
import { limits } from '../../config/limits.ts';
import type { Dialect } from '../../config/project.ts';
import { type Blame, type Token, Tokens } from '../../config/tokens.ts';

/** An expression as written. Operators are calls too. */
export type Syntax = { offset: number; depth: number } & (
  | { kind: 'number' | 'string' | 'name' | 'system' | 'parameter'; text: string }
  | { kind: 'call'; name: string; args: Syntax[] }
);

const NAME = String.raw`\$?[\p{L}_][\p{L}\p{N}_$.]*`;
export const TOKEN = new RegExp(
  [
    String.raw`(?<skip>\s+)`,
    String.raw`(?<number>(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)`,
    `(?<string>'[^']*'|"[^"]*")`,
    '(?<quoted>`[^`]+`)',
    String.raw`(?<parameter>#${NAME}#|\$\{${NAME}\})`,
    `(?<name>${NAME})`,
    String.raw`(?<system>@[A-Za-z.]+)`,
    String.raw`(?<symbol>\*\*|<>|<=|=<|=>|!=|[-+*/^:=#<>&!|()[\],;])`,
  ].join('|'),
  'uy',
);

/** Each operator and its spellings, from the loosest level to the tightest. */
const LEVELS: Record<string, string>[] = [
  { And: 'and &', Or: 'or ! |' },
  {
    '=': '= eq',
    '<>': '<> # >< != ne',
    '<': '< lt',
    '>': '> gt',
    '<=': '<= =< le',
    '>=': '>= => ge',
    Matches: 'match matches',
  },
  { ':': ': cat' },
  { '+': '+', '-': '-' },
  { '*': '*', '/': '/' },
  { Pwr: '^ **' },
];
const OPERATORS = new Map<string, { name: string; level: number }>();
for (const [level, operators] of LEVELS.entries())
  for (const [name, spellings] of Object.entries(operators))
    for (const spelling of spellings.split(' ')) OPERATORS.set(spelling, { name, level });
const COMPARISON_LEVEL = 1;

export const TOO_LARGE = `with its routines written out, an expression may have at most ${showCount(limits.expressionNodesMax)} operators, calls and values, and be at most ${limits.expressionDepthMax} levels deep`;

const levelOf = (spelling: string): number => OPERATORS.get(spelling.toLowerCase())?.level ?? -1;

const adjoins = (token: Token, next: Token): boolean => token.offset + token.text.length === next.offset;

const startsValue = ({ kind, text }: Token): boolean =>
  kind === 'symbol' ? text === '(' : kind !== 'end' && levelOf(text) < 0 && !/^(then|else)$/i.test(text);

type Warn = (message: string, offset: number) => void;

class Parser {
  readonly #tokens: Tokens;
  readonly #warn: Warn;
  readonly #text: string;
  readonly #isServer: boolean;
  #nesting = 0;
  #operands = 0;

  constructor(text: string, dialect: Dialect, blame: Blame, warn: Warn) {
    this.#tokens = new Tokens(text, TOKEN, blame);
    this.#warn = warn;
    this.#text = text;
    this.#isServer = dialect === 'server';
  }

  parse(): Syntax {
    const syntax = this.#expression(0);
    this.#tokens.expectKind(['end'], 'an operator or the end');
    return syntax;
  }

  #tooDeep(token: Token): Error {
    return this.#tokens.error(`an expression may be at most ${limits.expressionDepthMax} levels deep`, token);
  }

  #call(name: string, args: Syntax[], token: Token): Syntax {
    const depth = 1 + args.reduce((deepest, arg) => Math.max(deepest, arg.depth), 0);
    if (depth > limits.expressionDepthMax) throw this.#tooDeep(token);
    return { kind: 'call', name, args, offset: token.offset, depth };
  }

  #expression(lowest: number): Syntax {
    if (++this.#nesting > limits.expressionDepthMax) throw this.#tooDeep(this.#tokens.peek());
    let left = this.#operand();
    let previous: string | undefined;
    for (;;) {
      const token = this.#tokens.peek();
      const level = levelOf(token.text);
      if (level < lowest) break;
      let spelling = this.#tokens.take().text.toLowerCase();
      // `>` is always a token of its own, since it may close the positions in `x<1>=2`.
      if (spelling === '>' && adjoins(token, this.#tokens.peek()))
        spelling += this.#tokens.accept('=', '<') ?? '';
      const operator = OPERATORS.get(spelling)!.name;
      if (operator === 'And' && previous === 'Or') {
        this.#warn(
          'And and Or bind alike, from left to right; brackets would say what is meant',
          token.offset,
        );
      }
      left = this.#call(operator, [left, this.#expression(level + 1)], token);
      previous = operator;
    }
    this.#nesting--;
    return left;
  }

  #operand(): Syntax {
    const tokens = this.#tokens;
    const token = tokens.peek();
    if (++this.#operands > 2 * limits.expressionNodesMax) throw tokens.error(TOO_LARGE);
    const sign = tokens.accept('-', '+');
    if (sign) {
      const operand = this.#expression(LEVELS.length);
      if (operand.kind !== 'number' || operand.text.startsWith('-'))
        return sign === '-' ? this.#call('Neg', [operand], token) : operand;
      return { ...operand, text: sign === '-' ? `-${operand.text}` : operand.text };
    }
    if (tokens.peek(1).text !== '(' && tokens.accept('not'))
      return this.#call('Not', [this.#expression(COMPARISON_LEVEL)], token);
    if (tokens.accept('if')) {
      const test = this.#expression(0);
      tokens.expect('then');
      const chosen = this.#expression(0);
      tokens.expect('else');
      return this.#call('If', [test, chosen, this.#expression(0)], token);
    }
    let value = this.#primary();
    for (;;) {
      const bracket = tokens.peek();
      if (tokens.accept('[')) {
        const args = this.#list(']');
        value = this.#call(['Right', 'Substring'][args.length - 1] ?? 'Field', [value, ...args], bracket);
      } else if (this.#isServer && value.kind !== 'number' && this.#opensPositions()) {
        tokens.take();
        value = this.#call('Extract', [value, ...this.#list('>', COMPARISON_LEVEL + 1)], bracket);
      } else return value;
    }
  }

  /** Tells `x<1, 2>` from comparisons. */
  #opensPositions(): boolean {
    const tokens = this.#tokens;
    const { text: first, offset } = tokens.peek();
    if (first !== '<' || /^\s<\s$/.test(this.#text.slice(offset - 1, offset + 2))) return false;
    let [angles, brackets] = [1, 0];
    for (let ahead = 1; brackets >= 0 && angles <= limits.expressionDepthMax; ahead++) {
      const { kind, text } = tokens.peek(ahead);
      if (kind === 'end') break;
      if (text === '(' || text === '[') brackets++;
      else if (text === ')' || text === ']') brackets--;
      else if (brackets > 0) continue;
      else if (text === '<') angles++;
      else if (text === '>') {
        if (--angles === 0) return !startsValue(tokens.peek(ahead + 1));
      } else if (/^(then|else)$/i.test(text) || [0, COMPARISON_LEVEL].includes(levelOf(text))) break;
    }
    return false;
  }

  #primary(): Syntax {
    const tokens = this.#tokens;
    if (tokens.accept('(')) {
      const inner = this.#expression(0);
      tokens.expect(')');
      return inner;
    }
    if (/^(then|else|and|or)$/i.test(tokens.peek().text)) throw tokens.unexpected('a value');
    const token = tokens.expectKind(['number', 'string', 'quoted', 'parameter', 'name', 'system'], 'a value');
    const leaf = { offset: token.offset, depth: 1 };
    if (token.kind === 'name' && tokens.accept('(')) return this.#call(token.text, this.#list(')'), token);
    if (token.kind === 'string') return { ...leaf, kind: 'string', text: token.text.slice(1, -1) };
    if (token.kind === 'quoted') return { ...leaf, kind: 'name', text: token.text.slice(1, -1) };
    if (token.kind === 'parameter')
      return { ...leaf, kind: 'parameter', text: token.text.replace(/^(#|\$\{)|.$/g, '') };
    return { ...leaf, kind: token.kind as 'number' | 'name' | 'system', text: token.text };
  }

  #list(close: string, lowest = 0): Syntax[] {
    const items: Syntax[] = [];
    if (close === ')' && this.#tokens.accept(close)) return items;
    do items.push(this.#expression(lowest));
    while (this.#tokens.accept(',') ?? (this.#isServer && close === ')' && this.#tokens.accept(';')));
    this.#tokens.expect(close);
    return items;
  }
}

export function parseExpression(text: string, dialect: Dialect, blame: Blame, warn: Warn = () => {}): Syntax {
  return new Parser(text, dialect, blame, warn).parse();
}
