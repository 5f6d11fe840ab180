// The Filter stage, whose conditions are like SQL's.
import { jobError } from '../../../../config/diagnostics.ts';
import { limits } from '../../../../config/limits.ts';
import { Tokens } from '../../../../config/tokens.ts';
import { columnName, textConstant } from '../../converted.ts';
import { dataLinksOf, type Link } from '../design.ts';
import type { Converter, Flow, Rows } from '../flow.ts';
import { columnOf, deliver, outputName } from '../mapping.ts';
import { defaultOf } from '../parameters.ts';

const TOKEN =
  /(?<skip>\s+)|(?<string>'[^']*'|"[^"]*")|(?<number>-?\d[\d.]*(?:[eE][-+]?\d+)?)|(?<parameter>#[^#\s]+#)|(?<word>[\p{L}_$][\p{L}\p{N}_$.]*)|(?<symbol><>|!=|<=|>=|[=<>()])/uy;

/** The comparisons that hold where the left side is the lesser, and the greater. */
const BELOW = ['<', '<=', '<>', '!='];
const ABOVE = ['>', '>=', '<>', '!='];

/** A value or a test. A test that is null counts as false. */
interface Term {
  text: string;
  nullable?: boolean;
}

const negated = ({ text, nullable }: Term): Term => ({
  text: nullable ? `Not(NullToZero(${text}))` : `Not(${text})`,
});

const bracketed = (term: Term): Term => ({ ...term, text: `(${term.text})` });

const joined = (word: string, terms: Term[]): Term => ({
  text: terms.map(({ text }) => text).join(` ${word} `),
  nullable: terms.some(({ nullable }) => nullable),
});

class Condition {
  readonly #tokens: Tokens;
  readonly #flow: Flow;
  readonly #rows: Rows;
  readonly #isNullGreatest: boolean;
  #depth = 0;

  constructor(text: string, flow: Flow, rows: Rows, isNullGreatest: boolean) {
    this.#tokens = new Tokens(text, TOKEN, (message) => jobError(`in the condition ${text}: ${message}`));
    [this.#flow, this.#rows, this.#isNullGreatest] = [flow, rows, isNullGreatest];
  }

  whole(): Term {
    const term = this.#chain();
    this.#tokens.expectKind(['end'], 'the end');
    return term;
  }

  /** And and Or share a level, as they do not in SQL. */
  #chain(): Term {
    if (++this.#depth > limits.expressionDepthMax) throw jobError('a condition is too deep');
    let term = this.#test();
    for (let word, previous; (word = this.#tokens.accept('and', 'or')); previous = word) {
      if (word === 'and' && previous === 'or') {
        this.#flow.note(`${this.#flow.place} takes Or and And from left to right, as IBM's manual has it`);
        term = bracketed(term);
      }
      term = joined(word === 'and' ? 'And' : 'Or', [term, this.#test()]);
    }
    this.#depth--;
    return term;
  }

  #test(): Term {
    const tokens = this.#tokens;
    let isNegated = false;
    while (tokens.accept('not')) isNegated = !isNegated;
    const signed = (term: Term): Term => (isNegated ? negated(term) : term);
    if (tokens.accept('(')) {
      const inner = this.#chain();
      tokens.expect(')');
      return isNegated ? negated(inner) : bracketed(inner);
    }
    const left = this.#value();
    const isTest = tokens.accept('is');
    if (tokens.accept('not')) isNegated = !isNegated;
    if (isTest && tokens.accept('null'))
      return { text: `${isNegated ? 'IsNotNull' : 'IsNull'}(${left.text})` };
    if (tokens.accept('like')) return signed({ ...left, text: this.#like(left.text) });
    if (tokens.accept('between')) {
      const low = this.#compared(left, '>=');
      tokens.expect('and');
      const both = joined('And', [low, this.#compared(left, '<=')]);
      return isNegated ? negated(both) : bracketed(both);
    }
    const operator = isTest ? '=' : tokens.accept('=', '<>', '!=', '<', '<=', '>', '>=');
    if (!operator && left.text.startsWith('#')) this.#refusePasted(left.text);
    return signed(operator ? this.#compared(left, operator) : left);
  }

  /** With the value that comes next. A null is below every value, or else above. */
  #compared(left: Term, operator: string): Term {
    const right = this.#value();
    const plain = joined(operator, [left, right]);
    if (left.nullable && right.nullable) {
      const rank = this.#isNullGreatest ? 'IsNull' : 'IsNotNull';
      return { text: `NullToValue(${plain.text}, ${rank}(${left.text}) ${operator} ${rank}(${right.text}))` };
    }
    const own = [left, right].find(({ nullable }) => nullable);
    const holding = (own === left) === this.#isNullGreatest ? ABOVE : BELOW;
    return own && holding.includes(operator) ? { text: `(IsNull(${own.text}) Or ${plain.text})` } : plain;
  }

  #like(left: string): string {
    const { text } = this.#tokens.expectKind(['string'], 'a pattern');
    const pattern = this.#flow.text(text.slice(1, -1));
    if (/[*[\\]|^\^|\$$|#.+#/.test(pattern))
      this.#flow.gap('expression', 'a like pattern', `the pattern ${text} may have only % and _`);
    if (!/[%_]/.test(pattern)) return `${left} = ${text}`;
    const regex = pattern
      .replace(/[\\^$.+?(){}|\]]/g, '\\$&')
      .replaceAll('%', '.*')
      .replaceAll('_', '.');
    return `RegexMatch(${left}, ${textConstant(`(?s)${regex}`)})`;
  }

  /** DataStage pastes a parameter into the condition. Here it is only ever a value. */
  #refusePasted(parameter: string): void {
    this.#flow.gap('parameter', 'a parameter in a condition', `${parameter} holds a part of its condition`);
  }

  #value(): Term {
    const { kind, text } = this.#tokens.expectKind(
      ['string', 'number', 'parameter', 'word'],
      'a column or a value',
    );
    if (kind === 'parameter' && Number.isNaN(Number(defaultOf(this.#flow, text.slice(1, -1)) ?? 0)))
      this.#refusePasted(text);
    if (kind !== 'word') return { text: this.#flow.text(text) };
    if (/^(true|false)$/i.test(text)) return { text: `@${text.toUpperCase()}` };
    const { name, nullable } = columnOf(this.#flow, this.#rows, text);
    return { text: columnName(name), nullable };
  }
}

export const filter: Converter = (stage, flow) => {
  const [properties, rows] = [flow.properties(stage.record), flow.rows(stage.inputs[0])];
  const links = dataLinksOf(stage);
  const [isSingle, once] = [links.length === 1, properties.has('first')];
  const isNullGreatest = properties.choice('nulls', ['first', 'last']) === 'last';
  const clauses = properties.all('where').map((where, index) => {
    const link = links[Number(where.get('target') ?? index)];
    if (!link) throw jobError(`the condition ${where.value} leads to no link`);
    return { link, test: new Condition(where.value, flow, rows, isNullGreatest).whole() };
  });
  const conditionOf = (link: Link): string => {
    const first = clauses.findIndex((own) => own.link === link);
    const tests = clauses.flatMap((own, index) => {
      if (own.link !== link) return [];
      // Links are tried in the order of their first conditions, so a later condition must yield to those between.
      const rivals = clauses.slice(first, index).filter((other) => once && other.link !== link);
      if (rivals.length === 0) return own.test;
      return joined('And', [bracketed(own.test), ...rivals.map(({ test }) => negated(test))]);
    });
    return joined('Or', tests.length > 1 ? tests.map(bracketed) : tests).text || '@FALSE';
  };
  const conditions = [...new Set([...clauses.map(({ link }) => link), ...links])].map((link) => [
    outputName(link),
    conditionOf(link),
  ]);
  const where = isSingle ? conditions[0][1] : Object.fromEntries(conditions);
  const kept = flow.pipe(rows, stage, 'filter', { where, once: (once && !isSingle) || undefined });
  for (const link of stage.outputs) {
    const output = link.role === 'reject' ? '.rest' : isSingle ? '' : `.${outputName(link)}`;
    deliver(flow, link, { ...rows, link: kept.link + output });
  }
};
