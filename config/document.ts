import {
  type Document as YamlDocument,
  isMap,
  isScalar,
  isSeq,
  LineCounter,
  type Pair,
  type YAMLMap,
} from 'yaml';
import { jobError, type Position } from './diagnostics.ts';
import { readSettingsFile } from './settings-file.ts';
import { parseYaml } from './yaml.ts';

export type Path = readonly PropertyKey[];

/** Settings, and where each was written. In a file every scalar is text, as typed: `007` is not 7. */
export interface Document {
  value: unknown;
  /** The place of a setting, or of the nearest one above it. `offset` counts into its text. */
  position(path: Path, offset?: number): Position | undefined;
}

/** A value that has not been checked yet, as settings. A scalar has none. */
export const settingsIn = (value: unknown): Record<string, unknown> =>
  typeof value === 'object' && value ? (value as Record<string, unknown>) : {};

/** The texts in some settings, at any depth. */
export const textsIn = (value: unknown): string[] =>
  typeof value === 'string'
    ? [value]
    : Object.values(typeof value === 'object' ? (value ?? {}) : {}).flatMap(textsIn);

export function objectDocument(value: unknown): Document {
  return { value, position: () => undefined };
}

export function readDocument(file: string, what: string, text = readSettingsFile(file, what)): Document {
  const lines = new LineCounter();
  const at = (offset: number): Position => {
    const { line, col } = lines.linePos(offset);
    return { file, line, column: col };
  };
  const document = parseYaml(text, lines, at);
  try {
    return { value: document.toJS(), position: (path, offset) => at(offsetOf(document, path, offset)) };
  } catch (error) {
    throw jobError((error as Error).message, { at: { file } });
  }
}

const pairsByKey = new WeakMap<YAMLMap, Map<unknown, Pair>>();

function pairOf(map: YAMLMap, name: PropertyKey): Pair | undefined {
  if (!pairsByKey.has(map))
    pairsByKey.set(map, new Map(map.items.map((pair) => [isScalar(pair.key) && pair.key.value, pair])));
  return pairsByKey.get(map)!.get(name);
}

function offsetOf(document: YamlDocument, path: Path, inside?: number): number {
  let node: unknown = document.contents;
  let offset = 0;
  for (const step of path) {
    const pair = isMap(node) ? pairOf(node, step) : undefined;
    const next: unknown = isSeq(node) ? node.items[step as number] : pair?.value;
    const range = ((pair?.key ?? next) as { range?: number[] } | undefined)?.range;
    if (!range) return offset;
    [offset] = range;
    node = next;
  }
  if (inside === undefined || !isScalar(node) || !node.range) return offset;
  return Math.min(node.range[0] + (node.type === 'PLAIN' ? 0 : 1) + inside, node.range[1]);
}
