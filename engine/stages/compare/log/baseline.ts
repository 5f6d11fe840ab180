// A compare against the snapshot last loaded, which restage keeps with the change log.
import { join } from 'node:path';
import { showType } from '../../../../config/data-type.ts';
import { jobError, runError } from '../../../../config/diagnostics.ts';
import { type Field, namesOf, type Schema } from '../../../../config/schema.ts';
import { readDescriptor } from '../../../../partitions/dataset/descriptor.ts';
import { baselineLog, checkBaselineName, type Snapshot } from '../../../../partitions/stores/baseline.ts';
import { emptyLink, type Link, passedOn } from '../../../contract/link.ts';
import { refuseFirstLoad } from '../../../contract/night.ts';
import type { Planner } from '../../../contract/planner.ts';
import { refuseCutAfter } from '../../read/cut-guard.ts';
import type { ReadOptions } from '../../read/options.ts';
import { planTextRead } from '../../read/text.ts';
import { keepRows, readKept } from '../../state-datasets.ts';
import { ChangeLog } from './change-log.ts';
import { Copies, planAudit } from './copies.ts';

export async function openBaseline(planner: Planner, name: string): Promise<ChangeLog | undefined> {
  const { firstLoad, isDryRun, isEarlyCheck, rowsMax, night } = planner.job;
  planner.at(['baseline'], () => checkBaselineName(name));
  if (rowsMax) throw jobError('a baseline cannot be kept of only some of the rows');
  if (isEarlyCheck) return undefined;
  await night?.claimBaseline(name, planner.name);
  const log = await ChangeLog.open(planner, baselineLog(name));
  if (log.manifest.loaded || log.manifest.attempt || isDryRun) return log;
  if (night?.recall('owner', name))
    refuseFirstLoad(night, `baseline ${name}`, log.folder, 'Restore it, for without it no delete is found.');
  if (firstLoad) return log;
  throw runError(`there is no baseline ${name}`, {
    at: { file: log.folder },
    hint: 'If this is the first load, so that there is none yet, run with --first-load.',
  });
}

/** The rows last loaded. */
export async function readSnapshot(log: ChangeLog): Promise<Link> {
  const { planner, folder, base } = log;
  if (!base) return emptyLink([], {});
  const { text } = base;
  if (!text) return readKept(planner, log.pathOf('rows', base));
  planAudit(planner, folder, text.files);
  const files = text.files.map(({ name, source }) => ({ path: join(folder, name), knownAs: source }));
  const loadedAs = text.isFormat1 ? namesOf(readDescriptor(log.pathOf('sent', base)).schema) : undefined;
  return (await planTextRead(planner, text.settings as ReadOptions, text.schema, files, loadedAs))[''];
}

export interface KeptSnapshot {
  /** For the compare to read. */
  link: Link;
  copies?: Copies;
  describe(): Promise<Partial<Snapshot>>;
}

/**
 * A file is kept as it is, unless a bad value could pass unseen in one of the `uncompared` columns: its row would be
 * loaded tonight, and rejected when it is to be deleted.
 */
export function keepSnapshot(
  planner: Planner,
  log: ChangeLog,
  after: Link,
  uncompared: Schema,
): KeptSnapshot {
  const reads = after.provenance?.unended ?? [];
  const wasEnded = (): boolean | undefined =>
    log.base?.isEnded ?? log.planner.provenance.unended.every((own) => !own());
  if (log.planner.provenance.unended.length > 0 || log.base?.isEnded)
    refuseCutAfter(planner, wasEnded, after);
  const isEnded = (): boolean | undefined => (reads.length === 1 ? !reads[0]() : undefined);
  const takesAnyText = ({ type, nullable }: Field): boolean => nullable && showType(type) === 'string';
  if (!after.delivery || !uncompared.every(takesAnyText)) {
    if (planner.job.night) keepRows(log.planner, after, log.pathOf('rows'));
    return { link: passedOn(after), describe: async () => ({ isEnded: isEnded() }) };
  }
  const { files, settings, schema } = after.delivery;
  const copies = new Copies(planner, log.folder, files);
  const describe = async () => ({
    isEnded: isEnded(),
    text: { files: await copies.finished(), settings, schema },
  });
  return { link: after, copies, describe };
}
