// Reads BASIC's expressions, and writes them in the server dialect.
import { sameName } from '../../../../config/schema.ts';
import { overloadsOf, SERVER } from '../../../expression/library.ts';
import { parseExpression, type Syntax } from '../../../expression/syntax.ts';
import { systemVariableNames } from '../../../expression/system-variables.ts';
import { textConstant } from '../../converted.ts';
import { NAME, type Source, words } from './source.ts';

/** Holds what `Status()` would give. No name of BASIC's starts like it. */
export const STATUS = '_status';

const LENGTH_MAX = 20_000;
const STRING = /'[^'\n]*'|"[^"\n]*"|\\[^\\\n]*\\/;
const STATUS_CALL = /Status[ \t]*\([ \t]*\)/i;
const BRANCH = words('Then|Else');

export interface Formula {
  text: string;
  /** The variables that it reads. */
  reads: string[];
  /** Set where it is a conversion whose status may be asked for later. */
  setsStatus?: boolean;
}

function nodesOf(syntax: Syntax): Syntax[] {
  return syntax.kind === 'call' ? [syntax, ...syntax.args.flatMap(nodesOf)] : [syntax];
}

export const isBuiltIn = (name: string): boolean =>
  [undefined, SERVER].some((module) => overloadsOf(name, module).length > 0);

const calls = (node: Syntax, ...names: string[]): boolean =>
  node.kind === 'call' && names.some((name) => sameName(name, node.name));

/** Text as an expression. It is split wherever it would be taken for a parameter. */
export function literal(text: string): string {
  const pieces = text.split(/(?<=#)(?=[$\p{L}_][\p{L}\p{N}_$.]*#)|(?<=\$)(?=\{)/u).map(textConstant);
  const joined = pieces.join(' : ');
  return joined.length === text.length + 2 ? joined : `(${joined})`;
}

export class Expressions {
  readonly equates = new Map<string, string>();
  /** The routine behind each name that Deffun declares. */
  readonly routines = new Map<string, string>();
  readonly #source: Source;
  /** Where Status() is called for the last time. */
  readonly #lastStatus: number;

  constructor(source: Source) {
    this.#source = source;
    this.#lastStatus = [...source.text.matchAll(new RegExp(STATUS_CALL, 'gi'))].at(-1)?.index ?? -1;
  }

  /** Reads to the end of the statement, or to `stop` outside brackets. */
  read(statement: number, stop?: RegExp): string {
    const source = this.#source;
    let [text, brackets, choices] = ['', 0, 0];
    for (let end = source.offset; source.peek(/\n|$/) === undefined; end = source.offset) {
      const isOver =
        source.peek(/;/) ?? (stop && source.peek(stop)) ?? (choices === 0 && source.peek(BRANCH));
      if (brackets === 0 && isOver) break;
      const gap = source.offset > end ? ' ' : '';
      const piece = this.#piece();
      if (piece === '(' || piece === '[') brackets++;
      else if (piece === ')' || piece === ']') brackets--;
      else if (sameName(piece, 'If')) choices++;
      else if (sameName(piece, 'Else')) choices--;
      text += gap + piece;
      if (text.length > LENGTH_MAX) throw source.refusal('the expression is too long', statement);
    }
    return text.trim();
  }

  #piece(): string {
    const source = this.#source;
    const quoted = source.take(STRING);
    if (quoted) return literal(quoted.slice(1, -1));
    if (source.take(STATUS_CALL)) return STATUS;
    if (source.take(/,[ \t]*\n/)) return ',';
    if (source.take(/#/)) return '<>';
    const name = source.take(NAME);
    if (name) return this.equates.get(name) ?? this.routines.get(name) ?? name;
    return source.take(/@[a-z.]+|[^]/)!;
  }

  parse(text: string, statement: number): Syntax {
    return parseExpression(text, 'server', (message) => this.#source.refusal(message, statement));
  }

  /** Parses an expression, and refuses functions and system variables that the dialect lacks. */
  checked(text: string, statement: number): Formula {
    const source = this.#source;
    const syntax = this.parse(text, statement);
    const nodes = nodesOf(syntax);
    const routines = [...this.routines.values()];
    for (const node of nodes) {
      const isKnown =
        node.kind === 'call'
          ? calls(node, ...routines) || isBuiltIn(node.name)
          : node.kind !== 'system' || systemVariableNames.includes(node.text.toUpperCase());
      if (!isKnown)
        throw source.refusal(`${'name' in node ? node.name : node.text} is not supported`, statement);
    }
    const isAsked = this.#lastStatus >= source.offset;
    const setsStatus = isAsked && calls(syntax, 'Iconv', 'Oconv');
    if (isAsked && !setsStatus && nodes.some((node) => calls(node, 'Iconv', 'Oconv', 'Fmt', ...routines)))
      throw source.refusal('Status() can follow only an Iconv or Oconv that stands alone', statement);
    return { text, setsStatus, reads: nodes.flatMap((node) => (node.kind === 'name' ? node.text : [])) };
  }
}
