// Turns calls of SurrogateKey and KeyMgtGetNextValue into nodes that assign keys before the transform, and columns that it reads.
import { INT32, INT64 } from '../../../config/data-type.ts';
import { jobError } from '../../../config/diagnostics.ts';
import { checkDomainName } from '../../../partitions/stores/key-domain.ts';
import { type Call, callerFor } from '../../expression/checker.ts';
import { asText } from '../../expression/coercion.ts';
import {
  BOOLEAN,
  callsOf,
  columnOf,
  columnsOf,
  constant,
  type Expression,
  factOf,
  nodesOf,
  rewritten,
} from '../../expression/expression.ts';
import { knownText } from '../../expression/formats.ts';
import { NEXT_KEY } from '../../expression/functions/planned.ts';
import { passedThrough } from '../derivations.ts';
import { assignKeys } from '../keys.ts';
import type { Link } from '../link.ts';
import type { Planner } from '../planner.ts';
import type { RejectPolicy } from '../rules.ts';
import { addTransform } from './node.ts';
import { type Program, resultsOf } from './program.ts';

const [YES, NO] = [constant('1', BOOLEAN), constant('0', BOOLEAN)];

const readsState = (expression: Expression): boolean =>
  nodesOf(expression).some(({ kind }) => kind === 'variable' || kind === 'fact');

interface Pending {
  domain: string;
  parts: Expression[];
  /** For each call, whether a row reaches it. */
  reached: Expression[];
}

export class KeyHoister {
  /** The rows, with all the columns that have been added. */
  link: Link;
  readonly rejects: Link[] = [];
  readonly #planner: Planner;
  readonly #policy: RejectPolicy;
  readonly #call: Call;
  readonly #locals = new Map<number, Expression>();
  readonly #pending = new Map<string, Pending>();
  readonly #byPartition: boolean;
  /** The columns that tell each row from the others. */
  #rowParts: Expression[] = [];

  constructor(planner: Planner, link: Link, policy: RejectPolicy, byPartition: boolean) {
    this.#byPartition = byPartition;
    this.link = link;
    this.#planner = planner;
    this.#policy = policy;
    this.#call = callerFor(planner);
  }

  advance(link: Link, reject: Link): void {
    this.link = link;
    this.rejects.push(reject);
  }

  inVariables<Variable extends { expression: Expression }>(variables: Variable[]): Variable[] {
    this.#numberRows(variables.map(({ expression }) => expression));
    const hoisted = variables.map((variable) => ({
      ...variable,
      expression: this.#hoist(variable.expression, []),
    }));
    this.#planPending();
    return hoisted;
  }

  inResults(program: Program): Program {
    this.#numberRows(resultsOf(program));
    const where = program.where && this.#hoist(program.where, []);
    const earlier: Expression[] = [];
    const outputs = program.outputs.map((output) => {
      const tests = [
        ...(where ? [where] : []),
        ...(output.otherwise ? earlier.map((test) => this.#not(test)) : []),
      ];
      const own = output.where && this.#hoist(output.where, tests);
      earlier.push(own ?? YES);
      const columns = output.columns.map(({ name, expression }) => ({
        name,
        expression: this.#hoist(expression, own ? [...tests, own] : tests),
      }));
      return { ...output, where: own, columns };
    });
    this.#planPending();
    return { ...program, where, outputs };
  }

  /** A new id for each row is the id of a natural key that holds the row's number. */
  #numberRows(expressions: Expression[]): void {
    if (!expressions.some((expression) => callsOf(expression, NEXT_KEY).length > 0)) return;
    const { schema } = this.link;
    const facts = [factOf('inputRow', INT64), ...(this.#byPartition ? [factOf('partition', INT32)] : [])];
    const added = facts.map((expression, at) => ({ name: `row number ${schema.length + at}`, expression }));
    const outputs = [{ columns: [...passedThrough(schema), ...added] }];
    const program = { schema, plain: [], state: [], outputs, policy: this.#policy };
    const numbered = addTransform(this.#planner, this.link, program, this.#byPartition);
    this.advance(numbered.outputs[0], numbered.reject);
    this.#rowParts = facts.map((_, at) =>
      asText(columnOf(this.link.schema[schema.length + at], schema.length + at)),
    );
  }

  #not(test: Expression): Expression {
    return this.#call('If', test, NO, YES);
  }

  /** `tests` are all true, in turn, of a row that reaches the node. */
  #hoist(node: Expression, tests: Expression[]): Expression {
    if (!('args' in node)) return node;
    const args: Expression[] = [];
    for (const arg of node.args) {
      args.push(this.#hoist(arg, args.length === 0 ? tests : [...tests, ...this.#opening(node.kind, args)]));
      if (node.kind === 'let' && args.length === 1) this.#locals.set(node.local, args[0]);
    }
    const name = node.kind === 'call' && !node.module && node.name;
    if (name === NEXT_KEY) return this.#request([...args, ...this.#rowParts], tests);
    return name === 'SurrogateKey' ? this.#request(args, tests) : ({ ...node, args } as Expression);
  }

  /** What must be true of a node's first argument for the next to be computed. */
  #opening(kind: Expression['kind'], [first, second]: Expression[]): Expression[] {
    if (kind === 'if') return [second ? this.#not(first) : first];
    if (kind === 'and') return [this.#call('NullToValue', first, YES)];
    if (kind === 'or') return [this.#not(first)];
    return kind === 'coalesce' ? [this.#call('IsNull', first)] : [];
  }

  #standalone(expression: Expression): Expression {
    return rewritten(expression, (node) =>
      node.kind === 'local' ? this.#standalone(this.#locals.get(node.local)!) : undefined,
    );
  }

  #request([name, ...given]: Expression[], tests: Expression[]): Expression {
    const domain = knownText(name)!;
    checkDomainName(domain);
    const parts = given.map((part) => this.#standalone(part));
    if (parts.some(readsState))
      throw jobError('here the parts of a SurrogateKey cannot read state or row numbers', {
        hint: 'Put the part in a variable, and the call in a column.',
      });
    const reached = tests
      .map((test) => this.#standalone(test))
      .filter((test) => !readsState(test))
      .reduceRight((rest, test) => this.#call('If', test, rest, NO), YES);
    if ([...parts, reached].flatMap(columnsOf).some((column) => column >= this.link.schema.length))
      this.#planPending();
    const identity = JSON.stringify([domain, parts]);
    if (!this.#pending.has(identity)) this.#pending.set(identity, { domain, parts, reached: [] });
    this.#pending.get(identity)!.reached.push(reached);
    const column = this.link.schema.length + [...this.#pending.keys()].indexOf(identity);
    return columnOf({ name: '', type: INT64, nullable: true }, column);
  }

  /** A row that reaches no call gets a null part, and so no key. */
  #guarded({ parts, reached }: Pending): Expression[] {
    if (reached.includes(YES)) return parts;
    const test = reached.reduce((a, b) => this.#call('Or', a, b));
    const varies = (part: Expression): boolean => columnsOf(part).length > 0;
    return parts.map((part) =>
      varies(part) || !parts.some(varies) ? this.#call('If', test, part, constant(null)) : part,
    );
  }

  #planPending(): void {
    if (this.#pending.size === 0) return;
    const width = this.link.schema.length;
    const requests = [...this.#pending.values()].map((pending, index) => ({
      name: `SurrogateKey ${width + index} (${pending.domain})`,
      domain: pending.domain,
      parts: this.#guarded(pending),
      missing: 'create' as const,
    }));
    this.#pending.clear();
    const { rows, reject } = assignKeys(this.#planner, this.link, requests, this.#policy);
    this.advance(rows, reject);
  }
}
