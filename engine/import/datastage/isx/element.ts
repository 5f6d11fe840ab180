// An archive's member as a tree. All of its data is in attributes.
import { StringDecoder } from 'node:string_decoder';
import { SaxesParser } from 'saxes';
import { jobError, showCount } from '../../../../config/diagnostics.ts';
import { limits } from '../../../../config/limits.ts';
import { requireWithin } from '../../../../config/settings-file.ts';
import { characterOf, unescaper } from '../block.ts';

export interface Element {
  /** Without its prefix. */
  tag: string;
  /** As the XML has them: DataStage's own escapes are still in them. */
  attributes: Record<string, string | undefined>;
  children: Element[];
}

export const unescaped = unescaper(/\\(?:\(([0-9a-f]{1,6})\)|\\)/giu, (_, hex) =>
  hex ? characterOf(hex) : '\\',
);

export function textOf(element: Element | undefined, attribute: string): string | undefined {
  const raw = element?.attributes[attribute];
  return raw && unescaped(raw);
}

/** As a .dsx spells it. */
export const flagOf = (raw: string | undefined): string | undefined => raw && (raw === 'true' ? '1' : '0');

export const childrenOf = (element: Element | undefined, tag: string): Element[] =>
  element?.children.filter((child) => child.tag === tag) ?? [];

export const childOf = (element: Element | undefined, tag: string): Element | undefined =>
  element?.children.find((child) => child.tag === tag);

export async function parseElement(chunks: AsyncIterable<Buffer>, file: string): Promise<Element> {
  const [parser, decoder] = [
    new SaxesParser({ forceXMLVersion: true, defaultXMLVersion: '1.1' }),
    new StringDecoder(),
  ];
  const here = () => ({ file, line: parser.line });
  const open: Element[] = [{ tag: '', attributes: {}, children: [] }];
  let count = 0;
  parser.on('opentag', ({ name, attributes }) => {
    if (++count > limits.isxElementsMax)
      throw jobError(
        `a member of an archive may have at most ${showCount(limits.isxElementsMax, 'element')}`,
        {
          at: here(),
        },
      );
    requireWithin('depth', open.length, here);
    const tag = name.slice(name.indexOf(':') + 1);
    const element = { tag, attributes: attributes as Element['attributes'], children: [] };
    open.at(-1)!.children.push(element);
    open.push(element);
  });
  parser.on('closetag', () => void open.pop());
  parser.on('error', ({ message }) => {
    throw jobError(`this is not valid XML: ${message.replace(/^[\d:]+ /, '')}`, { at: here() });
  });
  for await (const chunk of chunks) parser.write(decoder.write(chunk));
  parser.close();
  return open[0].children[0];
}
