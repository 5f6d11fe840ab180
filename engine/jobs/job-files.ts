// Finds the jobs and sequences of a project.
import { readFileSync, statSync } from 'node:fs';
import { basename, dirname, join, relative } from 'node:path';
import { asRestageError, type RestageError } from '../../config/diagnostics.ts';
import { type Document, readDocument } from '../../config/document.ts';
import { orUndefined } from '../../config/or-undefined.ts';
import { type Project, PROJECT_FILE } from '../../config/project.ts';
import { isDataXJob } from '../import/datax/index.ts';
import { type Definition, defineIn, loadDefinition } from './definition.ts';

const FOLDER_DEPTH_MAX = 4;
/** A larger JSON file is taken for data. */
const DATAX_BYTES_MAX = 256 * 1024;

export const isTestFile = (file: string): boolean => /\.test\.ya?ml$/i.test(file);

/** A container has stages too, but is no job. */
export const isContainer = (settings: object): boolean => 'inputs' in settings || 'outputs' in settings;

const hasMembers = ({ value }: Document): boolean => {
  const settings = Object(value) as object;
  return ('stages' in settings || 'steps' in settings) && !isContainer(settings);
};

/** A file that is not even YAML is taken for a job with a mistake in it. */
export function isJob(file: string): boolean {
  return !isTestFile(file) && (orUndefined(() => hasMembers(readDocument(file, 'job file'))) ?? true);
}

/** Its jobs, containers and settings, without reading any. */
export const yamlFiles = (project: Project): Promise<string[]> => filesOf(project, '**/*.{yaml,yml}');

async function filesOf({ folder, stateFolder }: Project, pattern: string): Promise<string[]> {
  const { escapePath, glob } = await import('tinyglobby');
  const ignore = ['**/node_modules', escapePath(relative(folder, stateFolder) || PROJECT_FILE)];
  const files = await glob([pattern, `**/${PROJECT_FILE}`], {
    cwd: folder,
    absolute: true,
    deep: FOLDER_DEPTH_MAX,
    ignore,
  });
  const others = files
    .filter((file) => basename(file) === PROJECT_FILE && dirname(file) !== folder)
    .map((file) => join(dirname(file), '/'));
  return files.filter((file) => !others.some((other) => file.startsWith(other))).sort();
}

export async function jobFiles(project: Project): Promise<string[]> {
  return (await yamlFiles(project)).filter(isJob);
}

/** Its jobs and sequences, and the mistakes of those that cannot be read. */
export async function projectDefinitions(
  project: Project,
  onUnknown: Definition['onUnknown'],
): Promise<{ definitions: Definition[]; errors: RestageError[] }> {
  const [definitions, errors] = [[] as Definition[], [] as RestageError[]];
  const shared = { project, onUnknown, clock: { atMs: Date.now(), zone: project.zone } };
  for (const file of (await yamlFiles(project)).filter((own) => !isTestFile(own))) {
    try {
      const document = readDocument(file, 'job file');
      if (hasMembers(document)) definitions.push(defineIn(file, document, shared));
    } catch (error) {
      errors.push(asRestageError(error));
    }
  }
  return { definitions, errors };
}

/** The same for its DataX and DataWorks jobs. */
export async function dataXDefinitions(
  project: Project,
  onUnknown: Definition['onUnknown'],
): ReturnType<typeof projectDefinitions> {
  const [definitions, errors] = [[] as Definition[], [] as RestageError[]];
  for (const file of await filesOf(project, '**/*.json')) {
    try {
      const text = statSync(file).size <= DATAX_BYTES_MAX ? readFileSync(file, 'utf8') : '';
      // Data may have a member named content too.
      if (isDataXJob(file, text) && /"(reader|stepType)"\s*:/.test(text))
        definitions.push(loadDefinition(file, project.folder, { project, onUnknown }));
    } catch (error) {
      errors.push(asRestageError(error));
    }
  }
  return { definitions, errors };
}
