// The value of one expression, worked out as a transform would for one row.
import { parseColumnType, showType, STRING } from '../../../config/data-type.ts';
import { amended, asRestageError } from '../../../config/diagnostics.ts';
import type { Dialect } from '../../../config/project.ts';
import { Checker } from '../../expression/checker.ts';
import { cast } from '../../expression/coercion.ts';
import { constant } from '../../expression/expression.ts';
import type { Io } from '../../io/io.ts';
import { scanNumbers } from '../../io/numbers.ts';
import { clockFor } from '../../jobs/cron.ts';
import type { Definition } from '../../jobs/definition.ts';
import { passedThrough, scopeOf } from '../../logical/derivations.ts';
import { derive } from '../../logical/derive.ts';
import { definitionAt } from '../../nights/prepare.ts';
import { builtInJob } from '../built-in-job.ts';
import { type Collected, planCollect } from '../stages/show.ts';
import { look, type LookOptions } from './look.ts';

export interface EvaluateOptions extends Omit<LookOptions, 'firstLoad' | 'config' | 'nodes' | 'memory'> {
  /** The columns of the row. A name may have a colon and a type after it, as in `born:date`; without one it is text. */
  set?: Record<string, string | number | null>;
  /** A job whose parameters, routines and dialect hold too. */
  job?: string;
  dialect?: Dialect;
}

export interface Evaluated {
  value: string | null;
  type: string;
  warnings: string[];
}

function planValue(io: Io, text: string, set: NonNullable<EvaluateOptions['set']>): Collected {
  const columns = Object.entries(set).map(([spelling, value]) => {
    const [, name, typeName] = /^(.*?)(?::(.*))?$/s.exec(spelling)!;
    const type = typeName === undefined ? STRING : parseColumnType(typeName).type;
    const isNull = value === null || (value === '' && type.kind !== 'text');
    return {
      name,
      expression: isNull ? constant(null, type) : cast(constant(String(value), STRING, true), type),
    };
  });
  const number = scanNumbers(io, 1, columns.length + 1);
  const row = columns.length > 0 ? derive(io, number, columns) : number;
  const expression = new Checker(io).check(text, [], scopeOf(passedThrough(row.schema)));
  return planCollect(io, derive(io, row, [{ name: 'the expression', expression }]), () => ({
    isWhole: true,
  }));
}

/** Any parameter may be given, and none needs a value unless the expression uses it. */
function surroundings({ job, dialect, params = {}, ...options }: EvaluateOptions): Definition {
  const own = job === undefined ? builtInJob('eval', {}, options) : definitionAt(job, options);
  const given = Object.keys(params)
    .filter((name) => !own.parameters.some((known) => [name, `$${name}`].includes(known.name)))
    .map((name) => ({ name, value: null }));
  return {
    ...own,
    kind: 'job',
    members: {},
    settings: {},
    clock: clockFor(own, options),
    dialect: dialect ?? own.dialect,
    parameters: [...own.parameters, ...given].map((declaration) => ({ ...declaration, shared: true })),
  };
}

/** It may call the project's routines and functions. `SurrogateKey` makes no key. */
export async function evaluate(expression: string, options: EvaluateOptions = {}): Promise<Evaluated> {
  const viewer = {
    links: [],
    plan: (io: Io) => planValue(io, expression, options.set ?? {}),
    isEnough: () => true,
  };
  const { seen, warnings, hideSecrets } = await look(
    surroundings(options),
    { ...options, nodes: 1 },
    () => viewer,
  ).catch((error: unknown) => {
    throw amended(asRestageError(error), ({ hint }) => ({
      hint: hint?.replace(/\s*Nothing was written\.$/, ''),
    }));
  });
  const [value] = seen.rows[0].cells;
  return { value: value && hideSecrets(value), type: showType(seen.schema[0].type), warnings };
}
