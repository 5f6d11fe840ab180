// A server routine as an entry under `routines`. Each statement is written once: one in a branch becomes an
// assignment that keeps the old value unless the branch is taken.
import { systemVariableNames } from '../../expression/system-variables.ts';
import { compact, type Settings } from '../converted.ts';
import { type Formula, STATUS } from './basic/expressions.ts';
import { Source, Unconvertible } from './basic/source.ts';
import { parseRoutine, RESULT, type Statement } from './basic/statements.ts';

const RETURNED = '_returned';

function flattened(statements: Statement[]): Statement[] {
  return statements.flatMap((one) => (one.kind === 'if' ? flattened([...one.then, ...one.otherwise]) : one));
}

/** Without the Returns after which nothing would run anyway. */
function withoutLastReturns(statements: Statement[]): Statement[] {
  const end = statements.findIndex(({ kind }) => kind === 'return');
  if (end >= 0) return withoutLastReturns(statements.slice(0, end));
  const last = statements.at(-1);
  if (last?.kind !== 'if') return statements;
  const [then, otherwise] = [last.then, last.otherwise].map(withoutLastReturns);
  return statements.with(-1, { ...last, then, otherwise });
}

/** Whether every way through the statements assigns this variable at most once, and does nothing else. */
function onlyChooses([first, ...rest]: Statement[], name: string): boolean {
  if (!first || rest.length > 0) return !first;
  if (first.kind === 'if') return onlyChooses(first.then, name) && onlyChooses(first.otherwise, name);
  return first.kind === 'assign' && first.name === name;
}

const bracketed = (text: string): string => (/^If\b/i.test(text) ? `(${text})` : text);

class Assignments {
  readonly list: [name: string, value: string][] = [];
  readonly known: Set<string>;
  readonly #source: Source;
  #guards = 0;

  constructor(source: Source, parameters: string[]) {
    this.#source = source;
    this.known = new Set(parameters);
  }

  /** `guard` names the variable that says whether the statements run. */
  add(statements: Statement[], guard?: string): void {
    let mayHaveReturned = false;
    for (const statement of statements) {
      if (mayHaveReturned) guard = this.#guard(guard, `Not(${RETURNED})`);
      if (statement.kind === 'return') return this.#set(RETURNED, '1', guard);
      const inside = flattened([statement]);
      const [first] = inside;
      if (first?.kind === 'assign' && onlyChooses([statement], first.name))
        this.#set(first.name, this.#choice([statement], first.name), guard);
      else if (statement.kind === 'if') {
        const taken = this.#guard(guard, this.#text(statement.test, statement));
        this.add(statement.then, taken);
        if (statement.otherwise.length > 0)
          this.add(statement.otherwise, this.#guard(guard, `Not(${taken})`));
      }
      mayHaveReturned = inside.some(({ kind }) => kind === 'return');
    }
  }

  #choice([statement]: Statement[], name: string): string {
    if (statement?.kind === 'assign') return this.#text(statement.value, statement);
    if (statement?.kind !== 'if') return this.#current(name);
    const test = this.#text(statement.test, statement);
    const [then, otherwise] = [statement.then, statement.otherwise].map((block) => this.#choice(block, name));
    return `If ${bracketed(test)} Then ${bracketed(then)} Else ${otherwise}`;
  }

  #text({ text, reads }: Formula, { offset }: Statement): string {
    const unset = reads.find((name) => !this.known.has(name) && !systemVariableNames.includes(name));
    if (unset === undefined) return text;
    throw this.#source.refusal(
      unset === STATUS ? 'Status() follows no conversion' : `${unset} has no value`,
      offset,
    );
  }

  #current(name: string): string {
    return this.known.has(name) ? name : "''";
  }

  #set(name: string, value: string, guard?: string): void {
    this.list.push([
      name,
      guard ? `If ${guard} Then ${bracketed(value)} Else ${this.#current(name)}` : value,
    ]);
    this.known.add(name);
  }

  /** A guard is never null, and its test is computed only where the outer guard holds. */
  #guard(outer: string | undefined, test: string): string {
    const name = `_if${++this.#guards}`;
    this.#set(name, `If ${outer ? `${outer} And (${test})` : bracketed(test)} Then 1 Else 0`);
    return name;
  }
}

/** `result` is the variable whose last value it gives. */
export function convertRoutine(
  name: string,
  parameters: string[],
  source: string,
  result = RESULT,
): { settings: Settings } | { reason: string } {
  const cursor = new Source(source);
  const assignments = new Assignments(cursor, parameters);
  try {
    assignments.add(withoutLastReturns(parseRoutine(cursor, name)));
  } catch (error) {
    if (error instanceof Unconvertible) return { reason: error.message };
    throw error;
  }
  const { list, known } = assignments;
  if (!known.has(result)) return { reason: `it never sets ${result}` };
  const expr = list.at(-1)?.[0] === result ? list.pop()![1] : result;
  const vars = list.map(([variable, value]) => ({ [variable]: value }));
  return { settings: compact({ dialect: 'server', vars, expr }) };
}
