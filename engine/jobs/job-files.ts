// Finds the jobs and sequences of a project.
import { basename, dirname, join, relative } from 'node:path';
import { readDocument } from '../../config/document.ts';
import { type Project, PROJECT_FILE } from '../../config/project.ts';

const FOLDER_DEPTH_MAX = 4;

/** A container is not a job. A file that is not even YAML is taken for a job with a mistake in it. */
export function isJob(file: string): boolean {
  try {
    const settings = Object(readDocument(file, 'job file').value) as object;
    return ('stages' in settings || 'steps' in settings) && !('inputs' in settings || 'outputs' in settings);
  } catch {
    return true;
  }
}

/** Its jobs, containers and settings, without reading any. */
export async function yamlFiles({ folder, stateFolder }: Project): Promise<string[]> {
  const { escapePath, glob } = await import('tinyglobby');
  const ignore = ['**/node_modules', escapePath(relative(folder, stateFolder) || PROJECT_FILE)];
  const files = await glob('**/*.{yaml,yml}', {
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
