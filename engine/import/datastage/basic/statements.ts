// Parses the statements of a routine that only computes a value.
import { limits } from '../../../../config/limits.ts';
import { sameName } from '../../../../config/schema.ts';
import { Expressions, type Formula, STATUS } from './expressions.ts';
import { NAME, type Source, words } from './source.ts';

export const RESULT = 'Ans';

export type Statement = { offset: number } & (
  | { kind: 'assign'; name: string; value: Formula }
  | { kind: 'if'; test: Formula; then: Statement[]; otherwise: Statement[] }
  | { kind: 'return' }
);

const COMMENT = new RegExp(`(?:[*!]|\\$\\*|${words('Rem').source}(?![ \\t]*=))[^\\n]*`, 'u');
const LINE_END = /\n|$/;
const INCLUDE = String.raw`(?:[$#]?Include|\$Insert)[ \t]+DSINCLUDE[ \t]+\w+\.H\b`;
const HEADER = new RegExp(String.raw`${INCLUDE}|[$#]IfNDef[ \t]+\w+\.H\s+${INCLUDE}\s+[$#]EndIf\b`);
const PARAMETERS = /\([^)]*\)/;
const [ELSE, END, CASE, END_CASE] = ['Else', 'End', 'Case', 'End Case'].map(words);
const CONVERT = new RegExp(`${words('Convert').source}(?![ \\t]*[-+:]?=)`, 'u');
const BLOCK_END = words('End|Case');

class Parser {
  readonly #source: Source;
  readonly #routine: string;
  readonly #expressions: Expressions;
  #depth = 0;
  #count = 0;

  constructor(source: Source, routine: string) {
    this.#source = source;
    this.#routine = routine;
    this.#expressions = new Expressions(source);
  }

  parse(): Statement[] {
    const source = this.#source;
    this.#skipLines();
    if (source.take(words(`Function ${NAME.source}`))) source.take(PARAMETERS);
    const statements = this.#block();
    const { offset } = source;
    source.take(END);
    this.#skipLines();
    if (source.offset < source.text.length) throw source.refusal('it belongs to no If or Begin Case', offset);
    return statements;
  }

  /** Skips separators and a comment, and tells whether the line ends there. */
  #endsLine(): boolean {
    while (this.#source.take(/;/) ?? this.#source.take(COMMENT));
    return this.#source.peek(LINE_END) !== undefined;
  }

  #skipLines(): void {
    while (this.#endsLine() && this.#source.take(/\n/));
  }

  #block(): Statement[] {
    const statements: Statement[] = [];
    for (this.#skipLines(); !this.#endsLine() && !this.#source.peek(BLOCK_END); this.#skipLines())
      statements.push(...this.#statement());
    return statements;
  }

  /** What follows Then or Else: the rest of the line, or else the lines up to End. */
  #clause(offset: number): Statement[] {
    const source = this.#source;
    if (this.#endsLine()) {
      const block = this.#block();
      if (source.peek(END_CASE) || !source.take(END)) throw source.refusal('it has no End', offset);
      return block;
    }
    const statements: Statement[] = [];
    while (!this.#endsLine() && !source.peek(ELSE)) statements.push(...this.#statement());
    return statements;
  }

  #statement(): Statement[] {
    const source = this.#source;
    const { offset } = source;
    if (++this.#count > limits.expressionNodesMax) throw source.refusal('the routine is too long', offset);
    if (source.take(HEADER) ?? source.take(words('Null'))) return [];
    if (source.take(words('If'))) return this.#nested(offset, () => this.#if(offset));
    if (source.take(words('Begin Case'))) {
      this.#skipLines();
      return this.#cases(offset);
    }
    if (source.take(words('Equate|Equ'))) return this.#equates(offset);
    if (source.take(words('Deffun'))) return this.#deffun(offset);
    if (source.take(words('Call DSLogInfo'))) return (this.#expressions.read(offset), []);
    if (source.take(CONVERT)) return this.#convert(offset);
    if (!source.take(words('Return'))) return this.#assignment(offset);
    const value = this.#expressions.read(offset);
    const isPlain = ['', RESULT].includes(value.replace(/[() ]/g, ''));
    return [...(isPlain ? [] : this.#assign(RESULT, value, offset)), { kind: 'return', offset }];
  }

  #nested(offset: number, parse: () => Statement[]): Statement[] {
    if (++this.#depth > limits.expressionDepthMax)
      throw this.#source.refusal('it is nested too deeply', offset);
    const statements = parse();
    this.#depth--;
    return statements;
  }

  #test(offset: number): Formula {
    const test = this.#expressions.checked(this.#expressions.read(offset), offset);
    if (test.setsStatus) throw this.#source.refusal('Status() cannot tell of a condition', offset);
    return test;
  }

  #if(offset: number): Statement[] {
    const source = this.#source;
    const test = this.#test(offset);
    if (!source.peek(words('Then|Else'))) throw source.refusal('it has no Then', offset);
    const then = source.take(words('Then')) ? this.#clause(offset) : [];
    return [{ kind: 'if', offset, test, then, otherwise: source.take(ELSE) ? this.#clause(offset) : [] }];
  }

  #cases(begin: number): Statement[] {
    const source = this.#source;
    if (source.take(END_CASE)) return [];
    const { offset } = source;
    if (!source.take(CASE)) throw source.refusal('it lacks a Case or its End Case', begin);
    return this.#nested(offset, () => {
      const [test, then, otherwise] = [this.#test(offset), this.#block(), this.#cases(begin)];
      return /^(1|@TRUE)$/i.test(test.text) ? then : [{ kind: 'if', offset, test, then, otherwise }];
    });
  }

  #equates(offset: number): Statement[] {
    const source = this.#source;
    do {
      const name = source.take(NAME);
      if (!name || !source.take(words('To')))
        throw source.refusal('only Equate NAME To is supported', offset);
      const value = this.#expressions.read(offset, /,/);
      const isSimple = this.#expressions.parse(value, offset).kind !== 'call';
      this.#expressions.equates.set(name, isSimple ? value : `(${value})`);
    } while (source.take(/,\s*/));
    return [];
  }

  #deffun(offset: number): Statement[] {
    const source = this.#source;
    const name = source.take(NAME);
    source.take(PARAMETERS);
    const catalogued = source.take(words('Calling'))
      ? source.take(/"[^"\n]*"|'[^'\n]*'/)?.slice(1, -1)
      : name;
    const routine = catalogued?.replace(/^DS[UX]\./i, '');
    if (!name || !routine || NAME.exec(routine)?.[0] !== routine)
      throw source.refusal('it names no routine', offset);
    if (sameName(routine, this.#routine)) throw source.refusal('a routine cannot call itself', offset);
    this.#expressions.routines.set(name, routine);
    return [];
  }

  #convert(offset: number): Statement[] {
    const source = this.#source;
    const [from, to] = ['To', 'In'].map(words).map((word) => {
      const text = this.#expressions.read(offset, word);
      return source.take(word) && text;
    });
    const name = source.take(NAME);
    if (!from || !to || !name) throw source.refusal('this statement is not supported', offset);
    return this.#assign(name, `Convert(${from}, ${to}, ${name})`, offset);
  }

  #assignment(offset: number): Statement[] {
    const source = this.#source;
    const name = source.take(NAME);
    const hasPositions = source.take(/</);
    const positions = hasPositions && this.#expressions.read(offset, />[ \t]*[-+:]?=/);
    const operator = (!hasPositions || source.take(/>/)) && source.take(/[-+:]?=/);
    if (!name || !operator || this.#expressions.equates.has(name))
      throw source.refusal('this statement is not supported', offset);
    const given = this.#expressions.read(offset);
    const old = hasPositions ? `Extract(${name}, ${positions})` : name;
    const operand = this.#expressions.parse(given, offset).kind === 'call' ? `(${given})` : given;
    const value = operator === '=' ? given : `${old} ${operator[0]} ${operand}`;
    return this.#assign(name, hasPositions ? `Replace(${name}, ${positions}; ${value})` : value, offset);
  }

  #assign(name: string, text: string, offset: number): Statement[] {
    const value = this.#expressions.checked(text, offset);
    const assignment: Statement = { kind: 'assign', offset, name, value };
    if (!value.setsStatus) return [assignment];
    return [{ ...assignment, name: STATUS, value: { ...value, text: `Status(${text})` } }, assignment];
  }
}

export function parseRoutine(source: Source, name: string): Statement[] {
  return new Parser(source, name).parse();
}
