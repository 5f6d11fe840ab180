// Walks through a sequence without running it, and finds its mistakes and its jobs.
import { requireConnection } from '../../../config/connections.ts';
import {
  asRestageError,
  jobError,
  placing,
  type RestageError,
  suggest,
  together,
} from '../../../config/diagnostics.ts';
import { type Path, settingsIn } from '../../../config/document.ts';
import { connectionNameOf, type Envelope, mailboxesOf } from '../../../config/mail.ts';
import { type Parameters, referencesIn, refuseUndeclared } from '../../../config/parameters.ts';
import { secretArgumentError, type Secrets } from '../../../config/secrets.ts';
import { isUnknown, Unknown } from '../../../config/unknown.ts';
import { parseExpression, type Syntax } from '../../expression/syntax.ts';
import { systemVariableNames } from '../../expression/system-variables.ts';
import { bind, type Bound, commandOf, passedOn, refersToUnknown } from '../bound.ts';
import { orUndefined } from '../../../config/or-undefined.ts';
import { checkSql } from '../job-sql.ts';
import type { Definition } from '../definition.ts';
import { refuseShownKeys } from '../hmac-keys.ts';
import { definitionFor, innerLevel, levelOf, withValues } from './levels.ts';
import {
  actionOf,
  isComputed,
  itemsOf,
  namesOf,
  type Step,
  type StepLevel,
  stepsOf,
  TRIGGERS,
} from './steps.ts';

/** What a step leaves for others, as STEP.NAME; beside `rows.LINK`. */
const RESULTS = [
  '$JobStatus',
  '$UserStatus',
  '$JobName',
  '$ReturnValue',
  '$CommandOutput',
  '$Completed',
  '$ErrSource',
  '$ErrNumber',
  '$ErrMessage',
];

const ITEMS_CHECKED_MAX = 200;

/** The names that will have values only in the run: of steps, and of variables. */
type SetInRun = ReturnType<typeof namesOf>;

function isSetInRun({ steps, variables }: SetInRun, name: string): boolean {
  const [step, ...rest] = name.split('.');
  return (
    variables.includes(name) ||
    (steps.includes(step) && (rest[0] === 'rows' || RESULTS.includes(rest.join('.'))))
  );
}

const needsRun = (later: SetInRun, settings: unknown): boolean =>
  referencesIn(settings).some((name) => isSetInRun(later, name));

const namesIn = (syntax: Syntax): string[] =>
  syntax.kind === 'call'
    ? syntax.args.flatMap(namesIn)
    : syntax.kind === 'name' || syntax.kind === 'parameter'
      ? [syntax.text]
      : [];

/** Its connection and its addresses, as far as they are known before the run. */
function checkMail(level: StepLevel, step: Step, mail: Envelope, later: SetInRun): void {
  const { connection, to, cc, bcc, from } = settingsIn(step.action.mail);
  const isKnown = (written: unknown): boolean =>
    !needsRun(later, written) && !refersToUnknown(level, written);
  placing(
    () => step.position(['mail']),
    () => {
      if (isKnown(connection)) requireConnection(connectionNameOf(mail), level.definition.connections);
      if (isKnown([to, cc, bcc, from])) mailboxesOf(mail);
    },
  );
}

export class SequenceWalk {
  /** The jobs whose parameters are all known beforehand, in an order in which they can run. */
  readonly jobs: Bound[] = [];
  /** The sequences that it runs, and itself. */
  readonly sequences: Bound[] = [];
  /** The parameters of all its jobs. */
  readonly declared = new Set<string>();
  /** The commands of its steps, with 0 for the values that only the run gives. */
  readonly commands: string[][] = [];
  /** False where only the run can tell some job or its parameters. */
  isComplete = true;
  /** The jobs and sequences that get some parameters only in the run. Those are given as unknown. */
  readonly lateSteps: { definition: Definition; given: Parameters }[] = [];
  /** Set where it may run jobs that are neither among `jobs` nor among `lateSteps`. */
  hidesJobs = false;
  readonly #itemsMax: number;
  readonly #errors: RestageError[] = [];
  readonly #secrets: Secrets;

  /** With a step, `whole` is its level, and only that step is looked at. */
  constructor(whole: Bound, secrets: Secrets, step?: Step, itemsMax = ITEMS_CHECKED_MAX) {
    this.#itemsMax = itemsMax;
    this.#secrets = secrets;
    if (step) this.#visitStep(whole as StepLevel, step, namesOf((whole as StepLevel).members));
    else this.#visit(whole, [], { steps: [], variables: [] });
    if (this.#errors.length > 0) throw together(this.#errors);
  }

  /** Undefined where the step has a mistake. */
  static ofStep(level: StepLevel, step: Step, secrets: Secrets): SequenceWalk | undefined {
    return orUndefined(() => new SequenceWalk(level, secrets, step));
  }

  #visit(bound: Bound, above: StepLevel['above'], { variables }: SetInRun): void {
    const { definition, parameters } = bound;
    refuseShownKeys(definition, parameters, this.#secrets);
    for (const { name } of definition.parameters) this.declared.add(name);
    if (definition.kind === 'sequence') {
      this.sequences.push(bound);
      return this.#visitLevel(levelOf(bound, above), { steps: [], variables });
    }
    for (const which of ['before', 'after'] as const) commandOf(bound, which);
    checkSql(bound);
    this.jobs.push(bound);
  }

  #visitLevel(level: StepLevel, outer: SetInRun): void {
    const steps = stepsOf(level);
    const own = namesOf(level.members);
    const later = {
      steps: [...outer.steps, ...own.steps],
      variables: [...outer.variables, ...own.variables],
    };
    for (const step of steps) {
      try {
        this.#visitStep(level, step, later);
      } catch (error) {
        this.#errors.push(asRestageError(error));
      }
    }
  }

  #checkExpression(level: StepLevel, step: Step, text: string, path: Path, later: SetInRun): void {
    const { parameters, definition } = level;
    const blame = (message: string): Error => jobError(message, { at: step.position(path) });
    const names = namesIn(parseExpression(text, definition.dialect, blame));
    const known = [...parameters.keys(), ...systemVariableNames];
    const stray = names.find(
      (name) => !known.includes(name) && !known.includes(`$${name}`) && !isSetInRun(later, name),
    );
    if (stray === undefined) return;
    const results = later.steps.flatMap((step) => RESULTS.map((result) => `${step}.${result}`));
    throw jobError(`there is no trigger, parameter or variable ${stray}`, {
      at: step.position(path),
      hint: suggest(stray, [...TRIGGERS, ...known, ...later.variables, ...results]),
    });
  }

  #visitStep(level: StepLevel, step: Step, later: SetInRun): void {
    if (step.when) this.#checkExpression(level, step, step.when, ['when'], later);
    for (const [other, trigger] of step.after)
      if (!TRIGGERS.includes(trigger)) this.#checkExpression(level, step, trigger, ['after', other], later);
    if (step.forEach === undefined) return this.#visitAction(level, step, later);
    if (needsRun(later, step.forEach) || refersToUnknown(level, step.forEach))
      return this.#visitAction(level, step, { ...later, variables: [...later.variables, step.as] });
    const items = itemsOf(level, step);
    if (items.length === 0) this.isComplete = false;
    this.hidesJobs ||= items.length === 0 || items.length > this.#itemsMax;
    // The passes of a long loop differ too little to be worth checking one by one.
    for (const [, values] of items.slice(0, this.#itemsMax))
      this.#visitAction(withValues(level, values), step, later);
  }

  #visitAction(level: StepLevel, step: Step, later: SetInRun): void {
    const zeros = referencesIn(step.action)
      .filter((name) => isSetInRun(later, name))
      .map((name): [string, string] => [name, '0']);
    const action = actionOf({ ...level, parameters: new Map([...level.parameters, ...zeros]) }, step);
    for (const [name, text] of Object.entries(action.variables ?? {}))
      this.#checkExpression(level, step, text, ['variables', name], later);
    if (action.call !== undefined) this.#checkExpression(level, step, action.call, ['call'], later);
    const given = new Map(level.passed);
    for (const [name, value] of Object.entries(action.params)) {
      if (isComputed(value)) this.#checkExpression(level, step, value.expr, ['params', name, 'expr'], later);
      else given.set(name, passedOn(level, value, settingsIn(step.action.params)[name]));
    }
    if (action.command?.some((arg) => this.#secrets.isIn(arg)))
      throw secretArgumentError(step.position(['command']));
    if (action.mail) checkMail(level, step, action.mail, later);
    if (action.steps) this.#visitLevel(innerLevel(level, step, action.steps), later);
    if (action.command) this.commands.push([...action.command, ...Object.values(action.env)]);
    if (action.job === undefined) return;
    if (needsRun(later, step.action.job) || refersToUnknown(level, step.action.job)) {
      this.hidesJobs = true;
      return void (this.isComplete = false);
    }

    const definition = definitionFor(level, action.job);
    const declared = definition.parameters.map(({ name }) => name);
    for (const { name, secret } of definition.parameters) {
      this.declared.add(name);
      if (secret && !isUnknown(level.passed.get(name)))
        for (const value of [level.passed.get(name) ?? []].flat()) this.#secrets.add(String(value));
    }
    if (definition.kind === 'job')
      refuseUndeclared(Object.keys(action.params), declared, step.position(['params']));
    const isLate = Object.values(action.params).some(isComputed) || needsRun(later, step.action.params);
    if (isLate || declared.some((name) => later.variables.includes(name))) {
      for (const name of declared) {
        const written = settingsIn(step.action.params)[name];
        const isSetLate = written === undefined ? later.variables.includes(name) : needsRun(later, written);
        if (isSetLate || isComputed(action.params[name] ?? '')) given.set(name, new Unknown());
      }
      refuseShownKeys(definition, given, this.#secrets);
      this.lateSteps.push({ definition, given });
      return void (this.isComplete = false);
    }
    this.#visit(bind(definition, given, this.#secrets), level.above, later);
    refuseUndeclared(Object.keys(action.params), [...this.declared], step.position(['params']));
  }
}
