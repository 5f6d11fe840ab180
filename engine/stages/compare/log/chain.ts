// A dated compare of the user's own files may be a table's nightly changes, or a report on two unrelated files. It is
// taken for the former once it has had a first load, or one night's `after` has been the next night's `before`.
import { statSync } from 'node:fs';
import { dirname, isAbsolute, resolve } from 'node:path';
import { hasContent } from '../../../../partitions/disk/content.ts';
import { sizeIn } from '../../../../partitions/disk/files.ts';
import { type KnownFile, lastingIdentity, type Snapshot } from '../../../../partitions/stores/baseline.ts';
import type { Link } from '../../../contract/link.ts';
import { refusal } from '../../../contract/night.ts';
import type { Planner } from '../../../contract/planner.ts';
import type { ChangeLog } from './change-log.ts';

const isFile = (path: string): boolean =>
  isAbsolute(path) && Boolean(statSync(path, { throwIfNoEntry: false })?.isFile());

/** Undefined where that cannot be told. */
function isSameFile(path: string, { identity, content }: KnownFile): boolean | undefined {
  if (!identity || !content || !isFile(path)) return undefined;
  const now = lastingIdentity(path)!;
  return now === identity || (sizeIn(now) === sizeIn(identity) && hasContent(path, content));
}

export function chainOf(
  { job, contentOf }: Planner,
  log: ChangeLog,
  before: Link,
  after: Link,
): { isChained: boolean; describe(): Partial<Snapshot> } {
  const night = job.night!;
  const [from, to] = [before, after].map(({ provenance }) => provenance?.place);
  const [place, last] = [from && night.placeOf(from), log.manifest.attempt];
  const earlier = last?.sides;
  let { isChained = false, isLinked = false } = earlier ?? {};
  if (before.feeds.length === 0 && !last) {
    isChained = true;
    isLinked = from !== undefined && to !== undefined && dirname(resolve(from)) === dirname(resolve(to));
  } else if (from && earlier?.after && !log.isRerun && place === earlier.before) {
    const kept = night.recall('written', place!);
    isChained ||= kept?.job === night.job || Boolean(isSameFile(from, earlier.after));
  } else if (from && earlier?.after && !log.isRerun) {
    const follows = isSameFile(from, earlier.after) ?? place === earlier.after.place;
    const isNext = last!.night! < night.slot! && !night.isReplay;
    if (!follows && isLinked && isNext && !night.allows('gap'))
      throw refusal(
        `this is not the snapshot last compared, which was ${earlier.after.place} as of ${last!.night}`,
        {
          at: { file: from },
          hint: 'The changes between the two would be lost. Run the nights from that one on, in order; or run with --allow gap.',
        },
      );
    if (isNext) isLinked = follows;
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
