// Writes the JavaScript that computes an expression for one row. Nothing of the user's goes into that text:
// constants and functions are handed over in numbered slots.
import { type DataType, holdsBytes, showType } from '../../config/data-type.ts';
import { VALUE_MISSING } from '../../config/schema.ts';
import { notNullable } from '../../partitions/batch/column-text.ts';
import { allocateBytes } from '../../partitions/kernels/heap.ts';
import { FLAGS_AT, MISSING, NULL, RESULT_END, UNCHANGED, WIDE } from '../../partitions/kernels/layout.ts';
import { BadValue } from '../../partitions/values/bad-value.ts';
import { isSubtype } from '../../partitions/values/cast.ts';
import { rangeOf, rangeTest } from '../../partitions/values/range.ts';
import { parserFor, parseString } from '../../partitions/values/value-text.ts';
import { definitionOf, siteOf, varyingFormat } from './calls.ts';
import { converterFor, isBlankText, lengthCheck } from './casts.ts';
import type { FunctionDefinition, Passing } from './definition.ts';
import { constant, type Expression, type RowFact } from './expression.ts';
import { formatCache } from './formats.ts';

/** The code that names a computed value. Text has a start and an end, or is a JavaScript string, or both. */
export interface Value {
  isNull: string;
  /** A number, or the start of text. */
  value?: string;
  end?: string;
  string?: string;
}

type Node<Kind> = Expression & { kind: Kind };

/** What is computed only if it is chosen: an expression, or a function that generates the code. */
type Branch = Expression | (() => Value);

const FACTS: Record<RowFact, string> = {
  inputRow: 'frame.inputRows + row + 1',
  outputRow: 'outputRows + 1',
  iteration: 'iteration',
  partition: 'frame.partition',
  partitions: 'frame.partitions',
  save: 'passes.save(row)',
  restore: 'passes.restore(row)',
};

function anyOf(tests: string[]): string {
  return tests.filter((test) => test !== 'false').join(' || ') || 'false';
}

function mayBeWide(type: DataType): boolean {
  return type.kind !== 'float' && typeof rangeOf(type)[1] === 'bigint';
}

export class Generator {
  readonly lines: string[] = [];
  readonly slots: unknown[] = [];
  /** The columns that the code reads, as `c0`, `c1` and so on. */
  readonly columns: number[] = [];
  readonly variables = new Map<number, Value>();
  readonly #locals = new Map<number, Value>();
  #names = 0;

  slot(value: unknown): string {
    return `k${this.slots.push(value) - 1}`;
  }

  columnName(column: number): string {
    if (!this.columns.includes(column)) this.columns.push(column);
    return `c${this.columns.indexOf(column)}`;
  }

  /** Declares a value that is set later, and is null until then. */
  declare(type: DataType): Value {
    const id = this.#names++;
    this.lines.push(`let n${id} = true, v${id} = 0${holdsBytes(type) ? `, e${id} = 0` : ''};`);
    return { isNull: `n${id}`, value: `v${id}`, end: holdsBytes(type) ? `e${id}` : undefined };
  }

  assign(to: Value, from: Value): void {
    const { isNull, value, end } = this.inHeap(from);
    this.lines.push(
      `${to.isNull} = ${isNull}; ${to.value} = ${value};${to.end ? ` ${to.end} = ${end};` : ''}`,
    );
  }

  /** The value with its text, if it is text, in the heap. */
  inHeap(text: Value): Value {
    return text.value ? text : this.#computed(text.isNull, `stored(${text.string})`, 'bytes');
  }

  isTrue({ isNull, value }: Value): string {
    return `(!${isNull} && ${value} !== 0)`;
  }

  generate(node: Expression): Value {
    switch (node.kind) {
      case 'constant':
        return this.#constant(node);
      case 'column':
        return this.#column(node);
      case 'variable':
        return this.variables.get(node.slot)!;
      case 'local':
        return this.#locals.get(node.local)!;
      case 'let':
        this.#locals.set(node.local, this.generate(node.args[0]));
        return this.generate(node.args[1]);
      case 'fact':
        return this.#computed('false', FACTS[node.fact]);
      case 'call':
        return this.#call(node);
      case 'cast':
        return this.#cast(node);
      case 'if':
        return this.#choice(node.type, this.isTrue(this.generate(node.args[0])), node.args[1], node.args[2]);
      case 'coalesce': {
        const first = this.generate(node.args[0]);
        return this.#choice(node.type, first.isNull, node.args[1], () => first);
      }
      case 'and':
      case 'or':
        return this.#logic(node.kind, node);
      case 'isNull':
        return this.#computed('false', this.generate(node.args[0]).isNull, 'test');
      case 'isValid':
        return this.#isValid(node);
      case 'required': {
        const value = this.generate(node.args[0]);
        this.lines.push(`if (${value.isNull}) throw ${this.slot(notNullable({ name: '', ...node }))};`);
        return { ...value, isNull: 'false' };
      }
      case 'isUnchanged': {
        const flags = node.args.map((arg) => this.#flags((arg as Node<'column'>).column));
        return this.#computed('false', `(${flags.join(' & ') || 0} & ${UNCHANGED}) !== 0`, 'test');
      }
    }
  }

  #flags(column: number): string {
    return `u8[${this.columnName(column)} + ${FLAGS_AT} + row]`;
  }

  /** Runs `code` unless the result is null. */
  #computed(isNull: string, code: string, passing: Passing = 'number'): Value {
    const id = this.#names++;
    const result = passing === 'test' ? `(${code}) ? 1 : 0` : code;
    this.lines.push(
      `const n${id} = ${isNull}, v${id} = n${id} ? ${passing === 'string' ? "''" : 0} : (${result});`,
    );
    const nullness = isNull === 'false' ? isNull : `n${id}`;
    if (passing === 'string') return { isNull: nullness, string: `v${id}` };
    if (passing !== 'bytes') return { isNull: nullness, value: `v${id}` };
    this.lines.push(`const e${id} = n${id} ? 0 : i32[${RESULT_END}];`);
    return { isNull: nullness, value: `v${id}`, end: `e${id}` };
  }

  #constant({ text, type }: Node<'constant'>): Value {
    const isNull = String(text === null);
    if (!holdsBytes(type))
      return { isNull, value: this.slot(text === null ? 0 : parseString(parserFor(type), text)) };
    const bytes = Buffer.from(text ?? '');
    const start = allocateBytes(bytes);
    return {
      isNull,
      value: this.slot(start),
      end: this.slot(start + bytes.length),
      string: this.slot(text ?? ''),
    };
  }

  #column({ column, type, nullable, mask }: Node<'column'>): Value {
    const [name, id] = [this.columnName(column), this.#names++];
    this.lines.push(`const f${id} = ${this.#flags(column)};`);
    if (mask === VALUE_MISSING)
      this.lines.push(`if (f${id} & ${MISSING}) throw frame.missing(${this.columns.indexOf(column)}, row);`);
    const isNull = nullable ? `((f${id} & ${NULL}) !== 0)` : 'false';
    if (holdsBytes(type)) {
      this.lines.push(
        `const v${id} = i32[(${name} >> 2) + 2 * row], e${id} = i32[(${name} >> 2) + 2 * row + 1];`,
      );
      return { isNull, value: `v${id}`, end: `e${id}` };
    }
    const number = `f64[(${name} >> 3) + row]`;
    return this.#computed(
      isNull,
      mayBeWide(type) ? `f${id} & ${WIDE} ? numberAt(${name}, row) : ${number}` : number,
    );
  }

  #pass(arg: Value, passing: Passing, type: DataType): string[] {
    if (passing === 'string') return [arg.string ?? `textAt(${arg.value}, ${arg.end})`];
    const { value, end } = this.inHeap(arg);
    return end ? [value!, end] : [passing === 'int' && mayBeWide(type) ? `Number(${value})` : value!];
  }

  /** The code that names the function to call. A format that is null adds to `nulls`. */
  #callee(definition: FunctionDefinition, { args, type }: Node<'call'>, nulls: string[]): string {
    const bound = (known: Expression[]) =>
      definition.run ?? definition.bind!(siteOf(definition, known), type);
    const varying = varyingFormat(definition, args);
    if (varying < 0) return this.slot(bound(args));
    const format = this.generate(args[varying]);
    nulls.push(format.isNull);
    const compiled = formatCache((text) => bound(args.with(varying, constant(text))));
    return `${this.slot(compiled)}(${this.#pass(format, 'string', args[varying].type)[0]})`;
  }

  #call(node: Node<'call'>): Value {
    const definition = definitionOf(node);
    const nulls: string[] = [];
    const args = node.args.flatMap((arg, index) => {
      const { passing } = definition.params[index];
      if (passing === 'const' || passing === 'format') return [];
      const value = this.generate(arg);
      nulls.push(value.isNull);
      return this.#pass(value, passing, arg.type);
    });
    let code = definition.code?.(...args) ?? `${this.#callee(definition, node, nulls)}(${args.join(', ')})`;
    if (definition.givesNull) {
      code = this.#computed(anyOf(nulls), code).value!;
      nulls.push(`${code} === null`);
    }
    const result = this.#computed(anyOf(nulls), code, definition.returns);
    if (definition.checked) {
      const bad = new BadValue(
        `the result of ${node.name.replace(/^\./, '')} is not a valid ${showType(node.type)}`,
      );
      this.lines.push(
        `if (!${result.isNull} && !${this.slot(rangeTest(node.type))}(${result.value})) throw ${this.slot(bad)};`,
      );
    }
    return result;
  }

  #cast({ args: [arg], type, blankIsNull }: Node<'cast'>): Value {
    let result = this.generate(arg);
    if (isSubtype(arg.type, type)) return result;
    const apply = (implementation: unknown, isNull = result.isNull): Value => {
      const code = `${this.slot(implementation)}(${this.#pass(result, 'any', arg.type).join(', ')})`;
      return this.#computed(isNull, code, holdsBytes(type) ? 'bytes' : 'number');
    };
    result = this.inHeap(result);
    const convert = converterFor(arg.type, type);
    const isBlank = blankIsNull ? `${this.slot(isBlankText)}(${result.value}, ${result.end})` : 'false';
    if (convert) result = apply(convert, anyOf([result.isNull, isBlank]));
    return 'length' in type && type.length ? apply(lengthCheck(type)) : result;
  }

  #choice(type: DataType, test: string, ifTrue: Branch, ifFalse: Branch): Value {
    const generated = (branch: Branch): Value =>
      typeof branch === 'function' ? branch() : this.generate(branch);
    const result = this.declare(type);
    this.lines.push(`if (${test}) {`);
    this.assign(result, generated(ifTrue));
    this.lines.push('} else {');
    this.assign(result, generated(ifFalse));
    this.lines.push('}');
    return result;
  }

  /** The right side is not computed where the left settles the result. */
  #logic(kind: 'and' | 'or', { args, type }: Expression & { args: Expression[] }): Value {
    const settles = ({ isNull, value }: Value): string =>
      `(!${isNull} && ${value} ${kind === 'and' ? '===' : '!=='} 0)`;
    const [settled, open] = kind === 'and' ? ['0', '1'] : ['1', '0'];
    const left = this.generate(args[0]);
    const unsettled = (): Value => {
      const right = this.generate(args[1]);
      return {
        isNull: `!${settles(right)} && (${anyOf([left.isNull, right.isNull])})`,
        value: `${settles(right)} ? ${settled} : ${open}`,
      };
    };
    return this.#choice(type, settles(left), () => ({ isNull: 'false', value: settled }), unsettled);
  }

  #isValid({ args: [arg], type }: Expression & { args: Expression[] }): Value {
    const result = this.declare(type);
    this.lines.push('try {');
    this.lines.push(`${result.value} = ${this.generate(arg).isNull} ? 0 : 1;`);
    this.lines.push('} catch (bad) { if (!(bad instanceof BadValue)) throw bad; }');
    return { ...result, isNull: 'false' };
  }
}
