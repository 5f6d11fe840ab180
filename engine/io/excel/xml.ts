// Streams one of a workbook's parts through the XML parser.
import { SaxesParser } from 'saxes';
import { runError, stoppedError } from '../../../config/diagnostics.ts';
import { formatBytes, limits } from '../../../config/limits.ts';
import type { Archive } from '../files/archive.ts';

export type Attributes = Record<string, string | undefined>;

/** Names come without their prefixes. */
export interface Handler {
  open(name: string, attributes: Attributes): void;
  close?(name: string): void;
  text?(text: string): void;
}

const localName = (name: string): string => name.slice(name.indexOf(':') + 1);

/** Yields after each chunk. A part that the workbook lacks counts as empty. */
export async function* parsing(
  archive: Archive,
  part: string | undefined,
  handler: Handler,
): AsyncGenerator<void> {
  const member = archive.members.find(({ name }) => name.toLowerCase() === part?.toLowerCase());
  if (!member) return;
  archive.admit([member]);
  const [parser, decoder, at] = [
    new SaxesParser({ position: false }),
    new TextDecoder('utf-8', { fatal: true }),
    { file: archive.input.name },
  ];
  let [depth, unbroken] = [0, 0];
  parser.on('opentag', ({ name, attributes }) => {
    if (++depth > limits.documentDepthMax)
      throw runError(`a workbook's XML may be at most ${limits.documentDepthMax} levels deep`, { at });
    unbroken = 0;
    handler.open(localName(name), attributes as Attributes);
  });
  parser.on('closetag', ({ name }) => (depth--, handler.close?.(localName(name))));
  if (handler.text) for (const event of ['text', 'cdata'] as const) parser.on(event, handler.text);
  try {
    for await (const chunk of archive.chunksOf(member)) {
      if ((unbroken += chunk.length) > limits.cellBytesMax)
        throw runError(`a cell may have at most ${formatBytes(limits.cellBytesMax)}`, { at });
      parser.write(decoder.decode(chunk, { stream: true }));
      yield;
    }
    parser.close();
  } catch (error) {
    throw archive.damaged(error);
  }
}

export async function parse(
  archive: Archive,
  part: string | undefined,
  signal: AbortSignal,
  handler: Handler,
): Promise<void> {
  for await (const _chunk of parsing(archive, part, handler)) if (signal.aborted) throw stoppedError();
}

/** Gathers the text of a string's runs, without its phonetic guides. */
export class RichText {
  #text = '';
  #isOpen = false;
  #isGuide = false;

  open(name: string): void {
    if (name === 'rPh') this.#isGuide = true;
    this.#isOpen = (name === 't' || name === 'v') && !this.#isGuide;
  }

  close(name: string): void {
    if (name === 'rPh') this.#isGuide = false;
    this.#isOpen = false;
  }

  readonly add = (text: string): void => {
    if (this.#isOpen && (this.#text += text).length > limits.cellBytesMax)
      throw runError(`a cell may have at most ${formatBytes(limits.cellBytesMax)}`);
  };

  /** Excel writes what XML cannot hold as _xHHHH_. */
  take(): string {
    const text = this.#text;
    this.#text = '';
    return text.includes('_x')
      ? text.replace(/_x([\da-f]{4})_/gi, (_, code: string) => String.fromCharCode(parseInt(code, 16)))
      : text;
  }
}
