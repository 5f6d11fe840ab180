// Spells out the implicit conversions in a Transformer's expression. The engine's own checker finds them.
import {
  type DataType,
  INT64,
  isNumeric,
  parseDataType,
  showType,
  STRING,
  TIMESTAMP,
} from '../../../../config/data-type.ts';
import { RestageError } from '../../../../config/diagnostics.ts';
import { Checker, type Scope } from '../../../expression/checker.ts';
import { assign } from '../../../expression/coercion.ts';
import { type Expression, factOf, isNullConstant, nodesOf } from '../../../expression/expression.ts';
import { knownText } from '../../../expression/formats.ts';
import { overloadsOf } from '../../../expression/library.ts';
import { type Column, named } from '../columns.ts';
import type { Flow } from '../flow.ts';
import { narrowed, rounded, scaleOf } from '../narrowing.ts';

const TO_DECIMAL = /^(Decimal|DFloat|String)ToDecimal\s*\($/i;

/** DataStage's conversions to a decimal cut digits where they name no rounding. */
function withRoundings(text: string): string {
  /** For each open bracket, whether it is that of such a call and has seen no comma. */
  const open: boolean[] = [];
  return text.replace(/'[^']*'|"[^"]*"|`[^`]*`|(?:(?<![\w.])[\w.]+\s*)?\(|[[\]),]/g, (token) => {
    if (/[([]$/.test(token)) open.push(TO_DECIMAL.test(token));
    else if (token === ',') open.splice(-1, 1, false);
    else if (/^[)\]]$/.test(token) && open.pop()) return ", 'trunc_zero')";
    return token;
  });
}

/** The values that an expression chooses among, before they are converted. */
function choicesOf(node: Expression): Expression[] {
  if (node.kind !== 'if') return isNullConstant(node) ? [] : [node];
  return node.args.slice(1).flatMap((own) => choicesOf(own.kind === 'cast' ? own.args[0] : own));
}

/** Text in arithmetic is read with ten places, which must not show in the result. */
const isFromText = (node: Expression): boolean =>
  node.type.kind === 'decimal' &&
  nodesOf(node).some((own) => own.kind === 'cast' && own.args[0].type.kind === 'text');

const isShownFromText = (node: Expression): boolean =>
  node.kind === 'cast' && node.type.kind === 'text' && isFromText(node.args[0]);

/** A whole result is taken to be as large as the numbers that it is made of. That of a test is an int8, and small. */
function numbersIn(node: Expression): Expression[] {
  if (!isNumeric(node.type)) return [];
  if (node.kind === 'variable') return [node];
  return 'args' in node && node.type.name !== 'int8' ? node.args.flatMap(numbersIn) : [];
}

/** The types that tell how large a value may be. */
function extentsOf(value: Expression): string[] {
  const sources = (choice: Expression): Expression[] => {
    if (choice.kind === 'variable') return [choice];
    if (choice.type.kind === 'integer') return numbersIn(choice);
    return isNumeric(choice.type) && nodesOf(choice).some(({ kind }) => kind === 'variable') ? [choice] : [];
  };
  return choicesOf(value)
    .flatMap(sources)
    .map(({ type }) => showType(type));
}

function converted(text: string, value: Expression, type: string): string {
  const choices = choicesOf(value);
  if (type.startsWith('string'))
    return choices.some(isFromText) && choices.every((own) => /integer|decimal/.test(own.type.kind))
      ? `DecimalToString(${text}, 'suppress_zero')`
      : text;
  const types = choices.filter((own) => knownText(own)?.trim() !== '').map((own) => showType(own.type));
  if (type.startsWith('decimal'))
    return types.some((own) => scaleOf(own) > scaleOf(type)) ? rounded(text) : text;
  return types.map((own) => narrowed(text, own, type)).find((own) => own !== text) ?? text;
}

/** What only the run will tell, such as a parameter or a routine's result, counts as text. */
function scopeOf(columns: Column[]): Scope & { hasGuessed: boolean } {
  const value = (type: DataType): Expression => ({ kind: 'variable', slot: 0, type, nullable: true });
  const guess = (type: DataType): Expression => {
    scope.hasGuessed = true;
    return value(type);
  };
  const scope = {
    hasGuessed: false,
    find(name: string): Expression | undefined {
      if (name.startsWith('@')) return name === '@ITERATION' ? factOf('iteration', INT64) : undefined;
      const type = named(columns, name)?.type;
      return type
        ? value(parseDataType(type))
        : guess(/^DSJobStartTimestamp$/i.test(name) ? TIMESTAMP : STRING);
    },
    names: () => [],
    functions: (name: string) => (overloadsOf(name).length === 0 ? () => guess(STRING) : undefined),
  };
  return scope;
}

/**
 * `columns` are those that it may read, and `type` is that of the column or variable which takes its value.
 * What the checker refuses is a gap, unless a guessed type may be to blame.
 */
export function withConversions(
  flow: Flow,
  given: string,
  columns: Column[],
  type?: string,
): { text: string; extents: string[] } {
  const [text, scope] = [withRoundings(given), scopeOf(columns)];
  const checker = new Checker({
    job: { name: '', projectName: '', startedAt: 0, functionModules: [], loads: new Set() },
    parameters: new Map(),
    dialect: 'parallel',
    routines: [],
    position: () => undefined,
    warn: () => undefined,
  });
  const plain = text.replace(/'[^']*'|"[^"]*"|#[^#\s]+#/g, (own) => (own.startsWith('#') ? '`#`' : own));
  try {
    const target = type ? parseDataType(type) : undefined;
    const value = checker.check(plain, [], scope, target);
    if (!scope.hasGuessed && nodesOf(value).some(isShownFromText))
      flow.gap(
        'expression',
        'arithmetic on text inside text',
        `in ${text}: arithmetic on text would show ten places, so put it in DecimalToString(x, 'suppress_zero')`,
      );
    const result = type ? converted(text, value, type) : text;
    if (target && result === text) assign(value, target, true);
    return { text: result, extents: scope.hasGuessed ? [] : extentsOf(value) };
  } catch (error) {
    if (!(error instanceof RestageError)) throw error;
    if (!scope.hasGuessed)
      flow.gap('expression', 'a refused expression', `in ${text}: ${error.diagnostics[0].message}`);
    return { text, extents: [] };
  }
}
