// Job and sequence files, read as far as they can be without their parameters.
import { basename, dirname, resolve } from 'node:path';
import * as z from 'zod';
import type { Clock } from '../../config/clock.ts';
import { connectionUrls, type DeclaredConnections, declaredConnections } from '../../config/connections.ts';
import { type Document, objectDocument, readDocument } from '../../config/document.ts';
import { commandLine, duration, flag, parseOptions, text } from '../../config/options.ts';
import { type Declaration, parameterDefaults } from '../../config/parameters.ts';
import {
  declaredFunctions,
  declaredParameters,
  declaredRoutines,
  type Dialect,
  dialectOption,
  findProject,
  type FunctionModule,
  modulePaths,
  type Project,
  type RoutineText,
  routineTexts,
} from '../../config/project.ts';
import { rejectsOption } from '../../config/rejects-option.ts';
import { readSettingsFile } from '../../config/settings-file.ts';
import { convertDataX, isDataXJob, refusalOf } from '../import/datax/index.ts';
import { statements } from '../io/sql/options.ts';
import { missingOption, refuseMissing } from './missing.ts';
import { withRejectWrites } from './reject-files.ts';

const scheduleOptions = z.strictObject({
  cron: text().describe('Six fields: second, minute, hour, day of the month, month, day of the week.'),
  zone: text().optional(),
  start: z.enum(['next-day', 'immediate']).default('next-day'),
  independent: flag()
    .default(false)
    .describe('Whether an instance may start while an earlier one stands failed.'),
  lateAfter: duration()
    .optional()
    .describe('How long after a scheduled time its night is late, unless it is loaded. Default: 2h.'),
});

const common = {
  description: text().optional(),
  dialect: dialectOption(),
  missing: missingOption,
  params: parameterDefaults().nullish(),
  routines: routineTexts().nullish(),
  functions: modulePaths().nullish(),
  schedule: scheduleOptions.optional(),
  businessDate: text()
    .optional()
    .describe(
      'The parameter that holds its [business date](guides/nights.md#what-a-night-is), as in "#DAY#".',
    ),
  userStatus: text().optional().describe('An expression, whose value at the end is kept with the run.'),
};
const settings = z.record(z.string(), z.unknown());

const scripts = () => z.record(z.string(), statements()).optional();

const jobSqlOption = z
  .strictObject({ before: scripts(), after: scripts(), repeatable: flag().optional() })
  .optional()
  .describe(
    '[SQL to run](reference/connectors/databases.md#sql-before-and-after-a-job) before and after its stages.',
  );

export const jobOptions = z.strictObject({
  ...common,
  before: commandLine().optional().describe('A command to run first.'),
  after: commandLine().optional().describe('A command to run once the outputs are published.'),
  sql: jobSqlOption,
  connections: connectionUrls().optional().describe("URLs by name. The project's win over them."),
  checks: settings
    .optional()
    .describe(
      'LINK, sum(LINK.COLUMN), or several with + between them: {atLeast, atMost, of, equals, severity}.',
    ),
  rejects: rejectsOption,
  stages: settings,
});

export const sequenceOptions = z.strictObject({
  ...common,
  parallel: text().optional().describe('How many steps may run at once.'),
  checkpoint: flag().optional().describe('What its steps have, where they do not set it.'),
  steps: settings,
});

type Settings = Partial<z.output<typeof jobOptions> & z.output<typeof sequenceOptions>>;

export interface Definition {
  kind: 'job' | 'sequence';
  name: string;
  /** Absent for one that was given as an object. */
  file?: string;
  /** Where its relative paths start. */
  folder: string;
  project: Project;
  document: Document;
  /** The project's, and then its own. */
  parameters: Declaration[];
  dialect: Dialect;
  routines: RoutineText[];
  functions: FunctionModule[];
  connections: DeclaredConnections;
  /** All that its file says, before any parameter is put in. */
  settings: Settings;
  clock: Clock;
  /** Set in a check. The function that it gives is told of each parameter whose value is unknown until the run. */
  onUnknown?(user: Definition): (declaration: Declaration) => void;
  /** Set where its settings are to be taken as they are, with no parameters put in. */
  isLiteral?: boolean;
  /** Set where it is only to be drawn, so that it and its containers may have `missing`. */
  isDraft?: boolean;
  /** For another product's job: where running it here differs. */
  notes?: string[];
  /** Its stages or steps, unchecked. */
  members: Record<string, unknown>;
}

/** What the jobs of one run have in common. */
interface LoadOptions extends Pick<Definition, 'onUnknown' | 'isDraft'> {
  env?: string;
  clock?: Clock;
  /** Where it is known already. */
  project?: Project;
}

function define(
  document: Document,
  name: string,
  folder: string,
  { env, clock, onUnknown, isDraft, project: known }: LoadOptions,
  file?: string,
): Definition {
  if (!isDraft) refuseMissing(document, folder);
  const project = known ?? findProject(folder, env);
  const isSequence = typeof document.value === 'object' && 'steps' in (document.value ?? {});
  const options: Settings = parseOptions(
    isSequence ? sequenceOptions : jobOptions,
    document.value,
    document.position,
  );
  return {
    kind: isSequence ? 'sequence' : 'job',
    name,
    file,
    folder,
    project,
    ...withRejectWrites(document, { ...options, stages: (options.steps ?? options.stages)! }),
    parameters: [
      ...project.parameters,
      ...declaredParameters(document, options.params ?? {}),
      ...project.overrides,
    ],
    settings: options,
    onUnknown,
    isDraft,
    clock: clock ?? { atMs: Date.now(), zone: options.schedule?.zone ?? project.zone },
    dialect: options.dialect,
    routines: [...project.routines, ...declaredRoutines(document, options.routines ?? {}, options.dialect)],
    functions: [...project.functions, ...declaredFunctions(document, folder, options.functions)],
    connections: { ...declaredConnections(options.connections ?? {}, folder), ...project.connections },
  };
}

export const withoutYaml = (name: string): string => name.replace(/\.ya?ml$/i, '');

export const jobNameOf = (file: string): string => withoutYaml(basename(file));

export const defineIn = (file: string, document: Document, shared: LoadOptions): Definition =>
  define(document, jobNameOf(file), dirname(file), shared, file);

export function loadDefinition(
  job: string | object,
  folder = process.cwd(),
  shared: LoadOptions = {},
): Definition {
  if (typeof job !== 'string') return define(objectDocument(job), 'job', folder, shared);
  const file = resolve(folder, job);
  const text = readSettingsFile(file, 'job file');
  if (!isDataXJob(file, text)) return defineIn(file, readDocument(file, 'job file', text), shared);
  const converted = convertDataX(file, text, String, true);
  if (converted.gaps.length > 0) throw refusalOf(file, converted);
  const document = { value: converted.content, position: () => ({ file }) };
  return { ...define(document, converted.name, dirname(file), shared, file), notes: converted.notes };
}
