// The steps of a sequence: how they are written, and which wait for which.
import * as z from 'zod';
import {
  amended,
  asRestageError,
  jobError,
  type Position,
  type RestageError,
  suggest,
  together,
} from '../../../config/diagnostics.ts';
import type { Path } from '../../../config/document.ts';
import { envelopeOptions, textOrList } from '../../../config/mail.ts';
import { commandLine, count, duration, flag, names, parseOptions, text } from '../../../config/options.ts';
import { type Parameters, parameterValue } from '../../../config/parameters.ts';
import { applyParameters, type Bound, parseSettings } from '../bound.ts';

export const TRIGGERS = ['ok', 'warning', 'failed', 'always', 'otherwise'];

const triggers = z
  .union([z.record(z.string(), text()), names()], { error: 'expected steps, or STEP: TRIGGER' })
  .transform((given) => (Array.isArray(given) ? given.map((name) => [name, 'ok']) : Object.entries(given)));

/** When a step runs. */
const flowOptions = z.object({
  after: triggers.default([]).describe('Steps that must have succeeded; or `{STEP: TRIGGER}`.'),
  join: z
    .enum(['all', 'any'])
    .default('all')
    .describe('Whether all those triggers must fire, or the first is enough.'),
  when: text().optional().describe('An expression that must hold too.'),
  handler: flag()
    .default(false)
    .describe('Runs this step when another fails, unless a trigger handles that failure.'),
  forgive: flag()
    .default(false)
    .describe('On a handler: the sequence ends with a warning after the failures that it handles.'),
  tolerate: flag().default(false).describe('If this step fails, the sequence only ends with a warning.'),
  retries: count().default(0).describe('How many more times a failed step is tried.'),
  retryDelay: duration().prefault('30s').describe('The pause before each retry.'),
  timeout: duration()
    .optional()
    .describe('How long one try may take, such as `90s`, `10m` or `2h`. Default: no limit.'),
  checkpoint: flag()
    .default(true)
    .describe("Whether a resumed run may skip it. Default: the file's `checkpoint`, or else `true`."),
  consumer: flag()
    .optional()
    .describe(
      "Whether it loads a compare's changes, so that the [baseline](guides/nights.md#when-a-baseline-advances) waits for it. Default: detected.",
    ),
  as: text().default('ITEM').describe("The parameter that holds a loop's item."),
  through: text()
    .optional()
    .describe('An inner step. The loop ends after a pass in which that step did not run.'),
  parallel: count(1)
    .optional()
    .describe(
      "How many items of a loop, or inner steps, may run at once. Default: the sequence's `parallel`; 1 for a loop over numbers or split text.",
    ),
});

const values = z.record(z.string(), parameterValue());
const whole = () =>
  text()
    .pipe(z.string().regex(/^-?\d{1,15}$/, { error: 'expected a whole number' }))
    .transform(Number);

const loopOption = z.union(
  [
    z.array(z.union([text(), values])),
    z.strictObject({ from: whole(), to: whole(), step: whole().prefault('1') }),
    z.strictObject({ split: text(), at: text().pipe(z.string().min(1)).default(',') }),
    text(),
  ],
  { error: 'expected a list, {from, to, step} or {split, at}' },
);

export const mailOptions = z.strictObject({
  ...envelopeOptions,
  subject: text().optional().describe("One line. Default: the sequence's name and the step's."),
  body: text().optional().describe('Plain text.'),
  attachments: textOrList()
    .optional()
    .describe(
      "Files or globs, from the sequence's folder. A file that is missing fails the step, and a glob may match none.",
    ),
  report: flag()
    .optional()
    .describe('Adds the status, the rows and the error of each step beside it that has ended.'),
});

/** What a step does. */
const actionOptions = z.strictObject({
  job: text()
    .optional()
    .describe(
      "Runs a job or another sequence. It gets those of this sequence's parameters that it declares.",
    ),
  params: z
    .record(
      z.string(),
      z.union([parameterValue(), z.strictObject({ expr: text() })], {
        error: 'expected a value, a list or {expr}',
      }),
    )
    .default({})
    .describe(
      "Values for the job's parameters, which override the sequence's. `{expr: EXPRESSION}` computes one.",
    ),
  command: commandLine()
    .optional()
    .describe(
      "Runs a program with a list of arguments, in the sequence's folder and with no shell. An exit code other than 0 fails the step.",
    ),
  env: z.record(z.string(), text()).default({}).describe("Variables for the command's environment."),
  wait: text().optional().describe('Waits for a file or a glob, and then until it has stopped changing.'),
  until: z
    .enum(['present', 'absent'])
    .default('present')
    .describe('Whether to wait for the file to come or to go.'),
  still: duration()
    .prefault('5s')
    .describe('How long the file must have gone unchanged; at most half of the timeout.'),
  variables: z
    .record(z.string(), text())
    .optional()
    .describe('Sets parameters for later steps, as `NAME: EXPRESSION`.'),
  call: text()
    .optional()
    .describe(
      "Computes an expression, such as a routine's call. A result other than 0 or blank fails the step.",
    ),
  webhook: text()
    .optional()
    .describe('Posts JSON to this URL. An answer other than 2xx, or none in 30 seconds, fails the step.'),
  headers: z.record(z.string(), text()).default({}).describe("The request's headers."),
  body: z
    .unknown()
    .optional()
    .describe('What to post, as JSON. Default: the sequence, its batch and its failures so far.'),
  mail: mailOptions.optional().describe('Sends a [mail](reference/steps.md#mail).'),
  steps: z.record(z.string(), z.unknown()).optional().describe('Runs steps of its own.'),
  terminate: text().optional().describe('Stops the other steps, and fails the sequence with this message.'),
});

export const stepOptions = actionOptions.extend({
  forEach: loopOption
    .optional()
    .describe('Repeats the step for each item of a list, of `{from, to, step}` or of `{split, at}`.'),
  ...flowOptions.shape,
});

/** Each kind of step, and the settings that go with it. */
export const STEP_KINDS = {
  job: ['params'],
  command: ['env'],
  wait: ['until', 'still'],
  variables: [],
  call: [],
  webhook: ['headers', 'body'],
  mail: [],
  steps: [],
  terminate: [],
} as Record<string, string[]>;

export type Action = z.output<typeof actionOptions>;

export const isComputed = (value: Action['params'][string]): value is { expr: string } =>
  typeof value === 'object' && !Array.isArray(value);

/** A sequence's steps, or a step's own. */
export interface StepLevel extends Bound {
  members: Record<string, unknown>;
  path: Path;
  /** The files of the sequences that it is within. */
  above: (string | undefined)[];
  /** In a loop that goes in order: takes the variables and results that outlast a pass. */
  kept?: Map<string, string>;
}

export interface Step extends z.output<typeof flowOptions> {
  name: string;
  path: Path;
  position(path?: Path): Position | undefined;
  /** As they are written. They may hold values that only the run gives. */
  action: Record<string, unknown>;
  forEach?: unknown;
}

/** OUTER/INNER for a step within another. */
export const stepId = ({ path }: Step): string => path.filter((_, index) => index % 2 === 1).join('/');

/** Whether it is a loop whose passes follow each other. */
export const isOrdered = ({ forEach }: { forEach?: unknown }): boolean =>
  typeof forEach === 'object' && !Array.isArray(forEach);

/** The steps that run only after a failure: handlers, those that wait for `failed`, and those that follow them. */
export function alarmsAmong(steps: Step[]): Set<string> {
  const alarms = new Set<string>();
  const isAlarming = ([other, trigger]: string[]): boolean => trigger === 'failed' || alarms.has(other);
  for (const { name, handler, after, join } of steps)
    if (handler || (after.some(isAlarming) && (join === 'all' || after.every(isAlarming)))) alarms.add(name);
  return alarms;
}

/** The names of the steps that are chosen, and of all those that come after one of them. */
export function withFollowers(steps: Step[], isChosen: (step: Step) => boolean): Set<string> {
  const found = new Set<string>();
  for (const step of steps)
    if (isChosen(step) || step.after.some(([other]) => found.has(other))) found.add(step.name);
  return found;
}

/** The names of some steps and of their variables, with those in their loops that go in order. */
export function namesOf(members: unknown): { steps: string[]; variables: string[] } {
  const steps = Object.entries((members ?? {}) as Record<string, Record<string, unknown> | null>);
  const inner = steps.flatMap(([, own]) => (own && isOrdered(own) ? namesOf(own.steps) : []));
  return {
    steps: [...steps.map(([name]) => name), ...inner.flatMap((own) => own.steps)],
    variables: [
      ...steps.flatMap(([, own]) => Object.keys(own?.variables ?? {})),
      ...inner.flatMap((own) => own.variables),
    ],
  };
}

function parseStep(level: StepLevel, name: string): Step {
  const { definition, members, path: above } = level;
  const path = [...above, 'steps', name];
  const position = (inner: Path = []) => definition.document.position([...path, ...inner]);
  if (!/^[\p{L}\p{N}_-]+$/u.test(name))
    throw jobError("a step's name is letters, digits, hyphens and underscores", { at: position() });
  const settings = parseOptions(z.record(z.string(), z.unknown()), members[name], position);
  const pick = ({ shape }: z.ZodObject) =>
    Object.fromEntries(Object.entries(settings).filter(([setting]) => Object.hasOwn(shape, setting)));
  const unknown = Object.keys(settings).find((setting) => !Object.hasOwn(stepOptions.shape, setting));
  if (unknown)
    throw jobError(`unknown setting: ${unknown}`, {
      at: position([unknown]),
      hint: suggest(unknown, Object.keys(stepOptions.shape)),
    });
  const action = pick(actionOptions);
  const [kind, other] = Object.keys(STEP_KINDS).filter((known) => known in action);
  const stray =
    other ?? Object.keys(action).find((setting) => setting !== kind && !STEP_KINDS[kind]?.includes(setting));
  if (kind && stray) throw jobError(`${stray} does not go with ${kind}`, { at: position([stray]) });
  if (!kind && (stray || !(settings.after || settings.handler)))
    throw jobError(`a step needs one of ${Object.keys(STEP_KINDS).join(', ')}`, { at: position() });
  if (
    settings.through &&
    !(isOrdered(settings) && Object.hasOwn(action.steps ?? {}, String(settings.through)))
  )
    throw jobError('through names one of the steps of a loop that goes in order', {
      at: position(['through']),
    });
  const written = { checkpoint: definition.settings.checkpoint, ...pick(flowOptions) };
  const flow = parseSettings(flowOptions, level, path, written, { verbatim: ['when', 'after'] });
  return { ...flow, name, path, position, action, forEach: settings.forEach };
}

/** In an order in which they can run. */
export function stepsOf(level: StepLevel): Step[] {
  const [ordered, errors, visited] = [[] as Step[], [] as RestageError[], new Set<string>()];
  const visit = (name: string, waiting: string[]): void => {
    if (waiting.includes(name))
      throw jobError(`the steps wait for each other: ${[...waiting, name].join(' after ')}`);
    if (visited.has(name)) return;
    visited.add(name);
    let step: Step | undefined;
    try {
      step = parseStep(level, name);
      if (step.handler && step.after.length > 0)
        throw jobError('a handler waits for failures, not for steps');
      for (const [other] of step.after) {
        if (!Object.hasOwn(level.members, other))
          throw jobError(`there is no step ${other}`, { hint: suggest(other, Object.keys(level.members)) });
        visit(other, [...waiting, name]);
      }
      ordered.push(step);
    } catch (error) {
      errors.push(amended(asRestageError(error), ({ at }) => ({ at: at ?? step?.position(['after']) })));
    }
  };
  for (const name of Object.keys(level.members)) visit(name, []);
  if (errors.length > 0) throw together(errors);
  return ordered;
}

export function actionOf(level: StepLevel, { action, path, position }: Step): Action {
  const [{ steps, params, ...rest }, { clock }] = [action, level.definition];
  const filled = {
    ...(applyParameters(level, path, rest, { verbatim: ['variables', 'call'] }) as object),
    ...(applyParameters(level, path, { params }, { verbatim: ['expr'], clock }) as object),
  };
  return parseOptions(actionOptions, { ...filled, steps }, position);
}

const ITEMS_MAX = 100_000;

/** Each item's name, and the parameters that it sets. */
export function itemsOf(
  level: StepLevel,
  { forEach, as, path, position }: Step,
): [name: string, values: Parameters][] {
  const given = parseSettings(loopOption, level, [...path, 'forEach'], forEach);
  const refuse = (message: string): Error => jobError(message, { at: position(['forEach']) });
  let items =
    typeof given === 'string'
      ? given
          .split(/[,\n]/)
          .map((item) => item.trim())
          .filter(Boolean)
      : given;
  if ('split' in items) {
    const pieces = items.split === '' ? [] : items.split.split(items.at);
    if (pieces.length === 0 || pieces.length > ITEMS_MAX)
      throw refuse(`the list must have 1 to ${ITEMS_MAX} items`);
    const isUnique = new Set(pieces).size === pieces.length && !pieces.includes('');
    return pieces.map((piece, index) => [isUnique ? piece : String(index + 1), new Map([[as, piece]])]);
  }
  if (!Array.isArray(items)) {
    const { from, to, step } = items;
    if (step === 0 || (to - from) / step >= ITEMS_MAX)
      throw refuse(`a loop may have at most ${ITEMS_MAX} items`);
    items = Array.from({ length: Math.floor((to - from) / step) + 1 }, (_, index) =>
      String(from + index * step),
    );
  }
  const all = items.map((item): [string, Parameters] => {
    const own = new Map(typeof item === 'string' ? [[as, item]] : Object.entries(item));
    return [String(own.get(as) ?? [...own.values()][0]), own];
  });
  const seen = new Set<string>();
  const twice = all.find(([name]) => seen.size === seen.add(name).size);
  if (twice) throw refuse(`the loop has the item ${twice[0]} twice`);
  return all;
}
