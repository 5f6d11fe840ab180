// A compare against the snapshot last loaded, which restage keeps with the change log.
import { join } from 'node:path';
import { showType } from '../../../config/data-type.ts';
import { jobError, runError } from '../../../config/diagnostics.ts';
import { type Field, namesOf, type Schema } from '../../../config/schema.ts';
import { readDescriptor } from '../../../partitions/dataset/descriptor.ts';
import { baselineLog, checkBaselineName, type Snapshot } from '../../../partitions/stores/baseline.ts';
import { refuseFirstLoad } from '../../contract/night.ts';
import { emptyLink, type Link } from '../../logical/link.ts';
import type { Io } from '../io.ts';
import { planTextRead } from '../text/delimited/read.ts';
import type { TextReadOptions } from '../text/options.ts';
import { planAudit } from './audit.ts';
import { ChangeLog } from './change-log.ts';
import { Copies } from './copies.ts';
import { refuseCutAfter } from './cut-guard.ts';
import { keepRows, readKept } from './kept-rows.ts';

export async function openBaseline(io: Io, name: string): Promise<ChangeLog | undefined> {
  const { firstLoad, isDryRun, isEarlyCheck, rowsMax, night, look } = io.job;
  io.at(['baseline'], () => checkBaselineName(name));
  if (rowsMax) throw jobError('a baseline cannot be kept of only some of the rows');
  if (isEarlyCheck) return undefined;
  await night?.claimBaseline(name, io.name);
  const log = await ChangeLog.open(io, baselineLog(name));
  if (log.manifest.loaded || log.manifest.attempt || isDryRun) return log;
  if (night?.recall('owner', name))
    refuseFirstLoad(night, `baseline ${name}`, log.folder, 'Restore it, for without it no delete is found.');
  if (look && !firstLoad) io.warn(`there is no baseline ${name} yet, so every row is an insert`);
  if (firstLoad || look) return log;
  throw runError(`there is no baseline ${name}`, {
    at: { file: log.folder },
    hint: 'If this is the first load, so that there is none yet, run with --first-load.',
  });
}

/** The rows last loaded. */
export async function readSnapshot(log: ChangeLog): Promise<Link> {
  const { io, folder, base } = log;
  if (!base) return emptyLink([], {});
  const { text } = base;
  if (!text) return readKept(io, log.pathOf('rows', base));
  planAudit(io, folder, text.files);
  const files = text.files.map(({ name, source }) => ({ path: join(folder, name), knownAs: source }));
  const loadedAs = text.isFormat1 ? namesOf(readDescriptor(log.pathOf('sent', base)).schema) : undefined;
  return (await planTextRead(io, text.settings as TextReadOptions, text.schema, files, loadedAs))[''];
}

interface KeptSnapshot {
  copies?: Copies;
  describe(): Promise<Partial<Snapshot>>;
}

/**
 * A file is kept as it is, unless a bad value could pass unseen in one of the `uncompared` columns: its row would be
 * loaded tonight, and rejected when it is to be deleted.
 */
export function keepSnapshot(io: Io, log: ChangeLog, after: Link, uncompared: Schema): KeptSnapshot {
  const reads = after.provenance?.unended ?? [];
  const wasEnded = (): boolean | undefined =>
    log.base?.isEnded ?? log.io.provenance.unended.every((own) => !own());
  if (log.io.provenance.unended.length > 0 || log.base?.isEnded) refuseCutAfter(io, wasEnded, after);
  const isEnded = (): boolean | undefined => (reads.length === 1 ? !reads[0]() : undefined);
  const takesAnyText = ({ type, nullable }: Field): boolean => nullable && showType(type) === 'string';
  const { delivery } = io.sourceOf(after) ?? {};
  if (!delivery || !uncompared.every(takesAnyText)) {
    if (io.job.night) keepRows(log.io, after, log.pathOf('rows'));
    return { describe: async () => ({ isEnded: isEnded() }) };
  }
  const { files, settings, schema } = delivery;
  const copies = new Copies(io, log.folder, files);
  const describe = async () => ({
    isEnded: isEnded(),
    text: { files: await copies.finished(), settings, schema },
  });
  return { copies, describe };
}
