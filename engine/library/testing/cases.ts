// Runs one case, and says what is wrong with its outcome.
import { dirname, resolve } from 'node:path';
import { DAY_MS } from '../../../config/clock.ts';
import { asRestageError, jobError, placing, type Position, showValue } from '../../../config/diagnostics.ts';
import type { Path } from '../../../config/document.ts';
import { parseOptions } from '../../../config/options.ts';
import type { Allowance } from '../../contract/night.ts';
import { clockFor } from '../../jobs/cron.ts';
import type { Definition } from '../../jobs/definition.ts';
import { asDate, clockDate } from '../../nights/ledger/dates.ts';
import { definitionAt } from '../../nights/prepare.ts';
import { asCsv, parseRows } from '../develop/csv.ts';
import { evaluate } from '../develop/evaluate.ts';
import { visible } from '../develop/table.ts';
import type { ProjectLineage } from '../lineage/project.ts';
import { type ContainerJob, containerJob, linkInJob, withoutContainerJob } from './container-job.ts';
import { type Differences, differencesOf, inColumnsOf, showDifferences, spellingFor } from './differences.ts';
import { Sandbox, type Trial } from './sandbox.ts';
import {
  type JobCase,
  jobCaseOptions,
  type Night,
  type TestFile,
  type ValueCase,
  valueCaseOptions,
} from './test-file.ts';
import type { Update } from './update-file.ts';

export interface Outcome {
  failures: string[];
  differences: Differences[];
  warnings: string[];
  /** With `update`: what came out, for the settings that expect something else. */
  updates: Update[];
}

export interface CaseContext {
  test: TestFile;
  env?: string;
  signal?: AbortSignal;
  update?: boolean;
  project(): Promise<ProjectLineage>;
}

export class Case {
  readonly outcome: Outcome = { failures: [], differences: [], warnings: [], updates: [] };
  readonly #context: CaseContext;
  readonly #path: Path;

  constructor(context: CaseContext, index: number) {
    this.#context = context;
    this.#path = ['cases', index];
  }

  /** It rejects where the case itself has a mistake. */
  async run(settings: Record<string, unknown>): Promise<void> {
    const position = (path: Path) => this.#position([...this.#path, ...path]);
    if ('eval' in settings) return this.#runValue(parseOptions(valueCaseOptions, settings, position));
    await this.#runJob(parseOptions(jobCaseOptions, settings, position)).catch((error: unknown) => {
      throw withoutContainerJob(asRestageError(error));
    });
  }

  #position(path: Path): Position | undefined {
    return this.#context.test.document.position(path);
  }

  /** Gives what the work gave, unless it failed or was to. */
  async #held<Result>(
    work: () => Promise<Result>,
    fails: string | undefined,
    label = '',
  ): Promise<Result | undefined> {
    const words = fails === 'true' ? '' : fails;
    try {
      const result = await work();
      if (words === undefined) return result;
      this.outcome.failures.push(
        `${label}it succeeded, and was to fail${words && ` with ${showValue(words)}`}`,
      );
    } catch (thrown) {
      const { kind, message, diagnostics } = withoutContainerJob(asRestageError(thrown));
      if (kind === 'stopped') throw thrown;
      const shown = message.replace(/\s*Nothing was written\.$/, '');
      // Any failure will do only if it is the data's: a misspelt setting or a missing file must not pass for one.
      const isOfData = kind !== 'job' && !diagnostics.some(({ isAbsent }) => isAbsent);
      if (words === undefined || (words === '' && !isOfData)) this.outcome.failures.push(label + shown);
      else if (!message.includes(words))
        this.outcome.failures.push(`${label}it was to fail with ${showValue(words)}, but said:\n${shown}`);
    }
    return undefined;
  }

  #requireExpectation(path: Path, expects: boolean, fails?: string): void {
    const at = this.#position(path);
    if (expects && fails !== undefined) throw jobError('give either expect or fails', { at });
    if (!expects && fails === undefined && !this.#context.update)
      throw jobError('it expects nothing', { at, hint: 'Give expect or fails, or run with --update.' });
  }

  async #runValue({ eval: text, params, bizdate, set, expect, fails }: ValueCase): Promise<void> {
    const { test, env, signal, update } = this.#context;
    this.#requireExpectation(this.#path, expect !== undefined, fails);
    const options = {
      folder: dirname(test.file),
      job: test.job,
      params: { ...test.params, ...params },
      bizdate,
      set,
      env,
      signal,
    };
    const result = await this.#held(() => evaluate(text, options), fails);
    if (!result) return;
    const { value, type } = result;
    if (expect !== undefined && spellingFor({ type, nullable: true })(expect) === value) return;
    if (update) this.outcome.updates.push([[...this.#path, 'expect'], value]);
    else this.outcome.failures.push(`expected ${visible(expect!)}, and got ${visible(value)}`);
  }

  async #runJob({ nights: own, nodes, ...whole }: JobCase): Promise<void> {
    if (own && (whole.expect ?? whole.fails ?? whole.bizdate) !== undefined)
      throw jobError('with nights, each night has its own bizdate, expect and fails', {
        at: this.#position(this.#path),
      });
    const nights = own ?? [whole];
    const sandbox = new Sandbox(this.#context.project);
    try {
      for (const [index, night] of nights.entries()) {
        const path = own ? [...this.#path, 'nights', index] : this.#path;
        const isLast = index === nights.length - 1;
        if (isLast || night.expect)
          this.#requireExpectation(path, Object.keys(night.expect ?? {}).length > 0, night.fails);
        const shared = {
          params: { ...whole.params, ...night.params },
          allow: [...whole.allow, ...night.allow],
        };
        const trial = this.#trialOf(
          { ...night, ...shared, given: { ...whole.given, ...night.given } },
          path,
          nights.length - 1 - index,
        );
        const position: Trial['position'] = ([setting, name, ...rest]) =>
          this.#position([
            ...(setting === 'given' && !Object.hasOwn(night.given, name) ? this.#path : path),
            setting,
            name,
            ...rest,
          ]);
        const links =
          night.expect || !isLast || night.fails !== undefined ? Object.keys(night.expect ?? {}) : undefined;
        await this.#runNight(
          sandbox,
          { ...trial, position },
          links,
          night,
          path,
          nodes,
          own && `night ${index + 1}: `,
        );
        if (this.outcome.failures.length > 0) break;
      }
    } finally {
      this.outcome.warnings.push(...sandbox.warnings);
      sandbox.remove();
    }
  }

  async #runNight(
    sandbox: Sandbox,
    trial: Trial,
    names: string[] | undefined,
    night: Night,
    path: Path,
    nodes: number,
    label = '',
  ): Promise<void> {
    const { outputs } = trial;
    const inJob = (name: string): string => (outputs ? linkInJob(name, outputs) : name);
    const wanted = names ?? outputs;
    const links = await this.#held(
      sandbox.prepare({ ...trial, links: wanted?.map(inJob) }, nodes),
      night.fails,
      label,
    );
    if (sandbox.mistake) throw sandbox.mistake;
    for (const [index, rows] of links?.entries() ?? []) {
      const link = { ...rows, link: wanted?.[index] ?? rows.link };
      const { rows: text = '', ordered = false } = night.expect?.[link.link] ?? {};
      const setting = [...path, 'expect', link.link];
      placing(
        () => this.#position(setting),
        () => {
          const found = differencesOf(text, ordered, link);
          if (this.#context.update && (found || text.trim() === ''))
            this.outcome.updates.push([setting, asCsv(inColumnsOf(parseRows(text, 1)[0], link))]);
          else if (found) {
            this.outcome.differences.push(found);
            this.outcome.failures.push(label + showDifferences(found));
          }
        },
      );
    }
  }

  /** A night that is told no date comes so many days before yesterday as it has nights after it. */
  #trialOf(
    { params: own, bizdate: told, allow, given }: Night,
    path: Path,
    nightsAfter: number,
  ): Omit<Trial, 'position'> {
    const { test, env, signal } = this.#context;
    const params = { ...test.params, ...own };
    const [folder, isDated] = [dirname(test.file), Object.values(params).some((value) => asDate(value))];
    const loaded =
      test.container === undefined
        ? this.#job(folder, path)
        : containerJob(resolve(folder, test.container), params, folder, env);
    const isOneOfSeveral = path.includes('nights') && !isDated;
    const bizdate =
      told ??
      (isOneOfSeveral
        ? clockDate({ ...loaded.definition.clock, atMs: Date.now() - nightsAfter * DAY_MS })
        : undefined);
    const definition = { ...loaded.definition, clock: clockFor(loaded.definition, { bizdate }) };
    const lacking = loaded.inputs?.find((name) => !Object.hasOwn(given, name));
    if (lacking)
      throw jobError(`the container's input ${lacking} must be given`, { at: this.#position(path) });
    const options = {
      params: loaded.inputs ? {} : params,
      bizdate,
      allow: allow as Allowance[],
      env,
      signal,
    };
    return { definition, given, options, outputs: loaded.outputs };
  }

  #job(folder: string, path: Path): Partial<ContainerJob> & { definition: Definition } {
    const { test, env } = this.#context;
    if (test.job !== undefined) return { definition: definitionAt(test.job, { folder, env }) };
    throw jobError('this case needs a job or a container, named at the top of the file', {
      at: this.#position(path),
    });
  }
}
