// Reads an ISX archive into the same sections as a .dsx gives.
import { jobError, RestageError, showValue } from '../../../../config/diagnostics.ts';
import { formatBytes, limits } from '../../../../config/limits.ts';
import { Archive, type Member } from '../../../io/files/archive.ts';
import type { Section } from '../block.ts';
import { ASSETS } from './assets.ts';
import { childrenOf, type Element, parseElement } from './element.ts';

const MANIFEST = 'META-INF/IS-MANIFEST.MF';
const FLOW = /(^|\/)(DataStage-README\.json$|(data_intg_\w+|orchestration_flow|px_executables)\/)/;
/** Table definitions, data elements and stage types. Links carry all that a job needs of them. */
const UNUSED = /\.(tbd|det|stp)\d*$/;

export const cloudPakError = (file: string): Error =>
  jobError('this is a flow of DataStage on Cloud Pak for Data, which cannot be imported', {
    at: { file },
    hint: 'If the job came from Information Server, import its .isx or .dsx export.',
  });

function elementIn(archive: Archive, member: Member): Promise<Element> {
  const file = `${archive.input.name}/${member.name.replace(/.*\//s, '')}`;
  if (member.entry.uncompressedSize > limits.isxMemberBytesMax)
    throw jobError(`a member of an archive may have at most ${formatBytes(limits.isxMemberBytesMax)}`, {
      at: { file },
    });
  archive.admit([member]);
  return parseElement(archive.chunksOf(member), file);
}

async function sectionsIn(archive: Archive, file: string): Promise<Section[]> {
  const [at, members] = [{ file }, new Map(archive.members.map((member) => [member.name, member]))];
  const manifest = members.get(MANIFEST);
  if (!manifest && archive.members.some(({ name }) => FLOW.test(name))) throw cloudPakError(file);
  if (!manifest)
    throw jobError('this ZIP archive is no DataStage export', {
      at,
      hint: 'If it holds exports, unpack it.',
    });
  const sections: Section[] = [];
  const entries = childrenOf(await elementIn(archive, manifest), 'entries');
  for (const { attributes, children } of entries) {
    const { name = '', path = '' } = attributes;
    if (UNUSED.test(path)) continue;
    if (children.some(({ attributes: { key, value } }) => key === 'includedesigns' && value === 'false'))
      throw jobError(`${showValue(name)} was exported without its design`, { at });
    const member = members.get(path);
    if (!member) throw jobError(`the archive lists ${showValue(name)}, but does not hold it`, { at });
    members.delete(path);
    const asset = await elementIn(archive, member);
    const section = ASSETS.get(asset.tag)?.(asset);
    if (section) sections.push(section);
  }
  return sections;
}

/** A damaged archive is a mistake in what was given, as a damaged .dsx is, and not a run's failure. */
export const readIsx = (file: string): Promise<Section[]> =>
  Archive.use({ path: file }, 'an ISX archive', (archive) => sectionsIn(archive, file)).catch((error) => {
    throw error instanceof RestageError ? new RestageError('job', error.diagnostics) : error;
  });
