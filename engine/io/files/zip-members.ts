// Unpacks the members that a read names to a scratch disk, where they are files like any other.
import { createRequire } from 'node:module';
import type Picomatch from 'picomatch';
import { runError, showValue } from '../../../config/diagnostics.ts';
import type { Io } from '../io.ts';
import type { Found } from '../kind.ts';
import { inLanes } from '../lanes.ts';
import { Archive, type Member } from './archive.ts';
import { KIND_BYTES, refuseKnownKind } from './file-kind.ts';
import { madeFrom } from './made-file.ts';

/** Folders, and what macOS and Windows add. */
const IS_NO_DATA = /\/$|(^|\/)(__MACOSX\/|\._|\.DS_Store$|Thumbs\.db$)/i;
const SHOWN_NAMES_MAX = 8;
const NO_ARCHIVE =
  'A file is taken for an archive if its name ends in .zip, or if member is set. Rename it, or leave member out.';

function chosenIn({ members, input }: Archive, pattern: string, mayLack: boolean): Member[] {
  const picomatch = createRequire(import.meta.url)('picomatch') as typeof Picomatch;
  const isMatch = picomatch(pattern, { nocase: true, dot: true });
  const files = members.filter(({ name }) => !IS_NO_DATA.test(name));
  const chosen = files.filter(({ name }) =>
    [name, name.slice(name.lastIndexOf('/') + 1)].some((own) => own === pattern || isMatch(own)),
  );
  if (chosen.length > 0 || mayLack)
    return chosen.sort((a, b) => Number(a.name > b.name) - Number(a.name < b.name));
  const names = files.slice(0, SHOWN_NAMES_MAX).map(({ name }) => showValue(name));
  throw runError(`no member matches ${showValue(pattern)}`, {
    at: { file: input.name },
    hint: `It has ${names.join(', ') || 'none'}${files.length > names.length ? ' and more' : ''}.`,
  });
}

export async function unpackMembers(
  io: Io,
  archives: Found[],
  pattern: string,
  mayLack = false,
): Promise<Found[]> {
  const found: Found[][] = [];
  for (const file of archives)
    await Archive.use(
      file,
      'a ZIP archive',
      async (archive) => {
        if (pattern === '*')
          refuseKnownKind(await archive.input.head(KIND_BYTES), archive.input, 'a ZIP archive of data', {
            own: ['zip'],
            hintFor: () => NO_ARCHIVE,
          });
        const [members, own] = [chosenIn(archive, pattern, mayLack), found[found.push([]) - 1]];
        archive.admit(members);
        await inLanes([...members.entries()], io.nodes.length, async ([at, member]) => {
          const isRepeated = member.name === members[at - 1]?.name;
          if (isRepeated)
            throw runError(`two members are named ${showValue(member.name)}`, { at: { file: file.name } });
          const made = await madeFrom(io, file, archive.input, member.name, archive.chunksOf(member));
          // Names are shown as paths are, so .. would hide which archive this is.
          const name = `${file.name}/${member.name.replace(/(?<=^|\/)\.\.(?=\/)/g, '__')}`;
          own[at] = { ...made, name, isCompressed: /\.gz$/i.test(member.name) };
        });
      },
      NO_ARCHIVE,
    );
  return found.flat();
}
