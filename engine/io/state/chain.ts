// A dated compare of the user's own files may be a table's nightly changes, or a report on two unrelated files. It is
// taken for the former once it has had a first load, or one night's `after` has been the next night's `before`.
import { statSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { hasContent } from '../../../partitions/disk/content.ts';
import { isFile, sizeIn } from '../../../partitions/disk/files.ts';
import { type KnownFile, lastingIdentity, type Snapshot } from '../../../partitions/stores/baseline.ts';
import { refusal } from '../../contract/night.ts';
import { isEmptyLink, type Link } from '../../logical/link.ts';
import type { Io } from '../io.ts';
import type { ChangeLog } from './change-log.ts';

/** Undefined where that cannot be told. */
function isSameFile(path: string, { identity, content }: KnownFile): boolean | undefined {
  if (!identity || !content || !isFile(path)) return undefined;
  const now = lastingIdentity(path)!;
  return now === identity || (sizeIn(now) === sizeIn(identity) && hasContent(path, content));
}

export function chainOf(
  { job, contentOf }: Io,
  log: ChangeLog,
  before: Link,
  after: Link,
): { isChained: boolean; describe(): Partial<Snapshot> } {
  const night = job.night!;
  const [from, to] = [before, after].map(({ provenance }) => provenance?.place);
  const [place, last] = [from && night.placeOf(from), log.manifest.attempt];
  const earlier = last?.sides;
  let { isChained = false, isLinked = false } = earlier ?? {};
  if (isEmptyLink(before) && !last) {
    isChained = true;
    isLinked = from !== undefined && to !== undefined && dirname(resolve(from)) === dirname(resolve(to));
  } else if (from && earlier?.after && !log.isRerun) {
    // The job may itself keep the snapshot that it compares with.
    const isKept = place === earlier.before && night.recall('written', place!)?.job === night.job;
    const follows = isKept || (isSameFile(from, earlier.after) ?? place === earlier.after.place);
    // The same path may hold tonight's snapshot in another form; and after a failure, the same snapshot is right.
    const mayFollow =
      place === earlier.before && (log.base !== last || !isFile(from) || statSync(from).ctimeMs > last!.tick);
    const isNext = last!.night! < night.slot! && !night.isReplay;
    if (!follows && !mayFollow && isLinked && isNext && !night.allows('gap'))
      throw refusal(
        `this is not the snapshot last compared, which was ${earlier.after.place} as of ${last!.night}`,
        {
          at: { file: from },
          hint: 'The changes between the two would be lost. Run the nights from that one on, in order; or run with --allow gap.',
        },
      );
    if (isNext && (follows || !mayFollow)) isLinked = follows;
    isChained ||= follows;
  }
  const known = (path: string): KnownFile => ({
    place: night.placeOf(path),
    ...(isFile(path) && { identity: lastingIdentity(path), content: contentOf(path) }),
  });
  const describe = () => ({
    sides: { before: place, after: to ? known(to) : undefined, isChained, isLinked },
  });
  return { isChained, describe };
}
