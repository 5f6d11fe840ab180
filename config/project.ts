import { existsSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import * as z from 'zod';
import { connectionUrls, type DeclaredConnections, declaredConnections } from './connections.ts';
import { jobError, type Position, suggest } from './diagnostics.ts';
import { type Document, objectDocument, type Path, readDocument } from './document.ts';
import { checkedRules, type NotifyRule, notifyRules } from './notify.ts';
import { count, parseOptions, text } from './options.ts';
import { type Declaration, parameterDefaults, parameterValue, refuseUndeclared } from './parameters.ts';
import { sparkOption, type SparkSettings } from './spark.ts';

export const PROJECT_FILE = 'restage.yaml';

export const dialectOption = () =>
  z
    .enum(['parallel', 'server'])
    .optional()
    .describe('The rules of its expressions. The default is parallel.');

export type Dialect = z.output<ReturnType<typeof dialectOption>>;

export interface ExpressionText {
  body: string;
  position(offset?: number): Position | undefined;
}

/** A named expression: `Name(a, b)` and its body. */
export interface RoutineText extends ExpressionText {
  head: string;
  dialect: Dialect;
  /** Computed in order, before the body. */
  variables: (ExpressionText & { name: string })[];
}

/** A JavaScript module of the user's own functions, and the setting that names it. */
export interface FunctionModule {
  file: string;
  at?: Position;
}

export interface ProjectChoice {
  /** A folder of the project. Unset: the current one. */
  folder?: string;
  /** One of its environments. Unset: $RESTAGE_ENV. */
  env?: string;
}

export interface Project {
  folder: string;
  /** Absent where the folder merely holds a job. */
  file?: string;
  stateFolder: string;
  parameters: Declaration[];
  routines: RoutineText[];
  functions: FunctionModule[];
  /** The environment in force, and its values, which win over a job's defaults. */
  env?: string;
  overrides: Declaration[];
  connections: DeclaredConnections;
  zone?: string;
  historyDays: number;
  metrics: { folder?: string; pushgateway?: string };
  spark?: Partial<SparkSettings>;
  openLineage?: { url: string; namespace?: string; apiKey?: string };
  /** Absent where it has no rule. */
  notify?: NotifyRule[];
}

export const routineTexts = () =>
  z.record(
    z.string(),
    z.union(
      [
        text(),
        z.strictObject({
          dialect: dialectOption(),
          vars: z.array(z.record(z.string(), text())).optional(),
          expr: text(),
        }),
      ],
      { error: 'expected an expression, or {dialect, vars, expr} where vars is a list of NAME: EXPRESSION' },
    ),
  );

export const modulePaths = () =>
  z
    .union([text(), z.array(text())], { error: 'expected the path of a module, or a list of them' })
    .describe('JavaScript modules that export functions for expressions.');

const values = () => z.record(z.string(), parameterValue());

const perEnvironment = {
  params: parameterDefaults().default({}),
  connections: connectionUrls().default({}),
  metrics: z.strictObject({ folder: text().optional(), pushgateway: text().optional() }).optional(),
  spark: sparkOption().optional(),
  openLineage: z
    .strictObject({ url: text(), namespace: text().optional(), apiKey: text().optional() })
    .optional(),
  notify: notifyRules().optional(),
};

const projectOptions = z.strictObject({
  ...perEnvironment,
  paramSets: z
    .record(
      z.string(),
      z.strictObject({ params: parameterDefaults(), values: z.record(z.string(), values()).default({}) }),
    )
    .default({}),
  environments: z
    .record(z.string(), z.strictObject({ ...perEnvironment, state: text().optional() }).nullable())
    .default({}),
  zone: text().optional(),
  historyDays: count(1).default(400),
  routines: routineTexts().default({}),
  functions: modulePaths().nullish(),
  state: text().default('state'),
});

export function declaredParameters(
  document: Document,
  params: z.output<ReturnType<typeof parameterDefaults>>,
  path: Path = ['params'],
): Declaration[] {
  return Object.entries(params).map(([name, given]) => {
    const isPlain = typeof given !== 'object' || given === null || Array.isArray(given);
    const { default: value = null, ...about } = isPlain ? { default: given } : given;
    return { name, value, ...about, at: document.position([...path, name]) };
  });
}

/** A set is a parameter that chooses among lists of values, and the parameters SET.NAME that take them. */
function declaredSets(document: Document, sets: z.output<typeof projectOptions>['paramSets']): Declaration[] {
  return Object.entries(sets).flatMap(([set, { params, values: choices }]) => {
    const at = document.position(['paramSets', set]);
    refuseUndeclared(Object.values(choices).flatMap(Object.keys), Object.keys(params), at);
    const members = declaredParameters(document, params, ['paramSets', set, 'params']);
    return [
      { name: set, value: '', choices, at },
      ...members.map((member) => ({ ...member, name: `${set}.${member.name}` })),
    ];
  });
}

export function declaredRoutines(
  document: Document,
  routines: z.output<ReturnType<typeof routineTexts>>,
  dialect?: Dialect,
): RoutineText[] {
  return Object.entries(routines).map(([head, routine]) => {
    const textAt = (body: string, ...path: Path): ExpressionText => ({
      body,
      position: (offset) => document.position(['routines', head, ...path], offset),
    });
    if (typeof routine === 'string') return { head, dialect, variables: [], ...textAt(routine) };
    const variables = (routine.vars ?? []).flatMap((entry, index) =>
      Object.entries(entry).map(([name, body]) => ({ name, ...textAt(body, 'vars', index, name) })),
    );
    return { head, dialect: routine.dialect ?? dialect, variables, ...textAt(routine.expr, 'expr') };
  });
}

export function declaredFunctions(
  document: Document,
  folder: string,
  paths?: string | string[] | null,
): FunctionModule[] {
  return [paths ?? []].flat().map((path, index) => ({
    file: resolve(folder, path),
    at: document.position(['functions', index]),
  }));
}

export function nearestProjectFile(folder: string): string | undefined {
  if (existsSync(join(folder, PROJECT_FILE))) return join(folder, PROJECT_FILE);
  return dirname(folder) === folder ? undefined : nearestProjectFile(dirname(folder));
}

/** The nearest folder upward that holds restage.yaml, or else this folder. */
export function findProject(start: string, env = process.env.RESTAGE_ENV || undefined): Project {
  const file = nearestProjectFile(resolve(start));
  const folder = file ? dirname(file) : resolve(start);
  const document = file ? readDocument(file, 'project file') : objectDocument({});
  const options = parseOptions(projectOptions, document.value ?? {}, document.position);
  if (env !== undefined && !Object.hasOwn(options.environments, env))
    throw jobError(`there is no environment ${env}`, {
      at: file ? { file } : undefined,
      hint: suggest(env, Object.keys(options.environments)),
    });
  const own = env === undefined ? undefined : options.environments[env];
  const shared = (declarations: Declaration[]): Declaration[] =>
    declarations.map((one) => ({ ...one, shared: true }));
  const spark = own?.spark ?? options.spark;
  const metrics = own?.metrics ?? options.metrics;
  const connections = declaredConnections({ ...options.connections, ...own?.connections }, folder);
  const notifyPath = [...(own?.notify ? ['environments', env!] : []), 'notify'];
  return {
    folder,
    file,
    env,
    stateFolder: resolve(
      folder,
      own?.state ?? (env === undefined ? options.state : join(options.state, 'env', env)),
    ),
    parameters: shared([
      ...declaredSets(document, options.paramSets),
      ...declaredParameters(document, options.params),
    ]),
    overrides: shared(declaredParameters(document, own?.params ?? {}, ['environments', env!, 'params'])),
    connections,
    zone: options.zone,
    historyDays: options.historyDays,
    metrics: { ...metrics, folder: metrics?.folder && resolve(folder, metrics.folder) },
    spark: spark?.submit?.includes('/') ? { ...spark, submit: resolve(folder, spark.submit) } : spark,
    openLineage: own?.openLineage ?? options.openLineage,
    notify: checkedRules(own?.notify ?? options.notify, connections, (path) =>
      document.position([...notifyPath, ...path]),
    ),
    routines: declaredRoutines(document, options.routines),
    functions: declaredFunctions(document, folder, options.functions),
  };
}
