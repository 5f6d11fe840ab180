// A sequence while it is converted, and the names that its expressions may read.
import { textConstant } from '../../converted.ts';
import { checkNextKeys } from '../basic/next-keys.ts';
import { nameOf } from '../block.ts';
import { Conversion } from '../conversion.ts';
import type { Design, Stage } from '../design.ts';
import { isSecretName, isSecretParameter, parametersIn, setsOf } from '../parameters.ts';
import { withoutPasswords } from '../passwords.ts';
import { plainName } from '../repository.ts';
import { Graph, kindOf } from './graph.ts';

const JOB_STATUS: Record<string, number> = {
  ...{ RUNNING: 0, RUNOK: 1, RUNWARN: 2, RUNFAILED: 3, VALOK: 11, VALWARN: 12, VALFAILED: 13 },
  ...{ RESET: 21, CRASHED: 96, STOPPED: 97, NOTRUNNABLE: 98, NOTRUNNING: 99 },
};
const RESULT = /^\$(JobStatus|UserStatus|JobName|ReturnValue|CommandOutput|Err(Source|Number|Message))$/;
export const QUOTED = /'[^']*'|"[^"]*"/g;

export const stepName = ({ name }: { name: string }): string => plainName(name);

/** Those of a Routine activity, which later activities may read as the routine has left them. */
export const argumentsOf = (activity?: Stage): string[] =>
  activity && kindOf(activity) === 'routine' ? (activity.record.lists.ParameterValues ?? []).map(nameOf) : [];

export const counterOf = (loop: Stage): string => `${stepName(loop)}.$Counter`;

export const parametersOf = ({ root }: Design): string[] => parametersIn(root).map(nameOf);

export class Sequence extends Conversion {
  readonly graph = new Graph(this.design);
  /** The variables that hold a secret, or are made from one. */
  readonly secrets = new Set<string>();
  /** The name of each user variable, by DataStage's ACTIVITY.NAME. */
  readonly variables = this.#nameVariables();

  /** One of the boxes under "Compilation options". */
  hasOption(option: RegExp): boolean {
    return option.test(this.design.root.values.JobSeqCodeGenOpts ?? '');
  }

  /** For #NAME# in a setting. */
  readonly resolve = (name: string): string | undefined => {
    const [head, result = ''] = name.split(/\.(?=\$)/);
    const activity = this.#activity(head);
    if (activity && RESULT.test(result)) return `${stepName(activity)}.${result}`;
    if (activity && result === '$Counter' && kindOf(activity) === 'loop') {
      const reader = this.#activity(this.place);
      if (reader && !this.graph.loopsAfter(reader).includes(activity))
        this.gap('expression', '$Counter', `it reads ${name} outside that loop`);
      return counterOf(activity);
    }
    const [routine, argument] = name.split('.');
    if (argumentsOf(this.#activity(routine)).includes(argument)) return `${plainName(routine)}.${argument}`;
    const isSet = setsOf(this.design).includes(name) && this.repository.parameterSets.has(name);
    return isSet ? name : this.variables.get(name);
  };

  isName(name: string): boolean {
    return this.resolve(name) !== undefined || this.hasParameter(name);
  }

  formula(raw: string): string {
    checkNextKeys(this, raw, (name) => name === 'DSJobName' || this.isName(name));
    const mapped = raw.replace(QUOTED, (quoted) => {
      const [quote, text] = [quoted[0], this.repository.mapPath(quoted.slice(1, -1))];
      const plain = withoutPasswords(text, () => `${quote} : ${this.addSecret('password')} : ${quote}`);
      return plain === text ? quote + text + quote : `(${quote}${plain}${quote})`;
    });
    return this.expression(mapped, (name) => this.resolve(name) ?? this.#constant(name));
  }

  /** A trigger belongs to the activity that it leaves, and not to the one that is being converted. */
  formulaAfter(source: Stage, raw: string): string {
    const { place } = this;
    this.place = source.name;
    const formula = this.formula(raw);
    this.place = place;
    return formula;
  }

  readsSecret(formula: string): boolean {
    const names = formula.match(/[\p{L}\p{N}_$.]+/gu) ?? [];
    return names.some((name) => this.secrets.has(name) || isSecretParameter(this, name));
  }

  /** Whether what is given for a secret is the secret itself, and not a way to get it. */
  isSpeltOut(raw: string): boolean {
    const code = raw.replace(QUOTED, '');
    const isCall = /^[\p{L}_][\p{L}\p{N}_.]*\(.*\)$/su.test(code) && code !== raw;
    return !isCall && !code.split(/[\s:(),#]+/).some((name) => this.isName(name));
  }

  holdsSecret(name: string, raw: string): boolean {
    return isSecretName(name) && !/^["'](\/|[a-z]:\\)/i.test(raw);
  }

  #activity(name: string): Stage | undefined {
    return this.graph.activities.find((own) => own.name === name);
  }

  #constant(name: string): string | undefined {
    const [head, rest] = name.split('.');
    if (head === 'DSJS' && Object.hasOwn(JOB_STATUS, rest)) return String(JOB_STATUS[rest]);
    const routine = this.#activity(head)?.record.values.Routinename;
    return routine && rest === '$RoutineName' ? textConstant(routine) : undefined;
  }

  /** A variable keeps its activity's name where its own is not unique: a job would take it for its parameter. */
  #nameVariables(): Map<string, string> {
    const all = this.graph.activities.flatMap((activity) =>
      (activity.record.lists.Variables ?? []).map(({ values }) => ({ activity, name: values.Name ?? '' })),
    );
    const taken = new Set(
      [...this.repository.designs.values()].flatMap(parametersOf).map((own) => own.replace(/^\$/, '')),
    );
    const isFree = (name: string): boolean =>
      !taken.has(name) && !name.startsWith('DS') && all.filter((own) => own.name === name).length === 1;
    return new Map(
      all.map(({ activity, name }) => [
        `${activity.name}.${name}`,
        isFree(name) ? name : `${stepName(activity)}.${name}`,
      ]),
    );
  }
}
