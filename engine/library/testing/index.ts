// Runs a project's test files.
import { statSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { asRestageError, jobError } from '../../../config/diagnostics.ts';
import { findProject, type ProjectChoice } from '../../../config/project.ts';
import { isTestFile, yamlFiles } from '../../jobs/job-files.ts';
import { ProjectLineage } from '../lineage/project.ts';
import { Case, type CaseContext } from './cases.ts';
import type { Differences } from './differences.ts';
import { readTestFile } from './test-file.ts';
import { type Update, updateFile } from './update-file.ts';

export interface TestOptions extends ProjectChoice {
  /** Writes what came out into the files, in place of what was expected. */
  update?: boolean;
  /** Runs only the cases whose names have this text. */
  only?: string;
  signal?: AbortSignal;
  onResult?(result: TestResult): void;
}

export interface TestResult {
  file: string;
  line?: number;
  name: string;
  /** `broken` says that the case, or its file, has a mistake. */
  status: 'passed' | 'updated' | 'failed' | 'broken';
  seconds: number;
  /** What is wrong, with a table of the cells that differ. */
  message?: string;
  differences: Differences[];
  warnings: string[];
}

async function* resultsOf(
  file: string,
  options: TestOptions,
  project: CaseContext['project'],
): AsyncGenerator<TestResult> {
  const test = readTestFile(file);
  const updates: Update[] = [];
  for (const [index, settings] of test.cases.entries()) {
    const name = String(settings.name ?? settings.eval ?? `case ${index + 1}`);
    if (!name.includes(options.only ?? '')) continue;
    const [own, startedMs] = [new Case({ ...options, test, project }, index), performance.now()];
    const mistake = await own.run(settings).then(() => undefined, asRestageError);
    if (mistake?.kind === 'stopped') throw mistake;
    const { failures, differences, warnings, updates: found } = own.outcome;
    const status = mistake
      ? 'broken'
      : failures.length > 0
        ? 'failed'
        : found.length > 0
          ? 'updated'
          : 'passed';
    if (status === 'updated') updates.push(...found);
    yield {
      ...{ file, line: test.document.position(['cases', index])?.line, name, status, differences, warnings },
      seconds: (performance.now() - startedMs) / 1000,
      message: mistake?.message ?? (failures.join('\n') || undefined),
    };
  }
  if (updates.length > 0) updateFile(test, updates);
}

async function testFilesAt(paths: string[], { folder = '.', env }: TestOptions): Promise<string[]> {
  const within = async (start: string, prefix: string): Promise<string[]> =>
    (await yamlFiles(findProject(start, env))).filter((file) => isTestFile(file) && file.startsWith(prefix));
  if (paths.length === 0) return within(folder, '');
  const found = paths
    .map((path) => resolve(folder, path))
    .map((path) =>
      statSync(path, { throwIfNoEntry: false })?.isDirectory() ? within(path, join(path, '/')) : [path],
    );
  return [...new Set((await Promise.all(found)).flat())];
}

/** Runs the cases of some test files or folders, or of all the project's. A case that fails is a result, and no error. */
export async function runTests(paths: string[] = [], options: TestOptions = {}): Promise<TestResult[]> {
  const [results, projects] = [[] as TestResult[], new Map<string, Promise<ProjectLineage>>()];
  const report = (result: TestResult): void => (results.push(result), options.onResult?.(result));
  for (const file of await testFilesAt(paths, options)) {
    const project = (): Promise<ProjectLineage> => {
      const own = findProject(dirname(file), options.env);
      if (!projects.has(own.folder)) projects.set(own.folder, ProjectLineage.open(own, options.signal));
      return projects.get(own.folder)!;
    };
    try {
      for await (const result of resultsOf(file, options, project)) report(result);
    } catch (thrown) {
      const { kind, message } = asRestageError(thrown);
      if (kind === 'stopped') throw thrown;
      report({
        file,
        name: 'the file',
        status: 'broken',
        seconds: 0,
        message,
        differences: [],
        warnings: [],
      });
    }
  }
  if (results.length > 0) return results;
  throw jobError(
    options.only === undefined
      ? 'there is no file named *.test.yaml'
      : `no case has ${options.only} in its name`,
  );
}
