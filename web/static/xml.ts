import type { VNode } from 'preact';
import { renderToString } from 'preact-render-to-string';

/** What XML 1.0 cannot hold, even as a reference. */
const NOT_XML = /[^\t\n\r -\ud7ff\ue000-\ufffd\u{10000}-\u{10ffff}]/gu;

/** The renderer writes HTML, which allows both of the things that are replaced here. */
export const asXml = (root: VNode): string =>
  `${renderToString(root).replace(NOT_XML, '\ufffd').replaceAll(']]>', ']]&gt;')}\n`;
