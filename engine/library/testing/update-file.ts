// Writes what came out into a test file. Only those values are touched, so its layout, comments and anchors stay.
import { readFileSync, writeFileSync } from 'node:fs';
import { isDeepStrictEqual } from 'node:util';
import { isMap, isScalar, isSeq, type Pair, parseDocument, type ParsedNode, type YAMLMap } from 'yaml';
import { jobError } from '../../../config/diagnostics.ts';
import { type Path, readDocument, settingsIn } from '../../../config/document.ts';
import { orUndefined } from '../../../config/or-undefined.ts';
import type { TestFile } from './test-file.ts';

export type Update = [path: Path, text: string | null];

type Value = string | null | { [name: string]: Value };
type Setting = Pair<ParsedNode, ParsedNode | null>;
type Edit = { start: number; end: number; text: string };

const STEP = '  ';
/** Lines that a `|` gives back as they are. */
const LITERAL_LINES = /^(?!\s)(?:[^\p{Cc}\p{Zl}\p{Zp}\uFEFF]|[\t\n])*(?<!\n *)\n$/u;

const spellName = (name: string): string => (/^\w[\w./-]*$/.test(name) ? name : JSON.stringify(name));

function inOneLine(value: Value): string {
  if (value === null) return '';
  if (typeof value === 'string') return JSON.stringify(value);
  return `{${Object.entries(value)
    .map(([name, own]) => `${spellName(name)}: ${inOneLine(own)}`)
    .join(', ')}}`;
}

/** What follows the colon of a name that has this indent. */
function inLines(value: Value, indent: string): string {
  const inner = indent + STEP;
  if (value === null) return '';
  if (typeof value === 'object')
    return Object.entries(value)
      .map(([name, own]) => `\n${inner}${spellName(name)}:${inLines(own, inner)}`)
      .join('');
  if (!LITERAL_LINES.test(value)) return ` ${inOneLine(value)}`;
  const lines = value.split('\n').slice(0, -1);
  return ` |${lines.map((line) => `\n${line && inner + line}`).join('')}`;
}

const lineEndAt = (source: string, offset: number): number => offset + source.slice(offset).search(/\r?\n|$/);
const endOfText = (source: string, offset: number): number => source.slice(0, offset).trimEnd().length;
const indentOf = (source: string, { range }: ParsedNode): string =>
  ' '.repeat(range[0] - source.lastIndexOf('\n', range[0]) - 1);

function replacing(source: string, map: YAMLMap, { key, value: old }: Setting, value: Value): Edit {
  const start = source.indexOf(':', key.range[1]) + 1;
  const isEmpty = !old || old.range[0] === old.range[1];
  const end = isEmpty ? start : endOfText(source, old.range[1]);
  const anchor = old?.anchor ? ` &${old.anchor}` : '';
  if (map.flow) return { start, end, text: `${anchor} ${inOneLine(value)}` };
  const after = isScalar(old) && old.type?.startsWith('BLOCK') ? start : end;
  const [comment] = /\s+#.*|$/.exec(source.slice(after, lineEndAt(source, after)))!;
  const text = anchor + inLines(value, indentOf(source, key)).replace(/$/m, () => comment);
  return { start, end: lineEndAt(source, end), text };
}

function adding(source: string, map: YAMLMap.Parsed, name: string, value: Value): Edit {
  if (map.flow) {
    const start = endOfText(source, source.lastIndexOf('}', map.range[1] - 1));
    const comma = '{,'.includes(source[start - 1]) ? '' : ',';
    return { start, end: start, text: `${comma} ${spellName(name)}: ${inOneLine(value)}` };
  }
  const start = lineEndAt(source, endOfText(source, map.range[1]));
  const indent = indentOf(source, map.items[0].key);
  return { start, end: start, text: `\n${indent}${spellName(name)}:${inLines(value, indent)}` };
}

/** It goes down the path as far as the file spells that out, and there gives all of the `wanted` value. */
function editFor(source: string, node: unknown, [step, ...rest]: Path, wanted: unknown): Edit | undefined {
  const value = settingsIn(wanted)[step as string] as Value;
  if (isSeq(node)) return editFor(source, node.items[step as number], rest, value);
  if (!isMap(node)) return undefined;
  const map = node as YAMLMap.Parsed;
  const setting = map.items.find(({ key }) => isScalar(key) && key.value === step);
  if (!setting) return adding(source, map, step as string, value);
  const inner = setting.value;
  const goesOn = rest.length > 0 && (isMap(inner) || isSeq(inner)) && inner.items.length > 0;
  return goesOn ? editFor(source, inner, rest, value) : replacing(source, map, setting, value);
}

/** Gives the path of the text, which is longer where the rows stand beside `ordered`. */
function setIn(settings: unknown, [path, text]: Update): Path {
  const owner = settingsIn(
    path.slice(0, -1).reduce((own, step) => (settingsIn(own)[step as string] ??= {}), settings),
  );
  const name = path.at(-1) as string;
  if (owner[name] && typeof owner[name] === 'object') return setIn(settings, [[...path, 'rows'], text]);
  owner[name] = text;
  return path;
}

/** The file is left as it is unless the new one reads back as just these changes. */
export function updateFile({ file, document }: TestFile, updates: Update[]): void {
  // Through JSON, so that an alias no longer shares its anchor's objects.
  const wanted: unknown = JSON.parse(JSON.stringify(document.value));
  const paths = updates.map((update) => setIn(wanted, update));
  const source = readFileSync(file, 'utf8');
  const { contents } = parseDocument(source, { schema: 'failsafe' });
  const edits = paths.flatMap((path) => editFor(source, contents, path, wanted) ?? []);
  const lineEnd = source.includes('\r\n') ? '\r\n' : '\n';
  let [updated, done] = ['', 0];
  for (const { start, end, text } of [
    ...new Map(edits.map((edit) => [`${edit.start} ${edit.text}`, edit])).values(),
  ].sort((a, b) => a.start - b.start))
    [updated, done] = [updated + source.slice(done, start) + text.replaceAll('\n', lineEnd), end];
  updated += source.slice(done);
  if (
    !isDeepStrictEqual(
      orUndefined(() => readDocument(file, 'test file', updated).value),
      wanted,
    )
  )
    throw jobError('the file was left as it is, since the update would have changed more than those values', {
      at: { file },
      hint: 'If cases share what they expect through an anchor, give each its own.',
    });
  writeFileSync(file, updated);
}
