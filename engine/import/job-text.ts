import { Document, isCollection, isMap, isScalar, type Node, Scalar, visit } from 'yaml';
import { COMMENT, type Settings } from './converted.ts';
import { withIfsOnLines } from './nested-ifs.ts';

const LINE_WIDTH = 110;
/** These stand a setting to a line, however short they are. */
const SPREAD = ['stages', 'steps', 'params', 'routines', 'connections', 'paramSets'];

const commentOf = (text: string): string =>
  text
    .trim()
    .split(/\r\n|[\n\r\u0085\u2028\u2029]/)
    .map((line) => ` ${line.replace(/\p{Cc}/gu, ' ')}`.trimEnd() || ' ')
    .join('\n');

/** Puts a map or a list on one line where it fits and has no comment, and gives the comments to the keys. */
function arrange(node: Node, value: unknown, indent: number, name = ''): void {
  if (!isCollection(node)) return;
  const inner = Object.values(value as object).filter((item) => typeof item === 'object' && item !== null);
  const flat = JSON.stringify(value);
  const isShort =
    indent + name.length + flat.length - (flat.match(/"/g)?.length ?? 0) / 2 < LINE_WIDTH &&
    !flat.includes('\\n');
  node.flow =
    indent > 0 && isShort && !SPREAD.includes(name) && !inner.some((item: Settings) => item[COMMENT]);
  if (!isMap(node))
    return node.items.forEach((item, index) =>
      arrange(item as Node, (value as unknown[])[index], indent + 2),
    );
  for (const { key, value: own } of node.items) {
    if (!isScalar(key)) continue;
    const setting = (value as Settings)[String(key.value)];
    const comment = (setting as Settings | null)?.[COMMENT];
    if (comment?.trim()) key.commentBefore = commentOf(comment);
    arrange(own as Node, setting, indent + 2, String(key.value));
  }
}

/** A job as a person would write it. */
export function jobText(given: Settings): string {
  const content = withIfsOnLines(given);
  const plain: unknown = JSON.parse(
    JSON.stringify(content, (_, value) =>
      typeof value === 'number' || typeof value === 'boolean' ? String(value) : value,
    ),
  );
  const document = new Document(plain, {
    schema: 'failsafe',
    customTags: ['null'],
    aliasDuplicateObjects: false,
  });
  arrange(document.contents!, content, 0);
  visit(document, {
    Scalar(_, scalar) {
      if (scalar.value === '' || scalar.value === '<<') scalar.type = Scalar.QUOTE_DOUBLE;
      else if (/^[^\n]*\S\n/.test(String(scalar.value))) scalar.type = Scalar.BLOCK_LITERAL;
    },
  });
  if (content[COMMENT]?.trim()) document.commentBefore = commentOf(content[COMMENT]);
  return document.toString({ lineWidth: 0, flowCollectionPadding: false, nullStr: '' });
}
