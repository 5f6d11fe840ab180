// Writes other products' jobs as job files. It runs nothing, and writes only under the folder that it is given.
import { lstatSync, readFileSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import { asRestageError, jobError, type RestageError, showPath, together } from '../../config/diagnostics.ts';
import { readSettingsFile } from '../../config/settings-file.ts';
import { PUBLIC } from '../../partitions/disk/disk.ts';
import { makeFolders, replaceDurably } from '../../partitions/disk/files.ts';
import { checksumOf } from '../../partitions/kernels/checksum.ts';
import { COMMENT, type MapPath, pathMapper } from '../import/converted.ts';
import type { ConvertedDesign } from '../import/datastage/index.ts';
import { convertDataX, isDataXJob, refusalOf } from '../import/datax/index.ts';
import { jobText } from '../import/job-text.ts';
import { type GapTotal, gapTotals, type ImportedJob, reportText } from '../import/report.ts';
import { orUndefined } from '../../config/or-undefined.ts';

/** The checksum of each file as it was written, which tells whether it has been edited. */
const MANIFEST = '.imported.json';
const REPORT = 'migration-report';

export interface ImportOptions {
  out: string;
  /** Rewrites the start of paths: FROM, and TO. */
  map?: Record<string, string>;
  /** Writes over files that have been edited. */
  force?: boolean;
}

export interface Imported {
  jobs: ImportedJob[];
  totals: GapTotal[];
  /** The migration report, as text. */
  report: string;
  /** Of the files that could not be read or converted. */
  errors: RestageError[];
}

/** All the files are written, or none is. */
function writeFiles(folder: string, files: Map<string, string>, force = false): void {
  const manifest = join(folder, MANIFEST);
  // Where it is absent or damaged, no file is known to be an import's.
  const written: Record<string, string> = {
    ...orUndefined(() => JSON.parse(readFileSync(manifest, 'utf8'))),
  };
  const isEdited = (name: string): boolean => {
    const path = join(folder, name);
    const stats = lstatSync(path, { throwIfNoEntry: false });
    if (!stats?.isFile()) return stats !== undefined;
    return ![written[name], checksumOf(files.get(name)!)].includes(checksumOf(readFileSync(path)));
  };
  const edited = force ? [] : [...files.keys()].filter(isEdited);
  if (edited.length > 0)
    throw together(
      edited.map((name) =>
        jobError('this file was not written by an import, or has been edited since', {
          at: { file: join(folder, name) },
          hint: 'Nothing was written. To write over it, use --force.',
        }),
      ),
    );
  for (const [name, text] of files) {
    makeFolders(dirname(join(folder, name)), PUBLIC);
    replaceDurably(join(folder, name), text, PUBLIC);
    written[name] = checksumOf(text);
  }
  if (files.size > 0) replaceDurably(manifest, JSON.stringify(written, null, 1), PUBLIC);
}

function dataXJob(source: string, mapPath: MapPath): ConvertedDesign {
  const text = readSettingsFile(source, 'job file');
  if (!isDataXJob(source, text) && !/\.json$/i.test(source))
    throw jobError('this is neither a DataStage export nor a DataX job', { at: { file: source } });
  const converted = convertDataX(source, text, mapPath, false);
  if (converted.gaps.length > 0) throw refusalOf(source, converted);
  return { ...converted, source, file: `${converted.name}.yaml` };
}

function fileText({ content, source, notes }: ConvertedDesign): string {
  const remarks = [`Imported from ${basename(source)}.`, ...notes.map((note) => `Note: ${note}.`)];
  return jobText({
    ...content,
    [COMMENT]: [content[COMMENT], remarks.join('\n')].filter(Boolean).join('\n\n'),
  });
}

/** A file that cannot be converted does not stop the others. */
export async function importJobs(sources: string[], options: ImportOptions): Promise<Imported> {
  const { convertDesigns, readExport, Repository } = await import('../import/datastage/index.ts');
  const [folder, mapPath] = [resolve(options.out), pathMapper(Object.entries(options.map ?? {}))];
  const repository = new Repository(mapPath);
  const others: ConvertedDesign[] = [];
  const errors: RestageError[] = [];
  for (const source of sources) {
    try {
      const sections = await readExport(source);
      if (!sections) others.push(dataXJob(source, mapPath));
      for (const section of sections ?? []) repository.add(source, section);
    } catch (error) {
      errors.push(asRestageError(error));
    }
  }
  const { designs, project } = convertDesigns(repository);
  const [jobs, files] = [new Map<string, ImportedJob>(), new Map<string, string>()];
  for (const converted of [...designs, ...others]) {
    const { name, kind, source, file, gaps, notes } = converted;
    const twin = jobs.get(file.toLowerCase());
    if (twin) {
      errors.push(jobError(`${showPath(twin.source)} has the same name`, { at: { file: source } }));
      continue;
    }
    for (const [path, text] of [[file, fileText(converted)], ...(converted.files ?? [])])
      files.set(path, text);
    jobs.set(file.toLowerCase(), { name, kind, source, file, ready: gaps.length === 0, gaps, notes });
  }
  const listed = [...jobs.values()];
  const [totals, report] = [gapTotals(listed), reportText(listed)];
  if (project) files.set('restage.yaml', jobText(project));
  if (designs.length > 0) {
    const named = listed.map((job) => ({ ...job, source: basename(job.source) }));
    files
      .set(`${REPORT}.txt`, report)
      .set(`${REPORT}.json`, `${JSON.stringify({ jobs: named, totals }, null, 2)}\n`);
  }
  writeFiles(folder, files, options.force);
  return { jobs: listed.map((job) => ({ ...job, file: join(folder, job.file) })), totals, report, errors };
}
