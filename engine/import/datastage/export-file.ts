// Opens a DataStage export of any form, in the code page that it declares.
import { createReadStream } from 'node:fs';
import { buffer } from 'node:stream/consumers';
import { asRestageError, placing } from '../../../config/diagnostics.ts';
import { encodingNamed, iconv, UTF8 } from '../../io/files/encoding.ts';
import type { Section } from './block.ts';
import { DsxReader } from './dsx.ts';
import { cloudPakError, readIsx } from './isx/index.ts';
import { XmlReader } from './xml.ts';

const HEAD_BYTES = 4096;
const CHUNK_BYTES = 1 << 20;

async function readAs(file: string, isXml: boolean, encoding: string): Promise<Section[] | undefined> {
  const reader = new (isXml ? XmlReader : DsxReader)(file);
  const decoder = iconv().getDecoder(encoding);
  for await (const bytes of createReadStream(file, { highWaterMark: CHUNK_BYTES })) {
    const text = decoder.write(bytes as Buffer);
    if (encoding === UTF8 && text.includes('\uFFFD')) return undefined;
    reader.write(text);
  }
  reader.write(decoder.end() ?? '');
  reader.close();
  return reader.sections;
}

/** Undefined for a file that is no export. */
export async function readExport(file: string): Promise<Section[] | undefined> {
  try {
    const bytes = await buffer(createReadStream(file, { end: HEAD_BYTES - 1 }));
    const isWide = bytes.subarray(0, 4).includes(0) && !bytes.includes('PK');
    const head = isWide ? iconv().decode(bytes, 'UTF-16') : bytes.toString();
    if (head.startsWith('PK\x03\x04')) return await readIsx(file);
    if (/"doc_type"\s*:\s*"(pipeline|subflow)"/.test(head)) throw cloudPakError(file);
    const isXml = head.includes('<DSExport');
    if (!isXml && !/^\s*(COMMENT.*[\r\n]\s*)*BEGIN HEADER/.test(head)) return undefined;
    const declared = (
      isXml ? /<\?xml[^>]*encoding=["']([^"']+)/ : /CharacterSet "((?:CP|MS|ISO|UTF)[^"]*)"/i
    ).exec(head)?.[1];
    const named = declared && !head.startsWith('\uFEFF') && !/^UTF|65001/i.test(declared) ? declared : UTF8;
    const at = () => ({ file });
    const encoding = isWide ? 'UTF-16' : placing(at, () => encodingNamed(named));
    // ENGLISH, which many exports declare, is no encoding: they are in UTF-8 or in the client's Western code page.
    return (await readAs(file, isXml, encoding)) ?? (await readAs(file, isXml, 'windows-1252'));
  } catch (error) {
    throw asRestageError(error, file);
  }
}
